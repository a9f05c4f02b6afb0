"""Merges slices and constant indices of different axes into one subscript."""

from __future__ import annotations

from dataclasses import dataclass

from np2tf.emit.code import Expression

_ALL = ":"


@dataclass(frozen=True)
class Subscript:
    """A template, whose holes stand for `parts`."""

    base: str
    entries: tuple[str, ...]  # one for each axis of the base
    parts: list[Expression]

    @classmethod
    def whole(cls, base: str, ndim: int, parts: list[Expression]) -> Subscript:
        return cls(base, (_ALL,) * ndim, parts)

    def is_whole(self, axis: int) -> bool:
        return self.entries[self._position(axis)] == _ALL

    def narrowed(self, axis: int, entry: str) -> Subscript:
        """With `entry` applied to an axis of the result that is still whole."""
        position = self._position(axis)
        return Subscript(self.base, (*self.entries[:position], entry, *self.entries[position + 1 :]), self.parts)

    def _position(self, axis: int) -> int:
        return [k for k, text in enumerate(self.entries) if ":" in text][axis]

    def __str__(self) -> str:
        entries = list(self.entries)
        if len(entries) > 2 and set(entries[:-1]) == {_ALL}:
            entries[:-1] = ["..."]
        while len(entries) > 1 and entries[-1] == _ALL:
            entries.pop()
        return f"{self.base}[{', '.join(entries)}]"
