"""Element-wise functions that TensorFlow lacks. Their source is copied into generated files."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.elementary import _fused_log


def _complex(real: Any, imag: Any) -> Any:
    """tf.complex, with both parts broadcast first."""
    shape = tf.broadcast_dynamic_shape(tf.shape(real), tf.shape(imag))
    static = tf.broadcast_static_shape(real.shape, imag.shape)
    return tf.ensure_shape(tf.complex(tf.broadcast_to(real, shape), tf.broadcast_to(imag, shape)), static)


def _snapped(x: Any) -> Any:
    """The nearest whole number, where that is within rounding."""
    whole = tf.round(x)
    return tf.where(tf.abs(x - whole) <= 2 * np.finfo(x.dtype.as_numpy_dtype).eps * tf.abs(whole), whole, x)


def _log2(x: Any) -> Any:
    """Exact at powers of two."""
    return _snapped(tf.math.log(x) / np.log(2))


def _log10(x: Any) -> Any:
    """Exact at powers of ten."""
    return _snapped(tf.math.log(x) / np.log(10))


def _fused_log10(x: Any) -> Any:
    return _snapped(_fused_log(x) / np.log(10))


def _cbrt(x: Any) -> Any:
    """A step of Newton's method makes up for 1/3 being rounded."""
    root = tf.sign(x) * tf.abs(x) ** (1 / 3)
    return tf.where(tf.math.is_finite(x) & tf.not_equal(x, 0), _snapped(root - (root - x / (root * root)) / 3), x)


def _hypot(x: Any, y: Any) -> Any:
    """In float64. Scaling by a power of two keeps the squares in range, and loses no bit."""
    size, one = tf.abs(x) + tf.abs(y), tf.ones([], x.dtype)
    scale = tf.where(size > 1e150, one * 2.0**-600, tf.where(size < 1e-150, one * 2.0**600, one))
    length = tf.sqrt(tf.square(x * scale) + tf.square(y * scale)) / scale
    return tf.where(tf.math.is_inf(x) | tf.math.is_inf(y), one * np.inf, length)


def _logaddexp(x: Any, y: Any) -> Any:
    gap = tf.where(tf.equal(x, y), tf.zeros([], x.dtype), tf.abs(x - y))  # equal infinities have no difference
    return tf.where(x > y, x, y) + tf.math.log1p(tf.exp(-gap))


def _gcd(x: Any, y: Any) -> Any:
    """Euclid's algorithm on uint64, until every element is done."""
    x, y = x + tf.zeros_like(y), y + tf.zeros_like(x)

    def step(a: Any, b: Any) -> Any:
        done = tf.equal(b, 0)
        rest = a % tf.where(done, tf.ones_like(b), b)
        return tf.ensure_shape(tf.where(done, a, b), x.shape), tf.ensure_shape(rest, y.shape)

    return tf.while_loop(lambda _, b: tf.reduce_any(tf.not_equal(b, 0)), step, (x, y))[0]
