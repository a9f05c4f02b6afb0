"""What every operation declares, beyond what a primitive does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from np2tf.ir.batcher import Batcher
from np2tf.ir.builder import Builder, Scope
from np2tf.ir.core import Node, Size, Value
from np2tf.ir.primitive import Primitive


class Operation(Primitive):
    """A primitive with one output that is never emitted: a pass first replaces it by one of its forms."""

    is_faster_alone = True  # on a large array, a loop of it beats the reference form on all iterations at once
    is_lowered_after_batching = False  # its lowering serves a whole batch too

    def reads_through_flips(self, node: Node) -> bool:
        """Whether its lowering reads a mirror image in place, as its first operand."""
        return False

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        """The plain form, in other primitives. It serves any size and any batch, and is the oracle of the others."""
        raise NotImplementedError

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        """The fastest form for one large sample, with XLA at hand."""
        return self.reference(*operands, **attrs)

    def lowered_in_rows(self, *operands: Value, **attrs: Any) -> Value:
        """Likewise, for an image whose channels nothing tells apart, and which so need not be packed."""
        return self.lowered(*operands, **attrs)

    def takes_stacks(self, node: Node) -> bool:
        """Whether it is as fast on a stack of first operands, if they share the others, as on each alone."""
        return False

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        return self.reference(*operands, **attrs) if all(x.const is not None for x in operands) else None

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        """For a loop that is vectorised as it is built: the reference form, on stand-ins for the operands."""
        scratch, stand_ins = Builder(), dict[Value, Value]()
        with scratch.building(), scratch.at(node.origin):
            operands = [_stand_in(scratch.scope, operand, stand_ins) for operand in node.operands]
            result = self.reference(*operands, **node.attrs)
        inner = batcher.nested()
        for old, stand_in in stand_ins.items():
            inner.values[stand_in] = batcher.get(old)
            if any(old in operand.shape for operand in node.operands):
                inner.extents[stand_in] = batcher.extent(old)
        inner.run(scratch.scope.region.nodes)
        return [inner.lifted(result)]


def _stand_in(scope: Scope, value: Value, made: dict[Value, Value]) -> Value:
    if value.const is not None:
        return value
    if value not in made:
        shape: list[Size] = [_stand_in(scope, size, made) if isinstance(size, Value) else size for size in value.shape]
        made[value] = scope.param(value.dtype, shape, value.interval)
    return made[value]
