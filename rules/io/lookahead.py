"""What the user's code goes on to do with the result of the call that is being compiled, read from its syntax."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Callable
from dataclasses import dataclass

import numpy

from np2tf.ruleapi import calls_under_way

_RESHAPES = ("reshape", "flatten", "ravel", "atleast_2d")
_SHAPE_SYNTAX = (ast.Compare, ast.BoolOp, ast.UnaryOp, ast.Subscript, ast.Constant, ast.Tuple, ast.List)


@dataclass(frozen=True)
class _Site:
    call: ast.Call
    parents: dict[ast.AST, ast.AST]

    @staticmethod
    def current() -> _Site | None:
        if not (sites := calls_under_way()):
            return None
        span = sites[-1].span
        lines = linecache.getlines(span.file)
        try:
            nodes = list(ast.walk(ast.parse("".join(lines))))
        except SyntaxError:  # a notebook's cell with magics
            return None
        end = (span.end_line, len("".join(lines[span.end_line - 1 : span.end_line])[: span.end_column].encode()))
        calls = [node for node in nodes if isinstance(node, ast.Call) and (node.end_lineno, node.end_col_offset) == end]
        parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        return _Site(calls[0], parents) if calls else None

    def around(self, kinds: type | tuple[type, ...]) -> ast.AST:
        node: ast.AST = self.call
        while not isinstance(node, kinds) and node in self.parents:
            node = self.parents[node]
        return node

    def assigned_names(self) -> set[str]:
        targets = getattr(self.around(ast.stmt), "targets", [])
        return {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}

    def later(self) -> list[ast.AST]:
        """The syntax of its function, from its statement on."""
        first = getattr(self.around(ast.stmt), "lineno", 0)
        return [
            node for node in ast.walk(self.around((ast.FunctionDef, ast.Lambda))) if getattr(node, "lineno", 0) >= first
        ]


def _is_one_of(node: ast.AST, names: set[str]) -> bool:
    return isinstance(node, ast.Name) and node.id in names


def is_reshaped() -> bool:
    """Whether the code gives the result a rank of its own choosing."""
    if (site := _Site.current()) is None:
        return False
    names = site.assigned_names()
    for node in site.later():
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _RESHAPES:
            given = [part for each in (node.func.value, *node.args[:1]) for part in ast.walk(each)]
            if any(part is site.call or _is_one_of(part, names) for part in given):
                return True
    return False


def shape_tests() -> list[Callable[[tuple[int, ...]], bool]]:
    """The later conditions that depend on nothing but the shape of what the statement assigns."""
    if (site := _Site.current()) is None:
        return []
    names, tests = site.assigned_names(), [node.test for node in site.later() if isinstance(node, (ast.If, ast.IfExp))]
    return [_as_function(test, names) for test in tests if _is_about_shape(test, names)]


def _is_about_shape(node: ast.AST, names: set[str]) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in ("ndim", "shape") and _is_one_of(node.value, names)
    if isinstance(node, ast.Call):
        return _is_one_of(node.func, {"len"}) and all(_is_about_shape(part, names) for part in node.args)
    parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    return isinstance(node, _SHAPE_SYNTAX) and all(_is_about_shape(part, names) for part in parts)


def _as_function(test: ast.expr, names: set[str]) -> Callable[[tuple[int, ...]], bool]:
    code = compile(ast.Expression(test), "<test of a shape>", "eval")

    def holds(shape: tuple[int, ...]) -> bool:
        try:
            return bool(eval(code, dict.fromkeys(names, numpy.broadcast_to(0, shape))))
        except (IndexError, TypeError):
            return False

    return holds


def is_sorted_at_once() -> bool:
    """Whether a folder's items, perhaps filtered or mapped one by one, are sorted or counted before all else."""
    if (site := _Site.current()) is None or not ast.unparse(site.call.func).endswith(("listdir", "glob", "iterdir")):
        return False
    node: ast.AST = site.call
    while not _hides_order(parent := site.parents[node], node):
        if isinstance(parent, ast.comprehension) and parent.iter is node:
            node = site.parents[parent]
            if not isinstance(node, (ast.ListComp, ast.GeneratorExp)):
                return False
        elif isinstance(parent, ast.Call) and _is_one_of(parent.func, {"list", "filter", "map"}):
            node = parent
        else:
            return isinstance(parent, ast.Assign) and _is_sorted_next(parent, site.parents[parent])
    return True


def _hides_order(node: ast.AST, argument: ast.AST) -> bool:
    return isinstance(node, ast.Call) and _is_one_of(node.func, {"sorted", "len"}) and node.args[:1] == [argument]


def _is_sorted_next(assignment: ast.Assign, holder: ast.AST) -> bool:
    block = next(part for _, part in ast.iter_fields(holder) if isinstance(part, list) and assignment in part)
    following = "".join(map(ast.unparse, block[block.index(assignment) + 1 :][:1]))
    name = " = ".join(map(ast.unparse, assignment.targets))
    return following.startswith((f"{name}.sort(", f"{name} = sorted({name})", f"{name} = sorted({name},"))
