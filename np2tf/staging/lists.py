"""Lists whose length may only be known at run time, and reading any kind of sequence."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.ir import ops
from np2tf.ir.builder import as_size, current, is_visible
from np2tf.ir.core import INT, DType, Size, Value
from np2tf.ir.linear import difference
from np2tf.signature import Kind
from np2tf.staging import branching, conversion, iteration, limits, merging, rows
from np2tf.staging.array import Array, python_int
from np2tf.staging.checks import require
from np2tf.staging.decisions import Undecided, decide, decided
from np2tf.staging.heap import Box, CapturedCell, Cell, Ref, Stale, undo
from np2tf.staging.objects import DEAD, UNBOUND, Staged
from np2tf.staging.slots import Misspeculated
from np2tf.staging.stage import Raised, stage

if TYPE_CHECKING:
    from np2tf.staging.columns import Column

_MOST_BRANCHES = 16  # a longer list is stacked, and then indexed
_LONGEST_EXPANSION = 4096


class Entries(tuple[Any, ...]):
    """A list's content. Each entry is an item, a Maybe, a Rows or an Earlier."""


@dataclass(frozen=True, eq=False)
class Maybe(Staged):
    """An item that is there if the flag is true."""

    flag: Value
    item: Any


@dataclass(frozen=True, eq=False)
class Earlier:
    """Inside a loop that only appends: all that the list held when the iteration began."""

    cell: Cell
    count: Box | None = None  # these two are kept only if the loop asks for them
    last: Box | None = None


@dataclass(frozen=True, eq=False)
class Filling(Earlier):
    """Inside a loop that touches a list only at `offset + index`: the whole list, of which `last` is that item."""

    entries: Entries = Entries()
    index: Value | None = None
    offset: list[int] = field(default_factory=list)  # empty until the first access

    def slot(self, position: Size) -> Box:
        gap = difference(position, 0 if self.index is None else self.index)
        if gap.terms or gap.constant < 0 or self.offset not in ([], [gap.constant]) or self.last is None:
            raise Misspeculated(self.cell)
        self.offset[:] = [gap.constant]
        return self.last

    def item(self, position: Size) -> Any:
        held = decided(self.slot(position).get())
        return item(List(self.entries), position) if held is UNBOUND else held


def column_of(sequence: object) -> Column | None:
    """The real items, if it is a captured list."""
    return sequence.cell.column if isinstance(sequence, List) and isinstance(sequence.cell, CapturedCell) else None


def filling(sequence: object) -> Filling | None:
    entries: Sequence[Any] = sequence.cell.read() if isinstance(sequence, List) and not column_of(sequence) else ()
    return entries[0] if len(entries) == 1 and isinstance(entries[0], Filling) else None


