"""Keeps str and bytes apart. A graph has one type for both, and Python never finds them equal.

A string argument is the exception: it arrives as bytes, but stands for the str that the source may have held.
"""

from __future__ import annotations

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import Value
from np2tf.signature import STRING
from np2tf.staging.array import Array
from np2tf.staging.text_arrays import holds_str

_ENCODED = ops.Kernel("tf.identity({0})", core=0)


def as_encoded(text: Value) -> Value:
    """The result of `encode`, which is bytes beyond doubt."""
    return _ENCODED([text], [(STRING, text.shape)])[0]


def _comes_from_encode(text: Value) -> bool:
    pending, seen = [text], set()
    while pending:
        node = pending.pop().node
        if node is None or id(node) in seen:
            continue
        seen.add(id(node))
        if any(each.primitive is _ENCODED for each in node.walk()):
            return True
        pending += [value for value in node.inputs if value.dtype == STRING]
    return False


def _kinds(text: object) -> set[type]:
    if isinstance(text, Array):
        if text.dtype != STRING or text.python_type is str or holds_str(text.dtype):
            return {str} if text.dtype == STRING else set()
        return {bytes} if _comes_from_encode(text.ir) else set()
    members = text.ravel().tolist() if isinstance(text, np.ndarray) else [text]
    return {kind for kind in (str, bytes) if any(isinstance(member, kind) for member in members)}


def refuse_mixed_texts(*compared: object) -> None:
    """Each is a string or an array of them, constant or not."""
    if len(set().union(*map(_kinds, compared))) > 1:
        raise NotImplementedError("comparing str with bytes, which are never equal; decode the bytes first")
