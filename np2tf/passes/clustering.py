"""Reorders a run of nodes, so that those of one call stand together wherever their dependencies allow.

The builder hoists and shares nodes, and later passes move them, so one call's nodes may lie among another's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from np2tf.ir import ops
from np2tf.ir.core import Call, Node, Value
from np2tf.ir.liveness import needs, owners

_FARTHEST = 200  # blocks between two parts of a call


@dataclass(eq=False)
class Block:
    """Nodes of one call, or a single node that is in none."""

    call: Call | None
    nodes: list[Node] = field(default_factory=list)
    after: set[Block] = field(default_factory=set)  # the blocks that must come before it


def clusters(nodes: Iterable[Node], call_of: Callable[[Node], Call | None]) -> list[Block]:
    """In an order that is valid, and as near to the given one as may be. No node passes a check that guards it."""
    blocks: list[Block] = []
    latest: dict[Call | None, Block] = {}
    makers: dict[Value, Block] = {}
    last_effect: list[Block] = []
    for node in nodes:
        after = {makers[value] for value in owners(needs(node)) if value in makers}
        has_effect = any(inner.primitive.effect and inner.primitive is not ops.DRAW for inner in node.walk())
        if has_effect or node.primitive.can_fail or node.regions or not all(v.is_static for v in node.outputs):
            after.update(last_effect)
        call = call_of(node)
        block = latest.get(call) if call else None
        if block is None or not _make_way(blocks, block, after):
            blocks.append(block := Block(call))
        latest[call] = block
        block.nodes.append(node)
        block.after |= after - {block}
        makers.update(dict.fromkeys(node.outputs, block))
        last_effect = [block] if has_effect else last_effect
    return blocks


def _make_way(blocks: list[Block], block: Block, after: set[Block]) -> bool:
    """Let a node that must follow `after` join `block`, by moving those of them that are later to before it."""
    needed = set(after)
    ahead: list[Block] = []
    behind: list[Block] = []
    for between in reversed(blocks[-_FARTHEST:]):
        if between is block:
            blocks[-1 - len(ahead) - len(behind) :] = [*reversed(ahead), block, *reversed(behind)]
            return True
        if between not in needed:
            behind.append(between)
        elif block in between.after:
            return False
        else:
            ahead.append(between)
            needed |= between.after
    return False
