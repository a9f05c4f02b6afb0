"""Two ways to find the groups of equal items in an array, for `np.unique`. Both give the groups in order."""

from __future__ import annotations

from np2tf.ruleapi import INT, Value, ops
from np2tf_rules.numpy.sorting import ordered_by, ordered_by_rows

_BINS = 256
_FAR = 2**62  # a difference of numbers within this cannot wrap
_WORTH_COUNTING = 2048  # elements


def run_starts(ordered: Value, equal_nan: bool) -> Value:
    """Which items along the first axis differ from the one before."""
    index = ops.iota(ordered.shape[0])
    previous = ops.take(ordered, ops.clamped(index - 1, ordered.shape[0]))
    same = ops.equal(ordered, previous)
    if equal_nan and ordered.dtype.kind in "fc":
        same |= ops.not_equal(ordered, ordered) & ops.not_equal(previous, previous)
    return ops.bitwise_or(ops.equal(index, 0), ~ops.reduce("all", same, range(1, same.ndim)))


class Sorted:
    """For any items."""

    def __init__(self, x: Value, axis: int, equal_nan: bool) -> None:
        self.x, self.axis, items = x, axis, ops.move_axis(x, axis, 0)
        if x.ndim == 1:
            self.order = ordered_by([x])
        else:
            columns = ops.transpose(ops.reshape(items, [items.shape[0], ops.product(items.shape[1:])]), [1, 0])
            self.order = ordered_by_rows(ops.reverse(columns, 0))
        self.starts = run_starts(ops.take(items, self.order), equal_nan and x.ndim == 1)
        self.places = ops.nonzero(self.starts)

    def values(self) -> Value:
        return ops.take(self.x, self.firsts(), axis=self.axis)

    def firsts(self) -> Value:
        return ops.take(self.order, self.places)

    def inverse(self) -> Value:
        groups = ops.cumulative("sum", ops.cast(self.starts, INT), 0) - 1
        return ops.scatter(groups, [self.order], groups)

    def counts(self) -> Value:
        ends = ops.concat([self.places, ops.reshape(ops.as_value(self.x.shape[self.axis]), [1])])
        return ops.slice_axis(ends, 0, 1, self.places.shape[0]) - self.places


def is_worth_counting(x: Value) -> bool:
    """Whether it may well be a mask of classes, or an image of bytes."""
    is_large = ops.as_value(ops.product(x.shape)).interval[1] >= _WORTH_COUNTING and (x.is_static or x.ndim > 1)
    return is_large and x.const is None and x.dtype.kind in "biu" and x.dtype.name != "uint64"


def counting_range(x: Value) -> tuple[Value, Value]:
    """The number that the first bin would count, and whether every element of the vector then has a bin."""
    low, high = x.interval
    if high - low < _BINS:
        return ops.as_value(int(low), INT), ops.as_value(True)
    least, most = (ops.cast(ops.reduce(operation, x), INT) for operation in ("min", "max"))
    return least, (least > -_FAR) & (most < _FAR) & (least <= most) & (most - least < _BINS)


class Counted:
    """For a vector of whole numbers that lie close together."""

    def __init__(self, x: Value, low: Value) -> None:
        self.x, self.low = x, low
        self.bins = ops.clamped(ops.cast(x, INT) - low, _BINS)
        self.totals = ops.scatter(ops.broadcast(ops.as_value(0), [_BINS]), [self.bins], ops.as_value(1), "add")
        self.used = ops.nonzero(self.totals > 0)

    def values(self) -> Value:
        return ops.cast(self.used + self.low, self.x.dtype)

    def firsts(self) -> Value:
        size = self.x.shape[0]
        firsts = ops.scatter(ops.broadcast(ops.as_value(size), [_BINS]), [self.bins], ops.iota(size), "min")
        return ops.take(firsts, self.used)

    def inverse(self) -> Value:
        return ops.take(ops.cumulative("sum", ops.cast(self.totals > 0, INT), 0) - 1, self.bins)

    def counts(self) -> Value:
        return ops.take(self.totals, self.used)
