"""Sun flares, and light that varies like clouds."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import albucore
import cv2
import numpy

from np2tf.ruleapi import INT, Array, asarray, call, cond, np, scan
from np2tf.ruleapi.toolkit import constant_of, index_range, take_along
from np2tf_rules.albumentations.images import (
    clipped,
    on_bytes,
    on_floats,
    over_channels,
    require_channels,
    require_usual,
)
from np2tf_rules.albumentations.rows import Size
from np2tf_rules.albumentations.scalars import Counts, Number, Range, most, truncated
from np2tf_rules.albumentations.steps import Change, Step, transform
from np2tf_rules.cv2.arguments import BYTE, SINGLE, multiply_add
from np2tf_rules.cv2.levels import LEVELS

_PIXELS_PER_RING = 10
_DIAGONALS = numpy.array([[1, 0, 1], [0, 0, 0], [1, 0, 1]], SINGLE) / 4
_SIDES = numpy.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], SINGLE) / 4


def _blended(above: Any, share: Number, below: Any) -> Array:
    """In float32, with one product fused into the sum. A flare blends so often that no level may be lost."""
    rest = asarray(below, SINGLE) * asarray(1 - share, SINGLE)
    return asarray(np.rint(multiply_add(above, share, rest)), BYTE)


@functools.cache
def _blends_so() -> bool:
    """The library's arithmetic depends on the processor."""
    above, below = numpy.indices((LEVELS, LEVELS), BYTE)
    real = albucore.add_weighted(above, 0.05, below, 0.95)
    return numpy.array_equal(constant_of(_blended(above, 0.05, below)), real)


def _squared_distances(size: Size, x: Number, y: Number) -> Any:
    return (index_range(size[1]) - x) ** 2 + ((index_range(size[0]) - y) ** 2)[:, None]


def _glare(strength: Number, rings: int, colours: Sequence[int]) -> Any:
    """What becomes of each level, as [colours, the first ring that covers the pixel, level]."""
    shares, levels = np.linspace(0.0, strength, rings)[::-1], numpy.arange(LEVELS, dtype=BYTE)
    firsts, fills = numpy.arange(rings + 1)[:, None], numpy.array(colours, BYTE)[:, None, None]

    def add_ring(ring: Number, table: Any) -> tuple[list[Any], Number]:
        share = take_along(shares, ring)
        return [_blended(np.where(firsts <= ring, fills, levels), share * share * share, table)], ring

    start = asarray(numpy.broadcast_to(levels, (len(colours), rings + 1, LEVELS)).copy())
    return scan(rings, [start], add_ring)[0][0] if rings else start


@transform("RandomSunFlare", limits="the method `overlay`")
def random_sun_flare(
    step: Step,
    flare_roi: tuple[float, float, float, float],
    src_radius: int,
    src_color: tuple[int, ...],
    angle_range: Range,
    num_flare_circles_range: Counts,
    method: str,
) -> Change:
    if method != "overlay" or len(src_color) != 3 or not 0 <= min(src_color) <= max(src_color) < LEVELS:
        raise NotImplementedError(f"RandomSunFlare by the method {method!r}, in the colour {src_color}")
    if not _blends_so():
        raise NotImplementedError("RandomSunFlare on this processor, where the library rounds its blends otherwise")
    (height, width), angle = step.size, 2 * math.pi * step.uniform(angle_range)
    left, top, right, bottom = flare_roi
    x, y = truncated(width * step.uniform((left, right))), truncated(height * step.uniform((top, bottom)))
    count, spread = step.randint(num_flare_circles_range), int(max(src_color) * 0.2)
    pace = most(1, truncated(call(math.sqrt, height**2 + width**2) * 0.01))

    def circle() -> tuple[Any, ...]:
        """Its share, its centre and radius, and its colour."""
        share, along = step.py.uniform(0.05, 0.2), step.py.randint(0, (width - 1) // pace) * pace - x
        centre = [truncated(at + along * call(part, angle)) for at, part in ((x, math.cos), (y, math.sin))]
        radius = step.py.randint(1, most(2, truncated(height * 0.01))) ** 3
        colour = [step.py.randint(max(level - spread, 0), level) for level in src_color]
        return share, asarray([*centre, radius], INT), asarray(asarray(colour), BYTE)

    absent = 0.0, np.zeros(3, INT), np.zeros(3, BYTE)
    circles = [cond(k < count, circle, lambda: absent) for k in range(num_flare_circles_range[1])]
    mean_share = sum(share * disc[2] for share, disc, _ in circles) / sum(disc[2] for _, disc, _ in circles)
    rings, colours = src_radius // _PIXELS_PER_RING, sorted(set(src_color))
    tables = _glare(np.minimum(mean_share * 5, 1.0), rings, colours)
    ring = np.searchsorted(numpy.linspace(1, src_radius, rings).astype(int) ** 2, _squared_distances(step.size, x, y))
    starts = (ring[..., None] + numpy.searchsorted(colours, src_color) * (rings + 1)) * LEVELS

    @on_bytes
    def change(image: Array) -> Any:
        require_channels(image, 3)
        painted = image
        for share, (column, row, radius), colour in circles:
            painted = np.where((_squared_distances(step.size, column, row) <= radius**2)[..., None], colour, painted)
            image = _blended(painted, share, image)
        return take_along(tables.reshape(-1), starts + image)

    return change


def _stretched(values: Any) -> Any:
    return call(cv2.normalize, values, None, 0, 1, cv2.NORM_MINMAX)


def _plasma(step: Step, roughness: float) -> Any:
    """Diamond-square noise, from 0 to 1."""
    height, width = map(int, step.size)
    grid = asarray(step.rng.uniform(-1, 1, (3, 3)), SINGLE)
    for level in range((max(height, width) - 2).bit_length() - 1):
        side, reach = 2 * grid.shape[0] - 1, SINGLE.type(roughness**level)
        noise, finer = (
            asarray(step.rng.uniform(-reach, reach, (side, side)), SINGLE),
            np.zeros((side, side), SINGLE).copy(),
        )
        finer[::2, ::2] = grid + noise[::2, ::2]
        for neighbours in (_DIAGONALS, _SIDES):
            mean = call(cv2.filter2D, finer, -1, neighbours, borderType=cv2.BORDER_CONSTANT)
            finer = finer + (mean + noise) * (mean > 0)
        grid = _stretched(finer)
    return clipped(_stretched(grid[:height, :width]), SINGLE)


@transform("PlasmaShadow", unread="plasma_size", limits="the image's size must be known")
def plasma_shadow(step: Step, shadow_intensity_range: Range, roughness: float) -> Change:
    depth = step.uniform(shadow_intensity_range)
    light = 1 - _plasma(step, roughness) * depth

    def change(x: Array) -> Any:
        require_usual(x)
        return clipped(x * over_channels(light, x), x.dtype)

    return change


@transform("PlasmaBrightnessContrast", unread="plasma_size", limits="the image's size must be known")
def plasma_brightness_contrast(step: Step, brightness_range: Range, contrast_range: Range, roughness: float) -> Change:
    """The library clips each product, so a negative factor changes nothing."""
    factors = step.uniform(brightness_range), step.uniform(contrast_range)
    plasma = _plasma(step, roughness)

    @on_floats
    def change(x: Array) -> Any:
        lift, gain = (over_channels(clipped(plasma * factor, SINGLE), x) for factor in factors)
        x = x if brightness_range == (0, 0) else clipped(x + lift, SINGLE)
        return clipped(clipped(x * (gain + 1), SINGLE) + x.mean() * (1.0 - (gain + 1)), SINGLE)

    return change
