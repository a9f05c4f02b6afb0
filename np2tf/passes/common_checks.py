"""A check that every arm makes goes before the branch, so that what it shows of a size is still known afterwards."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from np2tf.ir import ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import Node, Region, Value
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt


def hoist_common_checks(program: Program) -> Program:
    return rebuilt(program, _Hoister) if any(map(_common_checks, program.body.walk())) else program


def _effects(arm: Region) -> list[Node]:
    return [node for node in arm.nodes if node.has_effect]


def _common_checks(node: Node) -> list[Node]:
    """Those that come first in one arm. Any effect before them would have to stay there."""
    if node.primitive is not ops.SWITCH or all(output.is_static for output in node.outputs):
        return []
    first, *others = map(_effects, node.regions)

    def is_common(check: Node) -> bool:
        starts = (itertools.takewhile(lambda own: own.primitive is ops.CHECK, effects) for effects in others)
        twins = (any((own.operands, own.attrs) == (check.operands, check.attrs) for own in start) for start in starts)
        return check.primitive is ops.CHECK and all(twins)

    return list(itertools.takewhile(is_common, first))


class _Hoister(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        self.run(_common_checks(node))
        return super().convert(node)
