"""Reads an array of uneven size at a fixed number of positions, some of which may lie outside it."""

from __future__ import annotations

from np2tf.ir import ops
from np2tf.ir.builder import bind
from np2tf.ir.core import Value


def take_nearest(x: Value, positions: Value, axis: int) -> Value:
    """`x` may be empty, and any element will then do."""
    if not ops.at_most(1, x.shape[axis]) and (cut := x.made_by(ops.SLICE)) and cut.operands[2].const is None:
        (whole, start, size), along, step = cut.operands, cut.attrs["axis"], cut.attrs["step"]
        if along == axis:
            return take_nearest(whole, start + positions * step, axis)
        return ops.slice_axis(take_nearest(whole, positions, axis), along, start, size, step)
    found = computed_at(x, ops.clamped(positions, x.shape[axis]), axis) if _is_stretched(x, axis) else None
    if found is not None:
        return found
    x = ops.never_empty(x, [axis])
    return ops.take(x, ops.clamped(positions, x.shape[axis]), axis=axis)


def _along(x: Value, axis: int) -> list[tuple[Value, int]]:
    """Of an element-wise value, each operand and its own number for the axis, which is -1 if it is repeated."""
    is_plain = x.node is not None and isinstance(x.node.primitive, ops.Elementwise)
    places = ((part, axis + part.ndim - x.ndim) for part in (x.node.operands if x.node and is_plain else ()))
    return [(part, own if own >= 0 and part.shape[own] != 1 else -1) for part, own in places]


def _is_stretched(x: Value, axis: int, steps: int = 4) -> bool:
    """Whether only run time tells which operands are repeated along the axis. No window can move into those."""
    parts = [(part, own) for part, own in _along(x, axis) if own >= 0] if steps else []
    return any(part.shape[own] != x.shape[axis] or _is_stretched(part, own, steps - 1) for part, own in parts)


def computed_at(x: Value, positions: Value, axis: int, steps: int = 16) -> Value | None:
    """Arithmetic on crops and on counts, done for these positions alone. None if it starts from anything else."""
    node = x.node
    if node is None or isinstance(x.shape[axis], int):
        return take_nearest(x, positions, axis)
    if node.primitive is ops.IOTA:
        return positions
    if not steps:
        return None
    if node.primitive is ops.SLICE:
        (whole, start, size), along, step = node.operands, node.attrs["axis"], node.attrs["step"]
        found = computed_at(whole, start + positions * step if along == axis else positions, axis, steps - 1)
        return found if found is None or along == axis else ops.slice_axis(found, along, start, size, step)
    if node.primitive is ops.RESHAPE and (sources := node.primitive.axis_sources(node, axis)):
        found = computed_at(node.operands[0], positions, sources[0], steps - 1)
        return None if found is None else ops.reshape(found, ops.replaced(x.shape, axis, positions.shape[0]))
    parts = _along(x, axis)
    operands = [
        part if own < 0 else computed_at(part, ops.clamped(positions, part.shape[own]), own, steps - 1)
        for part, own in parts
    ]
    known = [part for part in operands if part is not None]
    return bind(node.primitive, *known, **node.attrs) if parts and len(known) == len(parts) else None
