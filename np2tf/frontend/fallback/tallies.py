"""Finds in the source what outlives a call and is added to, perhaps for a sample too rare to have been tried."""

from __future__ import annotations

import ast
import re

from np2tf.frontend.fallback.syntax import Lines


def tallies(lines: Lines) -> set[str]:
    """As written: `failed` of `failed.append(path)`, and `self.errors` of `self.errors += 1`."""
    first = lines.statements[0]
    if (function := first if isinstance(first, ast.FunctionDef) else lines.block.function) is None:
        return set()
    around = list(ast.walk(function))
    local = {node.id for node in around if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    local |= {node.arg for node in around if isinstance(node, ast.arg)} - {"self"}
    local -= {name for node in around if isinstance(node, (ast.Global, ast.Nonlocal)) for name in node.names}
    # What the function also sets afresh is scratch, or a cache.
    afresh = [ast.unparse(target) for node in around if isinstance(node, ast.Assign) for target in node.targets]
    added = (_added_to(node) for statement in lines.statements for node in ast.walk(statement))
    texts = {ast.unparse(target) for target in added if target}
    return {
        text
        for text in texts
        if re.split(r"\W", text)[0] not in local and not any(_is_within(text, own) for own in afresh)
    }


def _is_within(text: str, outer: str) -> bool:
    return text == outer or text.startswith((f"{outer}.", f"{outer}["))


def _added_to(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.AugAssign):
        return node.target
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        return node.value.func.value if node.value.func.attr in ("append", "extend") else None
    return None
