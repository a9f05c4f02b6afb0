"""Which pixels OpenCV's lines and polygons cover, in closed form: as runs of columns in each row of the image.

A point is a pair (x, y) of int64 vectors, so that one call handles many shapes. A fine point counts in 1/65536 pixel.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from np2tf.ruleapi import FLOAT, INT, asarray, np, to_ir
from np2tf.ruleapi.toolkit import index_range, larger_size, reshape_to, slice_along, take_along

Point = tuple[Any, Any]
FINE = 1 << 16
_HALF = FINE // 2
_MOST_COMPARED_RUNS = 4  # in a row; for more, marking their ends is less work than comparing each with every pixel


class Canvas(NamedTuple):
    width: Any
    height: Any

    @property
    def rows(self) -> Any:
        return index_range(self.height)


class Runs(NamedTuple):
    """The first and last columns, as [shapes, rows]. A run is empty if it ends before it starts."""

    first: Any
    last: Any

    def only(self, kept: object) -> Runs:
        return Runs(np.where(kept, self.first, 0), np.where(kept, self.last, -1))


def _marked(columns: Any, weights: object, canvas: Canvas) -> Any:
    """For each pixel, the sum of the weights at or before it in its row. Each is -1, 0 or 1."""
    stride = canvas.width + 1
    marks = np.zeros(canvas.height * stride, numpy.int32)
    places = np.clip(columns, 0, canvas.width) + canvas.rows * stride
    np.add.at(marks, places.reshape(-1), asarray(weights, numpy.int32).reshape(-1))
    most = to_ir(columns.shape[0]).interval[1]
    marks = np.clip(marks, -most, most)  # counts that are known to be small have a faster running sum
    return np.cumsum(slice_along(reshape_to(marks, canvas.height, stride), 0, canvas.width), axis=1, dtype=numpy.int32)


def covered(runs: Sequence[Runs], canvas: Canvas) -> Any:
    """The mask of the pixels that are in any run."""
    first, last = (np.concatenate(ends) for ends in zip(*runs))
    count = first.shape[0]
    if isinstance(count, int) and count <= _MOST_COMPARED_RUNS:
        first, last = (asarray(np.clip(end, -1, canvas.width), numpy.int32)[..., None] for end in (first, last))
        columns = asarray(index_range(canvas.width), numpy.int32)
        return np.any((columns >= first) & (columns <= last), axis=0)
    return layers(Runs(first, last), canvas) > 0


def layers(runs: Runs, canvas: Canvas) -> Any:
    """For each pixel, how many runs it is in."""
    counts = asarray(runs.first <= runs.last, numpy.int32)
    return _marked(np.concatenate([runs.first, runs.last + 1]), np.concatenate([counts, -counts]), canvas)


def nearest(fine: Any) -> Any:
    return (fine + _HALF) // FINE


def _quotient(a: Any, b: Any) -> Any:
    """Rounded towards zero. Nothing depends on what a division by zero gives."""
    return np.sign(a) * np.sign(b) * (abs(a) // np.maximum(abs(b), 1))


def _either(condition: object, yes: Point, no: Point) -> Point:
    return np.where(condition, yes[0], no[0]), np.where(condition, yes[1], no[1])


def _columns(*vectors: Any) -> list[Any]:
    return [vector[:, None] for vector in vectors]


def _clipped(start: Point, end: Point, width: Any, height: Any) -> tuple[Point, Point, Any]:
    """The ends moved into the box, and whether the line meets it. Each move truncates, so their order matters."""
    ends, most = [start, end], (width - 1, height - 1)

    def misses(axis: int) -> Any:
        a, b = ends[0][axis], ends[1][axis]
        return (np.maximum(a, b) < 0) | (np.minimum(a, b) > most[axis])

    meets = ~misses(1)
    for axis in (1, 0):
        meets = meets & ~misses(0)
        for which in (0, 1):
            at, across = ends[which][axis], ends[which][1 - axis]
            run, rise = (asarray(ends[1][k] - ends[0][k], FLOAT) for k in (axis, 1 - axis))
            move = np.where(meets, np.clip(at, 0, most[axis]) - at, 0)
            across = across + asarray(move * rise / np.where(run == 0, 1, run), INT)
            ends[which] = (across, at + move) if axis else (at + move, across)
    return ends[0], ends[1], meets


def _walked(
    is_steep: object, origin: object, steps: object, offset: object, slope: object, unit: object, canvas: Canvas
) -> Runs:
    """Step i of 0..steps is at `origin + i` on the longer axis, and at `(offset + slope * i) // unit` on the other."""
    is_steep, origin, steps, offset, slope, unit = _columns(is_steep, origin, steps, offset, slope, unit)
    step = canvas.rows - origin
    column = (offset + slope * step) // unit
    steep = Runs(column, column).only((step >= 0) & (step <= steps))
    entry = canvas.rows * unit - offset
    low, pace = np.where(slope < 0, 1 - entry - unit, entry), np.maximum(abs(slope), 1)
    is_level = (slope == 0) & (low <= 0) & (low + unit > 0)
    first = origin + np.maximum(-(-low // pace), 0)
    last = origin + np.where(slope == 0, np.where(is_level, steps, -1), np.minimum((low + unit - 1) // pace, steps))
    return Runs(*_either(is_steep, steep, (first, last)))


def _thin_walk(start: Point, end: Point, canvas: Canvas) -> tuple[Any, ...]:
    """As `_walked` takes it. 8-connected lines go from left to right, and at a tie they stay nearer to the left end."""
    start, end, meets = _clipped(start, end, *canvas)
    is_backward = end[0] < start[0]
    (left, left_y), (right, right_y) = _either(is_backward, end, start), _either(is_backward, start, end)
    wide, tall, rises = right - left, abs(right_y - left_y), right_y < left_y
    is_steep, steps = tall > wide, np.maximum(wide, tall)
    half = np.maximum(steps, 1)
    shallow = 2 * half * left_y + half - 1 + rises, 2 * (right_y - left_y)
    steep = 2 * half * np.where(rises, right, left) + half - 1, np.where(rises, -2, 2) * wide
    origin = np.where(is_steep, np.minimum(left_y, right_y), left)
    return is_steep, origin, np.where(meets, steps, -1), *_either(is_steep, steep, shallow), 2 * half


def thin_lines(start: Point, end: Point, canvas: Canvas) -> Runs:
    is_steep, origin, steps, offset, slope, unit = _thin_walk(start, end, canvas)
    return _walked(is_steep, origin, steps, offset, slope, unit, canvas)


def thin_pixels(start: Point, end: Point, canvas: Canvas, most: Any) -> tuple[Point, Any]:
    """The same lines, as [lines, most] pixels, and which of those count. No line has more."""
    is_steep, origin, steps, offset, slope, unit = _columns(*_thin_walk(start, end, canvas))
    step = index_range(most)
    along, across = origin + step, (offset + slope * step) // unit
    column, row = _either(is_steep, (across, along), (along, across))
    inside = np.clip(column, 0, canvas.width - 1), np.clip(row, 0, canvas.height - 1)
    return inside, (step <= steps) & (inside[0] == column) & (inside[1] == row)


def staircases(start: Point, end: Point, longest: Any, canvas: Canvas) -> Any:
    """The mask of 4-connected lines, none of which takes more than `longest` steps. They too go from left to right."""
    start, end, meets = _clipped(start, end, *canvas)
    is_backward = end[0] < start[0]
    ends = (*_either(is_backward, end, start), *_either(is_backward, start, end))
    left, left_y, right, right_y, meets = _columns(*ends, meets)
    wide, tall = right - left, abs(right_y - left_y)
    steps = np.minimum(index_range(longest + 1), wide + tall)
    along = np.where(steps == 0, 0, (steps - 1) * np.maximum(wide, tall) // np.maximum(wide + tall, 1) + 1)
    across, down = _either(tall > wide, (steps - along, along), (along, steps - along))
    area = canvas.width * canvas.height
    places = np.where(meets, (left_y + np.sign(right_y - left_y) * down) * canvas.width + left + across, area)
    marks = np.zeros(area + 1, numpy.int32)
    marks[np.clip(places, 0, area).reshape(-1)] = 1
    return reshape_to(slice_along(marks, 0, area), canvas.height, canvas.width) > 0


def fine_lines(start: Point, end: Point, canvas: Canvas) -> list[Runs]:
    """Between fine points. The walk may stop short of the far end, which is drawn on its own."""
    start, end, meets = _clipped(start, end, canvas.width * FINE, canvas.height * FINE)
    is_steep = abs(end[1] - start[1]) >= abs(end[0] - start[0])
    is_backward = np.where(is_steep, end[1] < start[1], end[0] < start[0])
    near, far = _either(is_backward, end, start), _either(is_backward, start, end)
    (origin, offset), (goal, goal_offset) = (_either(is_steep, (y, x), (x, y)) for x, y in (near, far))
    slope, steps = _quotient((goal_offset - offset) * FINE, (goal - origin) | 1), (goal - origin) // FINE
    unit = np.full_like(slope, FINE)
    walk = _walked(is_steep, nearest(origin), np.where(meets, steps, -1), offset + _HALF, slope, unit, canvas)
    column, row, meets = _columns(nearest(far[0]), nearest(far[1]), meets)
    return [walk, Runs(column, column).only(meets & (canvas.rows == row))]


def following(corners: object) -> Any:
    """Each corner's successor around its polygon, along the last axis."""
    return np.roll(corners, -1, axis=-1)


