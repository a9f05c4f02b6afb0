"""Takes a crop back past the blurs and rotations of an uneven image, which then read only a window of a fixed size.

Each round of `fold_windows` stops at a filter, a warp or a branch, and leaves picks there. This takes them past it.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.extents import extent, spread, whole_end
from np2tf.ir.liveness import used_once
from np2tf.ir.operations.filtering import CORRELATE
from np2tf.ir.operations.pasting import covered
from np2tf.ir.operations.picking import take_nearest
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.sampling import Border
from np2tf.ir.operations.views import Pick, view_of
from np2tf.ir.operations.warping import WARP, margin_of, reads_only_nearby
from np2tf.ir.operations.warping_forms import REACHES
from np2tf.ir.ops.stores import store
from np2tf.ir.program import Program
from np2tf.passes.shared_picks import share_picks
from np2tf.passes.simplify import rebuilt
from np2tf.passes.windows import fold_to_picks

_MOST_ROUNDS = 8


def crop_to_footprints(program: Program) -> Program:
    """If there is nothing to move, the program stays as it was, and not half folded."""
    if not any(map(_may_stop_a_crop, program.body.walk())):
        return program
    for count in range(_MOST_ROUNDS):
        folded = fold_to_picks(program)
        if readers := _readers(folded.body):
            moved = rebuilt(folded, functools.partial(_Narrower, readers))
        else:
            moved = share_picks(folded) if count else folded
        if moved is folded:
            break
        program = moved
    return program


def _may_stop_a_crop(node: Node) -> bool:
    return node.primitive in (CORRELATE, WARP) and node.operands[0].ndim > 1 and _is_computed(node.operands[0])


def _is_computed(image: Value) -> bool:
    """Whether it comes from a large image that was given a drawn size, so that a window of it saves work."""
    return any(node.primitive is RESAMPLE or _is_nearest_resize(node) for node in _makers(image, _image_sources))


def _is_nearest_resize(node: Node) -> bool:
    """Its positions were floats, which those of a border never are."""
    view = view_of(node.output)
    makers = _makers(view[2].index, _terms) if view and isinstance(view[2], Pick) else ()
    return any(maker.output.dtype.kind == "f" for maker in makers)


def _image_sources(x: Value, node: Node) -> Sequence[Value] | None:
    if x.is_static or x.ndim < 2 or cost.elements(x) < cost.LARGE_SAMPLE:
        return None
    is_switch = node.primitive is ops.SWITCH
    return [arm.results[node.outputs.index(x)] for arm in node.regions] if is_switch else node.operands[:1]


def _terms(x: Value, node: Node) -> Sequence[Value] | None:
    return node.operands if x.shape and isinstance(node.primitive, ops.Elementwise) else None


def _makers(start: Value, sources: Callable[[Value, Node], Sequence[Value] | None]) -> Iterator[Node]:
    """The nodes behind a value, each once, as far back as they have `sources`."""
    pending, seen = [start], set[Value]()
    while pending:
        x = pending.pop()
        if x not in seen and x.node is not None and (found := sources(x, x.node)) is not None:
            seen.add(x)
            pending += found
            yield x.node


def _readers(body: Region) -> set[Node]:
    """The warps that read little of their image, and the picks that read a run of what a filter gives."""
    unshared = used_once(body)
    picks = (node for node in body.walk() if _picks_a_run(node) and node.operands[0] in unshared)
    return {*picks, *filter(_reads_little, body.walk())}


def _picks_a_run(node: Node) -> bool:
    if node.primitive is not ops.TAKE or (view := view_of(node.output)) is None:
        return False
    (x, index), source = node.operands, node.operands[0].made_by(CORRELATE)
    is_along = source is not None and source.attrs["axis"] == view[1] and isinstance(x.shape[view[1]], Value)
    return is_along and index.is_static and 0 not in index.shape and spread(index) < cost.elements(index)


def _rooms(warp: Node) -> list[float]:
    return [spread(at) + 2 * margin_of(warp) + 1 for at in warp.operands[2:0:-1]]


def _reads_little(node: Node) -> bool:
    if node.primitive is not WARP or not reads_only_nearby(node):
        return False
    x = node.operands[0]
    whole = cost.likely_area(x.shape[:2], cost.RESCALED_SIDE)
    return node.output.is_static and _is_computed(x) and math.prod(_rooms(node)) <= cost.WORTH_A_WINDOW * whole


class _Narrower(Cloner):
    def __init__(self, readers: set[Node]) -> None:
        super().__init__()
        self._readers = readers

    def convert(self, node: Node) -> Sequence[Value]:
        if node not in self._readers:
            return super().convert(node)
        narrow = self._warped(node) if node.primitive is WARP else self._filtered(node)
        return super().convert(node) if narrow is None else [narrow]

    def _filtered(self, pick: Node) -> Value:
        source, index, axis = pick.operands[0].node, ops.cast(self.get(pick.operands[1])), pick.attrs["axis"]
        assert source is not None
        x, weights, counts = map(self.get, source.operands)
        first, size = ops.reduce("min", index), index.shape[0]
        with self.builder.at(source.origin):
            run = take_nearest(x, first + ops.iota(size + (weights.shape[0] - 1)), axis)
            filtered = store(bind(CORRELATE, run, weights, counts, **source.attrs))
        return ops.take(filtered, ops.clamped(index - first, size), axis=axis)

    def _warped(self, warp: Node) -> Value | None:
        """The window starts inside the image, so that no coordinate loses a bit. Past its end, it holds the border."""
        image, columns, rows, fill = map(self.get, warp.operands)
        x, points, inside = image, [rows, columns], ops.as_value(True)
        for axis, room in enumerate(_rooms(warp)):
            if (ends := extent(points[axis])) is None:
                return None
            least = whole_end(ends[0])
            start = ops.clamped(least - REACHES[warp.attrs["interpolation"]], image.shape[axis])
            positions = start + ops.iota(math.ceil(room))
            x, inside = take_nearest(x, positions, axis), inside & covered(positions, image.shape[axis], axis, x.ndim)
            points[axis] -= ops.cast(start, points[axis].dtype)
        x = ops.select(inside, x, fill) if warp.attrs["border"] is Border.CONSTANT else x
        return bind(WARP, x, *points[::-1], fill, **warp.attrs)
