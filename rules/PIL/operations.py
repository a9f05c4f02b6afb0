"""ImageOps and ImageChops."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy
from PIL import Image, ImageChops, ImageOps

from np2tf.ruleapi import Array, Static, asarray, call, cond, lists, np, python, require, rule
from np2tf.ruleapi.toolkit import larger_size, slice_along, smaller_size
from np2tf_rules.PIL.images import Picture, blend, composite, new, optional_raster, picture_of, raster_of
from np2tf_rules.PIL.levels import histogram, looked_up, per_band
from np2tf_rules.PIL.modes import converted
from np2tf_rules.PIL.rasters import BYTE, INT32, LEVELS, SINGLE, Raster, cropped, ink, saturated, whole, wholes
from np2tf_rules.PIL.releases import IS_FROM_13_1

_LEVEL = numpy.arange(LEVELS)
_CUBIC = Image.Resampling.BICUBIC


def _toned(image: object, change: Callable[[Raster], Any]) -> Picture:
    raster = raster_of(image)
    if raster.mode == "P":
        raise NotImplementedError("changing the tones of a palette image")
    if raster.mode not in ("L", "RGB"):
        raise OSError(f"not supported for mode {raster.mode}")
    return Picture.showing(raster.holding(change(raster)))


def _cut_extremes(counts: Array, cutoff: object) -> tuple[Any, Any]:
    """The darkest and the lightest level of each band, once a percentage of the pixels is cut from each end."""
    total, darker = np.sum(counts, axis=1, keepdims=True), np.cumsum(counts, axis=1)
    low, high = (total * share // 100 for share in (cutoff if isinstance(cutoff, tuple) else (cutoff, cutoff)))
    return np.sum(darker <= low, axis=1), 255 - np.sum(total - darker + counts <= high, axis=1)


@rule(ImageOps.autocontrast, always=True)
def autocontrast(
    image: object, cutoff: object = 0, ignore: Static = None, mask: object = None, preserve_tone: bool = False
) -> Picture:
    def stretched(raster: Raster) -> Array:
        measured = converted(raster, "L") if preserve_tone else raster
        if isinstance(cutoff, (int, float)) and cutoff == 0 and ignore is None and mask is None:
            ends = per_band(np.min, measured.pixels), per_band(np.max, measured.pixels)
        else:
            is_counted = ~numpy.isin(_LEVEL, () if ignore is None else _LEVEL[numpy.array(ignore, int)])
            ends = _cut_extremes(histogram(measured, optional_raster(mask)) * is_counted, cutoff)
        low, high = (asarray(end, INT32)[:, None] for end in ends)
        spread = np.maximum(high - low, 1)
        table = (_LEVEL - low) * 255 // spread if IS_FROM_13_1 else _LEVEL * (255.0 / spread) - low * (255.0 / spread)
        return looked_up(raster.pixels, saturated(np.where(high > low, table, _LEVEL)))

    return _toned(image, stretched)


@rule(ImageOps.equalize, always=True)
def equalize(image: object, mask: object = None) -> Picture:
    def flattened(raster: Raster) -> Array:
        counts = histogram(raster, optional_raster(mask))
        darker = np.cumsum(counts, axis=1) - counts
        step = np.max(np.where(counts > 0, darker, 0), axis=1, keepdims=True) // 255
        return looked_up(
            raster.pixels, saturated(np.where(step > 0, (darker + step // 2) // np.maximum(step, 1), _LEVEL))
        )

    return _toned(image, flattened)


def _fewest_bits() -> int:
    """Older versions of Pillow posterize to no bits at all, which gives black."""
    try:
        ImageOps.posterize(Image.new("L", (1, 1)), 0)
    except ValueError:
        return 1
    return 0


@rule(ImageOps.posterize, always=True)
def posterize(image: object, bits: Any) -> Picture:
    require((bits >= _fewest_bits()) & (bits <= 8), f"bits must be between {_fewest_bits()} and 8")
    return _toned(image, lambda raster: raster.pixels & asarray((0xFF00 >> whole(bits)) & 255, BYTE))


@rule(ImageOps.solarize, always=True)
def solarize(image: object, threshold: object = 128) -> Picture:
    first = asarray(np.clip(np.ceil(threshold), 0, LEVELS), INT32)
    return _toned(image, lambda raster: np.where(raster.pixels < first, raster.pixels, ~raster.pixels))


@rule(ImageOps.invert, always=True)
def invert(image: object) -> Picture:
    return invert_channels(image) if raster_of(image).mode == "1" else _toned(image, lambda raster: ~raster.pixels)


@rule(ImageOps.colorize, always=True)
def colorize(
    image: Any,
    black: Any,
    white: Any,
    mid: Any = None,
    blackpoint: Any = 0,
    whitepoint: Any = 255,
    midpoint: Any = 127,
) -> Picture:
    if (raster := raster_of(image)).mode != "L":
        raise ValueError("colorize needs an image of mode L")
    stops = [(blackpoint, black), *([] if mid is None else [(midpoint, mid)]), (whitepoint, white)]
    colours = [asarray(ink(own, "RGB") if isinstance(own, str) else own, INT32)[:3, None] for _, own in stops]
    points, table = [point for point, _ in stops], colours[0]
    require(np.diff([0, *points, 255]) >= 0, "the points must be in order, from 0 to 255")
    for start, end, first, last in zip(points, points[1:], colours, colours[1:]):
        ramp = first + (_LEVEL - start) * (last - first) // np.maximum(end - start, 1)
        table = np.where(end <= _LEVEL, last, np.where(start <= _LEVEL, ramp, table))
    grey = converted(raster, "RGB")
    return Picture.showing(grey.holding(looked_up(grey.pixels, saturated(table))))


@rule(ImageOps.mirror, always=True)
def mirror(image: object) -> Picture:
    return picture_of(image).transpose(Image.Transpose.FLIP_LEFT_RIGHT)


@rule(ImageOps.flip, always=True)
def flip(image: object) -> Picture:
    return picture_of(image).transpose(Image.Transpose.FLIP_TOP_BOTTOM)


@rule(ImageOps.grayscale, always=True)
def grayscale(image: Any) -> object:
    return (image if hasattr(image, "picture") else picture_of(image)).convert("L")  # a file needs no stated mode


def _margins(border: object) -> list[Any]:
    """Left, top, right and bottom."""
    given = list(border) if isinstance(border, tuple) else [border] * 2
    return given * 2 if len(given) == 2 else given


@rule(ImageOps.expand, always=True)
def expand(image: object, border: object = 0, fill: object = 0) -> Picture:
    raster, (left, top, right, bottom) = raster_of(image), wholes(_margins(border))
    return Picture.showing(cropped(raster, (-left, -top, raster.size[0] + right, raster.size[1] + bottom), fill))


@rule(ImageOps.crop, always=True)
def crop(image: object, border: object = 0) -> Picture:
    picture, (left, top, right, bottom) = picture_of(image), _margins(border)
    return picture.crop((left, top, picture.width - right, picture.height - bottom))


@rule(ImageOps.scale, always=True)
def scale(image: object, factor: object, resample: Static = _CUBIC) -> Picture:
    picture = picture_of(image)
    return picture.resize([call(round, factor * side) for side in picture.size], resample)


@rule(ImageOps.deform, always=True)
def deform(image: object, deformer: object, resample: Static = Image.Resampling.BILINEAR) -> Picture:
    picture, mesh = picture_of(image), call(python.get_attribute(deformer, "getmesh"), image)
    return picture.transform(picture.size, Image.Transform.MESH, mesh, resample)


def _same_shape(picture: Picture, size: object, covers: bool) -> tuple[Any, Any]:
    """The size, with its proportions, that just fits in this one or just covers it."""
    (width, height), (across, down) = picture.size, wholes(size)
    excess = width / height - across / down
    by_width, by_height = (excess < 0, excess > 0) if covers else (excess > 0, excess < 0)
    return (
        cond(by_height, lambda: call(round, width / height * down), lambda: across),
        cond(by_width, lambda: call(round, height / width * across), lambda: down),
    )


@functools.cache
def _lets_a_side_vanish() -> bool:
    """Whether the installed Pillow gives an empty image where a side rounds to 0. Older versions raise."""
    try:
        return 0 in ImageOps.contain(Image.new("L", (9, 1)), (2, 2)).size
    except ValueError:
        return False


def _contained(picture: Picture, size: object, method: int) -> tuple[Raster, tuple[Any, Any]]:
    """Resized to fit, but to no less than one pixel a side; and the size that it should have."""
    wanted = _same_shape(picture, size, covers=False)
    if not _lets_a_side_vanish():
        return picture.resize(wanted, method).raster, wanted
    require((wanted[0] >= 0) & (wanted[1] >= 0), "height and width must be > 0")
    return picture.resize(tuple(larger_size(side, 1) for side in wanted), method).raster, wanted


@rule(ImageOps.contain, always=True)
def contain(image: object, size: object, method: Static = _CUBIC) -> Picture:
    inner, wanted = _contained(picture_of(image), size, method)
    width, height = (smaller_size(larger_size(side, 0), own) for side, own in zip(wanted, inner.size))
    return Picture.showing(inner.holding(slice_along(slice_along(inner.pixels, 0, height, 0), 0, width, 1)))


def cover(image: object, size: object, method: Static = _CUBIC) -> Picture:
    picture = picture_of(image)
    return picture.resize(_same_shape(picture, size, covers=True), method)


if hasattr(ImageOps, "cover"):  # from Pillow 10.1
    rule(ImageOps.cover, always=True)(cover)


@rule(ImageOps.pad, always=True)
def pad(
    image: object, size: object, method: Static = _CUBIC, color: object = None, centering: object = (0.5, 0.5)
) -> Picture:
    (inner, wanted), (width, height) = _contained(picture_of(image), size, method), wholes(size)
    shares = (np.clip(share, 0, 1) for share in lists.items(centering))
    left, top = (call(round, (outer - own) * share) for outer, own, share in zip((width, height), inner.size, shares))
    left = cond((wanted[0] == 0) | (wanted[1] == 0), lambda: width, lambda: left)  # past the edge, so that none shows
    return Picture.showing(cropped(inner, (-left, -top, width - left, height - top), color))


@rule(ImageOps.fit, always=True)
def fit(image: object, size: Any, method: Static = _CUBIC, bleed: Any = 0.0, centering: object = (0.5, 0.5)) -> Picture:
    picture, size = picture_of(image), wholes(size)
    margins = [np.where((bleed >= 0) & (bleed < 0.5), bleed, 0.0) * side for side in picture.size]
    live = [side - margin * 2 for side, margin in zip(picture.size, margins)]
    have, wanted = live[0] / live[1], size[0] / size[1]
    kept = np.where(have > wanted, wanted * live[1], live[0]), np.where(have < wanted, live[0] / wanted, live[1])
    shares = (np.where((share >= 0) & (share <= 1), share, 0.5) for share in lists.items(centering))
    left, top = (margin + (own - side) * share for margin, own, side, share in zip(margins, live, kept, shares))
    return picture.resize(size, method, (left, top, left + kept[0], top + kept[1]))


@rule(ImageChops.invert, always=True)
def invert_channels(image: object) -> Picture:
    raster = raster_of(image)
    return Picture.showing(raster.holding(~raster.levels("ImageChops.invert")))


@rule(ImageChops.offset, always=True)
def offset(image: object, xoffset: object, yoffset: object = None) -> Picture:
    raster, shifts = raster_of(image), wholes((xoffset if yoffset is None else yoffset, xoffset))
    return Picture.showing(raster.holding(np.roll(np.roll(raster.pixels, shifts[0], 0), shifts[1], 1)))


def _combined(first: object, second: object, combine: Callable[[Any, Any], Any]) -> Picture:
    """Over the rectangle that both images have."""
    rasters = raster_of(first), raster_of(second)
    if len(rasters[0].bands) != len(rasters[1].bands):
        raise ValueError("images do not match")
    width, height = map(smaller_size, rasters[0].size, rasters[1].size)
    a, b = (
        asarray(slice_along(slice_along(own.levels("ImageChops"), 0, height, 0), 0, width, 1), INT32) for own in rasters
    )
    return Picture.showing(rasters[0].holding(saturated(combine(a, b))))


def _hard_light(a: Any, b: Any) -> Any:
    return np.where(b < 128, a * b // 127, 255 - (255 - a) * (255 - b) // 127)


def _soft_light(a: Any, b: Any) -> Any:
    return ((255 - a) * (a * b) // 65536 + a * (255 - (255 - a) * (255 - b) // 255) // 255) & 255


def _combining_rule(function: object, combine: Callable[[Any, Any], Any]) -> None:
    @rule(function, always=True)
    def combined(image1: object, image2: object) -> Picture:
        return _combined(image1, image2, combine)


def _scaling_rule(function: object, sign: int) -> None:
    @rule(function, always=True)
    def combined(image1: object, image2: object, scale: object = 1.0, offset: object = 0) -> Picture:
        divisor, shift = asarray(scale, SINGLE), asarray(whole(offset), SINGLE)
        return _combined(image1, image2, lambda a, b: asarray(a + sign * b, SINGLE) / divisor + shift)


_scaling_rule(ImageChops.add, 1)
_scaling_rule(ImageChops.subtract, -1)
_combining_rule(ImageChops.lighter, np.maximum)
_combining_rule(ImageChops.darker, np.minimum)
_combining_rule(ImageChops.difference, lambda a, b: abs(a - b))
_combining_rule(ImageChops.multiply, lambda a, b: a * b // 255)
_combining_rule(ImageChops.screen, lambda a, b: 255 - (255 - a) * (255 - b) // 255)
_combining_rule(ImageChops.hard_light, _hard_light)
_combining_rule(ImageChops.soft_light, _soft_light)
_combining_rule(ImageChops.overlay, lambda a, b: _hard_light(b, a))
_combining_rule(ImageChops.add_modulo, lambda a, b: (a + b) & 255)
_combining_rule(ImageChops.subtract_modulo, lambda a, b: (a - b) & 255)
_combining_rule(ImageChops.logical_and, lambda a, b: ((a > 0) & (b > 0)) * 255)
_combining_rule(ImageChops.logical_or, lambda a, b: ((a > 0) | (b > 0)) * 255)
_combining_rule(ImageChops.logical_xor, lambda a, b: ((a > 0) ^ (b > 0)) * 255)
rule(ImageChops.blend, always=True)(lambda image1, image2, alpha: blend(image1, image2, alpha))
rule(ImageChops.duplicate, always=True)(lambda image: picture_of(image).copy())
rule(ImageChops.constant, always=True)(lambda image, value: new("L", picture_of(image).size, value))
rule(ImageChops.composite, always=True)(composite)
