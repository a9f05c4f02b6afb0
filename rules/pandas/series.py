"""Series and indexes: a column's chosen rows, and numbers that are computed from them."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy
import pandas

from np2tf.ruleapi import (
    FLOAT,
    INT,
    STRING,
    Array,
    Kind,
    Model,
    Static,
    asarray,
    cond,
    dtype_of,
    is_scalar,
    lists,
    np,
    ops,
    position_of,
    python,
    require,
    static,
)
from np2tf_rules.pandas.cells import cell, is_numeric, rows_equal_to, taken
from np2tf_rules.pandas.gaps import differences, filled_from_neighbours, interpolated, shifted
from np2tf_rules.pandas.selections import (
    NOT_CONSTANT,
    Method,
    Selection,
    Swapped,
    Tabular,
    constant,
    for_all_rows,
    is_one,
)

_TEXT_METHODS = """capitalize contains count endswith find get len lower lstrip removeprefix removesuffix replace rsplit
    rstrip slice split startswith strip title upper zfill""".split()  # noqa: SIM905
_DATE_FIELDS = ("year", "quarter", "month", "day", "dayofweek", "weekday", "dayofyear", "hour", "minute", "second")


class Vector(Tabular):
    """What follows from a series' values and its iteration. Reductions skip NaN."""

    stands_for = pandas.Series

    def tolist(self) -> Any:
        return python.to_list(self)

    to_list = tolist

    def item(self) -> Any:
        items = self.tolist()
        require(ops.equal(lists.length(items), 1), "can only convert an array of size 1 to a Python scalar")
        return python.get_item(items, 0)

    def squeeze(self) -> Any:
        return self._indexed(0, by_label=False) if self._has_one_row() else self  # type: ignore[attr-defined]

    def _numbers(self) -> Array:
        if not is_numeric(self.dtype):  # type: ignore[attr-defined]
            raise NotImplementedError("computing with a series that does not hold plain numbers; use `.astype` first")
        return asarray(self.to_numpy())

    def _reduced(self, name: str, **options: object) -> Any:
        if (real := constant(self)) is not NOT_CONSTANT:
            return getattr(real, name)(**options)
        values = self._numbers()
        if name in ("any", "all"):
            return getattr(np, name)(values[values == values])
        if name in ("min", "max") and values.dtype.kind != "f":
            require(values.size > 0, f"pandas gives NaN for the {name} of no integers", NotImplementedError)
        elif name in ("min", "max"):
            return cond(values.size > 0, lambda: getattr(np, f"nan{name}")(values), lambda: values.dtype.type("nan"))
        return getattr(np, f"nan{name}")(values, **options)

    def std(self, ddof: int = 1) -> Any:
        return self._reduced("std", ddof=ddof)

    def var(self, ddof: int = 1) -> Any:
        return self._reduced("var", ddof=ddof)

    def _computed(self, function: Callable[..., Any], others: tuple[object, ...], rows: Selection | None) -> Computed:
        """By NumPy's rules, which are pandas' too."""
        for other in others:
            if isinstance(other, Tabular) and not (rows is not None and _pairs_off(rows, other)):
                raise NotImplementedError("aligning series by their labels at run time; take `.values` of one")
        return Computed(arithmetic(function, self._numbers(), *others), rows)

    def _remade(self, change: Callable[[Array], Any], keeps_rows: bool) -> Computed:
        found = asarray(change(values := self._numbers()))
        if keeps_rows and found.dtype != values.dtype:
            raise NotImplementedError("bounds of another type than the series; use `.astype` first")
        return Computed(found, self._rows_in() if keeps_rows else None)

    def _rows_in(self) -> Selection | None:
        """The rows that another series must have to pair off with it."""
        return self if isinstance(self, Selection) else self._of if isinstance(self, Computed) else None

    def _along(self, name: str, compute: Callable[[Array], Any], *args: object) -> Any:
        if (real := constant((self, *args))) is not NOT_CONSTANT:
            return getattr(real[0], name)(*real[1:])
        if (values := self._numbers()).dtype not in (INT, FLOAT, numpy.float32):
            raise NotImplementedError(f"`{name}` of a series of {values.dtype}")
        return Computed(asarray(compute(values)), self._rows_in())

    def cumsum(self) -> Any:
        return self._along("cumsum", lambda values: np.where(values == values, np.nancumsum(values), values))

    def shift(self, periods: int = 1) -> Any:
        return self._along("shift", lambda values: shifted(values, periods), periods)

    def diff(self, periods: int = 1) -> Any:
        return self._along("diff", lambda values: differences(values, periods), periods)

    def ffill(self) -> Any:
        return self._along("ffill", filled_from_neighbours)

    def bfill(self) -> Any:
        return self._along("bfill", lambda values: filled_from_neighbours(values[::-1])[::-1])

    def interpolate(self) -> Any:
        return self._along(
            "interpolate", lambda values: asarray(interpolated(values), values.dtype) if values.dtype != INT else values
        )


