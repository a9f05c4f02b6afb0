"""Under XLA, a reduction over a few elements is several times faster as a chain of element-wise steps.

Each step computes its own slice of the operand, so the windows that are reduced are never stored.
"""

from __future__ import annotations

from np2tf.ir import cost, ops
from np2tf.ir.builder import bind, current
from np2tf.ir.core import Value
from np2tf.ir.cost import elements

_DEEPEST = 10
_STEPS = {"sum": ops.add, "mean": ops.add, "max": ops.maximum, "min": ops.minimum}
_STEPS |= {"any": ops.bitwise_or, "all": ops.bitwise_and}


def unrolled_reduction(x: Value, operation: str, axes: tuple[int, ...]) -> Value | None:
    size = x.shape[axes[0]] if len(axes) == 1 else None
    if not isinstance(size, int) or not 1 < size <= cost.LONGEST_UNROLLED_REDUCTION or operation not in _STEPS:
        return None
    if elements(x) < cost.LARGE_ARRAY // 2 * size:
        return None
    shape = ops.replaced(x.shape, axes[0])
    loop = ops.LoopBuilder(size, unrolled=True)
    total = loop.carry(ops.broadcast(ops.as_value(ops.identity(operation, x.dtype), x.dtype), shape))
    slicer = _Slicer(loop.index)
    with current().inside(loop.scope):
        loop.finish_body(True, [_STEPS[operation](total, slicer.slice(x, axes[0], _DEEPEST))], [])
    total = loop.close()[1]
    return total / size if operation == "mean" else total


class _Slicer:
    """Takes one position of an axis as early as it can, within the region that is being built."""

    def __init__(self, index: Value) -> None:
        self.index, self.scope = index, current().scope
        self.done: dict[tuple[Value, int], Value] = {}

    def slice(self, x: Value, axis: int, depth: int) -> Value:
        if (x, axis) not in self.done:
            early = self._through(x, axis, depth - 1) if depth and x.scope is self.scope else None
            self.done[x, axis] = ops.take(x, self.index, axis=axis) if early is None else early
        return self.done[x, axis]

    def _broadcast(self, x: Value, axis: int, depth: int) -> Value:
        """An operand's share. `axis` counts from the end."""
        if x.ndim < -axis:
            return x
        if x.shape[axis] == 1:
            return ops.reshape(x, ops.replaced(x.shape, x.ndim + axis))
        return self.slice(x, x.ndim + axis, depth)

    def _through(self, x: Value, axis: int, depth: int) -> Value | None:
        node = x.node
        if node is None or not node.operands or node.regions:
            return None
        source, shape = node.operands[0], ops.replaced(x.shape, axis)
        if isinstance(node.primitive, ops.Elementwise):
            operands = [self._broadcast(operand, axis - x.ndim, depth) for operand in node.operands]
            return bind(node.primitive, *operands, **node.attrs)
        if node.primitive is ops.BROADCAST:
            return ops.broadcast(self._broadcast(source, axis - x.ndim, depth), shape)
        if node.primitive is ops.TRANSPOSE:
            order = node.attrs["axes"]
            rest = [other - (other > order[axis]) for other in order if other != order[axis]]
            return ops.transpose(self.slice(source, order[axis], depth), rest)
        if node.primitive is ops.RESHAPE and [s for s in source.shape if s != 1] == [s for s in x.shape if s != 1]:
            kept = [own for own, size in enumerate(source.shape) if size != 1]
            return ops.reshape(self.slice(source, kept[sum(size != 1 for size in x.shape[:axis])], depth), shape)
        if node.primitive is ops.TAKE and len(node.operands) == 2:
            index, start, batch = node.operands[1], node.attrs["axis"], node.attrs["batch"]
            if start <= axis < start + index.ndim - batch:
                return ops.take(source, self.slice(index, axis - start + batch, depth), axis=start, batch=batch)
        return None
