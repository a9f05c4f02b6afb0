"""Reads an array between its elements, by the B-splines and boundary modes of scipy.ndimage."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from scipy import ndimage

from np2tf.ruleapi import FLOAT, INT, Array, DType, asarray, cond, np
from np2tf.ruleapi.toolkit import (
    align_to_axis,
    apply_along,
    fit_along,
    index_range,
    larger_size,
    reshape_to,
    smaller_size,
    take_along,
)
from np2tf_rules.scipy.ndimage_arguments import rounded, truncated, working_dtype
from np2tf_rules.scipy.windows import extended, filtered, inside_index

# How each mode extends the spline's coefficients, in the terms of `inside_index`.
_EXTENSIONS = {"constant": "mirror", "wrap": "mirror", "mirror": "mirror", "grid-wrap": "wrap", "reflect": "reflect"}
_EXTENSIONS |= {"grid-mirror": "reflect", "nearest": "nearest", "grid-constant": "constant"}
_MARGIN = 12  # SciPy pads by this much in the modes that have no exact prefilter
_SHORT_AXIS = 12  # up to this length, SciPy's reflecting prefilter is measurably not the ideal one


def _extension(mode: str) -> str:
    if mode not in _EXTENSIONS:
        raise RuntimeError("boundary mode not supported")
    return _EXTENSIONS[mode]


def coefficients(x: Array, axis: int, order: int, mode: str) -> Array:
    """The prefilter along one axis. Its response dies away fast, so it is applied as a finite one."""
    size = x.shape[axis]
    extension = {"nearest": "reflect", "constant": "mirror"}.get(_extension(mode), _extension(mode))
    response = ndimage.spline_filter1d(numpy.eye(1, 201, 100)[0], order)
    response = response[numpy.abs(response) > numpy.finfo(x.dtype).eps / 16]

    def matrix(n: int) -> Any:
        return ndimage.spline_filter1d(numpy.eye(n), order, mode=mode).astype(x.dtype)

    def ideal() -> Array:
        return filtered(x, asarray(response), axis, len(response) // 2, extension)

    def tabulated() -> Array:
        table = [numpy.pad(matrix(n), (0, _SHORT_AXIS - n)) for n in range(1, _SHORT_AXIS + 1)]
        chosen = take_along(numpy.stack(table), larger_size(smaller_size(size, _SHORT_AXIS) - 1, 0), 0)
        return apply_along(lambda lanes: fit_along(fit_along(lanes, _SHORT_AXIS) @ chosen, size), x, axis)

    if isinstance(size, int) and 0 < size <= _SHORT_AXIS:
        return apply_along(lambda lanes: lanes @ matrix(size), x, axis)
    return cond(size > _SHORT_AXIS, ideal, tabulated) if extension == "reflect" else ideal()


def _folded_coordinate(at: Any, size: Any, mode: str, order: int) -> Any:
    """Past order 1 it is the indices that are folded instead, since a window can then cross an edge."""
    extension, last = _extension(mode), size - 1
    if mode == "wrap":
        period = larger_size(last, 1)
        turns = np.where(at < 0, np.trunc(-at / period) + 1, np.where(at > last, -np.trunc(at / period), 0))
        return at + period * turns
    if order > 1 or mode == "constant" or extension not in ("mirror", "reflect"):
        return at
    edge = int(extension == "reflect")
    period = larger_size(2 * (last + edge), 1)
    nearest = at - period * np.rint((at + edge / 2) / period)
    folded = np.where(nearest < -edge / 2, -nearest - edge, nearest)
    if order or edge:
        return folded
    return np.where((at > 0) & (nearest == 0.5 - last), last - 1, folded)  # SciPy rounds this tie before it folds it


def _weights(offset: Any, order: int) -> list[Any]:
    """Of consecutive coefficients, at a point `offset` past the start of its interval."""
    if order == 1:
        return [1 - offset, 1 - (1 - offset)]
    if order == 3:
        rest = 1 - offset
        first = [rest * rest * rest / 6, *((t * t * (t - 2) * 3 + 4) / 6 for t in (offset, rest))]
        return [*first, 1 - first[0] - first[1] - first[2]]
    weights = [1.0]
    for degree in range(1, order + 1):  # the recurrence of Cox and de Boor
        pairs = enumerate(zip([0.0, *weights], [*weights, 0.0]))
        weights = [((offset + degree - k) * left + (k + 1 - offset) * right) / degree for k, (left, right) in pairs]
    return weights


@dataclass(frozen=True)
class _Taps:
    """What the points read along one axis."""

    indices: list[Any]
    weights: list[Any]  # none at order 0
    inside: Any


@dataclass(frozen=True)
class Spline:
    order: int
    mode: str
    cval: Any
    prefilter: bool
    dtype: DType

    def __post_init__(self) -> None:
        if not 0 <= self.order <= 5:
            raise RuntimeError("spline order not supported")
        _extension(self.mode)

    @property
    def _filters(self) -> bool:
        return self.prefilter and self.order > 1

    @property
    def _margin(self) -> int:
        return _MARGIN if self._filters and self.mode in ("nearest", "grid-constant") else 0

    def _prepared(self, x: Array, axes: Sequence[int]) -> Array:
        """The coefficients. In `grid-constant` they get a border of cval, for the taps that fall outside."""
        working = working_dtype(x, self.dtype)
        for axis in axes:
            x = extended(x, axis, self._margin, self._margin, self.mode, truncated(self.cval, x.dtype))
        if self._filters or (x.dtype != self.dtype and not self.order) or (self.order and self.mode == "grid-constant"):
            x = asarray(x, working)
        for axis in axes if self._filters else ():
            x = coefficients(x, axis, self.order, self.mode)
        fill = rounded(self.cval, x.dtype)
        return functools.reduce(
            lambda y, axis: extended(y, axis, self._border, self._border, "constant", fill), axes, x
        )

    @property
    def _border(self) -> int:
        return int(self.mode == "grid-constant")

    def _taps(self, at: Any, size: Any, working: DType) -> _Taps:
        size, at = size + 2 * self._margin, at + self._margin if self._margin else at
        inside = (at >= 0) & (at <= size - 1) if self.mode == "constant" else None
        at = _folded_coordinate(at, size, self.mode, self.order)
        at = at if self.order % 2 else at + 0.5
        floor = np.floor(at)
        first = asarray(floor, INT) + (self._border - self.order // 2)
        positions, size = [first + k for k in range(self.order + 1)], size + 2 * self._border
        if self.order < 2 and self.mode != "grid-wrap":  # a folded point reads past an edge with no weight, or the edge
            indices = [inside_index(position, size, "nearest") for position in positions]
        else:
            indices = [inside_index(position, size, _extension(self.mode)) for position in positions]
        return _Taps(indices, _weights(asarray(at - floor, working), self.order) if self.order else [], inside)

    def _combined(self, taps: Sequence[_Taps], read: Any, weigh: Any, working: DType) -> Any:
        """`read` gives the coefficients for one index on each axis, and `weigh` shapes one axis's weights to match."""
        if not self.order:
            return read([own.indices[0] for own in taps])
        terms = []
        for choice in itertools.product(range(self.order + 1), repeat=len(taps)):
            factors = [weigh(own.weights[k], position) for position, (own, k) in enumerate(zip(taps, choice))]
            value = asarray(read([own.indices[k] for own, k in zip(taps, choice)]), working)
            terms.append(functools.reduce(operator.mul, factors, value))
        return functools.reduce(operator.add, terms)

    def _finished(self, values: object, x: Array, insides: Sequence[object], spread_over: object) -> Array:
        if self._filters and x.dtype.kind == "f":  # SciPy's recursive prefilter carries NaN everywhere
            values = values + np.where(np.isfinite(np.sum(x, spread_over)), x.dtype.type(0), numpy.nan)
        result = rounded(values, self.dtype)
        if self.mode == "constant" and insides:
            result = np.where(functools.reduce(operator.and_, insides), result, rounded(self.cval, self.dtype))
        return asarray(result)

    def at_points(self, x: Array, points: Sequence[object]) -> Array:
        """One array of coordinates for each leading axis of x. The other axes come along, at the end."""
        count, working = len(points), working_dtype(x, self.dtype)
        source = self._prepared(x, range(count))
        taps = [self._taps(asarray(at, FLOAT), size, working) for at, size in zip(points, x.shape)]
        table = reshape_to(source, math.prod(source.shape[:count]), *source.shape[count:])
        strides = [math.prod(source.shape[axis + 1 : count]) for axis in range(count)]

        def read(indices: Sequence[object]) -> Any:
            return take_along(table, functools.reduce(operator.add, map(operator.mul, indices, strides)), 0)

        def widened(weights: Any, _: int = 0) -> Any:
            return reshape_to(weights, *weights.shape, *[1] * (x.ndim - count))

        insides = [widened(own.inside) for own in taps if own.inside is not None]
        return self._finished(self._combined(taps, read, widened, working), x, insides, tuple(range(count)))

    def on_grid(self, x: Array, vectors: Sequence[object]) -> Array:
        """One vector of coordinates for each axis, or None for an axis that stays as it is."""
        if self.order > 1 and (not self.prefilter or _extension(self.mode) == "reflect"):
            vectors = [index_range(size) if at is None else at for at, size in zip(vectors, x.shape)]
        axes, working = [axis for axis, at in enumerate(vectors) if at is not None], working_dtype(x, self.dtype)
        values = self._prepared(x, axes)
        taps = [self._taps(asarray(vectors[axis], FLOAT), x.shape[axis], working) for axis in axes]
        # One axis at a time is less work, but rounds a tie differently from SciPy.
        together = self.dtype.kind != "f" and self.order == 1
        for group in [range(len(axes))] if together else [[position] for position in range(len(axes))]:
            own_axes = [axes[position] for position in group]
            read = functools.partial(_meshed, values, own_axes)
            weigh = functools.partial(_laid_along, own_axes, x.ndim)
            values = self._combined([taps[position] for position in group], read, weigh, working)
        insides = [align_to_axis(own.inside, axis, x.ndim) for own, axis in zip(taps, axes) if own.inside is not None]
        return self._finished(values, x, insides, None)


def _meshed(x: Array, axes: Sequence[int], indices: Sequence[object]) -> Array:
    for axis, index in zip(axes, indices):
        x = take_along(x, index, axis)
    return x


def _laid_along(axes: Sequence[int], ndim: int, weights: object, position: int) -> Any:
    return align_to_axis(weights, axes[position], ndim)
