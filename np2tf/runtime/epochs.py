"""Seeds that are new in each epoch, the same in each run, and restored with an iterator's checkpoint."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.draws import _keys


def _stream(seed: int | None, purpose: int) -> int | None:
    return None if seed is None else int(np.random.SeedSequence([seed, purpose]).generate_state(1)[0])


def _epochs(seed: int | None) -> Any:
    """Each iterator over this gets numbers of its own, by how many came before it."""
    return tf.data.Dataset.random(_stream(seed, 0), rerandomize_each_iteration=True)


def _entropy() -> Any:
    """Numbers that no seed governs. Unlike a random op, this is allowed under `enable_op_determinism`."""
    variant = tf.raw_ops.RandomDatasetV2(
        seed=0,
        seed2=0,
        seed_generator=tf.raw_ops.DummySeedGenerator(),
        output_types=[tf.int64],
        output_shapes=[[]],
        rerandomize_each_iteration=True,
    )
    return tf.data.experimental.from_variant(variant, tf.TensorSpec([], tf.int64))


def _epoch_keys(epochs: Any, step: int, elsewhere: Any = None) -> Any:
    """Counts in steps from a number that is new on each pass.

    Workers of a tf.data service would all replay one stream in every epoch. So in any process but this one, it counts
    from `elsewhere`, or else from a number that nothing can repeat.
    """
    name = f"np2tf_{np.random.default_rng().bytes(16).hex()}"

    def mark() -> Any:
        return tf.raw_ops.VarHandleOp(dtype=tf.bool, shape=[], shared_name=name)

    with tf.init_scope(), tf.device("CPU"):
        tf.raw_ops.AssignVariableOp(resource=mark(), value=True)

    def advance(state: Any, numbers: Any) -> Any:
        def first() -> Any:
            is_home = tf.raw_ops.VarIsInitializedOp(resource=mark())
            away = numbers[0] * 2**31 + numbers[1] if elsewhere is None else elsewhere
            return tf.bitcast(_keys(tf.where(is_home, numbers[0], away)), tf.int64)

        key = tf.cond(state[0], lambda: state[1] + step, first)
        return (True, key), key

    numbers = tf.data.Dataset.zip((epochs, _entropy()))
    return numbers.scan((False, np.int64(0)), tf.autograph.experimental.do_not_convert(advance))


def _restorable(dataset: Any, epochs: Any) -> Any:
    """A checkpoint omits an iterator that prefetching has run to its end. One outside it keeps the count of epochs."""
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    options.experimental_external_state_policy = tf.data.experimental.ExternalStatePolicy.WARN  # for `_epoch_keys`
    first = tf.autograph.experimental.do_not_convert(lambda state, pair: (state, pair[0]))
    return tf.data.Dataset.zip((dataset, epochs)).scan(0, first).with_options(options)  # a map would run ahead too
