"""Arrays, lists, pandas columns and memory maps as tensors that stay out of the graph."""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

_ALIGNMENT = 64  # bytes; TensorFlow copies a buffer that is aligned to less


def _columns(source: Any) -> Any:
    """Tuples and dicts keep their form. Everything in them becomes an array, with one row for each sample."""
    if isinstance(source, tuple):
        return getattr(type(source), "_make", tuple)(map(_columns, source))
    if isinstance(source, dict) or hasattr(source, "columns"):
        return {name: _columns(column) for name, column in source.items()}
    if isinstance(source, tf.Tensor) and source.shape.rank:
        return source
    if isinstance(source, (list, range)) or (hasattr(source, "__array__") and not isinstance(source, np.ndarray)):
        try:
            source = np.asarray(source)
        except ValueError:
            source = np.fromiter(source, object)
    if not isinstance(source, np.ndarray) or not source.ndim:
        raise TypeError(f"the source must be a Dataset, or arrays or lists of samples, not {type(source).__name__}")
    if source.dtype.kind in "biufc":
        return source
    if all(isinstance(item, (str, bytes, os.PathLike)) for item in source.flat):
        return np.array([os.fsencode(item) for item in source.flat], object).reshape(source.shape)
    if len({np.shape(item) for item in source}) == 1 and (stacked := np.array(list(source))).dtype.kind in "biufc":
        return stacked
    raise TypeError("a column must hold text, or numbers of one shape; for anything else, pass a tf.data.Dataset")


def _row_count(columns: Any) -> int:
    counts = [int(column.shape[0]) for column in tf.nest.flatten(columns)]
    if len(set(counts)) != 1:
        raise ValueError(f"the source's arrays must have the same number of rows, but have {counts}")
    return counts[0]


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


def _reader(column: Any) -> Callable[[Any], Any]:
    """A function from a slice, or from row numbers, to those rows. A memory map is read only where it is asked for."""
    held = _in_place(column) if _is_mapped(column) and column.size else _held(column)
    if held is None:
        return _strided_reader(column)
    whole = _sealed(held)
    return lambda rows: whole()[rows] if isinstance(rows, slice) else tf.gather(whole(), rows)


def _strided_reader(column: Any) -> Callable[[Any], Any]:
    """For a part of a memory map: the whole map is one flat tensor, and each element has its place in it."""
    if not (column.flags.aligned and column.dtype.isnative):
        raise TypeError("a memory map must be aligned and in this machine's byte order; save it again with np.save")
    whole, size = column, column.itemsize
    while isinstance(whole, np.ndarray):
        whole = whole.base
    flat = np.frombuffer(whole, column.dtype, len(whole) // size)
    in_row = sum(axis * (step // size) for axis, step in zip(np.indices(column.shape[1:]), column.strides[1:]))
    memory, places = _sealed(_shared(flat)), _held(np.asarray(in_row + (column.ctypes.data - flat.ctypes.data) // size))

    def read(rows: Any) -> Any:
        if isinstance(rows, slice):
            rows = tf.range(rows.start, tf.minimum(rows.stop, len(column)))
        return tf.gather(memory(), rows[(..., *[None] * (column.ndim - 1))] * (column.strides[0] // size) + places)

    return read
