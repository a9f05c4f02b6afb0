"""scipy.interpolate: splines and interp1d, along one axis."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy
from scipy import interpolate

from np2tf.ruleapi import FLOAT, Array, Model, Static, asarray, equal_size, np, ops, require, rule, static, wrap
from np2tf.ruleapi.toolkit import (
    axis_index,
    constant_of,
    inexact_dtype,
    larger_size,
    move_axis,
    reshape_to,
    run_kernel,
    slice_along,
    smaller_size,
    take_along,
)
from np2tf_rules.numpy.differences import diff, neighbours
from np2tf_rules.numpy.interpolation import segment_of

_TRIDIAGONAL = ops.Kernel("tf.linalg.tridiagonal_solve({0}, {1})", core=2, can_fail=True)
_MOST_BASIS_KNOTS = 16  # up to here, a spline through constant knots is a product with a constant matrix
_DEGREES = {"zero": 0, "slinear": 1, "quadratic": 2, "cubic": 3}
_STEPS = ("nearest", "nearest-up", "previous", "next")


@dataclass(frozen=True, eq=False)
class _Layout(Model):
    """The shape of the data around its axis. In here data is a table: one row for each knot."""

    before: tuple[Any, ...]
    after: tuple[Any, ...]

    def restored(self, table: object, points: Array) -> Array:
        stacked = reshape_to(table, points.size, math.prod(self.before), math.prod(self.after))
        return asarray(reshape_to(move_axis(stacked, 0, 1), *self.before, *points.shape, *self.after))


def _table(x: Array, y: Array, axis: int) -> tuple[Array, Array, _Layout]:
    if x.ndim != 1:
        raise ValueError("`x` must be 1-dimensional")
    axis = axis_index(axis, y.ndim)
    count = equal_size(x.dims[0], y.dims[axis], message="x and y must be equal in length along the interpolation axis")
    layout = _Layout(y.shape[:axis], y.shape[axis + 1 :])
    rows = reshape_to(move_axis(y, axis, 0), y.shape[axis], math.prod(layout.before + layout.after))
    return wrap(ops.with_shape(x.ir, [count])), wrap(ops.with_shape(rows.ir, [count, rows.dims[1]])), layout


@dataclass(frozen=True, eq=False)
class Piecewise(Model):
    """Polynomials between the breaks `x`. With a `mix`, they are a basis, and that has the weight of each."""

    x: Array
    powers: tuple[Array, ...]  # lowest first; each is a table with a row for each piece
    layout: _Layout
    extrapolate: bool | str = True
    mix: Array | None = None
    stands_for = interpolate.PPoly

    def __call__(self, x: Array, nu: int = 0, extrapolate: Static = None) -> Array:
        if "periodic" in (extrapolate, self.extrapolate):
            raise NotImplementedError("periodic extrapolation")
        points, powers, mix = asarray(reshape_to(x, x.size), FLOAT), self.derivative(nu).powers, self.mix
        if mix is not None and constant_of(points) is None:
            powers, mix = tuple(power @ mix for power in powers), None
        piece = np.clip(segment_of(self.x, points), 0, larger_size(self.x.size - 2, 0))
        offset = (points - take_along(self.x, piece))[:, None]
        values = take_along(powers[-1], piece, 0)
        for power in powers[-2::-1]:
            values = values * offset + take_along(power, piece, 0)
        if not (self.extrapolate if extrapolate is None else extrapolate):
            values = np.where(((points >= self.x[0]) & (points <= self.x[-1]))[:, None], values, numpy.nan)
        return self.layout.restored(values if mix is None else values @ mix, x)

    def derivative(self, nu: int = 1) -> Piecewise:
        if nu < 0:
            raise NotImplementedError("antiderivatives")
        powers = tuple(power * math.perm(k, nu) for k, power in enumerate(self.powers) if k >= nu)
        return replace(self, powers=powers or (np.zeros_like(self.powers[0]),))


def _from_real(spline: Any) -> Piecewise:
    """A spline of SciPy's own."""
    is_bspline = isinstance(spline, interpolate.BSpline)
    breaks = numpy.unique(spline.t[spline.k : len(spline.t) - spline.k]) if is_bspline else spline.x
    if isinstance(spline, interpolate.BPoly) or (numpy.diff(breaks) < 0).any():
        raise NotImplementedError("Bernstein polynomials, and breaks that fall")
    count = spline.k + 1 if is_bspline else len(spline.c)
    powers = [numpy.moveaxis(spline(breaks[:-1], k), spline.axis, 0) / math.factorial(k) for k in range(count)]
    tables, rest = tuple(asarray(power.reshape(len(power), -1)) for power in powers), powers[0].shape[1:]
    return Piecewise(asarray(breaks), tables, _Layout(rest[: spline.axis], rest[spline.axis :]), spline.extrapolate)


