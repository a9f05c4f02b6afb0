"""The values in a column, at positions that are only known at run time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy
import pandas

from np2tf.ruleapi import INT, Array, Kind, column, cond, fresh, ops, position_of, python, to_ir, to_size, wrap


def is_numeric(dtype: object) -> bool:
    return isinstance(dtype, numpy.dtype) and dtype.kind in "biufc"


def cell(real: pandas.Series | pandas.Index, position: object, as_python: bool = False) -> Any:
    """`real.iloc[position]`. Iteration gives Python's numbers where indexing gives NumPy's."""
    at = ops.clamped(to_ir(position, INT), len(real))
    if not len(real):
        raise IndexError("single positional indexer is out-of-bounds")
    if isinstance(real, pandas.RangeIndex):
        return wrap(at * real.step + real.start, Kind.PYTHON)
    if is_numeric(real.dtype):
        return wrap(ops.take(ops.as_value(real.to_numpy()), at), Kind.PYTHON if as_python else Kind.SCALAR)
    values, missing = real.tolist(), numpy.asarray(real.isna())
    marks = {type(values[k]): values[k] for k in numpy.flatnonzero(missing)}
    if len(marks) > 1 or missing.all():
        return column(values)(at)
    first = real.array[missing.argmin()]
    filled = [first if is_missing else value for value, is_missing in zip(values, missing)]
    if isinstance(first, (numpy.number, numpy.bool_)) and real.dtype != object:
        filled = [value.item() if as_python else value for value in numpy.array(filled, type(first))]
    if not marks:
        return column(filled)(at)
    # As a constant, the mark settles `pd.isna` and `isinstance` in its branch.
    return cond(ops.take(ops.as_value(missing), at), lambda: next(iter(marks.values())), lambda: column(filled)(at))


def taken(values: numpy.ndarray[Any, Any], rows: object) -> Any:
    """`values[rows]`, of any dtype."""
    held = python.adopt(values, True)
    if rows is None:
        return held
    found = python.get_item(held, rows)
    return fresh(found.ir) if isinstance(found, Array) else found


def rows_of_group(groups: Mapping[Any, Sequence[int]], key: object) -> Array:
    """The positions that are listed under the key, or none, in logarithmic time."""
    counts = numpy.array([0, *map(len, groups.values())], INT)
    order = numpy.concatenate([numpy.zeros(0, INT), *groups.values()], dtype=INT)
    group = ops.clamped(to_ir(position_of(list(groups), key) + 1), len(counts))
    start, count = (ops.take(ops.as_value(table), group) for table in (counts.cumsum() - counts, counts))
    return fresh(ops.slice_axis(ops.as_value(order), 0, to_size(start), to_size(count)))


def rows_equal_to(real: pandas.Series | pandas.Index, key: object) -> Array:
    values = pandas.Series(real.to_numpy())
    return rows_of_group(values.groupby(values, sort=False).indices, key)
