"""Forms that suit XLA on a processor. Each also runs without it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.fences import _hidden_zero, _stored
from np2tf.runtime.private import _is_under_xla, _xla_op
from np2tf.runtime.sources import _ALIGNMENT

_SPARE_ZEROS = 3 << 18


def _capacity(size: Any, least: int, rungs: int) -> Any:
    """The least of a few lengths that holds `size`, so that XLA compiles only for those."""
    ladder = np.outer(least * 2 ** np.arange(32), 1 + np.arange(rungs) / rungs).ravel().astype(np.int64)
    return tf.reduce_min(tf.where(ladder >= size, ladder, ladder[-1]))


def _flip_if(x: Any, axis: int, condition: Any) -> Any:
    if not _is_under_xla():
        return tf.cond(condition, lambda: tf.reverse(x, [axis]), lambda: x)
    return tf.where(condition, tf.reverse(x, [axis]), x)


def _transpose_if(image: Any, condition: Any) -> Any:
    return tf.cond(condition, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)


def _window(x: Any, axis: int, start: Any, size: Any) -> Any:
    """`size` elements from `start`. XLA would compile tf.slice again for each start, and a gather is not vectorised."""
    if not _is_under_xla():
        return tf.gather(x, start + tf.range(size, dtype=tf.int64), axis=axis)
    is_cut = np.arange(x.shape.rank) == axis
    sizes = tf.where(is_cut, tf.cast(size, tf.int64), tf.shape(x, tf.int64))
    window = _xla_op("XlaDynamicSlice", x, start * is_cut.astype(np.int64), sizes)
    return tf.ensure_shape(window, [*x.shape[:axis], size if isinstance(size, int) else None, *x.shape[axis + 1 :]])


def _updated(x: Any, piece: Any, starts: Sequence[Any]) -> Any:
    """`x` with `piece` written at these starts. XLA does so in place only if it fuses nothing else with it."""
    starts = tf.stack([tf.cast(start, tf.int64) for start in starts])
    if _is_under_xla():
        return _stored(tf.ensure_shape(_xla_op("XlaDynamicUpdateSlice", x, _stored(piece), starts), x.shape))
    stops = starts + tf.shape(piece, tf.int64)
    return tf.raw_ops.TensorStridedSliceUpdate(
        input=x, begin=starts, end=stops, strides=tf.ones_like(stops), value=piece
    )


def _unsigned(at: Any) -> Any:
    """The same int32 positions, in a form that XLA need clamp at one end only."""
    return tf.cast(tf.bitcast(at, tf.uint32), tf.int64)


def _words(data: Any, at: Any, before: int = 0, after: int = 0) -> Any:
    """The four bytes from each position, as one int32, of a flat array without so many bytes at its two ends.

    XLA's compiler joins the four reads into one load, so a pixel costs no more than a byte. A zero that it cannot see
    keeps it from taking the load apart again.
    """
    at = at if _is_under_xla() else tf.minimum(at, tf.size(data, at.dtype) - before - after - 4)  # XLA clamps
    size = tf.shape(data) - (before + after + 3)
    parts = [tf.cast(tf.gather(tf.slice(data, [before + k], size), at), tf.int32) for k in range(4)]
    words = parts[0]
    for k in (1, 2, 3):
        words |= tf.bitwise.left_shift(parts[k], 8 * k)
    return words ^ _hidden_zero(tf.int32)


def _packed_pixels(data: Any, at: Any, channels: int) -> Any:
    """Each pixel in the low bytes of an int32. The last one is read from further back, and shifted into place."""
    return tf.bitwise.right_shift(_words(data, at), tf.where(at > tf.size(data) - 4, 8 * (4 - channels), 0))


def _with_room(x: Any, room: Any) -> Any:
    """A vector, filled up with zeros. TensorFlow pads several times more slowly than it joins."""
    spare = room - tf.size(x, tf.int64)
    zeros = tf.zeros([_SPARE_ZEROS // _ALIGNMENT, _ALIGNMENT], x.dtype)  # folded, so written only once
    rows = spare // _ALIGNMENT  # a slice of whole rows is no copy
    most = tf.cond(spare > _SPARE_ZEROS, lambda: tf.zeros([rows, _ALIGNMENT], x.dtype), lambda: zeros[:rows])
    return tf.concat([x, tf.zeros([spare % _ALIGNMENT], x.dtype), tf.reshape(most, [-1])], 0)


def _confine(x: Any, low: Any, high: Any) -> Any:
    """Clips, and takes NaN to `low`. XLA's own minimum and maximum do neither reliably."""
    x = tf.where(x > low, x, low)
    return tf.where(x < high, x, high)
