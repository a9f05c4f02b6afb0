"""Choices, shuffles and permutations."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, Array, decided, np, require
from np2tf_rules.numpy.random.generators import Constants, method
from np2tf_rules.numpy.random.objects import ObjectArray, object_items
from np2tf_rules.numpy.random.sources import Source
from np2tf_rules.numpy.random.values import (
    as_array,
    finished,
    item_at,
    length,
    numbers,
    python_scalar,
    reorder,
    shape_for,
)


def _probabilities(p: object, population: object) -> Any:
    given = numbers(p)
    if given.ndim != 1:
        raise ValueError("p must be 1-dimensional")
    require(given.shape[0] == population, "a and p must have the same size")
    slack = numpy.finfo(given.dtype if given.dtype.kind == "f" else FLOAT).eps ** 0.5
    p = numbers(given, FLOAT)
    require(p >= 0, "probabilities are negative or NaN")
    require(abs(np.sum(p) - 1) <= FLOAT.type(slack), "probabilities do not sum to 1")
    return p


def _positions(source: Source, population: Any, size: Any, replace: bool, p: object, shuffle: bool) -> Any:
    if isinstance(source, Constants):
        return numbers(source.real("choice", population, size, replace, p, **({} if shuffle else {"shuffle": False})))
    shape, possible = shape_for(size), population > 0
    for extent in shape:
        possible = possible | (extent == 0)
    require(possible, "cannot choose from an empty population")
    return source.choice(population, shape, replace, None if p is None else _probabilities(p, population))


@method("choice", picks=True, limits="strings and objects: one, or a 1-D array to loop over, index or search")
def choice(
    source: Source,
    a: object,
    size: object = None,
    replace: bool = True,
    p: object = None,
    axis: int = 0,
    shuffle: bool = True,
) -> Any:
    """Without `shuffle` NumPy promises no order, so a random one will do."""
    if (items := object_items(a)) is not None:
        positions = _positions(source, len(items), size, replace, p, shuffle)
        return item_at(items, positions) if size is None else ObjectArray.of(items, positions)
    a = numbers(a)
    if not a.ndim:
        if a.dtype.kind not in "iu":
            raise ValueError("a must be a sequence or an integer")
        return finished(_positions(source, python_scalar(a), size, replace, p, shuffle), size)
    if source.legacy and a.ndim > 1:
        raise ValueError("a must be 1-dimensional")
    chosen = np.take(a, _positions(source, a.shape[axis], size, replace, p, shuffle), axis=axis)
    return chosen if size is None else as_array(chosen)


@method("permutation", picks=True)
def permutation(source: Source, x: object, axis: int = 0) -> Any:
    if (items := object_items(x)) is not None:
        return ObjectArray.of(items, source.permutation(len(items)))
    x = numbers(x)
    if x.ndim:
        return np.take(x, source.permutation(x.shape[axis]), axis=axis)
    if x.dtype.kind not in "iu":
        raise IndexError("x must be an integer or at least 1-dimensional")
    return source.permutation(python_scalar(np.maximum(x, 0)))


@method("shuffle", picks=True, raw=True)
def shuffle(source: Source, x: object, axis: int = 0) -> None:
    x = decided(x)
    if isinstance(x, (Array, numpy.ndarray)):
        if not x.ndim:
            raise TypeError("len() of unsized object")
        x[...] = permutation(source, x, axis)
    elif axis:
        raise NotImplementedError("`axis` is for arrays only")
    else:
        reorder(x, source.permutation(length(x)))


@method("permuted")
def permuted(source: Source, x: object, *, axis: int | None = None, out: Any = None) -> Any:
    x = as_array(x)
    if axis is None:
        result = np.reshape(permutation(source, np.ravel(x)), x.shape)
    else:
        result = np.take_along_axis(x, np.argsort(source.uniform(x.shape), axis=axis, kind="stable"), axis=axis)
    if out is None:
        return result
    out[...] = result
    return out
