"""Summaries from scipy.stats, the normal distribution's curves, and the sums of scipy.integrate."""

from __future__ import annotations

import math
from typing import Any

import numpy
from scipy import integrate, special, stats

from np2tf.ruleapi import FLOAT, Array, Static, asarray, call, np, ops, require, rule, to_ir, wrap
from np2tf.ruleapi.toolkit import apply_along, index_range, inexact_dtype, pad_along, reshape_to
from np2tf_rules.numpy import differences

_ModeResult = type(stats.mode([0]))


def _floats(a: Array) -> Array:
    return asarray(a, inexact_dtype(a.dtype, numpy.float16))


def _counted(a: Array, nan_policy: str) -> Any:
    """Which elements take part."""
    if nan_policy not in ("propagate", "omit", "raise"):
        raise ValueError("nan_policy must be one of 'propagate', 'raise' and 'omit'")
    if nan_policy == "raise":
        require(~np.isnan(a), "the input contains nan values")
    return ~np.isnan(a) if nan_policy == "omit" else True


def _moments(a: Array, axis: object, nan_policy: str, order: int) -> tuple[Any, Any, Any]:
    """The count, the standardised moment, and whether the spread is lost in rounding; all with the axes kept."""
    a = _floats(a)
    where = _counted(a, nan_policy)
    mean = np.mean(a, axis, keepdims=True, where=where)
    variance, moment = (np.mean((a - mean) ** k, axis, keepdims=True, where=where) for k in (2, order))
    count = asarray(np.sum(np.broadcast_to(where, a.shape), axis, keepdims=True), a.dtype)
    return count, moment / variance ** (order / 2), variance <= (numpy.finfo(a.dtype).eps * mean) ** 2


def _reduced(result: Any, axis: Any, keepdims: bool) -> Any:
    return result if keepdims else wrap(to_ir(np.squeeze(result, tuple(range(result.ndim)) if axis is None else axis)))


@rule(stats.skew, uses=["scipy.stats.skew(t2)", "scipy.stats.skew(t2, None, False, 'omit')"])
def skew(
    a: Array, axis: Static = 0, bias: bool = True, nan_policy: str = "propagate", *, keepdims: bool = False
) -> object:
    n, value, is_flat = _moments(a, axis, nan_policy, 3)
    value = value if bias else np.where(n > 2, np.sqrt((n - 1) * n) / (n - 2) * value, value)
    return _reduced(np.where(is_flat, numpy.nan, value), axis, keepdims)


@rule(stats.kurtosis, uses=["scipy.stats.kurtosis(u2, 1)", "scipy.stats.kurtosis(d1, fisher=False, bias=False)"])
def kurtosis(
    a: Array,
    axis: Static = 0,
    fisher: bool = True,
    bias: bool = True,
    nan_policy: str = "propagate",
    *,
    keepdims: bool = False,
) -> object:
    n, value, is_flat = _moments(a, axis, nan_policy, 4)
    if not bias:
        value = np.where(n > 3, ((n * n - 1) * value - 3 * (n - 1) ** 2) / ((n - 2) * (n - 3)) + 3, value)
    return _reduced(np.where(is_flat, numpy.nan, value - 3 * fisher), axis, keepdims)


@rule(stats.zscore, uses=["scipy.stats.zscore(d2)", "scipy.stats.zscore(np.where(b2, t2, np.nan), None, 1, 'omit')"])
def zscore(a: Array, axis: Static = 0, ddof: int = 0, nan_policy: str = "propagate") -> object:
    a = _floats(a)
    where = _counted(a, nan_policy)
    mean, deviation = (
        np.mean(a, axis, keepdims=True, where=where),
        np.std(a, axis, ddof=ddof, keepdims=True, where=where),
    )
    return (a - mean) / np.where(deviation <= np.abs(numpy.finfo(a.dtype).eps * mean), numpy.nan, deviation)


