"""Keras's helpers for reading an image."""

from __future__ import annotations

from typing import Any

import keras

from np2tf.ruleapi import Static, asarray, call, rule
from np2tf_rules.io.images import FORMATS

_MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}


@rule(keras.utils.load_img, limits=f"{FORMATS}, without `keep_aspect_ratio`", always=True)
def load_img(
    path: object,
    color_mode: str = "rgb",
    target_size: Any = None,
    interpolation: str = "nearest",
    keep_aspect_ratio: bool = False,
) -> object:
    from PIL import Image  # Keras works without Pillow, until this is called

    from np2tf_rules.PIL.opening import Opened

    if color_mode not in _MODES or interpolation.upper() not in Image.Resampling.__members__:
        raise ValueError("load_img has no such color_mode or interpolation")
    if keep_aspect_ratio:
        raise NotImplementedError("load_img with keep_aspect_ratio")
    opened = Opened.open(keras.utils.load_img, path)
    image = opened.in_grey() if color_mode == "grayscale" else opened.convert(_MODES[color_mode])
    if target_size is None:
        return image
    return call(image.resize, (target_size[1], target_size[0]), Image.Resampling[interpolation.upper()])


@rule(keras.utils.img_to_array, view=True)
def img_to_array(img: Any, data_format: Static = None, dtype: Static = None) -> object:
    if hasattr(type(img), "in_any_depth"):  # one dtype comes out, so 16 bits need no sample to show them
        img = img.in_any_depth()
    pixels = asarray(img, dtype or keras.config.floatx())
    if pixels.ndim not in (2, 3):
        raise ValueError("an image has 2 or 3 dimensions")
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    return pixels if (data_format or keras.config.image_data_format()) == "channels_last" else pixels.transpose(2, 0, 1)
