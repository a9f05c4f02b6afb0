"""Finds the user's line at which another compiler gives up."""

from __future__ import annotations

import bisect
from collections.abc import Callable
from dataclasses import replace

from np2tf.compiler import Compiled
from np2tf.errors import Span
from np2tf.ir.cloner import rewritten
from np2tf.ir.core import Region
from np2tf.ir.liveness import prune
from np2tf.ir.program import Output


def first_failure(compiled: Compiled, fails: Callable[[Compiled], bool]) -> Span | None:
    """The last step of the shortest start of the function that fails, given that the whole of it does."""
    nodes = compiled.graph.body.nodes
    last = bisect.bisect_left(range(len(nodes) - 1), True, key=lambda last: fails(_start(compiled, last + 1)))
    inside = [node for region in nodes[last].regions for node in region.walk() if node.origin.span] if nodes else []
    is_one_line = len({node.origin.span.line for node in inside if node.origin.span}) == 1  # say, under an `if`
    return next((node.origin.span for node in (inside if is_one_line else nodes[last::-1]) if node.origin.span), None)


def _start(compiled: Compiled, count: int) -> Compiled:
    """The first steps, which return all that the later ones need."""
    body = compiled.graph.body
    needed = Region([body.params[-1]], body.nodes[count:], body.results).captured()
    head = Region(body.params, body.nodes[:count], needed)
    program = rewritten(replace(compiled.graph, body=head, result=tuple(map(Output, range(len(needed))))))
    prune(program.body)
    return replace(compiled, graph=program)
