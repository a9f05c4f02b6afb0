"""Finds out what a region gives and changes, by running it."""

from __future__ import annotations

import copy
import itertools
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf.frontend.fallback.handles import handles_of
from np2tf.frontend.fallback.plan import CannotCross
from np2tf.runtime.python_calls import _CHANGED_CONTAINER
from np2tf.samples.runs import contained, copied
from np2tf.staging.libraries import described
from np2tf.state import Change, State, generator_state, reseed

_MOST, _FEWEST, _SECONDS = 48, 3, 0.3  # trials, beyond one for each set of inputs
_REPEATED = 3
_WRITES = (
    "save",
    "write",
    "dump",
    "tofile",
    "to_csv",
    "show",
    "remove",
    "delete",
    "send",
    "upload",
    "unlink",
    "rename",
)
_STARTS_PROGRAMS = {"subprocess", "shutil", "tempfile", "system", "urlretrieve", "extract", "extractall"}
_READS_OUTSIDE = {"open", "input", "eval", "exec", "requests", "sqlite3", "smtplib", "ftplib", "webbrowser", "signal"}
_READS_OUTSIDE |= {"os", "posix", "nt", "io", "_io", "pathlib", "socket", "sys", "urllib", "http", "multiprocessing"}


@dataclass(frozen=True)
class Trial:
    given: list[Any]
    afterwards: list[Any]
    result: Any


@dataclass(frozen=True)
class Trials:
    call: Callable[..., Any]
    state: State
    runs: list[Trial]
    seconds: float  # of one
    changes: list[Change]  # all, even those of a cache being filled
    lasting: list[Change]  # those that are made again when the same inputs come again
    draws: bool
    handles: list[Any]  # objects whose changes cannot be seen

    @property
    def keeps_state(self) -> bool:
        """Whether two samples at once could get in each other's way."""
        return bool(self.handles) or not all(is_reentrant(change.holder) for change in self.lasting)


def is_reentrant(thing: object) -> bool:
    return any(library.reentrant for library in described(type(thing).__module__.partition(".")[0]))


def state_of(call: object) -> State:
    """What a recipe's function can reach."""
    return State({"": call})


def names_of(state: State) -> set[str]:
    """Those of the functions, methods and libraries that it may use."""
    functions = (getattr(thing, "__name__", None) for thing in state.objects.values() if callable(thing))
    homes = (getattr(thing, "__module__", None) for thing in state.objects.values() if callable(thing))
    found = {name.partition(".")[0] for name in (*functions, *homes) if isinstance(name, str)}
    return found | state.modules | {name for code in state.codes for name in code.co_names}


def may_write(state: State) -> bool:
    """Whether it could change something outside the process."""
    return any(name in _STARTS_PROGRAMS or name.lower().endswith(_WRITES) for name in names_of(state))


def needs_real_data(state: State) -> bool:
    return may_write(state) or bool(names_of(state) & _READS_OUTSIDE)


def run_trials(call: Any, state: State, inputs: Iterable[list[Any]]) -> Trials:
    """Inputs on which it fails are left out. If it fails on all, raises the first error."""
    runs, errors, inputs = list[Trial](), list[Exception](), list(inputs)

    def attempt(given: list[Any]) -> float:
        afterwards, start = copied(given), time.perf_counter()
        try:
            result = call(*afterwards)
        except Exception as error:
            if error.args == (_CHANGED_CONTAINER,):
                raise CannotCross(_CHANGED_CONTAINER) from None
            errors.append(error)
        else:
            runs.append(Trial(given, afterwards, result))
        return time.perf_counter() - start

    with contained(state):
        reseed(state.generators, 0)
        changes, spent = state.watch(), 0.0
        before = copy.deepcopy([generator_state(generator) for generator in state.generators])
        for number, given in enumerate(itertools.islice(itertools.cycle(inputs), max(_MOST, len(inputs)))):
            spent += attempt(given)
            if len(runs) >= _FEWEST and spent > _SECONDS * (1 if number >= len(inputs) else 4):
                break
            if number + 1 == len(inputs) and not runs:
                raise errors[0]
        lasting = state.watch()
        seconds = float(np.median([attempt(run.given) for run in runs[:_REPEATED]]))
        after = [generator_state(generator) for generator in state.generators]
        return Trials(call, state, runs, seconds, changes(), lasting(), not _is_same(before, after), handles_of(call))


def _is_same(first: object, second: object) -> bool:
    with np.printoptions(threshold=1 << 16):
        return repr(first) == repr(second)
