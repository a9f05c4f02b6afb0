"""ImageFilter: convolutions, ranks, and the box blurs that Pillow's Gaussian is made of."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from PIL import ImageFilter

from np2tf.ruleapi import FLOAT, INT, Array, Model, Static, asarray, lists, np, require, rule
from np2tf.ruleapi.toolkit import constant_of, index_range, over_windows, pad_along, reshape_to, slice_along, take_along
from np2tf_rules.PIL.compositing import box_mask
from np2tf_rules.PIL.rasters import BYTE, INT32, SINGLE, Raster, saturated, whole
from np2tf_rules.PIL.releases import IS_FROM_13_1
from np2tf_rules.scipy.windows import extended, folded, ranked

_BITS = 24  # after the point, in a box blur's weights
_GAUSSIAN_PASSES = 3
_WIDEST = 2**30  # Pillow counts a box's pixels in 32 bits


@dataclass(frozen=True, eq=False)
class Filter(Model):
    """A filter that is made inside the function, so that its settings may be run-time values."""

    apply: Callable[..., Raster]
    settings: tuple[Any, ...]

    stands_for = ImageFilter.Filter


def _is_far_from_ties(kernel: object, scale: object, offset: object) -> bool:
    """Small whole numbers over an odd one are never near a half. Pillow's order of rounding then cannot show."""
    weights, divisor = constant_of(asarray(kernel, FLOAT)), constant_of(scale)
    if weights is None or divisor is None or constant_of(offset) != 0:
        return False
    return bool(divisor % 2 == 1 and not (weights % 1).any() and abs(weights).sum() <= 200)


def convolved(raster: Raster, size: Sequence[int], scale: Any, offset: object, kernel: Any) -> Raster:
    """The rim of the image, where the kernel does not fit, stays as it is."""
    if tuple(size) not in ((3, 3), (5, 5)):
        raise ValueError("bad kernel size")
    (height, width, _), reach = raster.levels("a convolution").shape, size[0] // 2
    sums = over_windows(lambda x: _convolved_levels(x, size, scale, offset, kernel), raster.pixels, height, width)
    return raster.holding(np.where(box_mask(raster, reach, reach, width - reach, height - reach), sums, raster.pixels))


def _convolved_levels(pixels: Array, size: Sequence[int], scale: Any, offset: object, kernel: Any) -> Array:
    (height, width, channels), reach = pixels.shape, size[0] // 2
    rows = reshape_to(pixels, height, width * channels)
    rows = pad_along(pad_along(rows, reach, reach, 0), reach * channels, reach * channels, 1)

    def summed(start: Any, weights: Any) -> Any:
        for row in range(size[1]):  # the kernel's first row is the lowest
            line = slice_along(rows, 2 * reach - row, height, 0)
            taps = [asarray(slice_along(line, k * channels, width * channels), weights.dtype) for k in range(size[0])]
            start = start + functools.reduce(operator.add, (tap * weights[row, k] for k, tap in enumerate(taps)))
        return start

    if _is_far_from_ties(kernel, scale, offset):
        total = asarray(summed(0, asarray(kernel, INT32).reshape(size)), SINGLE) * SINGLE.type(1 / scale) + 0.5
    else:
        total = summed(asarray(offset, SINGLE) + 0.5, (asarray(kernel, SINGLE) / asarray(scale, SINGLE)).reshape(size))
    return asarray(reshape_to(saturated(total), height, width, channels))


def _rank_filtered(raster: Raster, size: int, rank: int) -> Raster:
    if raster.mode == "I;16" and IS_FROM_13_1:
        raise NotImplementedError("a rank filter on an image of mode I;16")
    if raster.mode in ("P", "I;16"):
        raise ValueError(f"cannot filter images of mode {raster.mode}")
    reach = size // 2
    longer = extended(extended(raster.pixels, 0, reach, reach, "nearest"), 1, reach, reach, "nearest")

    def chosen(x: Array) -> Array:
        if rank not in (0, size * size - 1):
            return ranked(x, numpy.ones((size, size, 1), bool), rank)
        columns = ranked(x, numpy.ones((size, 1, 1), bool), min(rank, size - 1))
        return ranked(columns, numpy.ones((1, size, 1), bool), min(rank, size - 1))

    return raster.holding(over_windows(chosen, longer, *raster.pixels.shape[:2]))


