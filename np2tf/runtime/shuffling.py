"""A uniform permutation that follows from a key, and that needs no index of all the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.draws import _mix, _stride
from np2tf.runtime.epochs import _epoch_keys, _epochs

_MOST_SORTED = 65_536  # rows; a Feistel network over fewer has halves too small to hide its structure
_BLOCK = 32_768  # positions whose rows are computed at once
_ROUNDS = 8  # one epoch's order is enough to tell six from a uniform permutation


def _permutation(key: Any, count: int) -> Any:
    """The order of `count` random numbers."""
    bits = _mix(_mix(tf.bitcast(key, tf.uint64) + _stride(40)) + tf.cast(tf.range(count), tf.uint64) * _stride(41))
    return tf.cast(tf.math.top_k(tf.bitcast(bits, tf.int64), count).indices, tf.int64)


def _feistel(numbers: Any, key: Any, count: int) -> Any:
    """A keyed permutation of the numbers in a grid that holds `count`, with less than one row to spare.

    Its rounds add. With exclusive or, every permutation would be even.
    """
    bits = count.bit_length() // 2
    width, height = np.uint64(1 << bits), np.uint64(-(-count >> bits))
    keys = tf.unstack(_mix(tf.bitcast(key, tf.uint64) + np.array([_stride(42 + k) for k in range(_ROUNDS)])))
    numbers = tf.bitcast(numbers, tf.uint64)
    low, high = numbers & (width - 1), tf.bitwise.right_shift(numbers, np.uint64(bits))
    for low_key, high_key in zip(keys[::2], keys[1::2]):
        low = (low + _mix(high + low_key)) & (width - 1)
        high = (high + tf.bitwise.right_shift(_mix(low + high_key), np.uint64(32))) % height
    return tf.bitcast(high * width + low, tf.int64)


def _rows_at(positions: Any, key: Any, count: int) -> Any:
    """A number past the last row is permuted again until it is a row, which keeps the permutation uniform."""

    def again(rows: Any) -> Any:
        outside = tf.where(rows >= count)
        return [tf.tensor_scatter_nd_update(rows, outside, _feistel(tf.gather_nd(rows, outside), key, count))]

    return tf.while_loop(lambda rows: tf.reduce_max(rows) >= count, again, [_feistel(positions, key, count)])[0]


def _shuffled_rows(starts: Any, keys: Any, count: int, rows: int | None) -> Any:
    """For each start, the row that the epoch's order has there, or the next `rows` of them."""
    is_sorted, step = count <= _MOST_SORTED, rows or 1
    size = count if is_sorted else -(-_BLOCK // step) * step

    def advance(state: Any, element: Any) -> Any:
        (held, block), (start, key) = state, element
        first = start - start % size

        def computed() -> Any:
            if is_sorted:
                return _permutation(key, count)
            return _rows_at(tf.minimum(first + tf.range(size, dtype=tf.int64), count - 1), key, count)

        block = tf.ensure_shape(tf.cond(first == held, lambda: block, computed), [size])
        found = block[start - first : tf.minimum(start + rows, count) - first] if rows else block[start - first]
        return (first, block), found

    state = np.int64(-1), np.zeros(size, np.int64)
    return tf.data.Dataset.zip((starts, keys)).scan(state, tf.autograph.experimental.do_not_convert(advance))


def _reshuffled(items: Any, columns: Callable[[Any], Any], spec: Any, seed: int | None) -> Any:
    """Each item after `columns(order)`, which is computed once in each epoch.

    `order(number, count, first)` is one of the epoch's permutations. In the first epoch it is `first`, if there is one.
    """
    with tf.init_scope():
        seed = int(next(iter(_epochs(None)))) if seed is None else seed
        first_key = int(next(iter(_epoch_keys(_epochs(seed), 0))))

    def advance(state: Any, element: Any) -> Any:
        item, key = element

        def order(number: int, count: int, first: Any) -> Any:
            drawn = _permutation(key + number, count)
            return drawn if first is None else tf.where(key == first_key, first, drawn)

        held = tf.cond(state[0], lambda: state[1], lambda: columns(order))
        return (True, held), (tf.nest.map_structure(lambda x, own: tf.ensure_shape(x, own.shape), held, spec), item)

    keys = _epoch_keys(_epochs(seed), 0, np.random.default_rng().integers(2**62))
    empty = tf.nest.map_structure(lambda own: tf.zeros([0, *own.shape[1:]], own.dtype), spec)
    return tf.data.Dataset.zip((items, keys)).scan((False, empty), tf.autograph.experimental.do_not_convert(advance))
