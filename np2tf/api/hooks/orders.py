"""Sequences whose rows are known while their order is not, and the calls that shuffle them or keep their order."""

from __future__ import annotations

import copy
import logging
import random
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from np2tf.staging.libraries import is_listed
from np2tf.staging.purity import is_pure

_GENERATORS = (np.random.RandomState, np.random.Generator, random.Random)
_MAKE_GENERATORS = (np.random.RandomState, np.random.default_rng, random.Random)
_CONVERSIONS = (list, tuple, np.array, np.asarray, copy.copy, copy.deepcopy)
_CONVERTING_METHODS = ("astype", "copy", "to_list", "to_numpy", "tolist")
_GLOBAL_GENERATOR = np.random.shuffle.__self__  # type: ignore[attr-defined]


class NotAReshuffle(Exception):
    """The code does more than put rows in a new order."""


@dataclass(eq=False)
class Rows:
    """The rows of `base`, after the uniform permutations that `order` names. A shuffle in place changes `order`."""

    base: Any
    order: tuple[Hashable, ...] = ()
    is_renumbered: bool = False  # a table whose index was reset after its last shuffle
    is_own: bool = True


@dataclass(frozen=True)
class Batches:
    """A list of runs of `rows`, which follow one another and have these sizes. Like views, they see later shuffles."""

    rows: Rows
    sizes: tuple[int, ...]

    @staticmethod
    def of(rows: Rows, cut: Callable[[Any], Any]) -> Batches:
        """`cut` does to the positions what the code does to the rows."""
        runs = cut(positions := np.arange(len(rows.base)))
        if is_table(rows.base) or not np.array_equal(np.concatenate(runs), positions):
            raise NotAReshuffle
        if isinstance(rows.base, np.ndarray):
            return Batches(rows, tuple(map(len, runs)))
        if not isinstance(rows.base, list):
            raise NotAReshuffle
        return Batches(replace(rows), tuple(map(len, runs)))


@dataclass(frozen=True)
class Varying:
    """A value that is different in other epochs, such as a count of them. It can only be printed, or be a seed."""

    now: Any


def is_table(value: object) -> bool:
    return is_listed(type(value), "tables")


