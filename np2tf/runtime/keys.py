"""Looking strings up."""

from __future__ import annotations

import tensorflow as tf


def _hash_text(text: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """The weighted sum of each string's first bytes, which wraps around."""
    letters = tf.io.decode_raw(text, tf.uint8, fixed_length=weights.shape[0])
    return tf.reduce_sum(tf.cast(letters, tf.int64) * weights, -1)
