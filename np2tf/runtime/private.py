"""The private TensorFlow APIs that generated code uses, where nothing public serves. Each is used only here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf


def _is_under_xla() -> bool:
    """Whether the code being traced will be compiled by XLA: by np2tf's choice, or by a caller's `jit_compile`."""
    return tf.__internal__.get_enclosing_xla_context() is not None


def _xla_dynamic_slice(x: Any, starts: Any, shape: Sequence[int]) -> Any:
    """A slice whose start XLA takes at run time. The op has no Python function, and runs only under XLA."""
    operands = [x, starts, tf.constant(shape, tf.int64)]
    return tf.ensure_shape(tf.compat.v1.get_default_graph().create_op("XlaDynamicSlice", operands).outputs[0], shape)
