"""Python's operators on run-time values: Python's own arithmetic, TensorFlow's, or NumPy's ufuncs."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from np2tf.errors import NeedsType
from np2tf.ir import ops
from np2tf.ir.core import BOOL, FLOAT, INT, Value
from np2tf.signature import STRING, Kind, Untyped
from np2tf.staging.array import PYTHON_TYPES, Array, wrap
from np2tf.staging.checks import require
from np2tf.staging.conversion import dtype_of, is_python_scalar, is_scalar, to_ir
from np2tf.staging.decisions import decided
from np2tf.staging.dispatch import call
from np2tf.staging.heap import Ref
from np2tf.staging.objects import Dict, Model, Staged, name_of_type
from np2tf.staging.stage import note
from np2tf.staging.text_kinds import refuse_mixed_texts

UFUNCS: dict[Callable[..., Any], Any] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.matmul: np.matmul,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.lt: np.less,
    operator.le: np.less_equal,
    operator.eq: np.equal,
    operator.ne: np.not_equal,
    operator.gt: np.greater,
    operator.ge: np.greater_equal,
    operator.neg: np.negative,
    operator.pos: np.positive,
    operator.invert: np.invert,
    operator.abs: np.absolute,
}
_KEEP_BOOL = (operator.and_, operator.or_, operator.xor, operator.eq, operator.ne)
_LEAST_LIKELY_EXPONENT = -100  # a bound below this is just the dtype's, and says nothing about the data
_LARGE = 2**40
_MAY_OVERFLOW = (operator.add, operator.sub, operator.mul, operator.pow, operator.lshift)


def operate(function: Callable[..., Any], *operands: Any) -> Any:
    """`function` is from the operator module, and at least one operand is an Array."""
    operands = tuple(map(decided, operands))
    for operand in operands:
        if isinstance(operand, Untyped):
            raise NeedsType(operand.name)
    texts = [isinstance(o, (str, bytes)) or (isinstance(o, Array) and o.dtype == STRING) for o in operands]
    if all(texts):
        if function in (operator.eq, operator.ne):
            refuse_mixed_texts(*operands)
            same = ops.equal(*map(to_ir, operands))
            return wrap(same if function is operator.eq else ~same, None if same.shape else Kind.PYTHON)
        return call(getattr(str, f"__{function.__name__}__"), *operands)
    if function in (operator.eq, operator.ne) and (any(texts) or any(operand is None for operand in operands)):
        return _never_equal(function, operands)
    if any(isinstance(operand, Array) and operand.kind is Kind.TENSOR for operand in operands):
        return _as_tensorflow(function, operands)
    if all(map(is_python_scalar, operands)):
        return _as_python(function, operands)
    if function is operator.pow and type(operands[1]) is int and operands[1] == 2 and dtype_of(operands[0]) == BOOL:
        return call(np.square, operands[0]) if getattr(operands[0], "kind", 0) is Kind.ARRAY else operands[0] * 1
    return call(UFUNCS[function], *operands)


def _never_equal(function: Callable[..., Any], operands: tuple[object, ...]) -> Any:
    """Text or None beside something else. Only an object whose own `==` is known can be said to differ."""
    for operand in operands:
        is_known = operand is None or isinstance(operand, (Array, str, bytes, enum.Enum, Dict)) or is_scalar(operand)
        if not is_known and (isinstance(operand, (Model, Staged, Ref)) or type(operand).__eq__ is not object.__eq__):
            raise NotImplementedError(f"comparing a run-time string with this {name_of_type(operand)}")
    arrays = [operand for operand in operands if isinstance(operand, Array)]
    differs = ops.broadcast(ops.as_value(function is operator.ne), ops.broadcast_shapes(*(a.dims for a in arrays)))
    return wrap(
        differs, Kind.PYTHON if all(array.python_type in (*PYTHON_TYPES.values(), bytes) for array in arrays) else None
    )


def _as_python(function: Callable[..., Any], operands: tuple[object, ...]) -> Any:
    if any(type(operand) is int and not -(2**63) <= operand < 2**63 for operand in operands):
        operands = tuple(_within_int64(function, operand) for operand in operands)
    values = [to_ir(operand) for operand in operands]
    if function not in _KEEP_BOOL or any(value.dtype != BOOL for value in values):
        values = [ops.cast(value, INT) if value.dtype == BOOL else value for value in values]
    left, right = wrap(values[0]), wrap(values[-1])
    if function in (operator.truediv, operator.floordiv, operator.mod):
        require(right != 0, "division by zero", ZeroDivisionError)
    elif function in (operator.lshift, operator.rshift):
        require(right >= 0, "negative shift count")
    elif function is operator.pow and values[0].dtype.kind != "c" and values[1].dtype.kind != "c":
        require((left != 0) | (right >= 0), "0 cannot be raised to a negative power", ZeroDivisionError)
        if values[1].dtype == FLOAT:
            whole = call(np.floor, right) == right
            require(~(left < 0) | whole, "a negative number to a fractional power is complex, which is not supported")
        elif values[0].dtype == INT and values[1].interval[0] < _LEAST_LIKELY_EXPONENT:
            require(right >= 0, "a negative power would turn this int into a float; write the base as a float")
        elif values[0].dtype == INT and right < 0:
            values[0] = ops.cast(values[0], FLOAT)
    result = to_ir(call(UFUNCS[function], *map(wrap, values)))
    if function in _MAY_OVERFLOW and result.dtype == INT:
        _require_no_overflow(function, values)
    return wrap(result, Kind.PYTHON)


def _within_int64(function: Callable[..., Any], operand: object) -> Any:
    compares = function in (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
    if type(operand) is int and not -(2**63) <= operand < 2**63:
        if not compares and function is not operator.truediv:
            raise NotImplementedError("Python integers beyond 64 bits")
        return float(operand) * (1 + compares)
    return operand


def _require_no_overflow(function: Callable[..., Any], values: list[Value]) -> None:
    """Python's integers never wrap, so ours must not do so silently."""
    is_sum = function in (operator.add, operator.sub)
    if is_sum and min(max(map(abs, value.interval)) for value in values) < _LARGE:
        return  # checking every `i + 1` would cost much, and small steps take too long to get that far
    left, right = (ops.absolute(ops.cast(value, FLOAT)) for value in values)
    if is_sum:
        size = ops.absolute(function(*(ops.cast(value, FLOAT) for value in values)))
    elif function is operator.mul:
        size = left * right
    elif function is operator.pow:
        if left.interval[1] <= 1 or (right.interval[1] < 64 and left.interval[1] ** right.interval[1] < 2.0**63):
            return
        size = ops.power(left, right)
    else:
        if right.interval[1] < 64 and left.interval[1] * 2 ** right.interval[1] < 2.0**63:
            return
        size = left * ops.power(2.0, right)
    require(~(size >= 2.0**63), "a Python integer here needs more than 64 bits", OverflowError)


def _as_tensorflow(function: Callable[..., Any], operands: tuple[object, ...]) -> Any:
    """TensorFlow does not promote: whatever is not a tensor takes the tensor's dtype."""
    dtypes = {operand.dtype for operand in operands if isinstance(operand, Array) and operand.kind is Kind.TENSOR}
    if len(dtypes) > 1:
        raise TypeError(f"TensorFlow cannot combine tensors of {' and '.join(sorted(map(str, dtypes)))}")
    dtype = dtypes.pop()
    if dtype.kind in "iu" and any(dtype_of(operand).kind == "f" for operand in operands):
        note(f"TensorFlow raises when a {dtype} tensor meets a float; converted to float32 here", warning=True)
        dtype = np.dtype("float32")
    elif dtype.kind in "iu" and function is operator.truediv:
        dtype = np.dtype("float32" if dtype.itemsize <= 2 else "float64")
    result = call(UFUNCS[function], *(Array(to_ir(operand, dtype)) for operand in operands))
    return wrap(to_ir(result), Kind.TENSOR)
