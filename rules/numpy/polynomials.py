"""The old polynomial functions, whose coefficients have the highest power first."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, Array, Model, asarray, equal_size, np, require, result_type, rule
from np2tf.ruleapi.toolkit import (
    align_to_axis,
    fit_along,
    index_range,
    inexact_dtype,
    larger_size,
    pad_along,
    slice_along,
)
from np2tf_rules.numpy.linalg import pseudo_inverse

CONSTANT_LENGTH = "the number of coefficients must be a constant, or one of a few"


@rule(numpy.polyval, uses=["np.polyval([2, x0, -1], d2)", "np.polyval(k1, s2_)"])
def polyval(p: object, x: object) -> Any:
    p, x = asarray(p.rising[::-1] if isinstance(p, Poly1d) else p), asarray(x)
    if not isinstance(p.dims[0], int) and p.ndim == 1:
        return asarray(x, result_type(p, x))[..., None] ** asarray(index_range(p.size)[::-1], result_type(p, x)) @ p
    total = np.zeros_like(x)
    for coefficient in p:
        total = total * x + coefficient
    return total


def least_squares(design: Array, y: Array, weights: Array | None, rcond: Any, precision: Any) -> Any:
    """Least squares, with the columns scaled alike. With constant points it is one product with a constant."""
    if y.ndim not in (1, 2):
        raise TypeError("expected 1D or 2D array for y")
    require(design.shape[0] > 0, "expected non-empty vector for x", TypeError)
    equal_size(design.dims[0], y.dims[0], message="expected x and y to have same length")
    if weights is not None:
        design, y = design * weights[:, None], y * align_to_axis(weights, 0, y.ndim)
    scale = np.sqrt(np.sum(np.abs(design) ** 2, 0))
    scale = np.where(scale == 0, 1, scale)
    cutoff = design.shape[0] * float(numpy.finfo(precision).eps) if rcond is None else rcond
    return pseudo_inverse(design / scale, cutoff) / scale[:, None] @ y


def powers_of(x: Array, degree: int) -> Array:
    if degree < 0:
        raise ValueError("expected deg >= 0")
    columns = [np.ones_like(x)]
    for _ in range(degree):
        columns.append(columns[-1] * x)
    return asarray(np.stack(columns, -1))


def as_points(x: Array) -> Array:
    if x.ndim != 1:
        raise TypeError("expected 1D vector for x")
    return asarray(x, inexact_dtype(x.dtype, FLOAT))


@rule(
    numpy.polyfit,
    uses=["np.polyfit(np.arange(len(d2)) + 1, d2, 1)", "np.polyfit(k1 + 5.0, d1, 2, 1e-9, w=p1)"],
    limits="no `full` or `cov`",
)
def polyfit(x: Array, y: Array, deg: int, rcond: object = None, *, w: Array | None = None) -> object:
    return least_squares(powers_of(as_points(x), int(deg))[:, ::-1], y, w, rcond, inexact_dtype(x.dtype))


def derivative(rising: Array, times: int, scale: object = 1) -> Array:
    """Along the last axis."""
    if times < 0:
        raise ValueError("the order of a derivative cannot be negative")
    for _ in range(times):
        size = larger_size(rising.shape[-1] - 1, 0)
        rising = slice_along(rising, rising.shape[-1] - size, size) * scale * (index_range(size) + 1)
    return rising


@rule(numpy.polyder, uses=["np.polyder(d1)", "np.polyder(k1, 2)"])
def polyder(p: object, m: int = 1) -> object:
    return p.deriv(m) if isinstance(p, Poly1d) else derivative(asarray(p)[::-1], m)[::-1]


@rule(numpy.polyint, uses=["np.polyint(d1)", "np.polyint(k1, 2, [1, x0])"])
def polyint(p: Array, m: int = 1, k: Array | None = None) -> Array:
    if m < 0:
        raise ValueError("the order of an integral cannot be negative")
    constants = np.atleast_1d(0.0 if k is None else k)
    for step in range(m):
        constant = constants[0 if constants.size == 1 else step]
        p = np.concatenate([p / (p.size - index_range(p.size)), [constant]])
    return p


def same_length(first: Array, second: Array) -> tuple[Array, Array]:
    """Of two rising series."""
    size = larger_size(first.size, second.size)
    return fit_along(first, size), fit_along(second, size)


def trimmed(rising: object) -> Array:
    """Without its highest powers that are zero, but never empty."""
    rising = np.atleast_1d(rising)
    return fit_along(rising, np.max(np.where(rising != 0, index_range(rising.size), 0), initial=0) + 1)


@rule(numpy.polyadd, uses="np.polyadd(d1, k1_)")
def polyadd(a1: Array, a2: Array) -> object:
    return np.add(*same_length(np.atleast_1d(a1)[::-1], np.atleast_1d(a2)[::-1]))[::-1]


@rule(numpy.polysub, uses="np.polysub(d1, k1_)")
def polysub(a1: Array, a2: Array) -> object:
    return np.subtract(*same_length(np.atleast_1d(a1)[::-1], np.atleast_1d(a2)[::-1]))[::-1]


@rule(numpy.polymul, uses="np.polymul(d1, k1_)")
def polymul(a1: Array, a2: Array) -> object:
    return np.convolve(*(trimmed(np.atleast_1d(own)[::-1]) for own in (a1, a2)))[::-1]


@rule(numpy.polydiv, uses="np.polydiv([1, x0, 3, 4], [2, t0])", limits=CONSTANT_LENGTH)
def polydiv(u: Array, v: Array) -> object:
    remainder, v = np.atleast_1d(u) + 0.0, np.atleast_1d(v) + 0.0
    remainder, quotient = asarray(remainder, result_type(remainder, v)), []
    for k in range(len(remainder) - len(v) + 1):
        quotient.append(remainder[k] / v[0])
        remainder = remainder - pad_along(quotient[-1] * v, k, len(remainder) - len(v) - k)
    size = trimmed((np.abs(remainder) > 1e-8)[::-1]).size
    return asarray(quotient or [0], remainder.dtype), slice_along(remainder, remainder.size - size, size)


def from_roots(roots: Array) -> Array:
    """Highest power first."""
    result = asarray([1], roots.dtype)
    for root in roots:
        result = pad_along(result, 0, 1) - root * pad_along(result, 1, 0)
    return result


@rule(numpy.poly, uses="np.poly([x0, 2, t0])", limits=f"only a vector of real roots; {CONSTANT_LENGTH}")
def poly(seq_of_zeros: Array) -> Any:
    if seq_of_zeros.ndim > 1 or seq_of_zeros.dtype.kind == "c":
        raise NotImplementedError("only a vector of real roots")
    roots = asarray(np.atleast_1d(seq_of_zeros), inexact_dtype(seq_of_zeros.dtype))
    return from_roots(roots) if len(roots) else 1.0


@dataclass(frozen=True, eq=False)
class Poly1d(Model):
    rising: Array
    stands_for = numpy.poly1d

    def __call__(self, val: object) -> Any:
        return polyval(self, val)

    def deriv(self, m: int = 1) -> Poly1d:
        return Poly1d(derivative(self.rising, m))

    @property
    def coeffs(self) -> Any:
        return trimmed(self.rising)[::-1]

    c = coef = coefficients = coeffs


@rule(numpy.poly1d, uses=["np.poly1d(d1)(t1_)", "np.poly1d([x0, 2, 1]).deriv()(d1)"], limits="calls, deriv and coeffs")
def poly1d(c_or_r: Array, r: bool = False) -> object:
    return Poly1d(np.atleast_1d(poly(c_or_r) if r else c_or_r)[::-1])


@rule(numpy.poly1d.__call__, uses="np.poly1d([3, 2, 1])(d1)")
def call_poly1d(self: Any, val: Any) -> object:
    return polyval(self.coeffs, val)
