"""Where TensorFlow plainly infers as much of a shape as the IR knows, so that no `tf.ensure_shape` is needed."""

from __future__ import annotations

from collections.abc import Iterable

from np2tf.ir import ops
from np2tf.ir.core import Node, Value

_INFERRED = (ops.REVERSE, ops.TRANSPOSE, ops.STACK, ops.REDUCE, ops.ARGMIN, ops.EINSUM, ops.SCATTER)
_SIZED = (ops.RESHAPE, ops.BROADCAST, ops.WITH_SHAPE, ops.IOTA)


def is_exact(value: Value, exact: set[Value]) -> bool:
    return value.const is not None or not value.shape or value in exact


def keeps_static_shape(node: Node, exact: set[Value]) -> bool:
    def known(values: Iterable[Value]) -> bool:
        return all(is_exact(value, exact) for value in values)

    primitive = node.primitive
    if primitive is ops.SWITCH:
        return all(
            known(r.results) and [v.shape for v in r.results] == [v.shape for v in node.outputs] for r in node.regions
        )
    if primitive is ops.CALL:
        return known(node.regions[0].results)
    if primitive in _SIZED and node.output.is_static and node.output.ndim <= 5:
        return True
    if not known(node.operands) or any(output.ndim > 5 for output in node.outputs):
        return False
    if primitive is ops.SLICE:
        x, start, size = node.operands
        return start.const is not None and size.const is not None and isinstance(x.shape[node.attrs["axis"]], int)
    if primitive is ops.TAKE:
        return len(node.operands) == 2
    if primitive in (ops.DRAW, ops.PAD, ops.CONCAT):
        return node.output.is_static and all(operand.is_static for operand in node.operands)
    return isinstance(primitive, ops.Elementwise) or primitive in _INFERRED


def constrained_operands(node: Node) -> list[Value]:
    """The operands whose unknown sizes a node that may not run ties to a number, or to one another.

    Grappler would hold them to that everywhere, even in the test that guards the node. Slicing such an operand with
    `[:]`, which copies nothing, hides the link.
    """
    if not node.outputs or node.output.scope is None or not node.output.scope.depth:
        return []
    unknown = [operand for operand in dict.fromkeys(node.operands) if not operand.is_static]
    if isinstance(node.primitive, ops.Kernel):
        return unknown
    if node.primitive is ops.WITH_SHAPE:
        pairs = zip(node.operands[0].shape, node.output.shape)
        return unknown if any(isinstance(old, Value) and old is not new for old, new in pairs) else []
    return unknown if node.primitive is ops.RESHAPE and node.output.is_static else []


def can_fail(node: Node) -> bool:
    """Whether TensorFlow's own error could get in before that of a check, or a loop that never ends."""
    if node.primitive is ops.CALL:
        return any(map(can_fail, node.regions[0].nodes)) or ops.may_not_end(node)
    if node.primitive in (ops.RESHAPE, ops.BROADCAST, ops.WITH_SHAPE, ops.PAD, ops.IOTA, ops.CONCAT, ops.STACK):
        return not all(value.is_static for value in (*node.operands, *node.outputs))
    return not node.regions and node.primitive.can_fail and node.primitive not in (ops.SLICE, ops.CHECK)
