"""Real examples, types and strategies, in the forms that users give them."""

from __future__ import annotations

import glob
import itertools
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from np2tf import trees
from np2tf.api.arguments import unwrapped
from np2tf.api.examples import first_indices
from np2tf.api.sources import _can_take, first_samples
from np2tf.checking.inputs import Leaf, drawn
from np2tf.checking.subject import Subject, as_leaf
from np2tf.project.datasets import is_dataset
from np2tf.project.inputs import parse_input, parse_type
from np2tf.project.mistakes import bad_input
from np2tf.signature import Kind, Options, Spec

_FORMS = "give any source that `pipeline` takes, a strategy, or a type like 'uint8[H,W]'"


def leaf_of(examples: Sequence[Any], name: str) -> Leaf:
    """Sizes that differ between the examples are left open."""
    arrays = [as_leaf(os.fspath(example) if isinstance(example, os.PathLike) else example) for example in examples]
    if not arrays:
        raise bad_input(f"there are no examples of {name}")
    if len({(array.dtype, array.ndim) for array in arrays}) > 1:
        raise bad_input(f"the examples of {name} differ in dtype or in rank", "check each kind by itself")
    if arrays[0].dtype.kind not in "biufc" and not all(isinstance(item, bytes) for item in arrays[0].flat):
        raise bad_input(f"the examples of {name} are not numbers or text", "fix constants with functools.partial")
    shape = tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*(array.shape for array in arrays)))
    return Leaf(Spec(arrays[0].dtype, shape), examples=arrays)


def read_examples(text: str, count: int) -> dict[str, Leaf]:
    """`NAME=rows.npy`, `rows.npz`, or `NAME=PATTERN` for the paths of files."""
    name, _, value = text.partition("=")
    if text.lower().endswith((".npy", ".npz")) and not glob.has_magic(value):
        return {key: leaf_of(_rows(given.example, count), f"`{key}`") for key, given in parse_input(text).items()}
    if not (paths := sorted(glob.glob(value, recursive=True))[:count]):
        raise bad_input(f"no file matches `{text}`", "write it like `x=rows.npy`, `rows.npz` or `path=images/*.png`")
    return {name.strip(): leaf_of(paths, f"`{name}`")}


def _rows(array: Any, count: int) -> list[Any]:
    array = as_leaf(array)
    if not array.ndim:
        raise bad_input("an array of examples needs a first axis, with one row for each sample", _FORMS)
    return [array[row, ...] for row in range(min(len(array), count))]


def given(function: Any, examples: Any, count: int, seed: int = 0, **options: Any) -> tuple[Subject, list[Leaf]]:
    """A live function, and examples in any form that `np2tf.check` takes. The options are those of `np2tf.auto`."""
    if examples is None and is_dataset(function):
        return of_dataset(function, unwrapped(function.__getitem__, **options)[1], count)
    function, chosen = unwrapped(function, **options)
    arguments = arguments_from(examples, count, seed, function)
    subject = Subject(function, trees.map_leaves(lambda leaf: leaf.spec, arguments), {}, chosen)
    leaves = trees.leaves(arguments)
    return subject.learning_from([leaf.examples for leaf in leaves]), leaves


def require_no_made_up_text(subject: Subject, leaves: Sequence[Leaf]) -> None:
    for name, leaf in zip(subject.names, leaves):
        if leaf.spec.dtype.hasobject and not leaf.examples:
            raise bad_input(f"`{name}` is text, which cannot be made up; give examples: --examples '{name}=data/*'")


def of_dataset(dataset: Any, options: Options, count: int) -> tuple[Subject, list[Leaf]]:
    """An object with `__len__` and `__getitem__`, at indices from its first to its last."""
    if not len(dataset):
        raise bad_input("the dataset is empty")
    options = replace(options, examples=first_indices(len(dataset)))
    indices = np.unique(np.linspace(0, len(dataset) - 1, count).astype(np.int64))
    spec = Spec(indices.dtype, (), Kind.PYTHON)
    return Subject(dataset.__getitem__, (spec,), {}, options, dataset), [Leaf(spec, examples=_rows(indices, count))]


def arguments_from(examples: Any, count: int, seed: int, function: Any = None) -> tuple[Any, ...]:
    """The positional arguments, as trees of Leaf. A sample is unpacked as `Dataset.map` would."""
    if isinstance(examples, (str, os.PathLike)) and os.fspath(examples).lower().endswith((".npy", ".npz")):
        return tuple(read_examples(f"sample={os.fspath(examples)}", count).values())
    if _has_types(examples):
        return _unpacked(_columns(examples, count))
    samples = (
        drawn(examples, count, seed) if isinstance(examples, SearchStrategy) else _first(examples, count, function)
    )
    if not samples:
        raise bad_input("there are no examples", _FORMS)
    return _unpacked(_transposed(samples, "the sample"))


def _has_types(examples: Any) -> bool:
    if isinstance(examples, (tuple, dict)):
        return any(map(_has_types, (trees.children(examples) or {}).values()))
    return isinstance(examples, str)


def _first(source: Any, count: int, function: Any) -> list[Any]:
    """As `pipeline` reads a source. Any other iterable of samples will do too."""
    if isinstance(source, list) and source and type(source[0]) is tuple and _can_take(function, len(source[0])):
        return source[:count]  # calls, even where the tuples would also make the rows of an array
    try:
        return first_samples(source, count, function)
    except (TypeError, ValueError) as error:
        if isinstance(source, (tuple, dict)) or hasattr(source, "__array__") or not isinstance(source, Iterable):
            raise bad_input(str(error), _FORMS) from None
        return list(itertools.islice(source, count))


def _unpacked(tree: Any) -> tuple[Any, ...]:
    return tree if type(tree) is tuple else (tree,)


def _columns(tree: Any, count: int) -> Any:
    if isinstance(tree, str):
        given = parse_type(tree)
        return Leaf(given.spec, given.bounds)
    if isinstance(tree, list) or (members := trees.children(tree)) is None:
        return leaf_of(tree[:count] if isinstance(tree, list) else _rows(tree, count), "an argument")
    return trees.rebuilt(tree, {key: _columns(member, count) for key, member in members.items()})


def _transposed(samples: Sequence[Any], path: str) -> Any:
    members = [None if isinstance(sample, list) else trees.children(sample) for sample in samples]
    if len({None if each is None else frozenset(each) for each in members}) > 1:
        raise bad_input(f"the examples of {path} differ in structure")
    if members[0] is None:
        return leaf_of(samples, path)
    parts = {key: _transposed([each[key] for each in members if each], f"{path}[{key!r}]") for key in members[0]}
    return trees.rebuilt(samples[0], parts)
