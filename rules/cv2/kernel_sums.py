"""Sums of products with a kernel of two axes, from an image that already has its border."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from np2tf.ruleapi import INT, Array, Value, asarray, cond, np, operations, ops, python_int, to_ir, to_size, wrap
from np2tf.ruleapi.toolkit import (
    constant_of,
    index_range,
    larger_size,
    over_windows,
    reshape_to,
    slice_along,
    take_along,
)
from np2tf_rules.cv2.interpolation import weighted_sum
from np2tf_rules.scipy.signal_convolution import fftconvolve
from np2tf_rules.scipy.windows import LARGE_ARRAY, correlated

MOST_UNROLLED_TAPS = 81
FEWEST_TRANSFORMED_TAPS = 130  # from here OpenCV too filters by Fourier transform, and so has its rounding
_MOST_LISTED_TAPS = 289  # one after another, they still take no longer than a transform
_TAPS_AT_ONCE = 8
_WORTH_A_LINE = 2.5  # weights in all, over those of a row and a column
_RUNS, _REACHES = operations.Ladder(1 << 18, 2, 1 << 20), operations.Ladder(1 << 16, 1, 1 << 16)  # in uneven images


def is_small(kernel: Array) -> bool:
    taps = kernel.size if (fixed := constant_of(kernel)) is None else int(numpy.count_nonzero(fixed))
    return isinstance(taps, int) and taps <= MOST_UNROLLED_TAPS


def kernel_sums(longer: Array, kernel: Array, like: Array) -> Any:
    """In the kernel's dtype. `like` is the image without its border."""
    (height, width, _), (rows, columns), may_be_nan = like.shape, kernel.shape, like.dtype.kind == "f"
    if is_small(kernel):
        return over_windows(lambda x: _with_few_weights(asarray(x, kernel.dtype), kernel, like), longer, height, width)
    longer = asarray(longer, kernel.dtype)

    def by_transform() -> Any:
        sums = fftconvolve(np.moveaxis(longer, 2, 0), kernel[None, ::-1, ::-1], "full", (1, 2))
        return np.moveaxis(slice_along(slice_along(sums, rows - 1, height, 1), columns - 1, width, 2), 0, 2)

    def directly() -> Any:
        if is_drawn:
            return _listed(longer, kernel, height, width, may_be_nan)
        return reshape_to(correlated(longer, kernel[..., None]), *like.shape)

    is_drawn = constant_of(kernel) is None
    if is_drawn and isinstance(kernel.size, int) and kernel.size <= _MOST_LISTED_TAPS:
        return directly()
    is_large = np.count_nonzero(kernel) > _MOST_LISTED_TAPS if is_drawn else kernel.size >= FEWEST_TRANSFORMED_TAPS
    is_finite = np.isfinite((np.sum(longer) if may_be_nan else 1) * np.sum(np.abs(kernel)))
    return cond(is_large & is_finite, by_transform, directly)


def _with_few_weights(longer: Array, kernel: Array, like: Array) -> Any:
    """A motion blur's are often all in the middle row or column, which only run time can tell if they are drawn."""
    fixed = constant_of(kernel)
    counted = numpy.ones(kernel.shape, bool) if fixed is None or not fixed.any() else fixed != 0
    is_large = not isinstance(like.size, int) or like.size >= LARGE_ARRAY
    if fixed is not None or not is_large or counted.size < _WORTH_A_LINE * sum(counted.shape):
        return _unrolled(longer, kernel, like, counted)

    def along(axis: int, otherwise: Callable[[], Any]) -> Any:
        line = numpy.indices(counted.shape)[axis] == counted.shape[axis] // 2
        return cond(np.all(line | (kernel == 0)), lambda: _unrolled(longer, kernel, like, line), otherwise)

    return along(0, lambda: along(1, lambda: _unrolled(longer, kernel, like, counted)))


def _unrolled(longer: Array, kernel: Array, like: Array, counted: Any) -> Any:
    """Of the weights that are `counted`. Channels are folded into the rows, so that the inner loop is long."""
    height, width = (larger_size(size - taps + 1, 0) for size, taps in zip(longer.shape, kernel.shape))
    channels = longer.shape[2]
    rows = reshape_to(longer, longer.shape[0], longer.shape[1] * channels)

    def term(row: int, column: int) -> Any:
        window = slice_along(slice_along(rows, row, height, 0), column * channels, width * channels, 1)
        if constant_of(kernel) is None and like.dtype.kind == "f":  # a weight that is only padding must not pick up NaN
            window = np.where(kernel[row, column] == 0, 0, window)
        return window, kernel[row, column]

    places = numpy.argwhere(counted)
    return reshape_to(weighted_sum(term(*place) for place in places.tolist()), height, width, channels)


def _listed(longer: Array, kernel: Array, height: Any, width: Any, may_be_nan: bool) -> Any:
    """Only the weights that are not 0, a few at a time: a motion blur has few. Each reads one run of the flat image."""
    (_, length, channels), (rows, columns) = longer.shape, kernel.shape
    size, weights = height * length * channels, reshape_to(kernel, kernel.size)
    room = _room(size, _RUNS)
    flat = wrap(operations.flat_with_room(longer.ir, to_size(room + _room(rows * length * channels, _REACHES))))
    seen, count, last = np.cumsum(weights != 0), np.count_nonzero(weights), kernel.size - 1

    def add_some(number: Value, so_far: list[Value]) -> tuple[list[Value], list[Value]]:
        ranks = wrap(number) * _TAPS_AT_ONCE + index_range(_TAPS_AT_ONCE)
        places = np.minimum(np.sum(seen <= ranks[:, None], 1, INT), last)
        starts = (places // columns * length + places % columns) * channels
        own, terms = np.where(ranks < count, take_along(weights, places), 0), []
        for k in range(_TAPS_AT_ONCE):
            run = slice_along(flat, starts[k], room)
            terms.append((np.where(own[k] == 0, 0, run) if may_be_nan else run, own[k]))
        return [so_far[0] + weighted_sum(terms).ir], []

    # Not the rules' own `scan`, which would work out all the starts first, in arrays of a size that XLA cannot take.
    trips = to_size((count + (_TAPS_AT_ONCE - 1)) // _TAPS_AT_ONCE)
    (total,), _ = ops.scan(trips, [to_ir(np.zeros(room, kernel.dtype))], add_some)
    return slice_along(reshape_to(slice_along(wrap(total), 0, size), height, length, channels), 0, width, 1)


def _room(size: Any, ladder: operations.Ladder) -> Any:
    return size if isinstance(size, int) else python_int(operations.capacity(to_size(size), ladder))
