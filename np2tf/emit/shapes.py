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


def pins_a_size(node: Node) -> bool:
    """Whether a node that may not run implies a number for an unknown size.

    Grappler would take that number for the size everywhere, even in the test that guards the node. Slicing the
    operand with `[:]`, which copies nothing, hides the link.
    """
    if node.primitive not in (ops.RESHAPE, ops.WITH_SHAPE) or node.output.scope is None or not node.output.scope.depth:
        return False
    before, after = (sum(isinstance(size, Value) for size in v.shape) for v in (node.operands[0], node.output))
    return after < before if node.primitive is ops.WITH_SHAPE else after == 0 < before
