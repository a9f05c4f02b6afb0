import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy import stats

import np2tf
from np2tf.runtime import shuffling


def order(count, size, **options):
    return np.hstack(list(np2tf.pipeline(lambda row: row, np.arange(count), size, shuffle=True, **options)))


def for_keys(function, count):
    return tf.function(lambda: tf.map_fn(function, tf.range(count, dtype=tf.int64)), autograph=False)().numpy()


@pytest.mark.parametrize("count", [2, 17, 65_536, 65_537, 262_144, 262_145])
def test_every_row_comes_once(count):
    assert np.array_equal(np.sort(order(count, 5000, seed=1)), np.arange(count))


def test_the_batch_size_does_not_change_a_computed_order():
    assert np.array_equal(order(70_001, 777, seed=2), order(70_001, 20_000, seed=2))


def test_all_orders_of_a_tiny_source_are_equally_likely():
    orders = for_keys(lambda key: shuffling._permutation(key, 4), 2400)
    counts = [(orders == each).all(axis=1).sum() for each in itertools.permutations(range(4))]
    assert sum(counts) == 2400 and stats.chisquare(counts).pvalue > 0.001


def test_a_computed_order_relates_no_two_positions():
    rows = order(2**18, 8192, seed=3)
    for lag, part in itertools.product([1, 2, 512, 513], [lambda x: x % 64, lambda x: x >> 12]):
        table = np.bincount(part(rows[lag:]) * 64 + part(rows[:-lag]), minlength=4096)
        assert stats.chisquare(table, ddof=126).pvalue > 1e-4
    assert (rows == np.arange(2**18)).sum() < 9


def test_each_key_gives_a_computed_order_of_its_own():
    firsts = for_keys(lambda key: shuffling._rows_at(tf.range(2, dtype=tf.int64), key, 10**10 + 1), 1000)
    assert len(np.unique(firsts)) == 2000 and stats.kstest(firsts.ravel() / 1e10, "uniform").pvalue > 0.001
