"""New arrays: filled, evenly spaced, diagonal and triangular."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from np2tf.ruleapi import (
    INT,
    Array,
    DType,
    Order,
    Size,
    Static,
    Value,
    asarray,
    checked_dtype,
    conform,
    dtype_of,
    fresh,
    is_python_scalar,
    np,
    ops,
    require,
    result_type,
    rule,
    to_ir,
    to_shape,
    to_size,
    wrap,
)
from np2tf_rules.numpy.arranging import not_negative

_EMPTY = "`empty` and `empty_like` give zeros"


@rule(numpy.full, uses=["np.full((j0, 2), x0)", "np.full(n2.shape, n1, np.float32)"], contiguous=True)
def full(shape: object, fill_value: object, dtype: Static = None, order: Order = "C") -> Array:
    dtype = None if dtype is None else checked_dtype(dtype)
    is_checked = is_python_scalar(fill_value) and dtype_of(fill_value).kind == "i"  # other values wrap
    value = to_ir(fill_value, dtype) if is_checked or dtype is None else ops.cast(to_ir(fill_value), dtype)
    return fresh(conform(value, to_shape(shape)))


@rule(
    numpy.zeros,
    numpy.empty,
    uses=["np.zeros((j0, 3), np.uint8)", "np.empty(a2.shape).shape", "np.zeros((j0, 2), order='F') + d0"],
    limits=_EMPTY,
    contiguous=True,
)
def zeros(shape: object, dtype: Static = None, order: Order = "C") -> Array:
    return full(shape, 0, checked_dtype(dtype), order)


@rule(numpy.ones, uses="np.ones(k0, dtype=bool)", contiguous=True)
def ones(shape: object, dtype: Static = None, order: Order = "C") -> Array:
    return full(shape, 1, checked_dtype(dtype), order)


@rule(numpy.full_like, uses=["np.full_like(a2, 3)", "np.full_like(u1, x0, float, shape=(2, j0))"], contiguous=True)
def full_like(
    a: Array, fill_value: object, dtype: Static = None, order: Order = "K", subok: bool = True, shape: object = None
) -> Array:
    return full(a.shape if shape is None else shape, fill_value, a.dtype if dtype is None else dtype, order)


@rule(numpy.zeros_like, uses=["np.zeros_like(a2)", "np.zeros_like(c1, np.int8, shape=j0)"], contiguous=True)
def zeros_like(a: Array, dtype: Static = None, order: Order = "K", subok: bool = True, shape: object = None) -> Array:
    return full_like(a, 0, dtype, order, subok, shape)


@rule(numpy.empty_like, uses="np.empty_like(u2) * 0", limits=_EMPTY, contiguous=True)
def empty_like(
    prototype: Array, dtype: Static = None, order: Order = "K", subok: bool = True, shape: object = None
) -> Array:
    return full_like(prototype, 0, dtype, order, subok, shape)


@rule(numpy.ones_like, uses="np.ones_like(a2)", contiguous=True)
def ones_like(a: Array, dtype: Static = None, order: Order = "K", subok: bool = True, shape: object = None) -> Array:
    return full_like(a, 1, dtype, order, subok, shape)


def step_count(start: Any, stop: Any, step: Any) -> Size:
    """How many steps from `start` stay short of `stop`. Negative if they lead away from it."""
    require(step != 0, "the step is zero", ZeroDivisionError)
    if all(dtype_of(end).kind in "biu" for end in (start, stop, step)):
        is_unsigned = result_type(start, stop).kind == "u"  # then NumPy's own subtraction wraps
        span, stride = (
            to_ir(stop - start, INT) if is_unsigned else to_ir(stop, INT) - to_ir(start, INT),
            to_ir(step, INT),
        )
        return to_size((span + stride - 1) // stride if ops.at_most(1, stride) else -(-span // stride))
    count = np.ceil((stop - start) / step)
    require(abs(count) < numpy.float64(2**31), "arange: cannot compute the length")
    return to_size(to_ir(count, INT))


@rule(
    numpy.arange,
    uses=["np.arange(j0)", "np.arange(k0, j0, k0b)", "np.arange(t0, j0, 0.3)", "np.arange(1, j0, dtype=np.float32)"],
    contiguous=True,
)
def arange(start: Any = None, stop: object = None, step: Any = None, dtype: Static = None) -> object:
    start, stop = (0, start) if stop is None else (0 if start is None else start, stop)
    ends = [start, stop, 1 if step is None else step]
    start, stop, step = (end.reshape(())[()] if isinstance(end, Array) and end.ndim else end for end in ends)
    natural = numpy.result_type(INT, *map(dtype_of, ends))
    dtype = natural if dtype is None else checked_dtype(dtype)
    if dtype.kind in "bc" or natural.kind == "c":
        raise NotImplementedError("only ranges of real numbers")
    index = ops.iota(not_negative(step_count(start, stop, step)))
    if natural == INT and (dtype.kind in "iu" or dtype.itemsize == 8):
        return wrap(ops.cast(index * to_ir(step, INT) + to_ir(start, INT), dtype))
    working = numpy.dtype("float32") if dtype == numpy.float16 else dtype
    first, second = (ops.cast(ops.cast(to_ir(end), dtype), working) for end in (start, start + step))
    return wrap(ops.cast(ops.cast(index, working) * (second - first) + first, dtype))


def _inexact_type(*operands: object) -> DType:
    return result_type(result_type(*operands), 0.0)


def _typed(y: Any, dtype: object, axis: int) -> Any:
    result = ops.move_axis(y.ir, 0, normalize_axis_index(axis, y.ndim))
    return wrap(result if dtype is None else ops.cast(result, checked_dtype(dtype)))


@rule(
    numpy.linspace,
    uses=[
        "np.linspace(0, x0, j0)",
        "np.linspace(d1, 2, 4, endpoint=False, retstep=True, axis=1)",
        "np.linspace(k0, 7 * j0, j0, dtype=int)",
    ],
)
def linspace(
    start: object,
    stop: object,
    num: object = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Static = None,
    axis: int = 0,
) -> Any:
    (count,), working = to_shape(num), _inexact_type(start, stop)
    first, last = to_ir(start, working), to_ir(stop, working)
    delta, gaps = last - first, ops.as_value(count - endpoint)
    index, divisor = ops.along(ops.iota(count), 0, delta.ndim + 1), ops.cast(ops.maximum(gaps, 1), working)
    step = delta / divisor
    y = ops.cast(index, working) * step
    if delta.ndim:  # one step of zero makes NumPy round all the others differently
        y = ops.select(ops.reduce("any", ops.equal(step, 0)), ops.cast(index, working) / divisor * delta, y)
    y = y + first
    if endpoint:
        y = ops.select(ops.equal(index, ops.maximum(gaps, 1)), last, y)
    is_integer = dtype is not None and checked_dtype(dtype).kind in "iu"
    result = _typed(wrap(ops.floor(y) if is_integer else y), dtype, axis)
    return (result, wrap(ops.select(gaps > 0, step, numpy.nan))) if retstep else result


@rule(numpy.logspace, uses=["np.logspace(0, t0, j0)", "np.logspace(t1, 2, 3, base=1 + t0, axis=-1)"])
def logspace(
    start: object,
    stop: object,
    num: object = 50,
    endpoint: bool = True,
    base: object = 10.0,
    dtype: Static = None,
    axis: int = 0,
) -> object:
    if not is_python_scalar(base) and np.ndim(base):
        start, stop, base = np.broadcast_arrays(start, stop, base)
    return _typed(np.power(base, linspace(start, stop, num, endpoint)), dtype, axis)


@rule(
    numpy.geomspace,
    uses=["np.geomspace(p0, 100, j0)", "np.geomspace(-p1, -2, 3, endpoint=False, axis=1)"],
    limits="real ends only",
)
def geomspace(
    start: Array, stop: Array, num: object = 50, endpoint: bool = True, dtype: Static = None, axis: int = 0
) -> object:
    working = numpy.result_type(start.dtype, stop.dtype, float)
    if working.kind == "c" or checked_dtype(dtype).kind == "c":
        raise NotImplementedError("complex ends")
    require((start != 0) & (stop != 0), "a geometric sequence cannot include zero")
    sign = np.sign(asarray(start, working))
    first, last = start / sign, stop / sign
    y = np.power(10.0, linspace(np.log10(first), np.log10(last), num, endpoint))
    index = wrap(ops.along(ops.iota(y.dims[0]), 0, y.ndim))
    if endpoint:
        y = np.where(index == y.shape[0] - 1, last, y)
    return _typed(np.where(index == 0, first, y) * sign, dtype, axis)


def diagonal_offsets(rows: Size, columns: Size) -> Value:
    """For each element of a matrix, the `k` of its diagonal."""
    return ops.subtract(ops.iota(columns), ops.along(ops.iota(rows), 0, 2))


@rule(numpy.eye, uses=["np.eye(j0)", "np.eye(3, j0, k0, dtype=np.uint8)"], contiguous=True)
def eye(N: object, M: object = None, k: object = 0, dtype: Static = float, order: Order = "C") -> Any:
    offsets = diagonal_offsets(*to_shape((N, N if M is None else M)))
    return wrap(ops.cast(ops.equal(offsets, to_size(k)), checked_dtype(dtype)))


@rule(numpy.identity, uses="np.identity(j0, np.float32)", contiguous=True)
def identity(n: object, dtype: Static = None) -> object:
    return eye(n, dtype=dtype)


@rule(numpy.tri, uses="np.tri(j0, 3, k0)", contiguous=True)
def tri(N: object, M: object = None, k: object = 0, dtype: Static = float) -> object:
    offsets = diagonal_offsets(not_negative(to_size(N)), not_negative(to_size(N if M is None else M)))
    return wrap(ops.cast(offsets <= to_size(k), checked_dtype(dtype)))


def _at_or_below(m: Array, k: object) -> Value:
    if not m.ndim:
        raise TypeError("a scalar has no triangle")
    return ops.less_equal(diagonal_offsets(m.dims[-2:][0], m.dims[-1]), to_size(k))


@rule(numpy.tril, uses=["np.tril(a2)", "np.tril(a3, k0)"], contiguous=True)
def tril(m: Array, k: object = 0) -> object:
    return wrap(ops.select(_at_or_below(m, k), m.ir, ops.zero(m.ir)))


@rule(numpy.triu, uses=["np.triu(a2, k0)", "np.triu(a1)"], contiguous=True)
def triu(m: Array, k: object = 0) -> object:
    return wrap(ops.select(_at_or_below(m, to_size(k) - 1), ops.zero(m.ir), m.ir))


@rule(numpy.vander, uses=["np.vander(d1)", "np.vander(i1, j0, increasing=True)"], contiguous=True)
def vander(x: Array, N: object = None, increasing: bool = False) -> object:
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence")
    (count,) = x.dims if N is None else to_shape(N)
    column = ops.along(to_ir(x, numpy.promote_types(x.dtype, int)), 0, 2)
    powers = ops.cumulative("prod", ops.select(ops.iota(count) > 0, column, 1), 1)
    return wrap(powers if increasing else ops.reverse(powers, 1))
