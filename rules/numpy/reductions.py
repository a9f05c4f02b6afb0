"""Sums, products, extremes and their running forms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from np2tf.ruleapi import (
    BOOL,
    INT,
    STRING,
    Array,
    DType,
    Kind,
    Static,
    Value,
    checked_dtype,
    conform,
    equal_size,
    np,
    ops,
    require,
    rule,
    to_ir,
    wrap,
)
from np2tf_rules.builtins.strings import ranks_among
from np2tf_rules.numpy.floats import isnan
from np2tf_rules.numpy.ufunc_calls import LOWERINGS, store

OPERATIONS = {numpy.add: "sum", numpy.multiply: "prod", numpy.maximum: "max", numpy.minimum: "min"}
OPERATIONS |= {numpy.logical_or: "any", numpy.logical_and: "all"}


def axes_of(axis: Any, ndim: int) -> tuple[int, ...]:
    """The axes that a reduction's `axis` names."""
    if isinstance(axis, (list, bool)):
        raise TypeError(f"{type(axis).__name__!r} object cannot be interpreted as an axis")
    if axis is None or (ndim == 0 and axis in (0, -1)):
        return tuple(range(ndim))
    return tuple(normalize_axis_tuple(axis, ndim))


def count_of(x: Value, axes: Sequence[int]) -> Value:
    return ops.as_value(ops.product([x.shape[axis] for axis in axes]))


def keeping(result: Value, x: Value, axes: Sequence[int], keepdims: bool = True) -> Value:
    """A reduction of `x`, with its axes put back as ones."""
    return (
        ops.reshape(result, [1 if axis in axes else size for axis, size in enumerate(x.shape)]) if keepdims else result
    )


