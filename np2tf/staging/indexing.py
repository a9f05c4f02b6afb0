"""NumPy's indexing, for reading and for assignment. An index that NumPy rejects is an error here too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from np2tf.ir import ops
from np2tf.ir.builder import as_size, current
from np2tf.ir.core import BOOL, INT, Shape, Size, Value
from np2tf.signature import STRING, Kind
from np2tf.staging import conversion, lists, views
from np2tf.staging.array import Array, fresh, wrap
from np2tf.staging.checks import require
from np2tf.staging.decisions import MOST_CANDIDATES, decide, decided
from np2tf.staging.stage import stage
from np2tf.staging.views import Pick, Run, Step, Window


def in_range(index: Size, size: Size, what: str = "index") -> Value:
    """Check an index, and count a negative one from the end."""
    index = ops.cast(index, INT)
    require((index >= -size) & (index < size), f"{what} is out of bounds", IndexError)
    if ops.at_most(0, index):
        return index
    return index + size if ops.at_most(index, -1) else ops.select(index < 0, index + size, index)


def _index(value: object) -> Any:
    return decided(conversion.as_index(value))


def slice_run(part: slice, size: Size) -> tuple[Size, Size, Size]:
    """The first position, the count and the step of a slice of `size` elements."""
    step = 1 if decided(part.step) is None else conversion.to_size(part.step)
    require(ops.not_equal(step, 0), "slice step cannot be zero")
    forward = ops.greater(step, 0)

    def by_direction(rising: Size, falling: Size) -> Size:
        return as_size(ops.select(forward, rising, falling))

    low, high = by_direction(0, -1), by_direction(size, size - 1)

    def clipped(end: object, default: Size) -> Size:
        if _index(end) is None:
            return default
        index = ops.as_value(conversion.to_size(end))
        return as_size(ops.select(index < 0, ops.maximum(index + size, low), ops.minimum(index, high)))

    start, stop = clipped(part.start, by_direction(low, high)), clipped(part.stop, by_direction(high, low))
    span, stride = by_direction(stop - start, start - stop), by_direction(step, -step)
    if isinstance(stride, int) and stride == 1 and ops.same_size(span, size):
        return start, size, step  # the very same value, or no pass would see through a flip
    count = as_size(ops.maximum((span + (stride - 1)) // stride, 0))
    return start, _within_width(count, part) if isinstance(step, int) and step > 0 else count, step


def _within_width(count: Size, part: slice) -> Size:
    """`x[a:b]` has at most `b - a` elements if `b >= 0`, even when `a` counts from the end. Batches pad to that."""
    if isinstance(count, int) or any(_index(end) is None for end in (part.start, part.stop)):
        return count
    start, stop = ops.as_value(conversion.to_size(part.start)), ops.as_value(conversion.to_size(part.stop))
    width = max(current().interval(stop - start)[1], 0)
    is_tighter = ops.at_most(0, stop) and width < current().interval(count)[1]
    return as_size(ops.minimum(count, int(width))) if is_tighter else count


@dataclass
class _Index:
    """Basic indexing as view steps, then the index arrays, by the axis of that view which each starts at."""

    steps: list[Step]
    arrays: dict[int, Value]
    adjacent: bool
    gives_scalar: bool


def _normalised(index: object) -> list[Any]:
    items: list[Any] = []
    for item in map(_index, index if isinstance(index, tuple) else (index,)):
        if item is None or item is ... or isinstance(item, slice):
            items.append(item)
            continue
        value = conversion.to_ir(item)
        if 0 in value.shape and not isinstance(item, Array):
            value = ops.cast(value, INT)
        if value.dtype.kind not in "biu":
            raise IndexError("only integers, slices, ellipsis, None and integer or boolean arrays are valid indices")
        items.append(value)
    return items


def _parse(index: object, shape: Shape, scatters: bool = False) -> _Index:
    """If it `scatters`, a number after an index array joins the arrays, so that the write need not read a view."""
    items = _normalised(_index(index))
    values = [item for item in items if isinstance(item, Value)]
    used = sum(value.ndim if value.dtype == BOOL else 1 for value in values) + sum(isinstance(i, slice) for i in items)
    if used > len(shape) or items.count(...) > 1:
        raise IndexError(f"too many indices for an array of {len(shape)} dimensions")
    places = [k for k, item in enumerate(items) if isinstance(item, Value)]
    adjacent = not places or places[-1] - places[0] == len(places) - 1
    advanced = any(value.shape or value.dtype == BOOL for value in values)
    gives_scalar = not advanced and len(values) == len(items) == len(shape)
    gap = items.index(...) if ... in items else len(items)
    items[gap : gap + 1] = [slice(None)] * (len(shape) - used)

    window: list[Pick | Run | None] = []
    sizes: list[Size] = []
    later: list[Step] = []
    arrays: dict[int, Value] = {}
    for item in items:
        if item is None or (isinstance(item, Value) and item.dtype == BOOL and not item.shape):
            if item is not None:
                arrays[len(sizes)] = ops.reshape(item, [1])
            sizes.append(1)
        elif isinstance(item, slice):
            run, step = _run(item, shape[len(window)], len(sizes))
            later += step
            sizes.append(shape[len(window)] if run is None or step and isinstance(step[0], _Strided) else run.size)
            window.append(None if step and isinstance(step[0], _Strided) else run)
        elif item.shape or (scatters and any(earlier.dtype != BOOL for earlier in arrays.values())):
            arrays[len(sizes)] = item
            count = item.ndim if item.dtype == BOOL else 1
            sizes += shape[len(window) : len(window) + count]
            window += [None] * count
        else:
            window.append(Pick(as_size(in_range(item, shape[len(window)]))))
    steps: list[Step] = [Window(tuple(window))] if any(window) else []
    if len(sizes) != sum(not isinstance(item, Pick) for item in window):
        steps.append(views.reshaped(sizes))
    return _Index(steps + later, arrays, adjacent, gives_scalar)


@dataclass(frozen=True)
class _Strided(Step):
    """A slice whose step is only known at run time."""

    axis: int
    positions: Value

    def read(self, base: Value) -> Value:
        return ops.take(base, self.positions, axis=self.axis)

    def write(self, base: Value, new: Value) -> Value:
        base, new = (ops.move_axis(value, self.axis, 0) for value in (base, new))
        return ops.move_axis(ops.scatter(base, [self.positions], new), 0, self.axis)


def _run(part: slice, size: Size, axis: int) -> tuple[Run | None, list[Step]]:
    """The part of an axis that a slice keeps, in rising order, and the step that then orders it."""
    step = 1 if decided(part.step) is None else conversion.to_size(part.step)
    if isinstance(step, Value) and -1 <= step.interval[0] <= step.interval[1] <= 1:
        part = slice(part.start, part.stop, int(decide(step)))
    start, count, step = slice_run(part, size)
    if isinstance(step, Value):
        return Run(start, count), [_Strided(axis, start + ops.iota(count) * step)]
    if step < 0:
        start = as_size(ops.clip(start + (count - 1) * step, 0, size))
    whole = abs(step) == 1 and count == size
    return None if whole else Run(start, count, abs(step)), [views.flipped(axis)] if step < 0 else []


def _fitted_mask(mask: Value, shape: Sequence[Size]) -> Value:
    for have, want in zip(mask.shape, shape):
        require(ops.equal(have, want), "boolean index did not match the indexed array", IndexError)
    return ops.with_shape(mask, shape[: mask.ndim])


def nonzero(mask: Value) -> list[Value]:
    """The coordinates of the true elements."""
    flat = ops.nonzero(ops.reshape(mask, [ops.product(mask.shape)]))
    coordinates = []
    for size in mask.shape[:0:-1]:
        coordinates.append(flat % size)
        flat //= size
    return [ops.clamped(flat, mask.shape[0]), *coordinates[::-1]]


@dataclass
class _Points:
    """Advanced indexing: `indices` pick from `axes`, and their shape goes at position `at` of the result."""

    axes: list[int]
    indices: list[Value]
    shape: Shape
    at: int

    def order(self, ndim: int) -> list[int]:
        return [*self.axes, *(axis for axis in range(ndim) if axis not in self.axes)]

    def result_order(self, ndim: int) -> list[int]:
        """The axes of the result, among those of a result that has the indices' axes first."""
        count = len(self.shape)
        return [*range(count, count + self.at), *range(count), *range(count + self.at, ndim)]

    def result_shape(self, shape: Shape) -> Shape:
        rest = [size for axis, size in enumerate(shape) if axis not in self.axes]
        return (*rest[: self.at], *self.shape, *rest[self.at :])


