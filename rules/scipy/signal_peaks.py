"""Finding peaks. Each test is made at every sample at once, and the positions are only collected at the end."""

from __future__ import annotations

import math
from typing import Any

import numpy
from scipy import signal

from np2tf.ruleapi import FLOAT, Array, asarray, call, np, ops, repeat_while, rule, to_ir, wrap
from np2tf.ruleapi.toolkit import axis_index, index_range, larger_size, pad_along, slice_along, take_along
from np2tf_rules.scipy.ndimage_arguments import is_sequence
from np2tf_rules.scipy.windows import extended


def _neighbour(x: Array, step: int) -> Any:
    """NaN past the ends, where no comparison holds."""
    return slice_along(pad_along(x, 1, 1, fill=numpy.nan), 1 + step, x.size)


def _plateaus(x: Array) -> tuple[Any, Any]:
    """The first and last position of the run of equal samples that each is in."""
    position = index_range(x.size)
    first = np.maximum.accumulate(np.where(x != _neighbour(x, -1), position, 0))
    return first, np.minimum.accumulate(np.where(x != _neighbour(x, 1), position, larger_size(x.size - 1, 0))[::-1])[
        ::-1
    ]


def _within(values: object, limits: Any) -> Any:
    is_pair = is_sequence(limits) and not isinstance(limits, Array)
    low, high = limits if is_pair else (limits, None)
    return (True if low is None else values >= low) & (True if high is None else values <= high)


def _nearby_maximum(values: Array, reach: int) -> Any:
    size, covered = values.size, 1
    result = pad_along(values, reach, reach, fill=values.dtype.type(0))
    while covered < 2 * reach + 1:
        step = min(covered, 2 * reach + 1 - covered)
        covered += step
        result = np.maximum(*(slice_along(result, start, size + 2 * reach + 1 - covered) for start in (0, step)))
    return result


def _spaced(x: Array, is_peak: Array, distance: float) -> Any:
    """A peak that is the highest left within the distance stays, and removes the others there."""
    if distance < 1:
        raise ValueError("`distance` must be greater or equal to 1")
    reach, position = math.ceil(distance) - 1, index_range(x.size)
    ranks = wrap(ops.scatter(position.ir, [ops.argsort(x.ir)], to_ir(position + 1)))

    def settle(waiting: Array, kept: Array) -> Any:
        wins = waiting & (ranks == _nearby_maximum(np.where(waiting, ranks, 0), reach))
        return waiting & ~_nearby_maximum(wins, reach), kept | wins

    return repeat_while(lambda waiting, _: np.any(waiting), settle, [is_peak, np.zeros_like(is_peak)])[1]


def _left_bases(x: Array) -> Any:
    """The lowest point between each sample and the nearest higher one before it. Each search reuses its neighbours'."""
    heights = pad_along(x, 1, 0, fill=numpy.nan)

    def open_ends(stops: Array, _: object = None) -> Any:
        return take_along(heights, stops + 1) <= x

    def jump(stops: Array, bases: Array) -> Any:
        going, other = open_ends(stops), np.maximum(stops, 0)
        is_lower = going & (take_along(x, take_along(bases, other)) < take_along(x, bases))
        return np.where(going, take_along(stops, other), stops), np.where(is_lower, take_along(bases, other), bases)

    position = index_range(x.size)
    return repeat_while(lambda *state: np.any(open_ends(*state)), jump, [position - 1, position])[1]


def _prominences(x: Array) -> dict[str, Any]:
    left, right = _left_bases(x), x.size - 1 - _left_bases(x[::-1])[::-1]
    return {
        "prominences": x - np.maximum(take_along(x, left), take_along(x, right)),
        "left_bases": left,
        "right_bases": right,
    }


@rule(
    signal.find_peaks,
    uses=[
        "scipy.signal.find_peaks(np.concatenate([k1, s1, k1b]), plateau_size=1, prominence=(1, 3))",
        "scipy.signal.find_peaks(np.sin(np.arange(40) * (t0 + 1.1)), height=x0 / 9, threshold=0.01, distance=6)",
    ],
    limits="no `width` or `wlen`; `distance` is a constant; of equally high peaks that are too close, the later stays",
)
def find_peaks(
    x: Array,
    height: object = None,
    threshold: object = None,
    distance: float | None = None,
    prominence: object = None,
    *,
    plateau_size: object = None,
) -> object:
    if x.ndim != 1:
        raise ValueError("`x` must be a 1-D array")
    x = asarray(x, FLOAT)
    found: dict[str, Any] = {}
    (first, last), before, after = _plateaus(x), _neighbour(x, -1), _neighbour(x, 1)
    is_peak = (
        (index_range(x.size) == (first + last) // 2) & (take_along(before, first) < x) & (take_along(after, last) < x)
    )
    if plateau_size is not None:
        found |= {"plateau_sizes": last - first + 1, "left_edges": first, "right_edges": last}
        is_peak &= _within(found["plateau_sizes"], plateau_size)
    if height is not None:
        found["peak_heights"] = x
        is_peak &= _within(x, height)
    if threshold is not None:
        found |= {"left_thresholds": x - before, "right_thresholds": x - after}
        is_peak &= _within(x - before, threshold) & _within(x - after, threshold)
    if distance is not None:
        is_peak = _spaced(x, is_peak, distance)
    if prominence is not None:
        found |= _prominences(x)
        is_peak &= _within(found["prominences"], prominence)
    peaks = np.flatnonzero(is_peak)
    return peaks, {name: take_along(values, peaks) for name, values in found.items()}


@rule(signal.argrelextrema, uses="scipy.signal.argrelextrema(k2, np.greater_equal, 1, 2, 'wrap')")
def argrelextrema(data: Array, comparator: object, axis: int = 0, order: int = 1, mode: str = "clip") -> Any:
    if order < 1:
        raise ValueError("order must be an int >= 1")
    axis, is_extreme = axis_index(axis, data.ndim), True
    longer = extended(data, axis, order, order, mode.replace("clip", "nearest"))
    for start in (*range(order), *range(order + 1, 2 * order + 1)):
        is_extreme = is_extreme & call(comparator, data, slice_along(longer, start, data.shape[axis], axis))
    return np.nonzero(is_extreme)


def _extreme_rule(function: Any, comparator: object) -> None:
    @rule(function, uses=f"scipy.signal.{function.__name__}(d1)")
    def apply(data: Array, axis: int = 0, order: int = 1, mode: str = "clip") -> object:
        return argrelextrema(data, comparator, axis, order, mode)


_extreme_rule(signal.argrelmax, numpy.greater)
_extreme_rule(signal.argrelmin, numpy.less)
