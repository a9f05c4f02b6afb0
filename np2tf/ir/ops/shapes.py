"""Primitives that arrange elements without choosing among them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from np2tf.ir import ops
from np2tf.ir.builder import as_size, bind, current
from np2tf.ir.core import INT, Constant, Interval, Node, Size, Value
from np2tf.ir.linear import ZERO, difference, linear
from np2tf.ir.numerics import CHOICE, MOVE
from np2tf.ir.ops.elementwise import as_value, broadcast_sources, hull
from np2tf.ir.primitive import AxisSources, Emitter, Primitive, Type
from np2tf.runtime import arrays

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher


def product(sizes: Sequence[Size]) -> Size:
    dynamic = sorted((size for size in sizes if isinstance(size, Value)), key=lambda size: size.id)
    fixed = math.prod(size for size in sizes if not isinstance(size, Value))
    return as_size(functools.reduce(ops.multiply, dynamic) * fixed) if dynamic else fixed


def same_size(a: Size, b: Size) -> bool:
    return a is b or current().interval(difference(a, b)) == (0, 0)


def _sizes(values: Sequence[Any]) -> tuple[Size, ...]:
    return tuple(map(as_size, values))


class Moving(Primitive):
    """Its output holds only elements of its first operand."""

    cost, is_inlined, takes_any_float = 0.5, True, True
    numerics = MOVE

    def interval(self, node: Node) -> Interval | None:
        return current().interval(node.operands[0])

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        """Only bounds in terms of scalars survive a move."""
        source = node.operands[0]
        found = [linear(source)]
        if source.node is not None:
            found += map(linear, source.node.primitive.bounds(source.node, upper))
        return [form for form in found if not any(atom.shape for atom, _ in form.terms)]


class Shaping(Moving):
    """Its other operands are the sizes of its output."""

    def infer(self, x: Value, *sizes: Value) -> list[Type]:
        return [(x.dtype, sizes)]

    def operands_for(self, operands: Sequence[Value], shape: Sequence[Value]) -> Sequence[Value]:
        return [operands[0], *shape]


class Iota(Primitive):
    name = "iota"

    def infer(self, size: Value) -> list[Type]:
        return [(INT, [size])]

    def fold(self, size: Constant) -> Constant:
        return np.arange(int(size))

    def interval(self, node: Node) -> Interval:
        return 0, max(current().interval(node.operands[0])[1] - 1, 0)

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        return [linear(node.operands[0]).shifted(-1)] if upper else []

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        return [iota(batcher.extent(node.output.shape[0]))]

    def emit(self, emitter: Emitter, node: Node) -> str:
        return f"tf.range({emitter.size(node.operands[0])}, dtype=tf.int64)"


class Reshape(Shaping):
    name, cost = "reshape", 0

    def fold(self, x: Constant, *sizes: Constant) -> Constant:
        return x.reshape([int(size) for size in sizes])

    def simplify(self, x: Value, *sizes: Value) -> Value | None:
        if x.shape == _sizes(sizes):
            return x
        inner = x.made_by(self)
        return reshape(inner.operands[0], sizes) if inner else None

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        """An axis is kept whole if all that are longer than 1, on one side of it, are kept too."""
        shapes = (node.operands[0].shape, node.output.shape)
        before, after = ([pair for pair in enumerate(shape) if pair[1] != 1] for shape in shapes)
        for side in (zip(before, after), zip(before[::-1], after[::-1])):
            for (source, _), (own, _) in itertools.takewhile(lambda pair: pair[0][1] == pair[1][1], side):
                if own == axis:
                    return {0: source}
        return None

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        x, shape = node.operands[0], node.output.shape
        new = batcher.lifted(x)
        before, after = without_ones(x.shape), without_ones(shape)
        while before and after and before[0] == after[0]:
            before, after = before[1:], after[1:]
        while before and after and before[-1] == after[-1]:
            before, after = before[:-1], after[:-1]
        extents = batcher.extents_of(shape)
        if not any(map(batcher.mapped, before + after)):
            return [reshape(new, (batcher.count, *extents))]
        if not any(map(batcher.mapped, [*x.shape[1:], *shape[1:]])) and x.shape and shape:
            flat = reshape(new, (batcher.count, product(new.shape[1:])))  # all the padding is at the end
            return [reshape(fit(flat, (batcher.count, product(extents))), (batcher.count, *extents))]
        return [self._gathered(batcher, new, x.shape, shape)]

    def _gathered(self, batcher: Batcher, new: Value, source: Sequence[Size], shape: Sequence[Size]) -> Value:
        """Padding lies between the elements, so each is fetched from where its flat position puts it."""
        shared = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(source[::-1], shape[::-1])))
        shared = min(shared, len(source) - 1) if source else 0
        source, shape = source[: len(source) - shared], shape[: len(shape) - shared]
        new, flat = never_empty(new, range(1, len(source) + 1)), as_value(0)
        for axis, size in enumerate(shape):
            flat = flat * batcher.length(size, len(shape)) + batcher.positions(size, axis, len(shape))
        indices: list[Value] = []
        for axis in range(len(source) - 1, -1, -1):
            length = batcher.length(source[axis], len(shape))
            indices.insert(0, ops.clip(flat % length if axis else flat, 0, new.shape[axis + 1] - 1))
            flat //= length
        extents = (batcher.count, *batcher.extents_of(shape))
        if not source:
            return broadcast(reshape(new, (batcher.count, *[1] * len(shape))), extents)
        return ops.take(new, *(broadcast(index, extents) for index in indices), axis=1, batch=1)

    def emit(self, emitter: Emitter, node: Node) -> str:
        x, shape = node.operands[0], node.output.shape
        if x.shape and without_ones(shape) == x.shape:
            index = ["None" if size == 1 else ":" for size in shape]
            while index[-1] == ":":
                index.pop()
            if len(index) > 2 and index == [*[":"] * x.ndim, "None"]:
                index = ["...", "None"]
            return f"{emitter.tensor(x)}[{', '.join(index)}]"
        dynamic = [size for size in shape if isinstance(size, Value)]
        sizes = [-1 if size in dynamic else size for size in shape] if len(dynamic) == 1 and 0 not in shape else shape
        return f"tf.reshape({emitter.tensor(x)}, {emitter.sizes(sizes)})"


class Broadcast(Shaping):
    name = "broadcast"

    def fold(self, x: Constant, *sizes: Constant) -> Constant:
        return np.broadcast_to(x, [int(size) for size in sizes])

    def simplify(self, x: Value, *sizes: Value) -> Value | None:
        if x.shape == _sizes(sizes):
            return x
        if inner := x.made_by(self):
            return broadcast(inner.operands[0], sizes)
        added = len(sizes) - x.ndim
        return reshape(x, sizes) if _sizes(sizes) == (1,) * added + x.shape else None

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return broadcast_sources(node.operands[:1], node.output, axis)

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        shape = node.output.shape
        new = batcher.aligned(node.operands[0], shape)
        return [broadcast(new, (*new.shape[: new.ndim > len(shape)], *batcher.extents_of(shape)))]

    def emit(self, emitter: Emitter, node: Node) -> str:
        x, sizes = node.operands[0], emitter.sizes(node.operands[1:])
        if x.const is not None and not x.shape and x.interval == (0, 0) and not np.signbit(x.const):
            return f"tf.zeros({sizes}, {emitter.dtype(x.dtype)})"
        if not x.shape:
            return f"tf.fill({sizes}, {emitter.tensor(x)})"
        function = "tf.broadcast_to" if node.output.ndim <= 5 else emitter.helper(arrays._tile_to)
        return f"{function}({emitter.tensor(x)}, {sizes})"


class WithShape(Shaping):
    """Renames sizes to others that are known, or were checked, to be equal."""

    name, cost = "with_shape", 0

    def simplify(self, x: Value, *sizes: Value) -> Value | None:
        shape = _sizes(sizes)
        if any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in zip(x.shape, shape)):
            return fit(x, shape)  # unreachable at run time, since the check before it has failed
        return x if x.shape == shape else None

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return {0: axis} if difference(node.operands[0].shape[axis], node.output.shape[axis]) == ZERO else None

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        return [batcher.lifted(node.operands[0])]

    def emit(self, emitter: Emitter, node: Node) -> str:
        x, shape = node.operands[0], node.output.shape
        if not any(isinstance(old, Value) and isinstance(new, int) for old, new in zip(x.shape, shape)):
            return emitter.tensor(x)
        return f"tf.ensure_shape({emitter.tensor(x)}, {[size if isinstance(size, int) else None for size in shape]})"


class Transpose(Moving):
    name, cost = "transpose", 2

    def infer(self, x: Value, axes: tuple[int, ...]) -> list[Type]:
        return [(x.dtype, [x.shape[axis] for axis in axes])]

    def fold(self, x: Constant, axes: tuple[int, ...]) -> Constant:
        return x.transpose(axes)

    def simplify(self, x: Value, axes: tuple[int, ...]) -> Value | None:
        if inner := x.made_by(self):
            return transpose(inner.operands[0], [inner.attrs["axes"][axis] for axis in axes])
        moved = [axis for axis in axes if x.shape[axis] != 1]
        return reshape(x, [x.shape[axis] for axis in axes]) if moved == sorted(moved) else None

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return {0: node.attrs["axes"][axis]}

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        return [transpose(batcher.get(node.operands[0]), [0, *(axis + 1 for axis in node.attrs["axes"])])]

    def emit(self, emitter: Emitter, node: Node) -> str:
        return f"tf.transpose({emitter.tensor(node.operands[0])}, {list(node.attrs['axes'])})"


class Joining(Primitive):
    """Its operands have the same dtype, and the same sizes but along a concatenated axis."""

    is_inlined = takes_any_float = True
    numerics = CHOICE

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        joined, added = node.attrs["axis"], node.output.ndim - node.operands[0].ndim
        return None if axis == joined else dict.fromkeys(range(len(node.operands)), axis - added * (axis > joined))

    def accepts(self, *parts: Value, axis: int) -> bool:
        return len({(part.dtype, part.ndim) for part in parts}) == 1

    def interval(self, node: Node) -> Interval:
        return hull(node.operands)

    def emit(self, emitter: Emitter, node: Node) -> str:
        return f"tf.{self.name}([{', '.join(map(emitter.tensor, node.operands))}], axis={node.attrs['axis']})"


class Stack(Joining):
    name = "stack"

    def infer(self, *parts: Value, axis: int) -> list[Type]:
        return [(parts[0].dtype, [*parts[0].shape[:axis], len(parts), *parts[0].shape[axis:]])]

    def fold(self, *parts: Constant, axis: int) -> Constant:
        return np.stack(parts, axis)

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        parts = [batcher.fitted(batcher.lifted(part), node.operands[0].shape) for part in node.operands]
        return [stack(parts, node.attrs["axis"] + 1)]


class Concat(Joining):
    name = "concat"

    def infer(self, *parts: Value, axis: int) -> list[Type]:
        first = parts[0]
        return [(first.dtype, replaced(first.shape, axis, sum(part.shape[axis] for part in parts)))]

    def fold(self, *parts: Constant, axis: int) -> Constant:
        return np.concatenate(parts, axis)

    def simplify(self, *parts: Value, axis: int) -> Value | None:
        kept = [part for part in parts if part.shape[axis] != 0] or [parts[0]]
        return kept[0] if len(kept) == 1 else concat(kept, axis) if len(kept) < len(parts) else None

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        axis, shape = node.attrs["axis"], node.output.shape
        parts = [batcher.fitted(batcher.lifted(v), replaced(shape, axis, v.shape[axis])) for v in node.operands]
        joined = concat(parts, axis + 1)
        sizes = [part.shape[axis] for part in node.operands[:-1]]
        if not any(map(batcher.mapped, sizes)):
            return [joined]
        index = positions = iota(batcher.extent(shape[axis]))
        end = as_value(0)
        for size in sizes:  # past the end of each part, skip its padding
            end += batcher.length(size, 1)
            index += ops.select(positions >= end, batcher.extent(size) - batcher.length(size, 1), 0)
        return [ops.take_rows(joined, index, axis)]


class Pad(Primitive):
    """Operands: the array, the scalar to fill with, and the widths before and after each axis."""

    name, is_inlined, takes_any_float = "pad", True, True
    numerics = CHOICE

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return {0: axis} if _sizes(node.operands[2 + 2 * axis : 4 + 2 * axis]) == (0, 0) else None

    def infer(self, x: Value, fill: Value, *widths: Value) -> list[Type]:
        return [(x.dtype, [size + widths[2 * axis] + widths[2 * axis + 1] for axis, size in enumerate(x.shape)])]

    def fold(self, x: Constant, fill: Constant, *widths: Constant) -> Constant:
        return np.pad(x, np.reshape(widths, (-1, 2)), constant_values=fill)

    def simplify(self, x: Value, fill: Value, *widths: Value) -> Value | None:
        return None if any(size != 0 for size in _sizes(widths)) else x

    def interval(self, node: Node) -> Interval:
        return hull(node.operands[:2])

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        x, fill, *flat = node.operands
        result, inside, widths = batcher.lifted(x), as_value(True), []
        for axis, (size, before, after) in enumerate(zip(x.shape, _sizes(flat[::2]), _sizes(flat[1::2]))):
            if (before, after) != (0, 0) and any(map(batcher.mapped, (size, before, after, fill))):
                padded = node.output.shape[axis]
                result = ops.take_rows(result, iota(batcher.extent(padded)) - batcher.length(before, 1), axis)
                position = batcher.positions(padded, axis, x.ndim) - batcher.length(before, x.ndim)
                inside &= (position >= 0) & (position < batcher.length(size, x.ndim))
                before = after = 0
            widths.append((batcher.size(before), batcher.size(after)))
        result = ops.select(inside, result, batcher.aligned(fill, x.shape))
        return [result if batcher.mapped(fill) else pad(result, [(0, 0), *widths], batcher.get(fill))]

    def emit(self, emitter: Emitter, node: Node) -> str:
        x, fill, *widths = node.operands
        pairs = ", ".join(map(emitter.sizes, zip(widths[::2], widths[1::2])))
        option = "" if fill.interval == (0, 0) else f", constant_values={emitter.tensor(fill)}"
        return f"tf.pad({emitter.tensor(x)}, [{pairs}]{option})"


IOTA, RESHAPE, BROADCAST, WITH_SHAPE = Iota(), Reshape(), Broadcast(), WithShape()
TRANSPOSE, STACK, CONCAT, PAD = Transpose(), Stack(), Concat(), Pad()


def replaced(shape: Sequence[Size], axis: int, *sizes: Size) -> tuple[Size, ...]:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def without_ones(shape: Sequence[Size]) -> tuple[Size, ...]:
    return tuple(size for size in shape if size != 1)


def with_ones(sizes: Iterable[Size], like: Sequence[Size]) -> tuple[Size, ...]:
    """The sizes, with axes of size 1 between them where `like` has those."""
    rest = iter(sizes)
    return tuple(1 if size == 1 else next(rest) for size in like)


def iota(size: Size) -> Value:
    return bind(IOTA, as_value(size))


def reshape(x: Value, shape: Sequence[Size]) -> Value:
    return x if x.shape == tuple(shape) else bind(RESHAPE, x, *map(as_value, shape))


def broadcast(x: Value, shape: Sequence[Size]) -> Value:
    return x if x.shape == tuple(shape) else bind(BROADCAST, x, *map(as_value, shape))


def unbroadcast(x: Value) -> Value:
    return inner.operands[0] if (inner := x.made_by(BROADCAST)) else x


def with_shape(x: Value, shape: Sequence[Size]) -> Value:
    return x if x.shape == tuple(shape) else bind(WITH_SHAPE, x, *map(as_value, shape))


def along(vector: Value, axis: int, ndim: int) -> Value:
    """Ready to broadcast along one axis of an array of this rank."""
    return reshape(vector, (*vector.shape, *[1] * (ndim - axis - 1)))


def transpose(x: Value, axes: Sequence[int]) -> Value:
    return bind(TRANSPOSE, x, axes=tuple(axes))


def move_axis(x: Value, source: int, destination: int) -> Value:
    axes = [axis for axis in range(x.ndim) if axis != source]
    return transpose(x, [*axes[:destination], source, *axes[destination:]])


def stack(parts: Sequence[Value], axis: int = 0) -> Value:
    return bind(STACK, *parts, axis=axis)


def concat(parts: Sequence[Value], axis: int = 0) -> Value:
    return bind(CONCAT, *parts, axis=axis)


def zero(like: Value) -> Value:
    return as_value(b"" if like.dtype.hasobject else 0, like.dtype)


def pad(x: Value, widths: Sequence[tuple[Size, Size]], fill: Value | None = None) -> Value:
    return bind(PAD, x, zero(x) if fill is None else fill, *(as_value(width) for pair in widths for width in pair))


def never_empty(x: Value, axes: Sequence[int]) -> Value:
    """Padding has a clamped index too, so there must be an element for it to fetch."""
    return pad(x, [(0, ops.maximum(1 - size, 0) if axis in axes else 0) for axis, size in enumerate(x.shape)])


def fit(x: Value, shape: Sequence[Size]) -> Value:
    """Cut each axis, or pad it with zeros, at its end."""
    shape = _sizes(shape)
    if x.shape == shape:
        return x
    x = pad(x, [(0, 0 if have == want else ops.maximum(want - have, 0)) for have, want in zip(x.shape, shape)])
    for axis, size in enumerate(shape):
        x = ops.slice_axis(x, axis, 0, size)
    return with_shape(x, shape)


def padded_alike(parts: Sequence[Value]) -> list[Value]:
    """Buffers padded to the same extents, whatever their row counts."""
    shape: list[Size] = list(parts[0].shape[1:])
    for part in parts[1:]:
        shape = [a if a == b else as_size(ops.maximum(a, b)) for a, b in zip(shape, part.shape[1:])]
    return [fit(part, (part.shape[0], *shape)) for part in parts]


def refined(x: Value) -> Value:
    """`x` with each size that this branch has pinned down made static."""
    intervals = [current().interval(size) for size in x.shape]
    return with_shape(x, [int(low) if low == high else size for size, (low, high) in zip(x.shape, intervals)])