def is_array(value: object) -> bool:
    """NumPy's, or a library's own, such as the `.values` of a table's column of text."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    is_vector = hasattr(type(value), "take") and is_listed(type(value), "data") and getattr(value, "ndim", 0) == 1
    return is_vector and not is_table(value)


def _arrays_in(rows: Any) -> list[Any]:
    if is_table(rows):
        return [rows.array] if rows.ndim == 1 else [column.array for _, column in rows.items()]
    return [rows] if is_array(rows) else []


def known(value: Any) -> Any:
    """The real value, if it is the same in every epoch."""
    if isinstance(value, (Varying, Batches)) or (isinstance(value, Rows) and value.order):
        raise NotAReshuffle
    return value.base if isinstance(value, Rows) else value


class Shuffler:
    """Makes calls on `Rows`. Two permutations have one name only if a seed makes them equal."""

    def __init__(self) -> None:
        self._rows: dict[int, Rows] = {}
        self._streams: dict[Any, Hashable] = {}  # for each generator: its seed, and the sizes shuffled since

    def held(self, value: Any, is_own: bool = False) -> Any:
        """A sequence is the same `Rows` under all its names. Only the object's own, or a new one, may be shuffled."""
        if is_array(value) or type(value) in (list, tuple, range) or is_table(value):
            return self._rows.setdefault(id(value), Rows(value, is_own=is_own))
        return value

    @property
    def shuffled_in_place(self) -> list[Any]:
        return [rows.base for rows in self._rows.values() if rows.order]

    def call(self, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
        owner = _GLOBAL_GENERATOR if function is np.random.seed else getattr(function, "__self__", None)
        first: Any = args[0] if args else None
        if isinstance(owner, _GENERATORS):
            return self._draw(owner, function.__name__, *args, **kwargs)
        if function in _MAKE_GENERATORS:
            self._draw(generator := function(), "seed", *args, **kwargs)
            return generator
        if is_listed(function, "shuffles"):
            draw = self._permutation(self._generator(**kwargs), len(first.base))
            shuffled = tuple(Rows(rows.base, (*rows.order, draw)) for rows in args)
            return shuffled if len(args) > 1 else shuffled[0]
        if function is len and isinstance(first, Rows):
            return len(first.base)
        if function is len and isinstance(first, Batches):
            return len(first.sizes)
        if function in (np.array_split, np.split) and isinstance(first, Rows) and first.order:
            (sections,) = map(known, [*args[1:], *kwargs.values()])
            rows = first if is_table(first.base) else self._converted(first, np.asarray, (), {})
            return Batches.of(rows, lambda positions: function(positions, sections))
        if function is zip and len({rows.order for rows in args}) == len({len(rows.base) for rows in args}) == 1:
            return Rows(list(zip(*(rows.base for rows in args))), first.order)
        if function in _CONVERSIONS and isinstance(first, Rows) and not is_table(first.base):
            return self._converted(first, function, args[1:], kwargs)
        if not is_pure(function) and function is not logging.getLogger:
            raise NotAReshuffle
        return self.held(function(*map(known, args), **{name: known(value) for name, value in kwargs.items()}), True)

    def attribute(self, rows: Rows, name: str) -> Any:
        if name in ("shape", "size"):
            return getattr(rows.base, name)
        if name in _CONVERTING_METHODS:
            return Method(lambda *args, **kwargs: self._converted(rows, getattr(type(rows.base), name), args, kwargs))
        if name == "values" or (name == "index" and is_table(rows.base) and not rows.is_renumbered):
            return Rows(np.asarray(getattr(rows.base, name)), rows.order)
        methods: dict[str, Callable[..., Any]] = {"sample": self._sampled, "reset_index": self._renumbered}
        if name not in methods or not is_table(rows.base):
            raise NotAReshuffle
        return Method(lambda *args, **kwargs: methods[name](rows, *args, **kwargs))

    def taken(self, rows: Rows, positions: Rows) -> Rows:
        """`rows[positions]`."""
        numbers, every = np.asarray(positions.base), np.arange(len(rows.base))
        if numbers.dtype.kind not in "iu" or not positions.order or not np.array_equal(np.sort(numbers), every):
            raise NotAReshuffle
        fixed = () if np.array_equal(numbers, every) else (numbers.tobytes(),)
        return Rows(rows.base, (*rows.order, *fixed, *positions.order))

    def _converted(self, rows: Rows, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Rows:
        if function in (copy.copy, copy.deepcopy, getattr(type(rows.base), "copy", None)):
            return replace(rows, is_own=True)
        result = function(rows.base, *map(known, args), **kwargs)
        return rows if result is rows.base else replace(rows, base=result, is_own=True)

    def _sampled(self, table: Rows, n: Any = None, frac: Any = None, ignore_index: bool = False, **seed: Any) -> Rows:
        if (n, frac) not in ((None, 1), (len(table.base), None)):
            raise NotAReshuffle
        draw = self._permutation(self._generator(**seed), len(table.base))
        return Rows(table.base, (*table.order, draw), ignore_index)

    def _renumbered(self, table: Rows, drop: bool = False, inplace: bool = False) -> Rows | None:
        if not drop:
            raise NotAReshuffle
        if not inplace:
            return replace(table, is_renumbered=True)
        table.is_renumbered = True
        return None

    def _generator(self, random_state: Any = None) -> Any:
        """The keyword is None for NumPy's global generator, or a generator, or a seed."""
        if random_state is None or isinstance(random_state, _GENERATORS):
            return random_state or _GLOBAL_GENERATOR
        return self.call(np.random.RandomState, [random_state], {})

    def _permutation(self, generator: Any, count: int) -> Hashable:
        self._streams[generator] = self._streams.get(generator, generator), count
        return self._streams[generator]

    def _draw(self, generator: Any, name: str, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        x = kwargs.pop("seed", x)
        if name == "seed":
            seed = object() if x is None else x.now if isinstance(x, Varying) else known(x)
            self._streams[generator] = type(generator), seed
        elif name in ("get_state", "getstate"):
            return Varying(self._streams.get(generator, generator))
        elif name in ("set_state", "setstate") and isinstance(x, Varying):
            self._streams[generator] = x.now
        elif name == "shuffle" and not args and not kwargs and self._moves_alone(x, generator):
            x.order += (self._permutation(generator, len(x.base)),)
        else:
            return self._permuted(generator, name, x if isinstance(x, Rows) else Rows(np.arange(x)), *args, **kwargs)
        return None

    def _permuted(
        self, generator: Any, name: str, rows: Rows, size: Any = None, replace: Any = True, k: Any = None
    ) -> Rows:
        count = len(rows.base)
        takes_all = {"permutation": size is None, "sample": count in (size, k), "choice": size == count and not replace}
        if not takes_all.get(name):
            raise NotAReshuffle
        base = list(rows.base) if name == "sample" else np.asarray(rows.base)
        return Rows(base, (*rows.order, self._permutation(generator, count)))

    def _moves_alone(self, rows: Rows, generator: Any) -> bool:
        """Whether shuffling it in place changes nothing else. Python's shuffle would spoil the rows of a matrix."""
        if not rows.is_own or not is_array(rows.base):
            return rows.is_own and isinstance(rows.base, list)
        others = [part for each in self._rows.values() if each.base is not rows.base for part in _arrays_in(each.base)]
        is_shared = any(other is rows.base or np.may_share_memory(other, rows.base) for other in others)
        return not is_shared and not (isinstance(generator, random.Random) and rows.base.ndim > 1)


@dataclass(frozen=True)
class Method:
    """A method of `Rows`, which is given its arguments as they are held."""

    run: Callable[..., Any]
