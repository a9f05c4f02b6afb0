"""`float32=True`: arithmetic on the data is done in float32 where NumPy would have widened it to float64.

Draws, coordinates and other small things stay in float64, as does whatever comes from a float64 input. So does work
that float32 would ruin, and not merely round: see `_out_of_range` and `_delicate`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import FLOAT, SINGLE, Node, Region, Value
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt

_MOST_COEFFICIENTS = 64


def _reached(body: Region, sources: Iterable[Value]) -> set[Value]:
    """The arrays computed from the sources."""
    found, size = set(sources), -1
    while size != (size := len(found)):
        for node in body.walk():
            if not found.isdisjoint(itertools.chain(node.inputs, *(region.results for region in node.regions))):
                found.update(node.outputs, *(region.params[1:] for region in node.regions))
    return found


def _out_of_range(value: Value) -> bool:
    """Whether it is a constant that would become 0 or infinite, as the guard in `np.log(x + 1e-100)` would."""
    if value.const is None or value.dtype != FLOAT:
        return False
    largest, limits = np.abs(value.const[np.isfinite(value.const)]).max(initial=0), np.finfo(SINGLE)
    return bool(0 < largest < limits.tiny or largest > limits.max)


def _delicate(body: Region) -> set[Node]:
    """The library calls that run a kernel in float64, and the small arrays that they are given.

    Such a kernel may be one step of a recursive filter or a solver, which magnifies the rounding of the other steps.
    """
    calls = {
        node.origin.calls[-1]
        for node in body.walk()
        if isinstance(node.primitive, ops.Kernel)
        and any(x.dtype in (FLOAT, np.complex128) for x in node.operands)
        and node.origin.calls
        and node.origin.calls[-1].is_library
    }
    found = {node for node in body.walk() if not calls.isdisjoint(node.origin.calls)}
    pending = list(found)
    while pending:
        for node in {x.node for x in pending.pop().operands if x.node} - found:
            if all(cost.elements(x) <= _MOST_COEFFICIENTS for x in (*node.operands, *node.outputs)):
                found.add(node)
                pending.append(node)
    return found


def narrow_floats(program: Program) -> Program:
    body = program.body
    noise = [node.output for node in body.walk() if node.attrs.get("sampler") is ops.NORMAL and node.output.shape]
    wide = _reached(body, (param for param in body.params if param.dtype == FLOAT and param.shape))
    data = _reached(body, [*(param for param in body.params if param.shape), *noise]) - wide
    data -= _reached(body, (x for node in body.walk() for x in node.inputs if _out_of_range(x)))
    data -= {output for node in _delicate(body) for output in node.outputs}

    class Narrower(Cloner):
        def convert(self, node: Node) -> Sequence[Value]:
            if not any(output in data and output.shape and output.dtype == FLOAT for output in node.outputs):
                return super().convert(node)
            if node.primitive is ops.SWITCH:
                selector = self.get(node.operands[0])
                outputs = ops.branch(selector, lambda k: self._arm(node, k), len(node.regions))
            elif node.primitive.takes_any_float and all(v.dtype.kind != "c" for v in node.operands):
                outputs = list(
                    self.builder.bind(node.primitive, [_single(self.get(v)) for v in node.operands], node.attrs)
                )
            else:
                return super().convert(node)
            return [ops.cast(new, old.dtype) for old, new in zip(node.outputs, outputs)]  # undone by the next user

        def _arm(self, node: Node, case: int) -> list[Value]:
            results = zip(node.outputs, self.inline(node.regions[case]))
            return [_single(new) if old in data and old.shape else new for old, new in results]

        def inline(self, region: Region) -> list[Value]:
            results = super().inline(region)
            kept = (*wide, *body.params)
            return (
                [new if old in kept else _single(new) for old, new in zip(region.results, results)]
                if region is body
                else results
            )

    return rebuilt(program, Narrower)


def _single(value: Value) -> Value:
    return ops.cast(value, SINGLE) if value.dtype == FLOAT else value
