"""Views: an array is a base and a chain of steps, and a write through it is a functional update of the base."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from np2tf.ir import cost, operations, ops
from np2tf.ir.builder import as_size, current
from np2tf.ir.core import Size, Value
from np2tf.ir.reapplying import reapplied
from np2tf.staging.stage import stage


class Step:
    keeps_contiguous = False

    def read(self, base: Value) -> Value:
        raise NotImplementedError

    def write(self, base: Value, new: Value) -> Value:
        """The base after the view is set to `new`, which has the view's shape."""
        raise NotImplementedError


@dataclass(frozen=True)
class Mapped(Step):
    """A view given by two functions. Without `backward` it is read-only."""

    forward: Callable[[Value], Value]
    backward: Callable[[Value, Value], Value] | None = None
    keeps_contiguous: bool = False

    def read(self, base: Value) -> Value:
        return self.forward(base)

    def write(self, base: Value, new: Value) -> Value:
        if self.backward is None:
            raise ValueError("assignment destination is read-only")
        return self.backward(base, new)


def reshaped(shape: Sequence[Size]) -> Step:
    return Mapped(lambda base: ops.reshape(base, shape), lambda base, new: ops.reshape(new, base.shape), True)


def transposed(axes: Sequence[int]) -> Step:
    inverse = [list(axes).index(axis) for axis in range(len(axes))]
    return Mapped(lambda base: ops.transpose(base, axes), lambda _, new: ops.transpose(new, inverse))


def flipped(axis: int) -> Step:
    return Mapped(lambda base: ops.reverse(base, axis), lambda _, new: ops.reverse(new, axis))


@dataclass(frozen=True)
class Pick:
    index: Size


@dataclass(frozen=True)
class Run:
    start: Size
    size: Size
    step: int = 1


