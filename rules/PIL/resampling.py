"""Pillow's resize: filters that widen as an image shrinks, one axis at a time, in 22-bit fixed point for bytes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, INT, Array, DType, asarray, cond, np, operations, ops, python_int, to_ir, to_size, wrap
from np2tf.ruleapi.toolkit import index_range, larger_size, take_along

_BITS = 22
_BYTE = numpy.dtype("uint8")
_SUPPORTS = {"box": 0.5, "bilinear": 1, "hamming": 1, "bicubic": 2, "lanczos": 3}


@dataclass(frozen=True)
class Span:
    """One axis of a resize. `edges` are those of the box that is resized, if that is not the whole image."""

    axis: int
    size: Any
    edges: tuple[Any, Any] | None = None

    def start_and_scale(self, have: Any) -> tuple[Any, Any]:
        if self.edges is None:
            return 0.0, have / larger_size(self.size, 1)
        start, stop = (asarray(edge, numpy.float32)[()] for edge in self.edges)
        return asarray(start, FLOAT)[()], asarray(stop - start, FLOAT)[()] / larger_size(self.size, 1)


def _sinc(x: Any) -> Any:
    angle = np.maximum(x * math.pi, 1e-30)
    return np.sin(angle) / angle


def _filter(x: Any, name: str) -> Any:
    distance = abs(x)
    if name == "box":
        return asarray((x > -0.5) & (x <= 0.5), FLOAT)
    if name == "bilinear":
        return np.where(distance < 1, 1 - distance, 0)
    if name == "bicubic":
        near, far = (1.5 * distance - 2.5) * distance * distance + 1, ((distance - 5) * distance + 8) * distance - 4
        return np.where(distance < 1, near, np.where(distance < 2, far * -0.5, 0))
    if name == "hamming":
        window = float(numpy.float32(0.54)) + float(numpy.float32(0.46)) * np.cos(distance * math.pi)
        return np.where(distance < 1, _sinc(distance) * window, 0)
    return np.where(distance < 3, _sinc(distance) * _sinc(distance / 3), 0)


def _reach(span: Span, have: object, name: str, dtype: DType) -> tuple[Any, Any]:
    """How far the filter reaches to each side, and how many taps that takes."""
    start, scale = span.start_and_scale(have)
    reach = _SUPPORTS[name] * np.maximum(scale, 1.0)
    if dtype.kind == "f":  # Pillow skips an axis that stays as it is, where a weight of 0 would spread NaN
        reach = np.where((start == 0) & (scale == 1) & (have == span.size), 0.5, reach)[()]
    # Rounding may let one more pixel in at the very edge, where only a box has any weight.
    return reach, to_size(larger_size(asarray(np.ceil(2 * reach), INT) + (name == "box"), 1))


def _all_taps(spans: Sequence[Span], pixels: Array, name: str) -> list[operations.Taps]:
    """Counts that have no small bound share one capacity, so that XLA does not compile each pair of them."""
    reaches, counts = zip(*(_reach(span, pixels.shape[span.axis], name, pixels.dtype) for span in spans))
    is_fixed = all(isinstance(to_size(span.size), int) for span in spans)  # then more taps mean fewer new pixels
    ladder = operations.Ladder(8 if _SUPPORTS[name] <= 1 else 16, 1, 128 if is_fixed else 16, is_steady=True)
    most = to_size(functools.reduce(ops.maximum, map(ops.as_value, counts)))
    is_shared = ops.as_value(most).interval[1] > ladder.most_fixed
    rooms = (operations.capacity(most if is_shared else count, ladder) for count in counts)
    return list(map(functools.partial(_taps, pixels, name), spans, reaches, counts, rooms))


def _taps(pixels: Array, name: str, span: Span, reach: Any, count: Any, room: Any) -> operations.Taps:
    have, dtype = pixels.shape[span.axis], pixels.dtype
    start, scale = span.start_and_scale(have)
    stretch, centres = np.maximum(scale, 1.0), start + (index_range(span.size) + 0.5) * scale
    index = np.maximum(asarray(centres - reach + 0.5, INT), 0) + index_range(python_int(room))[:, None]
    is_used = index < np.minimum(asarray(centres + reach + 0.5, INT), have)
    weights = np.where(is_used, _filter((index - centres + 0.5) * (1 / stretch), name), 0)
    whole = np.sum(weights, 0)
    weights, rounding = weights / np.where(whole == 0, 1, whole), operations.Rounding()
    if dtype == _BYTE:
        weights = asarray(weights * 2**_BITS + np.where(weights < 0, -0.5, 0.5), numpy.int32)
        rounding = operations.Rounding(bias=1 << _BITS - 1, shift=_BITS, dtype=_BYTE)
    elif dtype.kind == "f":  # a weight of 0 would make NaN of infinity, and this one is lost in float32
        weights = np.where(is_used, weights, weights[:1] * 2.0**-400)
    inside = ops.clamped(to_ir(np.where(is_used, index, index[:1])), to_size(have))
    return operations.Taps(span.axis, inside, to_ir(weights), count, rounding)


def _nearest(pixels: Array, span: Span) -> Any:
    have = pixels.shape[span.axis]
    places = nearest_places(*span.start_and_scale(have), span.size)
    return take_along(pixels, np.clip(asarray(places, INT), 0, larger_size(have - 1, 0)), span.axis)


def nearest_places(start: Any, scale: Any, size: Any) -> Any:
    """Pillow adds the step up, and its rounding errors decide ties."""
    return _running_sum(np.where(index_range(size) == 0, start + scale * 0.5, scale))


_IN_ORDER = ops.Kernel("tf.cumsum({0}, axis=-1)", core=1, cost=1)  # XLA adds in another order


def _running_sum(steps: object) -> Any:
    value = to_ir(steps)
    return np.cumsum(steps) if value.const is not None else wrap(_IN_ORDER([value], [(FLOAT, value.shape)])[0])


def resampled(pixels: Array, name: str, first: Span, second: Span, swapped: Any = False) -> Array:
    """[height, width, channels], resized along each span in turn. Each pass rounds, so their order shows."""
    spans = [span for span in (first, second) if span.edges or to_size(span.size) != pixels.dims[span.axis]]
    if name != "nearest" and pixels.dtype == _BYTE and spans:
        passes = _all_taps(spans, pixels, name)
        return asarray(wrap(operations.resample(pixels.ir, *passes, swapped=len(spans) > 1 and to_ir(swapped))))
    return asarray(
        cond(swapped, lambda: _one_by_one(pixels, name, spans[::-1]), lambda: _one_by_one(pixels, name, spans))
    )


def _one_by_one(pixels: Array, name: str, spans: Sequence[Span]) -> Array:
    for span in spans:
        if name == "nearest":
            pixels = asarray(_nearest(pixels, span))
            continue
        sums: Any = wrap(operations.resample(pixels.ir, *_all_taps([span], pixels, name)))
        pixels = asarray(sums if pixels.dtype.kind == "f" else sums + np.where(sums < 0, -0.5, 0.5), pixels.dtype)
    return pixels
