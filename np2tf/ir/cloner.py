"""Rebuilds IR through the builder, which types and simplifies it afresh. Passes override `convert`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from np2tf.ir.builder import Builder, Scope, current
from np2tf.ir.core import Node, Region, Size, Value
from np2tf.ir.program import Program


class Cloner:
    """Values that it has not met stand for themselves, so it can copy a region that captures them."""

    def __init__(self) -> None:
        self.builder = current()
        self.values: dict[Value, Value] = {}

    def get(self, old: Value) -> Value:
        if old.const is None:
            return self.values.get(old, old)
        if old.const.size >= 64:
            return old
        new = self.builder.constant(old.const)
        new.name = new.name or (old.name if old.shape else "")
        return new

    def size(self, old: Size) -> Size:
        return self.get(old) if isinstance(old, Value) else old

    def define(self, old: Value, new: Value) -> None:
        self.values[old] = new
        if not new.name and (new.const is None or new.shape):
            new.name = old.name
        for axis, size in enumerate(old.shape):
            if isinstance(size, Value) and size.size_of == (old, axis) and size not in self.values:
                found = new.shape[axis - old.ndim]
                self.define(size, found if isinstance(found, Value) else self.builder.constant(found))

    def param(self, scope: Scope, old: Value) -> Value:
        owned = [isinstance(size, Value) and size.size_of == (old, axis) for axis, size in enumerate(old.shape)]
        new = scope.param(old.dtype, [None if own else self.size(size) for own, size in zip(owned, old.shape)])
        self.define(old, new)
        return new

    def convert(self, node: Node) -> Sequence[Value]:
        return node.primitive.rebuild(self, node)

    def run(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            with self.builder.at(node.origin):
                outputs = self.convert(node)
                for old in node.outputs:  # a loop's body may be copied more than once
                    for axis, size in enumerate(old.shape):
                        if isinstance(size, Value) and size.size_of == (old, axis):
                            self.forget(size)
                for old, new in zip(node.outputs, outputs):
                    self.define(old, new)

    def forget(self, size: Value) -> None:
        self.values.pop(size, None)

    def inline(self, region: Region) -> list[Value]:
        self.run(region.nodes)
        return [self.get(result) for result in region.results]


class HoistingCloner(Cloner):
    """For a pass that copies some nodes ahead of their place, and adds them to `hoisted`."""

    def __init__(self) -> None:
        super().__init__()
        self.hoisted: set[Node] = set()

    def run(self, nodes: Iterable[Node]) -> None:
        super().run(node for node in nodes if node not in self.hoisted)


def rewritten(program: Program, kind: Callable[[], Cloner] = Cloner) -> Program:
    """The program as a cloner of this kind rebuilds it."""
    builder = Builder()
    builder.folds_sparingly = True
    with builder.building():
        cloner, body = kind(), builder.scope.region
        for param in program.body.params:
            cloner.param(builder.scope, param)
        body.results = cloner.inline(program.body)
    return replace(program, body=body, remarks=[*program.remarks, *builder.remarks])
