"""Bounds on integer expressions, from how their terms were computed and from the branches taken."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from np2tf.ir.core import INT, Interval, Value
from np2tf.ir.linear import Linear, linear

if TYPE_CHECKING:
    from np2tf.ir.builder import Scope

STEPS = 48  # a failed proof only costs a run-time check, so the search is cut short

_Terms = tuple[tuple[Value, int], ...]


@dataclass
class _Search:
    steps: int = STEPS
    hurried: dict[_Terms, float] = field(default_factory=dict)  # found as the steps ran out; another may do better


def premises(scopes: Sequence[Scope]) -> Hashable:
    """All that a prover takes from these scopes. While it is the same, what was proved still holds."""
    return tuple((*scope.facts.items(), *scope.known.items()) for scope in scopes if scope.facts or scope.known)


class Prover:
    """Eliminates the newest term of a linear form by each of its known bounds in turn."""

    def __init__(self, scopes: Sequence[Scope]) -> None:
        self._facts = [dict(scope.facts) for scope in scopes if scope.facts]
        self._is_in_branch = any(scope.known for scope in scopes)  # whose condition may decide a select
        self._proved: dict[_Terms, float] = {}  # many routes and many questions lead to the same terms

    def interval(self, value: int | Value | Linear) -> Interval:
        if isinstance(value, Value) and value.dtype.kind not in "iu":
            return value.interval
        if isinstance(value, Value) and (value.const is not None or not (value.linear or self._facts)):
            return value.interval
        form = linear(value)
        low, high = -self.upper(form.times(-1)), self.upper(form)
        if isinstance(value, Value):
            return max(low, value.interval[0]), min(high, value.interval[1])
        return low, high

    def upper(self, form: Linear) -> float:
        if form.terms not in self._proved:
            self._proved[form.terms] = self._upper(Linear(form.terms, 0), _Search())
        return self._proved[form.terms] + form.constant

    def _upper(self, form: Linear, search: _Search) -> float:
        found = self._proved.get(form.terms)
        if found is None and (found := search.hurried.get(form.terms)) is None:
            found = self._searched(form.terms, search)
            (self._proved if search.steps > 0 else search.hurried)[form.terms] = found
        return found + form.constant

    def _searched(self, terms: _Terms, search: _Search) -> float:
        best: float = sum(factor * atom.interval[factor > 0] for atom, factor in terms)
        is_settled = len(terms) == 1 and not self._facts and (not self._is_in_branch or terms[0][0].ndim > 0)
        if not terms or search.steps <= 0 or is_settled or _is_pixels(terms):
            return best
        search.steps -= 1
        atom, factor = terms[-1]
        rest, upper = Linear(terms[:-1], 0), factor > 0
        bounds = [bound for facts in self._facts for bound in facts.get((atom, upper), ())]
        if atom.node is not None:
            bounds += atom.node.primitive.bounds(atom.node, upper)
        for bound in bounds:
            best = min(best, self._upper(rest.plus(linear(bound), factor), search))
        if atom.node is not None and (scaled := atom.node.primitive.bound_of_multiple(atom.node, factor)) is not None:
            best = min(best, self._upper(rest.plus(scaled), search))
        if atom.node is not None and (cases := atom.node.primitive.cases(atom.node)):
            worst = -math.inf
            for case in cases:
                if worst < best:
                    worst = max(worst, self._upper(rest.plus(linear(case), factor), search))
            best = min(best, worst)
        if rest.terms:
            best = min(best, self._upper(rest, search) + factor * atom.interval[upper])
        return best


def _is_pixels(terms: _Terms) -> bool:
    """Positions are int64. A search for better bounds on an image's own arithmetic takes long, and finds none."""
    return any(atom.ndim > 1 and atom.dtype != INT for atom, _ in terms)


def record_nonnegative(scope: Scope, form: Linear) -> None:
    """Note that `form >= 0` from here to the end of the scope, as a bound on its newest term."""
    if not form.terms:
        return
    atom, factor = form.terms[-1]
    rest = Linear(form.terms[:-1], form.constant)
    if abs(factor) == 1:
        bound = rest.times(-factor)
    elif rest.terms:
        return
    else:
        bound = linear(-(rest.constant // factor) if factor > 0 else rest.constant // -factor)
    key = (atom, factor < 0)
    scope.facts[key] = (*scope.facts.get(key, ())[-3:], bound)
