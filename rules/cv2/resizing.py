"""cv2.resize: which old pixels each new one reads, with what weights, and how OpenCV rounds."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import (
    FLOAT,
    INT,
    Array,
    DType,
    Use,
    asarray,
    cond,
    np,
    operations,
    python_int,
    require,
    rule,
    to_ir,
    to_size,
    wrap,
)
from np2tf.ruleapi.toolkit import constant_of, index_range, larger_size, take_along
from np2tf_rules.cv2.arguments import (
    BYTE,
    CLOSE,
    COLOUR,
    INT32,
    SINGLE,
    chosen,
    delivered,
    image,
    integer,
    pair,
    saturated,
    stand_in,
    two_dimensional,
    working_dtype,
)
from np2tf_rules.cv2.interpolation import kernel_of
from np2tf_rules.PIL.resampling import nearest_places
from np2tf_rules.scipy.windows import inside_index

Rounding = operations.Rounding
_SLIVER = 1e-3  # INTER_AREA ignores a pixel that it covers less of
_FEATHER = 2.0**-80  # a weight that the same pixel's own rounds away. One of 0 would make NaN of infinity


@dataclass(frozen=True)
class _Axis:
    number: int
    size: Any
    new_size: Any
    zoom: Any

    @property
    def step(self) -> Any:
        return 1 / self.zoom

    @property
    def is_multiple(self) -> Any:
        return (abs(self.step - np.rint(self.step)) < 2.0**-52) & (np.rint(self.step) * self.new_size == self.size)

    def read(self, x: object, index: object) -> Any:
        return take_along(x, self._inside(index), self.number)

    def _inside(self, index: object) -> Any:
        return inside_index(asarray(index, INT), self.size, "nearest")

    def taps(self, index: object, weights: object, count: object, rounding: Rounding) -> operations.Taps:
        return operations.Taps(self.number, to_ir(self._inside(index)), to_ir(weights), to_size(count), rounding)

    def around(self, interpolation: int, precision: DType, dtype: DType = BYTE) -> tuple[Any, Any]:
        """The old pixels around each new one, and their weights, for an image of this dtype."""
        before, fraction = self.centres(interpolation == cv2.INTER_AREA, precision, snaps=dtype.kind == "f")
        if interpolation == cv2.INTER_CUBIC and dtype == BYTE:  # Intel's kernel keeps this much, which decides ties
            fraction = np.rint(asarray(asarray(fraction, SINGLE), FLOAT) * 2**23) * 2.0**-23
        weights = operations.tap_weights(to_ir(fraction), kernel_of(interpolation))
        return asarray(before, INT) + numpy.array(list(weights))[:, None], np.stack(list(map(wrap, weights.values())))

    def centres(self, by_area: bool, precision: object, snaps: bool) -> tuple[Any, Any]:
        """For each new pixel, the old one before it and how far past that it is."""
        new = index_range(self.new_size)
        if by_area:
            before = np.floor(new * self.step)
            excess = asarray((new + 1) - (before + 1) * self.zoom, precision)
            return before, np.where(excess <= 0, 0, excess - np.floor(excess))
        at = asarray((new + 0.5) * self.step - 0.5, precision)
        if snaps:  # to a pixel that it hits in float32, as that decides which neighbour's NaN is read
            at = np.where(asarray(at, SINGLE) == np.rint(at), np.rint(at), at)
        return np.floor(at), at - np.floor(at)


@functools.cache
def _centres_follow_pillow() -> bool:
    """Whether this build's INTER_NEAREST_EXACT does. Older ones use fixed point, which takes pixel 4 at this tie."""
    line = numpy.arange(32, dtype=BYTE)[None]
    return bool(cv2.resize(line, (132, 1), interpolation=cv2.INTER_NEAREST_EXACT)[0, 16] == 3)


