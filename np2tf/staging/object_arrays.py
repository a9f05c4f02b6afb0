"""Constant arrays of strings, objects or records, once they meet a run-time value."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import Constant, Value
from np2tf.signature import STRING
from np2tf.staging import lists
from np2tf.staging.array import Array, fresh, python_int, wrap
from np2tf.staging.checks import require
from np2tf.staging.columns import Column, encoded
from np2tf.staging.conversion import PLAIN_ARRAYS, asarray, to_ir, to_size
from np2tf.staging.decisions import decided
from np2tf.staging.heap import read_only
from np2tf.staging.keys import position_of
from np2tf.staging.native import NotConstant, adopt, hold, static, to_native
from np2tf.staging.objects import Model
from np2tf.staging.text_kinds import refuse_mixed_texts


@dataclass(frozen=True, eq=False)
class ObjectArray(Model):
    """`real[rows]`. Only the positions are computed at run time."""

    real: Constant
    rows: Array
    stands_for = np.ndarray

    @staticmethod
    def of(real: Constant) -> ObjectArray:
        if type(real) not in PLAIN_ARRAYS or not real.ndim:
            raise NotImplementedError(f"a {type(real).__name__} beside a run-time value")
        return ObjectArray(real, fresh(ops.iota(len(real))))

    def __dir__(self) -> list[str]:
        return ["astype", "copy", "dtype", "ndim", "shape", "size", "tolist"]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.real.dtype)

    @property
    def shape(self) -> tuple[int | Array, ...]:
        return *self.rows.shape, *self.real.shape[1:]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int | Array:
        size: int | Array = self.rows.size * self.real[:1].size
        return size

    def __len__(self) -> Any:
        return self.shape[0]

    def __bool__(self) -> bool:
        raise NotImplementedError("the truth of an array of strings or objects")

    def __getitem__(self, key: object) -> object:
        parts = tuple(map(decided, key if isinstance(key, tuple) else (key,)))
        if isinstance(parts[0], str):
            return _selected(self.real[parts[0]], self.rows)
        if self.real.dtype.names and not self.ndim:  # one record, whose fields are also numbered
            return self[self.real.dtype.names[static(key)]]
        if parts[0] is ... and len(parts) <= self.real.ndim:
            return _selected(self.real[static(parts)], self.rows)
        own, inner = parts[: self.rows.ndim], static(parts[self.rows.ndim :])
        is_plain = all(isinstance(part, (int, np.integer, slice)) for part in inner) and not any(
            part is None or part is ... for part in own
        )
        if inner and not is_plain and not all(isinstance(part, slice) for part in own):
            raise NotImplementedError("this kind of index into an array of objects")
        return _selected(self.real[(slice(None), *inner)], asarray(self.rows[own]))

    def __eq__(self, other: object) -> Any:
        return self._compared(operator.eq, other)

    def __ne__(self, other: object) -> Any:
        return self._compared(operator.ne, other)

    def _compared(self, function: Callable[[Any, Any], Any], other: object) -> Any:
        if isinstance(other, ObjectArray) or (isinstance(other, Array) and other.dtype == STRING):
            refuse_mixed_texts(self.real, other.real if isinstance(other, ObjectArray) else other)
            same = ops.equal(self.tensor(), other.tensor() if isinstance(other, ObjectArray) else other.ir)
            return wrap(same if function is operator.eq else ~same)
        if self.real.dtype.kind == "O" and not _is_constant_scalar(other):
            return function(self.__array__(), asarray(other))
        if not _is_constant_scalar(other):
            raise NotImplementedError("comparing an array of strings with this")
        return _selected(function(self.real, other), self.rows)

    def __contains__(self, item: object) -> Any:
        if self.rows.ir.const is not None and isinstance(item, Array) and not item.ndim:
            refuse_mixed_texts(self.real, item)
            return position_of(self.real[self.rows.ir.const].ravel(), item, any_text=True) >= 0
        return (self == item).any()

    def __array__(self) -> Array:
        if (numbers := self.tensor()).dtype == STRING:
            raise NotImplementedError("an array of strings can only be indexed, compared and gone through at run time")
        return fresh(numbers)

    def tensor(self) -> Value:
        """As numbers, or as TensorFlow's strings."""
        members = self.real.ravel().tolist()
        is_text = all(isinstance(member, (str, bytes)) for member in members)
        values = encoded(members) if is_text else np.array(members)
        if values.ndim != 1 or not (is_text or values.dtype.kind in "biufc"):
            raise NotImplementedError("an array of objects that are neither all strings nor all numbers")
        return ops.take(ops.as_value(values.reshape(self.real.shape)), self.rows.ir)

    def __native__(self) -> Constant:
        real: Constant = self.real[to_native(self.rows)]
        return real

    def astype(self, dtype: object) -> object:
        try:
            converted = self.real.astype(static(dtype))
        except (TypeError, ValueError) as error:  # the rows that the original picks may all convert
            raise NotImplementedError(f"not every item of this array converts: {error}") from None
        return _selected(converted, self.rows, is_new=True)

    def copy(self) -> ObjectArray:
        return self

    def tolist(self) -> object:
        column = Column(self.real.tolist(), hold)

        def listed(rows: Array) -> object:
            if not rows.ndim:
                return column.at(to_size(rows))
            return lists.tabulated(rows.dims[0], lambda position: listed(asarray(rows[python_int(position)])))

        return listed(self.rows)


def with_text(function: object, args: Sequence[object]) -> object:
    """A NumPy function that finds run-time strings in a constant array of them. NotImplemented for any other call."""
    if len(args) != 2 or not any(isinstance(arg, np.ndarray) and arg.dtype.kind in "OSU" for arg in args):
        return NotImplemented
    is_first = isinstance(args[0], np.ndarray)
    real, other = args if is_first else args[::-1]
    assert isinstance(real, np.ndarray)
    if function is np.take and is_first and real.ndim == 1:
        return ObjectArray.of(real)[other]
    if not any(function is each for each in (np.equal, np.not_equal, np.isin, np.searchsorted)):
        return NotImplemented
    sought = Array(other.tensor()) if isinstance(other, ObjectArray) else asarray(other)
    if sought.dtype != STRING:
        return NotImplemented
    if function is np.equal or function is np.not_equal:
        return ObjectArray.of(real) == sought if function is np.equal else ObjectArray.of(real) != sought
    if function is np.isin and is_first:
        return np.any(ObjectArray.of(real[..., None]) == sought.reshape(-1), -1)
    position = to_ir(position_of(real.ravel(), sought, any_text=True))
    if function is np.isin:
        return fresh(position >= 0)
    if not is_first or real.ndim != 1 or (real[1:] < real[:-1]).any():
        return NotImplemented
    require(position >= 0, "searchsorted finds only those strings that the array holds", NotImplementedError)
    return wrap(position)


def _is_constant_scalar(value: object) -> bool:
    try:
        return to_native(value) is None or np.isscalar(value)
    except NotConstant:
        return False


def _selected(real: Constant, rows: Array, is_new: bool = False) -> object:
    if isinstance(numbers := adopt(np.asarray(real)), Array):
        picked = wrap(ops.take(numbers.ir, rows.ir))
        return picked if is_new or rows.ndim or real.dtype == bool else read_only(picked)
    if rows.ndim or real.ndim > 1 or real.dtype.names:
        return ObjectArray(real, rows)
    return lists.item(hold(list(real)), rows)
