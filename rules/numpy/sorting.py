"""Sorting, searching and counting. Every sort here is stable."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from np2tf.ruleapi import (
    FLOAT,
    INT,
    STRING,
    Array,
    Value,
    alike,
    asarray,
    equal_size,
    in_range,
    lists,
    note,
    ops,
    require,
    rule,
    scan,
    to_ir,
    to_shape,
    wrap,
)
from np2tf.ruleapi.toolkit import refuse_mixed_texts
from np2tf_rules.builtins.strings import ranks_among
from np2tf_rules.numpy.arranging import as_indices, flat_or_axis, take_last

_PARTITION = "gives a full sort, which is one valid partition: NumPy leaves the order on each side unspecified"
_MOST_UNROLLED_KEYS = 4
_MOST_COMPARED_EDGES = 6


def _keys(x: Value) -> list[Value]:
    """Real keys that order `x`, the least significant first."""
    if x.dtype == STRING:
        return ranks_among(x)
    if x.dtype.kind != "c":
        return [x]
    real, imag = ops.real(x), ops.imag(x)
    return [imag, real, ops.cast(ops.isnan(real), INT) * 2 + ops.cast(ops.isnan(imag), INT)]


def ordered_by(keys: Sequence[Value], order: Value | None = None) -> Value:
    """The order of the last axis. Each key outranks those before it, and all outrank `order`."""
    for key in (part for given in keys for part in _keys(given)):
        order = ops.argsort(key) if order is None else take_last(order, ops.argsort(take_last(key, order)))
    assert order is not None
    return order


def ordered_by_rows(keys: Value) -> Value:
    """`ordered_by` each item along the first axis."""
    count = keys.shape[0]
    if isinstance(count, int) and 0 < count <= _MOST_UNROLLED_KEYS:
        return ordered_by([ops.take(keys, row) for row in range(count)])

    def step(row: object, order: Array) -> tuple[list[Any], Any]:
        return [wrap(ordered_by([ops.take(keys, to_ir(row))], order.ir))], 0

    return to_ir(scan(count, [wrap(ops.broadcast(ops.iota(keys.shape[-1]), keys.shape[1:]))], step)[0][0])


def _sorted(a: Array, axis: int | None, kind: str | None, order: object, positions: bool) -> Any:
    if order is not None:
        raise ValueError("cannot specify order when the array has no fields")
    if kind is not None and kind[:1].lower() not in ("q", "m", "h", "s"):
        raise ValueError("sort kind must be one of 'quick', 'heap', or 'stable'")
    x, axis = flat_or_axis(a, axis)
    x = ops.move_axis(x, axis, x.ndim - 1)
    found = ordered_by([x])
    return wrap(ops.move_axis(found if positions else take_last(x, found), x.ndim - 1, axis))


@rule(numpy.sort, uses=["np.sort(a2, axis=0)", "np.sort(a2, None)", "np.sort(c1)"], contiguous=True)
def sort(
    a: Array, axis: int | None = -1, kind: str | None = None, order: object = None, *, stable: object = None
) -> Any:
    if axis is not None:
        normalize_axis_index(axis, a.ndim)
    return _sorted(a, axis, kind, order, positions=False)


@rule(numpy.ndarray.sort, uses="((y := a2.copy())[1:].sort(), y)[1]", always=True)
def sort_in_place(
    self: Array, axis: int = -1, kind: str | None = None, order: object = None, *, stable: object = None
) -> None:
    self.assign(sort(self, axis, kind, order).ir)


@rule(
    numpy.argsort,
    numpy.ndarray.argsort,
    uses=["np.argsort(a2, kind='stable')", "a3.argsort(1, stable=True)"],
    limits="ties always keep their order; NumPy leaves it unspecified unless `kind='stable'`",
    contiguous=True,
)
def argsort(
    a: Array, axis: int | None = -1, kind: str | None = None, order: object = None, *, stable: object = None
) -> Any:
    return _sorted(a, axis, kind, order, positions=True)


def _check_partition(a: Array, kth: object, axis: int | None, kind: str) -> None:
    if kind != "introselect":
        raise ValueError("select kind must be 'introselect'")
    x, axis = flat_or_axis(a, axis)
    size, places = x.shape[axis], as_indices(kth)
    require(((places >= -size) & (places < size)) | ops.equal(ops.product(x.shape), 0), "kth is out of bounds")
    note("a partition is computed as a full sort, so the order on each side of `kth` may differ from NumPy's")


@rule(numpy.partition, uses="np.partition(a2, k0)[:, k0]", limits=_PARTITION, contiguous=True)
def partition(a: Array, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None) -> Any:
    _check_partition(a, kth, axis, kind)
    return sort(a, axis, order=order)


@rule(numpy.ndarray.partition, uses="((y := a1.copy()).partition(1), y[1])[1]", limits=_PARTITION, always=True)
def partition_in_place(
    self: Array, kth: object, axis: int = -1, kind: str = "introselect", order: object = None
) -> None:
    self.assign(partition(self, kth, axis, kind, order).ir)


@rule(
    numpy.argpartition,
    numpy.ndarray.argpartition,
    uses=["np.sort(a1[np.argpartition(a1, -2)[-2:]])", "a1[a1.argpartition(j0)[j0]]"],
    limits=_PARTITION,
    contiguous=True,
)
def argpartition(a: Array, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None) -> object:
    _check_partition(a, kth, axis, kind)
    return argsort(a, axis, order=order)


@rule(numpy.lexsort, uses=["np.lexsort((a2, k2), axis=0)", "np.lexsort(k2)"])
def lexsort(keys: object, axis: int = -1) -> object:
    items = None if isinstance(keys, Array) else lists.fixed_items(keys)
    if items:
        values = alike(list(map(to_ir, items)))
        last = values[0].ndim - 1
        axis = normalize_axis_index(axis, last + 1)
        return wrap(ops.move_axis(ordered_by([ops.move_axis(value, axis, last) for value in values]), last, axis))
    table = to_ir(keys)
    require(ops.greater(table.shape[0], 0), "need a sequence of keys with len > 0 in lexsort", TypeError)
    axis, last = normalize_axis_index(axis, table.ndim - 1), table.ndim - 2
    return wrap(ops.move_axis(ordered_by_rows(ops.move_axis(table, axis + 1, last + 1)), last, axis))


@rule(numpy.sort_complex, uses=["np.sort_complex(c1)", "np.sort_complex(a1)"])
def sort_complex(a: Array) -> Array:
    return asarray(sort(a), numpy.sort_complex(numpy.zeros(1, a.dtype)).dtype)


def comparable(*arrays: Array) -> list[Value]:
    """In their common dtype, which must be real. Strings become their ranks among them all."""
    if all(array.dtype == STRING for array in arrays):
        refuse_mixed_texts(*arrays)
        return ranks_among(*(array.ir for array in arrays))
    dtype = numpy.result_type(*(array.dtype for array in arrays))
    if dtype.kind == "c":
        raise NotImplementedError("complex numbers")
    return [to_ir(array, dtype) for array in arrays]


def _search(ordered: Value, sought: Value, side: str) -> Value:
    """A few constants are quicker to compare with one by one. NaN fails every comparison, and so comes last."""
    edges = ordered.const
    if edges is None or not 0 < len(edges) <= _MOST_COMPARED_EDGES or numpy.isnan(edges).any():
        return ops.searchsorted(ordered, sought, side)
    is_before = ops.less_equal if side == "left" else ops.less
    return functools.reduce(
        ops.subtract, [ops.cast(is_before(sought, edge), INT) for edge in edges], ops.as_value(len(edges))
    )


@rule(
    numpy.searchsorted,
    numpy.ndarray.searchsorted,
    uses=["np.searchsorted(np.sort(a1), a2_)", "k1.searchsorted(x0, 'right', np.argsort(k1))"],
    limits="no complex numbers",
    contiguous=True,
)
def searchsorted(a: Array, v: Array, side: str = "left", sorter: object = None) -> object:
    if a.ndim != 1 or side not in ("left", "right"):
        raise ValueError("the array must be one-dimensional, and the side 'left' or 'right'")
    ordered, sought = comparable(a, v)
    if sorter is not None:
        order = as_indices(sorter)
        equal_size(*order.shape, *a.dims, message="sorter.size must equal a.size")
        ordered = ops.take(ordered, in_range(order, a.dims[0]))
    return wrap(_search(ordered, sought, side))


@rule(
    numpy.digitize,
    uses=["np.digitize(n2, [0, 1.5, 3])", "np.digitize(k2, np.sort(k1_)[::-1], right=True)", "np.digitize(x0, d1)"],
    contiguous=True,
)
def digitize(x: Array, bins: Array, right: bool = False) -> object:
    if x.dtype.kind == "c":
        raise TypeError("x may not be complex")
    if bins.ndim != 1:
        raise ValueError("bins must be one-dimensional")
    sought, edges = comparable(x, bins)
    keys = wrap(ops.order_key(edges))
    rises, falls = (ops.reduce("all", to_ir(steps)) for steps in (keys[1:] >= keys[:-1], keys[1:] <= keys[:-1]))
    require(rises | falls, "bins must be monotonically increasing or decreasing")
    found = _search(ops.select(rises, edges, ops.reverse(edges, 0)), sought, "left" if right else "right")
    return wrap(ops.select(rises, found, edges.shape[0] - found))


@rule(
    numpy.bincount,
    uses=["np.bincount(k1)", "np.bincount(u1, minlength=256)", "np.bincount(np.r_[s1, 1], np.r_[d1, 2], j0)"],
    limits="with `weights` the result is float64 even for an empty array",
)
def bincount(x: object, weights: Array | None = None, minlength: object = 0) -> object:
    index, (size,) = as_indices(x), to_shape(minlength)
    if index.ndim != 1 or (weights is not None and weights.ndim != 1):
        raise ValueError("the arguments must be one-dimensional")
    require(index >= 0, "the first argument of bincount must be non-negative")
    index = ops.maximum(index, 0)
    if not ops.at_most(index + 1, size):
        size = ops.maximum(ops.reduce("max", index), size - 1) + 1
    amounts = ops.as_value(1)
    if weights is not None:
        equal_size(*index.shape, *weights.dims, message="the weights and list don't have the same length")
        amounts = ops.with_shape(to_ir(weights, FLOAT), index.shape)
    return wrap(ops.scatter(ops.broadcast(ops.zero(amounts), [size]), [index], amounts, "add"))