def _points(index: _Index, shape: Shape) -> _Points:
    axes, indices = list[int](), list[Value]()
    for axis, value in index.arrays.items():
        found = nonzero(_fitted_mask(value, shape[axis:])) if value.dtype == BOOL else [in_range(value, shape[axis])]
        axes += range(axis, axis + len(found))
        indices += found
    try:
        common = ops.broadcast_shapes(*(value.shape for value in indices))
    except ValueError as error:
        raise IndexError("shape mismatch: the index arrays could not be broadcast together") from error
    return _Points(axes, indices, common, axes[0] if index.adjacent else 0)


def _gathered(base: Value, points: _Points) -> Value:
    axes, indices, ndim = points.axes, points.indices, len(points.shape)
    if points.at == axes[0] and len(axes) == 1:
        return ops.take(base, indices[0], axis=axes[0])
    open_mesh = [(1,) * k + (size,) + (1,) * (ndim - k - 1) for k, size in enumerate(points.shape)]
    in_place = axes == list(range(points.at, points.at + len(axes)))
    if in_place and open_mesh == [(1,) * (ndim - index.ndim) + index.shape for index in indices]:
        for axis, index, size in zip(axes, indices, points.shape):
            base = ops.take(base, ops.reshape(index, [size]), axis=axis)
        return base
    taken = ops.take(ops.transpose(base, points.order(base.ndim)), *indices)
    return ops.transpose(taken, points.result_order(taken.ndim))


