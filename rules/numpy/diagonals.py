"""Reading, writing and making diagonals."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from np2tf.ruleapi import Array, Static, Value, equal_size, fresh, np, ops, rule, to_ir, to_size, views
from np2tf_rules.numpy.arranging import cycled, flat, not_negative
from np2tf_rules.numpy.creation import diagonal_offsets
from np2tf_rules.numpy.selecting import flat_view, writable


@rule(numpy.diagonal, numpy.ndarray.diagonal, uses=["np.diagonal(a2, k0)", "a3.diagonal(1, 2, 0)"], view=True)
def diagonal(a: Array, offset: object = 0, axis1: int = 0, axis2: int = 1) -> Array:
    first, second = normalize_axis_tuple((axis1, axis2), a.ndim)
    others, k = [axis for axis in range(a.ndim) if axis not in (first, second)], to_size(offset)
    row, column = not_negative(-k), not_negative(k)
    index = ops.iota(not_negative(ops.minimum(a.dims[first] - row, a.dims[second] - column)))

    def read(base: Value) -> Value:
        taken = ops.take(ops.transpose(base, [first, second, *others]), index + row, index + column)
        return ops.move_axis(taken, 0, taken.ndim - 1)

    return a.viewed(views.Mapped(read))


@rule(numpy.linalg.diagonal, uses="np.linalg.diagonal(a3, offset=k0)", view=True)
def last_diagonal(x: Array, *, offset: object = 0) -> Array:
    return diagonal(x, offset, -2, -1)


@rule(numpy.trace, numpy.ndarray.trace, uses=["np.trace(k2, k0)", "u3.trace(axis1=1, axis2=2, dtype=float)"])
def trace(
    a: Array, offset: object = 0, axis1: int = 0, axis2: int = 1, dtype: Static = None, out: object = None
) -> Any:
    return np.sum(diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype, out=out)


@rule(numpy.linalg.trace, uses="np.linalg.trace(d3, offset=1)")
def last_trace(x: Array, *, offset: object = 0, dtype: Static = None) -> object:
    return trace(x, offset, -2, -1, dtype)


@rule(numpy.diagflat, uses="np.diagflat(a2, k0)", contiguous=True)
def diagflat(v: Array, k: object = 0) -> Array:
    values, offset = flat(v.ir), to_size(k)
    before, after = not_negative(offset), not_negative(-offset)
    row = ops.pad(values, [(before, after)])
    return fresh(ops.select(ops.equal(diagonal_offsets(*row.shape * 2), offset), row, ops.zero(row)))


@rule(numpy.diag, uses=["np.diag(a1)", "np.diag(a2, k=k0)"], view=True)
def diag(v: Array, k: object = 0) -> Array:
    if v.ndim not in (1, 2):
        raise ValueError("input must be 1- or 2-d")
    return diagflat(v, k) if v.ndim == 1 else diagonal(v, k)


@rule(
    numpy.fill_diagonal,
    uses=[f"(np.fill_diagonal(y := a2.copy(), {rest}), y)[1]" for rest in ("0", "a1[1:], wrap=True")],
    always=True,
)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    if writable(a).ndim < 2:
        raise ValueError("array must be at least 2-d")
    if a.ndim > 2:
        equal_size(*a.dims, message="all dimensions of input must be of equal length")
    values, on_it = flat(to_ir(val, a.dtype)), ops.as_value(True)
    if wrap and a.ndim == 2:
        a, stride = flat_view(a), ops.as_value(a.dims[1] + 1)
        turn, on_it = ops.iota(a.dims[0]) // stride, ops.equal(ops.iota(a.dims[0]) % stride, 0)
    else:
        turn = ops.iota(a.dims[-1])
        for axis, size in enumerate(a.dims[:-1]):
            on_it &= ops.equal(ops.along(ops.iota(size), axis, a.ndim), turn)
    new = values if values.shape == (1,) else cycled(values, turn)
    a.assign(ops.with_shape(ops.select(on_it & ops.greater(values.shape[0], 0), new, a.ir), a.dims))
