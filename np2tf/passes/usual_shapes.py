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
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.liveness import prerequisites, prune
from np2tf.ir.program import Program

_Shapes = Mapping[Value, tuple[int, ...]]


def branch_on_usual_shapes(program: Program) -> Program:
    body = program.body
    sources = [node for node in body.nodes if any(_usual_shapes(node))]
    first = _leading_to(sources, body)
    rest = Region([], [node for node in body.nodes if node not in first], body.results)
    usual = dict(pair for node in sources for pair in _usual_shapes(node))
    is_uneven = any(x.ndim and not x.is_static for node in rest.walk() for x in node.outputs)
    if not is_uneven or not usual or max(map(math.prod, usual.values())) < cost.LARGE_SAMPLE:
        return program
    builder = Builder()
    builder.folds_sparingly = True
    with builder.building():
        cloner, new = Cloner(), builder.scope.region
        for param in body.params:
            cloner.param(builder.scope, param)
        cloner.run(node for node in body.nodes if node in first)
        sizes = (pair for x, shape in usual.items() for pair in zip(cloner.get(x).shape, shape))
        is_usual = functools.reduce(ops.bitwise_and, (ops.equal(ops.as_value(size), number) for size, number in sizes))
        try:
            new.results = ops.branch(is_usual, lambda case: _inlined(rest, cloner, usual if case else {}))
        except _Unfit:
            return program
    prune(new)
    return replace(program, body=new, remarks=[*program.remarks, *builder.remarks])


def _usual_shapes(node: Node) -> Iterator[tuple[Value, tuple[int, ...]]]:
    shapes = node.primitive.usual_shapes if isinstance(node.primitive, ops.Kernel) else ()
    return ((x, shape) for x, shape in zip(node.outputs, shapes) if shape and not x.is_static)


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


def _inlined(rest: Region, outer: Cloner, usual: _Shapes) -> list[Value]:
    cloner = _Fixer() if usual else Cloner()
    cloner.values = dict(outer.values)
    for x, shape in usual.items():
        cloner.values[x] = ops.with_shape(outer.get(x), shape)
        cloner.values.update((old, ops.as_value(new)) for old, new in zip(x.shape, shape) if isinstance(old, Value))
    return cloner.inline(rest)
