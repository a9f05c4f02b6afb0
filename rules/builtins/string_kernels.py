"""Copied into generated code that works on strings."""

from __future__ import annotations

import tensorflow as tf


def _piece_count(text: tf.Tensor, separator: str | bytes, most: int) -> tf.Tensor:
    """`len(text.split(separator, most))` for each element. An empty separator is any ASCII white space."""
    rows = tf.raw_ops.StringSplitV2(input=tf.reshape(text, [-1]), sep=separator, maxsplit=most).indices[:, 0]
    return tf.reshape(tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, tf.size(text)), tf.shape(text))


def _pieces(text: tf.Tensor, count: tf.Tensor, separator: str | bytes, most: int) -> tf.Tensor:
    """`text.split(separator, most)` along a new last axis, cut or padded to `count`."""
    places, values, shape = tf.raw_ops.StringSplitV2(input=tf.reshape(text, [-1]), sep=separator, maxsplit=most)
    padded = tf.raw_ops.SparseToDense(
        sparse_indices=places, output_shape=tf.maximum(shape, [0, count]), sparse_values=values, default_value=""
    )
    return tf.reshape(padded[:, :count], tf.concat([tf.shape(text, tf.int64), [count]], 0))


def _code_points(text: tf.Tensor, count: tf.Tensor, encoding: str) -> tf.Tensor:
    """Along a new last axis, cut or padded to `count`."""
    splits, points = tf.raw_ops.UnicodeDecode(input=tf.reshape(text, [-1]), input_encoding=encoding)
    places = tf.minimum(splits[:-1, None] + tf.range(count), splits[-1])
    found = tf.cast(tf.gather(tf.pad(points, [[0, 1]]), places), tf.int64)
    return tf.reshape(found, tf.concat([tf.shape(text, tf.int64), [count]], 0))


def _characters(points: tf.Tensor) -> tf.Tensor:
    """`chr` of each element."""
    flat = tf.cast(tf.reshape(points, [-1]), tf.int32)
    found = tf.raw_ops.UnicodeEncode(
        input_values=flat, input_splits=tf.range(tf.size(flat) + 1), output_encoding="UTF-8"
    )
    return tf.reshape(found, tf.shape(points))


def _substring(text: tf.Tensor, start: tf.Tensor, count: tf.Tensor, unit: str) -> tf.Tensor:
    """It never fails, as `substr` does on a start at or past the end."""
    size = tf.cast(tf.strings.length(text, unit=unit), tf.int64)
    start = tf.clip_by_value(start, 0, size)
    return tf.strings.substr(text + b" ", start, tf.clip_by_value(count, 0, size - start), unit=unit)


def _found_at(text: tf.Tensor, part: tf.Tensor, unit: str) -> tf.Tensor:
    """`text.find(part)`."""
    pieces = tf.raw_ops.StringSplitV2(input=[text], sep=part, maxsplit=1).values
    before = tf.cast(tf.strings.length(tf.strings.reduce_join(pieces[:1]), unit=unit), tf.int64)
    return tf.where(tf.equal(part, ""), tf.zeros_like(before), tf.where(tf.size(pieces) > 1, before, -1))


def _text_ranks(texts: tf.Tensor) -> tf.Tensor:
    """For each string, a number that orders it among the others. They are sorted by four bytes at a time."""
    lengths = tf.cast(tf.strings.length(texts), tf.int64)
    width = tf.reduce_max(tf.pad(lengths, [[0, 1]])) // 4 * 4 + 4
    words = tf.io.decode_raw(texts, tf.uint8, fixed_length=tf.cast(width, tf.int32))
    words = tf.reshape(tf.cast(words, tf.int64), [-1, width // 4, 4])
    words = tf.reduce_sum(words * [2**24, 2**16, 2**8, 1], 2)

    def refined(column: tf.Tensor, ranks: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        keys = words[:, column] * 2**30 + ranks
        return column - 1, tf.reshape(tf.searchsorted(tf.sort(keys), keys, out_type=tf.int64), tf.shape(ranks))

    start = (width // 4 - 1, tf.ensure_shape(lengths, [None]))
    return tf.while_loop(lambda column, _: column >= 0, refined, start, (tf.TensorShape([]), tf.TensorShape([None])))[1]


def _replaced(text: tf.Tensor, old: tf.Tensor, new: tf.Tensor, most: int) -> tf.Tensor:
    """`text.replace(old, new, most)`, where `old` is not empty."""
    pieces = tf.raw_ops.StringSplitV2(input=[text], sep=old, maxsplit=most).values
    return tf.strings.reduce_join(tf.concat([pieces[:-1] + new, pieces[-1:]], 0))
