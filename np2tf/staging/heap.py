"""Mutable things. Their contents are immutable snapshots, so the heap can fork at a branch and merge after it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from np2tf.errors import Code, ConversionError, Span
from np2tf.ir.core import now
from np2tf.staging.stage import stage

if TYPE_CHECKING:
    from np2tf.staging.columns import Column

_Held = TypeVar("_Held")

CAPTURED = (
    Code.CAPTURED_WRITE,
    "this changes something that outlives the call, and a graph cannot keep that change between samples",
    "work on a copy made inside the function, or pass the state in as an argument",
)
FLOW = "<flow>"  # a key that the variables of a call have, and no other mapping


@dataclass(frozen=True)
class Stale:
    """The content of a cell after a write to another one that may be the same memory."""

    span: Span | None


class Cell:
    """`roots` are the cells that this one may share memory with, depending on a branch or on an unknown layout."""

    __slots__ = ("born", "content", "contiguous", "members", "refusal", "roots")

    def __init__(self, content: object, aliases: Iterable[Cell] = (), contiguous: bool = False) -> None:
        self.content, self.born, self.contiguous = content, now(), contiguous
        self.members: list[Cell] = []
        self.refusal: tuple[Code, str, str] | None = None  # why it cannot be written
        self.roots = frozenset([self])
        self.members.append(self)
        for alias in aliases:
            self.may_alias(alias)

    def may_alias(self, other: Cell) -> None:
        self.refusal = self.refusal or other.refusal
        for root in other.roots - self.roots:
            root.members.append(self)
        self.roots |= other.roots

    def peek(self) -> Any:
        return stage().heap.overlay.get(self, self.content)

    def replace(self, content: object) -> None:
        """Change the content, with no effect on aliases."""
        stage().heap.journal.append((self, self.content))
        self.content = content

    def read(self, name: str | None = None) -> Any:
        """`name` is the one entry that the caller wants, if the content is a frame's."""
        content = self.peek()
        if (reads := stage().heap.reads) is not None and (name or not isinstance(content, dict) or FLOW not in content):
            reads.add((self, name))
        if isinstance(content, Stale):
            line = f" on line {content.span.line}" if content.span else ""
            raise ConversionError(
                Code.ALIAS,
                f"this may or may not share memory with what was written{line}",
                "take a `.copy()` before that write, so that the two are always separate",
                None if stage().builder.origin.span else content.span,  # it is being returned
            )
        return content

    def write(self, content: object) -> None:
        if self.refusal:
            raise ConversionError(*self.refusal)
        for root in self.roots:
            for member in root.members:
                if member is not self:
                    member.replace(Stale(stage().builder.origin.span))
        self.replace(content)


class CapturedCell(Cell):
    """A real list's or dict's. A table may have a million rows, so the content is made only if all of it is needed."""

    def __init__(self, real: list[Any] | dict[Any, Any], column: Column, content: Callable[[], object]) -> None:
        super().__init__(None)
        del self.content
        self.real, self.column, self._make = real, column, content  # the column has a dict's values
        self.refusal, self.born = CAPTURED, -1

    @cached_property
    def content(self) -> object:  # type: ignore[override]
        return self._make()


def read_only(value: _Held) -> _Held:
    """An array, a list, a dict or an instance that is part of something captured."""
    if isinstance(cell := getattr(value, "cell", None), Cell):
        cell.refusal = CAPTURED
    return value


def undo(mark: int) -> dict[Cell, Any]:
    """Take back the writes since the journal had this length. Gives what the cells held."""
    journal, changes = stage().heap.journal, dict[Cell, Any]()
    while len(journal) > mark:
        cell, earlier = journal.pop()
        changes.setdefault(cell, cell.content)
        cell.content = earlier
    return dict(reversed(changes.items()))


def squash(mark: int) -> None:
    """Forget the states that cells went through since the journal had this length, and so free them."""
    journal = stage().heap.journal
    journal[mark:] = dict(reversed(journal[mark:])).items()


def checkpoint() -> Callable[[], None]:
    """Gives a function that takes the whole compilation back to this point."""
    state = stage()
    writes, nodes, ordinal, notes = (
        len(state.heap.journal),
        state.builder.mark(),
        state.numbering.ordinal,
        len(state.notes),
    )
    remarks = len(state.builder.remarks)

    def rewind() -> None:
        undo(writes)
        state.builder.rewind(nodes)
        state.numbering.ordinal = ordinal
        state.numbering.drawn = {number: value for number, value in state.numbering.drawn.items() if number < ordinal}
        del state.notes[notes:], state.builder.remarks[remarks:]

    return rewind


class Ref:
    """A mutable object other than an array."""

    __slots__ = ("cell",)

    def __init__(self, content: object) -> None:
        self.cell = Cell(content)

    def variant(self) -> Any:
        """Refs with equal variants can be merged into one where branches join."""
        return type(self)

    def like(self, cell: Cell) -> Ref:
        other = object.__new__(type(self))
        for base in type(self).__mro__:
            for name in getattr(base, "__slots__", ()):
                setattr(other, name, getattr(self, name))
        other.cell = cell
        return other


class Box(Ref):
    """One variable, for state that a rule's object keeps between calls."""

    __slots__ = ()

    def get(self) -> Any:
        return self.cell.read()

    def set(self, value: object) -> None:
        self.cell.write(value)


def global_box(name: str, first: object) -> Box:
    """A variable that lasts for the whole function, wherever it is first asked for."""
    box = stage().heap.globals.setdefault(name, Box(first))
    box.cell.born = -1
    assert isinstance(box, Box)
    return box
