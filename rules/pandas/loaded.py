"""A DataFrame whose numbers were read from a file at run time."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy
import pandas

from np2tf.ruleapi import INT, Array, Static, asarray, checked_dtype, is_scalar, np, ops, require, static, to_ir
from np2tf_rules.io.kinds import branch_on_kind
from np2tf_rules.io.sources import Source
from np2tf_rules.pandas.gaps import filled_from_neighbours, interpolated
from np2tf_rules.pandas.rows import field_names
from np2tf_rules.pandas.selections import Tabular, is_one
from np2tf_rules.pandas.series import Computed, Series

_LARGEST_EXACT = 2**53
_NO_ROWS = pandas.Series([], dtype=float)


@dataclasses.dataclass(frozen=True, eq=False)
class LoadedFrame(Tabular):
    """pandas makes a column int64 or float64 by what each file holds, so that is settled when the values are taken."""

    _numbers: Array  # floats, until `astype` gives all the columns one dtype
    _is_whole: Array | None  # for each column of `_numbers`; None after `astype`
    _places: pandas.Series  # each label's column in `_numbers`, or -1 if it holds text
    _kinds: tuple[str, ...]  # for each example, "i" or "f" for each column of `_numbers`
    _rows: Array  # their positions in the file
    _labels: Array | None  # stands for an index that was read from the file
    _source: Source

    stands_for = pandas.DataFrame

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
            raise NotImplementedError(f"the column {texts[0]!r} of this file does not hold numbers; drop it first")
        return numpy.asarray(self._places, INT)

    def to_numpy(self, dtype: Static = None, copy: bool = False) -> Any:
        used = self._used()
        values = self._numbers[:, used]
        if self._is_whole is not None and (dtype is None or checked_dtype(dtype).kind != "f"):
            seen = {"f" in [kinds[place] for place in used] for kinds in self._kinds}
            kinds = {"floats" if has_floats else "only integers": has_floats for has_floats in sorted(seen)}
            found = ops.select(to_ir(np.all(self._is_whole[used])), to_ir("only integers"), to_ir("floats"))
            checked, has_floats = branch_on_kind(values.ir, found, kinds, self._source)
            values = asarray(checked) if has_floats else _as_integers(asarray(checked), INT)
        return np.array(values, dtype)

    def astype(self, dtype: Static) -> LoadedFrame:
        values, kind = self._numbers[:, self._used()], checked_dtype(dtype)
        values = _as_integers(values, kind) if kind.kind in "iu" and values.dtype.kind == "f" else values.astype(kind)
        places = pandas.Series(range(len(self._places)), self._places.index)
        return dataclasses.replace(self, _numbers=values, _is_whole=None, _places=places, _kinds=())

    def _aligned(self) -> Series:
        """Series pair off by their rows, if those are the same."""
        return Series(_NO_ROWS, self._rows, self._labels)

    def _chosen(self, places: Any) -> Any:
        if not is_one(places):
            return dataclasses.replace(self, _places=places)
        column = dataclasses.replace(self, _places=pandas.Series([places]))
        return Computed(column.to_numpy()[:, 0], self._aligned())

    def _take(self, rows: Any) -> LoadedFrame:
        return dataclasses.replace(self, _numbers=self._numbers[rows], _rows=self._rows[rows])

    def _where(self, key: Any) -> LoadedFrame:
        if isinstance(key, Computed) and key.dtype == bool:
            return self._take(key._true_among(self._aligned()))
        if isinstance(key, Tabular) or is_one(key):
            raise NotImplementedError("one row of a file's table, or a table as an index; take `.values` first")
        return self._take(key if isinstance(key, slice) else _vector(key))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, (slice, Computed)) or (isinstance(key, Array) and key.dtype == bool):
            return self._where(key)
        labels = static(key)
        if not is_one(labels) and numpy.asarray(labels).dtype == bool:
            return self._where(labels)
        return self._chosen(self._places.loc[labels])

    def _indexed(self, key: Any, by_label: bool) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        is_all = isinstance(rows, slice) and all(end is None for end in (rows.start, rows.stop, rows.step))
        if by_label and not is_all and not isinstance(rows, Computed):
            raise NotImplementedError("the labels of a file's rows; use `.iloc`")
        places = (self._places.loc if by_label else self._places.iloc)[static(columns)]
        if is_one(rows) and is_one(places):
            return self._chosen(places).to_numpy()[rows]
        return (self if is_all else self._where(rows))._chosen(places)

    def head(self, n: Any = 5) -> LoadedFrame:
        return self._take(slice(n))

    def copy(self) -> LoadedFrame:
        return self

    def drop(self, labels: Static = None, *, axis: Static = 0, columns: Static = None) -> Any:
        if labels is not None and axis in (0, "index"):
            raise NotImplementedError("the labels of a file's rows; use `.iloc`")
        return self._chosen(self._places.drop(columns if labels is None else labels))

    def dropna(self) -> LoadedFrame:
        values = self._numbers[:, self._used()]
        return self._take(np.flatnonzero(np.all(values == values, axis=1)))

    def _filled(self, numbers: Any) -> LoadedFrame:
        return dataclasses.replace(self, _numbers=asarray(numbers, self._numbers.dtype))

    def fillna(self, value: Any) -> LoadedFrame:
        if not is_scalar(value) or to_ir(value).dtype.kind not in "iuf":
            raise NotImplementedError("filling a file's table with anything but one number")
        is_known = self._numbers == self._numbers
        return self._filled(np.where(is_known, self._numbers, value)) if self._numbers.dtype.kind == "f" else self

    def ffill(self) -> LoadedFrame:
        return self._filled(filled_from_neighbours(self._numbers))

    def bfill(self) -> LoadedFrame:
        return self._filled(filled_from_neighbours(self._numbers[::-1])[::-1])

    def interpolate(self) -> LoadedFrame:
        self._used()
        return self._filled(interpolated(self._numbers)) if self._numbers.dtype.kind == "f" else self

    def __dir__(self) -> list[str]:
        own = [name for name in dir(type(self)) if hasattr(pandas.DataFrame, name)]
        return [*own, *field_names(self._places.index, pandas.DataFrame)]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in dir(self):
            raise AttributeError(name)
        return self[name]


def _vector(key: Any) -> Array:
    if (rows := asarray(key)).ndim != 1:
        raise NotImplementedError("rows of a table by an index that is not a vector")
    return rows


def _as_integers(values: Array, dtype: Any) -> Array:
    require(np.abs(values) < _LARGEST_EXACT, "a number in the file is missing, or is too large to be read exactly")
    return asarray(values.astype(INT), dtype)
