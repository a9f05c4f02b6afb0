"""Makes one function of the copies that several calls gave. The few literals in which they differ become parameters.

That cannot change what the code does: each call then passes the very literal that its own copy held.
"""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Hashable, Iterator, Sequence

from np2tf.emit.code import (
    Compound,
    Expression,
    Form,
    Function,
    Invocation,
    Literal,
    Outlined,
    Precedence,
    Variable,
    add_parameters,
    walk,
    walk_function,
)

FIRST_DRAW = "first_draw"  # the hint of the numbers that tell draws apart; a function's copies differ by an offset
_MOST_PARAMETERS = 4
_PLUS = Form(("", " + ", ""), (Precedence.SUM, Precedence.PRODUCT), Precedence.SUM)
_LINE = re.compile(r"(.*, line )(\d+)\)", re.S)

_Column = tuple[str, ...]  # the text of one literal in each copy


def invocations(function: Function) -> list[Invocation]:
    return [part for part in walk_function(function) if isinstance(part, Invocation)]


def merge_copies(entry_points: Sequence[Function]) -> None:
    """Edit the calls in place. Each has a callee of its own to begin with, and the innermost are merged first."""
    levels: list[list[Invocation]] = []

    def height(function: Function) -> int:
        heights = [(height(call.callee.function), call) for call in invocations(function)]
        for level, call in heights:
            levels.extend([] for _ in range(level + 1 - len(levels)))
            levels[level].append(call)
        return max((level + 1 for level, _ in heights), default=0)

    for entry_point in entry_points:
        height(entry_point)
    for calls in levels:
        alike: dict[Hashable, list[Invocation]] = {}
        for call in calls:
            alike.setdefault((_skeleton(call.callee), call.callee.suffix), []).append(call)
        for copies in alike.values():
            if len(copies) > 1 and not copies[0].callee.jit:  # XLA would be given a table as a tensor
                _lift_literals(copies)
        equal: dict[Hashable, Outlined] = {}
        for call in calls:
            _redirect(call, equal.setdefault((_skeleton(call.callee), _literals(call.callee.function)), call.callee))


def _redirect(call: Invocation, callee: Outlined) -> None:
    call.keywords = dict(zip(callee.function.params[len(call.arguments) :], call.keywords.values()))
    _share(call, callee)


def _share(call: Invocation, callee: Outlined) -> None:
    callee.may_be_graph &= call.callee.may_be_graph  # one trace cannot serve both under XLA and outside it
    call.callee = callee


def _skeleton(outlined: Outlined) -> Hashable:
    """The same for two functions that differ only in their literals, and in the names of their variables."""
    numbers: dict[Variable, int] = {}

    def number(variable: Variable) -> int:
        return numbers.setdefault(variable, len(numbers))

    def tokens(function: Function) -> Iterator[Hashable]:
        yield tuple(map(number, function.params)), len(function.statements)
        for line in function.lines:
            yield tuple(map(number, line.targets))
            for part in walk(line.value):
                if isinstance(part, Function):
                    yield from tokens(part)
                elif isinstance(part, Invocation):
                    yield part.callee
                else:
                    yield number(part) if isinstance(part, Variable) else getattr(part, "form", None)

    return outlined.function.hint, outlined.is_library, outlined.jit, *tokens(outlined.function)


def _literals(function: Function) -> _Column:
    return tuple(part.text for part in walk_function(function) if isinstance(part, Literal))


def _lift_literals(copies: Sequence[Invocation]) -> None:
    function = copies[0].callee.function
    hints = [part.hint for part in walk_function(function) if isinstance(part, Literal)]
    columns = list(zip(*(_literals(copy.callee.function) for copy in copies)))
    lifter = _Lifter()
    changes = iter([lifter.lifted(column, hint) for column, hint in zip(columns, hints)])
    if len(lifter.parameters) > _MOST_PARAMETERS:
        return
    add_parameters(function, list(lifter.parameters.values()), lambda _: next(changes))
    for position, copy in enumerate(copies):
        _share(copy, copies[0].callee)
        copy.keywords = {
            param: Literal(column[position], param.hints[0]) for column, param in lifter.parameters.items()
        }


class _Lifter:
    def __init__(self) -> None:
        self.parameters: dict[_Column, Variable] = {}

    def lifted(self, column: _Column, hint: str) -> Expression:
        if len(set(column)) == 1:
            return Literal(column[0], hint)
        if hint == FIRST_DRAW and all(map(str.isdigit, column)):
            for known, parameter in self.parameters.items():
                if parameter.hints[0] == FIRST_DRAW and all(map(str.isdigit, known)):
                    offsets = {int(text) - int(first) for text, first in zip(column, known)}
                    if len(offsets) == 1 and (offset := offsets.pop()) > 0:
                        return Compound(_PLUS, (parameter, Literal(str(offset))))
        return self._with_line(column) or self._parameter(column, hint)

    def _with_line(self, column: _Column) -> Expression | None:
        """A message that differs only in the line that it names."""
        if not os.path.commonprefix(column).startswith(("'", '"')):
            return None
        matches = [match for text in column if (match := _LINE.fullmatch(ast.literal_eval(text)))]
        if len(matches) < len(column) or len({match[1] for match in matches}) > 1:
            return None
        head = repr(matches[0][1].replace("{", "{{").replace("}", "}}"))
        line = self._parameter(tuple(match[2] for match in matches), "line")
        return Compound(Form((f"f{head[:-1]}{{", f"}}){head[-1]}"), (Precedence.ATOM,)), (line,))

    def _parameter(self, column: _Column, hint: str) -> Variable:
        return self.parameters.setdefault(column, Variable([hint, f"other_{hint}"], kept=True))
