"""Runs a TensorFlow function inside `Dataset.map`, one call at a time, tracing it only once."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.checking.subject import Case, Subject, as_leaf


class GraphError(Exception):
    """The TensorFlow code failed while it was traced or run."""


def seed_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    """A generated function's seed is its last keyword."""
    parameters = list(inspect.signature(function).parameters.values())
    return next((p for p in reversed(parameters) if p.kind is p.KEYWORD_ONLY and p.name.startswith("seed")), None)


class MappedFunction:
    def __init__(self, subject: Subject, function: Callable[..., Any], batched: bool, seeded: bool = True) -> None:
        self._batched = batched
        pending: list[Any] = []  # TensorFlow keeps the callback that reads it, which so must not hold `self`
        self._pending = pending
        self._structure: Any = None
        lead = [None] * batched
        shapes = [[*lead, *(size if isinstance(size, int) else None for size in spec.shape)] for spec in subject.specs]
        dtypes = [tf.int64, *(tf.as_dtype(spec.dtype) for spec in subject.specs)]
        seed = seed_parameter(function) if seeded else None

        def fetch(_: Any) -> tuple[Any, ...]:
            tensors = tf.numpy_function(lambda: pending, [], dtypes)
            return tuple(map(tf.ensure_shape, tensors, [lead, *shapes]))

        def apply(seeds: Any, *tensors: Any) -> tuple[Any, ...]:
            args, kwargs = subject.filled(tensors)
            self._structure = function(*args, **kwargs, **({seed.name: seeds} if seed else {}))
            return (seeds, *filter(tf.is_tensor, trees.leaves(self._structure)))

        options = tf.data.Options()  # nothing may run ahead of the case at hand
        options.autotune.enabled = options.experimental_optimization.inject_prefetch = False
        options.experimental_optimization.map_parallelization = False
        plain = tf.autograph.experimental.do_not_convert
        try:
            dataset = tf.data.Dataset.from_tensors(0).repeat().map(plain(fetch)).map(plain(apply))
            self._iterator = iter(dataset.with_options(options))
        except Exception as error:  # whatever the code under test raises is a finding
            raise GraphError(f"{type(error).__name__}: {error}") from error

    def __call__(self, cases: Sequence[Case]) -> list[Any]:
        """Each case's result, as a tree of arrays. Per sample there is one case."""
        columns = zip(*((np.array(case.seed, np.int64), *case.sample) for case in cases))
        self._pending[:] = [np.stack(column) if self._batched else column[0] for column in columns]
        try:
            arrays = [as_leaf(tensor.numpy()) for tensor in next(self._iterator)[1:]]
        except tf.errors.OpError as error:
            raise GraphError(_gist(error.message)) from error
        if not self._batched:
            return [self._rebuilt(arrays)]
        if any(array.shape[:1] != (len(cases),) for array in arrays):
            raise GraphError(f"a batch of {len(cases)} rows gives the shapes {[array.shape for array in arrays]}")
        return [self._rebuilt([array[row, ...] for array in arrays]) for row in range(len(cases))]

    def _rebuilt(self, arrays: Sequence[Any]) -> Any:
        rest = iter(arrays)
        return trees.map_leaves(lambda leaf: next(rest) if tf.is_tensor(leaf) else leaf, self._structure)


def _gist(message: str) -> str:
    """TensorFlow's message without its stack and node names."""
    text = re.sub(r"\{\{.*?\}\}|\[\[.*|\[Op:.*", "", message.rpartition("iterator: ")[2], flags=re.S)
    return " ".join(re.sub(r"Iterator::\S+", "", text).split())[-300:]
