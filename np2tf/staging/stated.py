"""What a call gives, where the code cannot tell: as the user states it, or as real samples show it."""

from __future__ import annotations

import linecache
import re
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.ir.core import DType
from np2tf.signature import STRING
from np2tf.staging.conversion import checked_dtype
from np2tf.staging.stage import stage

_TYPE = re.compile(r"\s*(\w+)\s*(?:\[([\w?,\s]*)\])?\s*")


@dataclass(frozen=True)
class RealCall:
    """One call that the original made on a real sample. Its arrays are copies, taken before the call."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any


observer: ContextVar[Callable[[Any], list[RealCall]] | None] = ContextVar("np2tf observer", default=None)


def real_calls(function: object) -> list[RealCall]:
    """The calls of `function` that the original makes at the place being compiled, on the first samples.

    Empty if there are no samples, or none gets here. A later sample may differ, so check at run time what is learned.
    """
    observe = observer.get()
    return observe(function) if observe else []


def statement() -> str | None:
    """The entry of the `returns` option for the statement being compiled: the one with the longest key in its text."""
    span = stage().builder.origin.span
    lines = linecache.getlines(span.file)[span.line - 1 : max(span.line, span.end_line)] if span else []
    found = [(key, text) for key, text in stage().options.returns if key in "".join(lines)]
    return max(found, key=lambda pair: len(pair[0]))[1] if found else None


def parse_type(text: str) -> tuple[DType, list[int | None]] | None:
    """The dtype and sizes in a text like `float32[N,3]`, or None if it is not one."""
    match = _TYPE.fullmatch(text)
    if match is None or match[1] not in (*np.sctypeDict, "string"):
        return None
    sizes = [size.strip() for size in (match[2] or "").split(",") if size.strip()]
    dtype = STRING if match[1] in ("string", "str", "bytes") else checked_dtype(match[1])
    return dtype, [int(size) if size.isdecimal() else None for size in sizes]


def unknown(what: str, key: str, example: str) -> ConversionError:
    return ConversionError(
        Code.NEEDS_TYPE,
        what,
        "give real samples with examples= (--examples), or "
        f"state it with returns={{{key!r}: {example!r}}} (--returns '{key}={example}'), keyed by any text on the line",
    )
