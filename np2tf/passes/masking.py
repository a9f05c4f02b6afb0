"""Does without `x[mask]`: its size follows the data, so it would be gathered, and worked on, outside XLA.

The work is done on all rows instead. The reduction, scatter or check that ends it then leaves out those not kept.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from np2tf.ir import ops
from np2tf.ir.builder import bind, is_visible
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Size, Value
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def keep_masks(program: Program) -> Program:
    nodes = list(program.body.walk())
    counts = {node.output.shape[0] for node in nodes if node.primitive is ops.NONZERO}
    ended = (arrays[0].shape[axis] for arrays, axes in map(_ended, nodes) for axis in axes)
    return program if counts.isdisjoint(ended) else rebuilt(program, _Masker)


def _ended(node: Node) -> tuple[Sequence[Value], Sequence[int]]:
    """The arrays that it reads side by side, and those of their axes that leave no trace in its result."""
    if node.primitive is ops.REDUCE:
        return node.operands, node.attrs["axes"]
    if node.primitive is ops.SCATTER:
        _, updates, mask, *indices = node.operands
        return [mask, updates, *indices], range(mask.ndim)
    return node.operands, range(node.operands[0].ndim if node.primitive is ops.CHECK else 0)


def reduce_where(operation: str, x: Value, kept: Value, axes: tuple[int, ...], kept_shape: Sequence[Size]) -> Value:
    """The reduction of the elements that are `kept`, which would make an array of `kept_shape`."""
    step = "sum" if operation == "mean" else operation
    result = ops.reduce(step, ops.select(kept, x, ops.as_value(ops.identity(step, x.dtype), x.dtype)), axes)
    if operation != "mean":
        return result
    return result / ops.cast(ops.product([kept_shape[axis] for axis in axes]), x.dtype)


@dataclass(frozen=True)
class _Selection:
    chosen: Value  # the positions of the rows, among those of the `outer` selection if there is one
    kept: Value  # a mask over all rows
    outer: _Selection | None

    def whole(self, x: Value, axis: int, done: dict[tuple[Value, int], Value | None]) -> Value | None:
        """`x` with all rows along this axis, in a static shape. What those that are not kept hold is undefined."""
        if (x, axis) not in done:
            fits = x.node is not None and x.shape[axis] is self.chosen.shape[0] and x.dtype.kind in "biuf"
            found = self._from_operands(x.node, axis, done) if x.node and fits else None
            done[x, axis] = found if found is not None and found.is_static else None
        return done[x, axis]

    def _from_operands(self, node: Node, axis: int, done: dict[tuple[Value, int], Value | None]) -> Value | None:
        primitive, operands = node.primitive, list(node.operands)
        if node is self.chosen.node:
            return None if self.outer else ops.iota(self.kept.shape[0])
        if self.outer and primitive is ops.TAKE and operands[1:] == [self.chosen] and node.attrs["axis"] == axis:
            return self.outer.whole(operands[0], axis, {})
        may_fail = node.has_effect or (primitive.can_fail and primitive not in (ops.SLICE, ops.TAKE))
        if (
            may_fail
            or node.regions
            or len(node.outputs) != 1
            or (sources := primitive.axis_sources(node, axis)) is None
        ):
            return None
        for position, own in sources.items():
            if (found := self.whole(operands[position], own, done)) is None:
                return None
            operands[position] = found
        if primitive is ops.TAKE:
            if not operands[0].is_static or 0 in operands[0].shape:
                return None
            operands[1:] = map(ops.clamped, operands[1:], operands[0].shape[node.attrs["axis"] :])
        shape = list(map(ops.as_value, ops.replaced(node.output.shape, axis, *self.kept.shape)))
        return bind(primitive, *primitive.operands_for(operands, shape), **node.attrs)


class _Masker(Cloner):
    def __init__(self) -> None:
        super().__init__()
        self._selections: dict[Size, _Selection] = {}  # by their counts

    def _unselected(self, arrays: Sequence[Value], axes: Sequence[int]) -> tuple[Value, list[Value]] | None:
        """If one of these axes has the rows of a selection: its mask for the first array, and all with every row."""
        for axis in axes:
            if (selection := self._selections.get(arrays[0].shape[axis])) and is_visible(selection.kept):
                done: dict[tuple[Value, int], Value | None] = {}
                wholes = [found for x in arrays if (found := selection.whole(x, axis, done)) is not None]
                if len(wholes) == len(arrays):
                    return ops.along(selection.kept, axis, arrays[0].ndim), wholes
        return None

    def _note(self, mask: Value, chosen: Value) -> None:
        if not isinstance(count := chosen.shape[0], Value):
            return
        if mask.is_static:
            self._selections[count] = _Selection(chosen, mask, None)
        elif found := self._unselected([mask], [0]):
            self._selections[count] = _Selection(chosen, found[0] & found[1][0], self._selections[mask.shape[0]])

    def convert(self, node: Node) -> Sequence[Value]:
        arrays, axes = _ended(node)
        if axes and (found := self._unselected(list(map(self.get, arrays)), axes)):
            return self._masked(node, *found)
        outputs = super().convert(node)
        if node.primitive is ops.NONZERO:
            self._note(self.get(node.operands[0]), outputs[0])
        return outputs

    def _masked(self, node: Node, kept: Value, wholes: list[Value]) -> list[Value]:
        x = self.get(node.operands[0])
        if node.primitive is ops.REDUCE:
            return [reduce_where(node.attrs["operation"], wholes[0], kept, node.attrs["axes"], x.shape)]
        if node.primitive is ops.SCATTER:
            mask, updates, *indices = wholes
            return [ops.scatter(x, indices, updates, node.attrs["combine"], mask & kept)]
        ok, *shown = wholes
        ops.check(ok | ~kept, shown=shown, **node.attrs)
        return []
