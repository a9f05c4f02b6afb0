"""TensorFlow code for recursive filters and fast convolution, copied into generated files."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.fences import _stored
from np2tf.runtime.private import _is_under_xla
from np2tf_rules.numpy.sliding_kernels import _fit_last


def _state_space(sections: Any) -> Any:
    """The matrix from [state, input] to [next state, output], for sections [..., count, 2, order + 1] in series."""
    count, order = sections.shape[-3], sections.shape[-1] - 1
    unit = tf.eye(count * order + 1, dtype=sections.dtype)
    signal, rows = unit[-1:], []
    for section in range(count):
        b, a = tf.unstack(sections[..., section, :, :, None], axis=-3)
        state = unit[section * order : (section + 1) * order]
        output = b[..., :1, :] * signal + state[:1]
        rows.append(b[..., 1:, :] * signal - a[..., 1:, :] * output + tf.pad(state[1:], [[0, 1], [0, 0]]))
        signal = output
    return tf.concat([*rows, signal], -2)


def _block_form(sections: Any) -> tuple[Any, Any, Any, Any]:
    """The filter on 32 samples at a time. Its matrices take state to state, samples to state and state to outputs.

    The last is multiplied from the left, and takes samples to outputs.
    """
    system, block = _state_space(sections), 32
    power, entry, seen = system[..., :-1, :-1], system[..., :-1, -1:], system[..., -1:, :-1]
    fed = entry
    while seen.shape[-2] < block:
        seen, fed, power = tf.concat([seen, seen @ power], -2), tf.concat([power @ fed, fed], -1), power @ power
    response = tf.concat([system[..., -1, -1:], (seen @ entry)[..., :-1, 0], tf.zeros_like(system[..., -1, -1:])], -1)
    lags = np.arange(block) - np.arange(block)[:, None]
    return power, fed, seen, tf.gather(response, np.where(lags < 0, block, lags), axis=-1)


def _running_states(inputs: Any, jump: Any) -> Any:
    """`state = jump @ state + input` along the middle axis of [lanes, n, width], several steps in one product."""
    _, count, width = inputs.shape
    group, powers = min(count, 16 if width < 8 else 8), [tf.eye(width, dtype=jump.dtype)]
    for _ in range(group):
        powers.append(tf.matmul(powers[-1], jump, transpose_b=True))
    groups, lags = -(-count // group), np.arange(group) - np.arange(group)[:, None]
    reach = tf.gather([*powers, tf.zeros_like(jump)], np.where(lags < 0, group + 1, lags))
    rows = tf.reshape(tf.pad(inputs, [[0, 0], [0, -count % group], [0, 0]]), [-1, group * width])
    states = rows @ tf.reshape(tf.transpose(reach, [0, 2, 1, 3]), [group * width] * 2)
    if groups > 1:
        ends = _running_states(tf.reshape(states[:, -width:], [-1, groups, width]), tf.transpose(powers[-1]))
        states += tf.reshape(tf.pad(ends[:, :-1], [[0, 0], [1, 0], [0, 0]]), [-1, width]) @ tf.concat(powers[1:], 1)
    return tf.reshape(states, [-1, groups * group, width])[:, :count]


def _filter_both_ways(x: Any, sections: Any, size: int) -> Any:
    """Filters the last axis forwards and then backwards, each from its steady state.

    The way forth is linear in a block's samples and in its state, so the way back starts from those, and it is never
    written out. What is filtered is the departure from the first sample that each way meets.
    """
    power, fed, seen, within = _block_form(sections)
    block = fed.shape[1]
    blocks, lanes = -(-size // block), tf.reshape(x, [-1, size])
    rows = _stored(tf.reshape(tf.pad(lanes - lanes[:, :1], [[0, 0], [-size % block, 0]]), [-1, blocks, block]))

    def entering(inputs: Any) -> Any:
        return _running_states(tf.pad(inputs[:, :-1], [[0, 0], [1, 0], [0, 0]]), power)

    def times(left: Any, matrix: Any) -> Any:
        return tf.reshape(tf.reshape(left, [-1, matrix.shape[0]]) @ matrix, [-1, blocks, matrix.shape[1]])

    fed_back, shown = tf.transpose(fed[:, ::-1]), tf.pad(tf.transpose(seen), [[0, 1], [0, 0]], constant_values=-1)
    forth, back = tf.split(times(rows, tf.concat([tf.transpose(fed), within @ fed_back], 1)), 2, 2)
    states = entering(forth)
    last = rows[:, -1] @ within[:, -1:] + states[:, -1] @ shown[:-1, -1:]
    last = tf.where(tf.math.is_finite(last), last, np.nan)  # a NaN or an infinity anywhere spoils the whole lane
    states = tf.concat([states, tf.repeat(last[:, None], blocks, 1)], 2)
    states = tf.concat([states, entering((back + times(states, shown @ fed_back))[:, ::-1])[:, ::-1]], 2)
    from_states = tf.concat([shown @ tf.transpose(within), tf.transpose(seen[::-1])], 0)
    result = times(rows, within @ tf.transpose(within)) + times(states, from_states)
    sums = tf.reduce_sum(sections, -1)
    gain = tf.reduce_prod(sums[:, 0] / sums[:, 1])
    result = tf.reshape(result, [-1, blocks * block])[:, -size:] + gain * (last + gain * lanes[:, :1])
    return tf.reshape(result, tf.shape(x))


def _recursive_filter(x: Any, sections: Any, shape: Any) -> Any:
    """Filter x [..., lanes, n] from rest, a block of samples at a time, as matrix products."""
    power, fed, seen, within = _block_form(sections)
    width, block = fed.shape[-2:]
    blocks = (shape[-1] + block - 1) // block

    def filtered(samples: Any) -> Any:
        lead = tf.unstack(tf.shape(samples, tf.int64))[:-2]
        rows = tf.reshape(_fit_last(samples, blocks * block), [*lead, shape[-2] * blocks, block])
        flat, apart = [*shape[:-2], shape[-2] * blocks, width], [*shape[:-1], blocks, width]

        def later(states: Any, steps: Any) -> Any:
            widths = [[0, 0]] * (len(shape) - 1) + [[steps, 0], [0, 0]]
            return tf.reshape(tf.pad(tf.reshape(states, apart), widths)[..., :blocks, :], flat)

        def doubled(steps: Any, jump: Any, states: Any) -> Any:
            return 2 * steps, jump @ jump, states + tf.matmul(later(states, steps), jump, transpose_b=True)

        start = tf.constant(1, tf.int64), power, later(tf.matmul(rows, fed, transpose_b=True), 1)
        if isinstance(blocks, int) and blocks and power.shape.rank == 2:
            states = tf.reshape(_running_states(tf.reshape(start[2], [-1, blocks, width]), power), flat)
        elif isinstance(blocks, int):  # XLA needs each step's padding as a constant
            steps, jump, states = 1, *start[1:]
            while steps < blocks:
                steps, jump, states = doubled(steps, jump, states)
        else:
            loose = tuple(tf.TensorShape([None] * part.shape.rank) for part in start)
            states = tf.while_loop(lambda steps, *_: steps < blocks, doubled, start, loose)[2]
        result = rows @ within + tf.matmul(states, seen, transpose_b=True)
        return tf.reshape(result, [*shape[:-1], blocks * block])[..., : shape[-1]]

    def spoiled() -> Any:  # NaN spoils all that follows it, and nothing before
        is_bad = ~tf.math.is_finite(tf.abs(x))
        first = tf.reduce_min(tf.where(is_bad, tf.range(tf.shape(x)[-1]), tf.int32.max), -1, keepdims=True)
        after = tf.range(tf.cast(shape[-1], tf.int32)) >= first
        return tf.where(after, tf.constant(float("nan"), x.dtype), filtered(tf.where(is_bad, tf.zeros_like(x), x)))

    if _is_under_xla():  # there, a second arm costs more than its selects
        return tf.reshape(spoiled(), shape)
    return tf.reshape(tf.cond(tf.math.is_finite(tf.abs(tf.reduce_sum(x))), lambda: filtered(x), spoiled), shape)


def _fft_convolve(a: Any, b: Any, rank: int, shape: Any) -> Any:
    """The full convolution over the last `rank` axes, of which there are at most 3."""
    needed = tf.maximum(tf.cast(tf.stack(shape[-rank:]), tf.float64), 2)
    factors = tf.constant([[2], [6], [10], [18]], tf.float64)  # lengths that transform fast
    doublings = tf.maximum(tf.math.ceil(tf.math.log(needed / factors) / tf.math.log(tf.constant(2, tf.float64))), 0)
    lengths = tf.cast(tf.reduce_min(tf.round(factors * 2**doublings), 0), tf.int32)
    kind, suffix = "" if a.dtype.is_complex else "r", f"{rank}d" if rank > 1 else ""
    forward, backward = (getattr(tf.signal, f"{way}{kind}fft{suffix}") for way in ("", "i"))

    def spectrum(x: Any) -> Any:
        sizes = tf.concat([tf.shape(x)[:-rank], lengths], 0)
        x = tf.slice(x, [0] * len(shape), tf.minimum(tf.shape(x), sizes))
        return forward(tf.pad(x, tf.stack([tf.zeros_like(sizes), sizes - tf.shape(x)], 1)))

    product = spectrum(a) * spectrum(b)
    result = backward(product) if a.dtype.is_complex else backward(product, lengths)
    return tf.broadcast_to(result[(..., *map(slice, shape[-rank:]))], shape)
