"""Chooses the values that fused code keeps in memory.

XLA fuses a value's whole computation into each place that reads it. Where those places read at different positions, as
the taps of a filter do, or a flip and its original, it computes every element again for each.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.core import Node, Value
from np2tf.ir.cost import elements, likely, unit_cost
from np2tf.ir.ops.shapes import Moving
from np2tf.ir.ops.stores import STORE


def worth_storing(nodes: Sequence[Node], is_batch: bool) -> set[Value]:
    users: dict[Value, list[Node]] = defaultdict(list)
    for node in nodes:
        for operand in dict.fromkeys(node.operands):
            users[operand].append(node)
    stored: set[Value] = set()
    fused: dict[Value, set[Node]] = {}  # the nodes that run for each element that is asked for
    for node in nodes:
        for region in node.regions:
            stored |= worth_storing(region.nodes, is_batch)
        if not node.primitive.is_inlined or len(node.outputs) != 1:
            continue
        value = node.output
        if any(user.primitive is STORE for user in users[value]):
            continue
        work = {node}.union(*(fused.get(operand, ()) for operand in node.operands))
        reads = _reads(value, users[value])
        is_per_row = elements(value) <= (likely(value.shape[0]) if is_batch and value.shape else 1)  # loops hoist those
        saved = (reads / max(elements(value), 1) - 1) * sum(map(unit_cost, work))
        if any(_goes_one_by_one(user, value) for user in users[value]):
            saved = max(saved, sum(map(unit_cost, work)) * cost.SCALAR_PENALTY)
        if saved >= cost.WORTH_A_STORE and reads >= cost.FEWEST_STORED_READS and not is_per_row:
            stored.add(value)
        elif not is_per_row:
            fused[value] = work
    return stored


def _goes_one_by_one(user: Node, value: Value) -> bool:
    """Indices and updates are computed in a flat, scalar loop, and so are long rows that are cut into pixels."""
    if user.primitive is ops.RESHAPE and value.shape and user.output.shape:
        return (
            likely(user.output.shape[-1]) in range(2, cost.MOST_CHANNELS + 1)
            and likely(value.shape[-1]) > cost.MOST_CHANNELS
        )
    return user.primitive in (ops.TAKE, ops.SCATTER) and value in user.operands[1:]


def _reads(value: Value, users: Sequence[Node]) -> float:
    """How many of its elements are asked for. Element-wise users of one shape ask together."""
    together, apart = dict[object, float](), 0.0
    for user in users:
        size = elements(user.output) if user.outputs else 0
        if isinstance(user.primitive, ops.Elementwise):
            repeats = user.output.shape[-1:] != value.shape[-1:] and likely(user.output.shape[-1]) <= cost.MOST_CHANNELS
            together[user.output.shape] = size / likely(user.output.shape[-1]) if repeats else size  # channels unroll
        elif isinstance(user.primitive, Moving):
            apart += size
        elif isinstance(user.primitive, ops.Kernel):  # one that XLA takes slides a window
            apart += size * unit_cost(user) if value is user.operands[0] else size
        else:
            together[value.shape] = elements(value)
    return apart + sum(together.values())
