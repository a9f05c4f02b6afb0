"""Asserts that a compiled use gave what the real one gave: values, dtypes, and whether each is an array or a scalar."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.ir.core import Constant
from np2tf.signature import Kind
from np2tf.staging.array import Array
from np2tf.staging.registry import rule

_ROUNDING = {2: 1e-2, 4: 2e-5, 8: 1e-11}  # by the bytes of the narrowest float, as a share of the largest magnitude
_UNKNOWN = -1
_FAMILIES = "biufc"


@dataclass(frozen=True)
class Leeway:
    tolerance: float = 0  # as a share of the largest magnitude
    is_elementwise: bool = False  # so one element's rounding does not depend on the others
    is_widened: bool = False  # the compiler has noted that it joins dtypes


def types_of(result: object) -> object:
    """A number for each leaf, made of whether it is an ndarray, a NumPy scalar or a Python one, and of its dtype."""
    if isinstance(result, (tuple, list)):
        return tuple(map(types_of, result))
    if isinstance(result, Array):
        kind, dtype = result.kind, result.dtype
    elif isinstance(result, (np.ndarray, np.generic)):
        kind, dtype = Kind.ARRAY if isinstance(result, np.ndarray) else Kind.SCALAR, result.dtype
    elif isinstance(result, (bool, int, float, complex)):
        kind, dtype = Kind.PYTHON, np.dtype(type(result))
    else:
        return _UNKNOWN
    if kind is Kind.TENSOR or dtype.kind not in _FAMILIES:
        return _UNKNOWN
    return 1000 * list(Kind).index(kind) + 100 * _FAMILIES.index(dtype.kind) + dtype.itemsize


rule(types_of, always=True)(types_of)


def _spelled(code: int) -> str:
    kind, family, size = code // 1000, code // 100 % 10, code % 100
    return f"{list(Kind)[kind].value} of {np.dtype(_FAMILIES[family] + str(size))}"


def _magnitude(array: Constant) -> float:
    sizes = np.abs(array.astype(complex))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


class Comparison:
    def __init__(self, arguments: Sequence[object], leeway: Leeway, what: str, is_padded: bool = False) -> None:
        self.arguments = [np.asarray(argument) for argument in arguments]
        self.leeway, self.is_padded, self.where = leeway, is_padded, f"{what}, for {self.arguments}"

    def outcome(self, found: Any, expected: Any) -> None:
        """Each is an exception, or else the result, its types, and the arguments afterwards."""
        if isinstance(expected, Exception):
            assert isinstance(found, Exception), f"the real call raises {expected!r}, but not {self.where}"
            return
        assert not isinstance(found, Exception), f"the real call does not raise, but {self.where} does: {found}"
        self._types(found[1], expected[1])
        self._tree(found[0], expected[0], f"result of {self.where}")
        self._tree(found[2], expected[2], f"arguments after {self.where}")

    def _types(self, found: Any, expected: Any) -> None:
        if isinstance(found, tuple) and isinstance(expected, tuple):
            for pair in zip(found, expected, strict=True):
                self._types(*pair)
        elif isinstance(found, tuple) or isinstance(expected, tuple):
            assert _UNKNOWN in (found, expected), f"only one side gives a sequence ({self.where})"
        elif _UNKNOWN not in (int(found), expected):
            assert int(found) == expected, f"{_spelled(int(found))} for {_spelled(expected)} ({self.where})"

    def _tree(self, found: Any, expected: Any, where: str) -> None:
        if expected is None or found is None:
            assert found is expected, where
        elif isinstance(expected, dict):
            self._tree([found[key] for key in expected], list(expected.values()), where)
        elif isinstance(found, (tuple, list)):
            for ours, theirs in zip(found, expected, strict=True):
                self._tree(ours, theirs, where)
        elif isinstance(expected, (str, bytes)):
            assert np.asarray(found).item() == tf.compat.as_bytes(expected), where
        elif isinstance(expected, (tuple, list)) and not np.size(expected):  # an empty list has no dtype or shape
            assert not np.asarray(found).any() if self.is_padded else not np.size(found), where
        else:
            self._array(np.asarray(found), np.asarray(expected), where)

    def _array(self, found: Constant, expected: Constant, where: str) -> None:
        assert found.dtype == expected.dtype or self.leeway.is_widened, f"{found.dtype} for {expected.dtype} ({where})"
        if self.is_padded and found.ndim == expected.ndim > 0:
            expected = np.pad(expected, [(0, max(have - want, 0)) for have, want in zip(found.shape, expected.shape)])
        assert found.shape == expected.shape, f"shape {found.shape} for {expected.shape} ({where})"
        allowed = self.leeway.tolerance and self.leeway.tolerance * _magnitude(expected)
        if expected.dtype.kind in "fc":
            floats = [np.finfo(a.dtype).bits // 8 for a in (expected, *self.arguments) if a.dtype.kind in "fc"]
            scale = 1 if self.leeway.is_elementwise else max(map(_magnitude, (expected, *self.arguments)))
            rounding = _ROUNDING[min(floats)]
            with np.errstate(all="ignore"):
                np.testing.assert_allclose(found, expected, rounding, allowed + rounding * scale, err_msg=where)
        elif allowed:
            np.testing.assert_allclose(found.astype(float), expected.astype(float), 0, np.ceil(allowed), err_msg=where)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=where)
