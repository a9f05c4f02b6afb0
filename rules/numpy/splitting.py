"""Views of the parts of an array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from np2tf.ruleapi import INT, Array, Size, Static, Value, lists, np, ops, require, rule, to_ir, to_size, views, wrap
from np2tf_rules.numpy.arranging import as_indices


def _parts(count: Size, part: Callable[[Any], Any]) -> Any:
    return [part(i) for i in range(count)] if isinstance(count, int) else lists.tabulated(count, part)


def _run(ary: Array, axis: int, start: Size, size: Size) -> Array:
    run = views.Run(to_size(start), to_size(size))
    return ary.viewed(views.Window(tuple(run if position == axis else None for position in range(ary.ndim))))


def _is_count(indices_or_sections: object) -> bool:
    if isinstance(indices_or_sections, Array):
        return not indices_or_sections.ndim
    return not lists.is_sequence(indices_or_sections)


def _sections(count: object) -> Size:
    sections = to_size(ops.cast(to_ir(count), INT))
    require(ops.greater(sections, 0), "the number of sections must be larger than 0")
    return to_size(ops.maximum(sections, 1))


@rule(
    numpy.array_split,
    uses=[
        "np.array_split(a2, 3, axis=1)",
        "np.array_split(a1, [k0, 3])",
        "np.concatenate(np.array_split(a1, j0)[::-1])",
    ],
    view=True,
)
def array_split(ary: Array, indices_or_sections: object, axis: int = 0) -> Any:
    axis = normalize_axis_index(axis, ary.ndim)
    size = ops.as_value(ary.dims[axis])
    if _is_count(indices_or_sections):
        count = _sections(indices_or_sections)
        each, longer = size // count, size % count
        return _parts(count, lambda i: _run(ary, axis, each * i + ops.minimum(longer, i), each + ops.cast(longer > i)))
    cuts = as_indices(indices_or_sections)
    if cuts.ndim != 1:
        raise TypeError("the cut points must be integers")
    before = (slice(None),) * axis
    if isinstance(cuts.shape[0], Value):
        ends = ops.concat([ops.as_value([0]), cuts, ops.reshape(size, [1])])
        return _parts(cuts.shape[0] + 1, lambda i: ary[(*before, slice(ops.take(ends, i), ops.take(ends, i + 1)))])
    points = [None, *wrap(cuts), None]
    return [ary[(*before, slice(start, stop))] for start, stop in zip(points, points[1:])]


@rule(
    numpy.split,
    uses=["np.split(a2, 2)", "np.split(a2, [1, j0], axis=-1)", "np.array([p.sum() for p in np.split(u1, s1_)])"],
    view=True,
)
def split(ary: Array, indices_or_sections: object, axis: int = 0) -> Any:
    if not _is_count(indices_or_sections):
        return array_split(ary, indices_or_sections, axis)
    axis = normalize_axis_index(axis, ary.ndim)
    size, count = ops.as_value(ary.dims[axis]), _sections(indices_or_sections)
    require(ops.equal(size % count, 0), "array split does not result in an equal division")
    each = size // count
    return _parts(count, lambda i: _run(ary, axis, each * i, each))


@rule(numpy.hsplit, uses=["np.hsplit(a2, [1])", "np.hsplit(a1, 2)"], view=True)
def hsplit(ary: Array, indices_or_sections: object) -> object:
    return split(ary, indices_or_sections, int(ary.ndim > 1))


@rule(numpy.vsplit, uses="np.vsplit(a2, [j0])", view=True)
def vsplit(ary: Array, indices_or_sections: object) -> object:
    if ary.ndim < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, indices_or_sections, 0)


@rule(numpy.dsplit, uses="np.dsplit(a3, [1, 2])", view=True)
def dsplit(ary: Array, indices_or_sections: object) -> object:
    return split(ary, indices_or_sections, 2)


def unstack(x: Array, *, axis: int = 0) -> Any:
    moved = np.moveaxis(x, axis, 0)
    parts = _parts(moved.dims[0], moved.__getitem__)
    return tuple(parts) if isinstance(parts, list) else parts


if hasattr(numpy, "unstack"):  # NumPy 2.1
    rule(numpy.unstack, uses="np.unstack(np.stack([a1, a1b], 1), axis=1)", view=True)(unstack)


@rule(numpy.trim_zeros, uses=["np.trim_zeros(k1)", "np.trim_zeros(a1, 'b')"], limits="arrays, not lists", view=True)
def trim_zeros(filt: object, trim: str = "fb", axis: Static = None) -> Array:
    if not isinstance(filt, Array):
        raise NotImplementedError("only an array can be trimmed")
    if (trim := trim.lower()) not in ("fb", "bf", "f", "b"):
        raise ValueError(f"unexpected characters in `trim`: {trim!r}")
    present, result = to_ir(filt, bool), filt
    for along in range(filt.ndim) if axis is None else normalize_axis_tuple(axis, filt.ndim):
        size = filt.dims[along]
        used, index = ops.reduce("any", present, set(range(filt.ndim)) - {along}), ops.iota(size)
        start = ops.clip(ops.reduce("min", ops.select(used, index, size)), 0, size) if "f" in trim else 0
        stop = ops.clip(ops.reduce("max", ops.select(used, index + 1, 0)), 0, size) if "b" in trim else size
        result = _run(result, along, start, ops.maximum(stop - start, 0))
    return result
