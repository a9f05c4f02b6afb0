"""One run-time number for each column of a frame, such as `frame.mean()`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy
import pandas

from np2tf.ruleapi import Array, Static, asarray, np
from np2tf_rules.pandas.selections import NOT_CONSTANT, Tabular, constant, is_one
from np2tf_rules.pandas.series import Vector


@dataclasses.dataclass(frozen=True, eq=False)
class Summary(Vector):
    _values: Array
    index: pandas.Index

    @property
    def dtype(self) -> Any:
        return self._values.dtype

    @property
    def shape(self) -> tuple[int]:
        return (len(self.index),)

    def __len__(self) -> int:
        return len(self.index)

    def __iter__(self) -> Any:
        return self._values.tolist()

    def to_numpy(self, dtype: Static = None, copy: bool = False) -> Any:
        return np.array(self._values, dtype)

    def __getitem__(self, key: Static) -> Any:
        places = pandas.Series(range(len(self.index)), self.index)[key]
        return self._values[places] if is_one(places) else Summary(self._values[places.to_numpy()], places.index)

    def _operate(self, function: Callable[..., Any], *others: Any) -> Summary:
        found = self._computed(function, tuple(by_column(other, self.index) for other in others), None)
        return Summary(found._values, self.index)


def by_column(operand: object, columns: pandas.Index) -> Any:
    """A scalar as it is, or a vector with an item for each of these columns."""
    if not isinstance(operand, Tabular):
        if not is_one(operand) and asarray(operand).dims != (len(columns),):
            raise NotImplementedError("arithmetic on a table with an array that is not one row; take `.values` first")
        return operand
    real = operand if isinstance(operand, Summary) else constant(operand)
    if real is NOT_CONSTANT or operand.stands_for is not pandas.Series or not real.index.equals(columns):
        raise NotImplementedError("aligning a table with another by their labels at run time; take `.values` of one")
    if not isinstance(real.dtype, numpy.dtype):
        raise NotImplementedError("computing with a series that does not hold plain numbers; use `.astype` first")
    return asarray(real.to_numpy())
