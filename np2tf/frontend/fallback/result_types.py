"""The types of what a region gives: as its trials show them, or as the user states them."""

from __future__ import annotations

import ast
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.errors import Code, ConversionError
from np2tf.frontend.fallback.plan import CannotCross
from np2tf.frontend.fallback.recipes import is_tensor
from np2tf.frontend.fallback.trials import Trials
from np2tf.ir.core import DType, Value
from np2tf.runtime.python_calls import _as_array
from np2tf.signature import STRING, Kind
from np2tf.staging import stated

_MOST_CHANNELS = 4
_SCALARS = (bool, int, float, complex, str)


@dataclass(frozen=True)
class Result:
    """One array or number. A size may be the position and axis of an input that it equals."""

    dtype: DType
    sizes: tuple[int | tuple[int, int] | None, ...]
    kind: Kind
    seen: Sequence[Any] = ()  # in each trial
    is_list: bool = False  # of numbers, which crosses as an array


def stated_type(text: str) -> Any:
    """A tree of Results, from a text such as `(uint8[H,W,3], {"label": int, "name": string})`."""
    problem = ConversionError(
        Code.BAD_INPUT, f"`{text}` in `returns` is not a type", "write it like uint8[H,W], string or (float32[N], int)"
    )

    def tree(node: ast.expr | None) -> Any:
        if isinstance(node, (ast.Tuple, ast.List)):
            return (tuple if isinstance(node, ast.Tuple) else list)(map(tree, node.elts))
        if isinstance(node, ast.Dict):
            keys = [getattr(key, "id", None) or getattr(key, "value", None) for key in node.keys]
            return dict(zip(keys, map(tree, node.values)))
        if isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, str)):
            return node.value and stated_type(node.value)
        if node is None or (found := stated.parse_type(name := ast.unparse(node))) is None:
            raise problem
        is_python = name in (kind.__name__ for kind in _SCALARS)
        return Result(found[0], tuple(found[1]), Kind.ARRAY if found[1] else Kind.PYTHON if is_python else Kind.SCALAR)

    try:
        return tree(ast.parse(text.replace("?", "_").replace("[]", "").strip(), mode="eval").body)
    except SyntaxError:
        raise problem from None


def describes(given: object, learned: object) -> bool:
    """Whether a stated type has the structure of a learned one, and fits all that was seen."""
    if isinstance(given, Result) and isinstance(learned, Result):
        shapes = [np.shape(value) for value in learned.seen]
        fits = all(size in (None, found) for shape in shapes for size, found in zip(given.sizes, shape))
        return fits and given.dtype == learned.dtype and len(given.sizes) == len(learned.sizes)
    ours, theirs = trees.children(given), trees.children(learned)
    if ours is None or theirs is None:
        return given is learned
    return ours.keys() == theirs.keys() and all(describes(ours[key], theirs[key]) for key in ours)


