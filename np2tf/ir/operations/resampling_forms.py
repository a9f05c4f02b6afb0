"""The fast forms of resampling both axes of an image. Each gives as many new pixels as the taps have room for."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, bind
from np2tf.ir.core import Size, Value
from np2tf.ir.operations.capacity import LINES, RUNG, fused_capacity
from np2tf.ir.operations.gathering import POSITION, bounded_size, gather, gather_across, gather_blocks, reader
from np2tf.ir.operations.packing import BYTE, WORD, pack, packed, plane_of, stacked_planes
from np2tf.ir.operations.pairs import Pairs
from np2tf.ir.operations.pasting import by_tiles, update
from np2tf.ir.operations.taps import Taps
from np2tf.ir.ops.stores import hide, store


def in_order(x: Value, first: Taps, second: Taps) -> Value:
    if suits_words(x, first, second):
        return through_words(x, first, second, ops.as_value(False))
    if _may_enlarge_much(x, first, second):
        return stacked_planes(pair_reader(x)(first.stored(), second.stored(), ops.iota(x.shape[2])), x.shape[2])
    return (_direct if x.ndim > 3 or _is_sparse(x, second) else _staged)(x, first, second)


def _is_linear(x: Value, across: Taps, down: Taps) -> bool:
    """Whether it is a linear resize of colours, with room of a fixed size."""
    are_pairs = across.is_pair and down.is_pair and isinstance(across.size, int) and isinstance(down.size, int)
    return are_pairs and x.ndim == 3 and x.dtype == BYTE and x.shape[2] in (2, 3, 4) and down.axis == 0


def _may_enlarge_much(x: Value, across: Taps, down: Taps) -> bool:
    """Whether only run time tells if a large one reads fewer rows than it makes."""
    is_large = _is_linear(x, across, down) and cost.likely(across.size * down.size) >= cost.WORTH_LINES
    return is_large and down.index.const is None and _is_sparse(x, down)


def in_rows(x: Value, across: Taps, down: Taps) -> Value | None:
    """As plain bytes, for a linear resize of colours that cannot shrink the image much."""
    lines = bounded_size(x, 0)
    most, made = cost.likely(lines), cost.likely(down.size)
    if not _is_linear(x, across, down) or not cost.is_bounded(lines) or most > made * cost.MOST_LINES_EACH:
        return None
    pairs = Pairs(_pixel_reader(x), across.stored(), down.stored(), ops.iota(x.shape[2]))

    def by_all_rows() -> Value:
        return pairs.bytes_by_rows(ops.clamped(ops.iota(int(most)), lines))

    may_read_few = _may_enlarge_much(x, across, down) and most > made * cost.WORTH_FEWER_LINES
    rows = pairs.by_few_rows(pairs.bytes_by_rows, by_all_rows) if may_read_few else store(by_all_rows())
    return ops.reshape(rows, (down.size, across.size, x.shape[2]))


def suits_tiles(x: Value, sizes: Sequence[Size], *both: Taps) -> bool:
    """Whether a linear resize of colours has room for a large image, of which it may need only a small part."""
    if not _is_linear(x, *both) or any(cost.likely(taps.size) < cost.RESIZED_TILE for taps in both):
        return False
    room, least = math.prod(cost.likely(t.size) for t in both), math.prod(ops.as_value(s).interval[0] for s in sizes)
    return room >= max(cost.WORTH_TILES, cost.SPARE_FOR_TILES * least)


def in_tiles(x: Value, sizes: Sequence[Size], *both: Taps) -> Value:
    """Only the tiles that hold some of the true `sizes`, which are in the order of the taps."""
    side = cost.RESIZED_TILE
    box, room = zip(*((size, taps.size) for size, taps in sorted(zip(sizes, both), key=lambda pair: pair[1].axis)))

    def tile(offsets: Mapping[int, Value]) -> Value:
        across, down = (taps.at(ops.iota(side) + offsets[taps.axis]).stored() for taps in both)
        return resized(across, down, ops.iota(x.shape[2]))

    resized, origin, blank = pair_reader(x), [ops.as_value(0)] * 2, ops.broadcast(ops.as_value(0, WORD), room)
    return stacked_planes(by_tiles(blank, box, origin, {0: side, 1: side}, tile), x.shape[2])


def _lines(arrays: Sequence[Value], axis: int, index: Value) -> list[Value]:
    return [ops.take(x, index, axis=axis) for x in arrays]


def _is_sparse(x: Value, taps: Taps) -> bool:
    """Whether the second pass reads so few lines that computing each where it is needed beats keeping them all."""
    width, lines = taps.index.shape[0], bounded_size(x, taps.axis)
    if not isinstance(width, int) or width != as_size(taps.count):
        return False
    return width * cost.likely(taps.size) <= 2 * cost.likely(lines) if cost.is_bounded(lines) else width <= 2


def _pixel_reader(x: Value) -> Callable[[Value, Value], Value]:
    read = reader(x, (0, 1))
    return lambda rows, columns: read({0: rows, 1: columns})


def pair_reader(x: Value) -> Callable[[Taps, Taps, Value], Value]:
    """Gives packed pixels, for some taps and some of the image's channels."""
    read = _pixel_reader(x)

    def resized(across: Taps, down: Taps, channels: Value) -> Value:
        pairs = Pairs(read, across, down, channels)
        return pairs.by_few_rows(pairs.words_by_rows, lambda: pack(pairs.planes_of(_direct(x, across, down))))

    return resized


