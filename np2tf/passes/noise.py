"""Noise for a box of drawn size is drawn for the largest box, where XLA can do it, and then cut.

A draw depends on each element's position, and not on the shape, so the values are the same.
"""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Value
from np2tf.ir.ops.stores import store
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def draw_largest_boxes(program: Program) -> Program:
    return rebuilt(program, _Enlarger) if any(map(_is_box_of_noise, program.body.walk())) else program


def is_noise(node: Node) -> bool:
    """Whether it is a draw that XLA can make, alike for all elements, so that it can be made in a larger shape."""
    return node.primitive is ops.DRAW and node.attrs["sampler"].fusable and not any(x.shape for x in node.operands)


def _is_box_of_noise(node: Node) -> bool:
    if not is_noise(node):
        return False
    drawn = [size for size in node.output.shape if isinstance(size, Value)]
    is_box = len(drawn) == 2 and all(map(cost.is_bounded, drawn))
    return is_box and max(cost.LARGE_ARRAY, 1) <= cost.elements(node.output) <= cost.LARGEST_NOISE


class _Enlarger(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if not _is_box_of_noise(node):
            return super().convert(node)
        others, shape = node.operands[: -node.output.ndim], node.output.shape
        largest = (ops.as_value(int(cost.likely(size))) for size in shape)
        noise = store(self.builder.bind(ops.DRAW, [*map(self.get, others), *largest], node.attrs)[0])
        for axis, size in enumerate(shape):
            noise = ops.slice_axis(noise, axis, 0, self.size(size))
        return [noise]
