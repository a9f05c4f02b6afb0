"""What many transforms do to an image, with the library's dtypes, clipping and handling of channels."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import cv2
import numpy

from np2tf.ruleapi import FLOAT, Array, DType, asarray, call, np
from np2tf.ruleapi.toolkit import constant_of
from np2tf_rules.albumentations.scalars import Number
from np2tf_rules.cv2.arguments import BYTE, SINGLE

Fill: TypeAlias = float | Sequence[float] | None
_MOST_CHANNELS = 4  # that OpenCV is given at once


def channels(x: Array) -> int:
    return int(x.shape[2]) if x.ndim == 3 else 1


def require_channels(x: Array, *counts: int) -> None:
    if channels(x) not in counts:
        raise TypeError(f"this transform takes images of {' or '.join(map(str, counts))} channels")


def white(dtype: DType) -> float:
    if dtype.kind not in "uf":
        raise NotImplementedError(f"this transform on an image of {dtype}")
    return int(numpy.iinfo(dtype).max) if dtype.kind == "u" else 1.0


def require_usual(x: Array) -> None:
    if x.dtype not in (BYTE, SINGLE):
        raise NotImplementedError(f"this transform on an image of {x.dtype}; it takes uint8 or float32")


def clipped(values: Any, dtype: DType) -> Any:
    """Between black and white, and truncated if that is a dtype of integers."""
    return values if values.dtype == BYTE else asarray(np.clip(values, 0, white(dtype)), dtype)


def shaped_like(x: Array, result: Any) -> Any:
    """With the channel axis of 1 that OpenCV drops."""
    return result[..., None] if x.ndim > result.ndim else result


def overwritten(x: Array, result: object) -> Any:
    """For the few changes that the library makes in the caller's own array, if that is contiguous."""
    own = np.ascontiguousarray(x)
    own[...] = result
    return own


def over_channels(plane: Any, x: Array) -> Any:
    """A value for each pixel, ready to broadcast against the image."""
    return plane[..., None] if x.ndim == 3 else plane


def opencv(function: Callable[..., Any], x: Array, *args: object, **kwargs: object) -> Any:
    """A call that treats channels alike. A fill colour starts again with each group of channels."""
    count = channels(x)
    if count <= _MOST_CHANNELS:
        return shaped_like(x, call(function, x, *args, **kwargs))
    edges = sorted({*range(0, count, _MOST_CHANNELS), count - (count % _MOST_CHANNELS == 2), count})
    groups = [x[..., start:stop] for start, stop in itertools.pairwise(edges)]
    return np.concatenate([opencv(function, group, *args, **kwargs) for group in groups], axis=2)


def converted(x: object, code: int) -> Any:
    return call(cv2.cvtColor, x, code)


def looked_up(x: Array, table: Any) -> Any:
    """The table has 256 entries, or 256 for each channel, as [channels, 256]."""
    return shaped_like(x, call(cv2.LUT, x, table if table.ndim == 1 else table.T[:, None]))


def every_channel(fill: Fill) -> Fill:
    """OpenCV would put a lone number in the first channel only. Some transforms repeat it, and others leave that so."""
    return (fill,) * _MOST_CHANNELS if isinstance(fill, float) else fill


def resized(x: Array, size: Sequence[Number], interpolation: int) -> Any:
    if all(constant_of(own == new) for own, new in zip(x.shape, size)):
        return x
    return opencv(cv2.resize, x, (size[1], size[0]), interpolation=interpolation)


def convolved(x: Array, kernel: object) -> Any:
    return clipped(opencv(cv2.filter2D, x, -1, kernel), x.dtype)


def scaled(x: Array, factor: object, offset: object = None) -> Any:
    """`x * factor + offset`, clipped. Each is taken as float32."""
    working = SINGLE if x.dtype == BYTE or offset is None else FLOAT
    values, factor = (asarray(asarray(part, SINGLE), working) for part in (x, factor))
    return clipped(values * factor if offset is None else values * factor + asarray(offset, SINGLE), x.dtype)


def to_float(x: Array, top: float | None = None) -> Any:
    if x.dtype in (SINGLE, FLOAT):
        return np.asarray(x, SINGLE)
    return asarray((asarray(x, SINGLE) if x.dtype == BYTE else x) / (white(x.dtype) if top is None else top), SINGLE)


def from_float(x: Array, dtype: DType, top: float | None = None) -> Array:
    """Only float32 is cast. Any other dtype is scaled and rounded, and stays as it is."""
    if dtype in (SINGLE, FLOAT):
        return x if dtype == SINGLE else np.asarray(x, SINGLE)
    if x.dtype.kind != "f":
        raise NotImplementedError(f"scaling an image of {x.dtype} as if it held floats")
    levels = np.clip(np.rint(x * (white(dtype) if top is None else top)), 0, white(dtype))
    return asarray(levels, dtype) if x.dtype == SINGLE else levels


def _through(dtype: DType, change: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def as_dtype(x: Array, wanted: DType) -> Array:
        return x if x.dtype == wanted else to_float(x) if wanted == SINGLE else from_float(x, wanted)

    def changed(x: Array) -> Any:
        require_usual(x)
        return as_dtype(change(as_dtype(x, dtype)), x.dtype)

    return changed


# Decorators for a change that is made in one dtype, whichever the image has.
on_bytes, on_floats = functools.partial(_through, BYTE), functools.partial(_through, SINGLE)
