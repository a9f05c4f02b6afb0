"""cv2.imread, and cv2.imdecode of a file's bytes."""

from __future__ import annotations

import functools
import re
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import Static, rule, to_ir, wrap
from np2tf_rules.builtins.strings import substituted
from np2tf_rules.io.image_kernels import _opencv_layout, _without_profile
from np2tf_rules.io.images import FORMATS, SHAPES, WORD, ImageFile, refuse_other_formats
from np2tf_rules.io.kinds import ArrayType, RealFile, branch_on_kind, known_kinds, unknown, with_expected
from np2tf_rules.io.sources import BYTE, TEXT, Source, run_helper

AS_RGB = 256  # IMREAD_COLOR_RGB, which older versions lack
LIMITS = f"{FORMATS}; fails where OpenCV gives None; a type that follows the file comes from samples or `returns`"
_FOLLOWS_FILE = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
_LAYOUTS = {1: "[H,W]", 3: "[H,W,3]", 4: "[H,W,4]"}


@functools.cache
def _ignores_profiles() -> bool:
    found = re.search(r"PNG:.*\(ver ([\d.]+)", cv2.getBuildInformation())
    return found is None or tuple(map(int, found[1].split("."))) >= (1, 6, 47)


def _kind_of(found: ArrayType) -> tuple[Any, int]:
    if found.dtype not in (BYTE, WORD) or len(found.shape) < 2 or found.shape[2:] not in ((), (3,), (4,)):
        raise NotImplementedError("a graph gives images of uint8 or uint16, of the shape [H,W], [H,W,3] or [H,W,4]")
    return found.dtype, (*found.shape, 1)[2] or 1


def _by_file(function: object, image: ImageFile, flags: int) -> tuple[ImageFile, Any, int]:
    """The dtype and the number of channels, where the flags leave them to the file."""

    def describe(file: RealFile) -> ArrayType:
        example = cv2.imdecode(
            numpy.fromfile(file, BYTE) if isinstance(file, str) else numpy.asarray(file.getbuffer()), flags
        )
        if example is None:
            raise OSError("OpenCV gives None for it")
        return ArrayType(example.dtype, example.shape)

    kinds = list(map(_kind_of, known_kinds(function, image.source, ArrayType.parse, describe)))
    if not kinds:
        raise unknown(function, "uint8[H,W,4]" if flags < 0 else "uint16[H,W]")
    found = wrap(run_helper(_opencv_layout, [TEXT], image.contents, image.mode, image.format)[0])
    if flags < 0 or flags & cv2.IMREAD_ANYCOLOR:
        shapes = {(kinds[0][0], (*shape, 1)[2]): shape for shape in SHAPES.values()}
        kinds = with_expected(kinds, shapes)
    if flags >= 0:
        found = substituted(found, "4", "3")
        if flags & (cv2.IMREAD_COLOR | AS_RGB) or not flags & cv2.IMREAD_ANYCOLOR:
            found = substituted(found, r"\[.*", _LAYOUTS[3 if flags & (cv2.IMREAD_COLOR | AS_RGB) else 1])
        found = found if flags & cv2.IMREAD_ANYDEPTH else substituted(found, "16", "8")
    labels = {f"{dtype}{_LAYOUTS[channels]}": (dtype, channels) for dtype, channels in kinds}
    contents, (dtype, channels) = branch_on_kind(image.contents, to_ir(found), labels, image.source)
    return image.with_contents(contents), dtype, channels


def decoded(function: object, source: Source, flags: int) -> Any:
    colour = cv2.IMREAD_COLOR | AS_RGB
    if flags != cv2.IMREAD_UNCHANGED and flags & ~(colour | _FOLLOWS_FILE | cv2.IMREAD_IGNORE_ORIENTATION):
        raise NotImplementedError("reading an image at a reduced size, or through GDAL")
    refuse_other_formats(function, source)
    makes_grey = not flags & (colour | cv2.IMREAD_ANYCOLOR)
    image = ImageFile.open(function, source, "opencv grey" if makes_grey else "opencv")
    dtype, channels = BYTE, 1 if makes_grey else 3
    if flags & _FOLLOWS_FILE:
        image, dtype, channels = _by_file(function, image, flags)
    if not flags & cv2.IMREAD_IGNORE_ORIENTATION:
        image = image.turned(image.orientation(opencv=True))
    if makes_grey and _ignores_profiles():
        image = image.with_contents(run_helper(_without_profile, [TEXT], image.contents)[0])
    pixels = image.pixels(channels, dtype)
    if channels == 3:
        return pixels if flags > 0 and flags & AS_RGB else pixels[..., ::-1]
    return pixels[..., 0] if channels == 1 else pixels[..., [2, 1, 0, 3]]


@rule(cv2.imread, limits=LIMITS, always=True, contiguous=True)
def imread(filename: object, flags: Static = cv2.IMREAD_COLOR) -> object:
    return decoded(cv2.imread, Source.of(filename), flags)
