"""Functions that work element by element but are not ufuncs, and comparisons of whole arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from np2tf.ruleapi import (
    BOOL,
    FLOAT,
    Array,
    DType,
    Kind,
    Value,
    asarray,
    checked_dtype,
    dtype_of,
    fresh,
    is_python_scalar,
    is_scalar,
    np,
    ops,
    result_type,
    rule,
    to_ir,
    views,
    wrap,
)
from np2tf_rules.numpy import arithmetic, floats
from np2tf_rules.numpy.ufunc_calls import store

_ABSENT: Any = object()
_bessel_i0e = ops.Elementwise(
    lambda x: (numpy.i0(x) * numpy.exp(-abs(x))).astype(x.dtype),
    "tf.math.bessel_i0e({})",
    name="i0e",
    through={"float16": "float32"},
    cost=20,
)


def _operand(value: object) -> Any:
    return value if is_python_scalar(value) else asarray(value)


def _python_bool(value: object) -> Any:
    return wrap(to_ir(value, BOOL), Kind.PYTHON)


@rule(
    numpy.where,
    uses=["np.where(b2, a2, a1b)", "np.where(a1, n1, -1)", "np.where(b0, x0, 1)", "np.where(a2)"],
    contiguous=True,
)
def where(condition: Array, x: object = _ABSENT, y: object = _ABSENT, /) -> object:
    if x is _ABSENT:
        return np.nonzero(condition)
    if y is _ABSENT:
        raise ValueError("either both or neither of x and y should be given")
    x, y = _operand(x), _operand(y)
    dtype = checked_dtype(result_type(x, y))
    return fresh(ops.select(to_ir(condition, BOOL), _arm(x, dtype), _arm(y, dtype)))


def _arm(value: Any, dtype: DType) -> Value:
    """Unlike a ufunc, np.where wraps a Python int that does not fit."""
    if isinstance(value, Array):
        return ops.cast(value.ir, dtype)
    with numpy.errstate(all="ignore"):
        return to_ir(numpy.where(True, value, numpy.zeros((), dtype)))


@rule(
    numpy.clip,
    uses=[
        "np.clip(a2, 0, 255)",
        "np.clip(n2, n1, n1b)",
        "np.clip(n1, -300 * j0, 300 * j0)",
        "np.clip(x0, None, 1)",
        *["np.clip(n1, min=x0)"] * (numpy.lib.NumpyVersion(numpy.__version__) >= "2.1.0"),
        "np.clip(n1, 1, 2.5, out=n1)",
    ],
    contiguous=True,
)
def clip(
    a: Array,
    a_min: object = _ABSENT,
    a_max: object = _ABSENT,
    out: object = None,
    *,
    min: object = _ABSENT,
    max: object = _ABSENT,
    **options: object,
) -> object:
    if a_min is _ABSENT and a_max is _ABSENT:
        a_min, a_max = (None if bound is _ABSENT else bound for bound in (min, max))
    elif a_min is _ABSENT or a_max is _ABSENT:
        raise TypeError("clip() needs both a_min and a_max")
    elif min is not _ABSENT or max is not _ABSENT:
        raise ValueError("min and max cannot be given together with a_min and a_max")
    return clip_method(a, a_min, a_max, out, **options)


@rule(numpy.ndarray.clip, uses=["n2.clip(1, 3)", "f1.clip(min=0)", "n1.clip(0, 9, dtype=float)"], contiguous=True)
def clip_method(self: Array, min: object = None, max: object = None, out: object = None, **options: object) -> Any:
    low, high = _bound(min, self.dtype, "min"), _bound(max, self.dtype, "max")
    if low is None and high is None:
        return np.positive(self, out=out, **options)
    if low is None or high is None:
        return (np.minimum if low is None else np.maximum)(self, high if low is None else low, out=out, **options)
    dtype = result_type(self, low, high)
    raised = np.maximum(self, low, dtype=options.get("dtype") or dtype, casting=options.get("casting", "same_kind"))
    return np.minimum(raised, high, out=out, **options)


def _bound(value: object, dtype: DType, side: str) -> Any:
    """A Python int beyond an integer dtype's range clips nothing."""
    if value is None:
        return None
    if dtype.kind not in "iu" or not is_python_scalar(value) or dtype_of(value).kind not in "iuO":
        return _operand(value)
    limit = getattr(numpy.iinfo(dtype), side)
    if not isinstance(value, Array):
        return None if (value <= limit if side == "min" else value >= limit) else value
    tighter = ops.maximum if side == "min" else ops.minimum
    return wrap(tighter(value.ir, min(limit, 2**63 - 1)), Kind.PYTHON)


