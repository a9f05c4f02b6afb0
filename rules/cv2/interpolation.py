"""Weighted sums of pixels, and the weights by which OpenCV reads between pixels."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import Array, asarray, np, ops, to_ir, wrap

_SHARPNESS = -0.75  # of the cubic
_LOBES = 4
# OpenCV's own order of rounding is not followed, so these are arithmetic that gets no fences. Under XLA a long chain
# of those is several times slower, and can take minutes to compile.
_TIMES = ops.Elementwise(numpy.multiply, "{} * {}", name="weigh")
_PLUS = ops.Elementwise(numpy.add, "{} + {}", name="accumulate")


def total(terms: Iterable[Any]) -> Any:
    return functools.reduce(operator.add, terms)


def weighted_sum(pairs: Iterable[tuple[Any, Any]]) -> Array:
    """Of values and their weights, in the weights' dtype."""
    terms = [(to_ir(values, weight.dtype), to_ir(weight)) for values, weight in pairs]
    times, plus = (_TIMES, _PLUS) if terms[0][1].dtype.kind == "f" else (ops.multiply, ops.add)
    return asarray(wrap(functools.reduce(plus, (times(*term) for term in terms))))


def tap_weights(fraction: Any, interpolation: int) -> dict[int, Any]:
    """For a point this far past a pixel, the weight of the pixel at each offset from that one."""
    if interpolation == cv2.INTER_CUBIC:
        rest = 1 - fraction
        near = [((_SHARPNESS + 2) * t - (_SHARPNESS + 3)) * t * t + 1 for t in (fraction, rest)]
        outer = _SHARPNESS * fraction * rest
        return {-1: outer * rest, 0: near[0], 1: near[1], 2: outer * fraction}
    if interpolation == cv2.INTER_LANCZOS4:
        lobes = {k: np.sinc(fraction - k) * np.sinc((fraction - k) / _LOBES) for k in range(1 - _LOBES, _LOBES + 1)}
        whole = total(lobes.values())
        return {offset: weight / whole for offset, weight in lobes.items()}
    return {0: 1 - fraction, 1: fraction}
