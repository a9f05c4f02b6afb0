"""Cuts a signal into frames by whole runs of samples, and not by one position for each."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Value
from np2tf.ir.ops.stores import store
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def gather_frames_by_runs(program: Program) -> Program:
    if any(_run_length(node) for node in program.body.walk()):
        return rebuilt(program, _Framer)
    return program


def _starts(index: Value) -> Value | None:
    """If each row of positions counts up by one: their first ones as a column, or all of a constant."""
    if index.const is not None:
        return index if (np.diff(index.const) == 1).all() else None
    total = index.made_by(ops.add)
    for column, row in (total.operands, total.operands[::-1]) if total else ():
        counts = row.const is not None and np.array_equal(row.const.ravel(), np.arange(cost.likely(index.shape[1])))
        if counts and row.shape[-1] == index.shape[1] and column.shape == (index.shape[0], 1):
            return column
    return None


def _divisor(x: Value) -> int:
    """A number that divides every element."""
    if x.const is not None:
        return int(np.gcd.reduce(x.const, axis=None))
    node = x.made_by(ops.RESHAPE) or x.made_by(ops.multiply)
    return math.prod(map(_divisor, node.operands[: 1 + (node.primitive is ops.multiply)])) if node else 1


def _run_length(node: Node) -> int:
    """How many samples can be moved together, or 0 if that would not pay."""
    if node.primitive is not ops.TAKE or len(node.operands) != 2 or node.attrs["batch"]:
        return 0
    x, index = node.operands
    if index.ndim != 2 or node.attrs["axis"] != x.ndim - 1 or cost.elements(node.output) < cost.LARGE_ARRAY:
        return 0
    if not isinstance(width := index.shape[1], int) or (starts := _starts(index)) is None:
        return 0
    length = math.gcd(width, _divisor(starts) if starts.const is None else int(np.gcd.reduce(starts.const[:, 0])))
    return length if length >= cost.SHORTEST_RUN else 0


class _Framer(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if not (length := _run_length(node)):
            return super().convert(node)
        x, old = self.get(node.operands[0]), node.operands[1]
        starts = _starts(old)
        assert starts is not None
        count, width = as_size(ops.floor_divide(x.shape[-1], length)), int(cost.likely(old.shape[1]))
        runs = ops.reshape(ops.slice_axis(x, x.ndim - 1, 0, count * length), (*x.shape[:-1], count, length))
        index = ops.slice_axis(self.get(starts), 1, 0, 1) // length + ops.as_value(
            np.arange(width // length), starts.dtype
        )
        taken = store(ops.take(store(runs), index, axis=x.ndim - 1))
        return [ops.reshape(taken, [self.size(size) for size in node.output.shape])]
