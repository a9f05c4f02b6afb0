"""Distances from scipy.spatial, and the matrix functions of scipy.linalg that go with rotations."""

from __future__ import annotations

import math
from typing import Any

import numpy
import scipy.linalg
from scipy.spatial import distance, distance_matrix

from np2tf.ruleapi import FLOAT, INT, Array, Static, asarray, call, equal_size, np, ops, require, rule
from np2tf.ruleapi.toolkit import index_range, inexact_dtype, larger_size, pad_along, run_kernel, take_along
from np2tf_rules.numpy import linalg, norms

_EXPM = ops.Kernel("tf.linalg.expm({0})", core=2, can_fail=True)
_ORDERS = {"euclidean": 2, "cityblock": 1, "chebyshev": math.inf}
_METRICS = f"metrics {', '.join(_ORDERS)}, sqeuclidean, minkowski, cosine, correlation and hamming"


def _between(u: Any, v: Any, metric: str, p: float = 2) -> Any:
    """Along the last axis."""
    if metric in _ORDERS or metric == "minkowski":
        return np.linalg.norm(u - v, _ORDERS.get(metric, p), -1)
    if metric == "sqeuclidean":
        return np.sum((u - v) ** 2, -1)
    if metric == "hamming":
        return np.mean(u != v, -1)
    if metric not in ("cosine", "correlation"):
        raise NotImplementedError(f"metric {metric!r}")
    if metric == "correlation":
        u, v = u - np.mean(u, -1, keepdims=True), v - np.mean(v, -1, keepdims=True)
    return 1 - np.clip(np.vecdot(u, v) / np.sqrt(np.vecdot(u, u) * np.vecdot(v, v)), -1, 1)


@rule(
    distance.cdist,
    uses=[
        f"scipy.spatial.distance.cdist(d2, t2[:2] + 1, {metric!r})" for metric in ("euclidean", "cityblock", "cosine")
    ],
    limits=_METRICS,
)
def cdist(XA: Array, XB: Array, metric: str = "euclidean", *, p: float = 2) -> Any:
    if XA.ndim != 2 or XB.ndim != 2:
        raise ValueError("XA and XB must be 2-dimensional arrays")
    equal_size(XA.dims[1], XB.dims[1], message="XA and XB must have the same number of columns")
    return _between(asarray(XA, FLOAT)[:, None], asarray(XB, FLOAT)[None], metric, p)


@rule(distance_matrix, uses="scipy.spatial.distance_matrix(t2, t2b, 1)")
def all_distances(x: Array, y: Array, p: float = 2) -> object:
    return cdist(x, y, "minkowski", p=p)


@rule(distance.pdist, uses="scipy.spatial.distance.pdist(d2, 'sqeuclidean')", limits=_METRICS)
def pdist(X: Array, metric: str = "euclidean", *, p: float = 2) -> object:
    return cdist(X, X, metric, p=p)[np.triu_indices(X.shape[0], 1)]


@rule(distance.squareform, uses="scipy.spatial.distance.squareform(scipy.spatial.distance.pdist(d2))")
def squareform(X: Array, *, checks: bool = True) -> object:
    if X.ndim == 2:
        if checks:
            require(
                np.all(X == X.T) & np.all(np.diagonal(X) == 0), "the matrix must be symmetric, with a zero diagonal"
            )
        return X[np.triu_indices(X.shape[0], 1)]
    size = larger_size(asarray(np.ceil(np.sqrt(2 * X.size)), INT), 1)
    require(size * (size - 1) == 2 * X.size, "incompatible vector size")
    low, high = (extreme(index_range(size)[:, None], index_range(size)) for extreme in (np.minimum, np.maximum))
    return take_along(pad_along(X, 1, 0), np.where(low == high, 0, low * size - low * (low + 1) // 2 + high - low))


def _pair_rule(metric: str) -> None:
    real = getattr(distance, metric)
    gives_python_float = type(real([1.0], [2.0])) is float  # as `euclidean` does before SciPy 1.18

    @rule(real, uses=f"scipy.spatial.distance.{metric}(t1 + 1, t1b + 1)", limits="float64; no `w`")
    def between(u: Array, v: Array) -> object:
        if u.ndim != 1 or v.ndim != 1 or numpy.result_type(u.dtype, v.dtype) != FLOAT:
            raise NotImplementedError("only vectors of float64")
        if metric == "chebyshev":
            require(u.size > 0, "an empty vector has no largest difference")
        return call(float, _between(u, v, metric)) if gives_python_float else _between(u, v, metric)


for _metric in (*_ORDERS, "cosine"):
    _pair_rule(_metric)


@rule(scipy.linalg.expm, uses="scipy.linalg.expm(m2 / 4)")
def expm(A: Array) -> Array:
    return asarray(
        run_kernel(_EXPM, [asarray(A, inexact_dtype(A.dtype, FLOAT))], inexact_dtype(A.dtype, FLOAT), A.shape),
        inexact_dtype(A.dtype),
    )


def _finite(a: Array) -> Array:
    require(np.isfinite(a), "array must not contain infs or NaNs")
    return a


@rule(scipy.linalg.norm, uses="scipy.linalg.norm(t2, axis=1)")
def norm(a: Array, ord: Static = None, axis: Static = None, keepdims: bool = False) -> object:
    result = norms.norm(_finite(a), ord, axis, keepdims)
    is_blas = a.ndim == 1 and a.dtype.char in "fdFD" and ord in (None, 2) and axis is None and not keepdims
    return call(float, result) if is_blas else result


@rule(scipy.linalg.inv, uses="scipy.linalg.inv(m2)")
def inv(a: Array) -> object:
    return linalg.inv(_finite(a))


@rule(scipy.linalg.solve, uses="scipy.linalg.solve(m2, m2b[0])", limits="no options")
def solve(a: Array, b: Array) -> Any:
    return linalg.solve(_finite(a), _finite(b))


@rule(scipy.linalg.toeplitz, uses=["scipy.linalg.toeplitz(d1)", "scipy.linalg.toeplitz(d1, k1_)"])
def toeplitz(c: Array, r: Array | None = None) -> Any:
    r = np.conj(c) if r is None else r
    if c.ndim != 1 or r.ndim != 1:
        raise NotImplementedError("stacks of vectors")
    return np.concatenate([c[::-1], r[1:]])[c.size - 1 - index_range(c.size)[:, None] + index_range(r.size)]


@rule(scipy.linalg.solve_toeplitz, uses="scipy.linalg.solve_toeplitz(m2[0], m2b[0])")
def solve_toeplitz(c_or_cr: Any, b: Array) -> object:
    matrix = toeplitz(*map(asarray, c_or_cr if isinstance(c_or_cr, tuple) else (c_or_cr,)))
    return solve(asarray(matrix, inexact_dtype(matrix.dtype, FLOAT)), b)
