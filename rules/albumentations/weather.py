"""Shadows, snow, rain, fog and gravel."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import INT, Array, asarray, call, cond, np, repeat_while, scan, vmap
from np2tf.ruleapi.toolkit import take_along
from np2tf_rules.albumentations.images import clipped, converted, looked_up, on_bytes, over_channels, require_channels
from np2tf_rules.albumentations.scalars import Counts, Number, Range, least, most, truncated
from np2tf_rules.albumentations.steps import Change, Step, transform
from np2tf_rules.cv2 import spans
from np2tf_rules.cv2.arguments import BYTE, INT32, SINGLE
from np2tf_rules.cv2.levels import LEVELS

_DROPS_PER_ROW = {"drizzle": (1, 4), "heavy": (1, 1), "torrential": (2, 1), "default": (1, 3)}
_FOG_REGIONS = 10


@transform("RandomShadow")
def random_shadow(
    step: Step,
    shadow_roi: tuple[float, float, float, float],
    num_shadows_limit: Counts,
    shadow_dimension: int,
    shadow_intensity_range: Range,
) -> Change:
    count, room = step.randint(num_shadows_limit), num_shadows_limit[1]
    left, top, right, bottom = (truncated(share * side) for share, side in zip(shadow_roi, step.size[::-1] * 2))

    def shadow() -> Any:
        corners = np.stack([step.rng.integers(*ends, shadow_dimension) for ends in ((left, right), (top, bottom))], 1)
        return call(cv2.fillPoly, np.zeros(step.size, BYTE).copy(), [asarray(corners, INT32)], (1,)) > 0

    shadows = [cond(k < count, shadow, lambda: np.zeros(step.size, bool)) for k in range(room)]
    darkness = step.rng.uniform(*shadow_intensity_range, room)

    @on_bytes
    def change(x: Array) -> Array:
        for k, covers in enumerate(shadows):
            x = np.where(
                over_channels(covers, x), looked_up(x, clipped(numpy.arange(LEVELS) * (1 - darkness[k]), BYTE)), x
            )
        return x

    return change


@transform("RandomSnow", limits="the method `bleach`")
def random_snow(step: Step, brightness_coeff: float, snow_point_range: Range, method: str) -> Change:
    if method != "bleach":
        raise NotImplementedError(f"RandomSnow by the method {method!r}")
    threshold = step.uniform(snow_point_range) * 255 / 2 + 255 / 3

    @on_bytes
    def change(x: Array) -> Any:
        require_channels(x, 3)
        hue, light, saturation = call(cv2.split, converted(x, cv2.COLOR_RGB2HLS))
        light = asarray(light, SINGLE)
        light = clipped(np.where(light < threshold, light * brightness_coeff, light), BYTE)
        return converted(call(cv2.merge, [hue, light, saturation]), cv2.COLOR_HLS2RGB)

    return change


@transform("RandomRain", limits="`drop_width` is 1")
def random_rain(
    step: Step,
    slant_range: Range,
    drop_length: int | None,
    drop_width: int,
    drop_color: tuple[int, int, int],
    blur_value: int,
    brightness_coefficient: float,
    rain_type: str,
) -> Change:
    if drop_width != 1:
        raise NotImplementedError("RandomRain with a `drop_width` above 1")
    (height, width), (drops, rows), slant = step.size, _DROPS_PER_ROW[rain_type], step.uniform(slant_range)
    length = most(1, height // 8) if drop_length is None else drop_length
    x, y = step.rng.integers(0, asarray([width, height - length]), (height * drops // rows, 2)).T
    longest = length + math.ceil(max(map(abs, slant_range)))
    is_wet = spans.staircases((x, y), (asarray(x + slant, INT), y + length), longest, spans.Canvas(width, height))

    @on_bytes
    def change(image: Array) -> Any:
        require_channels(image, 3)
        rain = is_wet[..., None] * numpy.clip(drop_color, 0, 255).astype(BYTE)
        wet = call(cv2.add, image, call(cv2.blur, rain, (blur_value, blur_value)) if blur_value > 1 else rain)
        return looked_up(wet, cv2.multiply(numpy.arange(LEVELS, dtype=BYTE)[None], brightness_coefficient)[0])

    return change


def _fog_centres(step: Step, strength: Number) -> Any:
    """Ever smaller regions around the middle each get their share, so the fog is thickest there."""
    sides, centres = list(step.size[::-1]), []
    middle, patch = [(side - 1) // 2 for side in sides], most(1, truncated(sides[0] // 3 * strength))

    def centre(_: Number) -> Any:
        return asarray([step.py.randint(at - side // 2, at + side // 2) for at, side in zip(middle, sides)])

    for _ in range(_FOG_REGIONS):
        count = truncated(sides[0] * sides[1] / (patch * patch) * strength * 10)
        centres.append(vmap(centre, count * ((sides[0] > patch) & (sides[1] > patch))).reshape(-1, 2))
        sides = [truncated(side * (1 - 0.1)) for side in sides]
    return np.concatenate(centres)


@transform("RandomFog")
def random_fog(step: Step, alpha_coef: float, fog_coef_range: Range) -> Change:
    """Each white disc is blended in alike, so a pixel's result follows from its level and how many discs cover it."""
    strength, shorter = step.uniform(fog_coef_range), least(*step.size)
    centres, widest = _fog_centres(step, strength), most(2, truncated(shorter * 0.1 * strength))
    radii = vmap(lambda _: step.rng.integers(most(1, widest // 2), widest), centres.shape[0])
    canvas = spans.Canvas(*step.size[::-1])
    depth = np.minimum(
        spans.layers(spans.discs(tuple(asarray(centres, INT).T), asarray(radii, INT)[:, None], canvas), canvas),
        LEVELS - 1,
    )
    levels, share = asarray(numpy.arange(LEVELS, dtype=BYTE)[None]), alpha_coef * strength
    once = call(cv2.addWeighted, np.full_like(levels, 255), share, levels, 1 - share, 0)[0]
    _, tables = scan(LEVELS, [levels[0]], lambda _, table: ([take_along(once, table)], table))  # by then no level rises

    @on_bytes
    def change(x: Array) -> Any:
        require_channels(x, 3)
        size = most(3, shorter // 30) | 1
        return call(cv2.GaussianBlur, take_along(tables.reshape(-1), depth[..., None] * LEVELS + x), (size, size), 0)

    return change


@transform("RandomGravel")
def random_gravel(step: Step, gravel_roi: tuple[float, float, float, float], number_of_patches: int) -> Change:
    height, width = step.size
    left, top, right, bottom = (truncated(share * side) for share, side in zip(gravel_roi, (width, height) * 2))

    def with_patch(lights: Any) -> Any:
        """`lights` is -1 where there is no stone. A later stone covers an earlier one."""
        wide, tall = (step.py.randint(side // 10, side // 5) for side in (right - left, bottom - top))
        column, row = step.py.randint(left, right - wide), step.py.randint(top, bottom - tall)

        def with_stone(done: Number, lights: Any) -> tuple[Number, Any]:
            x, y, reach = (
                step.py.randint(column, column + wide),
                step.py.randint(row, row + tall),
                step.py.randint(1, 3),
            )
            rows = slice(most(y - reach, 0), least(y + reach, height - 1))
            lights = lights.copy()
            lights[rows, most(x - reach, 0) : least(x + reach, width - 1)] = step.py.randint(0, 255)
            return done + 1, lights

        return repeat_while(lambda done, _: done < wide * tall // 100, with_stone, (0, lights))[1]

    stones = np.full(step.size, -1, INT32)
    for _ in range(number_of_patches):
        stones = with_patch(stones)

    @on_bytes
    def change(x: Array) -> Any:
        require_channels(x, 3)
        hue, light, saturation = call(cv2.split, converted(x, cv2.COLOR_RGB2HLS))
        light = np.where(stones < 0, light, asarray(stones, BYTE))
        return converted(call(cv2.merge, [hue, light, saturation]), cv2.COLOR_HLS2RGB)

    return change
