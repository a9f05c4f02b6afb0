"""scipy.interpolate: grids, and the interpolating splines of FITPACK's interfaces."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy
from scipy import interpolate

from np2tf.ruleapi import FLOAT, Array, Model, Static, asarray, equal_size, np, ops, require, rule, static, to_ir, wrap
from np2tf.ruleapi.toolkit import inexact_dtype, larger_size, reshape_to, take_along
from np2tf_rules.numpy.differences import diff
from np2tf_rules.numpy.interpolation import segment_of
from np2tf_rules.scipy.interpolate import Piecewise, call_spline, spline_through

_NO_SMOOTHING = "no smoothing or weights; the spline can only be evaluated"
_KNOTS = "np.cumsum(np.append(t1, [0, 0, 0, 0]) + 1), np.append(d1, [1, 0, 2, 0])"


def _interpolating(x: Array, y: Array, k: int, s: object) -> Piecewise:
    if s != 0:
        raise NotImplementedError("smoothing; pass s=0")
    return spline_through(x, y, k, 0)


@rule(interpolate.splrep, uses=f"scipy.interpolate.splev(t0, scipy.interpolate.splrep({_KNOTS}))", limits=_NO_SMOOTHING)
def splrep(x: Array, y: Array, *, k: int = 3, s: Static = None) -> object:
    return _interpolating(x, y, k, s or 0)


@rule(
    interpolate.splev,
    uses="scipy.interpolate.splev(d1, scipy.interpolate.splrep([0, 1, 2, 4, 5], [1, 0, 3, 1, 1]), 1)",
    limits="one curve; no `ext`",
)
def splev(x: Array, tck: object, der: int = 0) -> Array:
    require(x.size > 0, "invalid input data")
    return tck(x, der) if isinstance(tck, Piecewise) else call_spline(interpolate.BSpline(*static(tck)), x, der)


@rule(
    interpolate.UnivariateSpline, uses=f"scipy.interpolate.UnivariateSpline({_KNOTS}, s=0)(d1_)", limits=_NO_SMOOTHING
)
def univariate_spline(x: Array, y: Array, *, k: int = 3, s: Static = None) -> object:
    return _interpolating(x, y, k, s)


@rule(
    interpolate.InterpolatedUnivariateSpline,
    uses=f"scipy.interpolate.InterpolatedUnivariateSpline({_KNOTS}, k=1)(d1_)",
    limits=_NO_SMOOTHING,
)
def interpolated_spline(x: Array, y: Array, *, k: int = 3) -> object:
    return _interpolating(x, y, k, 0)


@rule(
    interpolate.UnivariateSpline.__call__,
    uses="scipy.interpolate.UnivariateSpline([0, 1, 2, 4, 5, 7], [1, 0, 3, 1, 1, 2], k=2, s=0.5)(d1)",
    limits="no `ext`",
)
def call_fitted_spline(self: Static, x: Array, nu: int = 0) -> Array:
    """A spline that was fitted to constants."""
    if self.ext:
        raise NotImplementedError("`ext`")
    knots, coefficients = self.get_knots(), self.get_coeffs()
    degree = len(coefficients) - len(knots) + 1
    return call_spline(interpolate.BSpline(numpy.pad(knots, degree, "edge"), coefficients, degree), x, nu)


@dataclass(frozen=True, eq=False)
class Surface(Model):
    down: Piecewise  # through each column
    columns: Array
    degree: int
    stands_for = interpolate.RectBivariateSpline

    def __call__(self, x: Array, y: Array) -> Array:
        if x.ndim > 1 or y.ndim > 1:
            raise ValueError("x and y must be vectors")
        x, y = np.atleast_1d(x), np.atleast_1d(y)
        require(np.all(diff(x) >= 0) & np.all(diff(y) >= 0), "x and y must be increasing")
        across = spline_through(self.columns, self.down(np.clip(x, self.down.x[0], self.down.x[-1])), self.degree, 1)
        return across(np.clip(y, self.columns[0], self.columns[-1]))


@rule(
    interpolate.RectBivariateSpline,
    uses="scipy.interpolate.RectBivariateSpline(range(4), [0, 1, 3], np.eye(4, 3) * x0 + t0, ky=2)([-1, 0.5, 2], t0)",
    limits="no smoothing; calls on a grid",
)
def bivariate_spline(x: Array, y: Array, z: Array, *, kx: int = 3, ky: int = 3) -> object:
    return Surface(spline_through(x, z, kx, 0), wrap(y.ir), ky)


@dataclass(frozen=True, eq=False)
class Grid(Model):
    grid: tuple[Array, ...]
    values: Array
    method: str
    bounds_error: bool
    fill_value: Any
    stands_for = interpolate.RegularGridInterpolator

    def __call__(self, xi: object) -> Array:
        count = len(self.grid)
        xi = np.stack(np.broadcast_arrays(*xi), -1) if isinstance(xi, tuple) else asarray(xi)
        xi = asarray(np.reshape(xi, (-1, count)) if xi.ndim == 1 else xi, FLOAT)
        equal_size(xi.dims[-1], count, message="the sample points have another dimension than the grid")
        options, outside = [], False
        for axis, knots in enumerate(self.grid):
            at = asarray(xi[..., axis])
            low = np.clip(segment_of(knots, at), 0, larger_size(knots.size - 2, 0))
            share = (at - take_along(knots, low)) / (take_along(knots, low + 1) - take_along(knots, low))
            is_nearest = self.method == "nearest"
            options.append(
                [(low + (share > 0.5), share * 0 + 1)] if is_nearest else [(low, 1 - share), (low + 1, share)]
            )
            outside = outside | (at < knots[0]) | (at > knots[-1])

        def widened(x: Any) -> Any:
            return reshape_to(x, *x.shape, *[1] * (self.values.ndim - count))

        result = sum(
            wrap(ops.take(self.values.ir, *(to_ir(index) for index, _ in corner)))
            * widened(math.prod(weight for _, weight in corner))
            for corner in itertools.product(*options)
        )
        if self.bounds_error:
            require(~outside & ~np.any(np.isnan(xi), -1), "one of the requested xi is out of bounds")
        elif self.fill_value is not None:
            result = np.where(widened(outside), self.fill_value, result)
        return asarray(result, self.values.dtype if self.method == "nearest" else None)


_GRID = "([0, 1, 3], [-1, 0.5]), np.eye(3, 2) * x0 + t0"
_GRID_LIMITS = "linear or nearest, on rising axes of two points or more"


@rule(
    interpolate.RegularGridInterpolator,
    uses=f"scipy.interpolate.RegularGridInterpolator({_GRID}, bounds_error=False, fill_value=None)((d2, t2))",
    limits=_GRID_LIMITS,
)
def grid_interpolator(
    points: Any, values: Array, method: str = "linear", bounds_error: bool = True, fill_value: object = numpy.nan
) -> Any:
    if method not in ("linear", "nearest"):
        raise NotImplementedError(f"method {method!r}")
    grid = tuple(wrap(to_ir(asarray(knots), FLOAT)) for knots in points)
    for knots, size in zip(grid, values.dims):
        equal_size(knots.dims[0], size, message="the numbers of points and of values differ along an axis")
        require(np.all(diff(knots) > 0) & (knots.size > 1), f"the grid is converted for {_GRID_LIMITS}")
    return Grid(grid, wrap(to_ir(values, inexact_dtype(values.dtype, numpy.float16))), method, bounds_error, fill_value)


@rule(
    interpolate.RegularGridInterpolator.__call__,
    uses="scipy.interpolate.RegularGridInterpolator(([0, 0.25, 1],), [3, 1, 4])(t1)",
    limits=_GRID_LIMITS,
)
def call_grid(self: Static, xi: object) -> object:
    return grid_interpolator(self.grid, asarray(self.values), self.method, self.bounds_error, self.fill_value)(xi)


@rule(
    interpolate.interpn,
    uses=f"scipy.interpolate.interpn({_GRID}, np.stack([d1, t1], 1), 'nearest', False, 7)",
    limits=_GRID_LIMITS,
)
def interpn(
    points: object,
    values: Array,
    xi: object,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: object = numpy.nan,
) -> object:
    return grid_interpolator(points, values, method, bounds_error, fill_value)(xi)
