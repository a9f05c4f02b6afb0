"""Facts about one function's syntax: its statements, its variables, and where each is still needed."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import libcst as cst

Function: TypeAlias = cst.FunctionDef | cst.Lambda
Names: TypeAlias = frozenset[str]

_NOTHING: Names = frozenset()
_LAYOUT = ("whitespace", "lpar", "rpar", "comma", "leading_lines", "trailing", "header", "footer", "semicolon", "lines")
_NOT_VARIABLES = {(cst.Attribute, "attr"), (cst.Arg, "keyword"), (cst.AnnAssign, "annotation")}
_CONSUMERS = {"sum", "list", "tuple", "any", "all", "min", "max", "sorted", "dict", "set", "next"}


@functools.cache
def _child_fields(kind: type) -> list[str]:
    names = [field.name for field in dataclasses.fields(kind)]
    return [name for name in names if not name.startswith(_LAYOUT) and (kind, name) not in _NOT_VARIABLES]


def children(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    for name in _child_fields(type(node)):
        member = getattr(node, name)
        for child in member if isinstance(member, (tuple, list)) else (member,):
            if isinstance(child, cst.CSTNode):
                yield child


def walk(node: cst.CSTNode, stop: tuple[type, ...] = ()) -> Iterator[cst.CSTNode]:
    """The node and all below it, without entering those of the `stop` types."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, stop):
            pending += children(node)


def names_in(*nodes: cst.CSTNode | None) -> Names:
    return frozenset(n.value for node in nodes if node for n in walk(node) if isinstance(n, cst.Name))


def bound_by(target: cst.CSTNode) -> Names:
    """The variables that assigning to this target sets."""
    if isinstance(target, cst.Name):
        return frozenset([target.value])
    if isinstance(target, (cst.Tuple, cst.List)):
        return _NOTHING.union(*(bound_by(element.value) for element in target.elements))
    return _NOTHING


def _read_by(target: cst.CSTNode) -> Names:
    if isinstance(target, (cst.Tuple, cst.List)):
        return _NOTHING.union(*(_read_by(element.value) for element in target.elements))
    return _NOTHING if isinstance(target, cst.Name) else names_in(target)


def _binds(node: cst.CSTNode) -> Names:
    if isinstance(node, (cst.AssignTarget, cst.AugAssign, cst.AnnAssign, cst.For, cst.NamedExpr, cst.Del)):
        return bound_by(node.target)
    if isinstance(node, cst.ImportAlias):
        return frozenset([node.evaluated_alias or node.evaluated_name.partition(".")[0]])
    if isinstance(node, (cst.AsName, cst.FunctionDef, cst.ClassDef, cst.MatchAs, cst.MatchStar)) and node.name:
        return bound_by(node.name)
    return bound_by(node.rest) if isinstance(node, cst.MatchMapping) and node.rest else _NOTHING


def parameters(node: Function) -> list[cst.Param]:
    params = node.params
    found = [*params.posonly_params, *params.params, params.star_arg, *params.kwonly_params, params.star_kwarg]
    return [param for param in found if isinstance(param, cst.Param)]


@dataclass(eq=False)
class Statement:
    node: Any
    comments: tuple[str, ...]
    live_after: Names = _NOTHING


def _comments(node: object) -> tuple[str, ...]:
    ends = [getattr(node, "trailing_whitespace", None), getattr(getattr(node, "body", None), "header", None)]
    lines: list[Any] = [*getattr(node, "leading_lines", ()), *ends]
    return tuple(line.comment.value for line in lines if getattr(line, "comment", None))


def is_forever(loop: cst.CSTNode) -> bool:
    test = getattr(loop, "test", None)
    return isinstance(test, (cst.Name, cst.Integer)) and test.value in ("True", "1")


def _is_lazy(node: cst.CSTNode, consumed: set[cst.BaseExpression]) -> bool:
    return isinstance(node, cst.GeneratorExp) and node not in consumed


