"""Reading an image at arbitrary points. The library's rule supplies the coordinates, in its own arithmetic."""

from __future__ import annotations

from typing import Any

from np2tf.ir import ops
from np2tf.ir.builder import bind
from np2tf.ir.core import DType, Node, Value
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.gathering import take_from_table
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.placement import Placement
from np2tf.ir.operations.sampling import Border, Interpolation
from np2tf.ir.operations.warping_forms import REACHES, Warping
from np2tf.ir.ops.elementwise import broadcast_shapes
from np2tf.ir.ops.stores import store
from np2tf.ir.primitive import AxisSources, Type

_ROUNDING = 3  # pixels, by which float32 may miss a coordinate that is not as good as infinite


class Warp(Operation):
    """Operands: the image [height, width, channels], the columns and the rows to read, and a constant border's pixel.

    Sums are taken in the dtype `working`, and saturated to the image's. For NEAREST the coordinates are whole numbers.
    With `truncates`, bytes are interpolated along one line after another, and the result is rounded down.
    With `by_differences`, a linear warp of floats takes `a + (b - a) * share`, which is NaN where `a` is infinite.
    """

    name, cost = "warp", 20

    def infer(self, x: Value, columns: Value, rows: Value, fill: Value, **_: Any) -> list[Type]:
        return [(x.dtype, [*broadcast_shapes(columns.shape, rows.shape), x.shape[2]])]

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        if axis == node.output.ndim - 1:
            return {0: 2, 3: 0}
        return {1: axis, 2: axis}

    def reads_through_flips(self, node: Node) -> bool:
        return _takes_flips(node.operands[0], node.attrs["truncates"])

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        warping = Warping(ops.take, operands, Placement.alone(operands[0]), **attrs)
        return warping.by_blocks() if warping.truncates else warping.with_far_border(warping.by_taps())

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        placement = Placement.of(operands[0], _takes_flips(operands[0], attrs["truncates"]))
        warping = Warping(take_from_table, operands, placement, **attrs)
        has_blocks = warping.interpolation is Interpolation.LINEAR and warping.border is not Border.WRAP
        if warping.interpolation is Interpolation.NEAREST and warping.border is Border.CONSTANT:
            return warping.by_signed_positions()
        is_wide = warping.interpolation in (Interpolation.CUBIC, Interpolation.LANCZOS)
        if has_blocks and operands[0].dtype.kind in "iu":
            result = warping.by_blocks()
        elif warping.suits_a_frame():
            result = warping.with_far_border(warping.by_framed_taps())
        elif has_blocks and (from_bytes := warping.from_bytes()) is not None:
            return from_bytes
        else:
            result = warping.with_far_border(warping.by_taps(at_once=is_wide and operands[0].dtype == BYTE))
        are_taps = result.ndim > 3  # a rule's own, which it reads in one gather
        return store(result) if are_taps or warping.interpolation is not Interpolation.NEAREST else result


def reads_only_nearby(warp: Node) -> bool:
    """Whether a window of its image may serve. Other borders read pixels far from a coordinate that is outside."""
    return warp.attrs["border"] in (Border.CONSTANT, Border.NEAREST)


def margin_of(warp: Node) -> int:
    """How far it may read beyond the `extent` of its coordinates."""
    return REACHES[warp.attrs["interpolation"]] + _ROUNDING


def _takes_flips(x: Value, truncates: bool) -> bool:
    """Floats may be copied into a frame, and sums that are rounded down need their pixels in order."""
    return x.dtype.kind in "iu" and not truncates


WARP = Warp()


def warp(
    x: Value,
    columns: Value,
    rows: Value,
    interpolation: Interpolation,
    border: Border,
    fill: Value,
    working: DType,
    truncates: bool = False,
    by_differences: bool = False,
) -> Value:
    """The coordinates are floats that broadcast together, with pixel centres at whole numbers."""
    shape = broadcast_shapes(columns.shape, rows.shape)
    points = (ops.broadcast(at, shape) for at in (columns, rows))
    fill = ops.broadcast(fill, x.shape[2:])
    sums = {"working": working, "truncates": truncates, "by_differences": by_differences}
    return bind(WARP, x, *points, fill, interpolation=interpolation, border=border, **sums)
