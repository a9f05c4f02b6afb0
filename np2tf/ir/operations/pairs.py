"""A linear resize of colours that, unless it shrinks the image much, resizes each row that it reads only once.

That saves gathers, and the second pass then runs along whole rows of 16 bits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.core import Value
from np2tf.ir.operations.packing import BYTE, WORD, channel_of, pack, packed
from np2tf.ir.operations.taps import Taps
from np2tf.ir.ops.stores import store

_HALF = np.dtype("uint16")


@dataclass(frozen=True)
class Pairs:
    read: Callable[[Value, Value], Value]  # the image, at some rows and some columns
    across: Taps
    down: Taps
    channels: Value  # of the image, for each of the result's

    def by_few_rows(self, form: Callable[[Value], Value], otherwise: Callable[[], Value]) -> Value:
        """`form` gets the rows that are read, if run time shows that they are hardly more than are made."""
        top, bottom = ops.reduce("min", self.down.index), ops.reduce("max", self.down.index)
        count = self.down.size + cost.SPARE_LINES

        def by_rows() -> Value:
            return form(ops.minimum(top + ops.cast(ops.iota(count), top.dtype), bottom))

        return ops.branch(bottom - top < count, lambda case: [store(by_rows() if case else otherwise())])[0]

    def words_by_rows(self, rows: Value) -> Value:
        """`rows` count up by one until they have passed all that are read."""
        left, right = (self.planes_of(store(self.read(rows, columns))) for columns in _each_tap(self.across))
        planes = (store(ops.cast(self.across.sum_of(pair), _HALF)) for pair in zip(left, right))
        return pack([self._between(lines, rows) for lines in planes])

    def bytes_by_rows(self, rows: Value) -> Value:
        """Likewise, with the channels folded into the rows."""
        sides = (packed(store(self.read(rows, columns))) for columns in _each_tap(self.across))
        levels = [(ops.reshape(words, (*words.shape, 1)) >> ops.cast(8 * self.channels, WORD)) & 255 for words in sides]
        count, *line = levels[0].shape
        lines = ops.reshape(store(ops.cast(self.across.sum_of(levels), _HALF)), (count, ops.product(line)))
        return ops.cast(self._between(lines, rows), BYTE)

    def words_by_pixels(self) -> Value:
        """Each new pixel from its own four."""

        def along(rows: Value) -> list[Value]:
            left, right = (self.planes_of(self.read(rows, columns)) for columns in _each_tap(self.across))
            return list(map(self.across.sum_of, zip(left, right)))

        return pack(list(map(self.down.sum_of, zip(*map(along, _each_tap(self.down))))))

    def planes_of(self, image: Value) -> list[Value]:
        return [channel_of(image, ops.take(self.channels, k)) for k in range(int(cost.likely(self.channels.shape[0])))]

    def _between(self, lines: Value, rows: Value) -> Value:
        """Where each term is the high half of a product, that is one instruction, and their sum cannot pass a byte."""
        rounding, weights, terms = self.down.rounding, store(ops.cast(self.down.weights, _HALF)), []
        for tap, index in enumerate(_each_tap(self.down)):
            line = ops.take(lines, ops.clamped(index - ops.take(rows, 0), rows.shape[0]))
            terms.append(rounding.term(line, ops.along(ops.cast(ops.take(weights, tap), WORD), 0, 2)))
        if rounding.each < 16:
            return rounding.finished(rounding.total(terms))
        return (rounding.total(ops.cast(term, _HALF) for term in terms) + rounding.bias) >> rounding.shift


def _each_tap(taps: Taps) -> list[Value]:
    return [ops.take(taps.index, tap) for tap in (0, 1)]
