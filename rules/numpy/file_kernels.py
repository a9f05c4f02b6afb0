"""Copied into generated code that reads NumPy's own files."""

from __future__ import annotations

import tensorflow as tf

from np2tf_rules.io.byte_kernels import _byte_count, _expect, _integers, _numbers, _part, _short_window, _window


def _npy_header(contents: tf.Tensor, name: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The dtype and rank as text, the sizes, where the data starts, and whether it is in Fortran order."""
    first = tf.strings.substr(contents, 0, 12)
    with _expect(tf.equal(tf.strings.substr(first, 0, 6), b"\x93NUMPY"), name, "it is not a .npy file"):
        skipped, start = _npy_text(first)
    header = tf.strings.substr(contents, skipped, start - skipped)
    listed = tf.strings.regex_replace(header, r"^\C*'shape'|\D", " ")
    sizes = tf.strings.to_number(tf.raw_ops.StringSplitV2(input=[listed], sep="").values, tf.int64)
    code = tf.strings.regex_replace(header, r"^\C*'descr': *'([^']*)'\C*$", r"\1")
    is_fortran = tf.strings.regex_full_match(header, r"\C*'fortran_order': *True\C*")
    rank = tf.strings.length(tf.strings.regex_replace(listed, r" *\d*(\d)| ", r"\1"))  # grappler would guess a size
    return code + " of rank " + tf.strings.as_string(rank), sizes, start, is_fortran


def _npy_text(first: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where the header's text starts and ends."""
    version, _, low, high = _integers(first, 6, 1, 1, 2, 2)
    skipped = 10 + 2 * tf.cast(version > 1, tf.int64)
    return skipped, skipped + low + tf.where(version > 1, high * 65536, 0)


def _npy_start(path: tf.Tensor) -> tf.Tensor:
    """Enough of a file to hold its header."""
    first = _short_window(path, 0, 128)
    _, end = _npy_text(first)
    return tf.cond(end > 128, lambda: _short_window(path, 0, tf.minimum(end, 2**16)), lambda: first)


def _npy_array(
    contents: tf.Tensor, sizes: tf.Tensor, start: tf.Tensor, is_fortran: tf.Tensor, dtype: tf.DType, name: tf.Tensor
) -> tf.Tensor:
    count = tf.reduce_prod(sizes)
    values = _numbers(tf.strings.substr(contents, start, count * dtype.size), dtype)
    with _expect(tf.equal(tf.size(values, tf.int64), count), name, "it is cut short"):
        sizes = tf.identity(sizes)
    return tf.cond(
        is_fortran, lambda: tf.transpose(tf.reshape(values, tf.reverse(sizes, [0]))), lambda: tf.reshape(values, sizes)
    )


def _npy_rows(
    path: tf.Tensor,
    sizes: tf.Tensor,
    start: tf.Tensor,
    is_fortran: tf.Tensor,
    dtype: tf.DType,
    first: tf.Tensor,
    count: tf.Tensor,
) -> tf.Tensor:
    """`np.load(path)[first : first + count]`. A file in C order is read no further than that."""
    row = tf.reduce_prod(sizes[1:]) * dtype.size

    def window() -> tf.Tensor:
        data = _window(path, start + first * row, count * row, start + sizes[0] * row)
        return tf.reshape(_numbers(data, dtype), tf.concat([[count], sizes[1:]], 0))

    def of_whole() -> tf.Tensor:
        return _npy_array(tf.io.read_file(path), sizes, start, is_fortran, dtype, path)[first : first + count]

    return tf.cond(is_fortran, of_whole, window)


def _zip_directory(contents: tf.Tensor, name: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The name of each member, and where its entry is."""
    end = tf.maximum(_byte_count(contents) - 22, 0)
    mark, _, _, count, _, first = _integers(contents, end, 4, 4, 2, 2, 4, 4)
    with _expect(tf.equal(mark, 0x06054B50) & (first < end + 1), name, "it is not a whole .npz file below 2 GiB"):
        count = tf.identity(count)

    def following(at: tf.Tensor, names: tf.Tensor, places: tf.Tensor) -> tuple[tf.Tensor, ...]:
        size, extra, comment = _integers(contents, at + 28, 2, 2, 2)
        names = tf.concat([names, [_part(contents, at + 46, size)]], 0)
        return at + 46 + size + extra + comment, names, tf.concat([places, [at]], 0)

    def goes_on(_: tf.Tensor, names: tf.Tensor, __: tf.Tensor) -> tf.Tensor:
        return tf.size(names, tf.int64) < count

    start = (first, tf.zeros([0], tf.string), tf.zeros([0], tf.int64))
    shapes = (tf.TensorShape([]), tf.TensorShape([None]), tf.TensorShape([None]))
    _, names, places = tf.while_loop(goes_on, following, start, shapes)
    return tf.strings.regex_replace(names, r"\.npy$", ""), places


def _zip_member(contents: tf.Tensor, names: tf.Tensor, places: tf.Tensor, key: str, name: tf.Tensor) -> tf.Tensor:
    with _expect(tf.reduce_any(tf.equal(names, key)), name, f"it has no member {key}"):
        at = tf.reduce_max(tf.where(tf.equal(names, key), places, 0))
    method, _, _, size = _integers(contents, at + 10, 2, 4, 4, 4)
    (local,) = _integers(contents, at + 42, 4)
    is_plain = (tf.equal(method, 0) | tf.equal(method, 8)) & (tf.maximum(size, local) < 2**32 - 1)
    with _expect(is_plain, name, "it is larger than 2 GiB, or is not compressed as NumPy does it"):
        data = _part(contents, local + 30 + sum(_integers(contents, local + 26, 2, 2)), size)

    def inflated() -> tf.Tensor:  # gzip is the same stream between a header, and a checksum with a size
        parts = [b"\x1f\x8b\x08\0\0\0\0\0\0\0", data, _part(contents, at + 16, 4), _part(contents, at + 24, 4)]
        return tf.io.decode_compressed(tf.strings.join(parts), "GZIP")

    return tf.cond(tf.equal(method, 8), inflated, lambda: data)
