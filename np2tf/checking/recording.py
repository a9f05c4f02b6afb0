"""Records and steers the draws of a generated module, by wrapping the two helpers that they all go through."""

from __future__ import annotations

import inspect
import re
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.checking.steering import steered
from np2tf.checking.subject import Case, Place

MOST_DRAWS = 20_000  # of one sample, made one after another; more is taken for an endless loop


@dataclass(frozen=True, eq=False)
class Draw:
    """One draw of one sample. In a batch its arrays may be padded."""

    place: Place
    sampler: str
    stream: int | None
    parameters: tuple[Any, ...]
    natural: Any  # the bits before steering
    bits: Any
    values: Any


def helper_named(module: types.ModuleType, name: str, first: str) -> str | None:
    """A helper gets a suffix where the user has taken its name."""
    for found, value in vars(module).items():
        is_candidate = re.fullmatch(rf"{name}_*\d*", found) and inspect.isfunction(value)
        if is_candidate and value.__code__.co_varnames[:1] == (first,):
            return found
    return None


class _Unfused:
    """TensorFlow, except that nothing is given to XLA, where no Python can run."""

    def __getattr__(self, name: str) -> Any:
        return getattr(tf, name)

    def function(self, *args: Any, jit_compile: bool = False, **kwargs: Any) -> Any:
        return args[0] if args else lambda function: function


class Recorder:
    def __init__(self, module: types.ModuleType) -> None:
        """Changes the module, which must be a copy of its own."""
        self._cases: Sequence[Case] = ()
        self._rows: dict[int, int] = {}  # by key
        self._draws: list[dict[Place, Draw]] = []
        self._steps, self.problem = 0, ""
        namespace = vars(module)
        for name, value in namespace.items():
            if value is tf:
                namespace[name] = _Unfused()
            elif getattr(value, "_jit_compile", False):
                namespace[name] = value.python_function
        for name, first, wrap in (("_keys", "seed", self._keys), ("_draw", "sampler", self._draw)):
            if found := helper_named(module, name, first):
                namespace[found] = wrap(namespace[found])

    def begin(self, cases: Sequence[Case]) -> None:
        self._cases, self._rows, self._draws, self.problem = cases, {}, [{} for _ in cases], ""
        self._steps = 0

    def draws(self, row: int) -> list[Draw]:
        """In the order in which the original makes them."""
        return [draw for _, draw in sorted(self._draws[row].items())]

    def _keys(self, real: Callable[..., Any]) -> Callable[..., Any]:
        def note(keys: Any) -> Any:
            self._rows = {int(key): row for row, key in enumerate(np.ravel(keys))}
            if len(self._rows) != len(self._cases):
                self.problem = "the rows of a batch do not each have a random key of their own"
            return keys

        return lambda *args, **kwargs: _through(note, real(*args, **kwargs))

    def _draw(self, real: Callable[..., Any]) -> Callable[..., Any]:
        def draw(sampler: Any, key: Any, place: Sequence[Any], *parameters: Any, **options: Any) -> Any:
            natural = real(lambda bits, *_: bits, key, place, *parameters, **options)
            stream, rank = options.get("stream"), len(options.get("shape", ()))
            site = _Site(self, re.sub(r"^_+|_*\d*$", "", sampler.__name__), rank, len(place), stream is not None)
            given = [key, options.get("active", True), 0 if stream is None else stream, *place, *parameters]
            given = [tf.convert_to_tensor(np.asarray(x) if not tf.is_tensor(x) else x) for x in given]
            bits = _through(site.steer, natural, *given)
            return _through(site.record, sampler(bits, *parameters), bits, natural, *given)

        return draw

    def row_of(self, key: int) -> int | None:
        if key not in self._rows:
            self.problem = "a draw does not use its sample's random key, so it is not fresh for every sample"
        return self._rows.get(key)

    def case(self, row: int) -> Case:
        return self._cases[row]

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > MOST_DRAWS * len(self._cases):
            raise TimeoutError("it keeps drawing")

    def add(self, row: int, draw: Draw) -> None:
        if self._draws[row].setdefault(draw.place, draw) is not draw:
            self.problem = f"the draw numbered {list(draw.place)} is made twice, so its value is not fresh"


def _through(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    result = tf.numpy_function(function, [value, *others], value.dtype)
    result.set_shape(value.shape)
    return result


@dataclass(frozen=True)
class _Site:
    """One `_draw` in the graph. Its leading axes run over rows and vectorised iterations, and `rank` more follow."""

    recorder: Recorder
    sampler: str
    rank: int
    depth: int
    has_stream: bool

    def _each(self, shape: tuple[int, ...], given: Sequence[Any]) -> Any:
        lead = shape[: len(shape) - self.rank]
        keys, active, streams, *place = (np.broadcast_to(x, lead) for x in given[: 3 + self.depth])
        parameters = [np.broadcast_to(x, shape) for x in given[3 + self.depth :]]
        for at in np.ndindex(lead):
            if active[at] and (row := self.recorder.row_of(int(keys[at]))) is not None:
                stream = int(streams[at]) if self.has_stream else None
                own = tuple(np.array(parameter[at]) for parameter in parameters)
                yield at, row, tuple(int(part[at]) for part in place), stream, own

    def steer(self, natural: Any, *given: Any) -> Any:
        self.recorder.count_step()
        bits = np.array(natural)
        for at, row, place, stream, parameters in self._each(bits.shape, given):
            steering = self.recorder.case(row).steering
            if steering.mode != "free" or steering.forced:
                with np.errstate(all="ignore"):
                    bits[at] = steered(steering, self.sampler, place, stream, np.asarray(bits[at]), parameters)
        return bits

    def record(self, values: Any, bits: Any, natural: Any, *given: Any) -> Any:
        arrays = [np.asarray(array) for array in (natural, bits, values)]
        for at, row, place, stream, parameters in self._each(arrays[0].shape, given):
            self.recorder.add(row, Draw(place, self.sampler, stream, parameters, *(np.array(x[at]) for x in arrays)))
        return values
