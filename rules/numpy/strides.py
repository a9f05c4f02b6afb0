"""Strides, and the overlapping windows that they make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib import stride_tricks
from numpy.lib.array_utils import normalize_axis_tuple

from np2tf.ruleapi import (
    INT,
    Array,
    Size,
    Static,
    Value,
    ops,
    python_int,
    require,
    rule,
    to_shape,
    to_size,
    to_sizes,
    views,
)
from np2tf_rules.numpy.arranging import flat, not_negative

_C_ORDER = "only for an array that is known to be in C order, or slices of one"


def _refuse_write(base: Value, new: Value) -> Value:
    raise NotImplementedError("writing through windows that may overlap")


@rule(
    stride_tricks.sliding_window_view,
    uses=[
        "np.lib.stride_tricks.sliding_window_view(a2, (2, j0))",
        "np.lib.stride_tricks.sliding_window_view(a3, 2, axis=1)[:, ::2]",
    ],
    limits="the windows cannot be written to",
    view=True,
)
def sliding_window_view(
    x: Array, window_shape: object, axis: Static = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    widths, sizes = to_shape(window_shape), list(x.dims)
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    if len(widths) != len(axes):
        raise ValueError("there must be one window size for each axis")
    gathers = []
    for position, width in zip(axes, widths):
        require(ops.less_equal(width, sizes[position]), "window shape cannot be larger than input array shape")
        sizes[position] = not_negative(sizes[position] - width + 1)
        gathers.append((position, ops.window_places(sizes[position], width)))

    def read(base: Value) -> Value:
        for position, index in gathers:
            base = ops.move_axis(ops.take(base, index, axis=position), position + 1, base.ndim)
        return base

    return x.viewed(views.Mapped(read, _refuse_write if writeable else None))


def _layout(x: Array) -> tuple[Array, Size, list[Size]]:
    """The array in C order that `x` is cut from; and where `x` starts in it and its strides, in elements."""
    kept = len(x.steps)
    while kept and isinstance(x.steps[kept - 1], views.Window):
        kept -= 1
    whole = x.before(kept) if x.cell and x.before(kept).is_contiguous else x
    if not whole.is_contiguous:
        raise NotImplementedError("the layout in memory is not known here; use np.ascontiguousarray first")
    start: Size = 0
    steps = [ops.product(whole.dims[axis + 1 :]) for axis in range(whole.ndim)]
    for window in (step for step in x.steps[len(whole.steps) :] if isinstance(step, views.Window)):
        pairs = list(zip(window.items, steps))
        firsts = [(item.index if isinstance(item, views.Pick) else item.start) * step for item, step in pairs if item]
        start = to_size(start + sum(firsts))
        steps = [step * item.step if item else step for item, step in pairs if not isinstance(item, views.Pick)]
    return whole, start, steps


@rule(
    numpy.ndarray.strides,
    uses=["np.ones((j0 + 2, 3), np.int16).strides", "np.ones((j0 + 4, 5, 3))[::2, 1].strides"],
    limits=f"{_C_ORDER}; the stride of an axis with under two elements, which is arbitrary, may differ",
    view=True,
)
def strides(self: Array) -> Any:
    return tuple(python_int(to_size(step * self.dtype.itemsize)) for step in _layout(self)[2])


@rule(
    stride_tricks.as_strided,
    uses=[
        "np.lib.stride_tricks.as_strided(a1, (max(a1.size - 1, 0) // 2, 3), (2 * a1.itemsize, a1.itemsize))",
        "np.lib.stride_tricks.as_strided(np.pad(k1, 3)[3::2], (2, 2), (-8, 16))",
    ],
    limits=f"{_C_ORDER}, with strides of whole elements that stay inside it; the result cannot be written to",
    view=True,
)
def as_strided(
    x: Array, shape: object = None, strides: object = None, subok: bool = False, writeable: bool = True
) -> Array:
    whole, start, _ = _layout(x)
    sizes = x.dims if shape is None else to_shape(shape)
    if strides is None and shape is not None:
        steps: Sequence[Size] = [ops.product([*sizes[axis + 1 :], x.dtype.itemsize]) for axis in range(len(sizes))]
    else:
        steps = to_sizes(x.strides if strides is None else strides)
    index = first = last = ops.as_value(start)
    for axis, (size, stride) in enumerate(zip(sizes, steps, strict=True)):
        require(ops.equal(stride % x.dtype.itemsize, 0), "as_strided: a stride is not a whole number of elements")
        step = ops.cast(stride // x.dtype.itemsize, INT)
        index += ops.along(ops.iota(size), axis, len(sizes)) * step
        first, last = first + ops.minimum((size - 1) * step, 0), last + ops.maximum((size - 1) * step, 0)
    inside = (first >= 0) & (last < ops.product(whole.dims))
    require(inside | ops.equal(ops.product(sizes), 0), "as_strided: the strides reach outside the array")
    return whole.viewed(views.Mapped(lambda base: ops.take(flat(base), index), _refuse_write if writeable else None))
