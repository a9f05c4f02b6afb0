"""Positions that only rise or only fall along an axis, so that its two ends tell their range."""

from __future__ import annotations

import math

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.core import INT, Node, Value

_ORDERLY = (ops.add, ops.subtract, ops.multiply, ops.negative, ops.floor, ops.rint, ops.CAST)
_PLACING = (ops.RESHAPE, ops.BROADCAST, ops.WITH_SHAPE, ops.SLICE, ops.REVERSE)


def extremes(positions: Value) -> tuple[Value, Value]:
    """The least and the most. There is at least one."""
    axis, size = max(((axis, size) for axis, size in enumerate(positions.shape) if size != 1), default=(0, 1))
    least = most = positions
    if isinstance(size, int) and size > cost.REDUCED_AT_ONCE and _Order().holds(positions, axis):
        first, last = (ops.take(positions, end, axis=axis) for end in (0, size - 1))
        least, most = ops.minimum(first, last), ops.maximum(first, last)
    return ops.reduce("min", least), ops.reduce("max", most)


class _Order:
    """Rounding never reverses an order. A NaN that arithmetic makes has a NaN or both infinities at the ends."""

    def __init__(self) -> None:
        self._known: dict[tuple[Value, int], bool] = {}

    def holds(self, x: Value, axis: int) -> bool:
        if (x, axis) not in self._known:
            is_number = x.dtype == INT or x.dtype.kind == "f"  # a narrower integer may wrap
            if x.const is not None:
                self._known[x, axis] = is_number and _is_sorted(np.moveaxis(x.const, axis, 0))
            else:
                self._known[x, axis] = is_number and x.node is not None and self._is_kept(x.node, axis)
        return self._known[x, axis]

    def _is_kept(self, node: Node, axis: int) -> bool:
        primitive, operands = node.primitive, node.operands
        if primitive is ops.IOTA:
            return True
        if primitive in (ops.SLICE, ops.REVERSE) and axis == node.attrs["axis"]:
            return self.holds(operands[0], axis)
        if primitive is ops.TAKE:
            is_pick = len(operands) == 2 and operands[1].ndim == 1 and not node.attrs["batch"]
            return (
                is_pick and axis == node.attrs["axis"] and self.holds(operands[0], axis) and self.holds(operands[1], 0)
            )
        if not isinstance(primitive, ops.Elementwise) and primitive not in _PLACING:
            return False
        if (varying := primitive.axis_sources(node, axis)) is None:
            return False
        if primitive is ops.select:
            fits = 0 not in varying
        elif primitive in (ops.minimum, ops.maximum):  # they would hide infinite ends
            fits = len(varying) == 1 and all(x.dtype == INT or math.isfinite(sum(x.interval)) for x in operands)
        else:
            fits = len(varying) <= 1 and (
                primitive in (*_ORDERLY, *_PLACING) or (primitive is ops.divide and 0 in varying)
            )
        return fits and all(self.holds(operands[position], own) for position, own in varying.items())


def _is_sorted(rows: np.ndarray) -> bool:
    return bool((rows[1:] >= rows[:-1]).all() or (rows[1:] <= rows[:-1]).all())
