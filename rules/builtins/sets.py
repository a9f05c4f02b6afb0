"""Sets that are made inside the function: a list of distinct members, which may be run-time values.

A set's order follows from its hash table. So it can be gone through only while the real one can be made again from
constants, or where its members are small enough to lie in their own slots.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from np2tf.ruleapi import Box, Model, decided, is_scalar, lists, np, python, require, rule, to_ir
from np2tf_rules.builtins.numbers_in import numbers_in

_RISING = "the members are listed in the set's own order"


@dataclass(frozen=True)
class _Step:
    """A call that made the real set from constants, or changed it. The same calls give the same table."""

    earlier: _Step | None
    apply: Callable[[Any], Any]

    def replayed(self) -> set[Any]:
        steps, real = [self], set[Any]()
        while (earlier := steps[-1].earlier) is not None:
            steps.append(earlier)
        for step in reversed(steps):
            real = made if isinstance(made := step.apply(real), set) else real
        return real


@dataclass(frozen=True, eq=False)
class Set(Model):
    _members: lists.List
    _history: Box  # a _Step while all is constant, else _RISING or None
    stands_for = set

    def __native__(self) -> Any:
        if not isinstance(step := self._history.get(), _Step):
            raise python.NotConstant
        return step.replayed()

    def __copy__(self) -> Set:
        return make_set(self.__iter__() if _constants((self,)) else self)

    def __unordered__(self) -> Any:
        return python.to_list(self._members)

    def __iter__(self) -> Any:
        if (history := decided(self._history.get())) is None:
            raise NotImplementedError("going through a set of run-time values, whose order is arbitrary; use sorted()")
        return self.__unordered__() if history is _RISING else list(self.__native__())

    def __len__(self) -> Any:
        return python.invoke(len, (self._members,), {})

    def __contains__(self, item: object) -> Any:
        return python.contains(self._members, _hashable(item))

    def _record(self, method: Callable[..., Any], *arguments: object) -> None:
        earlier, constants = self._history.get(), _constants(arguments)
        is_constant = isinstance(earlier, _Step) and constants is not None
        self._history.set(_Step(earlier, lambda real: method(real, *constants)) if is_constant else None)

    def _include(self, item: object) -> bool:
        python.either(self.__contains__(item), lambda: None, lambda: self._members.append(item))
        return True

    def _keep(self, test: Callable[[Any], Any]) -> None:
        kept = lists.List()

        def visit(item: object) -> bool:
            python.either(test(item), lambda: kept.append(item), lambda: None)
            return True

        python.for_each(self._members, visit)
        self._members.replace(lists.entries_of(kept))

    def add(self, item: object) -> None:
        self._include(item)
        self._record(set.add, item)

    def update(self, *others: object) -> None:
        for other in map(_listed, others):
            python.for_each(python.unordered(other), self._include)
            self._record(set.update, other)

    def discard(self, item: object) -> None:
        self._keep(lambda member: python.negated(python.equal(member, item)))
        self._record(set.discard, item)

    def remove(self, item: object) -> None:
        require(self.__contains__(item), "the item is not in the set", KeyError)
        self.discard(item)

    def clear(self) -> None:
        self._members.replace(())
        self._record(set.clear)

    def difference_update(self, *others: object) -> None:
        for other in map(_listed, others):
            self._keep(lambda member, other=other: python.negated(python.contains(other, member)))  # type: ignore[misc]
            self._record(set.difference_update, other)

    def intersection_update(self, *others: object) -> None:
        for other in map(_listed, others):
            self._keep(lambda member, other=other: python.contains(other, member))  # type: ignore[misc]
            self._record(set.intersection_update, other)

    def _derived(self, real: Callable[..., Any], change: Callable[..., None], *others: object) -> Set:
        others = tuple(map(_listed, others))
        if (constants := _constants((self, *others))) is not None:
            return _of_constants(lambda _: real(*constants))
        result = Set(self.__unordered__(), Box(None))
        change(result, *others)
        return result

    def copy(self) -> Set:
        return self._derived(set.copy, Set.update)

    def union(self, *others: object) -> Set:
        return self._derived(set.union, Set.update, *others)

    def intersection(self, *others: object) -> Set:
        return self._derived(set.intersection, Set.intersection_update, *others)

    def difference(self, *others: object) -> Set:
        others = tuple(map(_listed, others))
        own = _constants((self,))
        if own is None or _constants(others) is not None or not _stays_rising(own[0], sum(map(_most, others))):
            return self._derived(set.difference, Set.difference_update, *others)
        result = Set(lists.List(sorted(own[0])), Box(None))
        result.difference_update(*others)
        result._history.set(_RISING)
        return result

    def symmetric_difference(self, other: object) -> Set:
        def change(result: Set, other: object) -> None:
            result.update(other)
            result.difference_update(self.intersection(other))

        return self._derived(set.symmetric_difference, change, other)

    def issubset(self, other: object) -> Any:
        return self.difference(other).__len__() == 0

    def issuperset(self, other: object) -> Any:
        return make_set(other).issubset(self)

    def isdisjoint(self, other: object) -> Any:
        return self.intersection(other).__len__() == 0

    def __eq__(self, other: Any) -> Any:
        return _is_set(other) and self.issubset(other) & self.issuperset(other)

    def __lt__(self, other: object) -> Any:
        return self.issubset(other) & python.negated(self.issuperset(other))

    def __gt__(self, other: object) -> Any:
        return self.issuperset(other) & python.negated(self.issubset(other))

    def _reflected(self, function: Callable[..., Any], other: object) -> Any:
        if (constants := _constants((other, self))) is not None and isinstance(other, frozenset):
            return function(*constants)
        return python.binary(function, _as_set(other), self)

    def __rsub__(self, other: object) -> Any:
        return self._reflected(operator.sub, other)

    def __ror__(self, other: object) -> Any:
        return self._reflected(operator.or_, other)

    def __rand__(self, other: object) -> Any:
        return self._reflected(operator.and_, other)

    def __ior__(self, *others: object) -> Set:
        self.update(*others)
        return self

    def __isub__(self, *others: object) -> Set:
        self.difference_update(*others)
        return self

    def __iand__(self, *others: object) -> Set:
        self.intersection_update(*others)
        return self

    def __ixor__(self, other: object) -> Set:  # type: ignore[misc]
        raise NotImplementedError("`^=` on a set")

    __or__, __and__, __sub__, __xor__ = union, intersection, difference, symmetric_difference
    __le__, __ge__, __hash__ = issubset, issuperset, object.__hash__


def _is_set(value: object) -> bool:
    return issubclass(python.type_of(value), (set, frozenset))


def _hashable(item: object) -> Any:
    if isinstance(item, list) or python.type_of(item).__hash__ is None:
        raise TypeError(f"unhashable type: {python.type_of(item).__name__!r}")
    return item


def _constants(values: tuple[object, ...]) -> Any:
    try:
        return python.to_native(values)
    except python.NotConstant:
        return None


def _listed(iterable: object) -> Any:
    """Something that can be gone through more than once."""
    iterable = python.adopt(decided(iterable))
    return decided(python.to_list(iterable)) if isinstance(iterable, python.Iterator) else iterable


def _most(iterable: object) -> float:
    return to_ir(python.invoke(len, (iterable,), {})).interval[1]


def _stays_rising(real: set[Any], most_removed: float) -> bool:
    """An integer below the size of the table lies in its own slot, and a table is at most three fifths full."""
    slots = max(8, 1 << (int(max(len(real) - most_removed, 0)) * 5 // 3).bit_length())
    return all(type(member) is int and 0 <= member < slots for member in real)


def _of_constants(make: Callable[[Any], set[Any]]) -> Set:
    return Set(lists.List(make(None)), Box(_Step(None, make)))


def _as_set(value: object) -> Set:
    """A real set from outside the function. It is only read, so it serves as it is."""
    return _of_constants(lambda _: value) if isinstance(value, set) else make_set(value)


@rule(set, limits="of run-time values, it is gone through by `sorted`, `min`, `max`, `any` or `all`", raw=True)
def make_set(iterable: object = ()) -> Set:
    def made() -> Set:
        if (constants := _constants((source,))) is not None:
            return _of_constants(lambda _: set(constants[0]))
        if not is_scalar(source) and (numbers := numbers_in(source)) is not None:
            return Set(numbers.listed(np.unique(numbers.array, equal_nan=False)), Box(None))
        result = Set(lists.List(), Box(None))
        result.update(source)
        return result

    source = _listed(iterable)
    return python.settle(made)  # type: ignore[no-any-return]


@rule(frozenset, limits="members are constants", raw=True)
def make_frozenset(iterable: object = ()) -> object:
    source = _listed(iterable)
    return python.settle(lambda: frozenset(python.static(source)))
