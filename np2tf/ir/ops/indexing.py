"""Primitives that read and write by position. Their indices are in range: the front end has checked them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, bind, current
from np2tf.ir.core import BOOL, INT, Constant, Interval, Node, Size, Value
from np2tf.ir.cost import elements, likely
from np2tf.ir.linear import linear
from np2tf.ir.ops.elementwise import as_value, broadcast_shapes, uniform_constant
from np2tf.ir.ops.shapes import Moving, replaced
from np2tf.ir.primitive import AxisSources, Emitter, Primitive, Type
from np2tf.runtime import arrays, xla

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher


class AlongOneAxis(Moving):
    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return None if axis == node.attrs["axis"] else {0: axis}


def _fixes_length(cut: Node) -> bool:
    """Whether it is a fixed window of an uneven signal. Its parts keep it, as it can move only if all share it."""
    return cut.output.ndim < 3 and cut.output.is_static and not cut.operands[0].is_static


class Slice(AlongOneAxis):
    """`size` elements of one axis, from `start`, a positive `step` apart."""

    name, can_fail = "slice", True

    def infer(self, x: Value, start: Value, size: Value, axis: int, step: int) -> list[Type]:
        return [(x.dtype, replaced(x.shape, axis, size))]

    def fold(self, x: Constant, start: Constant, size: Constant, axis: int, step: int) -> Constant:
        return np.take(x, int(start) + np.arange(int(size)) * step, axis, mode="clip")

    def simplify(self, x: Value, start: Value, size: Value, axis: int, step: int) -> Value | None:
        if (as_size(start), step) == (0, 1) and ops.same_size(size, x.shape[axis]):
            return ops.with_shape(x, replaced(x.shape, axis, size))
        if (inner := x.made_by(self)) and inner.attrs["axis"] == axis and not _fixes_length(inner):
            outer_step = inner.attrs["step"]
            return slice_axis(inner.operands[0], axis, inner.operands[1] + start * outer_step, size, step * outer_step)
        turned = x.made_by(REVERSE)
        if turned and turned.attrs["axis"] == axis and step == 1 and turned.operands[0].made_by(ops.ARGSORT):
            return reverse(slice_axis(turned.operands[0], axis, x.shape[axis] - start - size, size), axis)
        if (windows := _windows(x, axis)) is not None:
            source, places, first = windows
            return take(source, _sliced_places(places, axis - first, start, size, step), axis=first)
        return None

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        (x, start, size), axis, step = node.operands, node.attrs["axis"], node.attrs["step"]
        new, extent = batcher.get(x), batcher.extent(size)
        at = axis + new.ndim - x.ndim
        if (as_size(start), step) == (0, 1) and batcher.mapped(size):
            return [ops.fit(new, replaced(new.shape, at, extent))]
        if not batcher.mapped(start):
            safe = not (batcher.is_speculative or batcher.mapped(size) or batcher.mapped(x.shape[axis]))
            if safe or ops.at_most(batcher.get(start) + (extent - 1) * step + 1, new.shape[at]):
                return [slice_axis(new, at, batcher.get(start), extent, step)]
        index = batcher.length(start, 1) + ops.iota(extent) * step
        if new.ndim > x.ndim:
            return [take_rows(new, index, axis)]
        taken = take(ops.never_empty(new, [axis]), clamped(index, new.shape[axis]), axis=axis)
        return [ops.move_axis(taken, axis, 0) if index.ndim > 1 else taken]

    def subscript(self, emitter: Emitter, node: Node) -> str | None:
        """This slice alone, as it is written between brackets, or None if it needs `emit`."""
        (x, start, size), step = node.operands, node.attrs["step"]
        if emitter.fused and start.const is None:  # XLA would compile again for each start
            return None
        first = "" if as_size(start) == 0 else emitter.size(start)
        stride = f":{step}" if step > 1 else ""
        stop = linear(start).plus(linear(size), step)
        if stop == linear(x.shape[node.attrs["axis"]]):
            return f"{first}:{stride}"
        if not stop.terms:
            return f"{first}:{stop.constant}{stride}"
        span = emitter.size(size) if step == 1 else f"{emitter.size(size)} * {step}"
        return f"{first}:{first and f'{first} + '}{span}{stride}"

    def emit(self, emitter: Emitter, node: Node) -> str:
        (x, start, size), step = node.operands, node.attrs["step"]
        if step == 1:
            where = f"{node.attrs['axis']}, {emitter.tensor(start)}, {emitter.size(size)}"
            return f"{emitter.helper(xla._window)}({emitter.tensor(x)}, {where})"
        steps = f"tf.range({emitter.size(size)}, dtype=tf.int64){f' * {step}' if step > 1 else ''}"
        return f"tf.gather({emitter.tensor(x)}, {emitter.tensor(start)} + {steps}, axis={node.attrs['axis']})"


class Reverse(AlongOneAxis):
    name = "reverse"

    def infer(self, x: Value, axis: int) -> list[Type]:
        return [(x.dtype, x.shape)]

    def fold(self, x: Constant, axis: int) -> Constant:
        return np.flip(x, axis)

    def simplify(self, x: Value, axis: int) -> Value | None:
        if (inner := x.made_by(self)) and inner.attrs["axis"] == axis:
            return inner.operands[0]
        return x if is_repeated(x, axis) else None

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        x, axis = node.operands[0], node.attrs["axis"]
        size = x.shape[axis]
        if not batcher.mapped(size):
            return [reverse(batcher.get(x), axis + 1)]
        return [take_rows(batcher.get(x), batcher.length(size, 1) - 1 - ops.iota(batcher.extent(size)), axis)]

    def emit(self, emitter: Emitter, node: Node) -> str:
        return f"tf.reverse({emitter.tensor(node.operands[0])}, [{node.attrs['axis']}])"


class Take(Moving):
    """Indices of one shape pick from consecutive axes, starting at `axis`.

    The first `batch` axes of the array and of the indices pair up. With several indices, `axis` equals `batch`.
    """

    name, can_fail, cost = "take", True, 2

    def accepts(self, x: Value, *indices: Value, axis: int, batch: int) -> bool:
        return all(index.dtype.kind == "i" for index in indices) and (axis == batch or len(indices) == 1)

    def infer(self, x: Value, *indices: Value, axis: int, batch: int) -> list[Type]:
        return [(x.dtype, [*x.shape[:axis], *indices[0].shape[batch:], *x.shape[axis + len(indices) :]])]

    def fold(self, x: Constant, *indices: Constant, axis: int, batch: int) -> Constant | None:
        if batch or not x.size:
            return None
        safe: list[Any] = [slice(None)] * axis
        safe += [np.clip(index, 0, size - 1) for index, size in zip(indices, x.shape[axis:])]
        return np.asarray(x[tuple(safe)], x.dtype)

    def simplify(self, x: Value, *indices: Value, axis: int, batch: int) -> Value | None:
        index = indices[0]
        if len(indices) > 1:
            return None
        if x.made_by(ops.BROADCAST) and not (fill := ops.unbroadcast(x)).shape:
            return ops.broadcast(fill, self.infer(x, index, axis=axis, batch=batch)[0][1])  # type: ignore[arg-type]
        if batch:
            return self._without_batch(x, index, axis, batch)
        if (
            (inner := x.made_by(SLICE))
            and inner.operands[2].const is None
            and index.shape
            and not index.made_by(ops.IOTA)
        ):
            return self._before_slice(inner, index, axis)
        if (windows := _windows(x, axis)) is not None:
            source, places, first = windows
            return take(source, take(places, index, axis=axis - first), axis=first)
        if (inner := index.made_by(ops.IOTA)) is not None:
            return slice_axis(x, axis, 0, inner.operands[0])
        if index.const is None:
            return None
        if not index.shape and x.shape[axis] == 1:
            return ops.reshape(x, replaced(x.shape, axis))
        if index.ndim == 1 and index.const.size and len(steps := np.unique(np.diff(index.const))) <= 1:
            step = int(steps[0]) if len(steps) else 1
            if step == -1 and index.const.size == x.shape[axis] and index.const[-1] == 0:  # as from BGR to RGB
                return reverse(x, axis)
            return slice_axis(x, axis, int(index.const[0]), index.const.size, step) if step > 0 else None
        inner = None if index.shape else x.made_by(ops.STACK) or x.made_by(ops.CONCAT)
        if inner and inner.attrs["axis"] == axis and x.shape[axis] == len(parts := inner.operands):
            part = parts[min(max(int(index.const), 0), len(parts) - 1)]
            if part.ndim < x.ndim or all(other.shape[axis] == 1 for other in parts):
                return ops.reshape(part, replaced(x.shape, axis))
        return None

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        (_, *indices), first, batch = node.operands, node.attrs["axis"], node.attrs["batch"]
        picked, positions = indices[0].ndim - batch, range(1, len(node.operands))
        if axis < first:
            return {0: axis, **(dict.fromkeys(positions, axis) if axis < batch else {})}
        if axis < first + picked:
            return dict.fromkeys(positions, axis - first + batch)
        return {0: axis - picked + len(indices)}

    def interval(self, node: Node) -> Interval | None:
        x, index = node.operands[:2]
        if x.ndim == 1 and x.dtype == INT and index.const is not None and not index.shape:
            return _element_interval(x, int(index.const))
        return super().interval(node)

    def _before_slice(self, cut: Node, index: Value, axis: int) -> Value:
        """Pick straight from the whole, so that a crop of run-time size is never made."""
        (whole, start, size), along, step = cut.operands, cut.attrs["axis"], cut.attrs["step"]
        if along == axis:
            return take(whole, start + ops.cast(index, INT) * step, axis=axis)
        moved = along if along < axis else along + index.ndim - 1
        return slice_axis(take(whole, index, axis=axis), moved, start, size, step)

    def _without_batch(self, x: Value, index: Value, axis: int, batch: int) -> Value | None:
        """Indices that are the same for every row need no pairing."""
        if (inner := index.made_by(ops.BROADCAST)) and inner.operands[0].ndim <= index.ndim - batch:
            return take(x, ops.broadcast(inner.operands[0], index.shape[batch:]), axis=axis)
        if index.const is not None and index.const.size and (index.const == index.const[(0,) * batch]).all():
            return take(x, as_value(index.const[(0,) * batch]), axis=axis)
        return None

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        (x, *old), axis, batch = node.operands, node.attrs["axis"], node.attrs["batch"]
        new = batcher.get(x)
        lead = new.ndim - x.ndim
        mapped = any(map(batcher.mapped, old)) or (lead and (batch or len(old) > 1))
        indices = [batcher.fitted(batcher.lifted(i), old[0].shape) if mapped else batcher.get(i) for i in old]
        if batcher.is_speculative or batcher.is_ragged(old[0]) or batcher.is_ragged(x):
            new = ops.never_empty(new, range(axis + lead, axis + lead + len(indices)))
            indices = [clamped(index, size) for index, size in zip(indices, new.shape[axis + lead :])]
        if not mapped:
            return [take(new, *indices, axis=axis + lead, batch=batch)]
        if lead:
            paired = [ops.fit(index, (*new.shape[: batch + 1], *index.shape[batch + 1 :])) for index in indices]
            return [take(new, *paired, axis=axis + 1, batch=batch + 1)]
        moved = [ops.move_axis(index, 0, batch) for index in indices]
        return [ops.move_axis(take(new, *moved, axis=axis, batch=batch), axis, 0)]

    def subscript(self, emitter: Emitter, node: Node) -> str | None:
        """Only an index that is plainly in range: TensorFlow rejects any other even in a branch that is not taken."""
        (_, index, *others), size = node.operands, node.operands[0].shape[node.attrs["axis"]]
        if others or index.const is None or index.shape or not isinstance(size, int):
            return None
        return emitter.size(index) if 0 <= index.const < size else None

    def emit(self, emitter: Emitter, node: Node) -> str:
        (x, *indices), axis, batch = node.operands, node.attrs["axis"], node.attrs["batch"]
        paired = f", batch_dims={batch}" if batch else ""
        if len(indices) > 1:
            stacked = f"tf.stack([{', '.join(map(emitter.tensor, indices))}], -1)"
            return f"{emitter.helper(arrays._gather_nd)}({emitter.tensor(x)}, {stacked}{paired})"
        along = f", axis={axis}" if axis else ""
        return f"tf.gather({emitter.tensor(x)}, {emitter.operand(indices[0])}{along}{paired})"


def window_places(count: Size, width: Size) -> Value:
    """The positions in each of `count` overlapping windows. A large table is not folded, as a step may yet thin it."""
    starts, offsets = ops.reshape(ops.iota(count), (count, 1)), ops.iota(width)
    if starts.const is None or offsets.const is None or elements(starts) * elements(offsets) <= cost.LARGEST_WINDOWS:
        return starts + offsets
    return current().add(Node(ops.add, (starts, offsets), {}), [(INT, (count, width))]).output


def _windows(x: Value, axis: int) -> tuple[Value, Value, int] | None:
    """If `x` is overlapping windows along `axis`: their source, positions and first axis.

    Choosing among the positions instead means that the windows which are left out are never made.
    """
    node = x.made_by(TAKE)
    if node is None or len(node.operands) > 2 or node.attrs["batch"]:
        return None
    (source, places), first = node.operands, node.attrs["axis"]
    overlap = places.ndim > 1 and elements(places) > 2 * likely(source.shape[first])
    return (source, places, first) if overlap and first <= axis < first + places.ndim else None


def _sliced_places(places: Value, axis: int, start: Value, size: Value, step: int) -> Value:
    """If they are a column of starts plus a row of offsets, only one of the two is cut, and the rest is never made."""
    total = places.made_by(ops.add)
    sources = total and total.primitive.axis_sources(total, axis)
    if not total or not sources:
        return slice_axis(places, axis, start, size, step)
    left, right = (
        slice_axis(x, sources[k], start, size, step) if k in sources else x for k, x in enumerate(total.operands)
    )
    return left + right


def _element_interval(vector: Value, position: int, depth: int = 6) -> Interval:
    """Corners and sizes are often held in short vectors, whose elements have bounds of their own."""
    node = vector.node
    found: Interval | None = None
    if vector.shape in ((), (1,)) or vector.dtype != INT or not depth:
        return vector.interval

    def of(values: Sequence[Value]) -> list[Interval]:
        return [_element_interval(value, position, depth - 1) for value in values]

    if vector.const is not None:
        found = (element := int(vector.const.take(position, mode="clip")), element)
    elif node is not None and node.primitive is ops.STACK:
        found = node.operands[min(position, len(node.operands) - 1)].interval
    elif node is not None and node.primitive is ops.SWITCH:
        lows, highs = zip(*of([region.results[node.outputs.index(vector)] for region in node.regions]))
        found = min(lows), max(highs)
    elif node is not None and node.primitive in (ops.add, ops.subtract, ops.maximum, ops.minimum):
        found = node.primitive.interval_over(node, of(node.operands))
    elif node is not None and node.attrs.get("sampler") is ops.INTEGERS:
        low, high = of(ops.DRAW.parts(node).parameters)
        found = low[0], max(low[1], high[1] - 1)
    return found if found and vector.interval[0] <= found[0] <= found[1] <= vector.interval[1] else vector.interval


class Scatter(Primitive):
    """Operands: the array, the updates, a mask of those that count, and one index for each leading axis.

    The mask and the indices have one shape. `combine` is set (the last write wins), add, max or min.
    """

    name, can_fail, cost = "scatter", True, 8
    takes_any_float = True

    def accepts(self, x: Value, updates: Value, mask: Value, *indices: Value, combine: str) -> bool:
        return x.dtype == updates.dtype and updates.ndim == mask.ndim + x.ndim - len(indices)

    def infer(self, x: Value, *others: Value, combine: str) -> list[Type]:
        return [(x.dtype, x.shape)]

    def simplify(self, x: Value, updates: Value, mask: Value, *indices: Value, combine: str) -> Value | None:
        if x.dtype != BOOL or combine == "set":
            return None
        as_bytes = [ops.cast(value, np.dtype("uint8")) for value in (x, updates)]
        return ops.cast(scatter(as_bytes[0], indices, as_bytes[1], "min" if combine == "min" else "max", mask), BOOL)

    def fold(self, x: Constant, updates: Constant, mask: Constant, *indices: Constant, combine: str) -> Constant:
        result, place = x.copy(), tuple(index[mask] for index in indices)
        if combine == "set":
            result[place] = updates[mask]
        else:
            {"add": np.add, "max": np.maximum, "min": np.minimum}[combine].at(result, place, updates[mask])
        return result

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        x, updates, mask, *indices = node.operands
        shape = mask.shape
        live = batcher.fitted(batcher.lifted(mask), shape) & batcher.live(shape)
        rows = ops.reshape(ops.iota(batcher.count), (batcher.count, *[1] * len(shape)))
        places = [rows, *(batcher.fitted(batcher.lifted(index), shape) for index in indices)]
        values = batcher.fitted(batcher.lifted(updates), (*shape, *x.shape[len(indices) :]))
        return [scatter(batcher.lifted(x), places, values, node.attrs["combine"], live)]

    def emit(self, emitter: Emitter, node: Node) -> str:
        x, updates, mask, *indices = node.operands
        how = "" if node.attrs["combine"] == "set" else f", combine=tf.tensor_scatter_nd_{node.attrs['combine']}"
        source = inner.operands[0] if (inner := mask.made_by(ops.BROADCAST)) else mask
        where = "" if uniform_constant(source) else f", {emitter.tensor(mask)}"
        places = ", ".join(map(emitter.tensor, indices))
        arguments = f"{emitter.tensor(x)}, [{places}], {emitter.tensor(updates)}{where}{how}"
        return f"{emitter.helper(arrays._scatter)}({arguments})"


class Nonzero(Primitive):
    """Where a vector is true. The second operand is how often that is."""

    name, fusable, cost = "nonzero", False, 4

    def infer(self, mask: Value, count: Value) -> list[Type]:
        return [(INT, [count])]

    def fold(self, mask: Constant, count: Constant) -> Constant:
        return np.flatnonzero(mask)

    def interval(self, node: Node) -> Interval:
        return 0, max(as_value(node.operands[0].shape[0]).interval[1] - 1, 0)

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        return [linear(node.operands[0].shape[0]).shifted(-1)] if upper else []

    def crops(self, node: Node, axis: int) -> bool:
        return node.operands[0].is_static and elements(node.operands[0]) >= cost.LARGE_ARRAY

    def cropped(self, node: Node, operands: Sequence[Value], cuts: Mapping[int, tuple[Value, Value]]) -> Value:
        """One position is found by counting: first the block that holds it, and then within that."""
        (mask, _), (rank, size) = operands, cuts[0]
        if uniform_constant(size) != 1:
            return slice_axis(bind(self, *operands), 0, rank, size)
        length = int(elements(mask))
        side = 1 << length.bit_length() // 2  # which as a rule divides it, so that nothing is copied
        rows = -(-length // side)
        blocks = ops.reshape(ops.pad(mask, [(0, rows * side - length)]), (rows, side))
        counts = ops.cast(ops.reduce("sum", ops.cast(blocks, np.dtype("int32")), [1]), INT)
        is_before = ops.cumulative("sum", counts, 0) <= rank
        block = ops.clamped(ops.reduce("sum", ops.cast(is_before, INT)), rows)
        rank -= ops.reduce("sum", ops.select(is_before, counts, 0))
        within = ops.reduce("sum", ops.cast(ops.cumulative("sum", ops.cast(take(blocks, block), INT), 0) <= rank, INT))
        return ops.reshape(ops.clamped(block * side + within, length), [1])

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        old, count = node.operands
        mask, extent = batcher.lifted(old) & batcher.live(old.shape), batcher.extent(count)
        place = ops.cumulative("sum", ops.cast(mask, INT), 1) - 1
        rows = ops.reshape(ops.iota(batcher.count), (batcher.count, 1))
        empty = ops.broadcast(as_value(0), (batcher.count, extent))
        found = scatter(empty, [rows, place], ops.iota(mask.shape[1]), "set", mask & (place < extent))
        return [bounded(found, self.interval(node))]

    def emit(self, emitter: Emitter, node: Node) -> str:
        return f"tf.where({emitter.tensor(node.operands[0])})[:, 0]"


class Stitch(Primitive):
    """Puts partitioned rows back in order. Operands: the row count, each part's rows, then each part."""

    name, fusable = "stitch", False

    def infer(self, count: Value, *operands: Value) -> list[Type]:
        return [(operands[-1].dtype, [count, *operands[-1].shape[1:]])]

    def interval(self, node: Node) -> Interval:
        return ops.hull(node.operands[len(node.operands) // 2 + 1 :])

    def emit(self, emitter: Emitter, node: Node) -> str:
        texts, half = list(map(emitter.tensor, node.operands[1:])), len(node.operands) // 2
        return f"{emitter.helper(arrays._stitch)}([{', '.join(texts[:half])}], [{', '.join(texts[half:])}])"


SLICE, REVERSE, TAKE, SCATTER, NONZERO, STITCH = Slice(), Reverse(), Take(), Scatter(), Nonzero(), Stitch()


def is_counting(node: Node) -> bool:
    """Whether it adds 1 to a vector at each of its positions."""
    if node.primitive is not SCATTER or node.attrs["combine"] != "add" or len(node.operands) != 4:
        return False
    totals, updates, mask, _ = node.operands
    are_ones = all(uniform_constant(ops.unbroadcast(x)) == 1 for x in (updates, mask))
    return are_ones and totals.ndim == 1 and totals.dtype.kind in "iu"


def is_repeated(x: Value, axis: int) -> bool:
    """Whether it is the same all along an axis."""
    if x.const is not None and x.const.size and not x.dtype.hasobject:  # by bytes, which tell the two zeros apart
        lanes = np.moveaxis(x.const, axis, 0)
        return all(lane.tobytes() == lanes[0].tobytes() for lane in lanes[1:])
    source = ops.unbroadcast(x)
    return x.ndim - axis > source.ndim or source.shape[axis - x.ndim] == 1


def bounded(x: Value, interval: Interval) -> Value:
    """Record bounds that hold by construction, in every element, but that the primitive cannot see."""
    if x.const is None:
        x.interval = (max(x.interval[0], interval[0]), min(x.interval[1], interval[1]))
    return x


def clamped(index: Value, size: Size) -> Value:
    last = as_size(ops.maximum(size - 1, 0))
    if isinstance(last, Value) and index.dtype != INT:  # any size fits 32 bits
        index = index if index.dtype.itemsize == 4 else ops.cast(index, INT)
        last = ops.cast(last, index.dtype)
    return ops.clip(index, 0, last)


def slice_axis(x: Value, axis: int, start: Size, size: Size, step: int = 1) -> Value:
    return bind(SLICE, x, as_value(start), as_value(size), axis=axis, step=step)


def reverse(x: Value, axis: int) -> Value:
    return bind(REVERSE, x, axis=axis)


def take(x: Value, *indices: Size, axis: int = 0, batch: int = 0) -> Value:
    values = list(map(as_value, indices))
    shape = broadcast_shapes(*(index.shape for index in values))
    return bind(TAKE, x, *(ops.broadcast(index, shape) for index in values), axis=axis, batch=batch)


def take_rows(buffer: Value, index: Value, axis: int) -> Value:
    """From a batch, along a sample's `axis`, by a vector of indices or by one vector per row. Indices are clamped."""
    buffer = ops.never_empty(buffer, [axis + 1])
    return take(buffer, clamped(index, buffer.shape[axis + 1]), axis=axis + 1, batch=index.ndim - 1)


def scatter(x: Value, indices: Sequence[Value], updates: Value, combine: str = "set", mask: Any = True) -> Value:
    mask = as_value(mask)
    shape = broadcast_shapes(mask.shape, *(index.shape for index in indices))
    updates = ops.broadcast(updates, (*shape, *x.shape[len(indices) :]))
    return bind(SCATTER, x, updates, *(ops.broadcast(v, shape) for v in (mask, *indices)), combine=combine)


def nonzero(mask: Value) -> Value:
    return bind(NONZERO, mask, ops.reduce("sum", ops.cast(mask, INT)))


def stitch(count: Size, rows: Sequence[Value], parts: Sequence[Value]) -> Value:
    return bind(STITCH, as_value(count), *rows, *parts)
