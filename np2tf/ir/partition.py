"""The batch forms of a branch that differs by row: select, partition, or partition in chunks of a fixed size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import INT, Node, Region, Value
from np2tf.ir.cost import elements, region_cost

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher


def batched_switch(batcher: Batcher, node: Node, selector: Value) -> list[Value]:
    taken = [ops.is_case(selector, case) for case in range(len(node.regions))]
    costs, moved = list(map(region_cost, node.regions)), sum(map(elements, node.outputs))
    if batcher.may_partition and batcher.wants_static and _has_static_results(batcher, node):
        heavy = [work > max(cost.DISPATCH, cost.MOVING_FUSED * moved) for work in costs]
        chunk = _chunk_size(batcher.count, max(costs)) if isinstance(batcher.count, int) else cost.USUAL_CHUNK
        if any(heavy) and not ops.at_most(batcher.count, chunk):
            return _in_chunks(batcher, node, taken, heavy, chunk)
    elif batcher.may_partition and sum(costs) > max(cost.DISPATCH, cost.MOVING * moved):
        return _partitioned(batcher, node, taken)
    batcher.builder.remark("selected: every row computes all the branches")
    return _selected(batcher, taken, node.regions)


def _chunk_size(count: int, work: float) -> int:
    """Each arm wastes half a chunk, so chunks are halved where each still has enough work to hide its overhead."""
    chunk = count // cost.CHUNKS_IN_A_BATCH
    return max(chunk // 2 if chunk // 2 * work >= cost.BUSY_CHUNK else chunk, cost.SMALLEST_CHUNK)


def run_arm(batcher: Batcher, region: Region) -> list[Value]:
    batcher.run(region.nodes)
    return [batcher.lifted(result) for result in region.results]


def _selected(batcher: Batcher, taken: Sequence[Value], regions: Sequence[Region]) -> list[Value]:
    arms = [run_arm(batcher.nested(mask), region) for mask, region in zip(taken, regions)]
    return [select_rows(taken, parts) for parts in zip(*arms)]


def _partitioned(batcher: Batcher, node: Node, taken: Sequence[Value]) -> list[Value]:
    batcher.builder.remark("partitioned: each row pays for its own branch")
    rows = [ops.nonzero(batcher.and_active(mask)) for mask in taken]
    arms = [run_arm(batcher.nested(rows=own), region) for own, region in zip(rows, node.regions)]
    if batcher.active is not None:
        rows.append(ops.nonzero(~batcher.active))
        arms.append([ops.broadcast(ops.zero(part), (rows[-1].shape[0], *part.shape[1:])) for part in arms[0]])
    return [_stitched(batcher, rows, parts) for parts in zip(*arms)]


def _stitched(batcher: Batcher, rows: Sequence[Value], parts: Sequence[Value]) -> Value:
    with batcher.builder.library_call("stitch_rows"):
        return ops.stitch(batcher.count, rows, ops.padded_alike(parts))


def _has_static_results(batcher: Batcher, node: Node) -> bool:
    return all(batcher.static_extent(size) is not None for output in node.outputs for size in output.shape)


def _in_chunks(batcher: Batcher, node: Node, taken: Sequence[Value], heavy: Sequence[bool], chunk: int) -> list[Value]:
    """Each heavy arm runs on its own rows, a fixed number at a time, so that XLA sees only static shapes."""
    batcher.builder.remark("partitioned: each row pays for its own branch")
    light = [case for case, is_heavy in enumerate(heavy) if not is_heavy]
    shapes = [[batcher.static_extent(size) or 0 for size in output.shape] for output in node.outputs]
    results = [ops.zero(output) for output in node.outputs]
    if light:
        results = _selected(batcher, [taken[case] for case in light], [node.regions[case] for case in light])
    spare = as_size(batcher.count + 1)  # the last row takes what a short chunk computes on padding
    results = [(ops.fit if x.shape else ops.broadcast)(x, (spare, *shape)) for x, shape in zip(results, shapes)]
    for case in (case for case, is_heavy in enumerate(heavy) if is_heavy):
        results = _chunked_arm(batcher, node.regions[case], batcher.and_active(taken[case]), results, chunk)
    return [ops.slice_axis(result, 0, 0, batcher.count) for result in results]


def _chunked_arm(batcher: Batcher, region: Region, mask: Value, results: list[Value], chunk: int) -> list[Value]:
    count = batcher.count
    with batcher.builder.library_call("chunks"):
        seen = ops.cumulative("sum", ops.cast(mask, INT), 0)
        total = ops.reduce("sum", ops.cast(mask, INT))
        chunks = (total + (chunk - 1)) // chunk

    def body(index: Value, carried: list[Value]) -> tuple[list[Value], list[Value]]:
        with batcher.builder.library_call("chunk"):
            ranks = index * chunk + ops.iota(chunk)
            rows = ops.reduce("sum", ops.cast(seen <= ops.reshape(ranks, (chunk, 1)), INT), [1])  # or else `count`
            inner = batcher.nested(rows=ops.clamped(rows, count))
            rows.name = "places"
            inner.active, inner.is_chunk = ranks < total, True
        parts = (ops.fit(part, (chunk, *x.shape[1:])) for part, x in zip(run_arm(inner, region), carried))
        return [ops.scatter(x, [rows], part) for x, part in zip(carried, parts)], []

    return ops.scan(chunks, results, body)[0]


def select_rows(taken: Sequence[Value], parts: Sequence[Value]) -> Value:
    """Each row from the last part whose mask holds it, or else from the first."""
    parts = ops.padded_alike(parts)
    if len(parts) == 2 and (flipped := _flipped_crop(taken[1], *parts)) is not None:
        return flipped
    result = ops.unbroadcast(parts[0])
    for mask, part in zip(taken[1:], parts[1:]):
        result = ops.select(ops.along(mask, 0, part.ndim), ops.unbroadcast(part), result)
    return ops.broadcast(result, parts[0].shape)


def _flipped_crop(mask: Value, kept: Value, flipped: Value) -> Value | None:
    """A random flip of a random crop only has to flip the crop's indices."""
    flip, crop = flipped.made_by(ops.REVERSE), kept.made_by(ops.TAKE)
    if flip is None or crop is None or flip.operands[0] is not kept or len(crop.operands) != 2:
        return None
    whole, index = crop.operands
    if (crop.attrs["axis"], crop.attrs["batch"], index.ndim) != (flip.attrs["axis"], 1, 2):
        return None
    return ops.take(whole, select_rows([mask, mask], [index, ops.reverse(index, 1)]), **crop.attrs)
