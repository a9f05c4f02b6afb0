"""Runs of the original on real samples, which leave no trace in the user's process."""

from __future__ import annotations

import contextlib
import functools
import inspect
import io
import itertools
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.errors import Code, ConversionError, Span
from np2tf.samples.probes import Position, end_of, probed, start_of
from np2tf.samples.sites import Site, calls_under_way
from np2tf.signature import STRING, Examples, Kind, Spec, Untyped
from np2tf.staging.stated import RealCall
from np2tf.state import State, reseed

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_ENOUGH_RUNS, _FEWEST_RUNS = 16, 3  # that reach the place
_MOST_RUNS = 256  # in search of a branch that is seldom taken
_SECONDS, _SECONDS_IN_SEARCH = 1.0, 5.0
_MOST_VISITS = 32  # that are kept of one run


@contextlib.contextmanager
def contained(state: State) -> Iterator[None]:
    """The user's code runs in silence, and what it changes is put back."""
    import tensorflow as tf

    was_eager = tf.config.functions_run_eagerly()
    with state.preserved(), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        tf.config.run_functions_eagerly(True)  # a tf.function would trace, and so never see a real value
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                yield
        finally:
            tf.config.run_functions_eagerly(was_eager)


@contextlib.contextmanager
def _as_in_a_graph() -> Iterator[None]:
    """Run eagerly, tf.numpy_function gives its function arrays of rank 0, and not bytes and numbers."""
    from tensorflow.python.ops import script_ops

    def py_func(func: Any, *args: Any, **kwargs: Any) -> Any:
        return usual(lambda *given: func(*(x[()] if isinstance(x, np.ndarray) else x for x in given)), *args, **kwargs)

    usual, script_ops.py_func_common = script_ops.py_func_common, py_func
    try:
        yield
    finally:
        script_ops.py_func_common = usual


def copied(tree: Any) -> Any:
    """With copies of its arrays and plain containers."""
    if type(tree) in (tuple, list, dict) or hasattr(tree, "_fields"):
        return trees.rebuilt(tree, {key: copied(member) for key, member in (trees.children(tree) or {}).items()})
    return tree.copy("K") if type(tree) is np.ndarray else tree


def is_run_time(tree: Any) -> bool:
    return any(isinstance(leaf, (Spec, Untyped)) for leaf in trees.leaves(tree))


@dataclass(frozen=True)
class Visits:
    """What was seen each time that the original came to one place."""

    seen: list[Any]
    per_sample: float


class Original:
    """The function being compiled, with real arguments for it."""

    def __init__(
        self, function: Any, signature: inspect.Signature, declared: dict[str, Any], examples: Examples
    ) -> None:
        """`declared` has each argument as a real object, or as a tree with a Spec for what a sample gives."""
        self.function, self._examples = function, examples
        self._signature, self._declared = signature, declared
        self._seen: dict[Any, Visits] = {}
        self._returned: list[Any] = []
        self.failure: Exception | None = None  # the first error of a run

    @functools.cached_property
    def state(self) -> State:
        return State({"" if "self" in self._declared else "self": self.function, **self._declared})

    @functools.cached_property
    def _samples(self) -> Sequence[Any]:
        return self._examples.read()

    @functools.cached_property
    def _kind(self) -> Kind:
        """What the function takes: NumPy's values, as from numpy_function; tensors; or Python's own text."""
        with contained(self.state), _as_in_a_graph():
            for kind in (Kind.ARRAY, Kind.TENSOR, Kind.PYTHON):
                if any(self._succeeds(self._arguments(sample, kind)) for sample in self._samples):
                    return kind
        return Kind.ARRAY

    def arguments(self) -> list[Arguments]:
        return [self._arguments(sample, self._kind) for sample in self._samples]

    def _arguments(self, sample: Any, kind: Kind) -> Arguments:
        given = iter(sample)

        def filled(tree: Any, real: Any, path: str) -> Any:
            if isinstance(tree, (Spec, Untyped)):
                return _received(sample[path] if isinstance(sample, dict) else real, tree, kind)
            if not is_run_time(tree):
                return tree
            members, parts = trees.children(tree) or {}, trees.children(real) or {}
            names = dict(enumerate(getattr(tree, "_fields", ())))
            return trees.rebuilt(
                tree,
                {key: filled(part, parts.get(key), f"{path}.{names.get(key, key)}") for key, part in members.items()},
            )

        def argument(name: str, tree: Any) -> Any:
            if not is_run_time(tree):
                return tree
            is_starred = self._signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
            return filled(tree, tuple(given) if is_starred else next(given, None), name)

        bound = self._signature.bind_partial()
        try:
            bound.arguments.update({name: argument(name, tree) for name, tree in self._declared.items()})
        except KeyError as error:
            raise ConversionError(Code.BAD_INPUT, f"there are no examples of {error}", "give some of each") from None
        return bound.args, bound.kwargs

    def _succeeds(self, arguments: Arguments, returned: list[Any] | None = None) -> bool:
        """The first few results are added to `returned`."""
        try:
            result = self.function(*arguments[0], **arguments[1])
        except Exception as error:  # one bad sample says nothing about the others
            self.failure = self.failure or error
            return False
        if returned is not None and len(returned) < _ENOUGH_RUNS:
            returned.append(copied(result))
        return True

    @functools.cached_property
    def seconds(self) -> float:
        """The time of one call, once the first has filled any caches."""
        calls, spent = self.arguments(), []
        with contained(self.state), _as_in_a_graph():
            for arguments in calls[:1] + copied(calls[:_FEWEST_RUNS]):
                start = time.perf_counter()
                if self._succeeds(arguments):
                    spent.append(time.perf_counter() - start)
        return float(np.median(spent[1:] or spent or [0]))

    @functools.cached_property
    def results(self) -> list[Any]:
        """What it returns for the first samples. Runs that were made to watch a call serve for this too."""
        if len(self._returned) >= _FEWEST_RUNS:
            return list(self._returned)
        found, calls = [], list(itertools.islice(itertools.cycle(self.arguments()), _ENOUGH_RUNS))
        with contained(self.state), _as_in_a_graph():
            start = time.perf_counter()
            for number, (args, kwargs) in enumerate(calls):
                reseed(self.state.generators, number)
                with contextlib.suppress(Exception):  # one bad sample says nothing about the others
                    found.append(self.function(*copied(args), **copied(kwargs)))
                if len(found) >= _FEWEST_RUNS and time.perf_counter() - start > _SECONDS:
                    break
        return found

    def real_calls(self, function: Any) -> list[RealCall]:
        return self.calls_of(function).seen

    def calls_of(self, function: Any) -> Visits:
        """The RealCalls of `function` that the call expression being compiled makes."""
        sites = calls_under_way()
        key = sites, id(getattr(function, "__self__", function)), str(getattr(function, "__qualname__", ""))
        return self._observed(key, sites, _Recorder(sites, function, None)) if sites else Visits([], 0)

    def variables_at(self, statement: Site) -> Visits:
        """The local variables, each time that the original comes to a statement of the function being compiled."""
        sites = calls_under_way()
        return self._observed((sites, statement), (*sites, statement), _Recorder(sites, None, statement.span))

    def _observed(self, key: Any, sites: Sequence[Site], recorder: _Recorder) -> Visits:
        if key not in self._seen:
            kind, runs, returned = self._kind, list[list[Any]](), list[Any]()
            with contained(self.state), _as_in_a_graph(), probed({site.function for site in sites}, recorder):
                start = time.perf_counter()
                for sample in itertools.islice(itertools.cycle(self._samples), _MOST_RUNS):
                    reseed(self.state.generators, len(runs))
                    runs.append([])
                    recorder.visits = runs[-1]
                    self._succeeds(self._arguments(sample, kind), returned)
                    reached = sum(map(bool, runs))
                    limit = _SECONDS if reached >= _FEWEST_RUNS else _SECONDS_IN_SEARCH
                    if reached >= _ENOUGH_RUNS or time.perf_counter() - start > limit:
                        break
            self._returned = max(self._returned, returned, key=len)
            seen = [visit for turn in itertools.zip_longest(*runs) for visit in turn if visit is not None]
            self._seen[key] = Visits(seen, len(seen) / max(len(runs), 1))
        return self._seen[key]


