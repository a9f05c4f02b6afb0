"""Rough amounts of work, in additions, for choosing between forms that give the same result."""

from __future__ import annotations

import math

from np2tf.ir.core import Node, Region, Size, Value

NOMINAL_SIZE = 256  # stands in for a size that has no smaller bound
_DISPATCH = 8  # an op's fixed cost, shared among the rows of a batch


def likely(size: Size) -> float:
    if not isinstance(size, Value):
        return size
    return size.interval[1] if size.interval[1] < 1 << 24 else NOMINAL_SIZE


def elements(value: Value) -> float:
    return math.prod(map(likely, value.shape))


def unit_cost(node: Node) -> float:
    """For one element."""
    return float(node.attrs.get("sampler", node.primitive).cost)


def node_cost(node: Node) -> float:
    if node.primitive.name == "loop":
        return likely(node.operands[0]) * (region_cost(node.regions[0]) + 100)
    if node.regions:
        return sum(map(region_cost, node.regions))
    read = node.operands[:1] if node.primitive.name in ("reduce", "argmin", "einsum") else ()
    return _DISPATCH + unit_cost(node) * max(map(elements, (*node.outputs, *read)), default=1)


def region_cost(region: Region) -> float:
    return sum(map(node_cost, region.nodes))
