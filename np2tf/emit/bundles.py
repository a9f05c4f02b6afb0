"""Values that only library calls look at travel through the user's code as one tuple.

A library call may leave work for a later one: two warps share their coordinates, or XLA takes half of a call. The
user's code has no business with those values, and would otherwise need a variable and a parameter for each.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from np2tf.emit.code import Variable
from np2tf.ir import ops
from np2tf.ir.core import Node, Region, Value


@dataclass(eq=False)
class Bundle:
    maker: Node  # the call that packs it
    members: list[list[Value]]  # each of its outputs, and what that is called outside each fused region that it leaves
    variable: Variable  # that holds it, in the function being written


def find_bundles(body: Region) -> dict[Value, Bundle]:
    """Members of one bundle enter and leave the same functions, so XLA never gets or stores more than it did."""
    uses, bundles = _Uses(body), {}
    for call in uses.makers:
        groups: dict[frozenset[Node], list[list[Value]]] = {}
        for output in call.outputs:
            aliases = list(uses.aliases(output))
            if output not in bundles and all(map(uses.is_private, aliases)):
                crossed = frozenset(node for alias in aliases for node in uses.crossed.get(alias, ()))
                groups.setdefault(crossed, []).append(aliases)
        for members in (members for members in groups.values() if len(members) > 1):
            bundle = Bundle(call, members, Variable([]))
            bundles.update({alias: bundle for aliases in members for alias in aliases})
    return bundles


class _Uses:
    """What the user's own code does with values. It does not look inside library calls."""

    def __init__(self, body: Region) -> None:
        self.makers: list[Node] = []  # the innermost first
        self.crossed: dict[Value, list[Node]] = {}  # the calls, fused or the user's, that a value enters or leaves
        self._exported: dict[Value, list[Value]] = {}
        self._public: set[object] = set(body.results)
        self._visit(body)

    def aliases(self, value: Value) -> Iterator[Value]:
        yield value
        for outer in self._exported.get(value, ()):
            yield from self.aliases(outer)

    def is_private(self, value: Value) -> bool:
        tells_a_size = any(
            isinstance(size, Value) and size.size_of and size.size_of[0] is value for size in value.shape
        )
        return not (value.name or tells_a_size or value in self._public)

    def _visit(self, region: Region) -> None:
        for node in region.nodes:
            if node.primitive is ops.CALL:
                self._visit_call(node)
                continue
            self._public.update(node.operands, *(inner.results for inner in node.regions))
            self._public.update(_sizes(node.outputs) if node.primitive is ops.LOOP else ())
            for inner in node.regions:
                self._visit(inner)

    def _visit_call(self, node: Node) -> None:
        (region,), is_library, jit = node.regions, node.attrs.get("is_library"), node.attrs["jit"]
        if not is_library:
            self._visit(region)
            for result, output in zip(region.results, node.outputs):
                if result is not output:
                    self._exported.setdefault(result, []).append(output)
        if jit or not is_library:
            for value in (*region.captured(), *node.outputs):
                self.crossed.setdefault(value, []).append(node)
        if jit:  # XLA takes these from the shapes of its arguments
            self._public.update(_sizes(region.captured()))
        if jit or is_library:
            self.makers.append(node)


def _sizes(values: Iterable[Value]) -> list[object]:
    return [size for value in values for size in value.shape]
