"""Derives the batch function from the per-sample one."""

from __future__ import annotations

from dataclasses import replace

from np2tf.ir import ops
from np2tf.ir.batcher import Batcher
from np2tf.ir.builder import Builder
from np2tf.ir.core import Size, Value
from np2tf.ir.liveness import prune
from np2tf.ir.program import Program

RAGGED_MESSAGE = (
    "NT018 the results differ in shape from row to row, so they do not form a batch; "
    "use np2tf.pipeline(..., padded=True), or map per sample and then padded_batch"
)


def add_batch_axis(program: Program, batch_size: int | None = None, padded: bool = False, jit: bool = False) -> Program:
    """Every parameter gains a leading axis. Results that differ in shape fail, or are padded with zeros."""
    builder, is_static = Builder(), all(param.is_static for param in program.body.params)
    builder.folds_sparingly = True
    with builder.building():
        scope = builder.scope
        batcher: Batcher | None = None
        for old in program.body.params:
            known = batcher.values if batcher else {}
            shape = [known.get(size) if isinstance(size, Value) else size for size in old.shape]
            new = scope.param(old.dtype, [batcher.count if batcher else batch_size, *shape])
            batcher = batcher or Batcher(new.shape[0], may_partition=True, wants_static=is_static and jit)
            batcher.define(old, new)
        assert batcher is not None, "the key is always a parameter"
        batcher.run(program.body.nodes)
        scope.region.results = [_rectangular(batcher, result, padded) for result in program.body.results]
    prune(scope.region)
    return replace(program, body=scope.region, batched=True, remarks=[*program.remarks, *builder.remarks])


def _rectangular(batcher: Batcher, result: Value, padded: bool) -> Value:
    buffer = batcher.lifted(result)
    shape: list[Size] = list(buffer.shape)
    for axis, size in enumerate(result.shape, 1):
        if batcher.mapped(size):
            shape[axis] = ops.maximum(ops.reduce("max", batcher.length(size)), 0)
            if not padded:
                ops.check(ops.equal(batcher.length(size), shape[axis]), RAGGED_MESSAGE)
    return ops.fit(ops.select(batcher.valid(result.shape), buffer, ops.zero(buffer)) if padded else buffer, shape)
