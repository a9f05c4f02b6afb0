"""Gives XLA the parts of a function where it is safe and pays.

XLA clamps indices, drops asserts and compiles again for each shape. So it gets only primitives that are marked
fusable, on shapes that are static but for the batch size and for capacities. Checks stay outside, on flags that it
computes.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.builder import Scope
from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.core import Node, Origin, Region, Size, Value
from np2tf.ir.cost import elements, node_cost
from np2tf.ir.operations.capacity import RUNG, is_fixed_when_fused
from np2tf.ir.ops.stores import STORE
from np2tf.ir.program import Program
from np2tf.passes.scheduling import schedule
from np2tf.passes.simplify import rebuilt


def lift_checks(program: Program) -> Program:
    return rewritten(program, _CheckLifter) if any(map(_is_check, program.body.walk())) else program


def fuse(program: Program) -> Program:
    return rebuilt(program, lambda: _Fuser(program.batched, _last_reshapes(program.body)))


def _last_reshapes(body: Region) -> set[Node]:
    """Of large results. They cost TensorFlow nothing, while XLA copies an array to give it an axis of size 1."""
    read = {x for node in body.nodes for x in node.inputs}
    made = (x.made_by(ops.RESHAPE) for x in body.results if x not in read and elements(x) >= cost.LARGE_SAMPLE)
    return {
        node
        for node in made
        if node
        and ops.without_ones(node.operands[0].shape) == ops.without_ones(node.output.shape)
        and not node.operands[0].made_by(STORE)
    }


class FusedCloner(Cloner):
    """For a pass that changes only what `fuse` gave to XLA, or only the rest."""

    def __init__(self) -> None:
        super().__init__()
        self._is_fused = False

    def enter(self, region: Region) -> None:
        """Called at the start of each fused function."""

    def convert_fused(self, node: Node) -> Sequence[Value]:
        return super().convert(node)

    def convert_plain(self, node: Node) -> Sequence[Value]:
        return super().convert(node)

    def convert(self, node: Node) -> Sequence[Value]:
        if self._is_fused:
            return self.convert_fused(node)
        if not node.attrs.get("jit"):
            return self.convert_plain(node)
        self._is_fused = True
        self.enter(node.regions[0])
        outputs = super().convert(node)
        self._is_fused = False
        return outputs


def _is_check(node: Node) -> bool:
    """One that shows no run-time values, and so needs only a flag."""
    return node.primitive is ops.CHECK and not node.attrs["pieces"]


class _CheckLifter(Cloner):
    """Reduces each check to a flag, or to one for each row, and moves those of a branch or a loop to after it."""

    def __init__(self) -> None:
        super().__init__()
        self._held: dict[Node, Value] | None = None

    def _check(self, check: Node, ok: Value) -> None:
        if self._held is not None and check in self._held:
            self._held[check] &= ops.reduce("all", ok)
        else:
            by_row = check.attrs["by_row"] and ok.ndim > 0
            with self.builder.at(check.origin):
                ops.check(ops.reduce("all", ok, range(by_row, ok.ndim)), check.attrs["message"], by_row=by_row)

    def convert(self, node: Node) -> Sequence[Value]:
        if _is_check(node):
            self._check(node, self.get(node.operands[0]))
            return []
        inner = [part for region in node.regions for part in region.walk()]
        checks = list(filter(_is_check, inner))
        can_wait = all(_is_check(part) or _never_fails(part) for part in inner)
        if checks and node.primitive is ops.SWITCH and can_wait:
            return self._switch(node, checks)
        is_straight = not any(part.primitive is ops.SWITCH or ops.may_not_end(part) for part in inner)
        if checks and node.primitive is ops.LOOP and (can_wait or is_straight):
            return self._loop(node, node.regions[0], checks)
        return super().convert(node)

    def _switch(self, node: Node, checks: list[Node]) -> list[Value]:
        def arm(case: int) -> list[Value]:
            self._held = dict.fromkeys(checks, ops.as_value(True))
            return [*self.inline(node.regions[case]), *self._held.values()]

        outer = self._held
        outputs = ops.branch(self.get(node.operands[0]), arm, len(node.regions))
        self._held = outer
        for check, ok in zip(checks, outputs[len(node.outputs) :]):
            self._check(check, ok)
        return outputs[: len(node.outputs)]

    def _loop(self, node: Node, body: Region, checks: list[Node]) -> list[Value]:
        outer = self._held
        loop = ops.LOOP.reopened(self, node)
        carried = len(loop.firsts)
        is_packed = len(checks) > 1  # one vector reads better than a variable for each
        so_far = loop.carry(ops.as_value([True] * len(checks) if is_packed else True))
        self._held = dict.fromkeys(checks, ops.as_value(True))
        with self.builder.inside(loop.scope):
            going, *results = self.inline(body)
            flags = so_far & (ops.stack(list(self._held.values())) if is_packed else self._held[checks[0]])
            if ops.can_stop_early(node):  # after a failure it might never stop by itself
                going &= ops.reduce("all", flags)
            loop.finish_body(going, [*results[:carried], flags], results[carried:])
        outputs, self._held = loop.close(), outer
        flags = outputs.pop(1 + carried)
        for position, check in enumerate(checks):
            self._check(check, ops.take(flags, position) if is_packed else flags)
        return outputs


def _never_fails(node: Node) -> bool:
    """Whether it will be fused, and so can run on values that a check has yet to reject."""
    values = (*node.operands, *node.outputs)
    is_fused = node.primitive.is_fusable(node) and all(is_fixed_when_fused(v) and _suits_xla(v) for v in values)
    return is_fused and not ops.may_not_end(node)


def _suits_xla(value: Value) -> bool:
    return value.dtype.kind in "biuf" and value.dtype != np.float16 and 0 not in value.shape


class _Fuser(Cloner):
    def __init__(self, is_batch: bool, left_out: set[Node]) -> None:
        super().__init__()
        self._is_batch, self._left_out = is_batch, left_out
        self._rows: Size | None = None
        self._inside = False

    def param(self, scope: Scope, old: Value) -> Value:
        self._rows = old.shape[0] if self._is_batch and self._rows is None else self._rows
        return super().param(scope, old)

    def _is_static(self, size: Size) -> bool:
        """Whether it follows from the batch size and from capacities alone."""
        if not isinstance(size, Value) or size.const is not None or size is self._rows or size.made_by(RUNG):
            return True
        node = size.node
        return node is not None and _is_size_arithmetic(node) and all(map(self._is_static, node.operands))

    def _can_fuse(self, node: Node) -> bool:
        values = (*node.operands, *node.outputs, *(param for region in node.regions for param in region.params))
        if not all(self._is_static(size) for value in values for size in value.shape):
            return False
        inner = (part for region in node.regions for part in region.nodes)
        return all(map(_suits_xla, values)) and node.primitive.is_fusable(node) and all(map(self._can_fuse, inner))

    def run(self, nodes: Iterable[Node]) -> None:
        if self._inside:
            super().run(nodes)
            return
        for step, group in sorted(schedule(list(nodes), self._is_fused).items()):
            if step % 2 and self._pays(group):
                self._fuse(group)
            else:
                super().run(group)

    def convert(self, node: Node) -> Sequence[Value]:
        """Sizes that come out of a fused function no longer show that they add up to a number."""
        outputs = super().convert(node)
        return [ops.with_shape(new, old.shape) if old.is_static else new for old, new in zip(node.outputs, outputs)]

    def _is_fused(self, node: Node) -> bool:
        """Sizes are worked out outside, as XLA takes them as constants."""
        if node in self._left_out or (not self._is_batch and _hands_on_much(node)):
            return False
        return self._can_fuse(node) and not (_is_size_arithmetic(node) and self._is_static(node.output))

    def _pays(self, group: list[Node]) -> bool:
        working = [node for node in group if node.primitive is not ops.RESHAPE]
        if (
            len(working) == 1
            and working[0].primitive is ops.TAKE
            and elements(working[0].output) > 2 * cost.MOST_CHANNELS * elements(working[0].operands[1])
        ):
            return False  # TensorFlow copies whole rows faster
        if not self._is_batch and any(_is_bucket(x) for node in working for x in node.outputs):
            return True
        dispatch = sum(cost.DISPATCH * node.primitive.dispatches for node in working)
        return sum(map(node_cost, working)) + dispatch >= cost.WORTH_FUSING * (
            1 if self._is_batch else cost.SAMPLE_FUSING
        )

    def _fuse(self, group: list[Node]) -> None:
        outputs = [output for node in group for output in node.outputs]
        self._inside = True
        with self.builder.at(Origin()):
            results = ops.call(lambda: self.inline(Region([], group, outputs)), "fused", jit=True)
        self._inside = False
        for origin in dict.fromkeys(node.origin for node in group):
            with self.builder.at(origin):
                self.builder.remark("fused by XLA")
        for old, new in zip(outputs, results):
            self.define(old, new)


def _is_bucket(x: Value) -> bool:
    """Whether two of its sides are capacities. It is then large, though no bound says so."""
    return sum(isinstance(size, Value) for size in x.shape) > 1


def _hands_on_much(node: Node) -> bool:
    """Whether an arm gives a large array that it did not compute. XLA would write it out, and TensorFlow does not.

    It is one that came in, or the zeros that stand for a variable's other dtype.
    """
    if node.primitive is not ops.SWITCH:
        return False
    kept = (x for arm in node.regions for x in arm.results if x.const is not None or x in arm.captured())
    inner = (part for arm in node.regions for part in arm.nodes)
    return any(elements(x) * x.dtype.itemsize >= cost.DEAR_TO_COPY for x in kept) or any(map(_hands_on_much, inner))


def _is_size_arithmetic(node: Node) -> bool:
    return isinstance(node.primitive, ops.Elementwise) and not node.output.shape
