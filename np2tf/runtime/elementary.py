"""The logarithm in plain arithmetic, which vectorises. For float64, XLA would call the C library for each element."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.fences import _stored


def _fused_log(x: Any) -> Any:
    """From the exponent, and the series of 2 artanh for a mantissa near 1. It is out by at most one last place."""
    if x.dtype != tf.float64:
        return tf.math.log(x)
    x, half_root_2 = _stored(x), 0x3FE6A09E667F3BCD
    bits = tf.bitcast(x, tf.int64) + (0x3FF0000000000000 - half_root_2)  # the exponent now steps at the root of 2
    twos = tf.cast(tf.cast(tf.bitwise.right_shift(bits, 52), tf.int32) - 1023, tf.float64)
    excess = tf.bitcast((bits & (2**52 - 1)) + half_root_2, tf.float64) - 1
    ratio = excess / tf.abs(excess + 2)
    square = ratio * ratio
    tail = square * tf.math.polyval([np.float64(2 / (2 * k + 1)) for k in range(10, 0, -1)], square)
    result = twos * np.log(2) + (excess - ratio * (excess - tail))
    edge = tf.where(x < 0, np.float64(np.nan), tf.where(x > 0, x, x - np.inf))
    return _stored(tf.where((x > 0) & (x < np.inf), result, edge))
