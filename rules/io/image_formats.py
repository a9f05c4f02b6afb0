"""Copied into generated code that reads images: any file as a JPEG or PNG that TensorFlow decodes as others would.

`reader` is "pillow", "opencv", or "opencv grey" where OpenCV is asked for one channel.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from np2tf_rules.io.byte_kernels import _byte_count, _contains, _expect, _integers, _out_of_line, _part, _which
from np2tf_rules.io.image_headers import _image_format, _jpeg_header, _png_chunk


def _open_image(contents: tf.Tensor, name: tf.Tensor, reader: str, clips: bool = False) -> tuple[tf.Tensor, ...]:
    """The bytes to decode, Pillow's mode for the file, its height and its width. `clips` cuts 16-bit grey at 255."""
    ends = tf.strings.substr(contents, [0, tf.maximum(tf.strings.length(contents) - 2, 0)], [3, 2])
    is_whole_jpeg = tf.reduce_all(tf.equal(ends, [b"\xff\xd8\xff", b"\xff\xd9"]))
    shape = tf.cond(is_whole_jpeg, lambda: tf.io.extract_jpeg_shape(contents, tf.int64), lambda: tf.zeros(3, tf.int64))
    height, width, channels = tf.unstack(shape, 3)

    def other() -> Any:
        return _out_of_line(_open_by_format)(contents, name, reader, clips)

    return tuple(tf.cond(tf.equal(channels, 3), lambda: (contents, tf.constant("RGB"), height, width), other))


def _open_by_format(contents: tf.Tensor, name: tf.Tensor, reader: str, clips: bool) -> tuple[tf.Tensor, ...]:
    formats = {
        "JPEG": lambda: _open_jpeg(contents, name, reader),
        "PNG": lambda: _open_png(contents, name, clips),
        "BMP": lambda: _open_bmp(contents, name, reader),
        "GIF": lambda: _open_gif(contents, name, reader),
        "WEBP": lambda: _open_webp(contents, name, reader),
    }
    problem = "a graph decodes JPEG, PNG, BMP, GIF and WebP, and its format is "
    case = _which(_image_format(contents), list(formats), name, problem)
    return tuple(tf.switch_case(tf.cast(case, tf.int32), list(formats.values())))


def _png(pixels: tf.Tensor) -> tf.Tensor:
    """Uncompressed. `tf.io.encode_png` adds checks of the shape, which are slow to trace."""
    return tf.raw_ops.EncodePng(image=pixels, compression=0)


