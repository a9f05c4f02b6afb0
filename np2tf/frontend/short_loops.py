"""Keeps a short loop as a loop where each iteration is long, and differs from the others only in its draws.

That is how several views of an image are made. XLA would otherwise compile the same code once for each.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from np2tf.errors import ConversionError
from np2tf.frontend.fallback import plan
from np2tf.ir import cost, ops
from np2tf.ir.core import Node, Region, Size
from np2tf.ir.operations.packing import BYTE
from np2tf.passes.loops import is_large_operation
from np2tf.staging.heap import checkpoint
from np2tf.staging.iteration import repeat
from np2tf.staging.stage import Raised, stage


class _Unlike(BaseException):
    """The iterations differ, and each is best compiled for what it is given."""


def is_worth_a_loop(first: Sequence[Node]) -> bool:
    """Judges by the nodes that the first iteration made."""
    nodes = list(Region(nodes=list(first)).walk())
    large = list(filter(is_large_operation, nodes))
    is_even = bool(large) and all(node.output.is_static for node in large)
    is_allowed = plan.current.get().keeps_short_loops and not plan.current.get().regions
    return is_allowed and is_even and len(nodes) >= cost.WORTH_A_LOOP


def stacks_uneven_images(made: Sequence[Node], count: int) -> bool:
    """Whether a loop of few trips made these nodes, and padded its images to one size, which is slow to work on."""
    stacks = (x for node in made for x in node.outputs if x.ndim in (3, 4) and x.shape[0] == count)
    images = (x.shape[1:3] for x in stacks if x.dtype == BYTE or x.shape[3:] == (3,))
    uneven = (sides for sides in images if not any(isinstance(side, int) for side in sides))
    return count <= cost.MOST_IMAGES_APART and any(cost.likely_area(sides) >= cost.LARGE_SAMPLE for sides in uneven)


def kept_as_loop(count: int, step: Callable[[Size], Any]) -> bool:
    """Makes all the iterations, or else changes nothing."""

    def alike(index: Size) -> bool:
        if step(index) is not True or isinstance(index, int) or _depends_on_iteration(stage().builder.scope.region):
            raise _Unlike
        return True

    rewind, plan.current.get().tried_short_loop = checkpoint(), True
    try:
        repeat(count, alike, unrollable=True)
    except (_Unlike, ConversionError, Raised):
        rewind()
        return False
    return True


def _depends_on_iteration(body: Region) -> bool:
    """Whether an array or a branch follows from the index or from what is carried, other than through a draw."""
    varying = set(body.params)
    for node in body.walk():
        if node.primitive is not ops.DRAW and not varying.isdisjoint(node.operands):
            if node.regions or any(output.shape for output in node.outputs):
                return True
            varying.update(node.outputs)
    return False
