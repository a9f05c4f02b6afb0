"""What frames, series and indexes share: some rows of a constant, chosen by position, by label or by a mask."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy
import pandas

from np2tf.ruleapi import (
    BOOL,
    INT,
    Array,
    Kind,
    Model,
    Static,
    asarray,
    call,
    cond,
    fresh,
    in_range,
    lists,
    np,
    ops,
    position_of,
    python,
    python_int,
    require,
    slice_run,
    static,
    to_ir,
    to_size,
)
from np2tf_rules.pandas.cells import cell, is_numeric, rows_equal_to, taken

_Self = TypeVar("_Self", bound="Selection")

# Each row of the result follows from the same row alone, so these can be worked out for all rows beforehand.
ROW_WISE = ("abs", "astype", "between", "clip", "copy", "fillna", "isin", "isna", "isnull", "notna", "notnull", "round")
# These are only worked out for a table that is wholly constant.
_FOLDED = """all any argmax argmin count cumsum describe drop drop_duplicates dropna dtypes get_loc groupby head idxmax
    idxmin items keys map max mean median min nunique quantile rename replace reset_index set_index sort_index
    sort_values std sum tail to_dict to_frame unique value_counts var""".split()  # noqa: SIM905
# NumPy's functions of these names call the table's own method, which skips NaN.
_DELEGATED = "all amax amin any argmax argmin cumprod cumsum max mean min prod std sum var".split()  # noqa: SIM905
# And these give a table again.
_REARRANGING = ("argsort", "flip", "repeat", "take", "transpose")
_LIMITING = ("around", "clip", "round")
# pandas hands these to its operators.
_UFUNC_OPERATORS = {
    numpy.add: operator.add,
    numpy.subtract: operator.sub,
    numpy.multiply: operator.mul,
    numpy.divide: operator.truediv,
    numpy.floor_divide: operator.floordiv,
    numpy.remainder: operator.mod,
    numpy.power: operator.pow,
}
_JOINS = ("stack", "vstack", "hstack")
OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor")
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
NOT_CONSTANT: Any = object()


def constant(value: object) -> Any:
    """The real object, or NOT_CONSTANT."""
    try:
        return python.to_native(value)
    except python.NotConstant:
        return NOT_CONSTANT


def is_one(key: object) -> bool:
    """Whether it is a single label or position."""
    return not key.ndim if isinstance(key, Array) else pandas.api.types.is_scalar(key)


def for_all_rows(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except (TypeError, ValueError) as error:  # the rows that the original takes may all work
        raise NotImplementedError(f"this is worked out for the whole table, where it fails: {error}") from None


@dataclasses.dataclass(frozen=True)
class Swapped:
    """An operator whose table is its second operand."""

    function: Callable[[Any, Any], Any]

    def __call__(self, table: object, other: object) -> Any:
        return self.function(other, table)


@dataclasses.dataclass(frozen=True, eq=False)
class Method(Model):
    """A method that is run on constants."""

    _run: Callable[..., Any]

    def __call__(self, *args: Static, **kwargs: Static) -> Any:
        given = (*args, *kwargs.values())
        if kwargs.get("inplace") or any(callable(each) and not isinstance(each, type) for each in given):
            raise NotImplementedError("changing a table in place, or giving it a function")
        return self._run(*args, **kwargs)


@dataclasses.dataclass(frozen=True, eq=False)
class Indexer(Model):
    """`.loc` or `.iloc`."""

    _owner: Any
    _by_label: bool

    def __getitem__(self, key: Any) -> Any:
        if (found := constant((self._owner, key))) is not NOT_CONSTANT:
            return (found[0].loc if self._by_label else found[0].iloc)[found[1]]
        return self._owner._indexed(key, self._by_label)


class Tabular(Model):
    """Gives a subclass Python's operators, by its `_operate`, and the methods that follow from `to_numpy`."""

    def _operate(self, function: Callable[..., Any], *others: Any) -> Any:
        raise NotImplementedError(f"arithmetic on this {self.stands_for.__name__}")

    def to_numpy(self, dtype: Static = None, copy: bool = False) -> Any:
        raise NotImplementedError(f"the values of this {self.stands_for.__name__}")

    @property
    def values(self) -> Any:
        return self.to_numpy()

    def __array__(self) -> Array:
        return asarray(self.to_numpy())

    def __array_function__(self, function: Any, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
        name = getattr(function, "__name__", "")
        if name in _JOINS and self.stands_for is pandas.Series:
            return call(function, python.to_list(self), *args[1:], **kwargs)
        if name == "squeeze":
            return python.invoke(python.get_attribute(self, name), args[1:], kwargs)
        if name in (*_REARRANGING, *_LIMITING) and self.stands_for is not pandas.Index:
            if (real := constant((self, args[1:], tuple(kwargs.values())))) is not NOT_CONSTANT:
                return python.adopt(function(real[0], *real[1], **dict(zip(kwargs, real[2]))))
            if any(isinstance(each, Tabular) for each in (*args[1:], *kwargs.values())):
                raise NotImplementedError(f"np.{name} of several tables; take `.values` of each")
            return self._remade(lambda values: call(function, values, *args[1:], **kwargs), name in _LIMITING)
        if name not in _DELEGATED:
            return NotImplemented
        if len(args) > 1 or kwargs or self.stands_for is pandas.DataFrame:
            raise NotImplementedError(f"np.{name} of a table, which pandas defines; take its `.values` first")
        method = python.get_attribute(self, {"amax": "max", "amin": "min"}.get(name, name))
        return python.invoke(method, (), {"ddof": 0} if name in ("std", "var") else {})

    def _remade(self, change: Callable[[Array], Any], keeps_rows: bool) -> Any:
        raise NotImplementedError("this function of a table, which gives another; take its `.values` first")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        """It gives a table, whose reductions and labels differ from an array's."""
        if "out" in kwargs or (ufunc is numpy.matmul and all(asarray(each).ndim == 1 for each in inputs)):
            return call(ufunc, *(asarray(each) if isinstance(each, Tabular) else each for each in inputs), **kwargs)
        if method != "__call__" or kwargs or ufunc.signature or ufunc.nout > 1 or len(inputs) != ufunc.nin:
            raise NotImplementedError(f"this use of np.{ufunc.__name__} on a table; take its `.values` first")
        function = _UFUNC_OPERATORS.get(ufunc, ufunc)
        others = inputs[1:] if inputs[0] is self else inputs[:1]
        if function is ufunc:  # only the operators take NumPy's scalars for Python's
            others = tuple(asarray(x) if isinstance(x, Array) and x.kind is Kind.SCALAR else x for x in others)
        with numpy.errstate(all="ignore"):
            return python.adopt(self._operate(function if inputs[0] is self else Swapped(function), *others))

    def _has_one_row(self) -> Any:
        """A look-up that can find no more than one is taken to find it, so that the result has one form."""
        count = self.__len__()  # type: ignore[attr-defined]
        if to_ir(count).const is not None or not to_ir(count <= 1).const:
            return count == 1
        require(count == 1, "squeezing a selection of no rows", NotImplementedError)
        return True

    def pipe(self, func: object, *args: object, **kwargs: object) -> Any:
        return call(func, self, *args, **kwargs)

    def __bool__(self) -> bool:
        raise ValueError(f"The truth value of a {self.stands_for.__name__} is ambiguous")

    def __invert__(self) -> Any:
        return self._operate(operator.invert)

    def __neg__(self) -> Any:
        return self._operate(operator.neg)

    @property
    def loc(self) -> Indexer:
        return Indexer(self, True)

    @property
    def iloc(self) -> Indexer:
        return Indexer(self, False)

    at, iat = loc, iloc


def _define_operator(name: str, function: Callable[[Any, Any], Any]) -> None:
    def method(self: Tabular, other: object) -> Any:
        return self._operate(function, other)

    setattr(Tabular, f"__{name}__", method)


for _name in (*OPERATORS, *COMPARISONS):
    _define_operator(_name, _function := getattr(operator, f"__{_name}__"))
    if _name in OPERATORS:
        _define_operator(f"r{_name}", Swapped(_function))


@dataclasses.dataclass(frozen=True, eq=False)
class Selection(Tabular):
    """`_real.iloc[_rows]`. No `_rows` means all. The labels are the real ones, or `_labels` after `reset_index`."""

    _real: Any
    _rows: Array | None = None
    _labels: Array | None = None

    _at_run_time: ClassVar[tuple[str, ...]] = ()  # of `_FOLDED`: those that chosen rows have too, as `_name`

    def __native__(self) -> Any:
        found = self._real if self._rows is None else self._real.take(python.to_native(self._rows))
        return found if self._labels is None else found.set_axis(python.to_native(self._labels))

    def _with(self: _Self, real: Any) -> _Self:
        """The same rows of another table."""
        return dataclasses.replace(self, _real=real)

    def _index(self) -> pandas.Index:
        index = self._real if isinstance(self._real, pandas.Index) else self._real.index
        if isinstance(index, pandas.MultiIndex):
            raise NotImplementedError("the labels of a MultiIndex, at run time")
        return index

    def __len__(self) -> Any:
        return len(self._real) if self._rows is None else self._rows.shape[0]

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.__len__(), *self._real.shape[1:]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Any:
        return functools.reduce(operator.mul, self.shape)

    @property
    def empty(self) -> Any:
        return self.size == 0

    def to_numpy(self, dtype: Static = None, copy: bool = False) -> Any:
        found = taken(for_all_rows(lambda: self._real.to_numpy(dtype)), self._rows)
        return found.copy() if copy else found

    def _in_real(self, position: object) -> Any:
        """Where the row at a position of this selection is in the real table."""
        return position if self._rows is None else self._rows[position]

    def _label(self, position: object) -> Any:
        if self._labels is not None:
            return self._labels[position].item()
        return cell(self._index(), self._in_real(position), as_python=True)

    def _each(self, item: Callable[[Any], Any]) -> Any:
        """An iterator over `item(position)`."""
        return python.Iterator(python.Indexed(to_size(self.__len__()), lambda at: item(python_int(at))))

    def _take(self: _Self, positions: object) -> _Self:
        """`positions` are a slice, or an array that is in range."""
        if isinstance(positions, slice) and self._rows is None:
            start, count, step = map(python_int, slice_run(positions, len(self._real)))
            return dataclasses.replace(self, _rows=start + fresh(ops.iota(to_size(count))) * step)
        labels = None if self._labels is None else self._labels[positions].copy()
        return dataclasses.replace(self, _rows=self._in_real(positions).copy(), _labels=labels)

    def _positions(self, key: object, by_label: bool) -> Any:
        """One position, an array of them, or a slice."""
        if isinstance(key, slice):
            return self._between_labels(key) if by_label else key
        if is_one(key):
            return self._find(key) if by_label else python_int(in_range(to_size(key), to_size(self.__len__())))
        if (masked := self._masked(key)) is not None:
            return masked
        if not by_label:
            return fresh(in_range(to_ir(key, INT), to_size(self.__len__())))
        if self._labels is None and not self._index().is_unique:
            raise NotImplementedError("looking up several labels in an index that repeats some")
        return asarray(python.to_list(python.mapped(self._find, key)), INT)

    def _masked(self, key: object) -> Array | None:
        """The positions that the key keeps, if it is a mask."""
        if isinstance(key, Tabular):
            if key.stands_for is pandas.DataFrame:
                raise NotImplementedError("a frame as a mask")
            if not pandas.api.types.is_bool_dtype(key.dtype):  # type: ignore[attr-defined]
                return None
            if key.stands_for is pandas.Series:
                return key._true_among(self)  # type: ignore[attr-defined, no-any-return]
        elif not _is_of_bools(key):
            return None
        mask = asarray(key)
        require(mask.shape[0] == self.__len__(), "Boolean index has wrong length", IndexError)
        return np.flatnonzero(mask)  # type: ignore[no-any-return]

    def _has_rows_of(self, other: Selection) -> bool:
        """Whether pandas would pair their rows off in order."""
        pairs = ((self._rows, other._rows), (self._labels, other._labels))
        same = all(a is b or (a is not None and b is not None and a.ir is b.ir) for a, b in pairs)
        return same and bool(self._index().equals(other._index()))

    def _is_numbered(self) -> bool:
        """Whether each label is its position."""
        if self._labels is None:
            return self._rows is None and bool(self._index().equals(pandas.RangeIndex(len(self._real))))
        return self._labels.ir is ops.iota(self._labels.dims[0]) or _counts_up(self._labels.ir.const)

    def _between_labels(self, key: slice) -> slice:
        if not self._is_numbered() or key.step is not None:
            raise NotImplementedError("a run-time slice of labels, unless they count from 0; use `.iloc`")
        start = None if key.start is None else np.maximum(key.start, 0)
        return slice(start, None if key.stop is None else np.maximum(key.stop + 1, 0))

    def _lookup(self, label: object) -> Any:
        """The first position with this label, or -1."""
        if self._is_numbered() and to_ir(label).dtype.kind in "iu":
            number = to_ir(label, INT)
            return python_int(ops.select((number >= 0) & (number < to_size(self.__len__())), number, -1))
        if self._labels is not None:
            return _first_true(self._labels == label)
        if not is_numeric(self._index().dtype) and to_ir(label).dtype.kind in "iuf" and self._index().dtype != object:
            raise NotImplementedError("a number as a label of an index that has none; use `.iloc`")
        position = position_of(self._index().tolist(), label)
        if self._rows is not None and not self._index().is_unique:
            raise NotImplementedError("a label, among chosen rows of an index that repeats some")
        return position if self._rows is None else _first_true(self._rows == position)

    def _find(self, label: object) -> Any:
        """A label that the index repeats gives an array, as pandas gives all its rows."""
        position = self._lookup(label)
        require(position >= 0, "the label is not in the index", KeyError)
        position = python_int(ops.clamped(to_ir(position, INT), to_size(self.__len__())))
        if self._rows is None and not self._index().is_unique:
            rows = rows_equal_to(self._index(), label)
            return position if rows.shape[0] == 1 else rows
        if self._rows is not None and not self._is_numbered():
            labels = self._rows if self._labels is None else self._labels
            problem = "the label is among the chosen rows more than once"
            require(np.sum(labels == labels[position]) == 1, problem, NotImplementedError)
        return position

    def _renumbered(self: _Self) -> _Self:
        if self._rows is None:
            return self._with(self._real.reset_index(drop=True))
        return dataclasses.replace(self, _labels=fresh(ops.iota(self._rows.dims[0])))

    def reset_index(self, *, drop: bool = False) -> Any:
        if drop:
            return self._renumbered()
        if self._labels is not None or self._real.ndim == 1:
            return static(self).reset_index()
        return self._with(self._real.reset_index())._renumbered()

    def head(self: _Self, n: object = 5) -> _Self:
        return self._take(slice(n))

    def tail(self: _Self, n: int = 5) -> _Self:
        return self._take(slice(-n, None) if n else slice(0))

    def _sorted(self: _Self, keys: pandas.DataFrame, ascending: object, kind: str, ignore_index: bool) -> _Self:
        """By the ranks that the keys have in the whole table."""
        keys = keys.reset_index(drop=True)
        ordered = for_all_rows(lambda: keys.sort_values(list(keys.columns), ascending=ascending))
        ranks = asarray(taken((~ordered.duplicated()).cumsum().sort_index().to_numpy(), self._rows))
        order = np.argsort(ranks, kind="stable")
        if keys.shape[1] == 1 and kind not in ("stable", "mergesort"):
            problem = "rows with equal keys, which pandas leaves in any order; pass kind='stable'"
            require(np.diff(ranks[order]) != 0, problem, NotImplementedError)
        return self._take(order)._renumbered() if ignore_index else self._take(order)

    def take(self: _Self, indices: object) -> _Self:
        return self._take(self._positions(indices, by_label=False))

    def sample(self: _Self, n: object = None, frac: Static = None, replace: bool = False) -> _Self:
        count = (1 if n is None else n) if frac is None else python.invoke(round, (frac * self.__len__(),), {})
        return self._take(np.random.choice(self.__len__(), size=count, replace=replace))

    def __dir__(self) -> list[str]:
        own = [name for name in dir(type(self)) if hasattr(self.stands_for, name)]
        return [*own, *ROW_WISE, *self._at_run_time, *(_FOLDED if constant(self) is not NOT_CONSTANT else ())]

    def __getattr__(self, name: str) -> Any:
        if name in ROW_WISE:
            return Method(functools.partial(self._row_wise, name))
        if name in self._at_run_time and constant(self) is NOT_CONSTANT:
            return getattr(self, f"_{name}")
        if name not in _FOLDED:
            raise AttributeError(name)
        member = getattr(static(self), name)
        return Method(member) if callable(member) else member

    def _row_wise(self, name: str, *args: object, **kwargs: object) -> Any:
        by_row = self._real.ndim == 1 and any(isinstance(each, pandas.Series) for each in (*args, *kwargs.values()))
        if by_row or "method" in kwargs or "limit" in kwargs or "category" in map(str, args):
            return getattr(static(self), name)(*args, **kwargs)
        return self._with(for_all_rows(lambda: getattr(self._real, name)(*args, **kwargs)))


def _is_of_bools(key: object) -> bool:
    sample = lists.sample_of(key) if isinstance(key, lists.List) else key[0] if isinstance(key, list) and key else key
    return isinstance(sample, (bool, numpy.bool_)) or (isinstance(sample, Array) and sample.dtype == BOOL)


def _counts_up(values: Any) -> bool:
    return values is not None and bool((values == numpy.arange(len(values))).all())


def _first_true(mask: Array) -> Any:
    return cond(np.any(mask), lambda: np.argmax(mask).item(), lambda: -1)
