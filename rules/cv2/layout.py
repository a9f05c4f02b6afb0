"""Flips, turns, borders and channels: OpenCV's functions that only move pixels."""

from __future__ import annotations

from typing import Any

import cv2

from np2tf.ruleapi import Array, Use, asarray, cond, lists, np, require, rule
from np2tf.ruleapi.toolkit import constant_of, larger_size
from np2tf_rules.cv2.arguments import COLOUR, bordered, delivered, image, integer, per_channel, saturated, stand_in


def _reversed_if(condition: Any, x: Any, axis: int) -> Any:
    if constant_of(condition) is not None:
        return np.flip(x, axis) if condition else x
    return cond(condition, lambda: np.flip(x, axis).copy(), x.copy)


@rule(cv2.flip, uses=[Use("cv2.flip(u3, k0)", fixed_sizes=True), "cv2.flip(d2, 1, d2)"], contiguous=True)
def flip(src: Array, flipCode: object, dst: Array | None = None) -> object:
    code = integer(flipCode)
    return delivered(_reversed_if(code <= 0, _reversed_if(code != 0, image(src, may_be_empty=True), 1), 0), dst)


@rule(cv2.transpose, uses="cv2.transpose(k2)", contiguous=True)
def transpose(src: Array, dst: Array | None = None) -> object:
    x = image(src)
    cv2.transpose(stand_in(x))
    return delivered(x.transpose(1, 0, 2), dst)


@rule(cv2.rotate, uses="cv2.rotate(u2, j0 % 3)", contiguous=True)
def rotate(src: Array, rotateCode: int, dst: Array | None = None) -> object:
    turns = {cv2.ROTATE_90_CLOCKWISE: 3, cv2.ROTATE_180: 2, cv2.ROTATE_90_COUNTERCLOCKWISE: 1}
    if rotateCode not in turns:
        raise NotImplementedError(f"rotateCode {rotateCode}")
    return delivered(np.rot90(image(src), turns[rotateCode]), dst)


@rule(
    cv2.copyMakeBorder,
    uses=[
        f"cv2.copyMakeBorder({COLOUR}, j0, 1, 0, 2, cv2.BORDER_CONSTANT, value=114)",
        "cv2.copyMakeBorder(d2, 7, 0, j0, 1, cv2.BORDER_REFLECT_101)",
    ],
    contiguous=True,
)
def copyMakeBorder(
    src: Array,
    top: object,
    bottom: object,
    left: object,
    right: object,
    borderType: int,
    dst: Array | None = None,
    value: object = 0,
) -> object:
    x, widths = image(src), [integer(width) for width in (top, bottom, left, right)]
    for width in widths:
        require(width >= 0, "a border's width cannot be negative", cv2.error)
    top, bottom, left, right = (larger_size(width, 0) for width in widths)
    fill = per_channel(value, x.shape[2])
    if x.shape[2] > 4 and borderType == cv2.BORDER_CONSTANT:
        require(fill == fill[0], "with more than 4 channels, the border has one value for all", cv2.error)
    return delivered(bordered(x, (top, bottom), (left, right), borderType, saturated(fill, x.dtype)), dst)


@rule(cv2.split, uses=f"cv2.split({COLOUR})", contiguous=True)
def split(m: Array) -> Any:
    x = image(m)
    return tuple(x[..., channel] for channel in range(x.shape[2]))


@rule(cv2.extractChannel, uses=f"cv2.extractChannel({COLOUR}, 1)", contiguous=True)
def extractChannel(src: Array, coi: int, dst: Array | None = None) -> object:
    x = image(src)
    cv2.extractChannel(stand_in(x), coi)
    return delivered(x[..., coi], dst)


def _joined(parts: object, axis: int, dst: object) -> Any:
    images = [image(part) for part in (lists.items(parts) if lists.is_sequence(parts) else asarray(parts))]
    if len({x.dtype for x in images}) != 1:
        raise cv2.error("the arrays to join must have one dtype")
    return delivered(np.concatenate(images, axis), dst)


@rule(cv2.merge, uses="cv2.merge([u2, u2b, u2])", contiguous=True)
def merge(mv: object, dst: Array | None = None) -> object:
    return _joined(mv, 2, dst)


@rule(cv2.hconcat, uses="cv2.hconcat([d2, d2])", contiguous=True)
def hconcat(src: object, dst: Array | None = None) -> object:
    return _joined(src, 1, dst)


@rule(cv2.vconcat, uses="cv2.vconcat((u2, u2b))", contiguous=True)
def vconcat(src: object, dst: Array | None = None) -> object:
    return _joined(src, 0, dst)
