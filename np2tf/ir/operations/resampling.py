"""Resampling along axes: each new element is a weighted sum of a few old ones. Every library's resize is one."""

from __future__ import annotations

import functools
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

from np2tf.ir import ops
from np2tf.ir.batcher import Batcher
from np2tf.ir.builder import as_size, bind
from np2tf.ir.core import Node, Value
from np2tf.ir.operations import resampling_forms as forms
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.capacity import rooms_for
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.taps import Rounding, Taps
from np2tf.ir.operations.views import cut_before_flips
from np2tf.ir.ops.stores import store
from np2tf.ir.ordering import extremes
from np2tf.ir.primitive import AxisSources, Type

_Passes = tuple[tuple[int, Rounding, bool], ...]


def _taps(operands: Sequence[Value], passes: _Passes) -> list[Taps]:
    groups = zip(passes, operands[::3], operands[1::3], operands[2::3])
    return [Taps(own[0], index, weights, count, *own[1:]) for own, index, weights, count in groups]


class Resample(Operation):
    """Operands: the array, and the index, weights and count of each of its `passes`, which are on different axes.

    The last operand says whether they run in the opposite order.
    """

    name, cost = "resample", 12

    def infer(self, x: Value, *operands: Value, passes: _Passes) -> list[Type]:
        shape, all_taps = list(x.shape), _taps(operands, passes)
        for taps in all_taps:
            shape[taps.axis] = taps.size
        return [(all_taps[-1].rounding.dtype or all_taps[-1].weights.dtype, shape)]

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        axes = [own for own, *_ in node.attrs["passes"]]
        return {3 * axes.index(axis) + 1: 1, 3 * axes.index(axis) + 2: 1} if axis in axes else {0: axis}

    def on_what_it_reads(self, x: Value, *operands: Value, passes: _Passes, axes: Container[int]) -> Value:
        """After a crop along these axes: from a crop of the source, which can then move on into a decoder."""
        all_taps, is_even, axes = _taps(operands, passes), x.is_static, () if _may_be_resized(x) else axes
        for place, taps in enumerate(all_taps):
            reads_lines = not is_even or (x.dtype == taps.rounding.dtype == BYTE and not taps.fixed_count)
            if reads_lines and taps.axis in axes and isinstance(taps.size, int) and 0 not in taps.index.shape:
                size, index = x.shape[taps.axis], ops.cast(taps.index)
                least, most = extremes(index)
                first = ops.clip(least, 0, size)
                count = ops.clip(most + 1, first, size) - first
                x = cut_before_flips(x, taps.axis, first, count)
                all_taps[place] = replace(taps, index=ops.clamped(index - first, count))
        return resample(x, *all_taps, swapped=operands[-1])

    def reads_through_flips(self, node: Node) -> bool:
        return node.operands[0].dtype == BYTE and sorted(axis for axis, *_ in node.attrs["passes"]) == [0, 1]

    def takes_stacks(self, node: Node) -> bool:
        return node.output.ndim == 3 and all(is_pair for *_, is_pair in node.attrs["passes"])

    def taps_of(self, node: Node) -> list[Taps]:
        return _taps(node.operands[1:], node.attrs["passes"])

    def reads_pairs(self, node: Node) -> bool:
        """Whether it has two taps along each axis of an image, in a fixed order."""
        all_taps = self.taps_of(node)
        is_plain = ops.uniform_constant(node.operands[-1]) == 0 and sorted(taps.axis for taps in all_taps) == [0, 1]
        return is_plain and all(taps.index.shape[0] == as_size(taps.count) == 2 for taps in all_taps)

    def from_picks(self, x: Value, *operands: Value, passes: _Passes) -> Value:
        """If it `reads_pairs`: the same from one pick along each axis."""
        first, second = _taps(operands, passes)
        for taps in (first, second):
            x = ops.take(x, taps.flat_index, axis=taps.axis)
        return forms.from_all_taps(x, first, second)

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        """Frames that share their taps stay one operation."""
        x, *others = node.operands
        if not self.takes_stacks(node) or batcher.is_ragged(x) or any(map(batcher.mapped, others)):
            return super().batch(batcher, node)
        passes = tuple((axis + 1, *rest) for axis, *rest in node.attrs["passes"])
        return [bind(self, batcher.lifted(x), *map(batcher.get, others), passes=passes)]

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        all_taps = _taps(operands[1:], attrs["passes"])
        return ops.branch(
            operands[-1], lambda case: [functools.reduce(_one_pass, all_taps[:: 1 - 2 * case], operands[0])]
        )[0]

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        """The source's crop and size go into the taps, and a result of unknown size is cut from a larger one."""
        x, wanted, swapped = operands[0], _taps(operands[1:], attrs["passes"]), operands[-1]
        if sorted(x.ndim - taps.axis for taps in wanted) != [2, 3] or x.shape[-1] not in (1, 2, 3, 4):
            return self.reference(*operands, **attrs)
        x, wanted = _without_zeros(x, wanted)
        sizes = [taps.size for taps in wanted]
        both = list(map(Taps.with_room, wanted, rooms_for(sizes)))
        if ops.uniform_constant(swapped) == 0 and forms.suits_tiles(x, sizes, *both):
            result = forms.in_tiles(x, sizes, *both)
        elif swapped.const is None and both[0].rounding == both[1].rounding and forms.suits_words(x, *both):
            result = forms.through_words(x, both[0], both[1], swapped)
        else:
            (result,) = ops.branch(swapped, lambda case: [forms.in_order(x, both[case], both[1 - case])])
        result = store(result) if result.dtype == BYTE else result  # so that it is computed as packed pixels
        for taps in wanted:
            result = ops.slice_axis(result, taps.axis, 0, taps.size)
        return result

    def lowered_in_rows(self, *operands: Value, **attrs: Any) -> Value:
        both, is_in_order = _taps(operands[1:], attrs["passes"]), ops.uniform_constant(operands[-1]) == 0
        found = forms.in_rows(operands[0], *both) if is_in_order and len(both) == 2 else None
        return self.lowered(*operands, **attrs) if found is None else found


