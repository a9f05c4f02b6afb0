"""Which way the installed OpenCV draws each shape. Releases differ in how they clip and round, shape by shape."""

from __future__ import annotations

import enum
import zlib
from collections.abc import Callable
from typing import Any

import cv2
import numpy


class Way(enum.Enum):
    CURRENT = "as OpenCV 5 draws it"
    EARLIER = "as OpenCV 4.10 to 4.12 draw it"


_CORNERS = numpy.array([[-31, 7], [22, -13], [67, 29], [30, 21], [11, 58]], numpy.int32)
_SLIVERS = numpy.array([[2, 3], [47, 36], [31, 1], [44, 20], [5, 38], [36, 9]], numpy.int32)


def _ellipse(thickness: int) -> Callable[[Any], Any]:
    return lambda sheet: cv2.ellipse(sheet, (20, 15), (33, 12), 25, 0, 360, (1,), thickness)


# A sample of each shape, and its checksum in each way that the rules can follow.
_SAMPLES: dict[str, tuple[Callable[[Any], Any], dict[int, Way]]] = {
    "thin lines": (lambda sheet: cv2.polylines(sheet, [_CORNERS], True, (1,)), {0xE2FB1E30: Way.CURRENT}),
    "thick lines": (
        lambda sheet: cv2.polylines(sheet, [_CORNERS], False, (1,), 5),
        {0x6E15BFD8: Way.CURRENT, 0x2884E434: Way.EARLIER},
    ),
    "thick rectangles": (lambda sheet: cv2.rectangle(sheet, (-9, 8), (30, 38), (1,), 5), {0x84D611CE: Way.CURRENT}),
    "polygons": (lambda sheet: cv2.fillPoly(sheet, [_CORNERS, _SLIVERS], (1,)), {0x4863DC75: Way.CURRENT}),
    "convex polygons": (lambda sheet: cv2.fillConvexPoly(sheet, _CORNERS, (1,)), {0x65DA49F0: Way.CURRENT}),
    "thin ellipses": (_ellipse(1), {0xEFC52C79: Way.CURRENT, 0x141D32C0: Way.EARLIER}),
    "thick ellipses": (_ellipse(3), {0xEFC8C46D: Way.CURRENT}),
    "filled ellipses": (_ellipse(-1), {0xB31D3209: Way.CURRENT}),
}


def way_of(shape: str) -> Way:
    """A shape that is drawn in any other way is refused."""
    draw, ways = _SAMPLES[shape]
    checksum = zlib.crc32(draw(numpy.zeros((40, 50), numpy.uint8)).tobytes())
    if checksum not in ways:
        raise NotImplementedError(f"OpenCV {cv2.__version__} draws {shape} in a way of its own")
    return ways[checksum]
