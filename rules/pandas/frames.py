"""DataFrames, and their groups."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy
import pandas

from np2tf.ruleapi import Array, Model, Static, column, decided, np, python, require, static
from np2tf_rules.pandas.cells import cell, rows_of_group, taken
from np2tf_rules.pandas.numbers import REDUCTIONS, NumberFrame
from np2tf_rules.pandas.rows import Row, field_names
from np2tf_rules.pandas.selections import NOT_CONSTANT, Method, Selection, Tabular, constant, for_all_rows, is_one
from np2tf_rules.pandas.series import Applied, Series, labels_of

_ACROSS = ("all", "any", "idxmax", "idxmin", *REDUCTIONS)  # row-wise with axis=1


@dataclasses.dataclass(frozen=True, eq=False)
class Frame(Selection):
    stands_for = pandas.DataFrame
    _at_run_time = ("dropna", "rename", "sort_values", "to_dict")

    def _with(self, real: Any) -> Any:
        return (Frame if real.ndim == 2 else Series)(real, self._rows, self._labels)

    @property
    def columns(self) -> Any:
        return self._real.columns

    @property
    def index(self) -> Any:
        return labels_of(self)

    def __iter__(self) -> Any:
        return self._real.columns.tolist()

    def __contains__(self, key: Static) -> bool:
        return key in self._real

    def __getitem__(self, key: Any) -> Any:
        if (found := constant((self, key))) is not NOT_CONSTANT:
            return found[0][found[1]]
        rows = key if isinstance(key, slice) else None if is_one(key) else self._masked(key)
        return self._with(self._real[static(key)]) if rows is None else self._take(rows)

    def _indexed(self, key: object, by_label: bool) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))

        def indexer(real: pandas.DataFrame) -> Any:
            return real.loc if by_label else real.iloc

        found, real = self._positions(rows, by_label), indexer(self._real)[:, static(columns)]
        if not is_one(found):
            return self._with(real)._take(found)
        if real.ndim == 1:
            return cell(real, self._in_real(found))
        top = indexer(self._real.iloc[:1].reset_index(drop=True))
        first = top[0, static(columns)] if isinstance(key, tuple) else top[0]
        return Row(real, first, self._in_real(found), self._label(found))

    def squeeze(self, axis: Static = None) -> Any:
        if axis not in (None, 0, 1, "index", "columns"):
            raise ValueError(f"No axis named {axis} for object type DataFrame")
        rows = 0 if axis not in (1, "columns") and self._has_one_row() else slice(None)
        return self.iloc[rows, 0 if axis not in (0, "index") and self._real.shape[1] == 1 else slice(None)]

    def iterrows(self) -> Any:
        _, first = next(self._real.iterrows())

        def pair(position: object) -> tuple[Any, Row]:
            label = self._label(position)
            return label, Row(self._real, first, self._in_real(position), label)

        return self._each(pair)

    def itertuples(self, index: bool = True, name: Static = "Pandas") -> Any:
        first = next(self._real.itertuples(index, name))

        def record(position: object) -> Any:
            fields = [cell(values, self._in_real(position), as_python=True) for _, values in self._real.items()]
            return python.same_tuple(first, [self._label(position), *fields] if index else fields)

        return self._each(record)

    def apply(self, func: Any, axis: Static = 0) -> Applied:
        if axis not in (1, "columns"):
            raise NotImplementedError("`apply` on a frame's columns")
        require(self.__len__() > 0, "`apply` on no rows, for which pandas gives a frame", NotImplementedError)

        def applied(pair: Any) -> Any:
            found = python.invoke(func, (pair[1],), {})
            return python.settle(lambda: _not_a_table(decided(found)))

        return Applied(python.to_list(python.mapped(applied, self.iterrows())))

    def drop(self, labels: Static = None, *, axis: Static = 0, columns: Static = None) -> Any:
        if labels is not None and axis in (0, "index"):
            return static(self).drop(labels, columns=columns)
        return self._with(self._real.drop(columns=columns if labels is None else labels))

    def _dropna(self, *, how: str = "any", subset: Static = None) -> Frame:
        numbered = self._real.reset_index(drop=True)
        is_kept = numbered.index.isin(numbered.dropna(how=how, subset=subset).index)
        return self._take(np.flatnonzero(taken(is_kept, self._rows)))

    def _rename(self, *, columns: Static) -> Any:
        if not isinstance(columns, dict):
            raise NotImplementedError("renaming columns by anything but a dict")
        return self._with(self._real.rename(columns=columns))

    def _sort_values(
        self, by: Static, *, ascending: Static = True, kind: str = "quicksort", ignore_index: bool = False
    ) -> Frame:
        return self._sorted(self._real[by if isinstance(by, list) else [by]], ascending, kind, ignore_index)

    def _to_dict(self, orient: str = "dict") -> Any:
        if orient != "records":
            raise NotImplementedError("`to_dict` of chosen rows, but for 'records'")
        record = column(self._real.to_dict("records"))
        return python.to_list(self._each(lambda position: record(self._in_real(position))))

    def _remade(self, change: Callable[[Array], Any], keeps_rows: bool) -> Any:
        return NumberFrame.of(self)._remade(change, keeps_rows)

    def _operate(self, function: Callable[..., Any], *others: Any) -> Any:
        if (found := constant((self, *others))) is not NOT_CONSTANT:
            return function(*found)
        found = constant(others)
        if found is NOT_CONSTANT or any(numpy.ndim(other) > 1 for other in found):
            return NumberFrame.of(self)._operate(function, *others)
        return self._with(for_all_rows(lambda: function(self._real, *found)))

    def _reduced(self, name: str, axis: object = 0, **options: object) -> Any:
        if axis in (1, "columns"):
            return self._with(for_all_rows(lambda: getattr(self._real, name)(axis=1, **options)))
        if name in REDUCTIONS and constant(self) is NOT_CONSTANT:
            return NumberFrame.of(self)._reduced(name, axis, **options)
        return getattr(static(self), name)(axis=axis, **options)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_ACROSS, *field_names(self._real.columns, pandas.DataFrame)]

    def __getattr__(self, name: str) -> Any:
        if name in _ACROSS:
            return Method(lambda *args, **kwargs: self._reduced(name, *args, **kwargs))
        if not name.startswith("_") and name in field_names(self._real.columns, pandas.DataFrame):
            return self[name]
        return super().__getattr__(name)


def _not_a_table(value: object) -> Any:
    if isinstance(value, Tabular):
        raise NotImplementedError("`apply` of a function that gives a series, which pandas would make a frame of")
    return value


@dataclasses.dataclass(frozen=True, eq=False)
class Groups(Model):
    _real: Any

    @property
    def stands_for(self) -> type:  # type: ignore[override]
        return type(self._real)

    def __len__(self) -> int:
        return len(self._real)

    @property
    def groups(self) -> dict[Any, Any]:
        return {key: labels.to_numpy() for key, labels in self._real.groups.items()}

    @property
    def indices(self) -> Any:
        return self._real.indices

    def __getitem__(self, key: Static) -> Any:
        return self._real[key]

    def get_group(self, name: object) -> Any:
        if not isinstance(name, Array):
            return self._real.get_group(static(name))
        some = self._real.get_group(next(iter(self._real.indices)))  # it shows which columns were selected
        real = self._real.obj[some.columns] if some.ndim == 2 else self._real.obj
        rows = rows_of_group(self._real.indices, name)
        require(rows.shape[0] > 0, "there is no such group", KeyError)
        return (Frame if real.ndim == 2 else Series)(real, rows)