def arithmetic(function: Callable[..., Any], values: Array, *others: object) -> Array:
    operands = [values, *map(_operand, others)]
    plain = function.function if isinstance(function, Swapped) else function
    if plain in (operator.floordiv, operator.mod):
        divisor = operands[1] if plain is function else values
        require(divisor != 0, "pandas makes floats of integers that are divided by zero", NotImplementedError)
    return asarray(function(*operands))


def _operand(value: object) -> Any:
    """pandas takes NumPy's scalars as Python's, which do not widen a dtype."""
    if isinstance(value, (Tabular, list, tuple)):
        return asarray(value)
    return value.item() if isinstance(value, Array) and value.kind is Kind.SCALAR else value


def _define_reduction(name: str) -> None:
    setattr(Vector, name, lambda self: self._reduced(name))


for _name in ("all", "any", "argmax", "argmin", "max", "mean", "median", "min", "prod", "sum"):
    _define_reduction(_name)


def _pairs_off(rows: Selection, other: Tabular) -> bool:
    theirs = other._of if isinstance(other, Computed) else other
    return isinstance(theirs, Selection) and other.stands_for is pandas.Series and rows._has_rows_of(theirs)


@dataclasses.dataclass(frozen=True, eq=False)
class Series(Selection, Vector):
    stands_for = pandas.Series
    _at_run_time: ClassVar[tuple[str, ...]] = ("count", "idxmax", "idxmin", "nunique", "sort_values", "unique")

    @property
    def dtype(self) -> Any:
        return self._real.dtype

    @property
    def name(self) -> Any:
        return self._real.name

    @property
    def index(self) -> Any:
        return labels_of(self)

    def _indexed(self, key: object, by_label: bool) -> Any:
        found = self._positions(key, by_label)
        return cell(self._real, self._in_real(found)) if is_one(found) else self._take(found)

    def __getitem__(self, key: Any) -> Any:
        if (found := constant((self, key))) is not NOT_CONSTANT:
            return found[0][found[1]]
        return self._indexed(key, by_label=not isinstance(key, slice))

    def get(self, key: object, default: object = None) -> Any:
        return cond(self._lookup(key) >= 0, lambda: self[key], lambda: default)

    def __contains__(self, key: object) -> Any:
        return self._lookup(key) >= 0

    def __iter__(self) -> Any:
        if (real := constant(self)) is not NOT_CONSTANT:
            return python.adopt(real.tolist(), True)
        return self._each(lambda position: cell(self._real, self._in_real(position), as_python=True))

    def items(self) -> Any:
        values = self.tolist()
        return self._each(lambda position: (self._label(position), python.get_item(values, position)))

    def map(self, arg: object) -> Any:
        if not isinstance(arg, (dict, Series)):
            return self.apply(arg)
        mapped = self._real.map(static(arg))
        if mapped.isna().any():  # whether the result is of floats would depend on the rows
            return static(self).map(static(arg))
        return self._with(mapped)

    def apply(self, func: object) -> Applied:
        return Applied(python.to_list(python.mapped(lambda value: python.invoke(func, (value,), {}), self)))

    def isin(self, values: object) -> Any:
        if (found := constant(values)) is not NOT_CONSTANT:
            return self._with(self._real.isin(found))
        codes, distinct = self._real.factorize()
        keys = distinct.tolist()
        wanted = asarray(python.to_list(python.mapped(lambda value: position_of(keys, value), values)), int)
        own = taken(numpy.asarray(codes), self._rows)
        require(own >= 0, "`isin` with run-time values, of a column that has gaps", NotImplementedError)
        return Computed(np.isin(own, wanted), self)

    def _count(self) -> Any:
        return np.sum(self._with(self._real.notna()).to_numpy())

    def _idxmax(self) -> Any:
        return self._label_as_indexed(self._reduced("argmax"))

    def _idxmin(self) -> Any:
        return self._label_as_indexed(self._reduced("argmin"))

    def _label_as_indexed(self, position: object) -> Any:
        if self._labels is not None or isinstance(self._index(), pandas.RangeIndex):
            return asarray(self._label(position))[()]
        return cell(self._index(), self._in_real(position))

    def _codes(self) -> Array:
        """Equal for equal values, and -1 for gaps."""
        return asarray(taken(numpy.asarray(self._real.factorize()[0]), self._rows))

    def _nunique(self) -> Any:
        return np.sum(np.unique(self._codes()) >= 0).item()

    def _unique(self) -> Any:
        return self._take(np.sort(np.unique(self._codes(), return_index=True)[1])).to_numpy(copy=True)

    def _sort_values(self, *, ascending: bool = True, kind: str = "quicksort", ignore_index: bool = False) -> Series:
        return self._sorted(self._real.to_frame(), ascending, kind, ignore_index)

    def dropna(self) -> Series:
        return self._take(self._with(self._real.notna())._true_among(self))

    def _true_among(self, rows: Selection) -> Array:
        if self._has_rows_of(rows):
            return np.flatnonzero(self.to_numpy(bool))  # type: ignore[no-any-return]
        raise NotImplementedError("a mask that was made from other rows")

    def _operate(self, function: Callable[..., Any], *others: Any) -> Any:
        if (found := constant((self, *others))) is not NOT_CONSTANT:
            return function(*found)
        if all(isinstance(other, Series) and self._has_rows_of(other) for other in others):
            return self._with(for_all_rows(lambda: function(self._real, *(other._real for other in others))))
        (other,) = others
        if is_one(other) and not isinstance(other, Array):
            return self._with(for_all_rows(lambda: function(self._real, other)))
        if function in (operator.eq, operator.ne) and is_one(other):
            same = self._equal_to(other)
            return same if function is operator.eq else ~same
        return self._computed(function, others, self)

    def _equal_to(self, key: Array) -> Computed:
        codes, distinct = self._real.factorize()
        code = position_of(distinct.tolist(), key)
        mask = (taken(numpy.asarray(codes), self._rows) == code) & (code >= 0)
        return Computed(mask, self, rows_equal_to(self._real, key) if self._rows is None else None)

    @property
    def dt(self) -> Dates:
        return Dates(self)

    @property
    def str(self) -> Text:
        return Text(self)


