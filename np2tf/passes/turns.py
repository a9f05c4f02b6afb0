"""An array that each trip of a loop only flips or turns is turned once, after the loop, as by `np.rot90(x, trips)`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Value
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def turn_after_loops(program: Program) -> Program:
    return rebuilt(program, _Turner) if any(dict(_turned_carries(node)) for node in program.body.walk()) else program


@dataclass(frozen=True)
class _Turn:
    """Flips, and then a transposition. Axes of size 1 are not counted."""

    flipped: frozenset[int]
    order: tuple[int, ...]

    @staticmethod
    def none(rank: int) -> _Turn:
        return _Turn(frozenset(), tuple(range(rank)))

    def then(self, later: _Turn) -> _Turn:
        flipped = self.flipped ^ {self.order[axis] for axis in later.flipped}
        return _Turn(flipped, tuple(self.order[axis] for axis in later.order))

    def repeats(self) -> list[_Turn]:
        """No turn, one, two and so on, until they come round."""
        found = [_Turn.none(len(self.order))]
        while (following := found[-1].then(self)) != found[0]:
            found.append(following)
        return found

    def applied(self, x: Value) -> Value:
        axes = _long_axes(x)
        for place in sorted(self.flipped):
            x = ops.reverse(x, axes[place])
        sources = dict(zip(axes, (axes[place] for place in self.order)))
        return ops.transpose(x, [sources.get(axis, axis) for axis in range(x.ndim)])


def _long_axes(x: Value) -> list[int]:
    return [axis for axis, size in enumerate(x.shape) if size != 1]


def _turn_between(source: Value, result: Value) -> _Turn | None:
    if result is source:
        return _Turn.none(len(_long_axes(source)))
    node = result.node
    if node is None or node.primitive not in (ops.REVERSE, ops.TRANSPOSE, ops.RESHAPE):
        return None
    x, axes = node.operands[0], _long_axes(node.operands[0])
    if (before := _turn_between(source, x)) is None:
        return None
    if node.primitive is ops.RESHAPE:
        return before if ops.without_ones(x.shape) == ops.without_ones(result.shape) else None
    if node.primitive is ops.REVERSE:
        flipped = frozenset(place for place, axis in enumerate(axes) if axis == node.attrs["axis"])
        return before.then(_Turn(flipped, tuple(range(len(axes)))))
    return before.then(_Turn(frozenset(), tuple(axes.index(axis) for axis in node.attrs["axes"] if axis in axes)))


def _turned_carries(node: Node) -> Iterator[tuple[int, _Turn]]:
    """Each with its position among a loop's outputs."""
    for body in node.regions if node.primitive is ops.LOOP else ():
        for position, carry in enumerate(body.params[1:], 1):
            is_large = carry.is_static and cost.elements(carry) >= cost.LARGE_ARRAY
            if is_large and (turn := _turn_between(carry, body.results[position])):
                yield position, turn


class _Turner(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        outputs = list(super().convert(node))
        for position, turn in _turned_carries(node):
            outputs[position] = _repeated(self.get(node.operands[position + 1]), turn.repeats(), outputs[0])
        return outputs


def _repeated(x: Value, turns: Sequence[_Turn], trips: Value) -> Value:
    return ops.branch(trips % len(turns), lambda case: [turns[case].applied(x)], len(turns))[0]
