"""Pastes linear resizes that are never made: one loop computes the tiles of all of them, straight into the canvas.

Their sources share one table, so XLA compiles one tile, and meets one capacity, however many pieces there are.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from np2tf.ir import cost, ops
from np2tf.ir.core import INT, Node, Shape, Size, Value
from np2tf.ir.operations.gathering import POSITION, one_above_another, parts_neighbours, shared_table, through_views
from np2tf.ir.operations.packing import packed, stacked_planes
from np2tf.ir.operations.pairs import Pairs
from np2tf.ir.operations.pasting import covered, update
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.resampling_forms import pair_reader
from np2tf.ir.operations.taps import Taps
from np2tf.ir.ops.stores import store

SIDES = (0, 1)


@dataclass(frozen=True)
class Piece:
    """A box of the canvas. It shows `image`, which is a view of what `resize` gives, and is stretched if need be."""

    starts: Sequence[Value]
    box: Shape
    image: Value
    resize: Node

    @property
    def kind(self) -> Hashable:
        """The same for pieces whose tiles one piece of code can compute."""
        return self.resize.attrs["passes"], through_views(self.resize.operands[0], {1: ops.iota(1)})[0].shape[2]


@dataclass(frozen=True)
class _Reading:
    """What each row and column of the whole canvas would read for one piece."""

    source: Value
    columns: Taps
    rows: Taps
    channels: Value  # of the source, for each of the canvas's

    @staticmethod
    def of(piece: Piece, canvas: Shape) -> _Reading:
        offsets = {axis: ops.iota(canvas[axis]) - piece.starts[axis] for axis in SIDES}
        picks = {axis: ops.clamped(offsets[axis], piece.image.shape[axis]) for axis in SIDES}
        _, positions, after = through_views(piece.image, picks)
        both = [taps.at(positions[taps.axis]) for taps in RESAMPLE.taps_of(piece.resize)]
        source, places, before = through_views(piece.resize.operands[0], {taps.axis: taps.index for taps in both})
        is_pair = not parts_neighbours(piece.resize.operands[0])
        columns, rows = (
            replace(own, index=ops.clamped(places[own.axis], source.shape[own.axis]), is_pair=is_pair) for own in both
        )
        channels = after(before(ops.reshape(ops.iota(source.shape[2]), (1, 1, source.shape[2]))))
        return _Reading(source, columns, rows, ops.reshape(channels, canvas[2:]))


def paste_resized(base: Value, pieces: Sequence[Piece]) -> Value:
    """In this order. They are of one `kind`."""
    readings = [_Reading.of(piece, base.shape) for piece in pieces]
    resized = _resizer([own.source for own in readings])
    sides = [min(cost.RESIZED_TILE, int(cost.likely(base.shape[axis]))) for axis in SIDES]
    count, tiles = _tiles(pieces, base.shape, sides)
    places = _matrix([*own.starts[:2], *own.box[:2]] for own in pieces)
    channels = _for_each([own.channels for own in readings])
    both = [_taps_for_each([own.columns for own in readings]), _taps_for_each([own.rows for own in readings])]

    def write_tile(trip: Value, carried: list[Value]) -> tuple[list[Value], list[Value]]:
        which, *corner = _row(tiles, trip)
        across, down = (taps(which, corner[axis], sides[axis]) for taps, axis in zip(both, (1, 0)))
        new, old = resized(which, across, down, channels(which)), carried[0]
        inside, place = ops.as_value(True), _row(places, which)
        for axis in SIDES:
            inside &= covered(ops.iota(sides[axis]) + (corner[axis] - place[axis]), place[2 + axis], axis, 2)
            old = ops.slice_axis(old, axis, corner[axis], sides[axis])
        return [update(carried[0], ops.select(inside, new, old), corner)], []

    (words,), _ = ops.scan(count, [packed(base)], write_tile)
    return stacked_planes(words, base.shape[2])


def _resizer(sources: Sequence[Value]) -> Callable[[Value, Taps, Taps, Value], Value]:
    """Gives packed pixels from one of them, by its number. If they have one fixed width, taps share addresses."""
    if all(x.is_static for x in sources) and len({x.shape[1] for x in sources}) == 1:
        image, tops = one_above_another(sources)
        resized, top_of = pair_reader(image), _for_each([ops.cast(ops.as_value(top), POSITION) for top in tops])
        return lambda which, across, down, kept: resized(across, replace(down, index=down.index + top_of(which)), kept)
    table, firsts = shared_table(sources)
    layouts = _matrix([first, x.shape[1]] for first, x in zip(firsts, sources))

    def read(which: Value, rows: Value, columns: Value) -> Value:
        first, width = _row(layouts, which)
        starts = ops.cast(first + ops.cast(rows) * width, POSITION)
        return ops.take(table, ops.reshape(starts, (*rows.shape, 1)) + columns)

    def tile(which: Value, across: Taps, down: Taps, kept: Value) -> Value:
        pairs = Pairs(functools.partial(read, which), across, down, kept)
        return pairs.by_few_rows(pairs.words_by_rows, pairs.words_by_pixels)

    return tile


def _tiles(pieces: Sequence[Piece], canvas: Shape, sides: Sequence[int]) -> tuple[Size, Value]:
    """How many there are, and a row for each: its piece and its corner. In a trip, each step would be a kernel."""
    counts = [[(piece.box[axis] + (sides[axis] - 1)) // sides[axis] for axis in SIDES] for piece in pieces]
    *begins, end = itertools.accumulate((down * across for down, across in counts), initial=0)
    trips = ops.iota(len(pieces) * math.prod(math.ceil(cost.likely(canvas[axis]) / sides[axis]) for axis in SIDES))
    which = sum((ops.cast(trips >= begin, INT) for begin in begins[1:]), ops.broadcast(ops.as_value(0), trips.shape))
    numbers = _matrix([*own.starts[:2], begin, count[1]] for own, begin, count in zip(pieces, begins, counts))
    top, left, begin, across = _row(numbers, which)
    place, across = trips - begin, ops.maximum(across, 1)
    wanted = [top + place // across * sides[0], left + place % across * sides[1]]
    corners = (ops.clip(wanted[axis], 0, canvas[axis] - sides[axis]) for axis in SIDES)
    return end, store(ops.stack([which, *corners], 1))


def _matrix(rows: Iterable[Sequence[Size]]) -> Value:
    return store(ops.stack([ops.stack([ops.as_value(number, INT) for number in row]) for row in rows]))


def _row(matrix: Value, index: Value) -> list[Value]:
    row = ops.take(matrix, index)
    return [ops.take(row, column, axis=index.ndim) for column in range(int(cost.likely(matrix.shape[1])))]


def _for_each(arrays: Sequence[Value]) -> Callable[[Value], Value]:
    """Gives the array of a piece, by its number."""
    if len(set(arrays)) == 1:
        return lambda _: arrays[0]
    return functools.partial(ops.take, store(ops.stack(arrays)))


def _taps_for_each(all_taps: Sequence[Taps]) -> Callable[[Value, Value, int], Taps]:
    """Gives those of a piece for a run of positions."""
    index = _for_each([ops.cast(taps.index, POSITION) for taps in all_taps])
    weights = _for_each([taps.weights for taps in all_taps])

    def part(which: Value, start: Value, size: int) -> Taps:
        own = [store(ops.slice_axis(array(which), 1, start, size)) for array in (index, weights)]
        return replace(all_taps[0], index=own[0], weights=own[1], is_pair=all(taps.is_pair for taps in all_taps))

    return part
