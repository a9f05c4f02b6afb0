"""Selection by rank."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.arrays import _argsort, _least
from np2tf.runtime.fences import _stored


def _bit_planes(keys: Any, lanes: int, words: int) -> Any:
    """Row `b` of each lane holds bit `b` of all its unsigned keys, in an order that the rows share."""
    unsigned = keys.dtype.as_numpy_dtype
    width = bits = 8 * keys.dtype.size
    while width > 1:  # each pass transposes blocks of bits among a few rows
        rows = min(width, 8)
        width //= rows
        mask = unsigned(sum(1 << bit for bit in range(bits) if bit // width % rows == 0))
        shifts = np.arange(0, rows * width, width, dtype=unsigned)
        parts = tf.split(tf.reshape(_stored(keys), [-1, rows, width * words]), rows, 1)
        blocks = [tf.bitwise.right_shift(part, shifts[:, None]) & mask for part in parts]
        keys = functools.reduce(tf.bitwise.bitwise_or, map(tf.bitwise.left_shift, blocks, shifts))
    return tf.reshape(keys, [lanes, bits, words])


def _ranked_keys(keys: Any, ranks: Any, lanes: int, size: int) -> Any:
    """The unsigned keys at these ranks of each lane, found a bit at a time from the top. A word serves many keys."""
    bits, ones = 8 * keys.dtype.size, tf.constant(keys.dtype.max, keys.dtype)
    shape, words = [lanes, ranks.shape[0]], -(-size // bits)
    padded = tf.pad(tf.reshape(keys, [lanes, size]), [[0, 0], [0, -size % bits]], constant_values=ones)
    planes = _bit_planes(padded, lanes, words)

    def narrow(bit: Any, matching: Any, ranks: Any, found: Any) -> Any:
        """`matching` marks the keys that start as `found` does, and `ranks` counts among those."""
        plane = tf.gather(planes, bit, axis=1)[:, None]
        zeros = tf.reduce_sum(tf.cast(tf.raw_ops.PopulationCount(x=matching & ~plane), tf.int32), 2)
        is_set = ranks >= zeros
        digit = tf.cast(is_set, keys.dtype)
        matching &= tf.where(is_set[..., None], plane, ~plane)
        return bit - 1, matching, tf.where(is_set, ranks - zeros, ranks), tf.bitwise.left_shift(found, 1) | digit

    start = bits - 1, tf.fill([*shape, words], ones), tf.broadcast_to(ranks, shape), tf.zeros(shape, keys.dtype)
    return tf.while_loop(lambda bit, *_: bit >= 0, narrow, start)[3]


def _least_of_uneven(keys: Any, count: int) -> Any:
    """`_least` of a vector that may be too short to gain from it, or have fewer than `count`."""
    return tf.cond(tf.size(keys) > count * 3 // 2, lambda: _least(keys, count), lambda: _argsort(keys)[:count])
