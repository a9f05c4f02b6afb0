"""Makes the user's own functions report their calls, comparisons and branches, for as long as a check runs.

The methods of NumPy's generators cannot be patched, so the callers are changed instead. Each function's code is
swapped in place, which reaches every route to it: methods, closures, properties and callbacks. No file is run again.
"""

from __future__ import annotations

import ast
import linecache
import types
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from np2tf.checking.live_functions import LiveFunctions
from np2tf.state import codes_in, with_constant

_HOOK = "\0np2tf hook"  # a constant in the new code, which the hook then replaces


@dataclass(frozen=True, order=True)
class Site:
    file: str
    line: int
    column: int
    text: str
    expected: tuple[bool, ...] = ()  # for a branch: the outcomes that are worth reaching


class _Rewriter(ast.NodeTransformer):
    """Only wraps expressions, so order, short-circuiting, scopes and `super()` stay as they were."""

    def __init__(self, file: str, sites: list[Site]) -> None:
        self.file, self.sites = file, sites

    def _site(self, node: ast.expr, expected: tuple[bool, ...] = ()) -> int:
        self.sites.append(Site(self.file, node.lineno, node.col_offset, ast.unparse(node), expected))
        return len(self.sites) - 1

    def _hooked(self, name: str, node: ast.expr, *constants: Any) -> ast.expr:
        function = ast.Attribute(ast.Constant(_HOOK), name, ast.Load())
        return ast.copy_location(ast.Call(function, [node, *map(ast.Constant, constants)], []), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        site = self._site(node)
        self.generic_visit(node)
        node.func = self._hooked("callee", node.func, site)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return self._hooked("computed", node, isinstance(node.op, (ast.Pow, ast.MatMult)))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        site = self._site(node)
        self.generic_visit(node)
        operands = [node.left, *node.comparators]
        node.left, *node.comparators = (self._hooked("compared", each, site, k) for k, each in enumerate(operands))
        return node

    def _visit_branch(self, node: ast.If | ast.IfExp | ast.While) -> ast.AST:
        arms = {True: node.body, False: node.orelse}
        expected = tuple(outcome for outcome, arm in arms.items() if not _only_raises(arm))
        site = self._site(node.test, () if isinstance(node.test, ast.Constant) else expected)
        self.generic_visit(node)
        node.test = self._hooked("branched", node.test, site)
        return node

    visit_If = visit_IfExp = visit_While = _visit_branch

    def visit_MatchValue(self, node: ast.AST) -> ast.AST:
        return node

    visit_MatchMapping = visit_arg = visit_MatchValue


def _only_raises(arm: Any) -> bool:
    return isinstance(arm, list) and bool(arm) and isinstance(arm[-1], ast.Raise)


def _address(code: types.CodeType) -> Any:
    return code.co_name, code.co_firstlineno, code.co_freevars


def _likeness(code: types.CodeType, other: types.CodeType) -> tuple[bool, ...]:
    """Tells apart lambdas on one line."""
    parts = ("co_names", "co_consts", "co_code", "co_varnames")
    return code == other, *(getattr(code, part) == getattr(other, part) for part in parts)


class Instrumented:
    """`hook` has the methods `callee`, `computed`, `compared` and `branched`, which return what to go on with."""

    def __init__(self, hook: Any) -> None:
        self.sites: list[Site] = []
        self.files: set[str] = set()
        self._hook = hook
        self._functions: LiveFunctions | None = None
        self._swaps: list[tuple[types.FunctionType, types.CodeType, types.CodeType]] = []

    def __enter__(self) -> Instrumented:
        for function, _, new in self._swaps:
            function.__code__ = new
        return self

    def __exit__(self, *_: object) -> None:
        for function, old, _new in self._swaps:
            function.__code__ = old
        # Python cannot collect a cycle through a code object, so this one must not keep the whole process's functions.
        self._functions = None

    def add(self, reached: types.FunctionType) -> None:
        """Instrument every function of this one's file."""
        file = reached.__code__.co_filename
        if file in self.files:
            return
        self.files.add(file)
        versions = self._versions(file, "".join(linecache.getlines(file, reached.__globals__)))
        if self._functions is None or reached not in self._functions.of(file):
            self._functions = LiveFunctions()
        for function in self._functions.of(file):
            old = function.__code__
            if candidates := versions.get(_address(old)):
                function.__code__ = max(candidates, key=lambda pair: _likeness(old, pair[0]))[1]
                self._swaps.append((function, old, function.__code__))

    def _versions(self, file: str, text: str) -> dict[Any, list[tuple[types.CodeType, types.CodeType]]]:
        """Each function's code, plain and instrumented."""
        try:
            tree = ast.parse(text)
        except (SyntaxError, ValueError):
            return {}
        plain = compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        tree = ast.fix_missing_locations(_Rewriter(file, self.sites).visit(tree))
        hooked = compile(tree, file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        groups: dict[Any, tuple[list[types.CodeType], list[types.CodeType]]] = defaultdict(lambda: ([], []))
        for side, module in enumerate((plain, with_constant(hooked, _HOOK, self._hook))):
            for code in codes_in(module):
                groups[_address(code)][side].append(code)
        return {address: list(zip(*sides)) for address, sides in groups.items()}
