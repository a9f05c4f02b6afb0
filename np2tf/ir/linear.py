"""Integer values as sums of multiples of other values, so that `(top + 224) - top` is seen to be 224."""

from __future__ import annotations

from typing import NamedTuple

from np2tf.ir.core import Value


class Linear(NamedTuple):
    terms: tuple[tuple[Value, int], ...]  # oldest value first
    constant: int

    def plus(self, other: Linear, times: int = 1) -> Linear:
        if not other.terms:
            return self.shifted(other.constant * times)
        terms = dict(self.terms)
        for atom, factor in other.terms:
            terms[atom] = terms.get(atom, 0) + factor * times
        kept = sorted((term for term in terms.items() if term[1]), key=lambda term: term[0].id)
        return Linear(tuple(kept), self.constant + other.constant * times)

    def times(self, factor: int) -> Linear:
        return Linear(tuple((atom, own * factor) for atom, own in self.terms if factor), self.constant * factor)

    def shifted(self, offset: int) -> Linear:
        return Linear(self.terms, self.constant + offset)


ZERO = Linear((), 0)


def linear(value: int | Value | Linear) -> Linear:
    if isinstance(value, Linear):
        return value
    if not isinstance(value, Value):
        return Linear((), int(value))
    if value.const is not None and not value.shape:
        return Linear((), int(value.const))
    return value.linear or Linear(((value, 1),), 0)


def difference(left: int | Value | Linear, right: int | Value | Linear) -> Linear:
    return linear(left).plus(linear(right), -1)
