"""An uneven image in the corner of a buffer of one of a few sizes, for a rule that slides windows over it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, bind
from np2tf.ir.core import Interval, Node, Size, Value
from np2tf.ir.numerics import CHOICE
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.capacity import ROOM, SIDES
from np2tf.ir.operations.gathering import gather, is_better_after, through_views
from np2tf.ir.primitive import AxisSources, Type


class InBuffer(Operation):
    """Operands: the image, and the buffer's two sides. Only fused code has a buffer that is larger than the image."""

    name, takes_any_float, numerics = "in_buffer", True, CHOICE

    def infer(self, x: Value, *sides: Value) -> list[Type]:
        return [(x.dtype, [*map(as_size, sides), *x.shape[2:]])]

    def interval(self, node: Node) -> Interval:
        return node.operands[0].interval

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return None if axis < 2 else {0: axis}

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        x, *sides = operands
        return ops.fit(x, [*map(as_size, sides), *x.shape[2:]])

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        x, *sides = operands
        return filled_up(x, dict(enumerate(map(as_size, sides))))


class PickPixels(Operation):
    """Operands: an uneven image, and rows and columns, which are read from whatever buffer it later gets."""

    name, takes_any_float, numerics = "pick_pixels", True, CHOICE

    def infer(self, x: Value, rows: Value, columns: Value) -> list[Type]:
        return [(x.dtype, [*rows.shape, *columns.shape, *x.shape[2:]])]

    def interval(self, node: Node) -> Interval:
        return node.operands[0].interval

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return {axis + 1: 0} if axis < 2 else {0: axis}

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        x, *picks = operands
        for axis, index in enumerate(picks):
            x = ops.take(x, ops.clamped(index, x.shape[axis]), axis=axis)
        return x

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        return gather(operands[0], dict(enumerate(operands[1:])))


IN_BUFFER, PICK_PIXELS = InBuffer(), PickPixels()


def is_uneven_image(x: Value) -> bool:
    sides, channels = x.shape[:2], x.shape[2:]
    is_image = x.ndim in (2, 3) and all(isinstance(size, int) and size <= cost.MOST_CHANNELS for size in channels)
    is_uneven = is_image and all(isinstance(size, Value) for size in sides)
    return is_uneven and x.dtype.kind in "biuf" and cost.likely_area(x.shape) >= cost.LARGE_SAMPLE


def filled_up(x: Value, rooms: Mapping[int, Size]) -> Value:
    """With these sizes along these axes, by repeating its last lines."""
    return gather(x, {axis: ops.clamped(ops.iota(room), x.shape[axis]) for axis, room in rooms.items()})


def gather_later(x: Value, picks: Mapping[int, Value]) -> Value:
    """As `gather`, which would make a table of a computed image before it is known that it has a buffer."""
    if picks.keys() == {0, 1} and is_uneven_image(x):
        source = through_views(x, picks)[0]
        is_computed = source.node is not None and not isinstance(source.node.primitive, ops.Kernel)
        if is_computed and is_uneven_image(source) and not is_better_after(source):
            return bind(PICK_PIXELS, x, picks[0], picks[1])
    return gather(x, picks)


def in_buffer(x: Value, sides: Sequence[Size]) -> Value:
    """An image that is these `sides` and a border of fixed width, with room for them. Anything else stays as it is."""
    if x.ndim != 3 or not is_uneven_image(x):
        return x
    borders = [as_size(ops.subtract(whole, side)) for whole, side in zip(x.shape, sides)]
    if not all(isinstance(border, int) for border in borders):
        return x
    rooms = (bind(ROOM, ops.as_value(side), ladder=SIDES) + border for side, border in zip(sides, borders))
    return bind(IN_BUFFER, x, *rooms)