@dataclasses.dataclass(frozen=True, eq=False)
class Labels(Series):
    """An Index. It is indexed by position, and `in` tests its values."""

    stands_for = pandas.Index
    _at_run_time = ()

    def __getitem__(self, key: Any) -> Any:
        if (found := constant((self, key))) is not NOT_CONSTANT:
            return found[0][found[1]]
        return self._indexed(key, by_label=False)

    def get_loc(self, key: object) -> Any:
        if not self._real.is_unique:
            return static(self).get_loc(static(key))
        return self._find(key)

    def _operate(self, function: Callable[..., Any], *others: Any) -> Any:
        if (found := constant((self, *others))) is not NOT_CONSTANT:
            return function(*found)
        return asarray(Series(self._real.to_series(), self._rows)._operate(function, *others))

    def _row_wise(self, name: str, *args: object, **kwargs: object) -> Any:
        return getattr(static(self), name)(*args, **kwargs)


@dataclasses.dataclass(frozen=True, eq=False)
class Text(Model):
    """`Series.str`."""

    _series: Series

    def _changed(self, change: Callable[[Any], Any]) -> Series:
        found = for_all_rows(lambda: change(self._series._real.str))
        if found.ndim != 1 or found.isna().any():  # the columns or the dtype would depend on the rows
            raise NotImplementedError("a method of `.str` that gives a frame, or leaves gaps")
        return self._series._with(found)

    def __getitem__(self, key: Static) -> Series:
        return self._changed(operator.itemgetter(key))

    def __dir__(self) -> list[str]:
        return list(_TEXT_METHODS)

    def __getattr__(self, name: str) -> Method:
        if name not in _TEXT_METHODS:
            raise AttributeError(name)
        return Method(lambda *args, **kwargs: self._changed(operator.methodcaller(name, *args, **kwargs)))


