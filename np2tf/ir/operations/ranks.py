"""Selection by rank, for medians and percentiles: a few elements of the sorted order, without sorting."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.batcher import Batcher
from np2tf.ir.builder import bind
from np2tf.ir.core import INT, Node, Value
from np2tf.ir.operations.base import Operation
from np2tf.ir.operations.packing import BYTE
from np2tf.ir.primitive import Type
from np2tf.runtime import ranks as kernels

_NTH = ops.Kernel("tf.raw_ops.NthElement(input={0}, n=tf.cast({1}, tf.int32))", core=1, shared=1, cost=15)
_COUNT = np.dtype("int32")


def _ordered(x: Value) -> Value:
    """TensorFlow's selection has no order for NaN."""
    return ops.select(ops.isnan(x), math.inf, x) if x.dtype.kind == "f" else x


def _nth(x: Value, rank: int) -> Value:
    return _NTH([x, ops.as_value(rank)], [(x.dtype, x.shape[:-1])])[0]


def _count(mask: Value) -> Value:
    return ops.reduce("sum", ops.cast(mask, _COUNT), [mask.ndim - 1])


class SelectRanks(Operation):
    """Along the last axis, which then has one element for each of `ranks`. Lanes that hold NaN give undefined ones."""

    name, cost, is_reduction, takes_any_float = "select_ranks", 15, True, True

    is_lowered_after_batching = True

    def infer(self, x: Value, ranks: tuple[int, ...]) -> list[Type]:
        return [(x.dtype, [*x.shape[:-1], len(ranks)])]

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        """Rows are only more lanes."""
        (x,) = node.operands
        return super().batch(batcher, node) if batcher.is_ragged(x) else [bind(self, batcher.lifted(x), **node.attrs)]

    def reference(self, *operands: Value, **attrs: Any) -> Value:
        x = _ordered(operands[0])
        return ops.stack([_nth(x, rank) for rank in attrs["ranks"]], x.ndim - 1)

    def lowered(self, *operands: Value, **attrs: Any) -> Value:
        (x,), ranks = operands, attrs["ranks"]
        if not x.is_static or cost.elements(x) >= 2**31:
            return self.reference(x, **attrs)
        if x.dtype == BYTE and cost.likely(x.shape[-1]) >= cost.WORTH_COUNTING:
            return _by_counting(x, ranks)
        is_large = cost.elements(x) >= cost.WORTH_BIT_PLANES and cost.likely(x.shape[-1]) >= cost.SHORTEST_BIT_PLANE
        if is_large and x.dtype != np.float16:
            return _by_bits(x, ranks)
        x, found = _ordered(x), dict[int, Value]()
        for rank in sorted(set(ranks)):
            found[rank] = _next(x, found[rank - 1], rank) if rank - 1 in found else _nth(x, rank)
        return ops.stack([found[rank] for rank in ranks], x.ndim - 1)


def _next(x: Value, before: Value, rank: int) -> Value:
    """From the element of the rank before, by two passes that vectorise."""
    is_above = x > ops.reshape(before, (*before.shape, 1))
    above = ops.select(is_above, x, ops.as_value(ops.identity("min", x.dtype), x.dtype))
    return ops.select(_count(~is_above) > rank, before, ops.reduce("min", above, [x.ndim - 1]))


def _by_counting(x: Value, ranks: tuple[int, ...]) -> Value:
    """From a histogram of each lane's bytes."""
    lanes = ops.product(x.shape[:-1])
    places = ops.cast(ops.reshape(x, (lanes, x.shape[-1])), INT) + ops.reshape(ops.iota(lanes) * 256, (lanes, 1))
    counts = ops.scatter(
        ops.broadcast(ops.as_value(0, _COUNT), [lanes * 256]), [places], ops.as_value(1, _COUNT), "add"
    )
    so_far = ops.cumulative("sum", ops.reshape(counts, (*x.shape[:-1], 1, 256)), x.ndim)
    return ops.cast(_count(so_far <= ops.as_value(np.array(ranks)[:, None], _COUNT)), BYTE)


def _by_bits(x: Value, ranks: tuple[int, ...]) -> Value:
    """On unsigned keys that are in the same order, and from which the elements can be had again."""
    if x.dtype.itemsize == 1:  # XLA's library saturates on bytes
        return ops.cast(_by_bits(ops.cast(x, np.dtype("int16")), ranks), x.dtype)
    signed, unsigned = (np.dtype(f"{kind}{x.dtype.itemsize}") for kind in "iu")
    sign = ops.as_value(0 if x.dtype.kind == "u" else np.iinfo(signed).min, signed)

    def in_order(bits: Value) -> Value:
        """Its own inverse. The bits of negative floats count backwards."""
        return ops.select(bits < 0, ops.bitwise_xor(bits, ~sign), bits) if x.dtype.kind == "f" else bits

    lanes, size = ops.product(x.shape[:-1]), x.shape[-1]
    search = ops.Kernel(
        f"{{_ranked_keys}}({{0}}, {{1}}, {lanes}, {size})", (kernels._ranked_keys,), fusable=True, cost=6
    )
    keys = ops.bitcast(ops.bitwise_xor(in_order(ops.bitcast(x, signed)), sign), unsigned)
    (found,) = search([keys, ops.as_value(np.array(ranks), _COUNT)], [(unsigned, [lanes, len(ranks)])])
    elements = ops.bitcast(in_order(ops.bitwise_xor(ops.bitcast(found, signed), sign)), x.dtype)
    return ops.reshape(elements, (*x.shape[:-1], len(ranks)))


SELECT_RANKS = SelectRanks()


def select_ranks(x: Value, ranks: tuple[int, ...]) -> Value:
    """The ranks are below the size of the last axis."""
    return bind(SELECT_RANKS, x, ranks=ranks)
