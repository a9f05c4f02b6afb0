"""Reading and writing elements chosen by position or by condition."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from np2tf.ruleapi import (
    BOOL,
    INT,
    Array,
    Kind,
    Size,
    Value,
    asarray,
    call,
    conform,
    dtype_of,
    equal_size,
    fresh,
    in_range,
    is_python_scalar,
    lists,
    nonzero,
    np,
    ops,
    require,
    result_type,
    rule,
    to_ir,
    views,
    wrap,
)
from np2tf_rules.numpy.arranging import as_indices, cycled, flat, flat_or_axis, take_last
from np2tf_rules.numpy.ufunc_calls import store


def by_mode(index: Value, size: Size, mode: str, error: type[Exception] = IndexError) -> Value:
    """Indices brought into range as `raise`, `wrap` or `clip` says. Only an IndexError lets negatives count back."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError("mode must be one of 'clip', 'raise', or 'wrap'")
    if mode == "raise" and error is IndexError:
        return in_range(index, size)
    valid = (index >= 0) & (index < size) if mode == "raise" else ops.broadcast(ops.greater(size, 0), index.shape)
    require(valid, "index is out of bounds", error)
    return index % size if mode == "wrap" else ops.clamped(index, size)


def writable(array: object) -> Array:
    if not isinstance(array, Array) or array.kind is not Kind.ARRAY:
        raise TypeError("the array to write to must be an ndarray")
    return array


def flat_view(array: Array) -> Array:
    """All the elements in C order, whatever the layout in memory."""
    return array.viewed(views.reshaped([ops.product(array.dims)]))


@rule(
    numpy.take,
    numpy.ndarray.take,
    uses=[
        "np.take(a2, k1_, axis=1)",
        "a2.take(k0)",
        "np.take(a1, k2_ * 3, mode='wrap')",
        "a2.take(k1, 0, mode='clip')",
    ],
    contiguous=True,
)
def take(a: Array, indices: object, axis: int | None = None, out: object = None, mode: str = "raise") -> Any:
    x, axis = flat_or_axis(a, axis)
    index = as_indices(indices, from_floats=not isinstance(indices, Array) or indices.kind is not Kind.ARRAY)
    return store(ops.take(x, by_mode(index, x.shape[axis], mode), axis=axis), out)


def _along_index(x: Value, indices: Array, axis: int) -> tuple[Any, ...]:
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != x.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return tuple(indices if k == axis else wrap(ops.along(ops.iota(size), k, x.ndim)) for k, size in enumerate(x.shape))


@rule(
    numpy.take_along_axis,
    uses=["np.take_along_axis(a2, k2, 0)", "np.take_along_axis(a2, k1_[None], 1)", "np.take_along_axis(a2, k1, None)"],
)
def take_along_axis(arr: Array, indices: Array, axis: int | None = -1) -> object:
    x, axis = flat_or_axis(arr, axis)
    index = _along_index(x, indices, axis)
    if ops.replaced(x.shape, axis) != ops.replaced(indices.dims, axis):
        return wrap(x)[index]
    x, places = (ops.move_axis(value, axis, x.ndim - 1) for value in (x, in_range(indices.ir, x.shape[axis])))
    return wrap(ops.move_axis(take_last(x, places), x.ndim - 1, axis))


@rule(numpy.put_along_axis, uses="(np.put_along_axis(y := a2.copy(), k2[:, :2], 1, axis=1), y)[1]", always=True)
def put_along_axis(arr: object, indices: Array, values: object, axis: int | None) -> None:
    target = flat_view(writable(arr)) if axis is None else writable(arr)
    target[_along_index(target.ir, indices, normalize_axis_index(axis or 0, target.ndim))] = values


def put_flat(array: Array, places: Value, values: object) -> None:
    """Values repeat as often as there are places. With none, nothing is written."""
    target, new = flat_view(array), flat(to_ir(values, array.dtype))
    updates = ops.reshape(new, ()) if new.shape == (1,) else cycled(new, ops.iota(places.shape[0]))
    target.assign(ops.scatter(target.ir, [places], updates, mask=ops.greater(new.shape[0], 0)))


@rule(numpy.put, uses="(np.put(y := a2.copy(), k1_, a1, mode='wrap'), y)[1]", always=True)
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    put_flat(a, by_mode(flat(as_indices(ind)), ops.product(writable(a).dims), mode), v)


@rule(numpy.ndarray.put, uses="((y := a2.copy()).put([0, k0], 1), y)[1]", always=True)
def put_method(self: object, indices: object, values: object, mode: str = "raise") -> None:
    put(self, indices, values, mode)


def _put_masked(array: object, mask: Array, values: object, in_turn: bool) -> None:
    target = flat_view(writable(array))
    if isinstance(values, Array) and values.kind is Kind.ARRAY and not numpy.can_cast(values.dtype, target.dtype):
        raise TypeError(f"cannot safely cast {values.dtype} to {target.dtype}")
    chosen, new = flat(to_ir(mask, BOOL)), flat(to_ir(values, target.dtype))
    equal_size(chosen.shape[0], *target.dims, message="mask and data must be the same size")
    chosen = ops.with_shape(chosen, target.dims)
    if in_turn:
        require(ops.greater(new.shape[0], 0) | ~chosen, "cannot insert from an empty array")
    if new.shape != (1,):
        chosen &= ops.greater(new.shape[0], 0)
        new = cycled(new, ops.cumulative("sum", ops.cast(chosen, INT), 0) - 1 if in_turn else ops.iota(*target.dims))
    target.assign(ops.select(chosen, new, target.ir))


@rule(numpy.place, uses="(np.place(y := a2.copy(), b2, a1[:2]), y)[1]", always=True)
def place(arr: object, mask: Array, vals: object) -> None:
    _put_masked(arr, mask, vals, in_turn=True)


