"""Parsers that no graph has, for a string that comes from a constant table: every entry is parsed beforehand."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from np2tf.ruleapi import STRING, Array, column, ops

LIMITS = "of a constant, or of an entry of a constant table; the result cannot be changed"


def for_each_entry(parse: Callable[[str], object], text: object) -> Any:
    if isinstance(text, (str, bytes)):
        return parse(text if isinstance(text, str) else text.decode())
    taken = text.ir.made_by(ops.TAKE) if isinstance(text, Array) and text.dtype == STRING and not text.ndim else None
    if taken is None or (table := taken.operands[0].const) is None or table.ndim != 1:
        raise NotImplementedError(f"a graph has `{parse.__name__}` only for an entry of a constant table")
    try:
        parsed = [parse(entry.decode()) for entry in table]
    except (ValueError, SyntaxError) as error:  # the entries that the original takes may all be fine
        raise NotImplementedError(f"not every entry of the table can be parsed: {error}") from None
    return column(parsed)(taken.operands[1])
