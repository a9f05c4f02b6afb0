"""Spells branches that only flip, and padding that only places, as views, which `fold_windows` can move."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.core import BOOL, Node, Shape, Size, Value
from np2tf.ir.liveness import prune
from np2tf.ir.operations.pasting import PASTE
from np2tf.ir.operations.views import flip_if
from np2tf.ir.program import Program


def expose_views(program: Program) -> Program:
    program = rewritten(program, _ViewFinder)
    prune(program.body)
    return program


class _ViewFinder(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if node.primitive is PASTE and not PASTE.is_local(*map(self.get, node.operands[:2])):
            return [PASTE.reference(*map(self.get, node.operands), pad=_padded)]
        if node.primitive is ops.PAD and cost.elements(node.output) >= cost.LARGE_ARRAY:
            shape = tuple(map(self.size, node.output.shape))
            if (result := placed(*map(self.get, node.operands), shape=shape)) is not None:
                return [result]
        if node.primitive is ops.SLICE and node.operands[2].const is not None:
            x, start, size = map(self.get, node.operands)
            if (padding := x.made_by(ops.PAD)) and not x.is_static:
                return [_window_of_padding(padding, node.attrs["axis"], start + ops.iota(size) * node.attrs["step"])]
        outputs = list(super().convert(node))
        if node.primitive is ops.SWITCH and node.operands[0].dtype == BOOL:
            for position, (no, yes) in enumerate(zip(*(arm.results for arm in node.regions))):
                if (flipped := self._flipped(self.get(node.operands[0]), no, yes, node.outputs[position])) is not None:
                    outputs[position] = flipped
        return outputs

    def _flipped(self, condition: Value, no: Value, yes: Value, output: Value) -> Value | None:
        (source, never), (other, always) = _flips(no, output), _flips(yes, output)
        if source is not other or cost.elements(source) < cost.LARGE_ARRAY:
            return None
        result = self.get(source)
        for axis in sorted(never | always):
            when = ops.as_value(True) if axis in never & always else condition if axis in always else ~condition
            result = flip_if(result, axis, when)
        return result


def _flips(result: Value, output: Value) -> tuple[Value, set[int]]:
    """The value from outside the arm that a result is a reversal of, and the axes. Otherwise the result itself."""
    value, axes, flipped = result, list(range(result.ndim)), set[int]()
    while (node := value.node) is not None and value.scope is not output.scope and value.scope is result.scope:
        if node.primitive is ops.REVERSE and node.attrs["axis"] in axes:
            flipped ^= {axes.index(node.attrs["axis"])}
        elif node.primitive is ops.RESHAPE and all(sources := [ops.RESHAPE.axis_sources(node, axis) for axis in axes]):
            axes = [source[0] for source in sources if source]
        else:
            break
        value = node.operands[0]
    is_outer = value.scope is None or output.scope is None or value.scope.depth <= output.scope.depth
    return (value, flipped) if is_outer and value.shape == result.shape else (result, set())


def _padded(x: Value, widths: Sequence[tuple[Size, Size]], shape: Shape) -> Value:
    flat = [ops.as_value(width) for pair in widths for width in pair]
    result = placed(x, ops.zero(x), *flat, shape=shape)
    return ops.with_shape(ops.pad(x, widths) if result is None else result, shape)


def _window_of_padding(padding: Node, axis: int, positions: Value) -> Value:
    x, fill, *widths = padding.operands
    return _gathered_padding(x, fill, list(zip(widths[::2], widths[1::2])), {axis: positions})


def placed(x: Value, fill: Value, *widths: Value, shape: Shape) -> Value | None:
    """Padding by run-time widths to a fixed size, as a gather. XLA would need the widths as constants."""
    is_drawn = [any(width.const is None for width in widths[2 * axis : 2 * axis + 2]) for axis in range(x.ndim)]
    moving = {axis: ops.iota(size) for axis, size in enumerate(shape) if isinstance(size, int) and is_drawn[axis]}
    return _gathered_padding(x, fill, list(zip(widths[::2], widths[1::2])), moving) if moving else None


def _gathered_padding(x: Value, fill: Value, widths: list[tuple[Size, Size]], wanted: Mapping[int, Value]) -> Value:
    """A padded array at these positions along some axes."""
    inside, sizes = ops.as_value(True), x.shape
    for axis, positions in wanted.items():
        positions, widths[axis] = positions - widths[axis][0], (0, 0)
        covered = (positions >= 0) & (positions < sizes[axis])
        inside &= ops.reshape(covered, (positions.shape[0], *[1] * (x.ndim - axis - 1)))
        x = _take_nearest(x, positions, axis)
    return ops.pad(ops.select(inside, x, fill), widths, fill)


def _take_nearest(x: Value, positions: Value, axis: int) -> Value:
    """`x` may be empty, and any element will then do."""
    if not ops.at_most(1, x.shape[axis]) and (cut := x.made_by(ops.SLICE)) and cut.operands[2].const is None:
        (whole, start, size), along, step = cut.operands, cut.attrs["axis"], cut.attrs["step"]
        if along == axis:
            return _take_nearest(whole, start + positions * step, axis)
        return ops.slice_axis(_take_nearest(whole, positions, axis), along, start, size, step)
    x = ops.never_empty(x, [axis])
    return ops.take(x, ops.clamped(positions, x.shape[axis]), axis=axis)
