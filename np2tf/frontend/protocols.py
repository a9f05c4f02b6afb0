"""Truth and operators, for every kind of value."""

from __future__ import annotations

import collections.abc
import functools
import operator
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from np2tf.errors import Code, ConversionError, NeedsType
from np2tf.frontend import attributes, calls, iterables
from np2tf.ir import ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import BOOL, Size
from np2tf.signature import STRING, Kind, Untyped
from np2tf.staging import conversion, limits, lists, messages
from np2tf.staging.array import Array, python_int, wrap
from np2tf.staging.blame import blaming
from np2tf.staging.branching import either, settle
from np2tf.staging.decisions import decided
from np2tf.staging.heap import CAPTURED, Box, Cell, Ref
from np2tf.staging.libraries import is_users
from np2tf.staging.lists import List
from np2tf.staging.native import NotConstant, adopt, is_captured, is_stand_in, static, to_native
from np2tf.staging.object_arrays import ObjectArray
from np2tf.staging.objects import Dict, DictView, Model, Staged
from np2tf.staging.operators import UFUNCS, operate
from np2tf.staging.purity import IMMUTABLE, is_inert, is_pure, refuse_environment
from np2tf.staging.registry import library_of
from np2tf.staging.stage import Raised

Operator = Callable[..., Any]
Truth: TypeAlias = bool | Array  # known now, or a run-time Python bool

_MUTABLE = (collections.abc.MutableSet, collections.abc.MutableSequence, collections.abc.MutableMapping)
_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


@dataclass(frozen=True, eq=False)
class Message(Staged):
    """Text that mentions run-time values. It can be printed or raised, but not computed with."""

    text: str
    stands_for = str

    def __str__(self) -> str:
        return self.text


def mention(value: object, placeholder: str) -> Message:
    """Stands for a value that cannot be formatted as Python would. An error still shows its run-time scalars."""

    def text(part: object) -> str:
        if type(part) is tuple:
            return messages.joined("(", *[piece for item in part for piece in (", ", text(item))][1:], ")")
        return str(part) if conversion.is_scalar(part) or isinstance(part, (str, bytes)) else placeholder

    return Message(messages.Wording(placeholder, *messages.pieces_of(text(value))))


def operand_of(value: object) -> Any:
    value = decided(value)
    if isinstance(value, Untyped):
        raise NeedsType(value.name)
    refuse_environment(value)
    return value


def natively(function: Operator, *operands: object) -> Any:
    """An operator on real objects. No stand-in may reach it, nor a library's method that could draw or read."""
    name = function.__name__.rstrip("_")
    methods = (f"__{name}__", f"__{_SWAPPED.get(name, f'r{name}')}__", *["__len__"] * (function is bool))
    for operand in operands:
        if is_stand_in(operand) or not (is_inert(operand) or all(_is_pythons(operand, method) for method in methods)):
            raise NotImplementedError(f"`{function.__name__}` on this {attributes.type_of(operand).__name__}")
    real = static(operands)
    try:
        with np.errstate(all="ignore"):
            return adopt(function(*real))
    except Exception as error:
        raise Raised(error) from None


def _is_pythons(value: object, method: str) -> bool:
    """Whether the method, if there is one, comes with Python or is declared pure."""
    home = next((base for base in type(value).__mro__ if method in vars(base)), object)
    return (library_of(home) in sys.stdlib_module_names and not is_users(home)) or is_pure(getattr(value, method))


def users_method(value: object, name: str) -> Any:
    return None if isinstance(value, (Array, int, float, str, List, Dict)) else attributes.special_method(value, name)


def truth(value: object) -> Truth:
    found: Truth = value if isinstance(value, bool) else settle(lambda: _truth(operand_of(value)))
    return found


def _truth(value: object) -> Any:
    if isinstance(value, Array):
        return wrap(conversion.truth(value), Kind.PYTHON)
    if isinstance(value, (List, lists.Range)):
        return python_int(lists.length(value)) > 0
    if isinstance(value, (Dict, DictView)):
        return bool(value.count() if isinstance(value, Dict) else len(value))
    if method := users_method(value, "__bool__") or users_method(value, "__len__"):
        return truth(calls.invoke(method, (), {}))
    if isinstance(value, (tuple, list, dict, slice)):  # whatever it holds
        return bool(value)
    is_always_true = is_stand_in(value) and not attributes.has_any(value, "__bool__", "__len__")
    return is_always_true or natively(bool, value)


