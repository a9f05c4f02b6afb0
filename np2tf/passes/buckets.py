"""Does the work on an image of uneven size in a buffer of one of a few sizes, so that XLA can take it.

The image is the buffer's top left corner. The rest is computed from repeats of its edges, so nothing there can fail.
"""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, is_visible
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Shape, Size, Value
from np2tf.ir.operations.capacity import SIDES, fused_capacity, rooms_for
from np2tf.ir.operations.colours import JOIN_CHANNELS
from np2tf.ir.operations.filtering import CORRELATE
from np2tf.ir.operations.gathering import gather, varying_operands
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.pasting import PASTE
from np2tf.ir.operations.picking import computed_at, counts_along
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.views import view_of
from np2tf.ir.operations.warping import WARP
from np2tf.ir.ops.noise import has_noise
from np2tf.ir.ops.shapes import Moving
from np2tf.ir.ops.stores import store
from np2tf.ir.program import Program
from np2tf.passes.masking import reduce_where
from np2tf.passes.simplify import rebuilt

_Rooms = tuple[tuple[int, Size], ...]  # for each uneven axis


def work_in_buckets(program: Program) -> Program:
    sides = _sides_of_images(program.body)
    work = [node for node in program.body.walk() if _is_work(node) and node.output.shape[:2] in sides]
    if sum(map(cost.unit_cost, work)) >= cost.WORTH_A_BUCKET or any(node.primitive is ops.TAKE for node in work):
        return rebuilt(program, lambda: _Bucketer(sides))
    return program


def _sides_of_images(body: Region) -> set[Shape]:
    """Of bytes or colours, and of what is made from them. Any other matrix may be far too narrow for a bucket."""
    made: set[Value] = set()
    for values, inputs in [(body.params, ()), *((node.outputs, node.inputs) for node in body.walk())]:
        follows = not made.isdisjoint(inputs)
        made.update(x for x in values if _is_uneven_image(x) and (follows or x.dtype == BYTE or x.shape[2:] == (3,)))
    pieces = (node.operands[1] for node in body.walk() if node.primitive is PASTE and node.output.is_static)
    return {x.shape[:2] for x in made} - {x.shape[:2] for x in pieces if has_noise(x)}  # those are drawn in tiles


def _is_uneven_image(x: Value) -> bool:
    sides, channels = x.shape[:2], x.shape[2:]
    is_image = x.ndim in (2, 3) and all(isinstance(size, int) and size <= cost.MOST_CHANNELS for size in channels)
    is_uneven = is_image and all(isinstance(size, Value) for size in sides)
    return is_uneven and x.dtype.kind in "biuf" and cost.elements(x) >= cost.LARGE_SAMPLE


def _is_work(node: Node) -> bool:
    if len(node.outputs) != 1 or not _is_uneven_image(node.output) or not node.primitive.is_fusable(node):
        return False
    is_operation = node.primitive in (CORRELATE, WARP, JOIN_CHANNELS, ops.STACK, ops.CONCAT)
    return _picks_elements(node) or is_operation or isinstance(node.primitive, ops.Elementwise)


def _holds_taps(node: Node) -> bool:
    """Whether it is an image for each tap of a warp, or their coordinates."""
    return node.primitive in (WARP, ops.STACK)


def _picks_elements(node: Node) -> bool:
    """From a table, or from rows of a fixed length, as a nearest resize does. TensorFlow copies each by itself."""
    if node.primitive is not ops.TAKE:
        return False
    x, index, *_ = node.operands
    return isinstance(x.shape[1], int) if _is_across(node) else x.is_static and index.ndim > 1


def _is_across(take: Node) -> bool:
    return len(take.operands) == 2 and take.attrs["axis"] == take.operands[1].ndim == 1 and not take.attrs["batch"]


def _rounds_sums(x: Value) -> bool:
    """Whether it is the floats that a resize of integers gives, or a step of the same call from those."""
    if (node := x.node) is None:
        return False
    if node.primitive is RESAMPLE:
        return x.dtype != node.operands[0].dtype
    sources = varying_operands(node) if isinstance(node.primitive, ops.Elementwise) else []
    earlier = sources[0].node if len(sources) == 1 and sources[0].dtype.kind == "f" else None
    return earlier is not None and earlier.origin.span == node.origin.span and _rounds_sums(sources[0])


