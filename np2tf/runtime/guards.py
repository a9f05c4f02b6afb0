"""For code that a caller may give to XLA. Each is guarded if it is traced under XLA, and is otherwise the plain op."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from np2tf.runtime.arrays import _clip, _clip_keeping_nan, _extreme, _keeping_nan
from np2tf.runtime.fences import _fence, _fused_divide, _fused_fence, _fused_mean
from np2tf.runtime.private import _is_under_xla


def _xla_fence(x: Any) -> Any:
    """The same value. XLA must round it here."""
    return _fused_fence(x) if _is_under_xla() else x


def _full_fence(x: Any) -> Any:
    """The same value. Neither XLA nor TensorFlow's own optimiser can reorder the arithmetic around it."""
    return _fused_fence(x) if _is_under_xla() else _fence(x)


def _divide(x: Any, y: Any) -> Any:
    """A true quotient, under XLA too."""
    return _fused_divide(x, y) if _is_under_xla() else x / y


def _reduce_mean(x: Any, axis: Any, dtype: Any = None) -> Any:
    """With a true quotient, under XLA too. Outside it, a long sum that would drift is taken in `dtype`."""
    if _is_under_xla():
        return _fused_mean(x, axis)
    return tf.cast(tf.reduce_mean(tf.cast(x, dtype or x.dtype), axis), x.dtype)


def _reduce_max(x: Any, axis: Any = None) -> Any:
    """Keeps NaN, under XLA too."""
    return _keeping_nan(tf.reduce_max, x, axis) if _is_under_xla() else tf.reduce_max(x, axis)


def _reduce_min(x: Any, axis: Any = None) -> Any:
    """Keeps NaN, under XLA too."""
    return _keeping_nan(tf.reduce_min, x, axis) if _is_under_xla() else tf.reduce_min(x, axis)


def _larger(x: Any, y: Any) -> Any:
    """Keeps NaN, under XLA too."""
    return _extreme(tf.maximum, *_tensors(x, y)) if _is_under_xla() else tf.maximum(x, y)


def _smaller(x: Any, y: Any) -> Any:
    """Keeps NaN, under XLA too."""
    return _extreme(tf.minimum, *_tensors(x, y)) if _is_under_xla() else tf.minimum(x, y)


def _clipped(x: Any, low: Any, high: Any) -> Any:
    """Keeps NaN, under XLA too."""
    return _clip_keeping_nan(x, low, high) if _is_under_xla() else _clip(x, low, high)


def _wrapping(operation: Callable[..., Any], *operands: Any) -> Any:
    """Arithmetic on 8-bit integers. Beside a large reduction XLA would saturate, so there it is done in 16 bits."""
    tensors = _tensors(*operands)
    if not _is_under_xla():
        return operation(*tensors)
    dtype = tensors[0].dtype
    return _as_byte(operation(*(tf.cast(x, tf.uint16 if dtype.is_unsigned else tf.int16) for x in tensors)), dtype)


def _as_byte(x: Any, dtype: Any) -> Any:
    """A cast to 8 bits. XLA gets it in two steps, or it would do the step before it in 8 bits, and saturate."""
    if _is_under_xla():
        x = tf.cast(x, tf.uint16 if x.dtype.is_integer and not (x.dtype.is_unsigned or dtype.is_unsigned) else tf.int32)
    return tf.cast(x, dtype)


def _tensors(*operands: Any) -> list[Any]:
    """Literals take the dtype of the tensor beside them."""
    dtype = next(x.dtype for x in operands if tf.is_tensor(x))
    return [tf.convert_to_tensor(x, dtype) for x in operands]
