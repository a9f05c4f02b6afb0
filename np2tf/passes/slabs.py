"""Keeps the few large slabs of an array apart while they are written one by one, as in `volume[channel] = ...`.

Each write would otherwise go through the whole array.
"""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Value
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def split_slabs(program: Program) -> Program:
    if any(map(_writes_slabs, program.body.walk())):
        return rebuilt(program, _Splitter)
    return program


def _writes_slabs(node: Node) -> bool:
    if node.primitive is not ops.select or node.output.ndim < 2 or not node.output.is_static:
        return False
    mask, count = node.operands[0], cost.likely(node.output.shape[0])
    is_by_slab = mask.const is not None and mask.shape == (count, *[1] * (node.output.ndim - 1))
    return is_by_slab and count <= cost.MOST_SLABS and cost.elements(node.output) >= count * cost.LARGE_SAMPLE


def _slab(x: Value, position: int, ndim: int) -> Value:
    """Of an operand that broadcasts."""
    return x if x.ndim < ndim else ops.take(x, position if x.shape[0] != 1 else 0)


class _Splitter(Cloner):
    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[Value, int] = {}  # of the slabs in each stack that this pass has made

    def convert(self, node: Node) -> Sequence[Value]:
        if _writes_slabs(node):
            (mask, yes, no), shape = map(self.get, node.operands), node.output.shape
            assert mask.const is not None
            slabs = [_slab(yes if chosen else no, k, len(shape)) for k, chosen in enumerate(mask.const.ravel())]
            return [self._stacked([ops.broadcast(slab, shape[1:]) for slab in slabs])]
        if node.primitive is ops.SWITCH and self.builder.resolve(self.get(node.operands[0])).const is None:
            return self._switch(node)
        return super().convert(node)

    def _stacked(self, slabs: list[Value]) -> Value:
        whole = ops.stack(slabs)
        self._counts[whole] = len(slabs)
        return whole

    def _switch(self, node: Node) -> list[Value]:
        """Only the slabs that an arm writes go through it."""
        selector = self.get(node.operands[0])
        arms = ops.open_arms(selector, lambda case: self.inline(node.regions[case]), len(node.regions))
        counts = [
            max(self._counts.get(x, 0) * (x.scope in arms) for x in column)
            if len({x.shape for x in column}) == 1
            else 0
            for column in zip(*(scope.region.results for scope in arms))
        ]
        for scope in arms:
            with self.builder.inside(scope):
                pairs = zip(scope.region.results, counts)
                scope.region.results = [ops.take(x, k) if n else x for x, n in pairs for k in range(n or 1)]
        outputs = iter(ops.switch(selector, arms))
        return [self._stacked([next(outputs) for _ in range(n)]) if n else next(outputs) for n in counts]
