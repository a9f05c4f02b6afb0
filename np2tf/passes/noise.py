"""Noise of a drawn size becomes element-wise work, which later passes give a fixed size like any other."""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Value
from np2tf.ir.ops.noise import noise
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def expose_noise(program: Program) -> Program:
    return rebuilt(program, _NoiseFinder) if any(map(_is_uneven_noise, program.body.walk())) else program


def _is_uneven_noise(node: Node) -> bool:
    if node.primitive is not ops.DRAW or not node.attrs["sampler"].fusable or node.output.is_static:
        return False
    is_large = cost.elements(node.output) >= cost.LARGE_ARRAY or not all(map(cost.is_bounded, node.output.shape))
    return is_large and not any(x.shape for x in ops.DRAW.parts(node).place)


class _NoiseFinder(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if not _is_uneven_noise(node):
            return super().convert(node)
        return [
            ops.with_shape(noise(*map(self.get, node.operands), **node.attrs), list(map(self.size, node.output.shape)))
        ]
