"""OpenCV's lookup tables, histograms, thresholds and statistics."""

from __future__ import annotations

from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, Kind, asarray, np, require, rule, to_ir, wrap
from np2tf.ruleapi.toolkit import counts_of, fit_along, reshape_to, take_along
from np2tf_rules.cv2.arguments import (
    BYTE,
    CLOSE,
    COLOUR,
    INT32,
    SINGLE,
    delivered,
    image,
    integer,
    matrix,
    saturated,
    stand_in,
)
from np2tf_rules.cv2.arithmetic import masked, pixels, scaled, selected
from np2tf_rules.cv2.filters import blur, gaussian_line, separable_sums

LEVELS = 256
_EPSILON = float(numpy.finfo(float).eps)


def _python_float(value: object) -> Any:
    return wrap(to_ir(value, FLOAT), Kind.PYTHON)


@rule(cv2.LUT, uses=f"cv2.LUT({COLOUR}, (np.arange(256) * t0).astype(np.uint8))", contiguous=True)
def LUT(src: Array, lut: Array, dst: Array | None = None) -> object:
    x, table = pixels(src), matrix(lut)
    if x.dtype.itemsize != 1:
        cv2.LUT(stand_in(x), numpy.zeros(LEVELS, table.dtype))
    channels = int(table.shape[2]) if table.ndim == 3 else 1
    require(table.size == LEVELS * channels, "the table must have 256 entries", cv2.error)
    index = asarray(asarray(x, BYTE), INT32)
    if channels > 1:
        require(x.ndim == 3 and x.shape[2] == channels, "the table must have 1 channel, or the image's", cv2.error)
        index = index * channels + numpy.arange(channels, dtype=INT32)
    return delivered(take_along(reshape_to(table, LEVELS * channels), index), dst)


def _grey_bytes(src: Array) -> Array:
    x = image(src)
    if x.dtype != BYTE or x.shape[2] != 1:
        raise cv2.error("this needs an image of uint8 with one channel")
    return x


@rule(cv2.equalizeHist, uses="cv2.equalizeHist(u2 // 16)", contiguous=True)
def equalizeHist(src: Array, dst: Array | None = None) -> object:
    x = _grey_bytes(src)
    counts = counts_of(x, LEVELS)
    darkest = take_along(counts, np.argmax(counts > 0))
    others = x.size - darkest
    levels = asarray(np.cumsum(counts) - darkest, SINGLE) * (255 / asarray(np.maximum(others, 1), SINGLE))
    table = np.where(others > 0, saturated(levels, BYTE), numpy.arange(LEVELS, dtype=BYTE))
    return delivered(take_along(table, x), dst)


def _otsu(x: Array) -> Any:
    """The level that best separates two classes. Counts keep levels that no pixel has exactly tied."""
    counts = asarray(counts_of(x, LEVELS), FLOAT)
    below, mass = np.cumsum(counts), np.cumsum(counts * numpy.arange(LEVELS))
    pairs = below * (below[-1] - below)
    return np.argmax(np.where(pairs > 0, (mass * below[-1] - mass[-1] * below) ** 2 / pairs, 0))


@rule(
    cv2.threshold,
    uses=["cv2.threshold(u2, t0 * 300 - 20, 200, j0 % 5)", "cv2.threshold(u2, 0, 255, cv2.THRESH_OTSU)"],
    limits="no THRESH_TRIANGLE; THRESH_OTSU takes uint8",
    contiguous=True,
)
def threshold(src: Array, thresh: object, maxval: object, type: int, dst: Array | None = None) -> object:
    x, kind = pixels(src), type & cv2.THRESH_MASK
    cv2.threshold(stand_in(x), 1, 1, type)
    if type - kind not in (0, cv2.THRESH_OTSU) or (type != kind and x.dtype != BYTE):
        raise NotImplementedError("THRESH_TRIANGLE, and THRESH_OTSU on anything but uint8")
    level = asarray(_otsu(x) if type != kind else thresh, FLOAT)
    level = level if x.dtype.kind == "f" else np.floor(level)
    above = x > saturated(level, x.dtype if x.dtype.kind == "f" else INT32)
    top, zero = saturated(asarray(maxval, FLOAT), x.dtype), x.dtype.type(0)
    outcomes = {
        cv2.THRESH_BINARY: (top, zero),
        cv2.THRESH_BINARY_INV: (zero, top),
        cv2.THRESH_TRUNC: (saturated(level, x.dtype), x),
        cv2.THRESH_TOZERO: (x, zero),
        cv2.THRESH_TOZERO_INV: (zero, x),
    }
    return _python_float(level), delivered(np.where(above, *outcomes[kind]), dst)


