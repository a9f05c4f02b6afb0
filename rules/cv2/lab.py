"""CIE Lab, from and to sRGB under a D65 white."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from np2tf.ruleapi import asarray, np
from np2tf.ruleapi.toolkit import take_along
from np2tf_rules.cv2.arguments import BYTE, INT32, descaled
from np2tf_rules.cv2.interpolation import total

_PRIMARIES = [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
_TO_XYZ = numpy.array(_PRIMARIES) / [[0.950456], [1], [1.088754]]
_FROM_XYZ = numpy.linalg.inv(_TO_XYZ)
_ONE = 2**14
_KNEE = 6 / 29  # below this, the cube root gives way to a line
_WHITE = 255 * 8  # linear light in the tables for uint8


def _mixed(matrix: Any, planes: Sequence[Any]) -> list[Any]:
    return [total(plane * weight for plane, weight in zip(planes, row)) for row in matrix.tolist()]


def to_lab(rgb: Sequence[Any]) -> list[Any]:
    if rgb[0].dtype != BYTE:
        raise NotImplementedError("floats to Lab, which OpenCV interpolates from a coarse table")
    level, light = numpy.arange(256) / 255, numpy.arange(_WHITE + 2) / _WHITE
    linear = numpy.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    root = numpy.where(light < _KNEE**3, light / (3 * _KNEE**2) + 4 / 29, numpy.cbrt(light))
    planes = [take_along(numpy.rint(linear * _WHITE).astype(INT32), plane) for plane in rgb]
    mixes = _mixed(numpy.rint(_TO_XYZ * 2**12).astype(int), planes)
    x, y, z = (take_along(numpy.rint(root * 2**15).astype(INT32), descaled(mix, 12)) for mix in mixes)
    lightness = round(116 * 2.55) * y - round(16 * 2.55 * 2**15)
    return [descaled(lightness, 15), descaled(500 * (x - y), 15) + 128, descaled(200 * (y - z), 15) + 128]


def _cubed(root: Any) -> Any:
    return np.where(root > _KNEE, root * root * root, (root - 4 / 29) * (3 * _KNEE**2))


def _encoded(light: Any) -> Any:
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def _bytes_from_lab(lightness: object, a: object, b: object) -> list[Any]:
    """In OpenCV's fixed point: near black, its rounding is worth two levels."""
    roots = (numpy.arange(256) / 2.55 + 16) / 116
    root, y = (take_along(asarray(np.rint(table * _ONE), INT32), lightness) for table in (roots, _cubed(roots)))
    a_part = ((asarray(a, INT32) * (5 * 53687) + 128) >> 13) - 128 * _ONE // 500
    b_part = ((asarray(b, INT32) * 41943 + 16) >> 9) - 128 * _ONE // 200 + 1
    x, z = (
        np.where(
            t > int(_KNEE * _ONE),
            ((t * t) >> 14) * t >> 14,
            (t * 108 + np.where(t < 0, 840, 0).astype(INT32)) // 841 - 290,
        )
        for t in (root + a_part, root - b_part)
    )
    levels = asarray(np.rint(255 * _encoded(numpy.arange(4096) / 4096)), BYTE)
    mixes = _mixed(numpy.rint(_FROM_XYZ * 2**12).astype(int), [x, y, z])
    return [take_along(levels, np.clip(descaled(mix, 14), 0, 4095)) for mix in mixes]


def from_lab(lab: Sequence[Any]) -> list[Any]:
    if lab[0].dtype == BYTE:
        return _bytes_from_lab(*lab)
    y = (lab[0] + 16) * (1 / 116)
    xyz = [_cubed(root) for root in (y + lab[1] * 0.002, y, y - lab[2] * 0.005)]
    return [_encoded(np.clip(plane, 0, 1)) for plane in _mixed(_FROM_XYZ, xyz)]
