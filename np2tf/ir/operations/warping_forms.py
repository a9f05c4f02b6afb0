"""The forms of a warp: tap by tap, from a frame, or from one position for a block of four pixels."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.core import SINGLE, DType, Size, Value
from np2tf.ir.operations.gathering import POSITION, bytes_before, take_beyond
from np2tf.ir.operations.placement import Placement, Side
from np2tf.ir.operations.sampling import Border, Interpolation, inside_index, saturate, tap_weights, total, weighted_sum
from np2tf.ir.ops.stores import store
from np2tf.ir.reapplying import reapplied

REACHES = {Interpolation.NEAREST: 0, Interpolation.LINEAR: 1, Interpolation.CUBIC: 2, Interpolation.LANCZOS: 4}
_FAR = 2.0**24  # coordinates past this are as good as infinite
_Place = tuple[Value, Value]  # an index in range, and whether the point is inside the image


@dataclass(frozen=True)
class _Line:
    """The taps of each point along one axis."""

    floor: Value  # their offsets count from this
    share: Value  # how far past its pixel the point is
    is_backwards: Value | None = None  # for two taps: that pixel is the second, as the border mirrors the image


class Warping:
    def __init__(
        self,
        take: Callable[[Value, Value], Value],
        operands: Sequence[Value],
        placement: Placement,
        interpolation: Interpolation,
        border: Border,
        working: DType,
        truncates: bool,
        by_differences: bool,
    ) -> None:
        (x, columns, rows, fill), whole = operands, placement.whole
        self.sides = [placement.across, placement.down]
        self.whole, self.image, channels = whole, x, x.shape[2]
        self.table, self.fill, self.take = ops.reshape(whole, (ops.product(whole.shape[:2]), channels)), fill, take
        self.stride = ops.cast(ops.as_value(whole.shape[1]), POSITION)
        self.interpolation, self.border, self.working = interpolation, border, working
        self.points, self.truncates, self.by_differences = [columns, rows], truncates, by_differences
        self._unreflected, self._mirror = self.points, border
        is_short = interpolation in (Interpolation.NEAREST, Interpolation.LINEAR)
        if border in (Border.REFLECT, Border.MIRROR) and is_short:
            self.points = [self._reflected(at, side.size) for at, side in zip(self.points, self.sides)]
            self.border = Border.NEAREST

    def _reflected(self, at: Value, size: Size) -> Value:
        """Into the image. One step on a coordinate is much less work than a remainder for each tap."""
        distance = ops.absolute(self._past_mirror(at, size))
        return distance if self._mirror is Border.MIRROR else distance - 0.5

    def _past_mirror(self, at: Value, size: Size) -> Value:
        """From the nearest copy of the image's first edge."""
        period = ops.cast(ops.maximum(2 * size - 2 * (self._mirror is Border.MIRROR), 1), at.dtype)
        at = at if self._mirror is Border.MIRROR else at + 0.5
        return at - ops.weigh(ops.rint(at * (1 / period)), period)

    def _line(self, axis: int) -> _Line:
        """A reflected point that lands on a pixel would have its other neighbour, and so spread another's NaN.

        Putting the taps in order costs nothing for one channel, and a tenth more time for several.
        """
        may_have_gaps = self.image.shape[2] == 1 and not np.isfinite(self.image.interval).all()
        is_turned = may_have_gaps and self._mirror is not self.border
        at = (self._unreflected if is_turned else self.points)[axis]
        floor = ops.floor(at)
        share = ops.cast(at - floor, self.working)
        if not is_turned:
            return _Line(floor, share)
        middle = self._past_mirror(floor + 0.5, self.sides[axis].size)
        return _Line(ops.absolute(middle) - (0.5 if self._mirror is Border.MIRROR else 1), share, middle < 0)

    def _blend(self, line: _Line) -> tuple[list[int], Callable[[Iterable[Value]], Value]]:
        """The offsets of its taps, and what makes one pixel of theirs."""
        share = ops.reshape(line.share, (*line.share.shape, 1))
        weights = {k: ops.reshape(w, share.shape) for k, w in tap_weights(line.share, self.interpolation).items()}

        def blended(taps: Iterable[Value]) -> Value:
            if line.is_backwards is not None:
                (first, second), is_backwards = taps, ops.reshape(line.is_backwards, share.shape)
                taps = ops.select(is_backwards, second, first), ops.select(is_backwards, first, second)
            if not self.by_differences:
                return weighted_sum(zip(taps, weights.values()))
            start, end = taps
            return ops.accumulate(start, ops.weigh(end - start, share))

        return list(weights), blended

    def with_far_border(self, result: Value) -> Value:
        """Where all taps are outside, an infinite border is copied. A sum of it could be NaN."""
        reach, ends = REACHES[self.interpolation], self.fill.interval if self.fill.const is None else self.fill.const
        if self.border is not Border.CONSTANT or not reach or not np.isinf(ends).any():
            return result
        across, down = (
            (at < -reach) | (at >= ops.cast(ops.as_value(side.size + (reach - 1)), at.dtype))
            for at, side in zip(self.points, self.sides)
        )
        return ops.select(ops.reshape(across | down, (*across.shape, 1)), self.fill, result)

    def _place(self, index: Value, side: Side) -> _Place:
        inside = inside_index(index, side.size, self.border)
        return side.position(inside), ops.equal(inside, index)

    def _read(self, column: _Place, row: _Place) -> Value:
        return self._bordered(self.take(self.table, row[0] * self.stride + column[0]), column, row)

    def _read_all(self, columns: Sequence[_Place], rows: Sequence[_Place]) -> list[list[Value]]:
        """In one gather. With so many in a kernel, XLA would read their pixels byte by byte."""
        across, down = (ops.stack([index for index, _ in places]) for places in (columns, rows))
        down = ops.reshape(down, (len(rows), 1, *down.shape[1:])) * self.stride
        pixels = store(self.take(self.table, store(down) + store(across)))
        lines = [ops.take(pixels, j) for j in range(len(rows))]
        return [
            [self._bordered(ops.take(line, k), column, row) for k, column in enumerate(columns)]
            for line, row in zip(lines, rows)
        ]

    def _bordered(self, pixels: Value, column: _Place, row: _Place) -> Value:
        if self.border is not Border.CONSTANT:
            return pixels
        inside = row[1] & column[1]
        return ops.select(ops.reshape(inside, (*inside.shape, 1)), pixels, self.fill)

    def _taps(self, axis: int) -> tuple[list[_Place], Callable[[Iterable[Value]], Value]]:
        line = self._line(axis)
        offsets, blended = self._blend(line)
        return [self._place(_whole(line.floor) + k, self.sides[axis]) for k in offsets], blended

    def by_taps(self, at_once: bool = False) -> Value:
        if self.interpolation is Interpolation.NEAREST:
            return self._read(*map(self._place, map(_whole, self.points), self.sides))
        (columns, across), (rows, down) = map(self._taps, (0, 1))
        read = ([self._read(column, row) for column in columns] for row in rows)
        lines = [across(line) for line in (self._read_all(columns, rows) if at_once else read)]
        return saturate(down(lines), self.table.dtype)

    def suits_a_frame(self) -> bool:
        """Whether it reads so much of an image of floats that copying that into a frame pays."""
        x, is_short = self.image, self.interpolation in (Interpolation.LINEAR, Interpolation.CUBIC)
        is_read = math.prod(map(cost.likely, x.shape[:2])) <= cost.WORTH_A_FRAME * cost.elements(self.points[0])
        is_plain = is_short and self.border in (Border.CONSTANT, Border.NEAREST) and x.dtype.kind == "f"
        return is_plain and x.is_static and 0 not in x.shape and is_read

    def by_framed_taps(self) -> Value:
        """The same sums as `by_taps`. With the border in memory, one position serves all taps, without masks."""
        lines = list(map(self._line, (0, 1)))
        (offsets, across), (_, down) = map(self._blend, lines)
        taps, least = len(offsets), min(offsets)  # a point that is far outside has all its taps in the frame
        framed = _framed(self.image, taps, self.fill if self.border is Border.CONSTANT else None)
        height, width, channels = (int(cost.likely(size)) for size in framed.shape)
        left, top = (
            ops.cast(ops.confine(own.floor, -taps - least, size - 2 * taps - least), POSITION) + (taps + least)
            for own, size in zip(lines, (width, height))
        )
        table, corner = ops.reshape(framed, (height * width, channels)), store(top * width + left)

        def line(row: int) -> Value:
            last = (taps - 1) * (width + 1)
            return across(take_beyond(table, corner, row * width + k, last) for k in range(taps))

        return saturate(down(map(line, range(taps))), table.dtype)

    def by_signed_positions(self) -> Value:
        """Nearest pixels. A position of -1 stands for the border, so the coordinates are worked out only once."""
        (column, is_across), (row, is_down) = map(self._place, map(_near, self.points, self.sides), self.sides)
        at = store(ops.select(is_across & is_down, row * self.stride + column, -1))
        return ops.select(ops.reshape(at >= 0, (*at.shape, 1)), self.take(self.table, ops.maximum(at, 0)), self.fill)

    def _pair(self, at: Value, side: Side) -> tuple[Value, Value, list[Value]]:
        """Two neighbours inside the image: the first in memory, the step to the other, and their weights."""
        size = side.size
        last = ops.cast(ops.as_value(size - 1), at.dtype)
        at = ops.confine(at, -2, _FAR / 8)
        at = at if self.border is Border.CONSTANT else ops.clip(at, 0, last)
        first = ops.floor(ops.clip(at, 0, ops.maximum(last - 1, 0)))
        offset, step = ops.cast(at - first, self.working), ops.cast(ops.minimum(size - 1, 1), POSITION)
        weights, gaps = [1 - offset, offset], [offset, offset - 1]
        if side.is_flipped is not False:  # the weights change places, and not the pixels
            flag = side.flag(self.working) * ops.cast(step, self.working)
            gaps = [offset - flag, offset - (1 - flag)]
            weights = list(map(ops.absolute, gaps[::-1]))
        if self.border is Border.CONSTANT:
            weights = [ops.maximum(1 - ops.absolute(gap), 0) for gap in gaps]
            weights[1] = ops.select(step > 0, weights[1], 0)
        return side.position(ops.cast(first, POSITION), step), step, [ops.reshape(w, (*w.shape, 1)) for w in weights]

    def _beyond(self, table: Value, corner: Value, offset: Value, most: Value) -> Value:
        """Where the sizes are known, each tap reads a part of the table, so that all share their arithmetic."""
        if offset.const is None or most.const is None or not table.is_static:
            return self.take(table, corner + offset)
        return take_beyond(table, corner, int(offset.const), int(most.const))

    def from_bytes(self) -> Value | None:
        """Floats that are a little arithmetic on bytes are never made: each tap reads a packed pixel, and does that."""
        source = bytes_before(self.whole)
        are_finite = np.isfinite([*self.whole.interval, *self.fill.interval]).all()  # as `by_blocks` weighs by 0
        if source is None or self.whole.dtype.kind != "f" or not are_finite or self.points[0].ndim < 2:
            return None
        table = ops.reshape(source, self.table.shape)

        def read(*place: Value) -> Value:
            pixels = store(self._beyond(table, *place))
            found = reapplied(self.whole, lambda x: pixels if x is source else None if x.shape == source.shape else x)
            assert found is not None
            return found

        result, last = self.by_blocks(read), self.points[0].ndim
        return ops.stack([store(ops.take(result, k, axis=last)) for k in range(int(cost.likely(table.shape[1])))], last)

    def by_blocks(self, read: Callable[[Value, Value, Value], Value] | None = None) -> Value:
        """One position serves all four taps, as the border is in their weights. A weight of 0 would spread NaN."""
        (left, right, across), (top, below, down) = map(self._pair, self.points, self.sides)
        corner = store(top * self.stride + left)
        offsets = [[row + column for column in (0, right)] for row in (ops.zero(below), below * self.stride)]
        read = read or functools.partial(self._beyond, self.table)
        pixels = [[read(corner, offset, offsets[1][1]) for offset in line] for line in offsets]
        if self.truncates:
            upper, lower = (_between(ops.cast(a, POSITION), ops.cast(b, POSITION), across[1]) for a, b in pixels)
            # On the last row, `upper + (lower - upper)` could round up to the next level.
            level = ops.select(down[1] < 1, _between(upper, lower, down[1]), lower)
            return ops.cast(ops.confine(level, 0, 255), self.table.dtype)
        terms = list(zip((weighted_sum(zip(line, across)) for line in pixels), down))
        if self.border is Border.CONSTANT and ops.uniform_constant(self.fill) != 0:
            terms.append((self.fill, 1 - ops.weigh(total(across), total(down))))
        return saturate(weighted_sum(terms), self.table.dtype)


