"""Copied into generated code that resizes as Pillow does: along one axis at a time, in 22-bit fixed point."""

from __future__ import annotations

import math
from typing import Any

import tensorflow as tf


def _filter_weights(x: Any, name: str) -> Any:
    distance = tf.abs(x)
    if name == "box":
        return tf.cast((x > -0.5) & (x <= 0.5), x.dtype)
    if name == "bilinear":
        return tf.maximum(1 - distance, 0)
    if name == "bicubic":
        near = (1.5 * distance - 2.5) * distance * distance + 1
        return tf.where(
            distance < 1, near, tf.where(distance < 2, (((distance - 5) * distance + 8) * distance - 4) / -2, 0)
        )
    angle = tf.maximum(distance * math.pi, 1e-30)
    if name == "hamming":
        return tf.where(distance < 1, tf.sin(angle) / angle * (0.54 + 0.46 * tf.cos(angle)), 0)
    return tf.where(distance < 3, tf.sin(angle) / angle * tf.sin(angle / 3) / (angle / 3), 0)


def _resampled(image: Any, size: Any, axis: int, name: str) -> Any:
    """Along axis -3 or -2 of uint8 images."""
    have, size = tf.shape(image, tf.int64)[axis], tf.cast(size, tf.int64)
    scale = tf.cast(have, tf.float64) / tf.cast(size, tf.float64)
    if name == "nearest":  # Pillow adds the step up, and its rounding errors decide ties
        places = tf.cumsum(tf.concat([[scale / 2], tf.fill([size - 1], scale)], 0))
        return tf.gather(image, tf.minimum(tf.cast(places, tf.int64), have - 1), axis=axis)
    stretch = tf.maximum(scale, 1)
    reach = {"box": 0.5, "bicubic": 2, "lanczos": 3}.get(name, 1) * stretch
    centres = (tf.cast(tf.range(size), tf.float64)[:, None] + 0.5) * scale
    taps = tf.maximum(tf.cast(centres - reach + 0.5, tf.int64), 0) + tf.range(
        2 * tf.cast(tf.math.ceil(reach), tf.int64) + 1
    )
    weights = _filter_weights((tf.cast(taps, tf.float64) - centres + 0.5) * (1 / stretch), name)
    weights = tf.where(taps < tf.minimum(tf.cast(centres + reach + 0.5, tf.int64), have), weights, 0)
    weights = weights / tf.reduce_sum(weights, 1, keepdims=True) * 2**22
    weights = tf.cast(weights + tf.sign(weights) / 2, tf.int32)
    lines = tf.experimental.numpy.swapaxes(image, 0, axis)  # whole lines are quick to gather
    flat = tf.cast(tf.gather(tf.reshape(lines, [have, -1]), tf.minimum(taps, have - 1)), tf.int32)
    sums = tf.bitwise.right_shift(tf.reduce_sum(flat * weights[..., None], 1) + 2**21, 22)
    lines = tf.reshape(
        tf.cast(tf.clip_by_value(sums, 0, 255), tf.uint8), [size, *tf.unstack(tf.shape(lines, tf.int64))[1:]]
    )
    return tf.experimental.numpy.swapaxes(lines, 0, axis)
