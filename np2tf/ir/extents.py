"""How far apart the positions or coordinates in an array lie, and where, without going through all of a grid."""

from __future__ import annotations

import math

from np2tf.ir import cost, ops
from np2tf.ir.core import INT, Node, Value
from np2tf.ir.linear import difference, linear
from np2tf.ir.ordering import extremes

_RISING = (ops.add, ops.rint, ops.floor)  # in each operand
_NARROW = 2  # an interval that is as good as a number


def extent(at: Value) -> tuple[Value, Value] | None:
    """Bounds on the least and the most of a grid, if its rows and columns tell them."""
    if len(ops.without_ones(at.shape)) < 2:
        return extremes(at) if cost.fewest_elements(at) else None
    if node := at.made_by(ops.BROADCAST):
        return extent(node.operands[0])
    for rising in _RISING:
        if (node := at.made_by(rising)) and all(spans := list(map(extent, node.operands))):
            lows, highs = zip(*filter(None, spans))
            return rising(*lows), rising(*highs)
    low, high = at.interval
    return (ops.as_value(low, at.dtype), ops.as_value(high, at.dtype)) if high - low <= _NARROW else None


def whole_end(end: Value) -> Value:
    """An end of an `extent` as an integer. NaN counts as far below."""
    return ops.cast(ops.confine(end, -cost.BOUNDED, cost.BOUNDED), INT)


def spread(x: Value) -> float:
    """The most by which two of its elements differ, or the two ends of its `extent`, but for rounding."""
    known: dict[Value, float] = {}

    def of(part: Value) -> float:
        if part not in known:
            low, high = part.interval
            is_one = all(size == 1 for size in part.shape)
            known[part] = 0 if is_one else min(high - low, math.inf if part.node is None else from_operands(part.node))
        return known[part]

    def from_operands(node: Node) -> float:
        primitive, (first, *others) = node.primitive, node.operands
        if primitive in (ops.RESHAPE, ops.BROADCAST, ops.WITH_SHAPE, ops.TAKE, ops.SLICE, ops.REVERSE, ops.negative):
            return of(first)
        if primitive in (ops.floor, ops.rint):
            return of(first) + 1
        if primitive is ops.CAST and (node.output.dtype.kind == "f" or first.dtype.kind == node.output.dtype.kind):
            return of(first) if node.output.dtype.itemsize >= 4 else math.inf
        if primitive in (ops.add, ops.subtract):
            return of(first) + of(others[0])
        if primitive is ops.multiply:
            pairs = (node.operands, node.operands[::-1])
            scaled = (of(own) * max(map(abs, factor.interval)) for own, factor in pairs if of(own) and not of(factor))
            return min(scaled, default=math.inf)
        if primitive in (ops.minimum, ops.maximum):
            return of(unfolded) if (unfolded := _before_mirroring(node)) is not None else max(map(of, node.operands))
        return max(map(of, others)) if primitive is ops.select and not of(first) else math.inf

    return of(x)


def _before_mirroring(node: Node) -> Value | None:
    """The positions that `min(p % n, n - p % n)` folds into an axis. It brings none further apart."""
    rising, falling = node.operands
    turn = rising.made_by(ops.remainder)
    if node.primitive is not ops.minimum or turn is None or turn.operands[1].shape or turn.operands[1].interval[0] < 1:
        return None
    gap = difference(linear(rising).plus(linear(falling), 1), turn.operands[1])
    return turn.operands[0] if not gap.terms and gap.constant in (0, -1) else None
