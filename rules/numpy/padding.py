"""np.pad. Widths may be run-time values, and wider than the array."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import INT, Array, Size, Static, Value, asarray, fresh, np, ops, require, rule, to_ir, to_size, wrap
from np2tf.ruleapi.toolkit import require_room

_LONG_SIGNAL = 2048  # elements
_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
_OPTIONS: dict[str, str | None] = {"constant": "constant_values", "linear_ramp": "end_values", "edge": None}
_OPTIONS |= {"wrap": None, "empty": None, "reflect": "reflect_type", "symmetric": "reflect_type"}
_OPTIONS |= dict.fromkeys(_STATISTICS, "stat_length")


def _pairs(given: object, ndim: int) -> list[tuple[Value, Value]]:
    """A scalar for each side of each axis."""
    table = to_ir(given)
    if table.ndim > 2:
        raise ValueError("expected a number, a pair, or a pair for each axis")
    places = numpy.arange(int(asarray(wrap(table)).size)).reshape([int(size) for size in asarray(wrap(table)).shape])

    def entry(place: int) -> Value:
        value = table
        for index in numpy.unravel_index(place, places.shape):
            value = ops.take(value, int(index))
        return value

    return [(entry(before), entry(after)) for before, after in numpy.broadcast_to(places, (ndim, 2))]


def _widths(pad_width: object, ndim: int) -> list[tuple[Size, Size]]:
    if isinstance(pad_width, dict):
        by_axis = {range(ndim)[axis]: width for axis, width in pad_width.items()}
        return [_widths(by_axis.get(axis, 0), 1)[0] for axis in range(ndim)]
    if to_ir(pad_width).dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type")
    return [(_width(before), _width(after)) for before, after in _pairs(pad_width, ndim)]


def _width(width: Value) -> Size:
    require(width >= 0, "index can't contain negative values")
    return to_size(ops.maximum(ops.cast(width, INT), 0))


def _constant(x: Value, widths: list[tuple[Size, Size]], values: object) -> Value:
    fills = [[ops.cast(fill, x.dtype) for fill in pair] for pair in _pairs(values, x.ndim)]
    if len({fill for pair in fills for fill in pair}) == 1:
        return ops.pad(x, widths, fills[0][0])
    for axis, ((before, after), pair) in enumerate(zip(widths, fills)):
        for side, fill in zip([(before, 0), (0, after)], pair):
            x = ops.pad(x, [side if other == axis else (0, 0) for other in range(x.ndim)], fill)
    return x


def source_positions(position: Value, size: Size, mode: str) -> Value:
    """Which element lies at each position of an axis that is extended by edge, wrap, reflect or symmetric."""
    if mode == "edge":
        return ops.clamped(position, size)
    if mode == "wrap":
        return ops.remainder(position, size)
    turn = size * 2 - (2 if mode == "reflect" else 1)
    if ops.at_most(1 - size, position) and ops.at_most(position, turn):  # one reflection is enough
        phase = ops.maximum(position, -position if mode == "reflect" else -1 - position)
    else:
        phase = position % ops.maximum(turn + (mode == "symmetric"), 1)
    return ops.clamped(ops.minimum(phase, turn - phase), size)


def _odd(x: Value, axis: int, position: Value, mode: str) -> Value:
    """Each reflection is also through the edge's value, so each whole period adds the same amount."""
    if x.dtype.kind == "b":
        return ops.take(x, source_positions(position, x.shape[axis], mode), axis=axis)
    size, repeats = x.shape[axis], int(mode == "symmetric")
    first, last = _edges(x, axis)
    period = ops.maximum((size - 1 + repeats) * 2, 1)
    distance = ops.select(position < 0, -position - repeats, position)
    cycles, mirrored = ops.along(distance // period, axis, x.ndim), ops.along(distance % period >= size, axis, x.ndim)
    plain = ops.take(x, source_positions(position, size, mode), axis=axis)
    y = ops.select(mirrored, last * 2 - plain, plain)
    y = ops.select(cycles > 0, y + ops.cast(cycles * 2, x.dtype) * (last - first), y)
    y = ops.select(ops.along(position < 0, axis, x.ndim), first * 2 - y, y)
    return ops.select(ops.equal(size, 1), plain, y)


def _edges(x: Value, axis: int) -> list[Value]:
    return [ops.slice_axis(x, axis, start, 1) for start in (0, ops.maximum(x.shape[axis] - 1, 0))]


def _ramps(x: Value, axis: int, widths: tuple[Size, Size], ends: tuple[Value, Value], weak: bool) -> list[Value]:
    ramps = []
    for edge, width, end in zip(_edges(x, axis), widths, ends):
        start = wrap(end).item() if weak else wrap(end)
        stop = wrap(ops.reshape(edge, ops.replaced(edge.shape, axis)))
        ramps.append(to_ir(np.linspace(start, stop, wrap(ops.as_value(width)), False, dtype=x.dtype, axis=axis)))
    return [ramps[0], ops.reverse(ramps[1], axis)]


def _statistics(x: Value, axis: int, widths: tuple[Size, Size], lengths: Any, mode: str) -> list[Value]:
    size, sides = x.shape[axis], []
    for side, width in enumerate(widths):
        count = size if lengths is None else to_size(ops.minimum(_width(to_ir(np.round(wrap(lengths[side])))), size))
        part = wrap(ops.slice_axis(x, axis, size - count if side else 0, count))
        value = getattr(np, _STATISTICS[mode])(part, axis=axis, keepdims=True)
        value = np.rint(value) if x.dtype.kind in "iu" and value.dtype.kind == "f" else value
        sides.append(ops.broadcast(to_ir(value, x.dtype), ops.replaced(x.shape, axis, width)))
    return sides


@rule(
    numpy.pad,
    uses=[
        "np.pad(a2, ((j0, 1), (0, s0)), constant_values=1)",
        "np.pad(a2, 1, constant_values=((1, 2), (3, 4)))",
        *(f"np.pad(a2, (j0, 5), '{mode}')" for mode in ("edge", "wrap", "reflect", "symmetric")),
        *(f"np.pad(k2, (7, j0), '{mode}', reflect_type='odd')" for mode in ("reflect", "symmetric")),
        "np.pad(d2, (2, j0), 'linear_ramp', end_values=(1, x0))",
        "np.pad(u2, j0, 'mean', stat_length=2)",
        "np.pad(d2, 1, 'median')",
        "np.pad(a1, (j0, 1), mode='maximum')",
    ],
    limits="`mode` cannot be a function; 'empty' pads with zeros",
    contiguous=True,
)
def pad(array: Array, pad_width: object, mode: Static = "constant", **kwargs: object) -> Array:
    if callable(mode):
        raise NotImplementedError("`mode` cannot be a function")
    if mode not in _OPTIONS or set(kwargs) - {_OPTIONS[mode]}:
        raise ValueError(f"mode {mode!r} is not supported, or does not take these keyword arguments")
    x, widths, option = array.ir, _widths(pad_width, array.ndim), next(iter(kwargs.values()), None)
    if mode in ("constant", "empty"):
        padded = _constant(x, widths, 0 if option is None else option) if x.ndim else x
        require_room(x, padded)
        return fresh(padded)
    for axis, (before, after) in enumerate(widths):
        if (before, after) == (0, 0):
            continue
        size = x.shape[axis]
        require(ops.greater(size, 0) | ops.equal(before + after, 0), f"can't extend empty axis {axis} by {mode!r}")
        if mode in _STATISTICS or mode == "linear_ramp":
            x = _by_values(x, axis, (before, after), mode, option)
            continue
        position = ops.iota(size + before + after) - before
        if option is not None and option == "odd":
            x = _odd(x, axis, position, mode)
        elif _is_long_signal(x, axis, (before, after)) and mode in ("reflect", "symmetric"):
            x = _mirrored(x, axis, (before, after), int(mode == "reflect"))
        else:
            x = ops.take(x, source_positions(position, size, mode), axis=axis)
    return fresh(x)


def _is_long_signal(x: Value, axis: int, widths: tuple[Size, Size]) -> bool:
    """Whether it is one, with margins that a single reflection fills. A gather would read it element by element."""
    size = x.shape[axis]
    is_long = axis == x.ndim - 1 and isinstance(size, int) and size >= _LONG_SIGNAL
    return is_long and all(isinstance(width, int) and width < size for width in widths)


def _mirrored(x: Value, axis: int, widths: tuple[Size, Size], skipped: int) -> Value:
    starts = (skipped, x.shape[axis] - skipped - widths[1])
    before, after = (ops.reverse(ops.slice_axis(x, axis, *side), axis) for side in zip(starts, widths))
    return ops.concat([before, x, after], axis)


def _by_values(x: Value, axis: int, widths: tuple[Size, Size], mode: str, option: object) -> Value:
    size = x.shape[axis]
    filled = ops.fit(x, ops.replaced(x.shape, axis, ops.maximum(size, 1)))  # an empty axis has widths of 0
    if mode == "linear_ramp":
        ends = 0 if option is None else option
        is_weak = np.ndim(ends) == 2 and np.size(ends) > 1 and tuple(np.shape(ends)) != (1, 2)  # as NumPy unpacks them
        sides = _ramps(filled, axis, widths, _pairs(ends, x.ndim)[axis], is_weak)
    else:
        sides = _statistics(filled, axis, widths, None if option is None else _pairs(option, x.ndim)[axis], mode)
    before, after = (ops.with_shape(side, ops.replaced(x.shape, axis, width)) for side, width in zip(sides, widths))
    return ops.concat([before, x, after], axis)
