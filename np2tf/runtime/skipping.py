"""Drops the samples that fail, and says which they were."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def _without_failures(samples: Any, run: Callable[..., Any], names: Callable[..., Any]) -> Any:
    """`samples.map(run)`. A graph cannot catch an error, only lose the element that had it.

    So each sample is followed by a marker, which cannot fail and has its `names`. A marker that does not come
    straight after a result tells of a sample that was lost.
    """
    plain = tf.autograph.experimental.do_not_convert
    # A concrete function forgets defaults, so it must see none.
    traced = tf.function(lambda *sample: run(*sample), autograph=False).get_concrete_function(*samples.element_spec)
    spec = tf.nest.map_structure(tf.type_spec_from_value, traced.structured_outputs)

    def attempt(number: Any, sample: Any) -> Any:
        some, empty = tf.experimental.Optional.from_value, tf.experimental.Optional.empty
        return tf.cond(number % 2 == 0, lambda: some(traced(*sample)), lambda: empty(spec)), names(*sample)

    def report(had_result: Any, attempted: Any) -> Any:
        result, name = attempted
        is_fine = had_result | result.has_value()
        tf.cond(is_fine, tf.no_op, lambda: tf.print("np2tf: skipped the sample", *name))
        return result.has_value(), result

    twice = samples.flat_map(plain(lambda *sample: tf.data.Dataset.from_tensors(sample).repeat(2))).enumerate()
    results = twice.map(plain(attempt), tf.data.AUTOTUNE, deterministic=True).ignore_errors(log_warning=True)
    results = results.scan(False, plain(report)).filter(plain(lambda result: result.has_value()))
    return results.map(plain(lambda result: result.get_value()))
