"""Nested tuples, lists, dicts, namedtuples and dataclasses, as arguments and results."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Any


def children(tree: Any) -> dict[Any, Any] | None:
    """The members of a container by index, key or field name; None for a leaf."""
    if isinstance(tree, dict):
        return dict(tree)
    if isinstance(tree, (tuple, list)):
        return dict(enumerate(tree))
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type) and not type(tree).__module__.startswith("np2tf."):
        return {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}
    return None


def rebuilt(tree: Any, members: dict[Any, Any]) -> Any:
    """A container of the same type as `tree`, holding `members`."""
    if isinstance(tree, (tuple, list)):
        return getattr(type(tree), "_make", type(tree))(members.values())
    result = copy.copy(tree)
    for key, member in members.items():
        if isinstance(result, dict):
            result[key] = member
        else:
            object.__setattr__(result, key, member)
    return result


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    members = children(tree)
    if members is None:
        return function(tree)
    return rebuilt(tree, {key: map_leaves(function, member) for key, member in members.items()})


def leaves(tree: Any) -> list[Any]:
    members = children(tree)
    return [tree] if members is None else [leaf for member in members.values() for leaf in leaves(member)]
