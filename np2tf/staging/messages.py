"""The text of an error that mentions run-time values, which a failing check can show."""

from __future__ import annotations

from np2tf.ir.core import Value


class Wording(str):
    """As a string, it has a placeholder for each run-time value. `pieces` has the scalars themselves."""

    pieces: tuple[str | Value, ...]

    def __new__(cls, text: str, *pieces: str | Value) -> Wording:
        made = super().__new__(cls, text)
        made.pieces = pieces
        return made


def pieces_of(text: str) -> tuple[str | Value, ...]:
    return text.pieces if isinstance(text, Wording) else (text,)


def joined(*texts: str) -> Wording:
    return Wording("".join(texts), *(piece for text in texts for piece in pieces_of(text)))
