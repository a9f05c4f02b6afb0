"""An image file, as the readers of OpenCV, Pillow and the libraries built on Pillow see it."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import BOOL, INT, Array, DType, Model, Size, Value, fresh, ops, to_ir, to_size
from np2tf_rules.io.image_formats import _open_image
from np2tf_rules.io.image_headers import _has_palette_alphas, _image_format, _is_animated_png, _orientation
from np2tf_rules.io.image_kernels import _decode_luma, _decode_rgb, _decode_rgba, _palette_indices, _pixels, _upright
from np2tf_rules.io.kinds import (
    RealFile,
    branch_on_kind,
    known_kinds,
    measures_of,
    sample_files,
    unknown,
    with_expected,
)
from np2tf_rules.io.sources import BYTE, TEXT, Source, run_helper

FORMATS = "JPEG, PNG, BMP, GIF and WebP"
LIKE_IMAGEIO = "JPEG, still PNG, BMP and WebP; the mode comes from real samples or `returns`"
MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16")
WORD = numpy.dtype("uint16")
SHAPES = {"L": (64, 64), "RGB": (64, 64, 3), "RGBA": (64, 64, 4)}  # typical ones
_PILLOW_NAMES = ("JPEG", "MPO", "PNG", "BMP", "GIF", "WEBP")
_ANIMATED = "an animated PNG"
_MARGIN = 4  # pixels around a crop, within which the decoder's window changes the colours
_FIXED = ops.Kernel("tf.identity({0})", cost=0)  # a crop of fixed size is better made than read through


class _Decoder(ops.Kernel):
    """A JPEG file's decoder skips what a later crop leaves out."""

    def crops(self, node: object, axis: int) -> bool:
        return axis < 2

    def cropped(self, node: Any, operands: Sequence[Value], cuts: Mapping[int, tuple[Value, Value]]) -> Value:
        inputs, sizes = operands[: node.attrs["inputs"]], operands[node.attrs["inputs"] :]
        wanted = [cuts.get(axis, (ops.as_value(0), sizes[axis])) for axis in (0, 1)]
        top, left = (ops.maximum(start - _MARGIN, 0) for start, _ in wanted)
        bottom, right = (ops.minimum(start + size + _MARGIN, whole) for (start, size), whole in zip(wanted, sizes))
        height, width = ops.maximum(bottom - top, 0), ops.maximum(right - left, 0)
        window = ", ".join(f"{{{len(inputs) + position}}}" for position in range(4))
        kernel = ops.Kernel(f"{self.spelling[:-1]}, window=[{window}])", self.helpers, can_fail=True)
        (image,) = kernel([*inputs, top, left, height, width], [(BYTE, [height, width, 3])])
        for axis, ((start, size), first) in enumerate(zip(wanted, (top, left))):  # a resize reads through these
            image = ops.slice_axis(image, axis, start - first, size)
        return _FIXED([image], [(BYTE, image.shape)])[0] if image.is_static else image


# The inputs are a file's bytes and, for the second, its orientation.
DECODE_RGB = _Decoder("{_decode_rgb}({0})", (_decode_rgb,), can_fail=True)
DECODE_UPRIGHT_RGB = _Decoder("{_decode_rgb}({0}, {1})", (_decode_rgb,), can_fail=True)


def refuse_other_formats(function: Any, source: Source, also: Sequence[str] = ()) -> None:
    """Now, if the samples show one, and not in the middle of an epoch."""
    if importlib.util.find_spec("PIL") is None:
        return
    from PIL import Image

    for file in sample_files(function, source):
        try:
            with Image.open(file) as image:
                form = image.format
        except (OSError, ValueError, Image.DecompressionBombError):
            continue  # a bad sample is for the run to report
        if form == "PNG" and _ANIMATED in also and image.get_format_mimetype() == "image/apng":
            raise NotImplementedError(f"{file} is {_ANIMATED}, whose frames `{function.__name__}` would stack")
        if form not in _PILLOW_NAMES or form in also:
            raise NotImplementedError(f"{file} is a {form} file, which `{function.__name__}` cannot read in a graph")


