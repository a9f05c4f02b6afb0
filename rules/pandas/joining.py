"""`concat` and `get_dummies`. Each is worked out for the whole tables, and the chosen rows are then taken from that."""

from __future__ import annotations

from typing import Any

import pandas

from np2tf.ruleapi import INT, Static, asarray, decided, lists, np, rule
from np2tf_rules.pandas.frames import Frame
from np2tf_rules.pandas.selections import NOT_CONSTANT, Selection, constant
from np2tf_rules.pandas.series import Series


def _selection(value: Any) -> Selection:
    if not isinstance(found := decided(value), Selection) or type(found) not in (Frame, Series):
        raise NotImplementedError("this takes rows of a table from outside the function, not computed values")
    return found


def _layout(real: Any) -> Any:
    return real.dtypes.to_dict() if real.ndim == 2 else (real.name, real.dtype)


def _one_after_another(parts: list[Selection], ignore_index: bool) -> Selection:
    reals = list({id(part._real): part._real for part in parts}.values())
    if any(_layout(real) != _layout(reals[0]) for real in reals):
        raise NotImplementedError("joining tables whose columns or dtypes differ")
    if not ignore_index and any(part._labels is not None for part in parts):
        raise NotImplementedError("joining rows after `reset_index`, without `ignore_index=True`")
    starts = {id(real): sum(map(len, reals[:place])) for place, real in enumerate(reals)}
    rows = [np.arange(len(part._real)) if part._rows is None else asarray(part._rows, INT) for part in parts]
    joined = np.concatenate([own + starts[id(part._real)] for own, part in zip(rows, parts)])
    return type(parts[0])(pandas.concat(reals), joined, np.arange(joined.shape[0]) if ignore_index else None)


@rule(pandas.concat, limits="rows of tables with the same columns, or columns of the same rows")
def concat(objs: Any, *, axis: Static = 0, ignore_index: bool = False) -> Any:
    parts = list(map(_selection, lists.items(objs)))
    if axis in (0, "index"):
        return _one_after_another(parts, ignore_index)
    if not all(parts[0]._has_rows_of(part) for part in parts):
        raise NotImplementedError("joining the columns of tables that hold different rows")
    real = pandas.concat([part._real for part in parts], axis=axis, ignore_index=ignore_index)
    return Frame(real, parts[0]._rows, parts[0]._labels)


@rule(pandas.get_dummies, limits="of a whole table, or of chosen rows of categorical columns")
def get_dummies(data: Any, **options: Static) -> Any:
    if (whole := constant(data)) is not NOT_CONSTANT:
        return Frame(pandas.get_dummies(whole, **options))
    rows = _selection(data)
    result = pandas.get_dummies(rows._real, **options)
    if list(pandas.get_dummies(rows._real.iloc[:0], **options)) != list(result):
        raise NotImplementedError("the columns would depend on the rows; give the column the dtype `category`")
    return Frame(result, rows._rows, rows._labels)
