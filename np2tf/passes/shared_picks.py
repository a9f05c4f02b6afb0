"""Where each arm of a branch picks rows and columns of one uneven image, they are picked before the branch.

The positions are those of the arm that will be taken. The image then has one reader, and need not be made whole.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.liveness import prerequisites
from np2tf.ir.operations.picking import take_nearest
from np2tf.ir.operations.views import view_of
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt

_Users = Mapping[Value, Sequence[Node | Region]]
_Picks = dict[int, Node]  # along the first two axes, in the order in which they are made


def share_picks(program: Program) -> Program:
    users: dict[Value, list[Node | Region]] = defaultdict(list)
    for region in (program.body, *(inner for node in program.body.walk() for inner in node.regions)):
        for x in region.results:
            users[x].append(region)
        for node in region.nodes:
            for x in node.operands:
                users[x].append(node)
    found = {node: shared for node in program.body.walk() if (shared := _shared(node, users))}
    return rebuilt(program, lambda: _Sharer(found)) if found else program


def _shared(switch: Node, users: _Users) -> dict[Value, list[_Picks]]:
    """Each image that nothing else reads, with the picks of each arm."""
    if switch.primitive is not ops.SWITCH:
        return {}
    found = {}
    for x in switch.inputs:
        if x.node is not None and x.ndim > 1 and not x.is_static and len(users[x]) == len(switch.regions):
            picks = [own for arm in switch.regions if (own := _picks_in(arm, x, users))]
            if len(picks) == len(switch.regions):
                found[x] = picks
    return found


def _picks_in(arm: Region, x: Value, users: _Users) -> _Picks | None:
    picks: _Picks = {}
    while len(picks) < 2:
        node = next((user for user in arm.nodes if user in users[x]), None)
        if node is None or node.primitive is not ops.TAKE or node.operands[0] is not x or not view_of(node.output):
            return None
        axis, index = node.attrs["axis"], node.operands[1]
        if axis in picks or axis > 1 or (picks and len(users[x]) > 1) or not index.is_static or 0 in index.shape:
            return None
        picks[axis], x = node, node.output
    is_safe = all(map(_runs_anywhere, _making(arm, (node.operands[1] for node in picks.values()))))
    return picks if is_safe else None


def _making(arm: Region, values: Iterable[Value]) -> list[Node]:
    """The nodes of the arm that these values are computed by."""
    needed, found = set(values), list[Node]()
    for node in reversed(arm.nodes):
        if not needed.isdisjoint(node.outputs):
            needed |= prerequisites(node)
            found.append(node)
    return found[::-1]


def _runs_anywhere(node: Node) -> bool:
    """Whether it is cheap, and cannot fail if its arm is not taken."""
    if node.regions or not all(x.is_static and x.ndim - x.shape.count(1) <= 1 for x in (*node.operands, *node.outputs)):
        return False
    is_inside = node.primitive is ops.TAKE and all(
        0 <= x.interval[0] <= x.interval[1] < cost.likely(node.operands[0].shape[node.attrs["axis"]])
        for x in node.operands[1:]
    )
    is_plain = not node.primitive.can_fail and node.primitive.is_fusable(node)
    return is_inside or (is_plain and (node.primitive is ops.DRAW or not node.has_effect))


class _Sharer(Cloner):
    def __init__(self, shared: Mapping[Node, Mapping[Value, Sequence[_Picks]]]) -> None:
        super().__init__()
        self._shared = shared
        self._done: set[Node] = set()

    def run(self, nodes: Iterable[Node]) -> None:
        super().run(node for node in nodes if node not in self._done)

    def convert(self, node: Node) -> Sequence[Value]:
        for x, arms in self._shared.get(node, {}).items():
            self._pick(node, self.get(x), arms)
        return super().convert(node)

    def _pick(self, switch: Node, x: Value, arms: Sequence[_Picks]) -> None:
        selector = self.get(switch.operands[0])
        for case, (arm, picks) in enumerate(zip(switch.regions, arms)):
            self._hoist(_making(arm, (node.operands[1] for node in picks.values())), ops.is_case(selector, case))
        for axis in (0, 1):
            indices = [ops.cast(self.get(picks[axis].operands[1])) for picks in arms]
            places = ops.iota(int(max(map(cost.elements, indices))))
            x = take_nearest(x, ops.pick(selector, [take_nearest(index, places, 0) for index in indices]), axis)
        for picks in arms:
            last = list(picks.values())[-1].output
            self.define(last, ops.slice_axis(ops.slice_axis(x, 0, 0, last.shape[0]), 1, 0, last.shape[1]))
            self._done.update(picks.values())

    def _hoist(self, nodes: Iterable[Node], is_taken: Value) -> None:
        for node in (node for node in nodes if node not in self._done):
            operands = list(map(self.get, node.operands))
            if node.primitive is ops.DRAW:
                operands[1] &= is_taken
            with self.builder.at(node.origin):
                self.define(node.output, self.builder.bind(node.primitive, operands, node.attrs)[0])
            self._done.add(node)
