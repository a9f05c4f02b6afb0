"""Which Pillow is installed. A minor release may change the pixels that a call gives."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

import numpy
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps

IS_FROM_13_1 = tuple(map(int, Image.__version__.split(".")[:2])) >= (13, 1)

_NEWEST_CHECKSUM = 0x12E3E116  # of `_results` in the newest tested release


def behaves_as_newest_tested() -> bool:
    return IS_FROM_13_1 and zlib.crc32(b"".join(image.tobytes() for image in _results())) == _NEWEST_CHECKSUM


def _results() -> Iterator[Image.Image]:
    """Something of each family of rules."""
    levels = numpy.arange(31 * 37 * 4) ** 2 // 7 % 199 + 20
    rgba = Image.fromarray(levels.astype(numpy.uint8).reshape(31, 37, 4))
    rgb, grey = rgba.convert("RGB"), rgba.getchannel("A")
    for mode in ("1", "L", "F", "HSV", "YCbCr", "CMYK"):
        yield from (rgb.convert(mode), rgb.convert(mode).convert("RGB"))
    for image in (rgba, rgb, grey):
        yield from _moved(image)
        for enhancer in (ImageEnhance.Color, ImageEnhance.Contrast, ImageEnhance.Brightness, ImageEnhance.Sharpness):
            yield from map(enhancer(image).enhance, (0.5, 1.75))
        yield from map(image.filter, (ImageFilter.GaussianBlur(1.5), ImageFilter.UnsharpMask(), ImageFilter.DETAIL))
        yield from map(image.filter, (ImageFilter.MedianFilter(), ImageFilter.BoxBlur(0.5)))
    yield from (ImageOps.autocontrast(rgb, 3), ImageOps.equalize(rgb), ImageOps.solarize(rgb, 99))
    yield from (ImageOps.posterize(rgb, 3), ImageOps.colorize(grey, "navy", "gold"), grey.point(lambda v: v / 2))
    other = ImageOps.mirror(rgba)
    yield from (Image.alpha_composite(rgba, other), Image.composite(rgba, other, grey))
    for combine in (ImageChops.multiply, ImageChops.screen, ImageChops.overlay, ImageChops.soft_light):
        yield combine(rgba, other)
    yield from (_drawn(rgba.copy(), width) for width in (1, 2, 9))


def _moved(image: Image.Image) -> Iterator[Image.Image]:
    filters = Image.Resampling
    for resample in (filters.NEAREST, filters.BILINEAR, filters.BICUBIC):
        yield from (image.resize(size, resample) for size in ((50, 12), (16, 44)))
        yield image.rotate(25, resample, expand=True)
        yield image.transform((30, 30), Image.Transform.PERSPECTIVE, (1, 0.25, 0, 0, 1, 2, 2**-7, 0), resample)
    yield from (image.resize((20, 20), resample) for resample in (filters.BOX, filters.HAMMING, filters.LANCZOS))
    yield from (image.reduce(3), image.reduce((3, 2)), image.crop((-1.5, 2.5, 20.5, 40)))
    yield from (ImageOps.fit(image, (9, 14)), ImageOps.pad(image, (9, 14)))


def _drawn(image: Image.Image, width: int) -> Image.Image:
    pen = ImageDraw.Draw(image)
    pen.polygon((3, 2, 40, 9, 11, 28, 20, 12), "red", "blue", width)
    pen.ellipse((1, 4, 30, 23), None, "green", width)
    pen.rectangle((22, 20, 33, 26), "white", "black", width)
    pen.line((-9, 3, 45, 14, 7, 37), "gold", width)
    pen.line((0, 29, 30, 0), (0, 0, 0, 0), width)
    return image
