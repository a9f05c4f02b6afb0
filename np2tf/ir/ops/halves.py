"""Sees that `d // 2 + (d + 1) // 2` is `d`, however it is spelled, so that what is centred has a fixed size."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import FLOAT, INT, Value
from np2tf.ir.linear import Linear, linear

_LARGEST = 2**44  # float64 then still tells a hundredth
_CLEAR = 0.05  # of a tie or a whole number


class _Half(NamedTuple):
    of: Linear
    ties_to_even: bool = False  # else it is rounded down


def without_halves(form: Linear) -> Linear | None:
    """The same sum, if two halves in it, or a half and its remainder, cancel or make a whole."""
    if len(form.terms) < 2:
        return None
    halves = [(atom, factor, half) for atom, factor in form.terms if (half := _half(atom)) is not None]
    for (a, factor, first), (b, other, second) in itertools.combinations(halves, 2):
        if abs(factor) == abs(other) and (whole := _joined(first, second, factor // other)) is not None:
            return form.plus(linear(a), -factor).plus(linear(b), -other).plus(whole, factor)
    for (a, factor, half), (b, other) in itertools.product(halves, form.terms):
        node = b.made_by(ops.remainder)
        if node and half == _halved(*node.operands) and factor == 2 * other:
            return form.plus(linear(a), -factor).plus(linear(b), -other).plus(half.of, other)
    return None


def half_bounds(x: Value, upper: bool) -> list[Linear]:
    """From what this branch knows of the number that was halved."""
    if (half := _half(x)) is None or abs(least := current().interval(half.of)[0]) > _LARGEST:
        return []
    lost = int(least) // 2 if half.ties_to_even else (int(least) + 1) // 2  # it only grows with the number
    return [half.of.shifted(-lost) if upper else linear(int(least) // 2)]


def _joined(first: _Half, second: _Half, sign: int) -> Linear | None:
    """The first, plus or minus the second."""
    gap, total = first.of.plus(second.of, -1), first.of.plus(second.of)
    if first.ties_to_even or second.ties_to_even:
        is_shifted = sign < 0 and first.ties_to_even == second.ties_to_even and not gap.terms and gap.constant % 4 == 0
        return linear(gap.constant // 2) if is_shifted else None
    if sign < 0:
        return linear(gap.constant // 2) if not gap.terms and gap.constant % 2 == 0 else None
    if not gap.terms and gap.constant % 2:
        return second.of.shifted(gap.constant // 2)
    return linear(total.constant // 2) if not total.terms and total.constant % 2 else None


def _halved(x: Value, divisor: Value) -> _Half | None:
    return _Half(linear(x)) if ops.uniform_constant(divisor) == 2 and _is_small(linear(x)) else None


def _is_small(form: Linear) -> bool:
    return max(map(abs, current().interval(form))) < _LARGEST


def _half(x: Value) -> _Half | None:
    if x.shape or x.dtype != INT:
        return None
    if node := x.made_by(ops.floor_divide):
        return _halved(*node.operands)
    if (cast := x.made_by(ops.CAST)) is None or (number := cast.operands[0]).dtype != FLOAT:
        return None
    rounding = number.made_by(ops.floor) or number.made_by(ops.ceil) or number.made_by(ops.rint)
    if (found := _doubled(rounding.operands[0] if rounding else number)) is None:
        return None
    twice, has_fraction = found
    if rounding is None:
        return _Half(twice) if ops.at_most(0, twice) else None
    if rounding.primitive is ops.rint:
        return _Half(twice.shifted(1)) if has_fraction else _Half(twice, ties_to_even=True)
    return _Half(twice if rounding.primitive is ops.floor else twice.shifted(1 + has_fraction))


def _doubled(x: Value) -> tuple[Linear, bool] | None:
    """The whole part of twice a float, and whether a fraction is left, as in `round(d / 2 - 0.1)`."""
    if (twice := _times(x, 2)) is not None:
        return twice, False
    node = x.made_by(ops.add) or x.made_by(ops.subtract)
    if node is None or node.operands[1].const is None or (twice := _times(node.operands[0], 2)) is None:
        return None
    nudge = 2 * float(node.operands[1].const) * (1 if node.primitive is ops.add else -1)
    return (twice.shifted(math.floor(nudge)), True) if abs(nudge) < 2 and _CLEAR < nudge % 1 < 1 - _CLEAR else None


def _times(x: Value, factor: int) -> Linear | None:
    """So many times a float, if that is a whole number and nothing in it was rounded."""
    node = x.node
    if x.const is not None:
        number = float(x.const) * factor
        return linear(int(number)) if number.is_integer() and abs(number) < _LARGEST else None
    if node is None:
        return None
    if node.primitive is ops.CAST and node.operands[0].dtype == INT:
        return linear(node.operands[0]).times(factor) if _is_small(linear(node.operands[0])) else None
    if node.primitive in (ops.add, ops.subtract):
        first, second = (_times(operand, factor) for operand in node.operands)
        return None if first is None or second is None else first.plus(second, 1 if node.primitive is ops.add else -1)
    if node.primitive is ops.divide and factor == ops.uniform_constant(node.operands[1]) == 2:
        return _times(node.operands[0], 1)
    pairs = (node.operands, node.operands[::-1]) if node.primitive is ops.multiply and factor == 2 else ()
    return next((_times(own, 1) for own, other in pairs if ops.uniform_constant(other) == 0.5), None)
