"""Affine and perspective warps."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, Array, asarray, call, np, require
from np2tf.ruleapi.toolkit import constant_of
from np2tf_rules.albumentations.boxes import Boxes, around, twice
from np2tf_rules.albumentations.crops import cropping
from np2tf_rules.albumentations.images import Fill, every_channel, opencv
from np2tf_rules.albumentations.keypoints import Keypoints
from np2tf_rules.albumentations.rows import Size, frame, moved, outline
from np2tf_rules.albumentations.scalars import Counts, Number, Range, least, most, pick, truncated
from np2tf_rules.albumentations.steps import Effect, Step, transform, unchanged
from np2tf_rules.cv2.arguments import SINGLE

Pair = Sequence[Number]  # x and y
_LIMITS = "boxes, and keypoints that are not removed, may differ in number if a reflection just touches the frame"
_SMALLEST_PERSPECTIVE = 6  # pixels; below this the library moves the corners apart


@dataclass(frozen=True)
class _Sampling:
    interpolations: tuple[int, int]  # for images, and for masks
    border: int
    fills: Sequence[Fill]

    def changes(self, function: Callable[..., Any], matrix: object, size: Size) -> list[Callable[[Array], Any]]:
        def change(flags: int, fill: Fill) -> Callable[[Array], Any]:
            how = {"flags": flags, "borderMode": self.border, "borderValue": fill}
            return lambda x: opencv(function, x, matrix, (size[1], size[0]), **how)

        return list(map(change, self.interpolations, self.fills))


def _affine(
    step: Step, matrix_about: Callable[[Pair], tuple[Any, Size]], zoom: Number, sampling: _Sampling, method: str
) -> Effect:
    """`matrix_about` gives the matrix and the output's size. Its centre is half a pixel further on for boxes."""
    size = step.size
    matrix, new_size = matrix_about([size[1] / 2 - 0.5, size[0] / 2 - 0.5])
    if constant_of(matrix) is not None and numpy.allclose(constant_of(matrix), numpy.eye(2, 3)):
        return Effect(unchanged, None, unchanged, lambda points: points.astype(SINGLE))
    filled = replace(sampling, fills=[every_channel(fill) for fill in sampling.fills])
    image, mask = filled.changes(cv2.warpAffine, matrix, new_size)
    return Effect(
        image,
        mask,
        lambda boxes: boxes.warped(
            size, matrix_about([size[1] / 2, size[0] / 2])[0], new_size, sampling.border, method
        ),
        lambda points: points.warped(size, matrix, zoom, sampling.border),
    )


def _matrix(centre: Pair, degrees: Number, zoom: Pair = (1, 1), shear: Pair = (0, 0), shift: Pair = (0, 0)) -> Array:
    """Zooms, turns and shears about the centre, and then shifts."""
    angle = np.deg2rad(degrees % 360)
    cos, sin = np.cos(angle), np.sin(angle)
    rows = [(cos, sin), (-sin, cos)]
    if not all(constant_of(lean == 0) for lean in shear):
        lean_x, lean_y = (np.tan(np.deg2rad(lean)) for lean in shear)
        rows = [(cos - lean_x * sin, sin + lean_x * cos), (lean_y * cos - sin, lean_y * sin + cos)]
    linear = [(a * zoom[0], b * zoom[1]) for a, b in rows]
    ends = [middle + offset for middle, offset in zip(centre, shift)]
    return asarray([[a, b, end - (a * centre[0] + b * centre[1])] for (a, b), end in zip(linear, ends)], FLOAT)


def _zoom(step: Step, limits: Range, is_balanced: bool) -> Number:
    if not is_balanced:
        return step.uniform(limits)
    halves = [half for half in ((limits[0], 1.0), (1.0, limits[1])) if half[0] < half[1]]
    if len(halves) < 2:
        return step.uniform(halves[0]) if halves else 1.0
    grows = step.py.randrange(2) == 1
    return step.py.uniform(pick(grows, 1.0, limits[0]), pick(grows, limits[1], 1.0))


