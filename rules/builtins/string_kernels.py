"""Copied into generated code that works on strings."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def _piece(text: Any, position: Any, separator: Any, most: int) -> Any:
    """`text.split(separator, most)[position]` for each element, or an empty string past the end."""
    pieces = tf.strings.split(tf.reshape(text, [-1]), separator, most)
    wanted = pieces.row_starts() + tf.reshape(position, [-1])
    is_there = (wanted >= pieces.row_starts()) & (wanted < pieces.row_limits())
    padded = tf.concat([[b""], pieces.values], 0)
    return tf.reshape(tf.gather(padded, tf.where(is_there, wanted + 1, 0)), tf.shape(text))


def _substring(text: Any, start: Any, count: Any, unit: str) -> Any:
    """It never fails, as `substr` does on a start at or past the end."""
    size = tf.cast(tf.strings.length(text, unit=unit), tf.int64)
    start = tf.clip_by_value(start, 0, size)
    return tf.strings.substr(text + b" ", start, tf.clip_by_value(count, 0, size - start), unit=unit)
