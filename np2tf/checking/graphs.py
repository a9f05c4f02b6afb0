"""Runs a TensorFlow function inside `Dataset.map`, one call at a time, tracing it only once."""

from __future__ import annotations

import copy
import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.checking.subject import Case, Subject, as_leaf
from np2tf.errors import ConversionError

plain: Callable[[Callable[..., Any]], Callable[..., Any]] = tf.autograph.experimental.do_not_convert


class GraphError(Exception):
    """The TensorFlow code failed while it was traced or run."""


def seed_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    """A generated function's seed is its last keyword."""
    parameters = list(inspect.signature(function).parameters.values())
    return next((p for p in reversed(parameters) if p.kind is p.KEYWORD_ONLY and p.name.startswith("seed")), None)


class MappedFunction:
    def __init__(
        self,
        subject: Subject,
        function: Callable[..., Any],
        batched: bool,
        seeded: bool = True,
        held: Sequence[Any] = (),
    ) -> None:
        """`held` are tensors that the function takes before each sample."""
        self._batched = batched
        pending: list[Any] = []  # TensorFlow keeps the callback that reads it, which so must not hold `self`
        self._pending = pending
        self._structure: Any = None
        specs = [tf.TensorSpec([None] * batched, tf.int64), *tensor_specs(subject, batched)]
        seed = seed_parameter(function) if seeded else None

        def fetch(_: Any) -> tuple[Any, ...]:
            return from_python(lambda: pending, [], specs)

        def apply(seeds: Any, *tensors: Any) -> tuple[Any, ...]:
            args, kwargs = subject.filled(tensors)
            self._structure = function(*held, *args, **kwargs, **({seed.name: seeds} if seed else {}))
            return (seeds, *filter(tf.is_tensor, trees.leaves(self._structure)))

        options = tf.data.Options()  # nothing may run ahead of the case at hand
        options.autotune.enabled = options.experimental_optimization.inject_prefetch = False
        options.experimental_optimization.map_parallelization = False
        with failures():
            dataset = tf.data.Dataset.from_tensors(0).repeat().map(plain(fetch)).map(plain(apply))
            self._iterator = iter(dataset.with_options(options))
        self.has_fixed_shapes = all(spec.shape.is_fully_defined() for spec in dataset.element_spec)

    def __call__(self, cases: Sequence[Case]) -> list[Any]:
        """Each case's result, as a tree of arrays. Per sample there is one case."""
        columns = zip(*((np.array(case.seed, np.int64), *case.sample) for case in cases))
        self._pending[:] = [np.stack(column) if self._batched else column[0] for column in columns]
        with failures():
            tensors = iter(next(self._iterator)[1:])
        result = trees.map_leaves(lambda leaf: next(tensors) if tf.is_tensor(leaf) else leaf, self._structure)
        return rows_of(result, len(cases)) if self._batched else [as_arrays(result)]


def tensor_specs(subject: Subject, batched: bool = False) -> list[Any]:
    shapes = ([size if isinstance(size, int) else None for size in spec.shape] for spec in subject.specs)
    return [tf.TensorSpec([None] * batched + shape, spec.dtype) for shape, spec in zip(shapes, subject.specs)]


def from_python(function: Callable[..., Any], inputs: Sequence[Any], specs: Sequence[Any]) -> tuple[Any, ...]:
    """As copies: TensorFlow takes over an aligned array's memory, and may compute in place in a slice of it."""

    def copies(*given: Any) -> Any:
        return tf.nest.map_structure(copy.copy, function(*given))

    tensors = tf.numpy_function(copies, inputs, [spec.dtype for spec in specs])
    return tuple(tf.ensure_shape(tensor, spec.shape) for tensor, spec in zip(tf.nest.flatten(tensors), specs))


def as_arrays(result: Any) -> Any:
    return trees.map_leaves(lambda leaf: as_leaf(leaf.numpy()) if tf.is_tensor(leaf) else leaf, result)


def rows_of(batch: Any, count: int) -> list[Any]:
    """Each row's result, as a tree of arrays."""
    batch = as_arrays(batch)
    shapes = [leaf.shape for leaf in trees.leaves(batch) if isinstance(leaf, np.ndarray)]
    if any(shape[:1] != (count,) for shape in shapes):
        raise GraphError(f"a batch of {count} rows gives the shapes {shapes}")

    def row(number: int) -> Any:
        return trees.map_leaves(lambda leaf: leaf[number, ...] if isinstance(leaf, np.ndarray) else leaf, batch)

    return list(map(row, range(count)))


@contextmanager
def failures() -> Iterator[None]:
    """Whatever the code under test raises is a finding."""
    try:
        yield
    except (GraphError, ConversionError):
        raise
    except tf.errors.OpError as error:
        raise GraphError(_gist(error.message)) from error
    except Exception as error:
        raise GraphError(f"{type(error).__name__}: {error}") from error


def _gist(message: str) -> str:
    """TensorFlow's message without its stack and node names."""
    text = re.sub(r"\{\{.*?\}\}|\[\[.*|\[Op:.*", "", message.rpartition("iterator: ")[2], flags=re.S)
    return " ".join(re.sub(r"Iterator::\S+", "", text).split())[-300:]
