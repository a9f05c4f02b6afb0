"""Runs the user's original under real Python and NumPy, on given draws, and watches what it does."""

from __future__ import annotations

import dis
import functools
import inspect
import io
import math
import os
import random
import traceback
import types
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.checking.instrument import Instrumented, Site
from np2tf.checking.random_calls import replayed
from np2tf.checking.rounding import Nudger, float_dtype, is_inexact, own_error
from np2tf.checking.stand_ins import STAND_INS
from np2tf.checking.subject import Difference, Sample, Subject
from np2tf.checking.tape import Endless, Tape
from np2tf.staging.dispatch import unbound
from np2tf.staging.draws import replaying
from np2tf.staging.libraries import is_users
from np2tf.staging.registry import find_rule

_NEEDS_CALLERS_FRAME = (super, locals, globals, vars, dir, eval, exec)
_NUMBERS = (int, float, np.integer, np.floating)
_MOST_COMPARISONS = 4000


@dataclass
class Run:
    """One call of the original."""

    tape: Tape
    nudge: Nudger | None = None
    result: Any = None
    error: Exception | None = None
    is_deliberate: bool = False  # the error is from the user's own `raise` or `assert`
    difference: str = ""  # in the draws
    precision: np.dtype[Any] = np.dtype("float64")  # the narrowest float on the way
    steps: int = 0  # calls and operators in the user's code
    tolerance: float = 0  # the largest that a rule on the way declares
    margins: list[tuple[tuple[int, int], float]] = field(default_factory=list)  # left minus right of comparisons
    thresholds: dict[tuple[int, int], float] = field(default_factory=dict)  # scalars that were compared with
    branches: set[tuple[int, bool]] = field(default_factory=set)


