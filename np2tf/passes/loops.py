"""Closes a loop: solves its counters, and vectorises all of it that does not carry state.

It runs as the loop is built, because what follows the loop needs the static shapes that it finds.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.batcher import Batcher
from np2tf.ir.builder import as_size, current, is_visible
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import INT, Interval, Node, Size, Value
from np2tf.ir.cost import elements, is_bounded, likely
from np2tf.ir.linear import Linear, difference, linear
from np2tf.ir.liveness import owners, prerequisites, prune
from np2tf.ir.operations import Operation
from np2tf.ir.operations.capacity import CAPACITY
from np2tf.ir.operations.packing import BYTE
from np2tf.passes.deferred_writes import Chain, WriteLister, chain_of
from np2tf.passes.outcomes import choices


def close_loop(loop: ops.LoopBuilder) -> list[Value]:
    """What `loop.close()` gives, from better code."""
    return loop.declared(_closed(loop))


def _closed(loop: ops.LoopBuilder) -> list[Value]:
    body = loop.scope.region
    prune(body)
    if steps := _counter_steps(loop):
        return _without_counters(loop, steps)
    if ops.uniform_constant(body.results[0]) is None and (count := _trip_count(loop)) is not None:
        return _closed(_Copy(loop, count, True, range(len(loop.firsts))).finished(counted=True))
    if bounds := {**_number_bounds(loop), **_size_bounds(loop)}:
        for param, interval in bounds.items():
            param.interval = interval
        return _closed(_Copy(loop, loop.count, loop.going, range(len(loop.firsts))).finished())
    for k, (param, result) in enumerate(zip(body.params[1:], body.results[1:])):
        if param.shape and (chain := chain_of(param, result, body)):
            return _with_deferred_writes(loop, k, chain)
    if not ops.uniform_constant(body.results[0]):
        current().remark("still a loop: it can stop early")
        return list(loop.close_node().outputs)
    count = as_size(ops.select(loop.going, loop.count, 0))
    return [ops.as_value(count), *_Splitter(loop, count).outputs()]


class _Copy(Cloner):
    """A new loop with some of the old one's carries."""

    def __init__(self, old: ops.LoopBuilder, count: Size, going: Value | bool, kept: Iterable[int]) -> None:
        super().__init__()
        self.body, self.kept, self.loop = old.scope.region, list(kept), ops.LoopBuilder(count, going)
        self.define(old.index, self.loop.index)
        for k in self.kept:
            param, first = self.body.params[k + 1], old.firsts[k]
            shape = [self.values.get(size, own) for size, own in zip(param.shape, first.shape)]  # type: ignore[arg-type]
            self.define(param, self.loop.carry_shaped(first, shape))
            self.get(param).interval = param.interval

    def finished(self, counted: bool = False) -> ops.LoopBuilder:
        with self.builder.inside(self.loop.scope):
            going, *results = self.inline(self.body)
            stacks = results[len(self.body.params) - 1 :]
            self.loop.finish_body(counted or going, [results[k] for k in self.kept], stacks)
        return self.loop


def _is_invariant(form: Linear) -> bool:
    return all(is_visible(atom) for atom, _ in form.terms)


def _is_counter(param: Value, sizes: set[Size]) -> bool:
    return param.dtype == INT and not param.shape and param not in sizes


def _counter_steps(loop: ops.LoopBuilder) -> dict[int, Linear | None]:
    """Carries that gain the same amount in each iteration; None for one that never changes."""
    body, steps = loop.scope.region, dict[int, Linear | None]()
    sizes = {size for param in body.params for size in param.shape}
    for k, (param, first, result) in enumerate(zip(body.params[1:], loop.firsts, body.results[1:])):
        if result is param or result is first:
            steps[k] = None
        elif _is_counter(param, sizes) and _is_invariant(step := difference(result, param)):
            steps[k] = step
    return steps


def _without_counters(loop: ops.LoopBuilder, steps: dict[int, Linear | None]) -> list[Value]:
    def after(k: int, trips: Value) -> Value:
        step = steps[k]
        return loop.firsts[k] if step is None else loop.firsts[k] + trips * ops.from_linear(step)

    copy = _Copy(loop, loop.count, loop.going, (k for k in range(len(loop.firsts)) if k not in steps))
    with current().inside(copy.loop.scope):
        for k in steps:
            copy.define(copy.body.params[k + 1], after(k, copy.loop.index))
    trips, *rest = _closed(copy.finished())
    others = iter(rest)
    return [trips, *(after(k, trips) if k in steps else next(others) for k in range(len(loop.firsts))), *others]


