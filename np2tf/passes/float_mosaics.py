"""Puts a mosaic together while its images are still bytes, and makes floats of the whole canvas after that.

Bytes are pasted in tiles, and their crops reach the decoder.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from np2tf.ir import ops
from np2tf.ir.builder import bind
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Constant, Node, Value
from np2tf.ir.operations.gathering import bytes_before, varying_operands
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.pasting import PASTE
from np2tf.ir.operations.views import view_of
from np2tf.ir.program import Program
from np2tf.ir.reapplying import reapplied
from np2tf.passes.mosaics import mosaic_pastes
from np2tf.passes.simplify import rebuilt


def paste_bytes_first(program: Program) -> Program:
    pastes = {node for node in mosaic_pastes(program.body) if node.output.dtype.kind == "f"}
    return rebuilt(program, lambda: _Paster(pastes)) if pastes else program


@dataclass(frozen=True)
class _Scaling:
    """The arithmetic that made some floats of some bytes. It is the same for every element."""

    source: Value
    result: Value

    def of(self, others: Value) -> Value | None:
        return reapplied(self.result, lambda x: others if x is self.source else None if x.shape else x)

    @property
    def table(self) -> Constant | None:
        """None if it depends on anything else."""
        found = self.of(ops.as_value(np.arange(256, dtype=BYTE)))
        return None if found is None else found.const

    def is_exact_at(self, level: int) -> bool:
        """Whether the graph gives what NumPy does. It may multiply by a reciprocal, or join two steps."""
        node = self.result.node
        if node is None or not all(map(_is_only_cast, varying_operands(node))):
            return False
        if node.primitive is ops.divide and (divisor := node.operands[1].const) is not None:
            return bool(divisor.dtype.type(level) * (1 / divisor) == divisor.dtype.type(level) / divisor)
        return node.primitive in (ops.CAST, ops.add, ops.subtract, ops.multiply)


def _is_only_cast(x: Value) -> bool:
    node = x.made_by(ops.CAST)
    return x.dtype == BYTE or (node is not None and _is_only_cast(node.operands[0]))


def _as_bytes(x: Value) -> tuple[Value, _Scaling] | None:
    """For a view of scaled bytes, the same view of the bytes."""
    if x.node is not None and (view_of(x) or x.node.primitive in (ops.BROADCAST, ops.WITH_SHAPE)):
        found = _as_bytes(x.node.operands[0])
        return found and (bind(x.node.primitive, found[0], *x.node.operands[1:], **x.node.attrs), found[1])
    source = bytes_before(x, by_channel=False)
    return None if source is None else (source, _Scaling(source, x))


def _canvas_of_bytes(canvas: Value, scaling: _Scaling) -> Value | None:
    """The one that this scaling would turn into the canvas."""
    if (table := scaling.table) is None:
        return None
    if (colour := ops.uniform_constant(ops.unbroadcast(canvas))) is not None:
        levels = list(filter(scaling.is_exact_at, np.flatnonzero(table == colour).tolist()))
        return ops.broadcast(ops.as_value(levels[0], BYTE), canvas.shape) if levels else None
    found = _as_bytes(canvas)
    own = found[1].table if found else None
    return found[0] if found and own is not None and own.tobytes() == table.tobytes() else None


class _Paster(Cloner):
    def __init__(self, pastes: Container[Node]) -> None:
        super().__init__()
        self._pastes = pastes

    def convert(self, node: Node) -> Sequence[Value]:
        found = _scaled_late(*map(self.get, node.operands)) if node in self._pastes else None
        return super().convert(node) if found is None else [found]


def _scaled_late(base: Value, piece: Value, *starts: Value) -> Value | None:
    if (found := _as_bytes(piece)) is None or (canvas := _canvas_of_bytes(base, found[1])) is None:
        return None
    return found[1].of(bind(PASTE, canvas, found[0], *starts))
