"""Follows a hook's statements on a stand-in for its object. Nothing of the user's is run or changed."""

from __future__ import annotations

import ast
import builtins
import collections
import gc
import inspect
import logging
import operator
import textwrap
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from np2tf.api.hooks.orders import Batches, Method, NotAReshuffle, Rows, Shuffler, Varying, is_array, is_table, known
from np2tf.errors import Note, Span
from np2tf.staging.libraries import is_users

HOOKS = ("on_epoch_end", "on_epoch_begin")  # in the order in which they run between two epochs
_LOGGING = ("debug", "info", "warning")
_OPERATORS: Mapping[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda x, among: x in among,
    ast.NotIn: lambda x, among: x not in among,
}


class Tracer:
    """`attributes` are the object's own, as the calls so far have left them. `span` is the latest statement."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.shuffler = dataset, Shuffler()
        self.attributes = {name: self.shuffler.held(value, True) for name, value in vars(dataset).items()}
        self.span: Span | None = None
        self.notes: list[Note] = []

    def run(self, hook: str) -> None:
        self.call(self.member(hook, type(self.dataset).__mro__), [], {})

    def member(self, name: str, classes: Sequence[type]) -> Any:
        """What the first of the classes has under this name. A hook that is not the user's does nothing."""
        found = next((vars(kind)[name] for kind in classes if name in vars(kind)), None)
        if name in HOOKS and not (found and is_users(found)):
            return Method(lambda: None)
        if isinstance(found, property):
            return self.call(found.fget, [self.dataset], {})
        if isinstance(found, types.FunctionType):
            return Method(lambda *args, **kwargs: self.call(found, [self.dataset, *args], kwargs))
        return found.__func__ if isinstance(found, staticmethod) else self.shuffler.held(getattr(self.dataset, name))

    def call(self, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        if isinstance(function, Method):
            return function.run(*args, **kwargs)
        if function is len and args[0] is self.dataset:
            return len(self.dataset)
        if isinstance(function, types.FunctionType) and is_users(function):
            return _Call(self, function, args, kwargs).result()
        return self.shuffler.call(function, args, kwargs)


class _Returned(Exception):
    pass


class _Call(ast.NodeVisitor):
    """One call of a function of the user's."""

    def __init__(self, tracer: Tracer, function: types.FunctionType, args: list[Any], kwargs: dict[str, Any]) -> None:
        self.tracer, self.shuffler, self.code = tracer, tracer.shuffler, function.__code__
        bound = inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
        bound.apply_defaults()
        cells = {name: cell.cell_contents for name, cell in zip(self.code.co_freevars, function.__closure__ or ())}
        self.names = collections.ChainMap(dict(bound.arguments), cells, function.__globals__, vars(builtins))
        self.class_name = function.__qualname__.rpartition(".")[0].rpartition(".")[2].lstrip("_")

    def result(self) -> Any:
        definition = ast.parse(textwrap.dedent(inspect.getsource(self.code))).body[0]
        if not isinstance(definition, ast.FunctionDef):
            raise NotAReshuffle
        try:
            self._run(definition.body)
        except _Returned as returned:
            return returned.args[0]

    def _run(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            line = self.code.co_firstlineno + statement.lineno - 1
            self.tracer.span = Span(self.code.co_filename, line, 0)
            self.visit(statement)

    def generic_visit(self, node: ast.AST) -> None:
        raise NotAReshuffle

    def visit_Pass(self, node: ast.Pass) -> None:
        pass

    def visit_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)

    def visit_Return(self, node: ast.Return) -> None:
        raise _Returned(node.value and self.visit(node.value))

    def visit_If(self, node: ast.If) -> None:
        self._run(node.body if known(self.visit(node.test)) else node.orelse)

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self._assign(target, value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        old = self.visit(node.target)
        if isinstance(old, (Rows, Batches)):
            raise NotAReshuffle
        self._assign(node.target, self._operate(node.op, old, self.visit(node.value)))

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, (ast.Tuple, ast.List)):
            for each, member in zip(target.elts, known(value), strict=True):
                self._assign(each, self.shuffler.held(member))
        elif isinstance(target, ast.Attribute) and self.visit(target.value) is self.tracer.dataset:
            name = self._mangled(target.attr)
            old = self.tracer.attributes.get(name, self)
            is_kept = isinstance(value, (Rows, Batches, Varying)) or (type(old) is type(value) and old == value)
            self.tracer.attributes[name] = value if is_kept else Varying(value)
        else:
            raise NotAReshuffle

    def _mangled(self, name: str) -> str:
        return f"_{self.class_name}{name}" if name.startswith("__") and not name.endswith("__") else name

    def _operate(self, operation: ast.AST, *operands: Any) -> Any:
        real = [each.now if isinstance(each, Varying) else known(each) for each in operands]
        result = _OPERATORS[type(operation)](*real)
        return (
            Varying(result) if any(isinstance(each, Varying) for each in operands) else self.shuffler.held(result, True)
        )

    def visit_Constant(self, node: ast.Constant) -> Any:
        return node.value

    def visit_Name(self, node: ast.Name) -> Any:
        return self.shuffler.held(self.names[node.id])

    def visit_Tuple(self, node: ast.Tuple) -> Any:
        return tuple(map(self.visit, node.elts))

    def visit_List(self, node: ast.List) -> Any:
        return Rows([known(self.visit(each)) for each in node.elts])

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return self._operate(node.op, self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        return self._operate(node.op, self.visit(node.operand))

    def visit_Compare(self, node: ast.Compare) -> Any:
        (operation,), operands = node.ops, [self.visit(each) for each in (node.left, *node.comparators)]
        if isinstance(operation, (ast.Is, ast.IsNot)):  # the order of rows makes no difference
            operands = [each.base if isinstance(each, Rows) else each for each in operands]
        return self._operate(operation, *operands)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        for each in node.values[:-1]:
            if bool(known(value := self.visit(each))) == isinstance(node.op, ast.Or):
                return value
        return self.visit(node.values[-1])

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        return self.visit(node.body if known(self.visit(node.test)) else node.orelse)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner, name, tracer = self.visit(node.value), self._mangled(node.attr), self.tracer
        if owner is tracer.dataset:
            return tracer.attributes[name] if name in tracer.attributes else tracer.member(name, type(owner).__mro__)
        if isinstance(owner, super):
            classes = type(tracer.dataset).__mro__
            return tracer.member(name, classes[classes.index(owner.__thisclass__) + 1 :])  # type: ignore[attr-defined]
        if isinstance(owner, Rows):
            return self.shuffler.attribute(owner, name)
        return self.shuffler.held(getattr(known(owner), name))

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        is_positional = isinstance(node.value, ast.Attribute) and node.value.attr == "iloc"
        owner = self.visit(node.value.value if is_positional else node.value)  # type: ignore[attr-defined]
        keys = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if not isinstance(owner, Rows):
            return self.shuffler.held(known(owner)[known(self.visit(node.slice))])
        if any(ast.unparse(key) not in (":", "...") for key in keys[1:]):
            raise NotAReshuffle
        if ast.unparse(keys[0]) == ":" and isinstance(owner.base, list):
            return replace(owner, is_own=True)
        key = self.visit(keys[0])
        if is_table(owner.base) and isinstance(key, str) and owner.base.ndim == 2:
            return replace(owner, base=owner.base[key])
        if isinstance(key, Rows) and (is_positional or is_array(owner.base)):
            return self.shuffler.taken(owner, key)
        return self.shuffler.held(known(owner)[known(key)])

    def visit_ListComp(self, node: ast.ListComp) -> Any:
        (loop,), element = node.generators, node.elt
        items = self.visit(loop.iter)
        if loop.ifs or not isinstance(items, Rows):
            raise NotAReshuffle
        if (batches := self._slices(element, loop.target, items)) is not None:
            return batches
        if (
            items.order
            and isinstance(element, ast.Subscript)
            and ast.unparse(element.slice) == ast.unparse(loop.target)
        ):
            rows = self.visit(element.value)
            if isinstance(rows, Rows) and not is_table(rows.base):
                return self.shuffler.call(list, [self.shuffler.taken(rows, items)], {})
        if items.order and any(isinstance(each, ast.Call) for each in ast.walk(element)):
            raise NotAReshuffle
        outer, self.names, results = self.names, self.names.new_child(), []
        for item in items.base:
            self._assign(loop.target, item)
            results.append(known(self.visit(element)))
        self.names = outer
        return Rows(results, items.order)

    def _slices(self, element: ast.expr, target: ast.expr, starts: Rows) -> Batches | None:
        """`[rows[k : k + size] for k in starts]`, of shuffled rows."""
        if not (isinstance(element, ast.Subscript) and isinstance(key := element.slice, ast.Slice)):
            return None
        names = {each.id for each in ast.walk(target) if isinstance(each, ast.Name)}
        if any(isinstance(each, ast.Call) or getattr(each, "id", "") in names for each in ast.walk(element.value)):
            return None
        if not isinstance(rows := self.visit(element.value), Rows) or not rows.order:
            return None
        outer, self.names, slices = self.names, self.names.new_child(), []
        for start in known(starts):
            self._assign(target, start)
            slices.append(slice(*(part and known(self.visit(part)) for part in (key.lower, key.upper, key.step))))
        self.names = outer
        return Batches.of(rows, lambda positions: [positions[each] for each in slices])

    def visit_Call(self, node: ast.Call) -> Any:
        function = self.visit(node.func)
        if _only_reports(function) and not self._calls_own_code(node):
            self.tracer.notes.append(Note("this runs between epochs in Keras, and is dropped", self.tracer.span))
            return None
        if function is super:
            kind = self.visit(node.args[0]) if node.args else self.names["__class__"]
            return super(kind, self.tracer.dataset)
        if function is zip and len(node.args) == 1 and isinstance(node.args[0], ast.Starred):
            records = self.visit(node.args[0].value)
            return tuple(Rows(field, records.order) for field in zip(*records.base, strict=True))
        kwargs = {str(keyword.arg): self.visit(keyword.value) for keyword in node.keywords}
        args = list(map(self.visit, node.args))
        if function is map and type(args[1]) is tuple:
            return tuple(self.tracer.call(args[0], [each], {}) for each in args[1])
        if function in (hasattr, getattr) and args[0] is self.tracer.dataset and args[1] in self.tracer.attributes:
            return function is hasattr or self.tracer.attributes[args[1]]
        return self.tracer.call(function, args, kwargs)

    def _calls_own_code(self, node: ast.Call) -> bool:
        """Whether working out the arguments could change the object."""
        called = [each.func for each in ast.walk(node) if isinstance(each, ast.Call) and each is not node]
        owners = [each.value for each in called if isinstance(each, ast.Attribute)]
        return any(isinstance(each, ast.Name) and self.names.get(each.id) is self.tracer.dataset for each in owners)


def _only_reports(function: Any) -> bool:
    is_logger = isinstance(getattr(function, "__self__", None), logging.Logger)
    logs = (is_logger or getattr(function, "__module__", "") == "logging") and function.__name__ in _LOGGING
    return logs or function is print or function is gc.collect
