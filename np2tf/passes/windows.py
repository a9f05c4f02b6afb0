"""Computes only what is kept: crops, flips and picks move back into whatever made the array.

A backward walk finds the window that all of a value's users agree on. A forward one then builds just that window.
"""

from __future__ import annotations

import functools
import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Size, Value
from np2tf.ir.liveness import owners, prerequisites
from np2tf.ir.operations import Operation
from np2tf.ir.operations.buffers import gather_later
from np2tf.ir.operations.capacity import follows_from_room
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.operations.pasting import PASTE
from np2tf.ir.operations.picking import computed_at, counts_along
from np2tf.ir.operations.resampling import RESAMPLE
from np2tf.ir.operations.views import TRANSPOSE_IF, Cut, Flip, Pick, Step, size_after, source_positions, view_of, viewed
from np2tf.ir.program import Program
from np2tf.passes.flips import flips_read_in_place
from np2tf.passes.simplify import rebuilt

Steps = tuple[Step, ...]  # in the order in which they apply
Window = Mapping[int, Steps]  # for each axis that is not needed whole
_Reader = Callable[[Value, Mapping[int, Value]], Value]  # of an array, at positions along some axes


def fold_windows(program: Program) -> Program:
    return _folded(program, gather_later)


def fold_to_picks(program: Program) -> Program:
    """The same, but where a window stops it is left as one pick along each axis, which can be moved further."""
    return _folded(program, _picked)


def _picked(x: Value, picks: Mapping[int, Value]) -> Value:
    for axis, positions in picks.items():
        x = viewed(x, axis, Pick(positions))
    return x


def _folded(program: Program, read: _Reader) -> Program:
    demands, in_place = _Demands(program.body), flips_read_in_place(program.body)
    program = rebuilt(program, lambda: _Folder(demands, read, in_place))
    return _folded(program, read) if demands.goes_further else program


def _values(steps: Iterable[Step]) -> Iterator[Value]:
    return (value for step in steps for value in vars(step).values() if isinstance(value, Value))


def _is_always_inside(step: Step, size: Size) -> bool:
    """Whether it stays within an axis of this size whichever branches are taken."""
    least = size.interval[0] if isinstance(size, Value) else size
    if isinstance(step, Cut):
        (first, last), (fewest, most) = step.start.interval, step.size.interval
        return min(first, fewest) >= 0 and last + (most - 1) * step.step < least
    return isinstance(step, Flip) or 0 <= step.index.interval[0] <= step.index.interval[1] < least


def _depth(value: Value) -> int:
    return value.scope.depth if value.scope else 0


def _operand_windows(node: Node, window: Window) -> list[dict[int, Steps]]:
    windows: list[dict[int, Steps]] = [{} for _ in node.operands]
    for axis, steps in window.items():
        for position, own in (node.primitive.axis_sources(node, axis) or {}).items():
            windows[position][own] = steps
    return windows


def _through_view(value: Value, window: Window) -> tuple[Value, Window] | None:
    if (found := view_of(value)) is None:
        return None
    source, axis, step = found
    if isinstance(step, Pick) and not step.index.is_static and axis in window:
        return None  # the window goes into the positions, which then have a fixed size too
    return source, {**window, axis: (step, *window.get(axis, ()))}


def _cropped_resampling(node: Node, window: Window) -> list[int]:
    """The axes along which a resize to a drawn size is cut to a fixed one, and not only padded to that."""
    if node.primitive is not RESAMPLE:
        return []
    before = node.output.shape
    after = {axis: as_size(functools.reduce(size_after, steps, before[axis])) for axis, steps in window.items()}
    most = {axis: size.interval[1] for axis, size in enumerate(before) if isinstance(size, Value)}
    return [axis for axis, size in after.items() if isinstance(size, int) and size < most.get(axis, 0)]


