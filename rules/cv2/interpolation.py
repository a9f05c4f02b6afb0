"""Weighted sums of pixels, and OpenCV's names for the ways to read between them."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable
from typing import Any

import cv2

from np2tf.ruleapi import Array, asarray, operations, to_ir, wrap

_KERNELS = {
    cv2.INTER_NEAREST: operations.Interpolation.NEAREST,
    cv2.INTER_CUBIC: operations.Interpolation.CUBIC,
    cv2.INTER_LANCZOS4: operations.Interpolation.LANCZOS,
}


def kernel_of(interpolation: int) -> operations.Interpolation:
    return _KERNELS.get(interpolation, operations.Interpolation.LINEAR)


def total(terms: Iterable[object]) -> Any:
    return functools.reduce(operator.add, terms)


def weighted_sum(pairs: Iterable[tuple[Any, Any]]) -> Array:
    """Of values and their weights, in the weights' dtype."""
    return asarray(wrap(operations.weighted_sum((to_ir(x, weight.dtype), to_ir(weight)) for x, weight in pairs)))
