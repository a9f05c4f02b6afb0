"""A loop that draws until a box fits, and then works on the image once: that work is done after the loop.

The loop is left with the search, and carries only what that drew. Its last trip is then made again, on those draws.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.liveness import owners, prerequisites
from np2tf.ir.program import Program
from np2tf.passes.outcomes import Taken, choices, having_taken, outcomes
from np2tf.passes.simplify import rebuilt


def finish_after_retries(program: Program) -> Program:
    """An outer loop may be one too, once the inner one is small."""
    return finish_after_retries(rebuilt(program, _Finisher)) if any(map(_search_of, program.body.walk())) else program


def _is_large(x: Value) -> bool:
    return x.ndim > 1 and cost.elements(x) >= cost.LARGE_SAMPLE


def _is_heavy(x: Value) -> bool:
    """Whether a loop is better without it. A size that changes would keep the loop out of XLA."""
    return _is_large(x) or not x.is_static


class _Search:
    """The part of a loop's body that decides whether to go on."""

    def __init__(self, body: Region) -> None:
        self.going = body.results[0]
        self.last_arms = set(self._last_arms(body, {}))  # those that draw or check, and after which the loop ends
        self.nodes: set[Node] = set()
        self.wanted = owners([self.going])
        self._keep_needed(body)
        once = (node for node in body.walk() if node in self.nodes and node.primitive is not ops.SWITCH)
        self.once = [node for node in once if node.has_effect or node.regions]  # the rest is worked out again
        self.drawn = [x for node in self.once for x in node.outputs]
        self.keeps_order = True
        self._check_order(body, False)

    def ends(self, taken: Taken) -> bool:
        return outcomes(self.going, taken) == {0}

    def stays(self, x: Value, old: Sequence[Value], taken: Taken) -> bool:
        """Whether it is one of the `old` values on every trip but the last."""
        if any(x is own for own in old) or self.ends(taken):
            return True
        cases = choices(x, taken)
        return bool(cases) and all(self.stays(own, old, known) for own, known in cases)

    def _last_arms(self, region: Region, taken: Taken) -> Iterator[Region]:
        for node in (node for node in region.nodes if node.primitive is ops.SWITCH):
            for case, arm in enumerate(node.regions):
                known = having_taken(taken, node.operands[0], case)
                is_last = any(inner.has_effect for inner in arm.nodes) and self.ends(known)
                yield from [arm] if is_last else self._last_arms(arm, known)

    def _check_order(self, region: Region, may_have_ended: bool) -> bool:
        """The search skips a last arm, and makes up its results. Nothing may then be kept, or fail, or run on them."""
        for node in region.nodes:
            if node.primitive is ops.SWITCH:
                arms = [arm in self.last_arms or self._check_order(arm, may_have_ended) for arm in node.regions]
                may_have_ended = any(arms)
            elif may_have_ended and node in self.nodes and (node in self.once or node.primitive.can_fail):
                self.keeps_order = False
        return may_have_ended

    def _keep_needed(self, region: Region) -> None:
        for node in reversed(region.nodes):
            is_needed = not self.wanted.isdisjoint(node.outputs)
            if node.primitive is not ops.SWITCH:
                is_needed, sources = is_needed or node.has_effect, prerequisites(node)
            else:
                for arm in (arm for arm in node.regions if arm not in self.last_arms):
                    self.wanted |= owners(x for x, output in zip(arm.results, node.outputs) if output in self.wanted)
                    self._keep_needed(arm)
                    is_needed |= not self.nodes.isdisjoint(arm.nodes)
                sources = owners(node.operands)
            if is_needed:
                self.nodes.add(node)
                self.wanted |= sources

    @property
    def is_light(self) -> bool:
        made = [(node, x) for node in self.nodes for x in node.outputs if x in self.wanted]
        handed_on = [*self.drawn, *(x for node, x in made if node.regions)]
        return not any(_is_large(x) for _, x in made) and not any(map(_is_heavy, handed_on))