class _Demands:
    def __init__(self, body: Region) -> None:
        self.windows: dict[Value, Window] = {}  # what is computed of each value that is used
        self.goes_further = False  # a pick gets a fixed size, or a filter a crop, which another round can move
        self._sure_at: dict[Step, int] = {}  # the depth of the arm outside which a step may leave its array
        self._absorbing: dict[tuple[Value, int], bool] = {}
        self._seen: set[Node] = set()
        self._want_whole(body.results)
        self._visit(body)

    def _want(self, value: Value, window: Window) -> None:
        if (earlier := self.windows.get(value)) is None:
            self.windows[value] = window
            self._want_whole([*value.shape, *owners([value]) - {value}])
        else:
            common = {axis: _common_start(steps, window.get(axis, ())) for axis, steps in earlier.items()}
            self.windows[value] = {axis: steps for axis, steps in common.items() if steps}

    def _want_whole(self, values: Iterable[Size]) -> None:
        for value in values:
            if isinstance(value, Value) and self.windows.get(value) != {}:
                self._want(value, {})

    def is_needed(self, node: Node) -> bool:
        return node.has_effect or any(output in self.windows for output in node.outputs)

    def _visit(self, region: Region) -> None:
        for node in filter(self.is_needed, reversed(region.nodes)):
            for output in node.outputs:
                self._want(output, self.windows.get(output, {}))
                self.windows[output] = self._accepted(node, output)
            self._seen.add(node)
            self._pass_on(node)
        self.windows.update(dict.fromkeys(region.params, {}))

    def _pass_on(self, node: Node) -> None:
        if node.primitive is ops.SWITCH:
            self._want_whole(node.operands)
            for arm in node.regions:
                for result, output in zip(arm.results, node.outputs):
                    self._want(result, self.windows[output])
                    for axis, steps in self.windows[output].items():
                        if result.shape[axis] != output.shape[axis]:
                            self._keep_within(_depth(output) + 1, steps, result.shape[axis])
                self._visit(arm)
        elif node.regions:  # a loop would compute its window of an outer value on each trip
            self._want_whole([*node.inputs, *(result for region in node.regions for result in region.results)])
            for region in node.regions:
                self._want_whole(size for param in region.params for size in param.shape)
                self._visit(region)
        elif len(node.outputs) != 1:
            self._want_whole(node.operands)
        elif view := _through_view(node.output, self.windows[node.output]):
            self._want_whole(node.operands[1:])
            self._want(*view)
            if found := view_of(node.output):
                self._keep_within(_depth(node.output), found[2:], found[0].shape[found[1]])
        else:
            if found := view_of(node.output):
                size = functools.reduce(size_after, self.windows[node.output][found[1]], node.output.shape[found[1]])
                self.goes_further |= isinstance(as_size(size), int)
            if isinstance(node.primitive, Operation):
                self.goes_further |= any(node.primitive.crops(node, axis) for axis in self.windows[node.output])
                self.goes_further |= bool(_cropped_resampling(node, self.windows[node.output]))
            for operand, window in zip(node.operands, _operand_windows(node, self.windows[node.output])):
                self._want(operand, window)

    def _keep_within(self, depth: int, steps: Steps, size: Size) -> None:
        """Only the condition of an arm may have shown that these steps are in range, so they must not run before it."""
        for step in steps:
            if not _is_always_inside(step, size):
                self._sure_at[step] = max(depth, self._sure_at.get(step, 0))
            size = size_after(size, step)

    def _accepted(self, node: Node, value: Value) -> Window:
        """As much of the wanted window as this node can, and should, compute alone."""
        if value.is_static and cost.elements(value) < cost.LARGE_ARRAY:
            return {}
        accepted = {}
        for axis, steps in self.windows[value].items():
            taken = tuple(itertools.takewhile(lambda step: self._takes(node, value, axis, step), steps))  # noqa: B023
            taken = taken[:1] if node.primitive.crops(node, axis) else _while_even(taken, value)
            if taken:
                accepted[axis] = taken
        return accepted

    def _takes(self, node: Node, value: Value, axis: int, step: Step) -> bool:
        if self._sure_at.get(step, 0) > _depth(value) or not self._can_precede(_values([step]), node, set()):
            return False
        if view_of(value):
            return True
        if node.primitive.crops(node, axis):
            return isinstance(step, Cut) and step.step == 1 and (step.size.const is not None or not value.is_static)
        if node.primitive is ops.IOTA:
            return True
        if node.primitive is not ops.SWITCH and (node.regions or node.primitive.axis_sources(node, axis) is None):
            return False
        size = value.shape[axis]
        if size == 1:  # every operand counts as stretched along it, so none would be cut
            return False
        if isinstance(step, Cut):  # an array of a drawn size would push its neighbours out of XLA
            return step.size.const is not None or not (isinstance(size, int) or follows_from_room(size))
        if isinstance(step, Pick):
            most = cost.likely(size) if cost.is_bounded(size) else cost.NOMINAL_SIDE
            if not isinstance(size, int):  # a fixed size is worth more elements, and a signal may have any length
                most = 2 * most if value.ndim > 1 or cost.is_bounded(size) else math.inf
            if not step.index.is_static or cost.elements(step.index) > most:
                return False
        is_picked = any(isinstance(own, Pick) for own in self.windows[value][axis])  # a flip must not hold that up
        if not isinstance(size, int) and (value.ndim == 1 or is_picked):
            return True
        return self._absorbs(value, axis) or self._is_separable(value, axis)

    def _is_separable(self, value: Value, axis: int, depth: int = 12) -> bool:
        """Whether only small arrays vary along the axis, as in a grid of coordinates."""
        node = value.node
        if value.is_static and cost.elements(value) < cost.LARGE_ARRAY:
            return True
        if node is None or node.regions or len(node.outputs) != 1 or not depth:
            return False
        found = node.primitive.axis_sources(node, axis)
        return found is not None and all(
            self._is_separable(node.operands[k], own, depth - 1) for k, own in found.items()
        )

    def _absorbs(self, value: Value, axis: int) -> bool:
        """Whether reordering the axis would end in the positions that some gather reads, where it costs nothing."""
        if (value, axis) not in self._absorbing:
            node, sources = value.node, list[tuple[Value, int]]()
            if view := view_of(value):
                sources = [(view[0], axis)]
            elif node is not None and node.primitive is ops.SWITCH:
                sources = [(arm.results[node.outputs.index(value)], axis) for arm in node.regions]
            elif node is not None and len(node.outputs) == 1 and not node.regions:
                found = node.primitive.axis_sources(node, axis) or {}
                sources = [(node.operands[position], own) for position, own in found.items()]
                if found and 0 not in found and (isinstance(node.primitive, Operation) or _is_gather(node)):
                    self._absorbing[value, axis] = True
                    return True
            self._absorbing[value, axis] = any(itertools.starmap(self._absorbs, sources))
        return self._absorbing[value, axis]

    def _can_precede(self, values: Iterable[Value], node: Node, tried: set[Node]) -> bool:
        """Whether the node can wait for these values: they are in reach, and neither need it nor wait for it."""
        depth = _depth(node.output)
        for value in owners(values):
            maker = value.node
            if value.scope is not None and value.scope.depth > depth or maker is node:
                return False
            if maker is not None and maker in self._seen and maker not in tried:
                tried.add(maker)
                steps = (step for x in maker.outputs for own in self.windows.get(x, {}).values() for step in own)
                if not self._can_precede([*prerequisites(maker), *_values(steps)], node, tried):
                    return False
        return True


