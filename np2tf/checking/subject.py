"""What is checked, and on what."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.signature import STRING, Kind, Options, Spec, Untyped

Sample = tuple[np.ndarray[Any, Any], ...]  # one array for each run-time leaf of the arguments
Place = tuple[int, ...]  # of a draw: each enclosing loop's number and index, then the draw's own number


class Difference(BaseException):
    """The two sides disagree. Not an Exception, so that the original's own `except` cannot swallow it."""


@dataclass(frozen=True)
class Steering:
    """Where to push the draws. `forced` gives single draws a value; `mode` is one of steering.MODES."""

    mode: str = "free"
    forced: Mapping[Any, float] = field(default_factory=dict)
    values: tuple[float, ...] = ()  # for the mode "thresholds"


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
            if not any(isinstance(leaf, (Spec, Untyped)) for leaf in trees.leaves(tree)):
                return tree
            return trees.map_leaves(lambda leaf: next(rest) if isinstance(leaf, (Spec, Untyped)) else leaf, tree)

        return tuple(map(fill, self.args)), {name: fill(tree) for name, tree in self.kwargs.items()}

    def arguments(self, sample: Sample) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """A copy of the sample, as the original receives it."""
        return self.filled([_received(array, spec) for array, spec in zip(sample, self.specs, strict=True)])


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
