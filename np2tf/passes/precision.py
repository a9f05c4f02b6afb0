"""Whether the code for float32 inputs also serves float64 ones, given only the other dtype's name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import FLOAT, SINGLE, Constant, Node, Region, Size, Value
from np2tf.ir.program import Program


def merge_precisions(program: Program) -> Program:
    """One program in place of this and its twin, if the float32 one can serve for both."""
    if program.twin is None:
        return program
    single, double = sorted([program, program.twin], key=lambda p: SINGLE not in [v.dtype for v in p.body.params])
    unrounded = _unrounded_constants(single, double)
    return replace(program, body=program.body if unrounded is None else single.body, twin=None, unrounded=unrounded)


def _unrounded_constants(single: Program, double: Program) -> dict[Value, Constant] | None:
    """For each float32 constant of `single`, its float64 value. None if the two programs differ in more than that.

    Where they match, the bounds on the values of `single` are widened to hold for both.
    """
    matcher = _Matcher()
    if repr(single.result) != repr(double.result) or not matcher.regions(single.body, double.body):
        return None
    for narrow, wide in matcher.twins.items():
        if narrow.const is None:
            narrow.interval = (min(narrow.interval[0], wide.interval[0]), max(narrow.interval[1], wide.interval[1]))
    return {narrow: wide.const for narrow, wide in matcher.twins.items() if wide.const is not None}


def _widened(attribute: Any) -> Any:
    if type(attribute) is tuple:
        return tuple(map(_widened, attribute))
    return FLOAT if isinstance(attribute, np.dtype) and attribute == SINGLE else attribute


def _changes_precision(node: Node) -> bool:
    return node.primitive is ops.CAST and {node.operands[0].dtype, node.output.dtype} == {SINGLE, FLOAT}


class _Matcher:
    """Walks the two programs in step. A cast between the two dtypes has no twin: for float64 it does nothing."""

    def __init__(self) -> None:
        self.twins: dict[Value, Value] = {}

    def regions(self, narrow: Region, wide: Region) -> bool:
        if not self._define(narrow.params, wide.params):
            return False
        twins = iter(wide.nodes)
        for node in narrow.nodes:
            if _changes_precision(node):
                self.twins[node.output] = self.twins[node.operands[0]]
            elif (twin := next(twins, None)) is None or not self._nodes(node, twin):
                return False
        return next(twins, None) is None and self._same(narrow.results, wide.results)

    def _nodes(self, narrow: Node, wide: Node) -> bool:
        return (
            narrow.primitive == wide.primitive
            and {key: _widened(attribute) for key, attribute in narrow.attrs.items()} == wide.attrs
            and self._same(narrow.operands, wide.operands)
            and len(narrow.regions) == len(wide.regions)
            and all(map(self.regions, narrow.regions, wide.regions))
            and self._define(narrow.outputs, wide.outputs)
        )

    def _define(self, narrow: Sequence[Value], wide: Sequence[Value]) -> bool:
        def kind(value: Value) -> list[int | None]:
            return [size if isinstance(size, int) else None for size in value.shape]

        if [(_widened(value.dtype), kind(value)) for value in narrow] != [(value.dtype, kind(value)) for value in wide]:
            return False
        for value, twin in zip(narrow, wide):
            self.twins[value] = twin
            sizes: list[tuple[Size, Size]] = list(zip(value.shape, twin.shape))
            self.twins.update((a, b) for a, b in sizes if isinstance(a, Value) and isinstance(b, Value) and a.size_of)
        return True

    def _same(self, narrow: Sequence[Value], wide: Sequence[Value]) -> bool:
        return len(narrow) == len(wide) and all(map(self._same_value, narrow, wide))

    def _same_value(self, narrow: Value, wide: Value) -> bool:
        if narrow.const is None or wide.const is None:
            return self.twins.get(narrow) is wide
        if (_widened(narrow.dtype), narrow.shape) != (wide.dtype, wide.shape):
            return False
        if narrow.dtype != SINGLE:
            return bool(np.array_equal(narrow.const, wide.const, equal_nan=narrow.dtype.kind in "fc"))
        with np.errstate(all="ignore"):
            rounds_to_it = wide.const.astype(SINGLE).tobytes() == narrow.const.tobytes()
        underflows = np.count_nonzero(narrow.const) != np.count_nonzero(wide.const)
        return rounds_to_it and not underflows and self.twins.setdefault(narrow, wide) is wide
