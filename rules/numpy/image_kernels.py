"""Copied into generated code that reads images. TensorFlow decodes them; these see that it does as others would."""

from __future__ import annotations

import zlib
from typing import Any

import tensorflow as tf

from np2tf_rules.numpy.file_kernels import _expect, _integer, _part


def _png_chunk(contents: Any, name: bytes) -> Any:
    """Where the chunk starts, and its data, which is empty if there is no such chunk."""

    def goes_on(at: Any) -> Any:
        return tf.reduce_all(tf.not_equal(_part(contents, at + 4, 4), [name, b"IEND", b""]))

    start = tf.constant(8, tf.int64)
    (at,) = tf.while_loop(goes_on, lambda at: [at + 12 + _integer(contents, at, 4, False)], [start])
    return at, _part(contents, at + 8, _integer(contents, at, 4, False))


def _jpeg_header(contents: Any) -> Any:
    """The number of components, the bits in each, and the EXIF data."""

    def goes_on(at: Any, *_: Any) -> Any:
        return tf.equal(_integer(contents, at, 1), 0xFF) & tf.not_equal(_integer(contents, at + 1, 1), 0xDA)

    def following(at: Any, frame: Any, exif: Any) -> Any:
        marker, size = _integer(contents, at + 1, 1), _integer(contents, at + 2, 2, False)
        is_exif = tf.equal(marker, 0xE1) & tf.equal(_part(contents, at + 4, 6), b"Exif\0\0") & tf.equal(exif, b"")
        is_frame = tf.reduce_any(tf.equal(marker, [0xC0, 0xC1, 0xC2, 0xC9, 0xCA]))
        exif = tf.where(is_exif, _part(contents, at + 10, size - 8), exif)
        return at + tf.where(tf.equal(marker, 0xFF), tf.ones_like(at), size + 2), tf.where(is_frame, at, frame), exif

    start, nowhere = tf.constant(2, tf.int64), tf.constant(2**40, tf.int64)
    _, frame, exif = tf.while_loop(goes_on, following, (start, nowhere, tf.constant(b"")))
    return _integer(contents, frame + 9, 1), _integer(contents, frame + 4, 1), exif


def _image_file(path: Any) -> Any:
    """The contents, whether it is a JPEG, its mode as Pillow names it, its bits per sample, and its EXIF data."""
    contents = tf.io.read_file(path)
    is_jpeg = tf.equal(_part(contents, 0, 3), b"\xff\xd8\xff")
    is_png = tf.equal(_part(contents, 0, 8), b"\x89PNG\r\n\x1a\n")

    def jpeg() -> Any:
        components, bits, exif = _jpeg_header(contents)
        is_whole = tf.size(tf.strings.split(contents, b"\xff\xd9", 1)) > 1
        return tf.gather(["", "L", "", "RGB", ""], tf.minimum(components, 4)), bits, exif, is_whole & tf.equal(bits, 8)

    def png() -> Any:
        mode = tf.gather(["L", "", "RGB", "P", "LA", "", "RGBA", ""], tf.minimum(_integer(contents, 25, 1), 7))
        end, _ = _png_chunk(contents, b"IEND")
        is_whole = tf.equal(_part(contents, end + 4, 4), b"IEND")
        return mode, _integer(contents, 24, 1), _png_chunk(contents, b"eXIf")[1], is_whole

    with _expect(is_jpeg | is_png, path, "only JPEG and PNG files can be decoded in a graph"):
        mode, bits, exif, is_whole = tf.cond(tf.identity(is_jpeg), jpeg, png)
    with _expect(is_whole & tf.not_equal(mode, ""), path, "it is cut short, or is a CMYK or 12-bit JPEG"):
        return tf.identity(contents), is_jpeg, mode, bits, exif