def _number_bounds(loop: ops.LoopBuilder) -> dict[Value, Interval]:
    """Carried integers that each trip leaves in a small range. A window at such a position has a fixed size."""
    body, builder, found = loop.scope.region, current(), dict[Value, Interval]()
    for param, first, last in zip(body.params[1:], loop.firsts, body.results[1:]):
        if param.dtype == INT and not param.shape and not is_bounded(param):
            with builder.inside(loop.scope):
                low, high = ops.hull([first, *_replacements(last, param, set())])
            if max(-low, high) < cost.BOUNDED:
                found[param] = (low, high)
    return found


def _replacements(x: Value, carry: Value, seen: set[Value]) -> list[Value]:
    """What a trip may put in the carry's place. Where it leaves that as it was, any bound on it still holds."""
    if x is carry or x in seen:
        return []
    seen.add(x)
    cases = [] if is_bounded(x) else choices(x, {})
    return [found for case, _ in cases for found in _replacements(case, carry, seen)] if cases else [x]


def _size_bounds(loop: ops.LoopBuilder) -> dict[Value, Interval]:
    """The most that the carried sizes reach, if each trip adds little. A batch can then pad to that, for XLA."""
    body, builder = loop.scope.region, current()
    used = {size for param in body.params for size in param.shape}
    sizes = {p: (first, last) for p, first, last in zip(body.params[1:], loop.firsts, body.results[1:]) if p in used}
    if all(map(is_bounded, sizes)):
        return {}
    start, growth = max(builder.interval(first)[1] for first, _ in sizes.values()), 0.0
    with builder.inside(loop.scope):
        for _, last in sizes.values():
            if builder.interval(last)[1] <= cost.LONGEST_PADDED_LIST:
                start = max(start, builder.interval(last)[1])
            else:
                growth = max(growth, min(builder.upper(difference(last, size)) for size in sizes))
    bound = start + growth * builder.interval(loop.count)[1]
    return dict.fromkeys(sizes, (0, int(bound))) if bound <= cost.LONGEST_PADDED_LIST else {}


def _with_deferred_writes(loop: ops.LoopBuilder, carry: int, chain: Chain) -> list[Value]:
    most = _most_listing_trips(loop, chain)
    copy = _Copy(loop, most or loop.count, loop.going, (k for k in range(len(loop.firsts)) if k != carry))
    with current().inside(copy.loop.scope):
        lister = WriteLister(chain, copy.values)
        if most:
            going, results = ops.as_value(True), list[Value]()
            writes = lister.listing_if(copy.loop.index < loop.count, copy.body)
        else:
            (going, *results), writes = lister.listing(copy.body)
        listed = [ops.as_value(writes[0].shape[0]), *writes]
        copy.loop.finish_body(going, results[: len(copy.kept)], [*results[len(copy.kept) :], *listed])
    outputs = _closed(copy.loop)
    outputs, (counts, mask, *columns) = outputs[: -len(listed)], outputs[-len(listed) :]
    if not is_visible(listed[0]):  # what lies past an iteration's own writes is undefined
        mask &= ops.iota(mask.shape[1]) < ops.reshape(counts, (*counts.shape, 1))
    stacked = [ops.fit(part, (*mask.shape, *part.shape[2:])) for part in (mask, *columns)]
    outputs[0] = ops.as_value(loop.count) if most else outputs[0]
    return [*outputs[: carry + 1], chain.kind.applied(loop.firsts[carry], stacked), *outputs[carry + 1 :]]


def _most_listing_trips(loop: ops.LoopBuilder, chain: Chain) -> int:
    """Of a loop that only makes a few writes into a large array, or else 0. A list of a drawn length would part XLA."""
    going, *results = loop.scope.region.results
    is_counted = all(ops.uniform_constant(ops.as_value(flag)) for flag in (loop.going, going))
    count = as_size(loop.count)
    if not is_counted or len(results) > 1 or isinstance(count, int) or elements(chain.array) < cost.LARGE_SAMPLE:
        return 0
    most = current().interval(count)[1]
    return int(most) if 0 < most <= cost.MOST_PADDED_TRIPS else 0


