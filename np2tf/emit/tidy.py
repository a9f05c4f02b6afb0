"""Drops statements that nothing needs, and writes what is used once where it is used."""

from __future__ import annotations

import math
from collections import Counter

from np2tf.emit.code import (
    Compound,
    Expression,
    Function,
    Invocation,
    Literal,
    Statement,
    Variable,
    is_tuple,
    reads,
    replaced,
    tupled,
    walk,
)

LINE_LENGTH = 120
_SHORT_EXPRESSION = 24  # characters; never worth a temporary
_LONGEST_LAMBDA = 96


def tidy(function: Function, depth: int) -> None:
    """Edit the function, whose body is `depth` levels in. Those nested in it must have been tidied already."""
    room = LINE_LENGTH - 4 * min(depth, 8)
    _inline(function, _drop_dead(function), room)
    _pair_assignments(function, room)
    _return_directly(function)
    own = {*function.params, *(target for statement in function.statements for target in statement.targets)}
    read = dict.fromkeys(variable for line in function.lines for variable in reads(line.value))
    function.free = [variable for variable in read if variable not in own]
    function.is_lambda = not function.statements and _width(function.result.value) <= _LONGEST_LAMBDA


def _drop_dead(function: Function) -> Counter[Variable]:
    uses = Counter(reads(function.result.value))
    needed = []
    for statement in reversed(function.statements):
        if statement.effect or any(uses[target] for target in statement.targets):
            needed.append(statement)
            uses.update(reads(statement.value))
    function.statements = needed[::-1]
    return uses


def _width(expression: Expression, of_definition: float = math.inf) -> float:
    """About how long the expression will be. One that needs a `def` above it is best left alone."""
    total: float = 0
    for part in walk(expression):
        if isinstance(part, Compound):
            total += sum(map(len, part.form.pieces))
        elif isinstance(part, Literal):
            total += len(part.text)
        elif isinstance(part, Variable):
            total += len(part.hints[0]) + 1
        elif isinstance(part, Invocation):
            total += len(part.callee.function.hint) + len(part.callee.suffix) + 2 * len(part.arguments) + 1
        else:
            total += len("lambda: ") + _width(part.result.value) if part.is_lambda else of_definition
    return total


def _line_width(statement: Statement) -> float:
    lead = sum(len(target.hints[0]) + 3 for target in statement.targets) or len("return ")
    return lead + _width(statement.value, len("if_false"))


def _inline(function: Function, uses: Counter[Variable], room: int) -> None:
    """Work never moves into a nested function, since only direct mentions are replaced."""
    single: dict[Variable, Statement] = {}
    absorbed: set[Statement] = set()
    for user in function.lines:
        found = [single[part] for part in walk(user.value) if isinstance(part, Variable) and part in single]
        width = _line_width(user) if found else 0
        chosen: dict[object, Expression] = {}
        for added, source in sorted(((_width(each.value), each) for each in found), key=lambda pair: pair[0]):
            target = source.targets[0]
            longer = width + added - _width(target)
            is_returned = user is function.result and user.value is target and source is function.statements[-1]
            fits = longer <= room or (added <= _SHORT_EXPRESSION and width > room)
            if is_returned or (fits and not target.kept):
                chosen[target], width = source.value, longer
                user.effect, user.can_fail = user.effect or source.effect, user.can_fail or source.can_fail
                absorbed.add(source)
        if chosen:
            user.value = replaced(user.value, lambda leaf: chosen.get(leaf, leaf))  # noqa: B023
        if len(user.targets) == 1 and uses[user.targets[0]] == 1:
            single[user.targets[0]] = user
    for statement, following in zip(function.statements, function.lines[1:]):
        if statement in absorbed:  # its comments keep their place
            following.origins = [*statement.origins, *following.origins]
    function.statements = [statement for statement in function.statements if statement not in absorbed]


def _return_directly(function: Function) -> None:
    """`a, b = f()` and then `return a, b`."""
    targets = function.statements[-1].targets if function.statements else []
    if len(targets) > 1 and function.result.value == tupled(targets):
        function.statements[-1].origins += function.result.origins
        function.result = function.statements.pop()


def _pair_assignments(function: Function, room: int) -> None:
    """What the user assigned in one statement, as in `top, left = ...`, is one statement again."""
    statements: list[Statement] = []
    for statement in function.statements:
        last = statements[-1] if statements else None
        if last and _are_parallel(last, statement) and _line_width(last) + _line_width(statement) <= room:
            values = last.value.parts if isinstance(last.value, Compound) and last.targets[1:] else [last.value]
            last.value = tupled([*values, statement.value])
            last.targets += statement.targets
            last.origins += statement.origins
            last.can_fail |= statement.can_fail
        else:
            statements.append(statement)
    function.statements = statements


def _are_parallel(first: Statement, second: Statement) -> bool:
    targets = [*first.targets, *second.targets]
    if not (first.targets and len(second.targets) == 1 and all(target.kept for target in targets)):
        return False
    spans = [statement.origins[-1].span if statement.origins else None for statement in (first, second)]
    is_spread = len(first.targets) == 1 or is_tuple(first.value)
    is_plain = math.isfinite(_width(first.value) + _width(second.value))
    independent = set(first.targets).isdisjoint(reads(second.value))
    return spans[0] is not None and spans[0] == spans[1] and is_spread and is_plain and independent
