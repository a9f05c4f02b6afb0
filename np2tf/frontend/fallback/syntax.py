"""Runs of statements in the user's source: how they grow, what they read and set, and a function that runs them."""

from __future__ import annotations

import ast
import copy
import functools
import types
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from np2tf.errors import Span
from np2tf.samples.probes import READ_THEIR_CALLER, Position, position
from np2tf.state import codes_in

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_LOOPS = (ast.For, ast.While)
_MUTATORS = {
    "append",
    "extend",
    "insert",
    "remove",
    "pop",
    "popitem",
    "clear",
    "sort",
    "reverse",
    "update",
    "setdefault",
}


@dataclass(frozen=True, eq=False)
class Block:
    file: str
    statements: Sequence[ast.stmt]
    outer: Lines | None  # the statement that it is a part of; None for a function's body
    function: ast.FunctionDef | None
    class_name: str


@dataclass(frozen=True)
class Lines:
    """The statements of a block from `start` up to `stop`."""

    block: Block
    start: int
    stop: int

    @property
    def statements(self) -> Sequence[ast.stmt]:
        return self.block.statements[self.start : self.stop]

    @property
    def span(self) -> Span:
        file, first, last = self.block.file, self.statements[0], self.statements[-1]
        end = position(file, last.end_lineno or 0, last.end_col_offset or 0)
        return Span(*position(file, first.lineno, first.col_offset), *end[1:])

    def holds(self, other: Lines) -> bool:
        if other.block is self.block:
            return self.start <= other.start and other.stop <= self.stop
        return other.block.outer is not None and self.holds(other.block.outer)

    def joined(self, other: Lines) -> Lines | None:
        """The two as one, if they touch."""
        if self.holds(other) or other.holds(self):
            return self if self.holds(other) else other
        touch = other.block is self.block and self.start <= other.stop and other.start <= self.stop
        return Lines(self.block, min(self.start, other.start), max(self.stop, other.stop)) if touch else None

    def outward(self) -> Lines | None:
        """The statement around them, or else the function's whole body. None if they are that already."""
        body = Lines(self.block, 0, len(self.block.statements))
        return self.block.outer or (None if body == self else body)

    def back_to(self, name: str) -> Lines | None:
        """From where a variable is set. None if that is outside the function."""
        setters = [k for k, each in enumerate(self.block.statements[: self.start]) if name in bound_in([each])]
        return replace(self, start=setters[-1]) if setters else self.block.outer

    def on_to(self, name: str) -> Lines | None:
        """Up to the next use of a variable."""
        later = enumerate(self.block.statements[self.stop :], self.stop + 1)
        stop = next((stop for stop, each in later if name in names_in([each])), None)
        return replace(self, stop=stop) if stop else self.outward()

    @property
    def returns(self) -> bool:
        return any(isinstance(node, ast.Return) for node in _walk(self.statements, _FUNCTIONS))

    def self_contained(self) -> Lines | None:
        """Grown until control either always runs off their end, or always leaves the function."""
        own = list(_walk(self.statements, _FUNCTIONS))
        reads_frame = READ_THEIR_CALLER & names_in(node.func for node in own if isinstance(node, ast.Call))
        if any(isinstance(node, (ast.Yield, ast.YieldFrom, ast.Await)) for node in own) or reads_frame:
            return None
        outside_loops = list(_walk(self.statements, (*_FUNCTIONS, *_LOOPS)))
        elses = [each for node in outside_loops if isinstance(node, _LOOPS) for each in node.orelse]
        if any(isinstance(node, (ast.Break, ast.Continue)) for node in (*outside_loops, *_walk(elses, _FUNCTIONS))):
            return self.block.outer and self.block.outer.self_contained()
        if self.returns and not isinstance(self.statements[-1], (ast.Return, ast.Raise)):
            rest = replace(self, stop=len(self.block.statements))
            is_enough = self.block.outer is None or isinstance(rest.statements[-1], (ast.Return, ast.Raise))
            return (self if rest == self else rest.self_contained()) if is_enough else self.block.outer.self_contained()  # type: ignore[union-attr]
        return self

    def variables(self, live_after: Iterable[str]) -> tuple[set[str], list[str]]:
        """The names whose earlier values they may need, and those that they set for what comes after."""
        reads, surely_set = _reads(self.statements, set())
        outputs = set() if self.returns else bound_in(self.statements) & set(live_after)
        return reads | (outputs - surely_set), sorted(outputs)

    def changes_in_place(self, name: str) -> bool:
        """Whether they have a statement that would change this variable, if it is a list or a dict."""

        def is_change(node: ast.AST) -> bool:
            is_store = isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load)
            if is_store or (isinstance(node, ast.Attribute) and node.attr in _MUTATORS):
                return name in names_in([node.value])  # type: ignore[attr-defined]
            return isinstance(node, ast.AugAssign) and name in names_in([node.target])

        return any(map(is_change, _walk(self.statements)))

    def only_unwraps(self, name: str) -> bool:
        """Whether all that they do with this variable is `name.numpy()`."""
        nodes = list(_walk(self.statements))
        unwrapped = [node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr == "numpy"]
        return all(node in unwrapped for node in nodes if isinstance(node, ast.Name) and node.id == name)

    def source(self, parameters: Sequence[str], outputs: Sequence[str]) -> ast.Module:
        """A module that defines `region`, which gives the outputs by name, or else what the statements return."""
        around = list(_walk(self.block.function.body, _FUNCTIONS)) if self.block.function else []
        declared = [name for node in around if isinstance(node, ast.Global) for name in node.names]
        result = f"return {{{', '.join(f'{name!r}: {name}' for name in outputs)}}}" if outputs else "return None"
        head = f"global {', '.join(declared)}" if declared else "pass"
        definition = f"def region({', '.join(parameters)}): {head}; {result}"
        owner = self.block.class_name  # inside a class of the same name, private names mean the same
        module = ast.parse(f"class {owner}:\n {definition}\nregion = {owner}.region" if owner else definition)
        ast.increment_lineno(module, self.statements[0].lineno - 1)
        function = next(node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
        function.body[1:1] = [_Moved().visit(copy.deepcopy(each)) for each in self.statements]
        return module

    def function(
        self, real: types.FunctionType, parameters: Sequence[str], outputs: Sequence[str]
    ) -> types.FunctionType:
        """`region`, with the globals of the real function, and the very cells of its closure."""
        cells = dict(zip(real.__code__.co_freevars, real.__closure__ or ()))
        shared = [name for name in cells if name not in parameters and name not in outputs and name != "__class__"]
        module = self.source(parameters, outputs)
        region = next(node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
        own = self.block.function and {
            n for node in ast.walk(self.block.function) if isinstance(node, ast.Nonlocal) for n in node.names
        }
        if written := sorted(set(shared) & (own or set())):
            region.body.insert(0, ast.copy_location(ast.Nonlocal(written), region))
        outer = ast.parse(f"def outer({', '.join(shared)}): pass")
        outer.body[0].body = module.body[:1]  # type: ignore[attr-defined]
        if self.block.class_name and self.block.class_name not in shared:  # so that its name still means the real class
            outer.body[0].body.insert(0, ast.parse(f"global {self.block.class_name}").body[0])  # type: ignore[attr-defined]
        elif self.block.class_name:
            outer.body[0].body[0].name = f"_{self.block.class_name}"  # type: ignore[attr-defined]
        codes = codes_in(compile(outer, self.block.file, "exec", dont_inherit=True))
        code = next(code for code in codes if code.co_name == "region")
        return types.FunctionType(code, real.__globals__, closure=tuple(cells[name] for name in code.co_freevars))


class _Moved(ast.NodeTransformer):
    """Makes statements mean in a region what they did in their function. It declares its globals at its top."""

    def visit_Call(self, node: ast.Call) -> ast.Call:
        """A region runs eagerly, where tf.numpy_function would give arrays of rank 0 for bytes and numbers."""
        self.generic_visit(node)
        if len(node.args) > 1 and ast.unparse(node.func).endswith("numpy_function"):
            unwrapping = ast.parse("lambda f: lambda *given: f(*(x[()] for x in given))", mode="eval").body
            node.args[0] = ast.copy_location(ast.Call(unwrapping, node.args[:1], []), node)
        return node

    def visit_Global(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    visit_Nonlocal = visit_Global

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        return node


@functools.lru_cache(maxsize=16)
def statements_of(file: str, source: str) -> dict[Position, Lines]:
    """Each statement of a file, by where it starts."""
    found: dict[Position, Lines] = {}

    def enter(node: ast.AST, outer: Lines | None, function: ast.FunctionDef | None, class_name: str) -> None:
        if isinstance(node, ast.FunctionDef):
            outer, function = None, node
        class_name = node.name if isinstance(node, ast.ClassDef) else class_name
        for part in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            enter(part, outer, function, class_name)
        for statements in (getattr(node, field, ()) for field in ("body", "orelse", "finalbody")):
            block = Block(file, statements, outer, function, class_name)
            for number, statement in enumerate(statements):
                found[position(file, statement.lineno, statement.col_offset)] = lines = Lines(block, number, number + 1)
                enter(statement, lines, function, class_name)

    enter(ast.parse(source.removeprefix("\ufeff"), file), None, None, "")
    return found


def _walk(nodes: Iterable[ast.AST], stop: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    for node in nodes:
        yield node
        if not isinstance(node, stop):
            yield from _walk(ast.iter_child_nodes(node), stop)


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in _walk(nodes) if isinstance(node, ast.Name)}


def bound_in(nodes: Iterable[ast.AST]) -> set[str]:
    found = set()
    for node in _walk(nodes, (*_FUNCTIONS, ast.ClassDef, ast.comprehension)):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            found.add(name)
    return found


def _reads(statements: Sequence[ast.stmt], already_set: set[str]) -> tuple[set[str], set[str]]:
    """The names that may be read before they are set, and those that are surely set afterwards."""
    reads, surely = set[str](), set(already_set)
    for node in statements:
        if isinstance(node, ast.Assign):
            loaded = (name for name in _walk([node]) if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load))
            reads |= names_in(loaded) - surely
            surely |= bound_in(node.targets)
        elif isinstance(node, ast.With):
            reads |= names_in(item.context_expr for item in node.items) - surely
            inner, surely = _reads(node.body, surely | bound_in(node.items))
            reads |= inner
        elif isinstance(node, ast.For):
            reads |= (
                names_in([node.iter, *node.orelse]) - surely | _reads(node.body, surely | bound_in([node.target]))[0]
            )
        else:
            reads |= names_in([node]) - surely
    return reads, surely
