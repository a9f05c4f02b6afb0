"""Transforms that move each pixel by a map of their own, and others that rearrange an image's parts."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, asarray, call, np, require
from np2tf.ruleapi.toolkit import broadcast_sizes, index_range, reshape_to, take_along
from np2tf_rules.albumentations.boxes import Boxes
from np2tf_rules.albumentations.images import Fill, on_bytes, opencv, require_channels, shaped_like
from np2tf_rules.albumentations.keypoints import Keypoints
from np2tf_rules.albumentations.rows import Size, extent
from np2tf_rules.albumentations.scalars import Counts, Number, Range, least, pick
from np2tf_rules.albumentations.steps import Change, Effect, Step, transform, unchanged
from np2tf_rules.cv2.arguments import INT32, SINGLE

Maps = tuple[Any, Any]  # for each pixel of the output, the column and the row that it is read from
_SAMPLING = ("interpolation", "mask_interpolation", "border_mode", "fill", "fill_mask", "keypoint_remapping_method")


def _grid(size: Size, dtype: object = SINGLE) -> Maps:
    return asarray(index_range(size[1]), dtype), asarray(index_range(size[0]), dtype)[:, None]


def _boxes_through(sources: object, boxes: Boxes, size: Size) -> Boxes:
    """The extent of the pixels that come from each box. If there are none, it stays. `sources` is -1 outside."""
    pixels = boxes.pixels(size)
    ends = asarray(np.clip(np.rint(pixels), 0, asarray([size[1] - 1, size[0] - 1] * 2)), INT32)[:, None, None]
    inside = ((sources >= ends[..., :2]) & (sources <= ends[..., 2:])).all(axis=3)
    (left, right), (top, bottom) = extent(inside.any(axis=1)), extent(inside.any(axis=2))
    is_seen = inside.any(axis=(1, 2))[:, None]
    return boxes.at(np.where(is_seen, np.stack([left, top, right, bottom], axis=1), pixels), size)


def _keypoints_through(sources: object, points: Keypoints, size: Size) -> Keypoints:
    """The first pixel that comes from a small cross at each keypoint. Later crosses cover earlier ones."""
    places = asarray(np.rint(points.xy), INT32)
    is_drawn = ((places >= 0) & (places < asarray(size[::-1]))).all(axis=1)
    is_drawn = is_drawn if points.kept is None else is_drawn & points.kept
    sources, numbers = (
        reshape_to(sources, size[0] * size[1], 2),
        asarray(index_range(places.shape[0]), INT32)[:, None] + 1,
    )
    covers = (np.abs(sources - places[:, None]).sum(axis=2) <= 1) & is_drawn[:, None] & (sources[:, 0] >= 0)
    shows = np.max(np.where(covers, numbers, 0), axis=0, initial=0) == numbers
    first = np.argmax(shows, axis=1)
    return points.astype(FLOAT).at(np.stack([first % size[1], first // size[1]], axis=1)).only(shows.any(axis=1))


def _remapping(
    size: Size,
    maps: Maps,
    interpolation: int,
    mask_interpolation: int,
    border: int,
    fill: Fill,
    fill_mask: Fill,
    method: str,
) -> Effect:
    pairs = np.stack([broadcast_sizes(np.atleast_2d(asarray(plane, SINGLE)), *size) for plane in maps], axis=-1)

    def remap(x: Array, flags: int, value: Fill) -> Any:
        return opencv(cv2.remap, x, pairs, None, flags, borderMode=border, borderValue=value)

    def sources() -> Any:
        places = np.stack(np.broadcast_arrays(*_grid(size)), axis=-1) + 1
        return asarray(call(cv2.remap, places, pairs, None, cv2.INTER_NEAREST), INT32) - 1

    return Effect(
        lambda x: remap(x, interpolation, fill),
        lambda x: remap(x, mask_interpolation, fill_mask),
        lambda boxes: _boxes_through(sources(), boxes, size),
        (lambda points: _keypoints_through(sources(), points, size)) if method == "mask" else None,
    )


def _distortion(name: str) -> Callable[[Callable[..., Maps]], Callable[..., Maps]]:
    """Declare a transform by the function that draws its maps. The attributes that all of them have are added."""

    def declare(draw_maps: Callable[..., Maps]) -> Callable[..., Maps]:
        def recipe(step: Step, *settings: Any) -> Effect:
            own = len(settings) - len(_SAMPLING)
            return _remapping(step.size, draw_maps(step, *settings[:own]), *settings[own:])

        transform(name, also=_SAMPLING, limits="keypoints by the method `mask`")(functools.wraps(draw_maps)(recipe))
        return draw_maps

    return declare


@_distortion("ElasticTransform")
def elastic(
    step: Step, alpha: float, sigma: float, approximate: bool, same_dxdy: bool, noise_distribution: str
) -> Maps:
    (height, width), count = step.size, 1 if same_dxdy else 2
    if noise_distribution == "gaussian":
        noise = step.rng.standard_normal((count, height, width), dtype=SINGLE)
        peak = np.abs(noise).max()
        noise = noise / np.where(peak > 1e-6, peak, 1)
    else:
        noise = asarray(step.rng.uniform(-1, 1, (count, height, width)), SINGLE)
    window, stacked = (
        (17, 17) if approximate else (0, 0),
        reshape_to(noise, count * height, width),
    )  # blurred as one image
    smooth = call(cv2.GaussianBlur, stacked, window, sigma, borderType=cv2.BORDER_REPLICATE)
    shifts, (x, y) = reshape_to(smooth, count, height, width) * alpha, _grid(step.size)
    return x + shifts[0], y + shifts[-1]


def _stretched(side: Number, cells: int, stretches: object, is_normalised: bool) -> Any:
    """Where each pixel along an axis is read from. Each cell has its own stretch, and the last is what is left over."""
    cell, order = side // cells, index_range(cells + 1)
    require(cell > 0, "GridDistortion has more steps than the image has pixels", ZeroDivisionError)
    lengths = np.minimum((order + 1) * cell, side) - order * cell
    if is_normalised:
        stretches = np.where(order == cells, stretches * (lengths / cell), stretches)
        stretches = stretches * (side / cell / stretches.sum())
    ends = np.cumsum(cell * stretches)
    starts = np.concatenate([[0.0], ends[:-1]])
    which, offset = np.minimum(index_range(side) // cell, cells), index_range(side) % cell
    start, end, last = take_along(starts, which), take_along(ends, which), take_along(lengths, which) - 1
    places = np.where((offset == last) & (last > 0), end, offset * ((end - start) / np.maximum(last, 1)) + start)
    return np.where(index_range(side) < (cells + 1) * cell, places, 0)


@_distortion("GridDistortion")
def grid_distortion(step: Step, num_steps: int, distort_limit: Range, normalized: bool) -> Maps:
    across, down = (asarray([1 + step.uniform(distort_limit) for _ in range(num_steps + 1)]) for _ in "xy")
    height, width = step.size
    return _stretched(width, num_steps, across, normalized), _stretched(height, num_steps, down, normalized)[:, None]


def _lens(size: Size, first: Number, second: Number, principal: Size) -> Maps:
    """Radial distortion, for focal lengths equal to the sides. `principal` is the output's centre."""
    x, y = ((place - centre) / side for place, centre, side in zip(_grid(size, FLOAT), principal[::-1], size[::-1]))
    square = x * x + y * y
    factor = 1 + (asarray(second, SINGLE) * square + asarray(first, SINGLE)) * square
    return size[1] * x * factor + size[1] / 2, size[0] * y * factor + size[0] / 2


