"""Norms of vectors and matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy

from np2tf.ruleapi import Array, Static, asarray, np, rule
from np2tf.ruleapi.toolkit import inexact_dtype, reshape_to


def _squares(x: Array) -> Any:
    return np.real(x) ** 2 + np.imag(x) ** 2 if x.dtype.kind == "c" else x * x


def _vector_norm(x: Array, order: Any, axes: Any) -> Any:
    if order is None or order == 2:
        return np.sqrt(np.sum(_squares(x), axes))
    if isinstance(order, str):
        raise ValueError(f"invalid norm order {order!r} for vectors")
    size = np.abs(x)
    if order == 0:
        return np.sum(asarray(x != 0, size.dtype), axes)
    if order in (math.inf, -math.inf):
        return np.max(size, axes, initial=0) if order > 0 else np.min(size, axes)
    return np.sum(size, axes) if order == 1 else np.sum(size ** float(order), axes) ** (1 / float(order))


def _matrix_norm(x: Array, order: Any, axes: tuple[int, ...]) -> Any:
    if order in (None, "fro", "f"):
        return _vector_norm(x, 2, axes)
    x = np.moveaxis(x, axes, (-2, -1))
    if order in (2, -2, "nuc"):
        candidates = np.linalg.svd(x, compute_uv=False)
    elif order in (1, -1, math.inf, -math.inf):
        candidates = np.sum(np.abs(x), -2 if abs(order) == 1 else -1)
    else:
        raise ValueError("invalid norm order for matrices")
    return _vector_norm(candidates, 1 if order == "nuc" else order * math.inf, -1)


def _norm(x: Array, order: object, axis: Any, keepdims: bool, of_matrices: bool) -> Any:
    axes = tuple(range(x.ndim)) if axis is None else numpy.lib.array_utils.normalize_axis_tuple(axis, x.ndim)
    x = asarray(x, inexact_dtype(x.dtype, numpy.float16))
    result = (_matrix_norm if of_matrices else _vector_norm)(x, order, axes)
    return reshape_to(result, *(1 if own in axes else size for own, size in enumerate(x.shape))) if keepdims else result


@rule(
    numpy.linalg.norm,
    uses=[
        "np.linalg.norm(d3)",
        "np.linalg.norm(u2, axis=1, keepdims=True)",
        "np.linalg.norm(c1, 3)",
        "np.linalg.norm(d2, np.inf)",
        "np.linalg.norm(m2, 2)",
    ],
)
def norm(x: Array, ord: Static = None, axis: Static = None, keepdims: bool = False) -> object:
    count = x.ndim if axis is None else numpy.size(axis)
    if count not in (1, 2) and not (axis is None and ord is None):
        raise ValueError("improper number of dimensions to norm")
    return _norm(x, ord, axis, keepdims, of_matrices=count == 2)


@rule(numpy.linalg.vector_norm, uses="np.linalg.vector_norm(d3, axis=(0, 2), ord=1)")
def vector_norm(x: Array, /, *, axis: Static = None, keepdims: bool = False, ord: Static = 2) -> object:
    return _norm(x, ord, axis, keepdims, of_matrices=False)


@rule(numpy.linalg.matrix_norm, uses="np.linalg.matrix_norm(d3, ord=1, keepdims=True)")
def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: Static = "fro") -> object:
    return _norm(x, ord, (-2, -1), keepdims, of_matrices=True)
