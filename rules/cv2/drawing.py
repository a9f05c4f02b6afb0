"""Shapes drawn into an image, as a mask and a select."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2

from np2tf.ruleapi import Array, np, require, rule
from np2tf_rules.cv2.arguments import BYTE, image, integer, pair, per_channel, saturated, stand_in
from np2tf_rules.numpy.lanes import counting, shaped

_PLAIN = "no antialiasing or `shift`"


def _painted(img: Array, covers: Callable[[Any, Any], Any], color: Any, line_type: int, shift: int) -> Array:
    """`covers` takes a row of x and a column of y."""
    x = image(img, may_be_empty=True)
    if shift or (line_type == cv2.LINE_AA and x.dtype == BYTE):
        raise NotImplementedError("antialiasing, and `shift`")
    cv2.circle(stand_in(img), (0, 0), 1, (0,))
    inside = covers(counting(x.shape[1]), counting(x.shape[0])[:, None])
    paint = saturated(per_channel(color, x.shape[2]), x.dtype)
    img[...] = shaped(np.where(inside[..., None], paint, x), *img.shape)
    return img


@rule(
    cv2.rectangle,
    uses="cv2.rectangle(u2, (j0, 1), (2, k0 + 2), 300, -1)",
    limits=f"between two corners, filled or 1 pixel thick; {_PLAIN}",
)
def rectangle(
    img: Array, pt1: Any, pt2: Any, color: Any, thickness: int = 1, lineType: int = cv2.LINE_8, shift: int = 0
) -> Any:
    if thickness > 1 or len(pt1) != 2:
        raise NotImplementedError("a thick outline, and a rectangle given as four numbers")
    (left, right), (top, bottom) = ((np.minimum(*ends), np.maximum(*ends)) for ends in zip(pair(pt1), pair(pt2)))

    def covers(x: Any, y: Any) -> Any:
        box = ((x >= left) & (x <= right)) & ((y >= top) & (y <= bottom))
        return box if thickness < 0 else box & (((x == left) | (x == right)) | ((y == top) | (y == bottom)))

    return _painted(img, covers, color, lineType, shift)


@rule(cv2.circle, uses="cv2.circle(d2, (k0, 1), j0, 0.5, cv2.FILLED)", limits=f"filled, with LINE_8; {_PLAIN}")
def circle(
    img: Array, center: Any, radius: Any, color: Any, thickness: int = 1, lineType: int = cv2.LINE_8, shift: int = 0
) -> Any:
    if thickness >= 0 or lineType != cv2.LINE_8:
        raise NotImplementedError("a circle that is not filled, or has another line type than LINE_8")
    (column, row), radius = pair(center), integer(radius)
    require(radius >= 0, "the radius cannot be negative", cv2.error)
    return _painted(img, lambda x, y: (x - column) ** 2 <= radius**2 - (y - row) ** 2, color, lineType, shift)
