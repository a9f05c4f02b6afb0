"""Dicts, instances and other objects that exist only while a function is compiled."""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from np2tf.errors import Code, ConversionError
from np2tf.staging import limits
from np2tf.staging.decisions import Choice, decided
from np2tf.staging.heap import CapturedCell, Ref
from np2tf.staging.stage import Raised


class Absent(enum.Enum):
    UNBOUND = "not set in this branch, so reading it is an error"
    DEAD = "never read again, so any value will do"


UNBOUND, DEAD = Absent.UNBOUND, Absent.DEAD


class Staged:
    """An immutable object of the evaluator's. If it is a dataclass, branches merge it field by field."""


class Model:
    """A rule's stand-in for a library's object, such as a spline. Make it a frozen dataclass, with `eq=False`.

    Its attributes are what the user's code sees, and its methods are called like rules. If it can be a constant,
    `__native__` gives the real object or raises NotConstant. State that changes goes in a `Box` field, and a property
    with a setter can be assigned to. `with` calls `__enter__` and `__exit__`, which cannot swallow an error.
    """

    stands_for: type = object  # for isinstance
    is_transparent = False  # `with` gives the model itself, and just runs its body

    def __array_function__(self, function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
        """What a NumPy function gives with this as its first argument, if not what it gives for `__array__()`."""
        return NotImplemented


class Deferred(Model):
    """It makes a model of another class when that is first needed, as an opened file makes its pixels.

    Where a branch leaves either this or such a model, the two merge, so that what follows is compiled only once.
    """

    def _is_made(self) -> bool:
        raise NotImplementedError

    def _maker(self, is_needed: bool) -> Callable[[], object] | None:
        """What makes it before a branch, if that is as good. It `is_needed` if one of the arms makes it."""
        raise NotImplementedError

    def _holding(self, other: object) -> Deferred | None:
        """One like this, which has made `other`, if that is of the right class."""
        raise NotImplementedError


def name_of_type(value: object) -> str:
    """As the user knows it."""
    kind: type = value.stands_for if isinstance(value, Model) else type(value)
    return kind.__name__


class Unordered(dict[Any, Any]):
    """A table's content, when the order of its keys depends on a branch."""


class Table(Ref):
    """A mapping whose keys are constants."""

    __slots__ = ()

    def entries(self) -> dict[Any, Any]:
        content = self.cell.read()
        return {key: value for key in content if (value := self.get(key)) is not UNBOUND}

    def get(self, key: object) -> Any:
        """The value, or UNBOUND."""
        value = self.cell.read().get(key, UNBOUND)
        may_be_unbound = isinstance(value, Choice) and any(variant is UNBOUND for variant in value.variants)
        return decided(value) if may_be_unbound else value

    def set(self, key: object, value: object) -> None:
        content = self.cell.read()
        limits.spend(len(content) / limits.ITEMS_PER_STEP)
        earlier = content.get(key)
        moves = isinstance(earlier, Choice) and any(v is UNBOUND for v in earlier.variants) and key != [*content][-1]
        self.cell.write((Unordered if moves else type(content))({**content, key: value}))

    def remove(self, key: object) -> None:
        content = self.cell.read()
        self.cell.write(type(content)({other: value for other, value in content.items() if other != key}))


class Dict(Table):
    __slots__ = ()

    def get(self, key: Any) -> Any:
        if isinstance(self.cell, CapturedCell):
            return self.cell.column.hold(self.cell.real[key]) if key in self.cell.real else UNBOUND
        return super().get(key)

    def any_order(self) -> Collection[Any]:
        """The keys."""
        return self.cell.real if isinstance(self.cell, CapturedCell) else self.entries()

    def count(self) -> int:
        return len(self.any_order())

    def ordered_keys(self) -> tuple[Any, ...]:
        if not isinstance(self.cell, CapturedCell) and isinstance(self.cell.read(), Unordered):
            message = "the order of this dict's keys depends on a branch"
            raise ConversionError(Code.VARIANTS, message, "give it all its keys before the branch")
        return tuple(self.any_order())

    def missing(self, key: object) -> Any:
        raise Raised(KeyError(key if isinstance(key, (str, int)) else "the key is not in the dict"))


@dataclass(frozen=True, eq=False)
class DictView(Staged):
    """What `keys`, `values` or `items` gives. It shows later changes to the dict."""

    table: Dict
    part: str

    @property
    def stands_for(self) -> type:
        return type(getattr({}, self.part)())

    def __len__(self) -> int:
        return self.table.count()

    def member(self, key: object) -> Any:
        return (
            key if self.part == "keys" else self.table.get(key) if self.part == "values" else (key, self.table.get(key))
        )


class Instance(Table):
    """An object of a user's class, made inside the function or passed to it."""

    __slots__ = ("of_class",)

    def __init__(self, of_class: type, attributes: dict[str, Any]) -> None:
        super().__init__(attributes)
        self.of_class = of_class

    def variant(self) -> Any:
        return self.of_class
