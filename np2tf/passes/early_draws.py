"""Draws the size of a branch's result before the branch, so that a later crop can be known in time to move into it."""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.builder import is_visible
from np2tf.ir.cloner import HoistingCloner
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def draw_sizes_early(program: Program) -> Program:
    if any(_sizing_draws(node, arm) for node in program.body.walk() for arm in node.regions):
        return rebuilt(program, _Hoister)
    return program


def _sizing_draws(switch: Node, arm: Region) -> list[Node]:
    """The scalar draws of the arm that the sizes of its large arrays are computed from."""
    if switch.primitive is not ops.SWITCH:
        return []
    arrays = (x for x in arm.results if x.shape and cost.elements(x) >= cost.LARGE_ARRAY)
    needed = {size for x in arrays for size in x.shape if isinstance(size, Value)}
    found = []
    for node in reversed(arm.nodes):
        if len(node.outputs) == 1 and node.output in needed and not node.output.shape:
            needed.update(node.operands)
            found += [node] * (node.primitive is ops.DRAW and node.attrs["sampler"].fusable)
    return found[::-1]


class _Hoister(HoistingCloner):
    """The builder then moves the arithmetic on those draws out by itself."""

    def convert(self, node: Node) -> Sequence[Value]:
        for case, arm in enumerate(node.regions):
            for draw in _sizing_draws(node, arm):
                key, active, *others = map(self.get, draw.operands)
                if all(
                    x.const is not None or (x is not old and is_visible(x)) for x, old in zip(others, draw.operands[2:])
                ):
                    active &= ops.is_case(self.get(node.operands[0]), case)
                    with self.builder.at(draw.origin):
                        self.define(draw.output, self.builder.bind(ops.DRAW, [key, active, *others], draw.attrs)[0])
                    self.hoisted.add(draw)
        return super().convert(node)
