"""Works out what a size would have been for the sample files, with made-up draws. It only informs choices of speed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.core import Constant, Node, Value
from np2tf.ir.ops.draws import INTEGERS, NORMAL, UNIFORM

_RUNS = 32


class _Unknown(Exception):
    """It depends on data, or on a loop."""


def rehearsed(size: Value) -> list[int]:
    """Empty unless it follows from the sizes of files, and from draws."""
    generator = np.random.default_rng(0)  # afresh, so that the images of a mosaic get one answer and share their code
    try:
        with np.errstate(all="ignore"):
            return [int(_Run(number, generator).value(size)) for number in range(_RUNS)]
    except (_Unknown, ArithmeticError, IndexError, ValueError):  # the others are where a check would have failed
        return []


class _Run:
    def __init__(self, number: int, generator: np.random.Generator) -> None:
        self._number, self._generator = number, generator
        self._known: dict[Value, Constant] = {}

    def value(self, x: Value) -> Constant:
        if x not in self._known:
            self._known[x] = np.asarray(self._computed(x) if x.const is None else x.const, x.dtype)
        return self._known[x]

    def _computed(self, x: Value) -> object:
        owner, axis = x.size_of or (x, None)
        if (node := owner.node) is None:
            raise _Unknown
        position = node.outputs.index(owner)
        if isinstance(node.primitive, ops.Kernel) and any(seen := node.primitive.seen[position : position + 1]):
            return self._measure(seen[0], axis)
        if node.primitive is ops.SWITCH and axis is None:  # its sizes are outputs of their own
            return self.value(node.regions[int(self.value(node.operands[0]))].results[position])
        if axis is not None or not x.is_static or cost.elements(x) > cost.SMALL_ITERATION:
            raise _Unknown
        if node.primitive is ops.DRAW:
            return self._drawn(node)
        if node.regions or (folded := node.primitive.fold(*map(self.value, node.operands), **node.attrs)) is None:
            raise _Unknown
        return folded

    def _measure(self, seen: Sequence[ops.Measure], axis: int | None) -> int:
        found = seen[self._number % len(seen)]
        if isinstance(found, int):
            return found
        if axis is None:
            raise _Unknown
        return found[axis]

    def _drawn(self, draw: Node) -> object:
        sampler, shape = draw.attrs["sampler"], [int(cost.likely(size)) for size in draw.output.shape]
        if sampler is INTEGERS:
            low, high = map(self.value, ops.DRAW.parts(draw).parameters)
            return self._generator.integers(low, high, shape)
        if sampler not in (UNIFORM, NORMAL):
            raise _Unknown
        return self._generator.random(shape) if sampler is UNIFORM else self._generator.standard_normal(shape)
