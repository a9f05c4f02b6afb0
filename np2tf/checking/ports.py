"""Checks TensorFlow code that np2tf did not write, whose draws cannot be recorded."""

from __future__ import annotations

import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from np2tf.checking import distributions
from np2tf.checking.comparison import Leeway, pairs
from np2tf.checking.graphs import GraphError, MappedFunction
from np2tf.checking.judging import IN_A_BATCH, PER_SAMPLE, Side, Trial, batches, judged
from np2tf.checking.original import Original
from np2tf.checking.subject import Case, Difference, Subject
from np2tf.checking.tape import Tape

CALLS = 1600  # of each side, on each input
_BATCH = 16


class Port:
    def __init__(
        self, subject: Subject, module: types.ModuleType, name: str, leeway: Leeway, held: Sequence[Any] = ()
    ) -> None:
        self.subject, self.original, self.leeway = subject, Original(subject), leeway
        names, self._held = {PER_SAMPLE: name, **({} if held else {IN_A_BATCH: f"{name}_batch"})}, held
        self._functions = {side: getattr(module, own) for side, own in names.items() if hasattr(module, own)}
        self._graphs: dict[Side, MappedFunction] = {}

    def graph(self, side: Side) -> MappedFunction:
        if side not in self._graphs:
            self._graphs[side] = MappedFunction(
                self.subject, self._functions[side], side == IN_A_BATCH, seeded=False, held=self._held
            )
        return self._graphs[side]

    def trials(self, cases: Sequence[Case]) -> list[Trial]:
        """For an original that does not draw."""
        trials = [trial for case in cases for trial in self.run([case], PER_SAMPLE)]
        together = [[trial.case for trial in group] for group in batches(trials) if IN_A_BATCH in self._functions]
        return trials + [trial for batch in together for trial in self.run(batch, IN_A_BATCH)]

    def run(self, cases: Sequence[Case], side: Side) -> list[Trial]:
        graph, results, failure = self.graph(side), [None] * len(cases), ""
        try:
            results = graph(cases)
        except GraphError as error:
            failure = str(error)
        runs = [self.original.run(case.sample, Tape([])) for case in cases]
        trials = [Trial(case, side, run, got, failure, company=cases) for case, run, got in zip(cases, runs, results)]
        for trial in trials:  # a port need not repeat the original's own checks
            trial.difference = "" if trial.run.error else judged(trial, self.original, self.leeway)
        return trials

    def compare_distributions(self, case: Case) -> bool:
        """False if the original sometimes raises on this input."""
        wanted, examples = [], {}
        try:
            for result in self.original.unwatched(case.sample, case.seed, CALLS):
                wanted.append(distributions.summaries(result))
                examples[_form(result)] = result
        except Exception:
            return False
        for side in self._functions:
            if side == IN_A_BATCH and len({tuple(row[:, 0]) for row in wanted}) > 1:
                continue
            rows = _BATCH if side == IN_A_BATCH else 1
            got: list[Any] = []
            try:
                while len(got) < CALLS:
                    results = self.graph(side)([case] * rows)
                    got += map(distributions.summaries, results)
                distributions.compare(wanted, got)
                self._compare_types(list(examples.values()), results[0])
            except (GraphError, Difference) as error:
                raise Difference(f"{side}, {error}") from None
        return True

    def _compare_types(self, examples: Sequence[Any], got: Any) -> None:
        """One of the original's forms must be the port's."""
        problems = []
        for example in examples:
            try:
                list(pairs(example, got, self.leeway))
                return
            except Difference as difference:
                problems.append(difference)
        if len(examples) == 1 or not any("shape" in str(problem) for problem in problems):
            raise problems[0]


def _form(result: Any) -> Any:
    return tuple((leaf.dtype, np.shape(leaf)) for leaf in distributions.leaves(result))
