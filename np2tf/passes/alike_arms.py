"""Takes a resize or a warp that both arms of a branch end in out of the branch, so that it is compiled once."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from np2tf.ir import ops
from np2tf.ir.builder import bind
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Value
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.warping import WARP
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def join_alike_arms(program: Program) -> Program:
    """Again and again, as the arms of an outer branch may be alike only once an inner one is gone."""
    tails = {node: found for node in program.body.walk() if (found := _tails(node))}
    return join_alike_arms(rebuilt(program, lambda: _Joiner(tails))) if tails else program


def _twins(switch: Node) -> dict[Node, Node]:
    """For each node of the second arm that the first has too, on the same operands, that one."""
    found, same = dict[Node, Node](), dict[Value, Value]()

    def key(node: Node) -> Hashable:
        return node.primitive, tuple(same.get(x, x) for x in node.operands), *node.attrs.items()

    ours, theirs = ([node for node in arm.nodes if _may_move(node)] for arm in switch.regions)
    known = {key(node): node for node in ours}
    for node in theirs:
        if twin := known.get(key(node)):
            found[node] = twin
            same.update(zip(node.outputs, twin.outputs))
    return found


def _may_move(node: Node) -> bool:
    return not node.regions and (node.primitive is ops.CHECK or not node.has_effect)


def _tails(switch: Node) -> dict[int, tuple[list[Node], list[Node]]]:
    """For each such output, the last nodes of each arm. They differ only in the image that the first of them reads."""
    if switch.primitive is not ops.SWITCH or len(switch.regions) != 2:
        return {}
    if not all(any(node.primitive in (RESAMPLE, WARP) for node in arm.nodes) for arm in switch.regions):
        return {}
    same = {x: y for node, twin in _twins(switch).items() for x, y in zip(node.outputs, twin.outputs)}
    inside, found = {node for arm in switch.regions for node in arm.nodes if _may_move(node)}, {}
    for position, (x, y) in enumerate(zip(*(arm.results for arm in switch.regions))):
        ours, theirs = list[Node](), list[Node]()
        while (one := x.node) and (other := y.node) and {one, other} <= inside and _are_alike(one, other, same):
            ours, theirs, x, y = [one, *ours], [other, *theirs], one.operands[0], other.operands[0]
        if any(node.primitive in (RESAMPLE, WARP) for node in ours):
            found[position] = ours, theirs
    return found


def _are_alike(one: Node, other: Node, same: dict[Value, Value]) -> bool:
    if (one.primitive, one.attrs, len(one.outputs)) != (other.primitive, other.attrs, 1) or not one.operands:
        return False
    (x, *ours), (y, *theirs) = one.operands, other.operands
    return (x.dtype, x.shape) == (y.dtype, y.shape) and ours == [same.get(own, own) for own in theirs]


class _Joiner(Cloner):
    def __init__(self, tails: dict[Node, dict[int, tuple[list[Node], list[Node]]]]) -> None:
        super().__init__()
        self._tails = tails

    def convert(self, node: Node) -> Sequence[Value]:
        if not (tails := self._tails.get(node)):
            return super().convert(node)
        shared = set(_twins(node).values())
        self.run([own for own in node.regions[0].nodes if own in shared])  # the builder finds them again in the arms
        others = {k: [list(map(self.get, own.operands[1:])) for own in ours] for k, (ours, _) in tails.items()}

        def arm(case: int) -> list[Value]:
            results = self.inline(node.regions[case])
            return [self.get(tails[k][case][0].operands[0]) if k in tails else x for k, x in enumerate(results)]

        outputs = ops.branch(self.get(node.operands[0]), arm)
        for position, (ours, _) in tails.items():
            for own, operands in zip(ours, others[position]):
                with self.builder.at(own.origin):
                    outputs[position] = bind(own.primitive, outputs[position], *operands, **own.attrs)
        return outputs
