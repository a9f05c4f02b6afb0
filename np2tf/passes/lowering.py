"""Replaces each operation by one of its forms."""

from __future__ import annotations

from collections.abc import Container, Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import FLOAT, Node, Value
from np2tf.ir.operations import Operation
from np2tf.ir.primitive import Primitive
from np2tf.ir.program import Program
from np2tf.passes.pasted_resizes import paste_resizes
from np2tf.passes.row_layouts import framed_in_rows, frames_resize, read_by_pixel
from np2tf.passes.simplify import rebuilt

_FAR = 2.0**500  # squares of float64 stay exact between this and its reciprocal


def lower_to_reference(program: Program) -> Program:
    return _lowered(program, fast=False)


def lower_for_batching(program: Program) -> Program:
    """What is left is for `lower_batched`."""
    return _lowered(program, fast=False, kept=set(filter(_waits_for_batch, program.body.walk())))


def _waits_for_batch(node: Node) -> bool:
    return isinstance(node.primitive, Operation) and node.primitive.is_lowered_after_batching


def lower_batched(program: Program) -> Program:
    return lower_for_xla(program) if any(map(_waits_for_batch, program.body.walk())) else program


def lower_for_xla(program: Program) -> Program:
    return _lowered(paste_resizes(program), fast=True)


def _lowered(program: Program, fast: bool, kept: Container[Node] = ()) -> Program:
    by_pixel = read_by_pixel(program.body) if fast else set()

    class Lowerer(Cloner):
        def convert(self, node: Node) -> Sequence[Value]:
            if fast and _reads_complex(node):
                return [_from_parts(node.primitive, self.get(node.operands[0]))]
            if fast and frames_resize(node) and (framed := framed_in_rows(*map(self.get, node.operands))) is not None:
                return [framed]
            if not isinstance(node.primitive, Operation) or node in kept:
                return super().convert(node)
            operands = list(map(self.get, node.operands))
            form = node.primitive.lowered if node.output in by_pixel else node.primitive.lowered_in_rows
            return [(form if fast else node.primitive.reference)(*operands, **node.attrs)]

    if any(isinstance(node.primitive, Operation) or _reads_complex(node) for node in program.body.walk()):
        return rebuilt(program, Lowerer)
    return program


def _reads_complex(node: Node) -> bool:
    is_reader = node.primitive in (ops.absolute, ops.real, ops.imag) and node.operands[0].dtype.kind == "c"
    return is_reader and node.output.is_static and cost.elements(node.output) >= cost.LARGE_ARRAY


def _from_parts(reader: Primitive, z: Value) -> Value:
    """In a form that is fused with what follows a transform."""
    if turned := z.made_by(ops.TRANSPOSE):
        return ops.transpose(_from_parts(reader, turned.operands[0]), turned.attrs["axes"])
    dtype = np.finfo(z.dtype).dtype
    (parts,) = ops.Kernel(f"tf.bitcast({{0}}, tf.{dtype})", core=0, cost=0)([z], [(dtype, [*z.shape, 2])])
    real, imaginary = (ops.take(parts, part, axis=z.ndim) for part in (0, 1))
    return real if reader is ops.real else imaginary if reader is ops.imag else _magnitude(real, imaginary)


def _magnitude(real: Value, imaginary: Value) -> Value:
    """The squares are kept from overflowing."""
    dtype, real, imaginary = real.dtype, ops.cast(real, FLOAT), ops.cast(imaginary, FLOAT)
    if dtype == FLOAT:
        most = ops.absolute(real) + ops.absolute(imaginary)
        down, up = (ops.select(most > _FAR, k, ops.select(most < 1 / _FAR, 1 / k, 1.0)) for k in (2.0**-600, 2.0**600))
        length = ops.weigh(_length(ops.weigh(real, down), ops.weigh(imaginary, down)), up)
    else:
        length = _length(real, imaginary)
    is_infinite = ops.equal(ops.absolute(real), np.inf) | ops.equal(ops.absolute(imaginary), np.inf)  # even beside NaN
    return ops.cast(ops.select(is_infinite, np.inf, length), dtype)


def _length(x: Value, y: Value) -> Value:
    return ops.sqrt(ops.accumulate(ops.weigh(x, x), ops.weigh(y, y)))
