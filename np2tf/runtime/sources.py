"""Columns as tensors that stay out of the graph, and the reading of their rows."""

from __future__ import annotations

import math
import mmap
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.columns import _is_uneven, _sample_spec

_ALIGNMENT = 64  # bytes; TensorFlow copies a buffer that is aligned to less


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def _shared(array: Any) -> Any:
    """A tensor on an aligned array's own memory. TensorFlow takes that over after asking the array for a copy."""
    uncopied = type("Uncopied", (np.ndarray,), {"copy": lambda self: self})
    with tf.init_scope(), tf.device("CPU"):
        return tf.constant(array.view(uncopied))


def _held(array: Any) -> Any:
    """A tensor, at the cost of one copy. `tf.constant` alone makes two."""
    if tf.is_tensor(array) or array.dtype.hasobject:
        with tf.init_scope(), tf.device("CPU"):
            return tf.identity(array)
    memory = np.empty(array.nbytes + _ALIGNMENT, np.uint8)
    copy = np.ndarray(array.shape, array.dtype.newbyteorder("="), memory, -memory.ctypes.data % _ALIGNMENT)
    copy[...] = array
    return _shared(copy)


def _sealed(tensor: Any) -> Callable[[], Any]:
    """A function that gives the tensor. tf.data reads through every plain tensor that a map uses, to hash it."""
    with tf.init_scope(), tf.device("CPU"):
        return tf.experimental.Optional.from_value(tensor).get_value  # type: ignore[no-any-return]


def _in_place(array: Any) -> Any:
    """A tensor with no copy at all, or None if the array's layout does not allow that."""
    fits = array.flags.c_contiguous and array.dtype.isnative and array.ctypes.data % _ALIGNMENT == 0
    return _shared(array) if fits else None


def _reader(column: Any, copy: bool = True) -> Callable[[Any], Any]:
    """A function from a slice, or from row numbers, to those rows. A memory map is never copied."""
    if _is_uneven(column):
        return _uneven_reader(column)
    is_numbers = isinstance(column, np.ndarray) and column.size and not column.dtype.hasobject
    held = _in_place(column) if is_numbers and (_is_mapped(column) or not copy) else _held(column)
    if held is None:
        return _strided_reader(column)
    whole = _sealed(held)
    return lambda rows: whole()[rows] if isinstance(rows, slice) else tf.gather(whole(), rows)


def _uneven_reader(column: Any) -> Callable[[Any], Any]:
    """Reads one row at a time, from a flat tensor that holds them all."""
    values = _sealed(_held(np.concatenate([row.reshape(-1) for row in column])))
    starts = _sealed(_held(np.cumsum([0, *(row.size for row in column)])))
    shapes, static = _sealed(_held(np.array([row.shape for row in column]))), _sample_spec(column).shape

    def read(row: Any) -> Any:
        return tf.ensure_shape(tf.reshape(values()[starts()[row] : starts()[row + 1]], shapes()[row]), static)

    return read


def _memory_around(array: Any) -> tuple[Any, int]:
    """All that an array spans as a flat array, and where its first element is in that.

    It starts at the aligned address before the array. That is in the same page, so it is there to be read.
    """
    low, high = np.lib.array_utils.byte_bounds(array)
    low -= low % _ALIGNMENT
    layout = {"version": 3, "data": (low, True), "typestr": array.dtype.str, "shape": ((high - low) // array.itemsize,)}
    flat = np.asarray(types.SimpleNamespace(__array_interface__=layout, owner=array))
    return flat, (array.ctypes.data - low) // array.itemsize


def _strided_reader(column: Any) -> Callable[[Any], Any]:
    """Reads in place an array that cannot itself be a tensor, by picking runs of elements from its memory."""
    if not column.dtype.isnative or any(step % column.itemsize for step in (column.ctypes.data, *column.strides)):
        raise TypeError("an array that is read in place must be aligned and in this machine's byte order")
    (flat, first), shape = _memory_around(column), column.shape[1:]
    stride, *strides = (step // column.itemsize for step in column.strides)
    in_row = np.ravel(first + sum(axis * step for axis, step in zip(np.indices(shape), strides)))
    run = math.gcd(first, stride, in_row.size) if column[:1].flags.c_contiguous else 1
    runs, places = _sealed(_shared(flat.reshape(-1, run))), _held(in_row[::run] // run)

    def read(rows: Any) -> Any:
        if isinstance(rows, slice) and column.flags.c_contiguous:
            start, stop = (first // run + row * len(places) for row in (rows.start, rows.stop))
            return tf.reshape(runs()[start:stop], [-1, *shape])
        if isinstance(rows, slice):
            rows = tf.range(rows.start, tf.minimum(rows.stop, len(column)))
        return tf.reshape(
            tf.gather(runs(), rows[..., None] * (stride // run) + places), [*[-1] * rows.shape.rank, *shape]
        )

    return read
