"""Forms that suit XLA on a processor. Each also runs without it."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.fences import _stored
from np2tf.runtime.private import _is_under_xla


def _capacity(size: Any, least: int, rungs: int) -> Any:
    """The least of a few lengths that holds `size`, so that XLA compiles only for those."""
    ladder = np.outer(least * 2 ** np.arange(32), 1 + np.arange(rungs) / rungs).ravel().astype(np.int64)
    return tf.reduce_min(tf.where(ladder >= size, ladder, ladder[-1]))


def _flip_if(x: Any, axis: int, condition: Any) -> Any:
    if not _is_under_xla():
        return tf.cond(condition, lambda: tf.reverse(x, [axis]), lambda: x)
    return tf.where(condition, tf.reverse(x, [axis]), x)


def _window(x: Any, axis: int, start: Any, size: int) -> Any:
    """`size` elements from `start`. XLA would compile tf.slice again for each start, and a gather is not vectorised."""
    if not _is_under_xla() or not x.shape.is_fully_defined():
        return tf.gather(x, start + tf.range(size, dtype=tf.int64), axis=axis)
    starts = tf.stack([start if own == axis else tf.constant(0, tf.int64) for own in range(x.shape.rank)])
    shape = [*x.shape[:axis], size, *x.shape[axis + 1 :]]
    operands = [x, starts, tf.constant(shape, tf.int64)]
    return tf.ensure_shape(tf.compat.v1.get_default_graph().create_op("XlaDynamicSlice", operands).outputs[0], shape)


def _packed_pixels(data: Any, at: Any, channels: int) -> Any:
    """The bytes of the pixel at each position of a flat array, in one int32. Its other bytes are undefined.

    XLA's compiler joins the four reads into one load, so a pixel costs no more than a byte. A zero that it cannot see
    keeps it from taking the load apart again. The last pixel is read from further back, and shifted into place.
    """
    last = tf.size(data) - 4
    start = tf.minimum(at, last) if not _is_under_xla() else at  # XLA clamps
    words = tf.cast(tf.gather(data[:-3], start), tf.int32)
    for k in (1, 2, 3):
        words |= tf.bitwise.left_shift(tf.cast(tf.gather(data[k : k - 3 or None], start), tf.int32), 8 * k)
    return tf.bitwise.right_shift(words ^ _stored(tf.constant(0)), tf.where(at > last, 8 * (4 - channels), 0))


def _confine(x: Any, low: Any, high: Any) -> Any:
    """Clips, and takes NaN to `low`. XLA's own minimum and maximum do neither reliably."""
    x = tf.where(x > low, x, low)
    return tf.where(x < high, x, high)
