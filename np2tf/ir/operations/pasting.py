"""Writing one array into a box of another, at a place and of a size that only run time tells."""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind
from np2tf.ir.core import Interval, Node, Shape, Size, Value
from np2tf.ir.numerics import CHOICE
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.gathering import bounded_size, is_better_after, member_of, reader
from np2tf.ir.operations.picking import computed_at
from np2tf.ir.operations.views import Cut, view_of
from np2tf.ir.ops.indexing import is_repeated
from np2tf.ir.ops.noise import has_noise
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


def covered(positions: Value, size: Size, axis: int, ndim: int) -> Value:
    """Which positions along an axis lie in a box of this size, as a mask for an array of this rank."""
    return ops.along((positions >= 0) & (positions < size), axis, ndim)


_TileReader = Callable[[Mapping[int, Value]], Value]  # from the tile's offsets in the box
Padder = Callable[[Value, Sequence[tuple[Size, Size]], Shape], Value]


def _padded(x: Value, widths: Sequence[tuple[Size, Size]], shape: Shape) -> Value:
    return ops.with_shape(ops.pad(x, widths), shape)


class Paste(_Writing, Operation):
    name, cost = "paste", 2

    def reference(self, *operands: Value, pad: Padder = _padded, **attrs: Any) -> Value:
        base, piece, *starts = operands
        inside, widths = ops.as_value(True), list[tuple[Size, Size]]([(0, 0)] * base.ndim)
        for axis in _cut_axes(base, piece):
            inside &= covered(ops.iota(base.shape[axis]) - starts[axis], piece.shape[axis], axis, base.ndim)
            widths[axis] = (starts[axis], base.shape[axis] - starts[axis] - piece.shape[axis])
        return ops.select(inside, pad(piece, widths, base.shape), base)

    def is_local(self, base: Value, piece: Value) -> bool:
        """Whether the box is likely to be so small, or so costly, that the rest of the array is best left alone."""
        axes = _cut_axes(base, piece)
        source = unstretched(piece, axes)
        most = cost.likely_area(bounded_size(source, axis) for axis in range(source.ndim))
        return base.is_static and bool(axes) and (2 * most <= cost.elements(base) or has_noise(source))

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        base, piece, *starts = operands
        if not base.is_static:
            return _joined(base, piece, starts, _cut_axes(base, piece))
        if not (axes := _cut_axes(base, piece)):
            return piece
        if piece.is_static and 0 not in piece.shape:
            return by_tiles(
                base, piece.shape, starts, {axis: int(cost.likely(piece.shape[axis])) for axis in axes}, lambda _: piece
            )
        source = unstretched(piece, axes)
        side = cost.NOISY_TILE if has_noise(source) else cost.TILE
        most = {axis: min(cost.likely(base.shape[axis]), ops.as_value(piece.shape[axis]).interval[1]) for axis in axes}
        sides = {axis: max(int(min(side, most[axis])), 1) for axis in axes}
        if all(is_repeated(piece, axis) for axis in axes):
            return by_tiles(base, piece.shape, starts, sides, lambda _: _one_colour(piece, sides))
        if (band := _Band.of(source, axes)) is not None:
            sides[1] = min(band.width, int(cost.likely(base.shape[1])))
        read = _by_pixels(source, sides) if band is None else functools.partial(band.tile, sides=sides)
        return by_tiles(base, piece.shape, starts, sides, read)


def by_tiles(base: Value, box: Shape, starts: Sequence[Value], sides: Mapping[int, int], read: _TileReader) -> Value:
    """Each tile has these sides. It is read, changed where the box covers it, and written back."""
    counts = {
        axis: 1 if ops.at_most(box[axis], side) else (box[axis] + (side - 1)) // side for axis, side in sides.items()
    }
    # Channels go into the rows, where a select vectorises.
    last, repeats = max(sides), ops.product(base.shape[max(sides) + 1 :])
    rows = ops.reshape(base, (*base.shape[:last], ops.product(base.shape[last:])))

    def write_tile(number: Value, carried: list[Value]) -> tuple[list[Value], list[Value]]:
        old, inside = carried[0], ops.as_value(True)
        offsets, corners = dict[int, Value](), [ops.as_value(0)] * rows.ndim
        for axis, side in sides.items():
            width = repeats if axis == last else 1
            corner = ops.clip(starts[axis] + number % counts[axis] * side, 0, base.shape[axis] - side)
            number, offset, corners[axis] = number // counts[axis], corner - starts[axis], corner * width
            inside &= covered(ops.iota(side * width) + offset * width, box[axis] * width, axis, rows.ndim)
            offsets[axis] = offset
            old = ops.slice_axis(old, axis, corners[axis], side * width)
        new = store(ops.reshape(read(offsets), old.shape))
        return [update(carried[0], ops.select(inside, new, old), corners)], []

    count = ops.product(list(counts.values()))
    (rows,), _ = write_tile(ops.as_value(0), [rows]) if count == 1 else ops.scan(count, [rows], write_tile)
    return ops.reshape(rows, base.shape)


def _one_colour(piece: Value, sides: Mapping[int, int]) -> Value:
    return _filled(ops.unbroadcast(piece), tuple(sides.get(axis, size) for axis, size in enumerate(piece.shape)))


