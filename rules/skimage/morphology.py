"""Erosion and dilation, over SciPy's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
import skimage.morphology
from scipy import ndimage

from np2tf.ruleapi import Array, Static, call, rule

_LIMITS = "the footprint is an array with odd sides, and symmetric about its centre"
_STEPS = {"erosion": ["erosion"], "dilation": ["dilation"]}
_STEPS |= {"opening": ["erosion", "dilation"], "closing": ["dilation", "erosion"]}


def _footprint(given: Any, ndim: int) -> Any:
    """Releases differ in how they place and mirror any other."""
    if given is None:
        return ndimage.generate_binary_structure(ndim, 1)
    is_odd = isinstance(given, numpy.ndarray) and all(side % 2 for side in given.shape)
    if not is_odd or not numpy.array_equal(given, numpy.flip(given)):
        raise NotImplementedError(f"only where {_LIMITS}")
    return given


def _grey(x: Array, step: str, footprint: object, mode: str, cval: object) -> Any:
    if mode in ("ignore", "min", "max"):
        raise NotImplementedError(f"the mode {mode!r}")
    return call(getattr(ndimage, f"grey_{step}"), x, footprint=footprint, mode=mode, cval=cval)


def _binary(x: Array, step: str, footprint: object, mode: str) -> Any:
    if mode not in ("ignore", "min", "max"):
        raise ValueError(f"unsupported mode, got {mode!r}")
    outside = step == "erosion" if mode == "ignore" else mode == "max"
    return call(getattr(ndimage, f"binary_{step}"), x, footprint, border_value=outside)


def _declare(name: str, steps: list[str]) -> None:
    def repeated(apply: Callable[..., Any], image: Array, footprint: object, *options: object) -> Array:
        for step in steps:
            image = apply(image, step, _footprint(footprint, image.ndim), *options)
        return image

    @rule(
        getattr(skimage.morphology, name),
        uses=f"skimage.morphology.{name}(u2, skimage.morphology.disk(1))",
        limits=_LIMITS,
    )
    def grey(image: Array, footprint: Static = None, *, mode: str = "reflect", cval: object = 0.0) -> Array:
        return repeated(_grey, image, footprint, mode, cval)

    @rule(getattr(skimage.morphology, f"binary_{name}"), uses=f"skimage.morphology.binary_{name}(b2)", limits=_LIMITS)
    def binary(image: Array, footprint: Static = None, *, mode: str = "ignore") -> object:
        return repeated(_binary, image, footprint, mode)


for _name, _steps in _STEPS.items():
    _declare(_name, _steps)


@rule(skimage.morphology.white_tophat, limits=_LIMITS)
def white_tophat(image: Array, footprint: Static = None) -> Any:
    opened = call(skimage.morphology.opening, image, footprint)
    return image ^ opened if image.dtype == bool else image - opened


@rule(skimage.morphology.black_tophat, limits=_LIMITS)
def black_tophat(image: Array, footprint: Static = None) -> Any:
    closed = call(skimage.morphology.closing, image, footprint)
    return image ^ closed if image.dtype == bool else closed - image
