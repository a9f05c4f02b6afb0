"""np.loadtxt, np.genfromtxt and np.fromstring: tables of numbers in text."""

from __future__ import annotations

from typing import Any

import numpy
import tensorflow as tf

from np2tf.ruleapi import (
    INT,
    STRING,
    Array,
    Static,
    Value,
    checked_dtype,
    fresh,
    lists,
    ops,
    python,
    require,
    rule,
    stated,
    to_ir,
    wrap,
)
from np2tf_rules.builtins.splitting import pieces_of
from np2tf_rules.builtins.strings import (
    constant_text,
    is_text,
    join,
    matches,
    quoted,
    spaces,
    stripped,
    substituted,
)
from np2tf_rules.builtins.text_numbers import REAL, parsed
from np2tf_rules.io.byte_kernels import _expect
from np2tf_rules.io.kinds import ArrayType, branch_on_kind, unknown, with_expected
from np2tf_rules.io.lookahead import is_reshaped
from np2tf_rules.io.sources import Source, run_helper
from np2tf_rules.io.streams import TextFile, text_of

_LIMITS = "integers and floats; the rank comes from real samples or `returns`, unless `ndmin=2` or it is reshaped"
_SHAPES = {0: (), 1: (5,), 2: (9, 5)}  # typical ones


def _cells(
    text: tf.Tensor, name: tf.Tensor, delimiter: str, ignored: str, skip: int, most: int, columns: list[int] | None
) -> tf.Tensor:
    """A row of strings for each line that is not empty once what is `ignored` is taken out."""
    lines = tf.raw_ops.StringSplitV2(input=[text], sep="\n").values[skip:]
    lines = tf.strings.regex_replace(lines, ignored, "")
    lines = lines[tf.not_equal(lines, "")]
    lines = lines if most < 0 else lines[:most]
    places, cells, shape = tf.raw_ops.StringSplitV2(input=lines, sep=delimiter)
    counts = tf.math.unsorted_segment_sum(tf.ones_like(places[:, 0]), places[:, 0], shape[0])
    if columns is None:
        with _expect(tf.equal(counts, shape[1]), name, "the number of columns changes from row to row"):
            return tf.reshape(tf.identity(cells), [shape[0], tf.maximum(shape[1], 1)])
    wanted = tf.constant(columns, tf.int64)
    wanted += tf.where(wanted < 0, counts[:, None], 0)
    with _expect((wanted >= 0) & (wanted < counts[:, None]), name, "a row has too few columns"):
        return tf.gather(cells, tf.cumsum(counts, exclusive=True)[:, None] + wanted)


def text_and_source(file: object, encoding: str | None) -> tuple[Any, Source]:
    if isinstance(file, TextFile):
        return substituted(file.read(), r"\r\n", "\n", everywhere=True), file._source
    if isinstance(file, (list, lists.List)):
        text = join("\n", python.mapped(lambda line: substituted(line, r"\r?\n$"), file))
        return text, Source.of_bytes(to_ir(text))
    source = Source.of(file)
    return text_of(source, encoding), source


def _table(
    text: Any, source: Source, delimiter: Any, comments: Any, skip: int, most: Any, usecols: Any, trims: bool
) -> Value:
    marks = [] if comments is None else [comments] if isinstance(comments, (str, bytes)) else comments
    comment = f"(?:(?:{'|'.join(map(quoted, marks))}).*)?" if marks else ""
    if delimiter is None:
        text, trims = substituted(text, f"[^\\S\\n]|[{spaces(True).replace(quoted(chr(10)), '')}]", " ", True), True
    ignored = f"^ +| *{comment}$" if trims else f"{comment}$"
    columns = None if usecols is None else [int(column) for column in numpy.atleast_1d(usecols)]
    return cells_of(text, source, constant_text(delimiter or ""), ignored, skip, most, columns)


def cells_of(
    text: object,
    source: Source,
    delimiter: str,
    ignored: str,
    skip: int,
    most: int | None,
    columns: list[int] | None = None,
) -> Value:
    options = (delimiter, ignored, skip, -1 if most is None else most, columns)
    shape = [None, None if columns is None else len(columns)]
    return run_helper(_cells, [(STRING, shape)], to_ir(text), source.name, *options)[0]