def _mode_filtered(raster: Raster, size: int) -> Raster:
    """The commonest level of each window, and the lowest of those that tie, if it is there more than twice."""
    (height, width, _), reach = raster.levels("ModeFilter").shape, size // 2
    longer = asarray(raster.pixels, INT32)
    longer = pad_along(pad_along(longer, reach, reach, 0, -1), reach, reach, 1, -1)
    offsets = range(2 * reach + 1)
    windows = np.stack([slice_along(slice_along(longer, y, height, 0), x, width, 1) for y in offsets for x in offsets])
    counts = np.sum(windows[:, None] == windows, axis=0, dtype=INT32)
    best = np.max(np.where(windows < 0, 0, counts * 256 + 255 - windows), axis=0)
    return raster.holding(np.where(best >> 8 > 2, asarray(255 - (best & 255), BYTE), raster.pixels))


def _box_blurred_down(pixels: Array, last: Any, radius: Any, passes: int) -> Array:
    """Along the first axis, up to the `last` line. The fraction of the radius weighs one more line on each side."""
    count, reach = pixels.shape[0], asarray(radius, INT)[()]
    inner = asarray(SINGLE.type(1 << _BITS) / (radius * 2 + 1), INT)
    weights = [asarray(weight, numpy.uint32) for weight in (inner, ((1 << _BITS) - (2 * reach + 1) * inner) // 2)]

    def one_pass(lines: Array, _: object) -> Array:
        def pair(distance: Any) -> Any:
            places = (np.clip(index_range(count) + own, 0, last) for own in (-distance, distance))
            return operator.add(*(asarray(take_along(lines, own, 0), numpy.uint32) for own in places))

        near = asarray(lines, numpy.uint32) + np.where(reach > 0, pair(1), 0)  # the usual radii then need no loop
        near = folded(whole(np.maximum(reach - 1, 0)), near, lambda total, k: total + pair(k + 2))
        return asarray((near * weights[0] + pair(reach + 1) * weights[1] + (1 << _BITS - 1)) >> _BITS, BYTE)

    lines = reshape_to(pixels, count, pixels.shape[1] * pixels.shape[2])
    return asarray(reshape_to(folded(passes, lines, one_pass), *pixels.shape))


def _radii(radius: object) -> list[Any]:
    return [asarray(own, SINGLE)[()] for own in (lists.items(radius) if np.ndim(radius) else (radius, radius))]


def _by_boxes(raster: Raster, radii: list[Any], passes: int) -> Raster:
    if raster.mode in ("1", "HSV", "YCbCr"):
        raise ValueError("image has wrong mode")

    def blurred(pixels: Array) -> Array:
        for side, own in zip(raster.size, radii):
            pixels = _box_blurred_down(np.swapaxes(pixels, 0, 1), np.minimum(side, pixels.shape[1]) - 1, own, passes)
        return pixels

    return raster.holding(over_windows(blurred, raster.levels("a blur"), *raster.size[::-1]))


def _box_blurred(raster: Raster, radius: object) -> Raster:
    for own in (radii := _radii(radius)):
        require(own >= 0, "radius must be >= 0")
    return _by_boxes(raster, radii, 1)


def _box_radius(deviation: Any) -> Any:
    """Of the box blur whose passes together have this standard deviation."""
    variance = deviation * deviation / _GAUSSIAN_PASSES
    length = asarray(np.sqrt(12.0 * asarray(variance, FLOAT) + 1.0), SINGLE)
    reach = np.floor((length - 1) / 2)
    return reach + (2 * reach + 1) * (reach * (reach + 1) - 3 * variance) / (6 * (variance - (reach + 1) * (reach + 1)))


def _gaussian_blurred(raster: Raster, radius: object) -> Raster:
    for own in (deviations := _radii(radius)):
        require((own > -_WIDEST) & (own < _WIDEST), "the radius is NaN, or too large")
    return _by_boxes(raster, [abs(_box_radius(own)) for own in deviations], _GAUSSIAN_PASSES)


def _unsharp_masked(raster: Raster, radius: object, percent: object, threshold: object) -> Raster:
    levels = asarray(raster.pixels, INT32)
    detail = levels - _gaussian_blurred(raster, radius).pixels
    boost = detail * asarray(whole(percent), INT32)
    sharpened = saturated(levels + np.sign(boost) * (abs(boost) // 100))
    return raster.holding(np.where(abs(detail) > whole(threshold), sharpened, raster.pixels))


# How each class filters, and the attributes that hold its settings.
_KINDS: dict[type, tuple[Callable[..., Raster], tuple[str, ...]]] = {
    ImageFilter.RankFilter: (_rank_filtered, ("size", "rank")),
    ImageFilter.ModeFilter: (_mode_filtered, ("size",)),
    ImageFilter.GaussianBlur: (_gaussian_blurred, ("radius",)),
    ImageFilter.BoxBlur: (_box_blurred, ("radius",)),
    ImageFilter.UnsharpMask: (_unsharp_masked, ("radius", "percent", "threshold")),
}


def _model_of(real: Any) -> Filter:
    method = getattr(type(real), "filter", None)
    if method is ImageFilter.BuiltinFilter.filter:
        return Filter(convolved, tuple(real.filterargs))
    for kind, (apply, names) in _KINDS.items():
        if method is kind.filter:  # type: ignore[attr-defined]
            return Filter(apply, tuple(getattr(real, name) for name in names))
    raise NotImplementedError(f"the filter {type(real).__name__}")


def filtered(raster: Raster, given: object) -> Raster:
    model = given if isinstance(given, Filter) else _model_of(given() if isinstance(given, type) else given)
    is_counted = model.apply in (_rank_filtered, _mode_filtered)  # their windows are constants
    return model.apply(raster, *(map(int, model.settings) if is_counted else model.settings))


@rule(ImageFilter.GaussianBlur, always=True)
def gaussian_blur(radius: object = 2) -> Filter:
    return Filter(_gaussian_blurred, (radius,))


@rule(ImageFilter.BoxBlur, always=True)
def box_blur(radius: object) -> Filter:
    return Filter(_box_blurred, (radius,))


@rule(ImageFilter.UnsharpMask, always=True)
def unsharp_mask(radius: object = 2, percent: object = 150, threshold: object = 3) -> Filter:
    return Filter(_unsharp_masked, (radius, percent, threshold))


@rule(ImageFilter.Kernel, always=True)
def kernel_filter(size: Static, kernel: object, scale: object = None, offset: object = 0) -> Filter:
    weights = lists.items(kernel)
    if len(weights) != size[0] * size[1]:
        raise ValueError("not enough coefficients in kernel")
    return Filter(convolved, (tuple(size), sum(weights) if scale is None else scale, offset, tuple(weights)))


def _constant_filter_rule(kind: type) -> None:
    @rule(kind, limits="the window is a constant, or one of a few" if kind in _WINDOWED else "", always=True)
    def make(*args: Static, **kwargs: Static) -> Filter:
        return _model_of(kind(*args, **kwargs))


_WINDOWED = (ImageFilter.RankFilter, *ImageFilter.RankFilter.__subclasses__(), ImageFilter.ModeFilter)
for _kind in (*_WINDOWED, *ImageFilter.BuiltinFilter.__subclasses__()):
    if _kind is not ImageFilter.Kernel and _kind.__module__ == ImageFilter.__name__:
        _constant_filter_rule(_kind)