@dataclass(frozen=True, eq=False)
class Range(Staged):
    """A `range` with a run-time end or step. The fields are Python ints, constant or not."""

    start: Any
    stop: Any
    step: Any

    def count(self) -> Size:
        start, stop, step = map(conversion.to_size, (self.start, self.stop, self.step))
        span = ops.select(ops.greater(step, 0), ops.subtract(stop, start), ops.subtract(start, stop))
        stride = ops.absolute(step)
        return as_size(ops.maximum((span + (stride - 1)) // stride, 0))


def _entries(entries: Iterable[object]) -> Entries:
    made = Entries(entries)
    limits.spend(len(made) / limits.ITEMS_PER_STEP)
    if len(made) > limits.LONGEST_SEQUENCE:
        raise limits.too_large()
    return made


class List(Ref):
    __slots__ = ()

    def __init__(self, entries: Iterable[object] = ()) -> None:
        super().__init__(_entries(entries))

    def replace(self, entries: Iterable[object]) -> None:
        readable(self.cell.read())
        self.cell.write(_entries(entries))

    def extend(self, entries: Iterable[object]) -> None:
        self.cell.write(_entries((*self.cell.read(), *entries)))

    def append(self, value: object) -> None:
        self.extend([value])

    def __len__(self) -> int:
        return int(decide(ops.as_value(length(self))))

    def __iter__(self) -> Iterator[Any]:
        return iter(items(self))

    def __getitem__(self, index: Any) -> Any:
        return items(self)[index]


def is_sequence(value: object) -> bool:
    if isinstance(value, (Array, np.ndarray)):
        return value.ndim > 0
    return isinstance(value, (List, Range, list, tuple, range))


def readable(entries: Sequence[object]) -> Sequence[Any]:
    if entries and isinstance(entries[0], Earlier):
        raise Misspeculated(entries[0].cell)
    return entries


def entries_of(sequence: object) -> Sequence[Any]:
    sequence = decided(sequence)
    if isinstance(sequence, List):
        return readable(_known(sequence.cell.read()))
    if isinstance(sequence, (list, tuple)):
        return sequence
    count = length(sequence)
    if isinstance(count, int) and (count <= _MOST_BRANCHES or not isinstance(sequence, (Array, Range))):
        limits.spend(count / 20)
        return [item(sequence, position) for position in range(count)]
    return entries_of(tabulated(count, lambda position: item(sequence, position)))


def _known(entries: Sequence[Any]) -> Sequence[Any]:
    """Without the flags that this branch knows."""
    if Maybe not in map(type, entries):
        return entries
    flags = [current().resolve(entry.flag).const if isinstance(entry, Maybe) else None for entry in entries]
    return [entry if flag is None else entry.item for entry, flag in zip(entries, flags) if flag is None or flag]


def _is_item(entry: object) -> bool:
    return not isinstance(entry, (Maybe, rows.Rows, Earlier))


def _are_items(entries: Sequence[object]) -> bool:
    limits.spend(len(entries) / limits.ITEMS_PER_STEP)
    return {Maybe, rows.Rows, Earlier, Filling}.isdisjoint(map(type, entries))


def fixed_items(sequence: object) -> list[Any] | None:
    """The items, if they are few enough or plain enough to be held one by one."""
    sequence = decided(sequence)
    if isinstance(sequence, (Array, Range)):
        count = length(sequence)
        if not isinstance(count, int) or count > _MOST_BRANCHES:
            return None
    entries = entries_of(sequence)
    if _are_items(entries):
        return list(entries)
    dense = all(_is_item(entry) or isinstance(_count(entry), int) for entry in entries)
    return items(sequence) if dense and sum(map(_count, entries)) <= 1 else None


def items(sequence: object) -> list[Any]:
    """Every item. The length has to be a constant, or one of a few."""
    sequence = decided(sequence)
    if isinstance(sequence, List):
        entries = [entry for entry in entries_of(sequence) if not isinstance(entry, Maybe) or decide(entry.flag)]
        return [found for entry in entries for found in _expanded(entry)]
    if isinstance(sequence, (list, tuple)):
        return list(sequence)
    return [item(sequence, position) for position in range(_expansion(length(sequence)))]


def _expansion(count: Size) -> int:
    found = int(decide(ops.as_value(count)))
    if found > _LONGEST_EXPANSION:
        raise ConversionError(Code.LIMIT, f"this needs each of {found} items by itself", "use an array instead")
    return found


def _expanded(entry: object) -> list[Any]:
    if not isinstance(entry, rows.Rows):
        return [entry.item if isinstance(entry, Maybe) else entry]
    dense = entry.dense()
    return [dense.row(position) for position in range(_expansion(dense.count))]


def _count(entry: object) -> Size:
    if isinstance(entry, Filling):
        return count_entries(entry.entries)
    if isinstance(entry, Earlier):
        if entry.count is None:
            raise Misspeculated(entry.cell)
        return conversion.to_size(entry.count.get())
    if isinstance(entry, Maybe):
        return as_size(ops.cast(entry.flag, INT))
    return entry.length() if isinstance(entry, rows.Rows) else 1


def count_entries(entries: Sequence[object]) -> Size:
    return len(entries) if _are_items(entries) else as_size(sum(map(_count, entries)))


def length(sequence: object) -> Size:
    sequence = decided(sequence)
    if column := column_of(sequence):
        return len(column.values)
    if isinstance(sequence, List):
        return count_entries(sequence.cell.read())
    if isinstance(sequence, Range):
        return sequence.count()
    if not isinstance(sequence, Array):
        return len(sequence)
    if not sequence.ndim:
        raise TypeError("len() of unsized object")
    return as_size(current().resolve(ops.as_value(sequence.dims[0])))


def last_of(entries: Sequence[Any]) -> Any:
    """The last item, or UNBOUND if there is none."""
    if not entries:
        return UNBOUND
    entry = entries[-1]
    if isinstance(entry, Earlier):
        if entry.last is None or isinstance(entry, Filling):
            raise Misspeculated(entry.cell)
        return entry.last.get()
    if _is_item(entry):
        return entry

    def own() -> Any:
        return entry.item if isinstance(entry, Maybe) else entry.dense().row(entry.length() - 1)

    return branching.either(ops.greater(_count(entry), 0), own, lambda: last_of(entries[:-1]))


def item(sequence: object, index: object) -> Any:
    """The item at a position that is in range and not negative."""
    sequence, index = decided(sequence), conversion.to_size(index)
    index = as_size(current().resolve(ops.as_value(index))) if isinstance(index, Value) else index
    if isinstance(sequence, Array):
        return sequence[python_int(index)]
    if isinstance(sequence, (range, Range)):
        return sequence.start + python_int(index) * sequence.step
    if (column := column_of(sequence)) and (isinstance(index, int) or column.is_data):
        return column.at(index)
    if being_filled := filling(sequence):
        return being_filled.item(index)
    entries = _known(sequence.cell.read()) if isinstance(sequence, List) else sequence
    if isinstance(index, int) and (not isinstance(sequence, List) or _are_items(entries[: index + 1])):
        return entries[index]
    if not isinstance(entries, (list, tuple)):
        entries = list(entries)
    is_pieced = not _is_item(entries[0]) and len(entries) > isinstance(entries[0], rows.Rows)
    if is_pieced and ops.same_size(index + 1, count_entries(entries)):
        return last_of(entries)
    if isinstance(index, Value) and _are_items(entries):
        if (column := stage().semantics.column(entries)) and (column.is_data or _are_alike(column.values)):
            return column.at(index)
        if len(entries) <= _MOST_BRANCHES or stage().careful:
            return branching.branch(index, entries.__getitem__, len(entries))
    whole = entries[0] if len(entries) == 1 and isinstance(entries[0], rows.Rows) else rows.to_rows(entries)
    return whole.dense().row(index)


def compacted(entries: Sequence[object]) -> Entries:
    """The same items as one stack."""
    return Entries([rows.to_rows(entries, horizon=-1).dense()] if entries else [])


def sample_of(sequence: object) -> Any:
    """What each item looks like, if a loop made them all alike. It cannot be computed with."""
    entries = entries_of(sequence)
    if len(entries) != 1 or not isinstance(entries[0], rows.Rows):
        return None
    loop = ops.LoopBuilder(entries[0].count)
    with current().inside(loop.scope):
        return entries[0].row(loop.index)


def _are_alike(values: Sequence[object]) -> bool:
    """Numbers or strings of one type. A few strings are better as branches, where each is a constant."""
    if len(set(map(type, values))) > 1:
        return False
    return len(values) > _MOST_BRANCHES if isinstance(values[0], (str, bytes)) else conversion.is_scalar(values[0])


def tabulated(count: Size, function: Callable[[Any], Any]) -> List:
    """`[function(i) for i in range(count)]`, where `i` is an IR value."""
    result = List()

    def visit(index: Size) -> bool:
        result.append(function(ops.as_value(index)))
        return True

    iteration.repeat(count, visit, growing=[result.cell])
    return result


def padded(sequence: object, convert: Callable[[Any], Value]) -> tuple[Value, Sequence[Value | None]]:
    """The converted items stacked, and their lengths along each axis where those differ."""
    try:
        found = rows.to_rows(entries_of(sequence), convert)
    except Undecided as undecided:
        if is_visible(undecided.value):
            raise
        found = rows.to_rows(entries_of(sequence), _in_rank_of_first(sequence, convert))
    (stack,) = found.dense().stacks
    return stack.buffer, stack.lengths


def _in_rank_of_first(sequence: object, convert: Callable[[Any], Value]) -> Callable[[Any], Value]:
    """For items whose rank is each one's own choice. Only equal ranks can be joined, so the first decides."""
    require(ops.greater(length(sequence), 0), "joining no arrays, whose rank is unknown", NotImplementedError)
    rank = convert(decided(item(sequence, 0))).ndim

    def checked(each: object) -> Array:
        if (value := convert(decided(each))).ndim != rank:
            raise Raised(ValueError("all the arrays must have the same number of dimensions"), is_deliberate=True)
        return Array(value, Kind.TENSOR)

    return lambda each: conversion.to_ir(branching.settle(lambda: checked(each)))


_Leaves = Iterator[tuple[DType, Callable[[], Value] | None]]


def leaves_present(sequence: object, leaves: Callable[[Any], _Leaves]) -> _Leaves:
    """`leaves` of each item. A leaf's function gives whether it is there, in any of the items that it stands for."""
    if isinstance(sequence, (Array, Range)):
        yield sequence.dtype if isinstance(sequence, Array) else INT, None
        return
    for entry in entries_of(sequence):
        if isinstance(entry, rows.Rows):
            loop, mark = ops.LoopBuilder(entry.count), len(stage().heap.journal)
            with current().inside(loop.scope):
                found = list(leaves(entry.row(loop.index)))
            undo(mark)
            certain = isinstance(entry.length(), int)
            for k, (dtype, present) in enumerate(found):
                yield dtype, None if certain and not present else functools.partial(_in_any_row, entry, leaves, k)
        else:
            for dtype, present in leaves(entry.item if isinstance(entry, Maybe) else entry):
                yield dtype, functools.partial(_both, entry.flag, present) if isinstance(entry, Maybe) else present


def _both(flag: Value, other: Callable[[], Value] | None) -> Value:
    return flag & other() if other else flag


def _in_any_row(entry: rows.Rows, leaves: Callable[[Any], _Leaves], leaf: int) -> Value:
    flags = rows.to_rows([entry], lambda row: _both(ops.as_value(True), list(leaves(row))[leaf][1]))
    return ops.reduce("any", flags.stacks[0].buffer)


def merged_entries(merger: merging.Merger, contents: Sequence[Any]) -> merging.Form:
    """Position by position: an entry that some states lack is flagged as absent in those."""
    forms = []
    longest = max(len(content) for content in contents if content is not DEAD)
    limits.spend(longest / 10)
    for position in range(longest):
        here = [DEAD if c is DEAD else c[position] if position < len(c) else UNBOUND for c in contents]
        live = [entry for entry in here if entry is not DEAD]
        if all(entry is live[0] for entry in live) and _is_outer(merger, live[0]):
            forms.append(merging.same(live[0]))
            continue
        here = merger.each(lambda entry: _self_contained(merger, entry), here)
        for layout in dict.fromkeys(entry.layout() for entry in here if isinstance(entry, rows.Rows)):
            forms.append(_merged_rows(merger, here, layout))
        singles = [UNBOUND if isinstance(entry, rows.Rows) else entry for entry in readable(here)]
        if all(_is_item(entry) and entry is not UNBOUND for entry in singles):
            forms.append(merger.value(singles))
        elif any(entry is not UNBOUND and entry is not DEAD for entry in singles):
            forms.append(merger.value(list(map(_as_maybe, singles))))
    signature = [form.signature for form in forms]
    return merging.Form(signature, lambda binding: Entries(form.build(binding) for form in forms))


def _is_outer(merger: merging.Merger, entry: object) -> bool:
    if isinstance(entry, rows.Rows):
        return entry.guard.born < merger.horizon
    return isinstance(entry, Earlier) or (merger.is_outer(entry) and not merger.as_data)


def _self_contained(merger: merging.Merger, entry: object) -> object:
    """An array that all the items share has no column, and so could not leave the branch that made it."""
    if isinstance(entry, rows.Rows) and not all(map(merger.is_outer, entry.form.kept)):
        return rows.to_rows([entry], horizon=merger.horizon)
    return entry


def _as_maybe(entry: object) -> Any:
    if entry is DEAD or isinstance(entry, Maybe):
        return entry
    return Maybe(ops.as_value(False), DEAD) if entry is UNBOUND else Maybe(ops.as_value(True), entry)


def _merged_rows(merger: merging.Merger, entries: Sequence[object], layout: object) -> merging.Form:
    own: list[Any] = [e if isinstance(e, rows.Rows) and e.layout() == layout else DEAD for e in entries]
    model: rows.Rows = next(entry for entry in own if entry is not DEAD)
    values = merger.each(rows.Rows.values, own)
    width = next(len(found) for found in values if found is not DEAD)
    merged = [merger.column([found if found is DEAD else found[k] for found in values]) for k in range(width)]
    has = merger.column([DEAD if e is DEAD else ops.as_value(mine is not DEAD) for e, mine in zip(entries, own)])
    guards = [entry.guard for entry in own if entry is not DEAD]
    stale = any(content is not None and content is not DEAD for content in merger.each(lambda r: r.guard.peek(), own))

    def build(binding: merging.Binding) -> rows.Rows:
        mask, *rest = (column.build(binding) for column in merged)
        guard = Cell(Stale(None) if stale else None, guards)
        return model.with_values([mask & has.build(binding), *rest], guard)

    return merging.Form((layout, merged[0].signature), build)
