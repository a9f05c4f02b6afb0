"""skimage.exposure."""

from __future__ import annotations

from typing import Any

import numpy
from skimage import color, exposure
from skimage.exposure.exposure import intensity_range
from skimage.util import dtype_limits

from np2tf.ruleapi import FLOAT, INT, Array, asarray, call, np, require, rule
from np2tf.ruleapi.toolkit import take_along
from np2tf_rules.numpy.random.values import python_scalar
from np2tf_rules.skimage.dtypes import COLOUR, limits, working_dtype

_LEVELS = 256


def _range(image: Array, given: Any) -> list[Any]:
    """As Python floats."""
    if isinstance(given, str) and given == "image":
        ends = image.min(), image.max()
    else:
        ends = intensity_range(numpy.zeros(1, image.dtype), given) if isinstance(given, (str, type)) else given
    low, high = ends
    return [python_scalar(asarray(end, FLOAT)) for end in (low, high)]


@rule(
    exposure.rescale_intensity,
    uses=[
        "skimage.exposure.rescale_intensity(d2)",
        "skimage.exposure.rescale_intensity(u2, (j0, 200), (0, 1))",
        "skimage.exposure.rescale_intensity(d2, out_range='uint8')",
    ],
)
def rescale_intensity(image: Array, in_range: object = "image", out_range: object = "dtype") -> Array:
    is_named = isinstance(out_range, (str, type))
    dtype = exposure.rescale_intensity(
        numpy.arange(2).astype(image.dtype), out_range=out_range if is_named else (0, 1)
    ).dtype
    (low, high), (new_low, new_high) = _range(image, in_range), _range(image, out_range)
    if is_named and out_range != "image":
        new_low = python_scalar(np.where(low >= 0, 0.0, new_low))
    x = np.clip(image, low, high)
    span = python_scalar(np.where(low == high, 1.0, high - low))
    stretched = (x - low) / span * (new_high - new_low) + new_low
    return asarray(np.where(low == high, np.clip(x, new_low, new_high), stretched), dtype)


def _shares(image: Array) -> tuple[Any, float]:
    """Of white, and white."""
    require(~(image < 0), "Image Correction methods work correctly only on images with non-negative values.")
    white = float(limits(image.dtype)[1])
    return image / white, white


@rule(
    exposure.adjust_gamma,
    uses=["skimage.exposure.adjust_gamma(u2, t0 + 0.5)", "skimage.exposure.adjust_gamma(p2, 2, t0)"],
)
def adjust_gamma(image: Array, gamma: Any = 1, gain: Any = 1) -> object:
    require(gamma >= 0, "Gamma should be a non-negative real number.")
    if image.dtype == numpy.uint8:
        table = 255 * gain * asarray(numpy.linspace(0, 1, _LEVELS)) ** gamma
        return take_along(asarray(np.minimum(np.rint(table), 255), image.dtype), image)
    shares, white = _shares(image)
    return asarray(shares**gamma * white * gain, image.dtype)


@rule(exposure.adjust_log, uses="skimage.exposure.adjust_log(p2, t0)")
def adjust_log(image: Array, gain: object = 1, inv: bool = False) -> Array:
    shares, white = _shares(image)
    return asarray((2**shares - 1 if inv else np.log2(1 + shares)) * white * gain, image.dtype)


@rule(exposure.adjust_sigmoid, uses="skimage.exposure.adjust_sigmoid(p2, t0)")
def adjust_sigmoid(image: Array, cutoff: object = 0.5, gain: object = 10, inv: bool = False) -> Array:
    shares, white = _shares(image)
    curve = 1 / (1 + np.exp(gain * (cutoff - shares)))
    return asarray((1 - curve if inv else curve) * white, image.dtype)


def counted(values: Any, bins: int) -> tuple[Any, Any]:
    """A histogram over the values' own range, and the centres of its bins. Integers have a bin each."""
    if values.dtype.kind == "f":
        counts, edges = np.histogram(values, bins)
        return counts, (edges[:-1] + edges[1:]) / 2.0
    levels = asarray(values, INT).reshape(-1)
    first = 0 if values.dtype == numpy.uint8 else levels.min()  # empty bins at the ends change neither user's result
    counts = np.bincount(levels - first, minlength=_LEVELS)
    return counts, first + np.arange(counts.shape[0])


