"""numpy.fft."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import Array, Static, asarray, np, ops, python_int, require, rule, to_ir, to_size, to_sizes
from np2tf.ruleapi.toolkit import (
    apply_along,
    axis_index,
    fit_along,
    index_range,
    inexact_dtype,
    larger_size,
    run_kernel,
)
from np2tf_rules.numpy.ufunc_calls import store

_FFT = ops.Kernel("tf.signal.fft({0})", core=1)
_IFFT = ops.Kernel("tf.signal.ifft({0})", core=1)
_RFFT = ops.Kernel("tf.signal.rfft({0})", core=1)
_IRFFT = ops.Kernel("tf.signal.irfft({0}, [tf.cast({1}, tf.int32)])", core=1, shared=1)
Transform = Callable[[Array, Any], Any]  # of the last axis, at a given length, scaled as by norm="backward"


def _complex(x: Array) -> Array:
    return asarray(x, numpy.promote_types(inexact_dtype(x.dtype), numpy.complex64))


def fft(x: Array, n: Any) -> Any:
    x = fit_along(_complex(x), n)
    return run_kernel(_FFT, [x], x.dtype, x.shape)


def ifft(x: Array, n: Any) -> Any:
    x = fit_along(_complex(x), n)
    return run_kernel(_IFFT, [x], x.dtype, x.shape)


def rfft(x: Array, n: Any) -> Any:
    if x.dtype.kind == "c":
        raise TypeError("a real transform cannot take complex input")
    x = fit_along(asarray(x, inexact_dtype(x.dtype)), n)
    return run_kernel(_RFFT, [x], numpy.promote_types(x.dtype, numpy.complex64), [*x.shape[:-1], n // 2 + 1])


def irfft(x: Array, n: Any) -> Any:
    x = fit_along(_complex(x), n // 2 + 1)
    return run_kernel(_IRFFT, [x, n], numpy.finfo(x.dtype).dtype, [*x.shape[:-1], n])


def hfft(x: Array, n: object) -> Any:
    return irfft(np.conj(x), n) * n


def ihfft(x: Array, n: object) -> Any:
    return np.conj(rfft(x, n)) / n


def transformed(transform: Transform, a: Array, n: object, axis: int, norm: str | None) -> Any:
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'invalid norm value {norm}; should be "backward", "ortho" or "forward"')
    size = a.shape[axis_index(axis, a.ndim)]
    n = python_int(to_size(n)) if n is not None else 2 * (size - 1) if transform in (irfft, hfft) else size
    require(n >= 1, "invalid number of FFT data points")
    n = larger_size(n, 1)
    result = apply_along(lambda x: transform(x, n), a, axis)
    if norm in (None, "backward"):
        return result
    scale = n**0.5 if norm == "ortho" else n
    return result * scale if transform in (ifft, irfft, ihfft) else result / scale


def transformed_axes(last: Transform, a: Array, s: Any, axes: Any, norm: str | None) -> Array:
    """`last` is the transform of the last of the axes; the others get the complex one of the same direction."""
    sizes: Any = None if s is None else [python_int(size) for size in to_sizes(s)]
    axes = list(range(-(a.ndim if s is None else len(sizes)), 0) if axes is None else numpy.atleast_1d(axes))
    if sizes is not None and len(sizes) != len(axes):
        raise ValueError("shape and axes have different lengths")
    sizes = [
        a.shape[axis] if isinstance(n, int) and n == -1 else n for n, axis in zip(sizes or [None] * len(axes), axes)
    ]
    others = ifft if last in (ifft, irfft) else fft
    steps = [(last if k == len(axes) - 1 else others, n, axis) for k, (n, axis) in enumerate(zip(sizes, axes))]
    for transform, n, axis in steps if last is irfft else steps[::-1]:
        a = transformed(transform, a, n, axis, norm)
    return a


def _vector_rule(transform: Transform, operand: str) -> None:
    name = transform.__name__
    uses = [f"np.fft.{name}({operand}2)", f"np.fft.{name}({operand}2, j0 + 2, axis=0, norm='ortho')"]

    @rule(getattr(numpy.fft, name), uses=uses)
    def apply(a: Array, n: object = None, axis: int = -1, norm: str | None = None, out: object = None) -> object:
        return store(to_ir(transformed(transform, a, n, axis, norm)), out)


def _grid_rule(transform: Transform, operand: str, suffix: str, default_axes: object) -> None:
    name = transform.__name__ + suffix
    uses = f"np.fft.{name}({operand}3)" if default_axes else f"np.fft.{name}({operand}3, (3, 4), (2, 0), 'forward')"

    @rule(getattr(numpy.fft, name), uses=uses)
    def apply(
        a: Array, s: object = None, axes: Static = default_axes, norm: str | None = None, out: object = None
    ) -> object:
        return store(to_ir(transformed_axes(transform, a, s, axes, norm)), out)


OPERANDS: dict[Transform, str] = {fft: "d", ifft: "c", rfft: "d", irfft: "c", hfft: "c", ihfft: "d"}  # for `uses`
for _transform, _operand in OPERANDS.items():
    _vector_rule(_transform, _operand)
    if _transform not in (hfft, ihfft):
        _grid_rule(_transform, _operand, "2", (-2, -1))
        _grid_rule(_transform, _operand, "n", None)


def _shifted(x: Array, axes: Any, sign: int) -> Array:
    for axis in range(x.ndim) if axes is None else numpy.atleast_1d(axes).tolist():
        x = np.roll(x, sign * (x.shape[axis] // 2), axis)
    return x


@rule(numpy.fft.fftshift, uses=["np.fft.fftshift(a2)", "np.fft.fftshift(c2, axes=1)"])
def fftshift(x: Array, axes: Static = None) -> Array:
    return _shifted(x, axes, 1)


@rule(numpy.fft.ifftshift, uses="np.fft.ifftshift(d3, axes=(0, 2))")
def ifftshift(x: Array, axes: Static = None) -> Array:
    return _shifted(x, axes, -1)


@rule(numpy.fft.fftfreq, uses="np.fft.fftfreq(j0 + 1, 0.1)")
def fftfreq(n: Any, d: Any = 1.0) -> object:
    index = index_range(n)
    return np.where(index < (n + 1) // 2, index, index - n) * (1.0 / (n * d))


@rule(numpy.fft.rfftfreq, uses="np.fft.rfftfreq(j0 + 1, d=1 / 50)")
def rfftfreq(n: Any, d: Any = 1.0) -> object:
    return index_range(n // 2 + 1) * (1.0 / (n * d))
