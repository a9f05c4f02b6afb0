"""Compares two sets of random results, where the two sides cannot be given the same draws."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.checking.subject import Difference, as_leaf

_FALSE_ALARMS = 1e-8  # the chance of one, for each statistic
_SUMMARIES = ("size", "mean", "spread", "minimum", "maximum", *(f"weighted sum {k}" for k in range(1, 5)))
_PROBES = (0, 0.17, 0.41, 0.5, 0.73, 0.999)
_NAMES = (*_SUMMARIES, *(f"element {share:.0%} of the way through" for share in _PROBES), "count of non-finite values")
_ROUNDING = 1e-4


def leaves(result: Any) -> list[Any]:
    """In an order that does not depend on how a dict was built."""
    members = trees.children(result)
    if members is None:
        return [] if result is None else [as_leaf(result)]
    keys = sorted(members, key=repr) if isinstance(result, dict) else members
    return [leaf for key in keys for leaf in leaves(members[key])]


@functools.lru_cache(maxsize=16)
def _weights(size: int) -> Any:
    return np.cos(np.outer([math.pi / size, 9 / size, 0.7, 2.1], np.arange(size))) / size


def summaries(result: Any) -> Any:
    """Numbers that move when values, positions or sizes are distributed differently: one row for each leaf."""
    rows = []
    for leaf in leaves(result):
        numbers = np.array([sum(item) for item in leaf.flat]) if leaf.dtype.hasobject else leaf.ravel()
        numbers = (numbers.real + numbers.imag if numbers.dtype.kind == "c" else numbers).astype(float)
        flat = np.nan_to_num(numbers, posinf=0, neginf=0) if numbers.size else np.zeros(1)
        probes = flat[(np.array(_PROBES) * flat.size).astype(int)]
        moments = [flat.mean(), flat.std(), flat.min(), flat.max()]
        rows.append([leaf.size, *moments, *_weights(flat.size) @ flat, *probes, np.sum(~np.isfinite(numbers))])
    return np.array(rows)


def compare(wanted: Sequence[Any], got: Sequence[Any]) -> None:
    """Raise a Difference that chance cannot explain. Both are `summaries`, as many of each, of one input."""
    if len({row.shape for row in (*wanted, *got)}) > 1:
        raise Difference("the results do not all have the same number of arrays")
    count, leaf_count = len(wanted), len(wanted[0])
    left, right = (np.reshape(rows, (count, -1)) for rows in (wanted, got))
    slack = np.repeat(np.abs(np.array(wanted)[..., 3:5]).max(axis=(0, 2)) * _ROUNDING + 1e-12, len(_NAMES))
    slack[:: len(_NAMES)] = 0
    names = [f"the {name} of result {leaf}" for leaf in range(leaf_count) for name in _NAMES]
    largest_gap = math.sqrt(math.log(2 / _FALSE_ALARMS) / count)  # of Kolmogorov and Smirnov's statistic
    for name, ours, theirs, near in zip(names, np.sort(left.T), np.sort(right.T), slack):
        for first, second, owner in ((ours, theirs, "original"), (theirs, ours, "TensorFlow code")):
            own, other = (_within(values, first, margin) for values, margin in ((first, near / 4), (second, near)))
            if (only := (own > -math.log2(_FALSE_ALARMS)) & (other == 0)).any():
                at = only.argmax()
                raise Difference(f"{name} is {first[at]:.6g} in {own[at]} of {count} calls, but only in the {owner}")
            gaps = np.searchsorted(first, first, "right") - np.searchsorted(second, first + near, "right")
            if gaps.max() > largest_gap * count:
                quartiles = [np.percentile(values, [25, 50, 75]).round(4).tolist() for values in (theirs, ours)]
                raise Difference(f"{name} has the quartiles {quartiles[0]}, but the original's are {quartiles[1]}")
    middle = np.median(left, axis=0) + slack
    signs = [np.where(rows > middle, 1.0, -1.0) for rows in (left, right)]
    together = np.abs(signs[0].T @ signs[0] - signs[1].T @ signs[1]) / (2 * count)
    if together.max() > largest_gap:
        pair = np.unravel_index(together.argmax(), together.shape)
        raise Difference(f"{names[pair[0]]} and {names[pair[1]]} do not vary together as they do in the original")
    in_turn = [np.mean(rows[::2] == rows[1::2], axis=0) for rows in signs]
    if (gaps := np.abs(in_turn[0] - in_turn[1])).max() > largest_gap * math.sqrt(2):
        raise Difference(f"{names[gaps.argmax()]} is not drawn independently for neighbouring samples")


def _within(ordered: Any, values: Any, margin: float) -> Any:
    return np.searchsorted(ordered, values + margin, "right") - np.searchsorted(ordered, values - margin, "left")
