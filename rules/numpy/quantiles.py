"""Medians, percentiles and quantiles."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import (
    FLOAT,
    INT,
    Array,
    Static,
    asarray,
    dtype_of,
    equal_size,
    is_python_scalar,
    np,
    operations,
    ops,
    require,
    rule,
    to_ir,
    wrap,
)
from np2tf.ruleapi.toolkit import (
    broadcast_sizes,
    constant_of,
    counts_of,
    fit_along,
    inexact_dtype,
    larger_size,
    move_axis,
    reshape_to,
    slice_along,
    take_along,
)
from np2tf_rules.numpy.ufunc_calls import store

_MOST_SELECTIONS = 8  # past this, one sort is cheaper
_MOST_COUNTED = 64  # ranks in all lanes, each of which is looked for in a whole histogram
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}


class _Lanes:
    """An array with the axes to reduce merged into the last one, from which elements are picked by rank."""

    def __init__(self, a: Array, axis: Any, keepdims: bool, skips_nan: bool) -> None:
        axes = range(a.ndim) if axis is None else numpy.lib.array_utils.normalize_axis_tuple(axis, a.ndim)
        kept = [own for own in range(a.ndim) if own not in axes]
        self.outer = [a.shape[own] for own in kept]
        self.shape = [1 if own in axes else a.shape[own] for own in range(a.ndim)] if keepdims else self.outer
        self.size = math.prod(a.shape[own] for own in axes)
        values = reshape_to(ops.transpose(a.ir, [*kept, *axes]), *self.outer, self.size)
        self.count, self.undefined = self.size, self.size == 0
        if a.dtype.kind == "f" and skips_nan:
            self.count = np.sum(~np.isnan(values), -1, keepdims=True)
            self.undefined = self.count == 0
        elif a.dtype.kind == "f":
            self.undefined = np.any(np.isnan(values), -1, keepdims=True) | self.undefined
        elif a.dtype.kind == "c":
            raise NotImplementedError("complex numbers have no order")
        self.values = fit_along(values, larger_size(self.size, 1))
        self._array, self._kept = a, kept

    def ranked(self, ranks: object) -> Any:
        """`ranks` is a vector, or one vector for each lane. NaN ranks last."""
        ranks = asarray(np.clip(ranks, 0, np.maximum(self.count - 1, 0)), INT)
        fixed, values = constant_of(ranks), self.values
        if fixed is not None and fixed.ndim == 1 and 0 < fixed.size <= _MOST_SELECTIONS and values.dtype.kind != "b":
            return wrap(operations.select_ranks(to_ir(values), tuple(fixed.tolist())))
        if ranks.ndim == 1 and self._suits_counting(ranks):
            return self._by_counting(ranks)
        if ranks.ndim == 1:
            return take_along(np.sort(values), ranks)
        paired = to_ir(broadcast_sizes(ranks, *self.outer, ranks.shape[-1]))
        return wrap(ops.take(to_ir(np.sort(values)), paired, axis=len(self.outer), batch=len(self.outer)))

    def _suits_counting(self, ranks: Array) -> bool:
        """Whether it is a few lanes of unknown length, of bytes or of an image of 16 bits."""
        a, wanted = self._array, math.prod(self.outer) * ranks.size
        is_image = sum(isinstance(size, Array) for size in a.shape) > 1
        is_narrow = a.dtype == numpy.uint8 or (a.dtype == numpy.uint16 and is_image)
        return is_narrow and not isinstance(self.size, int) and isinstance(wanted, int) and 0 < wanted <= _MOST_COUNTED

    def _by_counting(self, ranks: Array) -> Any:
        """From a histogram of each lane, for which the array stays as it is."""
        a, lanes = self._array, math.prod(self.outer)
        levels = numpy.iinfo(a.dtype).max + 1
        starts = numpy.arange(0, lanes * levels, levels, dtype=numpy.int32)
        starts = starts.reshape([a.shape[axis] if axis in self._kept else 1 for axis in range(a.ndim)])
        counts = counts_of(asarray(a, starts.dtype) + starts if lanes > 1 else a, lanes * levels)
        so_far = np.cumsum(counts.reshape(*self.outer, 1, levels), -1, INT)
        return asarray(np.sum(so_far[..., :-1] <= ranks[:, None], -1), a.dtype)

    def ranked_pair(self, first: Any, second: Any) -> tuple[Any, Any]:
        """In one selection, which serves neighbours for the price of one."""
        both, count = self.ranked(np.concatenate([first, second], -1)), first.shape[-1]
        return slice_along(both, 0, count), slice_along(both, count, count)

    def finished(self, result: Any, leading: Any, out: Any) -> Any:
        if result.dtype.kind == "f":
            result = np.where(self.undefined, numpy.nan, result)
        return store(to_ir(reshape_to(move_axis(result, -1, 0), *leading, *self.shape)), out)


def _median_rule(function: Any, skips_nan: bool) -> None:
    name = function.__name__

    @rule(function, uses=[f"np.{name}(a2)", f"np.{name}(f3, (0, 2), keepdims=True)", f"np.{name}(d2, axis=0)"])
    def median(
        a: Array, axis: Static = None, out: object = None, overwrite_input: bool = False, keepdims: bool = False
    ) -> object:
        del overwrite_input  # it permits a change and promises none
        lanes = _Lanes(a, axis, keepdims, skips_nan)
        working = inexact_dtype(a.dtype)
        middles = lanes.ranked_pair(np.atleast_1d((lanes.count - 1) // 2), np.atleast_1d(lanes.count // 2))
        low, high = (asarray(middle, working) for middle in middles)
        middle = np.where(lanes.count % 2 == 1, low, (low + high) / 2)
        return lanes.finished(asarray(middle, inexact_dtype(a.dtype, numpy.float16)), (), out)


def _position(method: str, count: Any, q: Any) -> Any:
    """Where a quantile lies among the sorted elements."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return count * q + (alpha + q * (1 - alpha - beta)) - 1
    if method in ("inverted_cdf", "averaged_inverted_cdf"):
        return count * q - 1
    if method == "closest_observation":
        return count * q - 1 - 0.5
    return (count - 1) * q


