"""Merges slices and constant indices of different axes into one subscript."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from np2tf.ir import ops
from np2tf.ir.core import Node

if TYPE_CHECKING:
    from np2tf.emit.writer import Writer

_ALL = ":"


@dataclass(frozen=True)
class Subscript:
    base: str
    entries: tuple[str, ...]  # one for each axis of the base

    def narrowed(self, axis: int, entry: str) -> Subscript | None:
        """With `entry` applied to an axis of the result, if that axis is still whole."""
        position = [k for k, text in enumerate(self.entries) if ":" in text][axis]
        if self.entries[position] != _ALL:
            return None
        return Subscript(self.base, (*self.entries[:position], entry, *self.entries[position + 1 :]))

    def __str__(self) -> str:
        entries = list(self.entries)
        if len(entries) > 2 and set(entries[:-1]) == {_ALL}:
            entries[:-1] = ["..."]
        while len(entries) > 1 and entries[-1] == _ALL:
            entries.pop()
        return f"{self.base}[{', '.join(entries)}]"


def subscript_of(writer: Writer, node: Node) -> Subscript | None:
    if node.primitive is not ops.SLICE and node.primitive is not ops.TAKE:
        return None
    entry = node.primitive.subscript(writer, node)
    if entry is None:
        return None
    x, axis = node.operands[0], node.attrs["axis"]
    variable = writer.variables.get(x)
    earlier = writer.subscripts.get(variable) if variable and not variable.kept else None
    if earlier and (merged := earlier.narrowed(axis, entry)):
        return merged
    return Subscript(writer.tensor(x), (_ALL,) * x.ndim).narrowed(axis, entry)
