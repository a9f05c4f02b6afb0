"""What is checked, and on what."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.samples.runs import is_run_time
from np2tf.signature import STRING, Examples, Kind, Options, Spec, Untyped

Sample = tuple[np.ndarray[Any, Any], ...]  # one array for each run-time leaf of the arguments
Place = tuple[int, ...]  # of a draw: each enclosing loop's number and index, then the draw's own number


class Difference(BaseException):
    """The two sides disagree. Not an Exception, so that the original's own `except` cannot swallow it."""


@dataclass(frozen=True, eq=False)
class Steering:
    """Where to push the draws. `forced` gives single draws a value; `mode` is one of steering.MODES."""

    mode: str = "free"
    forced: Mapping[Any, float] = field(default_factory=dict)
    values: tuple[float, ...] = ()  # for the mode "thresholds"
    kept: Mapping[Place, Any] = field(default_factory=dict)  # the bits that an earlier case drew

    @property
    def steers(self) -> bool:
        return self.mode != "free" or bool(self.forced or self.kept)

    @property
    def only_forced(self) -> Steering:
        return Steering(forced=self.forced)


@dataclass(frozen=True, eq=False)
class Case:
    sample: Sample
    seed: int
    steering: Steering = Steering()


@dataclass(frozen=True)
class Subject:
    """The original, with its arguments as trees of Spec, Untyped and constants."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    options: Options = Options()
    dataset: Any = None  # the object whose `__getitem__` the function is, if it is checked as a whole

    @cached_property
    def specs(self) -> list[Spec]:
        """An argument that is only passed through is given integers."""
        found = [leaf for leaf in trees.leaves((self.args, dict(self.kwargs))) if isinstance(leaf, (Spec, Untyped))]
        return [leaf if isinstance(leaf, Spec) else Spec(np.dtype("int64"), ()) for leaf in found]

    @cached_property
    def names(self) -> list[str]:
        """The dotted name of each spec."""
        args, kwargs = self.filled([Untyped(str(position)) for position in range(len(self.specs))])
        names: dict[int, str] = {}

        def visit(tree: Any, path: str) -> None:
            if isinstance(tree, Untyped):
                names[int(tree.name)] = path
            for key, member in (trees.children(tree) or {}).items():
                visit(member, f"{path}.{tree._fields[key] if hasattr(tree, '_fields') else key}")

        for name, tree in inspect.signature(self.function).bind(*args, **kwargs).arguments.items():
            visit(tree, name)
        return [names[position] for position in range(len(names))]

    def filled(self, values: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        rest = iter(values)

        def fill(tree: Any) -> Any:
            if not is_run_time(tree):
                return tree
            return trees.map_leaves(lambda leaf: next(rest) if isinstance(leaf, (Spec, Untyped)) else leaf, tree)

        return tuple(map(fill, self.args)), {name: fill(tree) for name, tree in self.kwargs.items()}

    def arguments(self, sample: Sample, as_tensors: bool = False) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """A copy of the sample, as the original receives it."""
        specs = [replace(spec, kind=Kind.TENSOR) for spec in self.specs] if as_tensors else self.specs
        return self.filled([_received(array, spec) for array, spec in zip(sample, specs, strict=True)])

    def element(self, values: Sequence[Any]) -> tuple[Any, ...] | None:
        """The values as an element of a Dataset, or None if a pipeline could not pass them to the function."""
        count = max((k + 1 for k, tree in enumerate(self.args) if is_run_time(tree)), default=0)
        if not count or is_run_time(dict(self.kwargs)) or not all(map(_is_element, self.args[:count])):
            return None
        return self.filled(values)[0][:count]

    def with_specs(self, specs: Sequence[Spec]) -> Subject:
        leaves = trees.leaves((self.args, dict(self.kwargs)))
        old = [leaf for leaf in leaves if isinstance(leaf, (Spec, Untyped))]
        args, kwargs = self.filled([leaf if isinstance(leaf, Untyped) else spec for leaf, spec in zip(old, specs)])
        return replace(self, args=args, kwargs=kwargs)

    def learning_from(self, examples: Sequence[Sequence[Any]]) -> Subject:
        """With real values of each spec, from which the compiler learns what files and Python regions give."""
        return replace(self, options=replace(self.options, examples=Examples.by_name(dict(zip(self.names, examples)))))


def _is_element(tree: Any) -> bool:
    if isinstance(tree, (tuple, dict)):
        return all(map(_is_element, (trees.children(tree) or {}).values()))
    return isinstance(tree, (Spec, Untyped))


def _received(array: np.ndarray[Any, Any], spec: Spec) -> Any:
    if spec.kind is Kind.TENSOR:
        return tf.constant(array, tf.as_dtype(spec.dtype))
    if spec.kind is Kind.PYTHON:
        return array.item().decode() if spec.dtype == STRING else array.item()
    return array.copy()[()]


def as_leaf(value: Any) -> np.ndarray[Any, Any]:
    """As TensorFlow would hold it: text becomes bytes in an object array."""
    if isinstance(value, (bytes, str)):  # NumPy's own text types drop trailing zero bytes
        return np.array(value.encode() if isinstance(value, str) else bytes(value), STRING)
    array = np.asarray(value)
    if array.dtype.kind not in "SUO":
        return array
    encoded = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    return np.array(encoded, STRING).reshape(array.shape)
