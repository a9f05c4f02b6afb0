"""Histograms, covariances and correlations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy

from np2tf.ruleapi import (
    FLOAT,
    INT,
    Array,
    Static,
    alike,
    asarray,
    checked_dtype,
    lists,
    np,
    ops,
    python_int,
    require,
    result_type,
    rule,
    to_ir,
    to_size,
    wrap,
)
from np2tf.ruleapi.toolkit import (
    PaddingKernel,
    align_to_axis,
    broadcast_sizes,
    fit_along,
    index_range,
    inexact_dtype,
    larger_size,
    reshape_to,
    run_kernel,
    slice_along,
    take_along,
)
from np2tf_rules.numpy import sliding_kernels
from np2tf_rules.numpy.bin_widths import estimated_count
from np2tf_rules.numpy.differences import diff

_COUNT = PaddingKernel("{_count}({0}, {shape})", (sliding_kernels._count,), cost=4)
_LIMITS = "not the estimators `doane` and `stone`"


def _outer_edges(a: Array, limits: object) -> tuple[Any, Any]:
    if limits is None:
        some = fit_along(a, larger_size(a.size, 1))
        first, last = np.min(some), np.where(a.size > 0, np.max(some), a.dtype.type(1))[()]
    else:
        first, last = lists.items(limits)
        require(first <= last, "max must be larger than min in range parameter")
    require(np.isfinite(first) & np.isfinite(last), "the histogram's range is not finite")
    dtype = inexact_dtype(result_type(first, last), numpy.float16)
    widening = asarray((first == last) * 0.5, dtype)
    return asarray(first, dtype) - widening, asarray(last, dtype) + widening


def _edges(a: Array, bins: object, limits: object, in_own_dtype: bool) -> tuple[Array, bool]:
    """Also whether they are evenly spaced."""
    if isinstance(bins, str):
        if not in_own_dtype:
            raise TypeError("only a histogram of one variable takes an estimator")
        first, last = _outer_edges(a, limits)
        bins = estimated_count(bins, a if limits is None else a[(a >= first) & (a <= last)], first, last)
    if asarray(bins).ndim:
        edges = asarray(bins)
        if edges.ndim != 1:
            raise ValueError("`bins` must be 1d, when an array")
        require(edges[:-1] <= edges[1:], "`bins` must increase monotonically, when an array")
        return edges, False
    count = python_int(to_size(bins))
    require(count >= 1, "`bins` must be positive, when an integer")
    edges = np.linspace(*_outer_edges(a, limits), larger_size(count, 1) + 1)
    if in_own_dtype:
        edges = asarray(
            edges, inexact_dtype(result_type(a, *([] if limits is None else lists.items(limits))), numpy.float16)
        )
        require(edges[:-1] < edges[1:], "too many bins for data range")
    return edges, True


def _bin_of(a: Array, edges: Array, even: bool) -> tuple[Any, Any]:
    """Each element's bin, and whether it is in any."""
    dtype, count = numpy.result_type(a.dtype, edges.dtype), edges.size - 1
    a, edges = asarray(a, dtype), asarray(edges, dtype)
    inside = (a >= edges[0]) & (a <= edges[-1])
    if even:  # rounding can put an element one bin out, which the edges then correct
        scaled = (asarray(a, FLOAT) - edges[0]) * (count / (asarray(edges[-1], FLOAT) - edges[0]))
        near = np.clip(asarray(np.where(inside, scaled, 0), INT), 0, count - 1)
        found = near - (a < take_along(edges, near)) + (a >= take_along(edges, near + 1))
    else:
        found = wrap(ops.searchsorted(edges.ir, a.ir, "right")) - 1
    return np.minimum(found, count - 1), inside


