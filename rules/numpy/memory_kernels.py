"""TensorFlow code for memory.py, which is copied into generated files."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def _joined_bytes(data: Any) -> Any:
    """The last axis of a uint8 tensor as one string."""
    characters = tf.constant([bytes([code]) for code in range(256)])
    return tf.strings.reduce_join(tf.gather(characters, tf.cast(data, tf.int32)), axis=-1)
