"""cv2.cvtColor. Each conversion takes and gives planes, with red first."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import Array, DType, alike, asarray, np, operations, require, rule, wrap
from np2tf.ruleapi.toolkit import broadcast_sizes, index_range
from np2tf_rules.cv2.arguments import (
    BYTE,
    CLOSE,
    COLOUR,
    INT32,
    SINGLE,
    delivered,
    descaled,
    image,
    saturated,
    stand_in,
)
from np2tf_rules.cv2.interpolation import total
from np2tf_rules.cv2.lab import from_lab, to_lab

Planes = Sequence[Any]
_LUMA = (0.299, 0.587, 0.114)
_LUMA_15_BITS = (9798, 19235, 3735)
_EPSILON = float(numpy.finfo(SINGLE).eps)
# What scales R - Y and B - Y, and the weights of those two in red, green and blue.
_CHROMA = {
    "YCrCb": ((0.713, 0.564), ((1.403, 0), (-0.714, -0.344), (0, 1.773))),
    "YUV": ((0.877, 0.492), ((1.140, 0), (-0.581, -0.395), (0, 2.032))),
}


def _white(dtype: DType) -> Any:
    return dtype.type(1 if dtype.kind == "f" else numpy.iinfo(dtype).max)


def _weighted(planes: Planes, weights: Sequence[float], bits: int = 14) -> Any:
    """In fixed point, unless they are floats."""
    pairs = [(plane, weight) for plane, weight in zip(planes, weights) if weight]
    if planes[0].dtype.kind == "f":
        return total(plane * weight for plane, weight in pairs)
    return descaled(total(asarray(plane, INT32) * round(weight * 2**bits) for plane, weight in pairs), bits)


def _to_grey(rgb: Planes) -> Planes:
    return [_weighted(rgb, _LUMA if rgb[0].dtype.kind == "f" else [weight / 2**15 for weight in _LUMA_15_BITS], 15)]


def _middle(dtype: DType) -> Any:
    return 0.5 if dtype.kind == "f" else INT32.type(numpy.iinfo(dtype).max // 2 + 1)


def _to_chroma(rgb: Planes, space: str) -> Planes:
    luma, middle = _weighted(rgb, _LUMA), _middle(rgb[0].dtype)
    red, blue = (_weighted([plane - luma], [scale]) + middle for plane, scale in zip(rgb[::2], _CHROMA[space][0]))
    return [luma, blue, red] if space == "YUV" else [luma, red, blue]


def _from_chroma(planes: Planes, space: str) -> Planes:
    chroma = [plane - _middle(plane.dtype) for plane in (planes[:0:-1] if space == "YUV" else planes[1:])]
    return [planes[0] + _weighted(chroma, weights) for weights in _CHROMA[space][1]]


def _sixths(rgb: Planes) -> tuple[Any, Any, Any]:
    """The brightest and darkest channels, and the hue in sixths of a turn, times the gap between those two."""
    r, g, b = rgb
    high, low = np.maximum(np.maximum(r, g), b), np.minimum(np.minimum(r, g), b)
    gap = high - low
    return high, low, np.where(high == r, g - b, np.where(high == g, b - r + 2 * gap, r - g + 4 * gap))


def _times_reciprocal(x: object, numerator: float, divisor: object) -> Any:
    """`x * numerator / divisor`, by OpenCV's 12-bit quotients, which float32 rounds as its table does."""
    quotient = np.rint(SINGLE.type(numerator * 2**12) / asarray(np.clip(divisor, 1, 255), SINGLE))
    return descaled(x * asarray(quotient, INT32), 12)


def _to_hsv(rgb: Planes, turn: int) -> Planes:
    if rgb[0].dtype == BYTE:
        high, low, hue = _sixths([asarray(plane, INT32) for plane in rgb])
        hue = _times_reciprocal(hue, turn / 6, high - low)
        return [np.where(hue < 0, hue + turn, hue), _times_reciprocal(high - low, 255, high), high]
    high, low, hue = _sixths(rgb)
    hue = hue * (60 / (high - low + _EPSILON))
    return [np.where(hue < 0, hue + 360, hue), (high - low) / (abs(high) + _EPSILON), high]


def _unit(plane: Any) -> Any:
    return asarray(plane, SINGLE) * (1 / 255) if plane.dtype == BYTE else plane


def _to_hls(rgb: Planes, turn: int) -> Planes:
    high, low, hue = _sixths([_unit(plane) for plane in rgb])
    gap, light = high - low, (high + low) * 0.5
    hue = np.where(gap > _EPSILON, hue * (60 / gap), 0)
    hue = np.where(hue < 0, hue + 360, hue)
    saturation = np.where(gap > _EPSILON, gap / np.where(light < 0.5, high + low, 2 - (high + low)), 0)
    return [hue * (turn / 360), light * 255, saturation * 255] if rgb[0].dtype == BYTE else [hue, light, saturation]


def _by_vector_code(pixel: Any, code: int, width: Any, is_scalar: Callable[[Any], Any]) -> Any:
    """The columns that this build converts by vector code. `is_scalar` tells by a result's darkest channel."""

    def ends_in_vector(columns: int) -> bool:
        return not is_scalar(cv2.cvtColor(numpy.tile(pixel, (1, columns, 1)), code)[0, -1].min())

    if (lanes := next(filter(ends_in_vector, (2**power for power in range(9))), None)) is None:
        return False
    return width >= lanes if ends_in_vector(lanes + 1) else index_range(width) < width - width % lanes


