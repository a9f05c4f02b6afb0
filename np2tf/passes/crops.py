"""Spells as crops what only takes a part of an array, so that `fold_windows` can move it."""

from __future__ import annotations

from collections.abc import Container, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import INT, Node, Region, Size, Value
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def expose_crops(program: Program) -> Program:
    """A branch whose arms only crop one array gives the box, and the crop follows it."""
    return rebuilt(program, _CropFinder) if any(map(_cropped_sources, program.body.walk())) else program


def _cuts(x: Value, arm: Region) -> tuple[Value, list[Node]]:
    """What it is a crop of, and the arm's slices that make it."""
    node = x.made_by(ops.SLICE)
    if node is None or node not in arm.nodes or node.attrs["step"] != 1:
        return x, []
    source, earlier = _cuts(node.operands[0], arm)
    return source, [*earlier, node]


def _cropped_sources(node: Node) -> dict[int, Value]:
    """By the position of each output that all arms cut from one large array, if either has an uneven size."""
    found = {}
    for position, output in enumerate(node.outputs if node.primitive is ops.SWITCH else ()):
        source, *others = (_cuts(arm.results[position], arm)[0] for arm in node.regions)
        is_shared = all(other is source for other in others)
        if is_shared and not (output.is_static and source.is_static) and cost.elements(source) >= cost.LARGE_ARRAY:
            found[position] = source
    return found


class _CropFinder(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if not (sources := _cropped_sources(node)):
            return super().convert(node)

        def with_starts(case: int) -> list[Value]:
            arm = node.regions[case]
            results = self.inline(arm)
            for position, source in sources.items():
                starts = [ops.as_value(0)] * source.ndim
                for cut in _cuts(arm.results[position], arm)[1]:
                    starts[cut.attrs["axis"]] += self.get(cut.operands[1])
                results += starts
            return results

        outputs = ops.branch(self.get(node.operands[0]), with_starts, len(node.regions))
        outputs, starts = outputs[: len(node.outputs)], iter(outputs[len(node.outputs) :])
        for position, source in sources.items():
            x = self.get(source)
            for axis, size in enumerate(outputs[position].shape):
                x = ops.slice_axis(x, axis, next(starts), size)
            outputs[position] = x
        return outputs


def crop_to_one_position(program: Program) -> Program:
    """One drawn row of `np.argwhere(mask)` becomes a crop too. Once that has moved, the others are never listed."""
    listings = (node for node in program.body.walk() if node.primitive is ops.NONZERO)
    counts = {node.output.shape[0] for node in listings if ops.NONZERO.crops(node, 0)}
    picks = {node for node in program.body.walk() if _picks_one(node, counts)}

    class Cropper(Cloner):
        def convert(self, node: Node) -> Sequence[Value]:
            if node not in picks:
                return super().convert(node)
            (x, index), axis = map(self.get, node.operands), node.attrs["axis"]
            return [ops.reshape(ops.slice_axis(x, axis, index, 1), list(map(self.size, node.output.shape)))]

    return rebuilt(program, Cropper) if picks else program


def _picks_one(node: Node, counts: Container[Size]) -> bool:
    is_one = node.primitive is ops.TAKE and len(node.operands) == 2 and not node.operands[1].shape
    return is_one and node.operands[1].dtype == INT and node.operands[0].shape[node.attrs["axis"]] in counts
