"""Samplers that need a loop. Each element's result depends on its own bits and parameters alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.draws import _mix, _normal, _uniform
from np2tf.runtime.private import _is_under_xla


def _rehashed(bits: Any) -> Any:
    return _mix(bits + np.uint64(0x9E3779B97F4A7C15))


def _known(value: Any) -> Any:
    """A constant as NumPy's, so that a method which it does not need is left out of the graph."""
    constant = tf.get_static_value(value)
    return value if constant is None else constant


def _first_accepted(attempt: Callable[..., Any], bits: Any, wanted: Any, *parameters: Any, dtype: Any = None) -> Any:
    """Rejection sampling where `wanted` holds, and 0 elsewhere. Each round works on the rejected elements only."""
    if not tf.is_tensor(wanted) and not np.any(wanted):
        return tf.zeros_like(bits, tf.float64)
    if _is_under_xla():
        return _first_accepted_in_place(attempt, bits, wanted, parameters, dtype or tf.float64)
    shape = tf.shape(bits)
    flat, wanted, *columns = (tf.reshape(tf.broadcast_to(x, shape), [-1]) for x in (bits, wanted, *parameters))

    def retry(pending: Any, state: Any, result: Any) -> Any:
        second = _rehashed(state)
        value, accepted = attempt(state, second, *(tf.gather_nd(column, pending) for column in columns))
        rejected = tf.where(tf.equal(accepted, False))
        result = tf.tensor_scatter_nd_update(result, pending, value)
        return tf.gather_nd(pending, rejected), _rehashed(tf.gather_nd(second, rejected)), result

    start = tf.where(wanted)
    *_, result = tf.while_loop(
        lambda pending, *_: tf.size(pending) > 0,
        retry,
        (start, tf.gather_nd(flat, start), tf.zeros_like(flat, dtype or tf.float64)),
        (tf.TensorShape([None, 1]), tf.TensorShape([None]), flat.shape),
        maximum_iterations=400,
    )
    return tf.ensure_shape(tf.reshape(result, shape), bits.shape)


def _first_accepted_in_place(attempt: Callable[..., Any], bits: Any, wanted: Any, parameters: Any, dtype: Any) -> Any:
    """The same values, on shapes that do not change."""

    def retry(pending: Any, state: Any, result: Any) -> Any:
        second = _rehashed(state)
        value, accepted = attempt(state, second, *parameters)
        return pending & tf.equal(accepted, False), _rehashed(second), tf.where(pending, value, result)

    start = tf.ones_like(bits, tf.bool) & wanted, bits, tf.zeros_like(bits, dtype)
    return tf.while_loop(lambda pending, *_: tf.reduce_any(pending), retry, start, maximum_iterations=400)[2]


def _inverted(bits: Any, wanted: Any, first: Any, slope: Any, offset: Any) -> Any:
    """A small count, by walking up its distribution: `first` is P(0), and P(k) / P(k - 1) is `slope / k + offset`."""
    if not tf.is_tensor(wanted) and not np.any(wanted):
        return tf.zeros_like(bits, tf.float64)
    shape, given = tf.shape(bits), (bits, wanted, first, slope, offset)
    flat, wanted, *columns = (tf.reshape(tf.broadcast_to(x, shape), [-1]) for x in given)
    chosen = tf.where(wanted)
    own, first, slope, offset = (tf.gather(column, chosen[:, 0]) for column in (flat, *columns))

    def walk(k: Any, mass: Any, left: Any, count: Any) -> Any:
        mass *= slope * (1 / k) + offset
        count = tf.where(tf.minimum(left, mass) > 0, k, count)
        return k + 1, mass, left - mass, count

    *_, count = tf.while_loop(
        lambda k, mass, left, count: tf.reduce_max(left) > 0,
        walk,
        (tf.constant(1, tf.float64), first, _uniform(own) - first, tf.zeros_like(first)),
        (tf.TensorShape([]), *[tf.TensorShape([None])] * 3),
        maximum_iterations=80,
    )
    return tf.reshape(tf.tensor_scatter_nd_update(tf.zeros_like(flat, tf.float64), chosen, count), shape)


def _log_gamma(bits: Any, shape: Any) -> Any:
    """The logarithm of a gamma variate, which small shapes cannot underflow. Marsaglia and Tsang's method."""

    def attempt(first: Any, second: Any, d: Any) -> Any:
        x = _normal(first)
        root = 1 + x * tf.math.rsqrt(9 * d)
        log_cube = 3 * tf.math.log(root)
        bound = 0.5 * x * x + d * (log_cube - tf.math.expm1(log_cube))
        return tf.math.log(d) + log_cube, (root > 0) & (tf.math.log(_uniform(second)) < bound)

    small, usable = shape < 1, (shape > 0) & (shape < np.inf)
    result = _first_accepted(attempt, _mix(bits), usable, tf.where(small, shape + 1, shape) - 1 / 3)
    result = tf.where(small, result + tf.math.log1p(-_uniform(bits)) / shape, result)
    return tf.where(usable, result, tf.math.log(shape))


def _log_choose(n: Any, k: Any) -> Any:
    return tf.math.lgamma(n + 1) - tf.math.lgamma(k + 1) - tf.math.lgamma(n - k + 1)


