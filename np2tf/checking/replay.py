"""Runs generated code with its draws recorded, then the original on those draws, and compares the two."""

from __future__ import annotations

import collections
import inspect
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.checking.comparison import TOLERANCES, Leeway, Pair, pairs, value_error
from np2tf.checking.graphs import GraphError, MappedFunction
from np2tf.checking.original import Original, Run
from np2tf.checking.recording import Draw, Recorder
from np2tf.checking.rounding import Nudger
from np2tf.checking.steering import MODES
from np2tf.checking.subject import Case, Difference, Steering, Subject, as_leaf
from np2tf.checking.tape import Tape
from np2tf.compiler import Compiled, compile_function, render_module
from np2tf.emit.source import load
from np2tf.signature import Options, Spec

_NUDGES, _FUSED_ROWS = 12, 12
_BITS_COMPARED = 2048  # of each draw


@dataclass(frozen=True)
class Side:
    """One way to run the TensorFlow code. `fused` runs the file untouched, on the draws that its twin records."""

    batched: bool
    fused: bool = False

    def __str__(self) -> str:
        return ("in a batch" if self.batched else "per sample") + (", with XLA" if self.fused else "")


@dataclass
class Trial:
    """What became of one case."""

    case: Case
    side: Side
    run: Run
    got: Any = None
    failure: str = ""  # the TensorFlow code's error
    difference: str = ""
    error: float = 0  # the largest, as a share of the scale
    is_borderline: bool = False  # it agrees only once the original's rounding is nudged
    company: Sequence[Case] = ()  # the whole batch


class Replayer:
    def __init__(self, subject: Subject, load: Callable[[], types.ModuleType], name: str, leeway: Leeway) -> None:
        """`load` gives a new copy of the module each time."""
        self.subject, self.original, self.leeway, self._name = subject, Original(subject), leeway, name
        self.untouched, self._recorded = load(), load()
        self.is_fused = any(getattr(value, "_jit_compile", False) for value in vars(self.untouched).values())
        self._recorder = Recorder(self._recorded)
        self._graphs: dict[Side, MappedFunction] = {}
        self._fused_shapes: set[Any] = set()
        self._audited: collections.Counter[str] = collections.Counter()
        self._seeds: dict[tuple[bool, int], int] = {}  # by the first bits drawn

    def function(self, side: Side) -> Any:
        return getattr(self.untouched if side.fused else self._recorded, self._name + "_batch" * side.batched, None)

    def graph(self, side: Side) -> MappedFunction:
        if side not in self._graphs:
            self._graphs[side] = MappedFunction(self.subject, self.function(side), side.batched)
        return self._graphs[side]

    def trials(self, cases: Sequence[Case]) -> list[Trial]:
        """Each case on every side. Those that work per sample, and have like shapes, also run as batches."""
        trials = [trial for case in cases for trial in self.run([case], Side(batched=False))]
        if any(trial.difference for trial in trials):
            return trials
        groups, has_batch = batches(trials), self.function(Side(batched=True)) is not None
        trials += [trial for group in groups if has_batch for trial in self.run(group, Side(batched=True))]
        for group in groups if self.is_fused else ():
            free = [case for case in group if case.steering == Steering()][:_FUSED_ROWS]
            shapes = tuple(array.shape for array in group[0].sample)
            is_new = shapes not in self._fused_shapes  # XLA compiles again for each shape, so only two are tried
            if free and (not is_new or len(self._fused_shapes) < 2):
                self._fused_shapes.add(shapes)
                each = free if _reaches_xla(self.function(Side(False, True)), vars(self.untouched)) else []
                trials += [trial for case in each for trial in self.run([case], Side(False, True))]
                trials += self.run(free, Side(True, True)) if has_batch and is_new else []
        return trials

    def run(self, cases: Sequence[Case], side: Side) -> list[Trial]:
        graphs = [self.graph(each) for each in dict.fromkeys([replace(side, fused=False), side])]
        self._recorder.begin(cases)
        results, failure = [None] * len(cases), ""
        try:
            for graph in graphs:
                results = graph(cases)
        except GraphError as error:
            failure = str(error)
        recorded, problem = [self._recorder.draws(row) for row in range(len(cases))], self._recorder.problem
        trials = []
        for case, draws, got in zip(cases, recorded, results):
            run = self.original.run(case.sample, Tape(draws, not failure, self._audited))
            trial = Trial(case, side, run, got, failure, company=cases)
            trial.difference = problem or judged(trial, self.original, draws, self.leeway) or self._repeated(trial)
            trials.append(trial)
        return trials

    def _repeated(self, trial: Trial) -> str:
        """Random bits never repeat by chance, so any that do are shared where the original's are independent."""
        fresh = [served for served in trial.run.tape.served if served.draw.place and served.draw.stream is None]
        parts = [served.draw.natural.ravel()[:_BITS_COMPARED] for served in fresh]
        bits = np.concatenate([np.zeros(0, np.uint64), *parts])
        if len(np.unique(bits)) < len(bits):
            return "the TensorFlow code uses the same random bits for values that the original draws independently"
        for served, part in zip(fresh, parts):
            if (
                part.size
                and self._seeds.setdefault((trial.side.batched, int(part[0])), trial.case.seed) != trial.case.seed
            ):
                return f"{served.call} draws afresh, but the TensorFlow code gives different samples the same draw"
        return ""


