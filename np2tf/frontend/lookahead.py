"""Some iterators, such as `zip`, run a generator to its end first. That must not be seen to differ from Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from np2tf.errors import Code, ConversionError
from np2tf.ir.core import Value, now
from np2tf.staging import lists
from np2tf.staging.array import Array
from np2tf.staging.heap import Cell, Ref
from np2tf.staging.stage import stage


def _refusal() -> ConversionError:
    message = "this generator shares changing state with the code that takes its items one by one"
    return ConversionError(Code.LOOP, message, "make a list of copies of its items first, or loop over it directly")


def _held(cell: Cell, name: str | None) -> Any:
    return cell.peek() if name is None else cell.peek().get(name)


def run_ahead(push: Callable[[Callable[[Any], Any]], Any]) -> tuple[lists.List, Callable[[], None]]:
    """The generator's items, and a function that refuses once something that it read has changed."""
    state, items, given = stage(), lists.List(), list[tuple[Cell, Any]]()
    began, mark, outer, reads = now(), len(state.heap.journal), state.heap.reads, set[tuple[Cell, str | None]]()

    def keep(item: object) -> bool:
        for part in item if isinstance(item, tuple) else (item,):
            if isinstance(part, (Array, Ref)) and part.cell is not None and not state.loops[depth:]:
                given.append((part.cell, part.cell.peek()))
        items.append(item)
        return True

    depth, state.heap.reads = len(state.loops), reads
    try:
        push(keep)
    finally:
        state.heap.reads = outer
    written = {cell for cell, _ in state.heap.journal[mark:]}
    if any(cell.born < began and cell is not items.cell and _is_users(cell) for cell in written):
        raise _refusal()
    if any(cell in written and cell.peek() is not content for cell, content in given):
        raise _refusal()
    seen = [(cell, name, _held(cell, name)) for cell, name in reads if cell.born < began and cell not in written]

    def check() -> None:
        if any(_held(cell, name) is not content for cell, name, content in seen):
            raise _refusal()

    return items, check


def _is_users(cell: Cell) -> bool:
    """Whether it is an array, a container or a set of variables, and not an iterator's or a generator's position."""
    return isinstance(cell.peek(), (Value, lists.Entries, dict))
