"""Which pixels ImageDraw's shapes cover. Each function gives booleans that broadcast to [height, width]."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, INT, Array, asarray, np, vmap
from np2tf.ruleapi.toolkit import index_range
from np2tf_rules.PIL.rasters import INT32, SINGLE
from np2tf_rules.PIL.releases import IS_FROM_13_1

Size = tuple[Any, Any]


def _grid(size: Size) -> tuple[Any, Any]:
    return index_range(size[0]), index_range(size[1])[:, None]


def _within(at: Any, first: Any, last: Any) -> Any:
    return (at >= first) & (at <= last)


def _half_up(x: Any) -> Any:
    return np.sign(x) * np.floor(abs(x) + 0.5)


def _half_down(x: Any) -> Any:
    return np.sign(x) * np.ceil(abs(x) - 0.5)


def rectangle(size: Size, corners: Array, width: object = None) -> Any:
    """Filled, or an outline of this width. Before Pillow 13.1, a very thick outline spills out."""
    (x, y), ((left, top), (right, bottom)) = _grid(size), corners
    inside = _within(x, left, right) & _within(y, top, bottom)
    if width is None:
        return inside
    if IS_FROM_13_1:
        return inside & ~(_within(x, left + width, right - width) & _within(y, top + width, bottom - width))
    rows = _within(y, top, top + width - 1) | _within(y, bottom - width + 1, bottom)
    columns = _within(x, left, left + width - 1) | _within(x, right - width + 1, right)
    between = _within(y, top + width, bottom - width) | _within(y, bottom - width + 2, top + width)
    return (rows & _within(x, left, right)) | (columns & between)


def _in_quarter(a: Any, b: Any, x: Any, y: Any) -> Any:
    """Whether Pillow's walk around an ellipse encloses a point. Lengths are in half pixels from the centre.

    Each step of the walk goes to the neighbour that is nearest the curve, so a point is enclosed if the curve passes
    nearer to it than to the next one inwards. Where the walk turns from steep to shallow, it may cut a corner.
    """

    def excess(x: Any, y: Any) -> Any:
        return a * a * y * y + (b * b * x * x - a * a * b * b)

    def by_row(x: Any, y: Any) -> Any:
        return (excess(x, y) + excess(x - 2, y) <= 0) | (x < 2) | (y < 2)

    def by_column(x: Any, y: Any) -> Any:
        return excess(x, y) + excess(x, y - 2) <= 0

    is_reached = (by_row(x + 2, y - 2) | by_column(x + 2, y - 2)) & (x + 2 <= a)
    return (x <= a) & (y <= b) & (by_row(x, y) | (by_column(x, y) & is_reached))


def ellipse(size: Size, corners: Array, width: Any = None) -> Any:
    (x, y), ((left, top), (right, bottom)) = _grid(size), corners
    a, b, x, y = right - left, bottom - top, abs(2 * x - left - right), abs(2 * y - top - bottom)
    inside = _in_quarter(a, b, x, y)
    if width is None:
        return inside & (a + b > 0)
    in_hole = functools.partial(_in_quarter, a - 2 * (width - 1), b - 2 * (width - 1))
    return inside & ~(in_hole(x + 2, y) & in_hole(x, y + 2))


def dots(size: Size, points: Array) -> Any:
    x, y = _grid(size)
    return np.any((x == points[:, 0, None, None]) & (y == points[:, 1, None, None]), axis=0)


def thin_lines(size: Size, starts: Array, ends: Array) -> Any:
    """Bresenham's lines, each without its last pixel."""
    steps = (ends - starts)[..., None, None]
    dx, dy = abs(steps[:, 0]), abs(steps[:, 1])
    x, y = ((at - starts[:, k, None, None]) * np.where(steps[:, k] < 0, -1, 1) for k, at in enumerate(_grid(size)))

    def along(at: Any, long: Any, short: Any) -> Any:
        """The other coordinate, or one that no pixel has."""
        return np.where(_within(at, 0, long - 1), (2 * short * at + long) // np.maximum(2 * long, 1), 2**40)

    return np.any(np.where(dx > dy, y == along(x, dx, dy), x == along(y, dy, dx)), axis=0)


def thin_path(size: Size, points: Array) -> Any:
    """Lines through points of float64, with their last pixels."""
    starts, ends = _clipped(size, points) if IS_FROM_13_1 else (points[:-1], points[1:])
    starts, ends = asarray(starts, INT), asarray(ends, INT)
    return thin_lines(size, starts, ends) | dots(size, ends)


def are_on_canvas(size: Size, points: Array) -> Any:
    return np.all(_within(points, 0, asarray(size)))


def _clipped(size: Size, points: Array) -> list[Any]:
    """Where each line starts and ends on the canvas, which moves its other pixels too. One that misses is put aside."""
    starts, steps, far = points[:-1], points[1:] - points[:-1], asarray(size, FLOAT)
    at_near, at_far = (distance / np.where(steps == 0, 1, steps) for distance in (-starts, far - starts))
    enters = np.maximum(np.max(np.where(steps == 0, 0, np.minimum(at_near, at_far)), axis=1, keepdims=True), 0)
    leaves = np.minimum(np.min(np.where(steps == 0, 1, np.maximum(at_near, at_far)), axis=1, keepdims=True), 1)
    firsts, lasts = starts + steps * enters, starts + steps * leaves
    shows = (enters <= leaves) & np.all((steps != 0) | _within(starts, 0, far), axis=1, keepdims=True)
    order, is_dot = index_range(starts.shape[0])[:, None], np.all(firsts == lasts, axis=1, keepdims=True)
    is_last = order == np.max(np.where(shows, order, 0), initial=0)
    is_whole, is_drawn = are_on_canvas(size, points), shows & ~(is_dot & is_last)  # Pillow drops a final dot
    pairs = (starts, firsts), (points[1:], lasts)
    return [np.where(is_whole, given, np.where(is_drawn, cut, -1)) for given, cut in pairs]


def thick_lines(size: Size, starts: Array, ends: Array, width: Any) -> Any:
    """Each is a quadrilateral, or one pixel if it has no length."""
    steps = ends - starts
    length, half = np.hypot(steps[:, :1], steps[:, 1:]), (width - 1) / 2
    near, far = (
        asarray(_half_down(own / np.maximum(length, 1) * steps), INT) for own in (np.floor(half), np.ceil(half))
    )
    left, right = np.stack([-near[:, 1], far[:, 0]], -1), np.stack([far[:, 1], -near[:, 0]], -1)
    corners = np.stack([starts + left, ends + left, ends + right, starts + right], 1)
    return np.any(vmap(lambda k: polygon(size, corners[k]), starts.shape[0]), axis=0)


def _joined_corners(crossing: Any, top: Any, bottom: object, is_slanted: object) -> list[Any]:
    """Where each edge crosses its top row, and its bottom row.

    The tip of a flat corner is drawn out towards the next row, so that it is not a pixel on its own.
    """
    rows, inwards = np.stack([top, bottom])[..., None], numpy.array([1, -1])[:, None, None]
    here, following = crossing(rows), crossing(rows + inwards)  # [top or bottom, edge, other edge]
    own, own_following = (np.diagonal(at, axis1=1, axis2=2) for at in (here, following))
    order = index_range(top.shape[0])
    meets = (order < order[:, None]) & is_slanted & ((rows == top) | (rows == bottom))
    meets = meets & (_half_up(here) == _half_up(own)[..., None]) & _within(rows + inwards, top, bottom)
    other = np.take_along_axis(following, np.argmax(meets, axis=-1)[..., None], -1)[..., 0]
    low, high = np.minimum(own_following, other), np.maximum(own_following, other)
    moved = np.where(own > high + 1, _half_up(high) + 1, np.where(own < low - 1, _half_up(low) - 1, own))
    at_top, at_bottom = np.where(np.any(meets, axis=-1) & is_slanted, moved, own)
    return [at_top, at_bottom]


def polygon(size: Size, points: Array) -> Any:
    """Filled between pairs of the edges' crossings of each row, which are float32."""
    x0, y0 = points[:, 0], points[:, 1]
    x1, y1 = np.roll(x0, -1), np.roll(y0, -1)
    top, bottom, is_level = np.minimum(y0, y1), np.maximum(y0, y1), y0 == y1
    slope = asarray(x1 - x0, SINGLE) / asarray(np.where(is_level, 1, y1 - y0), SINGLE)

    def crossing(row: object) -> Any:
        return asarray(row - y0, SINGLE) * slope + asarray(x0, SINGLE)

    (x, y), last = _grid(size), np.max(bottom)
    at_top, at_bottom = _joined_corners(crossing, top, bottom, ~is_level & (x0 != x1))
    at = np.where(y == top, at_top, np.where((y == bottom) & (y == last), at_bottom, crossing(y)))  # [row, edge]
    is_crossed = _within(y, top, bottom) & ~is_level
    times = asarray(is_crossed, INT32) + (is_crossed & (y == bottom) & (y < last))  # an edge's end counts twice
    first = np.where(is_level, np.minimum(x0, x1), asarray(_half_up(at), INT))
    final = np.where(is_level, np.maximum(x0, x1), asarray(_half_down(at), INT))
    first, final, times, is_drawn = (own.T[..., None] for own in (first, final, times, is_crossed | (y == top)))
    is_odd = np.sum(np.where(final < x, times, 0), axis=0, dtype=INT32) & 1
    return (is_odd > 0) | np.any(is_drawn & _within(x, first, final), axis=0)
