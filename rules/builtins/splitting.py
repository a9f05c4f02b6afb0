"""Run-time strings cut into lists: words, fields, lines and characters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from np2tf.ruleapi import (
    INT,
    STRING,
    Array,
    DType,
    Kind,
    Size,
    Static,
    Value,
    cond,
    lists,
    ops,
    python_int,
    require,
    rule,
    to_ir,
    to_size,
    wrap,
)
from np2tf_rules.builtins.string_kernels import _characters, _code_points, _piece_count, _pieces
from np2tf_rules.builtins.strings import (
    JOIN,
    as_list,
    constant_text,
    is_str,
    length,
    method,
    partitioned,
    quoted,
    spaces,
    spelled,
    stripped,
    substituted,
)

MARK = b"\xff"  # it is in no str, so it can mark where to cut one
_LINE_END = r"\r\n|[\n\r\v\f\x1c-\x1e\x{85}\x{2028}\x{2029}]"
_CHARACTERS = ops.Kernel("{_characters}({0})", (_characters,), core=0)


@dataclass(frozen=True, repr=False)
class _Unpacking(ops.Kernel):
    """It takes strings and a count, and adds a last axis of that size. A batch is padded to its longest row."""

    def batch(self, batcher: Any, node: Any) -> Sequence[Value]:
        shape = [batcher.count, *batcher.extents_of(node.output.shape)]
        return self([batcher.lifted(node.operands[0]), ops.as_value(shape[-1])], [(node.output.dtype, shape)])


def _unpacked(helper: Any, arguments: str, text: Value, count: Size, dtype: DType) -> Value:
    kernel = _Unpacking(f"{{{helper.__name__}}}({{0}}, {{1}}, {arguments})", (helper,), core=1)
    return kernel([text, ops.as_value(count)], [(dtype, [*text.shape, count])])[0]


def pieces_of(text: object, separator: str | bytes, most: int = -1) -> Value:
    """As a vector. An empty separator is any ASCII white space."""
    arguments, value = f"{spelled(separator)}, {most}", to_ir(text)
    (count,) = ops.Kernel(f"{{_piece_count}}({{0}}, {arguments})", (_piece_count,), core=0)([value], [(INT, [])])
    count = ops.maximum(count, 1 if separator else 0)
    return _unpacked(_pieces, arguments, value, to_size(count if most < 0 else ops.minimum(count, most + 1)), STRING)


def _without_empty_last(pieces: Value) -> Value:
    is_empty = ops.equal(ops.take(pieces, pieces.shape[0] - 1), to_ir(""))
    return ops.slice_axis(pieces, 0, 0, to_size(pieces.shape[0] - ops.cast(is_empty, INT)))


def lines_of(text: object) -> Any:
    """As a file gives them, each with its line feed."""
    pieces = pieces_of(text, "\n")
    ends = ops.select(ops.iota(pieces.shape[0]) < pieces.shape[0] - 1, to_ir("\n"), to_ir(""))
    return as_list(_without_empty_last(JOIN(pieces, ends)), text)


def _needs_str(text: object, what: str) -> None:
    if not is_str(text):
        raise NotImplementedError(f"{what} of run-time bytes; decode them first")


@method("split", limits="the separator is a constant", view=True)
def split(self: object, sep: Static = None, maxsplit: int = -1) -> Any:
    if sep is not None:
        require(len(sep) > 0, "empty separator")
        return as_list(pieces_of(self, constant_text(sep), max(maxsplit, -1)), self, sep) if maxsplit else [self]
    gap = f"[{spaces(is_str(self))}]+"
    if maxsplit < 0:
        return as_list(pieces_of(substituted(self, gap, " ", True) if is_str(self) else self, ""), self)
    _needs_str(self, "`maxsplit` without a separator")
    text = stripped(self, None, True, False)
    for _ in range(maxsplit):
        text = substituted(text, gap, MARK)
    return as_list(_without_empty_last(pieces_of(text, MARK, maxsplit + 1)), self)


@method("rsplit", limits="the separator is a constant, which `maxsplit` needs", view=True)
def rsplit(self: object, sep: Static = None, maxsplit: int = -1) -> Any:
    if maxsplit < 0 and (sep is None or len(sep) == 1):
        return split(self, sep)
    if maxsplit < 0 or not sep:
        raise NotImplementedError("rsplit of run-time text, other than a few times at a separator")
    if maxsplit == 1:
        before, found, after = partitioned(self, sep, True)
        return cond(found, lambda: lists.List([before, after]), lambda: lists.List([after]))
    _needs_str(self, "rsplit")
    text = self
    for _ in range(maxsplit):
        text = substituted(text, rf"^(\C*){quoted(sep)}", b"\\1" + MARK)
    return as_list(pieces_of(text, MARK, maxsplit + 1), self)


@method("splitlines", view=True)
def splitlines(self: object, keepends: bool = False) -> Any:
    if keepends:
        _needs_str(self, "`keepends`")
    cut = b"\\0" + MARK if keepends else b"\n"
    text = substituted(self, _LINE_END if is_str(self) else r"\r\n?", cut, everywhere=True)
    return as_list(_without_empty_last(pieces_of(text, cut[-1:])), self)


def code_points(text: object) -> Value:
    encoding = "UTF-8" if is_str(text) else "ISO-8859-1"
    return _unpacked(_code_points, repr(encoding), to_ir(text), to_size(length(text)), INT)


def characters(points: Value) -> Value:
    return _CHARACTERS([points], [(STRING, points.shape)])[0]


@method("__iter__", view=True)
def each_character(self: object) -> Any:
    points = code_points(self)
    if is_str(self):
        return as_list(characters(points), self)
    return lists.tabulated(to_size(points.shape[0]), lambda position: python_int(ops.take(points, position)))


@rule(ord)
def code_point(c: object) -> object:
    if isinstance(c, Array) and (made := c.ir.made_by(_CHARACTERS)):
        return python_int(made.operands[0])
    require(length(c) == 1, "ord() expected a character", TypeError)
    encoding = "UTF-8" if is_str(c) else "ISO-8859-1"
    return python_int(ops.reshape(_unpacked(_code_points, repr(encoding), to_ir(c), 1, INT), ()))


@rule(chr)
def character(i: object) -> object:
    point = ops.as_value(to_size(i))
    is_valid = (point >= 0) & (point < 0x110000) & ((point < 0xD800) | (point > 0xDFFF))
    require(is_valid, "chr() is given a number that is not a character")
    return wrap(characters(point), Kind.PYTHON)