def negated(value: Truth) -> Truth:
    opposite: Truth = not value if isinstance(value, bool) else wrap(~value.ir, Kind.PYTHON)
    return opposite


def unary(function: Operator, value: object) -> Any:
    def apply() -> Any:
        operand = operand_of(value)
        if method := users_method(operand, f"__{function.__name__}__"):
            return calls.invoke(method, (), {})
        return operate(function, operand) if isinstance(operand, Array) else natively(function, operand)

    return settle(apply)


def binary(function: Operator, left: object, right: object) -> Any:
    return settle(lambda: _binary(function, operand_of(left), operand_of(right)))


def _binary(function: Operator, left: object, right: object) -> Any:
    name = function.__name__.rstrip("_")
    if (
        isinstance(left, (str, Message))
        and (function is operator.mod or isinstance(right, Message))
        or isinstance(left, Message)
        or (isinstance(left, Array) and isinstance(right, Message))
    ):
        return _formatted(function, left, right)
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):  # of strings or objects, or a subclass
        try:
            return natively(function, *to_native((left, right)))
        except NotConstant:
            left, right = (ObjectArray.of(o)[:] if isinstance(o, np.ndarray) else o for o in (left, right))
    for own, other, special in ((left, right, name), (right, left, _SWAPPED.get(name, f"r{name}"))):
        method = users_method(own, f"__{special}__")
        if method and (result := calls.invoke(method, (other,), {})) is not NotImplemented:
            return result
    if name == "ne" and (users_method(left, "__eq__") or users_method(right, "__eq__")):
        return negated(truth(_binary(operator.eq, left, right)))
    if isinstance(left, DictView) or isinstance(right, DictView):
        left, right = static(left), static(right)
    is_sequence = [isinstance(operand, (tuple, List)) for operand in (left, right)]
    is_numpy = any(
        isinstance(o, np.generic) or (isinstance(o, Array) and o.python_type is not bytes and o.kind is not Kind.PYTHON)
        for o in (left, right)
    )
    count = right if is_sequence[0] else left
    is_count = conversion.is_scalar(count) and conversion.dtype_of(count).kind in "iub"
    if function is operator.mul and sum(is_sequence) == 1 and is_count:
        return _repeated(left if is_sequence[0] else right, conversion.to_size(count))
    if any(is_sequence) and not is_numpy:
        return _of_sequences(function, left, right)
    if isinstance(left, Array) or isinstance(right, Array) or any(is_sequence):
        with blaming(function, (left, right), {}):
            operands = (conversion.asarray(o) if isinstance(o, (tuple, List, range)) else o for o in (left, right))
            return operate(function, *operands)
    if function is operator.or_ and isinstance(left, Dict) and isinstance(right, Dict):
        return Dict({**left.entries(), **right.entries()})
    if name in ("eq", "ne") and (isinstance(left, (Ref, Staged)) or isinstance(right, (Ref, Staged))):
        by_identity = attributes.class_member(attributes.type_of(left), "__eq__") is vars(object)["__eq__"]
        if by_identity or users_method(left, "__eq__") or left is None or right is None:
            return (left is right) == (name == "eq")
        left, right = static(left), static(right)
    limits.refuse_huge_operation(function, left, right)
    return natively(function, left, right)


def _formatted(function: Operator, left: object, right: object) -> Any:
    if function not in (operator.add, operator.mod):
        raise NotImplementedError("text that was formatted from run-time values")
    if attributes.formats_itself(right):
        return Message(str(left))
    try:
        limits.refuse_huge_operation(function, left, right)
        return natively(function, *to_native((left, right)))
    except NotConstant:
        if function is operator.mod and isinstance(left, str):
            return calls.invoke(str.__mod__, (left, right), {})
        return Message(messages.joined(str(left), str(right)) if function is operator.add else str(left))


def _repeated(sequence: object, times: Size) -> Any:
    if isinstance(times, int) or isinstance(sequence, tuple):
        entries, count = lists.entries_of(sequence), static(python_int(times))
        if len(entries) * count > limits.LONGEST_SEQUENCE:
            raise ConversionError(Code.LIMIT, "this list is too long", "use an array instead")
        return (tuple if isinstance(sequence, tuple) else List)(tuple(entries) * count)
    size = lists.length(sequence)
    return lists.tabulated(as_size(ops.maximum(times, 0) * size), lambda index: lists.item(sequence, index % size))


