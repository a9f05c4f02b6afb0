"""scipy.special."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy
from scipy import special

from np2tf.ruleapi import FLOAT, Array, Static, Value, asarray, np, ops, rule, to_ir, wrap
from np2tf.ruleapi.toolkit import inexact_dtype
from np2tf_rules.numpy.ufunc_calls import ufunc_rule


def _op(function: Any, name: str, fusable: bool = True) -> Callable[..., Any]:
    spelling = f"tf.math.{name}({', '.join(['{}'] * function.nin)})"
    primitive = ops.Elementwise(function, spelling, cost=15, fusable=fusable)
    return lambda *operands: wrap(primitive(*map(to_ir, operands)))


def _declare(function: Any, formula: Callable[..., Any], arguments: str, in_double: bool = True) -> None:
    """`formula` is NumPy code."""

    def lowering(*operands: Value) -> Value:
        if any(operand.dtype.kind == "c" for operand in operands):
            raise NotImplementedError("complex arguments")
        return to_ir(formula(*(wrap(ops.cast(operand, FLOAT) if in_double else operand) for operand in operands)))

    ufunc_rule(function, lowering, f"scipy.special.{function.__name__}({arguments})", "real arguments only")


_erfc, _ndtri, _gammaln = (
    _op(special.erfc, "erfc"),
    _op(special.ndtri, "ndtri", False),
    _op(special.gammaln, "lgamma", False),
)


def _gamma_sign(x: Any) -> Any:
    is_pole = (x < 0) & (x == np.floor(x))
    return np.where(is_pole, numpy.nan, np.where(np.signbit(x) & ((np.floor(x) % 2 == 1) | (x == 0)), -1.0, 1.0))


def _gamma(x: Any) -> Any:
    """Exact at whole numbers, where it is a factorial."""
    table = special.gamma(numpy.arange(1.0, 172))
    whole = (x == np.floor(x)) & (x >= 1) & (x <= len(table))
    exact = np.take(table, asarray(np.where(whole, x - 1, 0), int))
    return np.where(whole, exact, _gamma_sign(x) * np.exp(_gammaln(x)))


def _binomial(n: Any, k: Any) -> Any:
    """Exact at whole numbers of moderate size."""
    size = np.exp(_gammaln(n + 1) - _gammaln(k + 1) - _gammaln(n - k + 1))
    value = size * _gamma_sign(n + 1) * np.where(size == 0, 1, _gamma_sign(k + 1) * _gamma_sign(n - k + 1))
    return np.where((n == np.floor(n)) & (k == np.floor(k)), np.rint(value), value)


def _of_degrees(x: Any, quarter_turns: int) -> Any:
    """The sine of x plus some right angles, exact at every multiple of 90."""
    quarters = np.rint(x / 90)
    rest, quadrant = (x - quarters * 90) * (math.pi / 180), (quarters + quarter_turns) % 4
    return np.where(quadrant % 2 == 0, np.sin(rest), np.cos(rest)) * np.where(quadrant >= 2, -1, 1)


def _times_log(x: Any, logarithm: Any) -> Any:
    return np.where(x == 0, 0.0, x * logarithm)


def _relative_entropy(x: Any, y: Any, extra: Any = 0.0) -> Any:
    allowed = (x > 0) & (y > 0) | (x == 0) & (y >= 0) | np.isnan(x + y)
    return np.where(np.isnan(y), y, np.where(allowed, _times_log(x, np.log(x / y)) + extra, numpy.inf))


def _box_cox(logarithm: Any, power: Any) -> Any:
    return np.where(np.abs(power) < 1e-19, logarithm, np.expm1(power * logarithm) / power)


_declare(special.expit, lambda x: 1 / (1 + np.exp(-x)), "d2", in_double=False)
_declare(special.erf, _op(special.erf, "erf"), "d2", in_double=False)
_FORMULAS: tuple[tuple[Any, Any, str], ...] = (
    (special.logit, lambda p: np.log(p / (1 - p)), "t1"),
    (special.log_expit, lambda x: np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x))), "d1"),
    (special.erfc, _erfc, "d1"),
    (special.erfinv, lambda y: np.where(np.abs(y) > 1, numpy.nan, _op(special.erfinv, "erfinv", False)(y)), "k1 * t1"),
    (special.erfcinv, lambda y: np.where((y < 0) | (y > 2), numpy.nan, -_ndtri(y / 2) / math.sqrt(2)), "t1 * 2"),
    (special.ndtr, lambda x: _erfc(x * -math.sqrt(0.5)) / 2, "d1"),
    (special.ndtri, lambda p: np.where((p < 0) | (p > 1), numpy.nan, _ndtri(p)), "k1 * t1"),
    (special.gammaln, _gammaln, "d1"),
    (special.gamma, _gamma, "d1"),
    (special.digamma, lambda x: np.where(x == 0, -1 / x, _op(special.digamma, "digamma", False)(x)), "p1"),
    (special.betaln, lambda a, b: _gammaln(a) + _gammaln(b) - _gammaln(a + b), "p1, p1b"),
    (special.binom, _binomial, "s1 + 2, s1b"),
    (special.gammainc, _op(special.gammainc, "igamma", False), "p1, p1b"),
    (special.gammaincc, _op(special.gammaincc, "igammac", False), "p1, p1b"),
    *((getattr(special, n), _op(getattr(special, n), f"bessel_{n}", False), "d1") for n in ("i0", "i0e", "i1", "i1e")),
    *((getattr(special, n), _op(getattr(special, n), f"special.bessel_{n}", False), "d1") for n in ("j0", "j1")),
    (special.sindg, lambda x: _of_degrees(x, 0), "d1 * 90"),
    (special.cosdg, lambda x: _of_degrees(x, 1), "d1 * 90"),
    (special.xlogy, lambda x, y: np.where(np.isnan(y), y, _times_log(x, np.log(y))), "d1, t1"),
    (special.xlog1py, lambda x, y: np.where(np.isnan(y), y, _times_log(x, np.log1p(y))), "d1, t1"),
    (special.entr, lambda x: np.where(x < 0, -numpy.inf, -_times_log(x, np.log(x))), "d1"),
    (special.rel_entr, _relative_entropy, "d1, t1"),
    (special.kl_div, lambda x, y: _relative_entropy(x, y, y - x), "d1, t1"),
    (special.boxcox, lambda x, power: _box_cox(np.log(x), power), "p1, k0"),
    (special.boxcox1p, lambda x, power: _box_cox(np.log1p(x), power), "p1, t0"),
    (special.log1p, np.log1p, "p1"),
    (special.expm1, np.expm1, "d1"),
    (special.exp2, np.exp2, "d1"),
    (special.exp10, lambda x: 10.0**x, "d1"),
    (special.cbrt, np.cbrt, "d1"),
)
for _entry in _FORMULAS:
    _declare(*_entry)


@rule(special.softmax, uses=["scipy.special.softmax(d2, axis=-1)", "scipy.special.softmax(k2)"])
def softmax(x: Array, axis: Static = None) -> object:
    powers = np.exp(x - np.max(x, axis, keepdims=True))
    return powers / np.sum(powers, axis, keepdims=True)


def _finite_peak(x: Array, axis: object, **options: object) -> Any:
    peak = np.max(x, axis, keepdims=True, **options)
    return np.where(np.isfinite(peak), peak, 0)


@rule(special.log_softmax, uses="scipy.special.log_softmax(d2, 0)")
def log_softmax(x: Array, axis: Static = None) -> object:
    shifted = x - _finite_peak(x, axis)
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))


@rule(
    special.logsumexp,
    uses=["scipy.special.logsumexp(d2)", "scipy.special.logsumexp(k2, 1, t2, True)"],
    limits="no `return_sign`",
)
def logsumexp(a: Array, axis: Static = None, b: Array | None = None, keepdims: bool = False) -> object:
    a = np.atleast_1d(
        asarray(a, inexact_dtype(a.dtype if b is None else numpy.result_type(a.dtype, b.dtype), numpy.float16))
    )
    a = a if b is None else np.where(b == 0, -numpy.inf, a)
    peak = _finite_peak(a, axis, initial=-numpy.inf)  # unlike log_softmax, this takes an empty array
    terms = np.exp(a - peak) if b is None else np.exp(a - peak) * b
    result = np.log(np.sum(terms, axis, keepdims=True)) + peak
    return wrap(to_ir(result if keepdims else np.squeeze(result, tuple(range(a.ndim)) if axis is None else axis)))


@rule(special.comb, uses="scipy.special.comb(s1 + 1, k1)", limits="not `exact`")
def comb(N: Array, k: Array) -> object:
    value = np.where((k <= N) & (N >= 0) & (k >= 0), _binomial(asarray(N, FLOAT), asarray(k, FLOAT)), 0)
    return wrap(to_ir(value, special.binom(numpy.ones(1, N.dtype), numpy.ones(1, k.dtype)).dtype))


@rule(
    special.factorial,
    uses="scipy.special.factorial(np.append(k1 * 3, 1))",
    limits="not `exact`; an empty result is float64 too",
)
def factorial(n: Array) -> object:
    return wrap(to_ir(np.where(n < 0, 0, _gamma(asarray(n, FLOAT) + 1))))
