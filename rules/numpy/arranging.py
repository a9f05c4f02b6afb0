"""What the rules that make, move and pick elements share. These work on IR values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from np2tf.ruleapi import INT, Array, Size, Value, asarray, lists, ops, to_size


def flat(x: Value) -> Value:
    return ops.reshape(x, [ops.product(x.shape)])


def flat_or_axis(a: Array, axis: int | None) -> tuple[Value, int]:
    """The array and the axis to work along, where None means all the elements in one row."""
    if axis is None:
        return flat(a.ir), 0
    x = a.ir if a.ndim else flat(a.ir)
    return x, normalize_axis_index(axis, x.ndim)


def spliced(x: Value, axis: int, count: int, *sizes: Size) -> Value:
    """Reshape `count` consecutive axes into these sizes."""
    return ops.reshape(x, (*x.shape[:axis], *sizes, *x.shape[axis + count :]))


def not_negative(size: Size) -> Size:
    return to_size(ops.maximum(size, 0))


def with_rank(x: Value, ndim: int) -> Value:
    return ops.reshape(x, (*[1] * (ndim - x.ndim), *x.shape))


def take_last(x: Value, index: Value) -> Value:
    """Along the last axis, by indices in range that have the array's other sizes."""
    return ops.take(x, index, axis=x.ndim - 1, batch=x.ndim - 1)


def cycled(values: Value, index: Value) -> Value:
    """Elements of a vector that repeats without end. An empty one gives zeros."""
    size = to_size(ops.maximum(values.shape[0], 1))
    return ops.take(ops.fit(values, [size]), index % size)


def as_indices(indices: object, from_floats: bool = False) -> Value:
    """Positions as int64. NumPy converts Python's floats in some places, but never an array of them."""
    value = asarray(indices).ir
    is_python = lists.is_sequence(indices) and not isinstance(indices, Array)
    if value.dtype.kind not in "biu" and not from_floats and not (is_python and 0 in value.shape):
        raise TypeError(f"cannot use {value.dtype} values as integers")
    return ops.cast(value, INT)


def one_or_tuple(results: Sequence[object]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)
