"""Gives XLA the parts of a batch function where it is safe and pays.

XLA clamps indices, drops asserts and compiles again for each shape. So it gets only primitives that are marked
fusable, on shapes that are static but for the batch size. Checks stay outside, on flags that it computes.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from np2tf.ir import ops
from np2tf.ir.builder import Scope, bind
from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.core import Node, Origin, Region, Size, Value
from np2tf.ir.cost import elements, node_cost
from np2tf.ir.liveness import prerequisites, prune
from np2tf.ir.program import Program
from np2tf.passes.stores import STORE, worth_storing
from np2tf.passes.xla_forms import faster_form

# In additions per batch. Below this a call into XLA, and compiling it, cost more than they save.
WORTHWHILE = 0 if os.environ.get("NP2TF_ALWAYS_FUSE") else 400_000
_DISPATCH = 4_000  # one op outside XLA


def fused(program: Program) -> Program:
    program = rewritten(rewritten(program, _CheckLifter), _Fuser)
    prune(program.body)
    return program


def _is_check(node: Node) -> bool:
    return node.primitive is ops.CHECK


class _CheckLifter(Cloner):
    """Reduces each check to a flag for each row, and moves those of a loop that always ends to after it."""

    def __init__(self) -> None:
        super().__init__()
        self._held: dict[Node, Value] | None = None

    def convert(self, node: Node) -> Sequence[Value]:
        if _is_check(node) and not node.attrs["pieces"]:
            ok = self.get(node.operands[0])
            if self._held is not None and node in self._held:
                self._held[node] &= ops.reduce("all", ok)
            else:
                ops.check(ops.reduce("all", ok, range(node.attrs["by_row"], ok.ndim)), **node.attrs)
            return []
        body = node.regions[0] if node.primitive is ops.LOOP else None
        checks = [inner for inner in body.walk() if _is_check(inner) and not inner.attrs["pieces"]] if body else []
        if body is None or not checks or any(inner.primitive is ops.SWITCH for inner in body.walk()):
            return super().convert(node)
        return self._loop(node, body, checks)

    def _loop(self, node: Node, body: Region, checks: list[Node]) -> list[Value]:
        outer = self._held
        loop = ops.LOOP.reopened(self, node)
        carried = len(loop.firsts)
        self._held = {check: loop.carry(ops.as_value(True)) for check in checks}
        with self.builder.inside(loop.scope):
            going, *results = self.inline(body)
            flags = list(self._held.values())
            if ops.can_stop_early(node):  # after a failure it might never stop by itself
                going &= ops.reduce("all", ops.stack(flags))
            loop.finish_body(going, [*results[:carried], *flags], results[carried:])
        outputs, self._held = loop.close(), outer
        for check, ok in zip(checks, outputs[1 + carried :]):
            if outer is not None:
                outer[check] &= ok
            else:
                with self.builder.at(check.origin):
                    ops.check(ok, check.attrs["message"])
        return [*outputs[: 1 + carried], *outputs[1 + carried + len(checks) :]]


class _Fuser(Cloner):
    def __init__(self) -> None:
        super().__init__()
        self._rows: Size | None = None
        self._inside = False
        self._stored: set[Value] = set()

    def param(self, scope: Scope, old: Value) -> Value:
        self._rows = old.shape[0] if self._rows is None else self._rows
        return super().param(scope, old)

    def _is_static(self, size: Size) -> bool:
        """Whether it follows from the batch size alone."""
        if not isinstance(size, Value) or size.const is not None or size is self._rows:
            return True
        node = size.node
        return node is not None and _is_size_arithmetic(node) and all(map(self._is_static, node.operands))

    def _can_fuse(self, node: Node) -> bool:
        values = (*node.operands, *node.outputs, *(param for region in node.regions for param in region.params))
        if not all(self._is_static(size) for value in values for size in value.shape):
            return False
        if any(value.dtype.kind not in "biuf" or value.dtype.name == "float16" or 0 in value.shape for value in values):
            return False
        if node.primitive is ops.LOOP and len(node.outputs) > len(node.regions[0].params):
            return False if node.operands[0].const is None or ops.can_stop_early(node) else self._can_fuse_inside(node)
        return self._can_fuse_inside(node) and bool(node.attrs.get("sampler", node.primitive).fusable)

    def _can_fuse_inside(self, node: Node) -> bool:
        return all(self._can_fuse(inner) for region in node.regions for inner in region.nodes)

    def convert(self, node: Node) -> Sequence[Value]:
        faster = faster_form(node, list(map(self.get, node.operands))) if self._inside else None
        outputs = super().convert(node) if faster is None else [faster]
        return [bind(STORE, new) if old in self._stored else new for old, new in zip(node.outputs, outputs)]

    def run(self, nodes: Iterable[Node]) -> None:
        if self._inside:
            super().run(nodes)
            return
        for step, group in sorted(self._schedule(list(nodes)).items()):
            if step % 2 and self._pays(group):
                self._fuse(group)
            else:
                super().run(group)

    def _schedule(self, nodes: list[Node]) -> dict[int, list[Node]]:
        """Odd steps are fused and even ones are not."""
        steps: dict[Node, int] = {}
        users: dict[Node, list[Node]] = {node: [] for node in nodes}
        for node in nodes:
            sources = [value.node for value in prerequisites(node) if value.node is not None and value.node in steps]
            for source in sources:
                users[source].append(node)
            is_size = _is_size_arithmetic(node) and self._is_static(node.output)
            step = max(map(steps.__getitem__, sources), default=0)
            steps[node] = step + (step % 2 != (self._can_fuse(node) and not is_size))
        last = max(steps.values(), default=0) | 1
        for node in reversed(nodes):  # late work joins its users, so that a large result need not be stored
            if steps[node] % 2:
                latest = min((steps[user] for user in users[node]), default=last)
                steps[node] = max(steps[node], latest - (latest % 2 == 0))
        groups: dict[int, list[Node]] = {}
        for node in nodes:
            groups.setdefault(steps[node], []).append(node)
        return groups

    def _pays(self, group: list[Node]) -> bool:
        working = [node for node in group if node.primitive is not ops.RESHAPE]
        if (
            len(working) == 1
            and working[0].primitive is ops.TAKE
            and elements(working[0].output) > 8 * elements(working[0].operands[1])
        ):
            return False  # TensorFlow copies whole rows faster
        dispatch = sum(_DISPATCH * (15 if n.primitive is ops.DRAW else 100 if n.regions else 1) for n in working)
        return sum(map(node_cost, working)) + dispatch >= WORTHWHILE

    def _fuse(self, group: list[Node]) -> None:
        outputs = [output for node in group for output in node.outputs]
        self._inside, self._stored = True, worth_storing(group)
        with self.builder.at(Origin()):
            results = ops.call(lambda: self.inline(Region([], group, outputs)), "fused", jit=True)
        self._inside = False
        for origin in dict.fromkeys(node.origin for node in group):
            with self.builder.at(origin):
                self.builder.remark("fused by XLA")
        for old, new in zip(outputs, results):
            self.define(old, new)


def _is_size_arithmetic(node: Node) -> bool:
    return isinstance(node.primitive, ops.Elementwise) and not node.output.shape
