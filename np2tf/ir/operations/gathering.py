"""Reads through the views of an array, so that they are never made."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, bind
from np2tf.ir.core import INT, Node, Size, Value
from np2tf.ir.operations.capacity import fused_capacity, table_ladder
from np2tf.ir.operations.views import TRANSPOSE_IF, Cut, Pick, Step, size_after, source_positions, view_of, viewed
from np2tf.ir.ops.stores import STORE, hide, store
from np2tf.runtime import xla

POSITION = np.dtype("int32")  # in one sample. Vectors hold twice as many as of int64
# The image that is read; two vectors, whose sums are its pixels' places; and the views of channels that are left.
_Offsets = tuple[Value, Value, Value, Callable[[Value], Value]]
_WITH_ROOM = ops.Kernel("{_with_room}({0}, {1})", (xla._with_room,), cost=0.5)


def gather(x: Value, picks: Mapping[int, Value], is_stored: bool = False) -> Value:
    """`x` at a vector of positions along each of some axes, read straight from the array that it is a view of.

    What `is_stored` is what was read, before any arithmetic that is better done after.
    """
    x, positions, later = through_views(x, picks)
    if is_better_after(x) and max(positions) < x.ndim - 1:
        return later(_gather_before(x, positions, is_stored))
    if (turn := x.made_by(TRANSPOSE_IF)) and positions.keys() == {0, 1}:
        read = later(gather_across(turn.operands[0], positions[0], positions[1], ~turn.operands[1]))
    else:
        read = later(_gather_whole(x, positions))
    return store(read) if is_stored else read


def gather_across(x: Value, outer: Value, inner: Value, goes_down: Value) -> Value:
    """Of an image, these rows and columns; or these columns and rows, transposed, where `goes_down` is false."""
    whole, first, second, later = _offsets_across(x, outer, inner, goes_down)
    table = ops.reshape(whole, (ops.product(whole.shape[:2]), whole.shape[2]))
    first, second = ops.cast(first, POSITION), ops.cast(second, POSITION)
    return later(take_from_table(table, ops.reshape(first, (first.shape[0], 1)) + second))


def _offsets_across(x: Value, outer: Value, inner: Value, goes_down: Value) -> _Offsets:
    (whole, *straight, later), (_, *turned, _) = _offsets(x, outer, inner), _offsets(x, inner, outer)
    first, second = (ops.select(goes_down, *pair) for pair in zip(straight, turned[::-1]))
    return whole, first, second, later


def _offsets(x: Value, rows: Value, columns: Value) -> _Offsets:
    picks = {0: ops.clamped(rows, x.shape[0]), 1: ops.clamped(columns, x.shape[1])}
    whole, positions, later = through_views(x, picks)
    down, across = (ops.clamped(ops.cast(positions[axis], INT), whole.shape[axis]) for axis in (0, 1))
    if (turn := whole.made_by(TRANSPOSE_IF)) is None:
        return whole, down * whole.shape[1], across, later
    whole, down, across, earlier = _offsets_across(turn.operands[0], down, across, ~turn.operands[1])
    return whole, down, across, lambda read: later(earlier(read))


def gather_blocks(x: Value, rows: Value, columns: Value) -> tuple[list[list[Value]], Value] | None:
    """Images at each of two rows and two columns, which are matrices [2, count] of neighbouring or equal positions.

    Each row comes as its left and right pixels, and the mask says which of `columns` are the right one.
    One address serves all four pixels. None if the images' size is not fixed, or a view of them parts neighbours.
    """
    down, across = x.ndim - 3, x.ndim - 2
    picks = {axis: ops.iota(x.shape[axis]) for axis in range(down)}
    picks |= {down: ops.clamped(rows, x.shape[down]), across: ops.clamped(columns, x.shape[across])}
    whole, positions, later = through_views(x, picks)
    if not whole.is_static or cost.elements(whole) >= 2**30 or is_better_after(whole) or parts_neighbours(x):
        return None
    *stacked, height, width, channels = (int(cost.likely(size)) for size in whole.shape)
    if min(height, width) < 2:
        return None
    (top, are_below), (left, are_right) = _first_of(positions[down], height), _first_of(positions[across], width)
    top = ops.reshape(top, (*top.shape, 1))
    for axis, size in enumerate(stacked):
        first_rows = ops.cast(ops.clamped(positions[axis], size) * math.prod([*stacked[axis + 1 :], height]), POSITION)
        top = top + ops.reshape(first_rows, (*first_rows.shape, *[1] * (across - axis)))
    table = ops.reshape(whole, (ops.product(whole.shape[:-1]), channels))
    corner = store(store(top * width) + store(left))
    block = [[later(take_beyond(table, corner, row + column, width + 1)) for column in (0, 1)] for row in (0, width)]
    masks = (ops.reshape(ops.take(store(are_below), k), (rows.shape[1], 1, 1)) for k in (0, 1))
    return [[ops.select(is_below, lower, upper) for upper, lower in zip(*block)] for is_below in masks], are_right


def parts_neighbours(x: Value) -> bool:
    """Whether a view that leads to these images skips or reorders their rows or columns."""
    if (found := view_of(x)) is None:
        return False
    source, axis, step = found
    is_uneven = isinstance(step, Pick) or (isinstance(step, Cut) and step.step != 1)
    return (is_uneven and x.ndim - axis in (2, 3)) or parts_neighbours(source)


def _first_of(pair: Value, size: int) -> tuple[Value, Value]:
    """Where two neighbours start that hold both positions, and whether each position is the second of them."""
    both = ops.cast(pair, POSITION)
    first = ops.clip(ops.minimum(ops.take(both, 0), ops.take(both, 1)), 0, size - 2)
    return hide(first), both > first


def take_beyond(table: Value, index: Value, offset: int, most: int) -> Value:
    """The rows at `index + offset`. Reads with offsets up to `most` then share the arithmetic of their addresses."""
    return ops.take(ops.slice_axis(table, 0, offset, table.shape[0] - most), index)


def through_views(x: Value, picks: Mapping[int, Value]) -> tuple[Value, dict[int, Value], Callable[[Value], Value]]:
    """What `x` is a view of, the positions in that, and the views of later axes that are left to apply."""
    positions, later = dict(picks), list[tuple[int, Step]]()
    while found := view_of(x):
        x, axis, step = found
        if axis in positions:
            positions[axis] = source_positions(step, ops.cast(positions[axis], INT), x.shape[axis])
        elif axis < max(picks):
            positions[axis] = source_positions(step, ops.iota(size_after(x.shape[axis], step)), x.shape[axis])
        else:
            later.insert(0, (axis, step))
    return x, positions, lambda read: functools.reduce(lambda so_far, view: viewed(so_far, *view), later, read)


def reader(x: Value, axes: Sequence[int]) -> Callable[[Mapping[int, Value]], Value]:
    """`gather`, for use in a loop. The flat table of an array of unknown size is made now, and so only once."""
    gather(x, dict.fromkeys(axes, ops.iota(2)))
    return functools.partial(gather, x)


def varying_operands(node: Node) -> list[Value]:
    """Of an element-wise node, those that are more than one number for each channel."""
    return [x for x in node.operands if not _is_one_pixel(x)]


def _is_one_pixel(x: Value) -> bool:
    """A few numbers along any other axis would have to be gathered too."""
    return x.is_static and all(size == 1 for size in x.shape[:-1]) and cost.elements(x) <= cost.MOST_CHANNELS


def bytes_before(x: Value, by_channel: bool = True) -> Value | None:
    """The bytes that `x` is a little arithmetic on. With `by_channel`, that may differ along the last axis."""
    work = 0.0
    while x.dtype != np.uint8:
        node = x.node
        if node is None or not isinstance(node.primitive, ops.Elementwise):
            return None
        sources, work = set(varying_operands(node)), work + cost.unit_cost(node)
        if [source.shape for source in sources] != [x.shape] or work > cost.CHEAP_TO_REPEAT:
            return None
        if not by_channel and any(operand.shape and operand not in sources for operand in node.operands):
            return None
        (x,) = sources
    return x


def is_better_after(x: Value, steps: int = 3) -> bool:
    """Whether it is a little arithmetic on one array that is better read itself: bytes, or a crop of drawn size."""
    node = x.node
    if node is None or not isinstance(node.primitive, ops.Elementwise) or not steps or cost.unit_cost(node) > 2:
        return False
    sources = varying_operands(node)
    if len(sources) != 1 or sources[0].shape != x.shape or x.ndim < 3 or not isinstance(x.shape[-1], int):
        return False
    is_narrower = sources[0].dtype == np.uint8 != x.dtype
    is_crop = not x.is_static and view_of(sources[0]) is not None
    return is_narrower or is_crop or is_better_after(sources[0], steps - 1)


def _gather_before(x: Value, positions: Mapping[int, Value], is_stored: bool) -> Value:
    node = x.node
    assert node is not None
    (source,) = varying_operands(node)
    operands = [gather(source, positions, is_stored) if operand is source else operand for operand in node.operands]
    return bind(node.primitive, *operands, **node.attrs)


def bounded_size(x: Value, axis: int) -> Size:
    """The size of an axis, known to be no more than that of the array that it was cut from."""
    size = x.shape[axis]
    while not isinstance(x.shape[axis], int):
        if (found := view_of(x)) and not isinstance(found[2], Pick):
            x = found[0]
        elif x.node is not None and is_better_after(x):
            (x,) = varying_operands(x.node)
        else:
            break
    return as_size(ops.minimum(size, x.shape[axis])) if isinstance(x.shape[axis], int) else size


def _gather_whole(x: Value, positions: Mapping[int, Value]) -> Value:
    """Single pixels, and all of an array of unknown size, are read from one flat table. Whole rows need none."""
    last = max(positions)
    tail = x.shape[last + 1 :]
    is_pixel = isinstance(count := ops.product(tail), int) and count <= cost.MOST_CHANNELS
    are_volumes = x.node is None and x.ndim > 3 and len(positions) > 1  # to take from those, XLA would transpose them
    is_even = x.is_static and not (last and is_pixel) and not are_volumes
    if is_even or not isinstance(count, int) or cost.elements(x) >= 2**30:
        for axis, index in positions.items():
            x = ops.take(x, ops.clamped(index, x.shape[axis]), axis=axis)
        return x
    flat = ops.as_value(0, POSITION)
    for axis, size in enumerate(x.shape[: last + 1]):
        index = ops.cast(positions[axis], INT) if axis in positions else ops.iota(size)
        index = ops.cast(ops.clamped(index, size) * ops.product(x.shape[axis + 1 : last + 1]), POSITION)
        # The sum would be a huge table if it is constant. For single elements, XLA would work out each one's row anew.
        index = hide(index) if last and not axis and (index.const is not None or count == 1) else index
        flat += ops.along(index, axis, last + 1)
    return take_from_table(ops.reshape(x, (ops.product(x.shape[: last + 1]), *tail)), flat)


def take_from_table(table: Value, index: Value) -> Value:
    """Rows of a table of any length, in a form that XLA can have."""
    if not table.is_static and not all(size is table.shape[0] or isinstance(size, int) for size in table.shape):
        return ops.take(table, index)
    return ops.take(_table_with_room(table), index)


def shared_table(images: Sequence[Value]) -> tuple[Value, list[Size]]:
    """The pixels of all of them, in a form that XLA can have, and the row at which each image starts."""
    counts = {x: ops.product(x.shape[:2]) for x in images}
    flat = ops.concat([ops.reshape(x, [ops.product(x.shape)]) for x in counts])
    table = ops.reshape(flat, (sum(counts.values()), images[0].shape[2]))
    return _table_with_room(table, len(counts)), _starts(images, counts)


def one_above_another(images: Sequence[Value]) -> tuple[Value, list[Size]]:
    """Images of fixed sizes and one width as one image, and the row at which each starts."""
    members = [found for x in images if (found := member_of(x))]
    if len(members) == len(images) and len({stack for stack, _ in members}) == 1:
        count, height, *rest = members[0][0].shape
        return ops.reshape(members[0][0], (count * height, *rest)), [number * height for _, number in members]
    heights = {x: x.shape[0] for x in images}
    return ops.concat(list(heights)), _starts(images, heights)


def _starts(images: Sequence[Value], sizes: Mapping[Value, Size]) -> list[Size]:
    """Where each begins, if those in `sizes` are joined in that order."""
    firsts = dict(zip(sizes, itertools.accumulate(sizes.values(), initial=0)))
    return [firsts[x] for x in images]


def member_of(x: Value) -> tuple[Value, Value] | None:
    """The stack of a fixed size that it is one of, and its number. XLA would copy it out."""
    take = x.made_by(ops.TAKE)
    if take is None or take.attrs["axis"] or [index.shape for index in take.operands[1:]] != [()]:
        return None
    return (take.operands[0], ops.cast(take.operands[1])) if take.operands[0].is_static else None


def _table_with_room(table: Value, images: int = 1) -> Value:
    width = ops.product(table.shape[1:])
    room = fused_capacity(table.shape[0], table_ladder(int(cost.likely(width)), images))
    if room == table.shape[0]:
        return table
    return ops.reshape(flat_with_room(table, (room + 1) * width), (room + 1, *table.shape[1:]))


def flat_with_room(x: Value, room: Size) -> Value:
    """All its elements, and then zeros. `room` is no less than their number."""
    flat = ops.reshape(x, [ops.product(x.shape)])
    if x.is_static and isinstance(room, int):
        return ops.fit(flat, [room])
    return _WITH_ROOM([flat, ops.as_value(room)], [(x.dtype, [room])])[0]


def has_spare_row(table: Value) -> bool:
    """Whether its last row is never asked for, so that a read may run on into it."""
    while node := table.made_by(ops.RESHAPE) or table.made_by(STORE) or table.made_by(ops.CALL):
        table = node.regions[0].results[node.outputs.index(table)] if node.regions else node.operands[0]
    return table.made_by(_WITH_ROOM) is not None
