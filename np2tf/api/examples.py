"""The first samples of a source, read without consuming or reordering it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.runtime.columns import _normalised
from np2tf.signature import Examples

COUNT, _LATER = 16, 4
_KEEP_THEIR_ELEMENTS = ("ShuffleDataset", "CacheDataset", "PrefetchDataset", "RepeatDataset", "OptionsDataset")


def first_rows(columns: Any) -> Examples:
    """Of arrays, or a tuple or dict of them."""

    def rows(tree: Any) -> list[Any]:
        if not isinstance(tree, (tuple, dict)):
            return [tree[row] for row in _places(tree.shape[0])]
        members = {key: rows(member) for key, member in (trees.children(tree) or {}).items()}
        return [trees.rebuilt(tree, dict(zip(members, row))) for row in zip(*members.values())]

    return Examples(lambda: list(map(_unpacked, rows(columns))))


def _places(count: int) -> list[int]:
    """The first rows, and a few further on: a sorted source keeps each kind of file together."""
    later = [count * part // (_LATER + 1) for part in range(1, _LATER + 1)] if count > 2 * COUNT else []
    return sorted({*range(min(count, COUNT - len(later))), *later})


def first_indices(count: int) -> Examples:
    """For `__getitem__`. The last item is among them, since a last batch is often short."""
    return Examples(
        lambda: [(index,) for index in dict.fromkeys([0, count - 1, *range(min(count, COUNT - 1))]) if count]
    )


def examples_from(source: Any) -> Examples:
    """From anything that `pipeline` takes as its source."""
    data = _normalised(source)
    return Peek(data).examples if isinstance(data, tf.data.Dataset) else first_rows(data)


class Peek:
    """A look at a Dataset's first elements. Afterwards, `dataset` gives what the Dataset would have given."""

    def __init__(self, dataset: tf.data.Dataset) -> None:
        self.dataset = dataset
        self.examples = Examples(functools.cache(self._read))

    def _read(self) -> list[tuple[Any, ...]]:
        source = self.dataset
        if not _runs_generator(source):
            elements = _first(iter(_undisturbed(source)))
        else:  # which may only run once, so the first pass goes on from where this look ends
            elements = _first(iterator := iter(source))
            passes = itertools.chain([itertools.chain(elements, iterator)], itertools.repeat(source))
            resumed = tf.data.Dataset.from_generator(lambda: next(passes), output_signature=source.element_spec)
            count = int(source.cardinality())
            self.dataset = resumed if count == -2 else resumed.apply(tf.data.experimental.assert_cardinality(count))
        return list(map(_as_sample, elements))


def first_elements(dataset: tf.data.Dataset) -> list[tuple[Any, ...]]:
    """Of a Dataset that nothing else reads."""
    return list(map(_as_sample, _first(iter(dataset))))


def _as_sample(element: Any) -> tuple[Any, ...]:
    return _unpacked(trees.map_leaves(_array, element))


def _first(iterator: Iterator[Any]) -> list[Any]:
    return list(itertools.islice(iterator, COUNT))


def _array(leaf: Any) -> Any:
    return leaf.numpy() if tf.is_tensor(leaf) else np.asarray(leaf)


def _unpacked(element: Any) -> tuple[Any, ...]:
    return element if type(element) is tuple else (element,)


def _runs_generator(dataset: Any) -> bool:
    graphs = [each.function.graph for each in dataset._functions()]
    is_one = any(op.type == "GeneratorDataset" for graph in graphs for op in graph.get_operations())
    return is_one or any(map(_runs_generator, dataset._inputs()))


def _undisturbed(dataset: Any) -> Any:
    """The same kind of elements, from beneath any shuffle or cache: those remember that they have been read."""
    name, inputs = type(dataset).__name__, dataset._inputs()
    if name.endswith(_KEEP_THEIR_ELEMENTS):
        return _undisturbed(inputs[0])
    if name.endswith(("TakeDataset", "SkipDataset", "ShardDataset")) and _undisturbed(inputs[0]) is not inputs[0]:
        return _undisturbed(inputs[0])
    if name in ("_MapDataset", "_ParallelMapDataset") and (inner := _undisturbed(inputs[0])) is not inputs[0]:
        return inner.map(dataset._map_func._func)
    if name == "_ZipDataset":
        return tf.data.Dataset.zip(tf.nest.map_structure(_undisturbed, dataset._datasets))
    return dataset
