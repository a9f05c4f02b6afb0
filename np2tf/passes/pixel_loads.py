"""Reads each pixel of a table of bytes by one load of four bytes.

A processor without a fast gather works out each address by itself, so every step of that arithmetic counts.
"""

from __future__ import annotations

import functools

from np2tf.ir import cost, ops
from np2tf.ir.core import INT, Node, Value
from np2tf.ir.linear import difference
from np2tf.ir.operations.gathering import has_spare_row
from np2tf.ir.operations.packing import WORD
from np2tf.ir.ops.stores import STORE, store
from np2tf.runtime import xla

_UNSIGNED = ops.Kernel("{_unsigned}({0})", (xla._unsigned,), core=0, fusable=True, cost=0)


def load_pixels(table: Value, index: Value) -> Value:
    """Each in the low bytes of an int32. A load passes the end of its pixel, and must not pass that of the table."""
    channels, (whole, before, after) = _channels(table), _margins(table)
    data, over = ops.reshape(store(whole), [ops.product(whole.shape)]), 4 - channels
    parts = _parts(index, channels)
    at = functools.reduce(ops.add, parts)
    if before + after >= 2 * (4 + over):
        return _from_aligned_words(data, at, channels, before, after)
    at = unsigned(at)
    if after >= over:
        return _words(data, at, before, after - over)
    if before >= over:
        return _words(data, at, before - over, after) >> 8 * over
    if len(parts) == 2 and isinstance(table.shape[-2], int):
        (lines, within), last = parts, channels * (table.shape[-2] - 1)
        least, most = within.interval
        if most - least <= last - over:  # no line has both the first pixel and the last
            back = ops.cast(lines >= last - int(most), WORD) * over
            return _words(data, unsigned(store(lines - back) + within), 0, 0) >> store(8 * back)
    read = ops.Kernel(f"{{_packed_pixels}}({{0}}, {{1}}, {channels})", (xla._packed_pixels,), fusable=True, cost=2)
    return read([data, functools.reduce(ops.add, parts)], [(WORD, at.shape)])[0]


def is_word_load(node: Node) -> bool:
    return isinstance(node.primitive, ops.Kernel) and bool({xla._words, xla._packed_pixels} & {*node.primitive.helpers})


def unsigned(at: Value) -> Value:
    """For one gather. If many shared the result, XLA would keep it in memory, at twice the width."""
    return _UNSIGNED([at], [(INT, at.shape)])[0]


def _channels(table: Value) -> int:
    return int(cost.likely(table.shape[-1]))


def _parts(index: Value, channels: int) -> list[Value]:
    """Positions in bytes, as a sum of what is in memory: a part for each line and one for each column, or the whole."""
    if stored := index.made_by(STORE):
        return [store(stored.operands[0] * channels)]
    terms = total.operands if (total := index.made_by(ops.add)) else ()
    if terms and all(cost.elements(term) < cost.elements(index) for term in terms):
        return [store(term * channels) for term in terms]
    return [index * channels if _is_quick(index) else store(index * channels)]


def _is_quick(index: Value, steps: int = 2) -> bool:
    """XLA would work out any other index apart, in a flat loop that does not vectorise."""
    node = index.node
    if node is None or not node.primitive.is_inlined or cost.elements(index) < cost.LARGE_ARRAY:
        return True
    return steps > 0 and all(_is_quick(operand, steps - 1) for operand in node.operands)


def _words(data: Value, at: Value, before: int, after: int) -> Value:
    read = ops.Kernel(f"{{_words}}({{0}}, {{1}}, {before}, {after})", (xla._words,), fusable=True, cost=2)
    return read([data, at], [(WORD, at.shape)])[0]


def _from_aligned_words(data: Value, at: Value, channels: int, before: int, after: int) -> Value:
    """Neighbours share whole words, counted from the nearer end. Loads that overlap would be split into bytes again."""
    span = before + channels + after
    skipped = before % 4 if before <= after and channels < 4 else -(channels + after) % 4 * (channels < 4)
    first = before - skipped
    pixels = _words(data, at, first, span - first - 4) >> 8 * skipped
    if skipped + channels <= 4:
        return pixels
    kept = 8 * (4 - skipped)
    return pixels & (1 << kept) - 1 | _words(data, at, first + 4, span - first - 8) << kept


def _margins(table: Value) -> tuple[Value, int, int]:
    """The table that this one is some rows of, and how many bytes of that lie before and after them."""
    if table.ndim == 2 and (cut := table.made_by(ops.SLICE)) and cut.attrs == {"axis": 0, "step": 1}:
        whole, start, size = cut.operands
        rest = difference(whole.shape[0], size)
        if start.const is not None and not rest.terms and cost.elements(whole) < 2**30:
            return whole, int(start.const) * _channels(table), (rest.constant - int(start.const)) * _channels(table)
    return table, 0, _channels(table) * has_spare_row(table)
