"""Loops that touch an array only at their own index carry that one slot, not the array.

That makes iterations that fill disjoint slots independent, and a recurrence on `y[i - 1]` linear in time.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from np2tf.ir import ops
from np2tf.ir.builder import as_size, is_visible
from np2tf.ir.core import Size, Value
from np2tf.ir.linear import Linear, difference, linear
from np2tf.staging.heap import Cell
from np2tf.staging.stage import stage
from np2tf.staging.views import Pick, Run, Step, Window

LONGEST_LAG = 8


class Misspeculated(BaseException):
    """A loop assumed too much about how its body uses `cell`, and must be traced again."""

    def __init__(self, cell: Cell) -> None:
        super().__init__()
        self.cell = cell


@dataclass(frozen=True)
class Access:
    first: Step | None
    writes: bool


@dataclass(frozen=True)
class Pattern:
    """Iteration `i` owns position `offset + i * stride` of `axis`, and reads up to `lag` earlier ones."""

    axis: int
    offset: Linear
    stride: int
    lag: int

    def position(self, index: Size) -> Value:
        return ops.from_linear(self.offset.plus(linear(index), self.stride))

    def slot_of(self, whole: Value, index: Size) -> Value:
        """The slot, with its axis kept. An index out of range gives some other slot, which is never read."""
        place = ops.clamped(self.position(index), whole.shape[self.axis])
        return ops.reshape(ops.take(whole, place, axis=self.axis), ops.replaced(whole.shape, self.axis, 1))

    def filled(self, whole: Value, slots: Value) -> Value:
        """The array with the stacked slots put back."""
        trips = slots.shape[0]
        rows = ops.reshape(slots, (trips, *ops.replaced(slots.shape[1:], self.axis)))
        rows = ops.move_axis(rows if self.stride > 0 else ops.reverse(rows, 0), 0, self.axis)
        start = ops.clip(self.position(0 if self.stride > 0 else trips - 1), 0, whole.shape[self.axis])
        run = Run(as_size(start), trips, abs(self.stride))
        if run.step == 1 and ops.same_size(trips, whole.shape[self.axis]):
            return ops.with_shape(rows, whole.shape)
        return Window(tuple(run if axis == self.axis else None for axis in range(whole.ndim))).write(whole, rows)


@dataclass(frozen=True)
class Slot:
    """A pattern in force, while the cell holds just the current slot."""

    pattern: Pattern
    position: Value
    whole: Value
    earlier: Sequence[Value]


def _picked(first: Step | None, axis: int) -> Size | None:
    item = first.items[axis] if isinstance(first, Window) else None
    return item.index if isinstance(item, Pick) else None


def find_pattern(accesses: Sequence[Access], index: Value, count: Size, whole: Value) -> Pattern | None:
    """Call it outside the loop whose body made the accesses."""
    for axis, size in enumerate(whole.shape):
        picks = [(_picked(access.first, axis), access.writes) for access in accesses]
        forms = [(linear(pick), writes) for pick, writes in picks if pick is not None]
        written = {form for form, writes in forms if writes}
        if len(forms) < len(picks) or len(written) != 1:
            continue
        (position,) = written
        stride = dict(position.terms).get(index, 0)
        offset = position.plus(linear(index), -stride)
        gaps = [difference(position, form) for form, _ in forms]
        if not stride or any(gap.terms for gap in gaps) or not all(is_visible(atom) for atom, _ in offset.terms):
            continue
        lag = max(gap.constant // stride for gap in gaps if gap.constant % stride == 0)
        loop = ops.LoopBuilder(count)
        with stage().builder.inside(loop.scope):
            anywhere = offset.plus(linear(loop.index), stride)
            in_range = ops.at_most(0, anywhere) and ops.at_most(anywhere.shifted(1), size)
        if in_range and lag <= LONGEST_LAG and (lag == 0 or ops.at_most(1, size) or ops.at_most(count, size)):
            return Pattern(axis, offset, stride, lag)
    return None


def locate(cell: Cell, steps: Sequence[Step], writes: bool) -> tuple[Value, Sequence[Step]]:
    """What to apply a view's steps to, and the steps as they then read."""
    first = steps[0] if steps else None
    for log in stage().tracing.accesses:
        log.setdefault(cell, []).append(Access(first, writes))
    for slot in stage().tracing.slots.get(cell, ()):
        axis, stride = slot.pattern.axis, slot.pattern.stride
        pick = _picked(first, axis)
        gap = None if pick is None else difference(slot.position, pick)
        if gap is None or gap.terms or (writes and gap.constant) or not isinstance(first, Window):
            raise Misspeculated(cell)
        lag, between = divmod(gap.constant, stride)
        if between or lag < 0:  # not written yet
            return slot.whole, (first, *steps[1:])
        first = Window((*first.items[:axis], Pick(0), *first.items[axis + 1 :]))
        if lag > len(slot.earlier):
            raise Misspeculated(cell)
        if lag:
            return slot.earlier[lag - 1], (first, *steps[1:])
    return cell.read(), (first, *steps[1:]) if first else ()
