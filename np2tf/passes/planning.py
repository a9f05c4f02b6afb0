"""Cuts a function for `pipeline`: decoding and work on uneven inputs per sample, and the rest per batch."""

from __future__ import annotations

import inspect
from dataclasses import replace

from np2tf import trees
from np2tf.ir import ops
from np2tf.ir.builder import Builder
from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.cost import region_cost
from np2tf.ir.liveness import prune
from np2tf.ir.program import Input, Output, Program
from np2tf.passes.widths import NARROWER
from np2tf.signature import Spec, Untyped

_WORTH_A_STAGE = 200  # additions per sample


def _is_per_sample(node: Node) -> bool:
    nodes = (node, *(inner for region in node.regions for inner in region.walk()))
    return any(isinstance(inner.primitive, ops.Kernel) and inner.primitive.core is None for inner in nodes)


def plan(program: Program) -> tuple[Program | None, Program | None]:
    """The part for each sample, and the part that is left to batch. Either may be the whole program, or None."""
    body = program.body
    first = max((k + 1 for k, node in enumerate(body.nodes) if _is_per_sample(node)), default=0)
    if not first and all(param.is_static for param in body.params):
        return None, program
    if any(isinstance(leaf, Untyped) for leaf in trees.leaves(program.result)):
        return program, None
    for cut in range(max(first, 1), len(body.nodes)):
        rest = Region([body.params[-1]], body.nodes[cut:], body.results)
        crossing = rest.captured()
        if crossing and all(value.is_static and not value.size_of for value in crossing):
            return _halves(program, cut, crossing) if region_cost(rest) >= _WORTH_A_STAGE else (program, None)
    return program, None


def _halves(program: Program, cut: int, crossing: list[Value]) -> tuple[Program, Program]:
    body = program.body
    head = Region(body.params, body.nodes[:cut], crossing)
    first = rewritten(replace(program, body=head, result=tuple(map(Output, range(len(crossing))))))
    prune(first.body)
    builder = Builder()
    with builder.building():
        cloner = Cloner()
        for value in (*crossing, body.params[-1]):
            cloner.param(builder.scope, value)
        builder.scope.region.results = cloner.inline(Region([], body.nodes[cut:], body.results))
    given = {body.params[leaf.index]: leaf for leaf in trees.leaves(program.arguments) if isinstance(leaf, Input)}
    arguments = {}
    for index, value in enumerate(crossing):
        is_label = value in given and given[value].spec.any_width  # the first stage hands it on as it came
        spec = Spec(value.dtype, tuple(size for size in value.shape if isinstance(size, int)), any_width=is_label)
        name = value.name if value.name and value.name not in arguments else f"{value.name or 'part'}_{index}"
        arguments[name] = Input(index, spec, NARROWER if is_label else ())
    signature = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in arguments])
    second = Program(f"{program.name}_rest", "", signature, arguments, builder.scope.region, program.result)
    return replace(first, name=f"{program.name}_start", doc=""), second
