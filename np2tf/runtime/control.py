"""Graph branches and loops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf


def _cond_on_sizes(condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """Where the sizes are known while tracing, only one arm is traced: the other may not fit them."""
    known = tf.fill([tf.cast(condition, tf.int32)], 0).shape[0]  # shape inference evaluates the condition
    return tf.cond(condition, if_true, if_false) if known is None else if_true() if known else if_false()


def _as_carries(values: Sequence[Any]) -> list[Any]:
    return [tf.constant(value, tf.int64) if isinstance(value, int) else value for value in values]


def _loop(
    step: Callable[..., Any],
    count: Any,
    carries: Sequence[Any] = (),
    stacks: Sequence[Any] = (),
    going: Any = None,
    resized: Mapping[int, Any] | None = None,
) -> list[Any]:
    """Run `step(i, *carries)` `count` times. Returns the trips made, the carries, and a TensorArray for each stack.

    A step returns the next carries, and then a value for each dtype in `stacks`. With `going`, which says whether
    to start, it first returns whether to go on, and `count` may be None. `resized` has the shapes of the carries
    whose sizes change.
    """
    carries = _as_carries(carries)
    shapes = [tf.TensorShape((resized or {}).get(k, carry.shape)) for k, carry in enumerate(carries)]
    size = count if going is None and isinstance(count, int) else 0
    arrays = [tf.TensorArray(t, size, dynamic_size=not size, infer_shape=False, clear_after_read=False) for t in stacks]

    def shaped(values: Sequence[Any]) -> list[Any]:
        return [x if x.shape.is_subtype_of(shape) else tf.ensure_shape(x, shape) for x, shape in zip(values, shapes)]

    def body(i: Any, more: Any, carries: Any, arrays: Any) -> list[Any]:
        results = step(i, *carries)
        if going is not None:
            more, *results = results
        arrays = [array.write(tf.cast(i, tf.int32), x) for array, x in zip(arrays, results[len(shapes) :])]
        return [i + 1, more, shaped(results), arrays]

    trips, _, carries, arrays = tf.while_loop(
        lambda i, more, *_: i < count if going is None else more if count is None else more & (i < count),
        body,
        [tf.constant(0, tf.int64), tf.convert_to_tensor(True if going is None else going), shaped(carries), arrays],
        [tf.TensorShape([]), tf.TensorShape([]), shapes, [tf.TensorShape(None)] * len(arrays)],
    )
    return [trips, *carries, *arrays]


def _with_spare(array: Any, count: Any, shape: Sequence[Any]) -> Any:
    """A spare element gives a stack its shape even after no trips."""
    return array.write(tf.cast(count, tf.int32), tf.zeros(shape, array.dtype)) if array.dynamic_size else array


def _stack(array: Any, count: Any, shape: Sequence[Any]) -> Any:
    return tf.reshape(_with_spare(array, count, shape).stack()[:count], [count, *shape])


def _padded_stack(array: Any, count: Any, shape: Sequence[Any]) -> Any:
    """Pads the elements with zeros to the largest, along the axes whose size is None."""
    array = _with_spare(array, count, [0 if size is None else size for size in shape])
    static, steps = [size if isinstance(size, int) else None for size in shape], tf.range(array.size())
    largest = tf.reduce_max(tf.map_fn(lambda k: tf.shape(tf.ensure_shape(array.read(k), static)), steps), axis=0)

    def padded(k: Any) -> Any:
        x = tf.ensure_shape(array.read(k), static)
        return tf.pad(x, tf.stack([tf.zeros_like(largest), largest - tf.shape(x)], axis=1))

    return tf.ensure_shape(tf.map_fn(padded, steps, fn_output_signature=array.dtype)[:count], [None, *static])


def _unrolled(step: Callable[..., Any], count: int, carries: Sequence[Any]) -> list[Any]:
    """Like `_loop`, but traces every step, so that XLA can fuse them all into one."""
    carries = _as_carries(carries)
    for i in range(count):
        carries = step(tf.constant(i, tf.int64), *carries)
    return [tf.constant(count, tf.int64), *carries]