class Original:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._code = subject, Instrumented(self)
        self._run: Run | None = None
        self._left: dict[int, Any] = {}
        self._takes_tensors = False  # as the body of a `tf.py_function` does, or a function that is mapped

    @property
    def sites(self) -> list[Site]:
        return self._code.sites

    def run(self, sample: Sample, tape: Tape, nudge: Nudger | None = None) -> Run:
        run = self._watched(sample, tape, nudge)
        if not self._takes_tensors and _asks_for_tensor(run.error):
            self._takes_tensors = True
            run = self._watched(sample, tape.rewound(), nudge)
        return run

    def alone(self, sample: Sample) -> Run:
        """On draws of its own."""
        return self.run(sample, Tape([], strict=False))

    def _watched(self, sample: Sample, tape: Tape, nudge: Nudger | None) -> Run:
        args, kwargs = self._subject.arguments(sample, self._takes_tensors)
        run = Run(tape, nudge)
        with replaying(tape), self._code, _contained():
            self._run = run
            try:
                for leaf in trees.leaves((args, kwargs)):
                    self._note_precision(leaf)
                    self._reach(leaf)
                run.result = self.callee(self._subject.function, -1)(*args, **kwargs)
                tape.finish()
            except Difference as difference:
                run.difference = str(difference)
            except Endless:
                run.error = TimeoutError(f"it has not finished after {len(tape.served)} draws")
            except Exception as error:
                run.error, run.is_deliberate = error, self._is_deliberate(error)
            finally:
                self._run = None
        return run

    def unwatched(self, sample: Sample, seed: int, calls: int) -> Iterator[Any]:
        """Results with the original's own draws."""
        with _contained():
            np.random.seed(seed % 2**32)
            random.seed(seed)
            for _ in range(calls):
                args, kwargs = self._subject.arguments(sample, self._takes_tensors)
                yield self._subject.function(*args, **kwargs)

    def _is_deliberate(self, error: Exception) -> bool:
        *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename not in self._code.files:  # a Cython frame has no bytecode to look at
            return False
        return dis.opname[frame.f_code.co_code[frame.f_lasti]] == "RAISE_VARARGS"

    def _note_precision(self, value: Any) -> None:
        dtype = None if isinstance(value, type) else float_dtype(value)
        if self._run and dtype is not None and dtype.itemsize < self._run.precision.itemsize:
            self._run.precision = dtype

    def _reach(self, value: Any) -> bool:
        """Instrument the user's code behind a callable. False if it is a library's."""
        if isinstance(value, (types.MethodType, functools.partial)):
            return self._reach(value.func if isinstance(value, functools.partial) else value.__func__)
        if not callable(value) or isinstance(value, (types.BuiltinFunctionType, np.ufunc)):
            return False
        for name in ("__wrapped__", "pyfunc"):
            if (inner := getattr(value, "__dict__", {}).get(name)) is not None:
                self._reach(inner)
        if isinstance(value, types.FunctionType):
            if is_own := is_users(value):
                self._code.add(value)
            return is_own
        classes = inspect.getmro(value if isinstance(value, type) else type(value))
        own = [cls for cls in classes if is_users(cls)]
        methods = [member for cls in own for member in vars(cls).values() if isinstance(member, types.FunctionType)]
        return sum(map(self._reach, methods)) > 0

    # The instrumented code calls the four methods below. Functions that it made may do so after the run, too.

    def callee(self, function: Any, site: int) -> Any:
        if self._run is None or any(function is special for special in _NEEDS_CALLERS_FRAME):
            return function
        self._run.steps += 1
        if isinstance(function, functools.partial):
            if getattr(function.func, "__self__", None) is self:  # it has been through here already
                return function
            return functools.partial(self.callee(function.func, site), *function.args, **function.keywords)
        member, receiver = unbound(function, ())
        for target, first in ((member, receiver), (type(function).__call__, (function,))):
            if (rule := find_rule(target)) is not None and rule.watched:
                return functools.partial(self._watched_call, rule.watched, site, *first)
        if find_rule(member) is None and self._reach(function):
            return function
        return functools.partial(self._library_call, self._run, function, member, receiver, site)

    def _watched_call(self, watched: Callable[..., Any], site: int, /, *args: Any, **kwargs: Any) -> Any:
        """A library that draws inside itself shows its own calls, which are then treated like the user's."""
        return watched(functools.partial(self.callee, site=site), *args, **kwargs)

    def _library_call(
        self, run: Run, function: Any, member: Any, receiver: Any, site: int, /, *args: Any, **kwargs: Any
    ) -> Any:
        rule = find_rule(function) or find_rule(member)
        target, given = (function, args) if find_rule(function) else (member, (*receiver, *args))
        if rule is not None and rule.draws:
            at = self.sites[site] if site >= 0 else None
            run.tape.call = f"`{at.text}` ({os.path.basename(at.file)}:{at.line})" if at else "the original"
            return replayed(run.tape, rule, target, given, kwargs)
        args = tuple(self._callback(value, site) for value in args)
        kwargs = {name: self._callback(value, site) for name, value in kwargs.items()}
        stand_in = STAND_INS.get(member) if isinstance(member, Hashable) else None
        result = stand_in(*receiver, *args, **kwargs) if stand_in else function(*args, **kwargs)
        self._note_precision(result)
        share = rule.tolerance_for(given, kwargs) if rule else 0
        run.tolerance = max(run.tolerance, share)
        if not run.nudge or not (share or is_inexact(function, args)):
            return result
        name, operands = getattr(function, "__name__", ""), (*receiver, *args)
        if isinstance(result, np.ndarray) and any(result is given for given in (*args[1:], *kwargs.values())):
            result[...] = run.nudge(result, name, operands, share)  # the caller reads it from `out` or `dst`
            return result
        if "out" in kwargs:
            return result
        return run.nudge(result, name, operands, share, own_error(member, operands, kwargs, result))

    def _callback(self, value: Any, site: int) -> Any:
        """An argument that a library may call: a random function is intercepted, and the user's is instrumented."""
        if not callable(value) or isinstance(value, type) or self._reach(value):
            return value
        rule = find_rule(unbound(value.func if isinstance(value, functools.partial) else value, ())[0])
        return self.callee(value, site) if rule is not None and rule.draws else value

    def computed(self, value: Any, inexact: bool) -> Any:
        if self._run is None:
            return value
        self._run.steps += 1
        if self._run.nudge is None:
            return value
        return self._run.nudge(value, "pow") if inexact or self._subject.options.float32 else value

    def compared(self, value: Any, site: int, position: int) -> Any:
        run = self._run
        if run is not None and len(run.margins) < _MOST_COMPARISONS:
            number = _number(value)
            if number is not None:
                run.thresholds.setdefault((site, position), number)
                if position and self._left.get(site) is not None:
                    run.margins.append(((site, position), self._left[site] - number))
            self._left[site] = number
        return value

    def branched(self, value: Any, site: int) -> bool:
        outcome = bool(value)
        if self._run is not None:
            self._run.branches.add((site, outcome))
        return outcome


def _asks_for_tensor(error: Exception | None) -> bool:
    is_missing = isinstance(error, AttributeError) and isinstance(error.obj, (np.ndarray, np.generic, bytes, tuple))
    return is_missing and any(hasattr(own, getattr(error, "name", "")) for own in (tf.constant(0), tf.TensorShape([])))


def _number(value: Any) -> float | None:
    if isinstance(value, (np.ndarray, tf.Tensor)) and tuple(value.shape) in ((), (1,)):
        value = np.ravel(value)[0]
    is_usable = (
        isinstance(value, _NUMBERS) and (not isinstance(value, int) or abs(value) < 2**64) and math.isfinite(value)
    )
    return float(value) if is_usable else None


@contextmanager
def _contained() -> Iterator[None]:
    """The original prints nothing, and leaves the global generators as they were."""
    states, eager = (np.random.get_state(), random.getstate()), tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            yield
    finally:
        tf.config.run_functions_eagerly(eager)
        np.random.set_state(states[0])
        random.setstate(states[1])
