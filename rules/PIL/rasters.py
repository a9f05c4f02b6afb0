"""Pixels with a mode, the colours that they take, and rectangles of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from PIL import Image

from np2tf.ruleapi import (
    INT,
    Array,
    DType,
    Model,
    asarray,
    call,
    fresh,
    lists,
    np,
    ops,
    python_int,
    require,
    to_ir,
    to_size,
)
from np2tf.ruleapi.toolkit import (
    align_to_axis,
    broadcast_sizes,
    constant_of,
    index_range,
    larger_size,
    slice_along,
    smaller_size,
    take_along,
)
from np2tf_rules.PIL.releases import IS_FROM_13_1

BYTE, INT32, SINGLE = numpy.dtype("uint8"), numpy.dtype("int32"), numpy.dtype("float32")
LEVELS = 256
CHANNELS = {"1": 1, "L": 1, "P": 1, "I": 1, "I;16": 1, "F": 1, "LA": 2}
CHANNELS |= {"RGB": 3, "HSV": 3, "YCbCr": 3, "RGBA": 4, "CMYK": 4}
_WIDE: dict[str, DType] = {"I": INT32, "I;16": numpy.dtype("uint16"), "F": SINGLE}


@dataclass(frozen=True, eq=False)
class Raster(Model):
    """`pixels` has an axis of channels in every mode, and nothing writes to it. In mode 1, all but 0 is white.

    `has_key` says that it comes from a file that names a transparent colour, which Pillow hands on to what it computes.
    """

    pixels: Array
    mode: str
    has_key: Any = False

    @property
    def size(self) -> tuple[Any, Any]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def has_alpha(self) -> bool:
        return self.mode in ("LA", "RGBA")

    @property
    def bands(self) -> list[Array]:
        return [slice_along(self.pixels, k, 1) for k in range(CHANNELS[self.mode])]

    def holding(self, pixels: object) -> Raster:
        return Raster(asarray(pixels, self.pixels.dtype), self.mode, self.has_key)

    def levels(self, operation: str) -> Array:
        """The bytes, for an operation that takes them as brightness."""
        if self.mode in ("P", *_WIDE):
            raise NotImplementedError(f"{operation} on an image of mode {self.mode}")
        return self.pixels


def pixel_dtype(mode: str) -> DType:
    if mode not in CHANNELS:
        raise NotImplementedError(f"images of mode {mode}")
    return _WIDE.get(mode, BYTE)


def whole(number: object) -> Any:
    """An argument that must be an integer, as a Python int that may be a run-time one."""
    if asarray(number).dtype.kind not in "biu":
        raise TypeError("Pillow needs an integer here, not a float")
    return python_int(to_size(asarray(number, INT)))


def wholes(numbers: object) -> list[Any]:
    return [whole(number) for number in lists.items(numbers)]


def saturated(levels: object) -> Array:
    """Bytes, truncated as in C."""
    return asarray(asarray(np.clip(levels, 0, 255), INT32), BYTE)


def ink(colour: Any, mode: str) -> Array:
    """One pixel, from a name, a number or a tuple. None is black."""
    dtype, channels = pixel_dtype(mode), CHANNELS[mode]
    is_tuple = isinstance(colour, (tuple, list))
    if mode == "P" and (isinstance(colour, str) or (is_tuple and len(colour) > 1)):
        raise NotImplementedError("a colour that has to be found in a palette")
    parts = list(colour) if is_tuple else [0 if colour is None else colour]
    example = [1 if isinstance(value, Array) else value for value in parts]
    pixel = Image.new(mode, (1, 1), tuple(example) if is_tuple else example[0]).getpixel((0, 0))
    if not any(isinstance(value, Array) for value in parts):
        return asarray(numpy.array(pixel, dtype).reshape(channels))
    if mode in ("I", "F"):
        return asarray(parts, dtype)
    if dtype != BYTE or (len(parts) == 1 and channels == 2):
        raise NotImplementedError(f"a run-time number as a colour in mode {mode}")
    if len(parts) == 1 and channels > 1:  # the channels, packed into one number
        return asarray((whole(parts[0]) >> 8 * numpy.arange(channels)) & 255, BYTE)
    return saturated(asarray([*wholes(parts), 255][:channels]))


def filled(mode: str, size: object, colour: object) -> Raster:
    width, height = wholes(size)
    require((width >= 0) & (height >= 0), "Width and height must be >= 0")
    return Raster(asarray(broadcast_sizes(ink(colour, mode), height, width, CHANNELS[mode])), mode)


def shifted(pixels: Array, left: Any, top: Any, width: Any, height: Any) -> tuple[Array, Any]:
    """A rectangle of the pixels, which may reach past their edges, and where it does not. Outside, it is undefined."""
    inside: Any = True
    for axis, start, count in ((0, top, height), (1, left, width)):
        have = pixels.shape[axis]
        if ops.at_most(0, to_size(start)) and ops.at_most(to_size(start + count), to_size(have)):
            pixels = slice_along(pixels, start, count, axis)
            continue
        places = index_range(count) + start
        inside = inside & align_to_axis((places >= 0) & (places < have), axis, 3)
        pixels = asarray(take_along(pixels, np.clip(places, 0, have - 1), axis))
    return pixels, inside


def selected(condition: object, yes: object, no: object) -> Array:
    """`yes` has the result's shape."""
    return asarray(
        yes if (fixed := constant_of(condition)) is not None and fixed.all() else np.where(condition, yes, no)
    )


