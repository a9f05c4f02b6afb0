"""Runs generated code with its draws recorded, then the original and every other form of the code on those draws."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.checking.code import Code
from np2tf.checking.comparison import Leeway
from np2tf.checking.graphs import GraphError, MappedFunction
from np2tf.checking.judging import IN_A_BATCH, PER_SAMPLE, Side, Trial, judged, leeway_for
from np2tf.checking.original import Original
from np2tf.checking.pipelines import SteeredPipeline
from np2tf.checking.playback import Form, SteeredFunction, compatible
from np2tf.checking.recording import Recorder
from np2tf.checking.steering import MODES
from np2tf.checking.subject import Case, Steering, Subject, as_leaf
from np2tf.checking.tape import Tape
from np2tf.compiler import compile_function, render_module
from np2tf.emit.source import load
from np2tf.signature import Options, Spec

_BITS_COMPARED = 2048  # of each draw
_MOST_BATCHED = 30_000_000  # elements


class Replayer:
    """A draw is a function of the sample's seed, alike in every form of the code. So one recording serves them all."""

    def __init__(
        self, subject: Subject, code: Code, leeway: Leeway, with_xla: bool = True, with_batches: bool = True
    ) -> None:
        self.subject, self.code, self.original, self.leeway = subject, code, Original(subject), leeway
        module = code.load()
        self._recorder = Recorder(module)
        self._recorded = MappedFunction(subject, getattr(module, code.name), batched=False, held=code.held)
        self._with_xla = with_xla
        self._has_batch = with_batches and not code.held and hasattr(module, f"{code.name}_batch")
        self._forms: dict[Side, Form] = {}
        self._is_traced, self._batched = False, 0
        self._audited: collections.Counter[str] = collections.Counter()
        self._seeds: dict[int, int] = {}  # by the first bits drawn

    def trials(self, cases: Sequence[Case]) -> list[Trial]:
        """Each case on every side. Batches hold only those that work per sample."""
        recorded = list(map(self.recorded, cases))
        if any(trial.difference for trial in recorded) or not (working := [t for t in recorded if t.works]):
            return recorded
        if not self._is_traced:
            self._is_traced = True
            self._forms = {form.side: form for form in self._other_forms(working[0])}
        trials = list(recorded)
        for form in self._forms.values():
            for together in compatible(self._chosen(form.side, recorded)):
                trials += self._played(form, together)
        return trials

    def run(self, cases: Sequence[Case], side: Side) -> list[Trial]:
        recorded = list(map(self.recorded, cases))
        if side not in self._forms or not all(trial.works for trial in recorded):
            return recorded
        return sorted(self._played(self._forms[side], recorded), key=lambda trial: cases.index(trial.case))

    def recorded(self, case: Case) -> Trial:
        self._recorder.begin(case)
        got, failure = None, ""
        try:
            (got,) = self._recorded([case])
        except GraphError as error:
            failure = str(error)
        draws = self._recorder.draws
        run = self.original.run(case.sample, Tape(draws, not failure, self._audited))
        trial = Trial(case, PER_SAMPLE, run, got, failure, draws, [case])
        trial.difference = self._recorder.problem or judged(trial, self.original, self.leeway) or self._repeated(trial)
        return trial

    def again(self, recorded: Trial, side: Side, got: Any, failure: str = "", company: Sequence[Case] = ()) -> Trial:
        """The same case, with the result of another side."""
        trial = replace(recorded, side=side, got=got, failure=failure, company=company)
        if failure and not recorded.failure and recorded.run.error is not None:
            trial.difference = f"the TensorFlow code works per sample, but here it fails: {failure}"
        elif failure or recorded.failure or not _identical(got, recorded.got):
            trial.difference = judged(trial, self.original, self.leeway)
        return trial

    def _other_forms(self, usual: Trial) -> Iterator[Form]:
        code, subject = self.code, self.subject
        if self._with_xla and self._recorder.xla.calls:
            yield SteeredFunction(subject, code, PER_SAMPLE, with_xla=True)
        if self._has_batch:
            yield SteeredFunction(subject, code, IN_A_BATCH, self._with_xla)
        if self._with_xla and code.pipeline and subject.element(usual.case.sample):
            pipeline = SteeredPipeline(subject, code, usual, padded=not self._recorded.has_fixed_shapes)
            if pipeline.side.fused:  # otherwise its stages hold nothing that the two functions do not
                yield pipeline

    def _chosen(self, side: Side, recorded: Sequence[Trial]) -> Sequence[Trial]:
        if side.name == PER_SAMPLE.name:
            return recorded
        working = [trial for trial in recorded if trial.works]
        if side.name == IN_A_BATCH.name and any(isinstance(form, SteeredPipeline) for form in self._forms.values()):
            # The pipeline takes every case under XLA, so large ones need not all go through a batch too.
            working = [trial for trial in working if self._batched < _MOST_BATCHED or trial.case.steering.forced]
            self._batched += sum(trial.elements for trial in working)
        return working

    def _played(self, form: Form, recorded: Sequence[Trial]) -> Iterator[Trial]:
        for group, results, failure in form.results(recorded):
            company = [trial.case for trial in group]
            yield from (self.again(trial, form.side, got, failure, company) for trial, got in zip(group, results))

    def _repeated(self, trial: Trial) -> str:
        """Random bits never repeat by chance, so any that do are shared where the original's are independent."""
        fresh = [served for served in trial.run.tape.served if served.draw.place and served.draw.stream is None]
        parts = [served.draw.natural.ravel()[:_BITS_COMPARED] for served in fresh]
        bits = np.concatenate([np.zeros(0, np.uint64), *parts])
        if len(np.unique(bits)) < len(bits):
            return "the TensorFlow code uses the same random bits for values that the original draws independently"
        for served, part in zip(fresh, parts):
            if part.size and self._seeds.setdefault(int(part[0]), trial.case.seed) != trial.case.seed:
                return f"{served.call} draws afresh, but the TensorFlow code gives different samples the same draw"
        return ""


