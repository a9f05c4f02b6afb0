"""Shifts each ladder of capacities so that a rung lies just above the sizes of the sample files.

Its rungs still double, so files of quite other sizes waste no more than they would have.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from np2tf.ir import cost
from np2tf.ir.operations.capacity import RUNG, Ladder
from np2tf.ir.program import Program
from np2tf.passes.rehearsal import rehearsed


def fit_ladders(program: Program) -> Program:
    """Edits the rungs, which only a lowering's own copy has. Each stays at least as large as the ladder's least."""
    for node in program.body.walk():
        if node.primitive is RUNG and node.attrs["ladder"].shift and (sizes := rehearsed(node.operands[0])):
            node.attrs["ladder"] = fitted(node.attrs["ladder"], sizes)
    return program


def fitted(ladder: Ladder, sizes: Sequence[int]) -> Ladder:
    """Other files will be a little larger than any sample, unless many samples share the largest size."""
    most = max(sizes)
    is_limit = sizes.count(most) >= cost.SHARE_AT_A_LIMIT * len(sizes)
    beyond = 0 if is_limit else int(cost.UNSEEN_SPREAD * (most - np.median(sizes)))
    waste = functools.partial(_work, np.array([*sizes, most + beyond]))
    return replace(ladder, least=min(range(ladder.least, 2 * ladder.least, ladder.shift), key=waste))


def _work(sizes: np.ndarray[tuple[int], np.dtype[np.int64]], least: int) -> float:
    rooms = least * 2 ** np.ceil(np.log2(np.maximum(sizes / least, 1)))
    return float(rooms.mean() * (1 + cost.ANOTHER_RUNG * (len(set(rooms)) - 1)))
