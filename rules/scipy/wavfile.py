"""scipy.io.wavfile.read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import scipy.io.wavfile
import tensorflow as tf

from np2tf.ruleapi import INT, Kind, fresh, ops, rule, wrap
from np2tf_rules.numpy.file_kernels import _expect, _fits, _integer, _numbers, _part
from np2tf_rules.numpy.files import NEEDS_TYPE, file_type, path_of


def _riff_chunk(contents: Any, name: bytes) -> Any:
    """Where the chunk's data starts, or past the end."""

    def goes_on(at: Any) -> Any:
        return tf.not_equal(_part(contents, at, 4), name) & tf.not_equal(_part(contents, at, 4), b"")

    def following(at: Any) -> Any:
        return [at + 8 + (_integer(contents, at + 4, 4) + 1) // 2 * 2]

    return tf.while_loop(goes_on, following, [tf.constant(12, tf.int64)])[0] + 8


def _read_wav(path: Any, dtype: Any, shape: Sequence[int | None]) -> Any:
    """The rate and the samples, as SciPy gives them."""
    contents = tf.io.read_file(path)
    form, data = _riff_chunk(contents, b"fmt "), _riff_chunk(contents, b"data")
    marks = [_part(contents, at, 4) for at in (0, 8, form - 8, data - 8)]
    with _expect(tf.equal(marks, [b"RIFF", b"WAVE", b"fmt ", b"data"]), path, "it is not a little-endian WAV file"):
        encoding, channels = _integer(contents, form, 2), tf.maximum(_integer(contents, form + 2, 2), 1)
    encoding = tf.where(tf.equal(encoding, 0xFFFE), _integer(contents, form + 24, 2), encoding)
    width = tf.maximum(_integer(contents, form + 12, 2) // channels, 1)
    samples = _part(contents, data, _integer(contents, data - 4, 4))
    count = tf.cast(tf.strings.length(samples), tf.int64) // width
    sizes = tf.stack([count // channels, channels])[: tf.minimum(channels, 2)]
    is_packed = tf.equal(width, 3) & (dtype == tf.int32)
    is_stated = tf.equal(encoding, 3 if dtype.is_floating else 1) & (tf.equal(width, dtype.size) | is_packed)
    found = tf.strings.format("{} channel(s) of {} byte(s) in format {}", [channels, width, encoding])
    problem = f"it was converted for {dtype.name}{list(shape)}, and the file holds "
    with _expect([is_stated, _fits(sizes, shape), tf.equal(count % channels, 0)], path, problem, found):
        samples = _part(samples, 0, count * width)

    def widened() -> Any:
        return tf.bitcast(tf.pad(tf.reshape(_numbers(samples, tf.uint8), [-1, 3]), [[0, 0], [1, 0]]), dtype)

    values = _numbers(samples, dtype)
    values = tf.cond(is_packed, widened, lambda: values) if dtype == tf.int32 else values
    return _integer(contents, form + 4, 4), tf.ensure_shape(tf.reshape(values, sizes), shape)


@rule(scipy.io.wavfile.read, limits=NEEDS_TYPE, always=True)
def read(filename: Any, mmap: bool = False) -> Any:
    dtype, shape = file_type(filename, "read", "int16[N]", lambda path: scipy.io.wavfile.read(path)[1])
    if dtype.name not in ("uint8", "int16", "int32", "int64", "float32", "float64") or len(shape) not in (1, 2):
        raise NotImplementedError(f"no WAV file holds {dtype} of rank {len(shape)}")
    kernel = ops.Kernel(f"{{_read_wav}}({{0}}, tf.{dtype.name}, {shape})", (_read_wav,), can_fail=True)
    rate, samples = kernel([path_of(filename)], [(INT, []), (dtype, shape)])
    return wrap(rate, Kind.PYTHON), fresh(samples)
