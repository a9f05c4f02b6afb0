"""Distinct elements, and arrays as sets."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import Array, Value, fresh, np, ops, rule, to_ir, to_size, wrap
from np2tf_rules.numpy.arranging import flat, flat_or_axis, not_negative, one_or_tuple
from np2tf_rules.numpy.groups import Counted, Sorted, counting_range, is_worth_counting, run_starts
from np2tf_rules.numpy.sorting import comparable, ordered_by

_SORTED = "always sorted, also where NumPy leaves the order unspecified"
_MOST_COMPARED = 16  # with more candidates than this, a search is faster than comparing with each


@rule(
    numpy.unique,
    uses=["np.unique(a2)", "np.unique(a2, True, True, True)", "np.unique(k2 // 2, True, True, True, axis=0)"],
    limits=_SORTED,
)
def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    x, along = flat_or_axis(ar, axis)

    def results(way: Sorted | Counted) -> list[Value]:
        found = [way.values(), *([way.firsts()] if return_index else [])]
        if return_inverse:
            found.append(ops.reshape(way.inverse(), ar.dims) if axis is None else way.inverse())
        return [*found, way.counts()] if return_counts else found

    def by_sorting() -> list[Value]:
        return results(Sorted(x, along, equal_nan))

    if x.ndim > 1 or not is_worth_counting(ar.ir):
        found = by_sorting()
    else:
        low, fits = counting_range(x)
        found = ops.branch(fits, lambda case: results(Counted(x, low)) if case else by_sorting())
    return one_or_tuple(list(map(fresh, found)))


def _named(function: Any, results: Any) -> Any:
    return type(function([0]))(*results)


@rule(numpy.unique_values, uses="np.sort(np.unique_values(a2))", limits=_SORTED)
def unique_values(x: Array) -> object:
    return unique(x, equal_nan=False)


@rule(numpy.unique_counts, uses="np.unique_counts(a2)")
def unique_counts(x: Array) -> object:
    return _named(numpy.unique_counts, unique(x, return_counts=True, equal_nan=False))


@rule(numpy.unique_inverse, uses="np.unique_inverse(k2).inverse_indices")
def unique_inverse(x: Array) -> object:
    return _named(numpy.unique_inverse, unique(x, return_inverse=True, equal_nan=False))


@rule(numpy.unique_all, uses="np.unique_all(a1)")
def unique_all(x: Array) -> object:
    return _named(numpy.unique_all, unique(x, True, True, True, equal_nan=False))


@rule(numpy.isin, uses=["np.isin(a2, [0, 1, 300])", "np.isin(a2, a1_, invert=True)"], contiguous=True)
def isin(
    element: Array, test_elements: Array, assume_unique: bool = False, invert: bool = False, *, kind: str | None = None
) -> Array:
    kinds = element.dtype.kind + test_elements.dtype.kind
    if kind not in (None, "sort", "table") or (kind == "table" and set(kinds) - set("biu")):
        raise ValueError("`kind` must be None, 'sort' or, for integers, 'table'")
    count = ops.product(test_elements.dims)
    is_exact = set(kinds) != set("iu") or numpy.result_type(element.dtype, test_elements.dtype).kind != "f"
    if isinstance(count, int) and count <= _MOST_COMPARED:
        found = ops.broadcast(ops.as_value(False), element.dims)
        for candidate in wrap(flat(test_elements.ir)):
            found |= to_ir(np.equal(element, candidate))
    elif "c" in kinds or not is_exact:
        found = to_ir(np.any(element[..., None] == test_elements.ravel(), axis=-1))
    else:
        sought, candidates = comparable(element, np.sort(test_elements, None))
        place = ops.searchsorted(candidates, sought)
        found = (place < count) & ops.equal(ops.take(ops.pad(candidates, [(0, 1)]), place), sought)
    return fresh(~found if invert else found)


@rule(numpy.union1d, uses="np.union1d(a2, k1_)")
def union1d(ar1: Array, ar2: Array) -> object:
    return unique(np.concatenate([ar1, ar2], axis=None))


@rule(numpy.intersect1d, uses=["np.intersect1d(a2, a1_)", "np.intersect1d(k1, s1_, return_indices=True)"])
def intersect1d(ar1: Array, ar2: Array, assume_unique: bool = False, return_indices: bool = False) -> object:
    (first, first_places), (second, second_places) = (
        (a.ravel(), np.arange(a.size)) if assume_unique else unique(a, return_index=True) for a in (ar1, ar2)
    )
    both = np.concatenate([first, second])
    order = ordered_by([both.ir])
    repeats = ops.nonzero(~run_starts(ops.take(both.ir, order), equal_nan=False))
    earlier, later = (ops.take(order, not_negative(repeats - back)) for back in (1, 0))
    common = wrap(ops.take(both.ir, earlier))
    if not return_indices:
        return common
    return common, first_places[wrap(earlier)], second_places[wrap(later - to_size(first.size))]


@rule(numpy.setdiff1d, uses=["np.setdiff1d(a2, a1_)", "np.setdiff1d(np.arange(6)[::-1], np.unique(s1), True)"])
def setdiff1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> object:
    values = ar1.ravel() if assume_unique else unique(ar1)
    return values[isin(values, ar2, invert=True)]


@rule(numpy.setxor1d, uses="np.setxor1d(a2, a1_)")
def setxor1d(ar1: Array, ar2: Array, assume_unique: bool = False) -> object:
    both = np.concatenate([a if assume_unique else unique(a) for a in (ar1, ar2)], axis=None)
    values, counts = unique(both, return_counts=True, equal_nan=False)
    return values[counts == 1]