def _side(x: Any, y: Any, canvas: Canvas) -> Any:
    """The column of a path from a polygon's top, in each row. It follows whichever edge first goes below that row."""
    order, most = index_range(x.shape[1]), larger_size(x.shape[1] - 1, 0)
    reached = np.max(
        np.where(order <= order[:, None], y[:, None], y[:, :, None]), axis=2
    )  # a running maximum, unlooped
    edge = np.clip(np.sum(reached[:, 1:, None] <= canvas.rows, axis=1), 0, most)
    drop = following(y) - reached
    slopes = _quotient(2 * (following(x) - x) + drop, 2 * drop)
    at_row_zero, slope = (np.take_along_axis(table, edge, 1) for table in (x - slopes * reached, slopes))
    return nearest(at_row_zero + slope * canvas.rows)


def convex_insides(x: Any, y: Any, canvas: Canvas) -> Runs:
    """Of polygons [shapes, corners] of fine points. What is not convex is filled between two paths from its top."""
    count, top, y = x.shape[1], np.argmin(y, axis=1)[:, None], nearest(y)
    paths = ((top + turn * index_range(count)) % larger_size(count, 1) for turn in (1, -1))
    a, b = (_side(np.take_along_axis(x, path, 1), np.take_along_axis(y, path, 1), canvas) for path in paths)
    left, right, high, low = _columns(np.min(x, axis=1), np.max(x, axis=1), np.min(y, axis=1), np.max(y, axis=1))
    is_seen = (nearest(right) >= 0) & (nearest(left) < canvas.width) & (count > 2)
    return Runs(np.minimum(a, b), np.maximum(a, b)).only(is_seen & (canvas.rows >= high) & (canvas.rows < low))


