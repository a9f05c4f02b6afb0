"""The private TensorFlow APIs that generated code uses, where nothing public serves. Each is used only here."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def _is_under_xla() -> bool:
    """Whether the code being traced will be compiled by XLA: by np2tf's choice, or by a caller's `jit_compile`."""
    return tf.__internal__.get_enclosing_xla_context() is not None


def _xla_op(name: str, *inputs: Any, **attrs: Any) -> Any:
    """One of the ops that run only under XLA, and have no Python function."""
    return tf.compat.v1.get_default_graph().create_op(name, list(inputs), attrs=attrs or None).outputs[0]
