"""From a live function to its syntax tree."""

from __future__ import annotations
import __future__

import ast
import dis
import functools
import linecache
import types
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from np2tf.errors import Code, ConversionError, Span
from np2tf.frontend.scopes import Function, Scope

_FUTURES = __future__.annotations.compiler_flag
_TELLING = ("BINARY", "COMPARE", "UNARY", "INPLACE", "CONTAINS", "IS_OP", "LOAD_CONST", "LOAD_SMALL_INT")


@dataclass(eq=False)
class Unit:
    """One top-level statement of a file. Only those that are reached get parsed, since scripts can be long."""

    file: str
    offset: int
    module: cst.Module
    positions: Mapping[cst.CSTNode, CodeRange]
    definitions: dict[cst.CSTNode, Definition] = field(default_factory=dict)

    def span(self, node: cst.CSTNode) -> Span:
        start, end = self.positions[node].start, self.positions[node].end
        return Span(self.file, start.line + self.offset, start.column, end.line + self.offset, end.column)

    def definition(self, node: Function, class_name: str) -> Definition:
        if node not in self.definitions:
            self.definitions[node] = Definition(self, node, class_name)
        return self.definitions[node]


@dataclass(eq=False)
class Definition:
    unit: Unit
    node: Function
    class_name: str  # of the enclosing class, whose private names are mangled

    @functools.cached_property
    def scope(self) -> Scope:
        return Scope(self.node)

    @property
    def name(self) -> str:
        return self.node.name.value if isinstance(self.node, cst.FunctionDef) else "<lambda>"

    @functools.cached_property
    def doc(self) -> str:
        return (self.node.get_docstring() if isinstance(self.node, cst.FunctionDef) else "") or ""


def definition_of(function: types.FunctionType) -> Definition:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = _find(code, code.co_filename, source) if source else None
    if found is None:
        raise ConversionError(
            Code.NO_SOURCE,
            f"the source of `{function.__qualname__}` cannot be found" + (", or has changed" if source else ""),
            "define it in a file or a notebook cell, and load it again after editing",
        )
    return found


@functools.lru_cache(maxsize=64)
def _parsed(file: str, source: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source, file)
        except (SyntaxError, ValueError):
            return None


def _first_line(node: Any) -> int:
    return min(int(part.lineno) for part in (node, *getattr(node, "decorator_list", ())))


@functools.lru_cache(maxsize=1024)
def _find(code: types.CodeType, file: str, source: str) -> Definition | None:
    tree = _parsed(file, source)
    line = code.co_firstlineno
    around = [top for top in tree.body if _first_line(top) <= line <= (top.end_lineno or 0)] if tree else []
    found = [
        (top, node)
        for top in around
        for node in ast.walk(top)
        if isinstance(node, (ast.FunctionDef, ast.Lambda))
        and (_first_line(node), getattr(node, "name", "<lambda>")) == (line, code.co_name)
    ]
    if len(found) > 1:
        found = _told_apart(code, found)
    if len(found) != 1 or not _compiles_to(code, found[0][0]):
        return None
    top, node = found[0]
    unit = _unit(file, source, _first_line(around[0]), around[-1].end_lineno or line)
    kind = ast.Lambda if isinstance(node, ast.Lambda) else (ast.FunctionDef, ast.AsyncFunctionDef)
    place = (node.lineno, node.col_offset)
    rank = sum(isinstance(n, kind) and (n.lineno, n.col_offset) < place for t in around for n in ast.walk(t))
    ours = [n for n in unit.positions if isinstance(n, cst.Lambda if isinstance(node, ast.Lambda) else cst.FunctionDef)]
    ours.sort(key=lambda n: (unit.positions[n].start.line, unit.positions[n].start.column))
    classes = [c.name for c in ast.walk(top) if isinstance(c, ast.ClassDef) and c.lineno <= line <= (c.end_lineno or 0)]
    return unit.definition(ours[rank], classes[-1] if classes else "")


@functools.lru_cache(maxsize=256)
def _unit(file: str, source: str, first: int, last: int) -> Unit:
    text = "\n".join(source.split("\n")[first - 1 : last]).removeprefix("\ufeff") + "\n"
    try:
        wrapper = MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True)
    except cst.ParserSyntaxError as error:
        span = Span(file, first + error.raw_line - 1)
        raise ConversionError(Code.SYNTAX, f"this cannot be parsed: {error.message}", span=span) from None
    return Unit(file, first - 1, wrapper.module, wrapper.resolve(PositionProvider))


def _told_apart(code: types.CodeType, lambdas: list[tuple[ast.stmt, Any]]) -> list[tuple[ast.stmt, Any]]:
    """Several lambdas start on the function's line."""
    if not hasattr(code, "co_positions"):  # Python 3.10 records no columns
        matching = [pair for pair in lambdas if _compiles_to(code, ast.Expr(pair[1]), outermost=True)]
        return matching[:1] if len({ast.dump(node) for _, node in matching}) == 1 else matching
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if c is not None and (a, c) != (b, d)]

    def holds(body: ast.expr) -> bool:
        start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        inside = [start <= first and last <= end for first, last in spans]
        return sum(inside) >= max(len(inside) - 1, 1)  # the return may be given the whole lambda's position

    return [pair for pair in lambdas if holds(pair[1].body)][-1:]  # of nested ones, the innermost


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from _codes(constant)


def _gist(code: types.CodeType) -> list[Any]:
    """What an edit to a function changes, and the way that it was compiled does not."""
    found: list[Any] = []
    for instruction in dis.get_instructions(code):
        value = instruction.argval
        if isinstance(value, types.CodeType):
            found.append(_gist(value))
        elif instruction.opname.startswith(_TELLING) and "<" not in str(value)[1:]:
            found.append(
                (instruction.opname, sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value))
            )
        elif instruction.opname.startswith(("LOAD", "STORE")) and isinstance(value, (str, tuple)):
            found += [value] if isinstance(value, str) else value
    return [item for item in found if item != "__class__"]


def _compiles_to(code: types.CodeType, statement: ast.stmt, outermost: bool = False) -> bool:
    """False if the file was edited after the function was loaded."""
    if any(name.startswith("@") for inner in (code, *_codes(code)) for name in inner.co_names):
        return True  # pytest has rewritten its asserts
    module = ast.fix_missing_locations(ast.Module([statement], []))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            fresh = compile(module, code.co_filename, "exec", code.co_flags & _FUTURES, dont_inherit=True)
        except SyntaxError:  # a notebook's top-level await
            return True
    candidates = [next(_codes(fresh))] if outermost else [c for c in _codes(fresh) if c.co_name == code.co_name]
    return _gist(code) in map(_gist, candidates)
