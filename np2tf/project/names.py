"""Dotted names, and what a file's imports make of them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def dotted(node: ast.AST) -> tuple[str, ...]:
    """`a.b.c` as its three names; empty for any other expression."""
    if isinstance(node, ast.Attribute):
        return (*base, node.attr) if (base := dotted(node.value)) else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


def last_name(node: ast.AST) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def parameters(function: Function) -> list[str]:
    declared = function.args
    every = (*declared.posonlyargs, *declared.args, declared.vararg, *declared.kwonlyargs, declared.kwarg)
    return [parameter.arg for parameter in every if parameter]


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of one scope: nested functions and classes are given, but not entered."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, Function | ast.ClassDef):
            yield from own_nodes(child)


def local_names(function: Function) -> set[str]:
    """Parameters and assigned names. Imports are left out, so that they resolve like the file's own."""
    names, declared_global = set(parameters(function)), set()
    for node in own_nodes(function):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
            names.add(node.name)
        elif isinstance(node, ast.Global):
            declared_global.update(node.names)
    return names - declared_global


def argument(call: ast.Call, position: int, name: str = "") -> ast.expr | None:
    return call.args[position] if position < len(call.args) else keyword_value(call, name)


def keyword_value(call: ast.Call, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and any(dotted(part) == ("__name__",) for part in ast.walk(node.test))


class Imports:
    """Every import of a file, wherever it stands."""

    def __init__(self, tree: ast.AST) -> None:
        self.targets: dict[str, str] = {}
        self.modules: set[str] = set()  # names bound by a plain `import`
        self.starred: list[str] = []
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.targets.setdefault(bound_name(alias), alias.name if alias.asname else bound_name(alias))
                    self.modules.add(bound_name(alias))
            elif isinstance(node, ast.ImportFrom):
                prefix = "." * node.level + (f"{node.module}." if node.module else "")
                for alias in node.names:
                    if alias.name == "*":
                        self.starred.append(prefix)
                    else:
                        self.targets.setdefault(bound_name(alias), prefix + alias.name)

    def qualified(self, names: tuple[str, ...]) -> str:
        """`numpy.random.rand` for `np.random.rand`; empty unless the first name is imported."""
        return ".".join((self.targets[names[0]], *names[1:])) if names and names[0] in self.targets else ""

    def package(self, names: tuple[str, ...]) -> str:
        return self.qualified(names).partition(".")[0]


def declares_rule(node: ast.stmt, imports: Imports) -> bool:
    """Whether it is `@np2tf.rule(target) def ...` or `np2tf.rule(target)(function)`."""
    calls = getattr(node, "decorator_list", None) or [getattr(getattr(node, "value", None), "func", None)]
    return any(isinstance(call, ast.Call) and imports.qualified(dotted(call.func)) == "np2tf.rule" for call in calls)
