"""Convolution along a vector."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy

from np2tf.ruleapi import (
    INT,
    Array,
    Static,
    asarray,
    np,
    operations,
    ops,
    require,
    rule,
    to_ir,
    wrap,
)
from np2tf.ruleapi.toolkit import (
    PaddingKernel,
    constant_of,
    inexact_dtype,
    larger_size,
    pad_along,
    reshape_to,
    run_kernel,
    slice_along,
    smaller_size,
)
from np2tf_rules.numpy import sliding_kernels

_CORRELATE = PaddingKernel("{_correlate}({0}, {1}, {2}, {shape})", (sliding_kernels._correlate,), lanes=2)
_MOST_UNROLLED_TAPS, _MOST_FUSED_TAPS = 5, 17
_MODES = {0: "valid", 1: "same", 2: "full"}


def is_box(weights: Array) -> bool:
    fixed = constant_of(wrap(ops.unbroadcast(weights.ir)))
    is_even = (
        fixed is not None and isinstance(weights.size, int) and weights.size > 1 and (fixed == fixed.flat[0]).all()
    )
    return bool(is_even and 0 < abs(fixed.flat[0]) < numpy.inf)


def box_sums(x: Array, taps: int, size: Any, axis: int) -> Any:
    """The sums of the first `size` windows, from those of 1, 2, 4 and so on. A running sum would lose digits."""
    parts, done = [], 0
    for width in (1 << bit for bit in range(taps.bit_length())):
        if taps & width:
            parts.append(slice_along(x, done, size, axis))
            done += width
        if 2 * width <= taps:
            count = larger_size(x.shape[axis] - width, 0)
            x = slice_along(x, 0, count, axis) + slice_along(x, width, count, axis)
    return functools.reduce(operator.add, parts)


def slide(x: Array, weights: Array, before: Any = 0, after: Any = 0) -> Array:
    """Sums of products of a vector with each window of x's last axis, which has that many zeros added at its ends."""
    taps, length = weights.shape[0], x.shape[-1]
    size = larger_size(length + before + after - taps + 1, 0)
    dtype = inexact_dtype(x.dtype) if x.dtype.kind in "fc" else INT
    x, weights = pad_along(asarray(x, dtype), before, after), asarray(weights, dtype)
    fixed = constant_of(weights)
    is_finite = fixed is not None and numpy.isfinite(fixed).all()
    if is_finite and 0 < taps <= _MOST_UNROLLED_TAPS:
        return asarray(functools.reduce(operator.add, (slice_along(x, k, size) * fixed[k] for k in range(taps))))
    if is_box(weights) and isinstance(size, int) and size:
        return asarray(box_sums(x, taps, size, -1) * weights[0])
    if is_finite and 0 < taps <= _MOST_FUSED_TAPS and dtype.kind == "f":
        return asarray(wrap(operations.correlate(x.ir, weights.ir, x.ndim - 1)))
    lanes = math.prod(x.shape[:-1])
    inputs = [reshape_to(x, lanes, x.shape[-1]), weights, [before, before + length, taps]]
    return asarray(reshape_to(run_kernel(_CORRELATE, inputs, dtype, [lanes, size]), *x.shape[:-1], size))


def _convolved(a: Array, v: Array, mode: Any, late: Any) -> Any:
    """`late` is 1 where an even window's centre is the later of its two middle elements."""
    if a.ndim > 1 or v.ndim > 1:
        raise ValueError("object too deep for desired array")
    a, v, dtype = reshape_to(a, a.size), reshape_to(v, v.size), numpy.result_type(a.dtype, v.dtype)
    require((a.size > 0) & (v.size > 0), "the arrays to convolve cannot be empty")
    lengths = [to_ir(size).interval[1] for size in (a.size, v.size)]  # the most that each can be
    if lengths[0] < lengths[1]:
        a, v = v, a
    short, mode = smaller_size(a.size, v.size), _MODES.get(mode, mode)
    if mode not in _MODES.values():
        raise ValueError("mode must be one of 'valid', 'same', or 'full'")
    skipped = {"full": 0, "same": (short - 1 + late) // 2, "valid": short - 1}[mode]
    dropped = short - 1 - skipped if mode == "same" else skipped
    result = slide(asarray(a, dtype), asarray(v, dtype)[::-1], v.size - 1 - skipped, v.size - 1 - dropped)
    return asarray(result, dtype)


@rule(
    numpy.convolve,
    uses=["np.convolve(d1, d1_)", "np.convolve(f1, np.ones(8) / 8, 'same')", "np.convolve(i1, i1_, mode='valid')"],
)
def convolve(a: Array, v: Array, mode: Static = "full") -> object:
    return _convolved(a, v, mode, 0)


@rule(
    numpy.correlate, uses=["np.correlate(d1, d1_, 'same')", "np.correlate(c1, c1b, 'full')", "np.correlate(d1, [1, 2])"]
)
def correlate(a: Array, v: Array, mode: Static = "valid") -> object:
    if not a.ndim or not v.ndim:
        raise ValueError("object of too small depth for desired array")
    return _convolved(a, (np.conj(v) if v.dtype.kind == "c" else v)[::-1], mode, (v.size > a.size) * 1)
