"""numpy.emath: a result is complex if any element is outside the real function's domain."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import Array, asarray, call, np, rule

_LIMITS = "a result that may be real or complex is returned as complex"


def _in_domain(x: Array, is_outside: Callable[[Any], Any]) -> Array:
    if x.dtype.kind != "c" and np.any(is_outside(x)):
        return asarray(x, numpy.emath.sqrt(-numpy.ones(1, x.dtype)).dtype)
    return x


def _declare(name: str, is_outside: Callable[[Any], Any]) -> None:
    @rule(getattr(numpy.emath, name), uses=f"np.emath.{name}(d1 * 0.3 + 0.01).real", limits=_LIMITS)
    def extended(x: Array) -> object:
        return call(getattr(numpy, name), _in_domain(x, is_outside))


for _name in ("sqrt", "log", "log2", "log10"):
    _declare(_name, lambda x: x < 0)


@rule(
    numpy.emath.power, uses="np.emath.power(d1, 0.5).real", limits=f"the exponent is not a negative integer; {_LIMITS}"
)
def power(x: Array, p: Array) -> object:
    return np.power(_in_domain(x, lambda base: base < 0), p)
