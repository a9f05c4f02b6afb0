"""Orders a region's nodes in steps, so that XLA is called, and compiles, as seldom as it can."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.core import Node, Size, Value
from np2tf.ir.liveness import prerequisites
from np2tf.ir.operations.capacity import RUNG
from np2tf.ir.ops.stores import STORE

_Family = frozenset[Value]  # capacities that vary together: a fused function is compiled for each of their values


def schedule(nodes: Sequence[Node], is_fused: Callable[[Node], bool]) -> dict[int, list[Node]]:
    """Odd steps are fused and even ones are not. A fused step holds one family, or their values would multiply."""
    known = set(nodes)
    sources = {node: [v.node for v in prerequisites(node) if v.node and v.node in known] for node in nodes}
    checks: list[Node] = []
    for node in nodes:
        if node.primitive is ops.CHECK:
            checks.append(node)
        elif ops.may_not_end(node):
            sources[node] += checks
    fused = set(filter(is_fused, nodes))
    families = _families([node for node in nodes if node in fused], sources)
    steps, holders = dict[Node, int](), dict[int, _Family]()
    users: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for source in sources[node]:
            users[source].append(node)
        step = max(map(steps.__getitem__, sources[node]), default=0)
        step += step % 2 != (node in fused)
        while node in fused and holders.setdefault(step, families[node]) != families[node]:
            step += 2
        steps[node] = step
    last = max((step for node, step in steps.items() if node.outputs), default=0) | 1
    for node in filter(fused.__contains__, reversed(nodes)):
        # Late work joins its users, so that a large result need not be stored.
        latest = min((steps[user] for user in users[node]), default=last)
        is_large = any(cost.elements(output) >= cost.LARGE_ARRAY for output in node.outputs)
        for step in range(latest - (latest % 2 == 0), steps[node], -2):
            if holders.setdefault(step, families[node]) == families[node] or (is_large and not families[node]):
                steps[node] = step
                break
    groups: dict[int, list[Node]] = {}
    for node in nodes:
        groups.setdefault(steps[node], []).append(node)
    return groups


def _rungs(size: Size) -> Iterator[Value]:
    if isinstance(size, Value) and size.node is not None:
        if size.node.primitive is RUNG:
            yield size
        else:
            yield from (rung for operand in size.node.operands for rung in _rungs(operand))


def _own_rungs(node: Node) -> set[Value]:
    sizes = {size for each in node.walk() for value in (*each.operands, *each.outputs) for size in value.shape}
    return {rung for size in sizes for rung in _rungs(size)}


def _families(nodes: Sequence[Node], sources: dict[Node, list[Node]]) -> dict[Node, _Family]:
    """A node belongs with the capacities in its shapes, and with those of what it reads that is not yet stored."""
    own = {node: _own_rungs(node) for node in nodes}
    rungs = set().union(*own.values())
    if len(rungs) <= cost.MOST_STEADY_CAPACITIES and all(
        rung.node and rung.node.attrs["ladder"].is_steady for rung in rungs
    ):
        return dict.fromkeys(nodes, _Family())
    joined = {rung: _Family([rung]) for rung in rungs}
    for node in nodes:
        family = _Family().union(*map(joined.__getitem__, own[node]))
        joined.update(dict.fromkeys(family, family))
    families: dict[Node, _Family] = {}
    for node in nodes:
        read = {families[source] for source in sources[node] if source in families and source.primitive is not STORE}
        found = {joined[rung] for rung in own[node]} or read - {_Family()}
        families[node] = found.pop() if len(found) == 1 else _Family()
    return families