def _lone_mask(index: _Index, shape: Shape) -> tuple[int, Value] | None:
    (axis, mask), *others = index.arrays.items()
    if others or mask.dtype != BOOL or (axis and not index.adjacent):
        return None
    return axis, _fitted_mask(mask, shape[axis:])


def get_item(array: Array, key: object) -> Any:
    if array.kind is Kind.PYTHON or (array.dtype == STRING and not array.dims):
        if array.dtype != STRING:
            raise TypeError(f"{array.python_type.__name__!r} object is not subscriptable")
        return stage().semantics.call(vars(array.python_type)["__getitem__"], array, key)
    index = _parse(key, array.dims)
    view = array.viewed(*index.steps)
    if index.gives_scalar:
        return wrap(view.ir, Kind.TENSOR if array.kind is Kind.TENSOR else Kind.SCALAR)
    if not index.arrays:
        return view
    base = view.ir
    if found := _lone_mask(index, base.shape):
        axis, mask = found
        total = ops.product(mask.shape)
        merged = ops.reshape(base, (*base.shape[:axis], total, *base.shape[axis + mask.ndim :]))
        result = ops.take(merged, ops.nonzero(ops.reshape(mask, [total])), axis=axis)
        stage().selections[result] = (base, found)
    else:
        result = _gathered(base, _points(index, base.shape))
    if array.kind is Kind.TENSOR:
        return wrap(result, Kind.TENSOR)
    return fresh(result, contiguous=view.is_contiguous and list(index.arrays) == [0] and result.ndim <= base.ndim)


