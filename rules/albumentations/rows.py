"""What boxes and keypoints share. Rows that are dropped stay in place until the end, so that sizes stay static."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import cv2

from np2tf.ruleapi import FLOAT, Model, asarray, call, np
from np2tf.ruleapi.toolkit import broadcast_sizes, index_range, reshape_to
from np2tf_rules.albumentations.scalars import Number, most

Size: TypeAlias = Sequence[Number]  # height and width
Margins: TypeAlias = Sequence[Number]  # top, bottom, left and right
REFLECTING = (cv2.BORDER_REFLECT, cv2.BORDER_REFLECT_101)
_Rows = TypeVar("_Rows", bound="Rows")


@dataclass(frozen=True, eq=False)
class Rows(Model):
    """`extras` are the columns that no transform changes, labels included. `kept` is None if no row can be dropped."""

    extras: Any
    kept: Any

    def table(self) -> Any:
        """The rows that are kept, as a user's transform sees them."""
        raise NotImplementedError

    def but(self: _Rows, **changes: object) -> _Rows:
        return dataclasses.replace(self, **changes)

    def only(self: _Rows, condition: object) -> _Rows:
        return self.but(kept=condition if self.kept is None else self.kept & condition)

    def of_kept(self, values: Any) -> Any:
        return values if self.kept is None else values[self.kept]

    def repeated(self: _Rows, count: Number) -> _Rows:
        """All the rows, `count` times over."""

        def copies(values: Any) -> Any:
            return reshape_to(
                broadcast_sizes(values[None], count, *values.shape), count * values.shape[0], *values.shape[1:]
            )

        return self.but(**{name: copies(values) for name, values in vars(self).items() if values is not None})


def mirror_images(rows: _Rows, size: Size, margins: Margins) -> tuple[_Rows, Any, Any]:
    """A copy of the rows for each tile of a reflected border.

    With them come, as (x, y) for each new row, whether its tile is mirrored and where that tile starts.
    """
    up, down, left, right = (most(-(-margin // size[side // 2]), 0) for side, margin in enumerate(margins))
    across, count = left + 1 + right, (left + 1 + right) * (up + 1 + down)
    copies = rows.repeated(count)
    tile = index_range(copies.extras.shape[0]) // most(rows.extras.shape[0], 1)
    place = np.stack([tile % across - left, tile // across - up], axis=1)
    return copies, place % 2 == 1, place * asarray(size[::-1])


def moved(points: Any, matrix: Any) -> Any:
    """Points, as [..., 2], under an affine matrix."""
    return points[..., :1] * matrix[:2, 0] + points[..., 1:] * matrix[:2, 1] + matrix[:2, 2]


def outline(low: Any, high: Any) -> Any:
    """The corners of rectangles, as [..., 4, 2], clockwise from the top left."""
    is_high = asarray([[False, False], [True, False], [True, True], [False, True]])
    return np.where(is_high, high[..., None, :], low[..., None, :])


def frame(size: Size) -> Any:
    return outline(np.zeros(2), asarray(size[::-1], FLOAT))


def margins_read(matrix: Any, size: Size) -> Margins:
    """How far beyond the image the library looks for reflections that a warp brings into view."""
    corners = np.concatenate([frame(size), moved(frame(size), matrix)])
    sources = moved(outline(corners.min(axis=0), corners.max(axis=0)), call(cv2.invertAffineTransform, matrix[:2]))
    before, after = -sources.min(axis=0), sources.max(axis=0) - asarray(size[::-1])
    return [most(call(math.ceil, beyond[axis]), 0) for axis in (1, 0) for beyond in (before, after)]


def extent(flags: Any) -> tuple[Any, Any]:
    """The first and the last position that is set, along the last axis."""
    return np.argmax(flags, axis=-1), flags.shape[-1] - 1 - np.argmax(flags[..., ::-1], axis=-1)
