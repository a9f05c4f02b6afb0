"""pd.read_csv at run time. An example shows which columns the files have; their numbers are read in the graph."""

from __future__ import annotations

import csv
import dataclasses
import io
from typing import Any

import numpy
import pandas
import tensorflow as tf

from np2tf.ruleapi import BOOL, FLOAT, Static, checked_dtype, fresh, ops, require, rule
from np2tf_rules.builtins.strings import matches
from np2tf_rules.io.byte_kernels import _expect
from np2tf_rules.io.kinds import RealFile, known_kinds, unknown
from np2tf_rules.io.sources import run_helper
from np2tf_rules.numpy.text_files import cells_of, text_and_source
from np2tf_rules.pandas.cells import is_numeric
from np2tf_rules.pandas.numbers import NumberFrame
from np2tf_rules.pandas.series import Series

_WHITE_SPACE = r"\s+"
_UNKNOWN_ROWS = pandas.Series([], dtype=float)
_COMPRESSED = (".gz", ".bz2", ".zip", ".xz", ".zst", ".tar")


def _csv_numbers(
    cells: tf.Tensor, name: tf.Tensor, header: list[str], width: int, numeric: list[int], text: list[int]
) -> tuple[tf.Tensor, tf.Tensor]:
    """The `numeric` columns as floats, and whether each is written as integers."""
    first = 1 if header else 0
    with _expect(tf.equal(tf.shape(cells)[1], width), name, f"it does not have {width} columns"):
        cells = tf.ensure_shape(tf.identity(cells), [None, width])
    with _expect(tf.shape(cells)[0] > first, name, "it has no rows"):
        cells = tf.identity(cells)
    with _expect(tf.equal(cells[0], header) if header else True, name, "its header is not that of the example"):
        rows = tf.identity(cells)[first:]
    fields, others = (tf.gather(rows, tf.constant(places, tf.int32), axis=1) for places in (numeric, text))
    number = r" *[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)? *|(?i:[+-]?inf(inity)?)"
    missing = r"|#N/A( N/A)?|#NA|-?1\.#(IND|QNAN)|-?(NaN|nan)|<NA>|N/A|NA|NULL|None|n/a|null"
    is_number = tf.strings.regex_full_match(fields, number)
    is_plain = tf.strings.regex_full_match(others, '[^"]*|"[^"]*"')
    is_missing = tf.strings.regex_full_match(fields[~is_number], missing)
    with (
        _expect(is_missing, name, "a column of numbers holds text"),
        _expect(is_plain, name, "a quoted field holds a separator or a line break"),
    ):
        values = tf.strings.to_number(tf.where(is_number, fields, "nan"), tf.float64)
    columns = tf.strings.reduce_join(fields, 0)
    has_gaps = tf.reduce_any(~is_number, 0)
    return values, tf.strings.regex_full_match(columns, r"[-+\d ]*") & ~has_gaps


@dataclasses.dataclass(frozen=True)
class _Layout:
    """What the files of a dataset must have in common."""

    header: tuple[str, ...]  # as it is written
    width: int
    columns: tuple[Any, ...]
    places: tuple[int, ...]  # of the columns among the fields


@dataclasses.dataclass(frozen=True)
class _Example:
    layout: _Layout
    kinds: str  # of each column: "i" for integers, "f" for floats, and "O" for all else


def _example(file: RealFile, form: dict[str, Any], naming: dict[str, Any], choice: dict[str, Any]) -> _Example:
    if isinstance(file, str) and file.lower().endswith(_COMPRESSED):
        raise NotImplementedError(f"{file} is compressed")

    def read(**options: object) -> pandas.DataFrame:
        return pandas.read_csv(file if isinstance(file, str) else io.BytesIO(file.getvalue()), **form | options)

    frame, whole = read(**naming, **choice), read(**naming)
    first = read(header=None, nrows=1, dtype=str, na_filter=False, quoting=csv.QUOTE_NONE).iloc[0].tolist()
    places = whole.columns.get_indexer(frame.columns)
    if len(first) != whole.shape[1] or not isinstance(whole.index, pandas.RangeIndex) or (places < 0).any():
        raise NotImplementedError(f"{file} does not have one name for each of its fields")
    if frame.empty:
        raise ValueError("it has no rows")
    has_header = naming["header"] == 0 or (naming["header"] == "infer" and naming["names"] is None)
    layout = _Layout(tuple(first) if has_header else (), len(first), tuple(frame.columns), tuple(places.tolist()))
    kinds = [dtype.kind if is_numeric(dtype) and dtype.kind in "if" else "O" for dtype in frame.dtypes]
    return _Example(layout, "".join(kinds))


