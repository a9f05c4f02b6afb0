"""Compression artefacts: cv2.imencode to JPEG, followed by cv2.imdecode."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

import cv2
import numpy

from np2tf.ruleapi import Array, Model, Static, asarray, fresh, np, rule, static
from np2tf_rules.cv2.arguments import BYTE, INT32, image, integer, plain
from np2tf_rules.cv2.reading import AS_RGB, LIMITS, decoded
from np2tf_rules.io.buffers import through_jpeg
from np2tf_rules.io.sources import Source

_DEFAULT_QUALITY = 95
_LIMITS = "JPEG of uint8, with no setting but the quality; the bytes can only be passed from imencode to imdecode"
_USE = "cv2.imdecode(cv2.imencode('.jpg', u2, [cv2.IMWRITE_JPEG_QUALITY, 20 * j0 + 5])[1], cv2.IMREAD_COLOR)"


@dataclass(frozen=True, eq=False)
class Encoded(Model):
    """Stands for the bytes, which are never shown: TensorFlow's have another header than OpenCV's."""

    _pixels: Array
    _quality: Any
    stands_for = numpy.ndarray

    def __array__(self, *_: object) -> NoReturn:
        raise NotImplementedError("the bytes from cv2.imencode can only be passed to cv2.imdecode")

    __len__ = __iter__ = __getitem__ = __bool__ = __array__

    def decoded(self, channels: int) -> Any:
        return through_jpeg(self._pixels, self._quality, channels)


@rule(cv2.imencode, uses=_USE, limits=_LIMITS)
def imencode(ext: str, img: Array, params: Any = None) -> object:
    x, settings = image(img), [] if params is None else list(params)
    if ext.lower() not in (".jpg", ".jpeg", ".jpe") or x.dtype != BYTE or x.shape[2] not in (1, 3, 4):
        raise NotImplementedError("encoding anything but a JPEG of uint8 with 1, 3 or 4 channels")
    if settings and (len(settings) != 2 or static(settings[0]) != cv2.IMWRITE_JPEG_QUALITY):
        raise NotImplementedError("any other setting than IMWRITE_JPEG_QUALITY")
    quality = np.clip(integer(settings[1]), 0, 100) if settings else _DEFAULT_QUALITY
    pixels = x if x.shape[2] == 1 else x[..., 2::-1]
    return True, Encoded(fresh(pixels.ir), asarray(quality, INT32))  # a copy, since the image may change later


@rule(cv2.imdecode, uses=_USE.replace("COLOR", "UNCHANGED"), limits=LIMITS, contiguous=True)
def imdecode(buf: object, flags: Static) -> object:
    if not isinstance(buf, Encoded):
        return decoded(cv2.imdecode, Source.of_buffer(buf), flags)
    channels = {cv2.IMREAD_UNCHANGED: buf._pixels.shape[2], cv2.IMREAD_GRAYSCALE: 1, cv2.IMREAD_COLOR: 3, AS_RGB: 3}
    if flags not in channels:
        raise NotImplementedError("cv2.imdecode takes IMREAD_COLOR, IMREAD_GRAYSCALE or IMREAD_UNCHANGED")
    pixels = buf.decoded(channels[flags])
    return plain(pixels if flags == AS_RGB else pixels[..., ::-1])
