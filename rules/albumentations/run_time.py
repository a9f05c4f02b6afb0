"""Arguments of a constructor that are only known at run time, such as a crop of half the image's height.

The real constructor gets a harmless constant in the place of each. So the checks and conversions that it would make of
that argument are made here, and `setting` then gives the result for the attribute.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import albumentations as A

from np2tf.ruleapi import Array, Code, ConversionError, call, require
from np2tf_rules.albumentations.scalars import Number, least, most


@dataclass(frozen=True)
class Argument:
    stand_in: object
    attributes: Callable[[str, Any], dict[str, Any]]  # from its name and value


def _number(value: object, kind: type, low: float = -math.inf, high: float = math.inf) -> Number:
    if not isinstance(value, (int, float)) and (getattr(value, "ndim", None) != 0):
        raise NotImplementedError("this argument of a transform must be a number")
    is_float = isinstance(value, float) or (isinstance(value, Array) and value.dtype.kind == "f")
    number = call(kind, value)
    if kind is int and is_float:
        require(number == value, "this argument of a transform must be a whole number")
    if low > -math.inf:
        require((number >= low) & (number <= high), f"this argument of a transform must be from {low} to {high}")
    return number


def _pair(value: object, kind: type = float, low: float = -math.inf, high: float = math.inf) -> tuple[Number, Number]:
    if not isinstance(value, (tuple, list)) or len(value) != 2:
        raise NotImplementedError("with a run-time value in it, this argument of a transform must be a pair")
    return _number(value[0], kind, low, high), _number(value[1], kind, low, high)


def _rising(value: object, low: float, high: float) -> tuple[Number, Number]:
    first, last = _pair(value, float, low, high)
    require(first <= last, "the first of a transform's two limits must not be above the second")
    return first, last


def _span(value: object) -> tuple[Number, Number]:
    """A pair in order, or one number twice."""
    pair = _pair(value) if isinstance(value, (tuple, list)) else (_number(value, float),) * 2
    return least(*pair), most(*pair)


def _symmetric(value: object) -> tuple[Number, Number]:
    if isinstance(value, (tuple, list)):
        return _span(value)
    limit = _number(value, float)
    return -limit, limit


def _each_axis(span: tuple[Number, Number]) -> dict[str, tuple[Number, Number]]:
    return {"x": span, "y": span}


def _zooms(name: str, value: object) -> dict[str, Any]:
    low, high = (limit + 1.0 for limit in _span(_symmetric(value)))
    require(low >= 0, "scale_limit must not be below -1")
    return {"scale": _each_axis((low, high))}


def _kept(stand_in: object, converted: Callable[[Any], Any]) -> Argument:
    """One that the attribute of its own name holds."""
    return Argument(stand_in, lambda name, value: {name: converted(value)})


_CHANCE = _kept(0.5, lambda value: _number(value, float, 0, 1))
_SIDE = _kept(1, lambda value: _number(value, int, 1))
_START = _kept(0, lambda value: _number(value, int, 0))
_END = _kept(2**62, lambda value: _number(value, int, 1))  # the crop itself fails if it is empty
_LIMIT = _kept(0.0, _symmetric)
_SIDES = {"height": _SIDE, "width": _SIDE}
_ARGUMENTS: dict[type, dict[str, Argument]] = {
    A.Resize: _SIDES,
    A.RandomCrop: _SIDES,
    A.CenterCrop: _SIDES,
    A.Crop: {"x_min": _START, "y_min": _START, "x_max": _END, "y_max": _END},
    A.PadIfNeeded: {"min_height": _SIDE, "min_width": _SIDE},
    A.LongestMaxSize: {"max_size": _SIDE},
    A.SmallestMaxSize: {"max_size": _SIDE},
    A.RandomResizedCrop: {"size": _kept((1, 1), lambda value: _pair(value, int, 1))},
    A.RandomScale: {"scale_limit": _LIMIT},
    A.Rotate: {"limit": _LIMIT},
    A.Affine: {"rotate": _kept(0.0, _span), "shear": _kept(0.0, lambda value: _each_axis(_span(value)))},
    A.ShiftScaleRotate: {
        "rotate_limit": Argument(0.0, lambda _, value: {"rotate": _span(_symmetric(value))}),
        "scale_limit": Argument(0.0, _zooms),
    },
    A.RandomBrightnessContrast: {"brightness_limit": _LIMIT, "contrast_limit": _LIMIT},
    A.HueSaturationValue: {"hue_shift_limit": _LIMIT, "sat_shift_limit": _LIMIT, "val_shift_limit": _LIMIT},
    A.GaussNoise: {"std_range": _kept((0, 0), lambda value: _rising(value, 0, 1))},
}


def argument(kind: type, name: str) -> Argument:
    own = _ARGUMENTS.get(kind, {}) | ({"p": _CHANCE} if issubclass(kind, A.BasicTransform) else {})
    if name not in own:
        advice = f"of its arguments, only these may be run-time values: {', '.join(own)}" if own else "pass a literal"
        raise ConversionError(Code.NEEDS_CONSTANT, f"`{name}` of {kind.__name__} must be a constant", advice)
    return own[name]
