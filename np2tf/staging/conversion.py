"""Scalars, nested lists and arrays as IR values, by NumPy's rules."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from np2tf.errors import Code, ConversionError, NeedsType
from np2tf.ir import ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import BOOL, INT, DType, Shape, Size, Value, dtype_interval
from np2tf.signature import STRING, Kind, Untyped
from np2tf.staging import branching, lists
from np2tf.staging.array import Array, fresh, wrap
from np2tf.staging.checks import require
from np2tf.staging.decisions import Choice, decide, decided
from np2tf.staging.objects import Model, name_of_type
from np2tf.staging.text_arrays import STR, holds_str, retyped

PLAIN_ARRAYS = (np.ndarray, np.memmap, np.recarray)
_NUMBERS = (bool, int, float, complex, np.number, np.bool_)


def checked_dtype(dtype: object) -> DType:
    """A dtype that TensorFlow has."""
    found = np.dtype(getattr(dtype, "as_numpy_dtype", decided(dtype)))
    if found.kind not in "biufc" or found.char in "gG" or not found.isnative:
        raise ConversionError(Code.DTYPE, f"TensorFlow has no dtype like {found}", "use a plain numeric dtype")
    plain: DType = np.dtype(found.name)
    return plain


def is_python_scalar(value: object) -> bool:
    """Whether it is weak: beside an array it takes the array's precision."""
    return value.kind is Kind.PYTHON if isinstance(value, Array) else type(value) in (bool, int, float, complex)


def is_scalar(value: object) -> bool:
    return value.kind in (Kind.PYTHON, Kind.SCALAR) if isinstance(value, Array) else isinstance(value, _NUMBERS)


def dtype_of(value: object) -> DType:
    if isinstance(value, (Array, np.generic, np.ndarray)) and not isinstance(value, (str, bytes)):
        return value.dtype
    return np.asarray(value).dtype if isinstance(value, _NUMBERS) else asarray(value).dtype


def result_type(*operands: object) -> DType:
    """Like np.result_type, for run-time values too."""
    probes = []
    for operand in map(decided, operands):
        if isinstance(operand, (np.dtype, type, str)):
            probes.append(operand)
        else:
            probes.append(dtype_of(operand).type(0).item() if is_python_scalar(operand) else dtype_of(operand))
    return np.result_type(*probes)


def to_ir(value: object, dtype: Any = None) -> Value:
    """The IR value of `np.asarray(value, dtype)`."""
    dtype = None if dtype is None else np.dtype(dtype)
    if dtype is not None and holds_str(dtype):
        return retyped(to_ir(value, STRING), STR)
    if isinstance(value, (Value, Array)) and dtype is not None and value.dtype == STRING != dtype:
        raise NotImplementedError("taking run-time text for a number here; use `float` or `int` on it")
    if isinstance(value, Value):
        return value if dtype is None else ops.cast(value, dtype)
    if isinstance(value, Choice):
        if dtype is None:
            return to_ir(value.decided())
        kind = Kind.TENSOR if dtype == STRING else None  # a real string would stay a variant of its own
        return to_ir(decided(branching.settle(lambda: wrap(to_ir(value.decided(), dtype), kind))))
    if isinstance(value, Array):
        if dtype is not None and dtype.kind in "iu" and value.kind is Kind.PYTHON:
            low, high = dtype_interval(dtype)
            fits = (value > low - 1) & (value < high + 1) if dtype != INT else value == value
            require(fits, f"Python number out of bounds for {dtype}", OverflowError)
        return to_ir(value.ir, dtype)
    if isinstance(value, Untyped):
        raise NeedsType(value.name)
    if isinstance(value, (bytes, str)) and dtype in (None, STRING):
        return ops.as_value(value.encode() if isinstance(value, str) else value, STRING)
    if isinstance(value, np.ndarray) and type(value) not in PLAIN_ARRAYS:  # a mask would be lost, or `*` misread
        raise NotImplementedError(f"a {type(value).__name__} beside a run-time value")
    if isinstance(value, (*_NUMBERS, np.ndarray, range)) or _is_plain(value):
        with np.errstate(all="ignore"):
            array = np.asarray(value, dtype)
        return ops.as_value(array, checked_dtype(array.dtype))
    if isinstance(value, Model) and hasattr(type(value), "__array__"):
        return to_ir(value.__array__(), dtype)  # type: ignore[attr-defined]
    if not lists.is_sequence(value):
        raise TypeError(f"{name_of_type(value)!r} is not a number or an array")
    dtype = dtype or common_dtype(value)
    return to_ir(value, STR) if holds_str(dtype) else _stacked(value, dtype)


def _is_plain(value: object) -> bool:
    return isinstance(value, (list, tuple)) and all(isinstance(item, _NUMBERS) or _is_plain(item) for item in value)


