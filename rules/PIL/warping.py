"""Pillow's `transpose`, `transform` and `rotate`. A pixel's centre is at a half, and results are truncated."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from PIL import Image

from np2tf.ruleapi import FLOAT, Array, asarray, call, cond, lists, np, operations, python, require, scan, to_ir, wrap
from np2tf.ruleapi.toolkit import constant_of, index_range, take_along
from np2tf_rules.PIL.modes import through_premultiplied
from np2tf_rules.PIL.rasters import BYTE, INT32, SINGLE, Raster, ink, saturated, wholes

_NEAREST, _LINEAR, _CUBIC = Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC
_BITS = 16  # after the point, in the coordinates of a nearest affine transform
_REACH = 2 ** (31 - _BITS)
_QUARTER_TURNS = (None, Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.ROTATE_270)


def transposed(raster: Raster, method: int) -> Raster:
    name = Image.Transpose(method).name
    swaps = name in ("ROTATE_90", "ROTATE_270", "TRANSPOSE", "TRANSVERSE")
    down = -1 if name in ("FLIP_TOP_BOTTOM", "ROTATE_90", "ROTATE_180", "TRANSVERSE") else 1
    across = -1 if name in ("FLIP_LEFT_RIGHT", "ROTATE_270", "ROTATE_180", "TRANSVERSE") else 1
    return raster.holding((np.swapaxes(raster.pixels, 0, 1) if swaps else raster.pixels)[::down, ::across])


def _between(values: Sequence[Any], fraction: Any) -> Any:
    """One value, a line through two, or Pillow's cubic through four."""
    if len(values) == 1:
        return values[0]
    if len(values) == 2:
        return values[0] + asarray(values[1] - values[0], FLOAT) * fraction
    v1, v2, v3, v4 = values
    terms = [asarray(term, FLOAT) for term in (v3 - v1, 2 * (v1 - v2) + v3 - v4, v2 - v1 - v3 + v4)]
    return v2 + fraction * (terms[0] + fraction * (terms[1] + fraction * terms[2]))


def _read(pixels: Array, columns: object, rows: object, border: operations.Border, fill: Array) -> Any:
    """At whole coordinates."""
    x, y = to_ir(columns, SINGLE), to_ir(rows, SINGLE)
    return wrap(operations.warp(pixels.ir, x, y, operations.Interpolation.NEAREST, border, fill.ir, SINGLE))


def _taps(at: Any, resample: int, is_bytes: bool) -> tuple[list[Any], Any]:
    """The pixels to read along one axis, and how far past the centre of the one before it the point is."""
    floor = np.floor(at - 0.5)
    fraction, first = (at - 0.5) - floor, asarray(floor, SINGLE)
    if is_bytes and (fixed := constant_of(fraction)) is not None and not fixed.any():
        return [first], None
    return [first + offset for offset in ((0, 1) if resample == _LINEAR else (-1, 0, 1, 2))], fraction[..., None]


def sampled(raster: Raster, points: Sequence[Any], resample: int, colour: object) -> Raster:
    """`points` are the columns and the rows to read. Sums are in float64, as a last bit decides what is truncated."""
    (width, height), fill, is_bytes = raster.size, ink(colour, raster.mode), raster.pixels.dtype == BYTE
    if resample == _NEAREST:
        columns, rows = (np.floor(at) if at.dtype.kind == "f" else at for at in points)
        return raster.holding(_read(raster.pixels, columns, rows, operations.Border.CONSTANT, fill))
    (columns, across), (rows, down) = (_taps(at, resample, is_bytes) for at in points)
    if is_bytes and len(columns) == len(rows) == 2:
        x, y, border = to_ir(points[0] - 0.5, FLOAT), to_ir(points[1] - 0.5, FLOAT), operations.Border.NEAREST
        value = wrap(
            operations.warp(raster.pixels.ir, x, y, operations.Interpolation.LINEAR, border, fill.ir, FLOAT, True)
        )
    else:
        shape = np.broadcast_arrays(*points)[0].shape
        taps = [np.stack([np.broadcast_to(at, shape) for at in own]) for own in (columns, rows)]
        block = _read(raster.pixels, taps[0][None], taps[1][:, None], operations.Border.NEAREST, fill)
        lines = [[asarray(pixels, INT32 if is_bytes else None) for pixels in line] for line in block]
        value = _between([_between(line, across) for line in lines], down)
        value = saturated(value) if is_bytes else asarray(value, fill.dtype)
    inside = ((points[0] >= 0) & (points[0] < width)) & ((points[1] >= 0) & (points[1] < height))
    return raster.holding(np.where(inside[..., None], value, fill))


