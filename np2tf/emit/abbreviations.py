"""Runs of primitives that are common enough to read better as one call of a helper, which does just what they do.

Each function here gives a node's text, or None if the node does not end such a run. Whatever the text no longer
mentions is dropped later, as any unused statement is.
"""

from __future__ import annotations

from collections.abc import Callable

from np2tf.ir import ops
from np2tf.ir.core import INT, UNBOUNDED, Node, Value
from np2tf.ir.primitive import Emitter
from np2tf.runtime import arrays, guards

Maker = Callable[[Value], Node | None]  # the node that made a value for this one use, if its operands are at hand


def abbreviated(emitter: Emitter, node: Node, maker: Maker) -> str | None:
    return next(filter(None, (spell(emitter, node, maker) for spell in (_clip, _rows_at, _longest))), None)


def _longest(emitter: Emitter, node: Node, maker: Maker) -> str | None:
    """The extent of a ragged axis."""
    is_extent = node.primitive is ops.maximum and node.output.dtype == INT and not node.output.shape
    largest = maker(node.operands[0]) if is_extent and ops.uniform_constant(node.operands[1]) == 1 else None
    if largest is None or largest.primitive is not ops.REDUCE or largest.attrs["operation"] != "max":
        return None
    return f"{emitter.helper(arrays._longest)}({emitter.tensor(largest.operands[0])})"


def _clip(emitter: Emitter, node: Node, maker: Maker) -> str | None:
    raised = maker(node.operands[0]) if node.primitive is ops.minimum else None
    if raised is None or raised.primitive is not ops.maximum:
        return None
    (x, low), high = raised.operands, node.operands[1]
    if low.shape or high.shape:
        return None
    guarded = arrays._clip_keeping_nan if emitter.under_xla else guards._clipped if emitter.may_be_under_xla else None
    may_be_nan = UNBOUNDED in (raised.output.interval, node.output.interval)
    helper = emitter.helper(guarded if guarded and may_be_nan else arrays._clip)
    return f"{helper}({emitter.tensor(x)}, {emitter.operand(low)}, {emitter.operand(high)})"


def _rows_at(emitter: Emitter, node: Node, maker: Maker) -> str | None:
    """Rows of a batch that was padded to have at least one."""
    is_by_row = node.primitive is ops.TAKE and len(node.operands) == 2 and not node.attrs["axis"]
    padded = maker(node.operands[0]) if is_by_row else None
    if padded is None or padded.primitive is not ops.PAD:
        return None
    x, fill, before, after, *others = padded.operands
    missing, larger = after.made_by(ops.subtract), None
    if missing and missing.operands[1] is x.shape[0]:
        larger = missing.operands[0].made_by(ops.maximum)
    if not larger or larger.operands[0] is not x.shape[0] or ops.uniform_constant(larger.operands[1]) != 1:
        return None
    if any(ops.uniform_constant(zero) != 0 for zero in (fill, before, *others)) or x.ndim > 5:
        return None
    return f"{emitter.helper(arrays._rows_at)}({emitter.tensor(x)}, {emitter.tensor(node.operands[1])})"
