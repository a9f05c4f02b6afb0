"""The comment beside an outlined library call, which shows the constants that are now built into its function."""

from __future__ import annotations

import linecache

from np2tf.emit.constants import literal
from np2tf.ir.core import Node

_LONGEST_VALUE = 32  # characters
_LONGEST_NOTE = 100


def call_note(node: Node) -> str:
    """The call's plain arguments. A subscript has none, and shows its statement instead."""
    arguments, span = node.attrs["arguments"], node.origin.span
    if not arguments and span and span.line == span.end_line:
        note = linecache.getline(span.file, span.line)[span.column : span.end_column]
        return note if len(note) <= _LONGEST_NOTE else ""
    note = ""
    for name, value in arguments.items():
        text = literal(value) if value is not None else None
        if text and len(text) <= _LONGEST_VALUE and len(note) + len(name) + len(text) < _LONGEST_NOTE:
            note += f"{', ' if note else ''}{name}={text}"
    return note
