"""The filters of scipy.ndimage that pick an element of each window, and the morphology that is made of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
from scipy import ndimage

from np2tf.ruleapi import Array, Static, asarray, np, repeat_while, rule, static
from np2tf.ruleapi.toolkit import axis_index, broadcast_sizes, constant_of
from np2tf_rules.scipy.ndimage_arguments import chosen_axes, delivered, output_dtype, per_axis, truncated
from np2tf_rules.scipy.ndimage_filters import on_axes, reach_back, sized_like
from np2tf_rules.scipy.windows import extended, ranked

_LIMITS = "the window is a constant, or one of a few; as in SciPy, the result near NaN is not defined"
_MOST_UNROLLED_ITERATIONS = 2


def _footprint(size: object, footprint: object, count: int) -> Any:
    if footprint is None and size is None:
        raise RuntimeError("no footprint or filter size provided")
    mask = numpy.ones(per_axis(size, count), bool) if footprint is None else numpy.asarray(footprint, bool)
    if not mask.any():
        raise ValueError("an all-zero footprint is not supported")
    return mask


def picked_from_windows(x: Array, mask: Any, rank: int, axes: Any, mode: Any, cval: object, origin: Any) -> Array:
    """`mask` has one dimension for each of the axes."""
    mask, count = on_axes(mask, axes, x.ndim), int(mask.sum())
    is_separable = mask.all() and rank in (0, count - 1)
    longer, fill = x, truncated(cval, x.dtype)
    for axis, boundary, shift in zip(axes, per_axis(mode, len(axes)), per_axis(origin, len(axes))):
        taps = mask.shape[axis]
        before = reach_back(taps, shift)
        longer = extended(longer, axis, before, taps - 1 - before, boundary, fill)
        if is_separable and taps > 1:
            longer = ranked(longer, on_axes(numpy.ones(taps, bool), [axis], x.ndim), taps - 1 if rank else 0)
    return sized_like(longer if is_separable else ranked(longer, mask, rank), x)


def _filter(
    input: Array,
    rank_of: Callable[[int], int],
    size: Static = None,
    footprint: Static = None,
    output: object = None,
    mode: Static = "reflect",
    cval: object = 0.0,
    origin: Static = 0,
    axes: Static = None,
) -> Any:
    dtype, axes = output_dtype(input, output), chosen_axes(axes, input.ndim)
    mask = _footprint(size, footprint, len(axes))
    rank = rank_of(int(mask.sum()))
    if not 0 <= rank < mask.sum():
        raise RuntimeError("rank not within filter footprint size")
    fits = constant_of(cval) is not None and numpy.array_equal(
        constant_of(truncated(cval, input.dtype)), constant_of(cval)
    )
    source = input if fits or input.dtype.kind == "f" else asarray(input, float)
    return delivered(truncated(picked_from_windows(source, mask, rank, axes, mode, cval, origin), dtype), output)


def _fixed_rank_rule(function: Any, rank_of: Callable[[int], int]) -> None:
    name = f"scipy.ndimage.{function.__name__}"
    uses = [f"{name}(u2, 3)", f"{name}(d2, footprint=[[1, 0, 1], [0, 1, 1]], mode='constant', cval=1, origin=(0, 1))"]

    @rule(function, uses=[*uses, f"{name}(d3, (7, 5), mode='nearest', axes=(0, 1))"], limits=_LIMITS)
    def apply(
        input: Array,
        size: Static = None,
        footprint: Static = None,
        output: object = None,
        mode: Static = "reflect",
        cval: object = 0.0,
        origin: Static = 0,
        *,
        axes: Static = None,
    ) -> object:
        return _filter(input, rank_of, size, footprint, output, mode, cval, origin, axes)


def _given_rank_rule(function: Any, rank_of: Callable[[Any, int], int], example: int) -> None:
    keyword = function.__name__.removesuffix("_filter")

    @rule(function, uses=f"scipy.ndimage.{function.__name__}(d2, {keyword}={example}, size=(2, 3))", limits=_LIMITS)
    def apply(input: Array, *args: object, **options: object) -> object:
        which, *others = args if args else (options.pop(keyword),)
        names = ("size", "footprint", "output", "mode", "cval", "origin")
        options = {**dict(zip(names, others)), **options}
        options = {name: value if name in ("output", "cval") else static(value) for name, value in options.items()}
        return _filter(input, lambda count: rank_of(static(which), count), **options)


def _one_axis_rule(function: Any, rank_of: Callable[[int], int]) -> None:
    @rule(function, uses=f"scipy.ndimage.{function.__name__}(d2, 4, 0, origin=-1)", limits=_LIMITS)
    def apply(
        input: Array,
        size: int,
        axis: int = -1,
        output: object = None,
        mode: str = "reflect",
        cval: object = 0.0,
        origin: int = 0,
    ) -> object:
        return _filter(input, rank_of, size, None, output, mode, cval, origin, axis_index(axis, input.ndim))


def _percentile_rank(percentile: float, count: int) -> int:
    if not -100 <= percentile <= 100:
        raise RuntimeError("invalid percentile")
    return count - 1 if percentile == 100 else int(count * (percentile % 100) / 100)


_fixed_rank_rule(ndimage.median_filter, lambda count: count // 2)
_fixed_rank_rule(ndimage.minimum_filter, lambda _: 0)
_fixed_rank_rule(ndimage.maximum_filter, lambda count: count - 1)
_one_axis_rule(ndimage.minimum_filter1d, lambda _: 0)
_one_axis_rule(ndimage.maximum_filter1d, lambda count: count - 1)
_given_rank_rule(ndimage.rank_filter, lambda rank, count: rank + count * (rank < 0), -2)
_given_rank_rule(ndimage.percentile_filter, _percentile_rank, 30)


def _morphed(x: Array, mask: Any, grows: bool, mode: Any, cval: Any, origin: Any) -> Array:
    """A dilation if it `grows`, else an erosion."""
    if grows:
        origin = [-shift - (1 - taps % 2) for shift, taps in zip(per_axis(origin, x.ndim), mask.shape)]
    rank = int(mask.sum()) - 1 if grows else 0
    return picked_from_windows(x, numpy.flip(mask) if grows else mask, rank, range(x.ndim), mode, cval, origin)


def _grey_rule(function: Any, *steps: bool) -> None:
    @rule(function, uses=f"scipy.ndimage.{function.__name__}(u2, (3, 2))", limits=f"no `structure`; {_LIMITS}")
    def apply(
        input: Array,
        size: Static = None,
        footprint: Static = None,
        *,
        output: object = None,
        mode: Static = "reflect",
        cval: object = 0.0,
        origin: Static = 0,
    ) -> object:
        result = input
        for grows in steps:
            result = _morphed(result, _footprint(size, footprint, input.ndim), grows, mode, cval, origin)
        return delivered(truncated(result, output_dtype(input, output)), output)


_grey_rule(ndimage.grey_erosion, False)
_grey_rule(ndimage.grey_dilation, True)
_grey_rule(ndimage.grey_opening, False, True)
_grey_rule(ndimage.grey_closing, True, False)


def connections(structure: object, ndim: int) -> Any:
    return ndimage.generate_binary_structure(ndim, 1) if structure is None else _footprint(None, structure, ndim)


def _binary(x: Array, grows: bool, structure: Any, iterations: Any, mask: Any, border: Any, origin: Any) -> Any:
    """Fewer than one iteration means until nothing changes."""

    def step(current: Array) -> Any:
        new = _morphed(current, connections(structure, x.ndim), grows, "constant", border != 0, origin)
        return new if mask is None else np.where(mask != 0, new, current)

    def counted(done: Any, _: object, current: Array) -> Any:
        new = step(current)
        return done + 1, np.any(new != current) & (done + 1 != iterations), new

    result = x != 0
    if constant_of(iterations) is None or not 1 <= iterations <= _MOST_UNROLLED_ITERATIONS:
        return repeat_while(lambda _, going, __: going, counted, [0, numpy.True_, result])[2]
    for _ in range(iterations):
        result = step(result)
    return result


def _single_rule(function: Any, grows: bool) -> None:
    name = f"scipy.ndimage.{function.__name__}"

    @rule(function, uses=[f"{name}(b3)", f"{name}(s2, np.ones((2, 3)), j0, b2, border_value=1)"], limits=_LIMITS)
    def apply(
        input: Array,
        structure: Static = None,
        iterations: object = 1,
        mask: Array | None = None,
        output: Array | None = None,
        border_value: int = 0,
        origin: Static = 0,
        brute_force: bool = False,
    ) -> object:
        del brute_force  # it only chooses an algorithm
        return delivered(_binary(input, grows, structure, iterations, mask, border_value, origin), output)


def _double_rule(function: Any, grows_first: bool) -> None:
    @rule(function, uses=f"scipy.ndimage.{function.__name__}(s2, np.ones((2, 2)))", limits=_LIMITS)
    def apply(
        input: Array,
        structure: Static = None,
        iterations: object = 1,
        output: Array | None = None,
        origin: Static = 0,
        mask: Array | None = None,
        border_value: int = 0,
    ) -> object:
        for grows in (grows_first, not grows_first):
            input = _binary(input, grows, structure, iterations, mask, border_value, origin)
        return delivered(input, output)


_single_rule(ndimage.binary_erosion, grows=False)
_single_rule(ndimage.binary_dilation, grows=True)
_double_rule(ndimage.binary_opening, grows_first=False)
_double_rule(ndimage.binary_closing, grows_first=True)


@rule(ndimage.binary_fill_holes, uses="scipy.ndimage.binary_fill_holes(s2)", limits=_LIMITS)
def binary_fill_holes(
    input: Array, structure: Static = None, output: Array | None = None, origin: Static = 0
) -> object:
    outside = _binary(broadcast_sizes(False, *input.shape), True, structure, 0, input == 0, 1, origin)
    return delivered(~outside, output)
