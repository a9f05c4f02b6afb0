"""A call that runs in Python, spelled as an expression over its run-time inputs."""

from __future__ import annotations

import ast
import functools
import os
import pkgutil
import sys
import types
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.emit.constants import literal
from np2tf.errors import Code, ConversionError, NeedsType
from np2tf.frontend.fallback import plan
from np2tf.frontend.fallback.plan import CannotCross
from np2tf.in_python import mark_of
from np2tf.ir.core import Value
from np2tf.runtime.python_calls import _as_array, _leaving_containers
from np2tf.signature import STRING, Kind, Untyped
from np2tf.staging import lists, live
from np2tf.staging.array import Array, Bound
from np2tf.staging.decisions import decided
from np2tf.staging.native import is_captured, is_stand_in
from np2tf.staging.objects import Dict
from np2tf.staging.registry import library_of
from np2tf.staging.stage import stage

_METHODS = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)
_SHAREABLE = (
    type,
    types.ModuleType,
    types.FunctionType,
    np.ufunc,
    np.generic,
    os.PathLike,
    range,
    frozenset,
    type(...),
)
Path = tuple[Any, ...]  # to a part of the arguments: a position or keyword, then keys


@dataclass(frozen=True)
class Statements:
    """A function made of the user's statements, with the source that a generated file makes it from."""

    function: types.FunctionType
    source: ast.Module


class Recipe:
    """`real` has the arguments of calls that were seen, by position or keyword."""

    def __init__(
        self,
        function: object,
        arguments: dict[Any, Any],
        real: Sequence[dict[Any, Any]],
        unwrapped: Sequence[object],
        last: bool,
    ) -> None:
        """Of the tensors in the `unwrapped` arguments, only `.numpy()` is used. Nothing comes after a `last` call."""
        self.arrays: list[Array] = []
        self.objects: dict[str, Any] = {}  # what the expression refers to, by the text of the reference
        self.containers: list[Any] = []  # the arguments that hold a list or a dict made inside the function
        self._paths: list[Path] = []
        self._real, self._unwrapped = real, unwrapped
        callee = self._spelled(function, (None,))
        spelled = {key: self._spelled(value, (key,)) for key, value in arguments.items()}
        parts = [
            text if isinstance(key, int) else f"{key}={text}" if key.isidentifier() else f"**{{{key!r}: {text}}}"
            for key, text in spelled.items()
        ]
        names = ", ".join(f"x{position}" for position in range(len(self.arrays)))
        if self.containers and not last:
            callee, parts = "\0_leaving_containers\1", [callee, *parts]
            self.objects[callee] = _leaving_containers
        self.text = f"lambda {names}: {callee}({', '.join(parts)})"

    @property
    def inputs(self) -> list[Value]:
        return [array.ir for array in self.arrays]

    def callable(self) -> Any:
        """The expression as a function. Its globals hold all that it refers to."""
        text, names = self.text, {"np": np, "__name__": "<region>"}
        for number, (reference, thing) in enumerate(self.objects.items()):
            name = f"{getattr(thing, '__name__', type(thing).__name__)}_{number}"
            name = name if name.isidentifier() else f"object_{number}"
            text, names[name] = text.replace(reference, name), thing
        return eval(text, names)  # only literals and these names

    def real_inputs(self) -> list[list[Any]]:
        """From each call that was seen with arguments of the types that are being compiled for."""
        calls = ([_at(arguments, path) for path in self._paths] for arguments in self._real)
        converted = ([_as_input(real, array) for real, array in zip(call, self.arrays)] for call in calls)
        return [call for call in converted if all(value is not None for value in call)]

    def _spelled(self, value: object, path: Path) -> str:
        value = decided(value)
        if isinstance(value, Untyped):
            raise NeedsType(value.name)
        if (real := _real_object(value)) is not None:
            return (isinstance(real, (int, float, str)) and literal(real)) or self._reference(real)
        if isinstance(value, Array):
            return self._input(value, path)
        if isinstance(value, (Dict, lists.List)):
            self.containers.append(path[0])
        if type(value) is Dict:
            pairs = ((self._spelled(key, path), value.get(key), key) for key in value.ordered_keys())
            return f"{{{', '.join(f'{text}: {self._spelled(item, (*path, key))}' for text, item, key in pairs)}}}"
        items = lists.fixed_items(value) if isinstance(value, lists.List) else value
        if isinstance(items, (tuple, list)):
            members = "".join(f"{self._spelled(member, (*path, key))}, " for key, member in enumerate(items))
            maker = self._reference(type(value)) if hasattr(value, "_fields") else ""
            return f"{maker}({members})" if isinstance(value, tuple) else f"[{members}]"
        if isinstance(value, slice):
            ends = (self._spelled(end, (*path, None)) for end in (value.start, value.stop, value.step))
            return f"slice({', '.join(ends)})"
        if isinstance(value, Bound):
            parts = [self._spelled(part, (*path, None)) for part in (value.function, *value.args)]
            parts += [f"{name}={self._spelled(part, (*path, None))}" for name, part in value.keywords]
            return f"{self._reference(functools.partial)}({', '.join(parts)})"
        if is_stand_in(value) or not _is_shareable(value):
            kind = getattr(value, "stands_for", None) or getattr(value, "of_class", type(value))
            raise CannotCross(f"a graph cannot hand Python this {kind.__name__}", path[0], enters=True)
        return literal(value) or self._reference(value)

    def _input(self, array: Array, path: Path) -> str:
        if not any(other is array for other in self.arrays):
            self.arrays.append(array)
            self._paths.append(path)
        name = f"x{next(position for position, other in enumerate(self.arrays) if other is array)}"
        seen = next((found for arguments in self._real if (found := _at(arguments, path)) is not None), None)
        kind = Kind.TENSOR if is_tensor(seen) else Kind.PYTHON if isinstance(seen, str) else array.kind
        if kind is Kind.PYTHON:
            return f"{name}.decode()" if array.dtype == STRING else f"{name}.item()"
        if kind is Kind.TENSOR and path[0] in self._unwrapped:  # so that a worker needs no TensorFlow
            return f"{self._reference(types.SimpleNamespace)}(numpy=lambda: {name})"
        if kind is Kind.TENSOR:
            return f"{self._reference(sys.modules['tensorflow'].constant)}({name})"
        if array.dtype == STRING and array.ndim and getattr(seen, "dtype", STRING).kind == "U":
            return f"np.char.decode({name}.astype(bytes))"
        return f"np.array({name})" if kind is Kind.ARRAY and not array.ndim else name

    def _reference(self, thing: Any) -> str:
        """A call of a runtime helper, whose name is between the marks \\0 and \\1."""
        if isinstance(thing, np.dtype):
            return f"np.dtype({thing.str!r})"
        owner = getattr(thing, "__self__", None) if isinstance(thing, _METHODS) else None
        if isinstance(thing, Statements):
            source, thing = ast.unparse(thing.source), thing.function
            text = f"\0_lines_of\1{(os.path.basename(thing.__code__.co_filename), source)!r}"
            if not stage().options.standalone:
                text = f"\0_captured\1({live.hold(thing)})"
            elif thing.__closure__:
                raise _unreachable(f"`{thing.__code__.co_freevars[0]}`")
        elif name := _importable(thing):
            text = f"\0_imported\1({name!r})"
        elif owner is not None and not isinstance(owner, types.ModuleType) and hasattr(owner, thing.__name__):
            return f"{self._reference(owner)}.{thing.__name__}"
        elif stage().options.standalone:
            text = "\0_script\1({!r})[{!r}]".format(*_in_script(thing))
        else:
            text = f"\0_captured\1({live.hold(thing)})"
        self.objects[text] = mark.function if (mark := mark_of(thing)) else thing
        return text


