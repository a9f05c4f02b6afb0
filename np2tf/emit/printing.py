"""Names the variables of a function and prints its lines."""

from __future__ import annotations

import ast
import builtins
import itertools
from collections.abc import Iterator, Mapping, Sequence

from np2tf.emit.code import Function, Statement, Symbols, Variable
from np2tf.emit.module import Module
from np2tf.emit.text import comment_lines, free_name, identifier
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

    def take(self, hint: str, until: int) -> str:
        wanted = identifier(hint)
        name = free_name(f"{wanted}_" if wanted in _BUILTINS else wanted, self)
        self.busy_until[name] = until
        return name


class Printer:
    """Prints one module-level function, with those nested in it."""

    def __init__(self, module: Module, symbols: Symbols, fixed: Mapping[Variable, str] | None = None) -> None:
        self.module, self.symbols = module, symbols
        self.names: dict[Variable | Function, str] = dict((fixed or {}).items())
        self._commented: set[object] = set()

    def parameters(self, function: Function) -> str:
        """Valid after `body`."""
        return ", ".join(self.names[param] for param in function.params)

    def body(self, function: Function) -> list[str]:
        names = self._scope(function)
        lines: list[str] = []
        checks: list[Statement] = []
        for number, statement in enumerate(function.lines):
            if statement.is_check:
                checks.append(statement)
                continue
            lines += self._guarded(checks, statement, number, names, statement is function.result)
            checks = []
        return lines if lines[0] else lines[1:]

    def _scope(self, function: Function) -> _Names:
        last_use = {v: number for number, line in enumerate(function.lines) for v in self.symbols.read(line.text)}
        names = _Names(frozenset([*self.module.aliases.values(), *(self.names[v] for v in function.free)]), last_use)
        for param in function.params:
            if param in self.names:
                names.busy_until[self.names[param]] = last_use.get(param, 0)
            else:
                self.names[param] = names.take(param.hint, last_use.get(param, 0))
        return names

    def _guarded(self, checks: list[Statement], line: Statement, number: int, names: _Names, last: bool) -> list[str]:
        """A statement and the checks before it. In a graph, only `with` makes them run first."""
        names.line = number - len(checks) - 1
        before: list[str] = []
        tests = []
        for check in checks:
            before += [*self._comments(check), *self._definitions(check.text, names, number)]
            tests.append(self._expression(check.text))
            if not line.can_fail:
                before.append(tests.pop())
        before += [*self._comments(line), *self._definitions(line.text, names, number)]
        text = self._expression(line.text)
        names.line = number
        if last:
            text = f"return {text}"
        elif any(target in names.last_use for target in line.targets):
            for target in line.targets:
                used = target in names.last_use
                self.names[target] = names.take(target.hint, names.last_use[target]) if used else "_"
            text = f"{', '.join(self.names[target] for target in line.targets)} = {text}"
        return [*before, f"with {', '.join(tests)}:", f"    {text}"] if tests else [*before, text]

    def _comments(self, statement: Statement) -> Iterator[str]:
        for origin in statement.origins:
            if origin.comments and (key := (origin.span, origin.comments)) not in self._commented:
                self._commented.add(key)
                yield from itertools.chain.from_iterable(map(comment_lines, origin.comments))
        for function in self.symbols.functions(statement.text):
            if function.is_lambda:
                yield from self._comments(function.result)

    def _definitions(self, text: str, names: _Names, until: int) -> Iterator[str]:
        for function in self.symbols.functions(text):
            if not function.is_lambda:
                self.names[function] = names.take(function.hint, until + 1)
                body = self.body(function)
                yield from ["", f"def {self.names[function]}({self.parameters(function)}):", *indented(body), ""]

    def _spelled(self, symbol: Variable | Function) -> str:
        if isinstance(symbol, Variable) or not symbol.is_lambda:
            return self.names[symbol]
        self._scope(symbol)
        return f"(lambda {self.parameters(symbol)}: {self._substituted(symbol.result.text)})"

    def _substituted(self, text: str) -> str:
        return self.symbols.substituted(self.module.aliased(text), self._spelled)

    def _expression(self, text: str) -> str:
        """With only the brackets that it needs."""
        tree = ast.parse(self._substituted(text), mode="eval").body
        return ast.unparse(tree)[1:-1] if isinstance(tree, ast.Tuple) and len(tree.elts) > 1 else ast.unparse(tree)
