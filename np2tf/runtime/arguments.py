"""Checks that a generated function is called with what it was converted for."""

from __future__ import annotations

import hashlib
import re
import types
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.runtime.failures import _require


def _input(x: Any, dtype: Any, shape: Sequence[int | None], name: str, target: str, batched: bool = False) -> Any:
    """An argument as a tensor, of the type that the function was converted for."""
    allowed = dtype if isinstance(dtype, list) else [dtype]
    x = tf.convert_to_tensor(x, dtype_hint=None if hasattr(x, "dtype") else allowed[0])
    if x.dtype in allowed and x.shape.is_compatible_with(shape):
        return x if x.shape.is_subtype_of(tf.TensorShape(shape)) else tf.ensure_shape(x, shape)

    def spelled(dtype: Any, shape: Any) -> str:
        sizes = ",".join("?" if size is None else str(size) for size in shape)
        return f"{dtype.name}[{sizes}]".removesuffix("[]")

    found = x.shape if x.shape.rank is not None else shape
    raise TypeError(
        f"`{name}` is {spelled(x.dtype, found)}, but this function was converted for {spelled(allowed[0], shape)}. "
        f'Run: np2tf convert {target} --input "{name}={spelled(x.dtype, found[int(batched) :])}"'
    )


def _captured(table: Any) -> Any:
    """A large table as a tensor that graphs refer to. As a constant, each of them would hold a copy."""
    with tf.init_scope():
        return tf.constant(table)


def _same_size(x: Any, axis: int, y: Any, other_axis: int, message: str) -> None:
    if x.shape[axis] is None or x.shape[axis] != y.shape[other_axis]:
        _require(tf.equal(tf.shape(x)[axis], tf.shape(y)[other_axis]), message)


def _batch_size(x: Any) -> Any:
    """A constant, if the static shape tells it."""
    return tf.shape(x, tf.int64)[0] if x.shape[0] is None else tf.constant(x.shape[0], tf.int64)


def _same_batch_size(**arguments: Any) -> Any:
    (name, x), *others = arguments.items()
    for other_name, other in others:
        _same_size(x, 0, other, 0, f"{name}.shape[0] and {other_name}.shape[0] must be equal")
    return _batch_size(x)


def _batch_of(x: Any, rows: Any, shape: Sequence[int | None]) -> Any:
    """`x`, with all that is known of its shape while tracing."""
    return tf.ensure_shape(x, [tf.get_static_value(rows), *shape])


def _rows(arguments: Any) -> Any:
    """The size of the batch, from whichever argument has a leading axis."""
    for x in tf.nest.flatten(arguments):
        if len(getattr(x, "shape", ())):
            return tf.shape(x, tf.int64)[0]
    if isinstance(arguments[-1], (list, tuple)):
        return tf.constant(len(arguments[-1]), tf.int64)
    raise TypeError("no argument tells the size of the batch: pass one seed for each row")


def _members(container: Any, keys: Sequence[Any], name: str) -> None:
    found = list(container if hasattr(container, "keys") else range(len(container)))
    if set(found) != set(keys):
        raise TypeError(f"`{name}` has the members {found}, but this function was converted for {keys}")


def _fixed(*settings: tuple[str, Any, Any]) -> None:
    """Each is a name, what was given for it, and what the function was converted for."""
    for name, given, value in settings:
        if repr(given) != repr(value):
            raise ValueError(
                f"`{name}` was fixed at {value!r}. To change it, run np2tf convert with --const {name}=..."
            )


def _fixed_object(given: Any, digest: str, name: str) -> None:
    if given is not ... and _digest(given) != digest:
        raise ValueError(f"`{name}` was fixed when this function was converted. Leave it out, or convert again")


def _digest(value: Any, depth: int = 6) -> str:
    """Tells objects apart by what they hold, in any process."""
    parts: Any = ()
    if isinstance(value, np.ndarray):
        text = f"{value.dtype} {value.shape} {value.tolist() if value.dtype.hasobject else value.tobytes().hex()}"
    elif isinstance(value, (tuple, list, dict)):
        text, parts = type(value).__name__, value.items() if isinstance(value, dict) else value
    elif isinstance(value, (set, frozenset)):
        text = str(sorted(map(_digest, value)))
    elif isinstance(value, types.CodeType):
        text, parts = str(value.co_names), value.co_consts
    elif isinstance(value, types.FunctionType):
        text, parts = value.__qualname__, [value.__code__, *(cell.cell_contents for cell in value.__closure__ or ())]
    elif hasattr(value, "__name__"):
        text, parts = value.__name__, [getattr(value, "__self__", None)]
    else:
        text = re.sub(r" at 0x\w+|(?<=^<)\S+\.", "", repr(value))  # without an address or a module
        parts = [vars(value)] if hasattr(value, "__dict__") else ()
    inner = [_digest(part, depth - 1) for part in parts] if depth else []
    return hashlib.sha256(ascii([text, inner]).encode()).hexdigest()[:12]
