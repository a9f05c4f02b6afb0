"""The methods of `str` and `bytes`, on run-time strings. A `str` is held as its UTF-8 bytes."""

from __future__ import annotations

import codecs
import functools
import itertools
import operator
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import (
    BOOL,
    INT,
    STRING,
    Array,
    DType,
    Kind,
    Static,
    Value,
    cond,
    decided,
    lists,
    literal,
    ops,
    position_of,
    python,
    python_int,
    require,
    rule,
    slice_run,
    static,
    to_ir,
    to_size,
    wrap,
)
from np2tf.ruleapi.toolkit import as_encoded
from np2tf_rules.builtins.string_kernels import _found_at, _replaced, _substring, _text_ranks

JOIN = ops.Elementwise(lambda left, right: numpy.asarray(left + right, object), "{} + {}", name="join", fusable=False)
_INT32 = numpy.dtype("int32")


def is_text(value: object) -> bool:
    return isinstance(value, (str, bytes)) or (isinstance(value, Array) and value.dtype == STRING)


def is_str(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, Array) and value.kind is Kind.PYTHON)


def like(value: Value, *models: object) -> Any:
    """A str if any of the models is one. So code written for str also takes the bytes that a dataset gives."""
    if any(isinstance(model, Array) and model.kind is Kind.TENSOR for model in models):
        return wrap(value, Kind.TENSOR)
    return wrap(value, Kind.PYTHON if any(map(is_str, models)) else None)


def as_list(pieces: Value, *models: object) -> Any:
    """A vector of strings as a list, of str if any of the models is one."""
    return lists.tabulated(to_size(pieces.shape[0]), lambda position: like(ops.take(pieces, position), *models))


def spelled(value: object) -> str:
    """A literal, as a piece of a format string."""
    return str(literal(value)).replace("{", "{{").replace("}", "}}")


def applied(name: str, dtype: DType, *arguments: Any, **options: Any) -> Value:
    """A function of tf.strings, on each element. Arguments that are not IR values are written as literals."""
    inputs = [value for value in arguments if isinstance(value, Value)]
    parts = [f"{{{position}}}" for position in range(len(inputs))] + list(map(spelled, arguments[len(inputs) :]))
    parts += [f"{key}={spelled(value)}" for key, value in options.items()]
    return ops.Kernel(f"tf.strings.{name}({', '.join(parts)})", core=0)(inputs, [(dtype, inputs[0].shape)])[0]


def matches(text: object, pattern: str) -> Any:
    """In the patterns here, \\C is any one byte."""
    found = applied("regex_full_match", BOOL, to_ir(text), pattern)
    return wrap(found, None if found.shape else Kind.PYTHON)


def substituted(text: object, pattern: str, replacement: str | bytes = "", everywhere: bool = False) -> Any:
    return like(applied("regex_replace", STRING, to_ir(text), pattern, replacement, everywhere), text)


def constant_text(text: object) -> str:
    found = static(text)
    if not isinstance(found, (str, bytes)):
        raise TypeError(f"must be str or bytes, not {type(found).__name__}")
    try:
        return found if isinstance(found, str) else found.decode()
    except UnicodeDecodeError:
        raise NotImplementedError("bytes that are not UTF-8") from None


def quoted(text: object) -> str:
    return re.sub(
        r"[^\w /,]", lambda m: f"\\{m[0]}" if "!" <= m[0] <= "~" else f"\\x{{{ord(m[0]):x}}}", constant_text(text)
    )


