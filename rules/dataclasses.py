"""The functions of the dataclasses module."""

from __future__ import annotations

import dataclasses
from typing import Any

from np2tf.ruleapi import decided, lists, python, rule
from np2tf_rules.copy import deep


def _fields(instance: object) -> dict[str, Any]:
    return {f.name: python.get_attribute(instance, f.name) for f in dataclasses.fields(python.type_of(instance))}


@rule(dataclasses.replace, raw=True)
def replace(obj: object, /, **changes: object) -> Any:
    kind = python.type_of(obj)
    kept = {field.name: python.get_attribute(obj, field.name) for field in dataclasses.fields(kind) if field.init}
    return python.invoke(kind, (), {**kept, **changes})


def _plain(value: object, as_dict: bool) -> Any:
    value = decided(value)
    if dataclasses.is_dataclass(python.type_of(value)):
        members = {name: _plain(member, as_dict) for name, member in _fields(value).items()}
        return python.Dict(members) if as_dict else tuple(members.values())
    if isinstance(value, tuple):
        return python.same_tuple(value, (_plain(member, as_dict) for member in value))
    if isinstance(value, lists.List):
        return python.to_list(python.mapped(lambda member: _plain(member, as_dict), value))
    if isinstance(value, python.Dict):
        return python.Dict({key: _plain(value.get(key), as_dict) for key in value.ordered_keys()})
    return deep(value)


@rule(dataclasses.asdict, raw=True)
def asdict(obj: object) -> object:
    return _plain(obj, as_dict=True)


@rule(dataclasses.astuple, raw=True)
def astuple(obj: object) -> object:
    return _plain(obj, as_dict=False)
