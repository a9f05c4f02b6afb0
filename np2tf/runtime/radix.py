"""Sorting by counting, which for many keys is two to three times as fast as TensorFlow's own sort."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.arrays import _argsort
from np2tf.runtime.private import _is_under_xla

_DIGIT_BITS, _DIGITS = 11, 3
_PLACE_BITS = 31  # with the digits, they fill an int64


def _by_digit(items: Any, digits: Any, count: Any) -> Any:
    """A stable counting sort. A digit that no item has gets one of -1."""
    return tf.raw_ops.RaggedFillEmptyRows(value_rowids=digits, values=items, nrows=count, default_value=np.int64(-1))[1]


def _leading_digits(keys: Any) -> Any:
    """Of each key's distance from the least, as many bits as the digits hold."""
    ends = [tf.bitwise.right_shift(end(keys), np.arange(_PLACE_BITS + 1)) for end in (tf.reduce_min, tf.reduce_max)]
    too_wide = tf.not_equal(tf.bitwise.right_shift(ends[1] - ends[0], _DIGITS * _DIGIT_BITS), 0)
    dropped = tf.reduce_sum(tf.cast(too_wide, tf.int64))
    return tf.bitwise.right_shift(keys, dropped) - tf.gather(ends[0], dropped)


def _ties_broken(order: Any, digits: Any, keys: Any, length: Any) -> Any:
    """The keys that share their leading digits with a neighbour are sorted again, among their own places."""
    is_same = tf.equal(digits[1:], digits[:-1])
    tied = tf.where(tf.concat([is_same, [False]], 0) | tf.concat([[False], is_same], 0))
    places = tf.gather(order, tied[:, 0])
    places = tf.gather(places, _argsort(tf.gather(keys, places)))
    return tf.tensor_scatter_nd_update(order, tied, tf.gather(places, _argsort(places // length)))


def _radix_argsort(keys: Any, fewest: int) -> Any:
    """`_argsort`, by counting if there are at least so many keys."""

    def counted() -> Any:
        flat, shape = tf.cast(tf.reshape(keys, [-1]), tf.int64), tf.shape(keys, tf.int64)
        total, length = tf.size(flat, tf.int64), shape[-1]
        items = tf.bitwise.left_shift(_leading_digits(flat), _PLACE_BITS) | tf.range(total)
        for shift in range(_PLACE_BITS, 64, _DIGIT_BITS):
            items = _by_digit(items, tf.bitwise.right_shift(items, shift) & 2**_DIGIT_BITS - 1, 2**_DIGIT_BITS)
        lanes = tf.truncatediv(tf.minimum(items & 2**_PLACE_BITS - 1, total), length)  # each -1 comes after them all
        items = _by_digit(items, lanes, total // length + 1)[:total]
        order = items & 2**_PLACE_BITS - 1
        if keys.dtype == tf.int64:
            ordered, digits = tf.gather(flat, order), tf.bitwise.right_shift(items, _PLACE_BITS)
            is_left = tf.reduce_any((ordered[1:] < ordered[:-1]) & tf.equal(digits[1:], digits[:-1]))
            order = tf.cond(is_left, lambda: _ties_broken(order, digits, flat, length), lambda: order)
        return tf.reshape(tf.reshape(order, [-1, length]) - tf.range(0, total, length)[:, None], shape)

    if _is_under_xla():
        return _argsort(keys)
    size = tf.size(keys, tf.int64)
    order = tf.cond((size >= fewest) & (size < 2**_PLACE_BITS), counted, lambda: _argsort(keys))
    return tf.ensure_shape(order, keys.shape)
