"""Rebuilds a program, so that the builder's folding and sharing see all of it, and drops what is left unused."""

from __future__ import annotations

from collections.abc import Callable

from np2tf.ir.cloner import Cloner, rewritten
from np2tf.ir.liveness import prune
from np2tf.ir.program import Program


def simplify(program: Program) -> Program:
    return rebuilt(program, Cloner)


def rebuilt(program: Program, kind: Callable[[], Cloner]) -> Program:
    """By a pass's own cloner."""
    program = rewritten(program, kind)
    prune(program.body)
    return program