def _while_even(steps: Steps, value: Value) -> Steps:
    """Once a pick has given an array a fixed size, a cut of drawn size stays behind: it would undo that."""
    for place, (pick, cut) in enumerate(zip(steps, steps[1:]), 1):
        if isinstance(pick, Pick) and pick.index.is_static and isinstance(cut, Cut) and cut.size.const is None:
            return steps if view_of(value) else steps[:place]
    return steps


def _is_gather(node: Node) -> bool:
    return node.primitive is ops.TAKE and node.operands[0].ndim > 1


def _common_start(ours: Steps, theirs: Steps) -> Steps:
    return tuple(step for step, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs)))


class _Folder(Cloner):
    """What `get` gives for a value is the window of it that was demanded."""

    def __init__(self, demands: _Demands, read: _Reader, in_place: set[Value]) -> None:
        super().__init__()
        self._demands, self._read, self._in_place = demands, read, in_place

    def _window(self, old: Value) -> Window:
        return self._demands.windows.get(old, {}) if old.node is not None else {}

    def run(self, nodes: Iterable[Node]) -> None:
        super().run(self._in_order(list(filter(self._demands.is_needed, nodes))))

    def _in_order(self, nodes: list[Node]) -> Iterator[Node]:
        """As they were, except that a node waits for the numbers that say where its window is."""
        places = {node: place for place, node in enumerate(nodes)}
        waiting, users = dict[Node, int](), defaultdict[Node, list[Node]](list)
        for node in nodes:
            steps = (step for output in node.outputs for own in self._window(output).values() for step in own)
            needed = {value.node for value in prerequisites(node) | owners(_values(steps)) if value.node in places}
            waiting[node] = len(needed - {node})
            for source in needed - {node}:
                users[source].append(node)
        ready = [place for node, place in places.items() if not waiting[node]]
        while ready:
            yield (node := nodes[heapq.heappop(ready)])
            for user in users[node]:
                waiting[user] -= 1
                if not waiting[user]:
                    heapq.heappush(ready, places[user])

    def _step(self, old: Step) -> Step:
        moved: dict[str, Any] = {name: self.get(part) for name, part in vars(old).items() if isinstance(part, Value)}
        return replace(old, **moved)

    def _fetch(self, old: Value, window: Window, keeps_flips: bool = False) -> Value:
        """This window of a value, of which some first steps may have been computed already."""
        done = self._window(old)
        rest = {axis: list(map(self._step, steps[len(done.get(axis, ())) :])) for axis, steps in window.items()}
        x, axes = self.get(old), [axis for axis, steps in rest.items() if steps]
        if len(axes) == 1 and isinstance(x.shape[axes[0]], Value) and counts_along(x, axes[0]):
            positions = _positions(rest[axes[0]], x.shape[axes[0]])  # its users want different parts
            if x.made_by(ops.IOTA):
                return positions
            if positions.is_static and (part := computed_at(x, positions, axes[0])) is not None:
                return part
        return _applied(x, {axis: steps for axis, steps in sorted(rest.items()) if steps}, self._read, keeps_flips)

    def _size(self, old: Value, axis: int) -> Value:
        steps = map(self._step, self._window(old).get(axis, ()))
        return ops.as_value(functools.reduce(size_after, steps, self.size(old.shape[axis])))

    def convert(self, node: Node) -> Sequence[Value]:
        if node.primitive is ops.SWITCH:
            return ops.branch(self.get(node.operands[0]), lambda case: self._arm(node, case), len(node.regions))
        if node.regions or len(node.outputs) != 1:
            return super().convert(node)
        value, primitive = node.output, node.primitive
        window = self._window(value)
        if view := _through_view(value, window):
            return [self._fetch(*view, value in self._in_place)]
        if not window:
            return super().convert(node)
        if primitive is ops.IOTA:
            return [_positions(list(map(self._step, window[0])), self.size(value.shape[0]))]
        operands = list(map(self._fetch, node.operands, _operand_windows(node, window)))
        cuts = {axis: self._step(steps[0]) for axis, steps in window.items() if primitive.crops(node, axis)}
        if cuts:
            return [primitive.cropped(node, operands, {axis: (cut.start, cut.size) for axis, cut in cuts.items()})]  # type: ignore[union-attr]
        if found := view_of(value):
            return [viewed(operands[0], found[1], Pick(operands[1]))]
        if cropped := _cropped_resampling(node, window):
            return [RESAMPLE.on_what_it_reads(*operands, axes=cropped, **node.attrs)]
        shape = [self._size(value, axis) for axis in range(value.ndim)]
        return self.builder.bind(primitive, primitive.operands_for(operands, shape), node.attrs)

    def _arm(self, node: Node, case: int) -> list[Value]:
        arm = node.regions[case]
        self.run(arm.nodes)
        return [self._fetch(result, self._window(output)) for result, output in zip(arm.results, node.outputs)]