def _fitted(matrix: object, size: Size) -> tuple[Any, Size]:
    """Moved so that all of the image is in view."""
    corners = moved(frame(size), matrix)
    low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
    matrix = matrix - np.pad(low[:, None], [(0, 0), (2, 0)])
    is_identity = np.isclose(matrix, numpy.eye(2, 3)).all()
    return matrix, [pick(is_identity, side, truncated(high[k] - low[k]) + 1) for side, k in zip(size, (1, 0))]


@transform("Affine ShiftScaleRotate", unread="shift_limit_x shift_limit_y scale_limit rotate_limit", limits=_LIMITS)
def affine(
    step: Step,
    scale: Mapping[str, Range],
    translate_percent: Mapping[str, Range] | None,
    translate_px: Mapping[str, Counts] | None,
    rotate: Range,
    shear: Mapping[str, Range],
    fit_output: bool,
    keep_ratio: bool,
    balanced_scale: bool,
    rotate_method: str,
    interpolation: int,
    mask_interpolation: int,
    border_mode: int,
    fill: Fill,
    fill_mask: Fill,
) -> Effect:
    shift: Pair = (0, 0)
    if translate_px is not None:
        shift = [step.randint((int(translate_px[axis][0]), int(translate_px[axis][1]))) for axis in "xy"]
    elif translate_percent is not None:
        shares = {axis: step.uniform(limits) for axis, limits in translate_percent.items()}
        shift = [truncated(shares[axis] * side) for axis, side in zip("xy", step.size[::-1])]
    leans = [-step.uniform(shear[axis]) for axis in "xy"]
    zooms = {axis: _zoom(step, limits, balanced_scale) for axis, limits in scale.items()}
    zoom, degrees = (zooms["x"], zooms["x" if keep_ratio else "y"]), step.uniform(rotate)

    def matrix_about(centre: Pair) -> tuple[Any, Size]:
        matrix = _matrix(centre, degrees, zoom, leans, shift)
        return _fitted(matrix, step.size) if fit_output else (matrix, step.size)

    sampling = _Sampling((interpolation, mask_interpolation), border_mode, (fill, fill_mask))
    return _affine(step, matrix_about, most(*zoom), sampling, rotate_method)


def _upright_inside(size: Size, degrees: Number) -> Sequence[Number]:
    """The largest window that has nothing from outside the turned image."""
    (height, width), angle = size, degrees * (math.pi / 180)
    sin, cos, short = np.abs(np.sin(angle)), np.abs(np.cos(angle)), least(*size)
    is_narrow = (short <= 2.0 * sin * cos * most(*size)) | (np.abs(sin - cos) < 1e-10)  # two corners touch, not four
    leaning = np.where(width >= height, np.stack([cos, sin]), np.stack([sin, cos]))
    touching = np.stack([height * cos - width * sin, width * cos - height * sin]) / (cos * cos - sin * sin)
    halves = np.where(is_narrow, 0.5 * short / leaning, touching) / 2
    starts = [most(0, truncated(side / 2 - halves[k])) for k, side in enumerate(size)]
    return [*starts, *(least(side, truncated(side / 2 + halves[k])) - starts[k] for k, side in enumerate(size))]


@transform("Rotate", limits=_LIMITS)
def rotate(
    step: Step,
    limit: Range,
    crop_border: bool,
    rotate_method: str,
    interpolation: int,
    mask_interpolation: int,
    border_mode: int,
    fill: Fill,
    fill_mask: Fill,
) -> Effect:
    degrees = step.uniform(limit)
    sampling = _Sampling((interpolation, mask_interpolation), border_mode, (fill, fill_mask))
    turn = _affine(step, lambda centre: (_matrix(centre, degrees), step.size), 1, sampling, rotate_method)
    return turn.then(cropping(step.size, _upright_inside(step.size, degrees))) if crop_border else turn


