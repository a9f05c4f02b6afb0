"""Replaces each operation by one of its forms."""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.core import Node, Value
from np2tf.ir.liveness import prune
from np2tf.ir.operations import Operation
from np2tf.ir.program import Program


def lower_to_reference(program: Program) -> Program:
    return _lowered(program, fast=False)


def lower_for_xla(program: Program) -> Program:
    return _lowered(program, fast=True)


def _lowered(program: Program, fast: bool) -> Program:
    class Lowerer(Cloner):
        def convert(self, node: Node) -> Sequence[Value]:
            if not isinstance(node.primitive, Operation):
                return super().convert(node)
            form = node.primitive.lowered if fast else node.primitive.reference
            return [form(*map(self.get, node.operands), **node.attrs)]

    if any(isinstance(node.primitive, Operation) for node in program.body.walk()):
        program = rewritten(program, Lowerer)
        prune(program.body)
    return program
