"""Making arrays from other things, and changing their type."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import (
    Array,
    Kind,
    Static,
    asarray,
    checked_dtype,
    decided,
    fresh,
    ops,
    python,
    require,
    reshape,
    rule,
    to_ir,
    wrap,
)
from np2tf_rules.builtins.text_numbers import parsed, run_time_text
from np2tf_rules.numpy.big_endian import BigEndian, is_big_endian

_SCALAR_TYPES = [numpy.dtype(code).type for code in "?bhilqBHILQefdFD"]


def _is_number(dtype: Any) -> bool:
    return numpy.dtype(getattr(dtype, "as_numpy_dtype", dtype)).kind not in "OUS"


def _copy(array: Array, order: str | None) -> Array:
    return fresh(array.ir, contiguous=order == "C" or (order != "F" and array.is_contiguous))


@rule(numpy.array, uses=["np.array([a1, a1b])", "np.array(a2, np.float32, ndmin=3)", "np.array([x0, j0, 2])"], raw=True)
def array(
    object: object,
    dtype: Static = None,
    *,
    copy: Static = True,
    order: Static = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    if dtype is not None and (text := run_time_text(object)) is not None and _is_number(dtype):
        object, copy = fresh(parsed(text, checked_dtype(dtype))), None
    if (dtype is not None and not _is_number(dtype)) or python.holds_text(object):
        return numpy.array(python.static(object), dtype, ndmin=ndmin)
    result = asarray(object, dtype)
    if copy or order == "F" or (order == "C" and not result.is_contiguous):
        copied = _copy(result, order)
        result = copied if copy else result.maybe_viewed(copied.ir)
    return reshape(result, (*[1] * (ndmin - result.ndim), *result.dims)) if result.ndim < ndmin else result


@rule(numpy.asarray, numpy.asanyarray, uses=["np.asarray(a2)", "np.asanyarray([a1, a1], np.float64)"], raw=True)
def as_array(a: object, dtype: Static = None, order: Static = None, *, copy: Static = None) -> Any:
    return array(a, dtype, copy=copy, order=order)


@rule(numpy.ascontiguousarray, uses="np.ascontiguousarray(a2[::-1], np.float32)", raw=True)
def ascontiguousarray(a: object, dtype: Static = None) -> object:
    result = array(a, dtype, copy=None, order="C", ndmin=1)
    result.cell.contiguous |= not result.steps
    return result


@rule(numpy.asfortranarray, uses="np.asfortranarray(a2)", raw=True)
def asfortranarray(a: object, dtype: Static = None) -> object:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@rule(numpy.copy, uses="np.copy(a2)", view=True)
def copy(a: Array, order: str = "K", subok: bool = False) -> Any:
    return _copy(a, order)


@rule(numpy.ndarray.copy, uses=["a2.copy()", "a0.copy()"], view=True)
def copy_method(self: Any, order: str = "C") -> object:
    return _copy(self, order) if self.kind is Kind.ARRAY else self


@rule(
    numpy.ndarray.astype,
    numpy.astype,
    uses=["a2.astype(np.float32)", "np.astype(i1, bool)", "u0.astype(int)", "k1.astype('>i2').view(np.uint8)"],
    view=True,
)
def astype(
    self: object, dtype: Static, order: str = "K", casting: str = "unsafe", subok: bool = True, copy: bool = True
) -> Any:
    if is_big_endian(dtype):
        return BigEndian(asarray(astype(self, numpy.dtype(dtype).newbyteorder("="), order, casting)).byteswap())
    source, target = asarray(self), checked_dtype(dtype)
    if not numpy.can_cast(source.dtype, target, casting):  # type: ignore[arg-type]
        raise TypeError(f"cannot cast from {source.dtype} to {target} according to the rule {casting!r}")
    if source is not self and not source.ndim:
        return wrap(to_ir(source, target))
    return array(source, target, copy=copy or None, order=order)


def _scalar_type_rule(kind: type) -> None:
    @rule(kind, uses=[f"np.{kind.__name__}(u1)", f"np.{kind.__name__}(j0)"], raw=True)
    def convert(value: object = 0) -> object:
        if isinstance(decided(value), (str, bytes)):
            return kind(decided(value))
        result = as_array(value, kind) if run_time_text(value) is not None else asarray(value, kind)
        return result if result.ndim else wrap(result.ir)


for _kind in _SCALAR_TYPES:
    _scalar_type_rule(_kind)


def _python_scalar(value: Any) -> Any:
    widest = {"b": bool, "i": int, "u": int, "f": float, "c": complex}.get(value.dtype.kind)
    if value.dtype == numpy.uint64:
        require(value < 2**63, "a Python integer here needs more than 64 bits", OverflowError)
    return wrap(to_ir(value, widest), Kind.PYTHON) if widest else value


@rule(numpy.ndarray.item, uses=["n0.item()", "a2.item(0)"])
def item(self: Array, *index: object) -> object:
    if not index:
        require(self.size == 1, "can only convert an array of size 1 to a Python scalar")
    position = index[0] if len(index) == 1 else index or 0
    flat = self if isinstance(position, tuple) else Array(ops.reshape(self.ir, [ops.product(self.dims)]))
    return _python_scalar(asarray(flat[position]))


@rule(numpy.ndarray.tolist, uses="np.array(n2.tolist())")
def tolist(self: Array) -> Any:
    if not self.ndim:
        return _python_scalar(self)
    return python.to_list(python.mapped(lambda row: python.adopt(tolist(asarray(row))), self))
