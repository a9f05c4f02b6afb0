"""Pillow's images: opening, converting, resizing, cropping and turning them."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy
from PIL import Image, ImageOps

from np2tf.ruleapi import (
    Array,
    Model,
    Static,
    Value,
    asarray,
    call,
    cond,
    fresh,
    lists,
    np,
    ops,
    python_int,
    require,
    rule,
    stated,
    to_ir,
    to_size,
)
from np2tf_rules.numpy.files import from_example, path_of
from np2tf_rules.numpy.image_kernels import _open_as, _open_in_mode
from np2tf_rules.PIL.resampling import _resampled

_CHANNELS = {"1": 1, "L": 1, "P": 1, "I;16": 1, "RGB": 3, "RGBA": 4}
_BY_SHAPE = {(): "L", (3,): "RGB", (4,): "RGBA"}
_FILTERS = ("nearest", "box", "bilinear", "hamming", "bicubic", "lanczos")
_UINT8 = numpy.dtype("uint8")


def _along(pixels: Array, axis: int, size: Any, name: str) -> Array:
    wanted = to_size(size)
    if pixels.dims[axis] == wanted:
        return pixels
    kernel = ops.Kernel(
        f"{{_resampled}}({{0}}, {{1}}, {axis - 3}, {name!r})", (_resampled,), 3, shared=1, can_fail=True
    )
    return fresh(
        kernel([pixels.ir, ops.as_value(wanted)], [(pixels.dtype, ops.replaced(pixels.dims, axis, wanted))])[0]
    )


@functools.cache
def _orders_by_work() -> bool:
    """Whether the installed Pillow starts with the axis that shrinks more. Older versions nearly always go across."""
    image = Image.fromarray((numpy.arange(240) ** 2 % 251).astype(_UINT8).reshape(40, 6))
    return bool(image.resize((9, 17)).tobytes() != image.resize((9, 40)).resize((9, 17)).tobytes())


@dataclass(frozen=True, eq=False)
class Picture(Model):
    """`pixels` has an axis of channels in every mode. Nothing writes to it."""

    pixels: Array
    mode: str

    stands_for = Image.Image
    is_transparent = True

    @property
    def size(self) -> tuple[Any, Any]:
        return self.width, self.height

    @property
    def width(self) -> Any:
        return self.pixels.shape[1]

    @property
    def height(self) -> Any:
        return self.pixels.shape[0]

    def __array__(self) -> Any:
        values = self.pixels[..., 0] if _CHANNELS[self.mode] == 1 else self.pixels
        return values > 0 if self.mode == "1" else values

    def remade(self) -> tuple[Any, tuple[Any, ...]]:
        """The call that gives the real image, for the fallback."""
        if self.mode == "P":
            raise NotImplementedError("handing a palette image to the fallback")
        return Image.fromarray, (self.__array__(),)

    def copy(self) -> Picture:
        return self

    def close(self) -> None:
        pass

    def convert(self, mode: Static) -> Picture:
        if mode == self.mode:
            return self
        if mode not in _BY_SHAPE.values() or self.mode in ("P", "I;16"):
            raise NotImplementedError(f"converting an image from mode {self.mode} to {mode} here")
        colours = self.pixels[..., :3]
        if mode == "L" and _CHANNELS[self.mode] > 1:
            red, green, blue = (colours[..., k : k + 1].astype("int32") for k in range(3))
            colours = ((red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16).astype(_UINT8)
        elif mode != "L":
            colours = np.broadcast_to(colours, (self.height, self.width, 3))
        return Picture(
            np.pad(colours, [(0, 0), (0, 0), (0, 1)], constant_values=255) if mode == "RGBA" else colours, mode
        )

    def resize(self, size: Any, resample: Static = None) -> Picture:
        width, height = (python_int(to_size(each)) for each in lists.items(size))
        require((width > 0) & (height > 0), "height and width must be > 0")
        name = Image.Resampling(Image.Resampling.BICUBIC if resample is None else resample).name.lower()
        name = "nearest" if self.mode in ("1", "P") else name
        if name not in _FILTERS:
            raise NotImplementedError(f"resizing by {name.upper()}")
        if name != "nearest" and self.mode not in ("L", "RGB"):
            raise NotImplementedError(f"resizing an image of mode {self.mode} other than by NEAREST")

        def across_first() -> Array:
            return _along(_along(self.pixels, 1, width, name), 0, height, name)

        def down_first() -> Array:
            return _along(_along(self.pixels, 0, height, name), 1, width, name)

        # Each pass rounds, so their order shows in the result.
        is_tall = (
            self.height - height > 2 * (self.width - width) if _orders_by_work() else self.height > 100 * self.width
        )
        return Picture(
            cond(name != "nearest" and is_tall & (self.height > height), down_first, across_first), self.mode
        )

    def crop(self, box: Any = None) -> Picture:
        if box is None:
            return self
        left, top, right, bottom = (call(round, edge) for edge in lists.items(box))
        require((right >= left) & (bottom >= top), "the crop's edges are in the wrong order")
        pixels = self.pixels
        for axis, start, stop in ((0, top, bottom), (1, left, right)):
            have, count = pixels.shape[axis], to_size(stop - start)
            if ops.at_most(0, to_size(start)) and ops.at_most(to_size(stop), to_size(have)):
                pixels = fresh(ops.slice_axis(pixels.ir, axis, to_size(start), count))
                continue
            places = fresh(ops.iota(count)) + start  # what lies outside the image is black
            inside = np.expand_dims((places >= 0) & (places < have), tuple(range(1, 3 - axis)))
            pixels = np.where(inside, np.take(pixels, places, axis, mode="clip"), 0)
        return Picture(pixels, self.mode)

    def transpose(self, method: Static) -> Picture:
        name = Image.Transpose(method).name
        swaps = name in ("ROTATE_90", "ROTATE_270", "TRANSPOSE", "TRANSVERSE")
        down = -1 if name in ("FLIP_TOP_BOTTOM", "ROTATE_90", "ROTATE_180", "TRANSVERSE") else 1
        across = -1 if name in ("FLIP_LEFT_RIGHT", "ROTATE_270", "ROTATE_180", "TRANSVERSE") else 1
        return Picture((np.swapaxes(self.pixels, 0, 1) if swaps else self.pixels)[::down, ::across], self.mode)


@dataclass(frozen=True, eq=False)
class Opened(Model):
    """A file that is not decoded yet. Only `convert` and the sizes work without knowing its mode."""

    path: Any
    stated_mode: str | None
    refusal: Exception | None

    stands_for = Image.Image
    is_transparent = True

    def _decoded(self, helper: Any, arguments: str, mode: str) -> Picture:
        kernel = ops.Kernel(f"{{{helper.__name__}}}({{0}}, {arguments})", (helper,), can_fail=True)
        dtype = numpy.dtype("uint16") if mode == "I;16" else _UINT8
        path: Value = path_of(self.path)
        return Picture(fresh(kernel([path], [(dtype, [None, None, _CHANNELS[mode]])])[0]), mode)

    def _in_own_mode(self) -> Picture:
        if (mode := self.stated_mode) is None:
            assert self.refusal is not None
            raise self.refusal
        return self._decoded(_open_in_mode, f"{mode!r}, {_CHANNELS[mode]}", mode)

    def convert(self, mode: Static) -> Picture:
        if mode not in _BY_SHAPE.values():
            return self._in_own_mode().convert(mode)
        colours = "RGBA" if mode == "RGBA" else "RGB"
        return self._decoded(_open_as, str(len(colours)), colours).convert(mode)

    def close(self) -> None:
        pass

    def __array__(self) -> Any:
        return self._in_own_mode().__array__()

    def __dir__(self) -> list[str]:
        return [*dir(Picture), "mode"]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in dir(self):
            raise AttributeError(name)
        any_mode_does = name in ("size", "width", "height") and self.stated_mode is None
        return getattr(self.convert("RGB") if any_mode_does else self._in_own_mode(), name)


def _mode_of(path: str) -> str:
    with Image.open(path) as example:
        return str(example.mode)


@rule(Image.open, limits="JPEG and PNG; unless `convert` comes first, the mode is stated with `returns`", always=True)
def open_image(fp: Any, mode: str = "r") -> Any:
    path_of(fp)
    text = stated.statement()
    if text is None:
        help_for_later = stated.unknown("the mode of this image is not known until the file is opened", "open", "RGB")
        return Opened(fp, None, help_for_later)
    found = text if text in _CHANNELS else from_example(fp, "open", "RGB", _mode_of)
    if found not in _CHANNELS:
        raise NotImplementedError(f"images of mode {found}")
    return Opened(fp, found, None)


@rule(Image.fromarray, limits="uint8 in the modes L, RGB and RGBA", always=True)
def fromarray(obj: Any, mode: Static = None) -> Any:
    pixels = asarray(obj)
    if pixels.ndim == 3 and not isinstance(pixels.dims[2], int):
        require(pixels.shape[2] == 3, "Image.fromarray was converted for 3 channels; give the array's shape for others")
        pixels = fresh(ops.with_shape(pixels.ir, (*pixels.dims[:2], 3)))
    found = _BY_SHAPE.get(pixels.shape[2:])
    if pixels.dtype != _UINT8 or pixels.ndim < 2 or found is None or mode not in (None, found):
        raise NotImplementedError("Image.fromarray takes uint8 of the shape [H,W], [H,W,3] or [H,W,4]")
    pixels = pixels if pixels.ndim == 3 else pixels[..., None]
    # Pillow may share the memory of these two, and then sees later writes.
    return Picture(fresh(to_ir(pixels)) if found == "RGB" else pixels.maybe_viewed(pixels.ir), found)


@rule(ImageOps.mirror, always=True)
def mirror(image: Any) -> Any:
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


@rule(ImageOps.flip, always=True)
def flip(image: Any) -> Any:
    return image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)


@rule(ImageOps.grayscale, always=True)
def grayscale(image: Any) -> Any:
    return image.convert("L")
