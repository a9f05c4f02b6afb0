"""Replaces each operation by one of its forms."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.core import FLOAT, SINGLE, Node, Value
from np2tf.ir.liveness import prune
from np2tf.ir.operations import Operation
from np2tf.ir.program import Program

_PARTS = ops.Kernel("tf.bitcast({0}, tf.float32)", core=0, cost=0)


def lower_to_reference(program: Program) -> Program:
    return _lowered(program, fast=False)


def lower_for_xla(program: Program) -> Program:
    return _lowered(program, fast=True)


def _lowered(program: Program, fast: bool) -> Program:
    class Lowerer(Cloner):
        def convert(self, node: Node) -> Sequence[Value]:
            if fast and _is_complex_magnitude(node):
                return [_magnitude(self.get(node.operands[0]))]
            if not isinstance(node.primitive, Operation):
                return super().convert(node)
            form = node.primitive.lowered if fast else node.primitive.reference
            return [form(*map(self.get, node.operands), **node.attrs)]

    if any(isinstance(node.primitive, Operation) or _is_complex_magnitude(node) for node in program.body.walk()):
        program = rewritten(program, Lowerer)
        prune(program.body)
    return program


def _is_complex_magnitude(node: Node) -> bool:
    is_magnitude = node.primitive is ops.absolute and node.operands[0].dtype == np.complex64
    return is_magnitude and node.output.is_static and cost.elements(node.output) >= cost.LARGE_ARRAY


def _magnitude(z: Value) -> Value:
    """In a form that is fused with what follows a transform. In float64, the squares cannot overflow."""
    (parts,) = _PARTS([z], [(SINGLE, [*z.shape, 2])])
    real, imaginary = (ops.cast(ops.take(parts, part, axis=z.ndim), FLOAT) for part in (0, 1))
    length = ops.sqrt(ops.accumulate(ops.weigh(real, real), ops.weigh(imaginary, imaginary)))
    is_infinite = ops.equal(ops.absolute(real), np.inf) | ops.equal(ops.absolute(imaginary), np.inf)  # even beside NaN
    return ops.cast(ops.select(is_infinite, np.inf, length), SINGLE)
