"""Blurring, sharpening and other losses of detail.

A kernel whose size is drawn is built at its largest size, with zeros around it, so that the filter's shape is static.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy
import scipy.special

from np2tf.ruleapi import FLOAT, Array, asarray, call, np, repeat_while, settle
from np2tf.ruleapi.toolkit import index_range, larger_size, take_along
from np2tf_rules.albumentations.images import (
    channels,
    clipped,
    convolved,
    on_bytes,
    on_floats,
    opencv,
    resized,
    scaled,
    shaped_like,
)
from np2tf_rules.albumentations.scalars import Counts, Number, Range, least, most, pick, truncated
from np2tf_rules.albumentations.steps import Change, Step, transform
from np2tf_rules.cv2.arguments import SINGLE

_DEVIATIONS = 3.5  # the reach of a Gaussian whose size is not given
_IDENTITY = numpy.pad([[1]], 1).astype(SINGLE)


def _odd_size(step: Step, limits: Counts) -> tuple[Number, int]:
    """A drawn size, and the most that it can be."""
    low = max(3, limits[0] | 1)
    high = max(low, limits[1] | 1)
    return low if low == high else low + 2 * step.py.randint(0, (high - low) // 2), high


def _offsets(size: int) -> tuple[Any, Any]:
    """Of a square kernel's columns and rows from its centre."""
    steps = numpy.arange(size) - size // 2
    return steps, steps[:, None]


