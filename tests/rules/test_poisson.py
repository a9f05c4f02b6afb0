"""The Poisson sampler inverts the distribution function, so SciPy's tells what each draw must be."""

import numpy as np
import pytest
import scipy.stats
import tensorflow as tf
from fused_forms import fused
from helpers import spec_of

from np2tf_rules.numpy.random.poisson import _poisson

RNG = np.random.default_rng(0)


def drawn(bits, lam, jit):
    return tf.function(_poisson, jit_compile=jit, autograph=False)(tf.constant(bits), lam).numpy()


def test_each_count_is_the_quantile_of_its_bits_with_and_without_xla():
    lam = np.array([1e-300, 0.01, 1, 9.9, 15.99, 16, 17.3, 30, 255, 1e4, 1e6])
    tails = 2.0 ** -RNG.uniform(1, 32, (2000, 1))
    shares = np.concatenate([RNG.random((4000, 1)), tails, 1 - tails]) + 0 * lam
    bits = (shares * 2.0**64).astype(np.uint64)
    counts = drawn(bits, tf.constant(lam), jit=True)
    np.testing.assert_array_equal(counts, drawn(bits, tf.constant(lam), jit=False))
    slack = np.where(lam < 16, 1e-14, 1e-6)
    assert (scipy.stats.poisson.cdf(counts - 1, lam) <= shares + slack).all()
    assert (scipy.stats.poisson.cdf(counts, lam) >= shares - slack).all()
    assert (abs(counts - scipy.stats.poisson.ppf(shares, lam)) <= 2).all()  # far out in the tails too


@pytest.mark.parametrize("jit", [False, True])
def test_rates_that_a_check_rejects_give_zero(jit):
    lam = np.array([0, -0.0, 5e-324, -3, np.nan, np.inf, -np.inf, 1e300])
    bits = np.uint64([0, 2**63, 2**64 - 2**20])[:, None].repeat(len(lam), 1)
    assert not drawn(bits, tf.constant(lam), jit).any()


@pytest.mark.parametrize("lam", [0.0, 3.5, 40.0])
def test_a_constant_rate_draws_as_one_given_at_run_time(lam):
    bits = RNG.integers(0, 2**64, 1000, np.uint64)
    np.testing.assert_array_equal(drawn(bits, np.float64(lam), True), drawn(bits, tf.constant(np.float64(lam)), False))


def test_noise_with_a_rate_for_each_pixel():
    image = np.broadcast_to(np.uint8([0, 4, 30, 34, 255]), (200, 200, 5))
    run, _ = fused(lambda image: np.random.poisson(image * 0.5), (spec_of(image),))
    ours, real = run(tf.constant(image), seed=1).numpy(), RNG.poisson(image * 0.5)
    for channel in range(5):
        assert (
            scipy.stats.ks_2samp(ours[..., channel].ravel(), real[..., channel].ravel(), method="asymp").pvalue > 1e-4
        )