def _direct(x: Value, first: Taps, second: Taps) -> Value:
    second = replace(second, weights=store(second.weights))  # or a row's may be worked out for each of its pixels
    are_pairs = first.is_pair and second.is_pair and first.axis > second.axis and x.dtype == BYTE and x.shape[-1] != 1
    is_exact = first.weights.dtype.kind == "i" and not first.rounding.each
    if are_pairs and is_exact and (found := gather_blocks(x, second.index, first.index)):
        block, are_right = found  # it is less work to move the weights than the pixels
        sides = (ops.select(mask, first.weights, 0) for mask in (~are_right, are_right))
        moved = replace(first, weights=store(ops.stack([ops.take(side, 0) + ops.take(side, 1) for side in sides])))
        return second.sum_of([moved.sum_of(pixels) for pixels in block])

    if first.fixed_count * second.fixed_count > cost.MOST_UNROLLED_TAPS and x.dtype == BYTE:
        return from_all_taps(gather(x, {taps.axis: taps.flat_index for taps in (first, second)}), first, second)

    def line(outer: Value) -> list[Value]:
        return first.sums(lambda inner: [gather(x, {second.axis: outer, first.axis: inner})], x.ndim)

    return second.sums(line, x.ndim)[0]


def from_all_taps(pixels: Value, first: Taps, second: Taps) -> Value:
    """From the pixels at each `flat_index`."""
    return second.sum_of([first.sum_of(first.parted(line)) for line in second.parted(store(pixels))])


def _staged(x: Value, first: Taps, second: Taps) -> Value:
    """The channels go through both passes as separate planes, whose rows vectorise. Bytes are kept packed between."""
    size, channels = bounded_size(x, second.axis), range(int(cost.likely(x.shape[2])))
    are_bytes = first.rounding.dtype == BYTE

    def first_pass(lines: Value) -> list[Value]:
        def read(index: Value) -> list[Value]:
            pixels = gather(x, {second.axis: ops.clamped(lines, size), first.axis: index}, is_stored=True)
            return [ops.take(pixels, channel, axis=2) for channel in channels]

        if first.fixed_count:
            planes = [first.sum_of(first.parted(plane)) for plane in read(first.flat_index)]
        else:
            planes = first.sums(read, 2)
        return [pack(planes)] if are_bytes else planes

    between = list(map(store, _all_lines(first_pass, size, second.axis, size)))

    def read_between(index: Value) -> list[Value]:
        lines = _lines(between, second.axis, index)
        words = store(lines[0]) if second.axis else lines[0]  # a gather along rows is too slow to repeat
        return [plane_of(words, channel) for channel in channels] if are_bytes else lines

    return ops.stack(second.sums(read_between, 2), 2)


def suits_words(x: Value, first: Taps, second: Taps) -> bool:
    """Whether each pass gives bytes, and the first has taps enough to repay reading its lines whole."""
    length, count = bounded_size(x, first.axis), first.count
    taps = cost.likely(count) if cost.is_bounded(count) else cost.MOST_UNROLLED_TAPS
    pixels = cost.likely(length) if cost.is_bounded(length) else cost.NOMINAL_SIDE
    are_bytes = x.dtype == first.rounding.dtype == second.rounding.dtype == BYTE
    return are_bytes and x.ndim == 3 and pixels <= 2 * taps * cost.likely(first.size) and cost.elements(x) < 2**30