@_distortion("OpticalDistortion")
def optical_distortion(step: Step, distort_limit: Range, mode: str) -> Maps:
    (height, width), strength = step.size, step.uniform(distort_limit)
    if mode == "camera":
        return _lens(step.size, strength, strength, ((height - 1) / 2, (width - 1) / 2))
    x, y = (place - side / 2 for place, side in zip(_grid(step.size), (width, height)))
    factor = 1 + strength * (x * x + y * y) / ((width / 2) ** 2 + (height / 2) ** 2)
    return x * factor + width / 2, y * factor + height / 2


@_distortion("PiecewiseAffine")
def piecewise_affine(step: Step, scale: Range, nb_rows: Counts, nb_cols: Counts, absolute_scale: bool) -> Maps:
    """Despite its name, a mean of the moved points of a grid, weighted by the inverse square of their distance."""
    (height, width), counts = step.size, [step.randint(limits) for limits in (nb_rows, nb_cols)]
    rows, columns = (max(int(count), 2) for count in counts)
    deviation = step.uniform(scale) * pick(absolute_scale, 1, least(height, width)) / 3
    jitter = asarray(step.rng.normal(0, deviation, (rows, columns, 2)), SINGLE)
    across, down = np.linspace(0, width - 1, columns, dtype=SINGLE), np.linspace(0, height - 1, rows, dtype=SINGLE)
    x, y = _grid(step.size)
    weights = 1 / (np.square(x[:, None, None] - across) + np.square(y[..., None, None] - down[:, None]) + 1e-8)
    weights = weights / weights.sum(axis=(2, 3), keepdims=True)

    def mean(places: object, side: Number) -> Any:
        return np.clip((weights * np.clip(places, 0, side - 1)).sum(axis=(2, 3)), 0, side - 1)

    return mean(across + jitter[..., 1], width), mean(down[:, None] + jitter[..., 0], height)