def _normalised(weights: Any, size: Number) -> Any:
    """Only those within `size` count."""
    x, y = _offsets(weights.shape[0])
    weights = np.where(asarray(numpy.maximum(abs(x), abs(y))) <= size // 2, weights, 0)
    return asarray(weights, SINGLE) / weights.sum()


@transform("Blur")
def blur(step: Step, blur_limit: Counts) -> Change:
    size, _ = _odd_size(step, blur_limit)
    return lambda x: opencv(cv2.blur, x, (size, size))


@transform("MedianBlur")
def median_blur(step: Step, blur_limit: Counts) -> Change:
    size, _ = _odd_size(step, blur_limit)
    return on_bytes(lambda x: opencv(cv2.medianBlur, x, size))


@transform("MotionBlur")
def motion_blur(
    step: Step, blur_limit: Counts, allow_shifted: bool, angle_range: Range, direction_range: Range
) -> Change:
    size, largest = _odd_size(step, blur_limit)
    reach, angle, bias = size // 2, np.deg2rad(step.uniform(angle_range)), step.uniform(direction_range)
    start, stop = -reach * (1 - most(bias, 0.0)), reach * (1 + least(bias, 0.0))
    order = asarray(numpy.arange(largest))
    along = np.where(order < size - 1, order * ((stop - start) / (size - 1)) + start, stop)
    places = [reach + function(angle) * along for function in (np.cos, np.sin)]
    places = [place + step.py.uniform(-1, 1) * reach / 2 for place in places] if allow_shifted else places
    columns, rows = (np.clip(np.rint(place), 0, size - 1) - reach for place in places)
    x, y = _offsets(largest)
    line = asarray(((columns[:, None, None] == x) & (rows[:, None, None] == y)).any(axis=0), SINGLE)
    return lambda image: convolved(image, line / line.sum())


@transform("GaussianBlur")
def gaussian_blur(step: Step, blur_limit: Counts, sigma_limit: Range) -> Change:
    sigma, size = step.uniform(sigma_limit), step.randint(blur_limit)
    reach = pick(size == 0, truncated(sigma * _DEVIATIONS), size // 2)
    furthest = max(blur_limit[1] // 2, 0 if blur_limit[0] else int(sigma_limit[1] * _DEVIATIONS))
    offsets = asarray(_offsets(2 * furthest + 1)[0])
    bell = np.where(np.abs(offsets) <= reach, np.exp(-0.5 * np.square(offsets / sigma)), 0)
    return lambda x: clipped(opencv(cv2.sepFilter2D, x, -1, bell / bell.sum(), bell / bell.sum()), x.dtype)


@transform("AdvancedBlur")
def advanced_blur(
    step: Step,
    blur_limit: Counts,
    sigma_x_limit: Range,
    sigma_y_limit: Range,
    rotate_limit: Range,
    beta_limit: Range,
    noise_limit: Range,
) -> Change:
    size, largest = _odd_size(step, blur_limit)
    sigma_x, sigma_y, degrees = map(step.uniform, (sigma_x_limit, sigma_y_limit, rotate_limit))
    is_peaked = step.py.random() < 0.5
    beta = step.py.uniform(pick(is_peaked, beta_limit[0], 1.0), pick(is_peaked, 1.0, beta_limit[1]))
    (x, y), cos, sin = _offsets(largest), np.cos(np.deg2rad(degrees)), np.sin(np.deg2rad(degrees))
    inner = np.maximum(asarray(x) + size // 2, 0).clip(max=largest - 1)
    noise = take_along(take_along(step.rng.uniform(*noise_limit, size=(largest, largest)), inner, 0), inner, 1)
    distance = np.square((cos * x + sin * y) / sigma_x) + np.square((cos * y - sin * x) / sigma_y)
    kernel = _normalised(np.exp(-0.5 * distance**beta) * noise, size)
    return lambda image: convolved(image, kernel)


@transform("Defocus")
def defocus(step: Step, radius: Counts, alias_blur: Range) -> Change:
    reach, sigma = step.randint(radius), step.uniform(alias_blur)

    def change(image: Array) -> Any:
        def kernel_for(own: int) -> Any:
            """The disc is smoothed within a frame that depends on its size."""
            x, y = _offsets(2 * max(own, 8) + 1)
            disc = (x * x + y * y <= own * own).astype(SINGLE)
            smooth = call(cv2.GaussianBlur, asarray(disc / disc.sum()), (3, 3) if own <= 8 else (5, 5), sigma)
            return np.pad(smooth, max(radius[1], 8) - max(own, 8))

        return convolved(image, settle(lambda: kernel_for(int(reach))))

    return change


@transform("RingingOvershoot")
def ringing_overshoot(step: Step, blur_limit: Counts, cutoff: Range) -> Change:
    size, frequency = step.py.randrange(blur_limit[0], blur_limit[1] + 1, 2), step.uniform(cutoff)
    radii = numpy.hypot(*_offsets(blur_limit[1] | 1))
    ripples = frequency * call(scipy.special.j1, frequency * asarray(radii)) / (2 * math.pi * numpy.maximum(radii, 1))
    kernel = _normalised(np.where(radii == 0, frequency**2 / (4 * math.pi), ripples), size)
    return lambda x: convolved(x, kernel)


@transform("GlassBlur", limits="the mode `fast`")
def glass_blur(step: Step, sigma: float, max_delta: int, iterations: int, mode: str) -> Change:
    if mode != "fast":
        raise NotImplementedError("GlassBlur in the mode `exact`")
    rows, columns = (np.arange(side - max_delta, max_delta, -1) for side in step.size)
    rows, columns = np.tile(rows, columns.shape[0]), np.repeat(columns, rows.shape[0])
    jumps = step.rng.integers(-max_delta, max_delta, (rows.shape[0], iterations, 2))

    def change(image: Array) -> Any:
        x = call(cv2.GaussianBlur, image, (0, 0), sigma)
        for turn in range(iterations):
            there = rows + jumps[:, turn, 0], columns + jumps[:, turn, 1]
            x[rows, columns], x[there] = x[there], x[rows, columns]
        return shaped_like(image, call(cv2.GaussianBlur, x, (0, 0), sigma))

    return change


def _blended(share: Number, kernel: object) -> Change:
    return lambda x: convolved(x, (1 - share) * asarray(_IDENTITY) + share * asarray(kernel, SINGLE))


@transform("Sharpen")
def sharpen(step: Step, alpha: Range, lightness: Range, method: str, kernel_size: int, sigma: float) -> Change:
    share = step.uniform(alpha)
    if method == "kernel":
        return _blended(share, np.where(_IDENTITY > 0, 8 + step.uniform(lightness), -1.0))

    def change(x: Array) -> Any:
        if x.ndim == 3 and channels(x) == 1:
            raise NotImplementedError("Sharpen by the method `gaussian`, with a channel axis of 1")
        detail = x - call(cv2.GaussianBlur, x, (kernel_size, kernel_size), sigma)  # which wraps on uint8
        return clipped(x + share * detail, x.dtype)

    return change


@transform("Emboss")
def emboss(step: Step, alpha: Range, strength: Range) -> Change:
    share, depth = step.uniform(alpha), step.uniform(strength)
    return _blended(share, asarray([[-1, -1, 0], [-1, 0, 1], [0, 1, 1]], FLOAT) * depth + numpy.diag([-1, 1, 1]))


@transform("UnsharpMask")
def unsharp_mask(step: Step, blur_limit: Counts, sigma_limit: Range, alpha: Range, threshold: int) -> Change:
    size = step.py.randrange(blur_limit[0], blur_limit[1] + 1, 2)
    sigma, share = step.uniform(sigma_limit), step.uniform(alpha)

    @on_floats
    def change(x: Array) -> Any:
        detail = x - opencv(cv2.GaussianBlur, x, (size, size), sigma)
        weight = opencv(cv2.GaussianBlur, asarray(np.abs(detail) * 255 > threshold, SINGLE), (size, size), sigma)
        return clipped(scaled(clipped(x + share * detail, SINGLE), weight) + scaled(x, 1 - weight), SINGLE)

    return change


@transform("Downscale")
def downscale(step: Step, scale_range: Range, interpolation_pair: Mapping[str, int]) -> Change:
    zoom = step.uniform(scale_range)

    @on_bytes
    def change(x: Array) -> Any:
        small = call(cv2.resize, x, None, fx=zoom, fy=zoom, interpolation=interpolation_pair["downscale"])
        return shaped_like(x, call(cv2.resize, small, x.shape[1::-1], interpolation=interpolation_pair["upscale"]))

    return change


@transform("ImageCompression", limits="JPEG")
def image_compression(step: Step, compression_type: str, quality_range: Counts) -> Change:
    if compression_type != "jpeg":
        raise NotImplementedError("ImageCompression as WebP")
    quality = step.randint(quality_range)

    def through_jpeg(x: Any) -> Any:
        _, contents = call(cv2.imencode, ".jpg", x, (cv2.IMWRITE_JPEG_QUALITY, quality))
        return shaped_like(x, call(cv2.imdecode, contents, cv2.IMREAD_UNCHANGED))

    @on_bytes
    def change(x: Array) -> Any:
        if channels(x) == 2:
            return through_jpeg(np.pad(x, [(0, 0), (0, 0), (0, 1)]))[..., :2]
        if channels(x) <= 3:
            return through_jpeg(x)
        return np.dstack([through_jpeg(x[..., :3]), *(through_jpeg(x[..., k]) for k in range(3, channels(x)))])

    return change


def _middle(x: Array, size: Sequence[Number]) -> Array:
    """Rounding can leave a zoomed image one line short, and the library then repeats its last line throughout."""
    for axis, length in enumerate(size):
        spare = x.shape[axis] - length
        x = take_along(x, np.where(spare < 0, x.shape[axis] - 1, spare // 2 + index_range(length)), axis)
    return x


@transform("ZoomBlur")
def zoom_blur(step: Step, max_factor: Range, step_factor: Range) -> Change:
    stride = step.uniform(step_factor)
    zooms = np.arange(1.0, most(1 + stride, step.uniform(max_factor)), stride)

    @on_floats
    def change(x: Array) -> Any:
        def add_zoomed(k: Number, total: Array) -> tuple[Number, Any]:
            zoom = asarray(zooms)[k]
            seen = [larger_size(call(math.ceil, side / zoom), 1) for side in x.shape[:2]]
            enlarged = resized(_middle(x, seen), [truncated(side * zoom) for side in seen], cv2.INTER_LINEAR)
            return k + 1, total + _middle(enlarged, x.shape[:2])

        count, total = repeat_while(lambda k, _: k < zooms.shape[0], add_zoomed, (asarray(0)[()], np.zeros_like(x)))
        return clipped((x + total) / asarray(count + 1, SINGLE), SINGLE)

    return change