def _padded_overlap(pixels: Array, spans: Sequence[tuple[Any, Any]], fill: object) -> Array:
    """A rectangle, by its start and size on each axis. Unlike a gather, the slice can move into a file's decoder."""
    widths = []
    for axis, (start, count) in enumerate(spans):
        have = pixels.shape[axis]
        first, last = (smaller_size(larger_size(edge, 0), have) for edge in (start, start + count))
        kept = larger_size(last - first, 0)
        before = smaller_size(larger_size(-start, 0), count)
        pixels = slice_along(pixels, first, kept, axis)
        widths.append((to_size(before), to_size(larger_size(count - before - kept, 0))))
    longer = ops.pad(pixels.ir, [*widths, (0, 0)], to_ir(fill))
    return fresh(ops.with_shape(longer, (*(to_size(count) for _, count in spans), pixels.dims[2])))


def _nearest_edge(edge: Any) -> Any:
    """A half goes to the even pixel, and from Pillow 13.1 to the higher one."""
    nearest = call(int, call(round, edge))
    if IS_FROM_13_1 and asarray(edge).dtype.kind == "f":
        return nearest + call(int, edge - nearest == 0.5)
    return nearest


def cropped(raster: Raster, box: object, colour: object = None) -> Raster:
    left, top, right, bottom = map(_nearest_edge, lists.items(box))
    require((right >= left) & (bottom >= top), "the crop's edges are in the wrong order")
    fill, spans = ink(colour, raster.mode), ((top, bottom - top), (left, right - left))
    is_static = all(isinstance(size, int) for size in (*raster.size, right - left, bottom - top))
    if not is_static and (fixed := constant_of(fill)) is not None and (fixed == fixed[0]).all():
        return raster.holding(_padded_overlap(raster.pixels, spans, fixed[0]))
    pixels, inside = shifted(raster.pixels, left, top, right - left, bottom - top)
    return raster.holding(selected(inside, pixels, fill))


def require_alike(first: Raster, second: Raster, same_mode: bool = True) -> Raster:
    """The second image, with the first one's sizes."""
    if same_mode and first.mode != second.mode:
        raise ValueError("images do not match")
    (width, height), theirs = first.size, second.size
    require((width == theirs[0]) & (height == theirs[1]), "images do not match")
    return second.holding(fresh(ops.with_shape(second.pixels.ir, (*first.pixels.dims[:2], CHANNELS[second.mode]))))