class _Bucketer(Cloner):
    """What `get` gives for the result of such work is a corner of its buffer, which later gathers read through."""

    def __init__(self, sides: set[Shape]) -> None:
        super().__init__()
        self._sides = sides
        self._buffers: dict[tuple[Value, _Rooms], Value] = {}
        self._worked: set[Value] = set()

    def convert(self, node: Node) -> Sequence[Value]:
        if node.primitive is ops.REDUCE and node.operands[0] in self._worked and node.attrs["axes"][:2] == (0, 1):
            return [self._reduced(node.operands[0], **node.attrs)]
        if len(node.outputs) != 1 or node.output.shape[:2] not in self._sides:
            return super().convert(node)
        buffer = self._computed(node, rooms := self._rooms(node.output)) if _is_work(node) else None
        if buffer is None:
            return super().convert(node)
        self._buffers[node.output, rooms] = buffer
        self._worked.add(node.output)
        buffer = store(buffer) if node.primitive is ops.TAKE else buffer  # or the cuts would go back into its positions
        for axis, _ in rooms:
            buffer = ops.slice_axis(buffer, axis, 0, self.size(node.output.shape[axis]))
        return [buffer]

    def _rooms(self, old: Value) -> _Rooms:
        """The rounding of a resize's sums stays in the room that the resize has anyway."""
        sizes = [self.size(size) for size in old.shape[:2]]
        return tuple(enumerate(rooms_for(sizes) if _rounds_sums(old) else [fused_capacity(n, SIDES) for n in sizes]))

    def _buffer(self, old: Value, rooms: _Rooms) -> Value:
        if not rooms:
            return self.get(old)
        if (found := self._buffers.get((old, rooms))) is None or not is_visible(found):
            node, view = old.node, view_of(old)
            is_moved = node is not None and isinstance(node.primitive, Moving) and not (view and view[1] in dict(rooms))
            is_inner = node is not None and (is_moved or _is_work(node) or _holds_taps(node))
            is_inner |= bool(old.made_by(RESAMPLE)) and _rounds_sums(old) and rooms == self._rooms(old)
            found = self._computed(node, rooms) if node and is_inner and len(rooms) > 1 else None
            found = self._buffers[old, rooms] = self._gathered(self.get(old), rooms) if found is None else found
        return found

    def _gathered(self, x: Value, rooms: _Rooms) -> Value:
        picks = {axis: ops.clamped(ops.iota(room), x.shape[axis]) for axis, room in rooms}
        if len(picks) > 1:
            return gather(x, picks)
        ((axis, positions),) = picks.items()
        if counts_along(x, axis) and (found := computed_at(x, positions, axis)) is not None:
            return found
        return ops.take(ops.never_empty(x, [axis]), positions, axis=axis)

    def _computed(self, node: Node, rooms: _Rooms) -> Value | None:
        """The node on buffers, if each of its positions needs only its own."""
        wanted: list[list[tuple[int, Size]]] = [[] for _ in node.operands]
        for axis, room in rooms:
            if node.primitive is CORRELATE and axis == node.attrs["axis"]:
                wanted[0].append((axis, as_size(room + (int(cost.likely(node.operands[1].shape[0])) - 1))))
                continue
            if (sources := node.primitive.axis_sources(node, axis)) is None:
                return None
            for position, own in sources.items():
                wanted[position].append((own, room))
        with self.builder.at(node.origin):
            operands = [
                self._buffer(x, tuple(sorted(own, key=lambda pair: pair[0]))) for x, own in zip(node.operands, wanted)
            ]
            if node.primitive is ops.TAKE and _is_across(node):
                return gather(operands[0], {1: operands[1]})
            shape = [ops.as_value(size) for size in _with_rooms(list(map(self.size, node.output.shape)), rooms)]
            return self.builder.bind(node.primitive, node.primitive.operands_for(operands, shape), node.attrs)[0]

    def _reduced(self, old: Value, operation: str, axes: tuple[int, ...]) -> Value:
        rooms, sizes = self._rooms(old), list(map(self.size, old.shape))
        rows, columns = (ops.along(ops.iota(room) < sizes[axis], axis, old.ndim) for axis, room in rooms)
        return reduce_where(operation, self._buffer(old, rooms), rows & columns, axes, sizes)


def _with_rooms(shape: Sequence[Size], rooms: _Rooms) -> list[Size]:
    return [dict(rooms).get(axis, size) for axis, size in enumerate(shape)]
