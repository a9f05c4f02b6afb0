"""Interpolation along a vector."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import (
    FLOAT,
    INT,
    Array,
    Value,
    alike,
    asarray,
    np,
    ops,
    require,
    rule,
    to_ir,
    wrap,
)
from np2tf.ruleapi.toolkit import (
    constant_of,
    inexact_dtype,
    larger_size,
    reshape_to,
    run_kernel,
    slice_along,
    take_along,
)
from np2tf_rules.numpy import sliding_kernels

_SEARCH_UNSORTED = ops.Kernel("{_unless_sorted}({0}, {1}, {2}, {3})", (sliding_kernels._unless_sorted,), core=1, cost=1)
_MANY_KNOTS = 256
_WIDE_GAP = 2.0**64  # between knots. A slope across more may be subnormal, which TensorFlow takes for 0


def segment_of(knots: Array, x: Array) -> Any:
    """The position of the last of the rising knots that is not above x."""
    if _counts(knots):
        return asarray(np.floor(np.where(x >= 0, np.minimum(x, asarray(knots.size - 1, FLOAT)), -1)), INT)
    if isinstance(knots.size, int) and knots.size >= _MANY_KNOTS and x.dtype == knots.dtype == FLOAT:
        if _is_a_grid(knots):
            nearest = _nearest_on(knots, x)
            return nearest - (take_along(knots, nearest) > x)
        if _is_a_grid(x) and 4 * x.size >= knots.size:
            return _knots_reached(knots, x) - 1
    return wrap(ops.searchsorted(knots.ir, x.ir, "right")) - 1


def _counts(knots: Array) -> bool:
    """Whether they are 0, 1, 2 and so on."""
    if (fixed := constant_of(knots)) is not None:
        return bool(fixed.size) and numpy.array_equal(fixed, numpy.arange(fixed.size))
    cast = knots.ir.made_by(ops.CAST)
    return knots.dtype == FLOAT and cast is not None and cast.operands[0].made_by(ops.IOTA) is not None


def _is_a_grid(x: Array) -> bool:
    """Whether it is a constant that rises in even steps."""
    fixed = constant_of(x)
    if fixed is None or fixed.ndim != 1 or fixed.size < 2:
        return False
    even, step = numpy.linspace(fixed[0], fixed[-1], fixed.size, retstep=True)
    return bool(1e-9 * abs(fixed).max() < step and (abs(fixed - even) < step / 4).all())


def _nearest_on(grid: Array, x: Array) -> Any:
    """The position of the nearest point, or the last for NaN. It is worked out, so nothing is searched for."""
    fixed = grid.constant()
    last = fixed.size - 1
    place = np.rint((x - fixed[0]) * (last / (fixed[-1] - fixed[0])))
    return np.clip(asarray(np.where(place < last, np.maximum(place, 0), last), INT), 0, last)


def _knots_reached(knots: Array, grid: Array) -> Any:
    """How many are not above each point."""
    nearest = _nearest_on(grid, knots)
    first_reached = nearest + ~(take_along(grid, nearest) >= knots)
    counts = np.bincount(first_reached, minlength=grid.size + 1)[:-1]
    return np.cumsum(counts)


def _never_falls(x: Value) -> bool:
    """Whether a vector is in order by the way that it was made, so that no slower search has to stand by."""
    node = x.node
    if node is None or not node.operands:
        return x.const is not None and bool((x.const[1:] >= x.const[:-1]).all())
    first = node.operands[0]
    if node.primitive in (ops.IOTA, ops.NONZERO):
        return True
    if node.primitive in (ops.SLICE, ops.WITH_SHAPE) or (node.primitive is ops.CAST and x.dtype.kind == "f"):
        return _never_falls(first)
    if node.primitive is ops.TAKE and first.ndim == 1 == x.ndim:
        return _never_falls(first) and _never_falls(node.operands[1])
    if node.primitive is ops.CUMULATIVE and node.attrs["operation"] == "sum":
        return first.dtype.kind == "f" and first.interval[0] >= 0
    if node.primitive in (ops.add, ops.subtract, ops.multiply, ops.divide) and numpy.isfinite(x.interval).all():
        vector, scalar = node.operands[:: -1 if not first.shape and node.primitive in (ops.add, ops.multiply) else 1]
        is_scaling = node.primitive in (ops.multiply, ops.divide)
        fits = x.dtype.kind == "f" and not scalar.shape and (scalar.interval[0] >= 0 or not is_scaling)
        return fits and _never_falls(vector)
    return False


def _one_period(xp: Array, fp: Array, period: object) -> tuple[Array, Array]:
    """Tied knots are left as NumPy's unstable sort has them, which can be known only of constants."""
    xp = xp % period
    fixed = constant_of(xp)
    order = np.argsort(xp, kind="stable") if fixed is None else asarray(numpy.argsort(fixed))
    xp, fp = take_along(xp, order), take_along(fp, order)
    return np.concatenate([xp[-1:] - period, xp, xp[:1] + period]), np.concatenate([fp[-1:], fp, fp[:1]])


