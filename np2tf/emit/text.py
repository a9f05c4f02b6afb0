"""The user's words as names, comments and docstrings, such that none of them can become code."""

from __future__ import annotations

import inspect
import itertools
import keyword
import re
import unicodedata
from collections.abc import Container, Iterable


def identifier(text: str, fallback: str = "value") -> str:
    """A name that is not a keyword. It has no leading underscore: those are for the module's globals."""
    letters = (letter if f"_{letter}".isidentifier() else "_" for letter in unicodedata.normalize("NFKC", text))
    name = re.sub("_+", "_", "".join(letters)).strip("_")
    if not name.isidentifier():
        name = f"{fallback}_{name}".rstrip("_")
    return f"{name}_" if keyword.iskeyword(name) else name


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def free_name(name: str, taken: Container[str]) -> str:
    candidates = itertools.chain([name], (f"{name.rstrip('_')}_{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def best_name(candidates: Iterable[str], taken: Container[str]) -> str:
    """The first that is free, or else the first with a number."""
    first = ""
    for name in candidates:
        if name not in taken:
            return name
        first = first or name
    return free_name(first, taken)


def _printable(line: str) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line.expandtabs(4))


def comment_lines(comment: str) -> list[str]:
    lines = (_printable(line).strip() for line in comment.splitlines())
    return [line if line.startswith("#") else f"# {line}" for line in lines if line]


def docstring_lines(doc: str) -> list[str]:
    if not doc.strip():
        return []
    doc = doc.encode(errors="backslashreplace").decode()  # Python 3.13 cannot compile a lone surrogate here
    escaped = re.sub(r'"(?=""|\Z)', r'\\"', inspect.cleandoc(doc).strip().replace("\\", "\\\\"))
    lines = [_printable(line).rstrip() for line in escaped.split("\n")]
    return [f'"""{lines[0]}"""'] if len(lines) == 1 else [f'"""{lines[0]}', *lines[1:], '"""']
