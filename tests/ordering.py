"""Lanes that are hard to put in order, and an exact comparison of a large sample's form with NumPy."""

import numpy as np
import tensorflow as tf
from fused_forms import RNG, fused
from helpers import spec_of


def equals(function, samples):
    """Gives the names of the primitives."""
    run, program = fused(function, (spec_of(samples[0]),))
    for sample in samples:
        with np.errstate(all="ignore"):
            wanted = function(sample)
        for got, want in zip(tf.nest.flatten(run(tf.constant(sample))), tf.nest.flatten(wanted), strict=True):
            np.testing.assert_array_equal(got.numpy(), want, strict=True)
    return {node.primitive.name for node in program.body.walk()}


def lanes(dtype, size):
    """Spread out, heavily tied, constant, sorted either way, close together, and with the ends of the dtype."""
    if np.dtype(dtype).kind == "f":
        spread = (RNG.standard_normal(size) * 10.0 ** RNG.integers(-20, 20, size)).astype(dtype)
        close = (1 + RNG.integers(0, 500, size) * np.finfo(dtype).eps).astype(dtype)
        ends = np.array([-np.inf, np.inf, -0.0, 0.0, np.finfo(dtype).max], dtype)
        odd = [np.where(np.arange(size) % 997 == 77, nan, spread) for nan in (np.nan, -np.nan)]
    else:
        least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
        spread = RNG.integers(least, most, size, dtype, endpoint=True)
        close, ends, odd = most - RNG.integers(0, 99, size, dtype), np.array([least, most], dtype), []
    rows = [spread, RNG.choice(spread[:3], size), np.full(size, ends[1]), np.sort(spread), np.sort(spread)[::-1]]
    return np.stack([*rows, close, np.where(np.arange(size) < 2, spread, close), RNG.choice(ends, size), *odd])
