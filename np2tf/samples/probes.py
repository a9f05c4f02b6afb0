"""A function's code, compiled again so that it reports its calls and statements."""

from __future__ import annotations

import ast
import functools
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


def _source_of(function: types.FunctionType) -> str:
    return "".join(linecache.getlines(function.__code__.co_filename, function.__globals__)).removeprefix("\ufeff")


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
    code = function.__code__

    def likeness(pair: tuple[types.CodeType, types.CodeType]) -> tuple[bool, ...]:
        return pair[0].co_freevars == code.co_freevars, pair[0].co_names == code.co_names, pair[0] == code

    namesakes = (
        [each for each in codes if (each.co_name, each.co_firstlineno) == (code.co_name, code.co_firstlineno)]
        for codes in _compiled_both_ways(code.co_filename, _source_of(function))
    )
    plain, with_probes = namesakes
    return max(zip(plain, with_probes), key=likeness)[1]  # several lambdas may share a line


@functools.lru_cache(16)
def _compiled_both_ways(file: str, source: str) -> list[list[types.CodeType]]:
    """Plain, and with probes. A whole file is compiled, so that a function gets the same closure and private names."""
    trees = ast.parse(source, file), ast.fix_missing_locations(_Probing(file).visit(ast.parse(source, file)))
    return [list(codes_in(compile(x, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True))) for x in trees]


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
