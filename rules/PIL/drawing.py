"""ImageDraw, which changes the image that it was made for."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy
from PIL import Image, ImageColor, ImageDraw

from np2tf.ruleapi import FLOAT, INT, Array, DType, Model, Static, asarray, lists, np, require, rule, static
from np2tf_rules.PIL import shapes
from np2tf_rules.PIL.compositing import mixed
from np2tf_rules.PIL.images import Picture, method_rules, picture_of
from np2tf_rules.PIL.rasters import INT32, ink, whole
from np2tf_rules.PIL.releases import IS_FROM_13_1


def _points(xy: Any, dtype: DType = INT) -> Array:
    """As [count, 2]. Integers are truncated."""
    return asarray(asarray(xy, FLOAT).reshape(-1, 2), dtype)


def _are_wide(xy: object) -> bool:
    """Whether arithmetic on these coordinates goes as in float64."""
    if lists.is_sequence(xy) and not isinstance(xy, (Array, numpy.ndarray)):
        return all(map(_are_wide, lists.items(xy)))
    return asarray(xy).dtype in (INT32, INT, FLOAT)


def _corners(xy: object) -> Array:
    given = asarray(xy, FLOAT).reshape(2, 2)
    require(given[1] >= given[0], "x1 and y1 must be greater than or equal to x0 and y0")
    return asarray(given, INT)


@functools.cache
def _joins_corners() -> bool:
    """Whether the installed Pillow draws fifty flat polygons as the tested versions do."""
    checksum = 0
    for corners in (numpy.arange(400) ** 3 % 101).reshape(50, 4, 2) % (40, 5):
        image = Image.new("L", (40, 5))
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), fill=1)
        checksum = zlib.crc32(image.tobytes(), checksum)
    return checksum == 0x718490D3


def _require_polygons() -> None:
    if not _joins_corners():
        raise NotImplementedError(f"Pillow {Image.__version__} draws the corners of polygons and thick lines otherwise")


@dataclass(frozen=True, eq=False)
class Pen(Model):
    """`mode` is that of the colours. RGBA on an RGB image is blended in."""

    image: Picture
    mode: str

    stands_for = ImageDraw.ImageDraw

    def _ink(self, colour: object) -> Array:
        default = 1 if self.mode in ("I", "F") else -1
        return ink(default if colour is None else colour, self.mode)

    def _paint(self, covered: Any, colour: object, may_overlap: bool = True) -> None:
        raster, pixel = self.image.raster, self._ink(colour)
        if self.mode != raster.mode:
            if may_overlap:
                raise NotImplementedError("translucent drawing, other than of filled rectangles and ellipses")
            pixel = mixed(raster.pixels, pixel[:3], pixel[3])
        self.image.become(raster.holding(np.where(covered[..., None], pixel, raster.pixels)))

    def _stroke(self, covered: Any, colour: Any) -> None:
        """From Pillow 13.1, only a fill takes a colour whose fourth number is 0."""
        parts = ImageColor.getcolor(colour, self.mode) if isinstance(colour, str) else colour
        has_fourth = IS_FROM_13_1 and isinstance(parts, tuple) and len(parts) == 4
        self._paint(covered & (parts[3] != 0) if has_fourth else covered, colour)

    def _shape(
        self,
        cover: Callable[..., Any],
        points: Array,
        fill: object,
        outline: Any,
        width: Any,
        may_overlap: bool = False,
    ) -> None:
        if fill is not None:
            self._paint(cover(self.image.size, points), fill, may_overlap)
        if fill is None or outline is not None:
            differs = fill is None or np.any(self._ink(fill) != self._ink(outline))
            self._stroke(cover(self.image.size, points, whole(width)) & (differs & (width > 0)), outline)

    def rectangle(self, xy: object, fill: object = None, outline: object = None, width: object = 1) -> None:
        self._shape(shapes.rectangle, _corners(xy), fill, outline, width)

    def ellipse(self, xy: object, fill: object = None, outline: object = None, width: object = 1) -> None:
        self._shape(shapes.ellipse, _corners(xy), fill, outline, width)

    def circle(self, xy: Any, radius: Any, fill: Any = None, outline: Any = None, width: Any = 1) -> None:
        self.ellipse((xy[0] - radius, xy[1] - radius, xy[0] + radius, xy[1] + radius), fill, outline, width)

    def polygon(self, xy: object, fill: object = None, outline: object = None, width: int = 1) -> None:
        def cover(size: shapes.Size, points: Array, thickness: int | None = None) -> Any:
            ends = np.roll(points, -1, axis=0)
            if thickness == 1:
                return shapes.thin_lines(size, points, ends)
            _require_polygons()
            inside = shapes.polygon(size, points)
            return inside if thickness is None else inside & shapes.thick_lines(size, points, ends, 2 * thickness - 1)

        points = _points(xy)
        require(points.shape[0] >= 2, "coordinate list must contain at least 2 coordinates", TypeError)
        self._shape(cover, points, fill, outline, width, may_overlap=True)

    def line(self, xy: object, fill: object = None, width: Any = 1, joint: Static = None) -> None:
        points, size = _points(xy), self.image.size
        if joint == "curve" and width > 4:
            raise NotImplementedError("a thick line with curved joints")
        require(width > 0, "np2tf draws lines of a positive width only")  # versions of Pillow disagree on the rest
        if width > 1:
            _require_polygons()
            self._stroke(shapes.thick_lines(size, points[:-1], points[1:], whole(width)), fill)
            return
        exact = _points(xy, FLOAT)
        if IS_FROM_13_1 and not _are_wide(xy):
            problem = "Pillow cuts this line at the image's edge in the type of its points; make them int or float"
            require(shapes.are_on_canvas(size, exact), problem, NotImplementedError)
        self._stroke(shapes.thin_path(size, exact), fill)

    def _covered_by(self, method: str, *args: object, **kwargs: object) -> Any:
        """A shape of constants, which Pillow draws while the function is compiled."""
        canvas, (args, kwargs) = Image.new("L", tuple(map(int, self.image.size))), static((args, kwargs))
        getattr(ImageDraw.Draw(canvas), method)(*args, **kwargs)
        return asarray(numpy.array(canvas) > 0)

    def _traced(self, method: str, fill: object, outline: object, *args: object, **kwargs: object) -> None:
        if fill is not None:
            self._paint(self._covered_by(method, *args, **kwargs, fill=1), fill)
        if fill is None or outline is not None:
            differs = fill is None or np.any(self._ink(fill) != self._ink(outline))
            self._stroke(self._covered_by(method, *args, **kwargs, outline=1) & differs, outline)

    def arc(self, xy: Any, start: Any, end: Any, fill: Any = None, width: Any = 1) -> None:
        self._stroke(self._covered_by("arc", xy, start, end, fill=1, width=width), fill)

    def chord(self, xy: Any, start: Any, end: Any, fill: Any = None, outline: Any = None, width: Any = 1) -> None:
        self._traced("chord", fill, outline, xy, start, end, width=width)

    def pieslice(self, xy: Any, start: Any, end: Any, fill: Any = None, outline: Any = None, width: Any = 1) -> None:
        self._traced("pieslice", fill, outline, xy, start, end, width=width)

    def rounded_rectangle(
        self, xy: Any, radius: Any = 0, fill: Any = None, outline: Any = None, width: Any = 1, **options: Any
    ) -> None:
        self._traced("rounded_rectangle", fill, outline, xy, radius, width=width, **options)

    def point(self, xy: object, fill: object = None) -> None:
        self._stroke(shapes.dots(self.image.size, _points(xy)), fill)


_CONSTANT_SHAPES = dict.fromkeys(("arc", "chord", "pieslice", "rounded_rectangle"), "only colours at run time")
method_rules(Pen, {"line": "no curved joints", "polygon": "not translucent", **_CONSTANT_SHAPES})


@rule(ImageDraw.Draw, ImageDraw.ImageDraw, always=True)
def draw(im: object, mode: Static = None) -> Pen:
    image = picture_of(im)
    if mode not in (None, image.mode) and (mode, image.mode) != ("RGBA", "RGB"):
        raise ValueError("mode mismatch")
    return Pen(image, mode or image.mode)
