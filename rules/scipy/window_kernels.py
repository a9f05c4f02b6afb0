"""TensorFlow code for filters that slide a window over an array, copied into generated files."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.tracing import _precomputed
from np2tf_rules.numpy.sliding_kernels import _fit_last, _sum_of


def _band_matrix(weights: Any, sources: Any, size: int) -> Any:
    """Row i has the weights from place i of an extended axis, each moved to the element that its place repeats."""
    length = size + tf.shape(weights, tf.int64)[-1] - 1
    sources, lead = _fit_last(sources, length), tf.unstack(tf.shape(weights, tf.int64))[:-1]
    # Read in rows that are one shorter, each repeat starts one place later.
    repeats = tf.tile(_fit_last(weights, length + 1), [1] * len(lead) + [size])
    band = tf.reshape(repeats[..., : size * length], [*lead, size, length])
    if lead or sources.shape.rank > 1:
        return band @ tf.one_hot(sources, size, dtype=weights.dtype)
    return tf.transpose(tf.math.unsorted_segment_sum(tf.transpose(band), sources, size + 1)[:size])


def _filter_axis(x: Any, weights: Any, sources: Any, taps: Any, shape: Any) -> Any:
    """Filter the middle axis of x [..., outer, n, inner] by one matrix. Its extension reads `sources`; n gives 0."""
    size, width = x.shape[-2], tf.shape(weights, tf.int64)[-1]

    def by_matrix() -> Any:
        fixed = [tf.get_static_value(part) for part in (weights, sources)]
        if any(part is None for part in fixed):
            matrix = _band_matrix(weights, sources, size)
        else:  # it is too large for the optimiser to fold
            matrix = _precomputed(lambda: _band_matrix(tf.constant(fixed[0]), tf.constant(fixed[1]), size))
        if x.shape[-1] == 1:
            return tf.matmul(x[..., 0], matrix, transpose_b=True)[..., None]
        if x.shape[-1] is not None and x.shape[-1] < 16:  # too narrow for a product of its own
            return tf.einsum("...in,...onc->...oic", matrix, x)
        return matrix[..., None, :, :] @ x

    def by_taps() -> Any:  # a matrix product would spread NaN further than the weights reach
        extended = tf.pad(x, [[0, 0]] * (x.shape.rank - 2) + [[0, 1], [0, 0]])
        lead = x.shape.rank - 3
        extended = tf.broadcast_to(extended, [*shape[:-2], size + 1, shape[-1]])
        rows = tf.broadcast_to(_fit_last(sources, size + width - 1), [*shape[:lead], size + width - 1])
        extended = tf.gather(extended, rows, axis=lead + 1, batch_dims=lead)

        def term(k: Any) -> Any:
            product = extended[..., k : k + size, :] * weights[..., k, None, None, None]
            return tf.where(k < taps[..., None, None, None], product, tf.zeros([], x.dtype))

        return _sum_of(term, width)

    return tf.reshape(tf.cond(tf.math.is_finite(tf.reduce_sum(x)), by_matrix, by_taps), shape)


def _shifted(x: Any, footprint: Any, shape: Any) -> Any:
    """For each element of the footprint (a mask, or a box's shape), the part of the padded array that it visits."""
    footprint = np.ones(footprint) if isinstance(footprint, tuple) else np.array(footprint)
    extents = footprint.shape
    sizes = shape[len(shape) - len(extents) :]
    if x.shape[-len(extents) :].as_list() != [n + k - 1 if isinstance(n, int) else 0 for n, k in zip(sizes, extents)]:
        needed = tf.cast(tf.stack(sizes), tf.int64) + extents - 1
        missing = tf.unstack(tf.maximum(needed - tf.shape(x, tf.int64)[-len(extents) :], 0))
        x = tf.pad(x, [[0, 0]] * (len(shape) - len(extents)) + [[0, count] for count in missing])
    return [x[(..., *(slice(k, k + n) for k, n in zip(at, sizes)))] for at in np.argwhere(footprint).tolist()]


def _ranked(values: Any, rank: int) -> Any:
    """Element by element, the one of the arrays that would be at this position if they were sorted."""
    count = len(values)
    if rank in (0, count - 1):
        result = values[0]
        for other in values[1:]:
            result = tf.maximum(result, other) if rank else tf.minimum(result, other)
        return result
    if count > 32:
        return tf.raw_ops.NthElement(input=tf.stack(values, -1), n=rank)
    run = 1
    while run < count:  # Batcher's sorting network; TensorFlow drops the steps that the result does not need
        gap = run
        while gap:
            for low in range(gap % run, count - gap):
                high = low + gap
                if (low - gap % run) // gap % 2 == 0 and low // (2 * run) == high // (2 * run):
                    pair = values[low], values[high]
                    values[low], values[high] = tf.minimum(*pair), tf.maximum(*pair)
            gap //= 2
        run *= 2
    return values[rank]
