"""What a Keras layer over a batch function needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


def _layer_arguments(inputs: Any) -> tuple[Any, ...]:
    """A tuple is unpacked, as by `Dataset.map`. So is a list, which is Keras's way to write one."""
    return tuple(inputs) if isinstance(inputs, list) or type(inputs) is tuple else (inputs,)


def _layer_seed(generator: Any) -> Any:
    """New in each call. The generator is mirrored, so the replica's number is what sets replicas apart."""
    seed, calls = tf.unstack(tf.cast(generator.next(), tf.int64))
    context = tf.distribute.get_replica_context()
    replica = tf.cast(context.replica_id_in_sync_group if context else 0, tf.int64)
    return seed * 2**32 + calls + replica * np.int64(0x5851F42D4C957F2D)


def _batch_specs(inputs: Any) -> Any:
    def spec(x: Any) -> Any:
        return None if x is None else tf.TensorSpec([None, *x.shape[1:]] if len(x.shape) else [], x.dtype)

    return tf.nest.map_structure(spec, inputs)


def _symbolic_results(function: Callable[..., Any], inputs: Any) -> Any:
    """What a batch function gives, for Keras's symbolic inputs."""
    traced = tf.function(function, autograph=False).get_concrete_function(*_layer_arguments(_batch_specs(inputs)))
    rows = tf.nest.flatten(inputs)[0].shape[0]

    def symbolic(x: Any) -> Any:
        return None if x is None else tf.keras.KerasTensor((rows, *x.shape[1:]), x.dtype.name)

    return tf.nest.map_structure(symbolic, traced.structured_outputs)
