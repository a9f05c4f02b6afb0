"""Questions about an array's type and size, which need none of its elements."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from np2tf.ruleapi import (
    STRING,
    Array,
    Kind,
    Static,
    asarray,
    dtype_of,
    is_python_scalar,
    is_scalar,
    lists,
    ops,
    python_int,
    rule,
    to_ir,
    wrap,
)
from np2tf_rules.numpy.arranging import flat
from np2tf_rules.numpy.selecting import flat_view, put_flat


@rule(numpy.shape, uses="np.shape([a2, a2])")
def shape(a: Array) -> Any:
    return a.shape


@rule(numpy.ndim, uses="np.ndim(a2) + np.ndim(x0)")
def ndim(a: Array) -> object:
    return a.ndim


@rule(numpy.size, uses=["np.size(a3)", "np.size(a2, -1)"])
def size(a: Array, axis: Static = None) -> Any:
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    return python_int(ops.product([a.dims[position] for position in axes]))


@rule(numpy.ndarray.itemsize, uses="a1.itemsize")
def itemsize(self: Array) -> Any:
    if self.dtype == STRING:
        raise NotImplementedError("the width of an array of strings")
    return self.dtype.itemsize


@rule(numpy.ndarray.nbytes, uses="a2.nbytes")
def nbytes(self: Array) -> object:
    return self.size * itemsize(self)


@rule(numpy.isscalar, uses="np.isscalar(x0), np.isscalar(a0), np.isscalar(a1), np.isscalar([x0])")
def isscalar(element: object) -> object:
    return is_scalar(element) or numpy.isscalar(element)


@rule(numpy.iterable, uses="np.iterable(x0), np.iterable(a1), np.iterable([x0])")
def iterable(y: object) -> object:
    return y.ndim > 0 if isinstance(y, Array) else lists.is_sequence(y) or numpy.iterable(y)


def _probe(value: object) -> Any:
    """A constant of the same type."""
    if not isinstance(value, Array):
        return numpy.zeros(1, dtype_of(value)) if lists.is_sequence(value) else value
    return value.dtype.type(0).item() if is_python_scalar(value) else numpy.zeros([1] * value.ndim, value.dtype)


def _by_type(function: Any, use: str) -> None:
    @rule(function, uses=use)
    def ask(*args: Any, **kwargs: Any) -> object:
        return function(*map(_probe, args), **{name: _probe(value) for name, value in kwargs.items()})


_by_type(numpy.result_type, "np.ones(1, np.result_type(a1, x0, np.int8))")
_by_type(numpy.common_type, "np.ones(1, np.common_type(n1, f2))")
_by_type(numpy.can_cast, "np.can_cast(a1, np.float32)")
_by_type(numpy.iscomplexobj, "np.iscomplexobj(c1), np.iscomplexobj(a1)")
_by_type(numpy.isrealobj, "np.isrealobj(c1), np.isrealobj([x0])")


class Flat(Array):
    """`array.flat`: a view of all the elements in a row, but indexing it copies, and assigned values repeat."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return wrap(found.ir) if isinstance(found, Array) and found.kind is Kind.ARRAY else found

    def __setitem__(self, key: object, value: object) -> None:
        if not asarray(value).ndim:
            super().__setitem__(key, value)
        else:
            put_flat(self, flat(to_ir(wrap(ops.iota(self.dims[0]))[key])), value)


@rule(numpy.ndarray.flat, uses=["a2.T.flat[k0]", "a2.flat[::2]"], limits="it is not an iterator: no `next`", view=True)
def flat_(self: Array) -> Array:
    row = flat_view(self)
    return Flat(row.ir, row.kind, row.cell, row.steps)
