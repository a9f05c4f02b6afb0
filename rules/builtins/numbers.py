"""Builtins on numbers."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy

from np2tf.ruleapi import (
    FLOAT,
    INT,
    STRING,
    Array,
    Kind,
    Value,
    asarray,
    np,
    ops,
    python,
    require,
    rule,
    to_ir,
    wrap,
)
from np2tf_rules.builtins.text_numbers import parsed


def scalar(value: object) -> Value:
    """What `int` and `float` take."""
    array = asarray(value)
    if array.dtype.kind == "c":
        raise TypeError("cannot convert a complex number")
    if array.ndim and (array.kind is not Kind.TENSOR or array.size != 1):
        require(array.size == 1, "only an array of one element can be converted to a Python scalar", TypeError)
        numpy.zeros([1] * array.ndim).__float__()  # whether that is allowed depends on NumPy's version
    return ops.reshape(array.ir, ())


def _is_text(value: object) -> bool:
    return isinstance(value, Array) and value.dtype == STRING


@rule(int, uses=["int(d0)", "int(u0)", "int(b0)"])
def to_int(value: object) -> Any:
    if _is_text(value):
        return wrap(parsed(scalar(value), INT), Kind.PYTHON)
    number = scalar(value)
    if number.dtype.kind == "f":
        require(ops.absolute(ops.cast(number, FLOAT)) < 2.0**63, "cannot convert NaN, infinity or a huge float to int")
    elif number.dtype == numpy.uint64:
        require(number < 2**63, "a Python integer here needs more than 64 bits", OverflowError)
    return wrap(ops.cast(number, INT), Kind.PYTHON)


@rule(float, uses="float(a0)")
def to_float(value: object) -> object:
    return wrap(parsed(scalar(value), FLOAT) if _is_text(value) else to_ir(scalar(value), FLOAT), Kind.PYTHON)


@rule(complex, uses="complex(d0, 2)")
def to_complex(real: Any, imag: Any = 0) -> object:
    return wrap(to_ir(real + imag * 1j, complex), Kind.PYTHON)


@rule(bool, uses="bool(a0)", raw=True)
def to_bool(value: object = False) -> object:
    return python.truth(value)


@rule(abs, uses=["abs(n1)", "abs(x0)"], raw=True)
def absolute(value: object) -> object:
    return python.unary(operator.abs, value)


@rule(round, uses=["round(d0)", "round(d0, 2)", "round(x0, 1)", "round(j0 * 7, -1)", "round(t0, 15)"])
def rounded(number: Any, ndigits: int | None = None) -> object:
    if isinstance(number, Array) and number.kind is Kind.ARRAY:
        raise TypeError("type numpy.ndarray doesn't define __round__ method")
    value = to_ir(number)
    if ndigits is None:
        return to_int(wrap(ops.rint(value)) if value.dtype.kind == "f" else number)
    if number.kind is not Kind.PYTHON:
        return np.round(number, ndigits)
    if value.dtype != FLOAT:
        return to_int(np.round(number + 0, ndigits))
    if not 0 <= ndigits <= 15:
        raise NotImplementedError("round() of a Python float takes 0 to 15 digits")
    return wrap(_round_exactly(value, 10.0**ndigits), Kind.PYTHON)


def _round_exactly(x: Value, scale: float) -> Value:
    """Python rounds the exact product: 2.675 * 100 only looks like a tie. Halves of the two multiply without error."""
    high = ops.bitcast(ops.bitcast(x, INT) & -(1 << 27), FLOAT)
    product, rest = x * scale, scale % 2.0 ** (math.frexp(scale)[1] - 26)
    error = (high * (scale - rest) - product) + high * rest + (x - high) * (scale - rest) + (x - high) * rest
    false_tie = ops.equal(product - ops.floor(product), 0.5) & ops.not_equal(error, 0)
    whole = ops.select(false_tie, ops.select(error > 0, ops.ceil(product), ops.floor(product)), ops.rint(product))
    return ops.select(ops.absolute(product) < 2.0**52, whole / scale, x)


@rule(divmod, uses="divmod(n1, 3)")
def quotient_and_remainder(x: Any, y: Any) -> object:
    return x // y, x % y


@rule(pow, uses="pow(d1, 2)")
def power(base: Any, exp: Any) -> object:
    return base**exp


@rule(float.is_integer, uses="(x0 * 0).is_integer()")
def is_integer(self: object) -> object:
    return python.truth(np.isfinite(self) & (np.floor(self) == self))


@rule(int.bit_length, uses="(j0 * 9).bit_length()")
def bit_length(self: Any) -> object:
    return to_int(np.sum(abs(self) >= asarray(2 ** numpy.arange(63))))


@rule(int.bit_count, uses="(j0 * 9 - 7).bit_count()")
def bit_count(self: object) -> object:
    return to_int(np.bitwise_count(self))


@rule(complex.real, float.real, uses="complex(x0, 2).real + x0.real")
def real_part(self: object) -> object:
    return asarray(self).real.item()


@rule(complex.imag, float.imag, uses="complex(2, x0).imag + x0.imag")
def imaginary_part(self: object) -> object:
    return asarray(self).imag.item()
