"""cv2.resize, one axis at a time."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, asarray, cond, np, require, rule
from np2tf_rules.cv2.arguments import (
    BYTE,
    CLOSE,
    COLOUR,
    INT32,
    SINGLE,
    chosen,
    delivered,
    descaled,
    image,
    integer,
    pair,
    saturated,
    stand_in,
    two_dimensional,
    working_dtype,
)
from np2tf_rules.cv2.interpolation import tap_weights, total, weighted_sum
from np2tf_rules.numpy.lanes import counting, known, larger, on_axis, picked, spread
from np2tf_rules.scipy.windows import folded, inside_index

_SLIVER = 1e-3  # INTER_AREA ignores a pixel that it covers less of


@dataclass(frozen=True)
class _Axis:
    number: int
    size: Any
    new_size: Any
    zoom: Any

    @property
    def step(self) -> Any:
        return 1 / self.zoom

    def read(self, x: Any, index: Any) -> Any:
        return picked(x, inside_index(asarray(index, INT), self.size, "nearest"), self.number)

    def laid(self, weights: Any, dtype: Any) -> Any:
        return on_axis(asarray(weights, dtype), self.number, 3)

    def centres(self, by_area: bool, precision: Any) -> tuple[Any, Any]:
        """For each new pixel, the old one before it and how far past that it is."""
        new = counting(self.new_size)
        if by_area:
            before = np.floor(new * self.step)
            excess = asarray((new + 1) - (before + 1) * self.zoom, precision)
            return before, np.where(excess <= 0, 0, excess - np.floor(excess))
        at = asarray((new + 0.5) * self.step - 0.5, precision)
        return np.floor(at), at - np.floor(at)


def _nearest(x: Any, axis: _Axis, is_centred: bool) -> Any:
    new = counting(axis.new_size)
    if not is_centred:
        return axis.read(x, new * axis.step)
    step = (axis.size * 2**16 + axis.new_size // 2) // axis.new_size
    return axis.read(x, (step * new + step // 2 - axis.size % 2) >> 16)


def _linear_bytes(x: Array, rows: _Axis, columns: _Axis, interpolation: int) -> Any:
    """In OpenCV's fixed point: 8 bits if it is to be exact, else 11, with the low ones dropped on the way."""
    is_exact = interpolation == cv2.INTER_LINEAR_EXACT

    def taps(source: Any, axis: _Axis) -> list[tuple[Any, Any]]:
        before, fraction = axis.centres(interpolation == cv2.INTER_AREA, FLOAT if is_exact else SINGLE)
        return [
            (axis.read(source, before + offset), axis.laid(np.rint(weight * (256 if is_exact else 2048)), INT32))
            for offset, weight in tap_weights(fraction, cv2.INTER_LINEAR).items()
        ]

    across = total(asarray(values, INT32) * weight for values, weight in taps(x, columns))
    if is_exact:
        return descaled(total(values * weight for values, weight in taps(across, rows)), 16)
    return descaled(total((values * weight) >> 16 for values, weight in taps(across >> 4, rows)), 2)


def _interpolated(x: Array, rows: _Axis, columns: _Axis, interpolation: int) -> Array:
    if x.dtype == BYTE and interpolation not in (cv2.INTER_CUBIC, cv2.INTER_LANCZOS4):
        return asarray(_linear_bytes(x, rows, columns, interpolation), BYTE)
    values, working = x, working_dtype(x.dtype)
    for axis in (rows, columns):
        before, fraction = axis.centres(interpolation == cv2.INTER_AREA, FLOAT)
        values = weighted_sum(
            (axis.read(values, before + offset), axis.laid(weight, working))
            for offset, weight in tap_weights(fraction, interpolation).items()
        )
    return saturated(values, x.dtype)


