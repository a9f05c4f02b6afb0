"""Text made from run-time strings and integers. With anything else it is a Message, which can only be shown."""

from __future__ import annotations

import functools
import itertools
import operator
import re
import string
from collections.abc import Iterator
from typing import Any

from np2tf.ruleapi import STRING, Array, Code, ConversionError, Kind, Model, decided, ops, python, rule, to_ir, wrap
from np2tf_rules.builtins.splitting import code_points
from np2tf_rules.builtins.strings import applied, as_list, contains, join, selected, zfill

_LIMITS = "run-time strings, and integers with a plain or zero-padded width; other values can only be printed or raised"
_PERCENT = re.compile(r"%(?:(%)|([-+ #0-9.]*)([a-zA-Z]))")


def _is_integer(value: Array) -> bool:
    return value.kind in (Kind.PYTHON, Kind.SCALAR) and value.dtype.kind in "iu" and value.dtype.name != "uint64"


@rule(format, limits=_LIMITS, raw=True)
def formatted_value(value: object, format_spec: str = "") -> Any:
    value = decided(value)
    if isinstance(value, Model) and hasattr(type(value), "__fspath__") and not format_spec:
        return value.__fspath__()  # type: ignore[attr-defined]
    if not isinstance(value, Array):
        try:
            return format(python.to_native(value), format_spec)
        except python.NotConstant:
            pass
    elif value.python_type is str and format_spec in ("", "s"):
        return value if value.cell is None else value.item()
    elif _is_integer(value) and (spec := re.fullmatch(r"(0>?)?(\d+)?d?", format_spec)):
        digits = wrap(applied("as_string", STRING, ops.cast(value.ir)), Kind.PYTHON)
        digits.label(value.ir.name and f"{value.ir.name}_text")
        if spec[1] == "0" and spec[2]:
            return zfill(digits, int(spec[2]))
        return digits.rjust(int(spec[2]), "0" if spec[1] else " ") if spec[2] else digits
    raise ConversionError(Code.ARGUMENT, "this value cannot be made into text at run time", f"that takes {_LIMITS}")


def _piece(value: object, format_spec: str = "") -> Any:
    try:
        return formatted_value(value, format_spec)
    except ConversionError:
        return python.mention(value, "{...}")


def _joined(pieces: Iterator[Any], template: str) -> Any:
    try:
        return functools.reduce(functools.partial(python.binary, operator.add), pieces, "")
    except ConversionError:
        return python.Message(template)


def as_text(value: object) -> Any:
    """`str(value)`."""
    return _piece(value)


def bytes_as_text(value: Array) -> Any:
    """`str(value)`, which is `b'...'`."""
    escapes = ops.as_value([repr(bytes([code]))[2:-1].encode() for code in range(256)], STRING)
    body = join("", as_list(ops.take(escapes, ops.clamped(code_points(value), 256)), ""))
    has_single_only = to_ir(contains(body, "'")) & ~to_ir(contains(body, '"'))
    return selected(has_single_only, 'b"' + body + '"', "b'" + body.replace("'", "\\'") + "'")


def with_fields(template: str, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """`template.format(*args, **kwargs)`."""

    def pieces() -> Iterator[Any]:
        numbers = itertools.count()
        for text, field, spec, conversion in string.Formatter().parse(template):
            yield text
            if conversion or re.search(r"[.\[]", field or "") or "{" in (spec or ""):
                raise ConversionError(Code.ARGUMENT, "this field cannot be formatted at run time")
            if field is not None:
                key = field or str(next(numbers))
                yield _piece(args[int(key)] if key.isdecimal() else kwargs[key], spec or "")

    return _joined(pieces(), template)


@rule(str.__mod__, limits=_LIMITS, raw=True)
def with_percents(self: str, values: object) -> object:
    given = decided(values)
    waiting = list(given) if isinstance(given, tuple) else [given]

    def pieces() -> Iterator[Any]:
        done = 0
        for found in _PERCENT.finditer(self):
            yield self[done : found.start()]
            done = found.end()
            value = "%" if found[1] else decided(waiting.pop(0))
            if found[1] or not isinstance(value, (Array, Model)):
                yield "%" if found[1] else found[0] % (python.static(value),)
            else:
                yield _piece(value, "" if found[0] == "%s" else found[2] + found[3].replace("i", "d"))
        yield self[done:]

    slots = [found for found in _PERCENT.finditer(self) if not found[1]]
    is_plain = len(slots) == len(waiting) and "%" not in _PERCENT.sub("", self)
    return _joined(pieces(), self) if is_plain else python.Message(self)