def _trip_count(loop: ops.LoopBuilder) -> Size | None:
    """For a loop that goes on while a linear function of its index is not negative."""
    condition, outcome = loop.scope.region.results[0], True
    if negation := condition.made_by(ops.invert):
        condition, outcome = negation.operands[0], False
    if not any(condition.made_by(test) for test in (ops.less, ops.less_equal, ops.greater, ops.greater_equal)):
        return None
    for form in ops.implied(condition, outcome):
        fall = -dict(form.terms).get(loop.index, 0)
        start = form.plus(linear(loop.index), fall)
        if fall > 0 and _is_invariant(start):
            trips = ops.minimum(ops.maximum(ops.from_linear(start) // fall + 2, 1), loop.count)
            return as_size(ops.select(loop.going, trips, 0))
    return None


def _is_small(value: Value) -> bool:
    return all(map(is_visible, value.shape)) and elements(value) <= cost.SMALL_ITERATION


def is_large_operation(node: Node) -> bool:
    sizes = [elements(value) for value in (*node.operands, *node.outputs)]
    is_whole = isinstance(node.primitive, Operation) and node.primitive.is_faster_alone
    return is_whole and max(sizes) >= cost.LARGE_SAMPLE and sizes[-1] >= cost.LARGE_ARRAY


def _widens(node: Node) -> bool:
    """Whether it turns bytes into floats, or goes on from there. After the loop, that leaves less to stack."""
    varying = [x for x in node.operands if not is_visible(x)]
    is_plain = isinstance(node.primitive, ops.Elementwise) or node.primitive in (ops.RESHAPE, ops.TRANSPOSE)
    if not is_plain or len(varying) != 1 or not node.output.is_static or node.output.dtype.kind != "f":
        return False
    (source,) = varying
    is_from_bytes = source.dtype == BYTE or (source.node is not None and _widens(source.node))
    return is_from_bytes and elements(source) == elements(node.output)


class _Splitter:
    """Cuts a counted loop in three: what needs no carry, what the carries need, and what only reads them."""

    def __init__(self, loop: ops.LoopBuilder, count: Size) -> None:
        self.loop, self.count, self.body = loop, count, loop.scope.region
        self.carried = len(loop.firsts)
        used = {value for node in self.body.nodes for value in prerequisites(node)} | owners(self.body.results)
        params = self.body.params[1:]
        used.update(size for param in params for size in param.shape if isinstance(size, Value))
        # A small carry that is never read, and is not the size of another, only keeps the last iteration's value.
        self.live = [k for k, param in enumerate(params) if param in used or not _is_small(param)]
        self.batcher, self.is_faster_alone = Batcher(count), self._is_faster_alone()

    def outputs(self) -> list[Value]:
        builder, results = current(), self.body.results[1:]
        at_once = 0 if self.live or self.is_faster_alone else self._most_at_once()
        whole = at_once >= likely(self.count)
        if not whole and at_once >= cost.SMALLEST_CHUNK and self._has_even_results():
            builder.remark(f"vectorised, {at_once} iterations at a time to bound the memory")
            return self._in_chunks(at_once)
        builder.remark("vectorised" if whole else f"still a loop: {self._reason()}")
        self.batcher.define(self.loop.index, ops.iota(self.count))
        before, rest = self._independent(whole)
        self.batcher.run(before)
        finals = {} if whole else self._scan(before, rest)
        for k in set(range(self.carried)) - set(finals):
            first = self.loop.firsts[k]
            history = ops.concat([ops.reshape(first, (1, *first.shape)), self.batcher.lifted(results[k])])
            finals[k] = ops.take(history, self.count)
        return [*(finals[k] for k in range(self.carried)), *map(self.batcher.lifted, results[self.carried :])]

    def _reason(self) -> str:
        names = [name for k in self.live if (name := self.body.params[k + 1].name or self.body.results[k + 1].name)]
        carried = f"`{'`, `'.join(dict.fromkeys(names))}`" if names else "a result"
        if self.live:
            return f"each iteration needs {carried} from the one before"
        return "each iteration is faster alone" if self.is_faster_alone else "it would need too much memory"

    def _is_faster_alone(self) -> bool:
        """An operation on a large array is best done whole, and only some stay whole for all iterations at once."""
        varying, shared = set(self.body.params), set[Node]()
        for node in self.body.nodes:
            is_stackable = isinstance(node.primitive, Operation) and node.primitive.takes_stacks(node)
            if is_stackable and varying.isdisjoint(owners(node.operands[1:])):
                shared.add(node)
            if not varying.isdisjoint(prerequisites(node)):
                varying.update(node.outputs)
        return any(is_large_operation(node) and node not in shared for node in self.body.walk())

    def _most_at_once(self) -> int:
        """How many iterations the memory allowance holds."""
        values = [output for node in self.body.walk() for output in node.outputs]
        unbounded = [size for v in values for size in v.shape if not is_visible(size) and not is_bounded(size)]
        if unbounded and not is_bounded(self.count):
            return 0
        trips = likely(self.count)
        data = [*map(elements, self.body.captured()), *(elements(result) * trips for result in self.body.results)]
        return int(max(cost.ALWAYS_FITS, cost.MEMORY_MULTIPLE * max(data)) // max([1, *map(elements, values)]))

    def _has_even_results(self) -> bool:
        return not self.carried and all(is_visible(size) for result in self.body.results for size in result.shape)

    def _in_chunks(self, chunk: int) -> list[Value]:
        def body(number: Value, _: list[Value]) -> tuple[list[Value], list[Value]]:
            batcher, index = Batcher(chunk), number * chunk + ops.iota(chunk)
            batcher.active = index < self.count
            batcher.define(self.loop.index, ops.clamped(index, self.count))
            batcher.run(self.body.nodes)
            return [], list(map(batcher.lifted, self.body.results[1:]))

        chunks = as_size((self.count + (chunk - 1)) // chunk)
        stacks = [ops.reshape(x, (chunks * chunk, *x.shape[2:])) for x in ops.scan(chunks, [], body)[1]]
        return [ops.slice_axis(stack, 0, 0, self.count) for stack in stacks]

    def _independent(self, whole: bool) -> tuple[list[Node], list[Node]]:
        later = {self.body.params[k + 1] for k in self.live}
        before, rest = [], []
        is_worth_parting = not self.is_faster_alone or likely(self.count) > cost.FEW_TRIPS
        if isinstance(self.count, Value):  # arrays of that size would keep a loop over a large sample out of XLA
            arrays = [self.body.params[k + 1] for k in self.live]
            arrays += self.body.captured() if likely(self.count) <= cost.FEW_TRIPS else []
            is_worth_parting &= all(elements(x) < cost.LARGE_SAMPLE for x in arrays)
        for node in self.body.nodes:
            if whole or (is_worth_parting and later.isdisjoint(prerequisites(node)) and self._is_light(node)):
                before.append(node)
            else:
                rest.append(node)
                later.update(node.outputs)
        return before, rest

    def _is_light(self, node: Node) -> bool:
        if node.primitive is CAPACITY:  # worked out for all iterations at once, it would be just another size
            return False
        inner = [output for region in node.regions for part in region.walk() for output in part.outputs]
        return all(map(_is_small, node.outputs)) and all(elements(value) <= cost.SMALL_ITERATION for value in inner)

    def _scan(self, before: Sequence[Node], rest: Sequence[Node]) -> dict[int, Value]:
        """Build the sequential part, then what follows from it. Gives the live carries' last values."""
        results = self.body.results[1:]
        needed = owners(results[k] for k in self.live)
        inside: list[Node] = []
        after: list[Node] = []
        may_not_end = any(map(ops.may_not_end, rest))
        for node in reversed(rest):
            moves = self._is_light(node) and all(is_visible(v) or _is_small(v) for v in prerequisites(node))
            moves &= not (may_not_end and node.has_effect)
            if (moves or (self.is_faster_alone and _widens(node))) and needed.isdisjoint(node.outputs):
                after.insert(0, node)
            else:
                inside.insert(0, node)
                needed |= prerequisites(node)
        made = {*self.body.params[1:], *(output for node in inside for output in node.outputs)}
        wanted = [*(r for k, r in enumerate(results) if k not in self.live), *(v for n in after for v in n.inputs)]
        exported = [value for value in dict.fromkeys(wanted) if owners([value]) <= made]

        copy = _Copy(self.loop, self.count, True, self.live)
        with current().inside(copy.loop.scope):
            self._fetch(copy, before)
            copy.run(inside)
            copy.loop.finish_body(True, [copy.get(results[k]) for k in self.live], list(map(copy.get, exported)))
        prune(copy.loop.scope.region)
        outputs = copy.loop.close_node().outputs[1:]
        self.batcher.values.update(zip(exported, outputs[len(self.live) :]))
        self.batcher.run(after)
        return dict(zip(self.live, outputs))

    def _fetch(self, copy: _Copy, before: Sequence[Node]) -> None:
        """Give the scan one iteration's share of what was vectorised. Index arithmetic is cheaper to redo."""
        redone = {self.loop.index}
        for node in before:
            is_arithmetic = isinstance(node.primitive, ops.Elementwise) and node.output.dtype.kind in "bi"
            follows_index = all(is_visible(v) or v in redone for v in node.operands)
            if is_arithmetic and not node.output.shape and (follows_index or node.output.linear):  # sizes must add up
                copy.run([node])
                redone.update([node.output] * follows_index)
                continue
            for old in node.outputs:
                new = self.batcher.get(old)
                copy.define(old, ops.take(new, copy.loop.index) if new.ndim > old.ndim else new)
