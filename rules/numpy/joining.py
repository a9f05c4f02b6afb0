"""Joining, repeating and splitting arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from np2tf.ruleapi import (
    BOOL,
    INT,
    Array,
    DType,
    Size,
    Static,
    Value,
    asarray,
    checked_dtype,
    conform,
    fresh,
    in_range,
    joined,
    lists,
    np,
    ops,
    python,
    python_int,
    require,
    result_type,
    rule,
    to_ir,
    to_shape,
    to_size,
    wrap,
)
from np2tf.ruleapi.toolkit import require_room
from np2tf_rules.numpy.arranging import as_indices, cycled, flat, flat_or_axis, spliced, with_rank
from np2tf_rules.numpy.ufunc_calls import store

_LONG_ROLL = 40_000  # elements. From here, copying twice beats working out each position


def _finished(result: Value, out: Any, dtype: Any, casting: Any) -> Any:
    if out is not None and dtype is not None:
        raise TypeError("only one of `out` and `dtype` can be given")
    if (target := dtype if out is None else out.dtype) is not None:
        if not numpy.can_cast(result.dtype, target, casting):
            raise TypeError(f"cannot cast {result.dtype} to {numpy.dtype(target)} by the rule {casting!r}")
        result = ops.cast(result, checked_dtype(target))
    return store(result, out)


def _safe_for_all(arrays: object, dtype: Any) -> DType | None:
    """An integer dtype that was asked for takes each array directly, never by way of their common float."""
    items = lists.fixed_items(arrays)
    is_direct = dtype is not None and items is not None and all(numpy.can_cast(asarray(a).dtype, dtype) for a in items)
    return checked_dtype(dtype) if is_direct else None


def _blank(item: object) -> Value:
    """Of its rank, whatever its dtype."""
    rank = python.settle(lambda: to_ir(item).ndim)
    return ops.as_value(numpy.zeros((1,) * int(rank), bool))


def _rank(arrays: object) -> int:
    """The rank of the first item."""
    items = lists.fixed_items(arrays)
    if items is None:
        return lists.padded(arrays, _blank)[0].ndim - 1
    if not items:
        raise ValueError("need at least one array to concatenate")
    return asarray(items[0]).ndim


@rule(
    numpy.concatenate,
    uses=[
        "np.concatenate([a1, a1_, [1]])",
        "np.concat((a2, a2b), axis=-1)",
        "np.concatenate(a3)",
        "np.concatenate([a2, 1], axis=None, dtype=float)",
    ],
    contiguous=True,
)
def concatenate(
    arrays: object, axis: int | None = 0, out: object = None, *, dtype: Static = None, casting: str = "same_kind"
) -> Any:
    common = _safe_for_all(arrays, dtype)
    if isinstance(arrays, Array) and arrays.ndim > 1 and axis is not None:
        axis = normalize_axis_index(axis, arrays.ndim - 1)
        require(arrays.shape[0] > 0, "need at least one array to concatenate")
        moved = ops.move_axis(arrays.ir, 0, axis)
        result = spliced(moved, axis, 2, ops.product(moved.shape[axis : axis + 2]))
    elif axis is None:
        if common is None and (items := lists.fixed_items(arrays)):
            common = result_type(*items)  # only here do Python's scalars stay weak
        result = joined(arrays, 0, np.ravel, common)
    else:
        result = joined(arrays, axis, dtype=common)
    return _finished(result, out, dtype, casting)


@rule(numpy.stack, uses=["np.stack([a2, a2b], axis=-1)", "np.stack((x0, j0))", "np.stack(a2, 1)"], contiguous=True)
def stack(
    arrays: object, axis: int = 0, out: object = None, *, dtype: Static = None, casting: str = "same_kind"
) -> object:
    require(python_int(lists.length(arrays)) > 0, "need at least one array to stack")
    result = to_ir(arrays, _safe_for_all(arrays, dtype))
    axis = normalize_axis_index(axis, result.ndim)
    parts = result.made_by(ops.STACK)
    is_ours = parts is not None and parts.attrs["axis"] == 0
    result = ops.stack(parts.operands, axis) if parts and is_ours else ops.move_axis(result, 0, axis)
    return _finished(result, out, dtype, casting)


def _join(arrays: object, axis: int, prepare: Callable[[Any], Any], dtype: object = None, casting: str = "no") -> Any:
    return _finished(joined(arrays, axis, prepare, _safe_for_all(arrays, dtype)), None, dtype, casting)


@rule(numpy.vstack, uses=["np.vstack([a2, a1])", "np.vstack((x0, 1), dtype=np.float32)"], contiguous=True)
def vstack(tup: Any, *, dtype: Static = None, casting: str = "same_kind") -> object:
    return _join(tup, 0, np.atleast_2d, dtype, casting)


@rule(numpy.hstack, uses=["np.hstack([a1, x0, a1_])", "np.hstack((a2, a2b))"], contiguous=True)
def hstack(tup: Any, *, dtype: Static = None, casting: str = "same_kind") -> object:
    return _join(tup, int(_rank(tup) > 1), np.atleast_1d, dtype, casting)


@rule(numpy.dstack, uses=["np.dstack([a2, a2b])", "np.dstack((a3, a3[..., 0]))"], contiguous=True)
def dstack(tup: Any) -> object:
    return _join(tup, 2, np.atleast_3d)


@rule(numpy.column_stack, uses="np.column_stack([a1, a2.T, a1b])", contiguous=True)
def column_stack(tup: Any) -> object:
    return _join(tup, 1, lambda item: item if np.ndim(item) > 1 else np.atleast_2d(item).T)


@rule(numpy.block, uses=["np.block([[a2, a2b], [a1, a1]])", "np.block([a1, 1, x0])"])
def block(arrays: Any) -> object:
    def leaves(item: object, depth: int) -> list[tuple[int, Array]]:
        if isinstance(item, tuple):
            raise TypeError("only lists can be used to arrange blocks")
        if not isinstance(item, list):
            if lists.is_sequence(item) and not isinstance(item, (Array, range)):
                raise NotImplementedError("the number of blocks must be a constant")
            return [(depth, asarray(item))]
        return [leaf for member in item for leaf in leaves(member, depth + 1)]

    def assembled(item: Any, depth: int) -> Any:
        if not depth:
            return fresh(with_rank(to_ir(item), ndim))
        return concatenate([assembled(member, depth - 1) for member in item], -depth)

    found = leaves(arrays, 0)
    if len({depth for depth, _ in found}) != 1:
        raise ValueError("the lists must not be empty, and their depths must match")
    ndim = max(max(depth, leaf.ndim) for depth, leaf in found)
    return assembled(arrays, found[0][0])


@rule(numpy.append, uses=["np.append(a2, x0)", "np.append(a2, a2b, axis=1)"], contiguous=True)
def append(arr: Array, values: Array, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


def _positions(obj: object, size: Size) -> Value:
    """What a slice, a mask or some integers name along an axis."""
    if isinstance(obj, slice):
        return to_ir(wrap(ops.iota(size))[obj])
    value = to_ir(obj)
    if value.dtype != BOOL:
        return as_indices(obj)
    if value.ndim != 1:
        raise ValueError("a boolean argument must be one-dimensional")
    return ops.nonzero(value)


@rule(
    numpy.insert,
    uses=[
        "np.insert(a1, k0, 1)",
        "np.insert(a2, 1, a1, axis=0)",
        "np.insert(a2, k1_, 0, 1)",
        "np.insert(a1, [j0], a1)",
    ],
)
def insert(arr: Array, obj: object, values: object, axis: int | None = None) -> object:
    x, axis = flat_or_axis(arr, axis)
    size = x.shape[axis]
    places, new = _positions(obj, size), to_ir(values, x.dtype)
    require_room(x, new)
    if places.ndim > 1:
        raise ValueError("the index must be a scalar or one-dimensional")
    require((places >= -size) & (places <= size), "index is out of bounds", IndexError)
    places = ops.clip(ops.select(places < 0, places + size, places), 0, size)
    # At a single place go as many values as there are, which only matters if there are several.
    is_single = not places.ndim or (any(count != 1 for count in new.shape) and python_int(places.shape[0]) == 1)
    if is_single:
        new = with_rank(new, x.ndim) if places.ndim else ops.move_axis(with_rank(new, x.ndim), 0, axis)
        new, place = conform(new, ops.replaced(x.shape, axis, new.shape[axis])), ops.reshape(places, ())
        parts = [ops.slice_axis(x, axis, 0, place), new, ops.slice_axis(x, axis, place, size - place)]
        return wrap(ops.with_shape(ops.concat(parts, axis), ops.replaced(x.shape, axis, size + new.shape[axis])))
    new = conform(new, ops.replaced(x.shape, axis, *places.shape))
    order = ops.argsort(ops.concat([places, ops.iota(size)]))
    return wrap(ops.take(ops.concat([new, x], axis), order, axis=axis))


@rule(
    numpy.delete,
    uses=[
        "np.delete(a2, k0, axis=1)",
        "np.delete(a2, k1_)",
        "np.delete(a1, b1)",
        "np.delete(a2, slice(j0, None, 2), 0)",
    ],
)
def delete(arr: Array, obj: object, axis: int | None = None) -> object:
    x, axis = flat_or_axis(arr, axis)
    size = x.shape[axis]
    if not isinstance(obj, slice) and (mask := to_ir(obj)).dtype == BOOL:
        require(mask.ndim == 1 and ops.equal(mask.shape[0], size), "a boolean argument must match the axis")
        return wrap(ops.take(x, ops.nonzero(~mask), axis=axis))
    places = flat(in_range(_positions(obj, size), size))
    if places.shape == (1,):
        index = ops.iota(to_size(ops.maximum(size - 1, 0)))
        return wrap(ops.take(x, index + ops.cast(index >= places, INT), axis=axis))
    kept = ops.scatter(ops.broadcast(ops.as_value(True), [size]), [places], ops.as_value(False))
    return wrap(ops.take(x, ops.nonzero(kept), axis=axis))


def _repeated(x: Value, axis: int, count: Size, each: bool) -> Value:
    """An axis `count` times over: each element in turn, or the whole."""
    size = x.shape[axis]
    total = ops.product([size, count])
    if size == 1 or count == 1:
        return ops.broadcast(x, ops.replaced(x.shape, axis, total))
    if isinstance(count, Value) or (isinstance(size, Value) and not each):
        return ops.take(x, ops.iota(total) // count if each else ops.iota(total) % size, axis=axis)
    spaced = spliced(x, axis + each, 0, 1)
    return spliced(ops.broadcast(spaced, ops.replaced(spaced.shape, axis + each, count)), axis, 2, total)


@rule(
    numpy.tile,
    uses=["np.tile(a2, 2)", "np.tile(a1, (j0, 1, s0))", "np.tile(a2[..., None], [1, 1, 3])"],
    contiguous=True,
)
def tile(A: Array, reps: object) -> Array:
    counts = to_shape(reps)
    x = with_rank(A.ir, len(counts))
    for axis, count in reversed(list(enumerate(counts, x.ndim - len(counts)))):
        x = _repeated(x, axis, count, each=False)
    return fresh(x)


@rule(
    numpy.repeat,
    numpy.ndarray.repeat,
    uses=["np.repeat(a2, 2, axis=0)", "a2.repeat(j0)", "np.repeat(a2, s1, -1)"],
    contiguous=True,
)
def repeat(a: Array, repeats: object, axis: int | None = None) -> object:
    x, axis = flat_or_axis(a, axis)
    counts = as_indices(repeats, from_floats=not isinstance(repeats, Array) or not repeats.ndim)
    if counts.shape in ((), (1,)):
        return wrap(_repeated(x, axis, to_shape(ops.reshape(counts, ()))[0], each=True))
    require(counts >= 0, "repeats may not contain negative values")
    counts = ops.maximum(conform(counts, [x.shape[axis]]), 0)
    index = ops.searchsorted(ops.cumulative("sum", counts, 0), ops.iota(ops.reduce("sum", counts)), "right")
    return wrap(ops.take(x, ops.clamped(index, x.shape[axis]), axis=axis))


@rule(numpy.resize, uses=["np.resize(a2, (j0, 3))", "np.resize(a1, 5)"], contiguous=True)
def resize(a: Array, new_shape: object) -> Array:
    shape = to_shape(new_shape)
    return fresh(ops.reshape(cycled(flat(a.ir), ops.iota(ops.product(shape))), shape))


def _rolled(x: Value, axis: int, shift: Value) -> Value:
    size = x.shape[axis]
    if x.is_static and shift.const is None and ops.at_most(_LONG_ROLL, ops.product(x.shape)):
        return ops.slice_axis(ops.concat([x, x], axis), axis, -shift % size, size)
    if isinstance(size, Value) or shift.const is None:
        return ops.take(x, (ops.iota(size) - shift) % size, axis=axis)
    cut = -int(shift.const) % max(size, 1)
    return ops.concat([ops.slice_axis(x, axis, cut, size - cut), ops.slice_axis(x, axis, 0, cut)], axis)


@rule(
    numpy.roll,
    uses=["np.roll(a2, k0)", "np.roll(a3, (j0, -1), axis=(0, 1))", "np.roll(a1, 7, 0)"],
    contiguous=True,
)
def roll(a: Array, shift: Array, axis: Static = None) -> Array:
    x = flat(a.ir) if axis is None else a.ir
    if shift.ndim > 1 or numpy.ndim(axis) > 1:
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences")
    shifts = list(shift) if shift.ndim else [shift]
    for which, along in numpy.broadcast(numpy.arange(len(shifts)), 0 if axis is None else axis):
        x = _rolled(x, normalize_axis_index(along, x.ndim), ops.cast(to_ir(shifts[which]), INT))
    return fresh(ops.reshape(x, a.dims))