def _means(x: Any, axis: _Axis, working: Any) -> Any:
    start = counting(axis.new_size) * axis.step
    stop, first = np.minimum(start + axis.step, axis.size), np.floor(start)

    def add_tap(so_far: Any, k: Any) -> Any:
        covered = np.minimum(first + k + 1, stop) - np.maximum(first + k, start)
        counts = covered > _SLIVER
        values = axis.read(x, np.where(counts, first + k, np.floor(start + 0.5)))
        weights = axis.laid(np.where(counts, covered / (stop - start), 0), working)
        return so_far + weighted_sum([(values, weights)])

    shape = [axis.new_size if number == axis.number else size for number, size in enumerate(x.shape)]
    count = integer(asarray(np.ceil(axis.step), INT) + (axis.step != np.floor(axis.step)))
    return folded(count, spread(working.type(0), *shape), add_tap)


def _by_area(x: Array, rows: _Axis, columns: _Axis) -> Any:
    def shrunk() -> Array:
        working = working_dtype(x.dtype)
        means = _means(_means(x, rows, working), columns, working)
        if x.dtype.kind != "f" and x.shape[2] in (1, 3, 4):  # halving rounds its ties up
            means = means + asarray(chosen((rows.step == 2) & (columns.step == 2), 0.125, 0.0), working)
        return saturated(means, x.dtype)

    shrinks = (rows.step >= 1) & (columns.step >= 1)
    grown = functools.partial(_interpolated, x, rows, columns, cv2.INTER_AREA)
    return cond(shrinks, shrunk, grown) if known(shrinks) is None else shrunk() if shrinks else grown()


def _axes(x: Array, dsize: Any, fx: Any, fy: Any) -> list[_Axis]:
    sizes, wanted, zooms = x.shape[:2], pair(dsize)[::-1], [asarray(f, FLOAT)[()] for f in (fy, fx)]
    is_given = (wanted[0] > 0) & (wanted[1] > 0)
    if all(numpy.array_equal(known(zoom), 0) for zoom in zooms):
        require(is_given, "resize needs a positive dsize, or fx and fy", cv2.error)
        is_given = True
    scaled = [asarray(np.rint(size * zoom), INT) for size, zoom in zip(sizes, zooms)]
    new = [integer(chosen(is_given, *options)) for options in zip(wanted, scaled)]
    require((new[0] > 0) & (new[1] > 0), "the resized image would be empty", cv2.error)
    is_copy = (new[0] == sizes[0]) & (new[1] == sizes[1])
    fits = True if known(is_given) else is_given | is_copy
    return [
        _Axis(k, sizes[k], larger(new[k], 1), chosen(fits, larger(new[k], 1) / larger(sizes[k], 1), zooms[k]))
        for k in range(2)
    ]


@rule(
    cv2.resize,
    uses=[
        f"cv2.resize({COLOUR}, (7, j0 + 1))",
        "cv2.resize(k2, None, fx=t0 + 0.8, fy=1.5, interpolation=cv2.INTER_NEAREST)",
        "cv2.resize(d2, (3, 8), interpolation=cv2.INTER_CUBIC)",
        "cv2.resize(u2, (2, 3), interpolation=cv2.INTER_AREA)",
    ],
    limits="nearest, and linear on uint8, are exact",
    tolerance=CLOSE,
    contiguous=True,
)
def resize(
    src: Array, dsize: Any, dst: Array | None = None, fx: Any = 0, fy: Any = 0, interpolation: int = cv2.INTER_LINEAR
) -> Any:
    x = image(two_dimensional(src) if src.ndim == 1 else src)
    rows, columns = _axes(x, dsize, fx, fy)
    if all(known(axis.size == axis.new_size) for axis in (rows, columns)):
        return delivered(src if src.ndim == 1 else x, dst)
    cv2.resize(stand_in(x), (11, 3), interpolation=interpolation)
    if interpolation in (cv2.INTER_NEAREST, cv2.INTER_NEAREST_EXACT):
        is_centred = interpolation == cv2.INTER_NEAREST_EXACT
        return delivered(_nearest(_nearest(x, rows, is_centred), columns, is_centred), dst)
    if interpolation == cv2.INTER_AREA:
        return delivered(_by_area(x, rows, columns), dst)
    return delivered(_interpolated(x, rows, columns, interpolation), dst)
