"""Python's own arithmetic on numbers that may be run-time values. Results stay Python numbers, which widen no array."""

from __future__ import annotations

from typing import Any, TypeAlias

from np2tf.ruleapi import call, np
from np2tf.ruleapi.toolkit import constant_of
from np2tf_rules.numpy.random.values import python_scalar

Number: TypeAlias = Any  # a Python number, or the Array that stands for one
Range: TypeAlias = tuple[float, float]
Counts: TypeAlias = tuple[int, int]


def truncated(value: Number) -> Number:
    return call(int, value)


def rounded(value: Number) -> Number:
    return call(round, value)


def least(*values: Number) -> Number:
    return call(min, *values)


def most(*values: Number) -> Number:
    return call(max, *values)


def pick(condition: object, yes: Number, no: Number) -> Number:
    if (fixed := constant_of(condition)) is not None:
        return yes if fixed else no
    return python_scalar(np.where(condition, yes, no))
