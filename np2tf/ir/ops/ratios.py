"""Bounds on a size that was scaled by another.

`round(w * 256 / min(h, w))` is at least 256, so a centre crop fits. With `max` it is at most that, as in a letterbox.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import FLOAT, INT, Interval, Node, Value
from np2tf.ir.linear import difference
from np2tf.ir.ops.conditions import consequences, least_where, whole_source
from np2tf.ir.primitive import Primitive

_Known = tuple[tuple[Value, bool], ...]  # the outcomes of comparisons
_Factors = Sequence[tuple[Value, int]]  # each with its exponent, 1 or -1

_EXACT = 2.0**53  # float64 holds every whole number up to here
_ROUNDED = 1 - 2.0**-40  # is more than a few roundings take away
_LARGEST = 2.0**30  # of what a size is scaled by, so that the result fits an integer
_MOST_FACTORS, _MOST_BRANCHES = 6, 2


def narrowed_if_scaled(x: Value, interval: Interval | None) -> Interval | None:
    if x.dtype != INT:
        return interval
    low, high = least_scaled(x), _most_scaled(x)
    if low < 1 and high == math.inf:
        return interval
    least, most = interval or x.interval
    return least if low < 1 else max(least, int(low)), most if high == math.inf else min(most, int(high))


def restored_size(x: Value) -> int | None:
    """The number that `round(n * (64 / n))` always is, as in a zoom to a given shape."""
    rounding = x.made_by(ops.rint) if x.dtype == FLOAT and not x.shape else None
    factors = list(_factors(rounding.operands[0], 1)) if rounding else []
    sizes = [(own, exponent) for own, exponent in factors if own.const is None]
    if len(sizes) != 2 or sizes[0] != (sizes[1][0], -sizes[1][1]) or len(factors) > _MOST_FACTORS:
        return None
    product = _least([factor for factor in factors if factor[0].const is not None])
    is_whole = product >= 1 and abs(product - round(product)) < 0.25
    return round(product) if is_whole and sizes[0][0].dtype == INT and ops.at_most(1, sizes[0][0]) else None


def least_scaled(x: Value, known: _Known = ()) -> float:
    """A lower bound on a scalar, from sizes in it that cancel. It is -inf if none do."""
    node = x.node
    if node is None or x.shape or x.dtype not in (INT, FLOAT):
        return -math.inf
    if node.primitive is ops.select and len(known) < _MOST_BRANCHES:
        condition, *cases = node.operands
        found = [
            max(least_scaled(case, (*known, (condition, outcome))), least_where(case, condition, outcome))
            for case, outcome in zip(cases, (True, False))
        ]
        lows = (max(low, case.interval[0]) for low, case in zip(found, cases))
        return min(lows) if max(found) > -math.inf else -math.inf
    if node.primitive in (ops.CAST, ops.floor, ops.rint, ops.ceil):
        low = least_scaled(node.operands[0], known)
        if not 0 <= low < _EXACT:
            return -math.inf
        return round(low) if node.primitive is ops.rint else math.ceil(low) if node.primitive is ops.ceil else int(low)
    if _adds_a_fraction(node):
        return least_scaled(node.operands[0], known) + node.operands[1].interval[0]
    if node.primitive in (ops.floor_divide, ops.divide) and all(map(_is_exact, node.operands)):
        top, bottom = node.operands
        if (low := _cancelled([*_factors(top, 1), (bottom, -1)], known, 1)) >= 1:
            return math.floor(low)
    is_product = node.primitive in (ops.multiply, ops.divide) and x.dtype == FLOAT
    least = _cancelled(list(_factors(x, 1)), known, _ROUNDED) if is_product else -math.inf
    if node.primitive is ops.multiply:
        for own, other in (node.operands, node.operands[::-1]):
            if least > 0 and other.const is not None and other.interval[0] > 0:  # as `w / h` is no less than 1
                least = max(least, least_scaled(own, known) * other.interval[0])
    return least


def _most_scaled(x: Value, known: _Known = ()) -> float:
    """An upper bound on a scalar, from a lower one on its reciprocal. It is inf if no sizes cancel."""
    node = x.node
    if node is None or x.shape or x.dtype not in (INT, FLOAT):
        return math.inf
    if node.primitive is ops.select and len(known) < _MOST_BRANCHES:
        condition, *cases = node.operands
        found = [_most_scaled(case, (*known, (condition, outcome))) for case, outcome in zip(cases, (True, False))]
        highs = (min(high, case.interval[1]) for high, case in zip(found, cases))
        return max(highs) if min(found) < math.inf else math.inf
    if node.primitive in (ops.CAST, ops.floor, ops.rint, ops.ceil):
        high = _most_scaled(node.operands[0], known)
        if not 0 <= high < _EXACT:
            return math.inf
        if node.primitive is ops.rint:
            return int(high + 0.5)
        return math.ceil(high) if node.primitive is ops.ceil else int(high)
    if _adds_a_fraction(node):
        return _most_scaled(node.operands[0], known) + node.operands[1].interval[1]
    if node.primitive is ops.floor_divide and all(map(_is_exact, node.operands)):
        factors = [*_factors(node.operands[0], -1), (node.operands[1], 1)]
    elif node.primitive in (ops.multiply, ops.divide) and x.dtype == FLOAT:
        factors = list(_factors(x, -1))
    else:
        return math.inf
    return 1 / least if (least := _cancelled(factors, known, _ROUNDED)) >= 1 / _LARGEST else math.inf


def _adds_a_fraction(node: Node) -> bool:
    """As `int(x + 0.5)` does."""
    if node.primitive is not ops.add or node.output.dtype != FLOAT:
        return False
    return 0 <= min(added := node.operands[1].interval) <= max(added) <= 1


def _is_exact(x: Value) -> bool:
    """Whether it is a whole number, or a product of such, that nothing has rounded or wrapped."""
    x = whole_source(x)
    is_whole = x.dtype == INT or (x.const is not None and float(x.const).is_integer())
    is_product = (node := x.made_by(ops.multiply)) is not None and all(map(_is_exact, node.operands))
    return (is_whole or is_product) and max(map(abs, x.interval)) < _EXACT


def _factors(x: Value, exponent: int) -> Iterator[tuple[Value, int]]:
    x = whole_source(x)
    if (node := x.made_by(ops.multiply)) and (x.dtype == FLOAT or _is_exact(x)):
        yield from (factor for operand in node.operands for factor in _factors(operand, exponent))
    elif node := x.made_by(ops.divide):
        yield from (*_factors(node.operands[0], exponent), *_factors(node.operands[1], -exponent))
    else:
        yield x, exponent


def _cancelled(factors: _Factors, known: _Known, kept: float) -> float:
    """Of their product, where one divisor is a size that another factor is no less than."""
    factors = [(whole_source(x), exponent) for x, exponent in factors]
    if len(factors) > _MOST_FACTORS:
        return -math.inf
    for place, (x, exponent) in enumerate(factors):
        if (node := x.made_by(ops.select)) and x.dtype == FLOAT and len(known) < _MOST_BRANCHES:
            (condition, *cases), others = node.operands, [*factors[:place], *factors[place + 1 :]]
            lows = [
                _cancelled([*others, *_factors(case, exponent)], (*known, (condition, bool(1 - k))), _ROUNDED)
                for k, case in enumerate(cases)
            ]
            return max(lows) if _picks_by(ops.greater if exponent > 0 else ops.less, node) else min(lows)
    sizes = {place: x for place, (x, _) in enumerate(factors) if x.dtype == INT and x.const is None}
    pairs = itertools.permutations(sizes, 2)
    for above, below in (pair for pair in pairs if factors[pair[0]][1] > 0 > factors[pair[1]][1]):
        fits = current().interval(sizes[below])[0] >= 1 and current().interval(sizes[above])[1] <= 4 * _LARGEST
        if fits and _is_at_most(sizes[below], sizes[above], known):
            return kept * _least([factor for place, factor in enumerate(factors) if place not in (above, below)])
    return -math.inf


def _least(factors: _Factors) -> float:
    ranges = [(current().interval(x), exponent) for x, exponent in factors]
    if not all(1 / _LARGEST <= low <= high <= _LARGEST for (low, high), _ in ranges):
        return -math.inf
    ends = [(low, high) if exponent > 0 else (1 / high, 1 / low) for (low, high), exponent in ranges]
    return math.prod(low for low, _ in ends) if math.prod(high for _, high in ends) <= _LARGEST else -math.inf


def _picks_by(comparison: Primitive, select: Node) -> bool:
    """As Python's `max` or `min` of two quotients does, if both are positive."""
    condition, yes, no = select.operands
    node = condition.made_by(comparison)
    factors = (x for case in (yes, no) for x, _ in _factors(case, 1))
    return node is not None and node.operands == (yes, no) and all(current().interval(x)[0] > 0 for x in factors)


def _is_at_most(small: Value, large: Value, known: _Known) -> bool:
    gap = difference(large, small)
    implied = (form for condition, outcome in known for form in consequences(condition, outcome))
    return ops.at_most(small, large) or any(own.terms == gap.terms and own.constant <= gap.constant for own in implied)
