"""Copied into generated code that reads arrays from files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf


def _expect(condition: Any, path: Any, *problem: Any) -> Any:
    """A context for what relies on the condition. The error names the file."""
    message = tf.strings.join(["cannot read ", path, ": ", *problem])
    return tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(condition), [message])])


def _part(contents: Any, start: Any, size: Any) -> Any:
    """At most `size` bytes."""
    start = tf.minimum(tf.cast(start, tf.int64), tf.cast(tf.strings.length(contents), tf.int64))
    return tf.strings.substr(contents, start, tf.cast(size, tf.int64))


def _integer(contents: Any, start: Any, size: int, little: Any = True) -> Any:
    """An unsigned integer of `size` bytes. Past the end, they are zero."""
    digits = tf.cast(tf.io.decode_raw(_part(contents, start, size), tf.uint8, fixed_length=size), tf.int64)
    weights = tf.constant([256**place for place in range(size)], tf.int64)
    return tf.reduce_sum(digits * tf.where(little, weights, weights[::-1]))


def _numbers(data: Any, dtype: Any) -> Any:
    """As many as the bytes hold."""
    size = tf.strings.length(data) // dtype.size * dtype.size
    signed = {tf.uint32: tf.int32, tf.uint64: tf.int64}.get(dtype, dtype)
    values = tf.reshape(tf.io.decode_raw(_part(data, 0, size), signed), [-1])
    return values if signed == dtype else tf.bitcast(values, dtype)


def _read_raw(path: Any, dtype: Any, count: Any, offset: Any) -> Any:
    """Like np.fromfile."""
    return _numbers(_part(tf.io.read_file(path), offset, tf.maximum(count * dtype.size, -1)), dtype)


def _fits(sizes: Any, shape: Sequence[int | None]) -> Any:
    wanted = tf.constant([-1 if size is None else size for size in shape], tf.int64)
    have = tf.concat([sizes, wanted], 0)[: len(shape)]
    return tf.equal(tf.size(sizes), len(shape)) & tf.reduce_all((wanted < 0) | tf.equal(have, wanted))


def _read_npy(path: Any, dtype: Any, code: str, shape: Sequence[int | None]) -> Any:
    """Like np.load. `code` is how the file's header spells the dtype."""
    contents = tf.io.read_file(path)
    with _expect(tf.equal(_part(contents, 0, 6), b"\x93NUMPY"), path, "it is not a .npy file"):
        is_old = tf.equal(_integer(contents, 6, 1), 1)
    start = tf.where(is_old, tf.constant(10, tf.int64), 12)
    size = tf.where(is_old, _integer(contents, 8, 2), _integer(contents, 8, 4))
    header = tf.strings.strip(_part(contents, start, size))
    listed = tf.strings.regex_replace(tf.strings.regex_replace(header, r"^\C*'shape'", ""), r"\D", " ")
    sizes = tf.strings.to_number(tf.strings.split(listed), tf.int64)
    is_stated = tf.strings.regex_full_match(header, rf"\C*'descr': *'[<|]{code}'\C*") & _fits(sizes, shape)
    with _expect(is_stated, path, f"it was converted for {dtype.name}{list(shape)}, and the file holds ", header):
        count = tf.reduce_prod(sizes)
        values = _numbers(_part(contents, start + size, count * dtype.size), dtype)
    with _expect(tf.equal(tf.size(values, tf.int64), count), path, "it is cut short"):
        sizes = tf.reshape(sizes, [len(shape)])
    is_fortran = tf.strings.regex_full_match(header, r"\C*'fortran_order': *True\C*")
    array = tf.cond(
        is_fortran, lambda: tf.transpose(tf.reshape(values, tf.reverse(sizes, [0]))), lambda: tf.reshape(values, sizes)
    )
    return tf.ensure_shape(array, shape)