@rule(
    numpy.round,
    numpy.around,
    numpy.ndarray.round,
    uses=["np.round(a1)", "np.around(n1, 2)", "n2.round(-1)", "np.round(c1, 1)", "np.round(x0)", "f1.round(1, out=f1)"],
    contiguous=True,
)
def round_(a: Array, decimals: int = 0, out: Any = None) -> object:
    is_integer = a.dtype.kind in "iu"
    if is_integer and decimals >= 0:
        return store(a.ir, out)
    if decimals == 0:
        return np.rint(a, out=out)
    if a.dtype == BOOL or (out is not None and out.dtype.kind not in "fc" and not is_integer):
        raise TypeError(f"cannot round {a.dtype} into this dtype")
    scale = 10.0 ** abs(decimals)

    def rounded(x: Value) -> Value:
        return ops.divide(ops.rint(x * scale), scale) if decimals > 0 else ops.multiply(ops.rint(x / scale), scale)

    with numpy.errstate(over="ignore"):
        return store(ops.cast(floats.on_parts(rounded)(to_ir(a, FLOAT if is_integer else None)), a.dtype), out)


@rule(numpy.fix, uses="np.fix(n1)", contiguous=True)
def fix(x: Array, out: object = None) -> object:
    return np.trunc(x, out=out)


@rule(
    numpy.nan_to_num,
    uses=["np.nan_to_num(f2)", "np.nan_to_num(a1, nan=x0, posinf=1, neginf=-1)", "np.nan_to_num(f1, copy=False)"],
    view=True,
)
def nan_to_num(x: Array, copy: bool = True, nan: object = 0.0, posinf: object = None, neginf: object = None) -> Array:
    def replaced(part: Value) -> Value:
        limits, result = numpy.finfo(part.dtype), part
        for found, given, default in (
            (ops.isnan(part), nan, 0),
            (ops.equal(part, numpy.inf), posinf, limits.max),
            (ops.equal(part, -numpy.inf), neginf, limits.min),
        ):
            result = ops.select(found, to_ir(default if given is None else given, part.dtype), result)
        return result

    result = floats.on_parts(replaced)(x.ir)
    if not copy and x.dtype.kind in "fc":
        x.assign(result)
    return wrap(result) if not x.ndim else fresh(result, x.is_contiguous) if copy else x


def _is_infinity(x: Array, infinity: float, out: object) -> Any:
    if x.dtype.kind == "c":
        raise TypeError("the sign of a complex infinity is ambiguous")
    return store(ops.equal(x.ir, infinity) if x.dtype.kind == "f" else floats.filled(x.ir, False), out)


@rule(numpy.isposinf, uses=["np.isposinf(f1)", "np.isposinf(a1)"], contiguous=True)
def isposinf(x: Array, out: object = None) -> object:
    return _is_infinity(x, numpy.inf, out)


@rule(numpy.isneginf, uses=["np.isneginf(f1)", "np.isneginf(a1)"], contiguous=True)
def isneginf(x: Array, out: object = None) -> object:
    return _is_infinity(x, -numpy.inf, out)


