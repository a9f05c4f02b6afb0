"""A constant table as tensors, so that reading a row at run time takes the same graph however many rows there are.

A *column* is a sequence of real values. It is compiled to a *reader*: a function from a position to the evaluator's
value. Records are split into a column for each field, and lists or arrays of unequal length are joined, with offsets.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import os
import re
import types
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeAlias

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.ir import ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import BOOL, INT, Constant, Size, Value
from np2tf.signature import STRING, Kind
from np2tf.staging import lists, merging, rows
from np2tf.staging.array import fresh, wrap
from np2tf.staging.decisions import MOST_CANDIDATES, Choice
from np2tf.staging.heap import Cell, read_only
from np2tf.staging.libraries import is_users
from np2tf.staging.objects import Dict, Instance, Model
from np2tf.staging.stage import stage

Reader: TypeAlias = Callable[[Value], object]

_NUMBERS = (bool, int, float, complex, np.number, np.bool_)
_SHORT = 16  # items of a list that are held one by one
_MOST_SETTINGS = 512  # values in a table of names or functions, whose rows are better as branches
_DEEPEST = 8
_FILE_NAME = re.compile(r"[/\\]|\w\.[A-Za-z]\w{1,4}$")


@dataclass(frozen=True, eq=False)
class _Unreadable(Choice):
    """A field that no tensor can hold. Only using it is refused."""

    kind: str

    def possible(self) -> NoReturn:
        message = f"this is one of many {self.kind} objects in a table, and which one is only known at run time"
        raise ConversionError(Code.VARIANTS, message, "keep numbers, strings, arrays, lists or dicts in the table")


class Column:
    """`hold` gives a captured object as the evaluator holds it."""

    def __init__(self, values: Sequence[object], hold: Callable[[Any], object]) -> None:
        self.values, self.hold = values, hold

    def at(self, index: Size) -> Any:
        """The value at a position that is in range. It cannot be written to."""
        if isinstance(index, int):
            return self.hold(self.values[index])
        return self._read(ops.clamped(index, len(self.values)))

    def taken(self, positions: Value) -> lists.List:
        """The values at these positions, as a list whose items are only read as they are used."""
        return _lister(self._read, len(self.values))(positions)

    @functools.cached_property
    def is_data(self) -> bool:
        """Whether it is samples, rather than a few settings that the code after it wants as constants."""
        leaves = list(itertools.islice(_leaves(self.values, _DEEPEST), _MOST_SETTINGS + 1))
        if any(hasattr(leaf, "__fspath__") or (isinstance(leaf, str) and _FILE_NAME.search(leaf)) for leaf in leaves):
            return True
        if any(leaf is np.nan for leaf in leaves) and any(isinstance(leaf, str) for leaf in leaves):  # with gaps
            return True
        is_numeric = all(isinstance(leaf, (*_NUMBERS, np.ndarray)) for leaf in leaves)
        return len(leaves) > (_SHORT if is_numeric else _MOST_SETTINGS)

    @functools.cached_property
    def _read(self) -> Reader:
        return self._reader(self.values, _DEEPEST)

    def _reader(self, values: Sequence[object], depth: int) -> Reader:
        """Values of different forms are read as a Choice."""
        groups: dict[Hashable, list[int]] = {}
        for position, value in enumerate(values):
            groups.setdefault(_form(value) if depth else id(value), []).append(position)
        if len(groups) > MOST_CANDIDATES or (len(groups) > 1 and all(isinstance(v, os.PathLike) for v in values)):
            return self._of_models(values, depth) if depth else _unreadable(values)
        if len(groups) == 1:
            return self._of_one_form(values, depth)
        tags, places = np.zeros(len(values), BOOL if len(groups) == 2 else INT), np.zeros(len(values), INT)
        for case, members in enumerate(groups.values()):
            tags[members], places[members] = case, np.arange(len(members))
        tag, place = _taker(tags), _taker(places)
        cases = [(self._of_one_form([values[k] for k in group], depth), len(group)) for group in groups.values()]
        return lambda at: Choice(tag(at), tuple(read(ops.clamped(place(at), count)) for read, count in cases))

    def _of_one_form(self, values: Sequence[Any], depth: int) -> Reader:
        first = values[0]
        if not depth or _form(first) == id(first) or all(value is np.nan for value in values):  # it is tested by `is`
            return lambda _: self.hold(first)
        if isinstance(first, (str, bytes)):
            take = _taker(encoded(values))
            return lambda at: wrap(take(at), Kind.PYTHON if isinstance(first, str) else Kind.SCALAR)
        if isinstance(first, _NUMBERS):
            take = _taker(np.array(values))
            return lambda at: wrap(take(at), Kind.SCALAR if isinstance(first, np.generic) else Kind.PYTHON)
        if isinstance(first, np.ndarray):
            return _of_arrays(values)
        if isinstance(first, list) and (len(first) > _SHORT or len(set(map(len, values))) > 1):
            return self._of_uneven_lists(values, depth)
        if isinstance(first, (tuple, list)):
            fields = self._fields(values, depth)
            if isinstance(first, tuple):
                return lambda at: tuple.__new__(type(first), fields(at))
            return lambda at: read_only(lists.List(fields(at)))
        records = values if isinstance(first, dict) else _watched_attributes(values)
        names, fields = list(records[0]), self._fields([list(record.values()) for record in records], depth)
        make = Dict if isinstance(first, dict) else functools.partial(Instance, type(first))
        return lambda at: read_only(make(dict(zip(names, fields(at)))))

    def _fields(self, records: Sequence[Sequence[Any]], depth: int) -> Callable[[Value], list[object]]:
        readers = [self._reader([record[k] for record in records], depth - 1) for k in range(len(records[0]))]
        return lambda at: [read(at) for read in readers]

    def _of_uneven_lists(self, values: Sequence[list[Any]], depth: int) -> Reader:
        """Each is a run of positions in one column of all their items."""
        items = list(itertools.chain.from_iterable(values))
        read, run = self._reader(items, depth - 1), _runs(list(map(len, values)))
        listed = _lister(read, len(items))

        def sublist(at: Value) -> lists.List:
            start, count = run(at)
            return listed(start + ops.iota(count))

        return sublist

    def _of_models(self, values: Sequence[object], depth: int) -> Reader:
        """Many of a library's objects, such as paths, as the fields of their models."""
        models: list[Any] = [self.hold(value) for value in values]
        kind = type(models[0])
        if not (issubclass(kind, Model) and dataclasses.is_dataclass(kind)) or len(set(map(type, models))) > 1:
            return _unreadable(values)
        names = [field.name for field in dataclasses.fields(kind)]
        fields = self._fields([[getattr(model, name) for name in names] for model in models], depth)
        return lambda at: kind(*fields(at))