@rule(exposure.histogram, uses="skimage.exposure.histogram(u2, normalize=True)", limits="no `channel_axis`")
def histogram(image: Array, nbins: int = 256, source_range: str = "image", normalize: bool = False) -> tuple[Any, Any]:
    if source_range not in ("image", "dtype"):
        raise ValueError(f"Incorrect value for `source_range` argument: {source_range}")
    kind, is_own = image.dtype.kind, source_range == "image"
    if kind == "f":
        counts, edges = np.histogram(image, nbins, None if is_own else dtype_limits(numpy.zeros(1, image.dtype)))
        centres = (edges[:-1] + edges[1:]) / 2.0
    elif kind in "iu" and (is_own or image.dtype.itemsize <= 2):
        levels, every = asarray(image, INT).reshape(-1), numpy.iinfo(image.dtype)
        first = levels.min() if is_own else every.min
        counts = np.bincount(levels - first, minlength=0 if is_own else every.max - every.min + 1)
        centres = first + np.arange(counts.shape[0])
    else:
        raise NotImplementedError(f"this histogram of {image.dtype}")
    return counts / counts.sum() if normalize else counts, centres


@rule(exposure.cumulative_distribution, uses="skimage.exposure.cumulative_distribution(d2, 8)")
def cumulative_distribution(image: Array, nbins: int = 256) -> tuple[Any, Any]:
    counts, centres = histogram(image, nbins)
    return asarray(np.cumsum(counts) / counts.sum(), working_dtype(image.dtype)), centres


@rule(exposure.is_low_contrast, uses="skimage.exposure.is_low_contrast(u2, t0)", limits="not of a boolean image")
def is_low_contrast(
    image: Array,
    fraction_threshold: object = 0.05,
    lower_percentile: object = 1,
    upper_percentile: object = 99,
    method: str = "linear",
) -> object:
    if image.dtype == bool:
        raise NotImplementedError("is_low_contrast of a boolean image")
    for channels, reduced in ((4, color.rgba2rgb), (3, color.rgb2gray)):
        if image.ndim == 3 and image.shape[2] == channels:
            image = asarray(call(reduced, image))
    black, white = dtype_limits(numpy.zeros(1, image.dtype))
    ends = np.percentile(image, asarray([lower_percentile, upper_percentile]))
    return (ends[1] - ends[0]) / (white - black) < fraction_threshold


@rule(exposure.equalize_hist, uses=["skimage.exposure.equalize_hist(u2)", "skimage.exposure.equalize_hist(d2, 8)"])
def equalize_hist(image: Array, nbins: int = 256, mask: Array | None = None) -> object:
    if mask is not None and image.dtype.kind != "f":
        raise NotImplementedError("equalize_hist of integers with a mask")
    counts, centres = counted(image if mask is None else image[asarray(mask, bool)], nbins)
    ranks = asarray(np.cumsum(counts) / counts.sum(), working_dtype(image.dtype))
    if image.dtype.kind != "f":
        return take_along(ranks, asarray(image, INT) - centres[0])
    return asarray(np.interp(image, centres, ranks), ranks.dtype)


def _matched(image: Any, reference: Any) -> Any:
    """Each value becomes the reference's at the same rank."""
    levels, counts = np.unique(reference, return_counts=True)
    if image.dtype == numpy.uint8:
        ranks = np.cumsum(counted(image, _LEVELS)[0]) / image.size
        return take_along(np.interp(ranks, np.cumsum(counts) / reference.size, levels), image)
    ranks = np.searchsorted(np.sort(image, axis=None), image, side="right") / image.size
    return np.interp(ranks, np.cumsum(counts) / reference.size, levels)


@rule(
    exposure.match_histograms,
    uses=[
        "skimage.exposure.match_histograms(u2, u2_)",
        f"skimage.exposure.match_histograms({COLOUR} / 9, {COLOUR} // 3, channel_axis=-1)",
    ],
)
def match_histograms(image: Array, reference: Array, *, channel_axis: int | None = None) -> Array:
    if image.ndim != reference.ndim:
        raise ValueError("Image and reference must have the same number of channels.")
    if channel_axis is None:
        return asarray(_matched(image, reference), working_dtype(image.dtype))
    pairs = zip(*(np.moveaxis(x, channel_axis, 0) for x in (image, reference)), strict=True)
    return asarray(np.stack([_matched(*pair) for pair in pairs], axis=channel_axis), image.dtype)
