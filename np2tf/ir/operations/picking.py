"""Reads an array of uneven size at a fixed number of positions, some of which may lie outside it."""

from __future__ import annotations

from np2tf.ir import ops
from np2tf.ir.builder import bind
from np2tf.ir.core import Value

_ARRANGING = (
    ops.RESHAPE,
    ops.BROADCAST,
    ops.WITH_SHAPE,
    ops.STACK,
    ops.CONCAT,
    ops.TRANSPOSE,
    ops.REDUCE,
    ops.CUMULATIVE,
)
_MOST_STEPS = 200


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


def _sources(x: Value, axis: int) -> dict[int, int] | None:
    """The operands that vary along the axis, and their own numbers for it, if each position needs only its own."""
    node = x.node
    if node is None or node.regions or node.has_effect or len(node.outputs) != 1:
        return None
    if isinstance(node.primitive, ops.Elementwise):
        return {position: own for position, (_, own) in enumerate(_along(x, axis)) if own >= 0}
    return node.primitive.axis_sources(node, axis) if node.primitive in _ARRANGING else None


def counts_along(x: Value, axis: int = 0) -> bool:
    """Whether it is worked out from its own positions, as a border or a resize's taps are. It need then not exist."""
    pending, seen = [(x, axis)], set[tuple[Value, int]]()
    while pending:
        part, own = pending.pop()
        if (part, own) not in seen and not part.made_by(ops.IOTA):
            seen.add((part, own))
            if part.node is None or (sources := _sources(part, own)) is None or len(seen) > _MOST_STEPS:
                return False
            pending += [(part.node.operands[position], inner) for position, inner in sources.items()]
    return True


def computed_at(x: Value, positions: Value, axis: int) -> Value | None:
    """Arithmetic on crops and on counts, done for these positions alone. None if it starts from anything else."""
    done: dict[tuple[Value, Value, int], Value | None] = {}

    def at(part: Value, places: Value, own: int) -> Value | None:
        if (part, places, own) not in done:
            done[part, places, own] = None
            done[part, places, own] = computed(part, places, own) if len(done) <= _MOST_STEPS else None
        return done[part, places, own]

    def computed(part: Value, places: Value, own: int) -> Value | None:
        node = part.node
        if node is not None and node.primitive is ops.IOTA:
            return places
        if node is None or isinstance(part.shape[own], int):
            return take_nearest(part, places, own)
        if node.primitive is ops.SLICE:
            (whole, start, size), along, step = node.operands, node.attrs["axis"], node.attrs["step"]
            found = at(whole, start + places * step if along == own else places, own)
            return found if found is None or along == own else ops.slice_axis(found, along, start, size, step)
        if (sources := _sources(part, own)) is None:
            return None
        operands = list(node.operands)
        for position, inner in sources.items():
            length = operands[position].shape[inner]
            inside = places if length == part.shape[own] else ops.clamped(places, length)  # it may be stretched
            if (found := at(operands[position], inside, inner)) is None:
                return None
            operands[position] = found
        shape = list(map(ops.as_value, ops.replaced(part.shape, own, places.shape[0])))
        return bind(node.primitive, *node.primitive.operands_for(operands, shape), **node.attrs)

    return at(x, positions, axis)
