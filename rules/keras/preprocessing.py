"""Keras's helpers for preparing samples."""

from __future__ import annotations

import functools
from typing import Any

import keras
import numpy
import tensorflow as tf

from np2tf.ruleapi import INT, Array, Kind, Static, asarray, call, np, require, rule, stated, to_ir
from np2tf.ruleapi.toolkit import larger_size, slice_along, smaller_size

_CAFFE_MEAN = (103.939, 116.779, 123.68)
_TORCH_MEAN, _TORCH_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _is_tensor(value: object) -> bool:
    return isinstance(value, Array) and value.kind is Kind.TENSOR


def _ends_in_one(labels: Array) -> bool:
    """It decides the result's rank, so a size that is only known at run time has to be like the samples'."""
    is_one = labels.shape[-1] == 1
    calls = [] if isinstance(is_one, bool) else stated.real_calls(keras.utils.to_categorical)
    shapes = [numpy.shape(each.args[0] if each.args else each.kwargs["x"]) for each in calls]
    seen = {shape[-1] == 1 for shape in shapes if len(shape) == labels.ndim}
    if len(seen) != 1:
        return bool(is_one)
    problem = "to_categorical drops a last axis of size 1, and these labels differ in that from the first samples'"
    require(is_one == (expected := seen.pop()), problem, NotImplementedError)
    return bool(expected)


@rule(keras.utils.to_categorical, always=True)
def to_categorical(x: Any, num_classes: Any = None) -> object:
    labels = asarray(x, INT)
    labels = labels[..., 0] if labels.ndim > 1 and _ends_in_one(labels) else labels
    if _is_tensor(x):
        return Array(to_ir(labels[..., None] == np.arange(num_classes), keras.config.floatx()), Kind.TENSOR)
    count = num_classes if isinstance(num_classes, Array) or num_classes else np.max(labels) + 1
    require((labels >= -count) & (labels < count), "a label is out of bounds for the number of classes", IndexError)
    return (np.expand_dims(labels % count, -1) == np.arange(count)).astype(float)


@rule(keras.utils.normalize, limits="of an ndarray")
def normalize(x: object, axis: Static = -1, order: Static = 2) -> object:
    if _is_tensor(x):
        raise NotImplementedError("keras.utils.normalize of a tensor")
    length = np.linalg.norm(x, order, axis, keepdims=True)
    return x / np.where(length == 0, 1, length)


@rule(keras.applications.imagenet_utils.preprocess_input, limits="channels last", view=True)
def preprocess_input(x: object, data_format: Static = None, mode: str = "caffe") -> Array:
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
    def for_model(x: object, data_format: Static = None) -> object:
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


@rule(keras.preprocessing.image.smart_resize, limits="of an ndarray, channels last; bilinear or nearest")
def smart_resize(x: object, size: Static, interpolation: str = "bilinear") -> object:
    if _is_tensor(x) or interpolation not in ("bilinear", "nearest"):
        raise NotImplementedError("smart_resize of a tensor, or by another interpolation than bilinear or nearest")
    image = asarray(x)
    (height, width), (rows, columns) = image.shape[-3:-1], size
    tall = larger_size(smaller_size(height, width * rows // columns), 1)
    wide = larger_size(smaller_size(width, height * columns // rows), 1)
    middle = slice_along(slice_along(image, (height - tall) // 2, tall, -3), (width - wide) // 2, wide, -2)
    return np.array(call(tf.image.resize, middle, tuple(size), interpolation))
