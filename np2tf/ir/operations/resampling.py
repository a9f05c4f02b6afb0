"""Resampling along axes: each new element is a weighted sum of a few old ones. Every library's resize is one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, bind
from np2tf.ir.core import DType, Node, Size, Value
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.capacity import LINES, fused_capacity, rooms
from np2tf.ir.operations.packing import BYTE, pack, plane_of
from np2tf.ir.operations.pasting import update
from np2tf.ir.operations.sampling import saturate, total, weighted
from np2tf.ir.operations.views import bounded_size, gather
from np2tf.ir.ops.stores import store
from np2tf.ir.primitive import AxisSources, Type


@dataclass(frozen=True)
class Rounding:
    """A library's fixed-point arithmetic along one axis: `(sum(product >> each) + bias) >> shift`."""

    each: int = 0
    bias: int = 0
    shift: int = 0
    in_order: bool = False  # floats are rounded after each product and each sum, as written
    dtype: DType | None = None  # to saturate to. Otherwise the sums keep the dtype of the weights

    def term(self, values: Value, weights: Value) -> Value:
        if self.in_order:
            return ops.cast(values, weights.dtype) * weights
        return weighted(values, weights) >> self.each if self.each else weighted(values, weights)

    def total(self, terms: Iterable[Value]) -> Value:
        return functools.reduce(ops.add, terms) if self.in_order else total(terms)

    def finished(self, sums: Value) -> Value:
        sums = (sums + self.bias) >> self.shift if self.shift else sums
        return sums if self.dtype is None else saturate(sums, self.dtype)


@dataclass(frozen=True)
class Taps:
    """What each new element of one axis reads. Both matrices are [taps, new size], and the indices are in range.

    Only the first `count` taps have any weight. The others are there so that the shape can be a `capacity`.
    """

    axis: int
    index: Value
    weights: Value
    count: Size
    rounding: Rounding = Rounding()

    @property
    def size(self) -> Size:
        return self.index.shape[1]

    def sums(self, read: Callable[[Value], list[Value]], ndim: int, most_unrolled: int) -> list[Value]:
        """`read` gives the elements at a vector of positions, as one array or as one for each channel."""

        def terms(tap: Size) -> list[Value]:
            weights = ops.reshape(ops.take(self.weights, tap), (self.size, *[1] * (ndim - self.axis - 1)))
            return [self.rounding.term(values, weights) for values in read(ops.take(self.index, tap))]

        width, count = self.index.shape[0], as_size(self.count)
        if isinstance(width, int) and width <= (cost.MOST_UNROLLED_FIXED_TAPS if count == width else most_unrolled):
            sums = [self.rounding.total(column) for column in zip(*map(terms, range(width)))]
        else:
            zeros = [ops.broadcast(ops.zero(term), term.shape) for term in terms(0)]
            sums, _ = ops.scan(
                count, zeros, lambda tap, so_far: (list(map(self.rounding.total, zip(so_far, terms(tap)))), [])
            )
        return list(map(self.rounding.finished, sums))


_Passes = tuple[tuple[int, Rounding], ...]


def _taps(operands: Sequence[Value], passes: _Passes) -> list[Taps]:
    groups = zip(passes, operands[::3], operands[1::3], operands[2::3])
    return [Taps(axis, index, weights, count, rounding) for (axis, rounding), index, weights, count in groups]


class Resample(Operation):
    """Operands: the array, and the index, weights and count of each of its `passes`, which are on different axes."""

    name, cost = "resample", 12

    def infer(self, x: Value, *operands: Value, passes: _Passes) -> list[Type]:
        shape, all_taps = list(x.shape), _taps(operands, passes)
        for taps in all_taps:
            shape[taps.axis] = taps.size
        return [(all_taps[-1].rounding.dtype or all_taps[-1].weights.dtype, shape)]

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        axes = [own for own, _ in node.attrs["passes"]]
        return {3 * axes.index(axis) + 1: 1, 3 * axes.index(axis) + 2: 1} if axis in axes else {0: axis}

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        x, all_taps = operands[0], _taps(operands[1:], attrs["passes"])
        for taps in all_taps:
            read = functools.partial(_lines, [x], taps.axis)
            (x,) = taps.sums(read, x.ndim, cost.MOST_UNROLLED_FIXED_TAPS)
        return x

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        """The source's crop and size go into the taps, and a result of unknown size is cut from a larger one."""
        x, wanted = operands[0], _taps(operands[1:], attrs["passes"])
        if (
            len(wanted) != 2
            or {taps.axis for taps in wanted} != {0, 1}
            or x.ndim != 3
            or x.shape[2] not in (1, 2, 3, 4)
        ):
            return self.reference(*operands, **attrs)
        first, second = map(_with_room, wanted, rooms([taps.size for taps in wanted]))
        result = _direct(x, first, second) if _is_sparse(x, second) else _staged(x, first, second)
        result = store(result) if result.dtype == BYTE else result  # so that it is computed as packed pixels
        for taps in wanted:
            result = ops.slice_axis(result, taps.axis, 0, taps.size)
        return result


