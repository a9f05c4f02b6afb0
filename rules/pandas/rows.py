"""One row of a frame, as a Series of its fields."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import numpy
import pandas

from np2tf.ruleapi import (
    Static,
    static,
)
from np2tf_rules.pandas.cells import cell, is_numeric, taken
from np2tf_rules.pandas.selections import (
    NOT_CONSTANT,
    ROW_WISE,
    Method,
    constant,
    for_all_rows,
    is_one,
)
from np2tf_rules.pandas.series import Vector


@dataclasses.dataclass(frozen=True, eq=False)
class Row(Vector):
    """One row of `_real`. `_first` is its first row, taken in the same way, which shows the types that pandas gives."""

    _real: pandas.DataFrame
    _first: pandas.Series
    _position: Any
    name: Any

    @property
    def dtype(self) -> Any:
        return self._first.dtype

    @property
    def index(self) -> Any:
        return self._first.index

    def keys(self) -> Any:
        return self._first.index

    @property
    def shape(self) -> tuple[int]:
        return (len(self._first),)

    def __len__(self) -> int:
        return len(self._first)

    def __contains__(self, key: Static) -> bool:
        return key in self._first

    def _column(self, place: int) -> pandas.Series:
        column = self._real.iloc[:, place]
        return column.astype(self.dtype) if is_numeric(self.dtype) else column

    def _is_python(self, place: int) -> bool:
        return not isinstance(self._first.iloc[place], numpy.generic)

    def _field(self, place: int, is_iterated: bool = False) -> Any:
        as_python = self._is_python(place) or (is_iterated and self.dtype != object)
        return cell(self._column(place), self._position, as_python)

    def _chosen(self, choose: Callable[[pandas.Series], Any]) -> Any:
        places = choose(pandas.Series(range(len(self._first)), self._first.index))
        if is_one(places):
            return self._field(places)
        return dataclasses.replace(self, _real=self._real.iloc[:, places.to_numpy()], _first=choose(self._first))

    def __getitem__(self, key: Static) -> Any:
        return self._chosen(lambda fields: fields[key])

    def _indexed(self, key: object, by_label: bool) -> Any:
        return self._chosen(lambda fields: (fields.loc if by_label else fields.iloc)[static(key)])

    def get(self, key: Static, default: object = None) -> Any:
        return self[key] if key in self._first else default

    def drop(self, labels: Static) -> Any:
        return self._chosen(lambda fields: fields.drop(labels))

    def __iter__(self) -> Any:
        if is_numeric(self.dtype):
            return self.to_numpy().tolist()
        return [self._field(place, is_iterated=True) for place in range(len(self._first))]

    def to_dict(self) -> dict[Any, Any]:
        return {key: cell(self._column(k), self._position, as_python=True) for k, key in enumerate(self._first.index)}

    def items(self) -> Any:
        return [(key, self._field(place, is_iterated=True)) for place, key in enumerate(self._first.index)]

    def idxmax(self) -> Any:
        return cell(self._first.index, self._reduced("argmax"))

    def to_numpy(self, dtype: Static = None, copy: bool = False) -> Any:
        if dtype is not None or is_numeric(self.dtype):
            values = self._real.to_numpy(self.dtype if is_numeric(self.dtype) else object)
            return taken(for_all_rows(lambda: values.astype(dtype or self.dtype)), self._position)
        values = self._real.to_numpy(object, copy=True)
        for place, kind in enumerate(self._real.dtypes):
            if is_numeric(kind) and not self._is_python(place):
                values[:, place] = numpy.fromiter(self._real.iloc[:, place].to_numpy(), object)
        return taken(values, self._position)

    def _changed(self, change: Callable[[Any], Any]) -> Row:
        """`change` treats a frame's columns as it treats a row's fields."""
        real = self._real.astype(self.dtype) if is_numeric(self.dtype) else self._real
        return dataclasses.replace(self, _real=for_all_rows(lambda: change(real)), _first=change(self._first))

    def _operate(self, function: Callable[..., Any], *others: Any) -> Any:
        if (found := constant(others)) is NOT_CONSTANT:
            return self._computed(function, others, None)
        return self._changed(lambda table: function(table, *found))

    def __dir__(self) -> list[str]:
        own = [name for name in (*dir(type(self)), *ROW_WISE, "name") if hasattr(pandas.Series, name)]
        return [*own, *field_names(self._first.index, pandas.Series)]

    def __getattr__(self, name: str) -> Any:
        if name in ROW_WISE:
            return Method(lambda *args, **kwargs: self._changed(operator.methodcaller(name, *args, **kwargs)))
        if name.startswith("_") or name not in dir(self):
            raise AttributeError(name)
        return self[name]


def field_names(labels: pandas.Index, kind: type) -> list[str]:
    """Those that can be read as attributes."""
    return [label for label in labels if isinstance(label, str) and not hasattr(kind, label)]
