"""A draw as element-wise work on one key for each element, so that crops, tiles and buffers can move into it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from np2tf.ir import ops
from np2tf.ir.builder import bind
from np2tf.ir.core import KEY, Constant, DType, Interval, Node, Value
from np2tf.ir.numerics import Edge
from np2tf.ir.ops.draws import DRAW
from np2tf.ir.ops.elementwise import Elementwise
from np2tf.ir.primitive import Emitter
from np2tf.runtime import draws


class Noise(Elementwise):
    """It has the operands of a draw, without sizes. It is no effect, so only a pipeline's stages may have it."""

    takes_any_float, dispatches = False, DRAW.dispatches

    def result_dtype(self, *operands: Value, **attrs: Any) -> DType:
        dtype: DType = attrs["sampler"].dtype
        return dtype

    def accepts(self, *operands: Value, **attrs: Any) -> bool:
        return True

    def fold(self, *operands: Constant, **attrs: Any) -> None:
        return None

    def interval(self, node: Node) -> Interval | None:
        return DRAW.interval(node)

    def edges(self, node: Node) -> Sequence[Edge]:
        return ()

    def unit_cost(self, node: Node) -> float:
        return DRAW.unit_cost(node)

    def emit(self, emitter: Emitter, node: Node) -> str:
        return DRAW.emit(emitter, node)


NOISE = Noise(np.empty, "", name="noise")


def noise(*operands: Value, **attrs: Any) -> Value:
    """The same values as a draw with these operands, which makes one array for one sample."""
    parts = DRAW.split(operands, attrs["counts"])
    keys = [*parts.stream, parts.key][0]
    for axis, size in enumerate(parts.sizes):
        positions = ops.along(ops.iota(size), axis, len(parts.sizes))
        keys += ops.cast(positions, KEY) * ops.as_value(draws._axis_stride(axis), KEY)
    place = [parts.key, parts.active, keys] if parts.stream else [keys, parts.active]
    return bind(NOISE, *place, *parts.indices, *parts.parameters, **attrs)


def has_noise(x: Value, steps: int = 8) -> bool:
    """Whether it is noise, or a little arithmetic on that."""
    node = x.node
    if node is None or not isinstance(node.primitive, Elementwise) or not steps:
        return False
    return node.primitive is NOISE or any(has_noise(operand, steps - 1) for operand in node.operands if operand.shape)
