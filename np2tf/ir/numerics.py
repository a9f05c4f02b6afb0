"""What a primitive declares about its floats, for the pass that keeps the optimisers from changing them."""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from np2tf.ir.core import UNBOUNDED, Interval

_CANDIDATE_EDGES, _BESIDE, _ORDINARY = (-1.0, 0.0, 1.0), 1e-3, 0.7


class Algebra(enum.Enum):
    """The laws by which grappler and XLA rewrite it."""

    NONE = enum.auto()
    MOVE = enum.auto()  # they see through it
    CHOICE = enum.auto()  # each result is an element of an operand
    SUM = enum.auto()
    PRODUCT = enum.auto()
    TOTAL = enum.auto()  # many terms, added or multiplied in any order
    ELEMENTARY = enum.auto()  # powers, logarithms and the like, which they merge with their neighbours


@dataclass(frozen=True)
class Numerics:
    algebra: Algebra = Algebra.NONE
    is_exact: bool = False  # it gives NumPy's very bits, from the same operands
    jumps: bool = False  # an operand's last bit can move it by a whole step, as it can any integer or bool
    image: Interval = UNBOUNDED  # holds every result but NaN


APPROXIMATE = Numerics()
MOVE, CHOICE = Numerics(Algebra.MOVE, is_exact=True), Numerics(Algebra.CHOICE, is_exact=True)
SUM, PRODUCT = Numerics(Algebra.SUM, is_exact=True), Numerics(Algebra.PRODUCT, is_exact=True)
TOTAL, ELEMENTARY = Numerics(Algebra.TOTAL), Numerics(Algebra.ELEMENTARY)
EXACT, STEP = Numerics(is_exact=True), Numerics(is_exact=True, jumps=True)
MAGNITUDE = Numerics(is_exact=True, image=(0, math.inf))
ROOT = Numerics(Algebra.ELEMENTARY, is_exact=True, image=(0, math.inf))
EXPONENTIAL = Numerics(Algebra.ELEMENTARY, image=(0, math.inf))


@dataclass(frozen=True)
class Edge:
    """A value of one operand, at which or beside which the result stops being finite."""

    position: int
    at: float
    nan_side: int  # -1 if all below it gives NaN, 1 if all above does, else 0
    is_pole: bool  # the result at this very value is not finite


@functools.cache
def edges_of(function: Callable[..., Any], arity: int) -> tuple[Edge, ...]:
    """Found by trying the function, so that none can be left undeclared."""
    edges = []
    for position in range(arity):
        for at in _CANDIDATE_EDGES:
            operands = [np.full(3, _ORDINARY)] * arity
            operands[position] = at + _BESIDE * np.array([-1, 0, 1])
            with np.errstate(all="ignore"):
                below, on, above = np.isfinite(function(*operands)).tolist()
            if below != above or (below and not on):
                edges.append(Edge(position, at, below - above, not on))
    return tuple(edges)
