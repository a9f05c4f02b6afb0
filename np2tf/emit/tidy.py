"""Drops statements that nothing needs, and writes what is used once where it is used."""

from __future__ import annotations

from collections import Counter

from np2tf.emit.code import Function, Statement, Symbols, Variable, tupled

_LONGEST_EXPRESSION = 110  # characters; past this a temporary reads better
_SHORT_EXPRESSION = 32  # never worth a temporary
_LONGEST_LAMBDA = 100


def tidy(function: Function, symbols: Symbols) -> None:
    """Edit the function in place. Those nested in it must have been tidied already."""
    uses = _drop_dead(function, symbols)
    _inline(function, symbols, uses)
    own = {*function.params, *(target for statement in function.statements for target in statement.targets)}
    read = dict.fromkeys(variable for line in function.lines for variable in symbols.read(line.text))
    function.free = [variable for variable in read if variable not in own]
    function.is_lambda = not function.statements and _width(function.result.text, symbols) <= _LONGEST_LAMBDA


def _drop_dead(function: Function, symbols: Symbols) -> Counter[Variable]:
    uses = Counter(symbols.read(function.result.text))
    needed = []
    for statement in reversed(function.statements):
        if statement.effect or any(uses[target] for target in statement.targets):
            needed.append(statement)
            uses.update(symbols.read(statement.text))
    function.statements = needed[::-1]
    return uses


def _width(text: str, symbols: Symbols) -> float:
    """About how long the expression will be. One that needs a `def` above it is best left alone."""
    nested = symbols.functions(text)
    if not all(function.is_lambda for function in nested):
        return float("inf")
    return len(text) + sum(_width(function.result.text, symbols) for function in nested)


def _inline(function: Function, symbols: Symbols, uses: Counter[Variable]) -> None:
    """Work never moves into a nested function, since only direct mentions are replaced."""
    single: dict[Variable | Function, Statement] = {}
    absorbed: set[Statement] = set()
    for user in function.lines:
        width = min(_width(user.text, symbols), len(user.text) + _SHORT_EXPRESSION * 2)
        found = [single[symbol] for symbol in symbols.mentioned(user.text) if symbol in single]
        for source in sorted(found, key=lambda statement: len(statement.text)):
            target, added = source.targets[0], _width(source.text, symbols)
            is_returned = user is function.result and user.text == target.token and source is function.statements[-1]
            if is_returned or (
                not target.kept and (added <= _SHORT_EXPRESSION or width + added <= _LONGEST_EXPRESSION)
            ):
                user.text = user.text.replace(target.token, f"({source.text})")
                user.effect, user.can_fail = user.effect or source.effect, user.can_fail or source.can_fail
                width += added
                absorbed.add(source)
        if len(user.targets) == 1 and uses[user.targets[0]] == 1:
            single[user.targets[0]] = user
    for statement, following in zip(function.statements, function.lines[1:]):
        if statement in absorbed:  # its comments keep their place
            following.origins = [*statement.origins, *following.origins]
    function.statements = [statement for statement in function.statements if statement not in absorbed]
    _return_directly(function)


def _return_directly(function: Function) -> None:
    """`a, b = f()` and then `return a, b`."""
    targets = function.statements[-1].targets if function.statements else []
    if len(targets) > 1 and function.result.text == tupled([target.token for target in targets]):
        function.statements[-1].origins += function.result.origins
        function.result = function.statements.pop()
