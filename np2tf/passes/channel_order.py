"""Leaves an image of uneven size in the order of channels that it was decoded in, until it has a fixed size.

OpenCV's BGR is a reversal of what TensorFlow decodes. Outside XLA that takes half as long as the decoding itself.
"""

from __future__ import annotations

from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.builder import is_visible
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Value
from np2tf.ir.operations.colours import JOIN_CHANNELS, join_channels
from np2tf.ir.ops.indexing import is_repeated
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def reverse_channels_late(program: Program) -> Program:
    outputs = (x for node in program.body.walk() for x in node.outputs)
    return rebuilt(program, _Delayer) if any(_before_reversal(x) is not None for x in outputs) else program


def _before_reversal(x: Value) -> Value | None:
    """Of the channels of an uneven image."""
    node = x.made_by(ops.REVERSE)
    if node is None or x.is_static or x.ndim != 3 or node.attrs["axis"] != 2:
        return None
    is_image = isinstance(x.shape[2], int) and x.shape[2] <= cost.MOST_CHANNELS
    return node.operands[0] if is_image and is_visible(node.operands[0]) else None


class _Delayer(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if node.primitive is ops.SWITCH and self.builder.resolve(self.get(node.operands[0])).const is None:
            return self._switch(node)
        operands = list(map(self.get, node.operands))
        joins_channels = node.primitive is ops.REDUCE and 2 in node.attrs["axes"]
        if joins_channels and (x := _before_reversal(operands[0])) is not None:
            return [ops.reduce(node.attrs["operation"], x, node.attrs["axes"])]
        if node.regions or len(node.outputs) != 1 or node.output.ndim != 3:
            return super().convert(node)
        sources = node.primitive.axis_sources(node, 2) or {}
        images = [x for position, x in enumerate(operands) if position in sources and not x.is_static]
        if not images or any(_before_reversal(x) is None for x in images) or not _keeps_channels(node, sources):
            return super().convert(node)
        for position, axis in sources.items():
            operands[position] = ops.reverse(operands[position], axis)
        return [ops.reverse(self.builder.bind(node.primitive, operands, node.attrs)[0], 2)]

    def _switch(self, node: Node) -> list[Value]:
        selector = self.get(node.operands[0])
        arms = ops.open_arms(selector, lambda case: self.inline(node.regions[case]), len(node.regions))
        delayed = []
        for position in range(len(node.outputs)):
            found, results = [], [scope.region.results[position] for scope in arms]
            for scope, x in zip(arms, results):
                with self.builder.inside(scope):
                    found.append(_in_other_order(x))
            is_wanted = any(x.made_by(ops.REVERSE) and not _is_grey(x) for x in results)
            if is_wanted and len(sources := [x for x in found if x is not None]) == len(arms):
                delayed.append(position)
                for scope, source in zip(arms, sources):
                    scope.region.results[position] = source
        return [ops.reverse(x, 2) if k in delayed else x for k, x in enumerate(ops.switch(selector, arms))]


def _in_other_order(x: Value) -> Value | None:
    """If that costs nothing."""
    if _is_grey(x):
        return x
    if (joined := x.made_by(JOIN_CHANNELS)) and x.ndim == 3 and all(map(is_visible, joined.operands)):
        return join_channels(joined.operands[::-1])
    return _before_reversal(x)


def _is_grey(x: Value) -> bool:
    """Whether it is an image with one channel several times, and so its own reversal."""
    stack = x.made_by(ops.STACK)
    is_stacked = stack is not None and stack.attrs["axis"] == 2 and len(set(stack.operands)) == 1
    return x.ndim == 3 and (is_stacked or is_repeated(x, 2))


def _keeps_channels(node: Node, sources: dict[int, int]) -> bool:
    return all(axis == node.operands[position].ndim - 1 for position, axis in sources.items())
