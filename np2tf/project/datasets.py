"""Objects with `__len__` and `__getitem__` as entry points. What is converted is the function of the index."""

from __future__ import annotations

import inspect
from collections.abc import Sized
from dataclasses import replace

import numpy as np

from np2tf.project.inputs import Input
from np2tf.project.mistakes import bad_input
from np2tf.project.request import Request
from np2tf.signature import Examples, Kind, Spec

_EXAMPLES = 16


def is_dataset(value: object) -> bool:
    """Whether `__getitem__` is the user's own. NumPy's and pandas's objects have one too."""
    if isinstance(value, (dict, tuple, list, np.ndarray)) or not isinstance(value, Sized):
        return False
    from np2tf.staging.libraries import is_users  # here, so that a mistyped file or name is reported at once

    return is_users(getattr(type(value), "__getitem__", len))


def gives_batches(dataset: object) -> bool:
    from np2tf.staging.libraries import is_listed

    return any(is_listed(base, "batches") for base in type(dataset).__mro__)


def over_indices(request: Request, dataset: Sized, expression: str) -> Request:
    """The request with the index's type and bounds, and with the items from which the types of files are learned."""
    if not (count := len(dataset)):
        raise bad_input(f"`{expression}` has no items", "run this where the files that it lists can be found")
    name = next(iter(inspect.signature(dataset.__getitem__).parameters))  # type: ignore[index]
    index = Input(Spec(np.dtype("int64"), (), Kind.PYTHON, any_width=True), (0, count - 1))
    examples = Examples.by_name({name: np.unique(np.linspace(0, count - 1, _EXAMPLES, dtype=np.int64)).tolist()})
    return replace(request, inputs={name: index, **request.inputs}, options={"examples": examples, **request.options})
