"""What takes the place of the TensorFlow ops that LiteRT lacks."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.api.serving.replacing import nth_by_sorting

_LONGEST_MATRIX_TRANSFORM = 2048  # points
_NARROW_INTEGERS = (tf.uint8, tf.int8, tf.uint16, tf.int16)
_IN_SINGLE = {tf.float64: tf.float32, tf.float16: tf.float32, tf.complex128: tf.complex64}
# These take any dtype, or must see it as it is.
_UNCHANGED = ("Placeholder", "Bitcast", "StatelessIf", "If", "StatelessWhile", "While", "Assert")
_ONLY_MOVE = ("Reshape", "Transpose", "StridedSlice", "Slice", "GatherV2", "ExpandDims", "Squeeze", "EnsureShape")
_ONLY_HIDE = ("PlaceholderWithDefault", "XlaOptimizationBarrier", "Identity")


class LiteOps:
    """An op is redone in a dtype that LiteRT has, and cast back. The next op starts from before that cast."""

    def __init__(self) -> None:
        self._singles: dict[Any, tf.Tensor] = {}
        self._parts: dict[Any, tuple[tf.Tensor, tf.Tensor]] = {}  # real and imaginary
        self._constants: set[tf.Operation] = set()  # the converter works these out, in full precision

    def __call__(self, op: tf.Operation) -> list[tf.Tensor] | None:
        kind, outputs = op.type, op.outputs
        if kind == "Const" or (
            op.inputs and all(x.op in self._constants for x in op.inputs) and kind not in _ONLY_HIDE
        ):
            self._constants.add(op)
            return None
        if op.inputs and op.inputs[0].ref() in self._parts:
            return self._of_parts(op, *self._parts[op.inputs[0].ref()])
        if kind in _ONLY_HIDE:
            return None if kind == "Identity" and op.inputs[0].ref() not in self._singles else list(op.inputs)
        if kind == "Cast":
            return [self._restored(tf.cast(self._single(op.inputs[0]), _single_dtype(outputs[0].dtype)), outputs[0])]
        if kind in _UNCHANGED or kind.startswith("TensorList"):
            return None
        inputs = list(map(self._single, op.inputs))
        if kind not in _ONLY_MOVE:
            inputs = [tf.cast(x, tf.int32) if x.dtype in _NARROW_INTEGERS else x for x in inputs]
        if kind == "RFFT" and (parts := _real_transform(*inputs)):
            self._parts[outputs[0].ref()] = parts
            return None
        form = functools.partial(nth_by_sorting, op) if kind == "NthElement" else _FORMS.get(kind)
        result = form(*inputs) if form else None
        if result is None and all(new is old for new, old in zip(inputs, op.inputs)):
            return None
        return list(map(self._restored, _redone(op, inputs) if result is None else [result], outputs))

    def _single(self, x: tf.Tensor) -> tf.Tensor:
        return self._singles[x.ref()] if x.ref() in self._singles else tf.cast(x, _single_dtype(x.dtype))

    def _restored(self, new: tf.Tensor, old: tf.Tensor) -> tf.Tensor:
        restored = tf.cast(new, old.dtype)
        restored.set_shape(old.shape)
        if old.dtype in _IN_SINGLE and new.dtype == _IN_SINGLE[old.dtype] and old.dtype != tf.float16:
            self._singles[restored.ref()] = new
        return restored

    def _of_parts(self, op: tf.Operation, real: tf.Tensor, imaginary: tf.Tensor) -> list[Any] | None:
        """LiteRT cannot put a complex number together, so its parts go on until something takes it apart."""
        forms = {"Real": lambda: real, "Imag": lambda: imaginary, "ComplexAbs": lambda: tf.sqrt(real**2 + imaginary**2)}
        if op.type in forms:
            return [self._restored(forms[op.type](), op.outputs[0])]
        if op.type in _ONLY_MOVE:
            real, imaginary = (_redone(op, [part, *op.inputs[1:]])[0] for part in (real, imaginary))
        if op.type in (*_ONLY_MOVE, *_ONLY_HIDE, "Cast") and op.outputs[0].dtype.is_complex:
            self._parts[op.outputs[0].ref()] = real, imaginary
        return None


def _single_dtype(dtype: tf.DType) -> tf.DType:
    return _IN_SINGLE.get(dtype, dtype)


def _redone(op: tf.Operation, inputs: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """The same op on inputs of other dtypes. Its attributes that name a dtype follow them."""
    changed = {old.dtype: new.dtype for old, new in zip(op.inputs, inputs) if old.dtype != new.dtype} | _IN_SINGLE
    attributes = dict(op.node_def.attr)
    for attribute in attributes.values():
        if attribute.HasField("type"):
            attribute.type = changed.get(dtype := tf.as_dtype(attribute.type), dtype).as_datatype_enum
    return list(op.graph._create_op_internal(op.type, list(inputs), attrs=attributes).outputs)


def _real_transform(signal: tf.Tensor, length: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor] | None:
    """As two matrix products, unless the length is a power of two, which is all that LiteRT's own op takes."""
    known = tf.get_static_value(length)
    count = 0 if known is None else int(known[0])
    if not count & (count - 1) or count > _LONGEST_MATRIX_TRANSFORM or signal.shape[-1] != count:
        return None
    angles = np.outer(np.arange(count), np.arange(count // 2 + 1)) % count * (-2 * np.pi / count)
    real, imaginary = (tf.tensordot(signal, np.float32(wave(angles)), 1) for wave in (np.cos, np.sin))
    return real, imaginary


def _low_bits(x: tf.Tensor, y: tf.Tensor) -> tf.Tensor | None:
    for value, other in ((x, y), (y, x)):
        mask = tf.get_static_value(other)
        if mask is not None and np.all((mask >= 0) & (mask & (mask + 1) == 0) & (mask < x.dtype.max)):
            return value % (mask + 1)
    return None


def _shifted_left(x: tf.Tensor, bits: tf.Tensor) -> tf.Tensor | None:
    known = tf.get_static_value(bits)
    return None if known is None else x * np.left_shift(np.ones_like(known), known)


_FORMS: dict[str, Callable[..., tf.Tensor | None]] = {
    "BitwiseAnd": _low_bits,
    "LeftShift": _shifted_left,
    "Invert": lambda x: -1 - x if not x.dtype.is_unsigned else None,
    "Rint": tf.round,
    "IsNan": lambda x: tf.not_equal(x, x),
    "IsInf": lambda x: tf.equal(tf.abs(x), np.inf),
    "IsFinite": lambda x: tf.abs(x) < np.inf,
    "ClipByValue": lambda x, low, high: tf.maximum(tf.minimum(x, high), low),
}
