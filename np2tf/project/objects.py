"""Find the live objects that a write may change, and the values that hold them."""

from __future__ import annotations

import ast
import enum
import gc
import logging
import random
import types
from collections.abc import Iterator, Mapping

import numpy as np

from np2tf.project.effects import ITEM, SLICE, Place

_NEVER_CHANGED = (
    *(int, float, complex, str, bytes, range, tuple, frozenset, type(None), np.generic, np.dtype, enum.Enum),
    *(types.ModuleType, types.BuiltinFunctionType),
    *(logging.Logger, random.Random, np.random.Generator, np.random.RandomState),  # their state is not compiled in
)


def changed_objects(value: object, steps: Place) -> list[object]:
    """The mutable objects at the end of `steps`. An array stands for the one that owns its memory."""
    values = [value]
    for step in steps:
        values = [child for parent in values for child in _children(parent, step)]
    return [_owner(found) for found in values if not isinstance(found, _NEVER_CHANGED)]


def has_member(value: object, step: str) -> bool:
    """Whether a dict has the key `['name']`, or an instance the attribute `name`."""
    if step.startswith("["):
        return step not in (ITEM, SLICE) and isinstance(value, dict) and ast.literal_eval(step[1:-1]) in value
    return not isinstance(value, type | types.FunctionType) and step in getattr(value, "__dict__", ())


def contents(value: object, own_modules: set[str]) -> Iterator[object]:
    """The value and all that is inside it. A function's globals are not inside it."""
    seen: dict[int, object] = {}
    pending = [value]
    while pending:
        current = _owner(pending.pop())
        if id(current) in seen or isinstance(current, types.ModuleType | logging.Logger):
            continue
        seen[id(current)] = current
        yield current
        if isinstance(current, types.FunctionType):
            pending += filter(None, (current.__closure__, current.__defaults__, current.__kwdefaults__, vars(current)))
        elif not isinstance(current, type) or current.__module__ in own_modules:
            pending += gc.get_referents(current)


def _owner(value: object) -> object:
    while isinstance(value, np.ndarray) and isinstance(value.base, np.ndarray):
        value = value.base
    return value


def _children(parent: object, step: str) -> Iterator[object]:
    if not step.startswith("["):
        yield from filter(lambda child: child is not None, [_attribute(parent, step)])
    elif isinstance(parent, np.ndarray):
        yield from [parent] if step == SLICE or parent.ndim > 1 else []
    elif step == SLICE:
        yield from [] if isinstance(parent, list) else [parent]
    elif isinstance(parent, Mapping):
        key = None if step == ITEM else ast.literal_eval(step[1:-1])
        yield from parent.values() if step == ITEM else [parent[key]] if key in parent else []
    elif isinstance(parent, list | tuple):
        yield from parent
    elif not isinstance(parent, _NEVER_CHANGED):
        yield parent  # a container of unknown kind may hand out parts of itself


def _attribute(parent: object, name: str) -> object:
    if isinstance(parent, types.ModuleType):
        return vars(parent).get(name)
    try:
        return getattr(parent, name, None)
    except Exception:  # a property of the user's
        return parent