def _identical(first: Any, second: Any) -> bool:
    members, others = trees.children(first), trees.children(second)
    if members is None or others is None:
        is_alike = members is others and getattr(first, "dtype", None) == getattr(second, "dtype", None)
        return is_alike and bool(np.array_equal(first, second))
    return members.keys() == others.keys() and all(_identical(member, others[key]) for key, member in members.items())


def replay(
    function: Callable[..., Any],
    samples: Iterable[Sequence[Any]],
    kwargs: Mapping[str, Any] | None = None,
    *,
    specs: Sequence[Any] | None = None,
    options: Options | None = None,
    runs: int = 10,
    seed: int = 0,
    with_xla: bool = True,
    with_batches: bool = True,
) -> list[Trial]:
    """For tests: compile, and raise AssertionError unless every sample agrees under `runs` sets of draws.

    A sample is a tuple of positional arguments. Its NumPy arrays and scalars are run-time values, and the rest are
    constants. `specs` are the arguments as `compile_function` takes them; by default those of the first sample.
    """
    given = list(map(tuple, samples))
    options = options or Options()
    if specs is None:
        specs = trees.map_leaves(lambda x: Spec(as_leaf(x).dtype, x.shape) if _is_data(x) else x, given[0])
    subject = Subject(function, tuple(specs), dict(kwargs or {}), options)
    compiled = compile_function(function, subject.args, dict(subject.kwargs), options, "checked")
    source = render_module([compiled], formatted=False, general=False)
    arrays = [tuple(as_leaf(leaf) for leaf in trees.leaves(sample) if _is_data(leaf)) for sample in given]
    modes = [mode for mode in ("free", *MODES) if mode != "thresholds"]
    cases = [
        Case(sample, (seed * len(arrays) + position) * runs + run, Steering(modes[run % len(modes)]))
        for run in range(runs)
        for position, sample in enumerate(arrays)
    ]
    code = Code("checked", source, lambda: load(source))
    trials = Replayer(subject, code, leeway_for(compiled, options), with_xla, with_batches).trials(cases)
    for trial in trials:
        assert not trial.difference, f"{trial.side}, {trial.case.steering.mode} draws: {trial.difference}"
    assert any(trial.run.error is None for trial in trials), f"the original always raises {trials[0].run.error!r}"
    return trials


def _is_data(leaf: Any) -> bool:
    return isinstance(leaf, (np.ndarray, np.generic))