def _of_sequences(function: Operator, left: object, right: object) -> Any:
    alike = isinstance(left, (tuple, List)) and isinstance(right, tuple if isinstance(left, tuple) else List)
    if alike and isinstance(left, List) and {type(left), type(right)} != {List}:
        raise NotImplementedError(f"`{function.__name__}` on a deque")
    if function is operator.mod and isinstance(left, Array) and left.dtype == STRING:
        raise NotImplementedError("a format that is only known at run time")
    if not alike and not all(isinstance(o, (tuple, List, Dict, Array, *IMMUTABLE, type(None))) for o in (left, right)):
        return natively(function, *static((left, right)))  # the other object has a say
    if function is operator.add and alike:
        joined = List((*lists.entries_of(left), *lists.entries_of(right)))
        return tuple(joined.cell.read()) if isinstance(left, tuple) else joined
    if function.__name__ not in _SWAPPED or (not alike and function not in (operator.eq, operator.ne)):
        names = " and ".join(attributes.type_of(operand).__name__ for operand in (left, right))
        raise Raised(TypeError(f"unsupported operand types for {function.__name__}: {names}"))
    if not alike:
        return function is operator.ne
    sizes = [lists.length(sequence) for sequence in (left, right)]
    if function in (operator.eq, operator.ne) and not all(isinstance(size, int) for size in sizes):
        size = next((size for size in sizes if isinstance(size, int)), sizes[0])

        def all_equal() -> Any:
            pairs = lists.tabulated(size, lambda k: equal(lists.item(left, k), lists.item(right, k)))
            return iterables.for_each(pairs, truth)

        same = either(ops.equal(*sizes), all_equal, lambda: False)
        return same if function is operator.eq else negated(same)
    first, second = lists.items(left), lists.items(right)
    if function in (operator.eq, operator.ne):
        same = len(first) == len(second) and functools.reduce(operator.and_, map(equal, first, second), True)
        return same if function is operator.eq else negated(same)
    result = function(len(first), len(second))
    for a, b in reversed(list(zip(first, second))):
        result = either(equal(a, b), lambda rest=result: rest, lambda a=a, b=b: truth(binary(function, a, b)))  # type: ignore[misc]
    return result


def equal(left: object, right: object) -> Truth:
    return left is right or truth(binary(operator.eq, left, right))


def in_place(function: Operator, left: object, right: object) -> Any:
    def apply() -> Any:
        target = operand_of(left)
        if isinstance(target, Array) and target.kind is Kind.ARRAY:
            return calls.invoke(UFUNCS[function], (target, right), {"out": target})
        if isinstance(target, List) and function is operator.add:
            calls.invoke(attributes.get_attribute(target, "extend"), (right,), {})
        elif isinstance(target, (List, Dict)):
            target.cell.write(decided(binary(function, target, right)).cell.read())
        elif method := users_method(target, f"__i{function.__name__.rstrip('_')}__"):
            return calls.invoke(method, (right,), {})
        elif isinstance(target, (np.ndarray, *_MUTABLE)):
            if is_captured(target):
                raise ConversionError(*CAPTURED)
            raise NotImplementedError(f"changing a {type(target).__name__} in place")
        else:
            return binary(function, target, right)
        return target

    return settle(apply)


def _cells(value: object) -> Iterator[Cell]:
    """Its own, or for a model those of its boxes, and of the models in them."""
    if isinstance(value, (Array, Ref)) and value.cell is not None:
        yield value.cell
    for box in vars(value).values() if isinstance(value, Model) else ():
        if isinstance(box, Box):
            yield box.cell
            yield from _cells(content) if isinstance(content := box.cell.peek(), Model) else ()


def identical(left: object, right: object) -> Any:
    def apply() -> Any:
        a, b = decided(left), decided(right)
        arrays = [operand for operand in (a, b) if isinstance(operand, Array)]
        are_models = isinstance(a, Model) and isinstance(b, Model) and a.stands_for is b.stands_for
        if a is b or not (arrays or are_models or (isinstance(a, Ref) and isinstance(b, Ref))):
            return a is b
        if all(conversion.is_python_scalar(o) and conversion.dtype_of(o) == BOOL for o in (a, b)):
            return a == b
        if any(x is not y and not x.roots.isdisjoint(y.roots) for x in _cells(a) for y in _cells(b)):
            raise ConversionError(Code.ALIAS, "whether these are one object depends on a branch", "test a flag instead")
        if conversion.is_scalar(a) and conversion.is_scalar(b) and attributes.type_of(a) is attributes.type_of(b):
            raise NotImplementedError("`is` between numbers; use `==`")
        return False

    return settle(apply)
