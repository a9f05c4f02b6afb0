"""The end of a colour conversion. Its arithmetic is the library's own, on one plane for each channel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from np2tf.ir import ops
from np2tf.ir.builder import bind
from np2tf.ir.core import Interval, Node, Value
from np2tf.ir.numerics import CHOICE
from np2tf.ir.operations.base import Operation
from np2tf.ir.ops.stores import store
from np2tf.ir.primitive import AxisSources, Type


class JoinChannels(Operation):
    """A stack along a new last axis, which a later split does not undo. One conversion then is one kernel."""

    name, numerics, takes_any_float = "join_channels", CHOICE, True

    def infer(self, *planes: Value) -> list[Type]:
        return [(planes[0].dtype, [*planes[0].shape, len(planes)])]

    def interval(self, node: Node) -> Interval:
        return ops.hull(node.operands)

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return None if axis == node.output.ndim - 1 else dict.fromkeys(range(len(node.operands)), axis)

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        return ops.stack(operands, operands[0].ndim)

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        pixels = self.reference(*operands)
        return store(pixels) if pixels.dtype == np.uint8 else pixels


JOIN_CHANNELS = JoinChannels()


def join_channels(planes: Sequence[Value]) -> Value:
    """The planes have one dtype and one shape."""
    return bind(JOIN_CHANNELS, *planes)
