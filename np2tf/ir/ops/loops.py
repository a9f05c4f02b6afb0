"""The loop: `for`, `while` and scan in one primitive."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from np2tf.ir import cost, ops, partition
from np2tf.ir.builder import as_size, bind, current, is_visible
from np2tf.ir.core import INT, LARGEST_SIZE, Node, Size, Value
from np2tf.ir.linear import difference, linear
from np2tf.ir.ops.elementwise import as_value, uniform_constant
from np2tf.ir.primitive import Primitive
from np2tf.ir.prover import record_nonnegative

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher
    from np2tf.ir.cloner import Cloner

ENDLESS = LARGEST_SIZE  # the count of a `while` loop


class Coding(NamedTuple):
    """Another form for a carry. Both take a value of the loop that is copied, and `decode` its new form too."""

    encode: Callable[[Value], Value]
    decode: Callable[[Value, Value], Value]


class Loop(Primitive):
    """Operands: the most trips, whether to start, and the first value of each carry.

    The body takes the index and the carries, and gives whether to go on, the carries, and values to stack.
    Outputs: the trips made, the carries, and the stacks. A carry's size that changes is an earlier carry. A stacked
    value whose size changes is padded with zeros to the largest.
    """

    name, dispatches = "loop", 100

    def work(self, node: Node) -> float:
        return cost.likely(node.operands[0]) * (cost.region_cost(node.regions[0]) + cost.LOOP_TRIP)

    def is_fusable(self, node: Node) -> bool:
        """XLA must know the length of a stack."""
        stacks = len(node.outputs) > len(node.regions[0].params)
        return not stacks or (node.operands[0].const is not None and not can_stop_early(node))

    def reopened(self, cloner: Cloner, node: Node, retyped: Mapping[Value, Value] | None = None) -> LoopBuilder:
        """A new loop with the same carries, and no body yet. Those that are `retyped` start from those values."""
        (count, going, *firsts), body = map(cloner.get, node.operands), node.regions[0]
        loop = LoopBuilder(count, going, **node.attrs)
        cloner.define(body.params[0], loop.index)
        for old, first in zip(body.params[1:], firsts):
            if retyped and old in retyped:
                cloner.define(old, loop.carry(retyped[old]))
                continue
            shape = [cloner.size(size) if size in body.params else own for size, own in zip(old.shape, first.shape)]
            cloner.define(old, new := loop.carry_shaped(first, shape))
            new.interval = old.interval
        return loop

    def rebuild(self, cloner: Cloner, node: Node) -> Sequence[Value]:
        return self.recoded(cloner, node, {})

    def recoded(self, cloner: Cloner, node: Node, codings: Mapping[int, Coding]) -> list[Value]:
        """A copy that keeps the carries at these positions in another form."""
        params, lasts = node.regions[0].params[1:], node.regions[0].results[1:]
        loop = self.reopened(cloner, node, {params[k]: own.encode(node.operands[2 + k]) for k, own in codings.items()})
        with cloner.builder.inside(loop.scope):
            for k, coding in codings.items():
                cloner.define(params[k], coding.decode(params[k], cloner.get(params[k])))
            going, *results = cloner.inline(node.regions[0])
            results = [codings[k].encode(lasts[k]) if k in codings else x for k, x in enumerate(results)]
            loop.finish_body(going, results[: len(loop.firsts)], results[len(loop.firsts) :])
        outputs = loop.close()
        for k, coding in codings.items():
            outputs[1 + k] = coding.decode(node.outputs[1 + k], outputs[1 + k])
        return outputs

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        (count, going, *firsts), body = node.operands, node.regions[0]
        in_step = not batcher.mapped(count) and not can_stop_early(node)
        if in_step:
            loop = LoopBuilder(ops.select(batcher.any_active() | (not batcher.is_speculative), batcher.get(count), 0))
            inner = batcher.nested()
        else:
            batcher.builder.remark("a loop that runs until every row is done")
            counts = batcher.get(count)
            running = batcher.and_active(batcher.lifted(going) & (counts > 0))
            most = ops.maximum(ops.reduce("max", counts), 0) if counts.shape else counts
            loop = LoopBuilder(ops.minimum(most, int(count.interval[1])), ops.reduce("any", running))
            running, trips = loop.carry(running), loop.carry(ops.broadcast(as_value(0), [batcher.count]))
            running.name, trips.name = "running", "trips"
            inner = batcher.nested()
            inner.active = running
        inner.define(body.params[0], loop.index)
        carries = []
        for old, first in zip(body.params[1:], firsts):
            bounds = {
                axis + 1: batcher.static_extent(size) for axis, size in enumerate(old.shape) if size in body.params
            }
            buffer = batcher.lifted(first)
            buffer = ops.fit(buffer, [bounds.get(axis) or size for axis, size in enumerate(buffer.shape)])
            carries.append(loop.carry(buffer, [axis for axis, bound in bounds.items() if bound is None]))
            inner.define(old, carries[-1])
        with batcher.builder.inside(loop.scope):
            self._agree_extents(inner, body.params[1:])
            inner.run(body.nodes)
            results = [inner.lifted(result) for result in body.results[1:]]
            nexts, stacks, more = results[: len(firsts)], results[len(firsts) :], as_value(True)
            if not in_step:
                nexts = [partition.select_rows([running] * 2, pair) for pair in zip(carries, nexts)]
                still = running & inner.get(body.results[0])
                still &= uniform_constant(count) == ENDLESS or loop.index + 1 < counts
                nexts, more = [still, trips + ops.cast(running, INT), *nexts], ops.reduce("any", still)
            loop.finish_body(more, nexts, stacks)
        outputs = loop.close()
        outputs = [batcher.get(count), *outputs[1:]] if in_step else outputs[2:]
        kept = 1 + len(firsts)
        return [*outputs[:kept], *(ops.move_axis(stacked, 0, 1) for stacked in outputs[kept:])]

    def _agree_extents(self, inner: Batcher, params: Sequence[Value]) -> None:
        """Carries that share a changing size must share its extent too."""
        for old in params:
            for size, extent in zip(old.shape, inner.get(old).shape[1:]):
                if isinstance(size, Value) and size in params:
                    inner.extents[size] = as_size(ops.maximum(extent, inner.extents.get(size, 1)))
        for old in params:
            inner.values[old] = inner.fitted(inner.get(old), old.shape)


LOOP = Loop()


def can_stop_early(node: Node) -> bool:
    return not (uniform_constant(node.operands[1]) and uniform_constant(node.regions[0].results[0]))


def is_endless(node: Node) -> bool:
    """Whether it is a `while` loop."""
    return node.primitive is LOOP and can_stop_early(node) and uniform_constant(node.operands[0]) == ENDLESS


def may_not_end(node: Node) -> bool:
    """On values that an earlier check rejects. That goes for any loop without a bound, as a count may be huge."""
    return any(part.primitive is LOOP and not cost.is_bounded(part.operands[0]) for part in node.walk())


class LoopBuilder:
    """Declare the carries, build the body inside `scope` and end it with `finish_body`, then `close`."""

    def __init__(self, count: Size, going: Value | bool = True, unrolled: bool = False) -> None:
        self.attrs = {"unrolled": True} if unrolled else {}  # when it is traced, not in the source
        self.count, self.going = as_value(count), as_value(going)
        self.scope = current().new_scope()
        self.index = self.scope.param(INT, [], (0, max(current().interval(self.count)[1] - 1, 0)))
        record_nonnegative(self.scope, difference(self.count, self.index).shifted(-1))
        self.firsts: list[Value] = []
        self._sizes: list[Value] = []  # carries that `carry` added for changing sizes

    def carry(self, first: Value, changing: Container[int] = ()) -> Value:
        """A carried value whose size may change along the `changing` axes."""
        shape = list(first.shape)
        for axis in (axis for axis in range(first.ndim) if axis in changing):
            size = shape[axis] = self.carry_shaped(as_value(shape[axis]), [])
            size.interval = (0, LARGEST_SIZE)
            self._sizes.append(size)
        return self.carry_shaped(first, shape)

    def carry_shaped(self, first: Value, shape: Sequence[Size]) -> Value:
        self.firsts.append(first)
        param = self.scope.param(first.dtype, shape)
        param.name = first.name if first.const is None else ""
        return param

    def finish_body(self, going: Value | bool, carries: Sequence[Value], stacks: Sequence[Value]) -> None:
        params = self.scope.region.params[1:]
        nexts: dict[Any, Value] = {}
        for param, value in zip((param for param in params if param not in self._sizes), carries, strict=True):
            nexts[param] = ops.fit(value, [new if old in params else old for old, new in zip(param.shape, value.shape)])
            nexts.update((old, as_value(new)) for old, new in zip(param.shape, value.shape) if old in self._sizes)
        self.scope.region.results = [as_value(going), *(nexts[param] for param in params), *stacks]

    def close_node(self) -> Node:
        builder, body = current(), self.scope.region
        node = builder.add(Node(LOOP, (self.count, self.going, *self.firsts), self.attrs, (body,)), [])
        trips = builder.scope.new_value(INT, [])
        trips.interval = (0, self.count.interval[1])
        finals: dict[Any, Value] = {}
        for param, first, result in zip(body.params[1:], self.firsts, body.results[1:]):
            final = finals[param] = builder.scope.new_value(param.dtype, [finals.get(s, s) for s in param.shape])
            final.interval = (min(first.interval[0], result.interval[0]), max(first.interval[1], result.interval[1]))
            _keep_ceilings(final, first, result)
        outputs = [trips, *finals.values()]
        for result in body.results[len(outputs) :]:
            shape = [size if is_visible(size) else None for size in result.shape]
            outputs.append(
                builder.scope.new_value(result.dtype, [trips if can_stop_early(node) else self.count, *shape])
            )
            if None not in shape:
                outputs[-1].interval = result.interval
        for output in outputs:
            output.node = node
        node.outputs = tuple(outputs)
        if is_endless(node):
            self._assume_ended(list(finals.values()))
        return node

    def _assume_ended(self, finals: Sequence[Value]) -> None:
        """After `while len(x) < n`, the length is at least `n`, so a crop to that keeps its size."""
        going, *results = self.scope.region.results
        test, carried = going.node, dict(zip(results, range(len(finals))))
        if test is None or not ops.implied(going, False) or any(x.shape for x in test.operands):
            return
        if not all(x in carried or is_visible(x) for x in test.operands):
            return

        def tested(values: Sequence[Value]) -> Value:
            return bind(test.primitive, *(x if is_visible(x) else values[carried[x]] for x in test.operands))

        if uniform_constant(self.going) or tested(self.firsts) is self.going:  # else it may have run no trip at all
            ops.assume(tested(finals), False)

    def close(self) -> list[Value]:
        """The trips made, the final carries and the stacks."""
        node = self.close_node()
        return self.declared([node.output if can_stop_early(node) else self.count, *node.outputs[1:]])

    def declared(self, outputs: Sequence[Value]) -> list[Value]:
        """The outputs without the sizes that `carry` added."""
        hidden = {k for k, param in enumerate(self.scope.region.params) if param in self._sizes}
        return [output for k, output in enumerate(outputs) if k not in hidden]


def _keep_ceilings(final: Value, first: Value, result: Value) -> None:
    """A corner that each trip draws inside an image is still inside it after the loop, so a crop keeps its size."""
    if final.dtype != INT or final.shape or result.node is None:
        return
    for ceiling in map(linear, result.node.primitive.bounds(result.node, True)):
        is_invariant = all(is_visible(atom) and not atom.shape for atom, _ in ceiling.terms)
        if ceiling.terms and is_invariant and current().upper(difference(first, ceiling)) <= 0:
            record_nonnegative(current().scope, difference(ceiling, final))


def scan(
    count: Size,
    firsts: Sequence[Value],
    body: Callable[[Value, list[Value]], tuple[Sequence[Value], Sequence[Value]]],
) -> tuple[list[Value], list[Value]]:
    """Run `body(index, carries) -> (carries, values to stack)` exactly `count` times."""
    loop = LoopBuilder(count)
    carries = [loop.carry(first) for first in firsts]
    with current().inside(loop.scope):
        loop.finish_body(True, *body(loop.index, carries))
    outputs = loop.close()[1:]
    return outputs[: len(firsts)], outputs[len(firsts) :]
