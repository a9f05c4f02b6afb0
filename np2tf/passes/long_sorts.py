"""Sorts long lanes by counting. No function that may be exported does, as neither XLA nor LiteRT has the op."""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import INT, Node, Value
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt
from np2tf.runtime import radix


def sort_by_counting(program: Program) -> Program:
    return rebuilt(program, _Counter) if any(map(_is_long_sort, program.body.walk())) else program


def _is_long_sort(node: Node) -> bool:
    if node.primitive is not ops.ARGSORT:
        return False
    x = node.output
    if x.ndim == 1 and not cost.is_bounded(x.shape[0]):
        return True
    return cost.likely(x.shape[-1]) >= cost.SHORTEST_COUNTED_LANE and cost.elements(x) >= cost.FEWEST_COUNTED_KEYS


class _Counter(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if not _is_long_sort(node):
            return super().convert(node)
        keys, fewest = self.get(node.operands[0]), max(cost.FEWEST_COUNTED_KEYS, 1)
        sort = ops.Kernel(f"{{_radix_argsort}}({{0}}, {fewest})", (radix._radix_argsort,), core=1, cost=30)
        return [ops.bounded(sort([keys], [(INT, keys.shape)])[0], node.output.interval)]