def is_tensor(value: object) -> bool:
    return library_of(type(value)) == "tensorflow" and hasattr(value, "numpy")


def _real_object(value: object) -> Any:
    """What a value from outside the function stands for."""
    pairs = [*stage().adopted.values(), *plan.current.get().real]
    return next((real for real, held in pairs if held is value), None)


def _is_shareable(thing: object) -> bool:
    """Whether all samples may be given this one object: it was there before the call, or it cannot change."""
    if isinstance(thing, _METHODS) and not isinstance(thing.__self__, (types.ModuleType, type(None))):
        return _is_shareable(thing.__self__)
    is_function = callable(thing) and hasattr(thing, "__name__")
    is_fixed = literal(thing) is not None or isinstance(thing, (*_SHAREABLE, np.dtype, Statements))
    original = plan.current.get().original
    return (
        is_function or is_fixed or is_captured(thing) or (original is not None and id(thing) in original.state.objects)
    )


def _at(tree: object, path: Path) -> Any:
    for key in path:
        tree = (trees.children(tree) or {}).get(key)
    return tree


def _as_input(real: Any, array: Array) -> Any:
    """A real value as the graph would give it, or None if it is not of the array's type."""
    found = _as_array(real.numpy() if is_tensor(real) else real)
    sizes = zip(array.dims, found.shape)
    fits = found.ndim == array.ndim and all(not isinstance(size, int) or size == own for size, own in sizes)
    return found[()] if fits and real is not None and found.dtype == array.dtype else None


def _importable(thing: object) -> str | None:
    """The shortest name by which any process can import it."""
    if isinstance(thing, types.ModuleType):
        return thing.__name__ if thing.__spec__ else None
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


def _in_script(thing: object) -> tuple[str, str]:
    span = stage().builder.origin.span
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if span and os.path.realpath(names.get("__file__") or "") == os.path.realpath(span.file):
            for name, value in names.items():
                if value is thing and name.isidentifier():
                    return os.path.basename(span.file), name
    raise _unreachable(f"this {type(thing).__name__}")


def _unreachable(what: str) -> ConversionError:
    advice = "give it a name at the top level of this file, or use np2tf.auto(..., fallback=True)"
    return ConversionError(Code.ARGUMENT, f"a generated file cannot reach {what}", advice)
