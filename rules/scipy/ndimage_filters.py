"""The linear filters of scipy.ndimage."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy
from scipy import ndimage

from np2tf.ruleapi import (
    FLOAT,
    INT,
    Array,
    DType,
    Static,
    asarray,
    np,
    ops,
    python_int,
    require,
    rule,
    to_ir,
    to_size,
    wrap,
)
from np2tf.ruleapi.toolkit import axis_index, broadcast_sizes, constant_of, index_range, larger_size
from np2tf_rules.scipy.ndimage_arguments import chosen_axes, delivered, output_dtype, per_axis, truncated, working_dtype
from np2tf_rules.scipy.windows import correlated, extended, filtered, filtered_in_order

_EPSILON = float(numpy.finfo(float).eps)
_RUN_TIME_SIGMA = "with an integer output and a sigma that is only known at run time, flat regions may be 1 level out"
_RUNNING_SUM = "NaN stays within its window, where SciPy's running sum carries it to the end of the line"


def reach_back(taps: Any, origin: int) -> Any:
    """How far before an element its window starts."""
    require((-(taps // 2) <= origin) & (origin <= (taps - 1) // 2), "invalid origin")
    return taps // 2 + origin


def _parity(weights: Array) -> int:
    fixed = constant_of(weights)
    if fixed is None or fixed.size % 2 == 0:
        return 0
    half, other = fixed[: fixed.size // 2], fixed[: fixed.size // 2 : -1]
    return next((sign for sign in (1, -1) if (numpy.abs(half - sign * other) <= _EPSILON).all()), 0)


def _one_axis(
    x: Array, weights: object, axis: int, dtype: DType, mode: str, cval: object, origin: int = 0, parity: int = 0
) -> Array:
    weights, axis = asarray(weights, FLOAT), axis_index(axis, x.ndim)
    if weights.ndim != 1:
        raise RuntimeError("no filter weights given")
    before = reach_back(weights.size, origin)
    if dtype.kind == "f":
        x = asarray(x, working_dtype(x, dtype))
        return asarray(filtered(x, weights, axis, before, mode, cval, mirrored=parity > 0), dtype)
    return truncated(filtered_in_order(x, weights, axis, before, mode, cval, parity or _parity(weights)), dtype)


def _flipped_origin(taps: Any, origin: int) -> Any:
    return -origin - (1 - taps % 2)


def _vector_rule(function: Any, flips: bool) -> None:
    name = f"scipy.ndimage.{function.__name__}"
    uses = [
        f"{name}(d2, d1_, 0)",
        f"{name}(u2, [0.2, 0.6, 0.2], mode='wrap')",
        f"{name}(d1, [1, 2], cval=3, mode='constant')",
    ]

    @rule(function, uses=uses)
    def apply(
        input: Array,
        weights: Array,
        axis: int = -1,
        output: object = None,
        mode: str = "reflect",
        cval: object = 0.0,
        origin: int = 0,
    ) -> object:
        if flips:
            weights, origin = weights[::-1], _flipped_origin(weights.size, origin)
        return delivered(_one_axis(input, weights, axis, output_dtype(input, output), mode, cval, origin), output)


def on_axes(kernel: Any, axes: Sequence[int], ndim: int) -> Any:
    """A window over some axes, with length 1 along the others. As in SciPy, its axes keep their order."""
    if kernel.ndim != len(axes):
        raise RuntimeError("the filter's array has an incorrect shape")
    sizes = dict(zip(sorted(axes), kernel.shape))
    return kernel.reshape([sizes.get(axis, 1) for axis in range(ndim)])


def _grid_rule(function: Any, flips: bool) -> None:
    name = f"scipy.ndimage.{function.__name__}"
    uses = [f"{name}(d2, d2_)", f"{name}(u2, np.ones((3, 3)) / 9, mode='nearest')"]
    uses += [f"{name}(f3[:, :] * np.float32(1), np.tri(8), mode='constant', cval=2, origin=1, axes=(0, 1))"]

    @rule(function, uses=uses)
    def apply(
        input: Array,
        weights: Array,
        output: object = None,
        mode: str = "reflect",
        cval: object = 0.0,
        origin: Static = 0,
        *,
        axes: Static = None,
    ) -> object:
        dtype, axes = output_dtype(input, output), chosen_axes(axes, input.ndim)
        working = working_dtype(input, dtype)
        weights = on_axes(asarray(np.flip(weights) if flips else weights, FLOAT), axes, input.ndim)
        longer = asarray(input, working)
        for axis, shift in zip(axes, per_axis(origin, len(axes))):
            taps = weights.shape[axis]
            before = reach_back(taps, _flipped_origin(taps, shift) if flips else shift)
            longer = extended(longer, axis, before, taps - 1 - before, mode, cval)
        weights = asarray(np.where(np.abs(weights) > _EPSILON, weights, 0), working)
        sums = correlated(longer, weights, in_order=dtype.kind != "f", skips_zeros=True)
        return delivered(truncated(sized_like(sums, input), dtype), output)


def sized_like(result: object, input: Array) -> Array:
    """A result that has the input's sizes, with those spelled as the input spells them."""
    return asarray(wrap(ops.with_shape(to_ir(result), input.dims)))