@rule(
    numpy.interp,
    uses=[
        "np.interp(d2_, np.sort(d1), d1b)",
        "np.interp(d1_, d1, d1b, left=-1, right=x0)",
        "np.interp(f1, np.arange(3), [1, 5j, 2])",
        "np.interp(d1, [0.5, 2, 1], [1, 2, 3], period=3)",
    ],
    limits="with `period`, run-time knots that tie keep their order, which NumPy leaves unspecified",
)
def interp(x: Array, xp: Array, fp: Array, left: Any = None, right: Any = None, period: Any = None) -> object:
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError("the data points must be 1-D sequences")
    dtype = inexact_dtype(fp.dtype, FLOAT)
    xp, fp = map(wrap, alike([to_ir(xp, FLOAT), to_ir(fp, dtype)]))
    require(xp.size > 0, "array of sample points is empty")
    points = asarray(reshape_to(x, x.size), FLOAT)
    if period is not None:
        require(period != 0, "period must be a non-zero value")
        points, (xp, fp), left, right = points % abs(period), _one_period(xp, fp, abs(period)), None, None
    last = larger_size(xp.size - 1, 0)
    found = segment_of(xp, points)
    if not _never_falls(xp.ir):
        rises = np.all(slice_along(xp, xp.size - last, last) >= slice_along(xp, 0, last))
        found = run_kernel(_SEARCH_UNSORTED, [xp, points, found, reshape_to(asarray(rises), 1)], INT, points.shape)
    low = np.clip(found, 0, last)
    high = np.minimum(low + 1, last)
    counts = _counts(xp)
    x0, x1 = (asarray(at, FLOAT) if counts else take_along(xp, at) for at in (low, high))
    y0, y1 = take_along(fp, low), take_along(fp, high)
    slope = y1 - y0 if counts else (y1 - y0) / (x1 - x0)

    def from_knot(knot: Array, level: Array) -> Any:
        rise = slope * (points - knot)
        if max(map(abs, xp.ir.interval)) > _WIDE_GAP:
            rise = np.where(x1 - x0 > _WIDE_GAP, (y1 - y0) * ((points - knot) / (x1 - x0)), rise)
        return rise + level

    value = from_knot(x0, y0)
    if fp.dtype.kind == "c" or not numpy.isfinite(fp.ir.interval).all():  # an infinite end is approached from the other
        value = np.where(np.isnan(value), np.where(y0 == y1, y0, from_knot(x1, y1)), value)
    value = np.where((points == x0) | (found < 0) | (found >= last), y0, value)
    if left is not None:
        value = np.where(points < xp[0], asarray(left, dtype), value)
    if right is not None:
        value = np.where(points > xp[-1], asarray(right, dtype), value)
    if x.dtype.kind == "f":
        value = np.where(np.isnan(points) & (last > 0), numpy.nan, value)
    return reshape_to(value, *x.shape)
