"""An empty BytesIO, which one image is saved to and then opened from. Its bytes are never shown."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from np2tf.ruleapi import Array, Box, Model, Static, decided, ops
from np2tf.ruleapi.toolkit import run_kernel


def _through_jpeg(pixels: Any, quality: Any, channels: int) -> Any:
    """Compressed and decompressed, in RGB order."""
    contents = tf.raw_ops.EncodeJpegVariableQuality(images=pixels, quality=quality)
    return tf.io.decode_jpeg(contents, channels, dct_method="INTEGER_ACCURATE")


def through_jpeg(pixels: Array, quality: object, channels: int) -> Any:
    kernel = ops.Kernel(f"{{_through_jpeg}}({{0}}, {{1}}, {channels})", (_through_jpeg,), can_fail=True)
    return run_kernel(kernel, [pixels, quality], pixels.dtype, [*pixels.shape[:2], channels])


@dataclass(frozen=True, eq=False)
class SavedBytes(Model):
    _image: Any  # as it will be read back

    stands_for = bytes


@dataclass(frozen=True, eq=False)
class Buffer(Model):
    _image: Box  # None while it is empty

    stands_for = io.BytesIO
    is_transparent = True

    def _saved(self) -> Any:
        if (image := decided(self._image.get())) is None:
            raise NotImplementedError("reading an empty BytesIO")
        return image

    def _save(self, image: object) -> None:
        if decided(self._image.get()) is not None:
            raise NotImplementedError("saving to a BytesIO a second time")
        self._image.set(image)

    def seek(self, offset: Static) -> int:
        if offset:
            raise NotImplementedError("seeking anywhere but to the start of a saved image")
        return 0

    def getvalue(self) -> SavedBytes:
        return SavedBytes(self._saved())

    def close(self) -> None:
        pass
