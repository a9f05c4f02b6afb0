"""reduce, accumulate, reduceat, outer and at, for every ufunc. Those that TensorFlow cannot reduce with are loops."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from np2tf.ruleapi import (
    INT,
    Array,
    Kind,
    Static,
    Value,
    asarray,
    call,
    conform,
    fresh,
    np,
    ops,
    require,
    reshape,
    rule,
    set_item,
    to_ir,
    wrap,
)
from np2tf_rules.numpy.reductions import (
    OPERATIONS,
    accumulated,
    axes_of,
    count_of,
    keeping,
    mask_of,
    merged_last,
    reduced,
    returned,
    working_dtype,
)
from np2tf_rules.numpy.ufunc_calls import LOWERINGS

_SCATTERS = {numpy.add: "add", numpy.maximum: "max", numpy.minimum: "min"}
_SKIPPING_NAN = {numpy.fmax: "nanmax", numpy.fmin: "nanmin"}
_LOOPS = "a graph loop, unless the ufunc is add, multiply, maximum, minimum, logical_and or logical_or"
_ABSENT: Any = object()


def _operand(ufunc: numpy.ufunc, array: Array, dtype: object, out: object) -> Value:
    if (ufunc.nin, ufunc.nout) != (2, 1):
        raise ValueError("this method is only supported for binary functions with one result")
    if ufunc not in LOWERINGS or ufunc is numpy.ldexp:
        raise NotImplementedError(f"reducing with {ufunc.__name__}")
    return to_ir(array, working_dtype(ufunc, array.dtype, dtype, out))


def _folded(ufunc: numpy.ufunc, x: Value, axis: int, mask: Value | None, start: Value | None) -> tuple[Value, Value]:
    """The last and all of the running results along an axis. Without `start` the first element is the first result."""
    shape = ops.replaced(x.shape, axis)

    def step(index: Value, carries: list[Value]) -> tuple[list[Value], list[Value]]:
        item = ops.take(x, index, axis=axis)
        result = LOWERINGS[ufunc](carries[0], item if start is not None else ops.select(index > 0, item, 1))
        if mask is not None:
            result = ops.select(ops.take(mask, index, axis=axis), result, carries[0])
        result = result if start is not None else ops.select(index > 0, result, item)
        return [result], [result]

    first = ops.broadcast(ops.as_value(1, x.dtype) if start is None else start, shape)
    (last,), (running,) = ops.scan(x.shape[axis], [first], step)
    return last, ops.move_axis(running, 0, axis)


@rule(
    numpy.ufunc.reduce,
    uses=[
        "np.add.reduce(a2)",
        "np.maximum.reduce([n2, n2 // 2])",
        "np.logical_and.reduce(a3, axis=(1, 2))",
        "np.subtract.reduce(n2, 1, keepdims=True)",
        "np.bitwise_and.reduce(i2, None, where=b2)",
        "np.logical_xor.reduce(b2)",
        "np.hypot.reduce(d2, 1, initial=x0)",
        "np.fmax.reduce(f2, 1)",
    ],
    limits=_LOOPS,
)
def reduce(
    self: Any,
    array: Array,
    axis: Static = 0,
    dtype: Static = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    x, axes = _operand(self, array, dtype, out), axes_of(axis, array.ndim)
    if initial is None:
        require(count_of(x, axes) > 0, f"zero-size array to reduction operation {self.__name__}")
    if self in OPERATIONS or self in _SKIPPING_NAN:
        initial = None if initial is _ABSENT else initial
        if self in OPERATIONS:
            return reduced(self, array, axis, dtype, out, keepdims, initial, where)
        return getattr(np, _SKIPPING_NAN[self])(Array(x), axis, out, keepdims, initial, where)
    if len(axes) > 1:
        self.reduce(numpy.ones((1, 1), x.dtype), (0, 1))  # raises if the order matters
    if initial is _ABSENT and self.identity is not None:
        initial = numpy.asarray(self.identity).astype(x.dtype)
    start = None if initial is None or initial is _ABSENT else to_ir(initial, x.dtype)
    if start is None:
        require(where is True, f"reduction operation {self.__name__!r} needs `initial` to use `where`")
        require(count_of(x, axes) > 0, f"zero-size array to reduction operation {self.__name__}")
    rows, mask = merged_last(x, axes), None if where is True else merged_last(mask_of(where, x), axes)
    return returned(keeping(_folded(self, rows, rows.ndim - 1, mask, start)[0], x, axes, keepdims), out)


@rule(
    numpy.ufunc.accumulate,
    uses=[
        "np.maximum.accumulate(a2)",
        "np.minimum.accumulate(f2, axis=1)",
        "np.add.accumulate(u1)",
        "np.logical_or.accumulate(b1)",
        "np.subtract.accumulate(n2, -1)",
        "np.bitwise_xor.accumulate(i1)",
    ],
    limits=_LOOPS,
)
def accumulate(self: Any, array: Array, axis: int = 0, dtype: Static = None, out: Any = None) -> object:
    x = _operand(self, array, dtype, out)
    if not x.ndim:
        raise TypeError("cannot accumulate on a scalar")
    axis = normalize_axis_index(axis, x.ndim)
    if self in OPERATIONS and (x.dtype.kind != "c" or self.identity is not None):
        return accumulated(self, array, axis, dtype, out)
    return returned(_folded(self, x, axis, None, None)[1], out)


@rule(
    numpy.ufunc.reduceat,
    uses=[
        "np.add.reduceat(n2, s1_, axis=1)",
        "np.maximum.reduceat(f2, [0, 1])",
        "np.subtract.reduceat(d1, s1_ // 2)",
    ],
    limits=_LOOPS,
)
def reduceat(self: Any, array: Array, indices: Array, axis: int = 0, dtype: Static = None, out: Any = None) -> object:
    x = _operand(self, array, dtype, out)
    if indices.ndim != 1 or not x.ndim:
        raise ValueError("reduceat needs a vector of indices, and an array")
    axis, starts = normalize_axis_index(axis, x.ndim), to_ir(indices, INT)
    size = x.shape[axis]
    require((starts >= 0) & (starts < size), "index out-of-bounds in reduceat", IndexError)
    ends = ops.slice_axis(ops.pad(starts, [(0, 1)], ops.as_value(size)), 0, 1, starts.shape[0])
    lengths = ops.maximum(ends - starts, 1)
    offsets = ops.iota(ops.maximum(ops.reduce("max", lengths), 1))
    windows = ops.take(x, ops.clamped(ops.reshape(starts, (*starts.shape, 1)) + offsets, size), axis=axis)
    inside = offsets < ops.reshape(lengths, (*lengths.shape, 1))
    inside = ops.broadcast(ops.along(inside, axis, x.ndim), windows.shape)
    if self not in OPERATIONS or (x.dtype.kind == "c" and self.identity is None):
        return returned(_folded(self, windows, axis + 1, inside, None)[0], out)
    padded = ops.select(inside, windows, ops.identity(OPERATIONS[self], x.dtype))
    return returned(ops.reduce(OPERATIONS[self], padded, [axis + 1]), out)


@rule(numpy.ufunc.outer, uses=["np.subtract.outer(n2, n1_)", "np.less.outer(a1, j0)"], contiguous=True)
def outer(self: Any, A: Array, B: Array, /, **options: object) -> object:
    if self.nin != 2:
        raise ValueError("outer product only supported for binary functions")
    return call(self, reshape(A, (*A.dims, *[1] * B.ndim)), B, **options)


@rule(
    numpy.ufunc.at,
    uses=[
        "np.add.at(n1, k1_, 1)",
        "np.add.at(d2, (k1_, k1_), t1_)",
        "np.subtract.at(i1, k1, i1b)",
        "np.maximum.at(f1, k1, f1 * -2)",
        "np.multiply.at(n2, k1_, 2)",
        "np.negative.at(n1, k1_)",
    ],
    limits="a graph loop, unless the ufunc is add, subtract, maximum or minimum",
)
def at(self: Any, a: object, indices: object, b: Array | None = None, /) -> None:
    if not isinstance(a, Array) or a.kind is not Kind.ARRAY:
        raise TypeError("first operand must be array")
    if self.nout != 1 or (b is None) != (self.nin == 1):
        raise ValueError(f"{self.__name__}.at takes {self.nin + 1} arguments")
    if b is not None and a.dtype.kind in "iuf" and (self in _SCATTERS or self is numpy.subtract):
        wide = numpy.result_type(a.dtype, b.dtype)
        wraps_alike = wide.kind in "iu" and self in (numpy.add, numpy.subtract)
        if wide == a.dtype or wraps_alike or a.dtype.kind == wide.kind == "f":
            values = -asarray(b, a.dtype) if self is numpy.subtract else b
            return _scatter(a, indices, values, _SCATTERS.get(self, "add"))
    size = ops.product(a.dims)
    places = to_ir(fresh(ops.reshape(ops.iota(size), a.dims))[indices])
    others = [] if b is None else [merged_last(conform(b.ir, places.shape), range(places.ndim))]
    places = merged_last(places, range(places.ndim))

    def step(index: Value, carries: list[Value]) -> tuple[list[Value], list[Value]]:
        place = ops.take(places, index)
        result = call(self, wrap(ops.take(carries[0], place)), *(wrap(ops.take(other, index)) for other in others))
        return [ops.scatter(carries[0], [place], to_ir(result, a.dtype))], []

    a.assign(ops.reshape(ops.scan(places.shape[0], [ops.reshape(a.ir, [size])], step)[0][0], a.dims))
    return None


def _scatter(a: Array, indices: object, values: Array, combine: str) -> None:
    if combine == "add" or a.dtype.kind != "f":
        set_item(a, indices, values, combine)
        return
    undefined = asarray(np.isnan(a), INT)  # TensorFlow's scattered max and min lose NaN
    set_item(undefined, indices, np.isnan(values), "add")
    set_item(a, indices, values, combine)
    a.assign(ops.select(undefined.ir > 0, numpy.nan, a.ir))
