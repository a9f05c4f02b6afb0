"""Snapshots of live values, which compare equal only while code compiled from the values is still right."""

from __future__ import annotations

import array
import collections
import functools
import hashlib
import types
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from np2tf.frontend.entry import Captures
from np2tf.signature import Spec
from np2tf.staging.libraries import has_trait, is_listed, is_users
from np2tf.staging.registry import library_of

_DEEPEST_OBJECT = 3


class _Identity:
    """Keeps its object alive, so that no other can come to have its id."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def __hash__(self) -> int:
        return id(self._value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other._value is self._value


def fingerprint(value: Any, depth: int = _DEEPEST_OBJECT, around: tuple[int, ...] = ()) -> Hashable:
    kind: type = type(value)
    if value is None or kind in (bool, int, str, bytes, range, Spec):
        return kind, value
    if kind in (float, complex):  # 0.0 equals -0.0, and NaN does not equal itself
        return kind, repr(value)
    if id(value) in around:
        return around.index(id(value))

    def each(members: Iterable[Any], depth: int = depth) -> Hashable:
        return kind, *(fingerprint(member, depth, (*around, id(value))) for member in members)

    if isinstance(value, (np.ndarray, np.generic)):
        return kind, value.dtype, value.shape, each(value.flat) if value.dtype.hasobject else _digest(value)
    if isinstance(value, (bytearray, array.array, memoryview)):
        return kind, _digest(np.asarray(value))
    if isinstance(value, (dict, types.MappingProxyType)):
        return each(value.items())
    if isinstance(value, (tuple, list, set, frozenset, collections.deque)):
        return each(value)
    if isinstance(value, slice):
        return each([value.start, value.stop, value.step])
    if isinstance(value, functools.partial):
        return each([value.func, value.args, value.keywords])
    if isinstance(value, (types.MethodType, types.BuiltinMethodType)):  # a new object each time that it is read
        return each([getattr(value, "__func__", value.__name__), value.__self__])
    if isinstance(value, (types.ModuleType, types.FunctionType)):
        return _Identity(value)
    if isinstance(value, type) or is_users(kind):
        return _Identity(value), _layout(value)
    if (
        has_trait(kind, "live")
        or library_of(kind) == "np2tf"
        or kind.__module__.startswith("numpy.random")
        or not depth
    ):
        return _Identity(value)
    # A library's object can be handed whole to a function that runs at compile time.
    content = np.asarray(value) if is_listed(kind, "data") and hasattr(value, "__array__") else None
    return _Identity(value), each([content, getattr(value, "__dict__", None)], depth - 1)


def _digest(value: Any) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data).digest()


def _layout(value: Any) -> Hashable:
    """Which attributes and methods an object of the user's has. Those that were read have their own captures."""
    kind = value if isinstance(value, type) else type(value)
    members = [item for base in kind.__mro__ if is_users(base) for item in vars(base).items()]
    return *getattr(value, "__dict__", ()), *((name, _Identity(member)) for name, member in members)


class Snapshot:
    """What a function read from outside itself when it was compiled."""

    def __init__(self, captures: Captures) -> None:
        taken = {id(value): value for _, value in captures}
        prints = {key: fingerprint(value) for key, value in taken.items()}
        self._expected = [(read, prints[id(value)]) for read, value in captures]

    def is_current(self) -> bool:
        prints: dict[_Identity, Hashable] = {}  # a loop reads one table many times
        for read, expected in self._expected:
            try:
                value = read()
            except Exception:  # it has been deleted
                return False
            if (key := _Identity(value)) not in prints:
                prints[key] = fingerprint(value)
            if prints[key] != expected:
                return False
        return True