def _search_of(loop: Node) -> _Search | None:
    """If it is light, and only the last trip changes what is carried."""
    if loop.primitive is not ops.LOOP or len(loop.outputs) > len(loop.regions[0].params):
        return None
    (count, starts, *firsts), body = loop.operands, loop.regions[0]
    results, carries = body.results[1:], body.params[1:]
    if count.interval[0] < 1 or not ops.uniform_constant(starts) or not any(map(_is_heavy, carries)):
        return None
    search, used = _Search(body), {*(value for node in body.nodes for value in prerequisites(node)), *body.results}
    changes = zip(carries, firsts, results)
    is_steady = all(carry not in used or search.stays(result, (carry, first), {}) for carry, first, result in changes)
    return search if is_steady and search.keeps_order and search.is_light else None


def _some_value(like: Value) -> Value:
    """Within its bounds, so that they still hold after the loop."""
    least = like.interval[0]
    return ops.broadcast(ops.as_value(least, like.dtype) if math.isfinite(least) else ops.zero(like), like.shape)


class _Searcher(Cloner):
    """Copies the search alone. What an arm draws comes out of its branch."""

    def __init__(self, search: _Search, values: dict[Value, Value]) -> None:
        super().__init__()
        self._search = search
        self.values = dict(values)
        self.has_ended = ops.as_value(False)  # whether this trip has come to a last arm

    def run(self, nodes: Iterable[Node]) -> None:
        super().run(node for node in nodes if node in self._search.nodes)

    def convert(self, node: Node) -> Sequence[Value]:
        search = self._search
        if node.primitive is not ops.SWITCH:
            whole = Cloner()  # an inner loop is copied with all that it holds
            whole.values = self.values
            return whole.convert(node)
        places = [k for k, output in enumerate(node.outputs) if output in search.wanted]
        drawn = [x for inner in node.walk() if inner in search.once for x in inner.outputs]
        given, before = [*(node.outputs[k] for k in places), *drawn], self.has_ended

        def results(case: int) -> list[Value]:
            arm, self.has_ended = node.regions[case], before
            if arm in search.last_arms:
                return [ops.as_value(True), *map(_some_value, given)]
            self.run(arm.nodes)
            own = {x for inner in arm.walk() for x in inner.outputs}
            draws = (self.get(x) if x in own else _some_value(x) for x in drawn)
            return [self.has_ended, *(self.get(arm.results[k]) for k in places), *draws]

        self.has_ended, *outputs = ops.branch(self.get(node.operands[0]), results, len(node.regions))
        self.values.update(zip(given, outputs))
        return []


class _Finisher(Cloner):
    def __init__(self) -> None:
        super().__init__()
        self._done: dict[Node, list[Value]] = {}

    def convert(self, node: Node) -> Sequence[Value]:
        if node in self._done:
            if node.primitive is ops.CHECK:
                ops.assume(self.get(node.operands[0]), True)
            return self._done[node]
        if (search := _search_of(node)) is None:
            return super().convert(node)
        (count, _, *firsts), body = map(self.get, node.operands), node.regions[0]
        loop = ops.LoopBuilder(count)
        for x in search.drawn:
            loop.carry(_some_value(x))
        self.values.update(zip(body.params, [loop.index, *firsts]))
        searcher = _Searcher(search, self.values)
        with self.builder.inside(loop.scope):
            searcher.run(body.nodes)
            going = searcher.get(search.going) & ~searcher.has_ended
            loop.finish_body(going, list(map(searcher.get, search.drawn)), [])
        trips, *last = loop.close()
        drawn = dict(zip(search.drawn, last))
        self._done.update((inner, [drawn[x] for x in inner.outputs]) for inner in search.once)
        self.values[body.params[0]] = ops.maximum(trips - 1, 0)
        return [trips, *self.inline(body)[1:]]
