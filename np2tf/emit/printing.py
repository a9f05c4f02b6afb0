"""Names the variables of a function and prints its lines."""

from __future__ import annotations

import builtins
import itertools
from collections.abc import Iterator, Mapping, Sequence

from np2tf.emit.code import (
    Compound,
    Expression,
    Function,
    Invocation,
    Literal,
    Outlined,
    Statement,
    Variable,
    is_tuple,
    nested_functions,
    precedence,
    reads,
    walk,
)
from np2tf.emit.templates import Aliases
from np2tf.emit.text import best_name, comment_lines, identifier
from np2tf.emit.tidy import LINE_LENGTH
from np2tf.errors import Code, ConversionError

_BUILTINS = frozenset(vars(builtins))
_DEEPEST = 96  # Python allows 100 levels of indentation


def indented(lines: Sequence[str]) -> list[str]:
    if any(line.startswith("    " * _DEEPEST) for line in lines):
        message = f"branches and loops on run-time values are nested more than {_DEEPEST} deep"
        raise ConversionError(Code.LIMIT, message, "choose among the cases by one index, or split the function up")
    return [line and f"    {line}" for line in lines]


class _Names:
    """The names in one Python scope. A name is used again once its variable has been read for the last time."""

    def __init__(self, reserved: frozenset[str], last_use: Mapping[Variable, int]) -> None:
        self.reserved, self.last_use = reserved, last_use
        self.busy_until: dict[str, int] = {}
        self.line = -1

    def __contains__(self, name: object) -> bool:
        return name in self.reserved or self.busy_until.get(str(name), -2) > self.line

    def take(self, hints: Sequence[str], until: int) -> str:
        name = best_name((f"{name}_" if name in _BUILTINS else name for name in map(identifier, hints)), self)
        self.busy_until[name] = until
        return name


class Printer:
    """Prints one top-level function, with those nested in it."""

    def __init__(
        self, aliases: Aliases, callees: Mapping[Outlined, tuple[str, Printer]], comments: bool = True
    ) -> None:
        """`callees` has the name of each function that is called, and the printer that named its parameters."""
        self.names: dict[Variable | Function, str] = {}
        self._aliases, self._callees, self._has_comments = aliases, callees, comments
        self._commented: set[object] = set()
        self._depth = 0

    def parameters(self, function: Function) -> str:
        """Valid after `body`."""
        return ", ".join(self.names[param] for param in function.params)

    def body(self, function: Function) -> list[str]:
        names = self._scope(function)
        lines: list[str] = []
        checks: list[Statement] = []
        self._depth += 1
        for number, statement in enumerate(function.lines):
            if statement.is_check:
                checks.append(statement)
                continue
            lines += self._guarded(checks, statement, number, names, statement is function.result)
            checks = []
        self._depth -= 1
        return [line for line, before in zip(lines, ["", *lines]) if line or before]

    def _scope(self, function: Function) -> _Names:
        last_use = {v: number for number, line in enumerate(function.lines) for v in reads(line.value)}
        names = _Names(frozenset([*self._aliases, *(self.names[v] for v in function.free)]), last_use)
        for param in sorted(function.params, key=lambda param: not param.kept):
            if param in self.names:
                names.busy_until[self.names[param]] = last_use.get(param, 0)
            else:
                self.names[param] = names.take(param.hints, last_use.get(param, 0))
        return names

    def _guarded(self, checks: list[Statement], line: Statement, number: int, names: _Names, last: bool) -> list[str]:
        """A statement and the checks before it. In a graph, only `with` makes them run first."""
        names.line = number - len(checks) - 1
        before: list[str] = []
        tests = []
        for check in checks:
            before += [*self._comments(check), *self._definitions(check.value, names, number)]
            tests.append(self._text(check.value))
            if not line.can_fail:
                before.append(tests.pop())
        before += [*self._comments(line), *self._definitions(line.value, names, number)]
        text = self._text(line.value)[1:-1] if is_tuple(line.value) else self._text(line.value)
        names.line = number
        if last:
            text = f"return {text}"
        elif any(target in names.last_use for target in line.targets):
            for target in sorted(line.targets, key=lambda target: not target.kept):
                used = target in names.last_use
                self.names[target] = names.take(target.hints, names.last_use[target]) if used else "_"
            text = f"{', '.join(self.names[target] for target in line.targets)} = {text}"
        lines = self._with_notes(text, line.value, self._depth + bool(tests))
        return [*before, f"with {', '.join(tests)}:", *indented(lines)] if tests else [*before, *lines]

    def _with_notes(self, text: str, value: Expression, depth: int) -> list[str]:
        notes = comment_lines("; ".join(dict.fromkeys(_notes(value)))) if self._has_comments else []
        fits = len(notes) == 1 and 4 * depth + len(text) + 2 + len(notes[0]) <= LINE_LENGTH
        return [f"{text}  {notes[0]}"] if fits else [*notes, text]

    def _comments(self, statement: Statement) -> Iterator[str]:
        for origin in statement.origins if self._has_comments else ():
            if origin.comments and (key := (origin.span, origin.comments)) not in self._commented:
                self._commented.add(key)
                yield from itertools.chain.from_iterable(map(comment_lines, origin.comments))
        for function in nested_functions(statement.value):
            if function.is_lambda:
                yield from self._comments(function.result)

    def _definitions(self, value: Expression, names: _Names, until: int) -> Iterator[str]:
        for function in nested_functions(value):
            if not function.is_lambda:
                self.names[function] = names.take([function.hint, f"inner_{function.hint}"], until)
                body = self.body(function)
                yield from ["", f"def {self.names[function]}({self.parameters(function)}):", *indented(body), ""]

    def _text(self, value: Expression, needed: int = 0) -> str:
        if isinstance(value, Compound):
            parts = map(self._text, value.parts, value.form.needs)
            text = "".join(itertools.chain(*zip(value.form.pieces, parts), value.form.pieces[-1:]))
        elif isinstance(value, Literal):
            text = value.text
        elif isinstance(value, Invocation):
            name, callee = self._callees[value.callee]
            keywords = (f"{callee.names[param]}={self._text(part)}" for param, part in value.keywords.items())
            text = f"{name}({', '.join([*map(self._text, value.arguments), *keywords])})"
        elif isinstance(value, Function) and value.is_lambda:
            self._scope(value)
            text = f"{f'lambda {self.parameters(value)}'.rstrip()}: {self._text(value.result.value)}"
        else:
            text = self.names[value]
        return f"({text})" if precedence(value) < needed else text


def _notes(value: Expression) -> Iterator[str]:
    for part in walk(value):
        if isinstance(part, Invocation) and part.note:
            yield part.note
        elif isinstance(part, Function) and part.is_lambda:
            yield from _notes(part.result.value)
