"""Builtins that make or consume iterables."""

from __future__ import annotations

import dataclasses
import functools
import operator
from typing import Any

from np2tf.ruleapi import (
    STRING,
    Array,
    Box,
    Kind,
    Model,
    asarray,
    decided,
    dtype_of,
    fresh,
    is_python_scalar,
    is_scalar,
    lists,
    np,
    ops,
    python,
    python_int,
    require,
    rule,
    to_ir,
    to_size,
    wrap,
)
from np2tf_rules.builtins.numbers_in import rows_in
from np2tf_rules.builtins.strings import ranks

_MISSING: Any = object()


@rule(range, raw=True)
def make_range(*arguments: object) -> object:
    ends = [python_int(to_size(argument)) for argument in arguments]
    if not any(isinstance(end, Array) for end in ends):
        return range(*ends)
    start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]
    require(step != 0, "range() arg 3 must not be zero")
    return lists.Range(start, stop, step)


@rule(len, uses="len(a2)", raw=True)
def length(value: object) -> object:
    value = decided(value)
    if isinstance(value, python.Dict):
        return value.count()
    if method := python.special_method(value, "__len__"):
        return python.invoke(method, (), {})
    if isinstance(value, Array) and value.python_type in (str, bytes):
        return python.invoke(value.python_type.__len__, (value,), {})
    if not lists.is_sequence(value) and not hasattr(python.type_of(value), "__len__"):
        raise TypeError(f"object of type {python.type_of(value).__name__!r} has no len()")
    return python_int(lists.length(value))


@rule(enumerate, raw=True)
@python.for_any_variant
def numbered(iterable: object, start: object = 0) -> object:
    source, first = python.source_of(iterable), python_int(to_size(start))
    if isinstance(source, python.Indexed):
        return python.Iterator(dataclasses.replace(source, at=lambda i: (python_int(i) + first, source.at(i))))
    counter = Box(first)

    def pair(item: object) -> Any:
        counter.set((number := counter.get()) + 1)
        return number, item

    return python.mapped(pair, python.Iterator(source))


@rule(zip, raw=True)
@python.for_any_variant
def zipped(*iterables: object, strict: bool = False) -> Any:
    if len({id(each) for each in iterables if isinstance(each, python.Iterator)}) < sum(
        isinstance(each, python.Iterator) for each in iterables
    ):
        raise NotImplementedError("zip of one iterator with itself")
    sources = list(map(python.indexed, iterables))
    counts = [source.count for source in sources if source.count is not None]
    for other in counts[1:] if strict else ():
        require(ops.equal(other, counts[0]), "zip() arguments have different lengths")
    count = to_size(functools.reduce(ops.minimum, counts)) if counts else None if sources else 0
    traits = all(source.is_uniform for source in sources), any(source.runs_code for source in sources)
    return python.Iterator(python.Indexed(count, lambda i: tuple(source.at(i) for source in sources), *traits))


@rule(reversed, raw=True)
@python.for_any_variant
def backwards(sequence: object) -> object:
    source = python.indexed(sequence)
    count: Any = source.count
    return python.Iterator(python.Indexed(count, lambda i: source.at(to_size(count - 1 - i)), source.is_uniform))


@rule(map, raw=True)
@python.for_any_variant
def apply_to_each(function: object, *iterables: object) -> Any:
    if len(iterables) == 1:
        return python.mapped(lambda item: python.invoke(function, (item,), {}), iterables[0])
    return python.mapped(lambda items: python.invoke(function, items, {}), zipped(*iterables))


@rule(filter, raw=True)
def keep(function: object, iterable: object) -> object:
    def push(consumer: Any) -> Any:
        def visit(item: Any) -> Any:
            passes = python.truth(item if function is None else python.invoke(function, (item,), {}))
            return python.either(passes, lambda: consumer(item), lambda: True)

        return python.for_each(iterable, visit)

    return python.Iterator(python.Stream(push))


@rule(iter, raw=True)
def iterate(iterable: object) -> object:
    return iterable if isinstance(iterable, python.Iterator) else python.Iterator(python.source_of(iterable))


@rule(next, raw=True)
def following(iterator: object, default: object = _MISSING) -> object:
    iterator = decided(iterator)
    if isinstance(iterator, Model) and (method := python.special_method(iterator, "__next__")):
        return method() if default is _MISSING else method(lambda: default)
    if isinstance(iterator, python.Instance) and (method := python.special_method(iterator, "__next__")):
        if default is not _MISSING:
            raise NotImplementedError("a default for `next` of an object that has its own `__next__`")
        return python.invoke(method, (), {})
    if not isinstance(iterator, python.Iterator):
        python.source_of(iterator)
        raise TypeError("next() needs an iterator")
    source: Any = iterator.remaining()

    def exhausted() -> Any:
        if default is _MISSING:
            raise StopIteration("the iterator has no more items")
        return default

    def first() -> Any:
        iterator.advance()
        return source.at(0)

    if isinstance(source, python.Indexed):
        has_more = source.count is None or ops.greater(source.count, 0)
        return python.either(has_more, first, lambda: python.settle(exhausted))
    found = Box(python.UNBOUND)

    def take(item: object) -> bool:
        found.set(item)
        return False

    python.for_each(iterator, take)
    return python.settle(lambda: exhausted() if decided(found.get()) is python.UNBOUND else decided(found.get()))


