"""Batches of results that differ in shape."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf


def _batches(dataset: Any, size: int, drop_remainder: bool, padded: bool, pad_value: Any, ragged: bool) -> Any:
    if ragged:
        return dataset.ragged_batch(size, drop_remainder)
    if padded:
        values = None if pad_value is None else _pad_values(dataset.element_spec, pad_value)
        return dataset.padded_batch(size, padding_values=values, drop_remainder=drop_remainder)
    return dataset.batch(size, drop_remainder)


def _pad_values(spec: Any, value: Any) -> Any:
    """A scalar for each result, in its dtype. One value stands for all the results of a tuple or a dict."""
    is_dict, is_nested = isinstance(spec, dict), isinstance(spec, (dict, tuple))
    if isinstance(value, (dict, tuple, list)):
        keys = [
            set(each if isinstance(each, dict) else range(len(each))) for each in (value, spec if is_nested else ())
        ]
        if keys[0] != keys[1]:
            raise ValueError(f"pad_value must be one value, or one for each result; {value!r} does not fit {spec}")
        if is_dict:
            return {key: _pad_values(member, value[key]) for key, member in spec.items()}
        return getattr(type(spec), "_make", tuple)(map(_pad_values, spec, value))
    if is_nested:
        return _pad_values(spec, dict.fromkeys(spec, value) if is_dict else [value] * len(spec))
    if spec.shape.is_fully_defined():  # it is never padded
        return tf.zeros([], spec.dtype)
    if spec.dtype == tf.string and isinstance(value, (str, bytes)):
        return tf.constant(value)
    if spec.dtype != tf.string and isinstance(value, (int, float, complex, np.number, np.bool_)):
        with np.errstate(invalid="ignore"):
            scalar = np.array(value).astype(spec.dtype.as_numpy_dtype)
        if scalar.dtype.kind in "fc" or scalar == value:
            return tf.constant(scalar)
    raise ValueError(f"a result of {spec.dtype.name} cannot be padded with {value!r}; give a pad_value for each result")
