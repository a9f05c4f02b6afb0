"""Flips and quarter turns."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import INT, call, cond, np
from np2tf.ruleapi.toolkit import take_along
from np2tf_rules.albumentations.boxes import Boxes
from np2tf_rules.albumentations.images import shaped_like
from np2tf_rules.albumentations.keypoints import Keypoints
from np2tf_rules.albumentations.rows import Size
from np2tf_rules.albumentations.scalars import Number
from np2tf_rules.albumentations.steps import Effect, Step, transform, unchanged
from np2tf_rules.cv2.arguments import SINGLE

# Whether each flips across, flips down, and then transposes: the four turns, and then the four mirror images.
_SYMMETRIES = numpy.array(
    [[0, 0, 0], [1, 0, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 1, 1], [1, 0, 0], [0, 0, 1]], bool
)


def _flip(size: Size, across: bool) -> Effect:
    def keypoints(points: Keypoints) -> Keypoints:
        angle = math.pi - points.angle if across else -points.angle
        return points.mirrored(size, across, not across).astype(SINGLE).facing(angle)

    return Effect(
        lambda x: shaped_like(x, call(cv2.flip, x, int(across))),
        boxes=lambda boxes: boxes.flipped(across),
        keypoints=keypoints,
    )


def _transposed(points: Keypoints) -> Keypoints:
    angle = np.where(points.angle <= math.pi, math.pi / 2 - points.angle, 3 * math.pi / 2 - points.angle)
    return points.at(points.xy[:, ::-1]).facing(angle)


_TRANSPOSE = Effect(lambda x: np.swapaxes(x, 0, 1).copy(), boxes=Boxes.transposed, keypoints=_transposed)


def _turn(size: Size, quarters: int) -> Effect:
    """Anticlockwise."""
    across, down = quarters < 3, quarters > 1  # the flips that come before any transposition

    def boxes(found: Boxes) -> Boxes:
        found = found.flipped(True) if across else found
        found = found.flipped(False) if down else found
        return found.transposed() if quarters % 2 else found

    def keypoints(points: Keypoints) -> Keypoints:
        turned = points.mirrored(size, across, down).astype(SINGLE)
        turned = turned.facing(points.angle + {1: -math.pi / 2, 2: -math.pi, 3: math.pi / 2}[quarters])
        return turned.at(turned.xy[:, ::-1]) if quarters % 2 else turned

    if not quarters:
        return Effect(unchanged, None, unchanged, unchanged)
    return Effect(lambda x: np.rot90(x, quarters).copy(), None, boxes, keypoints)


def _one_of(options: Sequence[Sequence[Effect]], position: Number) -> Effect:
    """Each option is a series of effects, and they are in the order of `_SYMMETRIES`."""

    def change(role: str) -> Callable[[Any], Any]:
        return lambda target: functools.reduce(lambda x, each: getattr(each, role)(x), options[int(position)], target)

    def image(x: Any) -> Any:
        """As flips and a transposition, since the flips then fold into a resize or a warp before them."""
        if x.dtype == INT:  # which OpenCV's flips narrow, and the turns do not
            return change("image")(x)
        across, down, is_transposed = take_along(_SYMMETRIES, position, 0)
        wide = cond(across, lambda: x[:, ::-1].copy(), lambda: x)
        tall = cond(down, lambda: wide[::-1].copy(), lambda: wide)
        return cond(is_transposed, lambda: _TRANSPOSE.image(tall), lambda: tall)

    return Effect(image, None, change("boxes"), change("keypoints"))


@transform("HorizontalFlip TimeReverse", frames=True)
def horizontal_flip(step: Step) -> Effect:
    return _flip(step.size, across=True)


@transform("VerticalFlip", frames=True)
def vertical_flip(step: Step) -> Effect:
    return _flip(step.size, across=False)


@transform("Transpose")
def transpose(step: Step) -> Effect:
    return _TRANSPOSE


@transform("RandomRotate90")
def random_rotate_90(step: Step) -> Effect:
    return _one_of([[_turn(step.size, quarters)] for quarters in range(4)], step.randint((0, 3)))


@transform("D4 SquareSymmetry", frames=True)
def square_symmetry(step: Step) -> Effect:
    turns = [[_turn(step.size, quarters)] for quarters in range(4)]
    mirrors = [[_flip(step.size, False)], [*turns[2], _TRANSPOSE], [_flip(step.size, True)], [_TRANSPOSE]]
    return _one_of(turns + mirrors, step.rng.choice(8))
