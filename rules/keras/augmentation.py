"""What ImageDataGenerator and the old `random_*` helpers are built on. They themselves are compiled from source."""

from __future__ import annotations

import functools
import operator
from typing import Any

import keras
import numpy
from keras.src.legacy.preprocessing import image as legacy

from np2tf.ruleapi import FLOAT, Array, Static, asarray, call, capture, np, require, rule
from np2tf.ruleapi.toolkit import constant_of

_TIES = (
    "if an argument or a size is only known at run time, a point that lies exactly between two pixels (order 0) or on "
    "the edge (fill_mode 'constant' or 'wrap') may fall on the other side, as in a turn by exactly 30, 45 or 90 degrees"
)

rule(keras.config.floatx, always=True)(lambda: capture(keras.config.floatx))
rule(keras.config.image_data_format, always=True)(lambda: capture(keras.config.image_data_format))


def _may_be_identity(changes: list[Any]) -> Any:
    """Whether each is 0. A run-time float is taken not to be: that only loses the sharing of the input's memory."""
    if any(isinstance(change, Array) and change.dtype.kind == "f" for change in changes):
        return False
    return functools.reduce(operator.and_, (change == 0 for change in changes))


def _placement(theta: Any, shear: Any, shifts: list[Any], zooms: list[Any], sizes: list[Any]) -> tuple[Any, Any]:
    """The matrix and the offset. Constants take Keras's own products, whose last bits decide the ties."""
    fixed = [constant_of(value) for value in (theta, shear, *shifts, *zooms, *sizes)]
    if all(value is not None for value in fixed):
        theta, shear, tx, ty, zx, zy, *sizes = fixed
        theta, shear = numpy.deg2rad(theta), numpy.deg2rad(shear)
        steps = [
            [[numpy.cos(theta), -numpy.sin(theta), 0], [numpy.sin(theta), numpy.cos(theta), 0], [0, 0, 1]],
            [[1, 0, tx], [0, 1, ty], [0, 0, 1]],
            [[1, -numpy.sin(shear), 0], [0, numpy.cos(shear), 0], [0, 0, 1]],
            [[zx, 0, 0], [0, zy, 0], [0, 0, 1]],
        ]
        matrix = legacy.transform_matrix_offset_center(functools.reduce(numpy.dot, map(numpy.array, steps)), *sizes)
        return asarray(matrix[:2, :2]), asarray(matrix[:2, 2])
    theta, shear = (asarray(np.deg2rad(angle), FLOAT) for angle in (theta, shear))
    turn = asarray([[np.cos(theta), -np.sin(theta)], [np.sin(theta), np.cos(theta)]])
    linear = turn @ asarray([[1, -np.sin(shear)], [0, np.cos(shear)]], FLOAT) * asarray(zooms, FLOAT)
    centre = asarray(sizes) / 2 - 0.5
    return linear, (turn @ asarray(shifts, FLOAT) + centre) - linear @ centre


@rule(legacy.apply_affine_transform, limits=_TIES, view=True)
def apply_affine_transform(
    x: Array,
    theta: Any = 0,
    tx: Any = 0,
    ty: Any = 0,
    shear: Any = 0,
    zx: Any = 1,
    zy: Any = 1,
    row_axis: int = 1,
    col_axis: int = 2,
    channel_axis: int = 0,
    fill_mode: str = "nearest",
    cval: object = 0.0,
    order: int = 1,
) -> object:
    from scipy import ndimage  # Keras works without SciPy, until this is called

    axes = {"row_axis": row_axis, "col_axis": col_axis, "channel_axis": channel_axis}
    legacy.apply_affine_transform(numpy.ones((1,) * x.ndim), **axes)  # for its errors
    if _may_be_identity([theta, tx, ty, shear, zx - 1, zy - 1]):
        return x
    linear, offset = _placement(theta, shear, [tx, ty], [zx, zy], [x.shape[row_axis], x.shape[col_axis]])
    if col_axis > row_axis:
        linear, offset = linear[::-1, ::-1], offset[::-1]
    warp = functools.partial(call, ndimage.affine_transform, order=order, mode=fill_mode, cval=cval)
    return np.stack([warp(plane, linear, offset) for plane in np.moveaxis(x, channel_axis, 0)], channel_axis)


@rule(keras.utils.array_to_img, limits="one channel has values up to 255", always=True)
def array_to_img(x: object, data_format: Static = None, scale: object = True, dtype: Static = None) -> object:
    from PIL import Image

    pixels = asarray(x, dtype or keras.config.floatx())
    if pixels.ndim != 3:
        raise ValueError("Expected image array to have rank 3")
    if (data_format or keras.config.image_data_format()) == "channels_first":
        pixels = pixels.transpose(1, 2, 0)
    if (channels := int(pixels.shape[2])) not in (1, 3, 4):
        raise ValueError("Unsupported channel number")
    raised = pixels - np.min(pixels)
    pixels = np.where(scale, raised / np.where(np.max(raised) == 0, 1, np.max(raised)) * 255, pixels)
    if channels == 1:
        require(pixels <= 255, "np2tf's array_to_img takes grey levels up to 255", NotImplementedError)
    return call(Image.fromarray, asarray(pixels[..., 0] if channels == 1 else pixels, numpy.uint8))
