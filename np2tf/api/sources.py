"""The samples that a function is given: their types, and the first of them as Python values."""

from __future__ import annotations

import inspect
import itertools
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.api.arguments import typed_call
from np2tf.api.examples import Peek, _unpacked, first_rows
from np2tf.project.datasets import is_dataset
from np2tf.runtime.columns import _element_spec, _fields, _have_fields, _normalised, _row_count
from np2tf.signature import Examples


class Source:
    """A Dataset, or anything that makes columns. `args` has the types with which it calls the function."""

    def __init__(self, source: Any, function: Any = None) -> None:
        self._data = _fitted(source, function)
        self._peek = Peek(self._data) if isinstance(self._data, tf.data.Dataset) else None
        self.args: tuple[Any, ...] = typed_call(_unpacked(_element_spec(self._data)), {})[0]
        self.examples = self._peek.examples if self._peek else first_rows(self._data)

    @property
    def data(self) -> Any:
        """What a generated pipeline reads. It has every sample, whether or not `examples` has been read."""
        return self._peek.dataset if self._peek else self._data

    def replayed(self, examples: Examples) -> tf.data.Dataset:
        """These samples of it, over and over."""
        spec, samples = _element_spec(self._data), examples.read()
        elements = [sample if type(spec) is tuple else sample[0] for sample in samples]  # type: ignore[index]
        return tf.data.Dataset.from_generator(lambda: itertools.cycle(elements), output_signature=spec)

    @property
    def is_empty(self) -> bool:
        """Not known of a Dataset, which has its types in any case."""
        return not self._peek and not _row_count(self._data)


def first_samples(source: Any, count: int, function: Any = None) -> list[tuple[Any, ...]]:
    """The arguments of the first calls, from any source, as `tf.numpy_function` would give them.

    Those of an object with `__getitem__` are its items.
    """
    if is_dataset(source):
        return [_unpacked(source[index]) for index in range(min(count, len(source)))]
    data = _fitted(source, function)
    if isinstance(data, tf.data.Dataset):
        return list(map(_arguments, data.take(count)))
    rows = range(min(count, len(tf.nest.flatten(data)[0])))
    return [_arguments(tf.nest.map_structure(lambda column, row=row: column[row], data)) for row in rows]


def _arguments(sample: Any) -> tuple[Any, ...]:
    """Copies, which the function is free to change."""

    def value(leaf: Any) -> Any:
        return leaf if isinstance(leaf, bytes) else np.array(leaf, np.asarray(leaf).dtype.newbyteorder("="))[()]

    return _unpacked(tf.nest.map_structure(lambda x: value(x.numpy() if tf.is_tensor(x) else x), sample))


def _fitted(source: Any, function: Any) -> Any:
    """A list of tuples is one argument or several, whichever the function can take."""
    data = _normalised(source)
    if isinstance(source, list) and source and not _can_take(function, len(_unpacked(data))):
        if type(data) is tuple and _can_take(function, 1):
            return (data,)
        if _have_fields(source) and _can_take(function, len(source[0])):
            return tuple(_fields(source))
    return data


def _can_take(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except (TypeError, ValueError):
        return False
    return True
