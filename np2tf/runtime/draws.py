"""Keyed random draws. Plain ops only, so per-sample, batched, partitioned and fused code all draw alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.tracing import _precomputed


def _mix(bits: Any) -> Any:
    """The splitmix64 finaliser: every bit of the result depends on every bit given."""
    bits = (bits ^ tf.bitwise.right_shift(bits, np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ tf.bitwise.right_shift(bits, np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ tf.bitwise.right_shift(bits, np.uint64(31))


def _stride(number: int) -> np.uint64:
    """An odd multiplier unrelated to that of any other number."""
    return np.random.SeedSequence(number).generate_state(1, np.uint64)[0] | np.uint64(1)  # type: ignore[no-any-return]


def _axis_stride(axis: int) -> np.uint64:
    return _stride(2 + axis)


def _keys(seed: Any, rows: Any = None) -> Any:
    """A 64-bit key for one sample, or one for each of `rows`."""
    if seed is None:
        # The raw op ignores tf.random.set_seed, which would replay the same draws in every epoch.
        shape = tf.convert_to_tensor([] if rows is None else [rows], tf.int64)
        least, most = np.int64(-(2**63)), np.int64(2**63 - 1)
        return tf.bitcast(tf.raw_ops.RandomUniformInt(shape=shape, minval=least, maxval=most), tf.uint64)
    seed = tf.cast(tf.convert_to_tensor(seed, dtype_hint=tf.int64), tf.uint64)
    keys = _mix(seed + _stride(0))
    if rows is None:
        return tf.ensure_shape(keys, [])
    if seed.shape.rank == 0:
        return _mix(keys + tf.cast(tf.range(rows), tf.uint64) * _stride(1))
    return tf.reshape(keys, [rows])


def _draw(
    sampler: Callable[..., Any],
    key: Any,
    place: Sequence[Any],
    *parameters: Any,
    shape: Sequence[Any] = (),
    active: Any = True,
    stream: Any = None,
) -> Any:
    """Every random value comes from here, so that `np2tf check` can record and steer them.

    `place` holds each enclosing loop's number and index, then the draw's own number. `active` marks the rows that
    really draw. A generator seeded inside the function gives its `stream`, which then decides the bits alone.
    """
    bits = key + _stride(100 + place[-1])
    for depth, index in enumerate(place[1::2]):
        bits += tf.cast(index, tf.uint64) * _stride(50 + depth)
    if stream is not None:
        bits = stream + tf.zeros_like(bits)
    if active is not True and active.shape.rank and active.shape != bits.shape:
        bits += tf.zeros_like(active, tf.uint64)
    for axis, size in enumerate(shape):  # by position, not by flat index, so that padding changes nothing
        bits = bits[..., None] + tf.cast(tf.range(size), tf.uint64) * _axis_stride(axis)
    return sampler(_mix(bits), *parameters)


def _uniform(bits: Any) -> Any:
    return tf.cast(tf.bitcast(tf.bitwise.right_shift(bits, np.uint64(11)), tf.int64), tf.float64) * 2.0**-53


def _integers(bits: Any, low: Any, high: Any) -> Any:
    low, high = (tf.convert_to_tensor(end, tf.int64) for end in (low, high))
    span = tf.bitcast(tf.where(high > low, high - low, 1), tf.uint64)
    return low + tf.bitcast(bits % span, tf.int64)


def _normal(bits: Any) -> Any:
    """The inverse distribution function, to within 1e-6. Its constant table is faster than the formula."""
    steps = tf.cast(tf.bitcast(tf.bitwise.right_shift(bits, np.uint64(12)), tf.int64), tf.float64)
    share = (steps + 0.5) * 2.0**-52
    tail = tf.bitcast(tf.minimum(share, 1 - share), tf.int64)
    # It has each float from 2**-53 to just past 1/2 whose mantissa has 8 bits, so the leading bits are the index.
    knots = (np.arange(970 << 8, (1022 << 8) + 2, dtype=np.int64) << 44).view(np.float64)
    table = _precomputed(lambda: tf.math.ndtri(knots))  # or inside a branch XLA would work out two for every draw
    knot = tf.cast(tf.bitwise.right_shift(tail, 44), tf.int32) - (970 << 8)
    below, above = tf.gather(table, knot), tf.gather(table, knot + 1)
    depth = below + (above - below) * (tf.cast(tail & (2**44 - 1), tf.float64) * 2.0**-44)
    return tf.where(share < 0.5, depth, -depth)