def _signed_like(value: Number, other: Number, sign: int = 1) -> Number:
    return pick(value * other * sign < 0, -value, value)


@transform("ChromaticAberration")
def chromatic_aberration(
    step: Step, primary_distortion_limit: Range, secondary_distortion_limit: Range, mode: str, interpolation: int
) -> Change:
    limits = (primary_distortion_limit, secondary_distortion_limit)
    red, blue = ([step.uniform(each) for each in limits] for _ in range(2))
    red, blue = ([first, _signed_like(second, first)] for first, second in (red, blue))
    if mode != "random":
        blue = [_signed_like(own, other, 1 if mode == "green_purple" else -1) for own, other in zip(blue, red)]

    @on_bytes
    def change(x: Array) -> Any:
        require_channels(x, 3)

        def distorted(channel: int, strengths: list[Number]) -> Any:
            maps = _lens(x.shape[:2], strengths[0], strengths[1], (x.shape[0] / 2, x.shape[1] / 2))
            singles = (asarray(plane, SINGLE) for plane in maps)
            return call(cv2.remap, x[..., channel], *singles, interpolation, borderMode=cv2.BORDER_REPLICATE)

        return np.stack([distorted(0, red), x[..., 1], distorted(2, blue)], axis=-1)

    return change


def cell_sizes(step: Step, side: Number, count: Number) -> Any:
    """Sizes that add up to `side` and differ by at most 1, in random order."""
    return side // count + asarray(step.rng.permutation(count) < side % count, INT)


@transform("RandomGridShuffle", limits="the image's size must be known; no boxes")
def grid_shuffle(step: Step, grid: Counts) -> Effect:
    size, count = [int(side) for side in step.size], grid[0] * grid[1]
    heights, widths = (cell_sizes(step, side, cells) for side, cells in zip(size, grid))
    # Tiles swap only with others of their size. The library shuffles each such group in the order that it meets them.
    group = (2 * (heights != heights[0])[:, None] + (widths != widths[0])).reshape(-1)
    goes_to = index_range(count)
    for number in (
        2 * tall + wide for tall in range(1 + (size[0] % grid[0] > 0)) for wide in range(1 + (size[1] % grid[1] > 0))
    ):
        is_member = group == number
        members = np.argsort(~is_member, kind="stable")
        order = np.argsort(np.where(index_range(count) < is_member.sum(), step.rng.random(count), 2), kind="stable")
        goes_to = np.where(is_member, members[order][np.maximum(np.cumsum(is_member) - 1, 0)], goes_to)
    tops, lefts = np.cumsum(heights) - heights, np.cumsum(widths) - widths

    def shifts(x: Any, y: Any, destinations: object) -> tuple[Any, Any]:
        column, row = (
            np.maximum((place[..., None] >= starts).sum(axis=-1) - 1, 0) for place, starts in ((x, lefts), (y, tops))
        )
        new = take_along(destinations, row * grid[1] + column)
        return take_along(lefts, new % grid[1]) - take_along(lefts, column), take_along(
            tops, new // grid[1]
        ) - take_along(tops, row)

    def image(x: Array) -> Any:
        columns, rows = _grid(size, INT)
        right, down = shifts(columns, rows, np.argsort(goes_to))
        return take_along(reshape_to(x, size[0] * size[1], *x.shape[2:]), (rows + down) * size[1] + columns + right, 0)

    def keypoints(points: Keypoints) -> Keypoints:
        is_inside = ((points.xy >= 0) & (points.xy < numpy.array(size[::-1]))).all(axis=1, keepdims=True)
        return points.at(points.xy + is_inside * np.stack(shifts(points.xy[:, 0], points.xy[:, 1], goes_to), axis=1))

    return Effect(image, keypoints=keypoints)


@transform("Morphological", limits="no boxes")
def morphological(step: Step, scale: Counts, operation: str) -> Effect:
    kernel, function = (
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, scale),
        cv2.dilate if operation == "dilation" else cv2.erode,
    )
    return Effect(lambda x: shaped_like(x, call(function, x, kernel)), keypoints=unchanged)
