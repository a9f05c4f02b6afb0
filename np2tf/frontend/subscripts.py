"""Reading, setting and deleting items, and `in`, for every kind of value."""

from __future__ import annotations

import array
import collections.abc
import functools
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from np2tf.errors import ConversionError
from np2tf.frontend import attributes, calls, iterables
from np2tf.frontend.protocols import equal, natively, operand_of, truth, users_method
from np2tf.ir import ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import Size
from np2tf.signature import STRING, Kind
from np2tf.staging import conversion, indexing, keys, lists
from np2tf.staging.array import Array, wrap
from np2tf.staging.blame import blaming
from np2tf.staging.branching import either, settle
from np2tf.staging.checks import require
from np2tf.staging.decisions import decided
from np2tf.staging.heap import CAPTURED, CapturedCell
from np2tf.staging.lists import List
from np2tf.staging.native import NotConstant, adopt, capture, is_stand_in, static, to_native
from np2tf.staging.object_arrays import ObjectArray
from np2tf.staging.objects import UNBOUND, Dict, DictView
from np2tf.staging.registry import find_rule
from np2tf.staging.stage import Raised, note

_LONG_LIST = 16
_PLAIN_MAPPINGS = (dict, types.MappingProxyType, collections.ChainMap, collections.UserDict)
_PLAIN_SEQUENCES = (str, bytes, bytearray, array.array, collections.deque, collections.UserList)


def contains(container: object, item: object) -> Any:
    def apply() -> Any:
        holder = operand_of(container)
        if method := users_method(holder, "__contains__"):
            return truth(calls.invoke(method, (item,), {}))
        if isinstance(holder, (str, bytes)) or (
            isinstance(holder, Array) and holder.dtype == STRING and not holder.ndim
        ):
            return calls.invoke(attributes.class_member(attributes.type_of(holder), "__contains__"), (holder, item), {})
        sought = operand_of(item)
        if isinstance(holder, np.ndarray) and isinstance(sought, Array):
            return truth(ObjectArray.of(holder).__contains__(sought))
        if isinstance(holder, (range, collections.abc.Set, collections.abc.Mapping)) and not isinstance(sought, Array):
            return natively(operator.contains, holder, static(sought))
        if isinstance(holder, DictView) and holder.part == "keys":
            holder = holder.table
        if isinstance(holder, Dict) and not isinstance(sought, Array):
            return holder.get(static(sought)) is not UNBOUND
        if (position := position_among(holder, sought)) is not None:
            return position >= 0
        members = listed = holder if isinstance(holder, Array) else decided(iterables.to_list(holder))
        plain = None if isinstance(members, Array) else lists.fixed_items(members)
        if plain is None and not isinstance(members, Array) and not conversion.is_scalar(sought):
            members = lists.tabulated(lists.length(members), lambda k: equal(lists.item(listed, k), sought))
            sought = True
        if plain is None or (
            len(plain) > _LONG_LIST and isinstance(sought, Array) and all(map(conversion.is_scalar, plain))
        ):
            return wrap(ops.reduce("any", conversion.to_ir(conversion.asarray(members) == sought)), Kind.PYTHON)
        return functools.reduce(operator.or_, (equal(member, sought) for member in plain), False)

    return settle(apply)


def position_among(constants: object, key: object) -> int | Array | None:
    """Where a run-time key is in a long list of constants, or among a dict's or a set's keys. None for all else."""
    constants, key = decided(constants), decided(key)
    if not keys.is_key(key):
        return None
    known: Sequence[object]
    if isinstance(constants, (Dict, dict, set, frozenset)):
        known = list(constants.any_order() if isinstance(constants, Dict) else constants)
    elif column := lists.column_of(constants):
        known = column.values
    else:
        known = (isinstance(constants, (List, tuple)) and lists.fixed_items(constants)) or ()
    return keys.position_of(known, key, any_text=True) if len(known) > _LONG_LIST and keys.are_plain(known) else None


def look_up(table: Dict, key: object, missing: Callable[[], Any], any_text: bool = False) -> Any:
    """With `any_text`, the bytes that a dataset gives find the str that they encode."""
    key = operand_of(key)
    if isinstance(key, Array) and key.kind is Kind.ARRAY:
        raise TypeError("unhashable type: 'numpy.ndarray'")
    if not isinstance(key, Array) or key.ir.const is not None:
        value = table.get(static(key))
        return missing() if value is UNBOUND else value
    if isinstance(table.cell, CapturedCell) and table.cell.column.is_data:
        known, value_at = list(table.cell.real), table.cell.column.at
    else:
        entries = table.entries()
        known, value_at = list(entries), functools.partial(lists.item, tuple(entries.values()))
    is_undecoded = key.python_type is bytes and set(map(type, known)) == {str}
    if is_undecoded and not any_text:
        note("this key is bytes and the dict's are str, so it is never found; use `.decode()`", warning=True)
    position = keys.position_of(known, key, any_text and is_undecoded)
    return either(position >= 0, lambda: value_at(as_size(ops.maximum(conversion.to_size(position), 0))), missing)


