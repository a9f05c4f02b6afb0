"""The last passes, which every program goes through on its way to source text."""

from __future__ import annotations

import os

from np2tf.ir.program import Program
from np2tf.ir.verify import verify
from np2tf.passes.fences import fence
from np2tf.passes.interfaces import narrow_interfaces
from np2tf.passes.outline import outline
from np2tf.passes.precision import merge_precisions
from np2tf.passes.sinking import sink_scalars

# The first makes a copy. None after it may rebuild the program: the builder would undo their work.
FINISHING = (sink_scalars, merge_precisions, fence, narrow_interfaces, outline)


def finish(program: Program) -> Program:
    for transform in FINISHING:
        program = transform(program)
        if os.environ.get("NP2TF_VERIFY"):
            verify(program.body)
    return program
