"""Python's math module. Its results are Python numbers, and it raises where NumPy gives NaN or infinity."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import (
    FLOAT,
    INT,
    Array,
    Kind,
    Value,
    alike,
    call,
    is_scalar,
    lists,
    np,
    ops,
    require,
    rule,
    to_ir,
    to_size,
    wrap,
)
from np2tf_rules.numpy import arithmetic, floats

_DOMAIN = "math domain error"
_TOO_LARGE = "a Python integer here needs more than 64 bits"
_WITHIN_64_BITS = "a result beyond 64 bits is an error at run time"
_ERF_REACH = 30  # erf and erfc are flat past this, and TensorFlow's give NaN for infinity
_FACTORIALS = numpy.array([math.factorial(n) for n in range(21)])


def _special(function: Callable[[float], float], spelling: str) -> ops.Elementwise:
    def reference(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return math.inf

    return ops.Elementwise(numpy.vectorize(reference, otypes=[float]), spelling, name=function.__name__, cost=20)


_erf, _erfc = _special(math.erf, "tf.math.erf({})"), _special(math.erfc, "tf.math.erfc({})")
_lgamma = _special(math.lgamma, "tf.math.lgamma({})")


def _float(x: object) -> Value:
    if isinstance(x, Array) and x.ndim:
        return to_ir(call(float, x))
    if not (is_scalar(x) or isinstance(x, Array)) or (isinstance(x, Array) and x.dtype.kind not in "biuf"):
        raise TypeError("must be real number")
    return to_ir(x, FLOAT)


def _int(x: object) -> Value:
    return ops.as_value(to_size(x))


def _python(value: Value) -> Any:
    return wrap(value, Kind.PYTHON)


def _numpy(name: str, *operands: Value) -> Value:
    return to_ir(getattr(np, name)(*map(wrap, operands)))


def _reject(bad: Value, message: str = _DOMAIN, error: type[Exception] = ValueError) -> None:
    """Stated as what is wrong, since NaN passes through these functions."""
    require(~bad, message, error)


def _no_overflow(result: Value, *operands: Value) -> Value:
    finite = functools.reduce(ops.bitwise_and, map(floats.isfinite, operands))
    _reject(floats.isinf(result) & finite, "math range error", OverflowError)
    return result


def _declare(name: str, ufunc: str, outside: Callable[[Value], Value] | None = None, grows: bool = False) -> None:
    if not hasattr(math, name):  # before Python 3.11
        return

    @rule(getattr(math, name), uses=[f"math.{name}(x0)", f"math.{name}(a0)"])
    def function(x: object, /) -> Any:
        x = _float(x)
        if outside:
            _reject(outside(x))
        result = _numpy(ufunc, x)
        return _python(_no_overflow(result, x) if grows and not _is_moderate(x) else result)


def _is_moderate(x: Value) -> bool:
    return bool(max(map(abs, x.interval)) < 700)


for _name in ("fabs", "cbrt", "tanh", "degrees", "radians", "isnan", "isinf", "isfinite"):
    _declare(_name, _name)
for _name in ("exp", "exp2", "expm1", "sinh", "cosh"):
    _declare(_name, _name, grows=True)
for _name in ("sin", "cos", "tan"):
    _declare(_name, _name, floats.isinf)
_declare("atan", "arctan")
_declare("asinh", "arcsinh")
_declare("asin", "arcsin", lambda x: ops.absolute(x) > 1)
_declare("acos", "arccos", lambda x: ops.absolute(x) > 1)
_declare("atanh", "arctanh", lambda x: ops.absolute(x) >= 1)
_declare("acosh", "arccosh", lambda x: x < 1)
_declare("sqrt", "sqrt", lambda x: x < 0)
_declare("log2", "log2", lambda x: x <= 0)
_declare("log10", "log10", lambda x: x <= 0)
_declare("log1p", "log1p", lambda x: x <= -1)


@rule(math.log, uses=["math.log(a0)", "math.log(x0, j0)", "math.log(x0, 2)"])
def log(x: Any, base: object = None, /) -> Any:
    if base is not None:
        return log(x) / log(base)
    if not isinstance(x, Array):
        return math.log(x)
    _reject(_float(x) <= 0)
    return _python(_numpy("log", _float(x)))


def _declare_rounding(name: str) -> None:
    @rule(getattr(math, name), uses=[f"math.{name}(x0)", f"math.{name}(d0)", f"math.{name}(j0)"])
    def rounding(x: object, /) -> object:
        if isinstance(x, Array) and x.kind is Kind.PYTHON and x.dtype.kind in "bi":
            return _python(_int(x))
        if name == "trunc" and isinstance(x, Array) and not hasattr(x.python_type, "__trunc__"):
            raise TypeError(f"type {x.python_type.__name__} doesn't define __trunc__ method")
        return call(int, _python(_numpy(name, _float(x))))


for _name in ("floor", "ceil", "trunc"):
    _declare_rounding(_name)


@rule(math.atan2, uses="math.atan2(a0, x0)")
def atan2(y: object, x: object, /) -> object:
    return _python(_numpy("arctan2", _float(y), _float(x)))


@rule(math.copysign, uses="math.copysign(a0, x0)")
def copysign(x: object, y: object, /) -> object:
    return _python(floats.copysign(_float(x), _float(y)))


@rule(math.nextafter, uses="math.nextafter(p0, x0) > p0")
def nextafter(x: object, y: object, /) -> object:
    return _python(floats.nextafter(_float(x), _float(y)))


@rule(math.ulp, uses="math.ulp(p0) * 2**52")
def ulp(x: object, /) -> object:
    size = ops.absolute(_float(x))
    return _python(ops.select(floats.isinf(size), size, floats.spacing(ops.minimum(size, 2.0**1023))))


@rule(math.pow, uses=["math.pow(x0, x0b)", "math.pow(j0, k0)", "math.pow(f0, 0.5)"])
def pow_(x: object, y: object, /) -> object:
    x, y = _float(x), _float(y)
    fractional = (x < 0) & floats.isfinite(x) & (ops.floor(y) < y)
    _reject(fractional | (ops.equal(x, 0) & (y < 0) & floats.isfinite(y)))
    if ops.uniform_constant(y) == 0.5:  # grappler makes it a square root, which is NaN for -inf
        x = ops.absolute(x)
    return _python(_no_overflow(ops.power(x, y), x, y))


def _dividing(x: Value, y: Value) -> None:
    _reject((floats.isinf(x) | ops.equal(y, 0)) & ~ops.isnan(x) & ~ops.isnan(y))


@rule(math.fmod, uses=["math.fmod(x0, a0)", "math.fmod(f0, j0)"])
def fmod(x: object, y: object, /) -> object:
    _dividing(_float(x), _float(y))
    return _python(arithmetic.fmod(_float(x), _float(y)))


@rule(math.remainder, uses=["math.remainder(x0, f0)", "math.remainder(u0, j0)"])
def remainder(x: object, y: object, /) -> object:
    x, y = _float(x), ops.absolute(_float(y))
    _dividing(x, y)
    rest, odd = ops.absolute(x) % y, ops.absolute(x) % (y + y) >= y
    nearest = ops.select((rest > y - rest) | (ops.equal(rest, y - rest) & odd), rest - y, rest)
    return _python(ops.select(floats.signbit(x), -nearest, nearest))


@rule(math.modf, uses="math.modf(f0)")
def modf(x: object, /) -> object:
    return tuple(map(_python, floats.modf(_float(x))))


@rule(math.frexp, uses="math.frexp(f0)")
def frexp(x: object, /) -> object:
    fraction, exponent = floats.frexp(_float(x))
    return _python(fraction), _python(ops.cast(exponent, INT))


@rule(math.ldexp, uses="math.ldexp(x0, j0 * 300)")
def ldexp(x: object, i: object, /) -> object:
    return _python(_no_overflow(floats.ldexp(_float(x), _int(i)), _float(x)))


@rule(math.hypot, uses=["math.hypot(x0, a0)", "math.hypot(x0, j0, 2)", "math.hypot(x0)"])
def hypot(*coordinates: object) -> object:
    first, *others = map(_float, coordinates)
    return _python(functools.reduce(functools.partial(_numpy, "hypot"), others or [ops.as_value(0.0)], first))


def _vector(items: object) -> Value:
    vector = to_ir(items if isinstance(items, (Array, list, tuple)) else call(list, items), FLOAT)
    if vector.ndim != 1:
        raise TypeError("expected an iterable of numbers")
    return vector


@rule(math.dist, uses=["math.dist(d1, u1)", "math.dist((x0, 1), [j0, 2])"])
def dist(p: object, q: object, /) -> object:
    return _python(to_ir(np.hypot.reduce(wrap(ops.subtract(*alike([_vector(p), _vector(q)]))))))


@rule(
    math.fsum,
    uses=["math.fsum(d1)", "math.fsum([x0, 1e30, j0, -1e30])"],
    limits="not exact, but to twice the usual precision",
)
def fsum(seq: object, /) -> object:
    items = _vector(seq)

    def step(index: Value, carries: list[Value]) -> tuple[list[Value], list[Value]]:
        total, item = carries[0], ops.take(items, index)
        larger = ops.absolute(total) >= ops.absolute(item)
        big, small = ops.select(larger, total, item), ops.select(larger, item, total)
        return [total + item], [small - (total + item - big)]

    (total,), (errors,) = ops.scan(items.shape[0], [ops.as_value(0.0)], step)
    lost = ops.reduce("sum", errors)
    return _python(ops.select(floats.isfinite(total), total + lost, total))


@rule(math.prod, uses=["math.prod([x0, j0], start=2)", "math.prod(a3.shape)", "math.prod(k1, start=np.int64(1))"])
def prod(iterable: object, /, *, start: object = 1) -> object:
    if (items := lists.fixed_items(iterable)) is not None:
        return functools.reduce(lambda total, item: total * item, items, start)
    return call(functools.reduce, operator.mul, iterable, start)


@rule(math.isclose, uses=["math.isclose(f0, f0b)", "math.isclose(x0, j0, rel_tol=t0, abs_tol=0.5)"])
def isclose(a: object, b: object, *, rel_tol: object = 1e-9, abs_tol: object = 0.0) -> object:
    a, b, relative, absolute = map(_float, (a, b, rel_tol, abs_tol))
    _reject((relative < 0) | (absolute < 0), "tolerances must be non-negative")
    gap = ops.absolute(a - b)
    near = (gap <= ops.absolute(relative * a)) | (gap <= ops.absolute(relative * b)) | (gap <= absolute)
    return _python(ops.equal(a, b) | (near & floats.isfinite(a) & floats.isfinite(b)))


@rule(math.erf, uses="math.erf(f0)")
def erf(x: object, /) -> object:
    return _python(_erf(ops.clip(_float(x), -_ERF_REACH, _ERF_REACH)))


@rule(math.erfc, uses="math.erfc(f0)")
def erfc(x: object, /) -> object:
    return _python(_erfc(ops.clip(_float(x), -_ERF_REACH, _ERF_REACH)))


@rule(math.lgamma, uses=["math.lgamma(x0)", "math.lgamma(k0)"])
def lgamma(x: object, /) -> object:
    x = _float(x)
    _reject((x <= 0) & ops.equal(ops.floor(x), x) & floats.isfinite(x))
    return _python(_no_overflow(_lgamma(x), x))


@rule(math.gamma, uses=["math.gamma(x0)", "int(math.gamma(j0 * 4))"])
def gamma(x: object, /) -> object:
    x = _float(x)
    whole = ops.equal(ops.floor(x), x)
    _reject((x <= 0) & whole)
    size = _no_overflow(_numpy("exp", _lgamma(x)), x)
    exact = ops.cast(ops.take(ops.as_value(_FACTORIALS), ops.clip(ops.cast(x, INT) - 1, 0, 20)), FLOAT)
    signed = ops.select((x < 0) & ops.equal(ops.floor(x) % 2, 1), -size, size)
    return _python(ops.select(whole & (x <= len(_FACTORIALS)), exact, signed))


@rule(math.factorial, uses=["math.factorial(j0 * 5)", "math.factorial(k0)"], limits=_WITHIN_64_BITS)
def factorial(n: object, /) -> Any:
    n = _int(n)
    require(n >= 0, "factorial() not defined for negative values")
    require(n < len(_FACTORIALS), _TOO_LARGE, OverflowError)
    return _python(ops.take(ops.as_value(_FACTORIALS), ops.clamped(n, len(_FACTORIALS))))


def _selections(n: Value, k: Value, ordered: bool) -> Any:
    require((n >= 0) & (k >= 0), "n and k must be non-negative integers")

    def step(index: Value, carries: list[Value]) -> tuple[list[Value], list[Value]]:
        total, factor = carries[0], n - index
        if not ordered:  # divide first, so that nothing overflows before the result does
            common = arithmetic.gcd(total, index + 1)
            total, factor = total // common, factor // ((index + 1) // common)
        return [to_ir(_python(total) * _python(factor))], []

    count = ops.select(k > n, 0, k if ordered else ops.minimum(k, n - k))
    return _python(ops.scan(ops.maximum(count, 0), [ops.cast(k <= n, INT)], step)[0][0])


@rule(math.comb, uses=["math.comb(j0 * 16, s0 * 8)", "math.comb(j0, k0)"], limits=_WITHIN_64_BITS)
def comb(n: Any, k: Any, /) -> object:
    return _selections(_int(n), _int(k), ordered=False)


@rule(math.perm, uses=["math.perm(j0 * 4, s0)", "math.perm(k0)"], limits=_WITHIN_64_BITS)
def perm(n: Any, k: Any = None, /) -> object:
    return factorial(n) if k is None else _selections(_int(n), _int(k), ordered=True)


@rule(math.gcd, uses=["math.gcd(u0, k0)", "math.gcd(j0 * 6, 12, u0)"])
def gcd(*integers: object) -> object:
    return _python(functools.reduce(arithmetic.gcd, map(_int, integers), ops.as_value(0)))


@rule(math.lcm, uses=["math.lcm(u0, k0)", "math.lcm(j0 * 6, 4, u0)"], limits=_WITHIN_64_BITS)
def lcm(*integers: object) -> object:
    result = 1
    for value in map(_int, integers):
        result = result * _python(ops.absolute(value) // arithmetic.gcd(to_ir(result), value))
    return result


@rule(math.isqrt, uses=["math.isqrt(k0)", "math.isqrt((2**31 + j0) ** 2 - s0)"])
def isqrt(n: object, /) -> object:
    n = _int(n)
    require(n >= 0, "isqrt() argument must be nonnegative")
    root = ops.cast(ops.sqrt(ops.cast(n, FLOAT)), INT)  # rounding can make it one too large
    return _python(root - ops.cast(root * root > n, INT))
