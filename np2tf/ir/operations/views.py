"""Crops, flips and picks along one axis, as steps that positions can be taken back through."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from np2tf.ir import ops
from np2tf.ir.batcher import Batcher
from np2tf.ir.builder import as_size, bind
from np2tf.ir.core import INT, Interval, Node, Size, Value
from np2tf.ir.numerics import CHOICE
from np2tf.ir.operations.picking import computed_at, counts_along
from np2tf.ir.ops.indexing import AlongOneAxis, is_repeated
from np2tf.ir.primitive import AxisSources, Emitter, Primitive, Type
from np2tf.runtime import xla


@dataclass(frozen=True)
class Cut:
    start: Value
    size: Value
    step: int = 1


@dataclass(frozen=True)
class Flip:
    when: Value | None = None  # a scalar; None for always


@dataclass(frozen=True)
class Pick:
    index: Value  # a vector


Step = Cut | Flip | Pick


class FlipIf(AlongOneAxis):
    """Reverses an axis if a scalar is true. Unlike a branch, it can move into what made the array."""

    name = "flip_if"

    def infer(self, x: Value, when: Value, axis: int) -> list[Type]:
        return [(x.dtype, x.shape)]

    def simplify(self, x: Value, when: Value, axis: int) -> Value | None:
        if is_repeated(x, axis):
            return x
        return None if when.const is None else ops.reverse(x, axis) if when.const else x

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        (x, when), axis = node.operands, node.attrs["axis"]
        size, index = batcher.length(x.shape[axis], 1), ops.iota(batcher.extent(x.shape[axis]))
        return [ops.take_rows(batcher.lifted(x), ops.select(batcher.length(when, 1), size - 1 - index, index), axis)]

    def emit(self, emitter: Emitter, node: Node) -> str:
        x, when = map(emitter.tensor, node.operands)
        return f"{emitter.helper(xla._flip_if)}({x}, {node.attrs['axis']}, {when})"


class TransposeIf(Primitive):
    """Swaps the rows and the columns of an image if a scalar is true. The last operands are its sides after that."""

    name, fusable, takes_any_float, numerics = "transpose_if", False, True, CHOICE

    def infer(self, x: Value, when: Value, *sides: Value) -> list[Type]:
        return [(x.dtype, [*map(as_size, sides), x.shape[2]])]

    def interval(self, node: Node) -> Interval:
        return node.operands[0].interval

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return {0: axis} if axis == 2 else None

    def simplify(self, x: Value, when: Value, *sides: Value) -> Value | None:
        if when.const is None:
            return None
        return ops.with_shape(ops.transpose(x, (1, 0, 2)) if when.const else x, [*map(as_size, sides), x.shape[2]])

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        return batcher.row_loop(node)

    def emit(self, emitter: Emitter, node: Node) -> str:
        x, when = map(emitter.tensor, node.operands[:2])
        return f"{emitter.helper(xla._transpose_if)}({x}, {when})"


FLIP_IF, TRANSPOSE_IF = FlipIf(), TransposeIf()


def flip_if(x: Value, axis: int, when: Value) -> Value:
    return bind(FLIP_IF, x, when, axis=axis)


def transpose_if(x: Value, when: Value, shape: Sequence[Size]) -> Value:
    """`shape` is the result's, as other values know it."""
    return bind(TRANSPOSE_IF, x, when, *map(ops.as_value, shape[:2]))


def view_of(value: Value) -> tuple[Value, int, Step] | None:
    """If the value only selects or reorders along one axis of another: that one, the axis, and how."""
    if node := value.made_by(ops.SLICE):
        return node.operands[0], node.attrs["axis"], Cut(node.operands[1], node.operands[2], node.attrs["step"])
    if node := value.made_by(ops.REVERSE):
        return node.operands[0], node.attrs["axis"], Flip()
    if (node := value.made_by(ops.TAKE)) and len(node.operands) == 2 and node.operands[1].ndim == 1:
        return None if node.attrs["batch"] else (node.operands[0], node.attrs["axis"], Pick(node.operands[1]))
    if (node := value.made_by(FLIP_IF)) is not None:
        return node.operands[0], node.attrs["axis"], Flip(node.operands[1])
    return None


def source_positions(step: Step, positions: Value, size: Size) -> Value:
    """Where these positions of a view lie, along an axis of this size."""
    if isinstance(step, Cut):
        return step.start + positions * step.step
    if isinstance(step, Pick):
        is_formula, flat = not step.index.is_static and counts_along(step.index), [ops.product(positions.shape)]
        computed = computed_at(step.index, ops.reshape(ops.cast(positions, INT), flat), 0) if is_formula else None
        if computed is None:  # positions that fill a capacity may lie past a view that is empty
            computed = ops.take(ops.never_empty(step.index, [0]), ops.clamped(positions, step.index.shape[0]))
        return ops.cast(ops.reshape(computed, positions.shape), INT)
    return size - 1 - positions if step.when is None else ops.select(step.when, size - 1 - positions, positions)


def size_after(size: Size, step: Step) -> Size:
    return step.size if isinstance(step, Cut) else step.index.shape[0] if isinstance(step, Pick) else size


def viewed(x: Value, axis: int, step: Step) -> Value:
    if isinstance(step, Cut):
        return ops.slice_axis(x, axis, step.start, step.size, step.step)
    if isinstance(step, Pick):
        return ops.take(x, step.index, axis=axis)
    return ops.reverse(x, axis) if step.when is None else flip_if(x, axis, step.when)


def cut_before_flips(x: Value, axis: int, start: Size, size: Size) -> Value:
    """A slice, taken before the flips that made `x`. A decoder can skip what a crop leaves out, but cannot flip."""
    found = view_of(x)
    if found is None or not isinstance(flip := found[2], Flip):
        return ops.slice_axis(x, axis, start, size)
    if found[1] == axis:
        start = ops.select(True if flip.when is None else flip.when, x.shape[axis] - start - size, start)
    return viewed(cut_before_flips(found[0], axis, start, size), found[1], flip)
