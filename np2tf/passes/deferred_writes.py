"""An array that a loop only scatters into need not be carried: the loop lists the writes, and one scatter follows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from np2tf.ir import ops
from np2tf.ir.builder import as_size
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import INT, Node, Region, Value
from np2tf.ir.liveness import prerequisites


@dataclass(frozen=True)
class Chain:
    """The states of one carried array within an iteration, all of them made by scatters of one kind."""

    array: Value
    states: frozenset[Value]
    depth: int  # the axes that are indexed
    combine: str

    def nothing(self, count: int) -> list[Value]:
        """A list of writes, none of which counts: the updates, the mask, and the indices."""
        shapes = [(count, *self.array.shape[self.depth :]), *[(count,)] * (self.depth + 1)]
        fills = [ops.zero(self.array), ops.as_value(False), *[ops.as_value(0)] * self.depth]
        return list(map(ops.broadcast, fills, shapes))

    def applied(self, first: Value, writes: Sequence[Value]) -> Value:
        updates, mask, *indices = writes
        return ops.scatter(first, indices, updates, self.combine, mask)


def chain_of(array: Value, last: Value, body: Region) -> Chain | None:
    """None if the body reads the array, or changes it in any other way."""
    states, scatters = {array}, list[Node]()

    def follow(region: Region, state: Value, results: Sequence[Value]) -> Value | None:
        for node in region.nodes:
            if states.isdisjoint(prerequisites(node)):
                continue
            if node.primitive is ops.SCATTER and node.operands[0] is state and states.isdisjoint(node.operands[1:]):
                scatters.append(node)
                state = node.output
            elif node.primitive is ops.SWITCH:
                ends = [follow(arm, state, arm.results) for arm in node.regions]
                found = [
                    output for k, output in enumerate(node.outputs) if [arm.results[k] for arm in node.regions] == ends
                ]
                if not found:
                    return None
                state = found[0]
            else:
                return None
            states.add(state)
        return state if [result for result in results if result in states] == [state] else None

    if follow(body, array, body.results) is not last or any(size in body.params for size in array.shape):
        return None
    kinds = {(len(node.operands) - 3, node.attrs["combine"]) for node in scatters}
    return Chain(array, frozenset(states), *kinds.pop()) if len(kinds) == 1 else None


class WriteLister(Cloner):
    """Copies a loop's body, with a list of writes in place of the chain's scatters."""

    def __init__(self, chain: Chain, values: dict[Value, Value]) -> None:
        super().__init__()
        self.chain, self.values = chain, values
        self._writes: list[list[Value]] = []

    def listing(self, region: Region) -> tuple[list[Value], list[Value]]:
        """The region's other results, and all that it writes, in order."""
        outer, self._writes = self._writes, []
        self.run(region.nodes)
        found, self._writes = self._writes, outer
        writes = [ops.concat(column) for column in zip(*found)] if found else self.chain.nothing(0)
        return [self.get(result) for result in region.results if result not in self.chain.states], writes

    def run(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if self.chain.states.isdisjoint(node.outputs):
                super().run([node])
                continue
            with self.builder.at(node.origin):
                self._writes.append(self._of_switch(node) if node.regions else self._of_scatter(node))

    def _of_scatter(self, node: Node) -> list[Value]:
        updates, mask, *indices = map(self.get, node.operands[1:])
        count = ops.product(mask.shape)
        flat = [ops.reshape(part, [count]) for part in (mask, *(ops.cast(index, INT) for index in indices))]
        return [ops.reshape(updates, (count, *updates.shape[mask.ndim :])), *flat]

    def _of_switch(self, node: Node) -> list[Value]:
        selector = self.builder.resolve(self.get(node.operands[0]))
        if selector.const is not None:
            results, writes = self.listing(node.regions[int(selector.const)])
        else:
            outputs = self._switched(selector, node.regions)
            results, writes = outputs[: len(node.outputs) - 1], outputs[len(node.outputs) - 1 :]
        for old, new in zip((output for output in node.outputs if output not in self.chain.states), results):
            self.define(old, new)
        return writes

    def _switched(self, selector: Value, regions: Sequence[Region]) -> list[Value]:
        arms, listed = [ops.arm(selector, case) for case in range(len(regions))], []
        for scope, region in zip(arms, regions):
            with self.builder.inside(scope):
                listed.append(self.listing(region))
        counts = [as_size(writes[1].shape[0]) for _, writes in listed]
        most = max(counts) if all(isinstance(count, int) for count in counts) else None
        for scope, (results, writes) in zip(arms, listed):
            with self.builder.inside(scope):  # equal counts keep the shapes static; the padding is masked
                even = writes if most is None else [ops.fit(part, (most, *part.shape[1:])) for part in writes]
                scope.region.results = [*results, *even]
        return ops.switch(selector, arms)
