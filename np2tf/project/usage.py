"""Collect hints at each parameter's type, by following it through the source and into the user's helpers.

A hint only orders the types that are tried. A wrong one costs a trial compilation, never a wrong result.
"""

from __future__ import annotations

import ast
import functools
import inspect
import linecache
import types
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from np2tf.project import hints
from np2tf.project.call_sites import WRAPPERS
from np2tf.project.hints import Derived, Shape, Usage
from np2tf.project.names import argument, last_name, parameters

_MAX_DEPTH, _MAX_CALLS, _MAX_ITEMS = 12, 400, 24


@dataclass(frozen=True, eq=False)
class _Known:
    """One of these live objects."""

    objects: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class _Closure:
    node: ast.FunctionDef | ast.Lambda
    frame: _Frame


@dataclass(frozen=True, eq=False)
class _Partial:
    function: object
    positional: Sequence[object]
    keywords: dict[str, object]


def trace_usage(function: object, names: Sequence[str], constants: dict[str, object]) -> dict[str, Usage]:
    """`names` are the leading parameters, which are passed by position."""
    usages = {name: Usage([name]) for name in names}
    values = [_Known((constants[name],)) if name in constants else Derived(usages[name]) for name in names]
    _Tracer().call(_Known((function,)), values, {})
    return usages


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef | ast.Lambda]:
    found: dict[tuple[str, int], ast.FunctionDef | ast.Lambda] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef):
            found[node.name, node.decorator_list[0].lineno if node.decorator_list else node.lineno] = node
        elif isinstance(node, ast.Lambda):
            found["<lambda>", node.lineno] = node
    return found


class _Tracer:
    def __init__(self) -> None:
        self.depth = self.calls = 0

    def call(self, callee: object, positional: Sequence[object], keywords: dict[str, object]) -> object:
        if self.depth >= _MAX_DEPTH or self.calls >= _MAX_CALLS:
            return None
        self.depth += 1
        try:
            if isinstance(callee, _Partial):
                return self.call(callee.function, [*callee.positional, *positional], callee.keywords | keywords)
            if isinstance(callee, _Closure):
                return self._enter(callee, positional, keywords)
            choices = callee.objects if isinstance(callee, _Known) else ()
            results = [self.call(self._open(choice), positional, keywords) for choice in choices]
            return next(filter(None, results), None)
        finally:
            self.depth -= 1

    def _open(self, live: Any) -> _Partial | _Closure | None:
        if isinstance(live, functools.partial):
            keywords: dict[str, object] = {name: _Known((value,)) for name, value in live.keywords.items()}
            return _Partial(_Known((live.func,)), [_Known((value,)) for value in live.args], keywords)
        if isinstance(live, types.MethodType):
            return _Partial(_Known((live.__func__,)), [_Known((live.__self__,))], {})
        if wrapped := inspect.getattr_static(live, "__wrapped__", None):
            return _Partial(_Known((wrapped,)), [], {})
        if not isinstance(live, types.FunctionType):
            method = inspect.getattr_static(type(live), "__call__", None)
            is_python = isinstance(method, types.FunctionType)
            return _Partial(_Known((method,)), [_Known((live,))], {}) if is_python else None
        code = live.__code__
        if "site-packages" in code.co_filename or code.co_filename.startswith("<frozen"):
            return None
        node = _definitions("".join(linecache.getlines(code.co_filename))).get((code.co_name, code.co_firstlineno))
        cells = {name: _cell(cell) for name, cell in zip(code.co_freevars, live.__closure__ or ())}
        return _Closure(node, _Frame(self, live.__globals__, dict(cells))) if node else None

    def _enter(self, closure: _Closure, positional: Sequence[object], keywords: dict[str, object]) -> object:
        self.calls += 1
        names = parameters(closure.node)
        passed = dict(zip(names[: len(closure.node.args.posonlyargs + closure.node.args.args)], positional)) | keywords
        for name, value in passed.items():
            if isinstance(value, Derived) and value.same_dtype and value.added_axes == 0:
                value.usage.names.append(name)
        frame = _Frame(self, closure.frame.globals, closure.frame.values | dict.fromkeys(names) | passed)
        if isinstance(closure.node, ast.Lambda):
            return frame.visit(closure.node.body)
        frame.run(closure.node.body)
        return next(filter(None, reversed(frame.returned)), None)