@rule(
    interpolate.PPoly.__call__,
    interpolate.BSpline.__call__,
    uses=[
        "scipy.interpolate.CubicSpline([0, 1, 3, 4], [[1, 2], [0, 1], [4, 4], [2, 0]])(d2, 1)",
        "scipy.interpolate.make_interp_spline([0, 1, 3, 4], [1, 0, 4, 2], 2)(d1)",
    ],
)
def call_spline(self: Static, x: Array, nu: int = 0, extrapolate: Static = None) -> Array:
    return _from_real(self)(x, nu, extrapolate)


def _checked(x: Array, y: Array, axis: int, least: int = 2) -> tuple[Array, Array, _Layout]:
    x, y, layout = _table(asarray(x, FLOAT), asarray(y, inexact_dtype(y.dtype, FLOAT)), axis)
    require(x.size >= least, f"`x` must contain at least {least} elements")
    require(np.all(np.isfinite(x)) & np.all(np.isfinite(y)), "`x` and `y` must contain only finite values")
    require(diff(x) > 0, "`x` must be strictly increasing sequence")
    return x, y, layout


def _hermite(x: Array, y: Array, slopes: Array, layout: _Layout, extrapolate: Any) -> Piecewise:
    gaps, (left, right) = diff(x)[:, None], neighbours(slopes, 0)
    chords = diff(y, axis=0) / gaps
    bend = (left + right - 2 * chords) / gaps
    powers = (neighbours(y, 0)[0], left, (chords - left) / gaps - bend, bend / gaps)
    return Piecewise(x, powers, layout, True if extrapolate is None else extrapolate)


def _end_condition(
    condition: Any, gaps: Array, chords: Array, outward: int, is_parabola: object
) -> tuple[Any, Any, Any]:
    """The factors of the end's slope and of its neighbour's, and what they add up to. `gaps` start at that end."""
    second = smaller_size(gaps.size - 1, 1)
    near, far, chord, following = gaps[0], take_along(gaps, second), chords[0], take_along(chords, second, 0)
    if isinstance(condition, str) and condition == "not-a-knot":
        total = ((3 * near + 2 * far) * far * chord + near**2 * following) / (near + far)
        options = zip((1.0, 0.0, chord), (1.0, 1.0, 2 * chord), (far, near + far, total))
        own, other, value = (np.where(gaps.size == 1, a, np.where(is_parabola, b, c)) for a, b, c in options)
        return own, other, value
    order, value = {"clamped": (1, 0), "natural": (2, 0)}[condition] if isinstance(condition, str) else condition
    value = np.zeros_like(chord) + np.ravel(value)
    return (1.0, 0.0, value) if static(order) == 1 else (2.0, 1.0, 3 * chord + outward * value * near / 2)


def _cubic(x: Array, y: Array, layout: _Layout, ends: Any, extrapolate: object) -> Piecewise:
    if isinstance(ends, str) and ends == "periodic":
        raise NotImplementedError("periodic ends")
    if isinstance(ends, str) and constant_of(x) is not None and x.size <= _MOST_BASIS_KNOTS:
        basis = interpolate.CubicSpline(constant_of(x), numpy.eye(x.size), bc_type=ends, extrapolate=extrapolate)
        return replace(_from_real(basis), layout=layout, mix=y)
    start, end = (ends, ends) if isinstance(ends, str) else ends
    gaps = diff(x)
    chords = diff(y, axis=0) / gaps[:, None]
    is_parabola = (x.size == 3) & all(isinstance(own, str) and own == "not-a-knot" for own in (start, end))
    first = _end_condition(start, gaps, chords, -1, is_parabola)
    last = _end_condition(end, gaps[::-1], chords[::-1], 1, is_parabola)
    (left, right), (earlier, later) = neighbours(gaps), neighbours(chords, 0)
    bands = [(first[1], left, 0.0), (first[0], 2 * (left + right), last[0]), (0.0, right, last[1])]
    bands_table = np.stack([slice_along(np.concatenate([[a], middle, [b]]), 0, x.size) for a, middle, b in bands])
    middle = 3 * (right[:, None] * earlier + left[:, None] * later)
    totals = slice_along(np.concatenate([first[2][None], middle, last[2][None]]), 0, x.size, 0)
    slopes = run_kernel(_TRIDIAGONAL, [asarray(bands_table, y.dtype), totals], y.dtype, y.shape)
    return _hermite(x, y, slopes, layout, extrapolate)