@dataclass(frozen=True, eq=False)
class ImageFile(Model):
    """`contents` are ready to decode. The sizes come from the header, and are those after the `turn`, if any."""

    source: Source
    contents: Value
    mode: Value
    height: Value
    width: Value
    turn: Value | None = None

    @staticmethod
    def open(function: object, source: Source, reader: str, clips: bool = False) -> ImageFile:
        outputs = [TEXT, TEXT, (INT, []), (INT, [])]
        options = {"clips": True} if clips else {}
        seen = [(), (), *zip(*measures_of(function, source, _size_of))]
        contents, mode, *sizes = run_helper(
            _open_image, outputs, source.contents, source.name, reader, seen=seen, **options
        )
        height, width = (ops.clip(size, 1, 2**31 - 1) for size in sizes)
        return ImageFile(source, contents, mode, height, width)

    @property
    def format(self) -> Value:
        return run_helper(_image_format, [TEXT], self.source.contents)[0]

    def orientation(self, opencv: bool) -> Value:
        source, upright = self.source, [[1]]
        return run_helper(_orientation, [(INT, [])], source.contents, source.name, seen=upright, opencv=opencv)[0]

    def turned(self, turn: Value) -> ImageFile:
        height, width = ops.select(turn > 4, self.width, self.height), ops.select(turn > 4, self.height, self.width)
        return ImageFile(self.source, self.contents, self.mode, height, width, turn)

    def with_contents(self, contents: Value) -> ImageFile:
        return ImageFile(self.source, contents, self.mode, self.height, self.width, self.turn)

    def _type(self, channels: int, dtype: DType) -> list[tuple[DType, Sequence[Size | None]]]:
        return [(dtype, [to_size(self.height), to_size(self.width), channels])]

    def _decoded(self, helper: Any, channels: int, dtype: DType, *args: object) -> Array:
        if self.turn is None:
            return fresh(run_helper(helper, self._type(channels, dtype), self.contents, *args)[0])
        (stored,) = run_helper(helper, [(dtype, [None, None, channels])], self.contents, *args)
        return fresh(run_helper(_upright, self._type(channels, dtype), stored, self.turn)[0])

    def pixels(self, channels: int, dtype: DType = BYTE) -> Array:
        """As libjpeg and libpng convert them, with an axis of channels, in RGB order."""
        if (channels, dtype) != (3, BYTE):
            return self._decoded(_pixels, channels, dtype, channels, dtype)
        if self.turn is None:
            return fresh(DECODE_RGB([self.contents], self._type(3, BYTE))[0])
        return fresh(DECODE_UPRIGHT_RGB([self.contents, self.turn], self._type(3, BYTE))[0])

    def in_mode(self, mode: str) -> Array:
        """With an axis of channels. Pillow converts any file to L, RGB and RGBA; another mode must be its own."""
        if mode == "L":
            return self._decoded(_decode_luma, 1, BYTE, self.mode)
        if mode in ("RGBA", "LA"):
            pixels = self._decoded(_decode_rgba, 4, BYTE, self.source.name)
            return pixels if mode == "RGBA" else pixels[..., ::3]
        if mode == "P":
            return self._decoded(_palette_indices, 1, BYTE, self.source.name)
        if mode not in ("RGB", "1", "I;16"):
            raise NotImplementedError(f"the pixels of an image of mode {mode}; convert it to RGB first")
        return self.pixels(3 if mode == "RGB" else 1, WORD if mode == "I;16" else BYTE)


def _size_of(file: RealFile) -> tuple[int, int]:
    from PIL import Image

    with Image.open(file) as image:
        return image.height, image.width


def mode_of(file: RealFile) -> str:
    from PIL import Image

    with Image.open(file) as image:
        return str(image.mode)


def _mode_of_colours(file: RealFile) -> str:
    from PIL import Image

    with Image.open(file) as image:
        return str(image.palette.mode if image.mode == "P" and image.palette else image.mode)


def known_modes(function: object, source: Source, describe: Callable[[RealFile], str] = mode_of) -> list[str]:
    modes = known_kinds(function, source, lambda text: text if text in MODES else None, describe)
    if others := [mode for mode in modes if mode not in MODES]:
        raise NotImplementedError(f"images of mode {others[0]}")
    return modes


def read_with_pillow(
    function: object, image: ImageFile, found: Value, modes: Sequence[str], converts: Mapping[str, str]
) -> Array:
    """`np.array(Image.open(file))`, for a library that first converts some modes. `found` is the file's mode."""
    if not modes:
        raise unknown(function, "RGB")
    modes = with_expected([converts.get(mode, mode) for mode in modes], SHAPES)
    kinds = {mode: converts.get(mode, mode) for mode in MODES if converts.get(mode, mode) in modes}
    contents, mode = branch_on_kind(image.contents, found, kinds, image.source)
    pixels = image.with_contents(contents).in_mode(mode)
    pixels = pixels[..., 0] if pixels.dims[2] == 1 else pixels
    return pixels > 0 if mode == "1" else pixels


def read_like_imageio(function: object, source: Source) -> Array:
    from np2tf_rules.PIL.releases import IS_FROM_13_1

    image = ImageFile.open(function, source, "pillow")
    refuse_other_formats(function, source, also=["GIF", _ANIMATED])  # they have an axis of frames
    found = ops.select(ops.equal(image.format, to_ir("GIF")), to_ir("a GIF"), image.mode)
    if IS_FROM_13_1:  # Pillow then keeps alphas in the palette, whose mode imageio converts to
        found = ops.select(run_helper(_has_palette_alphas, [(BOOL, [])], source.contents)[0], to_ir("RGBA"), found)
    found = ops.select(run_helper(_is_animated_png, [(BOOL, [])], source.contents)[0], to_ir(_ANIMATED), found)
    return read_with_pillow(function, image, found, known_modes(function, source, _mode_of_colours), {"P": "RGB"})
