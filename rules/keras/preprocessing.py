"""Keras's helpers for loading and preparing samples."""

from __future__ import annotations

import functools
from typing import Any

import keras
import numpy

from np2tf.ruleapi import INT, Array, Kind, Static, asarray, call, np, require, rule, to_ir

_MODES = {"grayscale": "L", "rgb": "RGB", "rgba": "RGBA"}
_CAFFE_MEAN = (103.939, 116.779, 123.68)
_TORCH_MEAN, _TORCH_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _is_tensor(value: Any) -> bool:
    return isinstance(value, Array) and value.kind is Kind.TENSOR


@rule(keras.utils.load_img, limits="JPEG and PNG, without `keep_aspect_ratio`", always=True)
def load_img(
    path: Any,
    color_mode: str = "rgb",
    target_size: Any = None,
    interpolation: str = "nearest",
    keep_aspect_ratio: bool = False,
) -> Any:
    from PIL import Image  # Keras works without Pillow, until this is called

    if color_mode not in _MODES or interpolation.upper() not in Image.Resampling.__members__:
        raise ValueError("load_img has no such color_mode or interpolation")
    if keep_aspect_ratio:
        raise NotImplementedError("load_img with keep_aspect_ratio")
    image = call(Image.open, path).convert(_MODES[color_mode])
    if target_size is None:
        return image
    return image.resize((target_size[1], target_size[0]), Image.Resampling[interpolation.upper()])


@rule(keras.utils.img_to_array, view=True)
def img_to_array(img: Any, data_format: Static = None, dtype: Static = None) -> Any:
    pixels = asarray(img, dtype or keras.config.floatx())
    if pixels.ndim not in (2, 3):
        raise ValueError("an image has 2 or 3 dimensions")
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    return pixels if (data_format or keras.config.image_data_format()) == "channels_last" else pixels.transpose(2, 0, 1)


@rule(keras.utils.to_categorical, always=True)
def to_categorical(x: Any, num_classes: Any = None) -> Any:
    labels = asarray(x, INT)
    labels = labels[..., 0] if labels.ndim > 1 and labels.shape[-1] == 1 else labels
    if _is_tensor(x):
        return Array(to_ir(labels[..., None] == np.arange(num_classes), keras.config.floatx()), Kind.TENSOR)
    count = num_classes if isinstance(num_classes, Array) or num_classes else np.max(labels) + 1
    require((labels >= -count) & (labels < count), "a label is out of bounds for the number of classes", IndexError)
    return (np.expand_dims(labels % count, -1) == np.arange(count)).astype(float)


@rule(keras.applications.imagenet_utils.preprocess_input, limits="channels last", view=True)
def preprocess_input(x: Any, data_format: Static = None, mode: str = "caffe") -> Any:
    """Like Keras, it works in place on an ndarray of floats."""
    if mode not in ("caffe", "tf", "torch"):
        raise ValueError(f"preprocess_input has no mode {mode!r}")
    if mode != "tf" and (data_format or keras.config.image_data_format()) != "channels_last":
        raise NotImplementedError("preprocess_input with the channels first")
    result = asarray(x)
    result = result if result.dtype.kind == "f" else result.astype(keras.config.floatx())
    if mode == "tf":
        result[...] = result / 127.5 - 1.0
    else:
        require(result.shape[-1] == 3, "preprocess_input needs 3 channels")
        result = result[..., ::-1] if mode == "caffe" else result
        constant = functools.partial(asarray, dtype=result.dtype)
        if mode == "caffe":
            result[...] = result - constant(_CAFFE_MEAN)
        else:
            result[...] = (result / 255.0 - constant(_TORCH_MEAN)) / constant(_TORCH_DEVIATION)
    return Array(result.ir, Kind.TENSOR) if _is_tensor(x) else result


def _application_rule(function: Any) -> None:
    """Each model's function is one of the three modes, or nothing. One pixel tells which."""

    @rule(function, limits="channels last", view=True)
    def for_model(x: Any, data_format: Static = None) -> Any:
        pixel = numpy.array([[[10.0, 100.0, 200.0]]])
        given = function(pixel.copy(), "channels_last")
        for mode in ("caffe", "tf", "torch"):
            if (given == keras.applications.imagenet_utils.preprocess_input(pixel.copy(), "channels_last", mode)).all():
                return preprocess_input(x, data_format, mode)
        if (given != pixel).any():
            raise NotImplementedError("this model's preprocess_input")
        return x


for _name, _module in vars(keras.applications).items():
    if _name != "imagenet_utils" and hasattr(_module, "preprocess_input"):
        _application_rule(_module.preprocess_input)
