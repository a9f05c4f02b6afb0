"""Means and variances, and the forms of the reductions that skip NaN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from np2tf.ruleapi import (
    FLOAT,
    INT,
    Array,
    DType,
    Static,
    Value,
    asarray,
    checked_dtype,
    equal_size,
    np,
    ops,
    require,
    rule,
    to_ir,
    wrap,
)
from np2tf_rules.numpy.floats import isnan
from np2tf_rules.numpy.reductions import axes_of, count_of, keeping, mask_of, returned


def _mean_dtype(a: Array, dtype: object) -> DType:
    return checked_dtype(dtype) if dtype is not None else a.dtype if a.dtype.kind in "fc" else FLOAT


def _counted(x: Value, axes: Sequence[int], where: object) -> Value:
    return count_of(x, axes) if where is True else ops.reduce("sum", ops.cast(mask_of(where, x), INT), axes)


def _total(x: Value, axes: Sequence[int], where: object) -> Value:
    return ops.reduce("sum", x if where is True else ops.select(mask_of(where, x), x, 0), axes)


def _divided(total: Value, count: Value) -> Value:
    wide = total.dtype if total.dtype.kind in "fc" and total.dtype != numpy.float16 else FLOAT
    return ops.cast(ops.cast(total, wide) / ops.cast(count, wide), total.dtype)


def _mean(x: Value, axes: Sequence[int], where: object) -> Value:
    if where is True and x.dtype in (numpy.float32, numpy.float64):
        return ops.reduce("mean", x, axes)
    return _divided(_total(x, axes, where), _counted(x, axes, where))


def _moment_axes(axis: object, a: Array) -> tuple[int, ...]:
    if axis not in (None, ()) and not a.ndim:
        raise numpy.exceptions.AxisError(f"axis {axis} is out of bounds for a scalar")
    return axes_of(axis, a.ndim)


@rule(
    numpy.mean,
    numpy.ndarray.mean,
    uses=[
        "np.mean(a2)",
        "a3.mean(axis=(0, 1), keepdims=True)",
        "np.mean(u2, 1, np.float32, where=b2)",
        "np.mean(u2, 0, dtype=int, where=True)[: len(u2) * 9]",
        "np.mean(c2, 0)",
        "np.mean(d2, 0, out=d1b)",
    ],
    contiguous=True,
)
def mean(
    a: Array,
    axis: Static = None,
    dtype: Static = None,
    out: object = None,
    keepdims: bool = False,
    *,
    where: object = True,
) -> Any:
    axes, final = _moment_axes(axis, a), _mean_dtype(a, dtype)
    x = to_ir(a, "float32" if dtype is None and final == numpy.float16 else final)
    result = _mean(x, axes, where)
    return returned(keeping(ops.cast(result, final) if out is None else result, x, axes, keepdims), out)


def _variance(
    a: Array, axes: Sequence[int], dtype: object, where: object, centre: Array | None, ddof: object
) -> list[Value]:
    """The variance, and its degrees of freedom."""
    x = to_ir(a, _mean_dtype(a, dtype))
    gap = to_ir(a - (wrap(keeping(_mean(x, axes, where), x, axes)) if centre is None else centre))
    squares = ops.real(gap) * ops.real(gap) + ops.imag(gap) * ops.imag(gap) if gap.dtype.kind == "c" else gap * gap
    squares = squares if dtype is None and a.dtype.kind in "fc" else ops.cast(squares, x.dtype)
    freedom = to_ir(np.maximum(wrap(_counted(x, axes, where)) - ddof, 0))
    if not isinstance(ddof, Array) and ddof == 0:
        return [_mean(squares, axes, where), freedom]
    return [_divided(_total(squares, axes, where), freedom), freedom]


def _declare_spread(name: str) -> None:
    skips_nan, plain = name.startswith("nan"), name.removeprefix("nan")
    uses = [f"np.{name}(a2)", f"np.{name}(f3, (0, 2), ddof=1, keepdims=True)", f"np.{name}(c2, 0)"]
    uses += [f"np.{name}(u2, 1, np.float32, where=b2)", f"np.{name}(d2, 0, mean=d1, correction=j0)"]

    @rule(
        getattr(numpy, name),
        *([] if skips_nan else [getattr(numpy.ndarray, name)]),
        uses=uses if skips_nan else [*uses, f"n2.{name}(axis=-1)"],
        contiguous=True,
    )
    def spread(
        a: Array,
        axis: Static = None,
        dtype: Static = None,
        out: object = None,
        ddof: object = 0,
        keepdims: bool = False,
        *,
        where: object = True,
        mean: Array | None = None,
        correction: object = None,
    ) -> object:
        if correction is not None:
            require(ddof == 0, "ddof and correction cannot both be given")
            ddof = correction
        axes, masked = _moment_axes(axis, a), skips_nan and a.dtype.kind in "fc"
        result, freedom = _variance(a, axes, dtype, _numbers(a, where, dtype) if masked else where, mean, ddof)
        if masked:
            result = ops.select(freedom > 0, result, numpy.nan)
        if plain == "std":
            if result.dtype.kind not in "fc" and (result.shape or keepdims):
                raise TypeError(f"the square root cannot be stored as {result.dtype}")
            result = to_ir(np.sqrt(wrap(result)), result.dtype)
        return returned(keeping(result, a.ir, axes, keepdims), out)


@rule(
    numpy.average,
    uses=[
        "np.average(a2, returned=False)",
        "np.average(n2, 1, weights=s1)",
        "np.average(d3, (2, 1), p2.T, returned=True, keepdims=True)",
        "np.average(d2, weights=u2)",
        "np.average(d2[:, :1], 0, returned=True)",
    ],
    contiguous=True,
)
def average(
    a: Array, axis: Static = None, weights: Array | None = None, returned: bool = False, *, keepdims: bool = False
) -> object:
    axes = None if axis is None else numpy.lib.array_utils.normalize_axis_tuple(axis, a.ndim)
    if weights is None:
        result = np.mean(a, axes, keepdims=keepdims)
        total = asarray(a.size / np.size(result), result.dtype) if returned else None
    else:
        weights = _aligned(weights, a, axes)
        dtype = numpy.result_type(a.dtype, weights.dtype, *([FLOAT] if a.dtype.kind in "biu" else []))
        total = np.sum(weights, axes, dtype, keepdims=keepdims)
        require(total != 0, "weights sum to zero, can't be normalized", ZeroDivisionError)
        result = np.sum(np.multiply(a, weights, dtype=dtype), axes, keepdims=keepdims) / total
    return (result, wrap(ops.broadcast(to_ir(total), to_ir(result).shape))) if returned else result


def _aligned(weights: Array, a: Array, axes: Sequence[int] | None) -> Array:
    """Weights of the array's shape, or of the shape of the averaged axes, in a shape that broadcasts."""
    if weights.ndim == a.ndim:
        axes = range(a.ndim)
    elif axes is None:
        raise TypeError("axis must be specified when the shapes of a and weights differ")
    message = "the shape of the weights does not match the array along the axis"
    if weights.ndim != len(axes):
        raise ValueError(message)
    for size, axis in zip(weights.dims, axes):
        equal_size(size, a.dims[axis], message=message)
    ordered = ops.transpose(ops.with_shape(weights.ir, [a.dims[axis] for axis in axes]), numpy.argsort(axes).tolist())
    return Array(ops.reshape(ordered, [size if axis in axes else 1 for axis, size in enumerate(a.dims)]))


