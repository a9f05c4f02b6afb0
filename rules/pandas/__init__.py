"""pandas. A table is a constant, and only which of its rows are taken is computed at run time."""

from __future__ import annotations

from typing import Any

import numpy
import pandas

from np2tf.ruleapi import Array, Kind, Library, Model, asarray, python, rule, wrap
from np2tf_rules.pandas.frames import Frame, Groups
from np2tf_rules.pandas.series import Labels, Series

LIBRARY = Library(
    "pandas",
    pure={"pandas": "isna isnull notna notnull unique"},
    data={"pandas.*": "*"},
    tables={"pandas": "DataFrame Series"},
)
LIBRARY.model(pandas.DataFrame)(Frame)
LIBRARY.model(pandas.Series)(Series)
LIBRARY.model(pandas.Index)(Labels)
LIBRARY.model(pandas.api.typing.DataFrameGroupBy, pandas.api.typing.SeriesGroupBy)(Groups)


@LIBRARY.model(pandas.api.extensions.ExtensionArray)
def _as_ndarray(real: Any) -> Array:
    """What `.values` and `unique` give for text and categories."""
    is_like_ndarray = isinstance(real.dtype, (pandas.StringDtype, pandas.CategoricalDtype))
    return python.adopt(numpy.asarray(real), True) if is_like_ndarray else NotImplemented


@rule(pandas.isna)
def is_missing(obj: object) -> Any:
    if isinstance(obj, Model):
        return python.invoke(python.get_attribute(obj, "isna"), (), {})
    if isinstance(obj, Array) and obj.python_type in (str, bytes):
        return False
    values = asarray(obj)
    missing = values != values
    return missing if values.ndim else wrap(asarray(missing).ir, Kind.PYTHON)


@rule(pandas.notna)
def is_present(obj: object) -> object:
    missing = is_missing(obj)
    return python.negated(missing) if python.type_of(missing) is bool else ~missing
