"""The source of a runtime helper, without annotations, and with the globals that it uses picked out."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import itertools
import linecache
import re
import symtable
import textwrap
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

_PRAGMA = re.compile(r" +# (type: ignore|noqa).*")
_OWN_PACKAGES = ("np2tf", "np2tf_rules")


@dataclass(frozen=True)
class _Global:
    name: str
    value: object


@dataclass(frozen=True)
class HelperSource:
    pieces: tuple[str | _Global, ...]  # what follows the function's name

    def spelled(self, name: str, reference: Callable[[str, object], str]) -> str:
        texts = (piece if isinstance(piece, str) else reference(piece.name, piece.value) for piece in self.pieces)
        return f"def {name}{''.join(texts)}".rstrip()


@functools.cache
def helper_source(function: Callable[..., Any]) -> HelperSource:
    function = inspect.unwrap(function)
    code = function.__code__  # `inspect.getsource` would first go through every module that is loaded
    lines = linecache.getlines(code.co_filename, function.__globals__)[code.co_firstlineno - 1 :]
    text = _PRAGMA.sub("", textwrap.dedent("".join(inspect.getblock(lines))))
    definition = ast.parse(text).body[0]
    if not isinstance(definition, ast.FunctionDef) or function.__closure__:
        raise TypeError(f"the helper {function.__qualname__} must be a module-level function")
    finder = _Edits(text.encode(), function, definition)
    pieces: list[str | _Global] = []
    done = finder.source.index(b"(", finder.start(definition))
    for start, end, replacement in sorted(finder.edits(definition), key=lambda edit: edit[0]):
        pieces += [finder.source[done:start].decode(), replacement]
        done = end
    return HelperSource((*pieces, finder.source[done:].decode()))


def _global_names(scope: symtable.SymbolTable) -> Iterator[str]:
    for inner in scope.get_children():
        yield from (symbol.get_name() for symbol in inner.get_symbols() if symbol.is_global())
        yield from _global_names(inner)


class _Edits:
    """Ranges of bytes to replace. Editing the text, not the tree, keeps comments and the spelling of numbers."""

    def __init__(self, source: bytes, function: Any, definition: ast.FunctionDef) -> None:
        self.source = source
        self._lines = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
        defaults = filter(None, [*definition.args.defaults, *definition.args.kw_defaults])
        names = {node.id for default in defaults for node in ast.walk(default) if isinstance(node, ast.Name)}
        known = {**vars(builtins), **function.__globals__}
        names.update(_global_names(symtable.symtable(source.decode(), function.__name__, "exec")))
        self._globals = {name: known[name] for name in names if name in known}

    def start(self, node: Any) -> int:
        return int(self._lines[node.lineno - 1] + node.col_offset)

    def end(self, node: Any) -> int:
        return int(self._lines[node.end_lineno - 1] + node.end_col_offset)

    def edits(self, node: ast.AST) -> Iterator[tuple[int, int, str | _Global]]:
        skipped: list[ast.AST] = list(getattr(node, "decorator_list", []))
        for part, mark in (("annotation", b":"), ("returns", b" ->")):
            if (annotation := getattr(node, part, None)) is not None:
                skipped.append(annotation)
                start = self.source.rindex(mark, 0, self.start(annotation))
                if isinstance(node, ast.AnnAssign) and node.value is None:
                    yield start, self.end(annotation), " = None"
                else:
                    yield start, self.end(annotation), ""
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            owner = self._globals.get(node.value.id)
            if isinstance(owner, types.ModuleType) and owner.__name__.partition(".")[0] in _OWN_PACKAGES:
                yield self.start(node), self.end(node), _Global(node.attr, getattr(owner, node.attr))
                return
        if isinstance(node, ast.Name) and node.id in self._globals:
            yield self.start(node), self.end(node), _Global(node.id, self._globals[node.id])
        for child in ast.iter_child_nodes(node):
            if child not in skipped:
                yield from self.edits(child)
