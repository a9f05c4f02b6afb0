"""What a flag or a code can be, given the arms that were taken. `break` and `return` leave such codes."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import BOOL, Value

Taken = Mapping[Value, int]  # the case of each selector that is known

_DEEPEST, _MOST = 12, 8


def having_taken(taken: Taken, selector: Value, case: int) -> Taken:
    if selector.dtype != BOOL:  # a number may lie past the last case
        return taken
    if negation := selector.made_by(ops.invert):
        return having_taken(taken, negation.operands[0], 1 - case)
    return {**taken, selector: case}


def choices(x: Value, taken: Taken) -> list[tuple[Value, Taken]]:
    """If a branch or a select gives it: what it is in each case that is still open, and what is known there."""
    node = x.made_by(ops.SWITCH) or x.made_by(ops.select)
    if node is None or node.operands[0].shape:
        return []
    selector = node.operands[0]
    cases: Sequence[Value] = [arm.results[node.outputs.index(x)] for arm in node.regions] or node.operands[:0:-1]
    found = [(own, having_taken(taken, selector, case)) for case, own in enumerate(cases)]
    return [(own, known) for own, known in found if taken.items() <= known.items()]


def outcomes(x: Value, taken: Taken, depth: int = _DEEPEST) -> set[int] | None:
    """A few numbers, one of which a scalar equals. None if there are too many."""
    if x.shape or x.dtype.kind not in "bi":
        return None
    if x.const is not None or x in taken:
        return {taken[x] if x.const is None else int(x.const)}
    found = _from_sources(x, taken, depth - 1) if depth else None
    return {0, 1} if found is None and x.dtype == BOOL else found


def _from_sources(x: Value, taken: Taken, depth: int) -> set[int] | None:
    node, cases, sets = x.node, choices(x, taken), list[set[int]]()
    if node is None or not (cases or isinstance(node.primitive, ops.Elementwise)):
        return None
    for source, known in cases or [(operand, taken) for operand in node.operands]:
        if (own := outcomes(source, known, depth)) is None or len(own) > _MOST:
            return None
        sets.append(own)
    if cases:
        return set().union(*sets)
    columns = [np.array(column, own.dtype) for column, own in zip(zip(*itertools.product(*sets)), node.operands)]
    with np.errstate(all="ignore"):
        folded = node.primitive.fold(*columns, **node.attrs)
    return None if folded is None else set(map(int, folded))
