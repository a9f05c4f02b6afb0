"""Nudges the original's inexact results by a rounding error, to see how far that can move what it returns."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from np2tf.staging.libraries import is_listed

_ELEMENTWISE = """exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 power float_power pow cbrt hypot sin cos tan
arcsin arccos arctan arctan2 asin acos atan atan2 sinh cosh tanh arcsinh arccosh arctanh asinh acosh atanh sinc i0 angle
erf erfc gamma lgamma logspace geomspace"""
_COMBINING = """sum nansum fsum mean nanmean fmean average prod nanprod cumsum nancumsum cumprod dot vdot inner matmul
einsum tensordot trace convolve correlate cov corrcoef polyfit polyval interp gradient trapezoid unwrap reduce
accumulate cross percentile quantile nanpercentile nanquantile hanning hamming blackman kaiser dist"""
_NEVER_NEGATIVE = {"std", "nanstd", "var", "nanvar", "norm"}
ELEMENTWISE, COMBINING = frozenset(_ELEMENTWISE.split()), frozenset(_COMBINING.split()) | _NEVER_NEGATIVE
_ULPS = 4
_RATE_ERROR = 2e-6  # of a rate that took a few steps in float32, perhaps unseen inside a library


def float_dtype(value: Any) -> np.dtype[Any] | None:
    dtype = np.dtype(type(value)) if type(value) in (float, complex) else getattr(value, "dtype", None)
    dtype = getattr(dtype, "as_numpy_dtype", dtype) if not isinstance(dtype, np.dtype) else dtype
    is_float = isinstance(dtype, (np.dtype, type)) and np.dtype(dtype).kind in "fc"
    return np.finfo(dtype).dtype if is_float else None


def is_inexact(function: Any, args: Sequence[Any]) -> bool:
    """Whether two right implementations may round differently. Plain arithmetic, `sqrt` and casts may not."""
    name = getattr(function, "__name__", "")
    if is_listed(function, "inexact"):
        return True
    return name in ELEMENTWISE or name in COMBINING or (name in ("abs", "absolute") and np.iscomplexobj(args[0]))


def largest(value: Any) -> float:
    sizes = np.abs(np.asarray(value, complex if np.iscomplexobj(value) else float))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def own_error(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], result: Any) -> float:
    """How far a long sum in a narrow float is from the truth. NumPy adds in turn along all axes but the last."""

    def is_narrow(value: Any) -> bool:
        return isinstance(value, (np.ndarray, np.generic)) and value.dtype in (np.float16, np.float32)

    if getattr(function, "__name__", "") not in COMBINING or not is_narrow(result) or not any(map(is_narrow, args)):
        return 0
    others = {name: value for name, value in kwargs.items() if name != "dtype"}
    return largest(function(*(x.astype(float) if is_narrow(x) else x for x in args), **others) - result)


class Nudger:
    """Attempt 0 nudges everything up and attempt 1 down; 2 and 3 alternate by call, and the rest go by element."""

    def __init__(self, attempt: int, coarsest: Any, narrowest: Any) -> None:
        """All steps round at least as the `coarsest` float does. `narrowest` is that which some data went through."""
        self._attempt, self.calls, self._signs = attempt, 0, np.random.default_rng(attempt)
        self._least_eps, self._inherited_eps = float(np.finfo(coarsest).eps), float(np.finfo(narrowest).eps)

    def _sign(self, shape: tuple[int, ...]) -> Any:
        self.calls += 1
        if self._attempt < 4:
            return (-1) ** (self._attempt + self.calls * (self._attempt >= 2))
        return self._signs.choice([-1, 1], shape if self._attempt % 4 < 2 else ())

    def _direction(self, shape: tuple[int, ...]) -> Any:
        """By element, the sizes vary too. Equal nudges would cancel in a difference, as of two running sums."""
        sign = self._sign(shape)
        return sign * self._signs.uniform(0.5, 1, shape) if np.ndim(sign) else sign

    def __call__(
        self, result: Any, name: str = "pow", operands: Sequence[Any] = (), share: float = 0, known: float = 0
    ) -> Any:
        """`share` is a rule's own tolerance, as a share of the result's range. `known` is an error that it has."""
        if isinstance(result, tuple):
            parts = [self(part, name, operands, share) for part in result]
            return type(result)(*parts) if hasattr(result, "_fields") else tuple(parts)
        if hasattr(result, "numpy"):  # an eager tensor
            return result * 0 + self(result.numpy(), name, (), share) if float_dtype(result) else result
        is_number = isinstance(result, (np.ndarray, np.generic, float, complex))
        if not is_number or (array := np.asarray(result)).dtype.kind not in ("iufc" if share else "fc"):
            return result
        if array.dtype.kind in "iu":
            limits, step = np.iinfo(array.dtype), math.ceil(share * largest(array))
            moved = np.clip(array + step * np.int64(self._sign(array.shape)), limits.min, limits.max)
        else:
            step = self._error(array, name, operands) + share * largest(array) + known
            moved = array + np.where(np.isfinite(array), step, 0) * self._direction(array.shape)
            moved = moved + 1j * step * self._sign(array.shape) if array.dtype.kind == "c" else moved
            moved = np.maximum(moved, 0) if name in _NEVER_NEGATIVE else moved
        moved = np.asarray(moved).astype(array.dtype)
        return moved if isinstance(result, np.ndarray) else type(result)(moved[()])

    def rate(self, rate: Any) -> Any:
        """Of a drawn count, which its last bits can tip. A probability stays one."""
        moved = rate * (1 + _RATE_ERROR * self._direction(rate.shape))
        return np.where(rate <= 1, np.minimum(moved, 1), moved)

    def _error(self, array: Any, name: str, operands: Sequence[Any]) -> Any:
        eps = max(float(np.finfo(array.dtype).eps), self._least_eps)
        if name in ELEMENTWISE:
            return _ULPS * eps * np.abs(array)
        arrays = [x for x in operands if isinstance(x, np.ndarray) and x.dtype.kind in "biufc"]
        terms = max([x.size for x in arrays], default=1) / (1 if name.endswith("cumsum") else max(array.size, 1))
        scale = max(largest(array), largest(arrays[0]) if arrays and name != "var" else 0)
        is_widened = bool(arrays) and arrays[0].dtype.kind in "fc" and self._inherited_eps > eps
        inherited = math.sqrt(terms) * self._inherited_eps * largest(arrays[0]) if is_widened else 0
        return (_ULPS + math.sqrt(terms)) * 2 * eps * scale + inherited
