"""The Poisson sampler. It inverts the distribution function: nothing is rejected, so XLA can run it."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.draws import _normal, _uniform
from np2tf.runtime.fences import _stored
from np2tf.runtime.private import _is_under_xla
from np2tf_rules.numpy.random.kernels import _inverted, _known

_LARGE_RATE = 16  # from here, the series is as close as the normal variate that it starts from


def _polynomial(coefficients: Any, x: Any) -> Any:
    """The highest power comes first."""
    return functools.reduce(lambda total, coefficient: total * x + coefficient, coefficients)


def _poisson_quantile(z: Any, lam: Any) -> Any:
    """The count that is as far into its distribution as the standard normal `z`, to within 3e-7 in probability.

    It is the Cornish-Fisher series in 1 / sqrt(lam), with Sheppard's corrections, as the result is rounded.
    """
    terms = (  # polynomials in z * z. Every second one has a factor of z besides
        (13 / 102060, 301 / 656100, -9683 / 1530900, -39281 / 13778100, 5408 / 3444525),
        (-11237 / 43545600, -165779 / 195955200, 2647909 / 293932800, 274867 / 146966400),
        (19 / 34020, 5 / 3024, -5189 / 408240, -16 / 25515),
        (-23 / 17280, -137 / 38880, 671 / 38880),
        (1 / 270, 7 / 810, -8 / 405),
        (-1 / 72, -1 / 36),
        (1 / 6, 1 / 3),
    )
    square, root, inverse = z * z, tf.sqrt(lam), 1 / lam
    even, odd = (_polynomial([_polynomial(term, square) for term in terms[start::2]], inverse) for start in (0, 1))
    return tf.maximum(tf.floor(lam + (z * root * (1 + odd * inverse) + even)), 0)


def _poisson_walk(bits: Any, wanted: Any, lam: Any, others: Any) -> Any:
    """What `_inverted` gives where `wanted` holds, and `others` elsewhere, on shapes that do not change.

    One array holds it all, which makes each trip one kernel. An element that is still on its way is what is left of
    its draw, as a multiple of P(k). One that has arrived is minus its count.
    """

    def walk(k: Any, state: Any) -> Any:
        count, inverse = tf.where(state > 0, k, -state), 1 / tf.abs(lam)
        for _ in range(10):
            k, count = k + 1, count + tf.cast(state > 1, tf.float64)
            state = (state - 1) * (inverse * k)
        return k, tf.where((state > 0) & (k < 80), state, -count)

    start = tf.constant(0, tf.float64), tf.where(wanted, _uniform(bits) * tf.exp(lam), -others)
    return -tf.while_loop(lambda _, state: tf.reduce_any(state > 0), walk, start)[1]


def _poisson(bits: Any, lam: Any) -> Any:
    """By a series for large rates, and by adding up the probabilities for the others."""
    lam = _known(lam)
    is_few, is_many = (lam > 0) & (lam < _LARGE_RATE), (lam >= _LARGE_RATE) & (lam < 1e19)
    count = tf.zeros_like(bits, tf.float64)
    if tf.is_tensor(is_many) or np.any(is_many):
        z = _stored(_normal(bits))  # beside its gathers, the series would not vectorise
        count = tf.where(is_many, _poisson_quantile(z, tf.convert_to_tensor(lam)), count)
    if not _is_under_xla():
        count += _inverted(bits, is_few, tf.exp(-lam), lam, np.float64(0))
    elif tf.is_tensor(is_few) or np.any(is_few):
        count = _poisson_walk(bits, is_few, lam, count)
    return tf.cast(tf.ensure_shape(count, bits.shape), tf.int64)
