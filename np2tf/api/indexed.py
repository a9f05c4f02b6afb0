"""Objects with `__len__` and `__getitem__`, such as a PyTorch-style dataset or a Keras `PyDataset`."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.api.fingerprints import fingerprint
from np2tf.errors import Code, ConversionError, Span
from np2tf.frontend.attributes import is_users
from np2tf.frontend.holders import Holder, ListHolder
from np2tf.runtime.columns import _columns, _is_uneven
from np2tf.runtime.sources import _held, _in_place, _is_mapped, _sealed
from np2tf.signature import Kind, Options, Spec

_LARGEST_CONSTANT = 64  # elements
_LONGEST_SETTING = 4  # a size or a colour, which may happen to be as long as a tiny dataset
_LEAVES = (bool, int, float, str, bytes, os.PathLike, np.generic, np.ndarray)


def is_indexed(value: Any) -> bool:
    is_plain = isinstance(value, (dict, tuple, list, np.ndarray))
    return not is_plain and hasattr(value, "__len__") and is_users(getattr(type(value), "__getitem__", len))


def gives_batches(dataset: Any) -> bool:
    return any(
        base.__name__ in ("PyDataset", "Sequence") and "keras" in base.__module__ for base in type(dataset).__mro__
    )


class Indexed:
    """`function` takes `args`, and `elements` holds their values: the object's data, and an index."""

    def __init__(self, dataset: Any, options: Options) -> None:
        self._dataset, self._count = dataset, len(dataset)
        hooks = {name: getattr(type(dataset), name, len) for name in ("on_epoch_end", "on_epoch_begin")}
        self._hooks = {name: hook for name, hook in hooks.items() if is_users(hook) and hook.__code__.co_names}
        if self._hooks and not options.fallback:
            name, hook = next(iter(self._hooks.items()))
            raise ConversionError(
                Code.CAPTURED_WRITE,
                f"`{name}` changes the dataset between epochs, and a graph would never call it",
                "pass fallback=True to run it in Python once in each epoch, or remove it and pass shuffle=True",
                Span(hook.__code__.co_filename, hook.__code__.co_firstlineno),
            )
        self._data = self._holder(dataset)
        specs = trees.map_leaves(lambda array: Spec(array.dtype.newbyteorder("="), array.shape), self._data)
        index = Spec(np.dtype("int64"), (), Kind.PYTHON)
        self.function = type(dataset).__getitem__ if specs else dataset.__getitem__
        self.args = (specs, index) if specs else (index,)

    def _holder(self, owner: Any, around: tuple[int, ...] = ()) -> Holder:
        """The arrays and lists that an object holds, which would otherwise become constants of the graph."""
        changed = {name for hook in self._hooks.values() for name in hook.__code__.co_names}
        found = Holder(owner)
        for name, value in (owner if isinstance(owner, dict) else getattr(owner, "__dict__", {})).items():
            if (isinstance(value, list) and value) or (isinstance(value, np.ndarray) and value.ndim):
                size = len(value) if isinstance(value, list) else value.size
                if size > _LARGEST_CONSTANT or name in changed or len(value) == self._count > _LONGEST_SETTING:
                    found[name] = _list_holder(value) if isinstance(value, list) else _column(value)
            elif (type(value) is dict or is_indexed(value)) and id(value) not in around:
                found[name] = self._holder(value, (*around, id(owner))) or None
        return Holder(owner, {name: member for name, member in found.items() if member is not None})

    def elements(self, shuffle: bool | int) -> tuple[Any, bool | int]:
        """The dataset of arguments, and the size of a buffer that shuffles all of it."""
        indices = tf.data.Dataset.range(self._count)

        def paired(readers: list[Callable[[], Any]]) -> Any:
            def arguments(index: Any) -> Any:
                parts = iter(readers)
                return _plain(trees.map_leaves(lambda _: next(parts)(), self._data)), index

            return indices.map(tf.autograph.experimental.do_not_convert(arguments)) if readers else indices

        if not self._hooks:
            dataset = paired([_sealed(_tensor(array)) for array in trees.leaves(self._data)])
        else:
            arrays, begin = trees.leaves(self._data), self._epochs()

            def epoch(_: Any) -> Any:
                fresh = tf.numpy_function(begin, [], [tf.as_dtype(array.dtype) for array in arrays])
                return paired(
                    [partial(tf.ensure_shape, x, old.shape) for x, old in zip(tf.nest.flatten(fresh), arrays)]
                )

            dataset = tf.data.Dataset.range(1).flat_map(tf.autograph.experimental.do_not_convert(epoch))
            dataset = dataset.apply(tf.data.experimental.assert_cardinality(self._count))
        return dataset, max(self._count, 1) if shuffle else False

    def _epochs(self) -> Callable[[], list[Any]]:
        """A function that runs the hooks as Keras would between passes, and gives the data as they leave it."""
        lock, settings, due = threading.Lock(), self._settings(self._data), {"on_epoch_begin"}

        def begin() -> list[Any]:
            with lock:
                for name in [name for name in self._hooks if name in due]:
                    getattr(self._dataset, name)()
                due.add("on_epoch_end")
                data = self._holder(self._dataset)
                if self._settings(data) != settings or len(self._dataset) != self._count:
                    message = f"`{next(iter(self._hooks))}` changed a setting that is fixed in the graph"
                    raise ConversionError(
                        Code.CAPTURED_WRITE, message, "only the dataset's arrays and lists may change"
                    )
                return [np.array(array) for array in trees.leaves(data)]

        return begin

    def _settings(self, data: Holder) -> Any:
        own = data.model if isinstance(data.model, dict) else vars(data.model)
        inner = [self._settings(member) for member in data.values() if type(member) is Holder]
        return fingerprint({name: value for name, value in own.items() if name not in data}), inner


def _column(values: Any) -> Any:
    try:
        column = _columns(values)
    except TypeError:  # it stays a constant
        return None
    if not isinstance(column, np.ndarray) or _is_uneven(column):
        return None
    holds_objects = isinstance(values, np.ndarray) and values.dtype.hasobject
    return None if holds_objects and (column.shape, column.dtype) != (values.shape, values.dtype) else column


def _list_holder(items: list[Any]) -> ListHolder | None:
    """None unless all the items have one structure and the same types."""

    def form(item: Any) -> Any:
        return trees.map_leaves(lambda leaf: (type(leaf), np.shape(leaf), str(getattr(leaf, "dtype", ""))), item)

    model, first = items[0], form(items[0])
    if not all(isinstance(leaf, _LEAVES) for leaf in trees.leaves(model)) or any(form(item) != first for item in items):
        return None
    columns = [_column(list(column)) for column in zip(*map(trees.leaves, items))]
    return ListHolder(model, enumerate(columns)) if columns and all(column is not None for column in columns) else None


def _plain(tree: Any) -> Any:
    return {key: _plain(member) for key, member in tree.items()} if isinstance(tree, Holder) else tree


def _tensor(array: Any) -> Any:
    if not _is_mapped(array):
        return _held(array)
    if (tensor := _in_place(array)) is None:
        message = "the dataset holds a part of a memory map, which would have to be loaded whole"
        raise ConversionError(Code.BAD_INPUT, message, "hold the whole map, and the numbers of the rows to use")
    return tensor
