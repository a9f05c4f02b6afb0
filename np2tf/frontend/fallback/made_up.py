"""Values that a region's inputs could have, for when there are no real samples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from np2tf.ir.builder import current
from np2tf.ir.core import Value

_COUNT = 12
_UNKNOWN_SIZES = (64, 600, 2100)
_LONG_SIGNAL = 64  # times as many, along a lone axis


def made_up(inputs: list[Value]) -> Iterator[list[list[Any]]]:
    """Sets of calls, from small to large. Each is for when the region fails on the one before."""
    sizes = _UNKNOWN_SIZES[:1] if all(value.is_static for value in inputs) else _UNKNOWN_SIZES
    return ([_Data(number, size).values(inputs) for number in range(_COUNT)] for size in sizes)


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
