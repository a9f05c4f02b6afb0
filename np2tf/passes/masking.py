"""Reduces `x[mask]` without making it: its size follows the data, so it would be gathered outside XLA."""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import ops
from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.core import Node, Size, Value
from np2tf.ir.liveness import prune
from np2tf.ir.program import Program
from np2tf.ir.reapplying import reapplied


def mask_reductions(program: Program) -> Program:
    if any(node.primitive is ops.NONZERO for node in program.body.walk()):
        program = rewritten(program, _Masker)
        prune(program.body)
    return program


def reduce_where(operation: str, x: Value, kept: Value, axes: tuple[int, ...], kept_shape: Sequence[Size]) -> Value:
    """The reduction of the elements that are `kept`, which would make an array of `kept_shape`."""
    step = "sum" if operation == "mean" else operation
    result = ops.reduce(step, ops.select(kept, x, ops.as_value(ops.identity(step, x.dtype), x.dtype)), axes)
    if operation != "mean":
        return result
    return result / ops.cast(ops.product([kept_shape[axis] for axis in axes]), x.dtype)


class _Masker(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if node.primitive is ops.REDUCE and 0 in node.attrs["axes"]:
            x, operation, axes = self.get(node.operands[0]), node.attrs["operation"], node.attrs["axes"]
            selection = _Selection(x)
            if (whole := selection.whole(x)) is not None and (mask := selection.mask) is not None:
                kept = ops.reshape(mask, (*mask.shape, *[1] * (x.ndim - 1)))
                return [reduce_where(operation, whole, kept, axes, x.shape)]
        return super().convert(node)


class _Selection:
    """Element-wise work on the rows that one mask selects, done on all rows instead. None of it can fail."""

    def __init__(self, x: Value) -> None:
        self.mask: Value | None = None
        self._rows: Size = x.shape[0]
        self._ndim = x.ndim

    def whole(self, x: Value) -> Value | None:
        return reapplied(x, self._unselected, self._is_by_element)

    def _has_rows(self, x: Value) -> bool:
        return x.shape[0] is self._rows and x.dtype.kind in "biuf"

    def _is_by_element(self, x: Value) -> bool:
        """Not a broadcast: a sum counts each of its repeats."""
        return self._has_rows(x) and x.node is not None and isinstance(x.node.primitive, ops.Elementwise)

    def _unselected(self, x: Value) -> Value | None:
        if x.ndim < self._ndim or x.shape[0] == 1:
            return x
        if x.node is None or not self._has_rows(x):
            return None
        if x.node.primitive is not ops.TAKE or x.node.attrs != {"axis": 0, "batch": 0} or len(x.node.operands) != 2:
            return None
        source, positions = x.node.operands[0], x.node.operands[1].made_by(ops.NONZERO)
        if positions is None or not source.is_static or positions.operands[0].shape != source.shape[:1]:
            return None
        self.mask = positions.operands[0] if self.mask is None else self.mask
        return source if self.mask is positions.operands[0] else None
