"""Branches, and run-time checks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from np2tf.ir import ops, partition
from np2tf.ir.builder import Scope, current, is_visible
from np2tf.ir.core import BOOL, INT, Node, Size, Value
from np2tf.ir.ops.elementwise import as_value, uniform_constant
from np2tf.ir.primitive import Emitter, Primitive, Type
from np2tf.runtime import failures

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher
    from np2tf.ir.cloner import Cloner


class Check(Primitive):
    """Fails with a message unless its first operand is true everywhere.

    The others have its shape, and are shown where `pieces` has None. With `by_row`, its first axis is the batch's.
    """

    name, effect, can_fail, fusable = "check", True, True, False

    def infer(self, ok: Value, *shown: Value, **attrs: Any) -> list[Type]:
        return []

    def rebuild(self, cloner: Cloner, node: Node) -> Sequence[Value]:
        ok, *shown = map(cloner.get, node.operands)
        check(ok, shown=shown, **node.attrs)
        return []

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        ok, *shown = node.operands
        get = batcher.lifted if shown else batcher.get
        message, pieces = node.attrs["message"], node.attrs["pieces"]
        batcher.check(get(ok) | ~batcher.valid(ok.shape), ok.ndim, message, pieces, list(map(get, shown)))
        return []

    def emit(self, emitter: Emitter, node: Node) -> str:
        ok, *shown = map(emitter.tensor, node.operands)
        pieces = [shown.pop(0) if piece is None else repr(piece) for piece in node.attrs["pieces"]]
        message = f"[{', '.join(pieces)}]" if pieces else repr(node.attrs["message"])
        return f"{emitter.helper(failures._require)}({ok}, {message}{', by_row=True' * node.attrs['by_row']})"


class Switch(Primitive):
    """Runs the region that its operand numbers; a bool selects the second when true.

    An output's size that depends on the arm is another output.
    """

    name, dispatches = "switch", 100

    def rebuild(self, cloner: Cloner, node: Node) -> Sequence[Value]:
        return branch(cloner.get(node.operands[0]), lambda k: cloner.inline(node.regions[k]), len(node.regions))

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        selector = batcher.get(node.operands[0])
        if not selector.shape:
            return branch(selector, lambda k: partition.run_arm(batcher.nested(), node.regions[k]), len(node.regions))
        return partition.batched_switch(batcher, node, selector)


CHECK, SWITCH = Check(), Switch()


def check(
    ok: Value | bool, message: str, pieces: Sequence[str | None] = (), shown: Sequence[Value] = (), by_row: bool = False
) -> None:
    builder = current()
    ok = builder.resolve(as_value(ok))
    if not uniform_constant(ops.unbroadcast(ok)) and 0 not in ok.shape:
        builder.bind(CHECK, [ok, *shown], {"message": message, "pieces": tuple(pieces), "by_row": by_row})
        ops.assume(ok, True)


def is_case(selector: Value, case: int) -> Value:
    return (selector if case else ~selector) if selector.dtype == BOOL else ops.equal(selector, case)


def arm(selector: Value, case: int) -> Scope:
    """An empty arm, which knows that it was taken."""
    builder = current()
    with builder.inside(builder.new_scope()) as scope:
        ops.assume(selector, case)
        if selector.scope is not None:
            _propagate(selector, selector.scope.region.nodes, scope)
    return scope


def _propagate(selector: Value, nodes: Sequence[Node], scope: Scope) -> None:
    """Scalars that were computed from the selector alone are constants in the arm too."""
    later = list(itertools.takewhile(lambda node: node is not selector.node, reversed(nodes[-200:])))
    for node in reversed(later):
        if node.regions or node.has_effect or len(node.outputs) != 1 or node.output.shape:
            continue
        operands = [scope.known.get(operand, operand) for operand in node.operands]
        chosen = node.primitive is ops.select and operands[0].const is not None
        if chosen or all(operand.const is not None for operand in operands):
            (result,) = current().bind(node.primitive, operands, node.attrs)
            if result.const is not None:
                scope.known[node.output] = result


def branch(selector: Value, body: Callable[[int], Sequence[Value]], cases: int = 2) -> list[Value]:
    """A switch whose arms are `body(0)`, `body(1)` and so on."""
    selector = current().resolve(selector)
    if selector.const is not None:
        return list(body(min(max(int(selector.const), 0), cases - 1)))
    return switch(selector, open_arms(selector, body, cases))


def open_arms(selector: Value, body: Callable[[int], Sequence[Value]], cases: int) -> list[Scope]:
    """Arms with the results `body(0)`, `body(1)` and so on, which may still be changed before `switch` closes them."""
    arms = [arm(selector, case) for case in range(cases)]
    for case, scope in enumerate(arms):
        with current().inside(scope):
            scope.region.results = list(body(case))
    return arms


def switch(selector: Value, arms: Sequence[Scope]) -> list[Value]:
    """Close the arms, whose regions have their results. Results that need no branch do not go through it."""
    builder = current()
    node = Node(SWITCH, (selector,), {}, tuple(scope.region for scope in arms))
    columns: dict[tuple[Value, ...], Value] = {}

    def joined(column: Sequence[Any]) -> Value:
        values = tuple(map(as_value, column))
        first = values[0]
        if all(value is first for value in values):
            return first
        if all(map(is_visible, values)) and not first.shape:
            common = _common_size(arms, values)
            return pick(selector, values) if common is None else common
        if values not in columns:
            shape: list[Size] = [joined(sizes) for sizes in zip(*(value.shape for value in values))]
            output = columns[values] = builder.scope.new_value(first.dtype, shape)
            named = [value for value in values[::-1] if value.name]
            output.node, output.name = node, max(named, key=is_visible).name if named else ""
            output.interval = (min(v.interval[0] for v in values), max(v.interval[1] for v in values))
        return columns[values]

    results = [joined(column) for column in zip(*(scope.region.results for scope in arms))]
    for position, scope in enumerate(arms):
        scope.region.results = [column[position] for column in columns]
    if columns or node.has_effect:
        builder.add(node, []).outputs = tuple(columns.values())
    return results


def _common_size(arms: Sequence[Scope], sizes: Sequence[Value]) -> Value | None:
    """`n + missing`, if `missing` is 0 in the arm that gives `n`. What is known of it then holds after the branch."""
    if len(arms) == 2 and sizes[0].dtype == INT and all(size.const is None for size in sizes):
        for scope, other in zip(arms, sizes[::-1]):
            with current().inside(scope):
                if ops.same_size(*sizes):
                    return other
    return None


def pick(selector: Value, values: Sequence[Value]) -> Value:
    """The scalar that the selector numbers."""
    if selector.dtype != BOOL and len(values) > 2 and all(value.const is not None for value in values):
        if values[0].dtype == selector.dtype and all(v.interval == (k, k) for k, v in enumerate(values)):
            return selector
        return ops.take(ops.stack(values), selector)
    result = values[0]
    for case, value in enumerate(values[1:], 1):
        result = ops.select(is_case(selector, case), value, result)
    return result
