"""A loop that draws until a box fits, and then works on the image once: that work is done after the loop."""

from __future__ import annotations

import math
from collections.abc import Sequence

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import BOOL, Node, Value
from np2tf.ir.liveness import prerequisites
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def finish_after_retries(program: Program) -> Program:
    return rebuilt(program, _Finisher) if any(map(_search_of, program.body.walk())) else program


def _search_of(loop: Node) -> list[Node] | None:
    """The nodes that every trip runs, if they are small, and if only the last trip changes what is carried."""
    if loop.primitive is not ops.LOOP or len(loop.outputs) > len(loop.regions[0].params):
        return None
    (count, starts, *firsts), body = loop.operands, loop.regions[0]
    (going, *results), carries = body.results, body.params[1:]
    if count.interval[0] < 1 or not ops.uniform_constant(starts) or not any(map(_is_large, carries)):
        return None
    later, search, has_acted = set[Value](), [], False
    for node in body.nodes:
        if any(map(_is_large, node.outputs)) or not later.isdisjoint(prerequisites(node)):
            later.update(node.outputs)
            has_acted |= node.has_effect
            if node.has_effect and not _acts_only_at_the_end(node, going):
                return None
        elif not all(x.is_static for x in node.outputs) or (has_acted and node.has_effect):  # effects keep their order
            return None
        else:
            search.append(node)
    used = {*(value for node in body.nodes for value in prerequisites(node)), *body.results}
    stay = (_while_going(result, going) in (carry, first) for carry, first, result in zip(carries, firsts, results))
    is_steady = all(stays or carry not in used for carry, stays in zip(carries, stay))
    return search if is_steady and going not in later else None


def _is_large(x: Value) -> bool:
    return x.ndim > 1 and cost.elements(x) >= cost.LARGE_SAMPLE


def _going_case(selector: Value, going: Value) -> int | None:
    """The case of a branch on the selector in which the loop goes on."""
    if selector is going:
        return 1
    return 0 if (negation := going.made_by(ops.invert)) and negation.operands[0] is selector else None


def _acts_only_at_the_end(node: Node, going: Value) -> bool:
    case = _going_case(node.operands[0], going) if node.primitive is ops.SWITCH else None
    return case is not None and not any(inner.has_effect for inner in node.regions[case].nodes)


def _while_going(x: Value, going: Value) -> Value:
    node = x.made_by(ops.SWITCH) or x.made_by(ops.select)
    if node is None or node.operands[0].dtype != BOOL or (case := _going_case(node.operands[0], going)) is None:
        return x
    return node.regions[case].results[node.outputs.index(x)] if node.regions else node.operands[2 - case]


def _some_value(like: Value) -> Value:
    """Within its bounds, so that they still hold after the loop."""
    least = like.interval[0]
    return ops.broadcast(ops.as_value(least, like.dtype) if math.isfinite(least) else ops.zero(like), like.shape)


class _Finisher(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if (search := _search_of(node)) is None:
            return super().convert(node)
        (count, _, *firsts), body = map(self.get, node.operands), node.regions[0]
        once = [inner for inner in search if inner.has_effect or inner.regions]  # the rest is worked out again
        drawn = [x for inner in once for x in inner.outputs]
        loop = ops.LoopBuilder(count)
        for x in drawn:
            loop.carry(_some_value(x))
        self.values.update(zip(body.params, [loop.index, *firsts]))
        with self.builder.inside(loop.scope):
            self.run(search)
            loop.finish_body(self.get(body.results[0]), list(map(self.get, drawn)), [])
        trips, *last = loop.close()
        self.values.update(zip([body.params[0], *drawn], [ops.maximum(trips - 1, 0), *last]))
        self.run(inner for inner in body.nodes if inner not in once)
        return [trips, *map(self.get, body.results[1:])]
