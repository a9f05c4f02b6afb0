"""Which narrower integers an int64 input may be widened from, without changing what the original gives for them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import FLOAT, INT, DType, Region, Value
from np2tf.ir.ops.arithmetic import Comparison
from np2tf.ir.ops.shapes import Moving

NARROWER = tuple(map(np.dtype, ("int32", "int16", "int8", "uint32", "uint16", "uint8")))


def safe_widths(body: Region, index: int, compiled_for: Callable[[DType], Region | None]) -> tuple[DType, ...]:
    """`compiled_for` gives the same function with parameter `index` of another dtype, or None if that is refused."""
    safe = []
    for dtype in NARROWER:
        if (narrow := compiled_for(dtype)) is not None and _widens_first(narrow, body, index):
            safe.append(dtype)
        elif not safe:
            break  # what overflows or promotes differently in int32 does so in the rest
    return tuple(safe)


def _widens_first(narrow: Region, wide: Region, index: int) -> bool:
    """Whether nothing is computed in the narrow dtype, and nothing else depends on which dtype it is."""
    copies = _copies(narrow, index)
    for node in narrow.walk():
        only_reads = node.primitive is ops.CAST or isinstance(node.primitive, (Comparison, Moving))
        passes_on = any(not copies.isdisjoint(region.results) for region in node.regions)
        if passes_on or not (only_reads or copies.isdisjoint(node.operands)):
            return False
    own, others = _constants(narrow), _constants(wide)
    return (
        _results(narrow, index) == _results(wide, index)
        and _cast_to(narrow, index) <= _cast_to(wide, index) | {INT, FLOAT}
        and own <= others
        and all(kind != "f" for kind, _ in others - own)  # a narrow range makes some integer checks needless
    )


def _copies(body: Region, index: int) -> set[Value]:
    """The parameter, and the values that only rearrange it."""
    found = {body.params[index]}
    for node in body.walk():
        if isinstance(node.primitive, Moving) and node.operands[0] in found:
            found.add(node.output)
    return found


def _cast_to(body: Region, index: int) -> set[DType]:
    copies = _copies(body, index)
    return {node.output.dtype for node in body.walk() if node.primitive is ops.CAST and node.operands[0] in copies}


def _results(body: Region, index: int) -> list[str]:
    return ["as given" if result is body.params[index] else result.dtype.name for result in body.results]


def _constants(body: Region) -> set[tuple[str, bytes]]:
    values = {*body.results}
    for node in body.walk():
        values.update(node.operands, *(region.results for region in node.regions))
    arrays = (value.const for value in values if value.const is not None and value.dtype.kind in "biufc")
    return {("f", a.tobytes()) if a.dtype.kind in "fc" else ("i", a.astype(INT).tobytes()) for a in arrays}
