"""Objects with `__len__` and `__getitem__`, such as a PyTorch-style dataset or a Keras `PyDataset`."""

from __future__ import annotations

import copy
import itertools
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from np2tf import trees
from np2tf.api.examples import first_indices
from np2tf.api.fingerprints import fingerprint
from np2tf.api.hooks.holders import InBatches, Reordered, Unsettled
from np2tf.api.hooks.reshuffle import Reshuffle, changed_by_hooks, hooks_of, reshuffle_of
from np2tf.compiler import Compiled, compile_function
from np2tf.errors import Code, ConversionError
from np2tf.frontend.holders import Holder, ListHolder
from np2tf.in_python import python
from np2tf.project.datasets import is_dataset
from np2tf.runtime.columns import _column
from np2tf.runtime.shuffling import _reshuffled
from np2tf.runtime.sources import _held, _in_place, _is_mapped, _sealed
from np2tf.signature import Kind, Options, Spec

_LARGEST_CONSTANT = 64  # elements
_WORTH_SHARING = 1 << 24  # bytes
_LONGEST_SETTING = 4  # a size or a colour, which may happen to be as long as a tiny dataset
_as_written = tf.autograph.experimental.do_not_convert


class Indexed:
    """`function` takes `args`, and `elements` holds their values: the object's data, and an index.

    Hooks that only shuffle become a part of the graph. With `runs_hooks`, they run in Python on the object itself.
    """

    def __init__(self, dataset: Any, may_copy: bool = True, runs_hooks: bool = False) -> None:
        self.reshuffle = Reshuffle() if runs_hooks else reshuffle_of(dataset)
        self.after_hooks: Callable[[], None] = lambda: None
        self._count, self._may_copy = len(dataset), may_copy
        self._hooks = hooks_of(dataset) if runs_hooks else []
        self._dataset = dataset if runs_hooks else _as_in_any_epoch(dataset, self.reshuffle)
        shuffled = {name: rows for group in self.reshuffle.groups for name, rows in group.members.items()}
        self._changed = changed_by_hooks(dataset) if runs_hooks else set(shuffled)
        self._data = self._holder(self._dataset)
        self._is_python = runs_hooks and not self._changed <= set(self._data)
        if self._is_python:  # a hook changes something that no tensor holds
            self._data = Holder(dataset)
        for name, rows in shuffled.items():
            order = {"order": np.arange(len(rows.base))}
            self._data.setdefault(name, Reordered((rows.base, rows.is_renumbered), order))
            if sizes := self.reshuffle.batch_sizes.get(name):
                self._data[name] = InBatches(sizes, {"rows": self._data[name]})
                runs = itertools.pairwise(itertools.accumulate(sizes, initial=0))
                vars(self._dataset)[name] = [rows.base[start:end] for start, end in runs]  # for runs of the original
        specs = trees.map_leaves(lambda array: Spec(array.dtype.newbyteorder("="), array.shape), self._data)
        index = Spec(np.dtype("int64"), (), Kind.PYTHON)
        self.function = type(dataset).__getitem__ if specs else self._dataset.__getitem__
        self.function = python(self.function) if self._is_python else self.function
        self.args = (specs, index) if specs else (index,)

    @property
    def owner(self) -> Any:
        """The object that `function` reads."""
        return self._dataset

    def _holder(self, owner: Any, around: tuple[int, ...] = ()) -> Holder:
        """The arrays and lists that an object holds, which would otherwise become constants of the graph."""
        found = Holder(owner)
        for name, value in (owner if isinstance(owner, dict) else getattr(owner, "__dict__", {})).items():
            if around:
                self.reshuffle.refuse_alias(value)
            if (isinstance(value, list) and value) or (type(value) in (np.ndarray, np.memmap) and value.ndim):
                size = len(value) if isinstance(value, list) else value.size
                if size > _LARGEST_CONSTANT or name in self._changed or len(value) == self._count > _LONGEST_SETTING:
                    found[name] = _list_holder(value) if isinstance(value, list) else _numbers(value)
            elif (type(value) is dict or is_dataset(value)) and id(value) not in around:
                found[name] = self._holder(value, (*around, id(owner))) or None
        return Holder(owner, {name: member for name, member in found.items() if member is not None})

    def elements(self, shuffle: bool | int, seed: int | None = None) -> tuple[tf.data.Dataset, bool | int]:
        """The arguments for each item, and the size of a buffer that shuffles them all. `seed` is for reshuffles."""
        return self._in_order(seed), max(self._count, 1) if shuffle else False

    def _in_order(self, seed: int | None) -> tf.data.Dataset:
        indices = tf.data.Dataset.range(self._count)
        if not self._data and not self._hooks:
            return indices
        if self._hooks:
            return self._between_hooks()
        data = _plain(trees.map_leaves(lambda array: _sealed(_tensor(array, self._may_copy)), self._data))
        moved = {name: self._data[name] for name in self._changed}

        def shuffled(order: Callable[..., Any]) -> dict[str, Any]:
            columns = {}
            for number, group in enumerate(self.reshuffle.groups):
                rows = order(number, group.count, group.first)
                for name in group.members:
                    columns[name] = trees.map_leaves(lambda read, rows=rows: tf.gather(read(), rows), data[name])  # type: ignore[misc]
            return columns

        def arguments(columns: dict[str, Any], index: Any) -> Any:
            return trees.map_leaves(lambda read: read(), data) | columns, index

        if not moved:
            return indices.map(_as_written(lambda index: arguments({}, index)))
        spec = trees.map_leaves(
            lambda x: tf.TensorSpec(x.shape, x.dtype.newbyteorder("=")), _plain(Holder(None, moved))
        )
        return _reshuffled(indices, shuffled, spec, seed).map(_as_written(arguments))

    def _between_hooks(self) -> tf.data.Dataset:
        arrays, begin = trees.leaves(self._data), self._epochs()

        def epoch(_: Any) -> Any:
            *fresh, count = tf.nest.flatten(
                tf.numpy_function(begin, [], [*(tf.as_dtype(x.dtype) for x in arrays), tf.int64])
            )
            parts = iter(fresh)
            data = _plain(trees.map_leaves(lambda old: tf.ensure_shape(next(parts), old.shape), self._data))
            items = tf.data.Dataset.range(tf.ensure_shape(count, []))
            return items.map(_as_written(lambda index: (data, index))) if data else items

        passes = tf.data.Dataset.range(1).flat_map(_as_written(epoch))
        return passes.apply(tf.data.experimental.assert_cardinality(self._count))

    def _epochs(self) -> Callable[[], list[Any]]:
        """A function that runs the hooks as Keras would between passes, and gives the data as they leave it."""
        lock, settings, due = threading.Lock(), self._settings(self._data), {"on_epoch_begin"}

        def begin() -> list[Any]:
            with lock:
                for name in [name for name in self._hooks if name in due]:
                    getattr(self._dataset, name)()
                due.add("on_epoch_end")
                self.after_hooks()
                data = self._data if self._is_python else self._holder(self._dataset)
                if len(self._dataset) != self._count or not (self._is_python or self._settings(data) == settings):
                    message = f"`{self._hooks[0]}` changed the length, or a setting that is fixed in the graph"
                    raise ConversionError(Code.CAPTURED_WRITE, message, "assign the new setting to an attribute")
                return [*map(np.array, trees.leaves(data)), np.int64(self._count)]

        return begin

    def _settings(self, data: Holder) -> Any:
        own = data.model if isinstance(data.model, dict) else vars(data.model)
        inner = [self._settings(member) for member in data.values() if type(member) is Holder]
        return fingerprint({name: value for name, value in own.items() if name not in data}), inner


