"""Crops, with the padding before them or the resize after them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, Array, asarray, call, cond, np, repeat_while, require
from np2tf.ruleapi.toolkit import constant_of, larger_size, slice_along, smaller_size
from np2tf_rules.albumentations.boxes import Boxes, twice
from np2tf_rules.albumentations.images import Fill, resized
from np2tf_rules.albumentations.resizes import bordering, placed, resizing
from np2tf_rules.albumentations.rows import Size
from np2tf_rules.albumentations.scalars import Counts, Number, Range, most, pick, rounded, truncated
from np2tf_rules.albumentations.steps import Effect, Step, transform
from np2tf_rules.cv2.arguments import SINGLE
from np2tf_rules.numpy.random.values import python_scalar

Window = Sequence[Number]  # top, left, height and width
_ATTEMPTS = 10


def cropping(size: Size, window: Window) -> Effect:
    top, left, height, width = window

    def crop(x: Array) -> Array:
        result = x
        for axis, (start, length) in enumerate([(top, height), (left, width)]):
            fits = (length > 0) & (start >= 0) & (start + length <= x.shape[axis])
            require(fits, "the crop is empty, or reaches outside the image")
            result = slice_along(result, start, larger_size(length, 1), axis)
        return result if constant_of(width < x.shape[1]) else x.maybe_viewed(result.ir)  # whole rows are not copied

    return Effect(
        crop,
        None,
        lambda boxes: boxes.cropped(size, top, left, (height, width)),
        lambda points: points.shifted(-left, -top),
    )


def _resized_crop(
    step: Step, window: Window, size: Size, interpolations: tuple[int, int], area_for: str | None = None
) -> Effect:
    zoom = size[1] / window[3], size[0] / window[2]
    resize = resizing(lambda _: size, zoom, interpolations, area_for)
    if area_for == "image_mask":  # here masks are averaged whether or not they shrink
        resize = replace(resize, mask=lambda x: resized(x, size, cv2.INTER_AREA))
    return cropping(step.size, window).then(resize)


def _anywhere(step: Step, size: Size, wanted: Size) -> Window:
    sides = [smaller_size(new, side) for new, side in zip(wanted, size)]
    return [*(_start(step.py.random(), side - new) for new, side in zip(sides, size)), *sides]


def _start(share: Number, room: Number) -> Number:
    return larger_size(smaller_size(truncated((room + 1) * share), room), 0)


def _central(size: Size, wanted: Size) -> Window:
    return [*((side - new) // 2 for new, side in zip(wanted, size)), *wanted]


def _fixed_crop_recipe(name: str, is_random: bool) -> None:
    @transform(name, frames=True)
    def fixed_crop(
        step: Step,
        height: int,
        width: int,
        pad_if_needed: bool,
        pad_position: str,
        border_mode: int,
        fill: Fill,
        fill_mask: Fill,
    ) -> Effect:
        size, wanted = step.size, (height, width)
        is_small = (size[0] < height) | (size[1] < width)
        before = None
        if not pad_if_needed:
            require(np.logical_not(is_small), "the crop is larger than the image")
        elif constant_of(is_small) is None or constant_of(is_small):
            if step.target("images") is not None:
                raise NotImplementedError("`pad_if_needed` on `images`")
            missing = [larger_size(new - side, 0) for new, side in zip(wanted, size)]
            margins = cond(is_small, lambda: placed(step, missing, pad_position), lambda: (0, 0, 0, 0))
            before = bordering(size, margins, border_mode, fill, fill_mask)
            size = size[0] + missing[0], size[1] + missing[1]
        starts = (_anywhere(step, size, wanted) if is_random else _central(size, wanted))[:2]
        crop = cropping(size, [*starts, *wanted])
        return before.then(crop) if before else crop


_fixed_crop_recipe("RandomCrop", is_random=True)
_fixed_crop_recipe("CenterCrop", is_random=False)


@transform("Crop", unread="pad_position border_mode fill fill_mask", limits="no padding", frames=True)
def crop(step: Step, x_min: int, y_min: int, x_max: int, y_max: int, pad_if_needed: bool) -> Effect:
    if pad_if_needed:
        fits = (step.size[0] >= y_max) & (step.size[1] >= x_max)
        require(fits, "a Crop that pads the image; put PadIfNeeded before it", NotImplementedError)
    return cropping(step.size, (y_min, x_min, y_max - y_min, x_max - x_min))


@transform("RandomCropFromBorders", frames=True)
def crop_from_borders(step: Step, crop_left: float, crop_right: float, crop_top: float, crop_bottom: float) -> Effect:
    def span(side: Number, before: float, after: float) -> tuple[Number, Number]:
        start = step.py.randint(0, truncated(before * side))
        return start, step.py.randint(most(start + 1, truncated((1 - after) * side)), side) - start

    (left, width), (top, height) = span(step.size[1], crop_left, crop_right), span(step.size[0], crop_top, crop_bottom)
    return cropping(step.size, (top, left, height, width))


@transform("CropNonEmptyMaskIfExists", limits="with `mask`, not `masks`", frames=True)
def crop_non_empty(
    step: Step, height: int, width: int, ignore_values: list[int] | None, ignore_channels: list[int] | None
) -> Effect:
    if step.target("mask") is None:
        raise NotImplementedError("CropNonEmptyMaskIfExists without `mask`")
    mask = asarray(step.target("mask"))
    mask = mask if ignore_values is None else np.where(np.isin(mask, ignore_values), 0, mask)
    if mask.ndim == 3 and ignore_channels is not None:
        mask = mask[..., [k for k in range(mask.shape[2]) if k not in ignore_channels]]
    rooms = mask.shape[0] - height, mask.shape[1] - width
    require((rooms[0] >= 0) & (rooms[1] >= 0), "the crop is larger than the mask")
    marked = (mask.sum(axis=2) if mask.ndim == 3 else mask) != 0

    def around_a_mark() -> tuple[Number, Number]:
        totals = np.cumsum(marked.sum(axis=1))
        rank = step.py.randrange(totals[-1])
        row = np.argmax(totals > rank)
        column = np.argmax(np.cumsum(marked[row]) > rank - (totals[row] - marked[row].sum()))
        left = python_scalar(column) - step.py.randint(0, width - 1)
        return left, python_scalar(row) - step.py.randint(0, height - 1)

    left, top = cond(marked.any(), around_a_mark, lambda: (step.py.randint(0, rooms[1]), step.py.randint(0, rooms[0])))
    starts = [larger_size(smaller_size(start, room), 0) for start, room in zip((top, left), rooms)]
    return cropping(step.size, (*starts, height, width))


@transform("RandomSizedCrop", frames=True)
def random_sized_crop(
    step: Step,
    min_max_height: Counts,
    w2h_ratio: float,
    size: Counts,
    interpolation: int,
    mask_interpolation: int,
    area_for_downscale: str | None,
) -> Effect:
    height = step.randint(min_max_height)
    window = _anywhere(step, step.size, (height, truncated(height * w2h_ratio)))
    return _resized_crop(step, window, size, (interpolation, mask_interpolation), area_for_downscale)


@transform("RandomResizedCrop", frames=True)
def random_resized_crop(
    step: Step,
    size: Counts,
    scale: Range,
    ratio: Range,
    interpolation: int,
    mask_interpolation: int,
    area_for_downscale: str | None,
) -> Effect:
    rows, columns = step.size

    def fits(height: Number, width: Number) -> Any:
        return (height > 0) & (height <= rows) & (width > 0) & (width <= columns)

    def attempt(count: Number, *_: Number) -> tuple[Number, ...]:
        area = step.py.uniform(scale[0] * (rows * columns), scale[1] * (rows * columns))
        aspect = np.exp(step.uniform((math.log(ratio[0]), math.log(ratio[1]))))
        return count + 1, rounded(np.sqrt(area / aspect)), rounded(np.sqrt(area * aspect))

    def largest() -> Window:
        height = pick(columns / rows < ratio[0], rounded(columns / ratio[0]), rows)
        return _central(step.size, (height, pick(columns / rows > ratio[1], rounded(rows * ratio[1]), columns)))

    _, *sides = repeat_while(lambda n, *sides: (n < _ATTEMPTS) & np.logical_not(fits(*sides)), attempt, (0, 0, 0))
    window = cond(fits(*sides), lambda: tuple(_anywhere(step, step.size, sides)), lambda: tuple(largest()))
    return _resized_crop(
        step, _within(step.size, window), size, (interpolation, mask_interpolation), area_for_downscale
    )


def _within(size: Size, window: Window) -> Window:
    """The same window, with bounds that the compiler can see: a branch hides them."""
    sides = [smaller_size(larger_size(new, 1), side) for new, side in zip(window[2:], size)]
    return [*(larger_size(smaller_size(start, side - new), 0) for start, new, side in zip(window, sides, size)), *sides]


def _around_boxes(step: Step, erosion: float) -> Window:
    boxes, (rows, columns) = step.target("bboxes"), step.size
    if not isinstance(boxes, Boxes):
        raise NotImplementedError("a crop around boxes, without `bboxes` and `bbox_params`")
    corners, kept = asarray(boxes.corners, SINGLE), boxes.kept[:, None]
    low = np.min(np.where(kept, corners[:, :2], numpy.inf), axis=0, initial=numpy.inf)
    high = np.max(np.where(kept, corners[:, 2:], -numpy.inf), axis=0, initial=-numpy.inf)
    count = kept.sum()

    def with_boxes() -> Window:
        lost = np.where(count > 1, (high - low) * erosion * 0.5, 0)
        first = np.clip(low + lost, 0, 1)
        last = np.clip(high - lost, first, 1)
        left, top = (truncated(first[k] * step.py.random() * side) for k, side in enumerate((columns, rows)))
        right, bottom = (
            truncated((last[k] + (1 - last[k]) * step.py.random()) * side) for k, side in enumerate((columns, rows))
        )
        return top, left, bottom - top, right - left

    def without() -> Window:
        shortest = truncated(rows * (1.0 - erosion))
        height = cond(shortest >= rows, lambda: rows, lambda: step.py.randint(shortest, rows))
        return tuple(_anywhere(step, step.size, (height, truncated(height * columns / rows))))

    return cond(erosion < 1 and count > 0, with_boxes, without)  # type: ignore[no-any-return]


@transform("BBoxSafeRandomCrop", frames=True)
def box_safe_crop(step: Step, erosion_rate: float) -> Effect:
    return cropping(step.size, _around_boxes(step, erosion_rate))


@transform("RandomSizedBBoxSafeCrop")
def sized_box_safe_crop(
    step: Step, height: int, width: int, erosion_rate: float, interpolation: int, mask_interpolation: int
) -> Effect:
    return _resized_crop(step, _around_boxes(step, erosion_rate), (height, width), (interpolation, mask_interpolation))


@transform("AtLeastOneBBoxRandomCrop", frames=True)
def crop_on_a_box(step: Step, height: int, width: int, erosion_factor: float) -> Effect:
    boxes, (rows, columns) = step.target("bboxes"), step.size
    if not isinstance(boxes, Boxes):
        raise NotImplementedError("a crop around a box, without `bboxes` and `bbox_params`")
    require((rows >= height) & (columns >= width), "the crop is larger than the image")
    wanted, count = numpy.array([width, height]), python_scalar(boxes.kept.sum())
    room = asarray([columns - width, rows - height], FLOAT)

    def starts_that_meet_a_box() -> tuple[Any, Any]:
        box = boxes.pixels(step.size)[np.argmax(np.cumsum(boxes.kept) > step.py.choice(call(range, count)))]
        shown = (box[2:] - box[:2]) * (1.0 - erosion_factor)
        return np.clip(box[:2] + shown - wanted, 0, room), np.clip(box[2:] - shown, 0, room)

    first, last = cond(count > 0, starts_that_meet_a_box, lambda: (np.zeros(2), room))
    left, top = (truncated(step.py.uniform(first[k], last[k])) for k in range(2))
    return cropping(step.size, (top, left, height, width))


def _amounts(given: Any, is_independent: bool, draw: Any) -> list[Number]:
    """For the top, right, bottom and left."""
    if not isinstance(given, Sequence):
        return [given] * 4
    if len(given) == 2:
        return [draw(*given) for _ in range(4)] if is_independent else [draw(*given)] * 4
    if any(isinstance(side, Sequence) and len(side) != 2 for side in given):
        raise NotImplementedError("CropAndPad with a list of amounts to choose from")
    return [draw(*side) if isinstance(side, Sequence) else side for side in given]


@transform("CropAndPad", limits="one number for each fill; something of the image must be left")
def crop_and_pad(
    step: Step,
    px: object,
    percent: object,
    keep_size: bool,
    sample_independently: bool,
    interpolation: int,
    mask_interpolation: int,
    border_mode: int,
    fill: Fill,
    fill_mask: Fill,
) -> Effect:
    if isinstance(fill, Sequence) or isinstance(fill_mask, Sequence):
        raise NotImplementedError("CropAndPad with a fill that is drawn")
    rows, columns = step.size
    if px is None:
        shares = _amounts(percent, sample_independently, step.py.uniform)
        top, right, bottom, left = (truncated(share * side) for share, side in zip(shares, (rows, columns) * 2))
    else:
        top, right, bottom, left = _amounts(px, sample_independently, step.py.randrange)
    margins = [larger_size(amount, 0) for amount in (top, bottom, left, right)]
    size = rows + top + bottom, columns + left + right
    kept = size[0] - margins[0] - margins[1], size[1] - margins[2] - margins[3]
    require((kept[0] > 0) & (kept[1] > 0), "CropAndPad would leave nothing of the image", NotImplementedError)
    pixels = cropping(step.size, (larger_size(-top, 0), larger_size(-left, 0), *kept))
    pixels = pixels.then(bordering(kept, margins, border_mode, fill, fill_mask))
    effect = Effect(  # the border gets no reflections of boxes or keypoints
        pixels.image,
        pixels.mask,
        lambda boxes: boxes.at(boxes.pixels(step.size) + twice(left, top), size),
        lambda points: points.shifted(left, top),
    )
    zoom = columns / size[1], rows / size[0]
    return (
        effect.then(resizing(lambda _: (rows, columns), zoom, (interpolation, mask_interpolation)))
        if keep_size
        else effect
    )