def read_on_use(read: Reader, count: int) -> lists.List:
    """`[read(k) for k in range(count)]`, with no work for the items that are not used."""
    return _lister(read, count)(ops.iota(count))


def _lister(read: Reader, count: int) -> Callable[[Value], lists.List]:
    form = merging.Form(("column", id(read)), lambda binding: read(ops.clamped(binding.values[0], count)))
    return lambda at: read_only(lists.List([rows.Rows(at.shape[0], None, form, (rows.Stack(at, ()),), Cell(None))]))


def encoded(texts: Iterable[str | bytes]) -> Constant:
    return np.array(
        [text.encode(errors="surrogateescape") if isinstance(text, str) else bytes(text) for text in texts], STRING
    )


def _is_record(value: object) -> bool:
    """An object that is nothing but its attributes."""
    kind: type = type(value)
    return kind is types.SimpleNamespace or _has_plain_attributes(kind)


@functools.lru_cache(256)
def _has_plain_attributes(kind: type) -> bool:
    return kind is not object and all(is_users(base) and "__slots__" not in vars(base) for base in kind.__mro__[:-1])


def _form(value: Any) -> Hashable:
    """Values with equal forms share their tensors. An object that cannot be split up has a form to itself."""
    kind: type = type(value)
    if kind in (str, bytes, bool, float, complex, list) or (kind is int and -(2**63) <= value < 2**63):
        return kind
    if kind is np.ndarray or isinstance(value, np.generic):
        is_plain = value.dtype.kind in ("biufc" if kind is np.ndarray else "biufcUS") and value.dtype.isnative
        return (kind, value.dtype.char, value.ndim) if is_plain else id(value)
    if kind is tuple or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        return kind, len(value)
    if kind is dict:
        return kind, *value
    return (kind, *vars(value)) if _is_record(value) else id(value)


def _leaves(value: object, depth: int) -> Iterator[object]:
    value = vars(value) if _is_record(value) and not callable(value) else value
    if depth and isinstance(value, (list, tuple, dict)):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member, depth - 1)
    else:
        yield value


def _watched_attributes(records: Sequence[object]) -> list[dict[str, object]]:
    def read() -> list[dict[str, object]]:
        return list(map(vars, records))

    stage().captures.append((read, attributes := read()))
    return attributes


def _unreadable(values: Sequence[object]) -> Reader:
    return lambda at: _Unreadable(at, (), type(values[0]).__name__)


def _taker(array: Constant) -> Callable[[Value], Value]:
    return functools.partial(ops.take, ops.as_value(array))


def _size_taker(sizes: Constant) -> Callable[[Value], Size]:
    if sizes.min() == sizes.max():
        return lambda _: int(sizes[0])
    take = _taker(sizes)
    return lambda at: as_size(take(at))


def _runs(lengths: Sequence[int] | Constant) -> Callable[[Value], tuple[Value, Size]]:
    """Where each of several runs starts once they are joined, and its length."""
    sizes = np.array(lengths, INT)
    start, size = _taker(np.cumsum(sizes) - sizes), _size_taker(sizes)
    return lambda at: (start(at), size(at))


def _of_arrays(arrays: Sequence[Constant]) -> Reader:
    shapes = np.array([array.shape for array in arrays], INT)
    is_contiguous = all(array.flags.c_contiguous for array in arrays)
    if (shapes == shapes[0]).all():
        take = _taker(np.array(arrays))
        return lambda at: read_only(fresh(take(at), is_contiguous))
    uneven = 1 + max(np.flatnonzero((shapes != shapes[0]).any(0)))  # so many leading axes are joined into one
    counts, tail = shapes[:, :uneven].prod(1), arrays[0].shape[uneven:]
    joined = ops.as_value(
        np.concatenate([array.reshape(count, *tail) for array, count in zip(arrays, counts.tolist())])
    )
    run, sizes = _runs(counts), [_size_taker(column) for column in shapes.T[:uneven]]

    def read(at: Value) -> object:
        part = ops.slice_axis(joined, 0, *run(at))
        part = part if uneven == 1 else ops.reshape(part, (*(size(at) for size in sizes), *tail))
        return read_only(fresh(part, is_contiguous))

    return read
