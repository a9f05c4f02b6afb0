"""Lists, tuples and dicts."""

from __future__ import annotations

import collections
from typing import Any

from np2tf.ruleapi import Box, decided, lists, ops, python, python_int, require, rule, static, to_size
from np2tf_rules.builtins.iteration import in_order, numbered

_MISSING: Any = object()


@rule(list, raw=True)
def make_list(iterable: object = ()) -> object:
    return python.to_list(iterable)


@rule(tuple, raw=True)
def make_tuple(iterable: object = ()) -> object:
    items = iterable if lists.is_sequence(iterable) else python.to_list(iterable)
    return python.settle(lambda: tuple(python.unpack(items)))


@rule(slice, raw=True)
def make_slice(*ends: object) -> object:
    return slice(*ends)


def _own(self: object) -> Any:
    """A captured subclass of list is the user's real object, and must not be changed."""
    return python.adopt(list(self), captured=True) if isinstance(self, list) else self


@rule(list.append, raw=True)
def append(self: object, item: object) -> None:
    _own(self).append(item)


@rule(list.extend, raw=True)
def extend(self: object, iterable: object) -> None:
    items = python.to_list(iterable)
    python.settle(lambda: _own(self).extend(lists.entries_of(items)))


@rule(list.insert, raw=True)
def insert(self: object, index: object, item: object) -> None:
    head, tail = (python.get_item(self, part) for part in (slice(None, index), slice(index, None)))
    _own(self).replace((*lists.entries_of(head), item, *lists.entries_of(tail)))


@rule(list.pop, raw=True)
def pop(self: object, index: object = -1) -> Any:
    item = python.get_item(self, index)
    position = index % python.invoke(len, (self,), {})
    parts = [python.get_item(self, part) for part in (slice(None, position), slice(position + 1, None))]
    _own(self).replace(entry for part in parts for entry in lists.entries_of(part))
    return item


@rule(list.remove, raw=True)
def remove(self: object, value: object) -> None:
    pop(self, index_of(self, value))


@rule(list.clear, raw=True)
def clear(self: object) -> None:
    _own(self).replace(())


@rule(list.reverse, raw=True)
def reverse(self: object) -> None:
    _own(self).replace(lists.entries_of(python.get_item(self, slice(None, None, -1))))


@rule(list.sort, raw=True)
def sort(self: object, *, key: object = None, reverse: bool = False) -> None:
    _own(self).replace(lists.entries_of(in_order(self, key=key, reverse=reverse)))


@rule(list.copy, raw=True)
def copy_list(self: object) -> object:
    return python.to_list(self)


@rule(list.index, tuple.index, raw=True)
def index_of(self: object, value: Any) -> Any:
    if (position := python.position_among(self, value)) is not None:
        require(position >= 0, "the value is not in the list")
        return python_int(ops.maximum(to_size(position), 0))
    found = Box(-1)

    def visit(pair: Any) -> Any:
        same = python.equal(pair[1], value)
        python.either(same, lambda: found.set(pair[0]), lambda: None)
        return python.negated(same)

    python.for_each(numbered(self), visit)
    require(found.get() >= 0, "the value is not in the list")
    return found.get()


@rule(list.count, tuple.count, raw=True)
def count(self: object, value: object) -> Any:
    return python.invoke(sum, (python.mapped(lambda item: python.equal(item, value), self),), {})


@rule(dict, collections.OrderedDict, limits="keys are constants", raw=True)
def make_dict(other: object = (), /, **named: object) -> object:
    is_dict = isinstance(decided(other), python.Dict)
    result = python.Dict(decided(other).cell.read() if is_dict else {})
    update(result, () if is_dict else other, **named)
    return result


@rule(dict.update, raw=True)
def update(self: object, other: object = (), /, **named: object) -> None:
    def store(pair: object) -> bool:
        python.settle(lambda: python.set_item(self, *python.unpack(pair)))
        return True

    other = decided(other)
    other = python.adopt(dict(other), captured=True) if isinstance(other, dict) else other
    has_items = isinstance(other, python.Dict) or python.special_method(other, "keys")
    python.for_each(python.invoke(python.get_attribute(other, "items"), (), {}) if has_items else other, store)
    for pair in named.items():
        store(pair)


def _table(self: Any) -> Any:
    """A captured subclass of dict is read like a plain one."""
    return self if isinstance(self, python.Dict) else python.adopt(dict(self), captured=True)


@rule(dict.get, raw=True)
def get(self: object, key: object, default: object = None) -> Any:
    return python.look_up(_table(self), key, lambda: default)


@rule(dict.items, raw=True)
def items(self: object) -> Any:
    return python.DictView(_table(self), "items")


@rule(dict.keys, raw=True)
def keys(self: object) -> Any:
    return python.DictView(_table(self), "keys")


@rule(dict.values, raw=True)
def values(self: object) -> Any:
    return python.DictView(_table(self), "values")


@rule(dict.copy, raw=True)
def copy_dict(self: object) -> object:
    return python.Dict(_table(self).cell.read())


@rule(dict.pop, raw=True)
def pop_key(self: object, key: object, default: object = _MISSING) -> object:
    value = python.get_item(self, static(key)) if default is _MISSING else get(self, static(key), default)
    _table(self).remove(static(key))
    return value


@rule(dict.setdefault, raw=True)
def setdefault(self: object, key: object, default: object = None) -> object:
    if _table(self).get(static(key)) is python.UNBOUND:
        python.set_item(self, key, default)
    return python.get_item(self, key)
