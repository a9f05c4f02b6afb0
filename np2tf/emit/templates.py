"""Expressions from templates: Python text in which `_0`, `_1` and so on stand for other expressions.

Primitives and kernels spell themselves as text. Each distinct template is parsed once, and its parts are filled in.
"""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from np2tf.emit.code import Compound, Expression, Form, Literal, Precedence

_HOLE = re.compile(r"_(\d+)")
_TABLE = re.compile(r"_[A-Z][A-Z0-9_]*")
_BINARY: dict[type[ast.operator], Precedence] = {
    ast.BitOr: Precedence.OR,
    ast.BitXor: Precedence.XOR,
    ast.BitAnd: Precedence.AND,
    ast.LShift: Precedence.SHIFT,
    ast.RShift: Precedence.SHIFT,
    ast.Add: Precedence.SUM,
    ast.Sub: Precedence.SUM,
    ast.Pow: Precedence.POWER,
}


class Aliases(NamedTuple):
    """What a file calls TensorFlow and NumPy. Templates always say `tf` and `np`."""

    tf: str = "tf"
    np: str = "np"


def hole(position: int) -> str:
    return f"_{position}"


def expression(template: str, parts: Sequence[Expression], aliases: Aliases, hint: str = "") -> Expression:
    """`hint` says what the template's own literals are, where no keyword does."""
    form, slots = _parsed(template, aliases)
    filled = [
        parts[slot] if isinstance(slot, int) else Literal(slot.text, slot.hint or hint or "constant") for slot in slots
    ]
    return filled[0] if form.pieces == ("", "") else Compound(form, tuple(filled))


@functools.lru_cache(maxsize=1 << 14)
def _parsed(template: str, aliases: Aliases) -> tuple[Form, tuple[int | Literal, ...]]:
    tree = ast.parse(template, mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in aliases._fields:
            node.id = getattr(aliases, node.id)
    text = ast.unparse(tree).encode()  # on one line, and with only the brackets that it needs
    tree = ast.parse(text, mode="eval")
    pieces, needs, done = [], [], 0
    slots: list[int | Literal] = []
    for leaf, parent in sorted(_leaves(tree), key=lambda pair: pair[0].col_offset):
        pieces.append(text[done : leaf.col_offset].decode())
        spelling, done = text[leaf.col_offset : leaf.end_col_offset].decode(), leaf.end_col_offset or 0
        needs.append(_needed(leaf, parent) if not _is_negative_number(leaf) else Precedence.ANY)
        hint = "table" if isinstance(leaf, ast.Name) else getattr(parent, "arg", None) or ""
        slots.append(int(match[1]) if (match := _HOLE.fullmatch(spelling)) else Literal(spelling, hint))
    return Form((*pieces, text[done:].decode()), tuple(needs), _precedence(tree.body)), tuple(slots)


def _leaves(parent: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    """The holes and literals, each with the node that holds it."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.Name):
            if _HOLE.fullmatch(node.id) or _TABLE.fullmatch(node.id):
                yield node, parent
        elif isinstance(node, ast.expr) and (_is_literal(node) or _is_negative_number(node)):
            yield node, parent
        elif not isinstance(node, ast.JoinedStr):
            yield from _leaves(node)


def _is_literal(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float, str, bytes)


def _is_negative_number(node: ast.AST) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and _is_literal(node.operand)


def _precedence(node: ast.AST) -> Precedence:
    if isinstance(node, ast.BinOp):
        return _BINARY.get(type(node.op), Precedence.PRODUCT)
    if isinstance(node, ast.UnaryOp):
        return Precedence.BOOLEAN if isinstance(node.op, ast.Not) else Precedence.UNARY
    if isinstance(node, ast.Compare):
        return Precedence.COMPARISON
    if isinstance(node, ast.BoolOp):
        return Precedence.BOOLEAN
    return Precedence.ANY if isinstance(node, (ast.IfExp, ast.Lambda)) else Precedence.ATOM


def _needed(leaf: ast.expr, parent: ast.AST) -> int:
    if isinstance(parent, ast.BinOp):
        is_grouped_first = leaf is (parent.right if isinstance(parent.op, ast.Pow) else parent.left)
        return _precedence(parent) + (not is_grouped_first)
    if isinstance(parent, (ast.UnaryOp, ast.Compare, ast.BoolOp, ast.IfExp)):
        return _precedence(parent) + 1
    is_head = leaf is getattr(parent, "func", None) or (
        isinstance(parent, (ast.Attribute, ast.Subscript, ast.Starred)) and leaf is parent.value
    )
    return Precedence.ATOM if is_head or isinstance(parent, ast.comprehension) else Precedence.ANY
