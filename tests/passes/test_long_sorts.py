"""Sorting by counting gives NumPy's stable order, whatever the keys' spread."""

import numpy as np
import pytest
import tensorflow as tf
from fused_forms import RNG
from ordering import equals, lanes

import np2tf
from np2tf.runtime.radix import _radix_argsort


def stable_order(x):
    return np.argsort(x, kind="stable")


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "int64", "uint64"])
def test_the_order_of_each_lane_and_of_a_vector(dtype):
    rows = lanes(dtype, 1500)
    assert "radix_argsort" in equals(lambda x: stable_order(x) + 1, [rows])
    assert "radix_argsort" in equals(lambda x: stable_order(x) + 1, list(rows))


@pytest.mark.parametrize("bits", [1, 32, 33, 34, 45, 63])
def test_keys_that_differ_only_below_the_leading_digits(bits):
    clusters = RNG.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), 40)
    keys = RNG.choice(clusters, (3, 2, 700)) + RNG.integers(0, 9, (3, 2, 700))
    np.testing.assert_array_equal(_radix_argsort(tf.constant(keys), 1), stable_order(keys), strict=True)


@pytest.mark.parametrize("jit", [False, True])
def test_a_vector_of_any_length_and_under_a_callers_xla(jit):
    run = tf.function(lambda x: _radix_argsort(x, 4), [tf.TensorSpec([None], tf.int64)], jit_compile=jit)
    for size in (1, 3, 4, 3000) if jit else (0, 1, 3, 4, 3000):
        keys = RNG.integers(-(2**63), 2**63, size)
        np.testing.assert_array_equal(run(keys), stable_order(keys), strict=True)


def test_a_pipelines_batch_with_rows_of_uneven_length():
    def nearest_first(points):
        kept = points[points[:, 2] > 0]
        return kept[np.argsort(kept[:, 0], kind="stable")][:100]

    clouds = RNG.standard_normal((8, 2048, 3))
    (batch,) = np2tf.pipeline(nearest_first, clouds, batch_size=8)
    np.testing.assert_array_equal(batch, list(map(nearest_first, clouds)), strict=True)
