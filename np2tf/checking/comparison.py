"""Compares two results: structure, dtype, shape and value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf import trees
from np2tf.checking.subject import Difference, as_leaf

TOLERANCES = {2: 4e-3, 4: 1e-5, 8: 1e-10}  # by the width in bytes of the narrowest float on the way
_SINGLE = {"float64": "float32", "complex128": "complex64"}


@dataclass(frozen=True)
class Leeway:
    tolerance: float | None = None  # the user's, in the place of TOLERANCES
    float32: bool = False
    widened: bool = False  # the compiler said that a result's dtype depends on a branch, and takes the wider one
    has_python: bool = False  # part of the function stays in Python, where its draws cannot be recorded


@dataclass(frozen=True)
class Pair:
    path: str
    wanted: np.ndarray[Any, Any]
    got: np.ndarray[Any, Any]


def pairs(wanted: Any, got: Any, leeway: Leeway, path: str = "the result") -> Iterator[Pair]:
    """The leaves side by side, once their structure, dtype and shape are seen to agree."""
    left, right = _members(wanted), _members(got)
    if left is not None and right is None and isinstance(wanted, (list, tuple)) and got is not None:
        left = None  # a list whose length varies becomes one tensor
    if left is None and right is None:
        if wanted is None or got is None:
            if wanted is not got:
                raise Difference(f"{path} is {_kind(got)}, but the original gives {_kind(wanted)}")
        else:
            yield _pair(path, wanted, as_leaf(got), leeway)
    elif left is None or right is None or left.keys() != right.keys():
        raise Difference(f"{path} is {_kind(got)}, but the original gives {_kind(wanted)}")
    else:
        for key, member in left.items():
            yield from pairs(member, right[key], leeway, f"{path.removeprefix('the ')}[{key!r}]")


def _members(tree: Any) -> dict[Any, Any] | None:
    return dict(zip(tree._fields, tree)) if hasattr(tree, "_fields") else trees.children(tree)


def _kind(tree: Any) -> str:
    members = _members(tree)
    if members is None:
        return "None" if tree is None else "one array"
    return f"{len(members)} values" if type(tree) in (tuple, list) else f"the members {list(members)}"


def _pair(path: str, original: Any, got: np.ndarray[Any, Any], leeway: Leeway) -> Pair:
    try:
        wanted = as_leaf(original)
    except ValueError:
        raise Difference(f"{path} is one array, but the original gives items of different shapes") from None
    if isinstance(original, (list, tuple)) and not original and got.shape[:1] == (0,):
        return Pair(path, got, got)
    narrowed = _SINGLE.get(wanted.dtype.name) if leeway.float32 else None
    has_no_width = type(original) in (int, float) and wanted.dtype.kind == got.dtype.kind
    is_wider = leeway.widened and (np.can_cast(wanted.dtype, got.dtype) or (leeway.float32 and got.dtype.kind in "fc"))
    if got.dtype not in (wanted.dtype, narrowed or wanted.dtype) and not has_no_width and not is_wider:
        raise Difference(f"{path} is {got.dtype}, but the original gives {wanted.dtype}")
    if wanted.shape != got.shape:
        raise Difference(f"{path} has the shape {got.shape}, but the original gives {wanted.shape}")
    return Pair(path, wanted, got)


def _inexact(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    return array.astype(np.promote_types(array.dtype, np.float32), copy=False)


def distance(first: np.ndarray[Any, Any], second: np.ndarray[Any, Any]) -> Any:
    """0 between equal infinities or two NaNs, and infinite where only one side is finite."""
    with np.errstate(all="ignore"):
        gap = np.abs(_inexact(first) - _inexact(second))
    if first.dtype.kind in "biu" and second.dtype.kind in "biu":
        return np.maximum(gap, first != second)  # floats cannot tell large neighbours apart
    if np.isfinite(gap).all():
        return gap
    same = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(same, 0, np.nan_to_num(gap, nan=np.inf, posinf=np.inf))


def _finite(sizes: Any) -> Any:
    return sizes if np.isfinite(sizes).all() else np.nan_to_num(sizes, nan=0, posinf=0)


def _require_none(pair: Pair, wrong: Any) -> None:
    if wrong.any():
        at = tuple(map(int, np.argwhere(wrong)[0]))
        where = f"{pair.path} at {list(at)}" if at else pair.path
        count = f" ({wrong.sum()} of {wrong.size} elements differ)" if wrong.size > 1 else ""
        raise Difference(f"{where} is {pair.got[at]!s}, but the original gives {pair.wanted[at]!s}{count}")


def require_no_new_nan(pair: Pair) -> None:
    """No rounding excuses a NaN or an infinity that the original does not give."""
    if pair.got.dtype.kind in "fc" and not pair.wanted.dtype.hasobject and not np.isfinite(pair.got).all():
        _require_none(pair, ~np.isfinite(pair.got) & (distance(pair.wanted, pair.got) > 0))


def value_error(pair: Pair, tolerance: float, library: float, nudged: Sequence[Any] = ()) -> float:
    """The largest error, as a share of the scale. Raises if an element is further off than it may be.

    An element's scale is its own size plus the mean size. `library` is a share of the largest size, and applies to
    integers too. `nudged` are the original's results with its rounding nudged, which show what rounding can do.
    """
    wanted, got = pair.wanted, pair.got
    if wanted.dtype == got.dtype and np.array_equal(wanted, got):
        return 0.0
    if wanted.dtype.hasobject or got.dtype.hasobject:
        _require_none(pair, np.asarray(wanted != got))
        return 0.0
    gap, sizes = distance(wanted, got), _finite(np.abs(_inexact(wanted)))
    scale = sizes + (sizes / max(sizes.size, 1)).sum()
    allowed = library * sizes.max(initial=0)
    if wanted.dtype.kind in "fc":  # TensorFlow flushes the smallest floats to zero
        allowed = allowed + tolerance * scale + float(np.finfo(got.dtype).tiny if got.dtype.kind in "fc" else 0)
    wrong = np.array(gap > allowed)
    if nudged:
        own, others = wanted[wrong], [other[wrong] for other in nudged]
        moved = np.max([_finite(distance(own, other)) for other in others], axis=0)
        is_lucky = ~np.isfinite(own) & np.isfinite(others).any(axis=0) & np.isfinite(got[wrong])
        wrong[wrong.copy()] = (np.asarray(gap - allowed)[wrong] > 3 * moved) & ~is_lucky
    _require_none(pair, wrong)
    return 0.0 if nudged else float(np.max(gap / np.maximum(scale, np.finfo(scale.dtype).tiny), initial=0))
