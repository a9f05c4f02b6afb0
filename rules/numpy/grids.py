"""Grids, index arrays, and the objects that make them from subscripts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy

from np2tf.ruleapi import (
    BOOL,
    INT,
    Array,
    Static,
    Value,
    asarray,
    call,
    checked_dtype,
    dtype_of,
    equal_size,
    fresh,
    is_scalar,
    lists,
    np,
    ops,
    python_int,
    require,
    result_type,
    rule,
    to_ir,
    to_shape,
    to_size,
    wrap,
)
from np2tf_rules.numpy.arranging import as_indices, flat, not_negative, with_rank
from np2tf_rules.numpy.creation import step_count
from np2tf_rules.numpy.selecting import by_mode


def _open_mesh(vectors: Sequence[Value]) -> list[Value]:
    return [with_rank(ops.along(vector, axis, len(vectors)), len(vectors)) for axis, vector in enumerate(vectors)]


def _dense_mesh(vectors: Sequence[Value]) -> list[Value]:
    return [ops.broadcast(line, [vector.shape[0] for vector in vectors]) for line in _open_mesh(vectors)]


@rule(
    numpy.meshgrid,
    uses=["np.meshgrid(a1, n1_)", "np.meshgrid(a1, k1_, x0, indexing='ij', sparse=True)"],
    limits="`copy=False` gives read-only grids",
    view=True,
)
def meshgrid(*xi: Array, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> object:
    if indexing not in ("xy", "ij"):
        raise ValueError("valid values for `indexing` are 'xy' and 'ij'")
    order = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = (_open_mesh if sparse else _dense_mesh)([flat(xi[which].ir) for which in order])
    if copy:
        return tuple(fresh(grids[which]) for which in order)
    lines = [_on_own_axis(x, which, len(xi)) for x, which in zip(xi, order)]
    return lines if sparse else np.broadcast_arrays(*lines)


@rule(numpy.indices, uses=["np.indices((j0, 2), np.float32, sparse=True)", "np.indices(a2.shape)"], contiguous=True)
def indices(dimensions: object, dtype: Static = int, sparse: bool = False) -> Any:
    vectors = [ops.cast(ops.iota(size), checked_dtype(dtype)) for size in to_shape(dimensions)]
    if sparse:
        return tuple(map(wrap, _open_mesh(vectors)))
    return wrap(ops.stack(_dense_mesh(vectors))) if vectors else np.zeros(0, dtype)


@rule(numpy.fromfunction, uses="np.fromfunction(lambda r, c: r * x0 + c, a2.shape)", view=True)
def fromfunction(function: object, shape: object, *, dtype: Static = float, **kwargs: object) -> object:
    return call(function, *indices(shape, dtype), **kwargs)


@rule(
    numpy.fromiter, uses=["np.fromiter((v * 2 for v in k1), float)", "np.fromiter(k1, np.int8, count=j0)"], always=True
)
def fromiter(iter: object, dtype: Static, count: Any = -1) -> object:
    values = asarray(iter if lists.is_sequence(iter) else call(list, iter), dtype)
    if values.ndim != 1:
        raise ValueError("setting an array element with a sequence")
    require(count <= values.shape[0], "iterator too short")
    return values[: python_int(to_size(ops.select(to_ir(count < 0), values.dims[0], to_size(count))))]


def _on_own_axis(vector: Array, axis: int, ndim: int) -> Any:
    return vector.reshape([vector.size if other == axis else 1 for other in range(ndim)])


def _cross_index(given: object) -> Array:
    vector = asarray(given)
    if vector.ndim != 1:
        raise ValueError("cross index must be 1 dimensional")
    if vector.dims == (0,) and not isinstance(given, Array):
        return asarray(vector, INT)
    return fresh(ops.nonzero(vector.ir)) if vector.dtype == BOOL else vector


@rule(numpy.ix_, uses="np.ix_(k1, b1_, [0, 1])", view=True)
def ix_(*args: object) -> object:
    return tuple(_on_own_axis(_cross_index(given), axis, len(args)) for axis, given in enumerate(args))


@rule(type(numpy.s_).__getitem__, uses=["a2[np.s_[j0:, ::2]]", "a1[np.index_exp[:j0]]"], raw=True)
def index_expression(self: Any, item: Any) -> object:
    return (item,) if self.maketuple and not isinstance(item, tuple) else item


def _span(part: slice) -> tuple[Any, Any, Any, bool]:
    """A slice's start, stop and step. An imaginary step is a number of points, and comes as its magnitude."""
    start, step = (default if end is None else end for end, default in ((part.start, 0), (part.step, 1)))
    is_count = dtype_of(step).kind == "c"
    return start, part.stop, abs(step) if is_count else step, is_count


def _grid_line(part: slice, dtype: Any) -> Value:
    start, stop, step, is_count = _span(part)
    count = not_negative(to_ir(step, INT) if is_count else step_count(start, stop, step))
    if is_count:
        step = (stop - start) / python_int(to_size(ops.maximum(count - 1, 1)))
    return to_ir(wrap(ops.cast(ops.iota(count), dtype)) * step + start, dtype)


@rule(
    type(numpy.mgrid).__getitem__,
    uses=["np.mgrid[:j0, 1:3]", "np.ogrid[-j0 : j0 + 1, 0:t0:3j]", "np.mgrid[0 : 1 : j0 * 1j]", "np.ogrid[:j0:0.5]"],
    contiguous=True,
)
def grid(self: Any, key: object) -> object:
    parts = key if isinstance(key, tuple) else (key,)
    if not all(isinstance(part, slice) for part in parts):
        raise TypeError("a grid is made from slices")
    spans = list(map(_span, parts))
    if not isinstance(key, tuple) and not spans[0][3]:
        return np.arange(*spans[0][:3])
    dtype = result_type(*(end for span in spans for end in span[:3]))
    lines = [_grid_line(part, dtype) for part in parts]
    if not isinstance(key, tuple):
        return wrap(lines[0])
    return tuple(map(wrap, _open_mesh(lines))) if self.sparse else wrap(ops.stack(_dense_mesh(lines)))


