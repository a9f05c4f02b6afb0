"""Moves scalar arithmetic that the builder hoisted out of an arm back into it, where the user wrote it."""

from __future__ import annotations

from dataclasses import replace

from np2tf.ir import ops
from np2tf.ir.cloner import rewritten
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.liveness import needs, prune
from np2tf.ir.program import Program


def sink_scalars(program: Program) -> Program:
    """A copy with only what emission needs. No later pass may rebuild it, or the builder would hoist them again."""
    program = rewritten(program)
    prune(program.body, keep_sizes=False)
    _sink(program.body)
    return replace(program, twin=program.twin and sink_scalars(program.twin))


def _sink(region: Region) -> None:
    last_use = {value: node for node in region.nodes for value in needs(node)}
    nodes: list[Node] = []
    for node in region.nodes:
        if node.primitive is ops.SWITCH:
            _sink_into(node, nodes, last_use, set(region.results))
        nodes.append(node)
        for inner in node.regions:
            _sink(inner)
        node.changed()
    region.nodes = nodes


def _sink_into(switch: Node, before: list[Node], last_use: dict[Value, Node], pinned: set[Value]) -> None:
    """What was hoisted is the run of scalar nodes between the selector and the switch."""
    used = {arm: {*arm.results, *(value for node in arm.nodes for value in needs(node))} for arm in switch.regions}
    hoisted = []
    while before and before[-1] is not switch.operands[0].node and _is_scalar_arithmetic(before[-1]):
        hoisted.append(before.pop())
    moved, kept = {switch}, []
    for node in hoisted:
        arms = [arm for arm, values in used.items() if node.output in values]
        if len(arms) == 1 and last_use[node.output] in moved and node.output not in pinned:
            nodes = arms[0].nodes
            nodes.insert(next((k for k, user in enumerate(nodes) if node.output in needs(user)), len(nodes)), node)
            used[arms[0]].update(node.operands)
            moved.add(node)
        else:
            pinned.update(node.operands)
            kept.append(node)
    before += reversed(kept)


def _is_scalar_arithmetic(node: Node) -> bool:
    """Or the look-up of a scalar that was worked out for all trips ahead of a loop."""
    return (isinstance(node.primitive, ops.Elementwise) or node.primitive is ops.TAKE) and not node.output.shape
