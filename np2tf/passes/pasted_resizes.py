"""A resized image that is only pasted is never made: each tile of the box is resized straight into the canvas."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Size, Value
from np2tf.ir.liveness import used_once
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.pasting import PASTE, unstretched
from np2tf.ir.operations.picking import take_nearest
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.tiled_resizes import SIDES, Piece, paste_resized
from np2tf.ir.operations.views import view_of
from np2tf.ir.program import Program
from np2tf.passes.mosaics import mosaic_pastes
from np2tf.passes.simplify import rebuilt


def pasted_images(body: Region) -> dict[Node, Value]:
    """For each paste on a large colour canvas, the image that its piece is a view of, if nothing else reads that.

    One that is alone on a blank canvas is better left open to crops and flips.
    """
    pastes = [node for node in body.walk() if node.primitive is PASTE]
    if not pastes:
        return {}
    unshared, shared_canvas, found = used_once(body), mosaic_pastes(body), {}
    for node in pastes:
        chain = _chain(*node.operands[:2]) if node in shared_canvas or not _is_blank(node.operands[0]) else []
        if chain and unshared.issuperset(chain):
            found[node] = chain[-1]
    return found


def pasted_resizes(body: Region) -> dict[Node, Node]:
    """For each of those pastes whose image is a linear resize, that."""
    resizes = ((paste, image.made_by(RESAMPLE)) for paste, image in pasted_images(body).items())
    return {paste: resize for paste, resize in resizes if resize and RESAMPLE.reads_pairs(resize)}


def _is_blank(canvas: Value) -> bool:
    return canvas.const is not None or ops.unbroadcast(canvas) is not canvas


def is_canvas(x: Value) -> bool:
    """Whether resizes can be pasted straight into it."""
    return x.is_static and x.dtype == BYTE and x.shape[2:] in ((3,), (4,)) and cost.elements(x) >= cost.LARGE_SAMPLE


def _chain(base: Value, piece: Value) -> list[Value]:
    """From the piece back to the colour image that it is a view of. Otherwise empty."""
    if not is_canvas(base) or base.shape[2:] != piece.shape[2:]:
        return []
    chain = [piece, unstretched(piece, SIDES)]
    while view := view_of(chain[-1]):
        chain.append(view[0])
    return chain if chain[-1].shape[2:] == base.shape[2:] else []


def give_pasted_resizes_room(program: Program) -> Program:
    """Each becomes a corner of one of a fixed size, for which `fold_windows` then has the taps worked out."""
    pastes = pasted_resizes(program.body)

    class Roomer(Cloner):
        def convert(self, node: Node) -> Sequence[Value]:
            if node not in pastes:
                return super().convert(node)
            base, piece, *starts = map(self.get, node.operands)
            x = unstretched(piece, SIDES)
            for axis in (axis for axis in SIDES if isinstance(x.shape[axis], Value)):
                others = (own.operands[1].shape[axis] for own in pastes if own.output.shape == node.output.shape)
                room = _room(base.shape[axis], [piece.shape[axis], *others])
                x = take_nearest(x, ops.clamped(ops.iota(room), x.shape[axis]), axis)
                x = ops.slice_axis(x, axis, 0, piece.shape[axis])
            return [bind(PASTE, base, ops.broadcast(x, piece.shape), *starts)]

    return rebuilt(program, Roomer) if pastes else program


def _room(side: Size, sizes: Sequence[Size]) -> int:
    """The same for all pieces of a canvas, which can then share their functions."""
    return int(min(max(ops.as_value(size).interval[1] for size in sizes), cost.likely(side)))


def paste_resizes(program: Program) -> Program:
    """The lowering. A run of such pastes on one canvas is lowered as one."""
    pastes = {paste for paste, resize in pasted_resizes(program.body).items() if _is_tiled(resize)}
    unshared = used_once(program.body) if pastes else set()
    waiting = {node.operands[0].node for node in pastes if node.operands[0] in unshared}

    class Paster(Cloner):
        def convert(self, node: Node) -> Sequence[Value]:
            if node not in pastes or node in waiting:
                return super().convert(node)
            run = [node]
            while (earlier := run[0].operands[0].node) in waiting and earlier in pastes:
                run.insert(0, earlier)
            canvas, pieces = self.get(run[0].operands[0]), [_piece(*map(self.get, own.operands)) for own in run]
            for _, alike in itertools.groupby(pieces, lambda piece: piece.kind):
                canvas = paste_resized(canvas, list(alike))
            return [canvas]

    return rebuilt(program, Paster) if pastes else program


def _is_tiled(resize: Node) -> bool:
    first, _ = RESAMPLE.taps_of(resize)
    return resize.output.is_static and resize.operands[0].dtype == BYTE and first.is_pair and first.axis == 1


def _piece(base: Value, piece: Value, *starts: Value) -> Piece:
    _, image, *_ = chain = _chain(base, piece)
    assert chain[-1].node is not None
    return Piece(starts, piece.shape, image, chain[-1].node)
