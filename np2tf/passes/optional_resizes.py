"""An image that is resized only if need be, and then pasted, always goes through one linear resize.

Where its arm had none, the taps copy. The tiles of the canvas can then be computed straight from the source.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from np2tf.ir import ops
from np2tf.ir.builder import as_size, bind
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import BOOL, Node, Region, Size, Value
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.taps import Rounding
from np2tf.ir.program import Program
from np2tf.passes.pasted_resizes import pasted_images
from np2tf.passes.simplify import rebuilt


@dataclass(frozen=True)
class _Leaf:
    """What a tree of branches gives along one path, which is a case of each switch."""

    image: Value
    path: tuple[tuple[Node, int], ...]

    @property
    def arms(self) -> list[Region]:
        return [switch.regions[case] for switch, case in self.path]

    def holds(self, x: Value) -> bool:
        return any(x.node in arm.nodes for arm in self.arms)

    @property
    def resize(self) -> Node | None:
        node = self.image.made_by(RESAMPLE) if self.holds(self.image) else None
        return node if node and RESAMPLE.reads_pairs(node) else None

    @property
    def source(self) -> Value:
        return self.resize.operands[0] if self.resize else self.image


def resize_without_branches(program: Program) -> Program:
    trees = {x: list(_leaves(x, ())) for x in pasted_images(program.body).values() if x.made_by(ops.SWITCH)}
    trees = {x: leaves for x, leaves in trees.items() if _can_join(x, leaves)}
    return rebuilt(program, lambda: _BranchRemover(trees)) if trees else program


def _leaves(x: Value, path: tuple[tuple[Node, int], ...]) -> Iterator[_Leaf]:
    switch = x.made_by(ops.SWITCH)
    if switch is None or (path and not _Leaf(x, path).holds(x)):
        yield _Leaf(x, path)
        return
    for case, arm in enumerate(switch.regions):
        yield from _leaves(arm.results[switch.outputs.index(x)], (*path, (switch, case)))


def _can_join(x: Value, leaves: Sequence[_Leaf]) -> bool:
    """The conditions must be known before the tree, and its work must be free to be done apart from its checks."""
    resizes = [leaf.resize for leaf in leaves if leaf.resize]
    switches = {switch for leaf in leaves for switch, _ in leaf.path}
    nodes = {node for switch in switches for arm in switch.regions for node in arm.nodes}
    is_plain = all(node in switches or node.primitive is ops.CHECK or not node.has_effect for node in nodes)
    read = {own.node for node in nodes for own in node.inputs} | {switch.operands[0].node for switch in switches}
    outside = [*(switch.operands[0] for switch in switches), *(size for size in x.shape if isinstance(size, Value))]
    if not is_plain or not read.isdisjoint(switches) or any(own.node in nodes | switches for own in outside):
        return False
    kinds = {(node.attrs["passes"], node.operands[2].dtype, node.operands[0].dtype) for node in resizes}
    has_source = any(not leaf.holds(leaf.source) for leaf in leaves)
    return len(kinds) == 1 and has_source and _copying_weight(resizes[0]) is not None


def _copying_weight(resize: Node) -> int | None:
    """The weight with which one tap in each pass gives every byte back, if there is one."""
    roundings: list[Rounding] = [rounding for _, rounding, _ in resize.attrs["passes"]]
    dtype, levels = resize.operands[2].dtype, np.arange(256)
    weight, found = 1 << sum(own.each + own.shift for own in roundings) // 2, levels
    for own in roundings:
        found = ((found * weight >> own.each) + own.bias) >> own.shift
    is_exact = dtype.kind == "i" and resize.operands[0].dtype == np.uint8 and np.array_equal(found, levels)
    return weight if is_exact else None


class _BranchRemover(Cloner):
    def __init__(self, trees: dict[Value, list[_Leaf]]) -> None:
        super().__init__()
        self._trees = trees

    def convert(self, node: Node) -> Sequence[Value]:
        """The switch stays for its checks."""
        outputs = super().convert(node)
        return [self._joined(old, new) if old in self._trees else new for old, new in zip(node.outputs, outputs)]

    def _joined(self, old: Value, new: Value) -> Value:
        leaves = self._trees[old]
        resize = next(leaf.resize for leaf in leaves if leaf.resize)
        usual = next(leaf.source for leaf in leaves if not leaf.holds(leaf.source))
        source = self.get(usual)
        for leaf in (leaf for leaf in leaves if leaf.source is not usual):
            (source,) = self._on_path(leaf, [leaf.source], [source])
        axes = [axis for axis, *_ in resize.attrs["passes"]]
        with self.builder.at(resize.origin):
            sizes = {axis: as_size(ops.maximum(new.shape[axis], 1)) for axis in axes}  # only an arm's check shows that
            taps = [part for axis in axes for part in _copying(resize, sizes[axis], source.shape[axis])]
            for leaf in leaves:
                if leaf.resize:
                    taps = self._on_path(leaf, [leaf.resize.operands[k] for k in (1, 2, 4, 5)], taps, keeps_shape=True)
            pair, is_swapped = ops.as_value(2), ops.as_value(False)
            image = bind(RESAMPLE, source, *taps[:2], pair, *taps[2:], pair, is_swapped, **resize.attrs)
            return ops.slice_axis(ops.slice_axis(image, 0, 0, new.shape[0]), 1, 0, new.shape[1])

    def _on_path(self, leaf: _Leaf, wanted: list[Value], others: list[Value], keeps_shape: bool = False) -> list[Value]:
        """These values of the leaf's arms if its path is taken, and else the others."""
        is_taken = ops.as_value(True, BOOL)
        for switch, case in leaf.path:
            is_taken &= ops.is_case(self.get(switch.operands[0]), case)

        def own() -> list[Value]:
            self.run([node for arm in leaf.arms for node in arm.nodes if not node.has_effect])
            found = list(map(self.get, wanted))
            return [ops.slice_axis(x, 1, 0, like.shape[1]) for x, like in zip(found, others)] if keeps_shape else found

        return ops.branch(is_taken, lambda case: own() if case else others)


def _copying(resize: Node, size: Size, old_size: Size) -> tuple[Value, Value]:
    """The index and the weights."""
    weights = ops.as_value([[_copying_weight(resize)], [0]], resize.operands[2].dtype)
    index = ops.clamped(ops.iota(size) + ops.as_value([[0], [1]]), old_size)
    return index, ops.broadcast(weights, (2, size))