@rule(stats.entropy, uses=["scipy.stats.entropy(p2)", "scipy.stats.entropy(s2, p2, 2, axis=1)"])
def entropy(pk: Array, qk: Array | None = None, base: object = None, axis: Static = 0) -> object:
    given = [pk] if qk is None else np.broadcast_arrays(pk, qk)
    dtype = inexact_dtype(numpy.result_type(*(own.dtype for own in given)))
    shares = [asarray(own, dtype) / np.sum(own, axis, dtype, keepdims=True) for own in given]
    total = np.sum(call(special.entr if qk is None else special.rel_entr, *shares), axis)
    return total if base is None else total / call(math.log, base)


@rule(stats.sem, uses="scipy.stats.sem(d2, 1, 0)")
def sem(a: Array, axis: Static = 0, ddof: int = 1) -> object:
    return np.std(a, axis, ddof=ddof) / (a.size if axis is None else a.shape[axis]) ** 0.5


@rule(stats.variation, uses="scipy.stats.variation(p2, 1)")
def variation(a: Array, axis: Static = 0) -> object:
    return np.std(a, axis) / np.mean(a, axis)


@rule(stats.gmean, uses="scipy.stats.gmean(p2)")
def gmean(a: Array, axis: Static = 0) -> object:
    return np.exp(np.mean(np.log(_floats(a)), axis))


def _scale(scale: object, normal: float) -> Any:
    if isinstance(scale, str) and scale.lower() != "normal":
        raise ValueError(f"{scale} is not a valid scale value")
    return normal if isinstance(scale, str) else scale


@rule(
    stats.iqr,
    uses=["scipy.stats.iqr(np.append(d2, 1))", "scipy.stats.iqr(np.pad(u2, 1), 0, (10, 80), 'normal')"],
    limits="empty input is an error",
)
def iqr(
    x: Array, axis: Static = None, rng: Static = (25, 75), scale: object = 1.0, *, keepdims: bool = False
) -> object:
    low, high = (np.percentile(_floats(x), float(q), axis, keepdims=keepdims) for q in sorted(rng))
    return (high - low) / _scale(scale, 2 * float(special.ndtri(0.75)))


@rule(stats.median_abs_deviation, uses="scipy.stats.median_abs_deviation(d2, 1, scale='normal')", limits="no `center`")
def median_abs_deviation(x: Array, axis: Static = 0, *, scale: object = 1.0) -> object:
    return np.median(np.abs(x - np.median(x, axis, keepdims=True)), axis) / _scale(scale, float(special.ndtri(0.75)))


def _ranks(x: Array, method: str) -> Any:
    """Along the last axis."""
    if method == "ordinal":
        return np.argsort(np.argsort(x, kind="stable"), kind="stable") + 1
    ordered = np.sort(x)
    below, up_to = (wrap(ops.searchsorted(to_ir(ordered), x.ir, side)) for side in ("left", "right"))
    if method == "dense":
        steps = np.cumsum(pad_along(differences.diff(ordered) != 0, 1, 0, fill=True), -1)
        return np.take_along_axis(steps, below, -1)
    if method not in ("average", "min", "max"):
        raise ValueError(f"unknown method {method!r}")
    return {"average": (below + 1 + up_to) / 2, "min": below + 1, "max": up_to}[method]


@rule(
    stats.rankdata,
    uses=[
        "scipy.stats.rankdata(k2)",
        *(f"scipy.stats.rankdata(k2, {m!r}, axis=0)" for m in ("min", "dense", "ordinal")),
    ],
    limits="NaN is an error",
)
def rankdata(a: Array, method: str = "average", *, axis: int | None = None) -> object:
    require(a == a, "rankdata is converted for data without NaN only")
    dtype = stats.rankdata(numpy.ones(2, a.dtype), method).dtype
    lanes = reshape_to(a, a.size) if axis is None else a
    return asarray(apply_along(lambda own: _ranks(own, method), lanes, axis or 0), dtype)


