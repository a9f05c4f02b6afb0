"""Removes what no result and no effect depends on, inside branches and loops too."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from np2tf.ir import ops
from np2tf.ir.core import Node, Region, Size, Value


def prune(region: Region, keep_sizes: bool = True) -> None:
    """Edit the region in place. Batching needs the sizes that types mention; emission does not."""
    liveness = _Liveness(keep_sizes)
    liveness.use(region.results)
    liveness.visit(region)
    liveness.sweep(region)


def needs(node: Node) -> Iterator[Value]:
    """Every value that the node's code mentions, in its regions too."""
    yield from node.operands
    if node.primitive is ops.LOOP:
        stacks = node.outputs[len(node.regions[0].params) :]
        yield from (size for stack in stacks for size in stack.shape[1:] if isinstance(size, Value))
    for region in node.regions:
        yield from region.results
        yield from itertools.chain.from_iterable(map(needs, region.nodes))


def owners(values: Iterable[Size]) -> set[Value]:
    """The values, with the tensor itself in place of a size that only it can tell."""
    return {value.size_of[0] if value.size_of else value for value in values if isinstance(value, Value)}


def prerequisites(node: Node) -> set[Value]:
    """What must be defined before the node, for its code and for its types."""
    sizes = (size for value in (*node.inputs, *node.outputs) for size in value.shape)
    return owners((*node.inputs, *sizes)) - set(node.outputs)


def used_once(body: Region) -> set[Value]:
    """The values that only one node reads, or one region gives, in the region that made them."""
    uses, elsewhere = Counter[Value](), set[Value]()
    for region in (body, *(inner for node in body.walk() for inner in node.regions)):
        read = [*region.results, *(x for node in region.nodes for x in node.operands)]
        uses.update(read)
        elsewhere.update(set(read).difference(x for node in region.nodes for x in node.outputs))
    return {x for x, count in uses.items() if count == 1} - elsewhere


class _Liveness:
    def __init__(self, keep_sizes: bool) -> None:
        self.keep_sizes = keep_sizes
        self.live: set[Value] = set()

    def use(self, values: Iterable[object]) -> None:
        for value in values:
            if isinstance(value, Value) and value not in self.live:
                self.live.add(value)
                self.use(value.size_of or ())
                if self.keep_sizes:
                    self.use(value.shape)

    def needed(self, node: Node) -> bool:
        return node.has_effect or not self.live.isdisjoint(node.outputs)

    def visit(self, region: Region) -> None:
        for node in filter(self.needed, reversed(region.nodes)):
            if node.primitive is ops.LOOP:
                self._visit_loop(node)
                continue
            self.use(node.operands)
            if self.keep_sizes and not node.regions:
                self.use(node.outputs)
            for inner in node.regions:
                self.use(result for result, output in zip(inner.results, node.outputs) if output in self.live)
                self.visit(inner)

    def _visit_loop(self, node: Node) -> None:
        body = node.regions[0]
        self.use([*node.operands[:2], body.results[0]])
        self.use(result for result, output in zip(body.results[1:], node.outputs[1:]) if output in self.live)
        for stack in node.outputs[len(body.params) :]:
            if stack in self.live:  # after no trips, only these tell its shape
                self.use(stack.shape[1:])
        carried: list[int] | None = None
        while carried != (carried := self._live_carries(node)):
            for k in carried:
                self.use([node.operands[k + 1], body.params[k], body.results[k], node.outputs[k]])
                self.use(size for size in body.params[k].shape if size in body.params)  # they mark what changes
            self.visit(body)

    def _live_carries(self, node: Node) -> list[int]:
        params = node.regions[0].params
        return [k for k in range(1, len(params)) if params[k] in self.live or node.outputs[k] in self.live]

    def sweep(self, region: Region) -> None:
        region.nodes = list(filter(self.needed, region.nodes))
        for node in region.nodes:
            if not node.regions:
                continue
            kept = [k for k, output in enumerate(node.outputs) if output in self.live]
            if node.primitive is ops.LOOP:
                body, kept = node.regions[0], sorted({0, *kept})
                carried = [k for k in kept[1:] if k < len(body.params)]
                node.operands = (*node.operands[:2], *(node.operands[k + 1] for k in carried))
                body.params = [body.params[k] for k in (0, *carried)]
            node.outputs = tuple(node.outputs[k] for k in kept)
            for inner in node.regions:
                inner.results = [inner.results[k] for k in kept]
                self.sweep(inner)
            node.changed()
