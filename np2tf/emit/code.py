"""Generated code as a tree, before its variables and functions have names."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

from np2tf.ir.core import Origin


class Precedence(IntEnum):
    """Python's, from the loosest. An expression is bracketed where its place needs a higher one."""

    ANY = 0
    BOOLEAN = 1
    COMPARISON = 2
    OR = 3
    XOR = 4
    AND = 5
    SHIFT = 6
    SUM = 7
    PRODUCT = 8
    UNARY = 9
    POWER = 10
    ATOM = 11


@dataclass(eq=False)
class Variable:
    hints: Sequence[str]  # names for it, best first
    kept: bool = False  # worth a line of its own, even if it is used once


@dataclass(frozen=True)
class Literal:
    """A number, a string or the name of a table. Where copies of a function differ in one, it becomes a parameter."""

    text: str
    hint: str = "constant"


@dataclass(frozen=True)
class Form:
    """The text around an expression's parts: there is one more piece than there are parts."""

    pieces: tuple[str, ...]
    needs: tuple[int, ...]  # the precedence that each part must have
    precedence: int = Precedence.ATOM


@dataclass(frozen=True)
class Compound:
    form: Form
    parts: tuple[Expression, ...] = ()


@dataclass(eq=False)
class Invocation:
    """A call of a function that is defined at the top level of the file."""

    callee: Outlined
    arguments: list[Expression]
    keywords: dict[Variable, Expression] = field(default_factory=dict)  # by the callee's parameter
    note: str = ""  # what a library call was given that is now built into the callee


@dataclass(eq=False)
class Statement:
    targets: list[Variable]
    value: Expression
    origins: list[Origin] = field(default_factory=list)  # its own last, after those of what was merged into it
    effect: bool = False  # runs even if its targets are unused
    is_check: bool = False
    can_fail: bool = False


@dataclass(eq=False)
class Function:
    """A nested function is called only while the statement that mentions it runs."""

    hint: str
    params: list[Variable] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    result: Statement = field(default_factory=lambda: Statement([], tupled([])))
    is_lambda: bool = False
    free: list[Variable] = field(default_factory=list)  # set by `tidy`, in order of first use

    @property
    def lines(self) -> list[Statement]:
        return [*self.statements, self.result]


@dataclass(eq=False)
class Outlined:
    """A top-level function that stands for a call in the user's code, or for a region that XLA compiles."""

    function: Function
    doc: str
    is_library: bool
    jit: bool
    suffix: str  # tells the batch and fused forms from the plain one
    results: list[Variable]  # what its caller assigns them to
    may_be_graph: bool = False  # it is fused, takes only tensors, and would lose no static shape if traced apart


Expression: TypeAlias = Variable | Literal | Compound | Invocation | Function


def parts_of(expression: Expression) -> Sequence[Expression]:
    if isinstance(expression, Invocation):
        return [*expression.arguments, *expression.keywords.values()]
    return expression.parts if isinstance(expression, Compound) else ()


def walk(expression: Expression) -> list[Expression]:
    """The expression and all its parts, from left to right, without entering nested functions."""
    found, pending = [], [expression]
    while pending:
        found.append(pending.pop())
        pending += reversed(parts_of(found[-1]))
    return found


def walk_function(function: Function) -> Iterator[Expression]:
    """Every expression in the function, and in those nested in it."""
    for line in function.lines:
        for expression in walk(line.value):
            yield expression
            if isinstance(expression, Function):
                yield from walk_function(expression)


def nested_functions(expression: Expression) -> list[Function]:
    return [part for part in walk(expression) if isinstance(part, Function)]


def reads(expression: Expression) -> Iterator[Variable]:
    """The variables that an expression reads, through its nested functions too."""
    for part in walk(expression):
        if isinstance(part, Variable):
            yield part
        elif isinstance(part, Function):
            yield from part.free


def replaced(expression: Expression, change: Callable[[Variable | Literal | Function], Expression]) -> Expression:
    """With each leaf changed, from left to right."""
    if isinstance(expression, Compound):
        return Compound(expression.form, tuple(replaced(part, change) for part in expression.parts))
    if isinstance(expression, Invocation):
        arguments = [replaced(part, change) for part in expression.arguments]
        keywords = {param: replaced(part, change) for param, part in expression.keywords.items()}
        return Invocation(expression.callee, arguments, keywords, expression.note)
    return change(expression)


def add_parameters(function: Function, params: Sequence[Variable], change: Callable[[Literal], Expression]) -> None:
    """Edit a top-level function. `change` meets its literals in the order of `walk_function`, and may use `params`."""

    def changed(leaf: Variable | Literal | Function) -> Expression:
        if isinstance(leaf, Function):
            rewrite(leaf)
            leaf.free += params
        return change(leaf) if isinstance(leaf, Literal) else leaf

    def rewrite(inner: Function) -> None:
        for line in inner.lines:
            line.value = replaced(line.value, changed)

    rewrite(function)
    function.params += params


def precedence(expression: Expression) -> int:
    if isinstance(expression, Compound):
        return expression.form.precedence
    if isinstance(expression, Function) and expression.is_lambda:
        return Precedence.ANY
    return Precedence.UNARY if isinstance(expression, Literal) and expression.text[0] == "-" else Precedence.ATOM


def _joined(opening: str, parts: Sequence[Expression], closing: str) -> Compound:
    pieces = (opening, *[", "] * (len(parts) - 1), closing) if parts else (opening + closing,)
    return Compound(Form(pieces, (Precedence.ANY,) * len(parts)), tuple(parts))


def listed(parts: Sequence[Expression]) -> Compound:
    return _joined("[", parts, "]")


def tupled(parts: Sequence[Expression]) -> Compound:
    return _joined("(", parts, ",)" if len(parts) == 1 else ")")


def packed(parts: Sequence[Expression]) -> Expression:
    """What a function returns: one value alone, or else a tuple."""
    return parts[0] if len(parts) == 1 else tupled(parts)


def is_tuple(expression: Expression) -> bool:
    """Of two or more members, so that it needs no brackets after `=` or `return`."""
    return isinstance(expression, Compound) and len(expression.parts) > 1 and expression == tupled(expression.parts)