def _centres(size: Sequence[Any]) -> tuple[Any, Any]:
    return index_range(size[0]) + 0.5, (index_range(size[1]) + 0.5)[:, None]


def _added_up(start: Any, step: Any, count: Any, drifts: Any) -> Any:
    """Pillow adds the step again and again. Where that `drifts`, its rounding errors decide ties."""
    if constant_of(start) is not None and constant_of(step) is not None and isinstance(count, int):
        return np.cumsum([start, *[step] * count])[:-1]
    return cond(
        drifts,
        lambda: scan(count, [asarray(start)[()]], lambda _, at: ([at + step], at))[1],
        lambda: start + index_range(count) * step,
    )


def _nearest_points(matrix: Sequence[Any], size: Sequence[Any], is_rigid: bool) -> list[Array]:
    """Whole coordinates: from fixed point, but from sums of floats if each axis only scales."""
    a, b, c, d, e, f = matrix
    x, y = (asarray(index_range(count), INT32) for count in size)
    only_scales = (b == 0) & (d == 0)

    def fixed(value: Any) -> Any:
        return asarray(np.floor(value * 2.0**_BITS + 0.5), INT32)

    def scaled(step: Any, offset: Any, count: Any) -> Any:
        at = _added_up(offset + step * 0.5, step, count, not is_rigid and only_scales & (abs(step) != 1))
        return asarray(np.floor(np.clip(at, -1, _REACH - 1)), INT32)

    columns, rows = scaled(a, c, size[0]), scaled(e, f, size[1])
    if constant_of(only_scales):
        return [columns, rows[:, None]]
    farthest = np.maximum(*(abs(p) * size[0] + abs(q) * size[1] + abs(r) for p, q, r in ((a, b, c), (d, e, f))))
    require(only_scales | (farthest < _REACH), f"np2tf's nearest transform needs coordinates below {_REACH}")
    column_terms = np.where(only_scales, columns << _BITS, fixed(a) * x + fixed(c + a * 0.5 + b * 0.5))
    row_terms = np.where(only_scales, rows << _BITS, fixed(e) * y + fixed(f + d * 0.5 + e * 0.5))
    return [(column_terms + (fixed(b) * y)[:, None]) >> _BITS, (row_terms[:, None] + fixed(d) * x) >> _BITS]


def _filter_for(raster: Raster, resample: int) -> int:
    if resample not in (_NEAREST, _LINEAR, _CUBIC):
        raise ValueError("a transform resamples by NEAREST, BILINEAR or BICUBIC")
    if raster.mode == "I;16" and resample != _NEAREST:
        raise NotImplementedError("transforming an image of mode I;16 other than by NEAREST")
    return _NEAREST if raster.mode in ("1", "P") else resample


def _warped(raster: Raster, points: Sequence[object], resample: int, colour: object) -> Raster:
    read = functools.partial(sampled, points=points, resample=resample, colour=colour)
    return read(raster) if resample == _NEAREST else through_premultiplied(raster, read)


def _affine_points(
    raster: Raster, m: Sequence[object], size: Sequence[object], resample: int, is_rigid: bool
) -> list[Any]:
    if resample == _NEAREST and raster.mode != "I;16":
        return _nearest_points(m, size, is_rigid)
    (x, y), (a, b, c, d, e, f) = _centres(size), m
    # Without its constant zero, one coordinate of a shear stays a vector.
    return [
        (a * x if constant_of(b) == 0 else a * x + b * y) + c,
        (e * y if constant_of(d) == 0 else d * x + e * y) + f,
    ]


def _quad_terms(corners: Sequence[Any], size: Sequence[Any]) -> list[list[Any]]:
    """For the column and for the row that is read: the factors of 1, x, y and x * y."""
    per_column, per_row = 1.0 / size[0], 1.0 / size[1]
    return [
        [nw, (ne - nw) * per_column, (sw - nw) * per_row, (se - sw - ne + nw) * per_column * per_row]
        for nw, sw, se, ne in (corners[0:8:2], corners[1:8:2])
    ]


def _quad_points(terms: Sequence[Sequence[Any]], x: Any, y: Any) -> list[Any]:
    return [a + b * x + c * y + d * x * y for a, b, c, d in terms]


def _corners(numbers: object) -> list[Any]:
    given = [asarray(number)[()] for number in lists.items(numbers)]
    if any(number.dtype.kind == "f" and number.dtype != FLOAT for number in given):
        raise NotImplementedError("a transform with corners of float32")
    return [asarray(number, FLOAT)[()] for number in given]


