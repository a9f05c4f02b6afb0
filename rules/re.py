"""Regular expressions on run-time strings. A constant pattern is rewritten for RE2, where that means the same."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from np2tf.ruleapi import Model, Static, cond, lists, ops, require, rule, static, to_ir, to_size
from np2tf_rules.builtins.splitting import MARK, pieces_of
from np2tf_rules.builtins.strings import (
    as_list,
    constant_text,
    is_str,
    length,
    like,
    matches,
    quoted,
    spaces,
    substituted,
)

_PARSER: Any = __import__("sre_parse") if sys.version_info < (3, 11) else re._parser  # type: ignore[attr-defined]
_LIMITS = "a constant pattern without look-around or back-references, and at most 8 groups"
_MOST_GROUPS, _MOST_REPEATS = 8, 1000
_WORD = r"\p{L}\p{N}_"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\\\"}


class _Pattern:
    """`text` is for RE2. `unlike` has, for text on which the two would differ, a pattern that finds it, and why."""

    def __init__(self, real: re.Pattern[Any], searches_all: bool = False) -> None:
        self.real, self.unlike, self.optional = real, dict[str, str](), set[int]()
        self.is_ascii = isinstance(real.pattern, bytes) or bool(real.flags & re.ASCII)
        tree = _PARSER.parse(real.pattern, real.flags)
        self.widths = [width and width[0] for width in tree.state.groupwidths]
        if real.groups > _MOST_GROUPS or real.flags & re.LOCALE:
            raise NotImplementedError(f"a graph takes {_LIMITS}")
        if searches_all and not tree.getwidth()[0]:
            raise NotImplementedError("finding every match of a pattern that can match nothing; use + in place of *")
        if real.flags & re.IGNORECASE:
            self.unlike["[[:^ascii:]]" if self.is_ascii else r"[\x{130}\x{131}]"] = "its case is folded differently"
        flags = "".join(letter for flag, letter in ((re.I, "i"), (re.S, "s"), (re.M, "m")) if real.flags & flag)
        self.text = f"(?{flags}:{self._sequence(_without_idle_boundaries(list(tree)) if searches_all else tree)})"

    def _sequence(self, items: Any, is_optional: bool = False) -> str:
        return "".join(self._item(str(kind), value, is_optional) for kind, value in items)

    def _item(self, kind: str, value: Any, is_optional: bool) -> str:
        if kind in ("LITERAL", "NOT_LITERAL"):
            return quoted(chr(value)) if kind == "LITERAL" else f"[^{quoted(chr(value))}]"
        if kind == "ANY":
            return "."
        if kind == "IN":
            return self._class([(str(part), member) for part, member in value])
        if kind == "BRANCH":
            return f"(?:{'|'.join(self._sequence(option, True) for option in value[1])})"
        if kind == "SUBPATTERN" and not value[1] and not value[2]:
            if is_optional and value[0]:
                self.optional.add(value[0])
            return f"({'' if value[0] else '?:'}{self._sequence(value[3], is_optional)})"
        if kind in ("MAX_REPEAT", "MIN_REPEAT"):
            return self._repeat(value[0], value[1], value[2], is_optional) + "?" * (kind == "MIN_REPEAT")
        if kind == "AT":
            return self._anchor(str(value))
        raise NotImplementedError(f"a graph takes {_LIMITS}")

    def _repeat(self, least: int, most: int, body: Any, is_optional: bool) -> str:
        is_endless = most == _PARSER.MAXREPEAT
        if (most > 1 and not body.getwidth()[0]) or (least if is_endless else most) > _MOST_REPEATS:
            raise NotImplementedError("repeating a part of a pattern that can match nothing, or so many times")
        inner = self._sequence(body, is_optional or not least)
        inner = inner if len(body) == 1 and not str(body[0][0]).endswith("REPEAT") else f"(?:{inner})"
        count = f"{{{least},{'' if is_endless else most}}}"
        return inner + {"{0,}": "*", "{1,}": "+", "{0,1}": "?"}.get(count, count)

    def _anchor(self, name: str) -> str:
        if name.endswith("BOUNDARY"):
            if not self.is_ascii:
                self.unlike[r"[^[:ascii:]\P{L}]|[^[:ascii:]\P{N}]"] = r"\b needs ASCII words"
            return r"\B" if "NON" in name else r"\b"
        if name == "AT_END" and not self.real.flags & re.MULTILINE:
            self.unlike[r"\n\z"] = "`$` needs text that does not end in a line feed; strip it"
        return {"AT_BEGINNING": "^", "AT_BEGINNING_STRING": r"\A", "AT_END": "$", "AT_END_STRING": r"\z"}[name]

    def _class(self, members: list[tuple[str, Any]]) -> str:
        is_negated, inside, outsides = members[0][0] == "NEGATE", "", []
        categories = {"DIGIT": r"\p{Nd}", "SPACE": spaces(True), "WORD": _WORD}
        categories = {"DIGIT": r"\d", "SPACE": spaces(False), "WORD": r"\w"} if self.is_ascii else categories
        for kind, value in members[is_negated:]:
            if kind != "CATEGORY":
                inside += "-".join(quoted(chr(end)) for end in (value if kind == "RANGE" else [value]))
            elif "_NOT_" in str(value):
                outsides.append(f"[^{categories[str(value).rpartition('_')[2]]}]")
            else:
                inside += categories[str(value).rpartition("_")[2]]
        if is_negated and outsides:
            raise NotImplementedError(r"\W, \D or \S inside a negated class")
        options = [*outsides, *([f"[{'^' * is_negated}{inside}]"] if inside else [])]
        return options[0] if len(options) == 1 else f"(?:{'|'.join(options)})"

    def subject(self, text: object) -> Any:
        """The text, checked to be of those on which RE2 agrees."""
        text = like(to_ir(text), text, self.real.pattern)
        if isinstance(self.real.pattern, bytes) or not is_str(text):
            require(matches(text, "[[:ascii:]]*"), "a graph only matches bytes that are ASCII", NotImplementedError)
        for unlike, reason in self.unlike.items():
            agrees = ~to_ir(matches(text, rf"\C*({unlike})\C*"))
            require(agrees, f"a graph cannot match this text: {reason}", NotImplementedError)
        return text

    def number(self, group: Any) -> int:
        number = self.real.groupindex.get(group, group)
        if not isinstance(number, int) or not 0 <= number <= self.real.groups:
            raise IndexError("no such group")
        return number


def _without_idle_boundaries(items: list[Any]) -> list[Any]:
    r"""Going from match to match, `\b\w+\b` finds what `\w+` does, and that works on any script."""
    word, boundary = list(_PARSER.parse(r"\w")), _PARSER.parse(r"\b")[0]
    inner = items[1:-1]
    if not inner or items[0] != boundary or items[-1] != boundary or str(inner[-1][0]) != "MAX_REPEAT":
        return items
    _, most, body = inner[-1][1]
    is_idle = most == _PARSER.MAXREPEAT and list(body) == word and all([item] == word for item in inner[:-1])
    return inner if is_idle else items


@dataclass(frozen=True, eq=False)
class Match(Model):
    _text: Any
    _real: re.Pattern[Any]
    _before: str  # the patterns for what may come before and after it
    _after: str

    stands_for = re.Match

    def _part(self, number: int) -> Any:
        pattern = _Pattern(self._real)
        found = substituted(self._text, rf"^{self._before}({pattern.text}){self._after}$", f"\\{number + 1}")
        if number not in pattern.optional:
            return found
        if not pattern.widths[number]:
            raise NotImplementedError("a group that can be both empty and absent")
        return cond(found, lambda: found, lambda: None)

    def group(self, *groups: Static) -> Any:
        found = tuple(self._part(_Pattern(self._real).number(group)) for group in groups or (0,))
        return found if len(found) > 1 else found[0]

    __getitem__ = group

    def groups(self) -> tuple[Any, ...]:
        return tuple(map(self._part, range(1, self._real.groups + 1)))

    def groupdict(self) -> dict[str, Any]:
        return {name: self._part(number) for name, number in self._real.groupindex.items()}

    def start(self) -> Any:
        return length(substituted(self._text, rf"^({self._before}){_Pattern(self._real).text}\C*$", r"\1"))

    def end(self) -> Any:
        return self.start() + length(self._part(0))

    def __bool__(self) -> bool:
        return True


def _regex_rule(name: str) -> Callable[[Callable[..., Any]], None]:
    """For the method of a compiled pattern, and the module's function of that name."""

    def declare(lowering: Callable[..., Any]) -> None:
        def of_module(pattern: Static, *args: object, flags: Static = 0, **kwargs: object) -> Any:
            most = lowering.__code__.co_argcount - 1
            return lowering(re.compile(pattern, static(args[most]) if args[most:] else flags), *args[:most], **kwargs)

        rule(getattr(re.Pattern, name), limits=_LIMITS)(lowering)
        rule(getattr(re, name), limits=_LIMITS)(of_module)

    return declare


