"""The geometric transforms of scipy.ndimage."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy
import scipy.special
from scipy import ndimage

from np2tf.ruleapi import FLOAT, INT, Array, Static, asarray, call, np, python_int, require, rule, to_shape, to_size
from np2tf.ruleapi.toolkit import align_to_axis, axis_index, constant_of, index_range, larger_size
from np2tf_rules.scipy.ndimage_arguments import chosen_axes, delivered, output_dtype, per_axis, truncated, working_dtype
from np2tf_rules.scipy.spline_sampling import Spline, coefficients

_LIMITS = (
    "the array must not be empty; coordinates must be finite; NaN in the array may spread less far than in SciPy; "
    "at a tie, a rotation of order 0 may take the other pixel"
)
_MODES = ["reflect", "nearest", "mirror", "wrap", "grid-wrap", "grid-constant"]


@rule(
    ndimage.map_coordinates,
    uses=[
        "scipy.ndimage.map_coordinates(np.pad(d2, (0, 1)), [t2_ * 5, d2_], cval=2)",
        "scipy.ndimage.map_coordinates(np.pad(u3, (0, 1)), np.stack([d1_, t1_, k1_]), order=1, mode='reflect')",
        *(
            f"scipy.ndimage.map_coordinates(np.pad(d1, (0, 1)), [d1_ * 2], order={k}, mode={mode!r})"
            for k, mode in enumerate(_MODES)
        ),
    ],
    limits=_LIMITS,
)
def map_coordinates(
    input: Array,
    coordinates: object,
    output: object = None,
    order: int = 3,
    mode: str = "constant",
    cval: object = 0.0,
    prefilter: bool = True,
) -> object:
    coordinates = asarray(coordinates)
    if coordinates.ndim < 2 or not input.ndim:
        raise RuntimeError("input and output rank must be > 0")
    spline = Spline(order, mode, cval, prefilter, output_dtype(input, output))
    return delivered(spline.at_points(input, per_axis(coordinates, input.ndim)), output)


def _scaled_axis(size: Any, new_size: Any, scale: Any, shift: Any) -> Any:
    """The coordinates that an axis is read at, or None if those are its own."""
    is_same = to_size(size) is to_size(new_size) or (isinstance(size - new_size, int) and size == new_size)
    if is_same and numpy.array_equal(constant_of(scale), 1) and numpy.array_equal(constant_of(shift), 0):
        return None
    return (index_range(new_size) + asarray(shift, FLOAT)) * scale


@rule(
    ndimage.shift,
    uses=[
        "scipy.ndimage.shift(d2, (x0, 0.5))",
        "scipy.ndimage.shift(u3, [k0 / 2, t0, 0], order=1, mode='nearest')",
        "scipy.ndimage.shift(k2, k0 / 2, order=0, mode='reflect')",
    ],
    limits=_LIMITS,
)
def shift(
    input: Array,
    shift: object,
    output: object = None,
    order: int = 3,
    mode: str = "constant",
    cval: object = 0.0,
    prefilter: bool = True,
) -> Any:
    vectors = [_scaled_axis(n, n, 1, -asarray(own, FLOAT)) for n, own in zip(input.shape, per_axis(shift, input.ndim))]
    return delivered(Spline(order, mode, cval, prefilter, output_dtype(input, output)).on_grid(input, vectors), output)


@rule(
    ndimage.zoom,
    uses=[
        "scipy.ndimage.zoom(np.pad(d2, (0, 1)), t0 + 0.7)",
        "scipy.ndimage.zoom(np.pad(u3, (0, 1)), (1.5, 2, 1), order=1)",
        "scipy.ndimage.zoom(np.pad(s2, (0, 1)), 2.5, order=0, mode='nearest', grid_mode=True)",
    ],
    limits=_LIMITS,
)
def zoom(
    input: Array,
    zoom: object,
    output: object = None,
    order: int = 3,
    mode: str = "constant",
    cval: object = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Any:
    vectors: list[Any] = []
    for size, factor in zip(input.shape, per_axis(zoom, input.ndim)):
        if numpy.array_equal(constant_of(factor), 1):
            vectors.append(None)
            continue
        new_size = python_int(to_shape(asarray(np.rint(size * factor), INT))[0])
        span, steps = (size, new_size) if grid_mode else (size - 1, new_size - 1)
        scale = np.where(steps == 0, 1.0, np.divide(span, steps))
        at = _scaled_axis(size, new_size, scale, 0.5 * grid_mode)
        vectors.append(at - 0.5 if grid_mode else at)
    return delivered(Spline(order, mode, cval, prefilter, output_dtype(input, output)).on_grid(input, vectors), output)


def _affine_points(matrix: Any, offsets: Sequence[Any], shape: Sequence[Any]) -> list[Any]:
    grids = [asarray(align_to_axis(index_range(size), axis, len(shape)), FLOAT) for axis, size in enumerate(shape)]
    terms = [[grid * matrix[row][column] for column, grid in enumerate(grids)] for row in range(len(offsets))]
    return [functools.reduce(operator.add, own, offset) for own, offset in zip(terms, offsets)]


@rule(
    ndimage.affine_transform,
    uses=[
        "scipy.ndimage.affine_transform(np.pad(d2, (0, 1)), [[1, t0], [-t0, 0.9]], (0.25, x0), (3, 4), mode='mirror')",
        "scipy.ndimage.affine_transform(np.pad(u2, (0, 1)), np.array([[t0, 0.5, 1], [0, 1, 0], [0, 0, 1]]), order=1)",
        "scipy.ndimage.affine_transform(np.pad(d2, (0, 1)), [0.5, t0 + 1], 0.25, order=0)",
    ],
    limits=_LIMITS,
)
def affine_transform(
    input: Array,
    matrix: Array,
    offset: object = 0.0,
    output_shape: object = None,
    output: object = None,
    order: int = 3,
    mode: str = "constant",
    cval: object = 0.0,
    prefilter: bool = True,
) -> object:
    spline, ndim = Spline(order, mode, cval, prefilter, output_dtype(input, output)), input.ndim
    default = output.shape if isinstance(output, Array) else input.shape
    shape = default if output_shape is None else [python_int(size) for size in to_shape(output_shape)]
    matrix = asarray(matrix, FLOAT)
    if matrix.ndim not in (1, 2):
        raise RuntimeError("no proper affine matrix provided")
    if matrix.ndim == 2 and matrix.shape[1] == ndim + 1:
        require(matrix[ndim:] == numpy.eye(ndim + 1)[ndim], "a homogeneous matrix must end in the row 0, ..., 0, 1")
        matrix, offset = matrix[:ndim, :ndim], matrix[:ndim, ndim]
    rows, offsets = per_axis(matrix, ndim), [asarray(own, FLOAT) for own in per_axis(offset, ndim)]
    if matrix.ndim == 1:
        axes = zip(input.shape, per_axis(shape, ndim), rows, offsets)
        vectors = [_scaled_axis(size, new_size, scale, own / scale) for size, new_size, scale, own in axes]
        return delivered(spline.on_grid(input, vectors), output)
    rows = [per_axis(row, len(shape)) for row in rows]
    return delivered(spline.at_points(input, _affine_points(rows, offsets, shape)), output)


@rule(
    ndimage.rotate,
    uses=[
        "scipy.ndimage.rotate(np.pad(d2, (0, 1)), x0 * 30)",
        "scipy.ndimage.rotate(np.pad(u3, (0, 1)), t0 * 100 + 1, reshape=False, order=1, mode='nearest')",
        "scipy.ndimage.rotate(np.pad(s3, (0, 1)), j0 * 90, (2, 1), order=0, cval=-1)",
    ],
    limits=_LIMITS,
)
def rotate(
    input: Array,
    angle: object,
    axes: Static = (1, 0),
    reshape: bool = True,
    output: object = None,
    order: int = 3,
    mode: str = "constant",
    cval: object = 0.0,
    prefilter: bool = True,
) -> object:
    plane = sorted(chosen_axes(axes, input.ndim))
    if len(plane) != 2:
        raise ValueError("axes should contain exactly two values")
    cosine, sine = call(scipy.special.cosdg, angle), call(scipy.special.sindg, angle)
    matrix = asarray([[cosine, sine], [-sine, cosine]], FLOAT)
    sizes = new_sizes = [input.shape[axis] for axis in plane]
    if reshape:
        spans = [np.abs(row[0] * sizes[0]) + np.abs(row[1] * sizes[1]) for row in matrix]
        new_sizes = [larger_size(asarray(span + 0.5, INT), 0) for span in spans]
    offsets = (asarray(sizes) - 1) / 2 - matrix @ ((asarray(new_sizes) - 1) / 2)
    spline = Spline(order, mode, cval, prefilter, output_dtype(input, output))
    result = spline.at_points(np.moveaxis(input, plane, (0, 1)), _affine_points(matrix, list(offsets), new_sizes))
    return delivered(np.moveaxis(result, (0, 1), plane), output)


def _prefiltered(input: Array, order: int, axes: Sequence[int], output: object, mode: str) -> Any:
    dtype = output_dtype(input, output)
    if not 0 <= order <= 5:
        raise RuntimeError("spline order not supported")
    for axis in axes if order > 1 else ():
        input = truncated(coefficients(asarray(input, working_dtype(input, dtype)), axis, order, mode), dtype)
    return delivered(truncated(input, dtype), output)


@rule(ndimage.spline_filter1d, uses="scipy.ndimage.spline_filter1d(d2, 2, 0, mode='reflect')", limits=_LIMITS)
def spline_filter1d(
    input: Array, order: int = 3, axis: int = -1, output: object = FLOAT, mode: str = "mirror"
) -> object:
    return _prefiltered(input, order, [axis_index(axis, input.ndim)], output, mode)


@rule(ndimage.spline_filter, uses="scipy.ndimage.spline_filter(u2)", limits=_LIMITS)
def spline_filter(input: Array, order: int = 3, output: object = FLOAT, mode: str = "mirror") -> object:
    return _prefiltered(input, order, range(input.ndim), output, mode)
