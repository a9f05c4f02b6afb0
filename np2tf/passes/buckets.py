"""Does the work on an image of uneven size in a buffer of one of a few sizes, so that XLA can take it.

The image is the buffer's top left corner. The rest is computed from repeats of its edges, so nothing there can fail.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, is_visible
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Shape, Size, Value
from np2tf.ir.operations.boxes import FILL_BOXES
from np2tf.ir.operations.buffers import IN_BUFFER, filled_up, is_uneven_image
from np2tf.ir.operations.capacity import ROOM, SIDES, fused_capacity, rooms_for
from np2tf.ir.operations.filtering import CORRELATE
from np2tf.ir.operations.gathering import gather
from np2tf.ir.operations.picking import computed_at, counts_along
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.views import view_of
from np2tf.ir.ops.indexing import is_counting
from np2tf.ir.ops.loops import Coding
from np2tf.ir.ops.shapes import Moving
from np2tf.ir.ops.stores import store
from np2tf.ir.program import Program
from np2tf.passes.masking import reduce_where
from np2tf.passes.simplify import rebuilt
from np2tf.passes.uneven_work import (
    given_by_arms,
    holds_taps,
    is_across,
    is_work,
    picks_elements,
    read_by,
    rounds_sums,
    sides_of_images,
)

_Rooms = tuple[tuple[int, Size], ...]  # for each uneven axis


def work_in_buckets(program: Program) -> Program:
    sides = sides_of_images(program.body)
    work = [node for node in program.body.walk() if is_work(node) and node.output.shape[:2] in sides]
    is_slow = any(node.primitive in (ops.TAKE, FILL_BOXES) for node in work)  # outside XLA
    buffered = [node for node in program.body.walk() if node.primitive is IN_BUFFER]
    if is_slow or buffered or sum(map(cost.unit_cost, work)) >= cost.WORTH_A_BUCKET:
        return rebuilt(program, lambda: _Bucketer(sides, read_by([*work, *buffered])))
    return program


class _Bucketer(Cloner):
    """What `get` gives for the result of such work is a corner of its buffer, which later gathers read through."""

    def __init__(self, sides: set[Shape], read: set[Value]) -> None:
        super().__init__()
        self._sides, self._read = sides, read
        self._buffers: dict[tuple[Value, _Rooms], Value] = {}
        self._worked: dict[Value, _Rooms] = {}

    def convert(self, node: Node) -> Sequence[Value]:
        if node.primitive is ops.SWITCH:
            return self._switch(node)
        if node.primitive is ops.LOOP and (carries := self._carried_images(node)):
            return self._loop(node, carries)
        if node.primitive is ROOM:
            return [ROOM.lowered(self.get(node.operands[0]), **node.attrs)]
        if node.primitive is ops.REDUCE and node.operands[0] in self._worked:
            return [self._reduced(node)]
        if is_counting(node) and node.operands[3] in self._worked:
            return [self._counted(node)]
        rooms = self._rooms_of_work(node)
        if not rooms or (buffer := self._computed(node, rooms)) is None:
            return super().convert(node)
        return [self._corner(node.output, buffer, rooms)]

    def _corner(self, old: Value, buffer: Value, rooms: _Rooms) -> Value:
        if rooms:
            self._buffers[old, rooms], self._worked[old] = buffer, rooms
        if old.node and picks_elements(old.node):
            buffer = store(buffer)  # or the cuts would go back into its positions
        return self._cut(old, buffer, rooms)

    def _cut(self, old: Value, buffer: Value, rooms: _Rooms) -> Value:
        for axis, _ in rooms:
            buffer = ops.slice_axis(buffer, axis, 0, self.size(old.shape[axis]))
        return buffer

    def _rooms_of_work(self, node: Node) -> _Rooms:
        """Anything that leaves each place of a buffer where it is stays there too, such as a reversal of channels."""
        if is_work(node) and node.output.shape[:2] in self._sides:
            return self._rooms(node.output)
        is_simple = isinstance(node.primitive, (Moving, ops.Elementwise)) and node.primitive.is_fusable(node)
        if not is_simple or (source := node.operands[0]) not in self._worked:
            return ()
        uneven = [axis for axis, size in enumerate(node.output.shape) if isinstance(size, Value)]
        origins = [(node.primitive.axis_sources(node, axis) or {}).get(0) for axis in uneven]
        axes, rooms = zip(*self._worked[source])
        return tuple(zip(uneven, rooms)) if origins == list(axes) else ()

    def _rooms(self, old: Value) -> _Rooms:
        """The rounding of a resize's sums stays in the room that the resize has anyway."""
        sizes = [self.size(size) for size in old.shape[:2]]
        return tuple(enumerate(rooms_for(sizes) if rounds_sums(old) else [fused_capacity(n, SIDES) for n in sizes]))

    def _switch(self, node: Node) -> Sequence[Value]:
        """Its arms give whole buffers, so that optional steps do not each cut the image out and put it in again."""
        carried = {output: self._rooms(output) for output in node.outputs if self._is_carried(node, output)}
        self._read |= {arm.results[node.outputs.index(output)] for output in carried for arm in node.regions}
        inside = {x for part in node.walk() for x in part.outputs}
        outer = {x: rooms for own, rooms in carried.items() for x in given_by_arms(node, own) if x not in inside}
        buffers = {x: self._buffer(x, rooms) for x, rooms in outer.items()}  # once, for all arms
        views = {x: self.get(x) for x in outer if view_of(x)}  # which an arm would have to make
        self.values.update((x, self._cut(x, store(buffers[x]), outer[x])) for x in views)

        def arm(case: int) -> list[Value]:
            found = zip(node.outputs, node.regions[case].results, self.inline(node.regions[case]))
            return [self._buffer(old, carried[output]) if output in carried else new for output, old, new in found]

        outputs = ops.branch(self.get(node.operands[0]), arm, len(node.regions))
        self.values.update(views)
        return [self._corner(old, new, carried.get(old, ())) for old, new in zip(node.outputs, outputs)]

    def _is_carried(self, switch: Node, output: Value) -> bool:
        """An arm that only hands on a plain image would have to copy it, which pays if later work needs that too."""
        given = list(given_by_arms(switch, output))
        is_steady = all(x.shape == output.shape for x in given) and not set(output.shape) & set(switch.outputs)
        is_wanted = output in self._read or any(x in self._worked for x in given)
        return is_steady and is_wanted and self._has_bucket(output)

    def _carried_images(self, loop: Node) -> dict[int, Value]:
        """By position, those that keep their size and are worked on."""
        body = loop.regions[0]
        carries = enumerate(zip(body.params[1:], loop.operands[2:], body.results[1:]))
        steady = {k: x for k, (x, first, last) in carries if x.shape == first.shape == last.shape}
        return {k: x for k, x in steady.items() if x in self._read and self._has_bucket(x)}

    def _has_bucket(self, x: Value) -> bool:
        return x.shape[:2] in self._sides and is_uneven_image(x)

    def _loop(self, node: Node, carries: Mapping[int, Value]) -> Sequence[Value]:
        def in_buffer(rooms: _Rooms) -> Coding:
            return Coding(functools.partial(self._buffer, rooms=rooms), functools.partial(self._corner, rooms=rooms))

        self._read |= {node.regions[0].results[1 + k] for k in carries}
        return ops.LOOP.recoded(self, node, {k: in_buffer(self._rooms(x)) for k, x in carries.items()})

    def _buffer(self, old: Value, rooms: _Rooms) -> Value:
        if not rooms:
            return self.get(old)
        if (found := self._buffers.get((old, rooms))) is None or not is_visible(found):
            node, view = old.node, view_of(old)
            is_moved = node is not None and isinstance(node.primitive, Moving) and not (view and view[1] in dict(rooms))
            is_inner = node is not None and (is_moved or is_work(node) or holds_taps(node))
            is_inner |= bool(old.made_by(RESAMPLE)) and rounds_sums(old) and rooms == self._rooms(old)
            found = self._computed(node, rooms) if node and is_inner and len(rooms) > 1 else None
            found = self._buffers[old, rooms] = self._gathered(self.get(old), rooms) if found is None else found
        return found

    def _gathered(self, x: Value, rooms: _Rooms) -> Value:
        if (whole := _uncut(x)).shape == tuple(_with_rooms(x.shape, rooms)):
            return whole
        if len(rooms) > 1:
            return filled_up(x, dict(rooms))
        ((axis, room),) = rooms
        positions = ops.clamped(ops.iota(room), x.shape[axis])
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
            sources = {0: axis} if node.primitive is FILL_BOXES else node.primitive.axis_sources(node, axis)
            if sources is None:
                return None
            for position, own in sources.items():
                wanted[position].append((own, room))
        with self.builder.at(node.origin):
            operands = [
                self._buffer(x, tuple(sorted(own, key=lambda pair: pair[0]))) for x, own in zip(node.operands, wanted)
            ]
            if node.primitive is ops.TAKE and is_across(node):
                return gather(operands[0], {1: operands[1]})
            shape = [ops.as_value(size) for size in _with_rooms(list(map(self.size, node.output.shape)), rooms)]
            return self.builder.bind(node.primitive, node.primitive.operands_for(operands, shape), node.attrs)[0]

    def _reduced(self, node: Node) -> Value:
        (old,), axes = node.operands, node.attrs["axes"]
        rooms, sizes = self._worked[old], tuple(map(self.size, old.shape))
        lines = {axis: ops.iota(room) < sizes[axis] for axis, room in rooms if axis in axes}
        result = _reduce_lines(node.attrs["operation"], self._buffer(old, rooms), lines, axes, sizes)
        left = tuple((axis - sum(own < axis for own in axes), room) for axis, room in rooms if axis not in axes)
        return self._corner(node.output, result, left)

    def _counted(self, node: Node) -> Value:
        """Plane by plane, as a mask over channels does not vectorise."""
        totals, old = self.get(node.operands[0]), node.operands[3]
        buffer = self._buffer(old, rooms := self._worked[old])
        channels = range(int(cost.likely(old.shape[2]))) if is_uneven_image(old) and old.ndim == 3 else ()
        for plane in [ops.take(buffer, channel, axis=2) for channel in channels] or [buffer]:
            lines = (ops.along(ops.iota(room) < self.size(old.shape[axis]), axis, plane.ndim) for axis, room in rooms)
            is_inside = functools.reduce(ops.bitwise_and, lines)
            totals = ops.scatter(totals, [plane], ops.as_value(1, totals.dtype), "add", is_inside)
        return totals


