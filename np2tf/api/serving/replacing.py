"""Puts other ops in the place of some, while a function is traced."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_callbacks  # nothing public sees the ops of branches and loops too

Replacer = Callable[[tf.Operation], Sequence[tf.Tensor] | None]  # gives the op's new outputs, or None to keep it


@contextlib.contextmanager
def replacing(replacer: Replacer) -> Iterator[None]:
    def callback(kind: str, inputs: Any, attrs: Any, outputs: Sequence[tf.Tensor], *_: Any, **where: Any) -> Any:
        return replacer(outputs[0].op) if outputs and where.get("graph") is not None else None

    op_callbacks.add_op_callback(callback)
    try:
        yield
    finally:
        op_callbacks.remove_op_callback(callback)


def nth_by_sorting(op: tf.Operation, x: tf.Tensor, n: tf.Tensor) -> tf.Tensor:
    """Neither XLA nor LiteRT has `NthElement`."""
    rank = n if op.get_attr("reverse") else tf.shape(x)[-1] - 1 - n
    return tf.gather(tf.math.top_k(x, tf.shape(x)[-1]).values, rank, axis=-1)
