"""Resizing and padding."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import cv2

from np2tf.ruleapi import Array, asarray
from np2tf.ruleapi.toolkit import constant_of, larger_size, smaller_size
from np2tf_rules.albumentations.images import Fill, every_channel, opencv, resized
from np2tf_rules.albumentations.rows import Margins, Size
from np2tf_rules.albumentations.scalars import Number, Range, least, most, rounded, truncated
from np2tf_rules.albumentations.steps import Effect, Step, transform, unchanged
from np2tf_rules.numpy.random.values import python_scalar

_CORNERS = {"top_left": (0, 0), "top_right": (0, 1), "bottom_left": (1, 0), "bottom_right": (1, 1)}


def resizing(
    size_for: Callable[[Size], Size],
    zoom: Sequence[Number],
    interpolations: tuple[int, int],
    area_for: str | None = None,
    shrinks: Callable[[Array], Any] | None = None,
) -> Effect:
    """`zoom` is what keypoints are multiplied by. `area_for` names the targets that are averaged if they shrink."""

    def change(role: str, interpolation: int) -> Callable[[Array], Any]:
        def resize(x: Array) -> Any:
            size = size_for(x.shape[:2])
            is_smaller = shrinks or (lambda _: (size[0] < x.shape[0]) | (size[1] < x.shape[1]))
            return resized(x, size, cv2.INTER_AREA if role in (area_for or "") and is_smaller(x) else interpolation)

        return resize

    image, mask = map(change, ("image", "mask"), interpolations)
    return Effect(image, mask, unchanged, lambda points: points.zoomed(*zoom))


@transform("Resize")
def resize(
    step: Step, height: int, width: int, interpolation: int, mask_interpolation: int, area_for_downscale: str | None
) -> Effect:
    zoom = width / step.size[1], height / step.size[0]
    return resizing(lambda _: (height, width), zoom, (interpolation, mask_interpolation), area_for_downscale)


@transform("RandomScale")
def random_scale(
    step: Step, scale_limit: Range, interpolation: int, mask_interpolation: int, area_for_downscale: str | None
) -> Effect:
    zoom = step.uniform(scale_limit) + 1.0

    def size_for(size: Size) -> Size:
        return [truncated(side * zoom) for side in size]

    return resizing(size_for, (zoom, zoom), (interpolation, mask_interpolation), area_for_downscale, lambda _: zoom < 1)


def _max_size_recipe(name: str, fits_inside: bool) -> None:
    @transform(name, frames=True)
    def fit(
        step: Step,
        max_size: int | Sequence[int] | None,
        max_size_hw: tuple[int | None, int | None],
        interpolation: int,
        mask_interpolation: int,
        area_for_downscale: str | None,
    ) -> Effect:
        wanted: Number = max_size
        if isinstance(max_size, Sequence):
            wanted = python_scalar(asarray(max_size)[step.py.randrange(len(max_size))])
        bounds = max_size_hw if wanted is None else (wanted, wanted)
        zooms = [bound / side for bound, side in zip(bounds, step.size) if bound is not None]
        zoom = (least if fits_inside else most)(zooms[0], zooms[-1])

        def size_for(size: Size) -> Size:
            sides = [larger_size(rounded(side * zoom), 1) for side in size]
            if not all(constant_of(own == first) for own, first in zip(size, step.size)):
                return sides
            # Stating the bound that holds anyway gives a pad or a crop after this a static size.
            limited = smaller_size if fits_inside else larger_size
            return [side if bound is None else limited(side, bound) for side, bound in zip(sides, bounds)]

        interpolations = interpolation, mask_interpolation
        return resizing(size_for, (zoom, zoom), interpolations, area_for_downscale, lambda _: zoom < 1)


_max_size_recipe("LongestMaxSize", fits_inside=True)
_max_size_recipe("SmallestMaxSize", fits_inside=False)


def bordering(size: Size, margins: Margins, border: int, fill: Fill, fill_mask: Fill) -> Effect:
    def pad(x: Array, value: Fill) -> Any:
        return opencv(cv2.copyMakeBorder, x, *margins, border, value=every_channel(value))

    return Effect(
        lambda x: pad(x, fill),
        lambda x: pad(x, fill_mask),
        lambda boxes: boxes.padded(size, margins, border),
        lambda points: points.padded(size, margins, border),
    )


def placed(step: Step, missing: Size, position: str) -> Margins:
    """The margins that add this many rows and columns."""
    if position == "random":
        top, left = (step.py.randint(0, extra) for extra in missing)
    elif position == "center":
        top, left = (extra // 2 for extra in missing)
    else:
        top, left = (extra * is_last for extra, is_last in zip(missing, _CORNERS[position]))
    return top, missing[0] - top, left, missing[1] - left


@transform("Pad")
def pad(step: Step, padding: int | Sequence[int], border_mode: int, fill: Fill, fill_mask: Fill) -> Effect:
    left, top, right, bottom = ([padding] * 4 if isinstance(padding, int) else [*padding, *padding])[:4]
    return bordering(step.size, (top, bottom, left, right), border_mode, fill, fill_mask)


@transform("PadIfNeeded", unread="padding")
def pad_if_needed(
    step: Step,
    min_height: int | None,
    min_width: int | None,
    pad_height_divisor: int,
    pad_width_divisor: int,
    position: str,
    border_mode: int,
    fill: Fill,
    fill_mask: Fill,
) -> Effect:
    wishes = zip(step.size, (min_height, min_width), (pad_height_divisor, pad_width_divisor))
    wanted = [side + -side % divisor if floor is None else larger_size(side, floor) for side, floor, divisor in wishes]
    missing = [new - side for new, side in zip(wanted, step.size)]
    return bordering(step.size, placed(step, missing, position), border_mode, fill, fill_mask)
