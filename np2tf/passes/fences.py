"""Protects float arithmetic from the optimisers wherever its last bit decides a whole step.

Grappler and XLA turn `x / 49` into `x * (1 / 49)`, merge constants and fuse products into sums. That is harmless in
a float result, but makes `int(49.0 / 49)` 0. So only what feeds a cast to an integer, a rounding or a comparison is
fenced.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.ops.shapes import Moving
from np2tf.ir.primitive import Emitter, Primitive
from np2tf.ir.program import Program
from np2tf.runtime import fences

_SUMS, _PRODUCTS = (ops.add, ops.subtract), (ops.multiply, ops.divide)
_STEPS = (ops.floor, ops.ceil, ops.rint, ops.floor_divide, ops.remainder)
_MERGED = {("divide", "sqrt"), ("log", "add"), ("subtract", "exp")}  # (consumer, producer): rsqrt, log1p, expm1


class _FusedMean(Primitive):
    name = "mean"

    def emit(self, emitter: Emitter, node: Node) -> str:
        return f"{emitter.helper(fences._fused_mean)}({emitter.tensor(node.operands[0])}, {list(node.attrs['axes'])})"


_FENCE = ops.Elementwise(np.positive, fences._fence, name="fence")
_FUSED_FENCE = ops.Elementwise(np.positive, fences._fused_fence, name="fence")
_FUSED_DIVIDE = ops.Elementwise(np.divide, fences._fused_divide)
_FUSED_MEAN = _FusedMean()


def fence(program: Program, either_precision: bool = False) -> None:
    """Edit the program in place, after the last pass that simplifies.

    With `either_precision` the code will serve float64 too, for which its casts between floats vanish.
    """
    _Fencer(program.body, either_precision).fence(program.body, fused=False)


def _sources(region: Region) -> Iterator[tuple[Value, Value]]:
    """Each value, with each that it is directly computed from."""
    for node in region.walk():
        if node.primitive is ops.LOOP:
            body = node.regions[0]
            yield from zip(body.params[1:], node.operands[2:])
            yield from zip(body.params[1:], body.results[1:])
            yield from zip(node.outputs[1:], body.params[1:])
        for inner in node.regions:
            yield from zip(node.outputs, inner.results)
        if not node.regions:
            yield from ((output, operand) for output in node.outputs for operand in node.operands)


def _decisive(region: Region) -> set[Value]:
    """The floats that feed a step."""
    sources: dict[Value, list[Value]] = {}
    pending = []
    for value, source in _sources(region):
        if source.dtype.kind == "f":
            sources.setdefault(value, []).append(source)
            if value.node is not None and _is_step(value.node):
                pending.append(source)
    found: set[Value] = set()
    while pending:
        if (value := pending.pop()) not in found:
            found.add(value)
            pending += sources.get(value, ())
    return found


def _is_step(node: Node) -> bool:
    if node.primitive in _STEPS:
        return True
    only_tests_nan = node.primitive is ops.isnan
    return not node.regions and not only_tests_nan and any(output.dtype.kind in "biu" for output in node.outputs)


class _Fencer:
    def __init__(self, body: Region, either_precision: bool) -> None:
        self.transparent = (ops.negative, ops.CAST) if either_precision else (ops.negative,)
        self.body, self.decisive = body, _decisive(body)
        self.varying = set(body.params)  # what the optimiser cannot fold, even knowing every size
        self.continuous: set[Value] = set()  # scaled draws, which never land exactly on a step
        for node in body.walk():
            self.varying.update(param for region in node.regions for param in region.params)
            if not self.varying.isdisjoint(node.inputs):
                self.varying.update(node.outputs)
            if self._is_continuous(node):
                self.continuous.add(node.output)

    def _is_continuous(self, node: Node) -> bool:
        if node.primitive is ops.DRAW:
            return node.output.dtype.kind == "f"
        if node.primitive in (*_SUMS, *_PRODUCTS):
            drawn = [operand in self.continuous for operand in node.operands]
            if all(drawn):
                return node.primitive is ops.multiply  # a sum or a ratio may cancel
            return any(drawn) and node.operands[drawn.index(False)] not in self.varying
        return False

    def fence(self, region: Region, fused: bool) -> None:
        nodes: list[Node] = []
        swaps: list[tuple[Node, Primitive]] = []
        own = set(region.nodes)
        for node in region.nodes:
            for inner in node.regions:
                self.fence(inner, fused or bool(node.attrs.get("jit")))
            if not node.regions and self._matters(node):
                operands = list(node.operands)
                for position, operand in enumerate(operands):
                    if self._needs_fence(node, position, fused):
                        nodes.append(_fence_of(operand, node, _FUSED_FENCE if fused else _FENCE))
                        operands[position] = nodes[-1].output
                node.operands = tuple(operands)
                node.changed()
                if fused and node.primitive is ops.divide and not _is_power_of_two(operands[1]):
                    swaps.append((node, _FUSED_DIVIDE))
                elif fused and node.primitive is ops.REDUCE and node.attrs["operation"] == "mean":
                    swaps.append((node, _FUSED_MEAN))
            if not fused and region is not self.body and (repeated := _repeating_sum(node, own)) is not None:
                nodes.append(_fence_of(node.operands[repeated], node, _FENCE))
                node.operands = (*node.operands[:repeated], nodes[-1].output, *node.operands[repeated + 1 :])
                node.changed()
            nodes.append(node)
        for node, primitive in swaps:
            node.primitive = primitive
        region.nodes = nodes

    def _producer(self, value: Value) -> Node | None:
        """The node that computed the floats, however they were moved since."""
        node = value.node
        while node is not None and (isinstance(node.primitive, Moving) or node.primitive in self.transparent):
            node = node.operands[0].node
        return node if node is not None and node.output.dtype.kind == "f" else None

    def _matters(self, node: Node) -> bool:
        return len(node.outputs) == 1 and node.output in self.decisive and node.output not in self.continuous

    def _needs_fence(self, node: Node, position: int, fused: bool) -> bool:
        operand, consumer = node.operands[position], node.primitive
        if consumer is ops.divide and position == 1 and operand not in self.varying:
            return not fused and not _is_power_of_two(operand)
        source = self._producer(operand)
        if source is None or (fused and operand.dtype == np.float16):
            return False
        producer = source.primitive
        if consumer in _SUMS and producer in _PRODUCTS:  # a fused multiply-add, or a common factor taken out
            other = self._producer(node.operands[1 - position])
            return fused or (other is not None and not set(other.operands).isdisjoint(source.operands))
        if fused and consumer in _SUMS and producer in _SUMS:  # XLA only merges constants; fences in a chain are slow
            return not self.varying.issuperset(source.operands) and node.operands[1 - position] not in self.varying
        regrouped = any(consumer in family and producer in family for family in (_SUMS, _PRODUCTS))
        return regrouped or (consumer.name, producer.name) in _MERGED


def _outer_terms(value: Value, own: set[Node]) -> set[Value]:
    """The run-time terms of a sum that come from outside the region whose nodes are `own`."""
    pending, seen = [value], set()
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            pending += term.node.operands if term.node in own and term.node and term.node.primitive in _SUMS else ()
    return {term for term in seen if term.const is None and term.node not in own}


def _repeating_sum(node: Node, own: set[Node]) -> int | None:
    """The operand to fence, in a sum like `1 + y + y`. In a `tf.cond`, grappler turns that into an empty tensor."""
    if node.primitive not in _SUMS or not set.intersection(*(_outer_terms(part, own) for part in node.operands)):
        return None
    return next((position for position, operand in enumerate(node.operands) if operand.node in own), None)


def _is_power_of_two(value: Value) -> bool:
    number = ops.uniform_constant(value)
    return number is not None and abs(math.frexp(number)[0]) == 0.5


def _fence_of(value: Value, user: Node, primitive: Primitive) -> Node:
    output = Value(value.dtype, value.shape, user.output.scope)
    output.interval = value.interval
    output.node = Node(primitive, (value,), {}, outputs=(output,), origin=user.origin)
    return output.node
