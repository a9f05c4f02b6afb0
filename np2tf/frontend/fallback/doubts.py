"""Finds where the user's code is unsure of a variable's type, and so says that the type varies."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from np2tf.errors import Span
from np2tf.frontend.fallback.syntax import Lines, bound_in, names_in

# Patterns over unparsed code, in which X is the variable.
_MISSING = r"\bX is (not )?None\b|\b(isinstance|type)\(X[,)]"
_FORM = r"\bX\.(ndim|dtype)\b|\b(len\(X\.shape|np\.ndim\(X)\)|\bX\.shape\[(-1|2)\] [=!<>]"
_RESHAPED = r"\bX\[(\.\.\.|:, :), 0?:3\]|\batleast_[123]d\(X\)"
_CAST = r"\bX\.astype\(|\b(as)?array\(X, "


def doubts(lines: Lines, of_form: bool, of_dtype: bool) -> Iterator[Span]:
    """The later statements of their block that test, or even out, the type of a variable that these lines set."""
    names = bound_in(lines.statements)
    tested, evened = [_MISSING, *[_FORM] * of_form], [*[_RESHAPED] * of_form, *[_CAST] * of_dtype]
    for position, statement in enumerate(lines.block.statements[lines.stop :], lines.stop):
        tests = [node.test for node in ast.walk(statement) if isinstance(node, (ast.If, ast.IfExp))]
        used = names & names_in([statement])
        if any(_has(tests, tested, name) or _has([statement], evened, name) for name in used):
            yield Lines(lines.block, position, position + 1).span
        names -= bound_in([statement])


def _has(nodes: list[ast.expr] | list[ast.stmt], patterns: list[str], name: str) -> bool:
    return any(re.search(pattern.replace("X", name), ast.unparse(node)) for node in nodes for pattern in patterns)
