"""A function's code, compiled again so that it reports its calls and statements."""

from __future__ import annotations

import ast
import linecache
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from np2tf.errors import Span
from np2tf.state import codes_in, with_constant

_PLACEHOLDER = "<np2tf probe>"
READ_THEIR_CALLER = {"super", "locals", "globals", "vars", "dir", "eval", "exec"}

Position = tuple[str, int, int]  # a file, a line and a column


class Probe(Protocol):
    def call(self, end: Position, function: Any) -> Callable[..., Any]:
        """What to call in place of `function`."""

    def statement(self, start: Position) -> None: ...


def start_of(span: Span) -> Position:
    return span.file, span.line, span.column


def end_of(span: Span) -> Position:
    """Calls are told apart by their ends, since those in a chain of methods all start together."""
    return span.file, span.end_line, span.end_column


def position(file: str, line: int, offset: int) -> Position:
    """`ast` counts bytes, where a Span counts characters."""
    return file, line, len(linecache.getline(file, line).encode()[:offset].decode())


def syntax_of(function: types.FunctionType) -> ast.Module:
    file = function.__code__.co_filename
    return ast.parse("".join(linecache.getlines(file, function.__globals__)).removeprefix("\ufeff"), file)


@contextmanager
def probed(functions: Iterable[types.FunctionType], probe: Probe) -> Iterator[None]:
    originals = {function: function.__code__ for function in functions}
    try:
        for function in originals:
            function.__code__ = with_constant(_probed_code(function), _PLACEHOLDER, probe)
        yield
    finally:
        for function, code in originals.items():
            function.__code__ = code


def _probed_code(function: types.FunctionType) -> types.CodeType:
    """The whole file is compiled, though not run, so that the function gets the same closure and private names."""
    code, tree = function.__code__, syntax_of(function)

    def namesakes(module: ast.Module) -> list[types.CodeType]:
        found = codes_in(compile(module, code.co_filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True))
        return [each for each in found if (each.co_name, each.co_firstlineno) == (code.co_name, code.co_firstlineno)]

    def likeness(other: types.CodeType) -> tuple[bool, ...]:
        return other.co_freevars == code.co_freevars, other.co_names == code.co_names, other == code

    plain = namesakes(tree)
    place = max(range(len(plain)), key=lambda k: likeness(plain[k]))  # several lambdas may share a line
    return namesakes(ast.fix_missing_locations(_Probing(code.co_filename).visit(tree)))[place]


class _Probing(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self.file = file

    def _report(self, method: str, where: Position, *more: ast.expr) -> ast.Call:
        return ast.Call(ast.Attribute(ast.Constant(_PLACEHOLDER), method, ast.Load()), [ast.Constant(where), *more], [])  # type: ignore[arg-type]

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        if getattr(node.func, "id", None) not in READ_THEIR_CALLER:
            end = position(self.file, node.end_lineno or 0, node.end_col_offset or 0)
            node.func = ast.copy_location(self._report("call", end, node.func), node)
        return node

    def visit(self, node: ast.AST) -> Any:
        node = super().visit(node)
        if not isinstance(node, ast.stmt) or getattr(node, "module", None) == "__future__":
            return node
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):  # a docstring must come first
            return node
        report = self._report("statement", position(self.file, node.lineno, node.col_offset))
        return [ast.copy_location(ast.Expr(report), node), node]
