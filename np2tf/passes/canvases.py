"""A canvas of uneven size that is only resized is never made: the resize reads what would have been put on it.

Padding to a square, or zooming out, leaves such a canvas. XLA cannot take it, and TensorFlow fills it slowly.
Likewise, an uneven image is warped, or has its colours changed, only at the pixels that the resize reads.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Shape, Size, Value
from np2tf.ir.operations.buffers import is_uneven_image
from np2tf.ir.operations.colours import JOIN_CHANNELS
from np2tf.ir.operations.filtering import CORRELATE
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.pasting import PASTE
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.views import view_of
from np2tf.ir.operations.warping import WARP
from np2tf.ir.program import Program
from np2tf.passes.padding import gathered_padding
from np2tf.passes.simplify import rebuilt
from np2tf.passes.windows import fold_windows


def read_through_canvases(program: Program) -> Program:
    """The pixels that are read become picks, which `fold_windows` moves. If it cannot, nothing changes."""
    few = filter(_picks_few, program.body.walk())
    is_measured = any(map(_measures_work, program.body.walk()))
    readers = {node: _worth_reading_through(node, is_measured) for node in few}
    readers = {node: canvases for node, canvases in readers.items() if canvases}
    if not readers:
        return program
    picked = rebuilt(program, lambda: _Picker(set(readers), set[Node]().union(*readers.values())))
    picked = fold_windows(picked)
    return picked if _uneven_gathers(picked) <= _uneven_gathers(program) else program


def _picks_few(node: Node) -> bool:
    """A resize to a fixed size, by two taps along each axis or by the nearest pixel."""
    if node.primitive is RESAMPLE:
        return RESAMPLE.reads_pairs(node) and node.output.is_static
    return node.primitive is ops.TAKE and node.output.is_static and view_of(node.output) is not None


def _measures_work(node: Node) -> bool:
    """Whether it reduces or counts an uneven image that was computed, and so has to be made whole."""
    if node.primitive not in (ops.REDUCE, ops.SCATTER) or not is_uneven_image(x := node.operands[-1]):
        return False
    while view := view_of(x):
        x = view[0]
    return x.node is not None and not isinstance(x.node.primitive, ops.Kernel)


def _worth_reading_through(reader: Node, is_measured: bool) -> set[Node]:
    """A blur or a mean needs the whole image in a buffer, and the other work is then best done there too."""
    picked = math.prod(map(cost.likely, reader.output.shape[:2])) * (4 if reader.primitive is RESAMPLE else 1)
    found = set(_canvases(reader.operands[0], picked, set()))
    if any(node.primitive is CORRELATE for node in found):
        return set(filter(_filling, found))
    return {node for node in found if not (is_measured and _ends_arithmetic(node))}


def _ends_arithmetic(node: Node) -> bool:
    """Whether it rounds floats to bytes, or looks levels up."""
    is_rounding = node.primitive is ops.CAST and node.operands[0].dtype.kind == "f" and node.output.dtype == BYTE
    return is_rounding or (node.primitive is ops.TAKE and node.operands[0].ndim == 1)


def _is_sampled_sparsely(x: Value, picked: float) -> bool:
    whole = cost.likely_area(x.shape[:2])
    return cost.elements(x) >= cost.LARGE_SAMPLE and picked <= cost.WORTH_A_WINDOW * whole


def _canvases(x: Value, picked: float, seen: set[Value]) -> Iterator[Node]:
    """The padding, pasting and costly work that it comes from, by steps that a pick can move back through."""
    if x.node is None or x in seen or x.is_static or x.ndim not in (2, 3):
        return
    seen.add(x)
    node, sources = x.node, list[Value]()
    if (filling := _filling(node)) and x.shape[2:] == filling.operands[0].shape[2:]:
        yield from [node] * (cost.elements(x) >= cost.LARGE_SAMPLE)
        sources = [filling.operands[0]]
    elif (node.primitive in (WARP, JOIN_CHANNELS) or _ends_arithmetic(node)) and _is_sampled_sparsely(x, picked):
        yield node
        sources = [] if node.primitive is WARP else list(node.operands)
    elif node.primitive is CORRELATE and node.attrs["axis"] == 0:
        yield node
    elif node.primitive is ops.SWITCH:
        sources = [arm.results[node.outputs.index(x)] for arm in node.regions]
    elif view_of(x):
        sources = [node.operands[0]]
    elif not node.regions and len(node.outputs) == 1:
        sources = [node.operands[position] for position in node.primitive.axis_sources(node, 0) or ()]
    for source in sources:
        yield from _canvases(source, picked, seen)


def _filling(node: Node) -> Node | None:
    """The node if it pads or pastes, or the padding whose sizes it renames."""
    if node.primitive is ops.WITH_SHAPE:
        return node.operands[0].made_by(ops.PAD)
    return node if node.primitive in (ops.PAD, PASTE) else None


def _uneven_gathers(program: Program) -> int:
    gathered = (node.output for node in program.body.walk() if node.primitive is ops.TAKE)
    return sum(x.ndim > 1 and all(isinstance(size, Value) for size in x.shape[:2]) for x in gathered)


class _Picker(Cloner):
    def __init__(self, readers: set[Node], canvases: set[Node]) -> None:
        super().__init__()
        self._readers, self._canvases = readers, canvases

    def convert(self, node: Node) -> Sequence[Value]:
        if node in self._readers and node.primitive is RESAMPLE:
            return [RESAMPLE.from_picks(*map(self.get, node.operands), **node.attrs)]
        if node not in self._canvases or (filling := _filling(node)) is None:
            return super().convert(node)
        operands = list(map(self.get, filling.operands))
        if filling.primitive is PASTE:
            return [PASTE.reference(*operands, pad=lambda x, widths, shape: _padded(x, ops.zero(x), widths, shape))]
        x, fill, *widths = operands
        return [_padded(x, fill, list(zip(widths[::2], widths[1::2])), tuple(map(self.size, node.output.shape)))]


def _padded(x: Value, fill: Value, widths: Sequence[tuple[Size, Size]], shape: Shape) -> Value:
    return gathered_padding(x, fill, list(widths), {axis: ops.iota(shape[axis]) for axis in (0, 1)})