def _received(value: Any, spec: Spec | Untyped, kind: Kind) -> Any:
    import tensorflow as tf

    if value is None:
        raise KeyError("one of the arguments")
    value = os.fsencode(value) if isinstance(value, (str, os.PathLike)) else value
    dtype = STRING if isinstance(value, bytes) else getattr(spec, "dtype", None)
    array = np.array(value, dtype)
    own = getattr(spec, "kind", Kind.ARRAY)
    if Kind.TENSOR in (own, kind) and own is not Kind.PYTHON:
        return tf.constant(array, tf.as_dtype(array.dtype))
    if Kind.PYTHON in (own, kind) and not array.ndim and (own is Kind.PYTHON or dtype == STRING):
        return array.item().decode() if array.dtype == STRING else array.item()
    return array[()]


class _Recorder(threading.local):
    """Keeps what reaches one call or statement, when it is reached through the same calls as the compiler took."""

    __slots__ = ("visits",)  # a slot is shared by all threads

    def __init__(self, sites: Sequence[Site], function: Any, statement: Span | None) -> None:
        self._wanted = [end_of(site.span) for site in sites]
        self._function, self._statement = function, statement and start_of(statement)
        self._under_way: list[Position] = []
        self.visits: list[Any] = getattr(self, "visits", [])

    def _is_there(self) -> bool:
        """A thread that the original starts sees only the last of the calls."""
        outer = len(self._wanted) - len(self._under_way)
        return outer >= 0 and self._wanted[outer:] == self._under_way and len(self.visits) < _MOST_VISITS

    def statement(self, start: Position) -> None:
        if start == self._statement and self._is_there():
            self.visits.append(copied(dict(sys._getframe(1).f_locals)))

    def call(self, end: Position, function: Any) -> Callable[..., Any]:
        def made(*args: Any, **kwargs: Any) -> Any:
            self._under_way.append(end)
            try:
                if self._statement:
                    return function(*args, **kwargs)
                if _is_call_of(function, self._function):
                    return self._recorded(function, *args, **kwargs)
                handed = functools.partial(self._recorded, self._function)  # as to `map`
                return function(*(handed if arg is self._function else arg for arg in args), **kwargs)
            finally:
                self._under_way.pop()

        return made

    def _recorded(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not self._is_there() or not self._under_way:
            return function(*args, **kwargs)
        given, named = copied((args, kwargs))
        result = function(*args, **kwargs)
        self.visits.append(RealCall(given, named, result))
        return result


def _is_call_of(callee: Any, function: Any) -> bool:
    owner = getattr(callee, "__self__", None)
    method = getattr(type(owner), str(getattr(callee, "__name__", "")), None)
    forms = callee, method, getattr(callee, "func", None), type(callee).__call__
    return any(each is function for each in forms) or (inspect.isroutine(callee) and callee == function)