def _binomial(bits: Any, n: Any, p: Any) -> Any:
    """Counts the rarer outcome: by inversion when its mean is small, else by Hörmann's transformed rejection."""

    def attempt(first: Any, second: Any, n: Any, p: Any) -> Any:
        spread, mode = tf.sqrt(n * p * (1 - p)), tf.floor((n + 1) * p)
        u, b = _uniform(first) - 0.5, 1.15 + 2.53 * spread
        edge, a = 0.5 - tf.abs(u), 0.0248 * b + 0.01 * p - 0.0873
        k = tf.floor((2 * a / edge + b) * u + n * p + 0.5)
        height = _uniform(second) * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b)
        relative = _log_choose(n, k) - _log_choose(n, mode) + (k - mode) * tf.math.log(p / (1 - p))
        return k, (k >= 0) & (k <= n) & (tf.math.log(height) <= relative)

    n, p = _known(n), _known(p)
    rare, is_few = tf.minimum(p, 1 - p), (n * p < 10) | (n * (1 - p) < 10)
    odds, none = rare / (1 - rare), tf.exp(n * tf.math.log1p(-rare))
    few = _inverted(bits, is_few & (n > 0) & (p > 0) & (p < 1), none, (n + 1) * odds, -odds)
    many = _first_accepted(attempt, bits, (n * p >= 10) & (n * (1 - p) >= 10), n, rare)
    count = tf.minimum(many + tf.ensure_shape(few, bits.shape), tf.nn.relu(n))
    return tf.cast(tf.where(p > 0.5, n - count, count), tf.int64)


def _hypergeometric(bits: Any, good: Any, bad: Any, taken: Any) -> Any:
    """Devroye's rejection for log-concave counts: a flat top around the mode, and exponential tails."""

    def attempt(first: Any, second: Any, good: Any, bad: Any, taken: Any) -> Any:
        def log_mass(k: Any) -> Any:
            return _log_choose(good, k) + _log_choose(bad, taken - k) - _log_choose(good + bad, taken)

        mode = tf.floor((taken + 1) * (good + 1) / (good + bad + 2))
        peak = tf.exp(log_mass(mode))
        top, signed = 1 + peak / 2, 2 * _uniform(first) - 1
        area = tf.abs(signed) * (top + 1)
        distance = tf.where(area <= top, area, top - tf.math.log(area - top))
        k = mode + tf.sign(signed) * tf.round(distance / peak)
        height = tf.math.log(_uniform(second) * peak) - tf.nn.relu(distance - top)
        return k, (k >= tf.nn.relu(taken - bad)) & (k <= tf.minimum(good, taken)) & (height <= log_mass(k))

    usable = (good >= 0) & (bad >= 0) & (taken > 0) & (taken <= good + bad)
    return tf.cast(_first_accepted(attempt, bits, usable, good, bad, taken), tf.int64)


def _zipf(bits: Any, a: Any) -> Any:
    """Rejection from a Pareto variate, which is kept within int64."""

    def attempt(first: Any, second: Any, power: Any) -> Any:
        k = tf.floor(tf.exp(-tf.math.log1p(_uniform(first) * tf.math.expm1(-43.6 * power)) / power))
        height = -tf.math.expm1(-power * tf.math.log1p(1 / k)) * k
        return k, _uniform(second) * height <= -tf.math.expm1(-power * np.log(2))

    return tf.cast(_first_accepted(attempt, bits, a > 1, tf.minimum(a, 2000) - 1), tf.int64)


def _von_mises(bits: Any, kappa: Any) -> Any:
    """An angle around 0, by Best and Fisher's rejection from a wrapped Cauchy variate."""

    def attempt(first: Any, second: Any, kappa: Any) -> Any:
        turn, s = 2 * _uniform(first) - 1, (1 + tf.sqrt(1 + 4 * kappa * kappa)) / (2 * kappa)
        z = tf.cos(np.pi * turn)
        cosine = (1 + s * z) / (s + z)
        c = kappa * (s - cosine)
        return tf.sign(turn) * tf.acos(tf.clip_by_value(cosine, -1, 1)), _uniform(second) <= c * tf.exp(1 - c)

    angle = _first_accepted(attempt, bits, (kappa >= 1e-8) & (kappa <= 1e6), kappa)
    angle = tf.where(kappa < 1e-8, np.pi * (2 * _uniform(bits) - 1), angle)
    return tf.where(tf.equal(kappa <= 1e6, False), _normal(bits) * tf.math.rsqrt(kappa), angle)


def _wide_integers(bits: Any, most: Any) -> Any:
    """A uint64 from 0 to `most`. For so wide a range, a plain remainder would favour the low values."""

    def attempt(first: Any, _: Any, most: Any) -> Any:
        value = tf.where(tf.equal(most + 1, 0), first, first % tf.maximum(most + 1, 1))
        return value, first - value <= tf.bitwise.invert(most)

    return _first_accepted(attempt, bits, True, most, dtype=tf.uint64)


def _shuffle_seed(bits: Any) -> Any:
    return tf.bitcast(bits, tf.int64)


def _shuffled(seed: Any, count: Any) -> Any:
    """The numbers below `count`, by Fisher and Yates's method."""
    return tf.random.experimental.stateless_shuffle(tf.range(count, dtype=tf.int64), seed, alg="philox")
