"""Other forms for large arrays that stay outside XLA. TensorFlow's own kernels are slow along a short last axis."""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind
from np2tf.ir.core import INT, Node, Value
from np2tf.ir.operations.gathering import POSITION
from np2tf.ir.ops.indexing import is_counting
from np2tf.ir.program import Program
from np2tf.passes.fusion import FusedCloner
from np2tf.passes.simplify import rebuilt

_BINCOUNT = ops.Kernel("tf.math.bincount({0}, minlength={1}, maxlength={1})")


def choose_plain_forms(program: Program) -> Program:
    if any(_works_by_channel(node) or _takes_a_channel(node) or _counts(node) for node in program.body.walk()):
        return rebuilt(program, _FormChooser)
    return program


def _is_uneven_image(x: Value) -> bool:
    return x.ndim > 2 and not x.is_static and cost.elements(x) >= cost.LARGE_SAMPLE


def _works_by_channel(node: Node) -> bool:
    """Whether it is arithmetic on images and on one number for each channel, and on nothing else but scalars."""
    if not isinstance(node.primitive, ops.Elementwise) or not _is_uneven_image(node.output):
        return False
    channels = node.output.shape[-1]
    others = [x for x in node.operands if x.shape and x.shape != node.output.shape]
    is_short = isinstance(channels, int) and 1 < channels <= cost.MOST_CHANNELS
    return is_short and bool(others) and all(x.shape == (*[1] * (x.ndim - 1), channels) for x in others)


def _takes_a_channel(node: Node) -> bool:
    if node.primitive is not ops.TAKE or len(node.operands) != 2 or node.operands[1].shape:
        return False
    x = node.operands[0]
    return _is_uneven_image(x) and node.attrs["axis"] == x.ndim - 1 and isinstance(x.shape[-1], Value)


def _counts(node: Node) -> bool:
    return is_counting(node) and (not (index := node.operands[3]).is_static or cost.elements(index) >= cost.LARGE_ARRAY)


class _FormChooser(FusedCloner):
    def convert_plain(self, node: Node) -> Sequence[Value]:
        operands = list(map(self.get, node.operands))
        if _counts(node):
            totals, index = operands[0], ops.cast(operands[3], POSITION)
            flat, length = ops.reshape(index, [ops.product(index.shape)]), ops.as_value(totals.shape[0])
            (found,) = _BINCOUNT([flat, ops.cast(length, POSITION)], [(POSITION, totals.shape)])
            return [totals + ops.cast(found, totals.dtype)]
        if _takes_a_channel(node):
            x, channel = operands
            return [ops.reshape(ops.slice_axis(x, x.ndim - 1, ops.cast(channel, INT), 1), x.shape[:-1])]
        if not _works_by_channel(node):
            return super().convert_plain(node)
        *outer, width, channels = shape = [self.size(size) for size in node.output.shape]
        row = ops.product([width, channels])

        def in_rows(new: Value, old: Value) -> Value:
            if old.shape == node.output.shape:
                return ops.reshape(new, (*outer, row))
            return (
                ops.reshape(ops.broadcast(ops.reshape(new, [channels]), (width, channels)), [row]) if old.shape else new
            )

        return [ops.reshape(bind(node.primitive, *map(in_rows, operands, node.operands), **node.attrs), shape)]
