"""What a function is compiled for: the types of its run-time arguments, and the options."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

STRING = np.dtype("O")  # tf.string; NumPy holds TensorFlow's strings in object arrays too


class Kind(enum.Enum):
    """What the original function holds, which decides how the value promotes."""

    ARRAY = "ndarray"
    SCALAR = "NumPy scalar"
    PYTHON = "Python scalar"
    TENSOR = "tf.Tensor"


@dataclass(frozen=True)
class Spec:
    """One run-time argument of one sample. A size is a number, a symbol shared between arguments, or unknown."""

    dtype: np.dtype[Any]
    shape: tuple[int | str | None, ...]
    kind: Kind = Kind.ARRAY  # an ARRAY of rank 0 reaches the function as a NumPy scalar
    any_width: bool = False  # an int64 that the generated function widens from any integer dtype

    def __str__(self) -> str:
        name = "int" if self.any_width else "string" if self.dtype == STRING else self.dtype.name
        sizes = ",".join("?" if size is None else str(size) for size in self.shape)
        return f"{name}[{sizes}]" if self.shape else name


@dataclass(frozen=True)
class Untyped:
    """An argument of unknown type. It may be returned or ignored; any other use raises `NeedsType`."""

    name: str


@dataclass(frozen=True)
class Unavailable:
    """A global whose value could not be found without running the script. Reaching it is a refusal."""

    reason: str


@dataclass(frozen=True, eq=False)
class Examples:
    """Real samples, from which the types of files and of Python regions are learned. They are read only if needed.

    A sample is a tuple of the run-time arguments, or a dict of their arrays by dotted name.
    """

    read: Callable[[], Sequence[tuple[Any, ...] | dict[str, Any]]]

    @classmethod
    def by_name(cls, columns: Mapping[str, Sequence[Any]]) -> Examples | None:
        """From the real values of each array, under its dotted name. None if one of them has none."""
        samples = [dict(zip(columns, row)) for row in zip(*columns.values())]
        return cls(lambda: samples) if samples else None


@dataclass(frozen=True)
class Options:
    float32: bool = False
    jit: bool = True
    fallback: bool = False
    returns: Any = ()  # pairs: text on a line of the source, and the type or example file of what is read there
    standalone: bool = False  # the code is written to a file, so it cannot refer to this process's objects
    examples: Examples | None = None
    workers: int = 0  # processes in which Python regions run; with none, they run in TensorFlow's threads
    seeded: bool = False  # Python regions draw from generators that are seeded for each sample
    layer: bool = False  # a generated file also has a Keras layer

    def __post_init__(self) -> None:
        """Options are a part of cache keys, so a mapping becomes pairs of texts."""
        pairs = self.returns.items() if isinstance(self.returns, Mapping) else self.returns
        if not isinstance(self.returns, (Mapping, tuple)) or not all(isinstance(key, str) for key, _ in pairs):
            raise TypeError('`returns` takes a dict such as {"np.load": "float32[N,3]"}')
        object.__setattr__(self, "returns", tuple((key, str(given)) for key, given in pairs))
