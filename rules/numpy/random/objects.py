"""NumPy arrays of strings or objects, as `choice` and `permutation` give them."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any

import numpy

from np2tf.ruleapi import Array, Model, call, is_compiling, is_scalar, lists, require
from np2tf_rules.numpy.random.values import item_at, items_at, length


def _is_numeric(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return all(map(_is_numeric, value))
    if isinstance(value, numpy.ndarray):
        return value.dtype.kind in "biufc"
    return isinstance(value, (Array, range)) or is_scalar(value)


def object_items(sequence: object) -> list[Any] | None:
    """The items of `np.array(sequence)` if a tensor cannot hold them. In a replay, NumPy holds anything."""
    if not is_compiling() or not isinstance(sequence, (list, tuple, numpy.ndarray)) or _is_numeric(sequence):
        return None
    if any(isinstance(item, (list, tuple, numpy.ndarray)) or getattr(item, "dims", ()) for item in sequence):
        raise NotImplementedError("nested sequences of strings or objects")
    are_constants = all(isinstance(item, (str, bytes, int, float, numpy.generic)) for item in sequence)
    return list(numpy.array(sequence) if are_constants else sequence)


@dataclass(frozen=True, eq=False)
class ObjectArray(Model):
    """It can be looped over, indexed and searched. Whatever would compute with it is refused."""

    _items: Any
    stands_for = numpy.ndarray

    @staticmethod
    def of(items: list[Any], positions: Any) -> ObjectArray:
        if positions.ndim != 1:
            raise NotImplementedError("an array of strings or objects that is not 1-D")
        return ObjectArray(lists.List(lists.entries_of(items_at(items, positions))))

    def __iter__(self) -> Any:
        return self._items

    def __len__(self) -> Any:
        return length(self._items)

    def __bool__(self) -> Any:
        return call(bool, self.item())

    def __contains__(self, sought: object) -> Any:
        return call(operator.contains, self._items, sought)

    def __getitem__(self, index: Any) -> Any:
        found = call(operator.getitem, self._items, index)
        return ObjectArray(lists.List(lists.entries_of(found))) if isinstance(index, slice) else found

    def item(self) -> Any:
        require(length(self._items) == 1, "the array must have exactly one element")
        return item_at(self.tolist(), 0)

    def tolist(self) -> Any:
        return [item.item() if isinstance(item, numpy.generic) else item for item in lists.items(self._items)]
