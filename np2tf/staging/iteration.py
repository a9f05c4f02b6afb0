"""Traces a loop's body once for all its iterations.

The body is traced on a guess at what changes from one iteration to the next, and again on a wider guess, until the
state that it leaves has the form of the state that it was given.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from np2tf.errors import Code, ConversionError
from np2tf.ir import ops
from np2tf.ir.builder import as_size, is_visible
from np2tf.ir.core import BOOL, Size, Value, now
from np2tf.passes.loops import close_loop
from np2tf.staging import branching, conversion, indexing, lists, merging, rows
from np2tf.staging.array import python_int
from np2tf.staging.heap import Box, Cell, Stale, undo
from np2tf.staging.objects import UNBOUND
from np2tf.staging.slots import Access, Misspeculated, Pattern, Slot, find_pattern
from np2tf.staging.stage import Raised, stage

_MOST_TRACES = 16
_PATIENCE = 5  # traces
_MOST_PEELS = 2


class _Growth(enum.IntEnum):
    APPENDS = 0  # the body only appends, so the list is not carried at all
    PEEKS = 1  # it also reads the length or the last item, which are carried
    ANYTHING = 2  # the whole list is carried
    FILLS = 3  # it sets the item at its own index, so the list is not carried either


@dataclass
class _Trace:
    loop: ops.LoopBuilder
    state: merging.State = field(default_factory=lambda: merging.State())
    going: Value | None = None
    began: int = 0
    accesses: dict[Cell, list[Access]] = field(default_factory=dict)
    carries: list[Value] = field(default_factory=list)
    slots: dict[Cell, Slot] = field(default_factory=dict)
    written: dict[Cell, Value] = field(default_factory=dict)  # each slot at the end of the iteration
    appended: dict[Cell, rows.Rows] = field(default_factory=dict)
    fillings: dict[Cell, lists.Filling] = field(default_factory=dict)


def repeat(
    count: Size | None,
    step: Callable[[Size], Any],
    going: object = True,
    growing: Iterable[Cell] = (),
    unrollable: bool = False,
    peels: int = 0,
) -> None:
    """Call `step(i)` for i below `count`, while the last call gave true.

    The `growing` lists are known to be appended to. An `unrollable` loop is refused rather than branch on its index.
    """
    first = conversion.to_ir(going, BOOL)
    enters = stage().builder.resolve(first & (True if count is None else ops.greater(count, 0)))
    if enters.const is not None and not enters.const:
        return
    tracer, mark = _Tracer(count, step, first, growing, unrollable), len(stage().heap.journal)
    try:
        if tracer.run(may_peel=peels < _MOST_PEELS):
            return
    except Raised as raised:
        if enters.const is not None:
            raised.is_exact = False  # what the iteration had done was taken back
            raise
        undo(mark)
        branching.fail_if(enters, raised)
        return
    undo(mark)

    def peeled() -> None:  # the first iteration changes a type, as in `total = 0` before `total += x[i]`
        going = step(0)
        left = None if count is None else as_size(ops.maximum(count - 1, 0))
        repeat(left, lambda index: step(as_size(index + 1)), going, growing, unrollable, peels + 1)

    branching.either(enters, peeled, lambda: None)


class _Tracer:
    def __init__(
        self, count: Size | None, step: Callable[[Size], Any], going: Value, growing: Iterable[Cell], unrollable: bool
    ) -> None:
        self.count, self.step, self.going = ops.ENDLESS if count is None else count, step, going
        self.unrollable, self.compacts = unrollable, False
        self.lists = dict.fromkeys(growing, _Growth.APPENDS)
        self.patterns: dict[Cell, Pattern] = {}
        self.not_slotted: set[Cell] = set()
        self.sources: list[Cell] = []  # of the items appended, in any trace
        self.ordinal, self.mark = stage().numbering.ordinal, len(stage().heap.journal)

    def run(self, may_peel: bool) -> bool:
        """False if the first iteration should be peeled off."""
        self._start()
        for _ in range(_MOST_TRACES):
            if len(self.states) > _PATIENCE and not self.compacts:  # perhaps it is `items = items + [new]`
                self.compacts = True
                self._start()
            try:
                trace = self._trace()
            except Misspeculated as wrong:
                if not self._retreat(wrong.cell):
                    raise
                self._start()
                continue
            if self._speculate(trace):
                self._start()
                continue
            self.states.append(trace.state)
            signature = self.merger.signature(self.form)
            self._merge()
            if self.merger.first_differs and may_peel:
                stage().numbering.ordinal = self.ordinal
                return False
            if not self.merger.columns and not _changes_anything(self.form):
                signature = self.merger.signature(self.form)
            if self.merger.signature(self.form) == signature:
                self._close(trace)
                return True
        raise ConversionError(
            Code.LOOP, "the types that this loop carries never settle", "convert them before the loop"
        )

    def _start(self) -> None:
        """Begin again from the state before the loop, with the lists in the form that the body is thought to need."""
        undo(self.mark)
        self.before: dict[Cell, Any] = {cell: cell.read() for cell in (*self.lists, *self.patterns)}
        self.earlier: dict[Cell, lists.Earlier] = {}
        for cell, growth in self.lists.items():
            entries = self.before[cell]
            if growth is _Growth.ANYTHING:
                cell.replace(lists.compacted(entries))
                continue
            if growth is _Growth.FILLS:
                continue
            peeks = [python_int(lists.count_entries(entries)), lists.last_of(entries)] if growth else []
            self.earlier[cell] = lists.Earlier(cell, *map(Box, peeks))
            cell.replace(lists.Entries([self.earlier[cell]]))
        self.horizon = now()
        self.states = [merging.State()]
        self._merge()

    @property
    def _filled(self) -> list[Cell]:
        return [cell for cell, growth in self.lists.items() if growth is _Growth.FILLS]

    def _merge(self) -> None:
        self.merger = merging.Merger(self.states, self.horizon, compacts=self.compacts)
        self.form = self.merger.heap()

    def _retreat(self, cell: Cell) -> bool:
        if self.patterns.pop(cell, None):
            self.not_slotted.add(cell)
        elif self.lists.get(cell) is _Growth.FILLS:
            del self.lists[cell]
        elif self.lists.get(cell, _Growth.ANYTHING) is not _Growth.ANYTHING:
            self.lists[cell] = _Growth(self.lists[cell] + 1)
        else:
            return False
        return True

    def _speculate(self, trace: _Trace) -> bool:
        """Whether the trace showed a list that grows or an array that is filled, which calls for a new start."""
        known = len(self.lists) + len(self.patterns)
        for cell, content in trace.state.changes.items():
            before = cell.peek()
            if cell.born >= self.horizon or cell in self.lists or isinstance(content, Stale):
                continue
            if isinstance(content, lists.Entries) and isinstance(before, lists.Entries):
                extends = len(content) > len(before) and all(a is b for a, b in zip(before, content))
                if not extends and cell not in self.not_slotted:
                    self.lists[cell] = _Growth.FILLS
                    self.not_slotted.add(cell)
                elif len(content) != len(before) or any(isinstance(e, (rows.Rows, lists.Maybe)) for e in content):
                    self.lists[cell] = _Growth.APPENDS if extends else _Growth.ANYTHING
            elif isinstance(before, Value) and cell in trace.accesses and cell not in self.not_slotted:
                if pattern := find_pattern(trace.accesses[cell], trace.loop.index, self.count, before):
                    self.patterns[cell] = pattern
                self.not_slotted.add(cell)
        return len(self.lists) + len(self.patterns) > known

    def _trace(self) -> _Trace:
        state, mark = stage(), len(stage().heap.journal)
        trace = _Trace(ops.LoopBuilder(self.count, self.going))
        loop = trace.loop
        for column in self.merger.columns:
            changing = [axis for axis, size in enumerate(column.sizes) if size is None]
            trace.carries.append(loop.carry(column.value(0), changing))
        for cell, pattern in self.patterns.items():
            earlier = [loop.carry(pattern.slot_of(self.before[cell], -lag - 1)) for lag in range(pattern.lag)]
            with state.builder.inside(loop.scope):
                trace.slots[cell] = Slot(pattern, pattern.position(loop.index), self.before[cell], earlier)
        state.numbering.ordinal = self.ordinal
        outer_slots = state.tracing.slots
        state.tracing.slots = {**outer_slots, **{c: [*outer_slots.get(c, ()), slot] for c, slot in trace.slots.items()}}
        state.loops.append((state.next_ordinal(), loop.index))
        state.tracing.accesses.append(trace.accesses)
        if self.unrollable:
            state.tracing.unrollable.add(loop.index)
        try:
            with state.builder.inside(loop.scope):
                self._iterate(trace)
        finally:
            state.tracing.slots = outer_slots
            state.loops.pop()
            state.tracing.accesses.pop()
            trace.state = merging.State(loop.scope, undo(mark))
        for cell in (*self.earlier, *self.patterns, *self._filled):
            if isinstance(trace.state.changes.pop(cell, None), Stale):
                raise Misspeculated(cell)
        return trace

    def _iterate(self, trace: _Trace) -> None:
        self.form.build(binding := merging.Binding(trace.carries))
        stage().tracing.carried.update(built.cell for built in binding.built.values())
        for cell, slot in trace.slots.items():
            cell.replace(slot.pattern.slot_of(slot.whole, trace.loop.index))
        for cell in self._filled:
            trace.fillings[cell] = lists.Filling(cell, None, Box(UNBOUND), self.before[cell], trace.loop.index)
            cell.replace(lists.Entries([trace.fillings[cell]]))
        trace.began, mark = now(), len(stage().heap.journal)
        trace.going = conversion.to_ir(self.step(trace.loop.index), BOOL)
        self.written = {cell for cell, _ in stage().heap.journal[mark:] if cell.born < trace.began}
        trace.written = {cell: cell.peek() for cell in trace.slots}
        for cell, growth in self.lists.items():
            entries = cell.read()
            if growth is _Growth.ANYTHING:
                cell.replace(lists.compacted(entries))
                continue
            if growth is _Growth.FILLS:
                entries = (None, self._filled_item(trace.fillings[cell], entries, trace.loop.index))
            elif (earlier := self.earlier[cell]).count and earlier.last:
                count, last = python_int(lists.count_entries(entries)), lists.last_of(entries)
                earlier.count.set(count)
                earlier.last.set(last)
            if len(entries) > 1:
                found = rows.to_rows(entries[1:], horizon=self.horizon)
                self.sources.append(found.guard)
                trace.appended[cell] = found

    def _filled_item(self, filling: lists.Filling, entries: lists.Entries, index: Value) -> Any:
        size = lists.count_entries(filling.entries)
        if len(entries) != 1 or not filling.offset or not ops.at_most(self.count + filling.offset[0], size):
            raise Misspeculated(filling.cell)
        return branching.settle(lambda: filling.item(index + filling.offset[0]))

    def _close(self, trace: _Trace) -> None:
        loop, builder = trace.loop, stage().builder
        assert trace.going is not None
        if self.count == ops.ENDLESS and ops.uniform_constant(trace.going):
            raise ConversionError(Code.LIMIT, "this loop never ends", "give it a way out")
        guard = Cell(None, self.sources)
        if any(not guard.roots.isdisjoint(cell.roots) for cell in self.written if cell not in self.sources):
            raise ConversionError(Code.ALIAS, "this loop changes what it has appended to a list", "append a `.copy()`")
        with builder.inside(loop.scope):  # `values` makes nodes
            inner = {size for found in trace.appended.values() for v in found.values() for size in v.shape}
        inner = {size for size in inner if not is_visible(size)}
        with builder.inside(loop.scope):
            carries = [column.value(len(self.states) - 1) for column in self.merger.columns]
            for cell, slot in trace.slots.items():
                carries += [trace.written[cell], *slot.earlier][: len(slot.earlier)]
            appended = {cell: found.with_lengths(inner.__contains__) for cell, found in trace.appended.items()}
            groups = [[ops.as_value(found.count), *found.values()] for found in appended.values()]
            loop.finish_body(trace.going, carries, [*trace.written.values(), *(v for group in groups for v in group)])
        outputs = close_loop(loop)[1:]
        self.form.build(merging.Binding(outputs))
        stacks = iter(outputs[len(carries) :])
        for cell, pattern in self.patterns.items():
            cell.replace(pattern.filled(self.before[cell], next(stacks)))
        for cell in self.earlier:
            cell.replace(self.before[cell])
        for (cell, found), group in zip(appended.items(), groups):
            counts, *stacked = (next(stacks) for _ in group)
            made = rows.from_iterations(found, counts, stacked, guard)
            head, tail = self.before[cell], self.before[cell][:0]
            if cell in trace.fillings:
                whole, start = lists.List(head), trace.fillings[cell].offset[0]
                ends = (slice(start), slice(python_int(as_size(made.count + start)), None))
                head, tail = (lists.entries_of(indexing.sliced(whole, end)) for end in ends)
            cell.replace(lists.Entries((*head, made, *tail)))


def _changes_anything(form: merging.Form) -> bool:
    """Whether building the form would give the body anything other than the state before the loop."""
    mark = len(stage().heap.journal)
    form.build(merging.Binding([]))
    changes = undo(mark)
    return not all(_unchanged(cell.content, content) for cell, content in changes.items())


def _unchanged(before: object, after: object) -> bool:
    if isinstance(before, dict) and isinstance(after, dict):
        return all(before.get(key, UNBOUND) is value for key, value in after.items())
    return before is after