@rule(any, uses="any(a1)", raw=True)
def any_true(iterable: object) -> object:
    if isinstance(iterable, Array) and iterable.ndim == 1:
        return python.truth(np.any(iterable))
    return python.negated(python.for_each(python.unordered(iterable), lambda item: python.negated(python.truth(item))))


@rule(all, uses="all(a1)", raw=True)
def all_true(iterable: object) -> object:
    if isinstance(iterable, Array) and iterable.ndim == 1:
        return python.truth(np.all(iterable))
    return python.for_each(python.unordered(iterable), python.truth)


def folded(function: Any, iterable: object, initial: object = python.UNBOUND) -> Any:
    """`functools.reduce`, or UNBOUND if there is nothing to reduce."""
    total = Box(initial)

    def combined(item: Any) -> Any:
        return item if decided(total.get()) is python.UNBOUND else function(decided(total.get()), item)

    def visit(item: object) -> bool:
        total.set(python.settle(lambda: combined(item)))
        return True

    python.for_each(iterable, visit)
    return total.get()


@rule(sum, uses=["sum(n1)", "sum(b1)", "sum([d1, d1b], 1)"], raw=True)
def total(iterable: object, start: object = 0) -> Any:
    def apply(sequence: object) -> Any:
        found = rows_in(sequence)
        if found is None:
            return folded(lambda a, b: python.binary(operator.add, a, b), sequence, start)
        array, zero = found.array, found.item(dtype_of(found.sample).type(0))
        added = found.item(np.sum(array, 0, dtype_of(python.settle(lambda: decided(start) + zero))))
        return python.either(array.shape[0] > 0, lambda: python.binary(operator.add, start, added), lambda: start)

    sequence = iterable if isinstance(iterable, Array) else python.to_list(iterable)
    return python.settle(lambda: apply(decided(sequence)))


def _extreme(better: Any, arguments: tuple[object, ...], key: object, default: object) -> Any:
    function = ops.maximum if better is operator.gt else ops.minimum

    def pick(best: Any, item: Any) -> Any:
        are_alike = all(map(is_scalar, (best, item))) and python.type_of(best) is python.type_of(item)
        if key is None and are_alike and dtype_of(best).kind in "iu":
            return wrap(function(to_ir(best), to_ir(item)), Kind.PYTHON if is_python_scalar(best) else None)
        ranks = [value if key is None else python.invoke(key, (value,), {}) for value in (item, best)]
        return python.either(python.truth(python.binary(better, *ranks)), lambda: item, lambda: best)

    def empty() -> Any:
        if default is _MISSING:
            raise ValueError("max() or min() of an empty sequence")
        return default

    def apply(sequence: object) -> Any:
        found = None if key is not None else rows_in(sequence)
        if found is None or found.array.ndim != 1 or found.array.dtype == STRING:
            best = folded(lambda best, item: python.settle(lambda: pick(best, decided(item))), sequence)
            return python.settle(lambda: empty() if decided(best) is python.UNBOUND else decided(best))
        array = found.array

        def reduced() -> Any:  # NaN never wins a comparison, so it is the result only if it comes first
            rest = np.where(array == array, array, array[0])
            return found.item(np.max(rest) if better is operator.gt else np.min(rest))

        return python.either(array.shape[0] > 0, reduced, lambda: python.settle(empty))

    sequence = arguments if len(arguments) > 1 else python.unordered(arguments[0]) if key is None else arguments[0]
    sequence = sequence if isinstance(sequence, (Array, tuple)) else python.to_list(sequence)
    chosen = python.settle(lambda: apply(decided(sequence)))
    return python.with_one_number(chosen, function, arguments) if key is None and len(arguments) > 1 else chosen


@rule(max, uses=["max(n1)", "max(x0, 0.5)", "max(j0, 2)"], raw=True)
def greatest(*arguments: object, key: object = None, default: object = _MISSING) -> object:
    return _extreme(operator.gt, arguments, key, default)


@rule(min, uses=["min(n1)", "min(d0, d0b)", "min([j0, 3], key=abs)"], raw=True)
def least(*arguments: object, key: object = None, default: object = _MISSING) -> object:
    return _extreme(operator.lt, arguments, key, default)


@rule(
    sorted, uses="np.array(sorted(i1, reverse=True))", limits="keys are strings, numbers or tuples of numbers", raw=True
)
def in_order(iterable: Any, *, key: Any = None, reverse: bool = False) -> object:
    items = decided(python.to_list(python.unordered(iterable) if key is None else iterable))
    keys = items if key is None else python.to_list(apply_to_each(key, items))
    try:
        constants = python.to_native(keys)
    except python.NotConstant:
        if python.special_method(lists.sample_of(keys), "__sort_key__"):
            keys = python.to_list(python.mapped(lambda model: model.__sort_key__(), keys))
        numbers = asarray(keys)
        if numbers.dtype == STRING and numbers.ndim == 1:
            numbers = fresh(ranks(numbers.ir))
        columns = np.transpose(np.atleast_2d(np.transpose(numbers))[:, :: -1 if reverse else 1])
        require(columns == columns, "sorted() has no defined order when a key is NaN")
        order = np.argsort(columns[:, 0], kind="stable") if columns.shape[1] == 1 else np.lexsort(columns.T[::-1])
        order = (order.shape[0] - 1 - order)[::-1] if reverse else order
        return python.to_list(python.mapped(lambda position: lists.item(items, position), order))
    return [lists.item(items, k) for k in sorted(range(len(constants)), key=constants.__getitem__, reverse=reverse)]