def _totals(places: Any, inside: object, count: Any, weights: Array | None) -> Array:
    """What falls outside goes to a spare bin, which is cheaper than leaving it out."""
    slots = np.where(inside, asarray(places, numpy.int32) + 1, 0)
    if weights is None:
        return slice_along(run_kernel(_COUNT, [slots], INT, [count + 1]), 1, count)
    dtype = numpy.promote_types(weights.dtype, FLOAT) if weights.dtype.kind in "fc" else weights.dtype  # as NumPy adds
    empty, amounts = to_ir(broadcast_sizes(dtype.type(0), count + 1)), alike([to_ir(weights, dtype), to_ir(places)])[0]
    return asarray(slice_along(ops.scatter(empty, [to_ir(slots, INT)], amounts, "add"), 1, count), weights.dtype)


def _flat(a: Array, weights: Array | None) -> tuple[Array, Array | None]:
    if weights is not None:
        weights = reshape_to(alike([weights.ir, a.ir])[0], a.size)
    return asarray(reshape_to(a, a.size), numpy.uint8 if a.dtype.kind == "b" else None), weights


@rule(
    numpy.histogram_bin_edges,
    uses=[
        "np.histogram_bin_edges(d2, j0 + 1)",
        "np.histogram_bin_edges(u2, 'auto')",
        "np.histogram_bin_edges(s2, 'sqrt', (1, 3))",
        *(f"np.histogram_bin_edges(p2, {name!r})" for name in ("fd", "rice", "scott", "sturges")),
    ],
    limits=_LIMITS,
)
def histogram_bin_edges(a: Array, bins: object = 10, range: object = None, weights: Array | None = None) -> Array:
    return _edges(_flat(a, weights)[0], bins, range, in_own_dtype=True)[0]


@rule(
    numpy.histogram,
    uses=[
        "np.histogram(u2, 256, (0, 256))",
        "np.histogram(k1, 4, density=True)",
        "np.histogram(d1, [-2, 0, 0.5, 3], weights=d1b)",
        "np.histogram(t1, j0 + 1, range=[0, 1])",
    ],
    limits=_LIMITS,
)
def histogram(
    a: Array, bins: object = 10, range: object = None, density: Static = None, weights: Array | None = None
) -> object:
    a, weights = _flat(a, weights)
    edges, even = _edges(a, bins, range, in_own_dtype=True)
    if a.dtype == numpy.uint8 and weights is None:  # count the levels, and then there are only 256 to place
        a, weights = index_range(256), _totals(a, True, 256, None)
    totals = _totals(*_bin_of(a, edges, even), edges.size - 1, weights)
    return totals / asarray(diff(edges), FLOAT) / np.sum(totals) if density else totals, edges


def _grid(
    columns: Sequence[Array], bins: object, limits: object, density: object, weights: Array | None
) -> tuple[Any, Any]:
    is_one = not lists.is_sequence(bins) and not asarray(bins).ndim
    bins = [bins] * len(columns) if is_one else lists.items(bins)
    limits = [None] * len(columns) if limits is None else lists.items(limits)
    if not len(bins) == len(limits) == len(columns):
        raise ValueError("`bins` and `range` must have one entry for each dimension of the sample")
    places: Any = 0
    inside: Any = True
    edges: list[Array] = []
    for column, own_bins, own_limits in zip(columns, bins, limits):
        own, even = _edges(column, own_bins, own_limits, in_own_dtype=False)
        found, within = _bin_of(column, own, even)
        places, inside, edges = places * (own.size - 1) + found, inside & within, [*edges, own]
    shape = [own.size - 1 for own in edges]
    totals = _totals(places, inside, math.prod(shape), None if weights is None else asarray(weights, FLOAT))
    totals = asarray(reshape_to(totals, *shape), FLOAT)
    if density:
        widths = (align_to_axis(diff(own), axis, len(edges)) for axis, own in enumerate(edges))
        totals = totals / np.sum(totals) / math.prod(widths)
    return totals, edges


@rule(numpy.histogramdd, uses="np.histogramdd(np.stack([k1, s1, k1b], 1), (2, 4, 2), density=True)", limits=_LIMITS)
def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Static = None, weights: Array | None = None
) -> object:
    is_table = isinstance(sample, Array) and sample.ndim == 2
    return _grid(list(sample.T if is_table else np.atleast_2d(sample)), bins, range, density, weights)


