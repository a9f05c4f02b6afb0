"""Filling boxes with one colour, as a loop that cuts holes in an image does."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind, current
from np2tf.ir.core import INT, Interval, Node, Size, Value
from np2tf.ir.numerics import CHOICE
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.capacity import Ladder, fused_capacity
from np2tf.ir.operations.packing import WORD
from np2tf.ir.ops.elementwise import broadcast_sources
from np2tf.ir.ops.stores import store
from np2tf.ir.primitive import AxisSources, Type

_BITS = 31  # boxes in one word
_LISTS = Ladder(256, 1, 4096, is_steady=True)


class FillBoxes(Operation):
    """Operands: the array, the colour, and the boxes, as rows of a start and a size for each leading axis.

    A box is no larger than `extents`. What lies outside the array is left out.
    """

    name, numerics, takes_any_float, is_faster_alone = "fill_boxes", CHOICE, True, False

    def infer(self, base: Value, *others: Value, extents: tuple[int, ...]) -> list[Type]:
        return [(base.dtype, base.shape)]

    def interval(self, node: Node) -> Interval:
        return ops.hull(node.operands[:2])

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return None if axis < len(node.attrs["extents"]) else broadcast_sources(node.operands[:2], node.output, axis)

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        return _filled(operands[0], operands[1], operands[2], attrs["extents"], is_fused=False)

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        return _filled(operands[0], operands[1], operands[2], attrs["extents"], is_fused=True)


def _filled(base: Value, colour: Value, boxes: Value, extents: tuple[int, ...], is_fused: bool) -> Value:
    count, sides = boxes.shape[0], base.shape[: len(extents)]
    if count == 0:
        return base
    number, lengths = cost.likely(count), list(map(cost.likely, sides))
    masking = math.ceil(number / _BITS) * math.prod(lengths) + number * sum(lengths) * cost.CROSSING
    with current().library_call("fill_boxes"):
        leaves_xla = is_fused and not isinstance(count, int) and number <= _BITS  # where a mask would stay in it
        if number * math.prod(extents) * cost.SCATTERED_PLACE < masking and not leaves_xla:
            return _scattered(base, colour, boxes, extents)
        covered = _covered(boxes, sides, is_fused)
        mask = ops.reshape(covered, (*sides, *[1] * (base.ndim - len(sides))))
        return ops.with_shape(ops.select(mask, colour, base), base.shape)


def _spans(boxes: Value, axis: int, ndim: int) -> list[Value]:
    """Each box's start and size along an axis, ready to broadcast against `ndim` more axes."""
    return [ops.reshape(ops.take(boxes, 2 * axis + k, axis=1), (boxes.shape[0], *[1] * ndim)) for k in (0, 1)]


def _scattered(base: Value, colour: Value, boxes: Value, extents: Sequence[int]) -> Value:
    indices, mask = [], ops.as_value(True)
    for axis, extent in enumerate(extents):
        (start, size), offsets = _spans(boxes, axis, len(extents)), ops.along(ops.iota(extent), axis, len(extents))
        indices.append(start + offsets)
        mask &= (offsets < size) & (indices[-1] < base.shape[axis])
    return ops.scatter(base, indices, colour, "set", mask)


def _covered(boxes: Value, sides: Sequence[Size], is_fused: bool) -> Value:
    """Each line has a bit for each box that it crosses. A pixel is covered if its lines share one."""
    count = boxes.shape[0]
    if cost.is_bounded(count) and cost.likely(count) <= _BITS:
        return _covered_by_few(ops.fit(boxes, (int(cost.likely(count)), boxes.shape[1])), sides)
    room = fused_capacity(count, _LISTS) if is_fused else ops.maximum(count, 1)
    table = ops.fit(boxes, (room, boxes.shape[1]))  # zeros are empty boxes

    def add_word(number: Value, so_far: list[Value]) -> tuple[list[Value], list[Value]]:
        some = ops.take(table, ops.clamped(number * _BITS + ops.iota(_BITS), table.shape[0]))
        return [so_far[0] | _covered_by_few(some, sides)], []

    return ops.scan((count + (_BITS - 1)) // _BITS, [ops.broadcast(ops.as_value(False), sides)], add_word)[0][0]


def _covered_by_few(boxes: Value, sides: Sequence[Size]) -> Value:
    bits, lines = ops.as_value(2 ** np.arange(int(cost.likely(boxes.shape[0])))[:, None], WORD), []
    for axis, side in enumerate(sides):
        (start, size), positions = _spans(boxes, axis, 1), ops.iota(side)
        crossed = ops.select((positions >= start) & (positions < start + size), bits, 0)
        lines.append(ops.along(store(ops.reduce("sum", crossed, [0])), axis, len(sides)))
    return ops.not_equal(functools.reduce(ops.bitwise_and, lines), 0)


FILL_BOXES = FillBoxes()


def fill_box(base: Value, colour: Value, spans: Sequence[tuple[Size, Size]], extents: Sequence[int]) -> Value:
    """`spans` has a start and a size for each leading axis. The colour broadcasts against the other axes."""
    box = ops.stack([ops.as_value(number, INT) for span in spans for number in span])
    return bind(FILL_BOXES, base, colour, ops.reshape(box, (1, 2 * len(spans))), extents=tuple(extents))
