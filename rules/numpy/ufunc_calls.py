"""What every ufunc shares: NumPy's own choice of loop, weak Python scalars, `out`, `where` and `dtype`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from np2tf.ruleapi import (
    BOOL,
    INT,
    STRING,
    Array,
    DType,
    Kind,
    Static,
    Value,
    asarray,
    checked_dtype,
    conform,
    dtype_of,
    is_python_scalar,
    is_scalar,
    ops,
    rule,
    to_ir,
    wrap,
)
from np2tf.ruleapi.toolkit import refuse_mixed_texts

LOWERINGS: dict[numpy.ufunc, Callable[..., Any]] = {}
_WEAK = {"i": int, "u": int, "O": int, "f": float, "c": complex}
_COMPARISONS = {numpy.less, numpy.less_equal, numpy.greater, numpy.greater_equal, numpy.equal, numpy.not_equal}
_ON_TEXT = {numpy.equal, numpy.not_equal}


def ufunc_rule(ufunc: numpy.ufunc, lowering: Callable[..., Any], uses: str | Sequence[str], limits: str = "") -> None:
    """`lowering` takes IR values that already have the dtypes of NumPy's loop, and gives one, or a tuple."""
    LOWERINGS[ufunc] = lowering

    @rule(ufunc, uses=uses, limits=limits, contiguous=True)
    def apply(
        *operands: object, out: object = None, where: object = True, dtype: Static = None, casting: str = "same_kind"
    ) -> object:
        if not ufunc.nin <= len(operands) <= ufunc.nargs:
            raise TypeError(f"{ufunc.__name__}() takes {ufunc.nin} arguments")
        outs = operands[ufunc.nin :] or (out if isinstance(out, tuple) else (out,) * ufunc.nout)
        inputs = [operand if is_scalar(operand) else asarray(operand) for operand in operands[: ufunc.nin]]
        if ufunc not in _ON_TEXT and any(isinstance(x, Array) and x.dtype == STRING for x in inputs):
            raise NotImplementedError(f"np.{ufunc.__name__} of run-time strings")
        if ufunc in _ON_TEXT:
            refuse_mixed_texts(*inputs)
        loop = _loop(ufunc, inputs, outs, dtype, casting)
        results = lowering(*_operands(ufunc, inputs, loop))
        results = results if isinstance(results, tuple) else (results,)
        stored = [store(to_ir(result, kind), to, where) for result, kind, to in zip(results, loop[ufunc.nin :], outs)]
        return stored[0] if ufunc.nout == 1 else tuple(stored)


def _loop(ufunc: numpy.ufunc, inputs: Sequence[object], outs: Sequence[Any], dtype: Any, casting: Any) -> list[DType]:
    given = [_WEAK.get(dtype_of(x).kind, BOOL) if is_python_scalar(x) else dtype_of(x) for x in inputs]
    if all(map(is_python_scalar, inputs)):
        given = list(map(dtype_of, inputs))
    signature: dict[str, Any] = {}
    if dtype is not None:
        signature = {"signature": (*[None] * ufunc.nin, *[checked_dtype(dtype)] * ufunc.nout)}
    targets = [None if out is None else out.dtype for out in outs]
    try:
        return list(ufunc.resolve_dtypes((*given, *targets), casting=casting, **signature))
    except TypeError as error:
        raise TypeError(str(error)) from None


def _operands(ufunc: numpy.ufunc, inputs: Sequence[object], loop: Sequence[DType]) -> list[Value]:
    if ufunc in _COMPARISONS and all(dtype_of(x).kind in "iuO" for x in inputs):
        return _comparable(inputs)
    return [to_ir(x, dtype) for x, dtype in zip(inputs, loop)]


def _comparable(inputs: Sequence[Any]) -> list[Value]:
    """Integers compare by value, even a Python int that the array's dtype cannot hold, or int64 with uint64."""
    values = [to_ir(float(x) if dtype_of(x).hasobject else x) for x in inputs]
    for dtype in sorted({value.dtype for value in values} | {INT}, key=lambda dtype: dtype.itemsize):
        if dtype.kind != "f":
            limits = numpy.iinfo(dtype)
            if all(limits.min <= value.interval[0] and value.interval[1] <= limits.max for value in values):
                return [ops.cast(value, dtype) for value in values]
    if any(value.dtype.kind == "f" for value in values):
        return [ops.cast(value, numpy.dtype(float)) * (2 if value.dtype.kind == "f" else 1) for value in values]
    negative = next(value for value in values if value.dtype.kind == "i") < 0
    unsigned = numpy.dtype("uint64")
    return [ops.select(negative, int(value.dtype.kind == "u"), ops.cast(value, unsigned)) for value in values]


def store(result: Value, out: object = None, where: object = True) -> Any:
    """A result as NumPy returns it: a new array or scalar, or `out` once it has been written."""
    if out is None:
        if where is not True:
            raise NotImplementedError("`where` without `out` leaves elements undefined")
        return wrap(result)
    if not isinstance(out, Array) or out.kind is not Kind.ARRAY:
        raise TypeError("return arrays must be of ArrayType")
    if result.ndim > out.ndim:
        raise ValueError("non-broadcastable output operand")
    result = conform(ops.cast(result, out.dtype), out.dims)
    out.assign(result if where is True else ops.select(conform(to_ir(where, BOOL), out.dims), result, out.ir))
    return out
