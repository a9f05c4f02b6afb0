"""cv2.imread."""

from __future__ import annotations

from typing import Any

import cv2
import numpy
import tensorflow as tf

from np2tf.ruleapi import Static, fresh, ops, rule, stated
from np2tf_rules.numpy.file_kernels import _expect
from np2tf_rules.numpy.files import from_example, path_of
from np2tf_rules.numpy.image_kernels import _has_alpha, _image_file, _pixels, _upright

_AS_RGB = 256  # IMREAD_COLOR_RGB, which older versions lack
_LIMITS = "JPEG and PNG; fails where OpenCV gives None; with IMREAD_UNCHANGED the type is stated with `returns`"


def _imread(path: Any, channels: int, turns: bool) -> Any:
    """Like cv2.imread, but in RGB order."""
    contents, is_jpeg, _, _, exif = _image_file(path)
    image = _pixels(contents, is_jpeg, channels)
    return _upright(image, exif) if turns else image


def _imread_unchanged(path: Any, dtype: Any, channels: int) -> Any:
    contents, is_jpeg, mode, bits, _ = _image_file(path)
    has_alpha = _has_alpha(contents, is_jpeg, mode)
    found = [tf.where(tf.equal(mode, "L"), 1, tf.where(has_alpha, 4, 3)), tf.where(bits > 8, 16, 8)]
    problem = f"it was converted for {channels} channel(s) of {dtype.name}, and the file has "
    details = tf.strings.format("{} of {} bits", found)
    with _expect(tf.equal(found, [channels, 8 * dtype.size]), path, problem, details):
        return _pixels(tf.identity(contents), is_jpeg, channels, dtype)


def _unchanged_type(filename: Any) -> tuple[Any, Any]:
    def described(path: str) -> Any:
        image = cv2.imread(path, cv2.IMREAD_UNCHANGED)
        if image is None:
            raise OSError("OpenCV gives None for it")
        return image.dtype, image.shape

    found = stated.parse_type(stated.statement() or "")
    dtype, shape = found or from_example(filename, "imread", "uint8[H,W,4]", described)
    if dtype.name not in ("uint8", "uint16") or len(shape) < 2 or tuple(shape[2:]) not in ((), (3,), (4,)):
        raise NotImplementedError("cv2.imread gives uint8 or uint16 of the shape [H,W], [H,W,3] or [H,W,4]")
    return dtype, shape[2] if shape[2:] else 1


@rule(cv2.imread, limits=_LIMITS, always=True, contiguous=True)
def imread(filename: Any, flags: Static = cv2.IMREAD_COLOR) -> Any:
    if flags == cv2.IMREAD_UNCHANGED:
        dtype, channels = _unchanged_type(filename)
        kernel = ops.Kernel(
            f"{{_imread_unchanged}}({{0}}, tf.{dtype}, {channels})", (_imread_unchanged,), can_fail=True
        )
    elif flags & ~cv2.IMREAD_IGNORE_ORIENTATION in (cv2.IMREAD_GRAYSCALE, cv2.IMREAD_COLOR, _AS_RGB):
        dtype, channels = numpy.dtype("uint8"), 3 if flags & (cv2.IMREAD_COLOR | _AS_RGB) else 1
        turns = not flags & cv2.IMREAD_IGNORE_ORIENTATION
        kernel = ops.Kernel(f"{{_imread}}({{0}}, {channels}, turns={turns})", (_imread,), can_fail=True)
    else:
        raise NotImplementedError("cv2.imread takes IMREAD_COLOR, IMREAD_GRAYSCALE or IMREAD_UNCHANGED")
    image = fresh(kernel([path_of(filename)], [(dtype, [None, None, channels])])[0])
    if channels == 1:
        return image[..., 0]
    return image[..., [2, 1, 0, 3]] if channels == 4 else image if flags > 0 and flags & _AS_RGB else image[..., ::-1]
