"""Noise."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, Array, asarray, call, np
from np2tf_rules.albumentations.images import (
    channels,
    clipped,
    converted,
    on_floats,
    over_channels,
    require_channels,
    require_usual,
    resized,
    scaled,
    white,
)
from np2tf_rules.albumentations.scalars import Number, Range, most, truncated
from np2tf_rules.albumentations.steps import Change, Step, transform
from np2tf_rules.cv2.arguments import BYTE, SINGLE

_DISPLAY_GAMMA = 2.2


def _gaussian(step: Step, shape: tuple[Number, ...], mean: Number, deviation: Number) -> Any:
    return asarray(step.rng.standard_normal(shape), SINGLE) * deviation + mean


def _sampled(step: Step, kind: str, settings: Mapping[str, Any], shape: tuple[Number, ...]) -> Any:
    """As shares of white. A shape of one axis is the channels'."""
    if kind == "uniform":
        ranges = settings["ranges"]
        if len(shape) > 1:
            return step.rng.uniform(*ranges[0], shape)
        if 1 < len(ranges) < shape[0]:
            raise ValueError("there must be one range of noise, or one for each channel")
        return asarray([step.rng.uniform(*ranges[k % len(ranges)]) for k in range(shape[0])])
    if kind == "gaussian":
        ranges = settings["mean_range"], settings["std_range"]
        mean, deviation = (low if low == high else step.rng.uniform(low, high) for low, high in ranges)
        return _gaussian(step, shape, mean, deviation)
    if kind == "laplace":
        return step.rng.laplace(*(step.rng.uniform(*settings[name]) for name in ("mean_range", "scale_range")), shape)
    alpha, beta, scale = (step.rng.uniform(*settings[f"{name}_range"]) for name in ("alpha", "beta", "scale"))
    return (2 * step.rng.beta(alpha, beta, shape) - 1) * scale


def _adding(step: Step, sample: Change, mode: str, resolution: float) -> Change:
    """`sample` gives noise of a shape. Below a `resolution` of 1, less is drawn and then enlarged."""
    image = step.image
    step.rng.integers(0, 2**16)  # the library seeds OpenCV's generator with this
    if mode == "constant":
        noise = sample((channels(image),)) * white(image.dtype)
    else:
        size = step.size if resolution == 1 else [most(1, truncated(side * resolution)) for side in step.size]
        noise = sample((*size, *(() if mode == "shared" else image.shape[2:]))) * white(image.dtype)
        noise = resized(noise, step.size, cv2.INTER_LINEAR)
        noise = over_channels(noise, image) if mode == "shared" else noise

    def change(x: Array) -> Any:
        require_usual(x)
        added = np.trunc(noise) if x.dtype == BYTE else noise
        return clipped(asarray(x, SINGLE) + asarray(added, SINGLE), x.dtype)

    return change


@transform("GaussNoise")
def gauss_noise(
    step: Step, std_range: Range, mean_range: Range, per_channel: bool, noise_scale_factor: float
) -> Change:
    deviation, mean = step.uniform(std_range), step.uniform(mean_range)
    mode = "per_pixel" if per_channel else "shared"
    return _adding(step, lambda shape: _gaussian(step, shape, mean, deviation), mode, noise_scale_factor)


@transform("AdditiveNoise RGBShift", unread="r_shift_limit g_shift_limit b_shift_limit")
def additive_noise(
    step: Step, noise_type: str, spatial_mode: str, noise_params: Mapping[str, Any] | None, approximation: float
) -> Change:
    if noise_params is None:
        return lambda x: clipped(x, x.dtype)
    return _adding(step, lambda shape: _sampled(step, noise_type, noise_params, shape), spatial_mode, approximation)


@transform("MultiplicativeNoise")
def multiplicative_noise(step: Step, multiplier: Range, per_channel: bool, elementwise: bool) -> Change:
    shape = (channels(step.image) if per_channel else 1,)
    if elementwise:
        shape = step.image.shape if per_channel else (*step.size, 1)
    factors = step.rng.uniform(*multiplier, shape)

    def change(x: Array) -> Any:
        require_usual(x)
        return scaled(x, factors[..., 0] if factors.ndim > x.ndim else factors)

    return change


@transform("ISONoise")
def iso_noise(step: Step, color_shift: Range, intensity: Range) -> Change:
    seed, shift, strength = step.seed(), step.uniform(color_shift), step.uniform(intensity)

    @on_floats
    def change(x: Array) -> Any:
        require_channels(x, 3)
        hue, light, saturation = call(cv2.split, converted(x, cv2.COLOR_RGB2HLS))
        rng = call(numpy.random.default_rng, seed)
        sparks = rng.poisson(light.std(dtype=FLOAT) * strength, light.shape)
        hue = np.mod(asarray(hue + rng.normal(0, shift * strength, hue.shape), SINGLE), 360)
        light = clipped(light + asarray(sparks, SINGLE) * strength * (1 - light), SINGLE)
        return clipped(converted(call(cv2.merge, [hue, light, saturation]), cv2.COLOR_HLS2RGB), SINGLE)

    return change


@transform("ShotNoise")
def shot_noise(step: Step, scale_range: Range) -> Change:
    scale, seed = step.uniform(scale_range), step.seed()

    @on_floats
    def change(x: Array) -> Any:
        plane = x.reshape(x.shape[:2]) if channels(x) == 1 else x
        photons = call(numpy.random.default_rng, seed).poisson((np.abs(plane) ** _DISPLAY_GAMMA + scale * 1e-6) / scale)
        return (clipped(asarray(photons, SINGLE) * scale, SINGLE) ** (1 / _DISPLAY_GAMMA)).reshape(x.shape)

    return change


@transform("SaltAndPepper")
def salt_and_pepper(step: Step, amount: Range, salt_vs_pepper: Range) -> Change:
    area = step.size[0] * step.size[1]
    count = truncated(area * step.uniform(amount))
    salted = truncated(count * step.uniform(salt_vs_pepper))
    ranks = np.full(area, area, numpy.int32)
    ranks[step.rng.choice(area, count, replace=False)] = np.arange(count, dtype=numpy.int32)

    def change(x: Array) -> Any:
        rank = over_channels(ranks.reshape(step.size), x)
        return np.where(rank < salted, white(x.dtype), np.where(rank < count, 0, x))

    return change
