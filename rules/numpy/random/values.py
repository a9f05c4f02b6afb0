"""The few steps that differ between compiling a random rule and running it under real NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import (
    FLOAT,
    Array,
    Kind,
    asarray,
    conform,
    decided,
    is_compiling,
    lists,
    ops,
    python_int,
    to_ir,
    to_shape,
    to_size,
    wrap,
)

Shape = tuple[Any, ...]  # of Python ints, constant or not
_LONGEST_UNROLLED = 8


def numbers(value: Any, dtype: Any = None) -> Any:
    """A NumPy scalar, or an array."""
    return wrap(to_ir(value, dtype)) if is_compiling() else numpy.asarray(value, dtype)[()]


def floats(*values: object) -> list[Any]:
    return [numbers(value, FLOAT) for value in values]


def python_scalar(value: object) -> Any:
    return wrap(to_ir(value), Kind.PYTHON) if is_compiling() else numpy.asarray(value).item()


def as_array(value: object) -> Any:
    return asarray(value) if is_compiling() else numpy.asarray(value)


def is_constant(value: object) -> bool:
    return not isinstance(value, Array) or value.ir.const is not None


def shape_for(size: Any, *parameters: Any) -> Shape:
    """The shape of a draw: `size`, which the parameters must fit, or else theirs."""
    if not is_compiling():
        return numpy.broadcast_shapes(*map(numpy.shape, parameters)) if size is None else numpy.broadcast_shapes(size)
    values = list(map(to_ir, parameters))
    if size is None:
        return tuple(map(python_int, ops.broadcast_shapes((), *(value.shape for value in values))))
    shape = to_shape(size)
    for value in values:
        if value.ndim > len(shape):
            raise ValueError("the parameters cannot be broadcast to `size`")
        conform(value, shape)
    return tuple(map(python_int, shape))


def finished(value: Any, size: Any) -> Any:
    """As NumPy returns a draw: a Python scalar, unless a size or an array was given."""
    return python_scalar(value) if size is None and not value.ndim else as_array(value)


def scaled(value: Any, scale: Any, shift: Any = 0) -> Any:
    """`shift + scale * value`, without the steps that change nothing."""
    value = value if not isinstance(scale, (Array, numpy.ndarray)) and scale == 1 else scale * value
    return value if not isinstance(shift, (Array, numpy.ndarray)) and shift == 0 else shift + value


def length(sequence: object) -> Any:
    sequence = decided(sequence)
    if isinstance(sequence, Array):
        return sequence.shape[0] if sequence.ndim else len(sequence)
    return python_int(lists.length(sequence)) if is_compiling() and lists.is_sequence(sequence) else len(sequence)


def item_at(sequence: object, position: object) -> Any:
    sequence = decided(sequence)
    if not is_compiling() or isinstance(sequence, Array):
        return sequence[position]
    return lists.item(sequence if lists.is_sequence(sequence) else tuple(sequence), to_size(position))


def listed(count: Any, item: Callable[[Any], Any]) -> Any:
    """`[item(k) for k in range(count)]`."""
    if not is_compiling() or (isinstance(count, int) and count <= _LONGEST_UNROLLED):
        return [item(k) for k in range(count)]
    return lists.tabulated(to_size(count), lambda k: item(python_int(k)))


def items_at(sequence: Any, positions: Any) -> Any:
    return listed(positions.shape[0], lambda k: item_at(sequence, positions[k]))


def reorder(sequence: object, order: object) -> None:
    """Permute a list in place."""
    sequence = decided(sequence)
    if not is_compiling():
        sequence[:] = items_at(sequence, order)
    elif isinstance(sequence, lists.List):
        sequence.replace(lists.entries_of(items_at(sequence, order)))
    else:
        raise TypeError("only a list or an array can be shuffled")
