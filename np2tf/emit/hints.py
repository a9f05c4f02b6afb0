"""Names for values that the user did not name."""

from __future__ import annotations

from collections.abc import Callable

from np2tf.ir import ops
from np2tf.ir.core import BOOL, INT, Constant, Value

_BY_PRIMITIVE = {
    "iota": "positions",
    "nonzero": "chosen",
    "argsort": "order",
    "argmin": "position",
    "searchsorted": "position",
    "einsum": "product",
    "pad": "padded",
    "concat": "joined",
    "stack": "stacked",
    "subtract": "difference",
    "multiply": "scaled",
    "divide": "ratio",
    "take": "picked",
    "slice": "part",
    "reverse": "flipped",
    "select": "selected",
}
_BY_REDUCTION = {"sum": "total", "prod": "product", "max": "largest", "min": "least", "mean": "mean"}
_FARTHEST_NAME = 6  # operations back
_SAME_DATA = ("cast", "bitcast", "reshape", "broadcast", "with_shape", "transpose", "fence")


def name_hint(value: Value, hint_of: Callable[[Value], str]) -> str:
    node = value.node
    if node is not None and node.primitive.name in _SAME_DATA and (hint := hint_of(node.operands[0])):
        return hint
    if node is not None and node.primitive in (ops.TAKE, ops.SLICE) and node.operands[0].name and value.ndim < 2:
        return f"{node.operands[0].name}_part"
    if node is not None and node.primitive is ops.STITCH:
        return hint_of(node.operands[-1]) or "stitched"
    if value.dtype == BOOL:
        return "mask" if value.shape else "condition"
    if node is None or node.regions:
        return "result"
    if value.ndim > 1 and (like := _similar_input(value)):
        return like
    if node.primitive is ops.DRAW:
        return "noise" if ops.DRAW.parts(node).sizes and value.dtype.kind == "f" else "drawn"
    if node.primitive in (ops.REDUCE, ops.CUMULATIVE):
        return _BY_REDUCTION[node.attrs["operation"]]
    if value.dtype == INT and isinstance(node.primitive, ops.Elementwise):
        return "index" if value.shape else "n"
    return _BY_PRIMITIVE.get(node.primitive.name, "values" if value.shape else "value")


def _similar_input(value: Value) -> str:
    """The name of the array that this is a later state of, if the user gave one."""
    for _ in range(_FARTHEST_NAME):
        inputs = value.node.operands if value.node else ()
        alike = [source for source in inputs if source.ndim == value.ndim and source.dtype.kind != "b"]
        alike = [source for source in alike if source.const is None and source.shape[-1] == value.shape[-1]]
        if len(alike) != 1:
            break
        if (value := alike[0]).name:
            return value.name
    return ""


def size_hint(owner: str, axis: int, ndim: int) -> str:
    return f"{owner}_size" if ndim == 1 else f"{owner}_size{axis}"


def table_hint(array: Constant) -> str:
    return "mask" if array.dtype == BOOL else "indices" if array.dtype == INT else "table"