@functools.cache
def spaces(of_str: bool) -> str:
    every = filter(str.isspace, map(chr, range(sys.maxunicode // 64)))
    return quoted("".join(every)) if of_str else r"\s\v"


def method(name: str, **declaration: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return rule(getattr(str, name), getattr(bytes, name), **declaration)


@rule(bytes.decode, limits="UTF-8, ASCII and Latin-1; `errors` is strict or ignore")
def decode(self: object, encoding: str = "utf-8", errors: str = "strict") -> object:
    if codecs.lookup(encoding).name == "iso8859-1" and not is_str(self):
        return wrap(applied("unicode_transcode", STRING, to_ir(self), "ISO-8859-1", "UTF-8"), Kind.PYTHON)
    return wrap(_encoded(self, encoding, errors), Kind.PYTHON)


@rule(str.encode, limits="UTF-8 and ASCII; `errors` is strict or ignore")
def encode(self: object, encoding: str = "utf-8", errors: str = "strict") -> Any:
    return wrap(as_encoded(_encoded(self, encoding, errors)))


def _encoded(text: object, encoding: str, errors: str) -> Value:
    name, value = codecs.lookup(encoding).name, to_ir(text)
    if name not in ("utf-8", "ascii") or errors not in ("strict", "ignore"):
        raise NotImplementedError("run-time text is UTF-8 or ASCII, and its errors are raised or ignored")
    if errors == "ignore":
        valid = value if is_str(text) else applied("unicode_transcode", STRING, value, "UTF-8", "UTF-8", errors=errors)
        return applied("regex_replace", STRING, valid, "[[:^ascii:]]+", "") if name == "ascii" else valid
    if name == "ascii":
        require(matches(text, "[[:ascii:]]*"), "the text is not ASCII", UnicodeError)
    elif not is_str(text):
        valid = applied("unicode_transcode", STRING, value, "UTF-8", "UTF-8", errors="ignore")
        require(ops.equal(valid, value), "the bytes are not UTF-8", UnicodeError)
    return value


@method("__add__")
def concatenated(self: object, other: object) -> Any:
    if not is_text(other):
        raise TypeError("can only concatenate text to text")
    parts = [to_ir(part) for part in (self, other) if isinstance(part, Array) or part] or [to_ir(self)]
    return like(functools.reduce(JOIN, parts), self, other)


def _unit(text: object) -> str:
    return "UTF8_CHAR" if is_str(text) else "BYTE"


@method("__len__")
def length(self: Any) -> Any:
    if not isinstance(self, Array):
        return len(self)
    return python_int(ops.maximum(ops.cast(applied("length", _INT32, self.ir, unit=_unit(self))), 0))


@method("__getitem__", limits="slices of bytes have no step")
def item(self: object, key: object) -> Any:
    size = length(self)
    if not isinstance(key, slice):
        if not is_str(self):
            return python.get_item(python.to_list(self), key)
        position = python_int(to_size(key))
        require((position >= -size) & (position < size), "string index out of range", IndexError)
        key = slice(position + size * (position < 0), position + size * (position < 0) + 1)
    start, count, step = slice_run(key, to_size(size))
    if not isinstance(step, int) or step != 1:
        if not is_str(self):
            raise NotImplementedError("a slice of run-time bytes with a step")
        return join("", python.get_item(python.to_list(self), key))
    kernel = ops.Kernel(f"{{_substring}}({{0}}, {{1}}, {{2}}, {_unit(self)!r})", (_substring,), core=0)
    return like(kernel([to_ir(self), ops.as_value(start), ops.as_value(count)], [(STRING, [])])[0], self)


def _affix_rule(name: str, pattern: str, part: Callable[[Any, Any], Any]) -> None:
    @method(name)
    def has_affix(self: object, affix: object) -> Any:
        if isinstance(affix, Array):
            return wrap(ops.equal(to_ir(part(encode(self), length(encode(affix)))), affix.ir), Kind.PYTHON)
        options = affix if isinstance(affix, tuple) else (affix,)
        return bool(options) and matches(self, pattern.format("|".join(map(quoted, options))))


_affix_rule("startswith", r"({})\C*", lambda text, size: item(text, slice(size)))
_affix_rule("endswith", r"\C*({})", lambda text, size: item(text, slice(length(text) - size, None)))


def _position_in(text: object, part: Array) -> Any:
    """`text.find(part)`. A character of a constant alphabet is only looked up."""

    def searched() -> Any:
        kernel = ops.Kernel(f"{{_found_at}}({{0}}, {{1}}, {_unit(text)!r})", (_found_at,))
        return python_int(kernel([to_ir(text), part.ir], [(INT, [])])[0])

    if isinstance(text, str):
        return cond(length(part) == 1, lambda: position_of(list(text), part, any_text=True), searched)
    return searched()


def ranks(texts: Value) -> Value:
    """Integers that sort as a vector of strings does."""
    return ops.Kernel("{_text_ranks}({0})", (_text_ranks,))([texts], [(INT, texts.shape)])[0]


def ranks_among(*arrays: Value) -> list[Value]:
    """For arrays of strings, integers that compare as they do, also from one array to another."""
    sizes = [ops.product(array.shape) for array in arrays]
    numbers = ranks(ops.concat([ops.reshape(array, [size]) for array, size in zip(arrays, sizes)]))
    starts = itertools.accumulate(sizes, initial=0)
    cuts = [ops.slice_axis(numbers, 0, start, size) for start, size in zip(starts, sizes)]
    return [ops.reshape(cut, array.shape) for cut, array in zip(cuts, arrays)]


def _order_rule(compare: Callable[[Any, Any], Any]) -> None:
    @method(f"__{compare.__name__}__")
    def compared(self: object, other: object) -> Any:
        if not is_text(other):
            raise TypeError("text can only be ordered against text")
        found = to_ir(compare(*map(wrap, ranks_among(to_ir(self), to_ir(other)))))
        return wrap(found, None if found.shape else Kind.PYTHON)


for _compare in (operator.lt, operator.le, operator.gt, operator.ge):
    _order_rule(_compare)


@method("__contains__")
def contains(self: object, part: object) -> Any:
    if isinstance(part, Array) and part.dtype == STRING:
        return _position_in(self, part) >= 0
    return matches(self, rf"\C*{quoted(part)}\C*")


def partitioned(text: object, separator: object, from_right: bool) -> tuple[Any, Any, Any]:
    """What comes before the first or last separator, whether there is one, and what comes after."""
    pattern = rf"^(\C*{'' if from_right else '?'}){quoted(separator)}(\C*)$"
    before, after = (like(to_ir(substituted(text, pattern, group)), text, separator) for group in (r"\1", r"\2"))
    return before, contains(text, separator), after


def selected(condition: object, yes: object, no: object) -> Any:
    return like(ops.select(to_ir(condition), to_ir(yes), to_ir(no)), yes, no)


def _search_rules(side: str) -> None:
    @method(f"{side}partition")
    def partition(self: object, sep: Static) -> Any:
        require(len(sep) > 0, "empty separator")
        before, found, after = partitioned(self, sep, bool(side))
        ends = (selected(found, before, b""), after) if side else (before, selected(found, after, b""))
        return ends[0], like(to_ir(selected(found, sep, b"")), self, sep), ends[1]

    @method(f"{side}find")
    def find(self: object, sub: object) -> Any:
        if isinstance(sub, Array) and sub.dtype == STRING and not side:
            return _position_in(self, sub)
        before, found, _ = partitioned(self, sub, bool(side))
        return (length(before) + 1) * found - 1

    @method(f"{side}index")
    def index(self: object, sub: object) -> Any:
        require((position := find(self, sub)) >= 0, "substring not found")
        return position


_search_rules("")
_search_rules("r")


@method("replace", limits="what is replaced is not empty")
def replace(self: object, old: object, new: object, count: int = -1) -> Any:
    require(length(old) > 0, "replacing an empty string", NotImplementedError)
    if count > 1 or (count and (isinstance(old, Array) or isinstance(new, Array))):
        kernel = ops.Kernel(f"{{_replaced}}({{0}}, {{1}}, {{2}}, {max(count, -1)})", (_replaced,))
        return like(kernel([to_ir(self), to_ir(old), to_ir(new)], [(STRING, [])])[0], self, old)
    result = substituted(self, quoted(old), constant_text(new).replace("\\", "\\\\"), count < 0) if count else self
    return like(to_ir(result), self, old)


@method("count")
def count(self: object, sub: Static) -> Any:
    return (length(self) - length(like(to_ir(replace(self, sub, "")), self))) // len(
        constant_text(sub) if is_str(self) else constant_text(sub).encode()
    )


def stripped(text: Any, chars: Any, left: bool, right: bool) -> Any:
    if chars is not None and not (chars and (is_str(text) or chars.isascii())):
        raise NotImplementedError("stripping no characters, or bytes that are not ASCII")
    run = f"[{spaces(is_str(text)) if chars is None else quoted(chars)}]+"
    return substituted(text, "|".join([f"^{run}"] * left + [f"{run}$"] * right), "", True)


def _strip_rule(name: str, left: bool, right: bool) -> None:
    @method(name)
    def strip(self: object, chars: Static = None) -> Any:
        return stripped(self, chars, left, right)


_strip_rule("strip", True, True)
_strip_rule("lstrip", True, False)
_strip_rule("rstrip", False, True)


@method("removeprefix")
def removeprefix(self: Any, prefix: Static) -> Any:
    return substituted(self, f"^{quoted(prefix)}")


@method("removesuffix")
def removesuffix(self: Any, suffix: Static) -> Any:
    return substituted(self, f"{quoted(suffix)}$")


@method("__mul__")
def repeated(self: object, times: object) -> Any:
    return join(like(to_ir(""), self), lists.tabulated(to_size(ops.maximum(to_size(times), 0)), lambda _: self))


def _justify_rule(name: str) -> None:
    @method(name)
    def justify(self: object, width: int, fillchar: Static = " ") -> Any:
        filling = like(to_ir(constant_text(fillchar) * width), self)
        filling = item(filling, slice(ops.maximum(width - to_ir(length(self)), 0)))
        return concatenated(self, filling) if name == "ljust" else concatenated(filling, self)


_justify_rule("ljust")
_justify_rule("rjust")


def _case_rule(name: str) -> None:
    @method(name)
    def change_case(self: object) -> Any:
        return like(applied(name, STRING, to_ir(self), *(["utf-8"] if is_str(self) else [])), self)


_case_rule("lower")
_case_rule("upper")


@method("zfill")
def zfill(self: object, width: int) -> Any:
    zeros = item(like(to_ir("0" * width), self), slice(ops.maximum(width - to_ir(length(self)), 0)))
    sign = substituted(self, r"^([+-]?)\C*", r"\1")
    return concatenated(concatenated(sign, zeros), substituted(self, "^[+-]"))


@method("join", raw=True)
def join(self: Any, iterable: Any) -> Any:
    items = python.to_list(iterable)
    if (fixed := lists.fixed_items(items)) is not None:
        pieces = [decided(piece) for each in fixed for piece in (self, each)][1:]
        return functools.reduce(concatenated, pieces, like(to_ir(""), self))
    kernel = ops.Kernel(f"tf.strings.reduce_join({{0}}, -1, separator={spelled(static(self))})", core=1)
    (joined,) = kernel([to_ir(items, STRING)], [(STRING, [])])
    return like(joined, self)
