"""Room for a size that differs by sample. XLA compiles again for each shape, so it is given only a few."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, bind, current
from np2tf.ir.core import INT, LARGEST_SIZE, Interval, Node, Size, Value
from np2tf.ir.linear import linear
from np2tf.ir.operations.base import Operation
from np2tf.ir.primitive import Emitter, Primitive, Type
from np2tf.runtime import xla


@dataclass(frozen=True)
class Ladder:
    """The capacities to choose from: `least`, and then `rungs` more for each doubling."""

    least: int
    rungs: int
    most_fixed: int  # a size that never passes this gets its own bound, and so needs no second compilation
    is_steady: bool = False  # nearly every sample of a dataset gets the same one
    is_even: bool = False  # so the quarters of a mosaic, whose bounds differ by 1, share their functions
    shift: int = 0  # `least` may rise by multiples of this, to suit the sample files

    def fixed(self, bound: int) -> int:
        """The room for a drawn size that never passes this."""
        return max(bound + (self.is_even and bound > self.least and bound % 2), 1)


TAPS = Ladder(16, 1, 16, is_steady=True)
LINES = Ladder(512, 1, 2048, is_steady=True, shift=cost.LINES_AT_ONCE)
SIDES = Ladder(128, 1, 2048, is_steady=True, is_even=True, shift=4)
BOXES = Ladder(256, 4, 2048, is_even=True)
_PIXELS = Ladder(1 << 18, 1, 1 << 22, is_steady=True)


def table_ladder(width: int, images: int = 1) -> Ladder:
    """For the rows of a table. The wider they are than a pixel, the fewer it starts with."""
    halvings = min((max(width - 1, 0) // cost.MOST_CHANNELS).bit_length(), _PIXELS.least.bit_length() - 1)
    least = images * _PIXELS.least >> halvings
    return replace(_PIXELS, least=least, most_fixed=_PIXELS.most_fixed >> halvings, shift=least // 16)


class _AtLeast(Primitive):
    def infer(self, size: Value, ladder: Ladder) -> list[Type]:
        return [(INT, [])]

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        return [] if upper else [node.operands[0]]

    def interval(self, node: Node) -> Interval:
        return max(current().interval(node.operands[0])[0], 0), LARGEST_SIZE


class Rung(_AtLeast):
    """The least capacity on the ladder that holds a size. Fused code takes it as a constant."""

    name, fusable, dispatches = "rung", False, 3

    def interval(self, node: Node) -> Interval:
        return max(super().interval(node)[0], node.attrs["ladder"].least), LARGEST_SIZE

    def emit(self, emitter: Emitter, node: Node) -> str:
        ladder = node.attrs["ladder"]
        return f"{emitter.helper(xla._capacity)}({emitter.tensor(node.operands[0])}, {ladder.least}, {ladder.rungs})"


class Capacity(_AtLeast, Operation):
    name = "capacity"

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        (size,), bound = operands, current().interval(operands[0])[1]
        if size.made_by(self) or _follows_from_rungs(size):
            return size
        return ops.as_value(attrs["ladder"].fixed(int(bound))) if bound <= attrs["ladder"].most_fixed else None

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        return operands[0]

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        simpler = self.simplify(*operands, **attrs)
        return bind(RUNG, *operands, **attrs) if simpler is None else simpler


class Room(Capacity):
    """Unlike a capacity, it is the size itself in the plain form, even if that has a small bound."""

    name = "room"

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        return None if operands[0].const is None else operands[0]

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        return CAPACITY.lowered(*operands, **attrs)


def _follows_from_rungs(size: Value) -> bool:
    if size.const is not None or size.made_by(RUNG):
        return True
    node = size.made_by(ops.add) or size.made_by(ops.multiply)
    return node is not None and all(map(_follows_from_rungs, node.operands))


RUNG, CAPACITY, ROOM = Rung(), Capacity(), Room()


def follows_from_room(size: Size) -> bool:
    return any(atom.made_by(ROOM) for atom, _ in linear(size).terms)


def is_fixed_when_fused(x: Value) -> bool:
    return all(isinstance(size, int) or _follows_from_rungs(size) for size in x.shape)


def capacity(size: Size, ladder: Ladder = TAPS) -> Size:
    """At least `size`: a constant if that wastes little, else one of a few values wherever the code is fused."""
    return as_size(bind(CAPACITY, ops.as_value(size), ladder=ladder))


def fused_capacity(size: Size, ladder: Ladder) -> Size:
    """The same, for a lowering, which knows that it will be fused."""
    return as_size(CAPACITY.lowered(ops.as_value(size), ladder=ladder))


def rooms_for(sizes: Sequence[Size]) -> list[Size]:
    """Room for each side of a box. The sides without a bound share one, so that XLA meets few shapes."""
    longest: Size = 0
    for size in sizes:
        longest = longest if cost.is_bounded(size) else as_size(ops.maximum(longest, size))
    return [fused_capacity(size if cost.is_bounded(size) else longest, BOXES) for size in sizes]
