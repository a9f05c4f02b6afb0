"""OpenCV's filters that pick a pixel of each window."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import Array, Static, asarray, np, require, rule
from np2tf.ruleapi.toolkit import (
    broadcast_sizes,
    constant_of,
    larger_size,
    over_windows,
    reshape_to,
    slice_along,
    take_along,
)
from np2tf_rules.cv2.arguments import (
    COLOUR,
    bordered,
    delivered,
    image,
    pair,
    per_channel,
    saturated,
    stand_in,
    two_dimensional,
)
from np2tf_rules.cv2.arithmetic import difference
from np2tf_rules.cv2.filters import anchored
from np2tf_rules.scipy.windows import folded, ranked

_LIMITS = "`iterations` is a constant, or one of a few; the result near NaN is not defined"
_CONSTANT = cv2.BORDER_CONSTANT


@rule(cv2.medianBlur, uses=f"cv2.medianBlur({COLOUR}, 3)", limits="`ksize` is one of a few values", contiguous=True)
def medianBlur(src: Array, ksize: int, dst: Array | None = None) -> object:
    x, margins = image(src), (ksize // 2, ksize // 2)
    cv2.medianBlur(stand_in(x), ksize)
    longer = bordered(x, margins, margins, cv2.BORDER_REPLICATE)
    median = functools.partial(ranked, footprint=numpy.ones((ksize, ksize, 1), bool), rank=ksize**2 // 2)
    return delivered(reshape_to(over_windows(median, longer, *x.shape[:2]), *x.shape), dst)


@rule(cv2.getStructuringElement, uses="cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (s0 % 2 + 3, 3))")
def getStructuringElement(shape: int, ksize: Static, anchor: Static = (-1, -1)) -> Array:
    return asarray(cv2.getStructuringElement(shape, ksize, anchor))


def _neutral(dtype: Any, grows: bool) -> Any:
    """The value that never wins."""
    if dtype.kind == "b":
        return numpy.bool_(not grows)
    limits: Any = numpy.finfo(dtype) if dtype.kind == "f" else numpy.iinfo(dtype)
    return dtype.type(limits.min if grows else limits.max)


def _fixed_extremes(longer: Array, mask: Any, grows: bool) -> Array:
    for own in (mask[:1], mask[:, :1]) if mask.all() else (mask,):
        longer = ranked(longer, own[..., None], int(own.sum()) - 1 if grows else 0)
    return longer


def _extremes(longer: Array, mask: Array, grows: bool, shape: Any) -> Any:
    if (fixed := constant_of(mask)) is not None:
        return reshape_to(over_windows(lambda x: _fixed_extremes(x, fixed, grows), longer, *shape[:2]), *shape)
    columns, pick = larger_size(mask.shape[1], 1), np.maximum if grows else np.minimum

    def visit(so_far: object, k: Any) -> Any:
        window = slice_along(slice_along(longer, k // columns, shape[0], 0), k % columns, shape[1], 1)
        return np.where(take_along(mask.reshape(-1), k), pick(so_far, window), so_far)

    return folded(mask.size, broadcast_sizes(_neutral(longer.dtype, grows), *shape), visit)


def _morphed(
    x: Array, grows: bool, kernel: object, anchor: object, iterations: int, border: int, value: object
) -> Array:
    """A dilation if it `grows`, else an erosion."""
    mask = two_dimensional(numpy.ones((3, 3)) if kernel is None else kernel) != 0
    require(np.any(mask), "a kernel of zeros", NotImplementedError)
    cv2.dilate(stand_in(x), numpy.ones((3, 3), numpy.uint8), borderType=border)
    left, top = map(anchored, pair(anchor, -1), mask.shape[::-1])
    if iterations > 1 and constant_of(mask) is not None and constant_of(mask).all():  # one pass of a larger box
        mask = asarray(numpy.ones([(size - 1) * iterations + 1 for size in mask.shape], bool))
        left, top, iterations = left * iterations, top * iterations, 1
    elif iterations > 1 and constant_of(mask) is None and border not in (_CONSTANT, cv2.BORDER_REPLICATE):
        raise NotImplementedError("iterations of a run-time kernel over a reflected border")
    if iterations < 0:
        raise NotImplementedError("negative iterations")
    fill = _neutral(x.dtype, grows) if value is None else saturated(per_channel(value, x.shape[2]), x.dtype)
    rows, columns = ((before, larger_size(size - 1 - before, 0)) for before, size in zip((top, left), mask.shape))
    for _ in range(iterations):
        x = _extremes(bordered(x, rows, columns, border, fill), mask, grows, x.shape)
    return x


def _basic_rule(function: object, grows: bool, use: str) -> None:
    @rule(function, uses=use, limits=_LIMITS, contiguous=True)
    def apply(
        src: Array,
        kernel: object,
        dst: Array | None = None,
        anchor: object = None,
        iterations: int = 1,
        borderType: int = _CONSTANT,
        borderValue: object = None,
    ) -> object:
        return delivered(_morphed(image(src), grows, kernel, anchor, iterations, borderType, borderValue), dst)


_basic_rule(cv2.erode, False, "cv2.erode(d2, np.ones((2, 3), np.uint8), iterations=2)")
_basic_rule(cv2.dilate, True, "cv2.dilate(u2, np.tri(j0 + 1, dtype=np.uint8))")


@rule(cv2.morphologyEx, uses="cv2.morphologyEx(u2, cv2.MORPH_TOPHAT, None)", limits=f"no MORPH_HITMISS; {_LIMITS}")
def morphologyEx(
    src: Array,
    op: int,
    kernel: object,
    dst: Array | None = None,
    anchor: object = None,
    iterations: int = 1,
    borderType: int = _CONSTANT,
    borderValue: object = None,
) -> object:
    x = image(src)

    def after(*steps: bool) -> Any:
        result = x
        for grows in steps:
            result = _morphed(result, grows, kernel, anchor, iterations, borderType, borderValue)
        return result

    operations: dict[int, Callable[[], Any]] = {
        cv2.MORPH_ERODE: lambda: after(False),
        cv2.MORPH_DILATE: lambda: after(True),
        cv2.MORPH_OPEN: lambda: after(False, True),
        cv2.MORPH_CLOSE: lambda: after(True, False),
        cv2.MORPH_GRADIENT: lambda: difference(after(True), after(False)),
        cv2.MORPH_TOPHAT: lambda: difference(x, after(False, True)),
        cv2.MORPH_BLACKHAT: lambda: difference(after(True, False), x),
    }
    if op not in operations:
        raise NotImplementedError(f"morphological operation {op}")
    return delivered(operations[op](), dst)