_vector_rule(ndimage.correlate1d, flips=False)
_vector_rule(ndimage.convolve1d, flips=True)
_grid_rule(ndimage.correlate, flips=False)
_grid_rule(ndimage.convolve, flips=True)


def _gaussian_weights(sigma: Any, order: int, truncate: object, radius: Any) -> Any:
    """For a sigma of 0, the weights that change nothing."""
    if order < 0:
        raise ValueError("order must be non-negative")
    if radius is None:
        radius = asarray(truncate * asarray(sigma, FLOAT) + 0.5, INT)
    radius = python_int(to_size(radius))
    require(radius >= 0, "radius must be a nonnegative integer")
    radius = larger_size(radius, 0)
    if (
        isinstance(radius, int) and constant_of(sigma != 0) and constant_of(sigma) is not None
    ):  # SciPy's own, to the last bit
        impulse = numpy.eye(1, 2 * radius + 1, radius)[0]
        return ndimage.gaussian_filter1d(impulse, constant_of(sigma)[()], order=order, mode="constant", radius=radius)[
            ::-1
        ]
    variance, x = sigma * sigma, radius - index_range(2 * radius + 1)
    bell = np.exp(np.where(x == 0, 0, np.divide(-0.5, variance) * x**2))
    lower, factor = 0.0, 1.0
    for k in range(order):  # each derivative is the bell times a Hermite polynomial
        lower, factor = factor, np.where(variance > 0, -(x * factor + k * lower) / variance, 1)
    return factor * (bell / np.sum(bell))


@rule(
    ndimage.gaussian_filter1d,
    uses=[
        "scipy.ndimage.gaussian_filter1d(d2, 1.5, 0, mode='nearest')",
        "scipy.ndimage.gaussian_filter1d(d1, t0 + 0.5, order=2, truncate=3)",
    ],
    limits=_RUN_TIME_SIGMA,
)
def gaussian_filter1d(
    input: Array,
    sigma: object,
    axis: int = -1,
    order: int = 0,
    output: object = None,
    mode: str = "reflect",
    cval: object = 0.0,
    truncate: object = 4.0,
    *,
    radius: object = None,
) -> object:
    require(sigma != 0, "float division by zero", ZeroDivisionError)
    weights, dtype = _gaussian_weights(sigma, order, truncate, radius), output_dtype(input, output)
    return delivered(_one_axis(input, weights, axis, dtype, mode, cval, parity=(-1) ** order), output)


@rule(
    ndimage.gaussian_filter,
    uses=[
        "scipy.ndimage.gaussian_filter(d2, 2, mode='constant')",
        "scipy.ndimage.gaussian_filter(u3 // 128 * 255, (0.4, 1, 0))",
        "scipy.ndimage.gaussian_filter(d3, (t0, t0, 0), mode='mirror')",
        "scipy.ndimage.gaussian_filter(u2, 1, (0, 1), float, ['wrap', 'constant'], 3, radius=2)",
    ],
    limits=_RUN_TIME_SIGMA,
)
def gaussian_filter(
    input: Array,
    sigma: object,
    order: Static = 0,
    output: object = None,
    mode: Static = "reflect",
    cval: object = 0.0,
    truncate: object = 4.0,
    *,
    radius: object = None,
    axes: Static = None,
) -> Any:
    dtype, axes, result = output_dtype(input, output), chosen_axes(axes, input.ndim), input
    for axis, *own in zip(axes, *(per_axis(given, len(axes)) for given in (sigma, order, mode, radius))):
        width, derivative, boundary, reach = own
        if constant_of(width) is None:
            width = wrap(to_ir(np.where(width > 1e-15, width, 0)))
            reach = None if reach is None else reach * (width > 0)
        elif not constant_of(width) > 1e-15:
            continue
        weights = _gaussian_weights(width, derivative, truncate, reach)
        result = _one_axis(result, weights, axis, dtype, boundary, cval, parity=(-1) ** derivative)
    return delivered(truncated(result, dtype), output)