def merged_last(x: Value, axes: Sequence[int]) -> Value:
    """`x` with these axes as one, at the end."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    shape = [*(x.shape[axis] for axis in others), ops.product([x.shape[axis] for axis in axes])]
    return ops.reshape(ops.transpose(x, [*others, *sorted(axes)]), shape)


def returned(result: Value, out: object) -> Any:
    """Like `store`, but the result is not broadcast."""
    if isinstance(out, tuple):
        (out,) = out
    if isinstance(out, Array):
        if out.ndim != result.ndim:
            raise ValueError("the output has the wrong number of dimensions")
        for sizes in zip(out.dims, result.shape):
            equal_size(*sizes, message="the output has the wrong shape")
    return store(result, out)


def working_dtype(ufunc: Any, given: DType, dtype: object, out: Any = None) -> DType:
    """The dtype that NumPy reduces in."""
    signature = (None if dtype is None else checked_dtype(dtype), None, None)
    try:
        loop = ufunc.resolve_dtypes(
            (getattr(out, "dtype", None), given, None), signature=signature, casting="unsafe", reduction=True
        )
    except TypeError as error:
        raise TypeError(str(error)) from None
    return checked_dtype(loop[0])


def mask_of(where: object, x: Value) -> Value:
    mask = to_ir(where)
    if mask.dtype != BOOL and mask.shape:
        raise TypeError("`where` must be boolean")
    return conform(ops.cast(mask, BOOL), x.shape)


def _position(operation: str, x: Value) -> Value:
    """Of the first max or min along the last axis."""
    if x.dtype.kind != "c":
        return ops.arg_extreme(operation, ranks_among(x)[0] if x.dtype == STRING else x)
    real, last = ops.real(x), [x.ndim - 1]
    level = ops.equal(real, keeping(ops.reduce(operation, real, last), x, last))
    keys = ops.select(level, ops.imag(x), ops.identity(operation, real.dtype))
    return ops.arg_extreme(operation, ops.select(isnan(x), numpy.nan, keys))


def _combined(operation: str, x: Value, axes: Sequence[int]) -> Value:
    if x.dtype.kind != "c" or operation not in ("max", "min"):
        return ops.reduce(operation, x, axes)
    rows = merged_last(x, axes)
    chosen = ops.equal(ops.iota(rows.shape[-1]), keeping(_position(operation, rows), rows, [rows.ndim - 1]))
    return ops.reduce("sum", ops.select(chosen, rows, 0), [rows.ndim - 1])


def reduced(
    ufunc: Any,
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    out: object = None,
    keepdims: bool = False,
    initial: object = None,
    where: object = True,
) -> Any:
    """`ufunc.reduce`, for one of OPERATIONS."""
    operation, axes = OPERATIONS[ufunc], axes_of(axis, a.ndim)
    x = to_ir(a, working_dtype(ufunc, a.dtype, dtype, out))
    start = None if initial is None else to_ir(initial, x.dtype)
    if start is not None and start.shape:
        raise ValueError("`initial` must be a scalar")
    if ufunc.identity is None and start is None:
        if where is not True:
            raise ValueError(f"reduction operation {ufunc.__name__!r} needs `initial` to use `where`")
        require(count_of(x, axes) > 0, f"zero-size array to reduction operation {ufunc.__name__}")
    elif ufunc.identity is None and x.dtype.kind == "c":
        raise NotImplementedError("`initial` for the extreme of complex numbers")
    if where is not True:
        x = ops.select(mask_of(where, x), x, ops.identity(operation, x.dtype))
    result = _combined(operation, x, axes)
    if start is not None:
        result = LOWERINGS[ufunc](result, start)
    return returned(keeping(result, x, axes, keepdims), out)


def _uses(name: str, *extra: str) -> list[str]:
    return [f"np.{name}(a2)", f"a3.{name}(axis=(0, -1), keepdims=True)", *(f"np.{name}({given})" for given in extra)]


@rule(
    numpy.sum,
    numpy.ndarray.sum,
    uses=_uses("sum", "u2, 0, np.uint8", "n2, 1, initial=j0, where=b1", "d2, 0, out=d1b", "c2, 1", "[x0, j0]"),
    contiguous=True,
)
def sum_(
    a: Array,
    axis: Static = None,
    dtype: Static = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> object:
    return reduced(numpy.add, a, axis, dtype, out, keepdims, initial, where)


@rule(numpy.prod, numpy.ndarray.prod, uses=_uses("prod", "k2, 1, float, initial=2, where=b2"), contiguous=True)
def prod(
    a: Array,
    axis: Static = None,
    dtype: Static = None,
    out: object = None,
    keepdims: bool = False,
    initial: object = None,
    where: object = True,
) -> object:
    return reduced(numpy.multiply, a, axis, dtype, out, keepdims, initial, where)


def _declare_extreme(name: str, ufunc: numpy.ufunc) -> None:
    @rule(
        getattr(numpy, name),
        getattr(numpy, f"a{name}"),
        getattr(numpy.ndarray, name),
        uses=[*_uses(name, "n2, 0, initial=1, where=b2", "c2, 1"), f"np.a{name}(f2, 1)"],
        limits="no `initial` for complex numbers",
        contiguous=True,
    )
    def extreme(
        a: Array,
        axis: Static = None,
        out: object = None,
        keepdims: bool = False,
        initial: object = None,
        where: object = True,
    ) -> object:
        return reduced(ufunc, a, axis, None, out, keepdims, initial, where)

    @rule(
        getattr(numpy, f"arg{name}"),
        getattr(numpy.ndarray, f"arg{name}"),
        uses=[f"np.arg{name}(a2)", f"f3.arg{name}(1, keepdims=True)", f"np.arg{name}(c2, axis=0)"],
        contiguous=True,
    )
    def position(a: Array, axis: int | None = None, out: object = None, *, keepdims: bool = False) -> object:
        axes = axes_of(axis if axis is None else int(axis), a.ndim)
        require(count_of(a.ir, axes) > 0, f"attempt to get arg{name} of an empty sequence")
        return returned(keeping(_position(name, merged_last(a.ir, axes)), a.ir, axes, keepdims), out)


def _declare_truth(name: str, ufunc: numpy.ufunc) -> None:
    @rule(getattr(numpy, name), getattr(numpy.ndarray, name), uses=_uses(name, "b2, 1, where=b1"), contiguous=True)
    def truth(
        a: Array, axis: Static = None, out: object = None, keepdims: bool = False, *, where: object = True
    ) -> object:
        return reduced(ufunc, a, axis, BOOL, out, keepdims, None, where)


@rule(numpy.ptp, uses=["np.ptp(a2)", "np.ptp(n2, axis=1, keepdims=True)"], contiguous=True)
def ptp(a: Array, axis: Static = None, out: object = None, keepdims: bool = False) -> object:
    return np.subtract(np.max(a, axis, out, keepdims), np.min(a, axis, None, keepdims), out=out)


@rule(numpy.count_nonzero, uses=["np.count_nonzero(a2)", "np.count_nonzero(a3, (0, 2), keepdims=True)"])
def count_nonzero(a: Array, axis: Static = None, *, keepdims: bool = False) -> object:
    count = np.sum(wrap(to_ir(a, BOOL)), axis, INT, keepdims=keepdims)
    gives_int = axis is None and not keepdims and isinstance(numpy.count_nonzero(0), int)  # before NumPy 2.3
    return wrap(to_ir(count), Kind.PYTHON) if gives_int else count


def accumulated(ufunc: Any, a: Array, axis: int | None, dtype: Any, out: object, initial: bool = False) -> Any:
    """`ufunc.accumulate`, for one of OPERATIONS. With no axis, of the flattened array."""
    x = to_ir(a, working_dtype(ufunc, a.dtype, dtype, out))
    if axis is None or not x.ndim:
        x, axis = merged_last(x, range(x.ndim)), axis or 0
    axis, operation = normalize_axis_index(axis, x.ndim), OPERATIONS[ufunc]
    result = ops.cumulative({"any": "max", "all": "min"}.get(operation, operation), x, axis)
    if initial:
        widths = [(int(other == axis), 0) for other in range(x.ndim)]
        result = ops.pad(result, widths, ops.as_value(ufunc.identity, x.dtype))
    return returned(result, out)


def _declare_running(name: str, ufunc: numpy.ufunc) -> None:
    @rule(
        getattr(numpy, f"cum{name}"),
        getattr(numpy.ndarray, f"cum{name}"),
        uses=[f"np.cum{name}(a2)", f"n2.cum{name}(axis=0)", f"np.cum{name}(u2, -1, np.uint8)", f"np.cum{name}(c1)"],
        contiguous=True,
    )
    def running(a: Array, axis: int | None = None, dtype: Static = None, out: object = None) -> object:
        return accumulated(ufunc, a, axis, dtype, out)

    if not hasattr(numpy, f"cumulative_{name}"):  # before NumPy 2.1
        return

    @rule(
        getattr(numpy, f"cumulative_{name}"),
        uses=[f"np.cumulative_{name}(a1)", f"np.cumulative_{name}(n2, axis=1, include_initial=True)"],
        contiguous=True,
    )
    def cumulative(
        x: Array, /, *, axis: int | None = None, dtype: Static = None, out: Any = None, include_initial: bool = False
    ) -> object:
        if axis is None and x.ndim > 1:
            raise ValueError("`axis` is required for an array of more than one dimension")
        return accumulated(ufunc, x, axis, dtype, out, include_initial)


_declare_extreme("max", numpy.maximum)
_declare_extreme("min", numpy.minimum)
_declare_truth("any", numpy.logical_or)
_declare_truth("all", numpy.logical_and)
_declare_running("sum", numpy.add)
_declare_running("prod", numpy.multiply)
