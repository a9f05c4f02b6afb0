"""A mosaic that is joined from resizes of drawn sizes, as by `hstack` and `vstack`, is pasted together instead."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from np2tf.ir import ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Size, Value
from np2tf.ir.liveness import used_once
from np2tf.ir.operations.pasting import paste
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.views import view_of
from np2tf.ir.program import Program
from np2tf.passes.pasted_resizes import is_canvas
from np2tf.passes.simplify import rebuilt


def paste_joined_resizes(program: Program) -> Program:
    joins = [node for node in program.body.walk() if _joins_tiles(node) and is_canvas(node.output)]
    unshared = used_once(program.body) if joins else set()
    chosen = {node for node in joins if all(_is_resized(x, unshared) for x in node.operands)}
    return rebuilt(program, lambda: _Paster(chosen)) if chosen else program


def _joins_tiles(node: Node) -> bool:
    return node.primitive is ops.CONCAT and node.attrs["axis"] < 2 and not any(x.is_static for x in node.operands)


def _is_resized(x: Value, unshared: Container[Value]) -> bool:
    """Linearly, for this use alone; or whether it is joined from such images."""
    if x.node is None or x not in unshared:
        return False
    if _joins_tiles(x.node):
        return all(_is_resized(part, unshared) for part in x.node.operands)
    if view := view_of(x):
        return _is_resized(view[0], unshared)
    return x.node.primitive is RESAMPLE and RESAMPLE.reads_pairs(x.node)


class _Paster(Cloner):
    def __init__(self, joins: Container[Node]) -> None:
        super().__init__()
        self._joins = joins

    def convert(self, node: Node) -> Sequence[Value]:
        if node not in self._joins:
            return super().convert(node)
        canvas = ops.broadcast(ops.zero(node.output), node.output.shape)
        for tile, corner in self._tiles(node.output, (0, 0, 0)):
            canvas = paste(canvas, tile, corner)
        return [canvas]

    def _tiles(self, old: Value, corner: Sequence[Size]) -> Iterator[tuple[Value, Sequence[Size]]]:
        if old.node is None or not _joins_tiles(old.node):
            yield self.get(old), corner
            return
        axis = old.node.attrs["axis"]
        for part in old.node.operands:
            yield from self._tiles(part, corner)
            corner = ops.replaced(corner, axis, corner[axis] + self.size(part.shape[axis]))
