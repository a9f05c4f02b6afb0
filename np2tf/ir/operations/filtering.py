"""A short filter along one axis. Every library's blur, and each separable filter, is one for each axis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, bind
from np2tf.ir.core import Node, Shape, Size, Value
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.sampling import total, weighted
from np2tf.ir.primitive import AxisSources, Type


class Correlate(Operation):
    """Operands: the array, a fixed number of weights, and which of those count. It gives each window that fits.

    Sums have the dtype of the weights. If they are `mirrored`, the two elements that share a weight are added first.
    """

    name, takes_any_float = "correlate", True

    def infer(self, x: Value, weights: Value, counts: Value, axis: int, mirrored: bool) -> list[Type]:
        return [(weights.dtype, _shape(x, weights, axis))]

    def unit_cost(self, node: Node) -> float:
        return 2 * _taps(node.operands[1])

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return None if axis == node.attrs["axis"] else {0: axis}

    def crops(self, node: Node, axis: int) -> bool:
        return bool(axis == node.attrs["axis"]) and node.output.is_static

    def cropped(self, node: Node, operands: Sequence[Value], cuts: Mapping[int, tuple[Value, Value]]) -> Value:
        (x, weights, counts), ((axis, (start, size)),) = operands, cuts.items()
        return bind(self, ops.slice_axis(x, axis, start, size + (_taps(weights) - 1)), weights, counts, **node.attrs)

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        """Channels are folded into the rows, so that the inner loop is long."""
        (x, weights, counts), axis = operands, attrs["axis"]
        sizes = _shape(x, weights, axis)
        row = x.ndim - 2 if x.ndim > 1 and cost.likely(x.shape[-1]) <= cost.MOST_CHANNELS else x.ndim - 1
        if axis > row:
            return _sums(x, weights, counts, sizes[axis], 1, **attrs)
        step = ops.product(x.shape[row + 1 :]) if axis == row else 1
        rows = ops.reshape(x, (*x.shape[:row], ops.product(x.shape[row:])))
        return ops.reshape(_sums(rows, weights, counts, sizes[axis], step, **attrs), sizes)


def _taps(weights: Value) -> int:
    return int(cost.likely(weights.shape[0]))


def _shape(x: Value, weights: Value, axis: int) -> Shape:
    return ops.replaced(x.shape, axis, as_size(ops.maximum(x.shape[axis] - (_taps(weights) - 1), 0)))


def _sums(x: Value, weights: Value, counts: Value, size: Size, step: Size, axis: int, mirrored: bool) -> Value:
    last = _taps(weights) - 1

    def window(tap: int) -> Value:
        return ops.cast(ops.slice_axis(x, axis, tap * step, size * step), weights.dtype)

    def term(tap: int) -> Value:
        values = total([window(tap), window(last - tap)]) if mirrored and 2 * tap < last else window(tap)
        if x.dtype.kind == "f":  # a weight of 0 would pick up NaN
            values = ops.select(ops.take(counts, tap), values, 0)
        return weighted(values, ops.take(weights, tap))

    taps = range(last // 2 + 1 if mirrored else last + 1)
    return total(map(term, [tap for tap in taps if counts.const is None or counts.const[tap]] or [0]))


CORRELATE = Correlate()


def correlate(x: Value, weights: Value, axis: int, counts: Value | None = None, mirrored: bool = False) -> Value:
    """`counts` is false for weights of 0 that are only there to give the vector a fixed size."""
    counts = ops.broadcast(ops.as_value(True) if counts is None else counts, weights.shape)
    is_mirrored = mirrored or (weights.const is not None and bool((weights.const == weights.const[::-1]).all()))
    if counts.const is not None:
        is_mirrored &= bool((counts.const == counts.const[::-1]).all())
    return bind(CORRELATE, x, weights, counts, axis=axis, mirrored=is_mirrored)