def _pixels(contents: Any, is_jpeg: Any, channels: int, dtype: Any = tf.uint8) -> Any:
    def jpeg() -> Any:
        return tf.cast(tf.io.decode_jpeg(contents, min(channels, 3), dct_method="INTEGER_ACCURATE"), dtype)

    image = tf.cond(is_jpeg, jpeg, lambda: tf.io.decode_png(contents, channels, dtype))
    return tf.ensure_shape(image, [None, None, channels])


def _has_alpha(contents: Any, is_jpeg: Any, mode: Any) -> Any:
    has_key = tf.cond(is_jpeg, lambda: tf.constant(False), lambda: tf.not_equal(_png_chunk(contents, b"tRNS")[1], b""))
    return tf.strings.regex_full_match(mode, ".*A") | has_key


def _upright(image: Any, exif: Any) -> Any:
    """Turned as the EXIF orientation says."""
    little = tf.equal(_part(exif, 0, 2), b"II")
    table = _integer(exif, 4, 4, little)
    count = tf.minimum(_integer(exif, table, 2, little), tf.cast(tf.strings.length(exif), tf.int64))

    def following(k: Any, found: Any) -> Any:
        at = table + 2 + 12 * k
        return k + 1, tf.where(tf.equal(_integer(exif, at, 2, little), 0x112), _integer(exif, at + 8, 2, little), found)

    zero = tf.constant(0, tf.int64)
    _, turn = tf.while_loop(lambda k, found: (k < count) & tf.equal(found, 0), following, (zero, zero))
    image = tf.cond((turn >= 5) & (turn <= 8), lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    flips = [tf.reduce_any(tf.equal(turn, turns)) for turns in ([3, 4, 7, 8], [2, 3, 6, 7])]
    return tf.cond(tf.reduce_any(flips), lambda: tf.reverse(image, tf.where(flips)[:, 0]), lambda: image)


def _palette_indices(contents: Any) -> Any:
    """TensorFlow only gives colours, so each index gets itself as its colour."""
    at, palette = _png_chunk(contents, b"PLTE")
    body = b"PLTE" + bytes(index for index in range(256) for _ in range(3))
    chunk = (768).to_bytes(4, "big") + body + zlib.crc32(body).to_bytes(4, "big")
    rest = _part(contents, at + 12 + tf.cast(tf.strings.length(palette), tf.int64), -1)
    return tf.io.decode_png(tf.strings.join([_part(contents, 0, at), chunk, rest]), 4)[..., :1]


def _open_as(path: Any, channels: int) -> Any:
    """Like Pillow's `open(path).convert("RGB")`, or "RGBA"."""
    contents, is_jpeg, mode, bits, _ = _image_file(path)
    with _expect(tf.not_equal(mode, "L") | (bits < 16), path, "it is a 16-bit grey image"):
        contents = tf.identity(contents)
    if channels == 3:
        return _pixels(contents, is_jpeg, 3)
    return tf.cond(  # the alpha that TensorFlow adds to an image of fewer than 8 bits is not opaque
        _has_alpha(contents, is_jpeg, mode),
        lambda: _pixels(contents, is_jpeg, 4),
        lambda: tf.pad(_pixels(contents, is_jpeg, 3), [[0, 0], [0, 0], [0, 1]], constant_values=255),
    )


def _open_in_mode(path: Any, stated: str, channels: int) -> Any:
    """Like `np.array` of Pillow's `open(path)`, with an axis of channels."""
    contents, is_jpeg, mode, bits, _ = _image_file(path)
    mode = tf.where(tf.equal(mode, "L") & tf.equal(bits, 1), "1", mode)
    mode = tf.where(tf.equal(mode, "L") & tf.equal(bits, 16), "I;16", mode)
    with _expect(tf.equal(mode, stated), path, f"it was converted for mode {stated}, and the file's mode is ", mode):
        contents = tf.identity(contents)
    if stated == "P":
        return _palette_indices(contents)
    return _pixels(contents, is_jpeg, channels, tf.uint16 if stated == "I;16" else tf.uint8)