def _dtypes(value: object) -> Iterator[tuple[DType, Callable[[], Value] | None]]:
    """The dtype of each leaf, and for one that may be absent, a function that gives whether it is there."""
    if isinstance(value, Choice):
        for case in value.possible():
            if value.variants[case] is None:  # a placeholder in a list; converting it fails if it is still there
                continue
            for dtype, inner in _dtypes(value.variants[case]):
                yield dtype, lambda c=case, i=inner: ops.is_case(value.tag, c) & (i() if i else True)  # type: ignore[misc]
    elif lists.is_sequence(value) and not _is_plain(value):
        yield from lists.leaves_present(value, _dtypes)
    elif isinstance(value, str) or (isinstance(value, Array) and value.python_type is str):
        yield STR, None
    elif not (isinstance(value, (list, tuple)) and not value):
        yield to_ir(value).dtype if not isinstance(value, Array) else value.dtype, None


def common_dtype(sequence: object) -> DType:
    """The dtype of an array made from it. That can depend on which items turn out to be there."""
    leaves = list(_dtypes(sequence))
    distinct = {dtype for dtype, _ in leaves}
    if len(distinct) < 2:
        return distinct.pop() if distinct else np.dtype(float)
    chosen = {dtype for dtype, present in leaves if present is None}
    for dtype in sorted(distinct - chosen, key=lambda dtype: (dtype.kind in "fc", dtype.itemsize, dtype.kind))[::-1]:
        if not chosen or np.result_type(dtype, *chosen) != np.result_type(*chosen):
            flags = [present() for other, present in leaves if other == dtype and present]
            if decide(ops.reduce("any", ops.stack(flags))):
                chosen.add(dtype)
    return np.result_type(*(chosen or distinct))


def _stacked(sequence: object, dtype: DType) -> Value:
    items = lists.fixed_items(sequence)
    if items is None:
        buffer, lengths = lists.padded(sequence, lambda item: to_ir(item, dtype))
        return same_in_every_row(buffer, lengths)
    if not items:
        return ops.as_value(np.zeros(0, dtype))
    return ops.stack(alike([to_ir(item, dtype) for item in items]))


def same_in_every_row(buffer: Value, lengths: Sequence[Value | None], skip: int = -1) -> Value:
    """Check that a padded stack has no padding."""
    for axis, length in enumerate(lengths):
        if length is not None and axis != skip:
            size = ops.maximum(ops.reduce("max", length), 0)
            require(ops.equal(length, size), "all the arrays must have the same shape")
            buffer = ops.fit(buffer, ops.replaced(buffer.shape, axis + 1, size))
    return buffer


def alike(values: Sequence[Value], skip: int = -1) -> list[Value]:
    """Values checked, and then known, to have the same sizes along every axis but `skip`."""
    if len({value.ndim for value in values}) > 1:
        raise ValueError("all the arrays must have the same number of dimensions")
    shapes = zip(*(value.shape for value in values))
    common = [None if axis == skip else equal_size(*sizes) for axis, sizes in enumerate(shapes)]
    return [ops.with_shape(v, [own if size is None else size for own, size in zip(v.shape, common)]) for v in values]


def equal_size(*sizes: Size, message: str = "the arrays' sizes do not match") -> Size:
    """One of the sizes, a number if there is one, having checked that they are all equal."""
    chosen = next((size for size in sizes if isinstance(size, int)), sizes[0])
    for size in dict.fromkeys(sizes):
        require(ops.equal(size, chosen), message)
    return chosen


def conform(value: Value, shape: Sequence[Size]) -> Value:
    """Broadcast to exactly this shape, as an assignment does."""
    extra = value.ndim - len(shape)
    for have, want in zip(value.shape[::-1], [*shape[::-1], *[1] * extra]):
        if have != 1 and have != want:
            require(ops.equal(have, want) | ops.equal(have, 1), "could not broadcast the value to the target's shape")
    sizes = value.shape[max(extra, 0) :]
    proved = [want if ops.same_size(have, want) else have for have, want in zip(sizes[::-1], shape[::-1])]
    return ops.broadcast(ops.with_shape(ops.reshape(value, sizes), proved[::-1]), shape)


def asarray(value: object, dtype: object = None) -> Array:
    """Like np.asarray: an ndarray of the right dtype is returned as it is."""
    value = decided(value) if dtype is None else value
    dtype = None if dtype is None else checked_dtype(dtype)
    if isinstance(value, Array) and value.kind is Kind.ARRAY and (dtype is None or dtype == value.dtype):
        return value
    if dtype is None and isinstance(value, Array) and value.python_type is str:
        dtype = STR
    return fresh(to_ir(value, dtype), not isinstance(value, Array) or value.is_contiguous)


