"""Copied into generated code that reads images: what a file's header says."""

from __future__ import annotations

import tensorflow as tf

from np2tf_rules.io.byte_kernels import _byte_count, _contains, _expect, _integers, _out_of_line, _part, _riff_chunk


def _image_format(contents: tf.Tensor) -> tf.Tensor:
    """As Pillow names it, whatever the file is called."""
    marks = _part(contents, [0, 0, 0, 0, 8], [3, 8, 2, 4, 7])
    found = tf.equal(marks, [b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n", b"BM", b"GIF8", b"WEBPVP8"])
    return tf.gather(["JPEG", "PNG", "BMP", "GIF", "WEBP", "unknown"], tf.argmax(tf.concat([found, [True]], 0)))


def _is_jpeg(contents: tf.Tensor) -> tf.Tensor:
    return tf.equal(tf.strings.substr(contents, 0, 3), b"\xff\xd8\xff")


def _is_png(contents: tf.Tensor) -> tf.Tensor:
    return tf.equal(_part(contents, 0, 4), b"\x89PNG")


def _png_chunk(contents: tf.Tensor, name: bytes, before: bytes = b"IDAT") -> tuple[tf.Tensor, tf.Tensor]:
    """Where the chunk starts, and its data, which is empty if there is no such chunk."""

    def goes_on(at: tf.Tensor) -> tf.Tensor:
        return tf.reduce_all(tf.not_equal(_part(contents, at + 4, 4), [name, before, b""]))

    def size(at: tf.Tensor) -> tf.Tensor:
        return _integers(contents, at, 4, little=False)[0]

    (at,) = tf.while_loop(goes_on, lambda at: [at + 12 + size(at)], [tf.constant(8, tf.int64)])
    return at, _part(contents, at + 8, tf.where(tf.equal(_part(contents, at + 4, 4), name), size(at), 0))


def _is_animated_png(contents: tf.Tensor) -> tf.Tensor:
    return tf.cond(_is_png(contents), lambda: tf.not_equal(_png_chunk(contents, b"acTL")[1], b""), lambda: False)


def _has_palette_alphas(contents: tf.Tensor) -> tf.Tensor:
    """Whether it is a PNG whose palette has more transparency than one clear colour."""

    def in_palette() -> tf.Tensor:
        alphas = tf.io.decode_raw(_png_chunk(contents, b"tRNS")[1], tf.uint8)
        is_last = tf.equal(tf.range(tf.size(alphas)), tf.size(alphas) - 1)
        others = alphas[tf.not_equal(alphas, 255) & ~(is_last & tf.equal(alphas, 10))]  # Pillow skips a final newline
        return (tf.size(alphas) > 0) & ~(tf.equal(tf.size(others), 1) & tf.reduce_all(tf.equal(others, 0)))

    has_palette = _is_png(contents) & tf.equal(_part(contents, 25, 1), b"\x03")
    return tf.cond(has_palette, in_palette, lambda: False)


def _jpeg_header(contents: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where it ends, and its APP1 segments, which hold Exif and XMP."""

    def following(_: tf.Tensor, at: tf.Tensor, segments: tf.Tensor) -> tuple[tf.Tensor, ...]:
        marker, size = _integers(contents, at, 2, 2, little=False)
        segment = _part(contents, at + 4, tf.maximum(size - 2, 0))
        segments = tf.concat([segments, tf.repeat(segment, tf.cast(tf.equal(marker, 0xFFE1), tf.int32))], 0)
        is_segment = (marker >= 0xFFC0) & (marker < 0xFFFF) & ((marker < 0xFFD0) | (marker > 0xFFD9))
        at += tf.where(is_segment, size + 2, 1)  # decoders skip stray bytes
        return tf.not_equal(marker, 0xFFDA) & (at < _byte_count(contents)), at, segments

    start = (tf.constant(True), tf.constant(2, tf.int64), tf.zeros([0], tf.string))
    shapes = (tf.TensorShape([]), tf.TensorShape([]), tf.TensorShape([None]))
    _, end, segments = tf.while_loop(lambda going, *_: going, following, start, shapes)
    return end, segments


def _exif_orientation(tables: tf.Tensor) -> tf.Tensor:
    """From the first of these Exif tables that has one, or else 0."""

    def of_table(exif: tf.Tensor) -> tf.Tensor:
        little = tf.equal(_part(exif, 0, 2), b"II")
        (start,) = _integers(exif, 4, 4, little=little)
        data = _part(exif, start + 2, 12 * _integers(exif, start, 2, little=little)[0])
        digits = tf.cast(tf.io.decode_raw(_part(data, 0, _byte_count(data) // 12 * 12), tf.uint8), tf.int64)
        words = tf.reduce_sum(tf.reshape(digits, [-1, 6, 2]) * tf.where(little, places, places[::-1]), -1)
        return tf.reduce_max(tf.pad(tf.where(tf.equal(words[:, 0], 0x112), words[:, 4], 0), [[0, 1]]))

    def goes_on(k: tf.Tensor, found: tf.Tensor) -> tf.Tensor:
        return (k < tf.size(tables)) & tf.equal(found, 0)

    places = tf.constant([1, 256], tf.int64)
    return tf.while_loop(goes_on, lambda k, _: (k + 1, of_table(tables[k])), (0, tf.constant(0, tf.int64)))[1]


def _find_orientation(contents: tf.Tensor, name: tf.Tensor, opencv: bool) -> tf.Tensor:
    """OpenCV looks in every table, and Pillow in the first and then in XMP."""

    def jpeg() -> tuple[tf.Tensor, tf.Tensor]:
        _, segments = _jpeg_header(contents)
        return segments[tf.strings.regex_full_match(segments, r"Exif\x00\x00\C*")], tf.strings.reduce_join(segments)

    def png() -> tuple[tf.Tensor, tf.Tensor]:
        exif = _png_chunk(contents, b"eXIf", before=b"IEND")[1]
        is_plain = opencv or tf.not_equal(exif, b"") | ~_contains(contents, b"Raw profile type exif")
        with _expect(is_plain, name, "its Exif data is stored as text"):
            return exif[None], contents

    def webp() -> tuple[tf.Tensor, tf.Tensor]:
        return _riff_chunk(contents, b"EXIF")[1][None], contents

    form = _image_format(contents)
    cases = [(tf.equal(form, "JPEG"), jpeg), (tf.equal(form, "PNG"), png), (tf.equal(form, "WEBP"), webp)]
    tables, xmp = tf.case(cases, lambda: (tf.zeros([0], tf.string), tf.constant(b"")))
    turn = _exif_orientation(tf.strings.regex_replace(tables if opencv else tables[:1], r"^Exif\x00\x00", ""))
    if not opencv:
        digit = tf.strings.regex_replace(xmp, r'^(?:\C*?tiff:Orientation(?:="|>)(\d))?\C*$', r"0\1", False)
        turn = tf.where(turn > 0, turn, tf.strings.to_number(digit, tf.int64))
    return tf.where((turn >= 1) & (turn <= 8), turn, 1)


def _orientation(contents: tf.Tensor, name: tf.Tensor, opencv: bool) -> tf.Tensor:
    """As Exif numbers it; 1 is upright. Going through a header is slow, so the usual layouts are matched whole."""
    start = tf.strings.substr(contents, 0, 1024)
    has_tables = tf.strings.regex_full_match(start, r"\C{4}\x00\x10JFIF\x00\C{11}\x00C\C*")
    return tf.cond(
        has_tables & ~tf.strings.regex_full_match(start, r"\C*(Exif|http:)\C*"),
        lambda: tf.constant(1, tf.int64),
        lambda: _out_of_line(_tagged_orientation)(contents, name, opencv),
    )


def _tagged_orientation(contents: tf.Tensor, name: tf.Tensor, opencv: bool) -> tf.Tensor:
    """A camera writes its tags first in the file, and in order. Any other file is searched."""
    start, upright = tf.strings.substr(contents, 0, 256), tf.constant(1, tf.int64)

    def searched() -> tf.Tensor:
        marks = [
            tf.where(_is_jpeg(start), b"Exif\0\0", tf.where(tf.equal(_part(start, 1, 3), b"PNG"), b"eXIf", b"EXIF"))
        ]
        marks += [] if opencv else [b"tiff:Orientation", b"profile type exif"]
        is_marked = tf.reduce_any([_contains(contents, mark) for mark in marks])
        return tf.cond(is_marked, lambda: _out_of_line(_find_orientation)(contents, name, opencv), lambda: upright)

    little = r"II\*\x00\x08\x00{3}\C\x00(?:[\x00-\x11]\x01\C{10})*\x12\x01\x03\x00\x01\x00{3}([\x01-\x08])\x00"
    big = r"MM\x00\*\x00{3}\x08\x00\C(?:\x01[\x00-\x11]\C{10})*\x01\x12\x00\x03\x00{3}\x01\x00([\x01-\x08])"
    pattern = rf"^(?:\C{{4}}(?:\x00\x10JFIF\C{{12}})?\C\CExif\x00\x00(?:{little}|{big}))?\C*$"
    tag = tf.strings.regex_replace(start, pattern, r"\1\2", False)
    return tf.cond(tf.equal(tag, b""), searched, lambda: tf.cast(tf.io.decode_raw(tag, tf.uint8)[0], tf.int64))
