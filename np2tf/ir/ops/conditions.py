"""What the outcome of a select's condition says of the sizes that it chooses between."""

from __future__ import annotations

import math

from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import FLOAT, INT, Node, Value
from np2tf.ir.linear import Linear, difference, linear

_LARGEST = 2**32  # of two sizes whose quotient is then rounded to 1 only if they are equal


def least_where(x: Value, condition: Value, outcome: bool) -> float:
    """Of an integer, as of `h` in `256 if min(h, w) < 224 else h`."""
    own = linear(x)
    forms = (form for form in consequences(condition, outcome) if form.terms == own.terms) if x.dtype == INT else ()
    return max((own.constant - form.constant for form in forms), default=-math.inf)


def consequences(condition: Value, outcome: bool, depth: int = 4) -> list[Linear]:
    """Forms that are then not negative: also from parts of the condition, the least of two sizes, or their ratio."""
    node = condition.node
    if node is None or not depth:
        return []
    if node.primitive is (ops.bitwise_and if outcome else ops.bitwise_or):
        return [form for part in node.operands for form in consequences(part, outcome, depth - 1)]
    forms = ops.implied(condition, outcome)
    return [*forms, *(each for form in forms for each in _for_each_operand(form)), *_from_aspect(node, outcome)]


def _for_each_operand(form: Linear) -> list[Linear]:
    minima = ((atom, factor, node) for atom, factor in form.terms if factor > 0 and (node := atom.made_by(ops.minimum)))
    return [form.plus(difference(x, atom), factor) for atom, factor, node in minima for x in node.operands]


def _from_aspect(test: Node, outcome: bool) -> list[Linear]:
    """From `w / h > 1` and the like."""
    is_above = test.primitive in (ops.greater, ops.greater_equal)
    if not (is_above or test.primitive in (ops.less, ops.less_equal)) or ops.uniform_constant(test.operands[1]) != 1:
        return []
    sizes = list(map(whole_source, ratio.operands)) if (ratio := test.operands[0].made_by(ops.divide)) else []
    if sizes and all(x.dtype == INT and 1 <= current().interval(x)[0] <= x.interval[1] <= _LARGEST for x in sizes):
        return [difference(*sizes).times(1 if is_above == outcome else -1)]
    return []


def whole_source(x: Value) -> Value:
    """The integer that a float was made from, or else the float."""
    node = x.made_by(ops.CAST)
    return node.operands[0] if node and node.operands[0].dtype == INT and x.dtype == FLOAT else x
