"""How much `int(random.random() * n)` or `int(n / 2)` is at most, so that a crop that starts there is known to fit."""

from __future__ import annotations

from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import FLOAT, INT, Value

_EXACT = 2**53  # float64 holds every whole number up to here


def whole_ceilings(x: Value) -> list[Value]:
    """Integers that a float never exceeds. Rounding never crosses a whole number, so they bound it after that too."""
    node = x.node
    if node is None or x.shape or x.dtype != FLOAT or not current().interval(x)[0] >= 0:
        return []
    if node.primitive is ops.CAST:
        (source,) = node.operands
        return [source] if source.dtype == INT and source.interval[1] <= _EXACT else []
    if node.primitive in (ops.floor, ops.ceil, ops.rint):
        return whole_ceilings(node.operands[0])
    if node.primitive is ops.divide and node.operands[1].interval[0] >= 1:
        return whole_ceilings(node.operands[0])
    if node.primitive not in (ops.multiply, ops.add, ops.subtract):
        return []
    pairs = [node.operands, node.operands[::-1]][: 1 if node.primitive is ops.subtract else 2]
    most = 1 if node.primitive is ops.multiply else 0
    kept = (own for own, other in pairs if other.interval[0] >= 0 and other.interval[1] <= most)
    return [ceiling for own in kept for ceiling in whole_ceilings(own)]
