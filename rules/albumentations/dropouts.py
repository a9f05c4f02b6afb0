"""Holes, and dropped pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import INT, Array, DType, asarray, call, cond, np, repeat_while, require
from np2tf.ruleapi.toolkit import constant_of, index_range
from np2tf_rules.albumentations.boxes import Boxes
from np2tf_rules.albumentations.distortions import cell_sizes
from np2tf_rules.albumentations.images import Fill, channels, over_channels, require_usual, white
from np2tf_rules.albumentations.keypoints import Keypoints
from np2tf_rules.albumentations.rows import Size, extent
from np2tf_rules.albumentations.scalars import Counts, Number, Range, least, most, pick, rounded
from np2tf_rules.albumentations.steps import Effect, Step, transform, unchanged
from np2tf_rules.cv2.arguments import BYTE, INT32, SINGLE
from np2tf_rules.numpy.random.values import python_scalar

_LIMITS = "no inpainting; boxes only with `check_each_transform`"
_MOST_BITS = 31


def _between(side: Number, starts: Any, stops: Any) -> Any:
    """For each span, which positions are in it."""
    return (index_range(side) >= starts[:, None]) & (index_range(side) < stops[:, None])


@dataclass(frozen=True)
class _Holes:
    """Vectors with an entry for each hole that there can be. Only the first `count` are there."""

    count: Number
    top: Any
    left: Any
    height: Any
    width: Any

    @property
    def _is_there(self) -> Any:
        return (index_range(self.top.shape[0]) < self.count)[:, None]

    def mask(self, size: Size) -> Any:
        rows = _between(size[0], self.top, self.top + self.height) & self._is_there
        columns = _between(size[1], self.left, self.left + self.width)
        if not constant_of(rows.shape[0] <= _MOST_BITS):
            return asarray(rows.T, SINGLE) @ asarray(columns, SINGLE) > 0
        bits = 1 << numpy.arange(rows.shape[0], dtype=INT32)[:, None]  # one for each hole, so a pixel needs one test
        return ((rows * bits).sum(axis=0, dtype=INT32)[:, None] & (columns * bits).sum(axis=0, dtype=INT32)) != 0

    def cover(self, points: Keypoints) -> Any:
        start, size = np.stack([self.left, self.top], axis=1), np.stack([self.width, self.height], axis=1)
        inside = (points.xy >= start[:, None]) & (points.xy < (start + size)[:, None])
        return (inside.all(axis=2) & self._is_there).any(axis=0)


def _levels(rng: Any, dtype: DType, shape: tuple[Number, ...]) -> Array:
    top = white(dtype)
    return asarray(rng.uniform(0, top, shape) if dtype.kind == "f" else rng.integers(0, top + 1, shape, dtype), dtype)


def _filled(x: Array, holes: _Holes, fill: Fill | str, seed: object) -> Any:
    if not isinstance(fill, str):
        colour = numpy.array(fill, x.dtype)
        if colour.size != channels(x) and colour.ndim:
            raise ValueError("the fill must be one number, or one for each channel")
        return np.where(over_channels(holes.mask(x.shape[:2]), x), colour, x)
    if not fill.startswith("random"):
        raise NotImplementedError("filling holes by inpainting")
    rng = call(numpy.random.default_rng, seed)

    def fill_hole(k: Number, image: Any) -> tuple[Number, Any]:
        top, left, height, width = (each[k] for each in (holes.top, holes.left, holes.height, holes.width))
        shape = (1,) if fill == "random_uniform" else (height, width)
        image = image.copy()
        image[top : top + height, left : left + width] = _levels(rng, x.dtype, (*shape, *x.shape[2:]))
        return k + 1, image

    return repeat_while(lambda k, _: k < holes.count, fill_hole, (0, x))[1]


def _uncovered(boxes: Boxes, holes: _Holes, size: Size, rules: Any) -> Boxes:
    """Each shrinks to the whole pixels of it that show, and is dropped if those are too few."""
    if not rules.check_each_transform:
        raise NotImplementedError("holes in boxes without `check_each_transform`")
    left, top, right, bottom = asarray(boxes.pixels(size), INT).T
    rows, columns = _between(size[0], top, bottom), _between(size[1], left, right)
    shows = asarray(~holes.mask(size), SINGLE)
    by_row, by_column = (asarray(columns, SINGLE) @ shows.T) * rows, (asarray(rows, SINGLE) @ shows) * columns
    area = asarray(by_row, INT).sum(axis=1)
    enough = (area > 0) & (area >= rules.min_area) & (area / ((right - left) * (bottom - top)) >= rules.min_visibility)
    (left, right), (top, bottom) = extent(by_column > 0), extent(by_row > 0)
    return boxes.at(np.stack([left, top, right + 1, bottom + 1], axis=1), size).only(enough)


def _cutting(step: Step, holes: _Holes, fill: Fill | str, fill_mask: Fill) -> Effect:
    seed = step.seed()

    def boxes(found: Boxes) -> Any:
        rules = step.rules_for("bboxes")
        return cond(holes.count > 0, lambda: _uncovered(found, holes, step.size, rules), lambda: found)

    return Effect(
        lambda x: _filled(x, holes, fill, seed),
        unchanged if fill_mask is None else lambda x: _filled(x, holes, fill_mask, seed),
        boxes,
        lambda points: points.only(~holes.cover(points)) if step.rules_for("keypoints").remove_invisible else points,
    )


@transform("CoarseDropout", limits=_LIMITS)
def coarse_dropout(
    step: Step,
    num_holes_range: Counts,
    hole_height_range: Range,
    hole_width_range: Range,
    fill: Fill | str,
    fill_mask: Fill,
) -> Effect:
    count, room = step.randint(num_holes_range), num_holes_range[1]

    def lengths(side: Number, limits: Range) -> Any:
        if hole_height_range[1] < 1:  # shares of the image
            return asarray(side * step.rng.uniform(*limits, room), INT)
        return step.rng.integers(int(limits[0]), least(int(limits[1]), side) + 1, room)

    sizes = list(map(lengths, step.size, (hole_height_range, hole_width_range)))
    starts = [step.rng.integers(0, side - own + 1, room) for side, own in zip(step.size, sizes)]
    return _cutting(step, _Holes(count, *starts, *sizes), fill, fill_mask)


@transform("Erasing", limits=_LIMITS)
def erasing(step: Step, scale: Range, ratio: Range, fill: Fill | str, fill_mask: Fill) -> Effect:
    rows, columns = step.size
    smallest = rows * columns * scale[0]
    largest = least(rows * columns * scale[1], ratio[0] * rows * rows, columns * columns / ratio[1])
    require(smallest <= largest, "no hole of Erasing's least area fits this image", TypeError)
    area = step.py.uniform(smallest, largest)
    aspect = step.py.uniform(most(ratio[0], area / (rows * rows)), least(ratio[1], columns * columns / area))
    sizes = rounded(np.sqrt(area / aspect)), rounded(np.sqrt(area * aspect))
    starts = [step.py.randint(0, side - own) for side, own in zip(step.size, sizes)]
    return _cutting(step, _Holes(1, *(asarray([value]) for value in (*starts, *sizes))), fill, fill_mask)


@transform("GridDropout", limits=_LIMITS)
def grid_dropout(
    step: Step,
    ratio: float,
    random_offset: bool,
    unit_size_range: Counts | None,
    holes_number_xy: Counts | None,
    shift_xy: Counts,
    fill: Fill | str,
    fill_mask: Fill,
) -> Effect:
    grid: Sequence[Number] | None = holes_number_xy
    if not grid and unit_size_range:
        require(unit_size_range[1] <= least(*step.size), "the grid's unit must fit in the image")
        unit = python_scalar(step.rng.integers(*unit_size_range))
        grid = [side // unit for side in step.size]
    grid = grid or [side // most(2, side // 10) for side in step.size]
    cells = [cell_sizes(step, side, count) for side, count in zip(step.size, grid)]
    tile = index_range(grid[0] * grid[1])
    starts, sizes = [], []
    for side, own, which, shift in zip(step.size, cells, (tile // grid[1], tile % grid[1]), shift_xy[::-1]):
        size = asarray(np.clip(own * ratio, 1, own - 1), INT)[which]
        offset = step.rng.integers(0, own[which] - size + 1) if random_offset else shift
        starts.append(np.clip((np.cumsum(own) - own)[which] + offset, 0, side - size))
        sizes.append(size)
    return _cutting(step, _Holes(tile.shape[0], *starts, *sizes), fill, fill_mask)


def _strips(step: Step, counts: Counts, lengths: Counts, side: Number) -> tuple[Number, list[tuple[Number, Number]]]:
    """How many there are, and the start and the length of each that there can be."""
    require(lengths[1] <= side, "a mask must not be longer than the image")

    def strip() -> tuple[Number, Number]:
        length = step.randint(lengths)
        return step.py.randint(0, side - length), length

    count = step.randint(counts)
    return count, [cond(k < count, strip, lambda: (0, 0)) for k in range(counts[1])]


@transform(
    "XYMasking TimeMasking FrequencyMasking",
    unread="time_mask_param freq_mask_param",
    limits=f"the fill is not random; {_LIMITS}",
)
def xy_masking(
    step: Step,
    num_masks_x: Counts,
    num_masks_y: Counts,
    mask_x_length: Counts,
    mask_y_length: Counts,
    fill: Fill | str,
    fill_mask: Fill,
) -> Effect:
    if isinstance(fill, str):
        raise NotImplementedError(f"XYMasking with the fill {fill!r}")
    height, width = step.size
    across, upright = _strips(step, num_masks_x, mask_x_length, width)
    down, level = _strips(step, num_masks_y, mask_y_length, height)
    holes = [(0, start, height, length) for start, length in upright] + [
        (start, 0, length, width) for start, length in level
    ]
    count = pick(across + down > 0, len(holes), 0)  # a strip that is not there has no area
    return _cutting(step, _Holes(count, *asarray(holes, INT).reshape(-1, 4).T), fill, fill_mask)


@transform("PixelDropout", limits="boxes only with `per_channel`")
def pixel_dropout(
    step: Step, dropout_prob: float, per_channel: bool, drop_value: Fill, mask_drop_value: Fill
) -> Effect:
    def dropping(model: Array, value: object) -> Any:
        is_dropped = step.rng.random(model.shape if per_channel else model.shape[:2]) < dropout_prob
        if value is None:
            require_usual(model)
            count = channels(model)
            value = step.rng.integers(0, 255, count, BYTE) if model.dtype == BYTE else step.rng.uniform(0, 1, count)
        colour = asarray(value, model.dtype).reshape(-1)
        is_dropped = is_dropped if per_channel else over_channels(is_dropped, model)
        return lambda x: np.where(is_dropped, colour if model.ndim == 3 else colour[0], x)

    image, mask = dropping(step.image, drop_value), unchanged
    if mask_drop_value is not None and step.target("masks") is not None:
        raise NotImplementedError("`mask_drop_value` with `masks`")
    if mask_drop_value is not None and step.target("mask") is not None:
        mask = dropping(asarray(step.target("mask")), mask_drop_value)
    return Effect(image, mask, unchanged if per_channel else None, unchanged)