@rule(
    stats.mode,
    uses=["tuple(scipy.stats.mode(np.pad(k2, 1)[1:]))", "scipy.stats.mode(np.append(u1, 3), keepdims=True)[0]"],
    limits="NaN and empty input are errors",
)
def mode(a: Array, axis: int | None = 0, *, keepdims: bool = False) -> object:
    require(np.all(a == a) & (a.size > 0), "mode is converted for data that is not empty and has no NaN")
    ordered = np.sort(reshape_to(a, a.size) if axis is None else np.moveaxis(a, axis, -1))
    counts = wrap(ops.searchsorted(ordered.ir, ordered.ir, "right")) - index_range(ordered.shape[-1])
    first = np.argmax(counts, -1, keepdims=True)
    shape = [1 if axis is None or own == axis % a.ndim else size for own, size in enumerate(a.shape)]
    results = (reshape_to(np.take_along_axis(own, first, -1), *shape) for own in (ordered, counts))
    return _ModeResult(*(_reduced(result, axis, keepdims) for result in results))


def _normal_rule(name: str, standard: Any, is_inverse: bool = False) -> None:
    @rule(getattr(stats.norm, name), uses=f"scipy.stats.norm.{name}(t2, x0, k0)")
    def curve(x: Array, loc: Any = 0, scale: Any = 1) -> object:
        x = asarray(x, FLOAT)
        value = standard(x) * scale + loc if is_inverse else standard((x - loc) / scale, scale)
        return wrap(to_ir(np.where(scale > 0, value, numpy.nan)))


_normal_rule("pdf", lambda z, scale: np.exp(-z * z / 2) / math.sqrt(2 * math.pi) / scale)
_normal_rule("logpdf", lambda z, scale: -z * z / 2 - np.log(math.sqrt(2 * math.pi) * scale))
_normal_rule("cdf", lambda z, _: call(special.ndtr, z))
_normal_rule("sf", lambda z, _: call(special.ndtr, -z))
_normal_rule("ppf", lambda p: call(special.ndtri, p), is_inverse=True)


@rule(integrate.trapezoid, uses=["scipy.integrate.trapezoid(d2, t1)", "scipy.integrate.trapezoid(u2, dx=x0, axis=0)"])
def trapezoid(y: Array, x: Array | None = None, dx: object = 1.0, axis: int = -1) -> object:
    return np.sum(differences.trapezoids(y, x, dx, axis), axis, inexact_dtype(y.dtype, numpy.float16))


@rule(integrate.cumulative_trapezoid, uses="scipy.integrate.cumulative_trapezoid(d2, dx=x0, axis=0, initial=0)")
def cumulative_trapezoid(
    y: Array, x: Array | None = None, dx: object = 1.0, axis: int = -1, initial: Static = None
) -> Array:
    if initial not in (None, 0):
        raise ValueError("`initial` must be `None` or `0`")
    require(y.shape[axis] > 0, "at least one point is required along `axis`")
    return pad_along(np.cumsum(differences.trapezoids(y, x, dx, axis), axis), int(initial is not None), 0, axis)


@rule(integrate.simpson, uses="scipy.integrate.simpson(t2, dx=x0)", limits="even spacing; float64 or integers")
def simpson(y: Array, *, dx: object = 1.0, axis: int = -1) -> object:
    if inexact_dtype(y.dtype) != FLOAT:
        raise NotImplementedError("narrow floats, for which SciPy's dtype depends on the length")
    size = y.shape[axis]
    require(size > 0, "at least one point is required along `axis`", IndexError)
    index, end = index_range(size), size - 2 + size % 2  # an even count's last step is a parabola of its own
    weights = np.where(index > end, 0, np.where(index % 2 == 1, 4, 2) - (index == 0) - (index == end)) / 3
    last_step = np.where(index == end + 1, 5, np.where(index == end, 8, (index == end - 1) * -1)) / 12
    weights = np.where(size == 2, 0.5, weights + last_step * (1 - size % 2))
    return np.moveaxis(y, axis, -1) @ weights * dx
