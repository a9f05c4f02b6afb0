"""Copies of arrays, containers and the user's objects."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from np2tf.ruleapi import Array, Kind, Model, decided, fresh, lists, python, rule


def _copied(value: object, member: Callable[[Any], Any]) -> Any:
    if isinstance(value, Model) and hasattr(value, "__copy__"):
        return value.__copy__()
    if python.special_method(value, "__copy__") or python.special_method(value, "__deepcopy__"):
        raise NotImplementedError("an object that copies itself")
    if isinstance(value, Array):
        return fresh(value.ir, value.is_contiguous) if value.kind is Kind.ARRAY else value
    if isinstance(value, tuple):
        return python.same_tuple(value, map(member, value))
    if isinstance(value, lists.List):
        return value.like(lists.List(lists.entries_of(python.to_list(python.mapped(member, value)))).cell)
    if isinstance(value, (python.Dict, python.Instance)):
        content = type(value.cell.read())({key: member(item) for key, item in value.entries().items()})
        return value.like(python.Dict(content).cell)
    if hasattr(value, "bit_generator") or hasattr(value, "getstate") or hasattr(value, "get_state"):
        raise NotImplementedError("a copy of a random generator")
    return value


@rule(copy.copy, raw=True)
def shallow(x: object) -> object:
    return _copied(decided(x), lambda item: item)


@rule(copy.deepcopy, raw=True)
def deep(x: object) -> object:
    done: dict[int, tuple[Any, Any]] = {}  # what appears twice is copied once

    def member(item: object) -> Any:
        item = decided(item)
        if id(item) not in done:
            done[id(item)] = (item, _copied(item, member))
        return done[id(item)][1]

    return member(x)