def as_index(value: object) -> Any:
    """Where only its number counts, `max(0, y)` needs no branch on whether it is Python's integer or NumPy's."""
    numbers = _numbers_of(value) if isinstance(value, Choice) else None
    return wrap(numbers[0], Kind.PYTHON) if numbers and all(own is numbers[0] for own in numbers) else value


def with_one_number(chosen: object, combine: Callable[[Value, Value], Value], operands: Sequence[object]) -> Any:
    """If `chosen` is one of some integers of several types: each variant holds their combination, for `as_index`."""
    if not isinstance(chosen, Choice) or not all(map(_is_integer, chosen.variants)):
        return chosen
    numbers = [found[0] for operand in operands if (found := _numbers_of(as_index(operand))) and len(found) == 1]
    if len(numbers) < len(operands):
        return chosen
    number, kinds = functools.reduce(combine, numbers), map(is_python_scalar, chosen.variants)
    typed = (ops.cast(number, dtype_of(variant)) for variant in chosen.variants)
    return Choice(chosen.tag, tuple(wrap(x, Kind.PYTHON if is_weak else None) for x, is_weak in zip(typed, kinds)))


def _numbers_of(value: object) -> list[Value] | None:
    variants = [value.variants[case] for case in value.possible()] if isinstance(value, Choice) else [value]
    return [to_ir(variant, INT) for variant in variants] if all(map(_is_integer, variants)) else None


def _is_integer(value: object) -> bool:
    return is_scalar(value) and dtype_of(value).kind in "iu" and np.can_cast(dtype_of(value), INT)


def to_size(value: object) -> Size:
    """An integer, as `operator.index` takes it, without asking for its value."""
    value = decided(as_index(value))
    if isinstance(value, Value):
        return as_size(value)
    if isinstance(value, Untyped):
        raise NeedsType(value.name)
    if not isinstance(value, Array):
        if not hasattr(value, "__index__"):
            raise TypeError(f"{name_of_type(value)!r} object cannot be interpreted as an integer")
        return operator.index(value)
    if value.ndim or value.dtype.kind not in ("biu" if value.kind is Kind.PYTHON else "iu"):
        raise TypeError(f"a {value.dtype} {value.kind.value} cannot be interpreted as an integer")
    return as_size(ops.cast(value.ir, INT))


def to_sizes(value: object) -> Shape:
    """An integer or a sequence of integers."""
    value = decided(as_index(value))
    is_one = not value.ndim if isinstance(value, (Array, np.ndarray)) else not lists.is_sequence(value)
    return (to_size(value),) if is_one else tuple(map(to_size, lists.items(value)))


def to_shape(value: object) -> Shape:
    sizes = to_sizes(value)
    for size in sizes:
        require(ops.greater_equal(size, 0), "negative dimensions are not allowed")
    return tuple(as_size(ops.maximum(size, 0)) for size in sizes)


def truth(value: Array) -> Value:
    """A bool scalar: what `if value:` tests."""
    if value.dtype == STRING:
        return ops.not_equal(value.ir, b"")
    if value.ndim:
        require(ops.equal(ops.product(value.dims), 1), "the truth value of an array with several elements is ambiguous")
    return ops.reduce("any", ops.cast(value.ir, BOOL))


def joined(arrays: object, axis: int, prepare: Callable[[Any], Any] = lambda item: item, dtype: object = None) -> Value:
    """np.concatenate of `prepare(item)` for each item, also of a list whose length is only known at run time."""
    items = lists.fixed_items(arrays)
    if dtype is None and not isinstance(arrays, Array):  # each item is an array by itself, so `[]` is float64
        dtypes = list(map(dtype_of, map(decided, items))) if items else [common_dtype(arrays)]
        dtype = STR if any(map(holds_str, dtypes)) else np.result_type(*dtypes)
    if items is not None:
        parts = [to_ir(prepare(item), dtype) for item in items]
        if not parts or not parts[0].ndim:
            raise ValueError("need at least one array, of one dimension or more, to concatenate")
        axis = np.lib.array_utils.normalize_axis_index(axis, parts[0].ndim)
        return ops.concat(alike(parts, axis), axis)
    buffer, lengths = lists.padded(arrays, lambda item: to_ir(prepare(item), dtype))
    axis = np.lib.array_utils.normalize_axis_index(axis, buffer.ndim - 1)
    require(ops.greater(buffer.shape[0], 0), "need at least one array to concatenate")
    buffer = ops.move_axis(same_in_every_row(buffer, lengths, axis), 0, axis)
    count, width = buffer.shape[axis : axis + 2]
    total = ops.product([count, width])
    flat = ops.reshape(buffer, (*buffer.shape[:axis], total, *buffer.shape[axis + 2 :]))
    if (length := lengths[axis]) is None:
        return flat
    inside = ops.iota(width) < ops.reshape(length, (count, 1))
    return ops.take(flat, ops.nonzero(ops.reshape(inside, [total])), axis=axis)