class Scope:
    def __init__(self, function: Function) -> None:
        own = list(walk(function.body, stop=(cst.FunctionDef, cst.Lambda, cst.ClassDef)))
        self.parameters = [param.name.value for param in parameters(function)]
        declared = [
            (type(n), item.name.value) for n in own if isinstance(n, (cst.Global, cst.Nonlocal)) for item in n.names
        ]
        self.globals = frozenset(name for kind, name in declared if kind is cst.Global)
        self.locals = frozenset(self.parameters).union(*map(_binds, own)) - {name for _, name in declared}
        self.is_generator = any(isinstance(node, cst.Yield) for node in own)
        self.mentions = names_in(function.body)
        calls = [node for node in own if isinstance(node, cst.Call) and isinstance(node.func, cst.Name)]
        consumed = {arg.value for call in calls if names_in(call.func) <= _CONSUMERS for arg in call.args}
        later = [n for n in own if isinstance(n, (cst.FunctionDef, cst.Lambda)) or _is_lazy(n, consumed)]
        self._later = set(later)
        self.captured = names_in(*later) | frozenset(self.parameters[:1] if "super" in self.mentions else ())
        self._suites: dict[cst.CSTNode | None, list[Statement]] = {None: []}
        self._contains: dict[tuple[cst.CSTNode, tuple[type, ...]], bool] = {}
        self.live_at_head: dict[cst.CSTNode, Names] = {}
        if not isinstance(function, cst.Lambda):
            self._live(self.body(function.body), _NOTHING, None, _NOTHING)  # fills `live_at_head` and each `live_after`

    def defers(self, *nodes: cst.CSTNode) -> bool:
        """Whether these hold code that may run later, and see its variables as they are then."""
        return any(inner in self._later for node in nodes for inner in walk(node))

    def body(self, suite: Any) -> list[Statement]:
        """The statements of a block, an `else` or an `elif`."""
        if suite not in self._suites:
            self._suites[suite] = list(self._statements(suite))
        return self._suites[suite]

    def _statements(self, suite: object) -> Iterator[Statement]:
        if isinstance(suite, (cst.Else, cst.Finally)):
            yield from self.body(suite.body)
        elif isinstance(suite, (cst.SimpleStatementLine, cst.SimpleStatementSuite)):
            yield from (Statement(node, () if k else _comments(suite)) for k, node in enumerate(suite.body))
        elif isinstance(suite, cst.IndentedBlock):
            yield from (statement for line in suite.body for statement in self._statements(line))
        else:
            yield Statement(suite, _comments(suite))

    def contains(self, loop: Any, *kinds: type) -> bool:
        """Whether the loop's body has such a statement of its own."""
        if (loop, kinds) not in self._contains:
            is_break = cst.Break in kinds
            nodes = list(
                walk(loop.body, stop=(cst.FunctionDef, cst.Lambda, *((cst.For, cst.While) if is_break else ())))
            )
            elses = [n.orelse for n in nodes if is_break and isinstance(n, (cst.For, cst.While)) and n.orelse]
            found = any(isinstance(n, kinds) for n in nodes) or any(self.contains(e, *kinds) for e in elses)
            self._contains[loop, kinds] = found
        return self._contains[loop, kinds]

    def always_leaves(self, statements: Sequence[Statement]) -> bool:
        """Whether control never reaches the end of these statements."""
        return any(self._leaves(statement.node) for statement in statements)

    def _leaves(self, node: object) -> bool:
        def leaves(*suites: object) -> bool:
            return all(self.always_leaves(self.body(suite)) for suite in suites)

        if isinstance(node, cst.If):
            return leaves(node.body, node.orelse)
        if isinstance(node, (cst.For, cst.While)):
            return not self.contains(node, cst.Break) and (is_forever(node) or leaves(node.orelse))
        if isinstance(node, cst.Match):
            last = node.cases[-1]
            catches_all = isinstance(last.pattern, cst.MatchAs) and not last.pattern.pattern and not last.guard
            return catches_all and leaves(*(case.body for case in node.cases))
        if isinstance(node, (cst.With, cst.Try)):
            return leaves(node.body, *(handler.body for handler in getattr(node, "handlers", ())))
        return isinstance(node, (cst.Return, cst.Raise, cst.Break, cst.Continue))

    def _live(
        self, statements: Sequence[Statement], live: Names, loop: tuple[Names, Names] | None, keep: Names
    ) -> Names:
        """The variables needed before the statements. `loop` has those needed after a continue and a break."""
        for statement in reversed(statements):
            node = statement.node
            if isinstance(node, (cst.Return, cst.Raise)):
                live = _NOTHING
            elif isinstance(node, (cst.Continue, cst.Break)) and loop:
                live = loop[isinstance(node, cst.Break)]
            statement.live_after = live = live | keep
            live = self._live_before(node, live, loop, keep)
        return live

    def _live_before(self, node: Any, after: Names, loop: tuple[Names, Names] | None, keep: Names) -> Names:
        def through(suites: Iterable[object], keep: Names = keep) -> Names:
            return _NOTHING.union(*(self._live(self.body(suite), after, loop, keep) for suite in suites))

        if isinstance(node, cst.If):
            return names_in(node.test) | through([node.body, node.orelse])
        if isinstance(node, (cst.For, cst.While)):
            target = node.target if isinstance(node, cst.For) else cst.Tuple([])
            head = (_NOTHING if is_forever(node) else through([node.orelse])) | keep
            head |= _read_by(target) if isinstance(node, cst.For) else names_in(node.test)
            for _ in range(2):
                inside = self._live(self.body(node.body), head, (head, after), keep)
                head |= inside - bound_by(target)
            self.live_at_head[node] = head
            return head | (names_in(node.iter) if isinstance(node, cst.For) else _NOTHING)
        if isinstance(node, cst.Match):
            tests = names_in(node.subject, *(part for case in node.cases for part in (case.pattern, case.guard)))
            return after | tests | through(case.body for case in node.cases)
        if isinstance(node, cst.With):
            named = [item.asname.name for item in node.items if item.asname]
            inside = through([node.body]).difference(*map(bound_by, named))
            return inside.union(names_in(*(item.item for item in node.items)), *map(_read_by, named))
        if isinstance(node, cst.Try):  # control can leave its body anywhere
            suites = [node.body, node.orelse, node.finalbody, *(handler.body for handler in node.handlers)]
            return after | names_in(node) | through(suites, keep | after | names_in(node))
        if isinstance(node, cst.Assign):
            targets = [target.target for target in node.targets]
            return after.difference(*map(bound_by, targets)).union(names_in(node.value), *map(_read_by, targets))
        return after | names_in(node)