def _reduce_lines(operation: str, x: Value, lines: Mapping[int, Value], axes: tuple[int, ...], sizes: Shape) -> Value:
    """Of the lines that are marked, along some of the axes. Rows of colours go first, and whole, as they are long."""
    if x.ndim == 3 and x.dtype.kind == "f" and list(lines) == [0, 1] and operation in ("sum", "mean"):
        rows = ops.reshape(store(x), (x.shape[0], ops.product(x.shape[1:])))
        x = ops.reshape(reduce_where("sum", rows, ops.along(lines[0], 0, 2), (0,), sizes), (1, *x.shape[1:]))
        lines = {1: lines[1]}
    masks = (ops.along(line, axis, x.ndim) for axis, line in lines.items())
    return reduce_where(operation, x, functools.reduce(ops.bitwise_and, masks, ops.as_value(True)), axes, sizes)


def _uncut(x: Value) -> Value:
    """What it is the top left corner of."""
    while (node := x.made_by(ops.SLICE)) and ops.uniform_constant(node.operands[1]) == 0 and node.attrs["step"] == 1:
        x = node.operands[0]
    return x


def _with_rooms(shape: Sequence[Size], rooms: _Rooms) -> list[Size]:
    return [dict(rooms).get(axis, size) for axis, size in enumerate(shape)]