def _reaches_xla(function: Any, names: Mapping[str, Any]) -> bool:
    """Whether the function, or any of its module's that it names, is compiled by XLA."""
    pending, seen = [function], set()
    while pending:
        found = pending.pop()
        if getattr(found, "_jit_compile", False):
            return True
        code = found if isinstance(found, types.CodeType) else getattr(inspect.unwrap(found), "__code__", None)
        if code is not None and code not in seen:
            seen.add(code)
            named = [*code.co_consts, *map(names.get, code.co_names)]
            pending += [each for each in named if callable(each) or isinstance(each, types.CodeType)]
    return False


def batches(trials: Sequence[Trial]) -> list[list[Case]]:
    """The cases that work per sample, grouped by the shapes of their inputs and results. No group repeats a seed."""
    groups: dict[Any, list[Case]] = collections.defaultdict(list)
    uses: collections.Counter[int] = collections.Counter()
    for trial in trials:
        if not trial.failure and not trial.difference:
            shapes = map(np.shape, (*trial.case.sample, *trees.leaves(trial.got)))
            groups[(uses[trial.case.seed], *shapes)].append(trial.case)
            uses[trial.case.seed] += 1
    return list(groups.values())


def judged(trial: Trial, original: Original, draws: Sequence[Draw], leeway: Leeway) -> str:
    """The difference, if there is one that rounding in the original does not explain."""
    try:
        trial.error = _error(trial, trial.run, leeway)
        return ""
    except Difference as difference:
        found = str(difference)
    others = []
    for attempt in range(_NUDGES):
        nudge = Nudger(attempt, "float32" if leeway.float32 else "float64")
        others.append(original.run(trial.case.sample, Tape(draws, not trial.failure, collections.Counter()), nudge))
        if not nudge.calls:
            break  # every step is exact
        for run, nudged in ((others[-1], []), (trial.run, others)):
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
    return Leeway(tolerance, options.float32, any("and is returned as" in note.message for note in compiled.notes))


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
    replayer = Replayer(subject, lambda: load(source), "checked", leeway_for(compiled, options))
    replayer.is_fused &= with_xla
    trials = replayer.trials(cases)
    for trial in trials:
        assert not trial.difference, f"{trial.side}, {trial.case.steering.mode} draws: {trial.difference}"
    assert any(trial.run.error is None for trial in trials), f"the original always raises {trials[0].run.error!r}"
    return trials


def _is_data(leaf: Any) -> bool:
    return isinstance(leaf, (np.ndarray, np.generic))