def through_words(x: Value, first: Taps, second: Taps, swapped: Value) -> Value:
    """Each pass runs down rows of packed pixels, where it vectorises. They are transposed before and between.

    The two orders of the passes then differ only in how the source is read, and in a last transposition.
    """
    length, count, channels = bounded_size(x, first.axis), bounded_size(x, second.axis), int(cost.likely(x.shape[2]))
    room = length
    if swapped.const is None:
        room = as_size(ops.maximum(length, count))
        count, (first, second) = as_size(ops.select(swapped, length, count)), _exchanged(first, second, swapped)
    goes_down = swapped if first.axis else ~swapped
    along, most = ops.iota(fused_capacity(room, LINES)), count if swapped.const is not None else room

    def first_pass(lines: Value) -> list[Value]:
        words = store(packed(gather_across(x, along, lines, goes_down)))
        return [ops.transpose(store(_down_rows(words, first, channels)), (1, 0))]

    words = store(_down_rows(store(_all_lines(first_pass, count, 0, most)[0]), second, channels))
    (words,) = ops.branch(goes_down, lambda case: [ops.move_axis(words, 0, case)])
    return stacked_planes(words, channels)


def _exchanged(first: Taps, second: Taps, swapped: Value) -> list[Taps]:
    """They get one shape, so that a run-time flag can say which is which."""
    width, room = (as_size(ops.maximum(*sizes)) for sizes in zip(first.index.shape, second.index.shape))
    one, other = (taps.with_room(room, width) for taps in (first, second))
    return [
        replace(
            own,
            index=ops.select(swapped, ops.cast(instead.index, own.index.dtype), own.index),
            weights=ops.select(swapped, instead.weights, own.weights),
            count=as_size(ops.select(swapped, instead.count, own.count)),
        )
        for own, instead in ((one, other), (other, one))
    ]


def _down_rows(words: Value, taps: Taps, channels: int) -> Value:
    """One pass over packed pixels. Past the first few, a run-time number of taps is added a few at a time."""
    width, count, group = taps.index.shape[0], as_size(taps.count), cost.MOST_UNROLLED_TAPS
    is_unrolled = isinstance(width, int) and width <= (cost.MOST_UNROLLED_FIXED_TAPS if count == width else group)
    step = cost.TAPS_AT_ONCE
    index, weights = store(ops.cast(taps.index, POSITION)), store(taps.weights)

    def added(so_far: Sequence[Value], index: Value, weights: Value, count: int, sources: list[Value]) -> list[Value]:
        terms = []
        for tap in range(count):
            weight = ops.reshape(ops.take(weights, tap), (taps.size, 1))
            rows = [ops.take(source, ops.take(index, tap)) for source in sources]
            terms.append([taps.rounding.term(plane_of(own, k), weight) for k, own in enumerate(rows)])
        return list(map(taps.rounding.total, zip(so_far, *terms)))

    def some(numbers: Value) -> tuple[Value, Value]:
        own, exists = ops.minimum(numbers, width - 1), ops.reshape(numbers < width, (numbers.shape[0], 1))
        return store(ops.take(index, own)), store(ops.select(exists, ops.take(weights, own), 0))

    def add_group(number: Value, so_far: list[Value]) -> tuple[list[Value], list[Value]]:
        # Each channel is a kernel of its own here. If XLA saw that they read the same rows, it would copy those.
        sources = list(itertools.accumulate(range(channels - 1), lambda source, _: hide(source), initial=words))
        return added(so_far, *some(group + number * step + ops.iota(step)), step, sources), []

    later = [ops.broadcast(ops.zero(weights), (taps.size, words.shape[1]))] * channels
    if not is_unrolled:
        later, _ = ops.scan(ops.maximum(count - (group - step + 1), 0) // step, later, add_group)
    first = (index, weights) if is_unrolled or ops.at_most(group, width) else some(ops.iota(group))
    sums = added(later, *first, int(cost.likely(width)) if is_unrolled else group, [words] * channels)
    return pack(list(map(taps.rounding.finished, sums)))


def _all_lines(compute: Callable[[Value], list[Value]], size: Size, axis: int, most: Size) -> list[Value]:
    """If their number has no small bound, a few at a time, so that the work follows it and no shape does."""
    if isinstance(fixed := fused_capacity(most, LINES), int):
        return compute(ops.iota(fixed))
    room, step = bind(RUNG, ops.as_value(most), ladder=LINES), cost.LINES_AT_ONCE  # each rung is a multiple of the step
    likes = compute(ops.iota(step))  # which also makes the source's flat table, outside the loop
    empty = [ops.broadcast(ops.zero(like), ops.replaced(like.shape, axis, room)) for like in likes]

    def add_lines(number: Value, so_far: list[Value]) -> tuple[list[Value], list[Value]]:
        pieces, starts = compute(number * step + ops.iota(step)), ops.replaced((0, 0), axis, number * step)
        return [update(whole, piece, starts) for whole, piece in zip(so_far, pieces)], []

    return ops.scan((size + (step - 1)) // step, empty, add_lines)[0]
