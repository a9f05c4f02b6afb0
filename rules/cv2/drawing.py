"""Shapes drawn into an image, as a mask and a select, or a thin line as its pixels."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, asarray, np, ops, require, rule, to_ir, wrap
from np2tf.ruleapi.toolkit import index_range, larger_size, reshape_to, slice_along
from np2tf_rules.cv2 import ellipses, spans
from np2tf_rules.cv2.arguments import BYTE, image, integer, pair, per_channel, saturated, stand_in
from np2tf_rules.cv2.spans import FINE, Canvas, Point, covered
from np2tf_rules.cv2.strokes import Way, way_of

_PLAIN = "no antialiasing or `shift`"
_FARTHEST = 1 << 24  # OpenCV's own arithmetic overflows not far beyond this
_THICKEST = 32767
_SCATTERED_PIXEL = 96  # costs as much as so many of a select
_LIMITS = (
    f"LINE_8; {_PLAIN}; coordinates below 2**24; a shape that the installed OpenCV draws in an unknown way is refused"
)
_TRIANGLE = "np.int32([[k0, 0], [4, j0], [1, 5]])"


def _require_matched(img: Array, line_type: int, *coordinates: Any) -> None:
    if line_type != cv2.LINE_8 and (line_type != cv2.LINE_AA or img.dtype == BYTE):
        raise NotImplementedError("antialiasing, and any other line type than LINE_8")
    for value in coordinates:
        require(abs(value) < _FARTHEST, "a coordinate must be below 2**24", NotImplementedError)


def _prepared(img: Array, color: object, line_type: int, shift: int) -> tuple[Array, Canvas, Any]:
    """The image with its channels, its size, and one painted pixel."""
    x = image(img, may_be_empty=True)
    if shift or (line_type == cv2.LINE_AA and x.dtype == BYTE):
        raise NotImplementedError("antialiasing, and `shift`")
    cv2.circle(stand_in(img), (0, 0), 1, (0,))
    return x, Canvas(x.shape[1], x.shape[0]), saturated(per_channel(color, x.shape[2]), x.dtype)


def _painted(img: Array, covers: Callable[[Canvas], Any], color: object, line_type: int, shift: int) -> Array:
    x, canvas, paint = _prepared(img, color, line_type, shift)
    return _selected(img, covers(canvas), paint, x)


def _selected(img: Array, inside: Any, paint: Any, x: Array) -> Array:
    img[...] = reshape_to(np.where(inside[..., None], paint, x), *img.shape)
    return img


def _thickness(value: object, least: int = -(1 << 31)) -> Any:
    thickness = integer(value)
    require((thickness >= least) & (thickness <= _THICKEST), "the thickness is out of range", cv2.error)
    return thickness


@rule(
    cv2.rectangle,
    uses=["cv2.rectangle(u2, (j0, 1), (2, k0 + 2), 300, -1)", "cv2.rectangle(d2, (-1, 2), (j0, 9), 1, k0 + 1)"],
    limits=f"between two corners; {_PLAIN}",
)
def rectangle(
    img: Array, pt1: Any, pt2: object, color: object, thickness: object = 1, lineType: int = cv2.LINE_8, shift: int = 0
) -> object:
    if len(pt1) != 2:
        raise NotImplementedError("a rectangle given as four numbers")
    (left, right), (top, bottom) = ((np.minimum(*ends), np.maximum(*ends)) for ends in zip(pair(pt1), pair(pt2)))
    thickness = _thickness(thickness)
    if is_thick := bool(thickness > 1):
        _require_matched(img, lineType, left, right, top, bottom)
        way_of("thick rectangles")

    def covers(canvas: Canvas) -> Any:
        x, y = index_range(canvas.width), canvas.rows[:, None]
        beside, beyond = np.maximum(left - x, x - right), np.maximum(top - y, y - bottom)  # negative inside
        if is_thick:
            radius = (thickness + 1) // 2
            outer = np.maximum(beside, 0) ** 2 <= radius**2 - np.maximum(beyond, 0) ** 2
            return outer & ((beside >= -radius) | (beyond >= -radius))
        box = (beside <= 0) & (beyond <= 0)
        return box if thickness < 0 else box & ((beside == 0) | (beyond == 0))

    return _painted(img, covers, color, lineType, shift)


@rule(
    cv2.circle,
    uses=["cv2.circle(d2, (k0, 1), j0, 0.5, cv2.FILLED)", "cv2.circle(u2, (k0, 1), j0, 7)"],
    limits=_LIMITS,
)
def circle(
    img: Array,
    center: object,
    radius: object,
    color: object,
    thickness: object = 1,
    lineType: int = cv2.LINE_8,
    shift: int = 0,
) -> Any:
    (column, row), radius, thickness = pair(center), integer(radius), _thickness(thickness)
    require(radius >= 0, "the radius cannot be negative", cv2.error)
    if thickness > 1 or lineType != cv2.LINE_8:
        if img.dtype != BYTE and lineType == cv2.LINE_AA:
            return circle(img, center, radius, color, thickness, cv2.LINE_8, shift)
        return ellipse(img, center, (radius, radius), 0, 0, 360, color, thickness, lineType, shift)

    def covers(canvas: Canvas) -> Any:
        x, y = abs(index_range(canvas.width) - column), abs(canvas.rows[:, None] - row)
        disc = x**2 <= radius**2 - y**2
        if thickness < 0:
            return disc
        return disc & (((x + 1) ** 2 > radius**2 - y**2) | (x**2 > radius**2 - (y + 1) ** 2))

    return _painted(img, covers, color, lineType, shift)


@rule(cv2.ellipse, uses="cv2.ellipse(u2, (2, k0), (j0, 2), t0 * 90, 0, 360, 9, -1)", limits=f"not as a box; {_LIMITS}")
def ellipse(
    img: Array,
    center: object,
    axes: object,
    angle: object,
    startAngle: object,
    endAngle: object,
    color: object,
    thickness: object = 1,
    lineType: int = cv2.LINE_8,
    shift: int = 0,
) -> Any:
    centre, radii, thickness = pair(center), pair(axes), _thickness(thickness)
    turn, start, end = (integer(asarray(np.rint(asarray(a, FLOAT)), INT)) for a in (angle, startAngle, endAngle))
    require((radii[0] >= 0) & (radii[1] >= 0), "the axes cannot be negative", cv2.error)
    _require_matched(img, lineType, *centre, *radii)

    def covers(canvas: Canvas) -> Any:
        corners = ellipses.corners(centre, radii, turn, start, end)
        if thickness >= 0:
            return ellipses.outline(corners, thickness, canvas)
        if end - start >= 360:
            way_of("filled ellipses")
            return covered(spans.fine_polygons(corners[0][None], corners[1][None], canvas), canvas)
        return ellipses.sector(corners, centre, canvas)

    return _painted(img, covers, color, lineType, shift)


def _strokes(start: Point, end: Point, thickness: Any, capped: object, canvas: Canvas) -> Any:
    if thickness > 1:
        if way_of("thick lines") is Way.CURRENT:
            start, end = spans.cut_near(start, end, thickness, canvas)
        return covered(spans.thick_lines(start, end, thickness, canvas, capped), canvas)
    way_of("thin lines")
    return covered([spans.thin_lines(start, end, canvas)], canvas)


@rule(cv2.line, uses="cv2.line(u2, (k0, -1), (j0, 7), 200)", limits=_LIMITS)
def line(
    img: Array,
    pt1: object,
    pt2: object,
    color: object,
    thickness: object = 1,
    lineType: int = cv2.LINE_8,
    shift: int = 0,
) -> Array:
    first, last = pair(pt1), pair(pt2)
    ends, thickness = np.stack([*first, *last])[:, None], _thickness(thickness, 1)
    _require_matched(img, lineType, ends)
    start, end = (ends[0], ends[1]), (ends[2], ends[3])
    x, canvas, paint = _prepared(img, color, lineType, shift)
    if not (most := _few_pixels(first, last, canvas)) or thickness > 1:
        return _selected(img, _strokes(start, end, thickness, np.ones(1, bool), canvas), paint, x)
    way_of("thin lines")
    (columns, rows), counts = spans.thin_pixels(start, end, canvas, most)
    pixel = asarray(paint).reshape(img.shape[2:])
    img[...] = wrap(ops.scatter(img.ir, [to_ir(rows), to_ir(columns)], to_ir(pixel), mask=to_ir(counts)))
    return img


def _few_pixels(start: Point, end: Point, canvas: Canvas) -> int:
    """The most that a thin line has, if they are so few that writing each beats a pass over the canvas. Else 0."""
    if not isinstance(canvas.width, int) or not isinstance(canvas.height, int):
        return 0
    reach = max(abs(bound) for a, b in zip(start, end) for bound in to_ir(b - a).interval)
    most = int(min(reach + 1, max(canvas)))
    return most if most * _SCATTERED_PIXEL <= canvas.width * canvas.height else 0


def _corners(points: object, is_many: bool = False) -> Array:
    """As [polygons, corners, 2]."""
    x = asarray(points)
    x = x if is_many else x[None]
    if x.ndim not in (3, 4) or int(x.shape[-1]) != 2 or (x.ndim == 4 and 1 not in map(int, x.shape[1:3])):
        raise NotImplementedError("a polygon's points have the shape [N,2] or [N,1,2]")
    cv2.fillConvexPoly(numpy.zeros((1, 1), BYTE), numpy.zeros((3, 2), x.dtype), (0,))
    count = x.shape[1] * (x.shape[2] if x.ndim == 4 else 1)
    return asarray(reshape_to(x, x.shape[0], count, 2), INT)


def _polygons(pts: object) -> list[Array]:
    """Groups of polygons with one number of corners."""
    if not isinstance(pts, (list, tuple)):
        return [_corners(pts, is_many=True)]
    if not all(isinstance(points, Array | numpy.ndarray) for points in pts):
        raise cv2.error("each polygon must be an array")
    return [_corners(points) for points in pts] or [asarray(numpy.zeros((0, 1, 2), INT))]


def _edges(groups: list[Array], is_closed: bool = True) -> tuple[Point, Point, Any]:
    """Their starts, their ends, and whether each is the first of an open path."""
    starts, ends, leads = [], [], []
    for group in groups:
        count = group.shape[1] if is_closed else larger_size(group.shape[1] - 1, 0)
        total = group.shape[0] * count
        starts.append(reshape_to(slice_along(group, 0, count, 1), total, 2))
        ends.append(reshape_to(slice_along(np.roll(group, -1, axis=1), 0, count, 1), total, 2))
        leads.append((index_range(total) % larger_size(count, 1) == 0) & (not is_closed))
    start, end = np.concatenate(starts), np.concatenate(ends)
    return (start[:, 0], start[:, 1]), (end[:, 0], end[:, 1]), np.concatenate(leads)


@rule(cv2.polylines, uses=f"cv2.polylines(u2, [{_TRIANGLE}], False, 200)", limits=_LIMITS)
def polylines(
    img: Array,
    pts: object,
    isClosed: bool,
    color: object,
    thickness: object = 1,
    lineType: int = cv2.LINE_8,
    shift: int = 0,
) -> Array:
    groups, thickness = _polygons(pts), _thickness(thickness, 0)
    _require_matched(img, lineType, *groups)
    start, end, capped = _edges(groups, isClosed)
    return _painted(img, functools.partial(_strokes, start, end, thickness, capped), color, lineType, shift)


@rule(cv2.fillPoly, uses=f"cv2.fillPoly(d2, [{_TRIANGLE}], 1)", limits=_LIMITS)
def fillPoly(
    img: Array, pts: object, color: object, lineType: int = cv2.LINE_8, shift: int = 0, offset: object = None
) -> Array:
    groups = [group + np.stack(pair(offset)) for group in _polygons(pts)]
    _require_matched(img, lineType, *groups)
    for group in groups:
        require(group.shape[1] > 0, "a polygon has no points", cv2.error)
    start, end, _ = _edges(groups)
    way_of("polygons")
    return _painted(img, functools.partial(spans.filled, start, end), color, lineType, shift)


@rule(cv2.fillConvexPoly, uses=f"cv2.fillConvexPoly(u2, {_TRIANGLE}, 200)", limits=_LIMITS)
def fillConvexPoly(img: Array, points: Array, color: object, lineType: int = cv2.LINE_8, shift: int = 0) -> Array:
    corners = _corners(points)
    _require_matched(img, lineType, corners)
    way_of("convex polygons")
    require(corners.size > 0, "the polygon has no points", NotImplementedError)
    start, end, _ = _edges([corners])

    def covers(canvas: Canvas) -> Any:
        inside = spans.convex_insides(corners[..., 0] * FINE, corners[..., 1] * FINE, canvas)
        return covered([inside, spans.thin_lines(start, end, canvas)], canvas)

    return _painted(img, covers, color, lineType, shift)
