"""The number of bins that a histogram's named estimators choose."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, INT, Array, asarray, cond, np


def _span(x: Array) -> Any:
    return asarray(np.max(x), FLOAT) - np.min(x) if x.dtype.kind != "f" else np.ptp(x)


def _sturges(x: Array) -> Any:
    return _span(x) / (np.log2(x.size) + 1.0)


def _square_root(x: Array) -> Any:
    return _span(x) / np.sqrt(x.size)


def _freedman_diaconis(x: Array) -> Any:
    return 2.0 * np.subtract(*np.percentile(x, [75, 25])) * x.size ** (-1.0 / 3.0)


def _automatic(x: Array) -> Any:
    robust = _freedman_diaconis(x)
    if numpy.histogram_bin_edges([0] * 99 + [1.0], "auto").size > 10:  # newer releases bound it, and so never skip it
        return np.minimum(np.maximum(robust, _square_root(x) / 2), _sturges(x))
    return np.where(robust != 0, np.minimum(robust, _sturges(x)), _sturges(x))


_WIDTHS: dict[str, Callable[[Array], Any]] = {
    "auto": _automatic,
    "fd": _freedman_diaconis,
    "rice": lambda x: _span(x) / (2.0 * x.size ** (1.0 / 3)),
    "scott": lambda x: (24.0 * math.sqrt(math.pi) / x.size) ** (1.0 / 3.0) * np.std(x),
    "sqrt": _square_root,
    "sturges": _sturges,
}


def estimated_count(estimator: str, x: Array, first: Any, last: Any) -> Any:
    """`x` is a vector, all within the range from `first` to `last`."""
    if estimator not in _WIDTHS:
        raise NotImplementedError(f"the estimator {estimator!r}")
    width = cond(x.size > 0, lambda: asarray(_WIDTHS[estimator](x), FLOAT), lambda: asarray(0.0))
    width = np.where((width != 0) & (width < 1), 1, width) if x.dtype.kind != "f" and _spares_integers() else width
    return asarray(np.where(width != 0, np.ceil((last - first) / width), 1), INT)


def _spares_integers() -> bool:
    """Newer releases make no bin of integers narrower than 1."""
    return bool(numpy.histogram_bin_edges([0, 1] * 50, "sqrt").size == 2)