def set_item(array: Array, key: object, value: object, combine: str = "set") -> None:
    """`combine` may also be add, max or min, which apply once for each repeat of an index, as `ufunc.at` does."""
    index = _parse(key, array.dims, scatters=bool(stage().loops))
    view, new = array.viewed(*index.steps), conversion.to_ir(value, array.dtype)
    if array.cell is None:
        raise TypeError(f"a {array.kind.value} does not support item assignment")
    if index.gives_scalar and new.shape and not isinstance(value, Array):
        raise ValueError("setting an array element with a sequence")
    if not index.arrays:
        if combine != "set":
            new = {"add": ops.add, "max": ops.maximum, "min": ops.minimum}[combine](view.ir, new)
        if not (isinstance(value, Array) and value.cell is view.cell and new is view.ir):  # after `x[i] += y`
            view.assign(conversion.conform(new, view.dims))
        return
    base = view.ir
    if combine == "set" and (found := _lone_mask(index, base.shape)):
        axis, mask = found
        free = base.ndim - axis - mask.ndim
        if new.ndim <= base.ndim - mask.ndim + 1 and (whole := views.unselected(new, found, base, free)) is not None:
            view.assign(
                ops.select(ops.reshape(mask, (*mask.shape, *[1] * free)), conversion.conform(whole, base.shape), base)
            )
            return
    points = _points(index, base.shape)
    updates = conversion.conform(new, points.result_shape(base.shape))
    result_order, order = points.result_order(updates.ndim), points.order(base.ndim)
    updates = ops.transpose(updates, [result_order.index(axis) for axis in range(updates.ndim)])
    written = ops.scatter(ops.transpose(base, order), points.indices, updates, combine)
    view.assign(ops.transpose(written, [order.index(axis) for axis in range(base.ndim)]))


def reshape(array: Array, shape: Sequence[Size]) -> Array:
    """np.reshape in C order: a view where NumPy certainly gives one."""
    total, sizes = ops.product(array.dims), list(shape)
    unknown = [axis for axis, size in enumerate(sizes) if isinstance(size, int) and size < 0]
    if len(unknown) > 1:
        raise ValueError("can only specify one unknown dimension")
    for axis, size in enumerate(sizes):
        if axis not in unknown:
            require(ops.greater_equal(size, 0), "a size that is computed at run time is negative")
    for axis in unknown:
        others = ops.replaced(sizes, axis)
        require(ops.greater(ops.product(others), 0), "cannot reshape: the unknown dimension is ambiguous")
        unmatched = [*(Counter(others) - Counter(array.dims)).elements()]
        left = [*(Counter(array.dims) - Counter(others)).elements()]
        sizes[axis] = as_size(ops.product(left) // ops.product(unmatched))
    conversion.equal_size(total, ops.product(sizes), message="cannot reshape the array into this shape")
    only_units = ops.without_ones(sizes) == ops.without_ones(array.dims)
    if array.is_contiguous or array.ndim <= 1 or only_units:
        return array.viewed(views.reshaped(sizes))
    return array.maybe_viewed(ops.reshape(array.ir, sizes))


def sliced(sequence: object, part: slice) -> Any:
    """A slice of a list, tuple or range."""
    ends = [decided(end) for end in (part.start, part.stop, part.step)]
    is_constant = not any(isinstance(end, Array) for end in ends)
    is_short_tuple = isinstance(sequence, tuple) and len(sequence) <= MOST_CANDIDATES  # a longer one gives a list
    if (is_constant or is_short_tuple) and (items := lists.fixed_items(sequence)) is not None:
        return (tuple if isinstance(sequence, tuple) else list)(items[slice(*ends)])
    start, count, step = slice_run(part, size := lists.length(sequence))
    if step == 1 and isinstance(sequence, lists.List) and ops.same_size(count, size):
        return lists.List(lists.entries_of(sequence))
    return lists.tabulated(count, lambda position: lists.item(sequence, start + position * step))
