"""Finds the images that can stay plain bytes, with their channels folded into their rows, and need not be packed."""

from __future__ import annotations

import itertools

from np2tf.ir import cost, ops
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.views import view_of
from np2tf.ir.ops.stores import store
from np2tf.passes.layouts import is_shared


def read_by_pixel(body: Region) -> set[Value]:
    """The values that lead to work on single pixels or channels."""
    found = set[Value]()

    def visit(region: Region) -> None:
        for node in reversed(region.nodes):
            for inner in node.regions:
                wanted = (x in found for x in node.outputs) if node.primitive is ops.SWITCH else itertools.repeat(True)
                found.update(itertools.compress(inner.results, wanted))
                visit(inner)
            if not _reads_rows(node) or not found.isdisjoint(node.outputs):
                found.update(node.operands)

    visit(body)
    return found


def _reads_rows(node: Node) -> bool:
    if isinstance(node.primitive, ops.Elementwise):
        return not any(map(is_shared, node.operands)) or frames_resize(node)
    if node.primitive is ops.REDUCE:
        return not node.output.shape
    return len(node.outputs) == 1 and (view := view_of(node.output)) is not None and view[1] == 0


def frames_resize(node: Node) -> bool:
    """Whether it keeps some rows and columns of a resized image, and fills the rest with a constant."""
    if node.primitive is not ops.select or node.output.dtype != BYTE or node.output.ndim != 3:
        return False
    mask, image, fill = node.operands
    is_resized = image.made_by(RESAMPLE) is not None and image.is_static and image.shape == node.output.shape
    both = mask.made_by(ops.bitwise_and)
    is_box = both is not None and all(cost.elements(side) < cost.elements(mask) for side in both.operands)
    return is_resized and is_box and fill.const is not None


def framed_in_rows(mask: Value, image: Value, fill: Value) -> Value | None:
    """None unless the image was made in rows."""
    both, folded = mask.made_by(ops.bitwise_and), image.made_by(ops.RESHAPE)
    if both is None or folded is None or folded.operands[0].shape != (image.shape[0], ops.product(image.shape[1:])):
        return None

    def in_rows(x: Value) -> Value:
        height, width, channels = (1, 1, 1, *x.shape)[-3:]
        line = (1, 1) if width == channels == 1 else image.shape[1:]
        lines = ops.reshape(ops.broadcast(x, (height, *line)), (height, ops.product(line)))
        return lines if x.const is not None else store(lines)

    inside = in_rows(both.operands[0]) & in_rows(both.operands[1])
    return ops.reshape(store(ops.select(inside, folded.operands[0], in_rows(fill))), image.shape)
