"""Run-time checks, which say what failed and in which sample."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from np2tf.runtime.private import _is_under_xla

_LONGEST_NAME = 300  # bytes; a sample's text may be a whole record, and not a path
_MOST_NAMED = 32  # samples of a batch


def _require(ok: Any, message: str | Sequence[Any], by_row: bool = False) -> Any:
    """Always runs. In a `with` statement, it also runs before the block.

    A message in pieces has tensors of the shape of `ok`. With `by_row`, the first axis of `ok` is the batch's.
    """
    if _is_under_xla():
        text = "".join(piece if isinstance(piece, str) else "..." for piece in tf.nest.flatten(message))
        warning: Any = UserWarning(f"np2tf: jit_compile=True drops this check, so bad input goes unseen: {text}")
        warning.ag_pass_through = True  # where warnings are errors, AutoGraph would rewrap it as one of its own
        warnings.warn(warning, stacklevel=2)
    names, is_text = _current_names(), isinstance(message, str)
    if not is_text or (names and by_row):
        first: Any = tf.where(~ok)[:1] if ok.shape.rank else None
        names = [tf.gather(name, first[:, 0]) if by_row else name for name in names]
        message = message if is_text else tf.strings.join([_shown(piece, first) for piece in message])
    data = [message, "in sample", *names] if names else [message]
    condition = ok if ok.shape.rank == 0 else tf.reduce_all(ok)
    return tf.control_dependencies([tf.raw_ops.Assert(condition=condition, data=data, summarize=_MOST_NAMED)])


def _shown(piece: Any, where: Any) -> Any:
    if isinstance(piece, str):
        return piece
    piece = tf.gather_nd(piece, where) if piece.shape.rank else piece
    return piece if piece.dtype == tf.string else tf.strings.as_string(piece, shortest=piece.dtype.is_floating)


def _names_of(element: Any, position: Any, rank: int = 0) -> tuple[Any, ...]:
    """What tells a sample from the others, or each of a batch: its position and its first text, if it has them."""
    texts = [x for x in tf.nest.flatten(element) if isinstance(x, tf.Tensor) and x.dtype == tf.string]
    paths = [tf.strings.substr(x, 0, _LONGEST_NAME) for x in texts if x.shape.rank == rank][:1]
    return (*paths,) if position is None else (position, *paths)


def _naming(names: Sequence[Any], trace: Callable[[], Any]) -> Any:
    """The checks that `trace` makes, in branches and loops too, show these names when they fail."""
    graph = tf.compat.v1.get_default_graph()
    graph.np2tf_names = names
    try:
        return trace()
    finally:
        del graph.np2tf_names


def _current_names() -> Sequence[Any]:
    graph = tf.compat.v1.get_default_graph()
    while graph is not None and not hasattr(graph, "np2tf_names"):
        graph = getattr(graph, "outer_graph", None)
    return () if graph is None else graph.np2tf_names