@dataclass(frozen=True)
class Window(Step):
    """Basic indexing, already in range. There is one item for each axis; None keeps the whole axis."""

    items: tuple[Pick | Run | None, ...]

    @property
    def keeps_contiguous(self) -> bool:  # type: ignore[override]
        rest = [item for item in self.items if not isinstance(item, Pick)]
        leading = self.items[: len(self.items) - len(rest)]
        steady = not rest or not isinstance(rest[0], Run) or rest[0].step == 1
        return all(isinstance(item, Pick) for item in leading) and steady and not any(rest[1:])

    def read(self, base: Value) -> Value:
        result, axis = base, 0
        for item in self.items:
            if isinstance(item, Pick):
                result = ops.take(result, item.index, axis=axis)
                continue
            if item is not None:
                result = ops.slice_axis(result, axis, item.start, item.size, item.step)
            axis += 1
        if result is not base and result.const is None:
            stage().selections[result] = (base, self)
        return result

    def then(self, inner: Window) -> Window:
        """One window that shows what `inner` shows of this one."""
        items, rest = list[Pick | Run | None](), iter(inner.items)
        for outer in self.items:
            item = None if isinstance(outer, Pick) else next(rest)
            if not isinstance(outer, Run) or item is None:
                items.append(outer or item)
            elif isinstance(item, Pick):
                items.append(Pick(as_size(outer.start + item.index * outer.step)))
            else:
                items.append(Run(as_size(outer.start + item.start * outer.step), item.size, outer.step * item.step))
        return Window(tuple(items))

    def write(self, base: Value, new: Value) -> Value:
        if stage().loops and (listed := self._in_loop(base, new)) is not None:
            return listed
        runs = [item for item in self.items if not isinstance(item, Pick)]
        is_static = all(not item or (isinstance(item.start, int) and isinstance(item.size, int)) for item in runs)
        free = next((count for count, item in enumerate(self.items[::-1]) if item), 0)
        whole = None if is_static else unselected(new, self, base, free)
        if whole is None and not is_static and self._is_large_box(base, new):
            return self._pasted(base, new)
        inside = ops.as_value(True)
        for axis, (item, size) in enumerate(zip(self.items, base.shape)):
            if item is not None:
                inside &= ops.along(_covered(item, size), axis, base.ndim)
        return ops.with_shape(ops.select(inside, self._placed(base, new) if whole is None else whole, base), base.shape)

    @property
    def _is_box(self) -> bool:
        return all(item is None or (isinstance(item, Run) and item.step == 1) for item in self.items)

    def _is_large_box(self, base: Value, new: Value) -> bool:
        """Whether this pastes a whole array into a large one, as a mosaic or a letterbox does."""
        source = ops.unbroadcast(new)
        is_whole = source.ndim == new.ndim == base.ndim and 1 not in source.shape[:-1]
        is_sized = not all(map(cost.is_bounded, base.shape)) or cost.fewest_elements(base) >= cost.LARGE_SAMPLE
        is_large = is_sized and cost.elements(base) >= cost.LARGE_SAMPLE
        return self._is_box and is_whole and is_large and not stage().loops

    def _pasted(self, base: Value, new: Value) -> Value:
        return operations.paste(base, new, [item.start if isinstance(item, Run) else 0 for item in self.items])

    def _is_patch(self, base: Value, extents: Sequence[int]) -> bool:
        """Whether it is a box of a large image, with pixels enough to be written as a tile."""
        is_drawn = [isinstance(item, Run) and isinstance(item.start, Value) for item in self.items]
        pixels = math.prod(extent for extent, drawn in zip(extents, is_drawn) if drawn)
        is_large = base.is_static and cost.elements(base) >= cost.LARGE_SAMPLE
        return self._is_box and is_large and len(extents) <= 3 and sum(is_drawn) == 2 and pixels >= cost.SMALLEST_PATCH

    def _in_loop(self, base: Value, new: Value) -> Value | None:
        """For a window of a large array, where a select would go through all of that in each iteration."""
        depth = max((axis + 1 for axis, item in enumerate(self.items) if item), default=0)
        items = [item or Run(0, size) for item, size in zip(self.items[:depth], base.shape)]
        runs = [item for item in items if isinstance(item, Run)]
        limits = [(item.size, size) for item, size in zip(items, base.shape) if isinstance(item, Run)]
        extents = [max(int(min(current().interval(limit)[1] for limit in pair)), 1) for pair in limits]
        if not depth or base.dtype.hasobject:
            return None
        area = math.prod(extents)
        is_small = area < cost.BOUNDED and area * cost.SCATTERED_INDEX <= cost.elements(base)
        is_listed = is_small or cost.elements(base) >= cost.LARGE_SAMPLE  # else a few selects cost less than a list
        is_box = is_listed and area >= cost.SMALLEST_BOX
        if is_box and (filled := _filled(base, new, items, extents)) is not None:
            return filled
        if self._is_patch(base, extents):
            return self._pasted(base, new)
        if not is_small:
            return None
        indices, mask, axis = [], ops.as_value(True), 0
        for item in items:
            if isinstance(item, Pick):
                indices.append(ops.as_value(item.index))
                continue
            offsets = ops.along(ops.iota(extents[axis]), axis, len(runs))
            indices.append(item.start + offsets * item.step)
            mask, axis = mask & (offsets < item.size), axis + 1
        combine, source = "set", ops.unbroadcast(new)
        if (node := new.made_by(ops.add)) and stage().selections.get(node.operands[0]) == (base, self):
            combine, source = "add", node.operands[1]  # which no longer reads the array
        if any(size != 1 for size in source.shape[: max(source.ndim - (base.ndim - depth), 0)]):
            source = ops.fit(ops.broadcast(source, new.shape), (*extents, *new.shape[len(runs) :]))
        return ops.scatter(base, indices, source, combine, mask)

    def _placed(self, base: Value, new: Value) -> Value:
        """`new` at its place in an array that broadcasts against the base."""
        if (inner := new.made_by(ops.BROADCAST)) and inner.operands[0].is_static:
            source = inner.operands[0]
            new = ops.reshape(source, (*[1] * (new.ndim - source.ndim), *source.shape))
        if all(size == 1 for size in new.shape):
            return ops.reshape(new, ())
        sizes = iter(new.shape)
        new = ops.reshape(new, [1 if isinstance(item, Pick) else next(sizes) for item in self.items])
        widths: list[tuple[Size, Size]] = [(0, 0)] * base.ndim
        for axis, item in enumerate(self.items):
            if not isinstance(item, Run) or new.shape[axis] == 1:
                continue
            if item.step == 1:
                widths[axis] = (item.start, base.shape[axis] - item.start - item.size)
            else:
                spare = ops.fit(new, ops.replaced(new.shape, axis, item.size + 1))
                place = (ops.iota(base.shape[axis]) - item.start) // item.step
                new = ops.take(spare, ops.clip(place, 0, item.size), axis=axis)
        shape = [size if width == (0, 0) else whole for size, whole, width in zip(new.shape, base.shape, widths)]
        return ops.with_shape(ops.pad(new, widths), shape)


