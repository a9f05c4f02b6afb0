"""Writing one array into a box of another, at a place and of a size that only run time tells."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind
from np2tf.ir.core import Interval, Node, Shape, Size, Value
from np2tf.ir.numerics import CHOICE
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.views import bounded_size, reader
from np2tf.ir.ops.stores import store
from np2tf.ir.primitive import Emitter, Primitive, Type
from np2tf.runtime import xla


class _Writing(Primitive):
    """Operands: the array, what is written into it, and where that starts along each axis. It fits."""

    numerics, takes_any_float = CHOICE, True

    def infer(self, base: Value, *operands: Value) -> list[Type]:
        return [(base.dtype, base.shape)]

    def interval(self, node: Node) -> Interval:
        return ops.hull(node.operands[:2])


class _Update(_Writing):
    """For XLA, which writes in place."""

    name = "update"

    def work(self, node: Node) -> float:
        return cost.elements(node.operands[1])

    def emit(self, emitter: Emitter, node: Node) -> str:
        base, piece, *starts = node.operands
        return (
            f"{emitter.helper(xla._updated)}({emitter.tensor(base)}, {emitter.tensor(piece)}, {emitter.sizes(starts)})"
        )


def _between(positions: Value, size: Size, axis: int, ndim: int) -> Value:
    return ops.reshape((positions >= 0) & (positions < size), (positions.shape[0], *[1] * (ndim - axis - 1)))


Padder = Callable[[Value, Sequence[tuple[Size, Size]], Shape], Value]


def _padded(x: Value, widths: Sequence[tuple[Size, Size]], shape: Shape) -> Value:
    return ops.with_shape(ops.pad(x, widths), shape)


class Paste(_Writing, Operation):
    name, cost = "paste", 2

    def reference(self, *operands: Value, pad: Padder = _padded, **attrs: Any) -> Value:
        base, piece, *starts = operands
        inside, widths = ops.as_value(True), list[tuple[Size, Size]]([(0, 0)] * base.ndim)
        for axis in _cut_axes(base, piece):
            inside &= _between(ops.iota(base.shape[axis]) - starts[axis], piece.shape[axis], axis, base.ndim)
            widths[axis] = (starts[axis], base.shape[axis] - starts[axis] - piece.shape[axis])
        return ops.select(inside, pad(piece, widths, base.shape), base)

    def is_local(self, base: Value, piece: Value) -> bool:
        """Whether the box is likely to be so small that the rest of the array is best left alone."""
        source = _unstretched(base, piece)
        sizes = (bounded_size(source, axis) for axis in range(source.ndim))
        most = math.prod(cost.likely(size) if cost.is_bounded(size) else cost.NOMINAL_SIDE for size in sizes)
        return base.is_static and 2 * most <= cost.elements(base) and bool(_cut_axes(base, piece))

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        """Tile by tile, each of a fixed size: it is read, changed where the box covers it, and written back."""
        base, piece, *starts = operands
        if not self.is_local(base, piece):
            return self.reference(*operands)
        axes, source = _cut_axes(base, piece), _unstretched(base, piece)
        sides = {axis: min(cost.TILE, int(cost.likely(base.shape[axis]))) for axis in axes}
        counts = {axis: (piece.shape[axis] + (side - 1)) // side for axis, side in sides.items()}
        # Channels go into the rows, where a select vectorises.
        last, repeats = max(axes), ops.product(base.shape[max(axes) + 1 :])
        rows = ops.reshape(base, (*base.shape[:last], ops.product(base.shape[last:])))
        read = reader(source, axes)

        def write_tile(number: Value, carried: list[Value]) -> tuple[list[Value], list[Value]]:
            old, inside, picks, corners = (
                carried[0],
                ops.as_value(True),
                dict[int, Value](),
                [ops.as_value(0)] * rows.ndim,
            )
            for axis, side in sides.items():
                width = repeats if axis == last else 1
                corner = ops.clip(starts[axis] + number % counts[axis] * side, 0, base.shape[axis] - side)
                number, offset, corners[axis] = number // counts[axis], corner - starts[axis], corner * width
                inside &= _between(ops.iota(side * width) + offset * width, piece.shape[axis] * width, axis, rows.ndim)
                picks[axis] = ops.clamped(ops.iota(side) + offset, source.shape[axis])
                old = ops.slice_axis(old, axis, corners[axis], side * width)
            new = store(ops.reshape(read(picks), old.shape))
            return [update(carried[0], ops.select(inside, new, old), corners)], []

        return ops.reshape(ops.scan(ops.product(list(counts.values())), [rows], write_tile)[0][0], base.shape)


def _unstretched(base: Value, piece: Value) -> Value:
    """What the piece was before its sizes were matched to the box. Reading it at clamped positions broadcasts it."""
    source, axes = piece, _cut_axes(base, piece)
    while node := source.made_by(ops.BROADCAST) or source.made_by(ops.WITH_SHAPE):
        before = node.operands[0].shape
        if len(before) != piece.ndim or any(before[k] != size for k, size in enumerate(piece.shape) if k not in axes):
            break
        source = node.operands[0]
    return source


def _cut_axes(base: Value, piece: Value) -> list[int]:
    return [axis for axis in range(base.ndim) if piece.shape[axis] != base.shape[axis]]


PASTE, _UPDATE = Paste(), _Update()


def update(base: Value, piece: Value, starts: Sequence[Size]) -> Value:
    """For a lowering: like `paste`, for a piece whose shape XLA knows."""
    return bind(_UPDATE, base, piece, *map(ops.as_value, starts))


def paste(base: Value, piece: Value, starts: Sequence[Size]) -> Value:
    """`piece` has the rank and dtype of `base`, and fits in it."""
    return bind(PASTE, base, piece, *map(ops.as_value, starts))