def _nearest(x: object, axis: _Axis, is_centred: bool) -> Any:
    new = index_range(axis.new_size)
    if not is_centred:
        return axis.read(x, new * axis.step)
    if _centres_follow_pillow():
        return axis.read(x, nearest_places(0.0, axis.size / axis.new_size, axis.new_size))
    step = (axis.size * 2**16 + axis.new_size // 2) // axis.new_size
    return axis.read(x, (step * new + step // 2 - axis.size % 2) >> 16)


def _resampled(x: Array, *passes: operations.Taps) -> Array:
    return asarray(wrap(operations.resample(x.ir, *passes)))


def _linear_bytes(x: Array, rows: _Axis, columns: _Axis, interpolation: int) -> Array:
    """In OpenCV's fixed point: 8 bits if it is to be exact, else 11, with the low ones dropped on the way."""
    is_exact = interpolation == cv2.INTER_LINEAR_EXACT

    def taps(axis: _Axis, rounding: Rounding) -> operations.Taps:
        index, weights = axis.around(interpolation, FLOAT if is_exact else SINGLE)
        weights = asarray(np.rint(weights * (256 if is_exact else 2048)), INT32)
        return replace(axis.taps(index, weights, 2, rounding), is_pair=True)

    if is_exact:
        return _resampled(x, taps(columns, Rounding()), taps(rows, Rounding(bias=1 << 15, shift=16, dtype=BYTE)))
    return _resampled(x, taps(columns, Rounding(shift=4)), taps(rows, Rounding(each=16, bias=2, shift=2, dtype=BYTE)))


def _interpolated(x: Array, rows: _Axis, columns: _Axis, interpolation: int) -> Array:
    if x.dtype == BYTE and interpolation not in (cv2.INTER_CUBIC, cv2.INTER_LANCZOS4):
        return _linear_bytes(x, rows, columns, interpolation)

    def taps(axis: _Axis, rounding: Rounding) -> operations.Taps:
        index, weights = axis.around(interpolation, FLOAT, x.dtype)
        if x.dtype.kind == "f":  # OpenCV copies an image of the right size, where a weight of 0 would spread NaN
            is_copy = (rows.size == rows.new_size) & (columns.size == columns.new_size)
            index = np.where(is_copy, index_range(axis.new_size), index)
            is_last = interpolation == cv2.INTER_AREA and axis is columns and index[0] >= axis.size - 1  # also copied
            weights = np.where(is_copy | is_last, 1 / len(weights), weights)
        return axis.taps(index, asarray(weights, working_dtype(x.dtype)), len(weights), rounding)

    return _resampled(x, taps(columns, Rounding()), taps(rows, Rounding(dtype=x.dtype)))


def _covered(axis: _Axis, dtype: DType, is_summed: object) -> operations.Taps:
    """Each old pixel counts for as much of it as the new one covers. With `is_summed`, for 1."""
    start = index_range(axis.new_size) * axis.step
    stop = np.minimum(start + axis.step, axis.size)
    count = larger_size(integer(asarray(np.ceil(axis.step), INT) + (axis.step != np.floor(axis.step))), 1)
    end = np.floor(stop) + (stop - np.floor(stop) > _SLIVER)  # spare taps come first, where no sum has cancelled yet
    index = end - count + index_range(python_int(operations.capacity(to_size(count))))[:, None]
    covered = np.minimum(index + 1, stop) - np.maximum(index, start)
    counts = covered > _SLIVER
    is_float = dtype.kind == "f"
    weights = np.where(counts, np.where(is_summed, 1, covered / (stop - start)), _FEATHER * is_float)
    index, rounding = np.where(counts, index, np.floor(start + 0.5)), Rounding(in_order=True, stops_at_count=is_float)
    return axis.taps(index, asarray(weights, working_dtype(dtype)), count, rounding)


def _by_area(x: Array, rows: _Axis, columns: _Axis) -> Array:
    def shrunk() -> Array:
        working = working_dtype(x.dtype)
        is_summed = rows.is_multiple & columns.is_multiple  # OpenCV then adds whole blocks up, and scales them once
        means: Any = _resampled(x, _covered(columns, x.dtype, is_summed), _covered(rows, x.dtype, is_summed))
        means = means * asarray(chosen(is_summed, 1 / np.rint(rows.step * columns.step), 1.0), working)
        if x.dtype.kind != "f" and x.shape[2] in (1, 3, 4):  # halving rounds its ties up
            means = means + asarray(chosen((rows.step == 2) & (columns.step == 2), 0.125, 0.0), working)
        return saturated(means, x.dtype)

    shrinks = (rows.step >= 1) & (columns.step >= 1)
    grown = functools.partial(_interpolated, x, rows, columns, cv2.INTER_AREA)
    return cond(shrinks, shrunk, grown) if constant_of(shrinks) is None else shrunk() if shrinks else grown()


def _axes(x: Array, dsize: object, fx: object, fy: object) -> list[_Axis]:
    sizes, wanted, zooms = x.shape[:2], pair(dsize)[::-1], [asarray(f, FLOAT)[()] for f in (fy, fx)]
    is_given = (wanted[0] > 0) & (wanted[1] > 0)
    if all(numpy.array_equal(constant_of(zoom), 0) for zoom in zooms):
        require(is_given, "resize needs a positive dsize, or fx and fy", cv2.error)
        is_given = True
    scaled = [asarray(np.rint(size * zoom), INT) for size, zoom in zip(sizes, zooms)]
    new = [integer(chosen(is_given, *options)) for options in zip(wanted, scaled)]
    require((new[0] > 0) & (new[1] > 0), "the resized image would be empty", cv2.error)
    is_copy = (new[0] == sizes[0]) & (new[1] == sizes[1])
    fits = True if constant_of(is_given) else is_given | is_copy
    return [
        _Axis(
            k,
            sizes[k],
            larger_size(new[k], 1),
            chosen(fits, larger_size(new[k], 1) / larger_size(sizes[k], 1), zooms[k]),
        )
        for k in range(2)
    ]


def _is_exact(call: Mapping[str, Any]) -> bool:
    is_linear = call["interpolation"] in (cv2.INTER_LINEAR, cv2.INTER_LINEAR_EXACT) and call["src"].dtype == BYTE
    return bool(is_linear or call["interpolation"] in (cv2.INTER_NEAREST, cv2.INTER_NEAREST_EXACT))


@rule(
    cv2.resize,
    uses=[
        Use(f"cv2.resize({COLOUR}, (7, j0 + 1))", tolerance=0),
        Use("cv2.resize(k2, None, fx=t0 + 0.8, fy=1.5, interpolation=cv2.INTER_NEAREST)", tolerance=0),
        "cv2.resize(d2, (3, 8), interpolation=cv2.INTER_CUBIC)",
        "cv2.resize(u2, (2, 3), interpolation=cv2.INTER_AREA)",
    ],
    limits="nearest, and linear on uint8, are exact",
    exact_if=_is_exact,
    tolerance=CLOSE,
    contiguous=True,
)
def resize(
    src: Array,
    dsize: object,
    dst: Array | None = None,
    fx: object = 0,
    fy: object = 0,
    interpolation: int = cv2.INTER_LINEAR,
) -> object:
    x = image(two_dimensional(src) if src.ndim == 1 else src)
    rows, columns = _axes(x, dsize, fx, fy)
    if all(constant_of(axis.size == axis.new_size) for axis in (rows, columns)):
        return delivered(src if src.ndim == 1 else x, dst)
    cv2.resize(stand_in(x), (11, 3), interpolation=interpolation)
    if interpolation in (cv2.INTER_NEAREST, cv2.INTER_NEAREST_EXACT):
        is_centred = interpolation == cv2.INTER_NEAREST_EXACT
        return delivered(_nearest(_nearest(x, rows, is_centred), columns, is_centred), dst)
    if interpolation == cv2.INTER_AREA:
        return delivered(_by_area(x, rows, columns), dst)
    return delivered(_interpolated(x, rows, columns, interpolation), dst)