def _filled(base: Value, new: Value, items: Sequence[Pick | Run], extents: Sequence[int]) -> Value | None:
    """If this gives a box a colour that is the same in each iteration. `extents` bounds the sizes of the runs."""
    tail, loop = base.ndim - len(items), stage().loops[-1][1].scope
    colour = _unrepeated(ops.unbroadcast(new), tail)
    is_steady = colour.scope is None or (loop is not None and colour.scope.depth < loop.depth)
    runs = [item if isinstance(item, Run) else Run(item.index, 1) for item in items]
    if not is_steady or colour.ndim > tail or not colour.is_static or any(run.step != 1 for run in runs):
        return None
    most = iter(extents)
    sides = [next(most) if isinstance(item, Run) else 1 for item in items]
    return operations.fill_box(base, colour, [(run.start, run.size) for run in runs], sides)


def _unrepeated(x: Value, ndim: int) -> Value:
    """A constant without the axes before its last `ndim`, if it only repeats along them, as a folded broadcast does."""
    if x.const is None or not x.const.size or x.ndim <= ndim:
        return x
    corner = x.const[(0,) * (x.ndim - ndim)]
    return ops.as_value(corner, x.dtype) if x.const.tobytes() == corner.tobytes() * (x.const.size // corner.size) else x


def joined_windows(steps: Sequence[Step]) -> list[Step]:
    """In a loop, `x[i][j] = y` then writes as `x[i, j] = y` does, and does not read the row."""
    joined: list[Step] = []
    for step in steps:
        if joined and stage().loops and isinstance(last := joined[-1], Window) and isinstance(step, Window):
            joined[-1] = last.then(step)
        else:
            joined.append(step)
    return joined


def _covered(item: Pick | Run, size: Size) -> Value:
    position = ops.iota(size)
    if isinstance(item, Pick):
        return ops.equal(position, item.index)
    inside: Value = (position >= item.start) & (position < as_size(item.start + item.size * item.step))
    return inside if item.step == 1 else ops.bitwise_and(inside, ops.equal((position - item.start) % item.step, 0))


def unselected(value: Value, selection: object, base: Value, free: int) -> Value | None:
    """The value for the whole array, if it was computed element by element from that same selection of arrays.

    That turns `a[m] = b[m] * 2` into one select, with no size that varies. The last `free` axes are not selected from.
    """

    def whole(part: Value) -> Value | None:
        source, how = stage().selections.get(part, (None, None))
        if source is not None and how == selection and source.shape == base.shape:
            return source
        selected = max(part.ndim - free, 0)
        return ops.reshape(part, part.shape[selected:]) if all(size == 1 for size in part.shape[:selected]) else None

    return reapplied(value, whole)
