"""A sequence of numbers as one array, so that a builtin can work on it whole."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from np2tf.ruleapi import Array, Kind, asarray, is_python_scalar, is_scalar, lists, python, to_ir, wrap

_SHORT = 4  # items, which are better taken one by one


@dataclass(frozen=True)
class Numbers:
    array: Array
    sample: Any  # like each of the items

    def item(self, number: object) -> Any:
        """As a Python number, if the items were."""
        return wrap(to_ir(number), Kind.PYTHON) if is_python_scalar(self.sample) else number

    def listed(self, numbers: object) -> Any:
        return python.to_list(python.mapped(self.item, numbers))


def rows_in(sequence: object) -> Numbers | None:
    """An array's rows, or the numbers that a loop made."""
    if isinstance(sequence, Array):
        return Numbers(sequence, sequence.dtype.type(0)) if sequence.kind is Kind.ARRAY and sequence.ndim else None
    sample = lists.sample_of(sequence)
    return Numbers(asarray(sequence), sample) if is_scalar(sample) else None


def numbers_in(sequence: object) -> Numbers | None:
    """A vector's elements, or the items of a list that is not short, if they are numbers of one type."""
    if not lists.is_sequence(sequence):
        return None
    items = lists.fixed_items(sequence) if isinstance(sequence, (lists.List, tuple)) else None
    if items and len(items) > _SHORT and all(map(is_scalar, items)) and len(set(map(python.type_of, items))) == 1:
        return Numbers(asarray(sequence), items[0])
    found = rows_in(sequence)
    return found if found and found.array.ndim == 1 else None
