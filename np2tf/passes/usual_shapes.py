"""Adds a branch for the shapes that every sample showed. Sizes that follow a file stay unknown, but seldom differ.

In that branch they are numbers, so its work can go to XLA. Any other sample takes the code as it was.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from np2tf.ir import cost, ops
from np2tf.ir.builder import Builder
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Size, Value
from np2tf.ir.liveness import prerequisites, prune
from np2tf.ir.program import Program

_Usual = Mapping[Value, ops.Measure]


def has_uneven_work(program: Program) -> bool:
    """Whether arithmetic on what was read is left on unknown sizes. Crops and resizes are as fast on those."""
    data, work = set[Value](), 0.0
    for node in program.body.walk():
        is_given = isinstance(node.primitive, ops.Kernel) or not data.isdisjoint(node.inputs)
        data.update(x for x in node.outputs if is_given and x.ndim)
        if isinstance(node.primitive, ops.Elementwise) or node.primitive.is_reduction:
            work += any(x in data and not x.is_static for x in node.operands) * cost.unit_cost(node)
    return work >= cost.WORTH_A_SECOND_FORM


def branch_on_usual_shapes(program: Program) -> Program:
    body = program.body
    sources = {node: found for node in body.nodes if (found := _usual(node))}
    amounts = (math.prod(number for _, number in _numbers(found)) for found in sources.values())
    if not sources or max(amounts) < cost.LARGE_SAMPLE:
        return program
    first, usual = _leading_to(list(sources), body), {x: own for found in sources.values() for x, own in found.items()}
    rest = Region([], [node for node in body.nodes if node not in first], body.results)
    scalars = [n for n in body.nodes if n in first and isinstance(n.primitive, ops.Elementwise) and not n.output.shape]
    builder = Builder()
    builder.folds_sparingly = True
    with builder.building():
        cloner, new = Cloner(), builder.scope.region
        for param in body.params:
            cloner.param(builder.scope, param)
        cloner.run(node for node in body.nodes if node in first)
        tests = (ops.equal(ops.as_value(cloner.size(size)), number) for size, number in _numbers(usual))
        is_usual = functools.reduce(ops.bitwise_and, tests)
        try:
            new.results = ops.branch(
                is_usual,
                lambda case: _at_usual(rest, cloner, usual, scalars) if case else _copy(cloner, Cloner()).inline(rest),
            )
        except _Unfit:
            return program
    prune(new)
    return replace(program, body=new, remarks=[*program.remarks, *builder.remarks])


def _usual(node: Node) -> _Usual:
    pairs = zip(node.outputs, node.primitive.seen if isinstance(node.primitive, ops.Kernel) else ())
    usual = {x: seen[0] for x, seen in pairs if len(set(seen)) == 1}
    return {x: own for x, own in usual.items() if isinstance(own, int) or not x.is_static}


def _numbers(usual: _Usual) -> Iterator[tuple[Size, int]]:
    for x, own in usual.items():
        yield from [(x, own)] if isinstance(own, int) else zip(x.shape, own)


def _leading_to(sources: list[Node], body: Region) -> set[Node]:
    """The sources, all that they need, and the checks and the Python that come before them."""
    found = set(sources)
    has_later = False
    for node in reversed(body.nodes):
        if node in found or (has_later and node.has_effect and node.primitive is not ops.DRAW):
            has_later = True
            found.update([node], (value.node for value in prerequisites(node) if value.node is not None))
    return found


class _Unfit(Exception):
    """Some branch that no sample took would fail at these shapes, and TensorFlow could not even trace it."""


class _Fixer(Cloner):
    def convert(self, node: Node) -> list[Value]:
        if node.primitive is ops.CHECK and ops.uniform_constant(self.builder.resolve(self.get(node.operands[0]))) == 0:
            raise _Unfit
        return list(super().convert(node))


def _copy(outer: Cloner, inner: Cloner) -> Cloner:
    inner.values = dict(outer.values)
    return inner


def _at_usual(rest: Region, outer: Cloner, usual: _Usual, scalars: list[Node]) -> list[Value]:
    """The scalars from before the branch are worked out again, as some are now constants."""
    cloner = _copy(outer, _Fixer())
    cloner.values.update((size, ops.as_value(number)) for size, number in _numbers(usual) if isinstance(size, Value))
    cloner.run(scalars)
    cloner.values.update((x, ops.with_shape(outer.get(x), own)) for x, own in usual.items() if isinstance(own, tuple))
    return cloner.inline(rest)