def _is_run_time(key: object) -> bool:
    try:
        to_native(key)
    except NotConstant:
        return True
    return False


def _missing(container: object) -> object:
    """What a captured mapping gives for a run-time key that it lacks."""
    if isinstance(container, collections.Counter):
        return 0
    if hasattr(container, "__missing__"):
        raise Raised(
            NotImplementedError("a graph cannot add a key to a dict that outlives the call"), is_deliberate=True
        )
    raise Raised(KeyError("the key is not in the dict"))


def _position(sequence: object, index: object) -> Size:
    position, size = conversion.to_size(index), lists.length(sequence)
    return as_size(indexing.in_range(position, size, f"{attributes.type_of(sequence).__name__} index"))


def get_item(container: object, key: object) -> Any:
    return settle(lambda: adopt(_get_item(operand_of(container), key)))


def _get_item(container: object, key: object) -> Any:
    if isinstance(container, Array):
        with blaming(operator.getitem, (container, key), {}):
            return container[key]
    if isinstance(container, Dict):
        return look_up(container, key, lambda: container.missing(key), any_text=type(container) is Dict)
    if method := users_method(container, "__getitem__"):
        return calls.invoke(method, (key,), {})
    key = operand_of(key)
    is_dynamic = any(
        isinstance(part, Array) for part in ((key.start, key.stop, key.step) if isinstance(key, slice) else (key,))
    )
    if isinstance(container, np.ndarray) and _is_run_time(key):
        return ObjectArray.of(container)[key]
    if isinstance(container, (List, tuple, lists.Range)) or (is_dynamic and lists.is_sequence(container)):
        if isinstance(key, slice):
            return indexing.sliced(container, key)
        if isinstance(container, List) and type(key) is int and key == -1 and not lists.column_of(container):
            if (last := decided(lists.last_of(container.cell.read()))) is UNBOUND:
                raise IndexError("list index out of range")
            return last
        return lists.item(container, _position(container, key))
    if isinstance(container, np.generic) and not isinstance(container, (str, bytes)):
        return conversion.asarray(container)[key]
    member = getattr(type(container), "__getitem__", None)
    if member is not None and not isinstance(container, (str, bytes)) and find_rule(member):
        return calls.invoke(member, (container, key), {})
    if isinstance(container, _PLAIN_MAPPINGS) and keys.is_key(key):
        return look_up(capture(lambda: dict(container)), key, lambda: _missing(container))
    if isinstance(container, _PLAIN_SEQUENCES) and keys.is_key(key):
        return _get_item(capture(lambda: list(container)), key)
    if isinstance(container, (dict, collections.deque)):
        real = static(key)
        return capture(lambda: _checked(container, real))
    return natively(operator.getitem, container, static(key))


def _checked(container: Any, key: Any) -> Any:
    if getattr(container, "default_factory", None) and key not in container:
        raise ConversionError(*CAPTURED)
    try:
        return container[key]
    except LookupError as error:
        raise Raised(error) from None


def set_item(container: object, key: object, value: object) -> None:
    settle(lambda: _set_item(operand_of(container), key, value))


def _set_item(container: object, key: object, value: object) -> None:
    if isinstance(container, Array):
        with blaming(operator.setitem, (container, key, value), {}):
            container[key] = value
    elif isinstance(container, Dict):
        container.set(static(key), value)
    elif isinstance(container, List):
        _set_in_list(container, operand_of(key), value)
    elif method := users_method(container, "__setitem__"):
        calls.invoke(method, (key, value), {})
    elif not attributes.has_any(container, "__setitem__"):
        raise TypeError(f"{attributes.type_of(container).__name__!r} object does not support item assignment")
    elif is_stand_in(container):
        raise NotImplementedError(f"assigning to an item of this {attributes.type_of(container).__name__}")
    else:
        raise ConversionError(*CAPTURED)


def _set_in_list(container: List, key: object, value: object) -> None:
    if isinstance(key, slice):
        items = lists.items(container)
        items[static(key)] = iterables.unpack(value)
        container.replace(items)
        return
    position = _position(container, key)
    if being_filled := lists.filling(container):
        being_filled.slot(position).set(value)
        return
    plain = lists.fixed_items(container)
    if plain is not None and isinstance(position, int):
        container.replace([*plain[:position], value, *plain[position + 1 :]])
        return
    old = List(lists.entries_of(container))

    def updated(index: Size) -> Any:
        return either(ops.equal(index, position), lambda: value, lambda: lists.item(old, index))

    is_short = plain is not None and len(plain) <= _LONG_LIST
    container.replace(
        map(updated, range(len(plain or ()))) if is_short else lists.tabulated(lists.length(old), updated).cell.read()
    )


def delete_item(container: object, key: object) -> None:
    def apply() -> None:
        holder, real = operand_of(container), static(key)
        if isinstance(holder, Dict):
            get_item(holder, real)
            holder.remove(real)
        elif isinstance(holder, List):
            items = lists.items(holder)
            require(isinstance(real, slice) or -len(items) <= real < len(items), "list index out of range", IndexError)
            del items[real]
            holder.replace(items)
        else:
            raise ConversionError(*CAPTURED)

    settle(apply)
