"""Conversions between Pillow's modes, in its own integer and float32 arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, Array, asarray, np, require, to_ir
from np2tf.ruleapi.toolkit import broadcast_sizes
from np2tf_rules.PIL.rasters import BYTE, INT32, SINGLE, Raster, pixel_dtype, saturated
from np2tf_rules.PIL.releases import IS_FROM_13_1

Bands = Sequence[Any]  # of int32, each with a channel axis of 1

_TO_YCBCR = ((0.299, 0.587, 0.114), (-0.16874, -0.33126, 0.5), (0.5, -0.41869, -0.08131))
_FROM_CHROMA = ((0, 1.402), (-0.34414, -0.71414), (1.772, 0))


def over_255(product: Any) -> Any:
    """Divided by 255, and rounded."""
    return (((product + 128) >> 8) + (product + 128)) >> 8


def joined(bands: Bands) -> Array:
    return asarray(np.concatenate([asarray(band, BYTE) for band in bands], axis=-1))


def _six_bit_sum(bands: Bands, weights: Sequence[float]) -> Any:
    return sum(asarray(band * (weight * 64) + 0.5, INT32) for band, weight in zip(bands, weights) if weight) >> 6


def _to_ycbcr(*rgb: object) -> Bands:
    return [_six_bit_sum(rgb, weights) + offset for weights, offset in zip(_TO_YCBCR, (0, 128, 128))]


def _from_ycbcr(luma: Any, blue: Any, red: Any) -> Bands:
    return [saturated(luma + _six_bit_sum((blue - 128, red - 128), weights)) for weights in _FROM_CHROMA]


def _to_hsv(red: object, green: object, blue: object) -> Bands:
    top = np.maximum(np.maximum(red, green), blue)
    chroma = top - np.minimum(np.minimum(red, green), blue)

    def ratio(numerator: object, denominator: object) -> Array:
        return asarray(asarray(numerator, SINGLE) / asarray(np.maximum(denominator, 1), SINGLE), FLOAT)

    r, g, b = (ratio(top - band, chroma) for band in (red, green, blue))
    sixths = asarray(np.where(red == top, b - g, np.where(green == top, 2.0 + r - b, 4.0 + g - r)), SINGLE)
    turns = asarray(sixths, FLOAT) / 6.0 + 1.0
    hue = asarray(asarray(turns - np.floor(turns), SINGLE), FLOAT)
    return saturated(hue * 255.0), saturated(ratio(chroma, top) * 255.0), top


def _from_hsv(hue: Any, saturation: Any, value: Any) -> Bands:
    sector, rest = hue * 6 // 255, hue * 6 % 255
    # Exact fractions, none of which is near enough to a tie for Pillow's float32 to round it otherwise.
    low, falling, rising = (
        (value * (255 * 255 - saturation * share) + 255 * 255 // 2) // (255 * 255) for share in (255, rest, 255 - rest)
    )

    def channel(offset: int) -> Any:
        at = (sector + offset) % 6
        return np.where(at == 1, falling, np.where(at == 4, rising, np.where((at == 2) | (at == 3), low, value)))

    return channel(0), channel(4), channel(2)


def _from_cmyk(*inks: Any) -> Bands:
    return [saturated(255 - inks[3] - over_255(band * (255 - inks[3]))) for band in inks[:3]]


def _to_cmyk(*rgb: Any) -> Bands:
    return [*(255 - band for band in rgb), rgb[0] * 0]


_FROM_RGB: dict[str, Callable[..., Bands]] = {"HSV": _to_hsv, "YCbCr": _to_ycbcr, "CMYK": _to_cmyk}
_TO_RGB: dict[str, Callable[..., Bands]] = {"HSV": _from_hsv, "YCbCr": _from_ycbcr, "CMYK": _from_cmyk}


def _wide_bands(raster: Raster) -> Bands:
    return [asarray(band, INT32) for band in raster.bands]


def _grey(raster: Raster) -> Any:
    """Of an image in any mode, as bytes."""
    if raster.mode == "1":
        return np.where(raster.pixels > 0, BYTE.type(255), BYTE.type(0))
    if raster.mode in ("L", "LA", "YCbCr"):
        return raster.bands[0]
    if raster.pixels.dtype != BYTE:
        return saturated(raster.pixels)
    red, green, blue = _wide_bands(raster if raster.mode == "RGBA" else converted(raster, "RGB"))[:3]
    return asarray((red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16, BYTE)


def with_alpha(raster: Raster, alpha: object) -> Raster:
    """In mode LA or RGBA. `alpha` broadcasts to one band."""
    colours = raster.pixels[..., :-1] if raster.has_alpha else raster.pixels
    pixels = np.concatenate([colours, broadcast_sizes(asarray(alpha, BYTE), *colours.shape[:2], 1)], axis=-1)
    return Raster(pixels, "LA" if pixels.shape[2] == 2 else "RGBA")


def converted(raster: Raster, mode: str) -> Raster:
    if mode in ("LA", "RGBA") and not raster.has_alpha:
        problem = "this image's file has a transparent colour; convert it to RGBA straight after `open`"
        require(~to_ir(raster.has_key), problem, NotImplementedError)
    result = _converted(raster, mode)
    return Raster(result.pixels, mode, not result.has_alpha and raster.has_key)


def _converted(raster: Raster, mode: str) -> Raster:
    source, dtype = raster.mode, pixel_dtype(mode)
    if mode == source:
        return raster
    is_colour = raster.pixels.shape[2] > 2
    if mode in ("LA", "RGBA") and source != "P":
        return with_alpha(converted(raster, mode[:-1]), raster.bands[-1] if raster.has_alpha else 255)
    if (mode == "L" and source != "P") or (source, mode) == ("L", "P"):
        return Raster(asarray(_grey(raster)), mode)
    if mode == "RGB" and source != "P":
        if source in _TO_RGB:
            return Raster(joined(_TO_RGB[source](*_wide_bands(raster))), mode)
        colours = raster.pixels[..., :3] if is_colour else broadcast_sizes(_grey(raster), *raster.pixels.shape[:2], 3)
        return Raster(asarray(colours), mode)
    if mode in _FROM_RGB and source in ("RGB", "RGBA"):
        return Raster(joined(_FROM_RGB[mode](*_wide_bands(raster)[:3])), mode)
    if (source, mode) == ("L", "HSV"):
        return Raster(joined([np.zeros_like(raster.pixels)] * 2 + [raster.pixels]), mode)
    if mode == "F" and source in ("RGB", "RGBA"):
        red, green, blue = _wide_bands(raster)[:3]
        return Raster(asarray(asarray(red * 299 + green * 587 + blue * 114, SINGLE) / 1000), mode)
    if (source, mode) == ("F", "I") and IS_FROM_13_1:
        is_too_high = raster.pixels >= 2.0**31
        return Raster(asarray(np.where(is_too_high, INT32.type(2**31 - 1), asarray(raster.pixels, INT32))), mode)
    if mode in ("I", "F") and source in ("1", "L", "RGB", "RGBA", "I", "I;16", "F"):
        return Raster(asarray(_grey(raster) if raster.pixels.dtype == BYTE else raster.pixels, dtype), mode)
    raise NotImplementedError(f"converting an image from mode {source} to {mode}")


def mixed_by(raster: Raster, mode: str, matrix: object) -> Raster:
    """Each new band has a weight for red, for green and for blue, and an offset."""
    if raster.mode != "RGB" or mode not in ("L", "RGB"):
        raise NotImplementedError(f"converting an image from mode {raster.mode} to {mode} by a matrix")
    require(~to_ir(raster.has_key), "this image's file has a transparent colour", NotImplementedError)
    (red, green, blue), rows = (asarray(band, SINGLE) for band in raster.bands), asarray(matrix, SINGLE)
    a, b, c, offset = rows.reshape(len(mode), 4).T
    return Raster(saturated(asarray(asarray(a * red + b * green + c * blue + offset, FLOAT) + 0.5, SINGLE)), mode)


def thresholded(raster: Raster) -> Raster:
    """In mode 1, without dithering."""
    if raster.mode in ("RGB", "RGBA"):
        red, green, blue = _wide_bands(raster)[:3]
        is_white = red * 299 + green * 587 + blue * 114 >= 128000
    else:
        is_white = converted(raster, "L").pixels >= 128
    return Raster(asarray(np.where(is_white, numpy.uint8(255), numpy.uint8(0))), "1", raster.has_key)


def through_premultiplied(raster: Raster, resample: Callable[[Raster], Raster]) -> Raster:
    """Pillow weighs colours by their alpha while it interpolates them."""
    if not raster.has_alpha:
        return resample(raster)
    *colours, alpha = _wide_bands(raster)
    result = resample(raster.holding(joined([*(over_255(band * alpha) for band in colours), alpha])))
    *colours, alpha = _wide_bands(result)
    divisor = np.where(alpha == 0, 255, alpha)
    return result.holding(joined([*(saturated(255 * band // divisor) for band in colours), alpha]))