@transform(
    "SafeRotate",
    unread="scale translate_percent translate_px rotate shear fit_output keep_ratio balanced_scale",
    limits=_LIMITS,
)
def safe_rotate(
    step: Step,
    limit: Range,
    rotate_method: str,
    interpolation: int,
    mask_interpolation: int,
    border_mode: int,
    fill: Fill,
    fill_mask: Fill,
) -> Effect:
    (height, width), degrees = step.size, step.uniform(limit)
    cos, sin = (np.abs(function(degrees * (math.pi / 180))) for function in (np.cos, np.sin))
    spans = truncated(height * sin + width * cos), truncated(height * cos + width * sin)
    zoom = width / spans[0], height / spans[1]

    def matrix_about(centre: Pair) -> tuple[Any, Size]:
        shift = asarray([[0, 0, span / 2 - middle] for span, middle in zip(spans, centre)])
        return (call(cv2.getRotationMatrix2D, tuple(centre), degrees, 1.0) + shift) * asarray(zoom)[:, None], step.size

    sampling = _Sampling((interpolation, mask_interpolation), border_mode, (fill, fill_mask))
    return _affine(step, matrix_about, most(*zoom), sampling, rotate_method)


def _projected(points: Any, matrix: Any) -> Any:
    depth = points[..., :1] * matrix[2, 0] + points[..., 1:] * matrix[2, 1] + matrix[2, 2]
    return asarray(moved(points, matrix) / depth, SINGLE)


def _drawn_perspective(step: Step, scale: Range, fit_output: bool) -> tuple[Any, Size]:
    """A matrix, and the size that the library takes its output to have."""
    require(least(*step.size) >= _SMALLEST_PERSPECTIVE, "Perspective of so small an image", NotImplementedError)
    inward = np.mod(np.abs(step.rng.normal(0, step.uniform(scale), (4, 2))), 0.32)
    corners = asarray(np.abs(frame((1, 1)) - inward) * asarray(step.size[::-1]), SINGLE)
    whole = asarray(frame(step.size), SINGLE)
    matrix = call(cv2.getPerspectiveTransform, corners, whole)
    if fit_output:
        corners = _projected(whole, matrix)
        corners = np.round(corners - corners.min(axis=0))
        return call(cv2.getPerspectiveTransform, whole, corners), [truncated(corners[:, k].max()) for k in (1, 0)]
    sides = np.sqrt(np.square(corners - np.roll(corners, 1, axis=0)).sum(axis=1))  # left, top, right and bottom
    return matrix, [truncated(sides[k::2].max()) for k in (0, 1)]


@transform("Perspective")
def perspective(
    step: Step,
    scale: Range,
    keep_size: bool,
    fit_output: bool,
    interpolation: int,
    mask_interpolation: int,
    border_mode: int,
    fill: Fill,
    fill_mask: Fill,
) -> Effect:
    matrix, own_size = _drawn_perspective(step, scale, fit_output)
    size = step.size if keep_size else own_size
    zoom = (size[1] / own_size[1], size[0] / own_size[0]) if keep_size else (1.0, 1.0)

    def boxes(found: Boxes) -> Boxes:
        pixels = asarray(found.pixels(step.size), SINGLE)
        pixels = around(_projected(outline(pixels[:, :2], pixels[:, 2:]), matrix)) * asarray(twice(*zoom), SINGLE)
        return found.but(corners=asarray(found.at(pixels, size).corners, found.corners.dtype))

    def keypoints(points: Keypoints) -> Keypoints:
        points = points.astype(SINGLE)
        growth = (np.sign(np.diag(matrix)[:2]) * np.hypot(matrix[:2, 0], matrix[:2, 1])).max()
        points = points.facing(points.angle + np.arctan2(matrix[1, 0], matrix[0, 0]))
        return points.but(xy=_projected(points.xy, matrix), scale=asarray(points.scale * growth, SINGLE)).zoomed(*zoom)

    sampling = _Sampling((interpolation, mask_interpolation), border_mode, (fill, fill_mask))
    image, mask = sampling.changes(cv2.warpPerspective, matrix * asarray([*zoom, 1.0])[:, None], size)
    return Effect(image, mask, boxes, keypoints)
