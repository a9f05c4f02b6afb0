"""What the user says that a call returns, where the code cannot tell: a file's contents, or a fallback's result."""

from __future__ import annotations

import linecache
import re

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.ir.core import DType
from np2tf.staging.conversion import checked_dtype
from np2tf.staging.stage import stage

_TYPE = re.compile(r"\s*(\w+)\s*(?:\[([\w?,\s]*)\])?\s*")


def statement() -> str | None:
    """The entry of the `returns` option for the statement being compiled: the one with the longest key in its text."""
    span = stage().builder.origin.span
    lines = linecache.getlines(span.file)[span.line - 1 : max(span.line, span.end_line)] if span else []
    found = [(key, text) for key, text in stage().options.returns if key in "".join(lines)]
    return max(found, key=lambda pair: len(pair[0]))[1] if found else None


def parse_type(text: str) -> tuple[DType, list[int | None]] | None:
    """The dtype and sizes in a text like `float32[N,3]`, or None if it is not one."""
    match = _TYPE.fullmatch(text)
    if match is None or match[1] not in np.sctypeDict:
        return None
    sizes = [size.strip() for size in (match[2] or "").split(",") if size.strip()]
    return checked_dtype(match[1]), [int(size) if size.isdecimal() else None for size in sizes]


def unknown(what: str, key: str, example: str) -> ConversionError:
    return ConversionError(
        Code.NEEDS_TYPE,
        what,
        f"state it with returns={{{key!r}: {example!r}}} (--returns '{key}={example}'), keyed by any text on the line",
    )