def _lines(arrays: Sequence[Value], axis: int, index: Value) -> list[Value]:
    return [ops.take(x, index, axis=axis) for x in arrays]


def _with_room(taps: Taps, room: Size) -> Taps:
    shape = (taps.index.shape[0], room)
    return replace(taps, index=ops.fit(taps.index, shape), weights=ops.fit(taps.weights, shape))


def _is_sparse(x: Value, taps: Taps) -> bool:
    """Whether the second pass reads so few lines that computing each where it is needed beats keeping them all."""
    width, lines = taps.index.shape[0], bounded_size(x, taps.axis)
    if not isinstance(width, int) or width != as_size(taps.count):
        return False
    return width * cost.likely(taps.size) <= 2 * cost.likely(lines) if cost.is_bounded(lines) else width <= 2


def _direct(x: Value, first: Taps, second: Taps) -> Value:
    def line(outer: Value) -> list[Value]:
        return first.sums(
            lambda inner: [gather(x, {second.axis: outer, first.axis: inner})], 3, cost.MOST_UNROLLED_TAPS
        )

    return second.sums(line, 3, cost.MOST_UNROLLED_TAPS)[0]


def _staged(x: Value, first: Taps, second: Taps) -> Value:
    """The channels go through both passes as separate planes, whose rows vectorise. Bytes are kept packed between."""
    size, channels = bounded_size(x, second.axis), range(int(cost.likely(x.shape[2])))
    are_bytes = first.rounding.dtype == BYTE

    def first_pass(lines: Value) -> list[Value]:
        def read(index: Value) -> list[Value]:
            pixels = store(gather(x, {second.axis: ops.clamped(lines, size), first.axis: index}))
            return [ops.take(pixels, channel, axis=2) for channel in channels]

        planes = first.sums(read, 2, cost.MOST_UNROLLED_TAPS)
        return [pack(planes)] if are_bytes else planes

    between = list(map(store, _all_lines(first_pass, size, second.axis)))

    def read_between(index: Value) -> list[Value]:
        lines = _lines(between, second.axis, index)
        words = store(lines[0]) if second.axis else lines[0]  # a gather along rows is too slow to repeat
        return [plane_of(words, channel) for channel in channels] if are_bytes else lines

    return ops.stack(second.sums(read_between, 2, cost.MOST_UNROLLED_TAPS), 2)


def _all_lines(compute: Callable[[Value], list[Value]], size: Size, axis: int) -> list[Value]:
    """If their number has no small bound, a few at a time, so that the work follows it and no shape does."""
    room, step = fused_capacity(size, LINES), cost.LINES_AT_ONCE  # each rung is a multiple of the step
    if isinstance(room, int):
        return compute(ops.iota(room))
    likes = compute(ops.iota(step))  # which also makes the source's flat table, outside the loop
    empty = [ops.broadcast(ops.zero(like), ops.replaced(like.shape, axis, room)) for like in likes]

    def add_lines(number: Value, so_far: list[Value]) -> tuple[list[Value], list[Value]]:
        pieces, starts = compute(number * step + ops.iota(step)), ops.replaced((0, 0), axis, number * step)
        return [update(whole, piece, starts) for whole, piece in zip(so_far, pieces)], []

    return ops.scan((size + (step - 1)) // step, empty, add_lines)[0]


RESAMPLE = Resample()


def resample(x: Value, *passes: Taps) -> Value:
    """One axis after another, in this order."""
    operands = [operand for taps in passes for operand in (taps.index, taps.weights, ops.as_value(taps.count))]
    return bind(RESAMPLE, x, *operands, passes=tuple((taps.axis, taps.rounding) for taps in passes))