@rule(ndimage.uniform_filter1d, uses="scipy.ndimage.uniform_filter1d(d2, j0 + 1, 0)", limits=_RUNNING_SUM)
def uniform_filter1d(
    input: Array,
    size: object,
    axis: int = -1,
    output: object = None,
    mode: str = "reflect",
    cval: object = 0.0,
    origin: int = 0,
) -> Any:
    dtype, size = output_dtype(input, output), python_int(to_size(size))
    require(size >= 1, "incorrect filter size", RuntimeError)
    size, x = larger_size(size, 1), asarray(input, working_dtype(input, dtype))
    sums = filtered(x, broadcast_sizes(1.0, size), axis_index(axis, x.ndim), reach_back(size, origin), mode, cval)
    return delivered(truncated(sums / size, dtype), output)


@rule(
    ndimage.uniform_filter,
    uses=["scipy.ndimage.uniform_filter(u2, 7)", "scipy.ndimage.uniform_filter(d3, (2, j0, 1), mode='constant')"],
    limits=_RUNNING_SUM,
)
def uniform_filter(
    input: Array,
    size: object = 3,
    output: object = None,
    mode: Static = "reflect",
    cval: object = 0.0,
    origin: Static = 0,
    *,
    axes: Static = None,
) -> object:
    dtype, axes, result = output_dtype(input, output), chosen_axes(axes, input.ndim), input
    for axis, taps, boundary, shift in zip(axes, *(per_axis(given, len(axes)) for given in (size, mode, origin))):
        taps = larger_size(asarray(taps, INT), 1)
        if not isinstance(taps, int) or taps > 1:
            result = uniform_filter1d(result, taps, axis, dtype, boundary, cval, shift)
    return delivered(truncated(result, dtype), output)


def _edge_rule(function: Any, smoothing: list[int]) -> None:
    @rule(function, uses=[f"scipy.ndimage.{function.__name__}({given})" for given in ("d2, 0", "k3, mode='constant'")])
    def apply(
        input: Array, axis: int = -1, output: object = None, mode: Static = "reflect", cval: object = 0.0
    ) -> object:
        dtype, axis, modes = output_dtype(input, output), axis_index(axis, input.ndim), per_axis(mode, input.ndim)
        result = _one_axis(input, [-1, 0, 1], axis, dtype, modes[axis], cval)
        for other in range(input.ndim):
            if other != axis:
                result = _one_axis(result, smoothing, other, dtype, modes[other], cval)
        return delivered(result, output)


_edge_rule(ndimage.sobel, [1, 2, 1])
_edge_rule(ndimage.prewitt, [1, 1, 1])


@rule(ndimage.laplace, uses=["scipy.ndimage.laplace(d2)", "scipy.ndimage.laplace(k3, mode='nearest', axes=(0, 1))"])
def laplace(
    input: Array, output: object = None, mode: Static = "reflect", cval: object = 0.0, *, axes: Static = None
) -> object:
    dtype, axes = output_dtype(input, output), chosen_axes(axes, input.ndim)
    terms = [_one_axis(input, [1, -2, 1], axis, dtype, own, cval) for axis, own in zip(axes, per_axis(mode, len(axes)))]
    return delivered(functools.reduce(operator.add, terms), output)


def _gaussian_derivatives(
    input: Array, sigma: object, order: int, output: object, mode: object, cval: object, truncate: object
) -> Any:
    """One for each axis."""
    dtype, orders = output_dtype(input, output), numpy.eye(input.ndim, dtype=int) * order
    modes = per_axis(mode, input.ndim)
    return [
        gaussian_filter(input, sigma, own, dtype, modes[k], cval, truncate) for k, own in enumerate(orders.tolist())
    ]


@rule(ndimage.gaussian_laplace, uses="scipy.ndimage.gaussian_laplace(d2, 1)")
def gaussian_laplace(
    input: Array,
    sigma: object,
    output: object = None,
    mode: Static = "reflect",
    cval: object = 0.0,
    *,
    truncate: object = 4.0,
) -> object:
    terms = _gaussian_derivatives(input, sigma, 2, output, mode, cval, truncate)
    return delivered(functools.reduce(operator.add, terms), output)


@rule(ndimage.gaussian_gradient_magnitude, uses="scipy.ndimage.gaussian_gradient_magnitude(d2, 1)")
def gaussian_gradient_magnitude(
    input: Array,
    sigma: object,
    output: object = None,
    mode: Static = "reflect",
    cval: object = 0.0,
    *,
    truncate: object = 4.0,
) -> object:
    terms = _gaussian_derivatives(input, sigma, 1, output, mode, cval, truncate)
    total = functools.reduce(operator.add, (term * term for term in terms))
    return delivered(asarray(np.sqrt(total), total.dtype), output)
