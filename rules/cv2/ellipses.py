"""An ellipse is drawn as a polygon, with a corner every few degrees."""

from __future__ import annotations

import functools
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import INT, asarray, np
from np2tf.ruleapi.toolkit import constant_of, index_range, take_along
from np2tf_rules.cv2 import spans
from np2tf_rules.cv2.spans import FINE, Canvas, Point, covered, nearest
from np2tf_rules.cv2.strokes import Way, way_of

_FINEST_STEP = 5  # degrees


@functools.cache
def _unit_circle() -> Any:
    """OpenCV's own cosine and sine of each degree. They are float32, so a large circle shows all their bits."""
    radius = 1 << 30
    return numpy.transpose(cv2.ellipse2Poly((0, 0), (radius, radius), 0, 0, 360, 1)) / radius


def _direction(degrees: Any) -> list[Any]:
    return [take_along(table, degrees % 360) for table in _unit_circle()]


def corners(centre: Point, radii: Point, turn: object, start: Any, end: Any) -> Point:
    """Fine points. If their number depends on a run-time value, the last is repeated, which draws nothing more."""
    longest = np.maximum(*radii)
    step = np.where(longest < 3, 90, np.where(longest < 10, 30, np.where(longest < 15, 18, _FINEST_STEP)))
    start, sweep = np.where(abs(end - start) > 360, 0, np.minimum(start, end)), np.minimum(abs(end - start), 360)
    steps = constant_of(-(-sweep // step))
    count = 360 // _FINEST_STEP if steps is None else max(int(steps), 1)
    cos, sin = _direction(start + np.minimum(index_range(count + 1) * step, sweep))
    (along, across), (turn_cos, turn_sin) = (radii[0] * FINE * cos, radii[1] * FINE * sin), _direction(turn)
    x = asarray(np.rint(centre[0] * FINE + along * turn_cos - across * turn_sin), INT)
    y = asarray(np.rint(centre[1] * FINE + along * turn_sin + across * turn_cos), INT)
    is_dot = np.all((x == x[0]) & (y == y[0]))  # which OpenCV puts at the centre
    return np.where(is_dot, centre[0] * FINE, x), np.where(is_dot, centre[1] * FINE, y)


def outline(points: Point, thickness: Any, canvas: Canvas) -> Any:
    (x, y), (column, row) = points, map(nearest, points)
    if thickness <= 1:
        if way_of("thin ellipses") is Way.EARLIER:
            return covered(spans.fine_lines((x[:-1], y[:-1]), (x[1:], y[1:]), canvas), canvas)
        return covered([spans.thin_lines((column[:-1], row[:-1]), (column[1:], row[1:]), canvas)], canvas)
    way_of("thick ellipses")
    bars, radius = spans.thick_fine_lines((x[:-1], y[:-1]), (x[1:], y[1:]), thickness, canvas)
    return covered([*bars, spans.discs((column, row), radius, canvas)], canvas)


def sector(points: Point, centre: Point, canvas: Canvas) -> Any:
    way_of("polygons")
    x, y = (np.append(nearest(rim), middle) for rim, middle in zip(points, centre))
    return spans.filled((x, y), (spans.following(x), spans.following(y)), canvas)
