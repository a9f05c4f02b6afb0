"""Arguments that reach the generated function as dicts of tensors, and the original as its own objects and lists."""

from __future__ import annotations

from typing import Any

from np2tf import trees
from np2tf.signature import Kind
from np2tf.staging import lists
from np2tf.staging.array import Array
from np2tf.staging.heap import CAPTURED, Ref
from np2tf.staging.native import adopt, same_tuple
from np2tf.staging.objects import Dict, Instance


class Holder(dict[Any, Any]):
    """`model` is the real object. The members are those parts of it that are given at run time."""

    def __init__(self, model: Any, members: Any = ()) -> None:
        super().__init__(members)
        self.model = model

    def held(self, members: dict[Any, Any]) -> Any:
        """The model as the evaluator holds it. It outlives the call, so it cannot be written to."""
        for member in members.values():
            _protected(member)
        own = self.model if isinstance(self.model, dict) else vars(self.model)
        content = {key: members[key] if key in members else adopt(part, captured=True) for key, part in own.items()}
        return _protected(Dict(content) if isinstance(self.model, dict) else Instance(type(self.model), content))


class ListHolder(Holder):
    """`model` is one item of a list. The members are the list's columns, one for each leaf of an item."""

    def held(self, members: dict[Any, Any]) -> Any:
        def item(position: object) -> Any:
            return _like(self.model, iter([lists.item(_protected(column), position) for column in members.values()]))

        return _protected(lists.tabulated(lists.length(members[0]), item))


def _like(model: object, values: Any) -> Any:
    members = trees.children(model)
    if members is None:
        value = next(values)
        return value if hasattr(model, "dtype") else Array(value.ir, Kind.PYTHON)
    parts = {key: _like(member, values) for key, member in members.items()}
    if isinstance(model, (tuple, list)):
        return same_tuple(model, parts.values()) if isinstance(model, tuple) else _protected(lists.List(parts.values()))
    return _protected(Dict(parts) if isinstance(model, dict) else Instance(type(model), parts))


def _protected(value: object) -> Any:
    if isinstance(value, (Array, Ref)) and value.cell is not None:
        value.cell.refusal, value.cell.born = CAPTURED, -1
    return value
