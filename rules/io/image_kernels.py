"""Copied into generated code that reads images: the pixels of the JPEG or PNG that `_open_image` gives."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from np2tf_rules.io.byte_kernels import _byte_count, _expect, _integers, _out_of_line, _part
from np2tf_rules.io.image_headers import _is_jpeg, _is_png, _png_chunk


def _decode_rgb(contents: tf.Tensor, turn: Any = None, window: Sequence[Any] | None = None) -> tf.Tensor:
    """`turn` is an Exif orientation. `window` is a top, left, height and width that lie inside the upright image.

    Colours are interpolated, so they are only exact a few pixels in from where the window cuts the image.
    """
    if window is None:
        return _whole_rgb(contents, turn)
    box = tf.cast(tf.stack(window), tf.int32)
    return tf.cond(
        _is_jpeg(contents) if turn is None else _is_jpeg(contents) & tf.equal(turn, 1),
        lambda: tf.io.decode_and_crop_jpeg(contents, box, 3, dct_method="INTEGER_ACCURATE"),
        lambda: _out_of_line(_cut_after_decoding)(contents, turn, box),
    )


def _whole_rgb(contents: tf.Tensor, turn: Any) -> tf.Tensor:
    image = _pixels(contents, 3)
    return image if turn is None else _upright(image, turn)


def _cut_after_decoding(contents: tf.Tensor, turn: Any, box: tf.Tensor) -> tf.Tensor:
    return tf.slice(_whole_rgb(contents, turn), tf.pad(box[:2], [[0, 1]]), tf.concat([box[2:], [3]], 0))


def _pixels(contents: tf.Tensor, channels: int, dtype: tf.DType = tf.uint8) -> tf.Tensor:
    """One op decodes both formats, whichever it is named after."""
    if dtype == tf.uint8 and channels < 4:
        return tf.io.decode_jpeg(contents, channels, dct_method="INTEGER_ACCURATE")
    return tf.io.decode_png(contents, channels, dtype)


def _upright(image: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
    """Turned as the Exif orientation says."""
    turned = tf.cond(turn > 1, lambda: _out_of_line(_turned)(image, turn), lambda: image)
    return tf.ensure_shape(turned, [None, None, image.shape[2]])


def _turned(image: tf.Tensor, turn: tf.Tensor) -> tf.Tensor:
    swapped = tf.cond(turn > 4, lambda: tf.transpose(image, [1, 0, 2]), lambda: image)
    flips = tf.reduce_any(tf.equal(turn, [[3, 4, 7, 8], [2, 3, 6, 7]]), 1)
    return tf.reverse(swapped, tf.where(flips)[:, 0])


def _without_profile(contents: tf.Tensor) -> tf.Tensor:
    """TensorFlow's libpng makes grey in linear light if it knows a PNG's colour profile. A newer one does not."""

    def stripped() -> tf.Tensor:
        at, profile = _png_chunk(contents, b"iCCP")
        return tf.cond(tf.equal(profile, b""), lambda: contents, lambda: _with_chunk(contents, at, profile, b""))

    return tf.cond(_is_jpeg(contents), lambda: contents, stripped)


def _with_chunk(contents: tf.Tensor, at: tf.Tensor, old_data: tf.Tensor, new_chunk: bytes) -> tf.Tensor:
    return tf.strings.join([_part(contents, 0, at), new_chunk, _part(contents, at + 12 + _byte_count(old_data), -1)])


def _has_key(contents: tf.Tensor) -> tf.Tensor:
    """Whether a PNG without an alpha channel names colours that are transparent."""
    return tf.cond(_is_jpeg(contents), lambda: False, lambda: tf.not_equal(_png_chunk(contents, b"tRNS")[1], b""))


def _names_a_key(contents: tf.Tensor) -> tf.Tensor:
    """As `_has_key`, for a file in any format."""

    def in_gif() -> tf.Tensor:  # the lowest bit of a frame's flags
        control = r"!\C\x04[\x01\x03\x05\x07\x09\x0b\x0d\x0f]\C{3}\x00[!,]"
        return tf.strings.regex_full_match(contents, rf"GIF8\C*{control}\C*")

    return tf.cond(_is_png(contents), lambda: _has_key(contents), in_gif)


def _decode_luma(contents: tf.Tensor, mode: tf.Tensor) -> tf.Tensor:
    """Like Pillow's `convert("L")`."""

    def weighed() -> tf.Tensor:
        red, green, blue = tf.split(tf.cast(_pixels(contents, 3), tf.int32), 3, 2)
        return tf.cast(tf.bitwise.right_shift(red * 19595 + green * 38470 + blue * 7471 + 0x8000, 16), tf.uint8)

    return tf.cond(tf.equal(mode, "L"), lambda: _pixels(contents, 1), weighed)


def _decode_rgba(contents: tf.Tensor, name: tf.Tensor) -> tf.Tensor:
    """Like Pillow's `convert("RGBA")`."""
    bits, colours = _integers(contents, 24, 1, 1)
    has_key = _has_key(contents)
    is_clear = ~has_key | tf.equal(colours, 3) | tf.equal(bits, 8) | tf.equal(bits, 1)
    with _expect(is_clear, name, "it has a transparent colour of 2, 4 or 16 bits, on which decoders disagree"):
        has_alpha = has_key | (~_is_jpeg(contents) & (colours >= 4))

    def opaque() -> tf.Tensor:  # the alpha that TensorFlow adds to an image of fewer than 8 bits is not
        return tf.pad(_pixels(contents, 3), [[0, 0], [0, 0], [0, 1]], constant_values=255)

    return tf.cond(has_alpha, lambda: _pixels(contents, 4), opaque)


def _palette_indices(contents: tf.Tensor, name: tf.Tensor) -> tf.Tensor:
    """TensorFlow only gives colours, so each index gets itself as its colour."""
    with _expect(tf.equal(_part(contents, 25, 1), b"\3"), name, "only a PNG file gives its palette's indices"):
        at, palette = _png_chunk(tf.identity(contents), b"PLTE")
    body = b"PLTE" + bytes(index // 3 for index in range(768))
    chunk = (768).to_bytes(4, "big") + body + zlib.crc32(body).to_bytes(4, "big")
    return tf.io.decode_png(_with_chunk(contents, at, palette, chunk), 4)[..., :1]


def _opencv_layout(contents: tf.Tensor, mode: tf.Tensor, form: tf.Tensor) -> tf.Tensor:
    """The type that IMREAD_UNCHANGED gives."""
    is_grey = tf.reduce_any(tf.equal(mode, ["1", "L", "I;16"]))
    has_alpha = tf.strings.regex_full_match(mode, ".*A") | _has_key(contents)
    is_deep = tf.equal(form, "PNG") & tf.equal(_part(contents, 24, 1), b"\x10")
    shape = tf.where(is_grey, "[H,W]", tf.where(has_alpha, "[H,W,4]", "[H,W,3]"))
    return tf.where(tf.equal(form, "GIF"), "a GIF", tf.where(is_deep, "uint16", "uint8") + shape)
