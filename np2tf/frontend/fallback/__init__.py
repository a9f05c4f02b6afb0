"""The fallback: one call that has no rule runs in `tf.numpy_function`, and all around it is still compiled."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.emit.constants import dtype_name
from np2tf.errors import Code, ConversionError
from np2tf.frontend.fallback.recipes import Deferred, Recipe, snapshot
from np2tf.frontend.fallback.trials import Trial, trials
from np2tf.ir import ops
from np2tf.ir.core import DType, Value
from np2tf.runtime import fallback as helpers
from np2tf.signature import STRING, Kind
from np2tf.staging import live, stated
from np2tf.staging.array import fresh, wrap
from np2tf.staging.checks import located
from np2tf.staging.conversion import checked_dtype
from np2tf.staging.dispatch import name_of
from np2tf.staging.registry import library_of
from np2tf.staging.stage import note, stage

# A trial call into one of these could change something outside the process.
_NEVER_TRIED = {"os", "posix", "nt", "io", "shutil", "pathlib", "socket", "subprocess", "tempfile", "sys"}
_NEVER_TRIED |= {
    "urllib",
    "http",
    "requests",
    "signal",
    "sqlite3",
    "smtplib",
    "ftplib",
    "multiprocessing",
    "webbrowser",
}
_WRITES = ("save", "write", "dump", "tofile", "to_csv", "show", "remove", "delete", "send", "upload")
_HELPERS = (helpers._imported, helpers._from_script, live._captured, helpers._in_python)


@dataclass(frozen=True)
class _Result:
    """One array or number that the call gives. A size may be the position and axis of an input that it equals."""

    dtype: DType
    sizes: tuple[int | tuple[int, int] | None, ...]
    kind: Kind
    shares: int | None = None  # the input that it may be a view of


def run_in_python(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    recipe = Recipe(function, args, kwargs)
    name = name_of(function.example if isinstance(function, Deferred) else function)
    text, changed = stated.statement(), []
    if text is not None and not isinstance(function, type) and function is not getattr:
        result = _stated(text)
    else:
        seen = _tried(recipe, name)
        if not _is_data(seen[0].result) and trees.children(seen[0].result) is None:
            return Deferred(snapshot((function, args, kwargs)), seen[0].result, run_in_python)
        result, changed = _observed(seen, recipe, name), _changed(seen)
    for part in recipe.parts:
        part._use()
    note(f"`{name}` runs in Python: it holds the GIL, and cannot run on the tf.data service", warning=True)
    values = _emitted(recipe, result, changed, name)
    for position, value in zip(changed, values[len(values) - len(changed) :]):
        recipe.arrays[position].assign(value)
    outputs = iter(values)
    return _each(result, lambda leaf: _held(next(outputs), leaf, recipe))


def _each(tree: Any, change: Any) -> Any:
    """In the order of `_layout`."""
    if isinstance(tree, dict):
        return {key: _each(member, change) for key, member in tree.items()}
    if isinstance(tree, (tuple, list)):
        members = [_each(member, change) for member in tree]
        return members if isinstance(tree, list) else getattr(type(tree), "_make", tuple)(members)
    return None if tree is None else change(tree)


def _stated(text: str) -> Any:
    def leaf(type_text: Any) -> _Result:
        if type_text == "str":
            return _Result(STRING, (), Kind.PYTHON)
        if (found := stated.parse_type(str(type_text))) is None:
            raise ConversionError(
                Code.BAD_INPUT, f"`{type_text}` in `returns` is not a type", "write it like uint8[H,W]"
            )
        kind = Kind.ARRAY if found[1] else Kind.PYTHON if type_text in ("bool", "int", "float") else Kind.SCALAR
        return _Result(found[0], tuple(found[1]), kind)

    try:
        return _each(ast.literal_eval(text), leaf)
    except (ValueError, SyntaxError):
        return leaf(text)


def _tried(recipe: Recipe, name: str) -> list[Trial]:
    key = re.split(r"[. ]", name)[-1]
    functions = [thing for thing in recipe.objects.values() if callable(thing)]
    acts = any(library_of(each) in _NEVER_TRIED or each in (open, input, eval, exec) for each in functions)
    if acts or key.lower().endswith(_WRITES) or any(value.dtype == STRING for value in recipe.inputs):
        raise stated.unknown(f"`{name}` cannot be tried on made-up data, so its result is not known", key, "float32[N]")
    try:
        return trials(recipe)
    except Exception as error:
        reason = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        raise stated.unknown(f"`{name}` fails on made-up data ({reason})", key, "float32[N]") from None


def _is_data(leaf: Any) -> bool:
    is_tensor = library_of(type(leaf)) == "tensorflow" and hasattr(leaf, "numpy")
    return leaf is None or is_tensor or isinstance(leaf, (np.ndarray, np.generic, int, float, complex, str, bytes))


def _type_of(leaf: Any) -> tuple[DType, int, Kind]:
    if isinstance(leaf, (str, bytes)):
        return STRING, 0, Kind.PYTHON if isinstance(leaf, str) else Kind.SCALAR
    kinds = ((np.ndarray, Kind.ARRAY), (np.generic, Kind.SCALAR), ((int, float, complex), Kind.PYTHON))
    kind = next((kind for types, kind in kinds if isinstance(leaf, types)), Kind.TENSOR)
    return checked_dtype(np.asarray(leaf).dtype), np.ndim(leaf), kind


def _leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    _each(tree, found.append)
    return found


def _observed(seen: Sequence[Trial], recipe: Recipe, name: str) -> Any:
    rows = [_leaves(trial.result) for trial in seen]
    if strange := [leaf for row in rows for leaf in row if not _is_data(leaf)]:
        message = f"`{name}` gives a {type(strange[0]).__name__} among its results, which a graph cannot hold"
        raise ConversionError(Code.RESULT, message, "give it a rule with @np2tf.rule")
    if len({(helpers._layout(trial.result)[0], *map(_type_of, row)) for trial, row in zip(seen, rows)}) > 1:
        message = f"the structure, dtype or rank of what `{name}` gives differs from call to call"
        raise ConversionError(Code.RESULT, message, "give it a rule with @np2tf.rule")
    results: Iterator[_Result] = (_result(column, seen, recipe.inputs) for column in zip(*rows))
    return _each(seen[0].result, lambda _: next(results))


def _result(column: Sequence[Any], seen: Sequence[Trial], inputs: Sequence[Value]) -> _Result:
    dtype, ndim, kind = _type_of(column[0])
    open_axes = [(k, a) for k, value in enumerate(inputs) for a, s in enumerate(value.shape) if not isinstance(s, int)]

    def size(axis: int) -> Any:
        sizes = [leaf.shape[axis] for leaf in column]
        equal = [(k, a) for k, a in open_axes if sizes == [trial.given[k].shape[a] for trial in seen]]
        return min(equal, key=lambda at: at[1] != axis) if equal else sizes[0] if len(set(sizes)) == 1 else None

    pairs = ((leaf, *given) for leaf, trial in zip(column, seen) for given in enumerate(trial.afterwards))
    shares = next((k for leaf, k, given in pairs if kind is Kind.ARRAY and np.may_share_memory(leaf, given)), None)
    return _Result(dtype, tuple(map(size, range(ndim))), kind, shares)


def _changed(seen: Sequence[Trial]) -> list[int]:
    pairs = (pair for trial in seen for pair in enumerate(zip(trial.given, trial.afterwards)))
    return sorted({position for position, (before, after) in pairs if before.tobytes() != after.tobytes()})


def _emitted(recipe: Recipe, result: Any, changed: list[int], name: str) -> tuple[Value, ...]:
    inputs, results = recipe.inputs, _leaves(result)
    types = ", ".join(f"({dtype_name(each.dtype)}, {list(each.sizes)})" for each in results)
    slots = ", ".join(f"\0{position}\1" for position in range(len(inputs)))
    parts = [recipe.text, f"[{slots}]", repr(helpers._layout(result)[0]), f"[{types}]", repr(located(f"`{name}`"))]
    text = f"\0_in_python\1({', '.join([*parts, *([f'changed={changed}'] if changed else [])])})"
    spelling = text.translate(str.maketrans({"{": "{{", "}": "}}", "\0": "{", "\1": "}"}))
    used = tuple(helper for helper in _HELPERS if f"\0{helper.__name__}\1" in text)
    outputs = [
        (each.dtype, [inputs[size[0]].shape[size[1]] if isinstance(size, tuple) else size for size in each.sizes])
        for each in results
    ]
    outputs += [(inputs[position].dtype, list(inputs[position].shape)) for position in changed]
    # The key and the loops' indices make it differ by row and by iteration, whatever its arguments are.
    state = stage()
    place = [value for value in (state.key, *(index for _, index in state.loops)) if isinstance(value, Value)]
    return ops.Kernel(spelling, used, can_fail=True, effect=True, cost=1000, runs_python=True)(
        [*inputs, *place], outputs
    )


def _held(value: Value, result: _Result, recipe: Recipe) -> Any:
    if result.shares is not None:
        return recipe.arrays[result.shares].maybe_viewed(value)
    return fresh(value, contiguous=False) if result.kind is Kind.ARRAY else wrap(value, result.kind)
