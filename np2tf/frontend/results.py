"""What a function returns, as one structure with one dtype for each leaf."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from np2tf import trees
from np2tf.errors import Code, ConversionError
from np2tf.frontend import attributes
from np2tf.ir import ops
from np2tf.ir.core import BOOL
from np2tf.ir.program import Output
from np2tf.signature import STRING, Kind, Untyped
from np2tf.staging import conversion, lists
from np2tf.staging.array import Array
from np2tf.staging.branching import fail_if, settle
from np2tf.staging.decisions import Choice
from np2tf.staging.native import same_tuple
from np2tf.staging.object_arrays import ObjectArray
from np2tf.staging.objects import UNBOUND, Dict, Instance, Model
from np2tf.staging.stage import Raised, note, stage

Seen: TypeAlias = Callable[[], Sequence[Any]]  # what the original gives in one place of its result, on real samples


def _part(seen: Seen, key: object) -> Seen:
    def parts() -> list[Any]:
        members = [trees.children(whole) or {} for whole in seen()]
        return [each[key] for each in members if key in each]

    return parts


def _members(items: Iterable[object], seen: Seen) -> list[Any]:
    return [_tree(item, _part(seen, position)) for position, item in enumerate(items)]


def finish(value: object, seen: Seen = tuple) -> Any:
    """A tree of Outputs. Their values become the results of the program's body."""
    if value is None:
        message = "the function returns nothing, and a graph cannot change its arguments in place"
        raise ConversionError(Code.RESULT, message, "return the array that it changes")
    if isinstance(value, lists.List) and (items := lists.fixed_items(value)) is not None:
        return _members(items, seen)
    return _tree(value, seen)


def _is_numbers(value: object) -> bool:
    """Whether it is a number, or a list that spells out an array."""
    if isinstance(value, Choice):
        return all(_is_numbers(value.variants[case]) for case in value.possible())
    if not isinstance(value, lists.List):
        return conversion.is_scalar(value) and conversion.dtype_of(value) != STRING
    items = lists.fixed_items(value) or ()
    lengths = {len(lists.fixed_items(item) or ()) if isinstance(item, lists.List) else None for item in items}
    are_flags = {conversion.dtype_of(item) == BOOL for item in items if conversion.is_scalar(item)}
    return len(lengths) == 1 and len(are_flags) < 2 and all(map(_is_numbers, items))  # a flag stays a bool


def _tree(value: object, seen: Seen = tuple) -> Any:
    value = value.narrowed() if isinstance(value, Choice) else value
    if isinstance(value, Choice):
        return _tree(_widened(value, seen), seen)
    if value is None or isinstance(value, Untyped):
        return value
    if isinstance(value, tuple):
        return same_tuple(value, _members(value, seen))
    if isinstance(value, lists.List) and (items := lists.fixed_items(value)) is not None and not _is_numbers(value):
        return tuple(_members(items, seen))  # tf.data would stack a list that is inside another result
    if isinstance(value, Dict):
        return {key: _tree(member, _part(seen, key)) for key, member in value.cell.read().items()}
    if isinstance(value, Instance) and dataclasses.is_dataclass(value.of_class):
        result = object.__new__(value.of_class)
        for field in dataclasses.fields(value.of_class):
            object.__setattr__(result, field.name, _tree(value.get(field.name), _part(seen, field.name)))
        return result
    if isinstance(value, lists.List):
        return _tree(settle(lambda: conversion.asarray(value)), seen)
    if isinstance(value, (ObjectArray, np.ndarray)):
        return _tree(Array((value if isinstance(value, ObjectArray) else ObjectArray.of(value)).tensor()))
    if isinstance(value, Model) and hasattr(type(value), "__array__"):  # as numpy_function would make it one
        return _tree(settle(lambda: conversion.asarray(value)), seen)
    if not _is_data(value):
        kind = attributes.type_of(value).__name__
        raise ConversionError(Code.RESULT, f"a dataset cannot hold a {kind}", "return arrays, in tuples or dicts")
    results = stage().builder.scope.region.results
    results.append(ops.refined(conversion.to_ir(value)))
    return Output(len(results) - 1)


def _is_data(value: object) -> bool:
    return isinstance(value, (Array, str, bytes)) or conversion.is_scalar(value)


def _unseen_ranks(choice: Choice, cases: Sequence[int], seen: Seen) -> list[int]:
    """The cases whose rank no sample has, as when `np.squeeze` might drop an axis whose size is unknown."""
    if not all(_is_data(choice.variants[case]) for case in cases):
        return []
    ranks = {case: getattr(choice.variants[case], "ndim", 0) for case in cases}
    real = {len(getattr(each, "shape", ())) for each in seen()} if len(set(ranks.values())) > 1 else set()
    return [case for case in cases if ranks[case] not in real] if len(real) == 1 and real <= set(ranks.values()) else []


def _widened(choice: Choice, seen: Seen) -> Any:
    """The one place where dtypes that differ by branch are joined."""
    cases = choice.possible()
    for case in [case for case in cases if choice.variants[case] is None]:
        fail_if(ops.is_case(choice.tag, case), Raised(TypeError("the function returns None here")))
        cases.remove(case)
    for case in _unseen_ranks(choice, cases, seen):
        problem = NotImplementedError("a result has another rank than in the first samples")
        fail_if(ops.is_case(choice.tag, case), Raised(problem, is_deliberate=True))
        cases.remove(case)
    variants = [choice.variants[case] for case in cases]
    if len(variants) == 1:
        return variants[0]
    are_sequences = all(isinstance(variant, (tuple, lists.List)) for variant in variants)
    if are_sequences and len({len(variant) for variant in variants}) == 1:
        return settle(lambda: tuple(lists.items(choice.decided())))
    ranks = {getattr(variant, "ndim", 0) for variant in variants if _is_data(variant)}
    texts = {conversion.dtype_of(variant) == STRING for variant in variants if _is_data(variant)}
    if not all(map(_is_data, variants)) or len(ranks) > 1 or len(texts) > 1:
        found = " or ".join(
            "nothing" if v is UNBOUND else repr(v) if _is_data(v) else attributes.type_of(v).__name__ for v in variants
        )
        raise ConversionError(
            Code.RESULT, f"the result's structure or rank depends on a branch: {found}", "return one form"
        )
    dtype = STRING if True in texts else _common_dtype(variants)
    if len(names := {str(conversion.dtype_of(v)) for v in variants if not conversion.is_python_scalar(v)}) > 1:
        note(f"a result is {' or '.join(sorted(names))} depending on a branch, and is returned as {dtype}")
    return settle(lambda: Array(conversion.to_ir(choice.decided(), dtype), Kind.TENSOR))


def _common_dtype(variants: list[Any]) -> np.dtype[Any]:
    dtype = conversion.result_type(*variants)
    if dtype.kind not in "iu":
        return dtype
    # Only these may not fit. An array may be a view that can be read in its own branch only.
    values = [conversion.to_ir(variant) for variant in variants if conversion.is_python_scalar(variant)]
    fits = all(
        np.iinfo(dtype).min <= value.interval[0] and value.interval[1] <= np.iinfo(dtype).max for value in values
    )
    return dtype if fits else np.result_type(*map(conversion.dtype_of, variants))
