"""What a Keras layer over a batch function needs."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

_TRIAL_ROWS = 32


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


def _xla_problem(function: Callable[..., Any], arguments: Any, seed: str | None) -> str:
    """Why XLA cannot be trusted with a batch function, if so. It takes some sizes that follow the data, but wrongly.

    `arguments` are specs, and `seed` is the keyword that takes one.
    """
    specs, sizes_vary = tf.nest.flatten(arguments), "a size here follows the data or a draw"
    if not all(spec is not None and spec.shape[1:].is_fully_defined() for spec in specs):
        return ""  # only a real call can tell

    def flat(number: Any, *tensors: Any) -> Any:
        return function(*tf.nest.pack_sequence_as(arguments, tensors), **({seed: number} if seed else {}))

    sized = [tf.TensorSpec([_TRIAL_ROWS, *spec.shape[1:]], spec.dtype) for spec in specs]
    whole = tf.function(flat, jit_compile=True, autograph=False)
    try:
        with tf.init_scope():
            text = whole.experimental_get_compiler_ir(tf.TensorSpec([], tf.int64), *sized)(stage="hlo")
    except (ValueError, tf.errors.OpError) as error:
        if missing := re.search(r"No registered '(\w+)' OpKernel", str(error)):
            return f"it has no {missing[1]} for these types"
        return sizes_vary if "compile-time constant" in str(error) else str(error).splitlines()[0]
    return sizes_vary if re.search(r"[\[,]<=\d", text) else ""  # XLA's own text for such a size


def _suits_xla(function: Callable[..., Any], inputs: Any, seed: str | None) -> bool:
    """Keras asks before it gives a model to XLA. `inputs` are specs, or None while they are unknown."""
    with warnings.catch_warnings():  # this is only a trial
        warnings.filterwarnings("ignore", "np2tf: jit_compile=True drops this check")
        problem = "" if inputs is None else _xla_problem(function, _layer_arguments(inputs), seed)
    if problem:
        warnings.warn(f"np2tf: XLA cannot compile {function.__name__} as a part of the model: {problem}", stacklevel=2)
    return not problem
