"""tf.image."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from np2tf.ruleapi import Array, np, ops, require, static, to_ir, to_size
from np2tf_rules.tensorflow.opaque import passed_through, tensor_rule
from np2tf_rules.tensorflow.tensors import array, as_tensor, is_tensor, sizes_of, tensor

_RESIZING = (tf.image.resize, tf.image.resize_with_pad, tf.image.central_crop, tf.image.resize_with_crop_or_pad)
# fmt: off
_BY_PIXEL = (
    tf.image.rgb_to_grayscale, tf.image.grayscale_to_rgb, tf.image.rgb_to_hsv, tf.image.hsv_to_rgb, tf.image.rgb_to_yuv,
    tf.image.yuv_to_rgb, tf.image.rgb_to_yiq, tf.image.yiq_to_rgb,
)
# fmt: on


def _images(image: Any) -> Array:
    found = array(image)
    if found.ndim not in (3, 4):
        raise ValueError("tf.image takes an image of 3 dimensions, or a batch of 4")
    require((found.shape[-3] > 0) & (found.shape[-2] > 0) & (found.shape[-1] > 0), "the image is empty")
    return found


def window(source: Array, axis: int, start: Any, size: Any) -> Array:
    """Exactly `size` elements along an axis."""
    require((start >= 0) & (size >= 0) & (start + size <= source.shape[axis]), "the crop does not fit in the image")
    return Array(ops.slice_axis(source.ir, axis % source.ndim, to_size(start), to_size(size)))


@tensor_rule(tf.image.flip_left_right, tf.image.flip_up_down, uses="{}(u3)")
def flip(function: object, image: object) -> object:
    return np.flip(_images(image), -2 if function is tf.image.flip_left_right else -3)


@tensor_rule(tf.image.transpose, uses="{}(u3)")
def transpose(image: object) -> object:
    return np.swapaxes(_images(image), -3, -2)


@tensor_rule(tf.image.rot90, uses=["{}(u3)", "{}(u3, j0)"])
def rot90(image: object, k: object = 1) -> object:
    return np.rot90(_images(image), sizes_of([k])[0], (-3, -2))


@tensor_rule(tf.image.crop_to_bounding_box, uses="{}(u3, j0 // 3, 0, 1, 2)")
def crop(
    image: object, offset_height: object, offset_width: object, target_height: object, target_width: object
) -> Array:
    top, left, height, width = sizes_of([offset_height, offset_width, target_height, target_width])
    require((height > 0) & (width > 0), "the crop is empty")
    return window(window(_images(image), -3, top, height), -2, left, width)


@tensor_rule(tf.image.pad_to_bounding_box, uses="{}(u3, j0, 1, 10, 8)")
def pad(
    image: object, offset_height: object, offset_width: object, target_height: object, target_width: object
) -> object:
    source = _images(image)
    top, left, height, width = sizes_of([offset_height, offset_width, target_height, target_width])
    widths = [(top, height - top - source.shape[-3]), (left, width - left - source.shape[-2]), (0, 0)]
    return np.pad(source, [(0, 0)] * (source.ndim - 3) + widths)


@tensor_rule(tf.image.convert_image_dtype, uses=["{}(u3, tf.float32)", "{}(t3, tf.uint8, saturate=True)"])
def convert_image_dtype(image: object, dtype: object, saturate: object = False) -> Any:
    options = {"saturate": True} if static(saturate) else {}
    return passed_through(tf.image.convert_image_dtype, [tensor(image), dtype], options, core=0)


def _in_floats(image: Any, change: Any) -> Any:
    source = array(image)
    if source.dtype.name in ("float16", "float32"):
        return change(source)
    changed = change(array(convert_image_dtype(source, tf.float32)))
    return convert_image_dtype(changed, source.dtype, True)


@tensor_rule(tf.image.adjust_brightness, uses=["{}(u3, x0 / 9)", "{}(d3, 0.5)"])
def adjust_brightness(image: object, delta: object) -> object:
    return _in_floats(image, lambda floats: floats + Array(to_ir(tensor(delta), floats.dtype)))


@tensor_rule(tf.image.adjust_contrast, uses="{}(t3.astype(np.float32), x0 / 9)")
def adjust_contrast(images: object, contrast_factor: object) -> object:
    source = array(images)
    if source.ndim < 3 or source.dtype.kind != "f":  # the last bits of the mean decide how integers round
        raise NotImplementedError

    def stretched(floats: Array) -> Any:
        mean = np.mean(floats, (-3, -2), keepdims=True)
        return (floats - mean) * array(contrast_factor, tf.float32).astype(floats.dtype) + mean

    return _in_floats(source, stretched)


@tensor_rule(*_BY_PIXEL, uses="{}(tf.identity(np.stack([t2] * (1 if 'grayscale_' in '{}' else 3), -1)))")
def by_pixel(function: object, images: object) -> object:
    is_single = function in (tf.image.rgb_to_hsv, tf.image.hsv_to_rgb) and not is_tensor(images)  # these ops' default
    return passed_through(function, [tensor(images, tf.float32 if is_single else None)], {}, core=1)


@tensor_rule(*_RESIZING, tf.image.per_image_standardization, tf.image.adjust_hue, tf.image.adjust_saturation)
def by_image(function: object, image: object, /, *args: object, **kwargs: object) -> Array:
    source = tensor(image)
    result = passed_through(function, [source, *args], kwargs, core=3)
    return result if function in _RESIZING else as_tensor(ops.with_shape(result.ir, source.dims))