class Learner:
    """A region that is `fixed` cannot grow, so it takes more on trust. One that is `last` gives the final result."""

    def __init__(self, trials: Trials, inputs: Sequence[Value], fixed: bool, last: bool) -> None:
        self._trials, self._inputs, self._fixed, self._last = trials, inputs, fixed, last
        has_arrays = any(value.ndim for value in inputs)
        # A path or an index leads to data whose form the samples cannot vouch for.
        self._is_open = any(value.dtype == STRING for value in inputs) or (bool(inputs) and not has_arrays)

    def tree(self, seen: Sequence[object], name: str | None = None, is_top: bool = False) -> Any:
        """The type of the values that the variable `name` had."""
        first = seen[0]
        if all(value is None for value in seen) and (self._fixed or name is None):
            return None
        if isinstance(first, list) and not self._fixed:
            raise CannotCross("it gives a list, whose length may differ", name)
        is_numbers = all(isinstance(value, list) and _is_numbers(value) for value in seen)
        if (members := trees.children(first)) is None or (is_numbers and any(seen) and not (is_top and self._last)):
            return self._leaf(seen, name)
        parts = [trees.children(value) or {} for value in seen]
        if any(type(value) is not type(first) for value in seen) or any(
            part.keys() != members.keys() for part in parts
        ):
            raise CannotCross("the structure of what it gives differs from sample to sample", name)
        is_plain = type(first) in (tuple, list, dict) or hasattr(first, "_fields") or self._last
        if not is_plain or (isinstance(first, dict) and self._is_open and not self._fixed):
            raise CannotCross(f"it gives a {type(first).__name__}, whose members may differ", name)
        typed = {key: self.tree([part[key] for part in parts], name) for key in members}
        return typed if isinstance(first, dict) else trees.rebuilt(first, typed)

    def _leaf(self, seen: Sequence[Any], name: str | None) -> Result:
        is_list = isinstance(seen[0], list)
        filled = [value for value in seen if not (is_list and value == [])]
        if strange := [value for value in filled if not self._is_data(value)]:
            raise CannotCross(f"it gives a {type(strange[0]).__name__}, which a graph cannot hold", name)
        if any(type(value) is int and not -(2**63) <= value < 2**63 for value in filled):
            raise CannotCross("it gives an integer of more than 64 bits", name)
        arrays = [_as_array(value) for value in filled]
        dtypes, kinds = {array.dtype for array in arrays}, {(_kind_of(value), type(value) is bytes) for value in filled}
        may_widen = (self._last or is_list) and STRING not in dtypes
        if len({array.ndim for array in arrays}) > 1 or (len(dtypes) > 1 and not may_widen):
            raise CannotCross("the dtype or rank of what it gives differs from sample to sample", name)
        if len(kinds) > 1 and not self._last:
            raise CannotCross("it gives NumPy's types for some samples, and Python's for others", name)
        is_weak = [type(value) in (int, float) for value in filled]
        dtype = np.result_type(*(v if weak else array.dtype for v, weak, array in zip(filled, is_weak, arrays)))
        if dtype.kind not in "biufcO" or dtype.char in "gG" or (dtype == STRING and not all(map(_is_text, arrays))):
            raise CannotCross(f"it gives an array of {dtype}, which a graph cannot hold", name)
        shapes = [array.shape for array in arrays]
        sizes = [self._size(shapes, axis) for axis in range(arrays[0].ndim)]
        sizes[:1] = [None] if len(filled) < len(seen) else sizes[:1]
        kind = _kind_of(np.ravel(np.array(filled[0], object))[0] if is_list else filled[0])
        return Result(np.dtype(dtype.name), tuple(sizes), kind, seen, is_list)

    def _is_data(self, value: Any) -> bool:
        if isinstance(value, np.ma.MaskedArray):  # the mask would be lost
            return False
        if self._last:
            return (
                isinstance(value, (*_SCALARS, bytes, list, os.PathLike))
                or hasattr(value, "__array_interface__")
                or hasattr(value, "__array__")
            )
        if type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic):
            return bool(value.dtype.kind in "biufc" or isinstance(value, (str, bytes)))
        return type(value) in (*_SCALARS, bytes, list) or is_tensor(value)

    def _size(self, shapes: Sequence[tuple[int, ...]], axis: int) -> int | tuple[int, int] | None:
        sizes, runs = [shape[axis] for shape in shapes], self._trials.runs
        unknown = {
            (position, own): [run.given[position].shape[own] for run in runs]
            for position, value in enumerate(self._inputs)
            for own, size in enumerate(value.shape)
            if not isinstance(size, int)
        }
        if len(set(sizes)) > 1:
            return min((at for at in unknown if unknown[at] == sizes), key=lambda at: at[1] != axis, default=None)
        rank = len(shapes[0])
        is_channels = axis == rank - 1 and rank > (1 if self._last else 2) and sizes[0] <= _MOST_CHANNELS
        is_named = sizes[0] in self._trials.state.integers and sizes not in unknown.values()
        is_named &= (
            axis > 0 or rank > 2 or sizes[0] > (1 if rank == 1 else _MOST_CHANNELS)
        )  # else often a count of objects
        is_proved = not self._is_open and all(len(set(given)) > 1 for given in unknown.values())
        return sizes[0] if is_channels or is_named or is_proved else None


def _is_numbers(value: object) -> bool:
    """Whether a list spells out an array."""
    if not isinstance(value, list):
        return isinstance(value, (bool, int, float, np.number, np.bool_))
    return len({len(item) if isinstance(item, list) else None for item in value}) < 2 and all(map(_is_numbers, value))


def _is_text(array: Any) -> bool:
    return all(type(item) is bytes for item in array.flat)


def _kind_of(value: object) -> Kind:
    if type(value) in _SCALARS or isinstance(value, (str, os.PathLike)):
        return Kind.PYTHON
    return Kind.SCALAR if isinstance(value, (np.generic, bytes)) else Kind.TENSOR if is_tensor(value) else Kind.ARRAY
