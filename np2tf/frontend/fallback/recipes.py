"""A call that runs in Python, spelled as an expression over its run-time inputs."""

from __future__ import annotations

import functools
import os
import pkgutil
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from np2tf.emit.constants import literal
from np2tf.errors import Code, ConversionError, NeedsType
from np2tf.frontend import attributes
from np2tf.ir.core import Value
from np2tf.signature import STRING, Kind, Untyped
from np2tf.staging import lists, live
from np2tf.staging.array import Array, Bound
from np2tf.staging.conversion import asarray
from np2tf.staging.heap import Box, Ref
from np2tf.staging.native import thaw
from np2tf.staging.objects import Model, Staged
from np2tf.staging.registry import library_of
from np2tf.staging.stage import stage


@dataclass(frozen=True, eq=False)
class Deferred(Model):
    """An object that only Python can hold. The call that makes it runs as a part of the one call that uses it."""

    call: tuple[Any, ...]  # the function, its arguments and its keywords
    example: Any
    run: Callable[..., Any]
    loops: int = field(default_factory=lambda: len(stage().loops))
    used: Box = field(default_factory=lambda: Box(False))

    @property
    def stands_for(self) -> type:  # type: ignore[override]
        return type(self.example)

    def __dir__(self) -> list[str]:
        return dir(self.example)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in dir(self):
            raise AttributeError(name)
        return self.run(getattr, (self, name), {})

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.run(self, args, kwargs)

    def __array__(self) -> Any:
        return self.run(np.asarray, (self,), {})

    def _use(self) -> tuple[Any, ...]:
        """Making it twice could draw twice, or lose what the first use changed in it."""
        if self.used.get() is not False or self.loops != len(stage().loops):
            raise ConversionError(
                Code.IMPURE,
                f"this {self.stands_for.__name__} lives in Python, and the fallback can use it in one call only",
                "make it outside the function",
            )
        self.used.set(True)
        return self.call


def snapshot(value: Any) -> Any:
    """Arguments as they are now, in plain containers, whatever is written to them later."""
    value = thaw(value)
    if isinstance(value, dict):
        return {key: snapshot(member) for key, member in value.items()}
    if type(value) in (tuple, list):
        return type(value)(map(snapshot, value))
    return Array(value.ir, value.kind) if isinstance(value, Array) else value


class Recipe:
    def __init__(self, function: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self.arrays: list[Array] = []
        self.objects: dict[str, Any] = {}  # what the expression refers to, by the text of the reference
        self.parts: list[Deferred] = []
        body = self._call(function, args, kwargs)
        self.text = f"lambda {', '.join(f'x{position}' for position in range(len(self.arrays)))}: {body}"

    @property
    def inputs(self) -> list[Value]:
        return [array.ir for array in self.arrays]

    def _call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> str:
        callee, parts = self._spelled(function), list(map(self._spelled, args))
        if all(key.isidentifier() for key in kwargs):
            parts += [f"{key}={self._spelled(value)}" for key, value in kwargs.items()]
        else:
            parts.append(f"**{self._spelled(kwargs)}")
        return f"{callee}({', '.join(parts)})"

    def _spelled(self, value: Any) -> str:
        value = thaw(value)
        if isinstance(value, Untyped):
            raise NeedsType(value.name)
        if isinstance(value, Array):
            return self._input(value)
        if (text := literal(value)) is not None:
            return text
        if isinstance(value, dict):
            return f"{{{', '.join(f'{self._spelled(key)}: {self._spelled(item)}' for key, item in value.items())}}}"
        if isinstance(value, (tuple, list)):
            members = "".join(f"{self._spelled(member)}, " for member in value)
            return f"({members})" if isinstance(value, tuple) else f"[{members}]"
        if isinstance(value, lists.List):
            return f"{self._reference(list)}({self._input(asarray(value))})"
        if isinstance(value, Deferred):
            self.parts.append(value)
            return self._call(*value.call)
        if isinstance(value, Model) and hasattr(value, "remade"):  # how a rule's stand-in becomes the real object
            maker, given = value.remade()
            return self._call(maker, given, {})
        if isinstance(value, Bound):
            return self._call(functools.partial, (value.function, *value.args), dict(value.keywords))
        if isinstance(value, (Ref, Staged, Model)):
            message = f"the fallback cannot hand Python this {attributes.type_of(value).__name__}"
            raise ConversionError(Code.ARGUMENT, message, "make it outside the function")
        return self._reference(value)

    def _input(self, array: Array) -> str:
        if not any(other is array for other in self.arrays):
            self.arrays.append(array)
        name = f"x{next(position for position, other in enumerate(self.arrays) if other is array)}"
        if array.kind is Kind.PYTHON:
            return f"{name}.decode()" if array.dtype == STRING else f"{name}.item()"
        if array.kind is Kind.TENSOR:
            return f"tf.constant({name})"
        return f"np.array({name})" if array.kind is Kind.ARRAY and not array.ndim else name

    def _reference(self, thing: Any) -> str:
        """A call of a runtime helper, whose name is between the marks \\0 and \\1."""
        if isinstance(thing, np.dtype):
            return f"np.dtype({thing.str!r})"
        owner = getattr(thing, "__self__", None) if isinstance(thing, _METHODS) else None
        if name := _importable(thing):
            text = f"\0_imported\1({name!r})"
        elif owner is not None and not isinstance(owner, types.ModuleType) and hasattr(owner, thing.__name__):
            return f"{self._reference(owner)}.{thing.__name__}"
        elif stage().options.standalone:
            text = f"\0_from_script\1{_in_script(thing)!r}"
        else:
            text = f"\0_captured\1({live.hold(thing)})"
        self.objects[text] = thing
        return text


_METHODS = (types.MethodType, types.BuiltinMethodType)


def _importable(thing: Any) -> str | None:
    """The shortest name by which any process can import it."""
    home, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", getattr(thing, "__name__", None))
    if not isinstance(name, str) or "<" in name:
        return None
    parts = (home if isinstance(home, str) else library_of(thing)).split(".")
    for module in (".".join(parts[:count]) for count in range(1, len(parts) + 1)):
        is_installed = module != "__main__" and getattr(sys.modules.get(module), "__spec__", None) is not None
        try:
            if is_installed and pkgutil.resolve_name(f"{module}:{name}") is thing:
                return f"{module}:{name}"
        except (AttributeError, ValueError):
            continue
    return None


def _in_script(thing: Any) -> tuple[str, str]:
    span = stage().builder.origin.span
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if span and os.path.realpath(names.get("__file__") or "") == os.path.realpath(span.file):
            for name, value in names.items():
                if value is thing and name.isidentifier():
                    return os.path.basename(span.file), name
    raise ConversionError(
        Code.ARGUMENT,
        f"a generated file cannot reach this {type(thing).__name__}",
        "give it a name at the top level of this file, or use np2tf.auto(..., fallback=True)",
    )
