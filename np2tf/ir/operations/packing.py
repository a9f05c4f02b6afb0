"""Up to four bytes of a pixel in one int32."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.core import Size, Value

BYTE, WORD = np.dtype("uint8"), np.dtype("int32")


def pack(planes: Sequence[Value]) -> Value:
    """Any bytes above the planes' are undefined."""
    narrowed = planes[0].made_by(ops.CAST)
    if masked := narrowed and narrowed.operands[0].made_by(ops.bitwise_and):
        words = masked.operands[0]
        if words.dtype == WORD and all(plane is plane_of(words, k) for k, plane in enumerate(planes)):
            return words
    return functools.reduce(ops.bitwise_or, (ops.cast(plane, WORD) << 8 * k for k, plane in enumerate(planes)))


def plane_of(words: Value, channel: int) -> Value:
    return ops.cast((words >> 8 * channel) & 255, BYTE)


def channel_of(image: Value, channel: Value) -> Value:
    """Even if only run time tells which."""
    if channel.const is not None or cost.likely(image.shape[2]) > cost.MOST_CHANNELS:
        return ops.take(image, channel, axis=2)
    return ops.cast((packed(image) >> ops.cast(8 * channel, WORD)) & 255, BYTE)


def packed(image: Value) -> Value:
    return pack([ops.take(image, channel, axis=2) for channel in range(int(cost.likely(image.shape[2])))])


def stacked_planes(words: Value, channels: Size) -> Value:
    """The image again, in a form that `pack_pixels` sees through."""
    return ops.stack([plane_of(words, channel) for channel in range(int(cost.likely(channels)))], 2)
