"""Many items of a list as stacked buffers: what a loop appended, or a list that is indexed at run time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from np2tf.errors import Code
from np2tf.ir import ops
from np2tf.ir.batcher import row_of
from np2tf.ir.builder import as_size, current, is_visible
from np2tf.ir.core import Size, Value, now
from np2tf.passes.loops import close_loop
from np2tf.staging import lists, merging
from np2tf.staging.heap import Cell, undo
from np2tf.staging.stage import stage

_SNAPSHOT = (
    Code.LOOP,
    "this changes an item of a list whose length or position is only known at run time",
    "make a changed copy of the item instead",
)


@dataclass(frozen=True)
class Stack:
    """One column of all the items. Along an axis with `lengths`, items differ in size and the buffer is padded."""

    buffer: Value
    lengths: tuple[Value | None, ...]

    def values(self) -> list[Value]:
        return [self.buffer, *(length for length in self.lengths if length is not None)]

    def each(self, function: Callable[[Value], Value]) -> Stack:
        return Stack(function(self.buffer), tuple(None if n is None else function(n) for n in self.lengths))

    def row(self, index: Value) -> Value:
        sizes = zip(self.buffer.shape[1:], self.lengths)
        return row_of(self.buffer, index, [size if own is None else _within(own, index, size) for size, own in sizes])


def _within(lengths: Value, index: Value, extent: Size) -> Size:
    return as_size(ops.clip(ops.take(lengths, index), 0, extent))


@dataclass(frozen=True, eq=False)
class Rows:
    count: Size  # of rows in the buffers
    present: Value | None  # which of them are items; None for all
    form: merging.Form
    stacks: tuple[Stack, ...]
    guard: Cell  # goes stale when an array that the items were views of is written to

    def length(self) -> Size:
        return self.count if self.present is None else self.dense().count

    def mask(self) -> Value:
        return ops.broadcast(ops.as_value(True), [self.count]) if self.present is None else self.present

    def dense(self) -> Rows:
        if self.present is None:
            return self
        kept = ops.nonzero(self.present)
        stacks = tuple(stack.each(lambda value: ops.take(value, kept)) for stack in self.stacks)
        return Rows(kept.shape[0], None, self.form, stacks, self.guard)

    def row(self, index: Size) -> Any:
        self.guard.read()
        return self.form.build(merging.Binding([stack.row(ops.as_value(index)) for stack in self.stacks], _SNAPSHOT))

    def values(self) -> list[Value]:
        return [self.mask(), *(value for stack in self.stacks for value in stack.values())]

    def with_values(self, values: Sequence[Value], guard: Cell | None = None) -> Rows:
        """The inverse of `values`."""
        present, rest = values[0], iter(values[1:])
        count = present.shape[0]
        stacks = tuple(s.each(lambda _: ops.with_shape(v := next(rest), (count, *v.shape[1:]))) for s in self.stacks)
        return Rows(
            count, None if _all_true(present) else present, self.form, tuple(map(_trimmed, stacks)), guard or self.guard
        )

    def with_lengths(self, needed: Callable[[Size], bool]) -> Rows:
        """The same items, with explicit lengths along each axis whose size is `needed`."""
        stacks = []
        for stack in self.stacks:
            pairs = zip(stack.buffer.shape[1:], stack.lengths)
            lengths = [_repeated(size, self.count) if own is None and needed(size) else own for size, own in pairs]
            stacks.append(Stack(stack.buffer, tuple(lengths)))
        return Rows(self.count, self.present, self.form, tuple(stacks), self.guard)

    def layout(self) -> Any:
        return repr((self.form.signature, [[length is None for length in stack.lengths] for stack in self.stacks]))


def _repeated(value: object, count: Size) -> Value:
    return ops.broadcast(ops.as_value(value), [count])


def _source(value: Value) -> Value:
    while value.node is not None and value.node.primitive in (ops.BROADCAST, ops.RESHAPE):
        value = value.node.operands[0]
    return value


def _all_true(mask: Value) -> bool:
    return bool(ops.uniform_constant(_source(mask))) or mask.shape == (0,)


def _trimmed(stack: Stack) -> Stack:
    """Lengths that turned out to be all the same are just the buffer's size."""
    shape, lengths = list(stack.buffer.shape), list(stack.lengths)
    for axis, length in enumerate(lengths):
        source = None if length is None else _source(length)
        if source is not None and (not source.shape or ops.uniform_constant(source) is not None):
            shape[axis + 1], lengths[axis] = source if not source.shape else ops.uniform_constant(source), None
    return Stack(ops.fit(stack.buffer, shape), tuple(lengths))


