"""A linear resize of colours that, unless it shrinks the image, resizes each row that it reads only once.

That halves the gathers, which are most of the time. Whether it shrinks is decided at run time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.core import Value
from np2tf.ir.operations.packing import channel_of, pack
from np2tf.ir.operations.taps import Taps
from np2tf.ir.ops.stores import store

_Reader = Callable[[Value, Value], Value]  # of an image, at some rows and some columns


def from_pairs(
    read: _Reader, across: Taps, down: Taps, channels: Value, direct: Callable[[], Value] | None = None
) -> Value:
    """As packed pixels, with these of the image's channels. `direct` is a better way to shrink it, if there is one."""
    top, bottom, count = ops.reduce("min", down.index), ops.reduce("max", down.index), down.size + cost.SPARE_LINES

    def planes_of(image: Value) -> list[Value]:
        return [channel_of(image, ops.take(channels, k)) for k in range(int(cost.likely(channels.shape[0])))]

    def along(rows: Value, keep: Callable[[Value], Value]) -> list[Value]:
        left, right = (planes_of(keep(read(rows, columns))) for columns in _each_tap(across))
        return [keep(across.sum_of(pair)) for pair in zip(left, right)]

    def between(upper: Sequence[Value], lower: Sequence[Value]) -> list[Value]:
        return [down.sum_of(pair) for pair in zip(upper, lower)]

    def by_pixels() -> list[Value]:
        return planes_of(direct()) if direct else between(*(along(rows, lambda x: x) for rows in _each_tap(down)))

    def by_rows() -> list[Value]:
        planes = along(ops.minimum(top + ops.cast(ops.iota(count), top.dtype), bottom), store)
        return between(*([ops.take(x, ops.clamped(rows - top, count)) for x in planes] for rows in _each_tap(down)))

    return ops.branch(bottom - top < count, lambda case: [store(pack(by_rows() if case else by_pixels()))])[0]


def _each_tap(taps: Taps) -> list[Value]:
    return [ops.take(taps.index, tap) for tap in (0, 1)]
