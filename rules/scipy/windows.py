"""Extending an array past its ends, and sliding windows over it."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, INT, Array, asarray, cond, np, operations, scan, to_ir, wrap
from np2tf.ruleapi.toolkit import (
    PaddingKernel,
    apply_along,
    broadcast_sizes,
    constant_of,
    index_range,
    larger_size,
    move_axis,
    pad_along,
    reshape_to,
    run_kernel,
    slice_along,
    take_along,
)
from np2tf_rules.numpy.sliding import box_sums, is_box, slide
from np2tf_rules.scipy import window_kernels
from np2tf_rules.scipy.sliding_ranks import sliding_rank

_FILTER_AXIS = PaddingKernel("{_filter_axis}({0}, {1}, {2}, {3}, {shape})", (window_kernels._filter_axis,), lanes=3)
_LONGEST_MATRIX = 256  # a longer axis is filtered faster in blocks
_MOST_UNROLLED_TERMS = 27
_MOST_FUSED_TAPS = 19  # a longer filter is faster as a matrix product, and so is one on a small array
_MOST_COMPARED = 32  # elements of a window that are ranked by comparing them
LARGE_ARRAY = 40_000  # elements, from which a filter gets forms of its own
_FEW_CHANNELS = 4
_FILTER_MODES = {"grid-mirror": "reflect", "grid-wrap": "wrap", "grid-constant": "constant"}


def inside_index(index: Any, size: Any, mode: str) -> Any:
    """The position whose element an extended axis repeats at `index`. Modes that repeat none give the nearest."""
    if mode == "wrap":
        return index % larger_size(size, 1)
    if mode in ("reflect", "mirror"):
        period = larger_size(2 * size - 2 * (mode == "mirror"), 1)
        index = np.minimum(index % period, period - (mode == "reflect") - index % period)
    elif mode not in ("nearest", "constant"):
        raise RuntimeError("boundary mode not supported")
    return np.clip(index, 0, larger_size(size - 1, 0))


def extended(x: Array, axis: int, before: Any, after: Any, mode: str, fill: Any = 0) -> Array:
    mode, size = _FILTER_MODES.get(mode, mode), x.shape[axis]
    if isinstance(before + after, int) and before == after == 0:
        return x
    if mode == "constant":
        return pad_along(x, before, after, axis, fill)
    source = pad_along(x, 0, larger_size(1 - size, 0), axis)  # so that an empty array can be read
    return asarray(take_along(source, inside_index(index_range(size + before + after) - before, size, mode), axis))


def folded(count: Any, initial: Any, step: Callable[[Any, Any], Any]) -> Any:
    """`for k in range(count): total = step(total, k)`, unrolled if it is short."""
    if isinstance(count, int) and count <= _MOST_UNROLLED_TERMS:
        return functools.reduce(step, range(count), initial)
    return scan(count, [initial], lambda k, total: ([step(total, k)], 0))[0][0]


def _by_taps(x: Array, weights: Array, axis: int, before: Any, mode: str, fill: Any, mirrored: bool) -> Array | None:
    """A short filter on a large array, in the widest window that it can have."""
    back, ahead = (
        int(min(to_ir(reach).interval[1], _MOST_FUSED_TAPS)) for reach in (before, weights.size - 1 - before)
    )
    back, ahead = [min(back, ahead)] * 2 if mirrored else (back, ahead)
    if not isinstance(x.size, int) or x.size < LARGE_ARRAY or back + ahead >= _MOST_FUSED_TAPS or min(back, ahead) < 0:
        return None
    index = index_range(back + ahead + 1) - back + before
    counts = (index >= 0) & (index < weights.size)
    padded = np.where(counts, take_along(weights, np.clip(index, 0, weights.size - 1)), 0)
    longer = extended(x, axis, back, ahead, mode, fill)
    return asarray(wrap(operations.correlate(longer.ir, to_ir(padded, x.dtype), axis, to_ir(counts), mirrored)))


def filtered(
    x: Array, weights: Array, axis: int, before: Any, mode: str, fill: Any = 0, mirrored: bool = False
) -> Array:
    """Correlate one axis of a float array, keeping its size. The window starts `before` elements back.

    `mirrored` says that it is centred, and the same on both sides.
    """
    mode, size, taps = _FILTER_MODES.get(mode, mode), x.shape[axis], weights.size
    weights, axis, fixed = asarray(weights, x.dtype), axis % x.ndim, constant_of(weights)
    if (result := _by_taps(x, weights, axis, before, mode, fill, mirrored)) is not None:
        return result
    if is_box(weights) and isinstance(size, int) and size > _LONGEST_MATRIX:
        return asarray(
            box_sums(extended(x, axis, before, taps - 1 - before, mode, fill), taps, size, axis) * weights[0]
        )
    outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
    is_short = fixed is not None and taps <= 5
    is_shared = fixed is not None or (
        isinstance(outer * inner, int) and isinstance(size, int) and outer * inner >= size
    )
    fills = mode == "constant" and not numpy.array_equal(constant_of(fill), 0)
    if isinstance(size, int) and 0 < size <= _LONGEST_MATRIX and is_shared and not (is_short or fills):
        index = index_range(size + taps - 1) - before
        sources = inside_index(index, size, mode)
        sources = np.where(sources == index, index, size) if mode == "constant" else sources
        inputs = [reshape_to(x, outer, size, inner), weights, sources, taps]
        return asarray(reshape_to(run_kernel(_FILTER_AXIS, inputs, x.dtype, [outer, size, inner]), *x.shape))
    longer = extended(x, axis, before, taps - 1 - before, mode, fill)
    if is_short:
        return asarray(
            functools.reduce(operator.add, (slice_along(longer, k, size, axis) * weights[k] for k in range(taps)))
        )
    return slice_along(apply_along(lambda lanes: slide(lanes, weights), longer, axis), 0, size, axis)


def filtered_in_order(x: Array, weights: Array, axis: int, before: object, mode: str, fill: object, parity: int) -> Any:
    """Like `filtered`, adding in SciPy's order: the last bit decides what a flat region is truncated to.

    `parity` is 1 or -1 if the weights are symmetric or antisymmetric about their middle one, else 0.
    """
    taps, size = weights.size, x.shape[axis]
    narrow = x.dtype if mode not in ("constant", "grid-constant") or numpy.array_equal(constant_of(fill), 0) else FLOAT
    longer = extended(asarray(x, narrow), axis, before, taps - 1 - before, mode, fill)

    def window(k: Any) -> Array:
        return asarray(slice_along(longer, k, size, axis), FLOAT)

    def pair(k: object) -> Any:
        return window(k) + window(taps - 1 - k) if parity > 0 else window(k) - window(taps - 1 - k)

    first = taps // 2 if parity else taps - 1
    start = window(first) * take_along(weights, first)
    return folded(first, start, lambda total, k: total + (pair(k) if parity else window(k)) * take_along(weights, k))


def _window(longer: Array, at: Sequence[Any], shape: Sequence[Any]) -> Array:
    for axis, (start, size) in enumerate(zip(at, shape)):
        longer = slice_along(longer, start, size, axis)
    return longer


def _place(flat: Any, shape: Sequence[Any]) -> list[Any]:
    return [
        flat // larger_size(math.prod(shape[axis + 1 :]), 1) % larger_size(size, 1) for axis, size in enumerate(shape)
    ]


def correlated(longer: Array, weights: Array, in_order: bool = False, skips_zeros: bool = False) -> Any:
    """Sums of products with each window that fits. The arrays have one dtype and one rank."""
    shape = [larger_size(size - taps + 1, 0) for size, taps in zip(longer.shape, weights.shape)]
    fixed, nothing = constant_of(weights), broadcast_sizes(longer.dtype.type(0), *shape)
    counted = None if fixed is None else np.flatnonzero(fixed) if skips_zeros else index_range(fixed.size)
    count = weights.size if counted is None else counted.size

    def add_tap(total: object, k: object) -> Any:
        flat = k if counted is None else take_along(counted, k)
        weight = take_along(reshape_to(weights, weights.size), flat)
        product = _window(longer, _place(flat, weights.shape), shape) * weight
        return total + (np.where(weight != 0, product, 0) if skips_zeros and counted is None else product)

    def by_rows() -> Array:
        axis = max(own for own, size in enumerate(weights.dims) if size != 1 or not own)
        source, rows = move_axis(longer, axis, -1), move_axis(weights, axis, -1)
        outer = [*shape[:axis], *shape[axis + 1 :]]
        table = reshape_to(rows, math.prod(rows.shape[:-1]), rows.shape[-1])

        def row_sums(k: object) -> Array:
            return slide(_window(source, _place(k, rows.shape[:-1]), outer), take_along(table, k, 0))

        total = row_sums(0)
        if table.dims[0] != 1:
            total = scan(table.shape[0] - 1, [total], lambda k, so_far: ([so_far + row_sums(k + 1)], 0))[0][0]
        return asarray(move_axis(total, -1, axis), longer.dtype)

    if in_order or (isinstance(count, int) and count <= _MOST_UNROLLED_TERMS and weights.ndim > 1):
        return folded(count, nothing, add_tap)
    if skips_zeros and (fixed is None or not fixed.all()):  # a zero weight must not pick up NaN
        return cond(np.isfinite(np.sum(longer)), by_rows, lambda: folded(count, nothing, add_tap))
    return by_rows()


def ranked(longer: Array, footprint: Any, rank: int) -> Array:
    """The element of this rank in each window that fits. The footprint is a constant."""
    shape = [larger_size(size - taps + 1, 0) for size, taps in zip(longer.shape, footprint.shape)]
    channels, axis = longer.shape[-1], int(numpy.argmax(footprint.shape))
    is_line = footprint.all() and footprint.size == footprint.shape[axis]
    if is_line and footprint.size > _MOST_COMPARED and 0 < rank < footprint.size - 1:
        lanes = move_axis(longer, axis, -1)
        found = sliding_rank(reshape_to(lanes, math.prod(lanes.shape[:-1]), lanes.shape[-1]), footprint.size, rank)
        return move_axis(reshape_to(found, *lanes.shape[:-1], shape[axis]), -1, axis)
    if longer.ndim > 1 and footprint.shape[-1] == 1 and isinstance(channels, int) and 0 < channels <= _FEW_CHANNELS:
        spaced = numpy.zeros((*footprint.shape[:-2], (footprint.shape[-2] - 1) * channels + 1), bool)
        spaced[..., ::channels] = footprint[..., 0]  # with the channels folded into the rows, the inner loop is long
        rows = reshape_to(longer, *longer.shape[:-2], longer.shape[-2] * channels)
        return asarray(reshape_to(ranked(rows, spaced, rank), *shape))
    text = str(footprint.shape) if footprint.all() else str(footprint.astype(INT).tolist())
    kernel = PaddingKernel(
        f"{{_ranked}}({{_shifted}}({{0}}, {text}, {{shape}}), {rank})",
        (window_kernels._ranked, window_kernels._shifted),
        fusable=bool(footprint.sum() <= _MOST_COMPARED),
        cost=int(footprint.sum()),
    )
    values = asarray(longer, numpy.uint8 if longer.dtype.kind == "b" else None)
    return asarray(run_kernel(kernel, [values], values.dtype, shape), longer.dtype)