@rule(
    cv2.adaptiveThreshold,
    uses="cv2.adaptiveThreshold(u2, 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY, 11, x0)",
    contiguous=True,
)
def adaptiveThreshold(
    src: Array,
    maxValue: Any,
    adaptiveMethod: int,
    thresholdType: int,
    blockSize: Any,
    C: Any,
    dst: Array | None = None,
) -> Any:
    x, size, offset = _grey_bytes(src), integer(blockSize), asarray(C, FLOAT)
    cv2.adaptiveThreshold(stand_in(x), 1, adaptiveMethod, thresholdType, 3, 0)
    require((size > 1) & (size % 2 == 1), "blockSize must be odd and more than 1", cv2.error)
    if adaptiveMethod == cv2.ADAPTIVE_THRESH_MEAN_C:
        local = blur(x, (size, size), borderType=cv2.BORDER_REPLICATE)[..., None]
    else:
        line = gaussian_line(size, 0)
        local = saturated(separable_sums(x, line, line, cv2.BORDER_REPLICATE, SINGLE), BYTE)
    excess = asarray(x, INT32) - local
    is_set = excess > -np.ceil(offset) if thresholdType == cv2.THRESH_BINARY else excess <= -np.floor(offset)
    return delivered(np.where(is_set, saturated(asarray(maxValue, FLOAT), BYTE), BYTE.type(0)), dst)


def _extremes(x: Array, mask: Array | None) -> list[Any]:
    if mask is None:
        return [asarray(np.min(x), FLOAT), asarray(np.max(x), FLOAT)]
    inside, values = selected(mask, x), asarray(x, FLOAT)
    found = np.min(np.where(inside, values, numpy.inf)), np.max(np.where(inside, values, -numpy.inf))
    return [np.where(np.any(inside), extreme, 0) for extreme in found]


def _norm(x: Array, kind: int, mask: Array | None) -> Any:
    sizes = abs(asarray(x if mask is None else np.where(selected(mask, x), x, 0), FLOAT))
    return np.max(sizes) if kind == cv2.NORM_INF else np.sum(sizes) if kind == cv2.NORM_L1 else np.linalg.norm(sizes)


@rule(
    cv2.normalize,
    uses=["cv2.normalize(d2, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)", "cv2.normalize(d2, d2)"],
    limits="the result is not defined if there is NaN",
    tolerance=CLOSE,
    contiguous=True,
)
def normalize(
    src: Array,
    dst: Array | None,
    alpha: object = 1,
    beta: object = 0,
    norm_type: int = cv2.NORM_L2,
    dtype: int = -1,
    mask: Array | None = None,
) -> object:
    x, alpha, beta = pixels(src), asarray(alpha, FLOAT), asarray(beta, FLOAT)
    trial: Any = None if dst is None else stand_in(dst)
    result = cv2.normalize(stand_in(x), trial, 1, 0, norm_type, dtype).dtype
    if norm_type == cv2.NORM_MINMAX:
        low, high = _extremes(x, mask)
        scale = abs(beta - alpha) * np.where(high - low > _EPSILON, np.divide(1, high - low), 0)
        shift = np.minimum(alpha, beta) - low * scale
    else:
        norm = _norm(x, norm_type, mask)
        scale, shift = np.where(norm > _EPSILON, alpha / norm, 0), 0
    return masked(saturated(scaled(x, scale, shift, result), result), dst, mask)


@rule(cv2.mean, uses=f"cv2.mean({COLOUR}, u2 & 1)")
def mean(src: Array, mask: Array | None = None) -> object:
    x = image(src)
    cv2.mean(stand_in(x))
    inside = np.ones((*x.shape[:2], 1), bool) if mask is None else selected(mask, x[..., 0])[..., None]
    sums = np.sum(np.where(inside, x, 0), axis=(0, 1), dtype=FLOAT)
    means = fit_along(sums * (1 / np.maximum(np.sum(inside), 1)), 4)
    return tuple(_python_float(means[channel]) for channel in range(4))


@rule(cv2.countNonZero, uses="cv2.countNonZero(k2)")
def countNonZero(src: Array) -> object:
    x = pixels(src)
    cv2.countNonZero(stand_in(x))
    return integer(np.sum(x != 0, dtype=INT))


@rule(cv2.minMaxLoc, uses="cv2.minMaxLoc(u2)", limits="no mask; the result is not defined if there is NaN")
def minMaxLoc(src: Array) -> object:
    x = image(src)
    cv2.minMaxLoc(stand_in(x))
    places = [(integer(at % x.shape[1]), integer(at // x.shape[1])) for at in (np.argmin(x), np.argmax(x))]
    return (*map(_python_float, _extremes(x, None)), *places)
