"""Percentiles and sorts of long lanes, in the forms that a large sample gets. All must equal NumPy's exactly."""

import numpy as np
import pytest
import tensorflow as tf
from fused_forms import RNG, agrees
from helpers import agrees_on, spec_of
from ordering import equals, lanes
from scipy import ndimage, signal

import np2tf
from np2tf.compiler import compile_function
from np2tf.emit import load, render
from np2tf.passes.order import FOLDING, for_batch, run_passes
from np2tf.runtime.ranks import _ranked_keys


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "uint16", "int32", "int64", "uint64"])
def test_ranks_of_each_lane(dtype):
    def picked(x):
        return np.quantile(x, [0, 0.02, 0.5, 0.98, 1], axis=1, method="lower")

    assert "ranked_keys" in equals(picked, [lanes(dtype, 5003)])


def test_percentiles_of_each_channel_and_of_the_whole():
    def spread(x):
        return np.percentile(x, [2, 98], axis=(0, 1), keepdims=True), np.median(x)

    rows = lanes("float32", 96 * 128)
    images = [rows[chosen].T.reshape(96, 128, 3) for chosen in ([0, 1, 2], [3, 4, 5], [6, 7, 8])]
    assert "ranked_keys" in equals(spread, images)


def test_a_median_is_level_with_the_element_that_it_came_from():
    def level(x):
        y = x * np.float32(1.1) + np.float32(0.3)
        return (y == np.median(y, axis=1, keepdims=True)).sum(1)

    equals(level, [RNG.standard_normal((9, 4001), np.float32)])


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_the_search_by_bits_also_runs_without_xla(dtype):
    keys, ranks = lanes(dtype, 70), np.int32([0, 33, 69])
    np.testing.assert_array_equal(_ranked_keys(tf.constant(keys), tf.constant(ranks), 8, 70), np.sort(keys)[:, ranks])


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_half_of_a_sorted_order(dtype):
    def halves(x):
        return np.argsort(x, stable=True)[:3000], np.argsort(-x, stable=True)[-3000:]

    names = equals(halves, lanes(dtype, 6000))
    assert "least" in names and "argsort" not in names


def ends_of_the_kept(x):
    first, last, top = (np.argsort(x[x != 0] * k, stable=True) for k in (1, 2, 4))
    return first[5:700], last[-300:], top[::-1][:9]


def thinned():
    """With more left than is wanted, about as many, fewer, and none."""
    rows = lanes("float64", 6000)
    rows[7, rows[7] == np.finfo(float).max] = 1
    return [*rows, *(np.where(np.arange(6000) < left, rows[1], 0) for left in (1051, 1050, 700, 299, 6, 3, 0))]


def test_the_ends_of_a_sorted_order_of_uneven_length():
    names = equals(ends_of_the_kept, thinned())
    assert "least" in names and "argsort" not in names


def test_the_ends_of_sorted_orders_in_a_batch():
    def ends(x):
        parts = [*ends_of_the_kept(x), np.argsort(x, stable=True)[:3500], np.argsort(-x, stable=True)[:9]]
        return [(part * np.arange(1, len(part) + 1)).sum() for part in parts]

    rows = np.stack(thinned())
    program = run_passes(compile_function(ends, (spec_of(rows[0]),), {}).graph, FOLDING)
    assert any(node.primitive.name == "least" for node in program.body.walk())
    program = run_passes(program, for_batch(None, padded=False, jit=True))
    run = getattr(load(render([program], formatted=False)), program.name)
    np.testing.assert_array_equal(np.transpose(tf.function(run, autograph=False)(rows)), list(map(ends, rows)))


def long_filters(x):
    baseline = np.stack([signal.medfilt(lead, 41) for lead in x])
    return baseline, ndimage.percentile_filter(x.T, 20, (34, 1), mode="mirror")


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.filterwarnings("ignore:kernel_size exceeds")
def test_long_windows_are_ranked_as_scipy_ranks_them(dtype):
    signals = [RNG.integers(0, levels, (3, 88)).astype(dtype) for levels in (3, 200)]  # extended, 128 elements
    agrees_on(long_filters, [(x,) for x in signals])
    agrees(long_filters, [(x,) for x in signals])
    uneven = [(RNG.integers(0, 200, size).astype(dtype),) for size in (25, 96, 97, 300)]
    agrees_on(lambda x: ndimage.median_filter(x, 33), uneven, unknown_sizes=True)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_a_pipeline_ranks_all_rows_of_a_batch_at_once(dtype):
    def quartiles(x):
        return np.quantile(x, [0.25, 0.5, 0.75], axis=1, method="lower"), np.median(x[0, : 9 + int(x[0, 0] > 0)])

    rows = np.stack([lanes(dtype, 600)[:8] for _ in range(11)])
    _, batch = compile_function(quartiles, (spec_of(rows[0]),), {}).stages(8)
    assert "ranked_keys" in {node.primitive.name for node in batch.body.walk()}
    found = map(np.concatenate, zip(*np2tf.pipeline(quartiles, rows, batch_size=8)))
    for got, want in zip(found, zip(*map(quartiles, rows)), strict=True):
        np.testing.assert_array_equal(got, np.stack(want), strict=True)