@dataclass(eq=False)
class _Frame(ast.NodeVisitor):
    """Runs every statement once, in order. A value is `Derived`, `Shape`, a tuple or dict of values, or None."""

    tracer: _Tracer
    globals: dict[str, Any]
    values: dict[str, object]
    returned: list[object] = field(default_factory=list)

    def run(self, nodes: Sequence[ast.AST]) -> None:
        for node in nodes:
            self.visit(node)

    def store(self, target: ast.expr, value: object) -> None:
        if isinstance(target, ast.Name):
            self.values[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            if isinstance(value, Shape) and not any(isinstance(part, ast.Starred) for part in target.elts):
                value.of.has_rank(len(target.elts))
            parts = value if isinstance(value, tuple) else [_element(value)] * len(target.elts)
            if isinstance(value, _Known) and all(isinstance(each, tuple | list) for each in value.objects):
                parts = [_Known(column) for column in zip(*value.objects)]
            for position, part in enumerate(target.elts):
                self.store(part, parts[position] if position < len(parts) else None)
        elif isinstance(target, ast.Subscript) and isinstance(base := self.visit(target.value), Derived):
            if keys := _string_keys(self.visit(target.slice)):
                base.usage.added_keys |= set(keys) - base.usage.members.keys()
            else:
                self.visit(target)
                base.usage.needs_array |= not base.converted
        else:
            self.visit(target)

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self.store(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.store(node.target, node.value and self.visit(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        hints.updated_in_place(self.visit(node.target), node)
        self.visit(node.value)

    def visit_Return(self, node: ast.Return) -> None:
        self.returned.append(node.value and self.visit(node.value))

    def visit_If(self, node: ast.If) -> None:
        hints.used_as_scalar(self.visit(node.test))
        before = self.values.copy()
        self.run(node.body)
        taken, self.values = self.values, before
        self.run(node.orelse)
        self.values |= {name: value for name, value in taken.items() if value and not self.values.get(name)}

    def visit_IfExp(self, node: ast.IfExp) -> object:
        hints.used_as_scalar(self.visit(node.test))
        taken, other = self.visit(node.body), self.visit(node.orelse)
        return other or taken

    def visit_For(self, node: ast.For | ast.comprehension) -> None:
        iterable = self.visit(node.iter)
        self.store(node.target, _element(iterable))
        self.run(node.ifs if isinstance(node, ast.comprehension) else [*node.body, *node.orelse])

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp) -> None:
        inner = replace(self, values=self.values.copy())
        for loop in node.generators:
            inner.visit_For(loop)
        inner.visit(node.value if isinstance(node, ast.DictComp) else node.elt)

    visit_GeneratorExp = visit_SetComp = visit_DictComp = visit_ListComp

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self.values[node.name] = _Closure(node, self)

    def visit_Lambda(self, node: ast.Lambda) -> object:
        return _Closure(node, self)

    def visit_Constant(self, node: ast.Constant) -> object:
        return _Known((node.value,))

    def visit_Name(self, node: ast.Name) -> object:
        if node.id in self.values:
            return self.values[node.id]
        return _Known((self.globals[node.id],)) if node.id in self.globals else None

    def visit_Tuple(self, node: ast.Tuple | ast.List) -> object:
        return tuple(map(self.visit, node.elts))

    visit_List = visit_Tuple

    def visit_Dict(self, node: ast.Dict) -> object:
        values = [self.visit(value) for value in node.values]
        return {key.value: value for key, value in zip(node.keys, values) if isinstance(key, ast.Constant)}

    def visit_BinOp(self, node: ast.BinOp) -> object:
        return hints.combined(self.visit(node.left), self.visit(node.right), node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> object:
        return hints.elementwise(self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> object:
        operands = [self.visit(operand) for operand in (node.left, *node.comparators)]
        is_test = isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn)
        return None if is_test else next(filter(None, map(hints.elementwise, operands)), None)

    def visit_Attribute(self, node: ast.Attribute) -> object:
        base = self.visit(node.value)
        if isinstance(base, Derived):
            return Shape(base) if node.attr == "shape" else base if node.attr == "T" else None
        owners = base.objects if isinstance(base, _Known) else ()
        found = [value for owner in owners if (value := _attribute(owner, node.attr)) is not None]
        return _Known(tuple(found)) if found else None

    def visit_Subscript(self, node: ast.Subscript) -> object:
        base, index = self.visit(node.value), self.visit(node.slice)
        keys = index.objects if isinstance(index, _Known) else ()
        if isinstance(base, Derived) and (members := [base.member(key) for key in _string_keys(index)]):
            return members[0]
        if isinstance(base, dict):
            return next((base.get(key) for key in keys if isinstance(key, str | int)), None)
        if isinstance(base, tuple) and keys and isinstance(keys[0], int) and 0 <= keys[0] < len(base):
            return base[keys[0]]
        hints.used_as_index(index)
        return hints.indexed(base, node.slice) if isinstance(base, Derived | Shape) else _element(base)

    def visit_Slice(self, node: ast.Slice) -> None:
        for bound in filter(None, (node.lower, node.upper)):
            hints.used_as_scalar(value := self.visit(bound))
            hints.used_as_index(value)

    def visit_Call(self, node: ast.Call) -> object:
        name = last_name(node.func)
        receiver = self.visit(node.func.value) if isinstance(node.func, ast.Attribute) else None
        if isinstance(receiver, _Known) or receiver is None and isinstance(node.func, ast.Name):
            callee = self.visit(node.func)
        else:
            callee = None if isinstance(node.func, ast.Attribute) else self.visit(node.func)
        positional = [self.visit(value) for value in node.args]
        keywords = {keyword.arg or "": self.visit(keyword.value) for keyword in node.keywords}
        first = positional[0] if positional else keywords.get("func")
        if name == "partial":
            return _Partial(first, positional[1:], keywords)
        if name in WRAPPERS:
            given = positional[1] if len(positional) > 1 else keywords.get("inp")
            tensors = given if isinstance(given, tuple) else ()
            hints.wrapped(tensors, argument(node, 2, "Tout"))
            return self.tracer.call(first, tensors, {})
        if name in ("map", "imap", "starmap") and positional:
            return self.tracer.call(first, [_element(value) for value in positional[1:]], {}) and None
        if name in ("zip", "enumerate"):
            return ((*[None][: name == "enumerate"], *map(_element, positional)),)
        if isinstance(receiver, Derived) and name in ("get", "pop") and (keys := _string_keys(first)):
            return receiver.member(keys[0])
        if isinstance(receiver, _Known) and name in ("items", "values", "keys"):
            return _Known(tuple(list(getattr(each, name)()) for each in receiver.objects if isinstance(each, dict)))
        if name in ("choice", "choices", "sample") and isinstance(first, _Known | tuple):
            return _element(first) if name == "choice" else first
        if isinstance(receiver, Derived):
            return hints.passed_to(name, "method", [receiver, *positional], node)
        package = _package(callee)
        return self.tracer.call(callee, positional, keywords) or hints.passed_to(name, package, positional, node)


def _string_keys(index: object) -> list[str]:
    return [key for key in index.objects if isinstance(key, str)] if isinstance(index, _Known) else []


def _element(value: object) -> object:
    """What iterating over a value, or picking from it, gives."""
    if isinstance(value, Derived):
        return value.element()
    if isinstance(value, tuple):
        known = [each for part in value if isinstance(part, _Known) for each in part.objects]
        return _Known(tuple(known)) if known else next(iter(value), None)
    containers = (
        [each for each in value.objects if isinstance(each, list | tuple | dict)] if isinstance(value, _Known) else []
    )
    items = [item for container in containers for item in container][:_MAX_ITEMS]
    return _Known(tuple(items)) if items else None


def _attribute(owner: object, name: str) -> object:
    found = inspect.getattr_static(owner, name, None)
    try:
        runs_user_code = isinstance(found, property | functools.cached_property)
        return None if runs_user_code else getattr(owner, name, None)
    except Exception:  # a `__getattr__` of the user's
        return None


def _cell(cell: types.CellType) -> _Known | None:
    try:
        return _Known((cell.cell_contents,))
    except ValueError:
        return None


def _package(callee: object) -> str:
    function = callee.objects[0] if isinstance(callee, _Known) and callee.objects else None
    return str(_attribute(function, "__module__") or "").partition(".")[0]