def _quantiles(lanes: _Lanes, q: Any, method: str, dtype: Any) -> Any:
    count = asarray(lanes.count, inexact_dtype(q.dtype, numpy.float16))
    position = _position(method, count, q)
    if method in _ROUNDINGS or q.dtype.kind != "f" and method == "linear":
        return lanes.ranked(_ROUNDINGS.get(method, np.rint)(position))
    below = np.floor(position)
    weight = position - below
    if method == "inverted_cdf":
        return lanes.ranked(below + (weight != 0))
    if method == "closest_observation":
        return lanes.ranked(below + ((weight != 0) | (below % 2 != 1)))
    if method == "midpoint":
        weight = np.where(weight == 0, 0.0, 0.5)
    elif method == "averaged_inverted_cdf":
        weight = np.where(weight == 0, 0.5, 1.0)
    low, high = lanes.ranked_pair(below, below + 1)
    gap = high - low
    return np.where(weight >= 0.5, high - gap * asarray(1 - weight, dtype), low + gap * asarray(weight, dtype))


def _weighted(a: Array, q: Any, weights: Array) -> Any:
    """The least element at which the share of the weight so far reaches q."""
    equal_size(a.dims[0], weights.dims[0], message="the weights must have the array's shape")
    order = np.argsort(a, kind="stable")
    running = np.cumsum(take_along(weights, order), dtype=FLOAT)
    require(
        (weights >= 0) & np.isfinite(weights) & (running[-1] > 0), "weights must be finite, and not negative or all 0"
    )
    reached = asarray(running / running[-1], q.dtype if q.dtype.kind == "f" else FLOAT)
    places = np.searchsorted(np.where(reached == 0, -1, reached), q)
    return take_along(a, take_along(order, np.minimum(places, a.size - 1)))


def _result_dtype(function: Callable[..., Any], a: Array, q: object, method: str) -> Any:
    zero = dtype_of(q).type(0)
    probe = zero.item() if is_python_scalar(q) else numpy.zeros((1,) * asarray(q).ndim, zero.dtype)
    try:
        return function(numpy.ones(2, a.dtype), probe, method=method).dtype
    except TypeError as error:
        raise TypeError(str(error)) from None


def _quantile_rule(function: Any, whole: int, skips_nan: bool) -> None:
    name = function.__name__
    methods = ["midpoint", "nearest", "hazen"] if skips_nan else ["inverted_cdf", "closest_observation", "higher"]
    uses = [f"np.{name}(d2, {0.3 * whole})", f"np.{name}(np.pad(d2, 1), t1_ * {whole}, axis=0, keepdims=True)"]
    uses += [f"np.{name}(np.pad(u1, 1), [0, {0.25 * whole}, {whole}], method={method!r})" for method in methods]
    if not skips_nan:
        uses.append(f"np.{name}(d1, [0, {0.4 * whole}], weights=p1, method='inverted_cdf')")
    else:
        uses.append(f"np.{name}(np.where(b2, d2, np.nan), {0.6 * whole}, axis=1)")

    @rule(function, uses=uses, limits="`weights` only for a vector; an empty array with several quantiles is an error")
    def quantile(
        a: Array,
        q: Any,
        axis: Static = None,
        out: object = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Array | None = None,
    ) -> object:
        del overwrite_input  # it permits a change and promises none
        dtype = _result_dtype(function, a, q, method)
        shares = asarray(q) if whole == 1 else asarray(np.true_divide(q, whole))
        require((shares >= 0) & (shares <= 1), f"{name}s must be in the range [0, {whole}]")
        lanes = _Lanes(a, axis, keepdims, skips_nan)
        if not skips_nan or dtype.kind != "f" or shares.ndim:
            require(lanes.size > 0, f"an empty array has no {name}", IndexError)
        if weights is None:
            result = _quantiles(lanes, reshape_to(shares, shares.size), method, dtype)
        elif method != "inverted_cdf":
            raise ValueError("only method 'inverted_cdf' supports weights")
        elif skips_nan or a.ndim != 1 or weights.ndim != 1:
            raise NotImplementedError("`weights` for anything but a vector without NaN")
        else:
            result = _weighted(a, reshape_to(shares, shares.size), weights)
        return lanes.finished(asarray(result, dtype), shares.shape, out)


_median_rule(numpy.median, skips_nan=False)
_median_rule(numpy.nanmedian, skips_nan=True)
_quantile_rule(numpy.quantile, 1, skips_nan=False)
_quantile_rule(numpy.nanquantile, 1, skips_nan=True)
_quantile_rule(numpy.percentile, 100, skips_nan=False)
_quantile_rule(numpy.nanpercentile, 100, skips_nan=True)