@rule(
    numpy.putmask,
    uses=["(np.putmask(y := a2.copy(), b2, v), y)[1]".replace("v", v) for v in ("1", "a1[1:]")],
    always=True,
)
def putmask(a: object, mask: Array, values: object) -> None:
    _put_masked(a, mask, values, in_turn=False)


@rule(numpy.copyto, uses="(np.copyto(y := a2.copy(), a1, where=b2), y)[1]", always=True)
def copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    dtype = writable(dst).dtype
    source = result_type(src, dst) if is_python_scalar(src) else dtype_of(src)
    if not numpy.can_cast(source, dtype, casting) or dtype_of(where) != BOOL:  # type: ignore[arg-type]
        raise TypeError(f"cannot copy {source} to {dtype} by the rule {casting!r}, or `where` is not boolean")
    store(conform(to_ir(src, dtype), dst.dims), dst, where)


@rule(numpy.ndarray.fill, uses="((y := a2.copy())[1:].fill(j0), y)[1]", always=True)
def fill(self: Array, value: object) -> None:
    if np.ndim(value):
        raise ValueError("setting an array element with a sequence")
    self[...] = value


@rule(numpy.choose, uses=["np.choose(s2 % 3, [a2, a1, 1])", "np.choose(k1, a2, mode='clip')"], contiguous=True)
def choose(a: object, choices: object, out: object = None, mode: str = "raise") -> Any:
    index = as_indices(a)
    if isinstance(choices, Array) or (items := lists.fixed_items(choices)) is None:
        table = to_ir(choices)
        require(ops.less(table.shape[0], 64), "choose takes at most 63 arrays")
        grid = [ops.along(ops.iota(size), axis, table.ndim - 1) for axis, size in enumerate(table.shape[1:])]
        return store(ops.take(table, by_mode(index, table.shape[0], mode, ValueError), *grid), out)
    dtype, index = result_type(*items), by_mode(index, len(items), mode, ValueError)
    result = to_ir(items[0], dtype)
    for case, item in enumerate(items):
        result = ops.select(ops.equal(index, case), to_ir(item, dtype), result)
    return store(result, out)


@rule(numpy.ndarray.choose, uses="(s1 % 2).choose([a1, a1b])", contiguous=True)
def choose_method(self: Array, *choices: object, out: object = None, mode: str = "raise") -> object:
    return choose(self, choices[0] if len(choices) == 1 else choices, out, mode)


@rule(numpy.select, uses=["np.select([b2, b1], [n2, n1])", "np.select([k1 > 0, k1 < 0], [1, x0], default=d1)"])
def select(condlist: object, choicelist: object, default: object = 0) -> Array:
    conditions, choices = list(map(to_ir, lists.items(condlist))), lists.items(choicelist)
    if len(conditions) != len(choices) or not conditions:
        raise ValueError("there must be one choice for each condition, and at least one")
    if any(condition.dtype != BOOL for condition in conditions):
        raise TypeError("each condition must be a boolean array")
    dtype = result_type(*choices, default)
    result = ops.cast(to_ir(default), dtype)
    for condition, choice in zip(conditions[::-1], choices[::-1]):
        result = ops.select(condition, ops.cast(to_ir(choice), dtype), result)
    return fresh(result)


@rule(
    numpy.piecewise,
    uses=["np.piecewise(d2, [d2 < 0, d2 > 1], [np.abs, 2, lambda v: v * 3])", "np.piecewise(n1, b1, [1])"],
    always=True,
)
def piecewise(x: Array, condlist: object, funclist: object, *args: object, **kw: object) -> object:
    table, pieces = asarray(condlist, BOOL), lists.items(funclist)
    conditions = [table] if not table.ndim or (table.ndim == 1 and x.ndim) else list(table)
    if len(pieces) == len(conditions) + 1:
        conditions.append(~np.any(conditions, axis=0))
    if len(pieces) != len(conditions):
        raise ValueError("there must be one function for each condition, or one more")
    y = np.zeros_like(x)
    for condition, piece in zip(conditions, pieces):
        y[condition] = call(piece, x[condition], *args, **kw) if callable(piece) else piece
    return y


@rule(numpy.compress, uses=["np.compress(b1, a2, axis=1)", "np.compress(k1_, a2)"], contiguous=True)
def compress(condition: Array, a: Array, axis: int | None = None, out: object = None) -> Any:
    if condition.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, flatnonzero(condition), axis, out)


@rule(numpy.ndarray.compress, uses="a2.compress(b1, -1)", contiguous=True)
def compress_method(self: Array, condition: Array, axis: int | None = None, out: Any = None) -> object:
    return compress(condition, self, axis, out)


@rule(numpy.extract, uses="np.extract(k2, a2)")
def extract(condition: Array, arr: Array) -> object:
    return take(arr, flatnonzero(condition))


@rule(numpy.nonzero, numpy.ndarray.nonzero, uses=["np.nonzero(a2)", "b3.nonzero()"])
def nonzero_(a: Array) -> object:
    if not a.ndim:
        raise ValueError("calling nonzero on 0d arrays is not allowed")
    return tuple(map(wrap, nonzero(to_ir(a, BOOL))))


@rule(numpy.flatnonzero, uses="np.flatnonzero(a2)")
def flatnonzero(a: Array) -> Any:
    return wrap(ops.nonzero(flat(to_ir(a, BOOL))))


@rule(numpy.argwhere, uses=["np.argwhere(b2)", "np.argwhere(k0)"])
def argwhere(a: Array) -> Any:
    return wrap(ops.stack(nonzero(to_ir(a, BOOL)), 1)) if a.ndim else argwhere(a[None])[:, :0]