def fine_polygons(x: Any, y: Any, canvas: Canvas, kept: Any = None) -> list[Runs]:
    """Convex ones, with their outlines. `kept` says which of them are drawn."""
    start, end = (x.reshape(-1), y.reshape(-1)), (following(x).reshape(-1), following(y).reshape(-1))
    inside, outlines = convex_insides(x, y, canvas), fine_lines(start, end, canvas)
    if kept is None:
        return [inside, *outlines]
    edges = take_along(kept, index_range(x.size) // x.shape[1])
    return [inside.only(kept[:, None]), *(runs.only(edges[:, None]) for runs in outlines)]


def filled(start: Point, end: Point, canvas: Canvas) -> Any:
    """The mask of these edges and what they enclose, by the even-odd rule. A slope is that of the visible part."""
    (x0, y0), (x1, y1), _ = _clipped(start, end, *canvas)
    y0, y1 = _either(y0 == y1, (start[1], end[1]), (y0, y1))
    slope = _quotient((x1 - x0) * FINE, y1 - y0)
    x0, y0, slope, top, bottom = _columns(x0, y0, slope, np.minimum(start[1], end[1]), np.maximum(start[1], end[1]))
    crossing, crosses = x0 * FINE + (canvas.rows - y0) * slope, (canvas.rows >= top) & (canvas.rows < bottom)
    column = crossing // FINE
    hit = Runs(column, column).only(crosses & (column * FINE == crossing))  # a pixel that is exactly on an edge
    return (_marked(column + 1, crosses, canvas) & 1 == 1) | covered([hit, thin_lines(start, end, canvas)], canvas)


def discs(centre: Point, radius: Any, canvas: Canvas) -> Runs:
    column, row = _columns(*centre)
    room = radius * radius - (canvas.rows - row) * (canvas.rows - row)
    reach = asarray(np.sqrt(np.maximum(room, 0) + 0.5), INT)  # the half keeps a square's root clear of rounding
    return Runs(column - reach, column + reach).only(room >= 0)


def thick_fine_lines(start: Point, end: Point, thickness: Any, canvas: Canvas) -> tuple[list[Runs], Any]:
    """Bars without their round ends, and the radius of those."""
    radius = (thickness + 1) // 2
    run, rise = (asarray(b - a, FLOAT) / FINE for a, b in zip(start, end))
    length = np.sqrt(run * run + rise * rise)
    scale = radius * FINE / np.where(length > 0, length, 1)
    aside = asarray(np.rint(rise * scale), INT), asarray(np.rint(-run * scale), INT)
    x, y = (np.stack([a + step, a - step, b - step, b + step], axis=1) for a, b, step in zip(start, end, aside))
    return fine_polygons(x, y, canvas, length > 0), radius


def cut_near(start: Point, end: Point, margin: Any, canvas: Canvas) -> tuple[Point, Point]:
    """The part of each line that is within this margin of the image."""
    start, end = ((x + margin, y + margin) for x, y in (start, end))
    start, end, _ = _clipped(start, end, canvas.width + 2 * margin, canvas.height + 2 * margin)
    return (start[0] - margin, start[1] - margin), (end[0] - margin, end[1] - margin)


def thick_lines(start: Point, end: Point, thickness: object, canvas: Canvas, capped: Any) -> list[Runs]:
    """Each has a round end, and those that are `capped` have a round start."""
    bars, radius = thick_fine_lines(
        (start[0] * FINE, start[1] * FINE), (end[0] * FINE, end[1] * FINE), thickness, canvas
    )
    return [*bars, discs(start, radius, canvas).only(capped[:, None]), discs(end, radius, canvas)]
