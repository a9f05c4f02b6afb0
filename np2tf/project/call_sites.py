"""Find where a file hands functions to `Dataset.map`, `py_function` and `numpy_function`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from np2tf.project.inputs import DTYPES
from np2tf.project.names import Function, Imports, argument, dotted, last_name, local_names, own_nodes, parameters
from np2tf.roles import has_role

WRAPPERS = ("py_function", "numpy_function", "py_func")
_TRANSPARENT = ("function", "do_not_convert", "auto")
_NOT_A_DATASET = re.compile(r"(\w*_)?(pool|executor|df|series)(_\w*)?", re.I)
_PARALLELISM = re.compile(r"\d+|.*(auto|parallel|thread|worker|core|cpu|calls).*", re.I)


@dataclass(frozen=True)
class Site:
    """One place where a function is used on a dataset's elements."""

    via: str  # "map", "auto", one of WRAPPERS, or "generated" for a call of the generated function
    call: ast.Call
    statement: ast.stmt  # at the top level
    scopes: tuple[Function, ...]
    reference: ast.expr  # gives the function
    positional: tuple[ast.expr, ...] = ()
    keywords: tuple[ast.keyword, ...] = ()
    tensors: tuple[ast.expr, ...] = ()  # a wrapper's `inp`
    results: tuple[str, ...] = ()  # a wrapper's `Tout`, where it is spelt out
    results_are_listed: bool = False
    only_forwards: bool = True  # whether calling `reference` with these arguments is all that happens

    def is_local(self, node: ast.expr) -> bool:
        """Whether an expression has a value only inside the surrounding functions."""
        local = set().union(*map(local_names, self.scopes))
        return any(isinstance(part, ast.Name) and part.id in local for part in ast.walk(node))


def find_sites(tree: ast.Module, imports: Imports, generated: str) -> list[Site]:
    """`generated` is the name of the module that np2tf writes for this file."""
    finder = _Finder(tree, imports, generated)
    return [site for statement in tree.body for site in finder.within(statement, statement, ())]


def generated_name(node: ast.AST, imports: Imports, generated: str) -> str:
    """`augment`, if the node is that function of the generated module."""
    *modules, name = imports.qualified(dotted(node)).split(".")
    return name if modules[-1:] == [generated] else ""


