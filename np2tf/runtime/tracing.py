"""Work that is done once, while a graph is traced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def _precomputed(compute: Callable[[], Any]) -> Any:
    """A table that needs no input, as a constant. With eager execution off, it can only be left to the graph."""
    if not tf.compat.v1.executing_eagerly_outside_functions():
        return compute()
    with tf.init_scope():
        table = compute().numpy()
    return tf.constant(table)
