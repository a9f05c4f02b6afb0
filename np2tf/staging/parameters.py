"""How a rule's arguments are converted, which its annotations say."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from np2tf.errors import NeedsType
from np2tf.signature import Untyped
from np2tf.staging.array import Array
from np2tf.staging.conversion import asarray
from np2tf.staging.decisions import decided
from np2tf.staging.native import static
from np2tf.staging.registry import Rule


@dataclass(frozen=True)
class Converter:
    """In `Annotated[T, Converter(function)]`, it turns the argument, as the evaluator holds it, into a T."""

    function: Callable[[Any], object]

    def __call__(self, value: object) -> object:
        if isinstance(value, Untyped):
            raise NeedsType(value.name)
        return self.function(value)


class MemoryOrder(str):
    """What an `Order` parameter is given, so that a result in Fortran order is not taken for one in C order."""


def _order(value: object) -> MemoryOrder | None:
    return None if (order := static(value)) is None else MemoryOrder(order)


Static: TypeAlias = Annotated[Any, Converter(static)]
Order: TypeAlias = Annotated[str, Converter(_order)]

_OF_TYPE = {Array: Converter(asarray), **dict.fromkeys((int, float, bool, str), Converter(static))}


@functools.lru_cache(4096)
def converters(rule: Rule) -> Mapping[str, Converter]:
    """For those parameters that have one."""
    function = rule.lowering
    while isinstance(function := inspect.unwrap(function), functools.partial):
        function = function.func
    names = {"Array": Array, "Static": Static, **getattr(function, "__globals__", {})}
    found = {name: _converter(each.annotation, names) for name, each in rule.signature.parameters.items()}
    return {name: converter for name, converter in found.items() if converter}


def _converter(annotation: object, names: dict[str, object]) -> Converter | None:
    if isinstance(annotation, str):  # as under `from __future__ import annotations`
        try:
            annotation = eval(annotation, names)
        except NameError:  # imported for the type checker only
            return None
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return next((part for part in parts if isinstance(part, Converter)), None) or _converter(parts[0], names)
    if origin in (typing.Union, types.UnionType) and len(parts) == 2 and type(None) in parts:
        inner = _converter(parts[parts[0] is type(None)], names)
        return inner and Converter(lambda value: None if decided(value) is None else inner(value))
    return _OF_TYPE.get(annotation) if isinstance(annotation, type) else None