class _Finder:
    def __init__(self, tree: ast.Module, imports: Imports, generated: str) -> None:
        self.tree, self.imports, self.generated = tree, imports, generated

    def within(self, node: ast.AST, statement: ast.stmt, scopes: tuple[Function, ...]) -> Iterator[Site]:
        scopes = (*scopes, node) if isinstance(node, Function) else scopes
        for child in ast.iter_child_nodes(node):
            yield from self.within(child, statement, scopes)
        if isinstance(node, ast.Call):
            yield from self._at(Site("", node, statement, scopes, node.func))

    def _at(self, site: Site) -> Iterator[Site]:
        call, name = site.call, last_name(site.call.func)
        if generated_name(call.func, self.imports, self.generated):
            yield replace(site, via="generated", positional=tuple(call.args), keywords=tuple(call.keywords))
        elif name in WRAPPERS and (function := argument(call, 0, "func")):
            yield from self._follow(self._wrapped(replace(site, via=name, reference=function)))
        elif name in ("auto", "pipeline") and self.imports.package(dotted(call.func)) == "np2tf" and call.args:
            yield from self._follow(replace(site, via="auto", reference=call.args[0]))
        elif _is_dataset_map(call) and (function := argument(call, 0, "map_func")):
            yield from self._follow(replace(site, via="map", reference=function))

    def _wrapped(self, site: Site) -> Site:
        given, declared = argument(site.call, 1, "inp"), self._assigned(argument(site.call, 2, "Tout"), site)
        if isinstance(given, ast.List | ast.Tuple):
            tensors = tuple(given.elts)
        else:
            tensors = (ast.Starred(given, ast.Load()),) if given else ()
        listed = declared.elts if isinstance(declared, ast.List | ast.Tuple) else None
        results = tuple(map(_dtype_name, [declared] if listed is None else listed))
        known = results if all(results) else ()
        return replace(site, positional=tensors, tensors=tensors, results=known, results_are_listed=listed is not None)

    def _assigned(self, node: ast.AST | None, site: Site, scopes: tuple[ast.AST, ...] | None = None) -> ast.AST | None:
        """For a name that the nearest scope to bind it binds once, its value or definition. Else the node itself."""
        for scope in reversed((self.tree, *site.scopes) if scopes is None else scopes):
            if not isinstance(node, ast.Name) or (isinstance(scope, Function) and node.id in parameters(scope)):
                break
            values: list[ast.AST] = []
            for part in own_nodes(scope):
                if isinstance(part, ast.FunctionDef) and part.name == node.id:
                    values.append(part)
                elif isinstance(part, ast.Assign) and (node.id,) in map(dotted, part.targets):
                    values.append(part.value)
            if values:
                return values[0] if len(values) == 1 else node
        return node

    def _follow(self, site: Site, depth: int = 0) -> Iterator[Site]:
        """See through `partial`, `tf.function`, and lambdas and nested functions that pass their arguments on."""
        node = self._assigned(site.reference, site, site.scopes) if depth < 8 else None
        if isinstance(node, ast.Call) and node.args and last_name(node.func) == "partial":
            positional, keywords = (*node.args[1:], *site.positional), (*node.keywords, *site.keywords)
            inner = replace(site, reference=node.args[0], positional=positional, keywords=keywords)
            yield from self._follow(inner, depth + 1)
        elif isinstance(node, ast.Call) and node.args and self._is_transparent(node):
            via = "auto" if last_name(node.func) == "auto" else site.via
            yield from self._follow(replace(site, via=via, reference=node.args[0]), depth + 1)
        elif isinstance(node, ast.Lambda | ast.FunctionDef):
            yield from self._forwarded(site, node, depth)
        elif isinstance(node, ast.Attribute) and node.attr == "batched":
            yield from self._follow(replace(site, via="auto", reference=node.value), depth + 1)
        elif isinstance(node, ast.expr):
            yield replace(site, reference=node)

    def _is_transparent(self, call: ast.Call) -> bool:
        return last_name(call.func) in _TRANSPARENT and bool(self.imports.package(dotted(call.func)))

    def _forwarded(self, site: Site, function: ast.Lambda | ast.FunctionDef, depth: int) -> Iterator[Site]:
        inside = replace(site, scopes=(*site.scopes, function))
        calls = [node for node in own_nodes(function) if isinstance(node, ast.Call)]
        body = _returned(function)
        if isinstance(function, ast.FunctionDef) and (
            any(map(self._is_computation, calls)) or (site.via in WRAPPERS and body is None)
        ):
            yield site  # it does work of its own, and cannot be reached from outside
            return
        given = dict(zip(parameters(function), site.positional))
        for call in calls:
            passed = [*call.args, *(keyword.value for keyword in call.keywords)]
            if any(map(inside.is_local, passed)) and not _is_method_of_local(call, inside):
                plain = all(isinstance(value, ast.Name) or not inside.is_local(value) for value in passed)
                forwarded = replace(
                    inside,
                    reference=call.func,
                    positional=tuple(_substituted(value, given) for value in call.args),
                    keywords=tuple(ast.keyword(each.arg, _substituted(each.value, given)) for each in call.keywords),
                    only_forwards=site.only_forwards
                    and call is body
                    and plain
                    and len(given) == len(parameters(function))
                    and not any(isinstance(value, ast.Starred) for value in site.positional),
                )
                yield from self._follow(forwarded, depth + 1)

    def _is_computation(self, call: ast.Call) -> bool:
        return has_role(self.imports.package(dotted(call.func)), "numerical")


def _returned(function: ast.Lambda | ast.FunctionDef) -> ast.expr | None:
    """The expression that is all there is to a function."""
    if isinstance(function, ast.Lambda):
        return function.body
    body = function.body[ast.get_docstring(function) is not None :]
    return body[0].value if len(body) == 1 and isinstance(body[0], ast.Return) else None


def _substituted(value: ast.expr, given: dict[str, ast.expr]) -> ast.expr:
    return given.get(value.id, value) if isinstance(value, ast.Name) else value


def _is_method_of_local(call: ast.Call, site: Site) -> bool:
    is_self = dotted(call.func)[:1] == ("self",)
    return isinstance(call.func, ast.Attribute) and site.is_local(call.func) and not is_self


def _is_dataset_map(call: ast.Call) -> bool:
    """`Pool.map`, `Executor.map` and pandas share the name."""
    if not isinstance(call.func, ast.Attribute) or call.func.attr != "map":
        return False
    receiver = call.func.value
    while isinstance(receiver, ast.Subscript | ast.Attribute) and not _NOT_A_DATASET.fullmatch(last_name(receiver)):
        receiver = receiver.value
    if _NOT_A_DATASET.fullmatch(last_name(receiver)):
        return False
    return len(call.args) < 2 or bool(_PARALLELISM.fullmatch(ast.unparse(call.args[1])))


def _dtype_name(node: ast.AST | None) -> str:
    name = str(node.value) if isinstance(node, ast.Constant) else last_name(node) if node else ""
    name = "float64" if name == "double" else name
    return name if name in (*DTYPES, "string") else ""
