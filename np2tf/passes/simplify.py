"""Rebuilds a program, so that the builder's folding and sharing see all of it, and drops what is left unused."""

from __future__ import annotations

from np2tf.ir.cloner import rewritten
from np2tf.ir.liveness import prune
from np2tf.ir.program import Program


def simplify(program: Program) -> Program:
    program = rewritten(program)
    prune(program.body)
    return program
