"""Finds the values of draws at which a branch turns, however seldom chance would land there."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from np2tf.checking.original import Original, Run
from np2tf.checking.steering import MARGIN, MOST_MOVED, STEERABLE, slot
from np2tf.checking.subject import Case, Steering
from np2tf.checking.tape import Tape

_COMPARISONS = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"}
_MOST_DRAWS, _MOST_MARKS = 24, 8


def compared_constants(source: str) -> list[float]:
    """The numbers that TensorFlow code compares with."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare):
            operands = [node.left, *node.comparators]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _COMPARISONS:
            operands = node.args
        else:
            continue
        for operand in operands:
            operand = operand.args[0] if isinstance(operand, ast.Call) and operand.args else operand
            sign = -1 if isinstance(operand, ast.UnaryOp) and isinstance(operand.op, ast.USub) else 1
            value = getattr(getattr(operand, "operand", operand), "value", None)
            if isinstance(value, (int, float)) and abs(value) < 2**53:
                found.append(sign * float(value))
    return found


class Prober:
    """Moves each draw a little, sees which of the original's comparisons follow it, and solves for where they tie."""

    def __init__(self, original: Original, seeds: Iterator[int]) -> None:
        self._original, self._seeds = original, seeds
        self._seen: set[Any] = set()  # comparisons and draws
        self._aimed: set[Any] = set()  # pairs of those

    def cases(self, case: Case, run: Run) -> Iterator[Case]:
        """Variants of a case that put one draw on each side of a threshold. None if the run shows nothing new.

        Each has a seed of its own, so that they can share a batch, and keeps the case's small draws.
        """
        served = run.tape.served
        features = {site for site, _ in run.margins} | {(each.draw.place[::2], each.call) for each in served}
        if features <= self._seen:
            return
        self._seen |= features
        kept = {each.draw.place: each.draw.bits for each in served if each.draw.bits.size <= MOST_MOVED}
        early = [k for k, each in enumerate(served) if each.draw.place and max(each.draw.place[1::2], default=0) < 2]
        for position in early[:_MOST_DRAWS]:
            draw = served[position].draw
            if draw.sampler not in STEERABLE or not draw.values.size:
                continue
            marks = np.unique(served[position].marks)
            marks = marks[:: math.ceil(len(marks) / _MOST_MARKS) or 1]
            for cause, root in [*enumerate(marks), *self._roots(case, run, position)]:
                if (aim := (draw.place[::2], served[position].call, cause)) not in self._aimed:
                    self._aimed.add(aim)
                    for value in _around(float(root), draw.sampler, draw.parameters):
                        forced = {**case.steering.forced, slot(draw.place, draw.stream): value}
                        yield Case(case.sample, next(self._seeds), Steering(forced=forced, kept=kept))

    def _roots(self, case: Case, run: Run, position: int) -> Iterator[tuple[Any, float]]:
        draws = [each.draw for each in run.tape.served]
        draw = draws[position]
        if not run.margins:
            return
        values, value = draw.values.copy(), draw.values.flat[0]
        if draw.sampler == "integers":
            step: Any = 1 if value + 1 < draw.parameters[1].flat[0] else -1
        else:
            step = 1e-5 if value < 0.5 else -1e-5
        values.flat[0] += step
        draws[position] = replace(draw, values=values)
        moved = self._original.run(case.sample, Tape(draws, strict=False))
        visits: dict[Any, int] = {}
        for (site, before), (same_site, after) in zip(run.margins, moved.margins):
            if site != same_site:
                break
            if after != before and (visit := visits.get(site, 0)) < _MOST_MARKS:
                visits[site] = visit + 1
                yield (site, visit), float(value) - before * step / (after - before)


def _around(root: float, sampler: str, parameters: Any) -> list[float]:
    if not math.isfinite(root):
        return []
    if sampler == "integers":
        low, high = (int(parameter.flat[0]) for parameter in parameters)
        return [value for value in range(round(root) - 1, round(root) + 2) if low <= value < high]
    low, high = (0, 1) if sampler == "uniform" else (-5, 5)
    return [value for value in (root - 10 * MARGIN, root + 10 * MARGIN) if low < value < high]
