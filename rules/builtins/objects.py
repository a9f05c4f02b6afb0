"""Builtins that inspect objects, and those whose only effect is on the console."""

from __future__ import annotations

import builtins
from typing import Any

from np2tf.ruleapi import Array, Model, Static, decided, note, python, rule
from np2tf_rules.builtins.formatting import as_text, bytes_as_text, with_fields
from np2tf_rules.os.links import Resolved

_MISSING: Any = object()
_ERRORS = [kind for kind in vars(builtins).values() if isinstance(kind, type) and issubclass(kind, Exception)]


def dropped(*args: object, **kwargs: object) -> None:
    note("a call that prints, logs or warns is dropped")


rule(print, limits="dropped, with a note", raw=True)(dropped)


@rule(isinstance, raw=True)
def is_instance(value: object, kinds: Static) -> object:
    return issubclass(python.type_of(value), kinds)


@rule(issubclass, raw=True)
def is_subclass(kind: Static, kinds: Static) -> object:
    return issubclass(kind, kinds)


@rule(type, raw=True)
def type_of(value: object) -> object:
    return python.type_of(value)


@rule(callable, raw=True)
def is_callable(value: object) -> object:
    return any("__call__" in vars(base) for base in python.type_of(value).__mro__)


@rule(hasattr, raw=True)
def has_attribute(value: object, name: str) -> Any:
    value = decided(value)
    if isinstance(value, python.Instance) and value.get(name) is not python.UNBOUND:
        return True
    kind = python.type_of(value)
    if isinstance(value, Model) and not hasattr(kind, name):  # the real object may have it all the same
        try:
            return hasattr(python.to_native(value), name)
        except python.NotConstant:
            return not name.startswith("_") and name in dir(value)
    return hasattr(value if kind is type(value) else kind, name)


@rule(getattr, raw=True)
def get_attribute(value: object, name: str, default: object = _MISSING) -> Any:
    return python.get_attribute(value, name) if default is _MISSING or has_attribute(value, name) else default


@rule(setattr, raw=True)
def set_attribute(target: object, name: str, value: object) -> None:
    python.set_attribute(target, name, value)


@rule(super, raw=True)
def parent(kind: Static, receiver: object) -> object:
    return python.Super(kind, receiver)


@rule(object.__init__, raw=True)
def initialise(self: object) -> None:
    pass


def _error_rule(kind: type[Exception]) -> None:
    @rule(kind, raw=True)
    def make(*parts: object) -> object:
        return kind(*(str(decided(part)) for part in parts))


for _kind in _ERRORS:
    _error_rule(_kind)


def _text(function: Any, template: str, *args: object, **kwargs: object) -> Any:
    try:
        real_args, real_kwargs = python.to_native((tuple(map(decided, args)), kwargs))
    except python.NotConstant:
        return python.Message(template)
    if any(map(python.formats_itself, args)):
        return python.Message(template)  # the user's method could draw
    return function(*real_args, **real_kwargs)


@rule(str, limits="the text of a run-time float or array can only be printed or raised", raw=True)
def to_text(value: object = "", *options: object) -> object:
    value = decided(value)
    if isinstance(value, Array) and value.python_type in (str, bytes) and (options or value.python_type is str):
        return value.decode(*options) if options else value if value.cell is None else value.item()
    if isinstance(value, Array) and value.python_type is bytes:
        return bytes_as_text(value)
    if isinstance(value, Resolved) and not options:
        return value._as_text()
    is_path = isinstance(value, Model) and hasattr(type(value), "__fspath__")
    if (is_path or (isinstance(value, Array) and value.ir.const is None)) and not options:
        return as_text(value)
    return _text(str, "{...}", value, *options)


@rule(repr, raw=True)
def representation(value: object) -> object:
    return _text(repr, "{...}", value)


@rule(str.format, limits="as for `format`", raw=True)
def formatted(self: str, /, *args: object, **kwargs: object) -> object:
    text = _text(self.format, self, *args, **kwargs)
    return with_fields(self, args, kwargs) if isinstance(text, python.Message) else text