def _positions(steps: Sequence[Step], size: Size) -> Value:
    """Where the elements of a window lie along an axis of this size."""
    sizes = list(itertools.accumulate(steps, size_after, initial=size))
    positions = ops.iota(sizes[-1])
    for step, before in zip(steps[::-1], sizes[-2::-1]):
        positions = source_positions(step, positions, before)
    return positions


def _applied(x: Value, window: Mapping[int, Sequence[Step]], read: _Reader, keeps_flips: bool) -> Value:
    """Whole rows are picked in one gather. Along a row, slices and reversals vectorise, and a gather does not.

    Nor does a reversal of pixels, which are gathered as words, unless they were pasted as words and stay whole.
    """
    row = max((axis for axis, size in enumerate(x.shape) if cost.likely(size) > cost.MOST_CHANNELS), default=0)
    picks, is_by_pixel = {}, x.dtype == BYTE and row == x.ndim - 2 and x.shape[-1] != 1
    keeps_flips |= bool(x.made_by(PASTE)) and all(isinstance(step, Flip) for own in window.values() for step in own)
    for axis, steps in window.items():
        is_pick = any(isinstance(step, Pick) for step in steps) or (axis < 2 and bool(x.made_by(TRANSPOSE_IF)))
        is_drawn_flip = not keeps_flips and any(isinstance(step, Flip) and step.when is not None for step in steps)
        is_signal = x.ndim == 1 and not x.is_static and cost.likely(size_after(0, steps[-1])) >= cost.LARGE_ARRAY
        if (
            x.const is None
            and (is_signal or cost.elements(x) >= cost.LARGE_ARRAY)
            and (is_pick or (is_drawn_flip and axis < row + is_by_pixel))
        ):
            positions = _positions(steps, x.shape[axis])
            if positions.is_static:
                picks[axis] = positions
                continue
        for step in steps:
            x = viewed(x, axis, step)
    return read(x, picks) if picks else x
