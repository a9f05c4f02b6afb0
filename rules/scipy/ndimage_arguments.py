"""The arguments that the functions of scipy.ndimage share."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import Array, DType, asarray, checked_dtype, lists, np, require, to_ir
from np2tf_rules.numpy.ufunc_calls import store


def is_sequence(value: object) -> bool:
    return lists.is_sequence(value) or (isinstance(value, (Array, numpy.ndarray)) and value.ndim > 0)


def per_axis(value: Any, count: int) -> list[Any]:
    if isinstance(value, str) or not is_sequence(value):
        return [value] * count
    length = value.shape[0] if isinstance(value, (Array, numpy.ndarray)) else len(value)
    require(length == count, "sequence argument must have length equal to input rank", RuntimeError)
    return [value[k] for k in range(count)]


def chosen_axes(axes: Any, ndim: int) -> tuple[int, ...]:
    return tuple(range(ndim)) if axes is None else tuple(numpy.lib.array_utils.normalize_axis_tuple(axes, ndim))


def output_dtype(input: Array, output: object) -> DType:
    dtype = input.dtype if output is None else output.dtype if isinstance(output, Array) else checked_dtype(output)
    if "c" in (input.dtype.kind, dtype.kind):
        raise NotImplementedError("complex arrays")
    if numpy.float16 in (input.dtype, dtype):
        raise RuntimeError("array type dtype('float16') not supported")
    return dtype


def working_dtype(input: Array, dtype: DType) -> DType:
    """SciPy works in float64. Where both ends are float32, that differs from float32 only by rounding."""
    return dtype if input.dtype == dtype == numpy.float32 else numpy.dtype(float)


def truncated(value: object, dtype: DType) -> Array:
    """As C converts it."""
    value = asarray(value)
    return asarray(asarray(value, numpy.uint8) if dtype.kind == "b" and value.dtype.kind == "f" else value, dtype)


def rounded(value: object, dtype: DType) -> Array:
    """As interpolation converts it: halves away from zero, and saturating."""
    value = asarray(value)
    if dtype.kind in "iu" and value.dtype != dtype:
        limits = numpy.iinfo(dtype)
        away = value + 0.5 if dtype.kind == "u" else value + np.where(value > 0, 0.5, -0.5)
        value = np.clip(away, float(limits.min), float(limits.max))
    return truncated(value, dtype)


def delivered(result: object, output: object) -> Any:
    return store(to_ir(result), output) if isinstance(output, Array) else asarray(result)
