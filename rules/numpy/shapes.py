"""Views that change an array's shape or the order of its axes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from np2tf.ruleapi import (
    Array,
    Order,
    Size,
    Static,
    asarray,
    conform,
    fresh,
    np,
    ops,
    python_int,
    require,
    reshape,
    rule,
    static,
    to_shape,
    to_sizes,
    views,
)
from np2tf_rules.numpy.arranging import flat, one_or_tuple

_ORDERS = "orders 'A' and 'K' only for an array that is known to be in C order"


def _is_fortran(a: Array, order: str | None) -> bool:
    order = (order or "C").upper()
    if order not in ("C", "F", "A", "K"):
        raise ValueError("order must be one of 'C', 'F', 'A', or 'K'")
    if order in "AK" and not a.is_contiguous and a.ndim > 1:
        raise NotImplementedError(f"order {order!r} depends on the layout in memory, which is not known here")
    return order == "F" and a.ndim > 0


def _resized(a: Array, sizes: Sequence[Size]) -> Array:
    """Add or remove axes of size 1."""
    return a if tuple(sizes) == a.dims else a.viewed(views.reshaped(sizes))


@rule(numpy.reshape, uses=["np.reshape(a3, (-1, a3.shape[2]))", "np.reshape(a2, (2, -1), order='F')"], view=True)
def reshape_(a: Array, shape: object, order: Order = "C", *, copy: bool | None = None) -> Array:
    if order in ("K", "k"):
        raise ValueError("order 'K' is not permitted for reshaping")
    if copy is False and not a.is_contiguous:
        raise NotImplementedError("`copy=False` depends on the layout in memory, which is not known here")
    sizes, is_fortran = to_sizes(shape), _is_fortran(a, order)
    result = transpose(reshape(transpose(a), sizes[::-1])) if is_fortran else reshape(a, sizes)
    return fresh(result.ir, not is_fortran) if copy else result


@rule(numpy.ndarray.reshape, uses=["a2.reshape(-1, 1)", "a2.reshape(a2.shape[::-1])"], limits=_ORDERS, view=True)
def reshape_method(self: Array, *shape: object, order: Order = "C", copy: bool | None = None) -> Array:
    if not shape:
        raise TypeError("reshape() needs a shape")
    return reshape_(self, one_or_tuple(shape), order, copy=copy)


@rule(numpy.ravel, numpy.ndarray.ravel, uses=["np.ravel(a3)", "a2.ravel('F')"], limits=_ORDERS, view=True)
def ravel(a: Array, order: Order = "C") -> Any:
    a = transpose(a) if _is_fortran(a, order) else a
    return reshape(a, [-1]) if a.is_contiguous else a.maybe_viewed(flat(a.ir))


@rule(numpy.ndarray.flatten, uses=["a3.flatten()", "a2.flatten(order='F')"], limits=_ORDERS)
def flatten(self: Array, order: Order = "C") -> object:
    return ravel(self, order)


def _drawn_order(axes: Array, ndim: int) -> tuple[int, ...]:
    """What follows is compiled once for each order."""
    orders = list(itertools.permutations(range(ndim)))
    matches = np.all(np.where(axes < 0, axes + ndim, axes) == numpy.array(orders), axis=1)
    require(np.any(matches), "axes don't match array")
    return orders[int(np.argmax(matches))]


@rule(
    numpy.transpose,
    numpy.ndarray.T,
    uses=[
        "np.transpose(a3, (2, 0, -2))",
        "np.permute_dims(a2, (1, 0))",
        "a3.T",
        "np.transpose(a3, np.argsort(t0 * np.array([1, 3, 2]) % 1))",
    ],
    view=True,
)
def transpose(a: Array, axes: object = None) -> Any:
    axes = _drawn_order(axes, a.ndim) if isinstance(axes, Array) and axes.ir.const is None else static(axes)
    order = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(order) != a.ndim:
        raise ValueError("axes don't match array")
    return a.viewed() if list(order) == sorted(order) else a.viewed(views.transposed(tuple(order)))


@rule(numpy.ndarray.transpose, uses=["a3.transpose(1, 0, 2)", "a3.transpose([2, 0, 1])", "a2.transpose()"], view=True)
def transpose_method(self: Array, *axes: object) -> object:
    return transpose(self, one_or_tuple(axes) if axes else None)


@rule(numpy.swapaxes, numpy.ndarray.swapaxes, uses=["np.swapaxes(a3, 0, -1)", "a2.swapaxes(0, 1)"], view=True)
def swapaxes(a: Array, axis1: int, axis2: int) -> Any:
    order = list(range(a.ndim))
    first, second = normalize_axis_index(axis1, a.ndim), normalize_axis_index(axis2, a.ndim)
    order[first], order[second] = second, first
    return transpose(a, order)


@rule(
    numpy.matrix_transpose,
    numpy.linalg.matrix_transpose,
    numpy.ndarray.mT,
    uses=["np.matrix_transpose(a3)", "np.linalg.matrix_transpose(a2)", "a3.mT"],
    view=True,
)
def matrix_transpose(x: Array) -> object:
    return swapaxes(x, -1, -2)


def _probe(a: Array) -> Any:
    """An array whose shape, once its axes have been moved, says where each came from."""
    return numpy.empty(range(a.ndim), bool)


@rule(numpy.moveaxis, uses=["np.moveaxis(a3, -1, 0)", "np.moveaxis(a3, [0, 1], [-1, 0])"], view=True)
def moveaxis(a: Array, source: Static, destination: Static) -> object:
    return transpose(a, numpy.moveaxis(_probe(a), source, destination).shape)


@rule(numpy.rollaxis, uses=["np.rollaxis(a3, 2)", "np.rollaxis(a3, 0, 3)"], view=True)
def rollaxis(a: Array, axis: int, start: int = 0) -> object:
    return transpose(a, numpy.rollaxis(_probe(a), axis, start).shape)


@rule(
    numpy.squeeze,
    numpy.ndarray.squeeze,
    uses=["np.squeeze(a2[:, :j0], -1)", "a1[None, :, None].squeeze().ravel()"],
    view=True,
)
def squeeze(a: Array, axis: Static = None) -> Array:
    if axis is None:
        axes = tuple(position for position, size in enumerate(a.shape) if size == 1)
    else:
        axes = normalize_axis_tuple(axis, a.ndim) if a.ndim or axis not in (0, -1) else ()
    for position in axes:
        require(a.shape[position] == 1, "cannot squeeze out an axis whose size is not 1")
    return _resized(a, [size for position, size in enumerate(a.dims) if position not in axes])


@rule(numpy.expand_dims, uses=["np.expand_dims(a2, -1)", "np.expand_dims(a1, axis=(0, 2))"], view=True)
def expand_dims(a: Array, axis: Static) -> Array:
    ndim = a.ndim + numpy.size(axis)
    axes, sizes = normalize_axis_tuple(axis, ndim), iter(a.dims)
    return _resized(a, [1 if position in axes else next(sizes) for position in range(ndim)])


@rule(numpy.atleast_1d, uses="np.atleast_1d(x0, a2)", view=True)
def atleast_1d(*arys: Array) -> object:
    return one_or_tuple([_resized(a, a.dims or [1]) for a in arys])


@rule(numpy.atleast_2d, uses="np.atleast_2d(x0, a1, a3)", view=True)
def atleast_2d(*arys: Array) -> Any:
    return one_or_tuple([_resized(a, (*[1] * (2 - a.ndim), *a.dims)) for a in arys])


@rule(numpy.atleast_3d, uses="np.atleast_3d(x0, a1, a2, a3)", view=True)
def atleast_3d(*arys: Array) -> object:
    return one_or_tuple([a if a.ndim > 2 else expand_dims(atleast_2d(a), -1) for a in arys])


@rule(numpy.broadcast_to, uses=["np.broadcast_to(a1, (j0, *a2.shape))", "np.broadcast_to(a1, 3)"], view=True)
def broadcast_to(array: Array, shape: object, subok: bool = False) -> Array:
    sizes = to_shape(shape)
    if array.ndim > len(sizes):
        raise ValueError("the array has more dimensions than the shape to broadcast it to")
    return array.viewed(views.Mapped(lambda base: conform(base, sizes)))


@rule(
    numpy.broadcast_shapes,
    uses=["np.broadcast_shapes((j0, 1), a1.shape)", "np.broadcast_shapes(j0 % 2 + 1, (2,), a2.shape[:0])"],
)
def broadcast_shapes(*args: object) -> Any:
    shapes = list(map(to_shape, args))
    common = ops.broadcast_shapes(*shapes)
    for shape in shapes:
        for have, want in zip(shape[::-1], common[::-1]):
            require(ops.equal(have, want) | ops.equal(have, 1), "the shapes cannot be broadcast together")
    return tuple(map(python_int, common))


@rule(
    numpy.broadcast_arrays, uses="np.broadcast_arrays(a2, n1, x0)", limits="stretched results are read-only", view=True
)
def broadcast_arrays(*args: Array, subok: bool = False) -> object:
    shape = broadcast_shapes(*(a.shape for a in args))
    return tuple(a if a.dims == to_sizes(shape) else broadcast_to(a, shape) for a in args)


@rule(numpy.flip, uses=["np.flip(a2)", "np.flip(a3, axis=(0, -1))", "np.flip(a2, j0 % 2)"], view=True)
def flip(m: Array, axis: Static = None) -> Array:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m.viewed(*map(views.flipped, axes)) if m.ndim else m[()]


@rule(numpy.fliplr, uses="np.fliplr(a3)", view=True)
def fliplr(m: Array) -> Array:
    return flip(m, 1)


@rule(numpy.flipud, uses="np.flipud(a2)", view=True)
def flipud(m: Array) -> Array:
    return flip(m, 0)


@rule(numpy.rot90, uses=["np.rot90(a2)", "np.rot90(a3, k0, axes=(2, 1))"], view=True)
def rot90(m: Array, k: object = 1, axes: Static = (0, 1)) -> object:
    first, second = normalize_axis_tuple(axes, m.ndim)
    turns = static(asarray(k).reshape(())[()] % 4)
    if turns in (0, 2):
        return flip(m, (first, second) if turns else ())
    return swapaxes(flip(m, second if turns == 1 else first), first, second)