def to_rows(entries: Sequence[object], convert: Callable[[Any], Any] | None = None, horizon: int | None = None) -> Rows:
    """A list's entries, each item passed through `convert`, as one Rows. There must be at least one entry."""
    horizon = now() if horizon is None else horizon
    parts = [_Part(entry, convert) for entry in entries]
    merger = merging.Merger([part.state for part in parts], horizon, as_data=True)
    samples = [part.sample for part in parts]
    form = merger.column(samples) if isinstance(samples[0], Value) else merger.value(samples)
    pieces = [part.stacks(merger.columns, position) for position, part in enumerate(parts)]
    stacks = tuple(_joined([piece[k] for piece in pieces]) for k in range(len(merger.columns)))
    masks = [part.mask for part in parts]
    count = as_size(sum(mask.shape[0] for mask in masks))
    present = None if all(map(_all_true, masks)) else ops.concat(masks)
    rows = Rows(count, present, form._replace(kept=tuple(merger.kept)), stacks, Cell(None, merger.sources))
    return rows.with_values(rows.values())


class _Part:
    """One entry of a list. For Rows, the sample is an item inside a loop over them."""

    def __init__(self, entry: object, convert: Callable[[Any], Any] | None) -> None:
        self.loop: ops.LoopBuilder | None = None
        self.state, mark = merging.State(), len(stage().heap.journal)
        lists.readable([entry])
        if isinstance(entry, Rows):
            rows = entry.dense() if convert else entry
            self.loop, self.mask = ops.LoopBuilder(rows.count), rows.mask()
            with current().inside(self.loop.scope):
                self.sample = convert(rows.row(self.loop.index)) if convert else rows.row(self.loop.index)
            self.state = merging.State(self.loop.scope, undo(mark))
        else:
            flag, item = (entry.flag, entry.item) if isinstance(entry, lists.Maybe) else (ops.as_value(True), entry)
            self.mask, self.sample = ops.reshape(flag, [1]), convert(item) if convert else item

    def stacks(self, columns: Sequence[merging.Column], position: int) -> list[Stack]:
        with self.state.entered():
            own = [column.value(position) for column in columns]
            sizes = [[size for size, common in zip(v.shape, c.sizes) if common is None] for v, c in zip(own, columns)]
            values = [ops.as_value(part) for value, lengths in zip(own, sizes) for part in (value, *lengths)]
            if self.loop:
                self.loop.finish_body(True, [], values)
        stacked = iter(close_loop(self.loop)[1:] if self.loop else [ops.reshape(v, (1, *v.shape)) for v in values])
        return [Stack(next(stacked), tuple(next(stacked) if s is None else None for s in c.sizes)) for c in columns]


def _joined(parts: Sequence[Stack]) -> Stack:
    buffer = _concatenated(ops.padded_alike([part.buffer for part in parts]))
    columns = zip(*(part.lengths for part in parts))
    return Stack(buffer, tuple(None if column[0] is None else _concatenated(column) for column in columns))


def _concatenated(values: Sequence[Value]) -> Value:
    if len(values) > 1 and all(value.shape[0] == 1 for value in values):
        return ops.stack([ops.reshape(value, value.shape[1:]) for value in values])
    return ops.concat(values)


def from_iterations(each: Rows, counts: Value, stacked: Sequence[Value], guard: Cell) -> Rows:
    """All that a loop appended, given one iteration's Rows, and its count and values stacked over the loop."""
    trips, width = stacked[0].shape
    total = ops.product([trips, width])
    mask = stacked[0] if is_visible(each.count) else stacked[0] & (ops.iota(width) < ops.reshape(counts, (trips, 1)))
    fitted = [ops.fit(value, (trips, width, *value.shape[2:])) for value in (mask, *stacked[1:])]
    return each.with_values([ops.reshape(value, (total, *value.shape[2:])) for value in fitted], guard)