def _framed(x: Value, margin: int, fill: Value | None) -> Value:
    """With a frame of this pixel, or else of its own edges. Rows are joined, as a last axis of 3 does not vectorise."""
    height, width, channels = (int(cost.likely(size)) for size in x.shape)
    rows = ops.reshape(store(x), (height, width * channels))
    for axis, step in ((1, channels), (0, 1)):
        if fill is None:
            first, last = (ops.slice_axis(rows, axis, start, step) for start in (0, rows.shape[axis] - step))
        else:
            count, length = (height, 1) if axis else (1, width + 2 * margin)
            first = last = ops.reshape(ops.broadcast(fill, (count, length, channels)), (count, length * channels))
        rows = store(ops.concat([*[first] * margin, rows, *[last] * margin], axis))
    return ops.reshape(rows, (height + 2 * margin, width + 2 * margin, channels))


def _between(start: Value, end: Value, fraction: Value) -> Value:
    return ops.cast(start, fraction.dtype) + ops.cast(end - start, fraction.dtype) * fraction


def _whole(at: Value) -> Value:
    """NaN counts as far outside."""
    return ops.cast(ops.confine(at, -_FAR, _FAR), POSITION)


def _near(at: Value, side: Side) -> Value:
    """A whole number, or any that is outside the image if it is. In small bounds, XLA has a quicker cast."""
    if not isinstance(side.size, int) or side.size >= _FAR / 8:
        return _whole(at)
    return ops.cast(ops.floor(ops.confine(ops.cast(at, SINGLE), -1, side.size)), POSITION)