def _as_png(pixels: tf.Tensor, mode: Any, reader: str, bits: int = 15) -> tuple[tf.Tensor, ...]:
    """OpenCV makes grey in `bits` of precision, which depends on the format."""
    if reader == "opencv grey":
        weights = [9798, 19235, 3735] if bits == 15 else [4899, 9617, 1868]
        total = tf.reduce_sum(tf.cast(pixels[..., :3], tf.int32) * weights, -1, keepdims=True)
        pixels = tf.cast((total + 2 ** (bits - 1)) // 2**bits, tf.uint8)
    height, width, _ = tf.unstack(tf.shape(pixels, tf.int64), 3)
    return _png(pixels), tf.convert_to_tensor(mode), height, width


def _open_jpeg(contents: tf.Tensor, name: tf.Tensor, reader: str) -> tuple[tf.Tensor, ...]:
    def has_end() -> tf.Tensor:  # a thumbnail in the header has an end of its own
        return _contains(_part(contents, _jpeg_header(contents)[0], -1), b"\xff\xd9")

    def cmyk() -> tuple[tf.Tensor, ...]:
        adobe = b"\xff\xd8\xff\xee\x00\x0eAdobe\x00d\x00\x00\x00\x00\x00"  # both readers assume it, TensorFlow does not
        pixels = tf.io.decode_jpeg(adobe + _part(contents, 2, -1), 3, dct_method="INTEGER_ACCURATE")
        # TensorFlow rounds the product of two inks down, and OpenCV's is up to two levels higher.
        return _as_png(pixels if reader == "pillow" else tf.minimum(pixels, 254) + 1, "CMYK", reader, 14)

    is_whole = tf.cond(tf.equal(tf.strings.substr(contents, -2, 2), b"\xff\xd9"), lambda: tf.constant(True), has_end)
    with _expect(is_whole, name, "it is cut short"):
        height, width, channels = tf.unstack(tf.io.extract_jpeg_shape(contents, tf.int64), 3)
    mode = tf.where(tf.equal(channels, 1), "L", "RGB")
    return tuple(tf.cond(tf.equal(channels, 4), cmyk, lambda: (contents, mode, height, width)))


def _open_png(contents: tf.Tensor, name: tf.Tensor, clips: bool) -> tuple[tf.Tensor, ...]:
    def has_end() -> tf.Tensor:
        return tf.equal(_part(contents, _png_chunk(contents, b"IEND", before=b"")[0] + 4, 4), b"IEND")

    def clipped() -> tf.Tensor:
        pixels = tf.minimum(tf.io.decode_png(contents, 1, tf.uint16), 255)
        return _png(tf.cast(pixels, tf.uint8))

    is_whole = tf.cond(tf.equal(tf.strings.substr(contents, -8, 4), b"IEND"), lambda: tf.constant(True), has_end)
    with _expect(is_whole, name, "it is cut short"):
        width, height, bits, colours = _integers(contents, 16, 4, 4, 1, 1, little=False)
    grey = tf.where(tf.equal(bits, 1), "1", tf.where(bits > 8, "I;16", "L"))
    mode = tf.gather([grey, "", "RGB", "P", tf.where(bits > 8, "RGBA", "LA"), "", "RGBA", ""], tf.minimum(colours, 7))
    return tf.cond(tf.equal(mode, "I;16"), clipped, lambda: contents) if clips else contents, mode, height, width


def _palette_mode(colours: tf.Tensor) -> tf.Tensor:
    """Pillow drops a palette in which each index is its own grey."""
    ramp = tf.cast(tf.range(tf.shape(colours)[0]), tf.uint8)
    return tf.where(tf.reduce_all(tf.equal(colours, ramp[:, None])), "L", "P")


def _truncated_grey(pixels: tf.Tensor) -> tf.Tensor:
    """OpenCV's grey for a BMP file with masks, in three equal channels. The casts fix the order of the float32 sum."""
    terms = tf.cast(tf.cast(pixels[..., :3], tf.float32) * [0.299, 0.587, 0.114], tf.float64)
    red_and_green = tf.cast(tf.cast(terms[..., :1] + terms[..., 1:2], tf.float32), tf.float64)
    return tf.tile(tf.cast(tf.cast(red_and_green + terms[..., 2:], tf.float32), tf.uint8), [1, 1, 3])


def _open_bmp(contents: tf.Tensor, name: tf.Tensor, reader: str) -> tuple[tf.Tensor, ...]:
    """TensorFlow's decoder ignores palettes and masks."""
    start, header, width, height, _, bits, packing = _integers(contents, 10, 4, 4, 4, 4, 2, 2, 4)
    used, _, *masks, alpha = _integers(contents, 46, 4, 4, 4, 4, 4, 4)
    is_top_down = height >= 2**31
    height, stride = tf.where(is_top_down, 2**32 - height, height), (width * bits + 31) // 32 * 4
    is_plain = tf.equal(packing, 0) & tf.reduce_any(tf.equal(bits, [1, 4, 8, 24, 32]))
    is_masked = tf.reduce_all(tf.equal(tf.stack([packing, bits, *masks]), [3, 32, 0xFF0000, 0xFF00, 0xFF]))
    has_alpha = is_masked & (header >= 56) & tf.equal(alpha, 0xFF000000)
    is_readable = (header >= 40) & (is_plain | (is_masked & ((header >= 56) | (reader != "opencv grey"))))
    is_whole = start + height * stride <= _byte_count(contents)
    with _expect(is_readable & is_whole, name, "it is cut short, or is a BMP file that is compressed or has masks"):
        rows = tf.reshape(tf.io.decode_raw(_part(contents, start, height * stride), tf.uint8), [height, stride])
    rows = tf.cond(is_top_down, lambda: rows, lambda: rows[::-1])

    def direct() -> tuple[tf.Tensor, tf.Tensor]:
        pixels = tf.reshape(rows[:, : width * bits // 8], [height, width, -1])
        order = tf.constant([2, 1, 0, 3])[: tf.where(has_alpha, 4, 3)]
        return tf.gather(pixels, order, axis=2), tf.where(has_alpha, "RGBA", "RGB")

    def indexed() -> tuple[tf.Tensor, tf.Tensor]:
        count = tf.where(used > 0, used, 2**bits)
        colours = tf.reshape(tf.io.decode_raw(_part(contents, 14 + header, 4 * count), tf.uint8), [-1, 4])[:, 2::-1]
        digits = tf.bitwise.right_shift(tf.cast(rows, tf.int64)[..., None], tf.range(8 - bits, -1, -bits)) % 2**bits
        pixels = tf.gather(tf.pad(colours, [[0, 256], [0, 0]]), tf.reshape(digits, [height, -1])[:, :width])
        if reader != "pillow":
            return pixels, tf.where(tf.reduce_all(tf.equal(colours, colours[:, :1])), "L", "P")
        is_binary = tf.equal(count, 2) & tf.reduce_all(tf.equal(colours[:2], [[0], [255]]))
        return pixels, tf.where(is_binary, "1", _palette_mode(colours))

    pixels, mode = tf.cond(bits > 8, direct, indexed)
    if reader == "opencv grey":
        pixels = tf.cond(is_masked, lambda: _truncated_grey(pixels), lambda: pixels)
    return _as_png(pixels, mode, reader, 14)


def _open_gif(contents: tf.Tensor, name: tf.Tensor, reader: str) -> tuple[tf.Tensor, ...]:
    """The first frame. TensorFlow blackens what is transparent, so it is only asked for the indices."""
    width, height, flags, background = _integers(contents, 6, 2, 2, 1, 1)
    size = 3 * 2 ** (flags % 8 + 1)

    def goes_on(at: tf.Tensor, is_inside: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
        return is_inside | tf.equal(_part(contents, at, 1), b"!")

    def following(at: tf.Tensor, is_inside: tf.Tensor, key: tf.Tensor) -> tuple[tf.Tensor, ...]:
        length, label, _, control, _, index = _integers(contents, at, 1, 1, 1, 1, 2, 1)
        key = tf.where(~is_inside & tf.equal(label, 0xF9) & tf.equal(control % 2, 1), index, key)
        return at + tf.where(is_inside, length + 1, 2), length > 0, key

    at, _, key = tf.while_loop(goes_on, following, (13 + size, False, tf.constant(-1, tf.int64)))
    *frame, own_flags = _integers(contents, at, 1, 2, 2, 2, 2, 1)
    fills = tf.reduce_all(tf.equal(tf.stack(frame), tf.stack([0x2C, 0, 0, width, height])))
    problem = "it is a GIF file whose first frame is cropped or has its own palette"
    with _expect(fills & (flags >= 128) & (own_flags < 128), name, problem):
        greys = _part(bytes(index // 3 for index in range(768)), 0, size)
    plain = tf.strings.join([_part(contents, 0, 13), greys, _part(contents, at, -1)])
    indices = tf.cast(tf.io.decode_image(plain, 3, expand_animations=False)[..., 0], tf.int64)
    colours = tf.reshape(tf.io.decode_raw(_part(contents, 13, size), tf.uint8), [-1, 3])
    is_clear = tf.equal(indices, key)
    pixels = tf.gather(colours, indices if reader == "pillow" else tf.where(is_clear, background, indices))
    pixels = tf.concat([pixels, 255 * tf.cast(~is_clear[..., None], tf.uint8)], 2)
    return _as_png(pixels, _palette_mode(colours), reader)


def _open_webp(contents: tf.Tensor, name: tf.Tensor, reader: str) -> tuple[tf.Tensor, ...]:
    size, _, _, _, flags = _integers(contents, 4, 4, 4, 4, 4, 1)
    with _expect(size + 8 <= _byte_count(contents), name, "it is cut short"):
        pixels = tf.io.decode_image(tf.identity(contents), expand_animations=False)
    is_opaque = tf.equal(_part(contents, 12, 4), b"VP8X") & tf.equal(flags // 16 % 2, 0)
    pixels = pixels[..., : tf.where(is_opaque, 3, 4)]
    return _as_png(pixels, tf.where(tf.shape(pixels)[2] > 3, "RGBA", "RGB"), reader)
