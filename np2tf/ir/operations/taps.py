"""What each new element of a resampled axis reads, and how its sum is rounded."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import DType, Size, Value
from np2tf.ir.operations.sampling import saturate, total, weighted
from np2tf.ir.ops.stores import store


@dataclass(frozen=True)
class Rounding:
    """A library's fixed-point arithmetic along one axis: `(sum(product >> each) + bias) >> shift`."""

    each: int = 0
    bias: int = 0
    shift: int = 0
    in_order: bool = False  # floats are rounded after each product and each sum, as written
    stops_at_count: bool = False  # later taps are left out, not weighed by 0, which would make NaN of infinity
    dtype: DType | None = None  # to saturate to. Otherwise the sums keep the dtype of the weights

    def term(self, values: Value, weights: Value) -> Value:
        if self.in_order:
            return ops.cast(values, weights.dtype) * weights
        return weighted(values, weights) >> self.each if self.each else weighted(values, weights)

    def total(self, terms: Iterable[Value]) -> Value:
        return functools.reduce(ops.add, terms) if self.in_order else total(terms)

    def finished(self, sums: Value) -> Value:
        sums = (sums + self.bias) >> self.shift if self.shift else sums
        return sums if self.dtype is None else saturate(sums, self.dtype)


@dataclass(frozen=True)
class Taps:
    """What each new element of one axis reads. Both matrices are [taps, new size], and the indices are in range.

    Only the first `count` taps have any weight. The others are there so that the shape can be a `capacity`.
    """

    axis: int
    index: Value
    weights: Value
    count: Size
    rounding: Rounding = Rounding()
    is_pair: bool = False  # two taps, which read neighbouring bytes or one, and have no negative weight

    @property
    def size(self) -> Size:
        return self.index.shape[1]

    @property
    def fixed_count(self) -> int:
        """How many taps there are, if they are few, of a fixed size, and all count. Else 0."""
        width = self.index.shape[0]
        if not isinstance(width, int) or not isinstance(self.size, int) or width != as_size(self.count):
            return 0
        return width if width <= cost.MOST_UNROLLED_FIXED_TAPS else 0

    @property
    def flat_index(self) -> Value:
        """One tap after another. One gather for all is one kernel, and keeps XLA from reading pixels byte by byte."""
        return ops.reshape(self.index, [ops.product(self.index.shape)])

    def _term(self, values: Value, tap: Size, ndim: int) -> Value:
        return self.rounding.term(values, ops.along(ops.take(self.weights, tap), self.axis, ndim))

    def sum_of(self, read: Sequence[Value]) -> Value:
        """From the elements of each tap."""
        return self.rounding.finished(self.rounding.total(self._term(x, tap, x.ndim) for tap, x in enumerate(read)))

    def parted(self, read: Value) -> list[Value]:
        """The elements of each tap, from those that were read at `flat_index`."""
        return [ops.slice_axis(read, self.axis, tap * self.size, self.size) for tap in range(self.fixed_count)]

    def sums(self, read: Callable[[Value], list[Value]], ndim: int, is_fused: bool = True) -> list[Value]:
        """`read` gives the elements at a vector of positions, as one array or as one for each channel."""

        def terms(tap: Size) -> list[Value]:
            return [self._term(values, tap, ndim) for values in read(ops.take(self.index, tap))]

        def counted(tap: int) -> list[Value]:
            counts = ops.less(tap, self.count) if self.rounding.stops_at_count else True
            return [ops.select(counts, term, 0) for term in terms(tap)]

        def added(trip: Value, so_far: list[Value]) -> tuple[list[Value], list[Value]]:
            return list(map(self.rounding.total, zip(so_far, terms(trip + ahead)))), []

        width, count = self.index.shape[0], as_size(self.count)
        most = cost.MOST_UNROLLED_TAPS if is_fused and count != width else cost.MOST_UNROLLED_FIXED_TAPS
        if isinstance(width, int) and width <= most:
            sums = [self.rounding.total(column) for column in zip(*map(counted, range(width)))]
        else:
            ahead = cost.USUAL_TAPS if is_fused and ops.at_most(cost.USUAL_TAPS, width) else 0
            sums = [self.rounding.total(column) for column in zip(*map(counted, range(ahead)))]
            sums = sums or [ops.broadcast(ops.zero(term), term.shape) for term in terms(0)]
            sums, _ = ops.scan(ops.maximum(count - ahead, 0), sums, added)
        return list(map(self.rounding.finished, sums))

    def at(self, positions: Value) -> Taps:
        """For only these new elements."""
        positions = ops.clamped(positions, self.size)
        index, weights = (ops.take(store(x), positions, axis=1) for x in (self.index, self.weights))
        return replace(self, index=index, weights=weights)

    def stored(self) -> Taps:
        return replace(self, index=store(self.index), weights=store(self.weights))

    def with_room(self, room: Size, width: Size | None = None) -> Taps:
        shape = (self.index.shape[0] if width is None else width, room)
        return replace(self, index=ops.fit(self.index, shape), weights=ops.fit(self.weights, shape))
