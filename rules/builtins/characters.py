"""What kind of characters a run-time string has, their case, and `translate`."""

from __future__ import annotations

import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from np2tf.ruleapi import STRING, Static, fresh, ops, position_of, require, rule, to_ir, wrap
from np2tf_rules.builtins.splitting import characters, code_points
from np2tf_rules.builtins.strings import applied, as_list, is_str, join, matches, quoted, spaces, substituted

_ASSIGNED = 0x32400  # past this are only tags and private characters
# For each test: the Unicode categories that all pass it, and what bytes pass it.
_CLASSES = {
    "isalnum": ("L N", "[:alnum:]"),
    "isalpha": ("L", "[:alpha:]"),
    "isdecimal": ("Nd", None),
    "isdigit": ("Nd", r"\d"),
    "isnumeric": ("N", None),
}


def _ranges(points: Iterable[int]) -> str:
    runs = ([point for _, point in run] for _, run in itertools.groupby(enumerate(points), lambda p: p[1] - p[0]))
    return "".join(quoted(chr(run[0])) + (f"-{quoted(chr(run[-1]))}" if run[1:] else "") for run in runs)


@functools.cache
def _passing(test: Callable[[str], bool], categories: str) -> str:
    """The inside of a character class."""
    names = tuple(categories.split())
    others = (k for k in range(_ASSIGNED) if test(chr(k)) and not unicodedata.category(chr(k)).startswith(names))
    return "".join(rf"\p{{{name}}}" for name in names) + _ranges(others)


def _class_rule(name: str, categories: str, of_bytes: str | None) -> None:
    @rule(getattr(str, name), *([getattr(bytes, name)] if of_bytes else []))
    def is_all(self: object) -> object:
        return matches(self, f"[{_passing(getattr(str, name), categories) if is_str(self) else of_bytes}]+")


for _name, _members in _CLASSES.items():
    _class_rule(_name, *_members)


@rule(str.isspace, bytes.isspace)
def isspace(self: object) -> object:
    return matches(self, f"[{spaces(is_str(self))}]+")


@rule(str.isascii, bytes.isascii)
def isascii(self: object) -> object:
    return matches(self, "[[:ascii:]]*")


def _is_in_case(text: object, lower: bool) -> Any:
    cases = (_passing(str.islower, "Ll"), _passing(str.isupper, "Lu")) if is_str(text) else ("a-z", "A-Z")
    own, other = cases if lower else cases[::-1]
    titles = r"\p{Lt}" if is_str(text) else ""
    return matches(text, rf"\C*[{own}]\C*") & (matches(text, rf"\C*[{other}{titles}]\C*") ^ True)


@rule(str.islower, bytes.islower)
def islower(self: object) -> object:
    return _is_in_case(self, lower=True)


@rule(str.isupper, bytes.isupper)
def isupper(self: object) -> object:
    return _is_in_case(self, lower=False)


@functools.cache
def _differing(first: Callable[[str], str], second: Callable[[str], str]) -> str:
    """The inside of a character class."""
    return _ranges(k for k in range(_ASSIGNED) if first(chr(k)) != second(chr(k)))


def _with_capitals(text: object, in_each_word: bool) -> Any:
    letters = characters(code_points(text))
    is_first = ops.equal(positions := ops.iota(letters.shape[0]), 0)
    if in_each_word:
        cased = rf"[{_passing(str.islower, 'Ll')}{_passing(str.isupper, 'Lu')}\p{{Lt}}]"
        is_first |= ~ops.take(to_ir(matches(wrap(letters), cased)), ops.maximum(positions - 1, 0))
    # TensorFlow has no title case, and a small sigma depends on what follows it.
    odd = (to_ir(matches(wrap(letters), pattern)) for pattern in (f"[{_differing(str.title, str.upper)}]", "Σ"))
    require(wrap(~ops.select(is_first, *odd)), "a letter with a special title or final form", NotImplementedError)
    cases = (applied(name, STRING, letters, "utf-8") for name in ("upper", "lower"))
    return join("", as_list(ops.select(is_first, *cases), text))


_CAPITALS = "a word that starts with ß, a ligature or the like, and Σ inside one, are errors"


@rule(str.title, limits=_CAPITALS)
def title(self: object) -> object:
    return _with_capitals(self, in_each_word=True)


@rule(str.capitalize, limits=_CAPITALS)
def capitalize(self: object) -> object:
    return _with_capitals(self, in_each_word=False)


@rule(str.translate, limits="the table is a constant dict")
def translate(self: object, table: Static) -> object:
    if not isinstance(table, dict) or hasattr(table, "__missing__"):
        raise NotImplementedError("translating by anything but a plain dict")
    texts = {point: chr(new) if isinstance(new, int) else new or "" for point, new in table.items()}
    if len(set(texts.values())) == 1:
        return substituted(self, f"[{_ranges(sorted(texts))}]", next(iter(texts.values())).replace("\\", "\\\\"), True)
    points = code_points(self)
    places = to_ir(position_of(list(texts), fresh(points)))
    others = ops.take(ops.as_value([b"", *map(str.encode, texts.values())], STRING), places + 1)
    return join("", as_list(ops.select(places < 0, characters(points), others), self))