@rule(
    pandas.read_csv,
    limits="columns of numbers, which come from real samples or an example in `returns`",
    always=True,
)
def read_csv(
    filepath_or_buffer: object,
    *,
    sep: Static = ",",
    delimiter: Static = None,
    header: Static = "infer",
    names: Static = None,
    index_col: Static = None,
    usecols: Static = None,
    dtype: Static = None,
    skiprows: Static = 0,
    nrows: Static = None,
    encoding: Static = None,
) -> object:
    sep, skip = delimiter or sep, skiprows or 0
    if not (sep == _WHITE_SPACE or sep in tuple(",;|:\t ")) or header not in ("infer", 0, None) or callable(usecols):
        raise NotImplementedError("read_csv takes a plain separator, one header or none, and a list of columns")
    if type(skip) is not int or isinstance(dtype, dict) or (dtype is not None and checked_dtype(dtype).kind != "f"):
        raise NotImplementedError("read_csv takes a number as `skiprows`, and one type of floats as `dtype`")
    form = {"sep": sep, "skiprows": skip, "nrows": nrows, "encoding": encoding}
    naming, choice = {"header": header, "names": names}, {"index_col": index_col, "usecols": usecols}
    is_utf8 = str(encoding or "utf8").lower().replace("-", "") == "utf8"
    text, source = text_and_source(filepath_or_buffer, "utf-8-sig" if is_utf8 else encoding)
    examples = known_kinds(pandas.read_csv, source, lambda _: None, lambda file: _example(file, form, naming, choice))
    if not examples:
        raise unknown(pandas.read_csv, "an example file")
    layout = examples[0].layout
    if any(example.layout != layout for example in examples):
        raise NotImplementedError("the files do not all have the same columns")

    numeric = [k for k in range(len(layout.columns)) if all(example.kinds[k] != "O" for example in examples)]
    fields = [layout.places[k] for k in numeric]
    blank = r"^[ \t]+|[ \t]+$" if sep == _WHITE_SPACE else "^$" if sep == " " else "^ +$"
    most = None if nrows is None else nrows + bool(layout.header)
    _require_plain_lines(text, skip)
    cells = cells_of(text, source, "" if sep == _WHITE_SPACE else sep, blank, skip, most)
    others = [place for place in range(layout.width) if place not in fields]
    outputs: list[Any] = [(FLOAT, [None, len(fields)]), (BOOL, [len(fields)])]
    values, is_whole = run_helper(
        _csv_numbers, outputs, cells, source.name, list(layout.header), layout.width, fields, others
    )
    places = numpy.full(len(layout.columns), -1)
    places[numeric] = range(len(numeric))
    labels = None if index_col is None or index_col is False else fresh(values)  # only ever compared by identity
    frame = NumberFrame(
        fresh(values),
        fresh(is_whole),
        pandas.Series(places, pandas.Index(layout.columns)),
        tuple("".join(example.kinds[k] for k in numeric) for example in examples),
        Series(_UNKNOWN_ROWS, fresh(ops.iota(values.shape[0])), labels),
        source,
    )
    return frame if dtype is None else frame.astype(dtype)


def _require_plain_lines(text: object, lines: int) -> None:
    """pandas counts a quoted line break as a part of its row, also in the rows that it skips."""
    if lines:
        is_plain = matches(text, rf'(([^"\n]|"[^"\n]*")*\n){{{min(lines, 1000)}}}\C*')
        require(is_plain, "the file is too short, or a row that is skipped has an open quote", NotImplementedError)
