"""How much may be computed while compiling, so that no function takes minutes or gigabytes to refuse."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.ir.core import LARGEST_CONSTANT, Constant, Region
from np2tf.staging.stage import stage

MOST_STEPS = 150_000  # statements, calls and iterations in one compilation
STEPS_PER_CALL = 3
MOST_NODES = 50_000
ITEMS_PER_STEP = 2_000  # copying this many items of a list, or 100 times as many of an array, counts as a step
LONGEST_SEQUENCE = 10_000_000  # items of a list, characters of a string
_SECOND_TRY = 20  # how much dearer a step is then, since keeping aliases apart can multiply the variants
MOST_EMBEDDED = 256 << 20  # bytes
_MOST_BITS = 1_000_000
_MOST_BYTES = 1 << 30  # of all the constant arrays together

_SQUARE = {"eye", "identity", "tri", "triu_indices", "tril_indices", "diag", "diagflat", "vander"}
_SHAPED = {"zeros", "ones", "empty", "full", "indices", "hanning", "hamming", "blackman", "bartlett", "kaiser"}
_PRODUCTS = {"tile", "repeat", "outer", "kron", "meshgrid"}
_COUNTING = {"factorial", "comb", "perm"}


def too_large() -> ConversionError:
    return ConversionError(Code.LIMIT, "this constant is too large to compute", "make it smaller")


def spend(steps: float = 1) -> None:
    state = stage()
    state.steps += steps * (_SECOND_TRY if state.careful else 1)
    if state.steps > MOST_STEPS or state.builder.made > MOST_NODES or state.builder.held > _MOST_BYTES:
        message = "compiling this takes too much work; a loop may never end, or is being unrolled"
        raise ConversionError(Code.LIMIT, message, "build large tables outside the function")


def refuse_huge_constants(body: Region) -> None:
    """They would be written out in the generated source."""
    uses = {value: node.origin.span for node in body.walk() for value in node.operands if value.const is not None}
    sizes = {value: _stored(value.const) for value in (*uses, *body.results) if value.const is not None}
    if sum(sizes.values()) > MOST_EMBEDDED:
        message = f"the generated code would hold {sum(sizes.values()) >> 20} MiB of constants"
        help = f"the limit is {MOST_EMBEDDED >> 20} MiB; pass the data in as an argument, or hold it in a tf.Variable"
        raise ConversionError(Code.LIMIT, message, help, uses.get(max(sizes, key=sizes.__getitem__)))


def _stored(array: Constant) -> int:
    return array.itemsize * math.prod(size for size, stride in zip(array.shape, array.strides) if stride)


def refuse_huge_operation(function: Callable[..., Any], left: object, right: object) -> None:
    """Python's integers and strings grow without bound."""
    if type(left) is type(right) is int:
        bits = max(abs(left), 1).bit_length()
        grown = {operator.mul: bits + right.bit_length(), operator.lshift: right, operator.pow: (bits - 1) * right}
        if grown.get(function, 0) > _MOST_BITS:
            raise too_large()
    for text, other in ((left, right), (right, left)):
        times = other if function is operator.mul and isinstance(other, int) else 1
        if isinstance(text, (str, bytes)) and len(text) * times > LONGEST_SEQUENCE:
            raise too_large()


def is_huge_call(function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> bool:
    """Whether a library's function would build far more than its arguments hold. Only the usual ones are known."""
    with contextlib.suppress(TypeError, ValueError, ArithmeticError):  # the call itself will say what is wrong
        if args or (args := tuple(kwargs.values())):
            return _elements(function, args, kwargs) > LARGEST_CONSTANT
    return False


def _elements(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> float:
    name, first = getattr(function, "__name__", ""), args[0]
    whole = [arg for arg in args if isinstance(arg, (int, np.integer))]
    if isinstance(function, np.ufunc) or name == "where":
        return math.prod(np.broadcast_shapes(*(arg.shape for arg in args if isinstance(arg, np.ndarray))))
    if name in _SHAPED or function is bytes:
        return math.prod(map(int, np.ravel(first))) if not isinstance(first, (str, bytes)) else 0
    if name in _SQUARE:
        return int(whole[0]) * int(whole[:2][-1]) if whole and whole[0] is first else _side(first) ** 2
    if name in _PRODUCTS:
        counts = name in ("tile", "repeat") and len(args) > 1 and np.size(args[1]) < 8
        return np.size(first) * float(np.prod(args[1], dtype=float)) if counts else math.prod(map(np.size, args[:3]))
    if name == "arange":
        start, stop, step = (0, first, 1) if len(args) == 1 else (*args, 1)[:3]
        return float((stop - start) / step)
    if name in ("linspace", "logspace", "geomspace"):
        return float(kwargs.get("num", args[2] if len(args) > 2 else 0))
    if (function is pow or name in _COUNTING) and len(whole) == len(args) < 3 and whole[-1] > _MOST_BITS // 16:
        raise too_large()  # a graph cannot compute it either
    return len(first) if isinstance(first, range) else 0


def _side(vector: Any) -> int:
    return len(vector) if np.ndim(vector) == 1 else 0
