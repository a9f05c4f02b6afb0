"""Bounds on integer expressions, from how their terms were computed and from the branches taken."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from np2tf.ir.core import INT, Interval, Value
from np2tf.ir.linear import Linear, linear

if TYPE_CHECKING:
    from np2tf.ir.builder import Scope

STEPS = 48  # a failed proof only costs a run-time check, so the search is cut short


class Prover:
    """Eliminates the newest term of a linear form by each of its known bounds in turn."""

    def __init__(self, scopes: Sequence[Scope]) -> None:
        self._facts = [scope.facts for scope in scopes if scope.facts]
        self._is_in_branch = any(scope.known for scope in scopes)  # whose condition may decide a select
        self._steps = STEPS
        self._found: dict[tuple[tuple[Value, int], ...], float] = {}  # many routes lead to the same terms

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
        self._steps, self._found = STEPS, {}
        return self._upper(form)

    def _upper(self, form: Linear) -> float:
        if form.terms not in self._found:
            self._found[form.terms] = self._searched(Linear(form.terms, 0))
        return self._found[form.terms] + form.constant

    def _searched(self, form: Linear) -> float:
        best: float = sum(factor * atom.interval[factor > 0] for atom, factor in form.terms)
        is_settled = len(form.terms) == 1 and not self._facts and (not self._is_in_branch or form.terms[0][0].ndim > 0)
        if not form.terms or self._steps <= 0 or is_settled or _is_pixels(form):
            return best
        self._steps -= 1
        atom, factor = form.terms[-1]
        rest, upper = Linear(form.terms[:-1], 0), factor > 0
        bounds = [bound for facts in self._facts for bound in facts.get((atom, upper), ())]
        if atom.node is not None:
            bounds += atom.node.primitive.bounds(atom.node, upper)
        for bound in bounds:
            best = min(best, self._upper(rest.plus(linear(bound), factor)))
        if atom.node is not None and (cases := atom.node.primitive.cases(atom.node)):
            best = min(best, max(self._upper(rest.plus(linear(case), factor)) for case in cases))
        if rest.terms:
            best = min(best, self._upper(rest) + factor * atom.interval[upper])
        return best


def _is_pixels(form: Linear) -> bool:
    """Positions are int64. A search for better bounds on an image's own arithmetic takes long, and finds none."""
    return any(atom.ndim > 1 and atom.dtype != INT for atom, _ in form.terms)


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
