"""Distributions of vectors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, INT, np, require
from np2tf_rules.numpy.random.continuous import not_negative, positive
from np2tf_rules.numpy.random.discrete import count, good_ones, probability
from np2tf_rules.numpy.random.generators import method
from np2tf_rules.numpy.random.sources import LOG_GAMMA, Source
from np2tf_rules.numpy.random.values import Shape, floats, numbers, shape_for


@method("dirichlet")
def dirichlet(source: Source, alpha: object, size: object = None) -> Any:
    alpha = (positive if source.legacy else not_negative)(alpha, "alpha")
    if alpha.ndim != 1:
        raise ValueError("alpha must be 1-dimensional")
    logs = source.sample(LOG_GAMMA, (*shape_for(size), alpha.shape[0]), alpha)
    weights = np.exp(logs - np.maximum(np.max(logs, axis=-1, keepdims=True), -1e300))
    return weights / np.maximum(np.sum(weights, axis=-1, keepdims=True), 1)


def _dealt(total: object, weights: Any, shape: Shape, first_share: Callable[..., Any]) -> Any:
    """Share out a total among the classes on the last axis by halving them, so that 1000 classes take 10 draws."""
    lead, classes = weights.shape[:-1], int(weights.shape[-1])
    levels = (classes - 1).bit_length()
    weights = np.concatenate([weights, np.zeros((*lead, 2**levels - classes), weights.dtype)], axis=-1)
    counts = np.broadcast_to(total, shape)[..., None]
    for level in range(levels):
        halves = np.sum(np.reshape(weights, (*lead, 2**level, 2, 2 ** (levels - level - 1))), axis=-1)
        first = first_share(counts, halves[..., 0], halves[..., 1], (*shape, 2**level))
        counts = np.reshape(np.stack([first, counts - first], axis=-1), (*shape, 2 ** (level + 1)))
    return np.copy(counts[..., :classes])


@method("multinomial", limits="the number of classes must be a constant")
def multinomial(source: Source, n: object, pvals: object, size: object = None) -> Any:
    n, pvals = count(n, "n"), probability(pvals, "pvals")
    if not pvals.ndim or (source.legacy and (n.ndim or pvals.ndim > 1)):
        raise TypeError("pvals must be a sequence, and n an integer")
    others = np.sum(pvals[..., :-1], axis=-1, keepdims=True)
    require(others <= 1 + 1e-12, "sum(pvals[:-1]) > 1.0")
    weights = np.concatenate([pvals[..., :-1], np.maximum(1 - others, 0)], axis=-1)

    def first_share(total: Any, first: Any, second: Any, shape: Shape) -> Any:
        return source.binomial(total, first / np.maximum(first + second, 1e-300), shape)

    return _dealt(n, weights, shape_for(size, n, pvals[..., 0]), first_share)


@method("multivariate_hypergeometric", limits="the number of colors must be a constant")
def multivariate_hypergeometric(
    source: Source, colors: object, nsample: object, size: object = None, method: str = "marginals"
) -> Any:
    """Both of NumPy's methods have the same distribution."""
    colors, nsample = count(colors, "colors"), count(nsample, "nsample")
    if colors.ndim != 1 or nsample.ndim or method not in ("marginals", "count"):
        raise ValueError("colors must be 1-dimensional, nsample an integer, and method 'count' or 'marginals'")
    require(nsample <= np.sum(colors), "nsample > sum(colors)")
    return _dealt(
        nsample, numbers(colors, INT), shape_for(size), lambda n, a, b, shape: good_ones(source, a, b, n, shape)
    )


@method("multivariate_normal", limits="no warning for a covariance that is not positive semidefinite")
def multivariate_normal(
    source: Source,
    mean: object,
    cov: object,
    size: object = None,
    check_valid: str = "warn",
    tol: float = 1e-8,
    *,
    method: str = "svd",
) -> Any:
    """All of NumPy's methods have the same distribution."""
    mean, cov = floats(mean, cov)
    if mean.ndim != 1 or cov.ndim != 2:
        raise ValueError("mean must be 1-dimensional and cov 2-dimensional")
    require((cov.shape[0] == mean.shape[0]) & (cov.shape[1] == mean.shape[0]), "cov must be square, as long as mean")
    variances, axes = np.linalg.eigh(cov)
    if check_valid == "raise":
        require(variances >= -tol, "covariance is not symmetric positive-semidefinite")
    if method == "cholesky":
        require(variances > 0, "matrix is not positive definite", numpy.linalg.LinAlgError)
    # The symmetric root does not depend on the signs of the axes. What is only rounding has no root worth taking.
    sizes = abs(variances)
    root = axes * np.sqrt(np.where(sizes > 8 * numpy.finfo(FLOAT).eps * np.sum(sizes), sizes, 0)) @ axes.T
    return mean + source.normal((*shape_for(size), mean.shape[0])) @ root
