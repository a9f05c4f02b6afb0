"""Copied into generated code that runs calls in Python."""

from __future__ import annotations

import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf


def _imported(name: str) -> Any:
    return pkgutil.resolve_name(name)


def _from_script(file: str, name: str) -> Any:
    """A global of the file that this one was converted from. Importing that here could start its training."""
    for module in list(sys.modules.values()):
        found = getattr(module, "__dict__", {})
        if os.path.basename(found.get("__file__") or "") == file and name in found:
            return found[name]
    raise ImportError(f"this calls `{name}` of {file}, so that file must be running or imported")


def _layout(result: Any) -> tuple[str, list[Any]]:
    """A result's structure as text, and its arrays and numbers."""
    if result is None:
        return "None", []
    if not isinstance(result, (dict, tuple, list)):
        return "_", [result.encode() if isinstance(result, str) else result]
    parts = [_layout(member) for member in (result.values() if isinstance(result, dict) else result)]
    labels = [f"{key}: " for key in result] if isinstance(result, dict) else [""] * len(parts)
    text = ", ".join(label + text for label, (text, _) in zip(labels, parts))
    return f"({text})", [leaf for _, leaves in parts for leaf in leaves]


def _in_python(
    call: Callable[..., Any],
    inputs: Sequence[Any],
    layout: str,
    types: Sequence[tuple[Any, Sequence[Any]]],
    where: str,
    changed: Sequence[int] = (),
) -> Any:
    """Run `call` on copies of the inputs. Gives its results, then the inputs that it is known to have `changed`.

    A size in `types` is a number, None for any, or the position and axis of an input that it equals.
    """

    def run(*given: Any) -> list[Any]:
        copies = [value.copy()[()] if isinstance(value, np.ndarray) else value for value in given]
        found, leaves = _layout(call(*copies))
        if found != layout:
            raise ValueError(f"{where} gave {found}, but was converted for {layout}")
        for position, (before, after) in enumerate(zip(given, copies)):
            if position not in changed and np.ndim(before) and before.tobytes() != after.tobytes():
                raise ValueError(f"{where} changed an argument in place, which it did not do when converted")
        results = [np.array(leaf, object if isinstance(leaf, bytes) else None) for leaf in leaves]
        for result, (dtype, sizes) in zip(results, types):
            shape = [given[size[0]].shape[size[1]] if isinstance(size, tuple) else size for size in sizes]
            if result.dtype != dtype.as_numpy_dtype or not tf.TensorShape(shape).is_compatible_with(result.shape):
                have, want = f"{result.dtype}{list(result.shape)}", f"{dtype.name}{shape}"
                raise ValueError(f"{where} gave {have}, but was converted for {want}; state its type with `returns`")
        return [*results, *(copies[position] for position in changed)]

    dtypes = [*(dtype for dtype, _ in types), *(inputs[position].dtype for position in changed)]
    shapes = [[size if isinstance(size, int) else None for size in sizes] for _, sizes in types]
    shapes += [inputs[position].shape for position in changed]
    outputs = tf.nest.flatten(tf.numpy_function(run, inputs, dtypes))
    results = [tf.ensure_shape(output, shape) for output, shape in zip(outputs, shapes)]
    return results[0] if len(results) == 1 else results