@rule(numpy.isclose, uses=["np.isclose(a2, a1b)", "np.isclose(f2, f1, 0.1, atol=t0, equal_nan=True)"], contiguous=True)
def isclose(a: object, b: object, rtol: object = 1e-5, atol: object = 1e-8, equal_nan: bool = False) -> Any:
    a, b, rtol, atol = map(_operand, (a, b, rtol, atol))
    b = b * 1.0 if is_python_scalar(b) else asarray(b, result_type(b, 1.0))
    close = np.less_equal(abs(a - b), atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@rule(numpy.allclose, uses=["np.allclose(a2, a1b)", "np.allclose(f1, f1 + 0.01, atol=0.1, equal_nan=True)"])
def allclose(a: object, b: object, rtol: object = 1e-5, atol: object = 1e-8, equal_nan: bool = False) -> object:
    return _python_bool(np.all(isclose(a, b, rtol, atol, equal_nan)))


@rule(
    numpy.array_equal,
    uses=["np.array_equal(b1, b1_)", "np.array_equal(f2, f2 + 0, equal_nan=True)", "np.array_equal(a2, a1)"],
)
def array_equal(a1: Array, a2: Array, equal_nan: bool = False) -> object:
    if a1.ndim != a2.ndim:
        return False
    same_shape = functools.reduce(ops.bitwise_and, map(ops.equal, a1.dims, a2.dims), ops.as_value(True))
    if ops.uniform_constant(same_shape) == 0:
        return False
    a2 = wrap(ops.fit(a2.ir, a1.dims))
    same = (a1 == a2) | (np.isnan(a1) & np.isnan(a2)) if equal_nan else a1 == a2
    return _python_bool(same_shape & to_ir(np.all(same)))


@rule(numpy.array_equiv, uses=["np.array_equiv(b2, b1)", "np.array_equiv(b1, b1_)"])
def array_equiv(a1: Array, a2: Array) -> object:
    fits = [(m == n) | (m == 1) | (n == 1) for m, n in zip(a1.shape[::-1], a2.shape[::-1])]
    return _python_bool(np.all(a1 == a2)) if np.all(fits) else False


def _part(value: object, name: str) -> Any:
    """The real or imaginary part. Of an array it is a view."""
    if is_scalar(value) and not isinstance(value, Array):
        return getattr(value, name)
    array = value if isinstance(value, Array) and value.kind is not Kind.TENSOR else asarray(value)
    if array.dtype.kind == "c":
        step = _PARTS[name]
    elif name == "imag":
        step = views.Mapped(lambda x: ops.broadcast(ops.zero(x), x.shape))
    else:
        return array + 0 if array.kind is Kind.PYTHON and array.dtype == BOOL else array
    return array.viewed(step) if array.kind is Kind.ARRAY else wrap(step.read(array.ir), array.kind)


_PARTS = {
    "real": views.Mapped(ops.real, lambda base, new: floats.from_parts(new, ops.imag(base))),
    "imag": views.Mapped(ops.imag, lambda base, new: floats.from_parts(ops.real(base), new)),
}


@rule(numpy.real, numpy.ndarray.real, uses=["np.real(c2)", "a1.real", "np.real(x0)", "c0.real"], view=True)
def real(val: object) -> Any:
    return _part(val, "real")


@rule(numpy.imag, numpy.ndarray.imag, uses=["np.imag(c2)", "a1.imag", "np.imag(x0)", "c0.imag"], view=True)
def imag(val: object) -> Any:
    return _part(val, "imag")


@rule(numpy.ndarray.conj, numpy.ndarray.conjugate, uses=["c1.conj()", "a1.conjugate()"], view=True)
def conjugate_method(self: Any) -> object:
    return wrap(arithmetic.conjugate(to_ir(self))) if self.dtype.kind == "c" else self


@rule(numpy.angle, uses=["np.angle(c1)", "np.angle(a1, deg=True)"], contiguous=True)
def angle(z: Array, deg: bool = False) -> object:
    radians = np.arctan2(imag(z), real(z)) if z.dtype.kind == "c" else np.arctan2(0, z)
    return radians * (180 / numpy.pi) if deg else radians


@rule(numpy.isreal, uses=["np.isreal(c1)", "np.isreal(a1)"], contiguous=True)
def isreal(x: object) -> object:
    return imag(x) == 0


@rule(numpy.iscomplex, uses=["np.iscomplex(c1)", "np.iscomplex(a1)"], contiguous=True)
def iscomplex(x: Array) -> object:
    return imag(x) != 0


@rule(numpy.iscomplexobj, uses=["np.iscomplexobj(c1)", "np.iscomplexobj(a1)"])
def iscomplexobj(x: Array) -> bool:
    return x.dtype.kind == "c"


@rule(numpy.isrealobj, uses=["np.isrealobj(c1)", "np.isrealobj(a1)"])
def isrealobj(x: Array) -> bool:
    return x.dtype.kind != "c"


@rule(numpy.real_if_close, uses=["np.real_if_close(c1).real", "np.real_if_close(a1)"], view=True)
def real_if_close(a: Array, tol: float = 100) -> Array:
    if a.dtype.kind != "c":
        return a
    return real(a) if np.all(abs(imag(a)) < (numpy.finfo(a.dtype).eps * tol if tol > 1 else tol)) else a


@rule(numpy.sinc, uses=["np.sinc(d1)", "np.sinc(k1)"], contiguous=True)
def sinc(x: Array) -> object:
    turned = numpy.pi * x
    return np.where(turned == 0, 1, np.sin(turned) / turned)[()]


@rule(numpy.i0, uses=["np.i0(d1)", "np.i0(k1)"], contiguous=True)
def i0(x: Array) -> Array:
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    size = np.abs(x if x.dtype.kind == "f" else asarray(x, FLOAT))
    return asarray(np.exp(size) * wrap(_bessel_i0e(to_ir(size))))
