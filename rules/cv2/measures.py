"""Numbers that describe an image or a set of points."""

from __future__ import annotations

from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, Static, asarray, np, require, rule
from np2tf.ruleapi.toolkit import counts_of, index_range, take_along
from np2tf_rules.cv2.arguments import BYTE, COLOUR, SINGLE, image, integer, matrix, stand_in
from np2tf_rules.cv2.arithmetic import selected
from np2tf_rules.cv2.levels import LEVELS

_BEYOND = 1 << 40  # any coordinate


@rule(
    cv2.calcHist,
    uses=f"cv2.calcHist([{COLOUR}], [1], u2 & 1, [7], [10, 250])",
    limits="one channel of one image, of uint8 or of float32 without NaN; constant bins",
)
def calcHist(images: object, channels: Static, mask: Array | None, histSize: Static, ranges: Static) -> object:
    if not isinstance(images, (list, tuple)) or (len(images), len(channels), len(ranges)) != (1, 1, 2):
        raise NotImplementedError("a histogram of anything but one channel, of a list of one image")
    x = image(images[0])
    shape = cv2.calcHist([stand_in(x)], channels, None, histSize, ranges).shape
    if x.dtype not in (BYTE, SINGLE):
        raise NotImplementedError(f"a histogram of {x.dtype}")
    plane, bins, (low, high) = x[..., channels[0]], int(histSize[0]), numpy.asarray(ranges, SINGLE).tolist()
    values = asarray(numpy.arange(LEVELS) if x.dtype == BYTE else plane, FLOAT)
    require(np.all(values == values), "the image has NaN", NotImplementedError)
    scale = bins / (high - low)
    index = np.clip(np.floor(values * scale - scale * low), 0, bins - 1)
    index = asarray(np.where((values >= low) & (values < high), index, bins), INT)  # one more bin takes the rest
    index = take_along(index, plane) if x.dtype == BYTE else index
    index = index if mask is None else np.where(selected(mask, plane), index, bins)
    return asarray(counts_of(index, bins + 1)[:bins], SINGLE).reshape(shape)


def _extent(places: object, counted: object) -> tuple[Any, Any]:
    """The start and the length, which are 0 if nothing counts."""
    first = np.min(np.where(counted, places, _BEYOND), initial=_BEYOND)
    last = np.max(np.where(counted, places, -_BEYOND), initial=-_BEYOND)
    return integer(np.where(last < first, 0, first)), integer(np.maximum(last - first + 1, 0))


@rule(cv2.boundingRect, uses=["cv2.boundingRect(u2 // 200)", "cv2.boundingRect(np.float32([[x0, 1], [2.5, k0]]))"])
def boundingRect(array: Array) -> object:
    x = matrix(array)
    if x.dtype.itemsize == 1 and x.dtype.kind != "i":
        cv2.boundingRect(stand_in(x))
        is_set = image(x, may_be_empty=True)[..., 0] != 0
        extents = [_extent(index_range(is_set.shape[1 - axis]), np.any(is_set, axis=axis)) for axis in (0, 1)]
    else:
        if x.ndim < 2 or int(x.shape[-1]) != 2 or x.dtype.itemsize != 4:
            raise NotImplementedError("anything but a mask of uint8, or points of int32 or float32")
        cv2.boundingRect(numpy.ones((3, *map(int, x.shape[1:])), x.dtype))
        extents = [_extent(asarray(np.floor(x[..., axis]), INT), True) for axis in (0, 1)]
    (left, width), (top, height) = extents
    return left, top, width, height


@rule(cv2.meanStdDev, uses=[f"cv2.meanStdDev({COLOUR})", "cv2.meanStdDev(u2, mask=u2b & 1)"])
def meanStdDev(src: Array, *, mask: Array | None = None) -> object:
    x = image(src)
    shape = cv2.meanStdDev(stand_in(x))[0].shape
    inside = np.ones((*x.shape[:2], 1), bool) if mask is None else selected(mask, x[..., 0])[..., None]
    values, count = asarray(np.where(inside, x, 0), FLOAT), np.maximum(np.sum(inside), 1)
    mean, square = (np.sum(power, axis=(0, 1)) / count for power in (values, values * values))
    return mean.reshape(shape), np.sqrt(np.maximum(square - mean * mean, 0)).reshape(shape)