def _numbers(a: Array, where: object, dtype: object = None) -> Any:
    """Where it is not NaN, and `where` holds."""
    if dtype is not None and checked_dtype(dtype).kind not in "fc":
        raise TypeError("if a is inexact, then dtype must be inexact")
    return wrap(~isnan(a.ir) & mask_of(where, a.ir))


def _without_nan(a: Array, value: float) -> Array:
    return Array(ops.select(isnan(a.ir), value, a.ir)) if a.dtype.kind in "fc" else a


@rule(numpy.nanmean, uses=["np.nanmean(a2)", "np.nanmean(f3, (0, 2), keepdims=True, where=b1)"], contiguous=True)
def nanmean(
    a: Array,
    axis: Static = None,
    dtype: Static = None,
    out: object = None,
    keepdims: bool = False,
    *,
    where: object = True,
) -> object:
    return mean(a, axis, dtype, out, keepdims, where=_numbers(a, where, dtype) if a.dtype.kind in "fc" else where)


def _declare_replacing(name: str, neutral: int) -> None:
    @rule(getattr(numpy, f"nan{name}"), uses=[f"np.nan{name}(a2)", f"np.nan{name}(f2, axis=0)"], contiguous=True)
    def replacing(a: Array, *args: object, **kwargs: object) -> object:
        return getattr(np, name)(_without_nan(a, neutral), *args, **kwargs)


def _declare_extreme(name: str, worst: float) -> None:
    @rule(
        getattr(numpy, f"nan{name}"),
        uses=[f"np.nan{name}(a2)", f"np.nan{name}(f2, 0, keepdims=True)", f"np.nan{name}(f2, 1, initial=x0, where=b2)"],
        contiguous=True,
    )
    def extreme(
        a: Array,
        axis: Static = None,
        out: object = None,
        keepdims: bool = False,
        initial: object = None,
        where: object = True,
    ) -> object:
        start = None if initial is None else _without_nan(asarray(initial, a.dtype), worst)
        result = to_ir(getattr(np, name)(_without_nan(a, worst), axis, None, keepdims, start, where))
        if a.dtype.kind in "fc":
            none = np.all(np.isnan(a), axis, keepdims=keepdims, where=where) & (start is None or np.isnan(initial))
            result = ops.select(to_ir(none), numpy.nan, result)
        return returned(result, out)

    @rule(getattr(numpy, f"nanarg{name}"), uses=[f"np.nanarg{name}(a2)", f"np.nanarg{name}(f2, 0, keepdims=True)"])
    def position(a: Array, axis: int | None = None, out: object = None, *, keepdims: bool = False) -> object:
        if a.dtype.kind in "fc":
            require(np.any(~np.isnan(a), axis), "All-NaN slice encountered")
        return getattr(np, f"arg{name}")(_without_nan(a, worst), axis, out, keepdims=keepdims)


for _name in ("var", "std", "nanvar", "nanstd"):
    _declare_spread(_name)
for _name, _neutral in {"sum": 0, "prod": 1, "cumsum": 0, "cumprod": 1}.items():
    _declare_replacing(_name, _neutral)
_declare_extreme("max", -numpy.inf)
_declare_extreme("min", numpy.inf)