@rule(
    numpy.histogram2d,
    uses=["np.histogram2d(k1, s1, 4)", "np.histogram2d(d1, t1, [3, [0, 0.5, 1]], [[-2, 2], [0, 1]], weights=d1b)"],
    limits=_LIMITS,
)
def histogram2d(
    x: Array, y: Array, bins: Any = 10, range: object = None, density: Static = None, weights: Array | None = None
) -> object:
    if (lists.is_sequence(bins) or asarray(bins).ndim) and len(bins) != 2:
        bins = [bins, bins]
    totals, edges = _grid(list(np.stack([x, y])), bins, range, density, weights)
    return totals, *edges


def _variables(m: Array, y: Array | None, rowvar: bool, dtype: object) -> Array:
    """One row for each."""
    given = [m] if y is None else [m, y]
    if any(x.ndim > 2 for x in given):
        raise ValueError("the data has more than 2 dimensions")
    dtype = numpy.result_type(FLOAT, *(x.dtype for x in given)) if dtype is None else checked_dtype(dtype)
    rows = [x.T if not rowvar and x.ndim == 2 and (x is m or x.dims[0] != 1) else np.atleast_2d(x) for x in given]
    return asarray(np.concatenate(rows) if len(rows) > 1 else rows[0], dtype)


def _covariances(data: Array, ddof: Any, fweights: Array | None = None, aweights: Array | None = None) -> Array:
    given = [asarray(own, FLOAT) for own in (fweights, aweights) if own is not None]
    if given:
        weights: Any = math.prod(given)
        require(weights >= 0, "weights cannot be negative")
        total = np.sum(weights)
        require(total != 0, "weights sum to zero, so they cannot be normalized", ZeroDivisionError)
        centred = data - np.sum(data * weights, 1, keepdims=True) / total
        freedom = total - ddof * (1 if aweights is None else np.sum(weights * aweights) / total)
        weighted = centred * weights
    else:
        weighted = centred = data - np.mean(data, 1, keepdims=True)
        freedom = data.shape[1] - ddof
    products = centred @ (np.conj(weighted) if data.dtype.kind == "c" else weighted).T
    return asarray(products * np.true_divide(1, np.maximum(freedom, 0)), data.dtype)


def _squeezed(matrix: Array) -> Any:
    """One variable gives a scalar. A count that is only known at run time is taken to be more, and checked."""
    if matrix.dims[0] == 1:
        return matrix[0, 0]
    require(matrix.shape[0] != 1, "the covariance of one variable has another rank: give the input's shape")
    return matrix


_VARIABLES = "a number of variables that is only known at run time must not be 1"


@rule(
    numpy.cov,
    uses=["np.cov(d1)", "np.cov(d1, d1b, ddof=0, aweights=p1)", "np.cov(np.stack([u1, u1b], 1), rowvar=False)"],
    limits=_VARIABLES,
)
def cov(
    m: Array,
    y: Array | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: object = None,
    fweights: Array | None = None,
    aweights: Array | None = None,
    *,
    dtype: Static = None,
) -> Array:
    ddof = int(not bias) if ddof is None else ddof
    return asarray(_squeezed(_covariances(_variables(m, y, rowvar, dtype), ddof, fweights, aweights)))


@rule(numpy.corrcoef, uses=["np.corrcoef(k1, s1)", "np.corrcoef(m2, m2b)"], limits=_VARIABLES)
def corrcoef(x: Array, y: Array | None = None, rowvar: bool = True, *, dtype: Static = None) -> object:
    matrix = _covariances(_variables(x, y, rowvar, dtype), 1)
    deviations = np.sqrt(np.real(np.diagonal(matrix)))
    matrix = matrix / deviations[:, None] / deviations
    return _squeezed(matrix if matrix.dtype.kind == "c" else np.clip(matrix, -1, 1))
