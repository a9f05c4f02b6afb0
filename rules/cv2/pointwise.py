"""Functions of single pixels: powers, polar coordinates, blends and colour maps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import Array, asarray, is_scalar, np, require, rule
from np2tf.ruleapi.toolkit import take_along
from np2tf_rules.cv2.arguments import BYTE, CLOSE, COLOUR, SINGLE, chosen, delivered, image, saturated, stand_in
from np2tf_rules.cv2.arithmetic import pixels, same_shape
from np2tf_rules.cv2.colours import cvtColor
from np2tf_rules.cv2.levels import LEVELS

_FLOATS = "arrays of float32 or float64"
_EPSILON = float(numpy.finfo(float).eps)
_LEAST_WEIGHT = 1e-5


def _floats(*values: object) -> list[Array]:
    arrays = [pixels(value) for value in values]
    if any(map(is_scalar, values)) or {x.dtype.name for x in arrays} not in ({"float32"}, {"float64"}):
        raise NotImplementedError(f"anything but {_FLOATS}, with one dtype")
    require(arrays[0].size > 0, "the array is empty", NotImplementedError)  # OpenCV gives None
    return same_shape(*arrays)


def _function_rule(target: Any, function: Callable[[Any], Any]) -> None:
    @rule(target, uses=f"cv2.{target.__name__}(p2)", limits=_FLOATS, contiguous=True)
    def lowering(src: object, dst: Array | None = None) -> object:
        return delivered(function(*_floats(src)), dst)


_function_rule(cv2.sqrt, np.sqrt)
_function_rule(cv2.exp, np.exp)
_function_rule(cv2.log, np.log)


@rule(cv2.pow, uses=["cv2.pow(p2, t0 * 2)", "cv2.pow(d2, 3)"], limits=_FLOATS, contiguous=True)
def power(src: object, power: Any, dst: Array | None = None) -> Any:
    (x,) = _floats(src)
    root = chosen(power > 0, np.sqrt(x), 1 / np.sqrt(x))  # which is not the power at -0.0 and -inf
    return delivered(chosen(abs(power) == 0.5, root, np.power(x, asarray(power, x.dtype))), dst)


@rule(cv2.magnitude, uses="cv2.magnitude(d2, d2[::-1])", limits=_FLOATS, contiguous=True)
def magnitude(x: object, y: object) -> Any:
    x, y = _floats(x, y)
    return np.sqrt(x * x + y * y)


@rule(cv2.cartToPolar, uses="cv2.cartToPolar(d2, d2[::-1])", limits=_FLOATS, tolerance=CLOSE, contiguous=True)
def cartToPolar(x: object, y: object, *, angleInDegrees: bool = False) -> object:
    x, y = _floats(x, y)
    run, rise = abs(x), abs(y)
    # OpenCV guards its division by the longer side, which turns a vector of mere rounding noise towards an axis.
    angle = np.arctan2(np.where(rise > run, rise + _EPSILON, rise), np.where(rise > run, run, run + _EPSILON))
    angle = np.where(x < 0, numpy.pi - angle, angle)
    angle = np.where(y < 0, 2 * numpy.pi - angle, angle)
    return magnitude(x, y), np.degrees(angle) if angleInDegrees else angle


@rule(
    cv2.blendLinear,
    uses="cv2.blendLinear(u2, u2b, np.float32(t2), np.float32(1 - t2))",
    tolerance=CLOSE,
    contiguous=True,
)
def blendLinear(src1: Array, src2: Array, weights1: Array, weights2: Array, dst: Array | None = None) -> object:
    (x, y), (first, second) = same_shape(image(src1), image(src2)), same_shape(image(weights1), image(weights2))
    cv2.blendLinear(stand_in(x), stand_in(y), stand_in(first), stand_in(second))
    first, second, _ = same_shape(first, second, x[..., :1])
    return delivered(saturated((x * first + y * second) / (first + second + SINGLE.type(_LEAST_WEIGHT)), x.dtype), dst)


@rule(
    cv2.applyColorMap,
    uses=["cv2.applyColorMap(u2, cv2.COLORMAP_JET)", f"cv2.applyColorMap({COLOUR}, cv2.COLORMAP_HOT)"],
    limits="the map is a constant",
    contiguous=True,
)
def applyColorMap(src: Array, colormap: int, dst: Array | None = None) -> object:
    x = image(src)
    cv2.applyColorMap(stand_in(x), colormap)
    table = cv2.applyColorMap(numpy.arange(LEVELS, dtype=BYTE)[None], colormap)[0]
    return delivered(take_along(table, x[..., 0] if x.shape[2] == 1 else cvtColor(x, cv2.COLOR_BGR2GRAY), 0), dst)
