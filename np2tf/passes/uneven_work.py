"""Finds the images of uneven size, and the work on them that can be done in a larger buffer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from np2tf.ir import ops
from np2tf.ir.core import Node, Region, Shape, Value
from np2tf.ir.operations.boxes import FILL_BOXES
from np2tf.ir.operations.buffers import is_uneven_image
from np2tf.ir.operations.capacity import follows_from_room
from np2tf.ir.operations.colours import JOIN_CHANNELS
from np2tf.ir.operations.filtering import CORRELATE
from np2tf.ir.operations.gathering import varying_operands
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.pasting import PASTE
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.warping import WARP
from np2tf.ir.ops.noise import has_noise
from np2tf.ir.ops.shapes import Moving


def sides_of_images(body: Region) -> set[Shape]:
    """Of bytes or colours, and of what is made from them. Any other matrix may be far too narrow for a bucket."""
    made: set[Value] = set()
    for values, inputs in [(body.params, ()), *((node.outputs, node.inputs) for node in body.walk())]:
        follows = not made.isdisjoint(inputs)
        made.update(x for x in values if is_uneven_image(x) and (follows or x.dtype == BYTE or x.shape[2:] == (3,)))
    pieces = (node.operands[1] for node in body.walk() if node.primitive is PASTE and node.output.is_static)
    sides = {x.shape[:2] for x in made if not any(map(follows_from_room, x.shape))}
    return sides - {x.shape[:2] for x in pieces if has_noise(x)}  # those are drawn in tiles


def read_by(work: Sequence[Node]) -> set[Value]:
    """The images that the work needs in a buffer, and those that they are views of, or may be."""
    found, pending = set[Value](), [x for node in work for x in node.operands]
    while pending:
        if (x := pending.pop()) not in found and not x.is_static:
            found.add(x)
            if (node := x.node) is None:
                continue
            if isinstance(node.primitive, Moving):
                pending += node.operands[:1]
            elif node.primitive is ops.SWITCH:
                pending += (arm.results[node.outputs.index(x)] for arm in node.regions)
    return found


def given_by_arms(switch: Node, output: Value) -> Iterator[Value]:
    """And by those of the branches in them."""
    for arm in switch.regions:
        x = arm.results[switch.outputs.index(output)]
        inner = x.made_by(ops.SWITCH)
        yield from given_by_arms(inner, x) if inner and inner in arm.nodes else [x]


def is_work(node: Node) -> bool:
    if len(node.outputs) != 1 or not is_uneven_image(node.output) or not node.primitive.is_fusable(node):
        return False
    if node.primitive is FILL_BOXES:
        return len(node.attrs["extents"]) > 1
    is_operation = node.primitive in (CORRELATE, WARP, JOIN_CHANNELS, ops.STACK, ops.CONCAT)
    return picks_elements(node) or is_operation or isinstance(node.primitive, ops.Elementwise)


def holds_taps(node: Node) -> bool:
    """Whether it is an image for each tap of a warp, or their coordinates."""
    return node.primitive in (WARP, ops.STACK)


def picks_elements(node: Node) -> bool:
    """From a table, or from rows of a fixed length, as a nearest resize does. TensorFlow copies each by itself."""
    if node.primitive is not ops.TAKE:
        return False
    x, index, *_ = node.operands
    return isinstance(x.shape[1], int) if is_across(node) else x.is_static and index.ndim > 1


def is_across(take: Node) -> bool:
    return len(take.operands) == 2 and take.attrs["axis"] == take.operands[1].ndim == 1 and not take.attrs["batch"]


def rounds_sums(x: Value) -> bool:
    """Whether it is the floats that a resize of integers gives, or a step of the same call from those."""
    if (node := x.node) is None:
        return False
    if node.primitive is RESAMPLE:
        return x.dtype != node.operands[0].dtype
    sources = varying_operands(node) if isinstance(node.primitive, ops.Elementwise) else []
    earlier = sources[0].node if len(sources) == 1 and sources[0].dtype.kind == "f" else None
    return earlier is not None and earlier.origin.span == node.origin.span and rounds_sums(sources[0])
