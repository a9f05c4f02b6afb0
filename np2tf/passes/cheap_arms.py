"""Moves a little arithmetic on a large array of floats out of its branch, to be always done and then selected.

A branch makes XLA write the array out before and after it, which costs more than such arithmetic. The draws and other
small values stay in the branch.
"""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import UNBOUNDED, Node, Region, Size, Value
from np2tf.ir.liveness import prerequisites
from np2tf.ir.operations.boxes import FILL_BOXES
from np2tf.ir.operations.capacity import is_fixed_when_fused
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt

_SHAPING_OR_FILLING = (ops.BROADCAST, ops.RESHAPE, FILL_BOXES)


def select_cheap_arms(program: Program) -> Program:
    return rebuilt(program, _Selector) if any(map(_movable, program.body.walk())) else program


def _large_work(arm: Region, result: Value) -> list[Node] | None:
    """The arm's nodes that lead to the result, and are as large as a channel of it, if they can run anywhere."""
    if not ops.unbroadcast(result).shape or result.const is not None:  # zeros for a variable's other dtype
        return None
    needed, found, least = {result}, list[Node](), cost.elements(result) / cost.MOST_CHANNELS
    for node in reversed(arm.nodes):
        if any(x in needed and cost.elements(x) >= least for x in node.outputs):
            is_plain = isinstance(node.primitive, ops.Elementwise) or node.primitive in _SHAPING_OR_FILLING
            if not is_plain or node.primitive.can_fail or not all(map(is_fixed_when_fused, node.operands)):
                return None
            found.insert(0, node)
            needed.update(node.operands)
    made = {node.output for node in found}
    is_shared = any(not made.isdisjoint(prerequisites(node)) for node in arm.nodes if node not in found)
    return None if is_shared else found


def _movable(node: Node) -> dict[int, list[list[Node]]]:
    """For each output of a switch that is best selected, the work of each arm."""
    found = {}
    for position, output in enumerate(node.outputs if node.primitive is ops.SWITCH else ()):
        if output.dtype.kind == "f" and is_fixed_when_fused(output) and cost.elements(output) >= cost.LARGE_SAMPLE:
            arms = [work for arm in node.regions if (work := _large_work(arm, arm.results[position])) is not None]
            total = sum(cost.unit_cost(part) for work in arms for part in work)
            if len(arms) == len(node.regions) and 0 < total <= cost.CHEAP_TO_REPEAT:
                found[position] = arms
    return found


def _placeholder(x: Value, shape: Sequence[Size]) -> Value:
    """For the arms that do not make `x`. It widens no bound, so it calls for no new guard."""
    number = 0 if x.interval == UNBOUNDED else min(max(0, x.interval[0]), x.interval[1])
    return ops.broadcast(ops.as_value(number, x.dtype), shape)


class _Selector(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if not (movable := _movable(node)) or self.builder.resolve(self.get(node.operands[0])).const is not None:
            return super().convert(node)
        selector = self.get(node.operands[0])
        moved = {part for arms in movable.values() for work in arms for part in work}
        used = {x for part in moved for x in part.operands}
        used |= {arm.results[position] for arm in node.regions for position in movable}
        staying = [[x for part in arm.nodes if part not in moved for x in part.outputs] for arm in node.regions]
        handed = [(case, x) for case, made in enumerate(staying) for x in made if x in used]

        def arm(case: int) -> list[Value]:
            results = self.inline(node.regions[case])
            more = (self.get(x) if own == case else _placeholder(x, [*map(self.size, x.shape)]) for own, x in handed)
            return [*results, *more]

        outputs = ops.branch(selector, arm, len(node.regions))
        self.values.update((x, new) for (_, x), new in zip(handed, outputs[len(node.outputs) :]))
        for position, arms in movable.items():
            regions = (Region([], work, [arm.results[position]]) for work, arm in zip(arms, node.regions))
            outputs[position] = ops.pick(selector, [self.inline(region)[0] for region in regions])
        return outputs[: len(node.outputs)]
