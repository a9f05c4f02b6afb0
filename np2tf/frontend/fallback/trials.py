"""Finds out what a call gives, by making it on made-up data."""

from __future__ import annotations

import contextlib
import copy
import io
import random
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf.frontend.fallback.recipes import Recipe
from np2tf.ir.builder import current
from np2tf.ir.core import Value

_TRIALS = 12
_UNKNOWN_SIZES = (64, 600, 2100)  # each is tried if the call fails on the one before
_LONG_SIGNAL = 64  # times as many, along a lone axis


@dataclass(frozen=True)
class Trial:
    given: list[Any]
    afterwards: list[Any]
    result: Any


def trials(recipe: Recipe) -> list[Trial]:
    """Raises what the call raises on the smallest data, if it fails on all."""
    errors = []
    with _contained():
        call = _callable(recipe)
        for size in _UNKNOWN_SIZES if not all(value.is_static for value in recipe.inputs) else _UNKNOWN_SIZES[:1]:
            try:
                return [_trial(call, _Data(number, size).values(recipe.inputs)) for number in range(_TRIALS)]
            except Exception as error:
                errors.append(error)
    raise errors[0]


def _trial(call: Any, given: list[Any]) -> Trial:
    copies = copy.deepcopy(given)
    return Trial(given, copies, call(*copies))


def _callable(recipe: Recipe) -> Any:
    """It works on copies of the user's objects, so that their counters and generators stay as they were."""
    import tensorflow as tf

    text, names = recipe.text, {"np": np, "tf": tf}
    try:
        objects = copy.deepcopy(recipe.objects)
    except Exception:  # a lock, an open file or a C object
        objects = recipe.objects
    for number, (reference, thing) in enumerate(objects.items()):
        text = text.replace(reference, f"object{number}")
        names[f"object{number}"] = thing
    return eval(text, names)  # only literals and these names: see Recipe


@contextlib.contextmanager
def _contained() -> Iterator[None]:
    states = np.random.get_state(), random.getstate()
    np.random.seed(0)
    random.seed(0)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


class _Data:
    """Values that the inputs could have. Whatever is unknown differs from trial to trial."""

    def __init__(self, number: int, size: int) -> None:
        self.random, self.size = np.random.default_rng(number), size
        self.sizes: dict[Value, int] = {}

    def values(self, inputs: list[Value]) -> list[Any]:
        shapes = [[self._size(value, axis) for axis in range(value.ndim)] for value in inputs]
        return [self._value(value, shape)[()] for value, shape in zip(inputs, shapes)]

    def _size(self, value: Value, axis: int) -> int:
        size = value.shape[axis]
        if isinstance(size, int):
            return size
        if size not in self.sizes:
            usual = self.size * (_LONG_SIGNAL if value.ndim == 1 else 1) + int(self.random.integers(64))
            is_channels = axis == value.ndim - 1 >= 2
            # An image and its mask often have sizes that are equal, but not known to be.
            earlier = [n for other, n in self.sizes.items() if other.size_of and other.size_of[1] == axis]
            wanted = 3 if is_channels else earlier[0] if earlier and value.ndim > 1 else usual
            self.sizes[size] = int(np.clip(wanted, *current().interval(size)))
        return self.sizes[size]

    def _value(self, value: Value, shape: list[int]) -> Any:
        if value.const is not None or value in self.sizes:
            return np.array(self.sizes.get(value, value.const), value.dtype)
        low, high = current().interval(value)
        if value.dtype.kind not in "biu":
            low, high = (low, high) if np.isfinite(high - low) else (0.1, 1)
            return self.random.uniform(low, high, shape).astype(value.dtype)
        if high - low > 2**12:
            low = min(max(low, 1), high)
            high = min(low + 3, high)
        return self.random.integers(int(low), int(high), shape, endpoint=True).astype(value.dtype)
