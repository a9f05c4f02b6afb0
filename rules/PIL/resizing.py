"""Pillow's `resize`, `reduce` and `thumbnail`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy
from PIL import Image

from np2tf.ruleapi import (
    INT,
    asarray,
    call,
    cond,
    lists,
    np,
    operations,
    ops,
    python_int,
    require,
    to_ir,
    to_size,
    wrap,
)
from np2tf.ruleapi.toolkit import index_range, larger_size, smaller_size
from np2tf_rules.PIL.modes import through_premultiplied
from np2tf_rules.PIL.rasters import BYTE, INT32, SINGLE, Raster, wholes
from np2tf_rules.PIL.releases import IS_FROM_13_1
from np2tf_rules.PIL.resampling import Span, resampled

_FILTERS = ("nearest", "box", "bilinear", "hamming", "bicubic", "lanczos")


@functools.cache
def _orders_by_work() -> bool:
    """Whether the installed Pillow starts with the axis that shrinks more. Older versions nearly always go across."""
    image = Image.fromarray((numpy.arange(240) ** 2 % 251).astype(BYTE).reshape(40, 6))
    return bool(image.resize((9, 17)).tobytes() != image.resize((9, 40)).resize((9, 17)).tobytes())


def _resampled(raster: Raster, size: Sequence[object], name: str, box: Sequence[Any] | None) -> Raster:
    across, down = (Span(1 - k, size[k], None if box is None else (box[k], box[k + 2])) for k in range(2))
    width, height = raster.size
    # Each pass rounds, so their order shows in the result.
    is_tall = height - size[1] > 2 * (width - size[0]) if _orders_by_work() else height > 100 * width
    return raster.holding(
        resampled(raster.pixels, name, across, down, name != "nearest" and is_tall & (height > size[1]))
    )


def _blocks(axis: int, have: Any, factor: Any) -> tuple[operations.Taps, Any]:
    """The taps that add up each block along an axis, and how many pixels each has."""
    starts = index_range((have + factor - 1) // factor) * factor
    extents = np.minimum(have - starts, factor)
    steps = index_range(python_int(operations.capacity(to_size(factor))))[:, None]
    index = ops.clamped(to_ir(starts + steps), to_size(have))
    return operations.Taps(axis, index, to_ir(steps < extents, INT32), to_size(factor)), extents


def _reduced(raster: Raster, factors: Sequence[Any]) -> Raster:
    """The mean of each block. Those at the far edges may be smaller."""
    (across, widths), (down, heights) = map(_blocks, (1, 0), raster.size, factors)
    sums = asarray(wrap(operations.resample(raster.levels("reducing").ir, across, down)), numpy.uint32)
    area = asarray(heights[:, None, None] * widths[:, None], numpy.uint32)
    means = (sums + area // 2) * asarray(2**24 / asarray(area, SINGLE), numpy.uint32) >> 24
    if not IS_FROM_13_1:
        return raster.holding(means)
    # Only whole blocks of 1 by 3, 3 by 3 and 5 by 5 are still multiplied. The others are divided exactly.
    block = factors[0] * factors[1]
    has_own_loop = (block == 3) | ((factors[0] == factors[1]) & (block <= 25))
    inverse = np.divide(1, heights)[:, None, None] * np.divide(1, widths)[:, None]  # a division would not vectorise
    exact = asarray((sums + area // 2 + 0.5) * inverse, INT32)
    return raster.holding(np.where(has_own_loop & (area == block), asarray(means, INT32), exact))


def reduced(raster: Raster, factor: object) -> Raster:
    factors = wholes(factor if np.ndim(factor) else (factor, factor))
    require((factors[0] > 0) & (factors[1] > 0), "scale must be > 0")
    if raster.has_alpha and (factors[0] == 1) & (factors[1] == 1):
        return raster
    return through_premultiplied(raster, functools.partial(_reduced, factors=factors))


def _reduced_first(raster: Raster, size: Sequence[object], name: str, gap: float) -> Raster:
    """By whole factors, to no less than `gap` times the size."""
    factors = [larger_size(asarray(have / wanted / gap, INT), 1) for have, wanted in zip(raster.size, size)]
    box = (0, 0, *(have / factor for have, factor in zip(raster.size, factors)))
    return raster.holding(
        cond(
            (factors[0] > 1) | (factors[1] > 1),
            lambda: _resampled(_reduced(raster, factors), size, name, box).pixels,
            lambda: _resampled(raster, size, name, None).pixels,
        )
    )


def resized_to(raster: Raster, size: object, resample: int | None, box: object, gap: float | None) -> Raster:
    size, (width, height) = wholes(size), raster.size
    require((size[0] > 0) & (size[1] > 0), "height and width must be > 0")
    name = Image.Resampling(Image.Resampling.BICUBIC if resample is None else resample).name.lower()
    name = "nearest" if raster.mode in ("1", "P") else name
    if name not in _FILTERS or (raster.mode == "I;16" and name != "nearest"):
        raise NotImplementedError(f"resizing an image of mode {raster.mode} by {name.upper()}")
    if gap is not None and gap < 1:
        raise ValueError("reducing_gap must be 1.0 or greater")
    is_same = (size[0] == width) & (size[1] == height)
    if box is not None:
        box = [asarray(edge, SINGLE)[()] for edge in lists.items(box)]
        require(np.diff([[0, box[0], box[2], width], [0, box[1], box[3], height]]) >= 0, "the box must be in the image")
        is_same = is_same & (box[0] == 0) & (box[1] == 0) & (box[2] == width) & (box[3] == height)
    if name == "nearest":
        return _resampled(raster, size, name, box)
    if gap is not None and (box is not None or raster.has_alpha):
        raise NotImplementedError("`reducing_gap` with a box or an alpha channel; pass `reducing_gap=None`")
    if gap is not None:
        return _reduced_first(raster, size, name, gap)
    if raster.has_alpha and is_same:
        return raster
    return through_premultiplied(raster, lambda weighted: _resampled(weighted, size, name, box))


def thumbnail_size(raster: Raster, bounds: object) -> list[Any]:
    """The largest size within the bounds whose proportions are nearest the image's. It never grows."""
    (width, height), (across, down) = raster.size, (call(math.floor, side) for side in lists.items(bounds))
    aspect = width / height

    def nearest(exact: object, aspect_with: Any) -> Any:
        low, high = (larger_size(call(function, exact), 1) for function in (math.floor, math.ceil))
        return np.where(abs(aspect - aspect_with(high)) < abs(aspect - aspect_with(low)), high, low)

    is_narrow, fits = across / down >= aspect, (across >= width) & (down >= height)
    if IS_FROM_13_1:  # it may then give an empty image
        has_pixels = fits | (np.where(is_narrow, down * aspect, across / aspect) >= 1)
        require(has_pixels, "a side of this thumbnail is under one pixel", NotImplementedError)
    wanted = (
        np.where(is_narrow, nearest(down * aspect, lambda side: side / down), across),
        np.where(is_narrow, down, nearest(across / aspect, lambda side: across / side)),
    )
    return [
        smaller_size(np.where(fits, have, own)[()], most)
        for have, own, most in zip(raster.size, wanted, (across, down))
    ]
