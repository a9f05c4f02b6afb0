"""Roots, exponentials, logarithms and trigonometry."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, Value, ops
from np2tf.runtime import elementary
from np2tf_rules.numpy import elementwise_kernels as kernels
from np2tf_rules.numpy.floats import from_parts
from np2tf_rules.numpy.ufunc_calls import LOWERINGS, ufunc_rule

_Unary = Callable[[Value], Value]
_HALF = {"float16": "float32"}  # NumPy computes in float32 too
_DOUBLE = {"float16": "float64", "float32": "float64"}
_COMPLEX = numpy.dtype("complex128")
_QUARTER, _SLACK = math.pi / 2, 1e-4  # of a turn; and more than TensorFlow may miss a sine by
_COMPLEX_LIMITS = "on a complex branch cut, the sign of a zero part may be ignored"


class _Bounded(ops.Elementwise):
    """A sine or cosine, whose range bounds the sizes and indices that are computed from it."""

    def interval(self, node: Any) -> tuple[float, float] | None:
        low, high = node.operands[0].interval
        if not high - low < 2 * math.pi or max(-low, high) > 100:
            return (-1.0, 1.0) if numpy.isfinite([low, high]).all() else None
        turns = numpy.arange(math.ceil(low / _QUARTER), math.floor(high / _QUARTER) + 1) * _QUARTER
        values = self.reference([low, *turns, high])
        return max(float(values.min()) - _SLACK, -1.0), min(float(values.max()) + _SLACK, 1.0)


class _Rising(ops.Elementwise):
    """One that keeps its operand's order, to within how differently TensorFlow may round it."""

    def interval(self, node: Any) -> tuple[float, float] | None:
        ends = self.interval_over(node, [node.operands[0].interval])
        return ends and (ends[0] - abs(ends[0]) * 1e-5 - 1e-30, ends[1] + abs(ends[1]) * 1e-5 + 1e-30)


def _declare(ufunc: numpy.ufunc, on_real: _Unary, on_complex: _Unary, *uses: str) -> None:
    name = ufunc.__name__
    ufunc_rule(
        ufunc,
        lambda x: ops.cast(on_complex(ops.cast(x, _COMPLEX)), x.dtype) if x.dtype.kind == "c" else on_real(x),
        [f"np.{name}(a1)", f"np.{name}(d1 / 4)", f"np.{name}(c1 / 4 + 0.1j)", *uses],
        _COMPLEX_LIMITS,
    )


def _native(ufunc: numpy.ufunc, name: str, kind: type[ops.Elementwise] = ops.Elementwise) -> None:
    """One that TensorFlow has. XLA computes the complex forms another way."""
    numerics = ops.numerics.EXPONENTIAL if ufunc is numpy.exp else ops.numerics.ELEMENTARY
    vectorised = {"log": elementary._fused_log, "log1p": elementary._fused_log1p}.get(ufunc.__name__)
    on_real = kind(ufunc, f"tf.{name}({{}})", through=_HALF, cost=8, numerics=numerics, vectorised=vectorised)
    _declare(ufunc, on_real, ops.Elementwise(ufunc, f"tf.{name}({{}})", cost=30, fusable=False))


def _scaled(x: Value, factor: float) -> Value:
    if x.dtype.kind == "c":
        return from_parts(ops.real(x) * factor, ops.imag(x) * factor)
    return ops.cast(ops.cast(x, numpy.promote_types(x.dtype, "float32")) * factor, x.dtype)


def _logaddexp2(x: Value, y: Value) -> Value:
    natural = _logaddexp(*(ops.cast(operand, FLOAT) * math.log(2) for operand in (x, y)))
    return ops.cast(natural / math.log(2), x.dtype)


_native(numpy.exp, "exp", _Rising)
_native(numpy.expm1, "math.expm1")
_native(numpy.log, "math.log", _Rising)
_native(numpy.log1p, "math.log1p")
_native(numpy.sin, "sin", _Bounded)
_native(numpy.cos, "cos", _Bounded)
for _name in ("tan", "sinh", "cosh", "tanh"):
    _native(getattr(numpy, _name), _name)
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _native(getattr(numpy, f"arc{_name}"), f"a{_name}")

_declare(numpy.sqrt, ops.sqrt, ops.Elementwise(numpy.sqrt, "tf.sqrt({})", cost=30, fusable=False))
_declare(numpy.exp2, lambda x: ops.power(2, x), lambda z: LOWERINGS[numpy.exp](_scaled(z, math.log(2))))
_declare(
    numpy.log2,
    ops.Elementwise(numpy.log2, kernels._log2, through=_HALF, cost=12),
    lambda z: _scaled(LOWERINGS[numpy.log](z), 1 / math.log(2)),
    "np.log2(2.0 ** (u1 % 64)).astype(int)",
)
_declare(
    numpy.log10,
    ops.Elementwise(numpy.log10, kernels._log10, through=_HALF, cost=12, vectorised=kernels._fused_log10),
    lambda z: _scaled(LOWERINGS[numpy.log](z), 1 / math.log(10)),
    "np.log10(10 ** (u1 % 19).astype(int)).astype(int)",
)

_logaddexp = ops.Elementwise(numpy.logaddexp, kernels._logaddexp, through=_HALF, cost=20)
_cbrt = ops.Elementwise(numpy.cbrt, kernels._cbrt, through=_DOUBLE, cost=20)
_hypot = ops.Elementwise(numpy.hypot, kernels._hypot, through=_DOUBLE, cost=12)
_arctan2 = ops.Elementwise(numpy.arctan2, "tf.atan2({}, {})", through=_HALF, cost=12)
ufunc_rule(numpy.cbrt, _cbrt, ["np.cbrt(a1)", "np.cbrt(s1**3).astype(int)"])
ufunc_rule(numpy.hypot, _hypot, ["np.hypot(a2, a1b)", "np.hypot(3.0 * s1, 4.0 * s1).astype(int)"])
ufunc_rule(numpy.arctan2, _arctan2, ["np.arctan2(a2, a1b)", "np.arctan2(f1, 0.1)"])
ufunc_rule(numpy.logaddexp, _logaddexp, "np.logaddexp(f2, f1)")
ufunc_rule(numpy.logaddexp2, _logaddexp2, "np.logaddexp2(f2, f1)")
for _name in ("deg2rad", "radians"):
    ufunc_rule(getattr(numpy, _name), lambda x: _scaled(x, math.pi / 180), f"np.{_name}(a1)")
for _name in ("rad2deg", "degrees"):
    ufunc_rule(getattr(numpy, _name), lambda x: _scaled(x, 180 / math.pi), f"np.{_name}(a1)")
