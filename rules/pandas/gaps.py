"""Filling in NaN, and moving values so that some become NaN, along the first axis, as pandas does."""

from __future__ import annotations

from typing import Any

from np2tf.ruleapi import FLOAT, Array, asarray, np, require
from np2tf.ruleapi.toolkit import align_to_axis, index_range


def _positions(values: Array) -> Any:
    return align_to_axis(index_range(values.shape[0]), 0, values.ndim)


def _last_known(values: Array) -> Any:
    """The position of the nearest number at or before each one. Where there is none it is 0, which holds NaN."""
    return np.maximum.accumulate(np.where(values == values, _positions(values), 0), axis=0)


def filled_from_neighbours(values: Array) -> Any:
    """`ffill`."""
    return np.take_along_axis(values, _last_known(values), 0)


def interpolated(values: Array) -> Any:
    """Linearly. Gaps at the start stay, and those at the end get the last number."""
    before, after = _last_known(values), values.shape[0] - 1 - _last_known(values[::-1])[::-1]
    first, last = (np.take_along_axis(asarray(values, FLOAT), ends, 0) for ends in (before, after))
    slope = (last - first) / np.maximum(after - before, 1)
    line = slope * (_positions(values) - before) + first
    line = np.where(line == line, line, np.where(first == last, first, slope * (_positions(values) - after) + last))
    return np.where(values == values, values, np.where(last == last, line, first))


def _moved(values: Array, periods: int) -> tuple[Any, Any]:
    """What comes `periods` before each value, and whether there is any."""
    sources = index_range(values.shape[0]) - periods
    return np.roll(values, periods), (sources >= 0) & (sources < values.shape[0])


def _with_gaps(values: Any, is_there: Any) -> Any:
    return np.where(is_there, values if values.dtype.kind == "f" else asarray(values, FLOAT), float("nan"))


def shifted(values: Array, periods: int) -> Any:
    if values.dtype.kind != "f" and periods:
        require(values.shape[0] > 0, "pandas leaves integers if there are none to shift", NotImplementedError)
    return _with_gaps(*_moved(values, periods)) if periods else values


def differences(values: Array, periods: int) -> Any:
    before, is_there = _moved(values, periods)
    return _with_gaps(values - before, is_there)
