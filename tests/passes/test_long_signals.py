"""Forms for a signal that is long enough for XLA to split its work among threads."""

import numpy as np
import pytest
import tensorflow as tf
from fused_forms import RNG, agrees
from helpers import agrees_on, spec_of

from np2tf.compiler import compile_function
from np2tf.emit import render
from np2tf.ir import ops
from np2tf.runtime import fences


def wave(size):
    return RNG.normal(size=size).astype(np.float32)


@pytest.mark.parametrize("size", [20_000, 20_001, 20_011, 20_012])  # one of them, or the one before it, is prime
def test_a_signal_of_any_length_is_joined_and_scaled(size):
    def emphasised(x):
        x = np.append(x[0], x[1:] - 0.97 * x[:-1])
        return x / np.abs(x).max()

    agrees(emphasised, [(wave(size),)])


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 3e38])
def test_extremes_tell_nan_from_overflow(odd):
    x = wave((3, 5000))
    x[1, [5, 4000]] = odd, -odd
    agrees(lambda x: (x.max(1) / 2, x.min() / 2), [(x,)])


@pytest.mark.parametrize("mode", ["reflect", "symmetric"])
@pytest.mark.parametrize("widths", [(200, 0), (1, 2499), (2499, 2500)])
def test_a_long_signal_is_mirrored(mode, widths):
    agrees_on(lambda x: np.pad(x, ((1, 0), widths), mode), [(wave((2, 2500)),)] * 2)


def perturbed(x, k, length=6400):
    rate = np.array([0.9, 1.0, 1.1])[k]
    if rate != 1.0:
        x = np.interp(np.arange(0, len(x), rate), np.arange(len(x)), x)
    x = x[:length] if len(x) >= length else np.pad(x, (0, length - len(x)))
    return x.astype(np.float32)


def test_a_signal_that_is_perhaps_resampled_keeps_fixed_sizes():
    program = agrees(perturbed, [(wave(6800), np.int64(k)) for k in range(3)])
    assert all(x.is_static for node in program.body.walk() for x in node.outputs)


def test_a_clip_of_drawn_length_is_resampled_without_a_search():
    def stretched(x, count):
        return np.interp(np.linspace(-2, count + 1, 500), np.arange(count), x[:count])

    samples = [(wave(900), np.int64(count)) for count in (1, 2, 499, 900)]
    agrees_on(stretched, samples)
    assert not any(node.primitive is ops.SEARCHSORTED for node in agrees(stretched, samples).body.walk())


KNOTS = {
    "between": np.cumsum(RNG.uniform(0.5, 1.5, 300)) - 5,
    "on the grid": np.sort(RNG.integers(-9, 320, 300)).astype(float),
    "just beside it": np.nextafter(np.arange(1.0, 301), RNG.choice([-np.inf, np.inf], 300)),
    "infinite": np.r_[-np.inf, np.arange(298) + 0.5, np.inf],
    "out of order": np.cumsum(RNG.uniform(-0.5, 2.5, 300)),
    "nan": np.r_[np.arange(299.0), np.nan],
}


@pytest.mark.parametrize("grid", [np.arange(300), np.linspace(-3, 310, 131)])
def test_interpolation_onto_a_grid_searches_for_nothing(grid):
    def warped(knots, x):
        return np.interp(grid, knots, x)

    samples = [(knots, RNG.normal(size=300)) for knots in KNOTS.values()]
    agrees_on(warped, samples)
    agrees(warped, samples)
    nodes = compile_function(warped, tuple(map(spec_of, samples[0])), {}).sample.body.walk()
    assert not any(node.primitive is ops.SEARCHSORTED for node in nodes)


def test_a_long_vector_is_stored_although_tensorflow_does_not_know_its_length():
    program = agrees(lambda x, k: perturbed(x, k, 19_200), [(wave(20_000), np.int64(k)) for k in range(3)])
    assert "_stored_in_rows(" in render([program], formatted=False)

    x = RNG.normal(size=19_200).astype(np.float32)
    unknown = [tf.TensorSpec([None], tf.float32)]
    stored = tf.function(lambda x: fences._stored_in_rows(x, 64), unknown, autograph=False, jit_compile=True)
    np.testing.assert_array_equal(stored(x), x)
