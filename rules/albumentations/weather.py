"""Shadows and snow."""

from __future__ import annotations

from typing import Any

import cv2
import numpy

from np2tf.ruleapi import Array, asarray, call, cond, np
from np2tf_rules.albumentations.images import clipped, converted, looked_up, on_bytes, over_channels, require_channels
from np2tf_rules.albumentations.scalars import Counts, Range, truncated
from np2tf_rules.albumentations.steps import Change, Step, transform
from np2tf_rules.cv2.arguments import BYTE, INT32, SINGLE
from np2tf_rules.cv2.levels import LEVELS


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
    def change(x: Array) -> Any:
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
