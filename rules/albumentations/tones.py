"""Transforms that change each level in the same way, whatever its channel's colour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, Array, asarray, call, np
from np2tf.ruleapi.toolkit import counts_of, index_range
from np2tf_rules.albumentations.images import (
    channels,
    clipped,
    converted,
    from_float,
    looked_up,
    on_bytes,
    on_floats,
    over_channels,
    overwritten,
    require_channels,
    require_usual,
    scaled,
    shaped_like,
    to_float,
    white,
)
from np2tf_rules.albumentations.rows import extent
from np2tf_rules.albumentations.scalars import Counts, Range, least, most, pick
from np2tf_rules.albumentations.steps import Change, Step, transform
from np2tf_rules.cv2.arguments import BYTE, SINGLE
from np2tf_rules.cv2.levels import LEVELS
from np2tf_rules.numpy.random.values import python_scalar

_EPSILON, _FURTHEST = 1e-4, 20  # of normalising by an image's own statistics


def _by_own_statistics(x: Array, method: str) -> Any:
    values = x if x.dtype == BYTE else asarray(x, SINGLE)
    axes = (0, 1) if method.endswith("per_channel") and channels(x) > 1 else None
    # The library leaves out the small constant where OpenCV does the work.
    if method.startswith("image"):
        epsilon = 0 if axes and x.dtype != BYTE else _EPSILON
        offset, span = values.mean(axis=axes, dtype=FLOAT), values.std(axis=axes, dtype=FLOAT) + epsilon
    elif axes or x.dtype == BYTE:
        offset = values.min(axis=axes)
        span = values.max(axis=axes) - offset + _EPSILON
    else:
        return shaped_like(x, call(cv2.normalize, values, None, 0, 1, cv2.NORM_MINMAX, cv2.CV_32F))
    result = np.clip((asarray(x, SINGLE) - offset) / span, -_FURTHEST, _FURTHEST)
    if x.dtype == SINGLE and axes and method.startswith("min_max"):
        return overwritten(x, result)
    return result if x.dtype == BYTE else asarray(result, SINGLE)


def _for_channels(values: Any, count: int) -> Any:
    """Too few values count as the first alone, and any too many are left out."""
    return values.flat[0] if values.size < count or count == 1 else values[:count]


@transform("Normalize", unread="mean std max_pixel_value", frames=True)
def normalize(step: Step, mean_np: object, denominator: object, normalization: str) -> Change:
    def standard(x: Array) -> Any:
        mean, factor = (_for_channels(numpy.asarray(values), channels(x)) for values in (mean_np, denominator))
        return (asarray(x, SINGLE) - mean) * factor

    if normalization != "standard" and step.target("images") is not None:
        raise NotImplementedError("normalising `images` by their own statistics")
    return standard if normalization == "standard" else lambda x: _by_own_statistics(x, normalization)


@transform("ToFloat")
def as_floats(step: Step, max_value: float | None) -> Change:
    return lambda x: to_float(x, max_value)


@transform("FromFloat")
def from_floats(step: Step, dtype: str, max_value: float | None) -> Change:
    return lambda x: from_float(x, numpy.dtype(dtype), max_value)


@transform("RandomBrightnessContrast", frames=True)
def brightness_contrast(
    step: Step, brightness_limit: Range, contrast_limit: Range, brightness_by_max: bool, ensure_safe_range: bool
) -> Change:
    top = white(step.image.dtype)
    gain = 1.0 + step.uniform(contrast_limit)
    offset = step.uniform(brightness_limit) * (top if brightness_by_max else python_scalar(step.image.mean()))
    if ensure_safe_range:
        offset = least(pick(gain > 0, most(offset, 0.0), offset), float(top))
        gain = pick(gain > 0, least(gain, (top - offset) / top), most(gain, -offset / top))
    return lambda x: scaled(x, gain, offset)


@transform("RandomGamma", frames=True)
def gamma(step: Step, gamma_limit: Range) -> Change:
    power, levels = step.uniform(gamma_limit) / 100.0, asarray(numpy.arange(LEVELS) * (1 / 255))
    return lambda x: looked_up(x, asarray(levels**power * 255, BYTE)) if x.dtype == BYTE else np.power(x, power)


@transform("InvertImg", frames=True)
def invert(step: Step) -> Change:
    return lambda x: white(x.dtype) - x


@transform("Solarize")
def solarize(step: Step, threshold_range: Range) -> Change:
    threshold = step.uniform(threshold_range)

    def change(x: Array) -> Any:
        require_usual(x)
        first = threshold if x.dtype == SINGLE else asarray(np.ceil(threshold * 255), numpy.int32)
        return clipped(np.where(x >= first, white(x.dtype) - x, x), x.dtype)

    return change


@transform("Posterize")
def posterize(step: Step, num_bits: Counts | list[Counts]) -> Change:
    bits = [step.randint(limits) for limits in (num_bits if isinstance(num_bits, list) else [num_bits])]
    kept = asarray(LEVELS - (1 << 8 - asarray(bits)), BYTE)
    return on_bytes(lambda x: x & kept)


@transform("RandomToneCurve")
def tone_curve(step: Step, scale: float, per_channel: bool) -> Change:
    """A cubic Bezier curve from black to white."""
    count = channels(step.image)
    shape = (count,) if per_channel and count > 1 else None
    low, high = (asarray(np.clip(step.rng.normal(mean, scale, shape), 0, 1))[..., None] for mean in (0.25, 0.75))
    t = numpy.linspace(0, 1, LEVELS)
    curve = low * (3 * (1 - t) ** 2 * t) + high * (3 * (1 - t) * t**2) + t**3
    return on_bytes(lambda x: looked_up(x, clipped(np.rint(curve * 255), BYTE)))


def _on_planes(x: Array, change: Change) -> Any:
    return change(x) if x.ndim == 2 else np.stack([change(x[..., k]) for k in range(channels(x))], axis=-1)


def _on_lightness(x: Array, change: Change, there: int, back: int) -> Any:
    """For a space whose first channel is the lightness."""
    if channels(x) == 1:
        return _on_planes(x, change)
    light, *others = call(cv2.split, converted(x, there))
    return converted(call(cv2.merge, [change(light), *others]), back)


def _equalised_like_pillow(plane: Array) -> Any:
    counts = counts_of(plane, LEVELS)
    share = (counts.sum() - counts[extent(counts > 0)[1]]) // 255
    table = np.minimum((np.cumsum(counts) + share // 2) // np.maximum(share, 1), 255)
    return looked_up(plane, asarray(np.where(share > 0, table, numpy.arange(LEVELS)), BYTE))


@transform("Equalize", limits="no `mask`")
def equalize(step: Step, mode: str, by_channels: bool, mask: object, mask_params: Sequence[str]) -> Change:
    if mask is not None or mask_params:
        raise NotImplementedError("Equalize with a `mask`")
    spread: Change = _equalised_like_pillow if mode == "pil" else lambda plane: call(cv2.equalizeHist, plane)

    @on_bytes
    def change(x: Array) -> Any:
        require_channels(x, 1, 3)
        if mode == "pil" and channels(x) == 1:
            return overwritten(x, _on_planes(x, spread))
        return (
            _on_planes(x, spread) if by_channels else _on_lightness(x, spread, cv2.COLOR_RGB2YCrCb, cv2.COLOR_YCrCb2RGB)
        )

    return change


@transform("CLAHE")
def clahe(step: Step, clip_limit: Range, tile_grid_size: Counts) -> Change:
    limit = step.uniform(clip_limit)

    def spread(plane: Array) -> Any:
        return call(call(cv2.createCLAHE, limit, tile_grid_size).apply, plane)

    @on_bytes
    def change(x: Array) -> Any:
        require_channels(x, 1, 3)
        return _on_lightness(x, spread, cv2.COLOR_RGB2LAB, cv2.COLOR_LAB2RGB)

    return change


@transform("AutoContrast", limits="no `cutoff` or `ignore`")
def auto_contrast(step: Step, cutoff: float, ignore: int | None, method: str) -> Change:
    if cutoff or ignore is not None:
        raise NotImplementedError("AutoContrast with `cutoff` or `ignore`")

    def stretched(plane: Array) -> Any:
        counts = asarray(call(cv2.calcHist, [plane], [0], None, [LEVELS], [0, 255]), SINGLE).reshape(-1)
        (low, high), levels = extent(counts > 0), numpy.arange(LEVELS)
        totals = np.cumsum(counts)
        by_rank = (totals - totals[low]) * 255 / (totals[high] - totals[low])
        table = np.rint(by_rank if method == "cdf" else (levels - low) * (255 / (high - low)))
        table = np.where(levels > high, 255, np.clip(table, 0, 255))
        return looked_up(plane, asarray(np.where((high > low) & (totals[-1] > 0), table, levels), BYTE))

    return on_bytes(lambda x: overwritten(x, stretched(x)) if x.ndim == 2 else _on_planes(x, stretched))


@transform("Illumination")
def illumination(
    step: Step,
    mode: str,
    intensity_range: Range,
    effect_type: str,
    angle_range: Range,
    center_range: Range,
    sigma_range: Range,
) -> Change:
    (height, width), strength = step.size, step.uniform(intensity_range)
    brightens = step.py.random() > 0.5 if effect_type == "both" else effect_type != "darken"
    strength = pick(brightens, strength, -strength)
    x, y = asarray(index_range(width), SINGLE), asarray(index_range(height), SINGLE)[:, None]
    if mode == "linear":
        gain = 1 + strength * (
            2 * _ramp(x / most(width - 1, 1), y / most(height - 1, 1), step.uniform(angle_range)) - 1
        )
        return on_floats(lambda image: scaled(image, over_channels(gain, image)))
    if mode == "corner":
        corner = step.randint((0, 3))  # clockwise from the top left
        x, y = x - pick((corner == 1) | (corner == 2), width - 1, 0), y - pick(corner >= 2, height - 1, 0)
        gain = 1 - np.sqrt(x * x + y * y) * (strength / (height * height + width * width) ** 0.5)
    else:
        x, y = x - width * step.uniform(center_range), y - height * step.uniform(center_range)
        gain = 1 + strength * np.exp(
            (x * x + y * y) * (-1 / (2 * (most(height, width) * step.uniform(sigma_range)) ** 2))
        )
    return lambda image: scaled(image, over_channels(gain, image))


def _ramp(x: object, y: object, degrees: Any) -> Any:
    """Over the unit square. Only at a multiple of 45 degrees below 360 is it stretched to run from 0 to 1."""
    cos, sin = (python_scalar(function(np.deg2rad(degrees))) for function in (np.cos, np.sin))
    is_stretched = (degrees % 45 == 0) & (degrees < 360)
    lowest, span = (
        pick(is_stretched, least(cos, 0.0) + least(sin, 0.0), 0.0),
        pick(is_stretched, abs(cos) + abs(sin), 1.0),
    )
    return (x * cos + y * sin - lowest) / span
