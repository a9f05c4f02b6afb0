"""What NumPy's arrays of strings have, and TensorFlow's lack: items that are str or bytes, and a fixed width."""

from __future__ import annotations

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import INT, DType, Value
from np2tf.signature import STRING

# It equals STRING, so only `holds_str` tells them apart. Primitives that move items about hand it on.
STR: DType = np.dtype(object, metadata={"items": str})
_AS_STR, _AS_BYTES = ops.Kernel("tf.identity({0})", core=0), ops.Kernel("tf.convert_to_tensor({0})", core=0)


def holds_str(dtype: DType) -> bool:
    return dtype == STRING and dtype.metadata is not None


def retyped(texts: Value, dtype: DType) -> Value:
    """As STR or STRING."""
    if holds_str(texts.dtype) == holds_str(dtype):
        return texts
    return (_AS_STR if holds_str(dtype) else _AS_BYTES)([texts], [(dtype, texts.shape)])[0]


def _longest(texts: Value, unit: str) -> Value:
    kernel = ops.Kernel(f"tf.cast(tf.strings.length({{0}}, unit={unit!r}), tf.int64)", core=0)
    return ops.maximum(ops.reduce("max", kernel([texts], [(INT, texts.shape)])[0]), 0)


def require_room(old: Value, new: Value) -> None:
    """Fail at run time where NumPy might cut a string that it puts among the `old` ones."""
    if old.dtype != STRING or old.node is None:  # an argument is an array of objects
        return
    problem = "NumPy cuts a string that is longer than all those in the array; keep the strings in a list"
    unit = "UTF8_CHAR" if holds_str(old.dtype) else "BYTE"
    ops.check(_longest(new, unit) <= _longest(old, unit), f"NotImplementedError: {problem}")
