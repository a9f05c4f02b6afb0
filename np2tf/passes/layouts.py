"""Chooses how fused code holds colour images: a last axis of 3 does not vectorise.

An image of bytes that is gathered, or computed channel by channel, is *packed*: one int32 for each pixel. The work
that leads to it is done on *planes*, one array for each channel. It is unpacked only where something needs its bytes.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.builder import is_visible
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.operations.buffers import is_uneven_image
from np2tf.ir.operations.capacity import is_fixed_when_fused
from np2tf.ir.operations.packing import BYTE, WORD, pack, plane_of
from np2tf.ir.ops.loops import Coding
from np2tf.ir.ops.shapes import Moving
from np2tf.ir.ops.stores import hide, store
from np2tf.ir.program import Program
from np2tf.passes.fusion import FusedCloner
from np2tf.passes.pixel_loads import load_pixels
from np2tf.passes.simplify import rebuilt


def pack_pixels(program: Program) -> Program:
    if not any(_is_image(value) and value.dtype == BYTE for node in program.body.walk() for value in node.outputs):
        return program
    return rebuilt(program, _Packer)


def _channels(value: Value) -> int:
    return value.shape[-1] if value.ndim > 1 and isinstance(value.shape[-1], int) else 0


def _is_image(value: Value) -> bool:
    return 1 < _channels(value) <= cost.MOST_CHANNELS and cost.elements(value) >= cost.LARGE_ARRAY


def is_shared(value: Value) -> bool:
    """Whether it has one number for all channels of each pixel."""
    return value.ndim > 1 and value.shape[-1] == 1 and value.shape[-2] != 1


def _channel_sources(node: Node) -> dict[int, int] | None:
    """The operands whose last axis is the output's, if it treats each channel alike."""
    if node.regions or len(node.outputs) != 1 or not isinstance(node.primitive, (ops.Elementwise, Moving)):
        return None
    found = node.primitive.axis_sources(node, node.output.ndim - 1)
    is_last = found is not None and all(axis == node.operands[own].ndim - 1 for own, axis in found.items())
    return found if is_last and (node.primitive is not ops.TAKE or list(found or ()) == [0]) else None


def _joined_channels(node: Node) -> bool:
    is_last = node.primitive in (ops.STACK, ops.CONCAT) and node.attrs["axis"] == node.output.ndim - 1
    return is_last and len(node.operands) == _channels(node.output)


def _paints_pixels(node: Node) -> bool:
    return node.primitive is ops.select and is_shared(node.operands[0])


def _turns_pixels(node: Node) -> bool:
    """Whether it mirrors or transposes one image of bytes, which is several times faster on words."""
    is_turn = node.primitive is ops.TRANSPOSE and node.attrs["axes"] == (1, 0, 2)
    is_mirror = node.primitive is ops.REVERSE and node.attrs["axis"] == 1
    return (is_turn or is_mirror) and node.output.dtype == BYTE and node.output.ndim == 3


def _reads_pixels(node: Node) -> bool:
    if node.primitive is not ops.TAKE or len(node.operands) != 2 or node.output.dtype != BYTE:
        return False
    table, index = node.operands
    is_flat = node.attrs["axis"] == node.attrs["batch"] == table.ndim - 2 <= 1 and index.ndim > node.attrs["batch"]
    is_word = is_flat and cost.likely(table.shape[-2]) * _channels(table) >= 4  # however few rows a batch has
    return is_word and table.const is None and cost.elements(table) < 2**30


def _is_buffer(table: Value) -> bool:
    """Whether it is all the pixels of an uneven image's buffer."""
    node = table.made_by(ops.RESHAPE)
    return node is not None and table.ndim == 2 and is_uneven_image(node.operands[0])


def _looks_up_levels(node: Node) -> bool:
    if node.primitive is not ops.TAKE or len(node.operands) != 2 or node.output.dtype != BYTE:
        return False
    table, index = node.operands
    return table.shape == (256,) and index.interval[0] >= 0 and index.interval[1] < 256