def _may_be_resized(x: Value) -> bool:
    """Whether a branch resizes it to an uneven size. With a drawn crop in that, XLA would meet many more shapes."""
    switch = x.made_by(ops.SWITCH)
    return switch is not None and not x.is_static and any(node.primitive is RESAMPLE for node in switch.walk())


def _without_zeros(x: Value, all_taps: list[Taps]) -> tuple[Value, list[Taps]]:
    """Taps that read a border of zeros get no weight instead, so the border is never made."""
    sized = x.made_by(ops.WITH_SHAPE)
    padding = (sized.operands[0] if sized else x).made_by(ops.PAD)
    if padding is None or x.dtype != BYTE or ops.uniform_constant(padding.operands[1]) != 0:
        return x, all_taps
    inner, _, *widths = padding.operands
    others = set(range(x.ndim)) - {taps.axis for taps in all_taps}
    is_exact = all(taps.weights.dtype.kind == "i" and not taps.is_pair for taps in all_taps)
    if not is_exact or 0 in inner.shape or not all(ops.PAD.axis_sources(padding, axis) for axis in others):
        return x, all_taps

    def moved(taps: Taps) -> Taps:
        index, size = ops.cast(taps.index) - widths[2 * taps.axis], inner.shape[taps.axis]
        weights = ops.select((index >= 0) & (index < size), taps.weights, 0)
        return replace(taps, index=ops.clamped(index, size), weights=weights)

    return inner, list(map(moved, all_taps))


def _one_pass(x: Value, taps: Taps) -> Value:
    return taps.sums(lambda index: [ops.take(x, index, axis=taps.axis)], x.ndim, is_fused=False)[0]


RESAMPLE = Resample()


def resample(x: Value, *passes: Taps, swapped: Value | bool = False) -> Value:
    """One axis after another, in this order, or in the opposite one if `swapped`, which may be a run-time value."""
    operands = [operand for taps in passes for operand in (taps.index, taps.weights, ops.as_value(taps.count))]
    attributes = tuple((taps.axis, taps.rounding, taps.is_pair) for taps in passes)
    return bind(RESAMPLE, x, *operands, ops.as_value(swapped), passes=attributes)
