"""Selection by rank."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf


def _ranked_among(x: Any, inside: Any, ranks: Any, lows: Any, highs: Any, belows: Any) -> Any:
    """The elements of a vector at these ranks. Each probably lies between its low and its high.

    `inside` marks all that lie between any pair. `belows` counts those under each low, or is -1 for a top bracket.
    """
    ranks = tf.cast(ranks, tf.int32)
    candidates = tf.gather(x, tf.where(inside)[:, 0])
    skipped = tf.reduce_sum(tf.cast(candidates < lows[:, None], tf.int32), 1)
    held = tf.reduce_sum(tf.cast(candidates <= highs[:, None], tf.int32), 1) - skipped
    offsets = ranks - tf.where(belows < 0, tf.size(x) - held, belows)

    def whole() -> Any:
        return tf.where(tf.math.is_nan(x), tf.constant(np.inf, x.dtype), x) if x.dtype.is_floating else x, ranks

    found = tf.reduce_all((offsets >= 0) & (offsets < held))
    values, places = tf.cond(found, lambda: (candidates, skipped + offsets), whole)
    return tf.stack([tf.raw_ops.NthElement(input=values, n=place) for place in tf.unstack(places, lows.shape[0])])
