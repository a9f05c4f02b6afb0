"""Flips and turns an image while it is still bytes: `(x / 255)[:, ::-1]` becomes `x[:, ::-1] / 255`.

A pixel of bytes moves as one word, and the arithmetic is then fused with whatever reads the result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.operations.gathering import bytes_before
from np2tf.ir.program import Program
from np2tf.ir.reapplying import reapplied
from np2tf.passes.simplify import rebuilt


def turn_bytes_first(program: Program) -> Program:
    if any(_is_turn(node) and _is_large_floats(node.output) for node in program.body.walk()):
        return rebuilt(program, _Turner)
    return program


def _is_large_floats(x: Value) -> bool:
    return x.dtype.kind == "f" and cost.elements(x) >= cost.LARGE_ARRAY


def _is_turn(node: Node) -> bool:
    return node.primitive in (ops.REVERSE, ops.TRANSPOSE)


def _keeps_channels(turn: Node) -> bool:
    last = turn.output.ndim - 1
    return bool(turn.attrs["axis"] != last if turn.primitive is ops.REVERSE else turn.attrs["axes"][-1] == last)


def _turns_in(arm: Region, result: Value) -> tuple[Value, list[Node]]:
    """What the result is a turn of, and the nodes that turn it."""
    turns: list[Node] = []
    while (node := result.node) is not None and _is_turn(node) and node in arm.nodes:
        turns.insert(0, node)
        result = node.operands[0]
    return result, turns


def _turned(x: Value, turns: Sequence[Node]) -> Value:
    for turn in turns:
        x = bind(turn.primitive, x, **turn.attrs)
    return x


class _Turner(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        outputs = list(super().convert(node))
        for position, old in enumerate(node.outputs):
            if _is_large_floats(old) and (found := self._early(node, position)) is not None:
                outputs[position] = ops.with_shape(found, outputs[position].shape)
        return outputs

    def _early(self, node: Node, position: int) -> Value | None:
        if _is_turn(node) and _keeps_channels(node):
            return self._again(node.operands[0], [node], lambda source: _turned(source, [node]))
        if node.primitive is not ops.SWITCH:
            return None
        sources, turns = zip(*(_turns_in(arm, arm.results[position]) for arm in node.regions))
        if len(set(sources)) != 1:
            return None

        def branched(source: Value) -> Value:
            return ops.branch(self.get(node.operands[0]), lambda case: [_turned(source, turns[case])], len(turns))[0]

        return self._again(sources[0], [turn for own in turns for turn in own], branched)

    def _again(self, old: Value, turns: Sequence[Node], turn: Callable[[Value], Value]) -> Value | None:
        if (source := bytes_before(self.get(old), all(map(_keeps_channels, turns)))) is None:
            return None
        turned = turn(source)
        return reapplied(self.get(old), lambda x: turned if x is source else None if x.shape == source.shape else x)
