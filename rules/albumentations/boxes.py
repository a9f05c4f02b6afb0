"""Bounding boxes. The arithmetic keeps the order and dtypes of the library, which may truncate them to pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, Array, asarray, np, require
from np2tf_rules.albumentations.rows import REFLECTING, Margins, Rows, Size, margins_read, mirror_images, moved, outline
from np2tf_rules.albumentations.scalars import Number
from np2tf_rules.cv2.arguments import SINGLE

_SLACK = 1e-7
_ACROSS = numpy.array([True, False, True, False])


def twice(x: Number, y: Number) -> Array:
    """For both corners."""
    return asarray([x, y, x, y], FLOAT)


def _sides(corners: Any) -> tuple[Any, Any]:
    return corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]


def _areas(corners: object, size: Size) -> Any:
    width, height = _sides(corners)
    return (width * size[1]) * (height * size[0])


def around(points: Any) -> Any:
    """The corners of the box around each row of points."""
    return np.concatenate([points.min(axis=1), points.max(axis=1)], axis=1)


@dataclass(frozen=True, eq=False)
class Boxes(Rows):
    """`corners` are left, top, right and bottom, as shares of the image."""

    corners: Any

    @staticmethod
    def of_table(table: Any) -> Boxes:
        """From the array that a user's transform sees."""
        return Boxes(table[:, 4:], np.ones(table.shape[0], bool), table[:, :4])

    def table(self) -> Any:
        return self.of_kept(np.concatenate([self.corners, asarray(self.extras, self.corners.dtype)], axis=1))

    @staticmethod
    def read(table: Any, rules: Any, size: Size) -> Boxes:
        """From the caller's format. `rules` are the BboxParams."""
        boxes = Boxes.of_table(table if rules.format == "albumentations" else asarray(table, SINGLE))
        first, second = boxes.corners[:, :2], boxes.corners[:, 2:]
        if rules.format in ("coco", "yolo"):
            ends = [first, first + second] if rules.format == "coco" else [first - second / 2, first + second / 2]
            boxes = boxes.but(corners=np.concatenate(ends, axis=1))
        if rules.format in ("coco", "pascal_voc"):
            boxes = boxes.but(corners=asarray(boxes.at(boxes.corners, size).corners, SINGLE))
        elif rules.format not in ("yolo", "albumentations"):
            raise ValueError(f"unknown format of boxes: {rules.format}")
        boxes = boxes.but(corners=np.clip(boxes.corners, 0, 1)) if rules.clip else boxes
        boxes = boxes._visible(size) if rules.filter_invalid_bboxes else boxes
        boxes._require_valid()
        return boxes

    def written(self, rules: Any, size: Size) -> Any:
        """In the caller's format, with every row."""
        if not rules.check_each_transform:  # else a second filtering has dropped the boxes that the first one flattened
            self._require_valid()
        corners = self.pixels(size) if rules.format in ("coco", "pascal_voc") else self.corners
        low, high = corners[:, :2], corners[:, 2:]
        parts = {"coco": [low, high - low], "yolo": [(low + high) / 2, high - low]}.get(rules.format, [corners])
        return np.concatenate([*parts, asarray(self.extras, corners.dtype)], axis=1)

    def _require_valid(self) -> None:
        corners, dropped = self.corners, ~self.kept[:, None]
        inside = ((corners >= 0) & (corners <= 1)) | np.isclose(corners, 0) | np.isclose(corners, 1)
        require(inside | dropped, "a bounding box reaches outside the image")
        require((corners[:, 2:] > corners[:, :2]) | dropped, "a bounding box has no width or no height")

    def filtered(self, rules: Any, size: Size) -> Boxes:
        least = rules.min_area, rules.min_visibility, rules.min_width, rules.min_height
        return self._visible(size, *least, rules.max_accept_ratio)

    def _visible(
        self,
        size: Size,
        area: float = 0,
        share: float = 0,
        wide: float = 0,
        tall: float = 0,
        ratio: float | None = None,
    ) -> Boxes:
        """Cut to the image, and without those of which too little is left."""
        cut = self.at(np.clip(self.pixels(size), 0, twice(size[1], size[0])), size)
        before, after, (width, height) = _areas(self.corners, size), _areas(cut.corners, size), _sides(cut.pixels(size))
        enough = before >= _SLACK
        tests = (
            (after, area, _SLACK),
            (after / (before + _SLACK), share, 0),
            (width, wide, _SLACK),
            (height, tall, _SLACK),
        )
        for value, needed, slack in tests:
            enough = enough & (value >= needed - slack) if needed else enough
        if ratio is not None:
            enough = enough & (np.maximum(width / (height + _SLACK), height / (width + _SLACK)) <= ratio)
        return cut.only(enough)

    def pixels(self, size: Size) -> Any:
        return self.corners * twice(size[1], size[0])

    def at(self, pixels: object, size: Size) -> Boxes:
        """With these corners, in an image of this size."""
        return self.but(corners=pixels / twice(size[1], size[0]))

    def flipped(self, across: bool) -> Boxes:
        return self.but(corners=np.where(across == _ACROSS, 1 - self.corners[:, [2, 3, 0, 1]], self.corners))

    def transposed(self) -> Boxes:
        return self.but(corners=self.corners[:, [1, 0, 3, 2]])

    def cropped(self, size: Size, top: Number, left: Number, new_size: Size) -> Boxes:
        return self.at(asarray(self.corners, SINGLE) * twice(size[1], size[0]) - twice(left, top), new_size)

    def _reflected(self, size: Size, margins: Margins, border: int) -> tuple[Boxes, Any]:
        """With the copies that the border shows, and the corners of them all in pixels."""
        if border not in REFLECTING:
            return self, self.pixels(size)
        copies, is_mirrored, start = mirror_images(self, size, margins)
        pixels = copies.pixels(size)
        mirrored = twice(size[1], size[0]) - pixels[:, [2, 3, 0, 1]]
        return copies, np.where(np.tile(is_mirrored, 2), mirrored, pixels) + np.tile(start, 2)

    def _in_view(self, pixels: Any, size: Size) -> Boxes:
        overlaps = (pixels[:, 2:] > 0) & (pixels[:, :2] < asarray(size[::-1]))
        return self.at(pixels, size).only(overlaps.all(axis=1))

    def padded(self, size: Size, margins: Margins, border: int) -> Boxes:
        (boxes, pixels), (top, bottom, left, right) = self._reflected(size, margins, border), margins
        pixels, new_size = pixels + twice(left, top), (size[0] + top + bottom, size[1] + left + right)
        return boxes._in_view(pixels, new_size) if border in REFLECTING else boxes.at(pixels, new_size)

    def warped(self, size: Size, matrix: object, new_size: Size, border: int, method: str) -> Boxes:
        """The boxes around their moved corners, or around the moved ellipses within them."""
        boxes, pixels = self._reflected(size, margins_read(matrix, size), border)
        low, high = pixels[:, :2], pixels[:, 2:]
        if method == "ellipse":
            angles, radii = numpy.radians(numpy.arange(360, dtype=SINGLE)), (high - low) / 2
            points = radii[:, None] * numpy.stack([numpy.sin(angles), numpy.cos(angles)], 1) + (low + radii)[:, None]
        else:
            points = outline(low, high)
        return boxes._in_view(around(moved(points, matrix)), new_size)
