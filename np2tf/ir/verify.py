"""Checks that IR is well formed: each value defined before its use, and each type what its primitive says."""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import ops
from np2tf.ir.builder import Builder
from np2tf.ir.core import BOOL, INT, Node, Region, Value


class InvalidIR(Exception):
    pass


def verify(region: Region) -> None:
    _verify_region(region, set())


def _verify_region(region: Region, outer: set[Value]) -> None:
    defined = outer | set(region.params)

    def require_defined(values: Sequence[Value], user: str) -> None:
        for value in values:
            if value.const is None and (value.size_of[0] if value.size_of else value) not in defined:
                raise InvalidIR(f"{user} uses {value} where it is not defined")

    for node in region.nodes:
        require_defined(node.operands, node.primitive.name)
        for inner in node.regions:
            _verify_region(inner, defined)
        if not defined.isdisjoint(node.outputs):
            raise InvalidIR(f"{node.primitive.name} defines a value twice")
        defined.update(node.outputs)
        _verify_types(node)
    require_defined(region.results, "a result")


def _verify_types(node: Node) -> None:
    if node.primitive is ops.LOOP:
        body = node.regions[0]
        _require(node, [v.dtype for v in (*node.operands[:2], body.results[0])] == [INT, BOOL, BOOL])
        for carried in (node.operands[2:], body.results[1:], node.outputs[1:]):
            _require(node, all(map(_compatible, body.params[1:], carried)))
    elif node.regions:
        for inner in node.regions:
            _require(node, len(inner.results) == len(node.outputs))
            _require(node, all(map(_compatible, inner.results, node.outputs)))
    else:
        _require(node, node.primitive.accepts(*node.operands, **node.attrs))
        scratch = Builder()
        scratch.scopes *= 1 + max((v.scope.depth for v in _with_sizes(node.operands) if v.scope), default=0)
        with scratch.building():
            types = node.primitive.infer(*node.operands, **node.attrs)
            expected = [scratch.scope.new_value(dtype, shape) for dtype, shape in types]
        _require(node, len(expected) == len(node.outputs) and all(map(_compatible, expected, node.outputs)))


def _with_sizes(values: Sequence[Value]) -> list[Value]:
    return [*values, *(size for value in values for size in value.shape if isinstance(size, Value))]


def _compatible(a: Value, b: Value) -> bool:
    static = [(m, n) for m, n in zip(a.shape, b.shape) if isinstance(m, int) and isinstance(n, int)]
    return a.dtype == b.dtype and a.ndim == b.ndim and all(m == n for m, n in static)


def _require(node: Node, holds: bool) -> None:
    if not holds:
        raise InvalidIR(f"{node.primitive.name} is mistyped: {node.operands} {node.attrs} -> {node.outputs}")
