"""Any source of samples as a Dataset of dense tensors, or as columns with one row for each sample."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.failures import _require


def _normalised(source: Any) -> Any:
    """A Dataset, or columns. Neither changes when it is normalised again."""
    if not isinstance(source, tf.data.Dataset):
        _row_count(columns := _columns(source))
        return columns
    if not any(isinstance(spec, tf.RaggedTensorSpec) for spec in tf.nest.flatten(source.element_spec)):
        return source

    def dense(*parts: Any) -> Any:
        return tf.nest.map_structure(_dense, parts if type(source.element_spec) is tuple else parts[0])

    return source.map(tf.autograph.experimental.do_not_convert(dense))


def _dense(sample: Any) -> Any:
    if not isinstance(sample, tf.RaggedTensor):
        return sample
    dense = sample.to_tensor()
    with _require(tf.size(dense) == tf.size(sample), "a sample's own rows differ in length, so it is not an array"):
        return tf.identity(dense)


def _columns(source: Any) -> Any:
    """Tuples and dicts keep their form, and all that they hold becomes columns.

    A column is a tensor, an array of numbers, an array of bytes objects, or an array of arrays of unequal shapes.
    """
    if isinstance(source, tuple):
        return getattr(type(source), "_make", tuple)(map(_columns, source))
    if isinstance(source, dict) or hasattr(source, "columns"):
        names = list(source)
        if len(set(names)) < len(names):
            raise ValueError(f"the source has columns of the same name: {names}")
        return {name: _columns(source[name]) for name in names}
    if isinstance(source, tf.Tensor) and source.shape.rank:
        return source
    if isinstance(source, list):
        return _columns_of_samples(source)
    if isinstance(source, range) or hasattr(source, "__array__") or isinstance(source, tf.RaggedTensor):
        array = _plain_array(source.numpy() if isinstance(source, tf.RaggedTensor) else source)
        if array.ndim and array.dtype.kind in "biufc":
            return array
        if array.ndim:
            return _text(array) if array.dtype.kind in "SU" else _columns_of_samples(list(array))
    raise TypeError(f"the source must be a Dataset, or arrays or lists of samples, not {type(source).__name__}")


def _plain_array(value: Any) -> Any:
    """Refuses the arrays that mean more than their elements."""
    array = np.asanyarray(value)
    if np.ma.is_masked(array):
        raise TypeError("a masked array would lose its mask; pass (x.data, x.mask), or x.filled(np.nan)")
    if isinstance(array, np.matrix):
        raise TypeError("the rows of an np.matrix are not plain arrays; pass np.asarray(x)")
    return np.asarray(array)


def _text(array: Any) -> Any:
    return np.array([os.fsencode(item) for item in array.flat], object).reshape(array.shape)


def _columns_of_samples(samples: Sequence[Any]) -> Any:
    """One column if that loses nothing. Otherwise, each field of the samples is a column."""
    first = samples[0] if samples else None
    if isinstance(first, dict):
        if not all(isinstance(sample, dict) and sample.keys() == first.keys() for sample in samples):
            raise TypeError(f"the samples are dicts, but not all have the keys {list(first)}")
        return {name: _columns_of_samples([sample[name] for sample in samples]) for name in first}
    try:
        return _column(samples)
    except TypeError:
        if not _have_fields(samples):
            raise
        return _fields(samples)


def _have_fields(samples: Sequence[Any]) -> bool:
    def is_record(sample: Any) -> bool:
        return isinstance(sample, (tuple, list)) or (isinstance(sample, np.ndarray) and sample.dtype.hasobject)

    return all(map(is_record, samples)) and len(set(map(len, samples))) == 1


def _fields(samples: Sequence[Any]) -> Any:
    return getattr(type(samples[0]), "_make", tuple)(_columns_of_samples(field) for field in zip(*samples))


def _column(samples: Sequence[Any]) -> Any:
    if samples and all(isinstance(sample, (str, bytes, os.PathLike)) for sample in samples):
        return _text(np.fromiter(samples, object))
    if set(map(type, samples)) <= {bool, int, float, complex}:
        return _exact_array(samples)
    arrays = list(map(_sample_array, samples))
    filled = [array for array in arrays if array.size] or arrays  # an empty list says nothing of its type
    written = all(isinstance(sample, (tuple, list, int, float)) for sample in samples)  # so 1 may stand for 1.0
    dtypes = {array.dtype.newbyteorder("=") for array in filled}
    if len(dtypes) > 1 and (np.dtype(object) in dtypes or not written):
        raise TypeError(f"the samples of a column differ in dtype: {sorted(map(str, dtypes))}")
    dtype, empty = np.result_type(*dtypes), (0, *filled[0].shape[1:])
    arrays = [array.reshape(empty) if array.shape == (0,) else array for array in arrays]
    arrays = [_unchanged(array, array.astype(dtype, copy=False)) for array in arrays]
    if len(ranks := {array.ndim for array in arrays}) > 1:
        raise TypeError(f"the samples of a column differ in rank: {sorted(ranks)}")
    return np.array(arrays) if len({array.shape for array in arrays}) == 1 else np.fromiter(arrays, object)


def _sample_array(sample: Any) -> Any:
    if isinstance(sample, (tuple, list)) or (isinstance(sample, np.ndarray) and sample.dtype.hasobject):
        array = _column(list(sample))
        if _is_uneven(array) or hasattr(sample, "_fields"):
            raise TypeError("a sample's own items differ in shape or have names, so it is not an array")
        return array
    if isinstance(sample, (str, bytes, os.PathLike)):
        return np.array(os.fsencode(sample), object)
    array = _plain_array(sample)
    if array.dtype.kind not in "biufcSU":
        raise TypeError(f"a column must hold text or numbers, not {type(sample).__name__}")
    return _text(array) if array.dtype.kind in "SU" else array


def _exact_array(numbers: Sequence[Any]) -> Any:
    array = np.array(numbers)
    if array.dtype.hasobject:
        raise TypeError("a column has integers of more than 64 bits")
    return _unchanged(np.array(numbers, object), array) if array.dtype.kind in "fc" else array


def _unchanged(numbers: Any, widened: Any) -> Any:
    if numbers is not widened and ((numbers.astype(object) != widened.astype(object)) & (widened == widened)).any():
        raise TypeError(f"a column has integers that {widened.dtype} would round")
    return widened


def _is_uneven(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.size > 0 and isinstance(column.flat[0], np.ndarray)


def _sample_spec(column: Any) -> Any:
    """A size that is the same in every row is static."""
    shape, dtype = column.shape[1:], column.dtype
    if _is_uneven(column):
        shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*(row.shape for row in column))]
        dtype = column[0].dtype
    return tf.TensorSpec(shape, dtype if tf.is_tensor(column) else dtype.newbyteorder("="))


def _element_spec(source: Any) -> Any:
    """Of one sample of a normalised source."""
    return source.element_spec if isinstance(source, tf.data.Dataset) else tf.nest.map_structure(_sample_spec, source)


def _row_count(columns: Any) -> int:
    counts = [int(column.shape[0]) for column in tf.nest.flatten(columns)]
    if len(set(counts)) != 1:
        raise ValueError(f"the source's arrays must have the same number of rows, but have {counts}")
    return counts[0]
