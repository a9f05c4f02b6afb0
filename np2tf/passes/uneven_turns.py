"""A branch that only flips or turns an uneven image says how, and the image is turned after it, as a view.

A resize or a buffer then reads through the turn. TensorFlow takes as long to transpose a file as to decode it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from np2tf.ir import ops
from np2tf.ir.builder import Scope, is_visible
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Value
from np2tf.ir.operations.buffers import is_uneven_image
from np2tf.ir.operations.views import TRANSPOSE_IF, Flip, flip_if, transpose_if, view_of
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def turn_after_branches(program: Program) -> Program:
    arms = (arm for node in program.body.walk() if node.primitive is ops.SWITCH for arm in node.regions)
    if any(_is_image(x) and _last_turn(x) for arm in arms for x in arm.results):
        return rebuilt(program, _Turner)
    return program


def _is_image(x: Value) -> bool:
    return x.ndim == 3 and is_uneven_image(x)


class _Step(NamedTuple):
    source: Value
    axis: int | None  # that is flipped; None for a transposition
    when: Value | None = None  # a scalar; None for always


def _last_turn(x: Value) -> _Step | None:
    if (node := x.made_by(ops.TRANSPOSE)) and node.attrs["axes"] == (1, 0, 2):
        return _Step(node.operands[0], None)
    if node := x.made_by(TRANSPOSE_IF):
        return _Step(node.operands[0], None, node.operands[1])
    if (view := view_of(x)) and view[1] < 2 and isinstance(flip := view[2], Flip):
        return _Step(view[0], view[1], flip.when)
    return None


def _turns_in(arm: Scope, x: Value) -> tuple[Value, list[_Step]]:
    """What the arm's last flips and transpositions start from, and those in order."""
    steps: list[_Step] = []
    while x.scope is arm and (step := _last_turn(x)):
        x, steps = step.source, [step, *steps]
    return x, steps


def _flags(steps: Sequence[_Step]) -> list[Value]:
    """Whether they flip the rows of their source, and its columns, and whether they then transpose it."""
    rows = columns = is_swapped = ops.as_value(False)
    for _, axis, condition in steps:
        when = ops.as_value(True) if condition is None else condition
        if axis is None:
            is_swapped ^= when
        else:
            is_across = ~is_swapped if axis else is_swapped
            rows, columns = rows ^ (when & ~is_across), columns ^ (when & is_across)
    return [rows, columns, is_swapped]


class _Turner(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if node.primitive is not ops.SWITCH or self.builder.resolve(self.get(node.operands[0])).const is not None:
            return super().convert(node)
        selector, sources = self.get(node.operands[0]), dict[int, Value]()
        arms = ops.open_arms(selector, lambda case: self.inline(node.regions[case]), len(node.regions))
        for position in (k for k, x in enumerate(node.outputs) if _is_image(x)):
            (source, *others), turns = zip(*(_turns_in(arm, arm.region.results[position]) for arm in arms))
            if is_visible(source) and all(other is source for other in others):
                sources[position] = source
                for arm, steps in zip(arms, turns):
                    with self.builder.inside(arm):
                        arm.region.results += _flags(steps)
        outputs = ops.switch(selector, arms)
        flags = iter(outputs[len(node.outputs) :])
        for position, x in sources.items():
            for axis in (0, 1):
                x = flip_if(x, axis, next(flags))
            outputs[position] = transpose_if(x, next(flags), outputs[position].shape)
        return outputs[: len(node.outputs)]
