"""Constants, spelled exactly."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from np2tf.ir.core import Constant, DType

_LONGEST_INLINE = 4  # elements
_SHORTEST_BROADCAST = 32  # elements


def dtype_name(dtype: DType) -> str:
    return "tf.string" if dtype.kind in "OSU" else f"tf.{dtype.name}"


def literal(value: object) -> str | None:
    """An expression for a plain Python or NumPy value, or None if it has no short one."""
    if isinstance(value, np.generic):
        return f"np.{value.dtype.name}({number(value)})" if value.dtype.kind in "biufc" else None
    if type(value) in (float, complex):
        return number(np.asarray(value)[()])
    if value is None or type(value) in (bool, int, str, bytes):
        return repr(value)
    if type(value) is dict:
        pairs = [(literal(key), literal(member)) for key, member in value.items()]
        return None if any(None in pair for pair in pairs) else f"{{{', '.join(f'{k}: {v}' for k, v in pairs)}}}"
    if type(value) is list or type(value) is tuple:
        members = [text for text in map(literal, value) if text is not None]
        if len(members) == len(value):
            return (
                f"[{', '.join(members)}]" if type(value) is list else f"({', '.join(members)}{',' * (len(value) == 1)})"
            )
    return None


def number(scalar: Any) -> str:
    """The shortest Python number that converts back to this NumPy scalar."""
    if isinstance(scalar, np.complexfloating):
        return f"complex({number(scalar.real)}, {number(scalar.imag)})"
    if not isinstance(scalar, np.floating):
        return repr(scalar.item() if isinstance(scalar, np.generic) else scalar)
    if not math.isfinite(scalar):
        return "np.nan" if math.isnan(scalar) else "np.inf" if scalar > 0 else "-np.inf"
    short = float(np.format_float_scientific(scalar))
    fits = abs(short) <= float(np.finfo(scalar.dtype).max) and scalar.dtype.type(short) == scalar
    return repr(short if fits else float(scalar))


def nested(array: Any) -> str:
    return f"[{', '.join(map(nested, array))}]" if isinstance(array, np.ndarray) else number(array)


def is_plain(array: Constant) -> bool:
    """Whether TensorFlow converts the elements exactly, given as Python numbers and told the dtype."""
    if array.dtype.kind == "f":  # it caches scalars by equality, which confuses -0.0 with 0.0
        return not (np.signbit(array) & (array == 0)).any()
    return array.dtype.kind in "biO" or (array.dtype.kind == "u" and int(array.max(initial=0)) < 2**63)


def identical(a: Constant, b: Constant) -> bool:
    return bool((a == b).all()) if a.dtype.hasobject else a.tobytes() == b.tobytes()


def _core(array: Constant) -> Constant:
    """The array, cut to length 1 along each axis that only repeats."""
    for axis, size in enumerate(array.shape):
        first = array[(*[slice(None)] * axis, slice(1))]
        if size > 1 and (not array.strides[axis] or identical(array, np.broadcast_to(first, array.shape))):
            array = first
    return array


def tensor(array: Constant, table: Callable[[Constant], str]) -> str:
    """An expression for a tf.Tensor. `table` gives one for an array that is kept at the top level of the file."""
    dtype, shape = dtype_name(array.dtype), list(array.shape)
    if not array.size:
        return f"tf.zeros({shape}, {dtype})"
    core = _core(array)
    if core.size == 1 and array.size > 1:
        scalar = core.reshape(())
        for name, fill in (("zeros", 0), ("ones", 1)):
            if not array.dtype.hasobject and identical(scalar, np.asarray(fill, array.dtype)):
                return f"tf.{name}({shape}, {dtype})"
        return f"tf.fill({shape}, {tensor(scalar, table)})"
    if array.size <= _LONGEST_INLINE:
        if not is_plain(array):
            return f"tf.constant({listing(array)})"
        return f"tf.constant({nested(array[()])}{'' if array.dtype.kind in 'bO' else f', {dtype}'})"
    if core.size * 2 <= array.size > _SHORTEST_BROADCAST and array.ndim <= 5:
        return f"tf.broadcast_to({tensor(core, table)}, {shape})"
    return _progression(array) or table(array)


def unwrapped(text: str) -> str | None:
    """The table or the list in an expression from `tensor`, where that is all there is to it."""
    match = re.fullmatch(r"tf\.constant\((_\w+|\[.*\])(, tf\.\w+)?\)", text)
    return match[1] if match else None


def _progression(array: Constant) -> str | None:
    """Evenly spaced whole numbers."""
    if array.dtype.name not in ("int32", "int64", "float32", "float64") or not (np.abs(array) < 2**24).all():
        return None
    start, step = int(array.flat[0]), int(array.flat[1]) - int(array.flat[0])
    stop = start + step * array.size
    if not step or abs(stop) >= 2**23 or not identical(np.arange(start, stop, step).astype(array.dtype), array):
        return None
    limits = [start, stop, step] if step != 1 else [start, stop] if start else [stop]
    text = f"tf.range({', '.join(map(str, limits))}, dtype={dtype_name(array.dtype)})"
    return text if array.ndim == 1 else f"tf.reshape({text}, {list(array.shape)})"


def listing(array: Constant) -> str:
    return f"np.array({nested(array[()])}, {'object' if array.dtype.hasobject else f'np.{array.dtype.name}'})"
