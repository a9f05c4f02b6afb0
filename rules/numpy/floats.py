"""Ufuncs on how a float is made: its rounding, its class, its sign bit, its exponent and its neighbours."""

from __future__ import annotations

from collections.abc import Callable

import numpy

from np2tf.ruleapi import FLOAT, INT, Value, ops
from np2tf_rules.numpy import elementwise_kernels as kernels
from np2tf_rules.numpy.ufunc_calls import ufunc_rule

_FRACTION_BITS, _BIAS = 52, 1023  # of float64

from_parts = ops.Elementwise(
    lambda real, imag: numpy.stack(numpy.broadcast_arrays(real, imag), -1).view(f"c{2 * real.itemsize}")[..., 0],
    kernels._complex,
    name="complex",
)
_isinf = ops.Elementwise(numpy.isinf, "tf.math.is_inf({})")
_isfinite = ops.Elementwise(numpy.isfinite, "tf.math.is_finite({})")


def filled(like: Value, value: object) -> Value:
    return ops.broadcast(ops.as_value(value), like.shape)


def isnan(x: Value) -> Value:
    if x.dtype.kind == "c":
        return ops.bitwise_or(isnan(ops.real(x)), isnan(ops.imag(x)))
    return ops.isnan(x) if x.dtype.kind == "f" else filled(x, False)


def isinf(x: Value) -> Value:
    if x.dtype.kind == "c":
        return ops.bitwise_or(isinf(ops.real(x)), isinf(ops.imag(x)))
    return filled(x, False) if numpy.isfinite(list(map(float, x.interval))).all() else _isinf(x)


def isfinite(x: Value) -> Value:
    if x.dtype.kind == "c":
        return ops.bitwise_and(isfinite(ops.real(x)), isfinite(ops.imag(x)))
    return _isfinite(x) if x.dtype.kind == "f" else filled(x, True)


def on_parts(function: Callable[[Value], Value]) -> Callable[[Value], Value]:
    """A function of floats that leaves integers alone, and treats each part of a complex number by itself."""

    def apply(x: Value) -> Value:
        if x.dtype.kind == "c":
            return from_parts(function(ops.real(x)), function(ops.imag(x)))
        return function(x) if x.dtype.kind == "f" else x

    return apply


def trunc(x: Value) -> Value:
    return ops.floor(x) if x.interval[0] >= 0 else ops.select(x < 0, ops.ceil(x), ops.floor(x))


def _bits(x: Value) -> Value:
    return ops.bitcast(x, numpy.dtype(f"i{x.dtype.itemsize}"))


def signbit(x: Value) -> Value:
    return ops.less(_bits(x), 0)


def copysign(x: Value, sign: Value) -> Value:
    return ops.select(signbit(sign), -ops.absolute(x), ops.absolute(x))


def nextafter(x: Value, toward: Value) -> Value:
    bits = _bits(x)
    moved = ops.select(ops.equal(x < toward, x > 0), bits + 1, bits - 1)
    smallest = ops.select(toward > 0, ops.as_value(1, bits.dtype), numpy.iinfo(bits.dtype).min + 1)
    moved = ops.bitcast(ops.select(ops.equal(x, 0), smallest, moved), x.dtype)
    return ops.select(isnan(x), x, ops.select(isnan(toward) | ops.equal(x, toward), toward, moved))


def spacing(x: Value) -> Value:
    away = ops.as_value(numpy.inf, x.dtype)
    neighbour = nextafter(x, away if x.dtype == numpy.float16 else ops.select(x < 0, -away, away))
    return ops.select(isinf(x), numpy.nan, neighbour - x)


def modf(x: Value) -> tuple[Value, Value]:
    whole = trunc(x)
    return copysign(ops.select(isinf(x), 0, x - whole), x), whole


def frexp(x: Value) -> tuple[Value, Value]:
    bits, ordinary = _bits(ops.cast(x, FLOAT)), isfinite(x) & ops.not_equal(x, 0)
    exponent = (ops.right_shift(bits, _FRACTION_BITS) & 2 * _BIAS + 1) - (_BIAS - 1)
    fraction = ops.cast(ops.bitcast(bits - ops.left_shift(exponent, _FRACTION_BITS), FLOAT), x.dtype)
    return ops.select(ordinary, fraction, x), ops.cast(ops.select(ordinary, exponent, 0), numpy.dtype("int32"))


def ldexp(x: Value, exponent: Value) -> Value:
    """In three steps, since the power of two may be out of range where the result is not."""
    result, total = ops.cast(x, FLOAT), ops.clip(ops.cast(exponent, INT), -2200, 2200)
    third = total // 3
    for part in (third, third, total - 2 * third):
        result = result * ops.bitcast(ops.left_shift(part + _BIAS, _FRACTION_BITS), FLOAT)
    return ops.cast(result, x.dtype)


ufunc_rule(numpy.floor, on_parts(ops.floor), ["np.floor(f1)", "np.floor(a1)"])
ufunc_rule(numpy.ceil, on_parts(ops.ceil), ["np.ceil(f1)", "np.ceil(a1)"])
ufunc_rule(numpy.trunc, on_parts(trunc), ["np.trunc(f1)", "np.trunc(a1)"])
ufunc_rule(numpy.rint, on_parts(ops.rint), ["np.rint(a1)", "np.rint(c1)"])
ufunc_rule(numpy.isnan, isnan, ["np.isnan(f1)", "np.isnan(a1)", "np.isnan(c1)"])
ufunc_rule(numpy.isinf, isinf, ["np.isinf(f1)", "np.isinf(a1)", "np.isinf(c1)"])
ufunc_rule(numpy.isfinite, isfinite, ["np.isfinite(f1)", "np.isfinite(a1)", "np.isfinite(c1)"])
ufunc_rule(numpy.signbit, signbit, "np.signbit(a1)", limits="the sign of a computed NaN or zero may differ")
ufunc_rule(numpy.copysign, copysign, "np.copysign(a2, a1b)")
ufunc_rule(numpy.nextafter, nextafter, ["np.nextafter(f2, f1)", "np.nextafter(p1, 0) < p1"])
ufunc_rule(numpy.spacing, spacing, ["np.spacing(f1)", "np.spacing(p1) / np.spacing(p1 * 4)"])
ufunc_rule(numpy.modf, modf, "np.modf(a1)")
ufunc_rule(numpy.frexp, frexp, "np.frexp(a1)")
ufunc_rule(numpy.ldexp, ldexp, ["np.ldexp(f2, k1)", "np.ldexp(d1, i1)"])
