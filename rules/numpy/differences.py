"""Differences, gradients and integrals along an axis."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import Array, Static, asarray, equal_size, np, require, rule
from np2tf.ruleapi.toolkit import (
    align_to_axis,
    apply_along,
    axis_index,
    broadcast_sizes,
    constant_of,
    inexact_dtype,
    larger_size,
    move_axis,
    reshape_to,
    slice_along,
)


def neighbours(x: Array, axis: int = -1) -> tuple[Array, Array]:
    """All but the last element, and all but the first."""
    size = larger_size(x.shape[axis] - 1, 0)
    return slice_along(x, 0, size, axis), slice_along(x, x.shape[axis] - size, size, axis)


@rule(
    numpy.diff,
    uses=["np.diff(a2, axis=0)", "np.diff(d1, 2, prepend=0)", "np.diff(d2, append=d2[:, :1])"],
    view=True,  # with n=0
)
def diff(a: Array, n: int = 1, axis: int = -1, prepend: Array | None = None, append: Array | None = None) -> Any:
    if n == 0:
        return a
    if n < 0 or not a.ndim:
        raise ValueError("diff needs an order that is not negative, and at least one dimension")
    axis = axis_index(axis, a.ndim)
    edge = [1 if own == axis else size for own, size in enumerate(a.shape)]
    pieces = [x if x.ndim else broadcast_sizes(x, *edge) for x in (prepend, a, append) if x is not None]
    a = np.concatenate(pieces, axis) if len(pieces) > 1 else a
    for _ in range(n):
        earlier, later = neighbours(a, axis)
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


@rule(numpy.ediff1d, uses=["np.ediff1d(n2)", "np.ediff1d(d1, to_end=[1, 2], to_begin=0)"])
def ediff1d(ary: Array, to_end: Array | None = None, to_begin: Array | None = None) -> object:
    earlier, later = neighbours(reshape_to(ary, ary.size))
    pieces = [x for x in (to_begin, later - earlier, to_end) if x is not None]
    if not all(numpy.can_cast(x.dtype, ary.dtype, "same_kind") for x in pieces):
        raise TypeError("the dtype of `to_begin` and `to_end` must be compatible with the array's")
    return np.concatenate([asarray(reshape_to(x, x.size), ary.dtype) for x in pieces])


def _slopes(f: Array, spacing: Any, edge_order: int) -> Array:
    """Along the last axis. `spacing` is a scalar, or the gaps between the points."""
    size = f.shape[-1]
    require(size > edge_order, "the array is too small to calculate a numerical gradient")
    before, here, after = (slice_along(f, k, larger_size(size - 2, 0)) for k in range(3))
    if asarray(spacing).ndim:
        left, right = neighbours(spacing)
        inner = (left**2 * after - right**2 * before + (right**2 - left**2) * here) / (left * right * (left + right))
        gaps = [spacing[k] for k in (0, edge_order - 1, -edge_order, -1)]
    else:
        inner, gaps = (after - before) / (2.0 * spacing), [spacing] * 4
    first, last = (f[..., 1] - f[..., 0]) / gaps[0], (f[..., -1] - f[..., -2]) / gaps[3]
    if edge_order == 2:
        first = first - ((f[..., 2] - f[..., 1]) / gaps[1] - first) * gaps[0] / (gaps[0] + gaps[1])
        last = last + (last - (f[..., -2] - f[..., -3]) / gaps[2]) * gaps[3] / (gaps[2] + gaps[3])
    joined = np.concatenate([asarray(first)[..., None], inner, asarray(last)[..., None]], -1)
    return asarray(slice_along(joined, 0, size), f.dtype)


def _spacing(given: object, size: Any) -> Any:
    points = asarray(given)
    if not points.ndim:
        return given
    if points.ndim != 1:
        raise ValueError("distances must be either scalars or 1d")
    equal_size(points.dims[0], size, message="when 1d, distances must match the length of their dimension")
    gaps = diff(asarray(points, inexact_dtype(points.dtype, numpy.float16)))
    fixed = constant_of(gaps)
    return fixed[0] if fixed is not None and fixed.size and (fixed == fixed[0]).all() else gaps


@rule(
    numpy.gradient,
    uses=[
        "np.gradient(d2)",
        "np.gradient(u2, 0.5, axis=1, edge_order=2)",
        "np.gradient(d1, np.cumsum(p1), edge_order=2)",
    ],
)
def gradient(f: Array, *varargs: object, axis: Static = None, edge_order: int = 1) -> object:
    axes = range(f.ndim) if axis is None else numpy.lib.array_utils.normalize_axis_tuple(axis, f.ndim)
    if not varargs or (len(varargs) == 1 and not asarray(varargs[0]).ndim):
        varargs = (varargs or (1.0,)) * len(axes)
    if len(varargs) != len(axes) or f.dtype.kind == "b":
        raise TypeError("gradient takes numbers, and one spacing or one for each axis")
    if edge_order not in (1, 2):
        raise ValueError("'edge_order' must be 1 or 2")
    f = asarray(f, inexact_dtype(f.dtype, numpy.float16))
    results = [
        move_axis(_slopes(move_axis(f, own, -1), _spacing(given, f.dims[own]), edge_order), -1, own)
        for own, given in zip(axes, varargs)
    ]
    return results[0] if len(results) == 1 else tuple(results)


def trapezoids(y: Array, x: Array | None, dx: object, axis: int) -> Any:
    """The area under each step."""
    if x is not None:
        dx = align_to_axis(diff(x), axis, y.ndim) if x.ndim == 1 else diff(x, axis=axis)
    earlier, later = neighbours(y, axis_index(axis, y.ndim))
    return dx * (later + earlier) / 2.0


@rule(numpy.trapezoid, uses=["np.trapezoid(d2, d1)", "np.trapezoid(u2, dx=x0, axis=0)"])
def trapezoid(y: Array, x: Array | None = None, dx: object = 1.0, axis: int = -1) -> object:
    return np.sum(trapezoids(y, x, dx, axis), axis)


@rule(numpy.unwrap, uses=["np.unwrap(d2, axis=0)", "np.unwrap(k1 * 3, period=4)", "np.unwrap(d1, 3.0, period=2.5)"])
def unwrap(p: Array, discont: Any = None, axis: int = -1, *, period: Any = 2 * numpy.pi) -> object:
    def unwrapped(phase: Array) -> Any:
        steps = diff(phase)
        whole = (steps * period).dtype.kind in "iu"
        half = period // 2 if whole else period / 2
        nearest = (steps + half) % period - half
        is_tie = (nearest == -half) & (steps > 0) & (period % 2 == 0 if whole else True)
        jumps = np.where(is_tie, half, nearest) - steps
        jumps = np.where(np.abs(steps) < (period / 2 if discont is None else discont), 0, jumps)
        joined = np.concatenate([phase[..., :1], neighbours(phase)[1] + np.cumsum(jumps, -1)], -1)
        return asarray(slice_along(joined, 0, phase.shape[-1]), nearest.dtype)

    return apply_along(unwrapped, p, axis)