def _darkness(hue: Any, turn: int, code: int) -> Planes:
    """How far each of red, green and blue is from the brightest channel towards the darkest."""
    given = asarray(hue, SINGLE) * (6 / (turn if hue.dtype == BYTE else 360))
    sixths = np.where(given < 6, given, given - 6) if hue.dtype == BYTE else given - 6 * np.floor(given * (1 / 6))
    if hue.dtype == BYTE:
        return _shares(sixths)
    # Scalar code wraps a negative hue. Vector code takes it for the first sixth, and overshoots the darkest channel.
    is_vector = _by_vector_code(numpy.array([-30, 0.5, 0.5], SINGLE), code, hue.shape[1], lambda darkest: darkest > 0.2)
    overshoots = (given < 0) & is_vector
    stuck = (0, 1 - (given - np.ceil(given)), 1)
    return [np.where(overshoots, *choices) for choices in zip(stuck, _shares(sixths))]


def _shares(sixths: Any) -> Planes:
    return [np.clip(2 - abs(sixths - 3), 0, 1), *(np.clip(abs(sixths - peak) - 1, 0, 1) for peak in (2, 4))]


def _from_hsv(hsv: Planes, turn: int) -> Planes:
    saturation, value = map(_unit, hsv[1:])
    rgb = [value * (1 - saturation * share) for share in _darkness(hsv[0], turn, cv2.COLOR_HSV2RGB)]
    return [plane * 255 for plane in rgb] if hsv[0].dtype == BYTE else rgb


def _from_hls(hls: Planes, turn: int) -> Planes:
    light, saturation = map(_unit, hls[1:])
    reach = saturation * np.minimum(light, 1 - light)
    rgb = [light + reach * (1 - 2 * share) for share in _darkness(hls[0], turn, cv2.COLOR_HLS2RGB)]
    return [plane * 255 for plane in rgb] if hls[0].dtype == BYTE else rgb


def _conversions() -> dict[int, tuple[str, str, Callable[[Planes], Planes]]]:
    """For each code, the names of its two spaces and what lies between them."""
    partial = functools.partial
    spaces: dict[str, tuple[Any, Any]] = {"GRAY": (_to_grey, lambda grey: [grey[0]] * 3), "Lab": (to_lab, from_lab)}
    spaces |= {name: (partial(_to_chroma, space=name), partial(_from_chroma, space=name)) for name in _CHROMA}
    for name, there, back in (("HSV", _to_hsv, _from_hsv), ("HLS", _to_hls, _from_hls)):
        spaces[name] = partial(there, turn=180), partial(back, turn=180)
    spaces["HSV_FULL"] = partial(_to_hsv, turn=256), partial(_from_hsv, turn=255)
    orders = ("RGB", "BGR", "RGBA", "BGRA")
    found: dict[int, tuple[str, str, Callable[[Planes], Planes]]] = {}
    for order in orders:
        routes: list[tuple[str, str, Any]] = [(order, other, list) for other in orders]
        for name, (there, back) in spaces.items():
            routes += [(order, name, there), (name, order, back)]
        for source, target, convert in routes:
            name = f"COLOR_{source}2{target}".replace("_FULL", "") + "_FULL" * ("_FULL" in source + target)
            if hasattr(cv2, name):
                found[getattr(cv2, name)] = (source, target, convert)
    return found


_CONVERSIONS = _conversions()


@rule(
    cv2.cvtColor,
    uses=[
        *(f"cv2.cvtColor({COLOUR}, cv2.COLOR_{code})" for code in ("BGR2GRAY", "RGB2HSV", "HSV2BGR")),
        "cv2.cvtColor(u2, cv2.COLOR_GRAY2RGBA)",
    ],
    limits="between RGB or BGR, with or without alpha, and grey, HSV, HLS, YCrCb, YUV or Lab; "
    "a negative hue fails with `dst`",
    tolerance=CLOSE,
    contiguous=True,
)
def cvtColor(src: Array, code: int, dst: Array | None = None, dstCn: int = 0) -> object:
    x = image(src)
    if code not in _CONVERSIONS:
        raise NotImplementedError(f"colour conversion {code}")
    channels = numpy.atleast_3d(cv2.cvtColor(stand_in(x), code, dstCn=dstCn)).shape[2]
    source, target, convert = _CONVERSIONS[code]
    if convert is list and x.shape[2] >= 3 and channels == 3:
        return delivered(x[..., :3] if source[:3] == target[:3] else x[..., 2::-1], dst)
    planes = [x[..., min(channel, x.shape[2] - 1)] for channel in range(3)]
    if dst is not None and source.startswith(("HSV", "HLS")):  # in place, other columns get the vector code
        require(~(planes[0] < 0), "a hue is negative, and `dst` changes its colour; add 360", NotImplementedError)
    found = convert(planes[::-1] if source.startswith("BGR") else planes)
    if source.startswith("HSV") and x.dtype == BYTE:
        # Vector code truncates, and scalar code rounds. This pixel's darkest channel is 99.6.
        truncates = _by_vector_code(numpy.array([0, 1, 100], BYTE), code, x.shape[1], lambda darkest: darkest == 100)
        found = [np.where(truncates, np.floor(plane), plane) for plane in found]
    planes = [saturated(plane, x.dtype) for plane in (found[::-1] if target.startswith("BGR") else found)]
    if channels == 4:
        planes.append(
            x[..., 3] if convert is list and x.shape[2] == 4 else broadcast_sizes(_white(x.dtype), *x.shape[:2])
        )
    return delivered(wrap(operations.join_channels(alike([p.ir for p in planes]))) if channels > 1 else planes[0], dst)