def _by_pixels(source: Value, sides: Mapping[int, int]) -> _TileReader:
    """Reads the tile at some offsets. What lies outside the source is undefined, unless that is being stretched."""
    read = _computer(source, list(sides)) or reader(source, list(sides))
    return lambda offsets: read(
        {axis: ops.clamped(ops.iota(side) + offsets[axis], source.shape[axis]) for axis, side in sides.items()}
    )


def _computer(source: Value, axes: Sequence[int]) -> Callable[[Mapping[int, Value]], Value] | None:
    """Arithmetic on several crops, or on noise, is done tile by tile, where it has a fixed size."""

    def compute(picks: Mapping[int, Value]) -> Value | None:
        x: Value | None = source
        for axis, positions in picks.items():
            x = None if x is None else computed_at(x, positions, axis)
        return x

    is_arithmetic = source.node is not None and isinstance(source.node.primitive, ops.Elementwise)
    if not is_arithmetic or is_better_after(source) or compute(dict.fromkeys(axes, ops.iota(2))) is None:
        return None
    return cast("Callable[[Mapping[int, Value]], Value]", compute)


@dataclass(frozen=True)
class _Band:
    """A crop of an image of known size. Its tiles are as wide as that image, and are copied row by row."""

    crop: Value
    rows: Value  # the image, with its channels folded into its rows
    corner: tuple[Value, Value]
    width: int

    @staticmethod
    def of(crop: Value, axes: Sequence[int]) -> _Band | None:
        whole, corner = crop, [ops.as_value(0)] * 2
        while (view := view_of(whole)) and isinstance(cut := view[2], Cut) and cut.step == 1 and view[1] < 2:
            whole, corner[view[1]] = view[0], corner[view[1]] + cut.start
        if list(axes) != [0, 1] or not whole.is_static or not cost.likely(whole.shape[1]) >= 2 * cost.TILE:
            return None
        height, width, *channels = whole.shape
        if member := member_of(whole):
            whole, corner[0] = member[0], corner[0] + member[1] * height
        length = ops.product([width, *channels])
        rows = store(ops.reshape(whole, (ops.product(whole.shape) // length, length)))
        return _Band(crop, rows, (corner[0], corner[1]), int(cost.likely(width)))

    def tile(self, offsets: Mapping[int, Value], sides: Mapping[int, int]) -> Value:
        """Consecutive rows are one run of memory, so moving that run moves every row sideways."""
        height, length = sides[0], int(cost.likely(self.rows.shape[1]))
        pixel = length // self.width
        within = ops.clamped(ops.iota(height + 2) + (offsets[0] - 1), self.crop.shape[0])
        rows = store(ops.take(self.rows, ops.clamped(self.corner[0] + within, self.rows.shape[0])))

        def moved() -> Value:
            start = length + ops.clip(self.corner[1] + offsets[1], -self.width, self.width) * pixel
            run = ops.slice_axis(ops.reshape(rows, [(height + 2) * length]), 0, start, height * length)
            return ops.slice_axis(ops.reshape(run, (height, length)), 1, 0, sides[1] * pixel)

        def stretched() -> Value:
            start = ops.clamped(self.corner[1], self.width) * pixel
            column = ops.slice_axis(ops.slice_axis(rows, 0, 1, height), 1, start, pixel)
            repeated = ops.broadcast(ops.reshape(column, (height, 1, pixel)), (height, sides[1], pixel))
            return ops.reshape(repeated, (height, sides[1] * pixel))

        return ops.branch(ops.equal(ops.as_value(self.crop.shape[1]), 1), lambda case: [(moved, stretched)[case]()])[0]


def _joined(base: Value, piece: Value, starts: Sequence[Value], axes: Sequence[int]) -> Value:
    """Outside XLA, slices and joins copy whole runs, while selects and updates go one element at a time."""
    if not axes:
        return piece
    axis, start, size = axes[0], starts[axes[0]], piece.shape[axes[0]]
    middle = _joined(_part(base, axis, start, size, ops.broadcast), piece, starts, axes[1:])
    before = _part(base, axis, 0, start, _filled)
    after = _part(base, axis, start + size, base.shape[axis] - start - size, _filled)
    return ops.with_shape(ops.concat([before, middle, after], axis), base.shape)


def _part(x: Value, axis: int, start: Size, size: Size, fill: Callable[[Value, Shape], Value]) -> Value:
    """Of a canvas of one colour, only this much is made."""
    colour = ops.unbroadcast(x)
    if colour is not x and is_repeated(x, axis):
        return fill(colour, ops.replaced(x.shape, axis, size))
    return ops.slice_axis(x, axis, start, size)


def _filled(colour: Value, shape: Shape) -> Value:
    """TensorFlow repeats a long row several times as fast as a pixel."""
    if not colour.shape or len(shape) < 3 or any(size != 1 for size in colour.shape[:-1]):
        return ops.broadcast(colour, shape)
    width = ops.product(shape[1:])
    row = ops.reshape(ops.broadcast(ops.reshape(colour, colour.shape[-1:]), shape[1:]), [width])
    return ops.reshape(ops.broadcast(row, (shape[0], width)), shape)


def unstretched(piece: Value, axes: Container[int]) -> Value:
    """What it was before these sizes were matched to a box. Reading that at clamped positions broadcasts it."""
    source = piece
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
