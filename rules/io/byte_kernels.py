"""Copied into generated code that reads binary files."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


def _expect(condition: Any, name: tf.Tensor, *problem: Any) -> Any:
    """A context for what relies on the condition. The error names the file."""
    message = tf.strings.join(["cannot read ", name, ": ", *problem])
    return tf.control_dependencies([tf.raw_ops.Assert(condition=tf.reduce_all(condition), data=[message])])


def _out_of_line(function: Callable[..., Any]) -> Any:
    """For long code that few files need: it is traced once, however many readers call it."""
    traced = tf.function(function, autograph=False, reduce_retracing=True, experimental_attributes={"_noinline": True})
    return vars(function).setdefault("traced", traced)


def _which(found: tf.Tensor, options: list[str], name: tf.Tensor, problem: str) -> tf.Tensor:
    """The position of `found` among the options."""
    matches = tf.equal(found, options)
    with _expect(tf.reduce_any(matches), name, problem, found):
        return tf.argmax(matches)


def _one_of(data: tf.Tensor, found: tf.Tensor, options: list[str], name: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The data, once its kind is known to be among the options, and which of them it is."""
    matches = tf.equal(found, options)
    problem = f"it was converted for {' | '.join(options)}, and the file holds "
    with _expect(tf.reduce_any(matches), name, problem, found, "; add such a file to `returns`, after a `|`"):
        return tf.identity(data), tf.argmax(matches)


def _with_sizes(array: tf.Tensor, sizes: tf.Tensor, shape: list[int | None], name: tf.Tensor) -> tf.Tensor:
    wanted = tf.constant([-1 if size is None else size for size in shape], tf.int64)
    problem = f"it was converted for the shape {shape}, and it holds "
    with _expect((wanted < 0) | tf.equal(sizes, wanted), name, problem, tf.strings.format("{}", sizes)):
        return tf.ensure_shape(tf.identity(array), shape)


def _byte_count(contents: tf.Tensor) -> tf.Tensor:
    """Right up to 4 GiB, though TensorFlow counts in signed 32 bits."""
    return tf.cast(tf.strings.length(contents), tf.int64) % 2**32


def _part(contents: tf.Tensor, start: Any, size: Any) -> tf.Tensor:
    """At most `size` bytes, or all the rest if it is negative."""
    start, size = (tf.cast(np.int64(n) if isinstance(n, int) else n, tf.int64) for n in (start, size))
    return tf.strings.substr(contents, tf.minimum(start, _byte_count(contents)), size)


def _integers(contents: tf.Tensor, start: Any, *sizes: int, little: Any = True) -> list[tf.Tensor]:
    """Consecutive unsigned integers of these sizes in bytes. Past the end, they are zero."""
    weights = np.zeros((2, len(sizes), sum(sizes)), np.int64)
    for row, (size, end) in enumerate(zip(sizes, itertools.accumulate(sizes))):
        places = 256 ** np.arange(size)
        weights[:, row, end - size : end] = places, places[::-1]
    digits = tf.io.decode_raw(_part(contents, start, sum(sizes)), tf.uint8, fixed_length=sum(sizes))
    ordered = tf.where(little, *weights) if tf.is_tensor(little) else weights[0 if little else 1]
    return list(tf.unstack(tf.reduce_sum(tf.cast(digits, tf.int64) * ordered, 1)))


def _numbers(data: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """As many as the bytes hold."""
    spare = tf.cast(tf.strings.length(data), tf.int64) % dtype.size
    whole = tf.cond(spare > 0, lambda: _part(data, 0, _byte_count(data) - spare), lambda: data)
    signed = {tf.uint32: tf.int32, tf.uint64: tf.int64}.get(dtype, dtype)
    values = tf.reshape(tf.io.decode_raw(whole, signed), [-1])
    return values if signed == dtype else tf.bitcast(values, dtype)


def _contains(contents: tf.Tensor, part: bytes) -> tf.Tensor:
    return tf.size(tf.raw_ops.StringSplitV2(input=[contents], sep=part, maxsplit=1).values) > 1


def _riff_chunk(contents: tf.Tensor, name: bytes) -> tuple[tf.Tensor, tf.Tensor]:
    """Where a chunk of a WAV or WebP file starts, and its data, which is empty if there is no such chunk."""

    def goes_on(at: tf.Tensor) -> tf.Tensor:
        return tf.reduce_all(tf.not_equal(_part(contents, at, 4), [name, b""]))

    def following(at: tf.Tensor) -> list[tf.Tensor]:
        return [at + 8 + (_integers(contents, at + 4, 4)[0] + 1) // 2 * 2]

    (at,) = tf.while_loop(goes_on, following, [tf.constant(12, tf.int64)])
    return at, _part(contents, at + 8, _integers(contents, at + 4, 4)[0])


def _last_riff_chunk(contents: tf.Tensor, name: bytes) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Likewise, but it goes on to the end that the header states. It also tells how many such chunks it met."""
    total, end = _byte_count(contents), _integers(contents, 4, 4)[0] + 8

    def goes_on(at: tf.Tensor, last: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        return (at < total) & ((at < end) | (count < 1))

    def following(at: tf.Tensor, last: tf.Tensor, count: tf.Tensor) -> list[tf.Tensor]:
        found, size = tf.equal(_part(contents, at, 4), name), _integers(contents, at + 4, 4)[0]
        return [at + 8 + (size + 1) // 2 * 2, tf.where(found, at, last), count + tf.cast(found, tf.int32)]

    _, at, count = tf.while_loop(goes_on, following, [tf.constant(12, tf.int64), total, 0])
    return at, _part(contents, at + 8, _integers(contents, at + 4, 4)[0]), count


def _short_window(path: tf.Tensor, start: Any, size: Any) -> tf.Tensor:
    """At most `size` bytes of a file of unknown length. TensorFlow can only hand those over one at a time."""
    start, size = tf.cast(start, tf.int64), tf.cast(size, tf.int64)
    single = tf.data.FixedLengthRecordDataset(path, 1, header_bytes=start, buffer_size=2**16).take(size)
    never_empty = single.concatenate(tf.data.Dataset.from_tensors(b""))  # `reduce` would optimise it on every call
    return tf.strings.reduce_join(never_empty.batch(size + 1).get_single_element())


def _window(path: tf.Tensor, start: tf.Tensor, size: tf.Tensor, total: tf.Tensor) -> tf.Tensor:
    """`size` bytes of a file that has `total`."""

    def read() -> tf.Tensor:
        records = tf.data.FixedLengthRecordDataset(path, size, start, total - start - size, buffer_size=2**16)
        return records.take(1).get_single_element()

    return tf.cond(size > 0, read, lambda: tf.constant(b""))
