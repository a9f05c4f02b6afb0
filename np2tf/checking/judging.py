"""One case on one form of the TensorFlow code, and whether its result is the original's."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.checking.comparison import TOLERANCES, Leeway, Pair, pairs, require_no_new_nan, value_error
from np2tf.checking.original import Original, Run
from np2tf.checking.recording import Draw
from np2tf.checking.rounding import Nudger
from np2tf.checking.subject import Case, Difference
from np2tf.checking.tape import Tape
from np2tf.compiler import Compiled
from np2tf.signature import Options

_NUDGES = 12


@dataclass(frozen=True)
class Side:
    """One way to run the TensorFlow code."""

    name: str
    fused: bool = False

    def __str__(self) -> str:
        return f"{self.name}{' with XLA' if self.fused else ''}"


PER_SAMPLE, IN_A_BATCH = Side("per sample"), Side("in a batch")


@dataclass
class Trial:
    """What became of one case."""

    case: Case
    side: Side
    run: Run
    got: Any = None
    failure: str = ""  # the TensorFlow code's error
    draws: Sequence[Draw] = ()
    company: Sequence[Case] = ()  # the whole batch
    nudged: list[Run] = field(default_factory=list)  # more runs of the original, shared by the case's sides
    difference: str = ""
    error: float = 0  # the largest, as a share of the scale
    is_borderline: bool = False  # it agrees only once the original's rounding is nudged

    @property
    def works(self) -> bool:
        return not self.failure and not self.difference

    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """Of the results."""
        return tuple(map(np.shape, trees.leaves(self.got)))

    @property
    def elements(self) -> int:
        return max(sum(map(np.size, (*self.case.sample, *trees.leaves(self.got)))), 1)


def batches(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Those that work, grouped by the shapes of their inputs and results."""
    groups: dict[Any, list[Trial]] = collections.defaultdict(list)
    for trial in trials:
        if trial.works:
            groups[tuple(map(np.shape, trial.case.sample)), trial.shapes].append(trial)
    return list(groups.values())


def judged(trial: Trial, original: Original, leeway: Leeway) -> str:
    """The difference, if there is one that rounding in the original does not explain."""
    try:
        trial.error = _error(trial, trial.run, leeway)
        return ""
    except Difference as difference:
        found = str(difference)
    try:
        for pair in _comparable(trial.run, trial.got, leeway):
            require_no_new_nan(pair)
    except Difference as difference:
        return str(difference)
    for attempt in range(_NUDGES):
        if attempt == len(trial.nudged):
            nudge = Nudger(attempt, "float32" if leeway.float32 else "float64", trial.run.precision)
            tape = Tape(trial.draws, not trial.failure, nudge=None if trial.run.difference else nudge)
            trial.nudged.append(original.run(trial.case.sample, tape, nudge))
        others = trial.nudged[: attempt + 1]
        if not (others[-1].nudge and others[-1].nudge.calls):
            break  # every step is exact
        for run, nudged in ((trial.run, others), (others[-1], [])):
            try:
                _error(trial, run, leeway, nudged)
            except Difference:
                continue
            trial.is_borderline = True
            return ""
    return found


def _error(trial: Trial, run: Run, leeway: Leeway, others: Sequence[Run] = ()) -> float:
    if run.difference:
        raise Difference(run.difference)
    if run.error is not None:
        if run.is_deliberate and not trial.failure:
            raise Difference(f"the original raises {run.error!r}, but the TensorFlow code gives a result")
        if run is not trial.run and not trial.failure:
            raise Difference("only the nudged original raises")
        return 0
    if trial.failure:
        raise Difference(f"the original gives a result, but the TensorFlow code fails: {trial.failure}")
    width = min(run.precision.itemsize, 4 if leeway.float32 else 8)
    tolerance = TOLERANCES[width] if leeway.tolerance is None else leeway.tolerance
    library = max(run.tolerance, leeway.tolerance or 0)
    nudged = [found for other in others if (found := _comparable(other, trial.got, leeway))]
    return max(
        (
            value_error(pair, tolerance, library, [each[position].wanted for each in nudged])
            for position, pair in enumerate(list(pairs(run.result, trial.got, leeway)))
        ),
        default=0,
    )


def _comparable(run: Run, got: Any, leeway: Leeway) -> list[Pair]:
    try:
        return [] if run.error or run.difference else list(pairs(run.result, got, leeway))
    except Difference:
        return []


def leeway_for(compiled: Compiled, options: Options, tolerance: float | None = None) -> Leeway:
    widened = any("and is returned as" in note.message for note in compiled.notes)
    has_python = any(getattr(node.primitive, "runs_python", False) for node in compiled.sample.body.walk())
    return Leeway(tolerance, options.float32, widened, has_python)
