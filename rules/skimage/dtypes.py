"""Images from one dtype's range to another's, and the rest of skimage.util."""

from __future__ import annotations

from typing import Any

import numpy
import skimage.util

from np2tf.ruleapi import BOOL, FLOAT, Array, DType, asarray, np, require, rule

SINGLE = numpy.dtype("float32")
COLOUR = "np.dstack([u2, u2b, u2c])"  # an image for `uses`


def limits(dtype: DType) -> tuple[Any, Any]:
    return skimage.util.dtype_limits(numpy.zeros(0, dtype))  # type: ignore[no-any-return]


def working_dtype(dtype: DType) -> DType:
    if dtype.kind == "c":
        raise ValueError("complex valued input is not supported")
    return SINGLE if dtype.kind == "f" and dtype != FLOAT else FLOAT


def as_floats(image: Array, preserve_range: bool = False) -> Any:
    """In the dtype that the library computes in."""
    dtype = working_dtype(image.dtype)
    return asarray(image, dtype) if preserve_range else converted(image, dtype)


def _from_integers(image: Array, dtype: DType) -> Array:
    working = dtype if dtype.itemsize >= image.dtype.itemsize else FLOAT
    shares = asarray(image, working) * (1.0 / limits(image.dtype)[1])
    return asarray(np.maximum(shares, -1.0) if image.dtype.kind == "i" else shares, dtype)


def _from_floats(image: Array, dtype: DType) -> Array:
    require(~(np.abs(image) > 1), "Images of type float must be between -1 and 1.")
    low, high = limits(dtype)
    levels = image * high if dtype.kind == "u" else image * ((high - low) / 2) - 0.5
    return asarray(np.clip(np.rint(levels), low, high), dtype)


def _between_integers(image: Array, dtype: DType) -> Any:
    """An image that fits in the narrower dtype is not scaled."""
    own, new = (int(limits(each)[1]).bit_length() for each in (image.dtype, dtype))
    if own > new:
        return asarray(np.maximum(np.where(image.max() < 2**new, image, image >> own - new), 0), dtype)
    if image.dtype.kind != "u" or dtype.kind != "u":
        raise NotImplementedError(f"converting an image of {image.dtype} to {dtype}")
    return asarray(image, dtype) * ((2**new - 1) // (2**own - 1))


def converted(image: Array, dtype: DType) -> Any:
    if image.dtype == dtype:
        return image
    if image.dtype.kind not in "biuf":
        raise ValueError(f"Cannot convert from {image.dtype} to {dtype}.")
    if dtype == BOOL:
        return image > image.dtype.type(limits(image.dtype)[1] / 2)
    if image.dtype == BOOL:
        return asarray(image, dtype) * dtype.type(limits(dtype)[1])
    if dtype.kind == "f":
        return asarray(image, dtype) if image.dtype.kind == "f" else _from_integers(image, dtype)
    if image.dtype.kind == "i" and dtype.kind == "i":
        raise NotImplementedError(f"converting an image of {image.dtype} to {dtype}")
    return _from_floats(image, dtype) if image.dtype.kind == "f" else _between_integers(image, dtype)


def _converter(name: str, dtype: Any, argument: str) -> None:
    @rule(getattr(skimage.util, name), uses=f"skimage.util.{name}({argument})", view=True)
    def convert(image: Array, force_copy: bool = False) -> object:
        wanted = numpy.dtype(dtype or (image.dtype if image.dtype.kind == "f" else FLOAT))
        return image.copy() if force_copy and image.dtype == wanted else converted(image, wanted)


_converter("img_as_float", None, "a2")
_converter("img_as_float32", SINGLE, "n2")
_converter("img_as_float64", FLOAT, "n2")
_converter("img_as_ubyte", numpy.uint8, "t2")
_converter("img_as_uint", numpy.uint16, "u2")
_converter("img_as_int", numpy.int16, "t2")
_converter("img_as_bool", BOOL, "u2")


@rule(skimage.util.invert, uses="skimage.util.invert(a2)")
def invert(image: Array, signed_float: bool = False) -> object:
    return ~image if image.dtype.kind in "biu" else -image if signed_float else 1 - image


@rule(skimage.util.crop, uses="skimage.util.crop(a2, ((0, 1), (j0 % 2, 0)))", view=True)
def crop(ar: Array, crop_width: object, copy: bool = False) -> object:
    widths = np.broadcast_to(asarray(crop_width), (ar.ndim, 2))
    cropped = ar[tuple(slice(widths[axis, 0], size - widths[axis, 1]) for axis, size in enumerate(ar.shape))]
    return cropped.copy() if copy else cropped
