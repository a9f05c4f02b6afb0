"""Regions that are emitted as functions of their own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from np2tf.ir.builder import current, is_visible
from np2tf.ir.core import Node, Size, Value
from np2tf.ir.primitive import Primitive

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher
    from np2tf.ir.cloner import Cloner


class Call(Primitive):
    """Runs its region once. It has no operands: what the region captures becomes the function's arguments.

    Attributes: `name`, `doc`, and `jit` for a function that XLA compiles. A size computed inside is another output.
    """

    name = "call"

    def rebuild(self, cloner: Cloner, node: Node) -> Sequence[Value]:
        return call(lambda: cloner.inline(node.regions[0]), *(node.attrs[name] for name in ("name", "doc", "jit")))

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        """Inlined, since the batch form may use ops that XLA must not have."""
        return batcher.inline(node.regions[0])


CALL = Call()


def call(body: Callable[[], Sequence[Value]], name: str, doc: str = "", jit: bool = False) -> list[Value]:
    """The results of `body()`, computed in a function."""
    builder = current()
    with builder.inside(builder.new_scope()) as scope:
        scope.keeps_scalars = jit
        results = list(body())
    node = Node(CALL, (), {"name": name, "doc": doc, "jit": jit, "arguments": {}}, (scope.region,))
    outputs: dict[Value, Value] = {}

    def exported(value: Value) -> Value:
        if is_visible(value):
            return value
        if value not in outputs:
            shape: list[Size] = [exported(size) if isinstance(size, Value) else size for size in value.shape]
            output = outputs[value] = builder.scope.new_value(value.dtype, shape)
            output.node, output.name, output.interval = node, value.name, value.interval
        return outputs[value]

    results = list(map(exported, results))
    scope.region.results = list(outputs)
    if outputs or node.has_effect:
        builder.add(node, []).outputs = tuple(outputs.values())
    return results
