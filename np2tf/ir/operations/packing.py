"""Up to four bytes of a pixel in one int32."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import Value

BYTE, WORD = np.dtype("uint8"), np.dtype("int32")


def pack(planes: Sequence[Value]) -> Value:
    return functools.reduce(ops.bitwise_or, (ops.cast(plane, WORD) << 8 * k for k, plane in enumerate(planes)))


def plane_of(words: Value, channel: int) -> Value:
    return ops.cast((words >> 8 * channel) & 255, BYTE)