def _match_rule(name: str, before: str, after: str) -> None:
    @_regex_rule(name)
    def find(self: Static, string: object) -> object:
        pattern = _Pattern(self)
        text = pattern.subject(string)
        return cond(
            matches(text, before + pattern.text + after), lambda: Match(text, self, before, after), lambda: None
        )


_match_rule("search", "(?s:.*?)", r"\C*")
_match_rule("match", "", r"\C*")
_match_rule("fullmatch", "", "")


def _marked(real: re.Pattern[Any], string: object, groups: range) -> tuple[Any, Any]:
    """What lies between the matches, with these groups of each match in between, as a vector; and the text."""
    pattern = _Pattern(real, searches_all=True)
    text, rewrite = pattern.subject(string), b"".join(MARK + b"\\%d" % group for group in groups) + MARK
    return pieces_of(substituted(text, pattern.text, rewrite, everywhere=True), MARK), text


@_regex_rule("findall")
def findall(self: Static, string: object) -> object:
    groups = range(1, self.groups + 1) or range(1)
    pieces, text = _marked(self, string, groups)

    def found(position: Any) -> Any:
        places = (ops.clamped(position * (len(groups) + 1) + k + 1, pieces.shape[0]) for k in range(len(groups)))
        parts = tuple(like(ops.take(pieces, place), text) for place in places)
        return parts if len(parts) > 1 else parts[0]

    return lists.tabulated(to_size(ops.floor_divide(pieces.shape[0], len(groups) + 1)), found)


@_regex_rule("split")
def split(self: Static, string: object, maxsplit: Static = 0) -> Any:
    if maxsplit or _Pattern(self).optional:
        raise NotImplementedError("re.split with `maxsplit`, or with a group that can be absent")
    return as_list(*_marked(self, string, range(1, self.groups + 1)))


@_regex_rule("sub")
def sub(self: Static, repl: object, string: object, count: Static = 0) -> object:
    if count not in (0, 1) or not isinstance(repl, (str, bytes)):
        raise NotImplementedError("re.sub takes a constant replacement, and a count of 1 or none")
    pattern = _Pattern(self, searches_all=not count)

    def rewritten(escape: re.Match[str]) -> str:
        if group := escape["name"] or escape["digit"]:
            return f"\\{pattern.number(int(group) if group.isdecimal() else group)}"
        if escape["letter"] not in _ESCAPES:
            raise NotImplementedError(f"the escape {escape[0]} in a replacement")
        return _ESCAPES[escape["letter"]]

    rewrite = re.sub(r"\\(?:g<(?P<name>\w+)>|(?P<digit>[1-9])(?!\d)|(?P<letter>.?))", rewritten, constant_text(repl))
    return substituted(pattern.subject(string), pattern.text, rewrite, everywhere=not count)
