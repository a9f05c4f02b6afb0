"""What a statement or a function reads, writes and calls, judged from its syntax alone."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from np2tf.project.names import Function, Imports, bound_name, dotted, last_name, local_names, parameters
from np2tf.roles import has_role

# A variable, then steps: attribute names, `['key']`, or the three below.
Place = tuple[str, ...]
ITEM = "[]"  # any element
SLICE = "[:]"  # a view of an array, or a copy of a list
HOLDER = "<holder>"  # a new container that holds what comes before
PARAMETER = "<parameter>"  # first in a place that starts at a parameter, whose name comes next
_MAX_STEPS, _MAX_PLACES = 10, 64  # chains of reassignment would otherwise grow without end

_CHANGING_METHOD = re.compile(
    r"(append|extend|pop)(left|item)?|insert|remove|discard|clear|sort|reverse|rotate|setdefault|fill|put|resize"
    r"|partition|itemset|byteswap|setflags|adapt|readlines?|seek|__(set|del)(item|attr)__|(\w+_)?(update|fit)"
    r"|(add|set|load|assign|fit|read|merge_from|move_to)(_\w+)?"
)
_CHANGES_FIRST_ARGUMENT = re.compile(r"shuffle|setattr|delattr|next")
_ONLY_READS = re.compile(r"save\w*|im(write|show)|seed|set\w+|assert\w+")
_VIEWS = {"reshape", "ravel", "view", "transpose", "squeeze", "swapaxes", "asarray", "asanyarray", "vars"}


@dataclass(frozen=True)
class Call:
    callee: Place  # empty where it is not a plain global name
    name: str
    receiver: frozenset[Place]
    arguments: tuple[tuple[int | str | None, frozenset[Place]], ...]


@dataclass
class Effects:
    binds: set[str] = field(default_factory=set)
    reads: set[Place] = field(default_factory=set)
    later_reads: set[Place] = field(default_factory=set)  # inside the functions that it defines
    writes: set[Place] = field(default_factory=set)  # what is stored to: the changed object, and one step more
    calls: list[Call] = field(default_factory=list)
    functions: list[FunctionEffects] = field(default_factory=list)


@dataclass(eq=False)
class FunctionEffects:
    name: str
    line: int
    parameters: list[str]
    owner: str | None  # its class
    effects: Effects


class Scanner(ast.NodeVisitor):
    """Walks one scope in order, keeping track of which names may share an object."""

    def __init__(self, imports: Imports, local: frozenset[str] = frozenset()) -> None:
        self.imports, self.local = imports, local
        self.shared: dict[str, set[Place]] = {}
        self.effects = Effects()
        self.assigned: set[str] = set()  # by this statement, on every path so far
        self.conditional = False
        self.owner: str | None = None

    def scan(self, statement: ast.AST) -> tuple[Effects, set[str]]:
        """A top-level statement's effects, and the names that it is sure to bind."""
        self.effects, self.assigned = Effects(), set()
        self.visit(statement)
        return self.effects, self.assigned

    def places(self, node: ast.AST | None) -> set[Place]:
        """Where the value of an expression may already be stored."""
        match node:
            case ast.Name(id=name):
                return self.shared.get(name, set()) | (set() if name in self.local else {(name,)})
            case ast.Attribute(value=base, attr=attribute):
                return _step(self.places(base), SLICE if attribute in ("T", "flat", "__dict__") else attribute)
            case ast.Subscript(value=base, slice=index):
                return _step(self.places(base), _index_step(index))
            case ast.IfExp(body=body, orelse=otherwise):
                return self._union((body, otherwise))
            case ast.BoolOp(values=values):
                return self._union(values)
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Dict(values=parts):
                return _step(self._union(parts), HOLDER)
            case ast.Call(func=function, args=arguments):
                name = last_name(function)
                is_method = isinstance(function, ast.Attribute) and not self._is_module(function.value)
                source = self._union([function.value] if is_method else arguments)  # type: ignore[attr-defined]
                if name in _VIEWS:
                    return _step(source, SLICE)
                if name in ("get", "setdefault", "getattr"):
                    return _step(source, ITEM)
                if name in ("values", "list", "tuple", "sorted", "reversed"):
                    return _step(source, ITEM, HOLDER)
                if name in ("items", "zip", "enumerate"):
                    return _step(source, ITEM, HOLDER, HOLDER)
        return set()

    def _union(self, nodes: Iterable[ast.AST]) -> set[Place]:
        return set().union(*map(self.places, nodes))

    def _is_module(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id in self.imports.modules

    def _change(self, places: set[Place], step: str = ITEM) -> None:
        self.effects.writes |= {(*place, step) for place in places if place[-1] != HOLDER}

    def _bind(self, name: str, places: Iterable[Place] = ()) -> None:
        earlier = self.shared.get(name, set()) if self.conditional else set()
        self.shared[name] = set(sorted(earlier | set(places), key=lambda place: (len(place), place))[:_MAX_PLACES])
        self.assigned.add(name)
        if name not in self.local:
            self.effects.binds.add(name)

    def _store(self, target: ast.AST, places: set[Place]) -> None:
        match target:
            case ast.Name(id=name):
                self._bind(name, places)
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                for part in parts:
                    self._store(part, _step(places, ITEM))
            case _:
                self.visit(target)

    @contextmanager
    def _maybe(self) -> Iterator[None]:
        before = self.assigned.copy(), self.conditional
        self.conditional = True
        yield
        self.assigned, self.conditional = before

    def _visit_all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _read(self, names: Place) -> None:
        if names[0] not in self.local and (names[0] not in self.assigned or names[0] in self.imports.targets):
            self.effects.reads.add(names)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._read((node.id,))
        else:
            if isinstance(node.ctx, ast.Del):
                self._read((node.id,))
            self._bind(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._change(self.places(node.value), node.attr)
        if names := dotted(node):
            self._read(names)
        else:
            self.visit(node.value)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._change(self.places(node.value), _index_step(node.slice))
        self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        for target in node.targets:
            self._store(target, self.places(node.value))

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        if node.value:
            self.visit(node.value)
            self._store(node.target, self.places(node.value))

    visit_NamedExpr = visit_AnnAssign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        if isinstance(node.target, ast.Name):
            self._read((node.target.id,))
        self._change(self.places(node.target))
        self._store(node.target, self.places(node.target))

    def visit_For(self, node: ast.For) -> None:
        self.visit(node.iter)
        with self._maybe():
            self._store(node.target, _step(self.places(node.iter), ITEM))
            self._visit_all((*node.body, *node.orelse))

    def visit_If(self, node: ast.If | ast.While) -> None:
        self.visit(node.test)
        for block in (node.body, node.orelse):
            with self._maybe():
                self._visit_all(block)

    visit_While = visit_If

    def visit_Try(self, node: ast.AST) -> None:
        with self._maybe():
            self.generic_visit(node)

    visit_TryStar = visit_match_case = visit_Try

    def visit_MatchAs(self, node: ast.MatchAs) -> None:
        if node.name:
            self._bind(node.name)
        self.generic_visit(node)

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        local, shared = self.local, self.shared.copy()
        with self._maybe():
            for loop in node.generators:
                self.visit(loop.iter)
                items = _step(self.places(loop.iter), ITEM)
                self.local |= {part.id for part in ast.walk(loop.target) if isinstance(part, ast.Name)}
                self._store(loop.target, items)
                self._visit_all(loop.ifs)
            self._visit_all((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,))
        self.local, self.shared = local, shared

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            self.effects.binds.add(bound_name(alias))
            self.shared.pop(bound_name(alias), None)

    visit_ImportFrom = visit_Import

    def visit_Expr(self, node: ast.Expr) -> None:
        # A numerical library's function whose result is thrown away works in place.
        if isinstance(call := node.value, ast.Call) and call.args:
            in_place = has_role(self.imports.package(dotted(call.func)), "in_place")
            if in_place and not _ONLY_READS.fullmatch(last_name(call.func)):
                self._change(self.places(call.args[0]))
        self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        name = last_name(node.func)
        receiver = self.places(node.func.value) if isinstance(node.func, ast.Attribute) else set()
        if _CHANGING_METHOD.fullmatch(name):
            self._change(receiver)
        if node.args and _CHANGES_FIRST_ARGUMENT.fullmatch(name):
            self._change(self.places(node.args[0]))
        self._change(self._union(keyword.value for keyword in node.keywords if keyword.arg in ("out", "dst", "output")))
        self._call(node.func, [*enumerate(node.args), *((keyword.arg, keyword.value) for keyword in node.keywords)])

    def _call(self, function: ast.expr, arguments: Iterable[tuple[int | str | None, ast.expr]] = ()) -> None:
        names = dotted(function)
        receiver = self.places(function.value if isinstance(function, ast.Attribute) else function)
        passed = tuple((key, frozenset(self.places(value))) for key, value in arguments)
        callee = names if names and names[0] not in self.local else ()
        self.effects.calls.append(Call(callee, last_name(function), frozenset(receiver), passed))

    def _decorate(self, decorators: list[ast.expr]) -> None:
        for decorator in decorators:
            self.visit(decorator)
            self._call(decorator)

    def visit_FunctionDef(self, node: Function) -> None:
        self._visit_all((*node.args.defaults, *node.args.kw_defaults))
        inner = Scanner(self.imports, frozenset(local_names(node)) | (frozenset() if self.owner else self.local))
        inner.shared = {name: {(PARAMETER, name)} for name in parameters(node)}
        inner._visit_all([node.body] if isinstance(node, ast.Lambda) else node.body)
        body = inner.effects
        body.writes |= {(name,) for name in body.binds if name not in self.imports.targets and name != "*"}
        for nested in body.functions:  # a decorator's or a callback's writes belong to the function that made it
            body.writes |= {place for place in nested.effects.writes if place[0] != PARAMETER}
        name = getattr(node, "name", "lambda")
        self.effects.later_reads |= body.reads | body.later_reads
        self.effects.functions.append(FunctionEffects(name, node.lineno, parameters(node), self.owner, body))
        if not isinstance(node, ast.Lambda):
            self._decorate(node.decorator_list)
            self._bind(name)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all((*node.bases, *node.keywords))
        self._decorate(node.decorator_list)
        before = self.owner, self.effects.binds.copy(), self.assigned.copy(), self.shared.copy()
        self.owner = node.name
        self._visit_all(node.body)
        self.owner, self.effects.binds, self.assigned, self.shared = before
        self._bind(node.name)


def _index_step(index: ast.expr) -> str:
    if isinstance(index, ast.Constant) and isinstance(index.value, str):
        return f"[{index.value!r}]"
    return SLICE if any(isinstance(part, ast.Slice) for part in ast.walk(index)) else ITEM


def _step(places: set[Place], *steps: str) -> set[Place]:
    for step in steps:
        opens = step.startswith("[") and step != SLICE
        places = {place[:-1] if opens and place[-1] == HOLDER else (*place, step) for place in places}
    return {place for place in places if len(place) <= _MAX_STEPS}
