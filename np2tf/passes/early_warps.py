"""Warps an image in the arms that made it, if each gives it another fixed size, as "a mosaic or a letterbox" does.

After the branch its size is uneven, so it would be copied into a table, and all of a mosaic would be pasted.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind
from np2tf.ir.cloner import HoistingCloner
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.liveness import owners, prerequisites, used_once
from np2tf.ir.operations.warping import WARP
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


@dataclass(frozen=True)
class _Move:
    warp: Node
    coordinates: list[Node]  # the nodes after the branch that it needs


def warp_in_arms(program: Program) -> Program:
    regions = [program.body, *(region for node in program.body.walk() for region in node.regions)]
    moves = dict(found for region in regions for found in _moves(region))
    unshared = used_once(program.body) if moves else set()
    moves = {
        switch: move
        for switch, move in moves.items()
        if move.warp.operands[0] in unshared and moves.keys().isdisjoint(move.coordinates)
    }
    return rebuilt(program, lambda: _Mover(moves)) if moves else program


def _moves(region: Region) -> Iterator[tuple[Node, _Move]]:
    for warp in (node for node in region.nodes if node.primitive is WARP and node.output.is_static):
        image = warp.operands[0]
        if image.is_static or (switch := image.made_by(ops.SWITCH)) is None or switch not in region.nodes:
            continue
        own = [arm.results[switch.outputs.index(image)] for arm in switch.regions]
        if len(own) > 2 or not all(x.is_static and cost.elements(x) >= cost.LARGE_SAMPLE for x in own):
            continue
        needed, found = owners(warp.operands[1:]), list[Node]()
        for node in reversed(region.nodes[region.nodes.index(switch) : region.nodes.index(warp)]):
            if not needed.isdisjoint(node.outputs):
                found.insert(0, node)
                needed |= prerequisites(node)
        if switch not in found and all(map(_may_pass_checks, found)):
            yield switch, _Move(warp, found)


def _may_pass_checks(node: Node) -> bool:
    return (not node.has_effect or node.primitive is ops.DRAW) and not ops.may_not_end(node)


class _Mover(HoistingCloner):
    def __init__(self, moves: Mapping[Node, _Move]) -> None:
        super().__init__()
        self._moves, self._warped = moves, dict[Node, Value]()

    def convert(self, node: Node) -> Sequence[Value]:
        if node in self._warped:
            return [self._warped[node]]
        if (move := self._moves.get(node)) is None:
            return super().convert(node)
        self.run(move.coordinates)
        self.hoisted.update(move.coordinates)
        image, *others = move.warp.operands

        def arm(case: int) -> list[Value]:
            results = self.inline(node.regions[case])
            with self.builder.at(move.warp.origin):
                return [
                    *results,
                    bind(WARP, results[node.outputs.index(image)], *map(self.get, others), **move.warp.attrs),
                ]

        *outputs, self._warped[move.warp] = ops.branch(self.get(node.operands[0]), arm)
        return outputs
