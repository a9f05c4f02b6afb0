"""A DataFrame whose numbers are read from a file, or computed, at run time."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy
import pandas

from np2tf.ruleapi import FLOAT, INT, Array, Static, asarray, checked_dtype, is_scalar, np, ops, require, static, to_ir
from np2tf_rules.io.kinds import branch_on_kind
from np2tf_rules.io.sources import Source
from np2tf_rules.pandas.cells import is_numeric
from np2tf_rules.pandas.gaps import filled_from_neighbours, interpolated
from np2tf_rules.pandas.rows import field_names
from np2tf_rules.pandas.selections import Method, Selection, Tabular, is_one
from np2tf_rules.pandas.series import Computed, arithmetic
from np2tf_rules.pandas.summaries import Summary, by_column

_LARGEST_EXACT = 2**53
REDUCTIONS = ("max", "mean", "median", "min", "std", "sum", "var")


@dataclasses.dataclass(frozen=True, eq=False)
class NumberFrame(Tabular):
    """pandas makes a column int64 or float64 by what each file holds, so that is settled when the values are taken."""

    _numbers: Array  # floats, until `astype` gives all the columns one dtype
    _is_whole: Array | None  # for each column of `_numbers`; None after `astype`
    _places: pandas.Series  # each label's column in `_numbers`, or -1 if it holds text
    _kinds: tuple[str, ...]  # for each example, "i" or "f" for each column of `_numbers`
    _rows: Selection  # it only tells which other tables have the same rows
    _source: Source | None  # None if `_is_whole` is a constant

    stands_for = pandas.DataFrame

    @staticmethod
    def of(frame: Selection) -> NumberFrame:
        """Chosen rows of a constant."""
        dtypes, places = frame._real.dtypes.tolist(), _numbered(frame._real.columns)
        if len(set(dtypes)) == 1 and is_numeric(dtypes[0]):
            return NumberFrame(asarray(frame.to_numpy()), None, places, (), frame, None)
        if set(dtypes) != {INT, FLOAT}:
            raise NotImplementedError("computing with columns of several types; use `.astype`, or take `.values`")
        is_whole = asarray(numpy.array([dtype == INT for dtype in dtypes]))
        return NumberFrame(asarray(frame.to_numpy()), is_whole, places, (), frame, None)

    @property
    def columns(self) -> Any:
        return self._places.index

    def __iter__(self) -> Any:
        return self._places.index.tolist()

    def __contains__(self, key: Static) -> bool:
        return key in self._places

    def __len__(self) -> Any:
        return self._numbers.shape[0]

    @property
    def shape(self) -> tuple[Any, int]:
        return self.__len__(), len(self._places)

    @property
    def empty(self) -> Any:
        return self.__len__() * len(self._places) == 0

    def _used(self) -> numpy.ndarray[Any, Any]:
        if texts := self._places.index[self._places < 0].tolist():
            raise NotImplementedError(f"the column {texts[0]!r} does not hold numbers; drop it first")
        return numpy.asarray(self._places, INT)

    def to_numpy(self, dtype: Static = None, copy: bool = False) -> Any:
        used = self._used()
        values = self._numbers[:, used]
        if self._is_whole is not None and (dtype is None or checked_dtype(dtype).kind != "f"):
            values = self._as_inferred(values, used)
        return np.array(values, dtype)

    def _as_inferred(self, values: Array, used: numpy.ndarray[Any, Any]) -> Array:
        """Integers if each of the columns is."""
        assert self._is_whole is not None
        is_whole = np.all(self._is_whole[used])
        if self._source is None:
            return _as_integers(values, INT) if is_whole else values
        seen = {"f" in [kinds[place] for place in used] for kinds in self._kinds}
        kinds = {"floats" if has_floats else "only integers": has_floats for has_floats in sorted(seen)}
        found = ops.select(to_ir(is_whole), to_ir("only integers"), to_ir("floats"))
        checked, has_floats = branch_on_kind(values.ir, found, kinds, self._source)
        return asarray(checked) if has_floats else _as_integers(asarray(checked), INT)

    def _holding(self, values: object) -> NumberFrame:
        """The same rows and columns, with one dtype."""
        return NumberFrame(asarray(values), None, _numbered(self.columns), (), self._rows, None)

    def _operate(self, function: Callable[..., Any], *others: Any) -> NumberFrame:
        operands = [self._operand(other) for other in others]
        if self._is_whole is None:
            return self._holding(arithmetic(function, self.to_numpy(), *operands))
        floats = arithmetic(function, self.to_numpy(FLOAT), *operands)
        if arithmetic(function, np.ones_like(floats, INT), *operands).dtype == floats.dtype:
            return self._holding(floats)  # whichever columns are integers
        values = self.to_numpy()
        problem = "arithmetic that leaves some columns integers and some floats; use `.astype(float)` first"
        require(values.dtype == INT or ~self._is_whole[self._used()], problem, NotImplementedError)
        return self._holding(arithmetic(function, values, *operands))

    def _remade(self, change: Callable[[Array], Any], keeps_rows: bool) -> Any:
        if not keeps_rows:
            return super()._remade(change, keeps_rows)
        found = asarray(change(values := self.to_numpy()))
        if found.dtype != values.dtype:
            raise NotImplementedError("bounds of another type than the table; use `.astype` first")
        return self._holding(found)

    def _operand(self, other: object) -> Any:
        if not isinstance(other, Tabular) or other.stands_for is not pandas.DataFrame:
            return by_column(other, self.columns)
        frame: Any = NumberFrame.of(other) if isinstance(other, Selection) else other
        if (
            frame._is_whole is not None
            or not frame.columns.equals(self.columns)
            or not frame._rows._has_rows_of(self._rows)
        ):
            raise NotImplementedError("aligning two frames at run time; take `.values` of each")
        return frame.to_numpy()

    def _reduced(self, name: str, axis: object = 0, **options: object) -> Any:
        if axis not in (0, 1, "index", "columns") or set(options) - ({"ddof"} if name in ("std", "var") else set()):
            raise NotImplementedError(f"these arguments of `{name}`, on a table that is only known at run time")
        along = int(axis in (1, "columns"))
        is_exact = self._is_whole is None or name in ("min", "max", "sum")
        values = self.to_numpy(None if is_exact else FLOAT)
        require(values.shape[along] > 0, f"the {name} of a table without rows", NotImplementedError)
        defaults = {"ddof": 1} if name in ("std", "var") else {}
        found = asarray(getattr(np, f"nan{name}")(values, axis=along, **defaults | options))
        return Computed(found, self._rows) if along else Summary(found, self.columns)

    def astype(self, dtype: Static) -> NumberFrame:
        values, kind = self._numbers[:, self._used()], checked_dtype(dtype)
        values = _as_integers(values, kind) if kind.kind in "iu" and values.dtype.kind == "f" else values.astype(kind)
        return self._holding(values)

    def _chosen(self, places: object) -> Any:
        if not is_one(places):
            return dataclasses.replace(self, _places=places)
        column = dataclasses.replace(self, _places=pandas.Series([places]))
        return Computed(column.to_numpy()[:, 0], self._rows)

    def _take(self, rows: object) -> NumberFrame:
        return dataclasses.replace(self, _numbers=self._numbers[rows], _rows=self._rows._take(rows))

    def _where(self, key: object) -> NumberFrame:
        if isinstance(key, Computed) and key.dtype == bool:
            return self._take(key._true_among(self._rows))
        if isinstance(key, Tabular) or is_one(key):
            raise NotImplementedError("one row of a run-time table, or a table as an index; take `.values` first")
        return self._take(key if isinstance(key, slice) else _vector(key))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, (slice, Computed)) or (isinstance(key, Array) and key.dtype == bool):
            return self._where(key)
        labels = static(key)
        if not is_one(labels) and numpy.asarray(labels).dtype == bool:
            return self._where(labels)
        return self._chosen(self._places.loc[labels])

    def _indexed(self, key: object, by_label: bool) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        is_all = isinstance(rows, slice) and all(end is None for end in (rows.start, rows.stop, rows.step))
        if by_label and not is_all and not isinstance(rows, Computed):
            raise NotImplementedError("the labels of a run-time table's rows; use `.iloc`")
        places = (self._places.loc if by_label else self._places.iloc)[static(columns)]
        if is_one(rows) and is_one(places):
            return self._chosen(places).to_numpy()[rows]
        return (self if is_all else self._where(rows))._chosen(places)

    def head(self, n: object = 5) -> NumberFrame:
        return self._take(slice(n))

    def copy(self) -> NumberFrame:
        return self

    def drop(self, labels: Static = None, *, axis: Static = 0, columns: Static = None) -> Any:
        if labels is not None and axis in (0, "index"):
            raise NotImplementedError("the labels of a run-time table's rows; use `.iloc`")
        return self._chosen(self._places.drop(columns if labels is None else labels))

    def dropna(self) -> NumberFrame:
        values = self._numbers[:, self._used()]
        return self._take(np.flatnonzero(np.all(values == values, axis=1)))

    def _filled(self, numbers: object) -> NumberFrame:
        return dataclasses.replace(self, _numbers=asarray(numbers, self._numbers.dtype))

    def fillna(self, value: object) -> NumberFrame:
        if not is_scalar(value) or to_ir(value).dtype.kind not in "iuf":
            raise NotImplementedError("filling a run-time table with anything but one number")
        is_known = self._numbers == self._numbers
        return self._filled(np.where(is_known, self._numbers, value)) if self._numbers.dtype.kind == "f" else self

    def ffill(self) -> NumberFrame:
        return self._filled(filled_from_neighbours(self._numbers))

    def bfill(self) -> NumberFrame:
        return self._filled(filled_from_neighbours(self._numbers[::-1])[::-1])

    def interpolate(self) -> NumberFrame:
        self._used()
        return self._filled(interpolated(self._numbers)) if self._numbers.dtype.kind == "f" else self

    def __dir__(self) -> list[str]:
        own = [name for name in dir(type(self)) if hasattr(pandas.DataFrame, name)]
        return [*own, *REDUCTIONS, *field_names(self._places.index, pandas.DataFrame)]

    def __getattr__(self, name: str) -> Any:
        if name in REDUCTIONS:
            return Method(functools.partial(self._reduced, name))
        if name.startswith("_") or name not in dir(self):
            raise AttributeError(name)
        return self[name]


def _numbered(columns: pandas.Index) -> pandas.Series:
    return pandas.Series(range(len(columns)), columns)


def _vector(key: object) -> Array:
    if (rows := asarray(key)).ndim != 1:
        raise NotImplementedError("rows of a table by an index that is not a vector")
    return rows


def _as_integers(values: Array, dtype: object) -> Array:
    require(np.abs(values) < _LARGEST_EXACT, "a number in the file is missing, or is too large to be read exactly")
    return asarray(values.astype(INT), dtype)