@rule(
    interpolate.CubicSpline,
    uses=[
        "scipy.interpolate.CubicSpline(np.arange(len(d2)), d2)(np.linspace(-1, 4, 7))",
        "scipy.interpolate.CubicSpline(np.cumsum(t1 + 1), d3, 2)(t2_ * 6)",
        "scipy.interpolate.CubicSpline(np.cumsum(t1 + 1), d1, bc_type=((2, x0), 'clamped'), extrapolate=False)(d1_, 1)",
    ],
    limits="calls and `derivative`; not periodic",
)
def cubic_spline(
    x: Array, y: Array, axis: int = 0, bc_type: object = "not-a-knot", extrapolate: Static = None
) -> object:
    return _cubic(*_checked(x, y, axis), bc_type, extrapolate)


@rule(interpolate.CubicHermiteSpline, uses="scipy.interpolate.CubicHermiteSpline(np.cumsum(t1 + 1), d1, d1b)(t1_ * 4)")
def hermite_spline(x: Array, y: Array, dydx: Array, axis: int = 0, extrapolate: Static = None) -> object:
    knots, values, layout = _checked(x, y, axis)
    return _hermite(knots, values, _checked(x, dydx, axis)[1], layout, extrapolate)


def _monotone_end(gaps: Array, chords: Array) -> Any:
    second = smaller_size(gaps.size - 1, 1)
    near, far, chord, following = gaps[0], take_along(gaps, second), chords[0], take_along(chords, second, 0)
    slope = ((2 * near + far) * chord - near * following) / (near + far)
    overshoots = (np.sign(chord) != np.sign(following)) & (np.abs(slope) > 3 * np.abs(chord))
    return np.where(np.sign(slope) != np.sign(chord), 0, np.where(overshoots, 3 * chord, slope))[None]


@rule(interpolate.PchipInterpolator, uses="scipy.interpolate.PchipInterpolator(np.cumsum(t1 + 1), d2, 1)(t1_ * 6)")
def pchip(x: Array, y: Array, axis: int = 0, extrapolate: Static = None) -> object:
    x, y, layout = _checked(x, y, axis)
    gaps = diff(x)
    chords = diff(y, axis=0) / gaps[:, None]
    (left, right), (earlier, later) = neighbours(gaps[:, None], 0), neighbours(chords, 0)
    harmonic = 3 * (left + right) / ((2 * right + left) / earlier + (right + 2 * left) / later)
    inner = np.where(np.sign(earlier) * np.sign(later) > 0, harmonic, 0)
    slopes = np.concatenate([_monotone_end(gaps, chords), inner, _monotone_end(gaps[::-1], chords[::-1])])
    return _hermite(x, y, slice_along(slopes, 0, x.size, 0), layout, extrapolate)


def spline_through(x: Array, y: Array, degree: int, axis: int, ends: object = None) -> Piecewise:
    """The spline of this degree through the points."""
    x, y, layout = _checked(x, y, axis, max(degree + 1, 2) if ends is None else 2)
    if degree == 3:
        return _cubic(x, y, layout, "not-a-knot" if ends is None else ends, True)
    if ends is None and degree == 1:
        return Piecewise(x, (neighbours(y, 0)[0], diff(y, axis=0) / diff(x)[:, None]), layout)
    if ends is not None or not degree or constant_of(x) is None:
        raise NotImplementedError(f"a spline of degree {degree} needs constant knots and no end conditions")
    basis = _from_real(interpolate.make_interp_spline(constant_of(x), numpy.eye(x.size), degree))
    return replace(basis, layout=layout, mix=y)


@rule(
    interpolate.make_interp_spline,
    uses=["scipy.interpolate.make_interp_spline(np.cumsum(t1 + 1), d1)(t1_ * 4)"],
    limits="calls and `derivative`; degrees other than 1 and 3 need a constant x",
)
def make_interp_spline(x: Array, y: Array, k: int = 3, *, bc_type: str | None = None, axis: int = 0) -> object:
    return spline_through(x, y, k, axis, bc_type)


