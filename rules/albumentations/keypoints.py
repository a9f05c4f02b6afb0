"""Keypoints, in pixels. Their dtype follows the library's, which some transforms narrow to float32."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import DType, asarray, np, require
from np2tf_rules.albumentations.rows import REFLECTING, Margins, Rows, Size, margins_read, mirror_images, moved
from np2tf_rules.albumentations.scalars import Number, most
from np2tf_rules.cv2.arguments import SINGLE

_COLUMNS = "xyzas"  # of the array that a user's transform sees
_FORMATS = ("xy", "yx", "xya", "xys", "xyas", "xysa", "xyz")


@dataclass(frozen=True, eq=False)
class Keypoints(Rows):
    """The fields are apart so that those which the caller's format lacks are never computed. Angles are in radians."""

    xy: Any
    z: Any
    angle: Any
    scale: Any

    @staticmethod
    def of_table(table: Any) -> Keypoints:
        return Keypoints(table[:, 5:], None, table[:, :2], table[:, 2], table[:, 3], table[:, 4])

    def _columns(self, order: str) -> Any:
        columns = dict(zip(_COLUMNS, (self.xy[:, 0], self.xy[:, 1], self.z, self.angle, self.scale)))
        return np.concatenate([np.stack([columns[letter] for letter in order], axis=1), self.extras], axis=1)

    def table(self) -> Any:
        return self.of_kept(self._columns(_COLUMNS))

    @staticmethod
    def read(table: Any, rules: Any, size: Size) -> Keypoints:
        """From the caller's format. `rules` are the KeypointParams."""
        if rules.format not in _FORMATS:
            raise ValueError(f"unknown format of keypoints: {rules.format}")
        given = {letter: asarray(table[:, k], SINGLE) for k, letter in enumerate(rules.format)}
        x, y, z, angle, scale = (given.get(letter, np.zeros(table.shape[0], SINGLE)) for letter in _COLUMNS)
        points = Keypoints(table[:, len(rules.format) :], None, np.stack([x, y], axis=1), z, angle, scale)
        points = points.facing(np.radians(angle) if rules.angle_in_degrees else angle)
        points = points.astype(numpy.promote_types(table.dtype, SINGLE) if points.extras.shape[1] else SINGLE)
        if not rules.remove_invisible:
            return points
        require(points._inside(size), "a keypoint is outside the image")
        return points.only(np.ones(table.shape[0], bool))

    def written(self, rules: Any, size: Size) -> Any:
        """In the caller's format, with every row."""
        angle = self.facing(self.angle).angle
        return self.but(angle=np.degrees(angle) if rules.angle_in_degrees else angle)._columns(rules.format)

    def _inside(self, size: Size) -> Any:
        return ((self.xy >= 0) & (self.xy < asarray(size[::-1]))).all(axis=1)

    def filtered(self, rules: Any, size: Size) -> Keypoints:
        return self.only(self._inside(size)) if rules.remove_invisible else self

    def astype(self, dtype: DType) -> Keypoints:
        return self.but(**{name: asarray(values, dtype) for name, values in vars(self).items() if name != "kept"})

    def at(self, xy: object) -> Keypoints:
        return self.but(xy=asarray(xy, self.xy.dtype))

    def facing(self, angle: object) -> Keypoints:
        return self.but(angle=np.mod(asarray(angle, self.xy.dtype), 2 * math.pi))

    def shifted(self, x: Number, y: Number) -> Keypoints:
        return self.at(self.xy + asarray([x, y], self.xy.dtype))

    def zoomed(self, x: Number, y: Number) -> Keypoints:
        return self.at(self.xy * asarray([x, y], self.xy.dtype)).but(scale=self.scale * most(x, y))

    def mirrored(self, size: Size, across: bool, down: bool) -> Keypoints:
        """Their positions only."""
        last = asarray([size[1] - 1, size[0] - 1], self.xy.dtype)
        return self.at(np.where(numpy.array([across, down]), last - self.xy, self.xy))

    def _reflected(self, size: Size, margins: Margins) -> Keypoints:
        """With the copies that a reflected border shows."""
        copies, is_mirrored, start = mirror_images(self, size, margins)
        xy = np.where(is_mirrored, asarray(size[::-1]) - copies.xy, copies.xy) + start
        return copies.at(xy).but(angle=np.where(is_mirrored[:, 0] ^ is_mirrored[:, 1], -copies.angle, copies.angle))

    def padded(self, size: Size, margins: Margins, border: int) -> Keypoints:
        top, bottom, left, right = margins
        if border not in REFLECTING:
            return self.shifted(left, top)
        points = self._reflected(size, margins).shifted(left, top)
        return points.only(points._inside((size[0] + top + bottom, size[1] + left + right)))

    def warped(self, size: Size, matrix: Any, zoom: Number, border: int) -> Keypoints:
        points = self.astype(SINGLE)
        points = points._reflected(size, margins_read(matrix, size)) if border in REFLECTING else points
        points = points.facing(points.angle + np.arctan2(-matrix[1, 0], matrix[0, 0]))
        return points.at(moved(points.xy, asarray(matrix, SINGLE))).but(scale=points.scale * zoom)
