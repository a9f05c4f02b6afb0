"""Transforms of hue, saturation and the channels themselves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy
from albumentations.augmentations.pixel.functional import PLANCKIAN_COEFFS

from np2tf.ruleapi import Array, asarray, call, np, repeat_while, settle
from np2tf.ruleapi.toolkit import constant_of
from np2tf_rules.albumentations.images import (
    channels,
    clipped,
    converted,
    on_bytes,
    on_floats,
    require_channels,
    require_usual,
    scaled,
    shaped_like,
)
from np2tf_rules.albumentations.scalars import Counts, Number, Range, least, most, pick, truncated
from np2tf_rules.albumentations.steps import Change, Step, transform
from np2tf_rules.cv2.arguments import BYTE, INT32, SINGLE

_HUES = 180  # in a full turn, on uint8
_DAYLIGHT, _SHARE_WARMER = 6000, 0.4


def _unless(is_neutral: object, x: Array, change: Change) -> Array:
    """A round trip through another colour space loses levels, so the library skips it when it would change nothing."""
    return (
        x
        if constant_of(is_neutral)
        else change(x)
        if constant_of(is_neutral) is not None
        else np.where(is_neutral, x, change(x))
    )


def _in_hsv(x: object, change: Callable[..., list[Any]]) -> Any:
    planes = call(cv2.split, converted(x, cv2.COLOR_RGB2HSV))
    return converted(call(cv2.merge, change(*planes)), cv2.COLOR_HSV2RGB)


def _turned(hue: object, shift: Number) -> Array:
    turned = asarray(hue, INT32) + asarray(np.floor(shift) % _HUES, INT32)
    return asarray(np.where(turned >= _HUES, turned - _HUES, turned), BYTE)


def _raised(plane: object, shift: Number) -> Any:
    return clipped(asarray(plane, INT32) + asarray(shift, INT32), BYTE)


@transform("HueSaturationValue")
def hue_saturation_value(step: Step, hue_shift_limit: Range, sat_shift_limit: Range, val_shift_limit: Range) -> Change:
    turn, richer, lighter = map(step.uniform, (hue_shift_limit, sat_shift_limit, val_shift_limit))

    def shifted(hue: object, saturation: object, value: object) -> list[Any]:
        return [
            _turned(hue, turn),
            np.where(saturation == 0, saturation, _raised(saturation, richer)),
            _raised(value, lighter),
        ]

    @on_bytes
    def change(x: Array) -> Any:
        require_channels(x, 1, 3)
        if channels(x) == 1:
            grey = _in_hsv(converted(x, cv2.COLOR_GRAY2RGB), lambda h, s, value: [h, s, _raised(value, lighter)])
            return shaped_like(x, converted(grey, cv2.COLOR_RGB2GRAY))
        return _unless((turn == 0) & (richer == 0) & (lighter == 0), x, lambda x: _in_hsv(x, shifted))

    return change


def _contrast(x: Array, factor: Number) -> Any:
    mean = (x if channels(x) == 1 else converted(x, cv2.COLOR_RGB2GRAY)).mean()
    rounding = pick(factor == 0, 0.5, 0.0) if x.dtype == BYTE else 0.0
    return scaled(x, factor, mean * (1 - factor) + rounding)


def _saturation(x: Array, factor: Number) -> Any:
    if channels(x) == 1:
        return clipped(x, x.dtype)
    grey = converted(converted(x, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return clipped(call(cv2.addWeighted, x, factor, grey, 1 - factor, 0), x.dtype)


def _hue(x: Array, share: Number) -> Array:
    def turned(hue: object, *others: object) -> list[Any]:
        return [_turned(hue, _HUES * share) if x.dtype == BYTE else np.mod(hue + share * 360, 360), *others]

    return _unless(channels(x) == 1 or share == 0, x, lambda x: _in_hsv(x, turned))


@transform("ColorJitter", unread="transforms")
def colour_jitter(step: Step, brightness: Range, contrast: Range, saturation: Range, hue: Range) -> Change:
    factors, order = list(map(step.uniform, (brightness, contrast, saturation, hue))), step.rng.permutation(4)

    def adjusted(x: Array, which: int) -> Array:
        if which < 2 and constant_of(factors[which] == 1):
            return x
        return (scaled, _contrast, _saturation, _hue)[which](x, factors[which])

    def change(x: Array) -> Any:
        require_channels(x, 1, 3)
        require_usual(x)

        def visit(turn: Number, x: Array) -> tuple[Number, Any]:
            which = np.clip(order[turn], 0, 3)
            return turn + 1, settle(lambda: adjusted(x, int(which)))

        return repeat_while(lambda turn, _: turn < 4, visit, (asarray(0)[()], x))[1]  # a loop has each change once

    return change


_GREYS: dict[str, Change] = {
    "weighted_average": lambda x: converted(x, cv2.COLOR_RGB2GRAY),
    "from_lab": on_bytes(lambda x: converted(x, cv2.COLOR_RGB2LAB)[..., 0]),
    "desaturation": lambda x: clipped((asarray(x.max(axis=2), SINGLE) + asarray(x.min(axis=2), SINGLE)) / 2, x.dtype),
    "average": lambda x: asarray(x.mean(axis=2), x.dtype),
    "max": lambda x: x.max(axis=2),
}


def _repeated(grey: Any, count: int) -> Any:
    return grey if count == 1 else call(cv2.merge, [grey.reshape(grey.shape[:2])] * count)


@transform("ToGray", limits="not by the method `pca`")
def to_gray(step: Step, num_output_channels: int, method: str) -> Change:
    if method not in _GREYS:
        raise NotImplementedError(f"ToGray by the method {method!r}")

    def change(x: Array) -> Array:
        if method in ("weighted_average", "from_lab"):
            require_channels(x, 1, 3)
        return x if channels(x) == 1 else _repeated(_GREYS[method](x), num_output_channels)

    return change


@transform("ToRGB")
def to_rgb(step: Step, num_output_channels: int) -> Change:
    def change(x: Array) -> Array:
        require_channels(x, 1, 3)
        return x if channels(x) == 3 else _repeated(x, num_output_channels)

    return change


@transform("ToSepia")
def to_sepia(step: Step, sepia_transformation_matrix: object) -> Change:
    def change(x: Array) -> Array:
        require_channels(x, 1, 3)
        return x if channels(x) == 1 else clipped(call(cv2.transform, x, sepia_transformation_matrix), x.dtype)

    return change


@transform("ChannelShuffle", frames=True)
def channel_shuffle(step: Step) -> Change:
    count = channels(step.image)
    order = step.rng.permutation(count) if count > 1 else None
    return lambda x: x if order is None else np.take(x, order, axis=2)


@transform("ChannelDropout")
def channel_dropout(step: Step, channel_drop_range: Counts, fill: float) -> Change:
    count = channels(step.image)
    if channel_drop_range[1] >= count:
        raise ValueError("ChannelDropout must leave a channel")
    chosen = asarray(step.py.sample(range(count), step.randint(channel_drop_range)))
    is_dropped = (chosen[:, None] == numpy.arange(count)).any(axis=0)
    return lambda x: np.where(is_dropped, numpy.array(fill).astype(x.dtype), x)


@transform("PlanckianJitter")
def planckian_jitter(step: Step, mode: str, temperature_limit: Counts, sampling_method: str) -> Change:
    (low, high), is_warmer = temperature_limit, step.py.random() < _SHARE_WARMER
    if sampling_method == "uniform":
        kelvin = step.py.uniform(pick(is_warmer, low, _DAYLIGHT), pick(is_warmer, _DAYLIGHT, high))
    else:
        shift = abs(step.py.gauss(0, abs(pick(is_warmer, low, high) - _DAYLIGHT) / 3))
        kelvin = _DAYLIGHT + pick(is_warmer, -shift, shift)
    kelvin, table = truncated(least(most(kelvin, float(low)), float(high))), PLANCKIAN_COEFFS[mode]
    red, green, blue = (np.interp(kelvin, list(table), list(column)) for column in zip(*table.values()))

    def change(x: Array) -> Any:
        require_channels(x, 3)
        require_usual(x)
        return scaled(x, np.stack([red / green, 1.0, blue / green]))

    return change


@transform("FancyPCA", limits="up to 3 channels")
def fancy_pca(step: Step, alpha: float) -> Change:
    count = channels(step.image)
    if count > 3:  # the result depends on the signs of eigenvectors, and LAPACK's are followed only so far
        raise NotImplementedError("FancyPCA on more than 3 channels")
    strengths = asarray(step.rng.normal(0, alpha, count), SINGLE)

    @on_floats
    def change(x: Array) -> Any:
        require_channels(x, count)
        pixels = x.reshape(-1, count)
        centred = pixels - np.mean(pixels, axis=0)
        if count == 1:
            return clipped(pixels + strengths[0] * np.std(centred) * centred, SINGLE).reshape(x.shape)
        variances, axes = np.linalg.eigh(np.cov(centred, rowvar=False))
        mixing = axes[:, ::-1] * (strengths * variances[::-1])
        return clipped(pixels + centred @ mixing.T, SINGLE).reshape(x.shape)

    return change
