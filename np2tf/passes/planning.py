"""Cuts a function for `pipeline`: decoding and work on uneven inputs per sample, and the rest per batch."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from dataclasses import replace

from np2tf import trees
from np2tf.ir import ops
from np2tf.ir.builder import Builder
from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.cost import NOMINAL_SIZE, elements, likely, region_cost
from np2tf.ir.liveness import prune
from np2tf.ir.program import Input, Output, Program
from np2tf.passes.sensitivity import sensitive_params
from np2tf.passes.stores import STORE, is_inlined
from np2tf.passes.widths import NARROWER
from np2tf.runtime.pipelines import Parts
from np2tf.signature import Spec, Untyped

_WORTH_A_STAGE = 200  # additions per sample
_CACHED = 1 << 21  # bytes, of the largest intermediate
_PAYS_FOR_COPY, _PAYS_FOR_COPY_POOLED = 1 / 3, 6  # intermediates, as a multiple of the results
_CALL = 40_000  # additions that make the dispatch of one op negligible
_FUSED_SHARE, _KERNEL_OPS, _FEWEST_ROWS = 0.05, 20, 4


def _is_per_sample(node: Node) -> bool:
    nodes = (node, *(inner for region in node.regions for inner in region.walk()))
    return any(isinstance(inner.primitive, ops.Kernel) and not inner.primitive.takes_batches for inner in nodes)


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


def rows_at_once(batch: Program) -> Parts | None:
    """How many rows the batch function should be given at a time, under malloc and under an allocator that pools.

    malloc hands a large intermediate back to the kernel, and each batch then faults it in again. Small parts avoid
    that, and stay in the cache. They cost a copy of the results, and their share of the fixed cost of each op. None
    stands for the whole batch.
    """
    body = batch.body
    if not all(isinstance(size, int) for value in body.results for size in value.shape[1:]):
        return None
    rows = likely(body.params[-1].shape[0])
    results = set(map(_before_reshapes, body.results))
    held = [_bytes(value) for value in _in_memory(body) if value not in results]
    copied = sum(map(_bytes, body.results))
    if sum(held) <= _PAYS_FOR_COPY * copied:
        return None
    part = max(int(_CACHED * rows / max(held)), int(_calls(body) * _CALL * rows / region_cost(body)), _FEWEST_ROWS)
    return part, part if sum(held) > _PAYS_FOR_COPY_POOLED * copied else None


def _bytes(value: Value) -> float:
    return elements(value) * value.dtype.itemsize


def _before_reshapes(value: Value) -> Value:
    while node := value.made_by(ops.RESHAPE):
        value = node.operands[0]
    return value


def _in_memory(region: Region, is_fused: bool = False) -> Iterator[Value]:
    for node in region.nodes:
        for inner in node.regions:
            yield from _in_memory(inner, is_fused or bool(node.attrs.get("jit")))
        is_kept = node.primitive in (STORE, ops.divide, ops.sqrt) or not is_inlined(node)  # XLA repeats no division
        if node.primitive is not ops.RESHAPE and (is_kept or not is_fused):
            yield from node.outputs


def _calls(region: Region, share: float = 1) -> float:
    """About how many ops one run dispatches. Under XLA, several make one kernel."""
    total = 0.0
    for node in region.nodes:
        inner = sum(_calls(each, _FUSED_SHARE if node.attrs.get("jit") else share) for each in node.regions)
        trips = min(likely(node.operands[0]), NOMINAL_SIZE) if node.primitive is ops.LOOP else 1
        total += inner * trips + share * (_KERNEL_OPS if isinstance(node.primitive, ops.Kernel) else 1)
    return total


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
    return replace(first, name=f"{program.name}_start", doc="", exact=sensitive_params(second)), second
