"""A user's function applied to each element or row, as one vectorised loop."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from np2tf.ruleapi import (
    Array,
    DType,
    Model,
    Static,
    Value,
    asarray,
    call,
    checked_dtype,
    conform,
    fresh,
    lists,
    np,
    ops,
    python_int,
    require,
    rule,
    settle,
    to_ir,
    to_sizes,
    vmap,
    wrap,
)
from np2tf_rules.numpy.arranging import one_or_tuple, spliced


def _of_one_dtype(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """NumPy casts every result to the dtype of the first, so that must not depend on which comes first."""
    seen: set[DType] = set()

    def checked(index: object) -> Array:
        result = asarray(function(index))
        seen.add(result.dtype)
        if len(seen) > 1:
            raise NotImplementedError(f"the function gives {' or '.join(sorted(map(str, seen)))}; make that one dtype")
        return result

    return checked


@rule(
    numpy.apply_along_axis,
    uses=["np.apply_along_axis(np.sort, 1, a3)", "np.apply_along_axis(lambda v, by: v.sum() * by, 0, k2, x0)"],
    limits="the function gives the same dtype for every row",
    always=True,
)
def apply_along_axis(func1d: object, axis: int, arr: Array, *args: object, **kwargs: object) -> object:
    axis = normalize_axis_index(axis, arr.ndim)
    outer = ops.replaced(arr.dims, axis)
    count = python_int(ops.product(outer))
    require(count > 0, "cannot apply_along_axis when any iteration dimensions are 0")
    rows = np.moveaxis(arr, axis, -1).reshape(count, arr.shape[axis])
    results = spliced(vmap(_of_one_dtype(lambda i: call(func1d, rows[i], *args, **kwargs)), count).ir, 0, 1, *outer)
    order = [*range(axis), *range(len(outer), results.ndim), *range(axis, len(outer))]
    return fresh(ops.transpose(results, order))


@rule(numpy.apply_over_axes, uses="np.apply_over_axes(np.sum, k3, [0, -1])", always=True)
def apply_over_axes(func: object, a: Array, axes: Static) -> Array:
    for given in numpy.ravel(axes).tolist():
        axis = given + a.ndim if given < 0 else given
        result = asarray(call(func, a, axis))
        if result.ndim not in (a.ndim, a.ndim - 1):
            raise ValueError("function is not returning an array of the correct shape")
        a = result if result.ndim == a.ndim else np.expand_dims(result, axis)
    return a


def _core_ranks(signature: str | None, count: int) -> list[int]:
    if signature is None:
        return [0] * count
    ranks = [len(re.findall(r"\w+", names)) for names in re.findall(r"\((.*?)\)", signature.partition("->")[0])]
    if len(ranks) != count:
        raise TypeError(f"wrong number of positional arguments: expected {len(ranks)}, got {count}")
    return ranks


def _as_rows(arrays: Sequence[Array], ranks: Sequence[int]) -> tuple[Sequence[Any], list[Any]]:
    """The shape that the loop axes broadcast to, and each array with those axes as one."""
    if any(array.ndim < rank for array, rank in zip(arrays, ranks)):
        raise ValueError("an argument has too few dimensions for the signature")
    shape = to_sizes(np.broadcast_shapes(*(a.shape[: a.ndim - rank] for a, rank in zip(arrays, ranks))))
    spread = [conform(a.ir, (*shape, *a.dims[a.ndim - rank :])) for a, rank in zip(arrays, ranks)]
    return shape, [wrap(spliced(value, 0, len(shape), ops.product(shape))) for value in spread]


def _column(table: object, position: int) -> Array:
    return vmap(_of_one_dtype(lambda index: lists.item(table, index)[position]), lists.length(table))


@dataclass(frozen=True, eq=False)
class Vectorized(Model):
    pyfunc: Any
    otypes: Any
    excluded: frozenset[Any]
    signature: str | None
    stands_for, cache = numpy.vectorize, False

    def __call__(self, *args: object, **kwargs: object) -> Any:
        given: dict[Any, Any] = dict([*enumerate(args), *kwargs.items()])
        mapped = [key for key in given if key not in self.excluded]
        if not mapped:
            return call(self.pyfunc, *args, **kwargs)
        shape, rows = _as_rows([asarray(given[key]) for key in mapped], _core_ranks(self.signature, len(mapped)))
        count = ops.product(shape)

        def outputs(index: object, as_python: bool) -> tuple[Any, ...]:
            own = {**given, **{key: row[index].item() if as_python else row[index] for key, row in zip(mapped, rows)}}
            result = call(self.pyfunc, *(own[k] for k in range(len(args))), **{name: own[name] for name in kwargs})
            return result if isinstance(result, tuple) else (result,)

        dtypes = [checked_dtype(dtype) for dtype in self.otypes or ()]
        if not dtypes:
            require(ops.greater(count, 0), "cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        elif count == 0 and self.signature is None:
            return one_or_tuple([np.zeros(tuple(map(python_int, shape)), dtype) for dtype in dtypes])
        if not dtypes and self.signature is None:  # NumPy makes one more call, on its own scalars, to find the dtypes
            dtypes = [asarray(result).dtype for result in outputs(0, as_python=False)]

        def row(index: Value) -> tuple[Any, ...]:
            results = outputs(python_int(index), as_python=self.signature is None)
            kinds: Sequence[Any] = dtypes or [None] * len(results)
            return tuple(wrap(to_ir(result, dtype)) for result, dtype in zip(results, kinds, strict=True))

        table = lists.tabulated(count, lambda index: settle(lambda: row(index)))
        width = len(dtypes) or (self.signature or "").partition("->")[2].count("(")
        columns = [_column(table, k).ir for k in range(width)]
        if self.signature is None and any(column.ndim > 1 for column in columns):
            raise ValueError("setting an array element with a sequence")
        return one_or_tuple([fresh(spliced(column, 0, 1, *shape)) for column in columns])


@rule(
    numpy.vectorize,
    uses=[
        "np.vectorize(lambda v, w: v * 2 if v > w else w)(d2, d1)",
        "np.vectorize(lambda v, by: (v // 2, v * by), otypes=[np.int16, float], excluded=['by'])(u1, by=x0)",
        "np.vectorize(lambda v: v - v[0], signature='(n)->(n)')(k2)",
    ],
    limits="not `cache`, nor object or string results",
    always=True,
)
def vectorize(
    pyfunc: Any,
    otypes: Static = None,
    doc: Static = None,
    excluded: Any = None,
    cache: bool = False,
    signature: str | None = None,
) -> Any:
    if cache:
        raise NotImplementedError("`cache`")
    return Vectorized(pyfunc, otypes and tuple(otypes), frozenset(excluded or ()), signature)


@rule(numpy.vectorize.__call__, uses="np.vectorize.__call__(np.vectorize(abs), k1)", always=True)
def call_vectorized(self: Any, *args: Any, **kwargs: Any) -> object:
    """One that was made outside the function."""
    return vectorize(self.pyfunc, self.otypes, None, self.excluded, self.cache, self.signature)(*args, **kwargs)