@dataclasses.dataclass(frozen=True, eq=False)
class Dates(Model):
    """`Series.dt`."""

    _series: Series

    def __dir__(self) -> list[str]:
        return list(_DATE_FIELDS)

    def __getattr__(self, name: str) -> Series:
        if name not in _DATE_FIELDS:
            raise AttributeError(name)
        if self._series._real.isna().any():  # the dtype would depend on the rows
            raise NotImplementedError("the fields of dates that have gaps")
        return self._series._with(getattr(self._series._real.dt, name))


def labels_of(rows: Selection) -> Any:
    return Labels(rows._real.index, rows._rows) if rows._labels is None else Computed(rows._labels, None)


@dataclasses.dataclass(frozen=True, eq=False)
class Computed(Vector):
    """Run-time numbers for the rows `_of` a table. A mask may know the positions where it is true, as `_true`."""

    _values: Array
    _of: Selection | None
    _true: Array | None = None

    @property
    def dtype(self) -> Any:
        return self._values.dtype

    @property
    def shape(self) -> tuple[Any, ...]:
        return self._values.shape

    def __len__(self) -> Any:
        return self.shape[0]

    def __iter__(self) -> Any:
        return self._values.tolist()

    def to_numpy(self, dtype: Static = None, copy: bool = False) -> Any:
        return np.array(self._values, dtype)

    def astype(self, dtype: Static) -> Computed:
        if self.dtype.kind == "f" and numpy.dtype(dtype).kind in "iu":
            require(np.isfinite(self._values), "Cannot convert non-finite values (NA or inf) to integer")
        return Computed(self._values.astype(dtype), self._of)

    def isna(self) -> Computed:
        return Computed(self._values != self._values, self._of)

    def notna(self) -> Computed:
        return Computed(self._values == self._values, self._of)

    isnull, notnull = isna, notna

    def fillna(self, value: object) -> Computed:
        if not is_scalar(value) or dtype_of(value).kind not in "iuf":
            raise NotImplementedError("filling a computed series with anything but one number")
        if self.dtype.kind != "f":
            return self
        return Computed(asarray(np.where(self._values == self._values, self._values, value), self.dtype), self._of)

    def __getitem__(self, key: Any) -> Any:
        return self._indexed(key, by_label=not isinstance(key, slice))

    def _indexed(self, key: object, by_label: bool) -> Any:
        if by_label:
            raise NotImplementedError("a label of a computed series; use `.iloc` or `.values`")
        return self._values[key] if is_one(key) else Computed(self._values[key], None)

    def _true_among(self, rows: Selection) -> Array:
        if self._of is None or not self._of._has_rows_of(rows):
            raise NotImplementedError("a mask that was made from other rows")
        return np.flatnonzero(self._values) if self._true is None else self._true

    def _operate(self, function: Callable[..., Any], *others: Any) -> Computed:
        found = self._computed(function, others, self._of)
        if function is not operator.and_ or self._true is None or found.dtype != bool:
            return found
        return Computed(found._values, self._of, self._true[asarray(others[0])[self._true]])


@dataclasses.dataclass(frozen=True, eq=False)
class Applied(Tabular):
    """What a function gave for each value. pandas would choose a dtype, so it can only be gone through."""

    _items: Any
    stands_for = pandas.Series

    def tolist(self) -> Any:
        return python.to_list(self._items)

    to_list = __iter__ = tolist

    def __len__(self) -> Any:
        return python.invoke(len, (self._items,), {})

    def to_numpy(self, dtype: Static = None, copy: bool = False) -> Any:
        values = asarray(self._items, dtype)
        return values if values.ndim == 1 and values.dtype != STRING else self.tolist()
