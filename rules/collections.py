"""Counter, defaultdict and deque, made inside the function."""

from __future__ import annotations

import collections
import operator
from dataclasses import dataclass
from typing import Any

from np2tf.ruleapi import Model, asarray, decided, lists, np, python, python_int, rule, static, to_size
from np2tf_rules.builtins import containers
from np2tf_rules.builtins.iteration import in_order, total, zipped
from np2tf_rules.builtins.numbers_in import Numbers, numbers_in


@dataclass(frozen=True, eq=False)
class Counts(Model):
    """A Counter that is only read. Its keys are in the order of their first occurrence."""

    _keys: lists.List
    _counts: lists.List
    stands_for = collections.Counter

    def keys(self) -> Any:
        return python.to_list(self._keys)

    def values(self) -> Any:
        return python.to_list(self._counts)

    def items(self) -> Any:
        return python.to_list(zipped(self._keys, self._counts))

    def total(self) -> Any:
        return total(self._counts)

    def most_common(self, n: object = None) -> Any:
        ordered = python.adopt(in_order(self.items(), key=operator.itemgetter(1), reverse=True))
        return ordered if n is None else python.get_item(ordered, slice(python_int(to_size(np.maximum(n, 0)))))

    def get(self, key: object, default: object = None) -> Any:
        return python.either(self.__contains__(key), lambda: self[key], lambda: default)

    def __getitem__(self, key: Any) -> Any:
        return total(python.mapped(lambda pair: pair[1] * python.equal(pair[0], key), self.items()))

    def __setitem__(self, key: object, count: object) -> None:
        raise NotImplementedError("changing a Counter")

    def __contains__(self, key: object) -> Any:
        return python.contains(self._keys, key)

    def __len__(self) -> Any:
        return python.invoke(len, (self._keys,), {})

    __iter__ = keys


@rule(
    collections.Counter,
    uses=["collections.Counter(k1).most_common(1)", "collections.Counter(s1.tolist())[j0]"],
    limits="of constants, or of numbers of one type; it cannot be changed",
    raw=True,
)
def counter(iterable: object = ()) -> Counts:
    items = decided(python.to_list(iterable) if isinstance(iterable, python.Iterator) else iterable)
    try:
        real = collections.Counter(python.to_native(items))
        return Counts(lists.List(real), lists.List(real.values()))
    except python.NotConstant:
        numbers = numbers_in(items) or _few_numbers(items)
    distinct, firsts, counts = np.unique(numbers.array, return_index=True, return_counts=True, equal_nan=False)
    order = np.argsort(firsts)
    return Counts(numbers.listed(distinct[order]), Numbers(counts, 0).listed(counts[order]))


def _few_numbers(sequence: object) -> Numbers:
    items = lists.fixed_items(sequence) if lists.is_sequence(sequence) else None
    if not items or len(set(map(python.type_of, items))) > 1 or asarray(items).ndim != 1:
        raise NotImplementedError("a Counter of run-time values other than numbers of one type")
    return Numbers(asarray(items), items[0])


class _DefaultDict(python.Dict):
    __slots__ = ("factory",)
    stands_for = collections.defaultdict
    factory: Any

    def variant(self) -> Any:
        return self.stands_for, id(self.factory)

    def missing(self, key: object) -> Any:
        if self.factory is None:
            return super().missing(key)
        self.set(static(key), value := python.invoke(self.factory, (), {}))
        return value


@rule(collections.defaultdict, limits="keys are constants", raw=True)
def default_dict(factory: object = None, other: object = (), /, **named: object) -> object:
    result = _DefaultDict({})
    result.factory = decided(factory)
    containers.update(result, other, **named)
    return result


class _Deque(lists.List):
    __slots__ = ("limit",)
    stands_for = collections.deque
    limit: int | None

    def variant(self) -> Any:
        return self.stands_for, self.limit

    def trim(self, keeps_first: bool = False) -> None:
        if self.limit is not None:
            kept = slice(self.limit) if keeps_first or not self.limit else slice(-self.limit, None)
            self.replace(lists.entries_of(python.get_item(self, kept)))


def _own(queue: object) -> _Deque:
    """A deque from outside the function is the user's real object, and must not be changed."""
    if not isinstance(queue, _Deque):
        raise python.captured_write()
    return queue


@rule(collections.deque, limits="`maxlen` is a constant", raw=True)
def deque(iterable: object = (), maxlen: int | None = None) -> Any:
    result = _Deque()
    result.limit = collections.deque((), maxlen).maxlen
    extend(result, iterable)
    return result


@rule(collections.deque.append, raw=True)
def append(self: object, item: object) -> None:
    extend(self, (item,))


@rule(collections.deque.extend, raw=True)
def extend(self: Any, iterable: object) -> None:
    containers.extend(_own(self), iterable)
    self.trim()


@rule(collections.deque.appendleft, raw=True)
def appendleft(self: Any, item: object) -> None:
    _own(self).replace((item, *lists.entries_of(self)))
    self.trim(keeps_first=True)


@rule(collections.deque.pop, raw=True)
def pop(self: object) -> object:
    return containers.pop(_own(self))


@rule(collections.deque.popleft, raw=True)
def popleft(self: object) -> object:
    return containers.pop(_own(self), 0)


@rule(collections.deque.clear, raw=True)
def clear(self: object) -> None:
    containers.clear(_own(self))


@rule(collections.deque.rotate, raw=True)
def rotate(self: Any, n: Any = 1) -> None:
    size = python_int(lists.length(_own(self)))
    cut = python_int(to_size(-n % np.maximum(size, 1)))
    parts = [python.get_item(self, part) for part in (slice(cut, None), slice(cut))]
    self.replace(entry for part in parts for entry in lists.entries_of(part))