def compiled_items(
    dataset: Any, options: Options, may_copy: bool = True, name: str | None = None
) -> tuple[Indexed, Compiled]:
    """Python code reads the object itself, and not the graph's order. So where there is any, the hooks run too."""
    options = replace(options, examples=first_indices(len(dataset)))
    try:
        items = Indexed(dataset, may_copy)
        own = replace(options, fallback=False) if items.reshuffle.groups or items.reshuffle.varying else options
        compiled = compile_function(items.function, items.args, {}, own, name)
        for _, value in compiled.captures:
            items.reshuffle.refuse_alias(value)
        if own is options or not any(getattr(n.primitive, "runs_python", False) for n in compiled.sample.body.walk()):
            return items, compiled
    except ConversionError:
        if not options.fallback or not hooks_of(dataset):
            raise
    items = Indexed(dataset, may_copy, runs_hooks=True)
    return items, compile_function(items.function, items.args, {}, options, name)


def _as_in_any_epoch(dataset: Any, reshuffle: Reshuffle) -> Any:
    """A shallow copy, whose shuffled attributes have the rows that each epoch puts in an order of its own."""
    if not reshuffle.groups and not reshuffle.varying:
        return dataset
    model = copy.copy(dataset)
    vars(model).update({name: rows.base for group in reshuffle.groups for name, rows in group.members.items()})
    vars(model).update({name: Unsettled(None, (), name) for name in reshuffle.varying})  # type: ignore[arg-type]
    return model


def _numbers(array: NDArray[Any]) -> NDArray[Any] | None:
    return array if array.dtype.kind in "biufc" else None


def _list_holder(items: list[Any]) -> ListHolder | None:
    """None unless all the items have one structure and the same types."""

    def form(item: Any) -> Any:
        return trees.map_leaves(lambda leaf: (type(leaf), np.shape(leaf), str(getattr(leaf, "dtype", ""))), item)

    model, first = items[0], form(items[0])
    if not all(map(_fits_a_tensor, trees.leaves(model))) or any(form(item) != first for item in items):
        return None
    try:
        columns = [_column(column) for column in zip(*map(trees.leaves, items))]
    except TypeError:  # it stays a constant
        return None
    return ListHolder(model, enumerate(columns)) if columns else None


def _fits_a_tensor(leaf: object) -> bool:
    is_numpy = type(leaf) is np.ndarray or isinstance(leaf, np.generic)
    return type(leaf) in (bool, int, float, str) or (is_numpy and _numbers(np.asarray(leaf)) is not None)


def _plain(tree: Any) -> Any:
    return {key: _plain(member) for key, member in tree.items()} if isinstance(tree, Holder) else tree


def _tensor(array: Any, may_copy: bool) -> Any:
    if not _is_mapped(array) and (may_copy or array.dtype.hasobject or array.nbytes < _WORTH_SHARING):
        return _held(array)
    if (tensor := _in_place(array)) is None:
        message = "the dataset holds a part of a memory map, or with copy=False an array, that would have to be copied"
        advice = "hold a whole map and the numbers of the rows to use, or give `pipeline` the arrays and a function"
        raise ConversionError(Code.BAD_INPUT, message, advice)
    return tensor