def _mesh_points(mesh: object, size: Sequence[Any], may_overlap: bool) -> list[Any]:
    """Each pixel is read through the last box that holds it."""

    def as_row(pair: object) -> Any:
        box, quad = python.unpack(pair)
        return asarray([*wholes(box), *_corners(quad)[:8]], FLOAT)

    table = asarray(python.to_list(python.mapped(as_row, python.adopt(mesh)))).reshape(-1, 12)
    require(table.shape[0] > 0, "np2tf takes a mesh of at least one box", NotImplementedError)
    left, top, right, bottom, *corners = table.T
    require((right != left) & (bottom != top), "a box of the mesh is empty", ZeroDivisionError)
    x, y = _centres(size)
    across, down = (x > left[:, None]) & (x < right[:, None]), (top[:, None] < y.T) & (bottom[:, None] > y.T)
    holds = down[:, :, None] & across[:, None]
    if not may_overlap:
        problem = "with a `fillcolor`, np2tf takes a mesh whose boxes do not overlap"
        require(np.sum(holds, axis=0, dtype=INT32) <= 1, problem, NotImplementedError)
    last = np.max(np.where(holds, asarray(index_range(table.shape[0]), INT32)[:, None, None], -1), axis=0)

    def own(values: Any) -> Any:
        return take_along(values, np.maximum(last, 0))

    terms = [list(map(own, each)) for each in _quad_terms(corners, (right - left, bottom - top))]
    points = _quad_points(terms, x - own(np.maximum(left, 0)), y - own(np.maximum(top, 0)))
    return [np.where(last < 0, -1.0, at) for at in points]


def transformed(raster: Raster, size: object, method: int, data: object, resample: int, colour: object) -> Raster:
    size, resample, name = wholes(size), _filter_for(raster, resample), Image.Transform(method).name
    if name == "MESH":
        return _warped(raster, _mesh_points(data, size, may_overlap=colour is None), resample, colour)
    m = _corners(data) if name in ("EXTENT", "QUAD") else [asarray(number, FLOAT)[()] for number in lists.items(data)]
    if name == "EXTENT":
        m = [(m[2] - m[0]) / size[0], 0.0, m[0], 0.0, (m[3] - m[1]) / size[1], m[1]]
    if name == "QUAD":
        points = _quad_points(_quad_terms(m, size), *_centres(size))
    elif name == "PERSPECTIVE":
        x, y = _centres(size)
        points = [(p * x + q * y + r) / (m[6] * x + m[7] * y + 1) for p, q, r in (m[:3], m[3:6])]
    else:
        points = _affine_points(raster, m[:6], size, resample, is_rigid=False)
    return _warped(raster, points, resample, colour)


def _rotation(size: Sequence[object], degrees: object, centre: Any, shift: Any, expands: bool) -> tuple[list[Any], Any]:
    """The matrix from the result to the source, and the result's size."""
    (width, height), angle = size, -call(math.radians, degrees)
    cos, sin = (call(round, call(function, angle), 15) for function in (math.cos, math.sin))

    def turned(x: Any, y: Any, offset: Sequence[Any]) -> list[Any]:
        return [cos * x + sin * y + offset[0], -sin * x + cos * y + offset[1]]

    offset = turned(-centre[0] - shift[0], -centre[1] - shift[1], centre)
    if expands:
        corners = zip(*(turned(x, y, offset) for x in (0, width) for y in (0, height)))
        size = [call(math.ceil, call(max, own)) - call(math.floor, call(min, own)) for own in corners]
        offset = turned((width - size[0]) / 2, (height - size[1]) / 2, offset)
    return [cos, sin, offset[0], -sin, cos, offset[1]], size


def rotated(
    raster: Raster, angle: Any, resample: int, expands: bool, centre: object, shift: object, colour: object
) -> Raster:
    (width, height), resample = raster.size, _filter_for(raster, resample)
    degrees = call(float, angle % 360.0)
    # Pillow transposes for a quarter turn. A run-time angle needs that branch only where a warp would differ.
    shows = expands or constant_of(degrees) is not None or (resample != _NEAREST and raster.mode not in ("L", "RGB"))
    if shows and centre is None and shift is None and not int(asarray(np.sign(degrees % 90), INT32) & 1):
        quarters = int(asarray(degrees // 90, INT32) & 3)
        if quarters % 2 == 0 or expands or width == height:
            return raster if (turn := _QUARTER_TURNS[quarters]) is None else transposed(raster, turn)
    centre = (width / 2, height / 2) if centre is None else lists.items(centre)
    matrix, size = _rotation(raster.size, degrees, centre, (0, 0) if shift is None else lists.items(shift), expands)
    return _warped(raster, _affine_points(raster, matrix, size, resample, is_rigid=True), resample, colour)