def _squeezed(function: Any, values: Value, source: Source, ndmin: int) -> Array:
    """NumPy drops the axes of size 1, so a file with one row has a rank of its own. An empty file has rank 1."""
    if ndmin == 2:
        return fresh(values)
    if text := stated.statement():
        kinds = [ArrayType.parse(part) or ArrayType.of(function(part.strip())) for part in text.split("|")]
        ranks = [len(kind.shape) for kind in kinds]
    else:
        ranks = [call.result.ndim for call in stated.real_calls(function)]
    ranks += [1, 2] if is_reshaped() else []
    if not ranks:
        raise unknown(function, "float64[N,M]")
    rows, columns = values.shape
    long_axes = ops.cast(ops.not_equal(rows, 1), INT) + ops.cast(ops.not_equal(columns, 1), INT)
    found = ops.take(
        ops.as_value([b"one number", b"one row or column", b"a table"], STRING), ops.maximum(long_axes, ndmin)
    )
    labels = {("one number", "one row or column", "a table")[rank]: rank for rank in with_expected(ranks, _SHAPES)}
    values, rank = branch_on_kind(values, found, labels, source)
    return fresh(values if rank == 2 else ops.reshape(values, [ops.product(values.shape)] * rank))


@rule(numpy.loadtxt, limits=_LIMITS, always=True)
def loadtxt(
    fname: object,
    dtype: Static = float,
    comments: Static = "#",
    delimiter: Static = None,
    *,
    skiprows: int = 0,
    usecols: Static = None,
    unpack: bool = False,
    ndmin: int = 0,
    encoding: Static = None,
    max_rows: Static = None,
) -> Array:
    text, source = text_and_source(fname, encoding)
    cells = _table(text, source, delimiter, comments, skiprows, max_rows, usecols, trims=False)
    table = _squeezed(numpy.loadtxt, parsed(cells, checked_dtype(dtype), "a field of the file"), source, ndmin)
    return table.T if unpack else table


@rule(numpy.genfromtxt, limits=_LIMITS.replace("integers and ", ""), always=True)
def genfromtxt(
    fname: object,
    dtype: Static = float,
    comments: Static = "#",
    delimiter: Static = None,
    skip_header: int = 0,
    *,
    filling_values: Static = None,
    usecols: Static = None,
    max_rows: Static = None,
    encoding: Static = None,
) -> Array:
    is_plain = isinstance(delimiter, (str, type(None))) and not numpy.ndim(filling_values)
    if dtype is None or checked_dtype(dtype).kind != "f" or not is_plain or isinstance(filling_values, dict):
        raise NotImplementedError("np.genfromtxt of anything but floats between delimiters, with one filling value")
    text, source = text_and_source(fname, encoding)
    cells = _table(text, source, delimiter, comments, skip_header, max_rows, usecols, trims=True)
    bare = stripped(wrap(cells), None, True, True)
    problem = "a field has an underscore between digits, or is not ASCII"
    require(
        matches(bare, "[[:ascii:]]*") & ~matches(bare, r"[-+.\d_eE]*\d_\d[-+.\d_eE]*"), problem, NotImplementedError
    )
    filling = to_ir(repr(float("nan" if filling_values is None else filling_values)))
    values = parsed(ops.select(to_ir(matches(bare, REAL)), to_ir(bare), filling), checked_dtype(dtype))
    return _squeezed(numpy.genfromtxt, values, source, 0)


@rule(numpy.fromstring, limits="text in which every field is a number", contiguous=True)
def fromstring(string: object, dtype: Static = float, count: int = -1, *, sep: str) -> Array:
    if not sep or not is_text(string) or count >= 0:
        raise NotImplementedError("np.fromstring takes text and a separator, and no count")
    if sep.strip():
        problem = "np.fromstring of text with an empty field, or with white space in place of the separator"
        mark = quoted(sep.strip())
        require(
            matches(string, rf"\s*([^\s{mark}]+\s*({mark}\s*[^\s{mark}]+\s*)*({mark})?)?"), problem, NotImplementedError
        )
        string = substituted(string, mark, " ", everywhere=True)
    return fresh(parsed(pieces_of(string, ""), checked_dtype(dtype)))