class _Packer(FusedCloner):
    """Every value is also copied as it is, and what is left unused is pruned."""

    def __init__(self) -> None:
        super().__init__()
        self._words: dict[Value, Value] = {}  # the packed images
        self._planar: set[Value] = set()  # best computed channel by channel
        self._planes: dict[tuple[Value, int], Value] = {}

    def convert_fused(self, node: Node) -> Sequence[Value]:
        if node.primitive is ops.SWITCH:
            return self._switch(node)
        if node.primitive is ops.LOOP and (packed := _packed_carries(node.regions[0])):
            coding = Coding(lambda old: self._pack(old, _channels(old)), self._decoded)
            return ops.LOOP.recoded(self, node, dict.fromkeys(packed, coding))
        if node.regions or len(node.outputs) != 1:
            return node.primitive.rebuild(self, node)
        value = node.output
        self._words.pop(value, None)
        if (plane := self._one_channel(node)) is not None:
            return [plane]
        if node.primitive is ops.TRANSPOSE and node.attrs["axes"] == (2, 0, 1) and _is_image(node.operands[0]):
            return [ops.stack([self._plane(node.operands[0], k) for k in range(_channels(node.operands[0]))])]
        is_table = node.primitive is ops.RESHAPE and self._word(node.operands[0]) is not None  # its size may not show
        if (is_table or _is_image(value)) and (words := self._packed(node)) is not None:
            return [self._decoded(value, words)]
        return node.primitive.rebuild(self, node)

    def _word(self, old: Value) -> Value | None:
        words = self._words.get(old)
        return words if words is not None and is_visible(words) else None

    def _has_planes(self, old: Value) -> bool:
        return old in self._planar or self._word(old) is not None

    def _one_channel(self, node: Node) -> Value | None:
        if node.primitive not in (ops.TAKE, ops.SLICE) or (x := node.operands[0]).ndim - 1 != node.attrs["axis"]:
            return None
        channel, is_one = node.operands[1], node.output.shape in (x.shape[:-1], (*x.shape[:-1], 1))
        if not is_one or channel.const is None or channel.shape or not self._has_planes(x):
            return None
        return ops.reshape(self._plane(x, int(channel.const)), list(map(self.size, node.output.shape)))

    def _packed(self, node: Node) -> Value | None:
        value, sources = node.output, _channel_sources(node)
        if _reads_pixels(node):
            return self._gathered(node)
        if _looks_up_levels(node) and self._has_planes(node.operands[1]):
            return self._looked_up(node)
        if _turns_pixels(node) and self._word(source := node.operands[0]) is None:
            return self._like(node, [store(self._pack(source, _channels(source)))])
        if isinstance(node.primitive, Moving) and (words := self._word(node.operands[0])) is not None:
            if sources is not None:
                return self._like(node, [words, *map(self.get, node.operands[1:])])
            if node.primitive is not ops.REVERSE:
                return None
        elif not _joined_channels(node) and not (sources is not None and any(map(self._is_by_pixel, node.operands))):
            return None
        self._planar.add(value)
        if value.dtype != BYTE:
            return None
        if node.primitive is ops.select and 0 not in (sources or {}):
            return ops.select(
                self._plane(node.operands[0], 0), *(self._pack(x, _channels(value)) for x in node.operands[1:])
            )
        return store(pack([self._computed(node, channel) for channel in range(_channels(value))]))

    def _is_by_pixel(self, operand: Value) -> bool:
        """Whether it is not laid out as bytes in a row: packed, planar, or shared."""
        return is_shared(operand) or self._has_planes(operand)

    def _gathered(self, node: Node) -> Value:
        (table, index), cut = map(self.get, node.operands), node.operands[0].made_by(ops.SLICE)
        if cut and index.const is None and _channel_sources(cut) and (words := self._word(cut.operands[0])) is not None:
            # A warp's taps read parts of one table. Without the zero, XLA would give each a kernel of its own.
            part = self._like(cut, [store(words), *map(self.get, cut.operands[1:])])
            return ops.take(part, index, **node.attrs) ^ hide(ops.zero(part))
        if (words := self._word(node.operands[0])) is not None:
            return ops.take(store(words), index, **node.attrs)
        if _is_buffer(table) and not index.is_static:  # each pixel is read, and the last has no spare byte after it
            return ops.take(store(self._pack(node.operands[0], _channels(table))), index, **node.attrs)
        index = ops.cast(index, WORD)
        if node.attrs["batch"]:
            rows = ops.cast(ops.iota(table.shape[0]) * table.shape[1], WORD)
            index += ops.along(rows, 0, index.ndim)
        return load_pixels(table, index)

    def _looked_up(self, node: Node) -> Value:
        """A look-up is scalar, and so would be any arithmetic that XLA fused with it."""
        (table, index), channels = node.operands, _channels(node.output)
        levels = self._word(cast.operands[0]) if (cast := index.made_by(ops.CAST)) else None
        if levels is None:
            levels = store(pack([ops.cast(self._plane(index, channel), BYTE) for channel in range(channels)]))
        wide = store(ops.cast(self.get(table), WORD))
        return store(pack([ops.take(wide, ops.cast(plane_of(levels, k), WORD)) for k in range(channels)]))

    def _like(self, node: Node, operands: Sequence[Value]) -> Value:
        """The node on operands that have no axis of channels."""
        shape = [ops.as_value(self.size(size)) for size in node.output.shape[:-1]]
        attrs = {"axes": node.attrs["axes"][:-1]} if node.primitive is ops.TRANSPOSE else node.attrs
        return self.builder.bind(node.primitive, node.primitive.operands_for(operands, shape), attrs)[0]

    def _pack(self, old: Value, channels: int) -> Value:
        if (words := self._word(old)) is not None:
            return words
        return pack([self._plane(old, channel) for channel in range(channels)])

    def _plane(self, old: Value, channel: int) -> Value:
        """One channel of anything that broadcasts against an image."""
        node, new = old.node, self.get(old)
        if not old.shape:
            return new
        channel *= old.shape[-1] != 1
        if (found := self._planes.get((old, channel))) is not None and is_visible(found):
            return found
        is_near = new.scope is self.builder.scope and cost.elements(old) >= cost.LARGE_ARRAY
        if (words := self._word(old)) is not None:
            plane = plane_of(words, channel)
        elif node and is_near and (old in self._planar or (old.dtype != BYTE and _channel_sources(node) is not None)):
            plane = self._computed(node, channel)
        else:
            plane = ops.take(new, channel, axis=new.ndim - 1)
        self._planes[old, channel] = plane
        return plane

    def _computed(self, node: Node, channel: int) -> Value:
        with self.builder.at(node.origin):
            if _joined_channels(node):
                part = node.operands[channel]
                return self.get(part) if node.primitive is ops.STACK else self._plane(part, 0)
            if _channel_sources(node) is None:  # the channels are reversed
                return self._plane(node.operands[0], _channels(node.output) - 1 - channel)
            count = len(node.operands) if isinstance(node.primitive, ops.Elementwise) else 1
            planes = [self._plane(operand, channel) for operand in node.operands[:count]]
            return self._like(node, [*planes, *map(self.get, node.operands[count:])])

    def _switch(self, node: Node) -> list[Value]:
        """An image stays packed if most arms leave it so. Which do is known only once the arms have been built."""
        selector = self.builder.resolve(self.get(node.operands[0]))
        if selector.const is not None:
            return list(node.primitive.rebuild(self, node))
        words: list[list[Value | None]] = []

        def arm(case: int) -> list[Value]:
            results = self.inline(node.regions[case])
            words.append(list(map(self._word, node.regions[case].results)))
            return results

        arms = ops.open_arms(selector, arm, len(node.regions))
        packed = [k for k, column in enumerate(zip(*words)) if 2 * column.count(None) < len(column)]
        for scope, own in zip(arms, words):
            with self.builder.inside(scope):
                for k in packed:
                    found = own[k]
                    scope.region.results[k] = _from_bytes(scope.region.results[k]) if found is None else found
        outputs = enumerate(ops.switch(selector, arms))
        return [self._decoded(node.outputs[k], new) if k in packed else new for k, new in outputs]

    def _decoded(self, old: Value, words: Value) -> Value:
        self._words[old] = words
        return _unpacked(words, _channels(old))


def _packed_carries(body: Region) -> list[int]:
    """The positions of those that are colour images of bytes, if the loop works on channels apart or paints pixels."""
    images = (node for node in body.walk() if len(node.outputs) == 1 and _is_image(node.output))
    if not any(_joined_channels(node) or _paints_pixels(node) for node in images):
        return []
    return [k for k, x in enumerate(body.params[1:]) if x.dtype == BYTE and is_fixed_when_fused(x) and _is_image(x)]


def _from_bytes(image: Value) -> Value:
    return pack([ops.take(store(image), channel, axis=image.ndim - 1) for channel in range(_channels(image))])


def _unpacked(words: Value, channels: int) -> Value:
    """A broadcast shift is five times as fast as a stack."""
    shifts = ops.as_value(8 * np.arange(channels), WORD)
    return ops.cast(ops.reshape(store(words), (*words.shape, 1)) >> shifts, BYTE)