@dataclass(frozen=True, eq=False)
class Interp1d(Model):
    x: Array
    y: Array
    kind: Any
    axis: int
    bounds_error: bool
    fills: tuple[Any, Any] | None  # None to extrapolate
    stands_for = interpolate.interp1d

    def __call__(self, x: Array) -> Array:
        x = asarray(x, inexact_dtype(x.dtype, numpy.float16))
        if self.bounds_error:
            require(~((x < self.x[0]) | (x > self.x[-1])), "a value in x_new is outside the interpolation range")
        if self.kind in (*_STEPS, "linear", 0):
            knots, table, layout = _table(self.x, self.y, self.axis)
            values = layout.restored(self._between(knots, table, reshape_to(x, x.size)), x)
        else:
            values = spline_through(self.x, self.y, self.kind, self.axis)(x)
        if self.bounds_error or (self.fills is None and self.kind not in ("previous", "next")):
            return values
        later = self.y.ndim - 1 - self.axis
        outside = [reshape_to(test, *x.shape, *[1] * later) for test in (x < self.x[0], x > self.x[-1])]
        fills = self.fills or ((numpy.nan, None) if self.kind == "previous" else (None, numpy.nan))
        for where, fill in zip(outside, fills):
            if fill is not None:
                fill = asarray(fill, values.dtype)
                cut = max(fill.ndim - later, 0)
                values = np.where(where, reshape_to(fill, *fill.shape[:cut], *[1] * x.ndim, *fill.shape[cut:]), values)
        return asarray(values)

    def _between(self, knots: Array, table: Array, points: Array) -> Any:
        last = larger_size(knots.size - 1, 0)
        if self.kind in ("nearest", "nearest-up"):
            middles = np.add(*neighbours(knots / 2.0))
            return take_along(table, np.searchsorted(middles, points, "left" if self.kind == "nearest" else "right"), 0)
        if self.kind == "next":
            return take_along(table, np.minimum(np.searchsorted(knots, points), last), 0)
        if self.kind != "linear":
            steps = take_along(table, np.maximum(np.searchsorted(knots, points, "right") - 1, 0), 0)
            return asarray(steps, inexact_dtype(table.dtype, FLOAT) if self.kind == 0 else None)
        if self.y.ndim == 1 and self.fills is not None and {knots.dtype.name, table.dtype.name} <= {"float64", "int64"}:
            return np.interp(points, knots, table[:, 0])
        high = np.clip(np.searchsorted(knots, points), 1, last)
        low = np.maximum(high - 1, 0)
        x0, x1 = (take_along(knots, index)[:, None] for index in (low, high))
        y0, y1 = (take_along(table, index, 0) for index in (low, high))
        return (points[:, None] - x0) / (x1 - x0) * y1 + (x1 - points[:, None]) / (x1 - x0) * y0


@rule(
    interpolate.interp1d,
    uses=[
        "scipy.interpolate.interp1d(np.linspace(0, 1, len(d2)), d2, axis=0)(t1_)",
        "scipy.interpolate.interp1d(t1 + np.arange(len(t1))[::-1] * 2, d2, 'cubic', fill_value='extrapolate')(t2_ * 7)",
        "scipy.interpolate.interp1d(np.arange(len(u1)), u1, bounds_error=False, fill_value=(x0, 7))(d1_)",
        *(f"scipy.interpolate.interp1d(np.cumsum(p1), d1, {kind!r}, fill_value='extrapolate')(d1_)" for kind in _STEPS),
    ],
    limits="kind 'quadratic' needs a constant x; the spline kinds need finite data",
)
def interp1d(
    x: Array,
    y: Array,
    kind: Static = "linear",
    axis: int = -1,
    copy: bool = True,
    bounds_error: bool | None = None,
    fill_value: object = numpy.nan,
    assume_sorted: bool = False,
) -> Any:
    if not copy:
        raise NotImplementedError("copy=False")
    if kind not in (*_STEPS, *_DEGREES, "linear") and not isinstance(kind, int):
        raise NotImplementedError(f"kind {kind!r}")
    extrapolates = isinstance(fill_value, str) and fill_value == "extrapolate"
    if extrapolates and bounds_error:
        raise ValueError("cannot extrapolate and raise at the same time")
    require(_table(x, y, axis)[0].size > 0, "x and y arrays must have at least 1 entry")
    if not assume_sorted:
        order = np.argsort(x, kind="stable")
        x, y = take_along(x, order), take_along(y, order, axis)
    fills = None if extrapolates else fill_value if isinstance(fill_value, tuple) else (fill_value, fill_value)
    raises = not extrapolates if bounds_error is None else bounds_error
    y = asarray(wrap(y.ir), inexact_dtype(y.dtype, numpy.float16))
    return Interp1d(wrap(x.ir), y, _DEGREES.get(kind, kind), axis_index(axis, y.ndim), raises, fills)


@rule(
    interpolate.interp1d.__call__,
    uses=[
        f"scipy.interpolate.interp1d([0, 0.25, 0.5, 1], [3, 1, 4, 1], {kind!r})(t2)" for kind in ("linear", "quadratic")
    ],
)
def call_interp1d(self: Static, x: Array) -> object:
    if not isinstance(self, interpolate.interp1d):
        raise NotImplementedError(f"calls of a {type(self).__name__}")
    kind = self._spline.k if self._kind == "spline" else self._kind  # SciPy has no public way to ask
    return interp1d(asarray(self.x), asarray(self.y), kind, self.axis, True, self.bounds_error, self.fill_value, True)(
        x
    )