def _piece(item: object, dtype: object, ndim: int, position: int) -> Any:
    """An item with axes of size 1 added: `position` says where among them its own go."""
    value = to_ir(item, dtype)
    added = max(ndim - value.ndim, 0)
    before = position if position >= 0 else position + added + 1
    if added and value.ndim and not 0 <= before <= added:
        raise ValueError("the directive names an axis that does not exist")
    before = min(max(before, 0), added)
    return wrap(ops.reshape(value, (*[1] * before, *value.shape, *[1] * (added - before))))


@rule(
    type(numpy.r_).__getitem__,
    uses=["np.r_[a1, 0, a1_]", "np.r_[:j0, 0:t0:3j]", "np.c_[a1, a2.T]", "np.r_['0,2', a1, a1]"],
    limits="not the matrix directives 'r' and 'c'",
)
def concatenator(self: Any, key: Any) -> object:
    items = list(key) if isinstance(key, tuple) else [key]
    axis, ndim, position = self.axis, self.ndmin, self.trans1d
    if items and isinstance(items[0], str):
        if (directive := items.pop(0)) in ("r", "c") or not items:
            raise NotImplementedError("matrices")
        numbers = [int(number) for number in directive.split(",")]
        axis, ndim, position = numbers + [axis, ndim, position][len(numbers) :]
    for place, item in enumerate(items):
        if isinstance(item, slice):
            start, stop, step, is_count = _span(item)
            items[place] = np.linspace(start, stop, to_ir(step, INT)) if is_count else np.arange(start, stop, step)
    dtype = result_type(*(item if is_scalar(item) else asarray(item) for item in items))
    return np.concatenate([_piece(item, dtype, ndim, position) for item in items], axis)


@rule(numpy.diag_indices, uses="np.diag_indices(j0, 3)")
def diag_indices(n: object, ndim: int = 2) -> Any:
    return (np.arange(n),) * ndim


@rule(numpy.diag_indices_from, uses="np.diag_indices_from(m2)")
def diag_indices_from(arr: Array) -> object:
    if arr.ndim < 2:
        raise ValueError("input array must be at least 2-d")
    return diag_indices(python_int(equal_size(*arr.dims)), arr.ndim)


@rule(numpy.tril_indices, uses="np.tril_indices(j0, k0, 3)")
def tril_indices(n: object, k: object = 0, m: object = None) -> Any:
    return np.nonzero(np.tri(n, m, k, bool))


@rule(numpy.triu_indices, uses="np.triu_indices(j0, 1)")
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(~np.tri(n, m, k - 1, bool))


@rule(numpy.tril_indices_from, uses="np.tril_indices_from(a2, k0)")
def tril_indices_from(arr: Array, k: object = 0) -> object:
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


@rule(numpy.triu_indices_from, uses="np.triu_indices_from(a2, k=1)")
def triu_indices_from(arr: Array, k: object = 0) -> object:
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


@rule(numpy.mask_indices, uses="np.mask_indices(j0, np.triu, k0)")
def mask_indices(n: object, mask_func: object, k: object = 0) -> object:
    return np.nonzero(call(mask_func, np.ones((n, n), int), k))


def _slowest_first(order: str) -> slice:
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    return slice(None, None, 1 if order == "C" else -1)


@rule(
    numpy.ravel_multi_index,
    uses=["np.ravel_multi_index((s1, s0), (5, j0))", "np.ravel_multi_index([k1, s1], (2, 3), ('clip', 'wrap'), 'F')"],
)
def ravel_multi_index(multi_index: object, dims: object, mode: Static = "raise", order: str = "C") -> object:
    shape, coordinates = to_shape(dims), lists.items(multi_index)
    modes = [mode] * len(shape) if isinstance(mode, str) else mode
    result = ops.as_value(0)
    for index, size, own in list(zip(coordinates, shape, modes, strict=True))[_slowest_first(order)]:
        result = result * size + by_mode(as_indices(index), size, own, ValueError)
    return wrap(result)


@rule(numpy.unravel_index, uses=["np.unravel_index(s0, a2.shape)", "np.unravel_index(s2, (2, j0, 2), order='F')"])
def unravel_index(indices: object, shape: object, order: str = "C") -> object:
    sizes = to_shape(shape)[_slowest_first(order)]
    rest, coordinates = by_mode(as_indices(indices), ops.product(sizes), "raise", ValueError), []
    for size in sizes[:0:-1]:
        coordinates.append(rest % size)
        rest //= size
    return tuple(map(wrap, [rest, *coordinates[::-1]][: len(sizes)][_slowest_first(order)]))


@rule(numpy.ndindex, uses="sum(r * 10 + c for r, c in np.ndindex(j0, 2))", always=True)
def ndindex(*shape: object) -> Any:
    sizes = to_shape(shape[0] if len(shape) == 1 else shape)
    return call(itertools.product, *(call(range, python_int(size)) for size in sizes))


@rule(numpy.ndenumerate, uses="sum(r * v + c for (r, c), v in np.ndenumerate(k2))", always=True)
def ndenumerate(arr: Array) -> object:
    return call(zip, ndindex(arr.shape), arr.flat)
