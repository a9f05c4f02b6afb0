"""Primitives that work element by element, on broadcast operands of one dtype, with NumPy's results."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.builder import as_size, bind, current
from np2tf.ir.core import BOOL, INT, Constant, DType, Interval, Node, Shape, Size, Value, dtype_interval
from np2tf.ir.linear import Linear, difference
from np2tf.ir.numerics import APPROXIMATE, CHOICE, EXACT, Edge, Numerics, edges_of
from np2tf.ir.ops.halves import half_bounds
from np2tf.ir.ops.ratios import narrowed_if_scaled, restored_size
from np2tf.ir.ops.shares import whole_ceilings
from np2tf.ir.primitive import AxisSources, Emitter, Primitive, Type
from np2tf.runtime import arrays, guards

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher

_BROADCAST_RANK = 5  # TensorFlow's limit, after it merges adjacent axes that broadcast alike

# XLA hands a large reduction to a library, with the arithmetic before and after it. On 8-bit integers that library
# saturates, and rounds quotients and casts. It takes no wider integers, and XLA's own loops narrow those again.
_BYTES = (np.dtype("uint8"), np.dtype("int8"))
_MISTAKEN_ON_BYTES: dict[Callable[..., Any], str] = {
    np.add: "tf.add",
    np.subtract: "tf.subtract",
    np.multiply: "tf.multiply",
    np.negative: "tf.negative",
    np.absolute: "tf.abs",
    np.floor_divide: "tf.math.floordiv",
    np.power: "tf.pow",
}


def as_value(operand: Any, dtype: DType | None = None) -> Value:
    return operand if isinstance(operand, Value) else current().constant(operand, dtype)


def as_values(*operands: Any) -> list[Value]:
    """Python numbers take the dtype of the values beside them."""
    dtype = next((operand.dtype for operand in operands if isinstance(operand, Value)), None)
    return [as_value(operand, dtype) for operand in operands]


def broadcast_shapes(*shapes: Sequence[Size]) -> Shape:
    if len(different := set(map(tuple, filter(None, shapes)))) == 1:
        return different.pop()
    result: list[Size] = []
    for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        distinct = list(dict.fromkeys(size for size in sizes if size != 1))
        fixed = [size for size in distinct if isinstance(size, int)]
        if len(fixed) > 1:
            raise ValueError(f"operands could not be broadcast together with sizes {fixed[0]} and {fixed[1]}")
        size, *others = fixed or distinct or [1]
        for other in others:
            size = as_size(ops.select(ops.equal(size, 1), other, size))
        result.append(size)
    return tuple(result[::-1])


def broadcast_sources(operands: Sequence[Value], output: Value, axis: int) -> AxisSources | None:
    """The operands' axes that run along this one of the output. None if only run time tells which are stretched."""
    own = {position: axis + x.ndim - output.ndim for position, x in enumerate(operands)}
    own = {position: at for position, at in own.items() if at >= 0 and operands[position].shape[at] != 1}
    return own if all(operands[position].shape[at] == output.shape[axis] for position, at in own.items()) else None


def spread(result: Any, *operands: Value) -> Value:
    """`result` in the shape that an operation on the operands would have had."""
    return ops.broadcast(as_value(result), broadcast_shapes(*(operand.shape for operand in operands)))


def uniform_constant(value: Value) -> Any:
    """The number in every element of a constant, or None."""
    return value.interval[0] if value.const is not None and value.interval[0] == value.interval[1] else None


class Elementwise(Primitive):
    """`spelling` is a format string over the operands, or a runtime helper to call with them.

    `through` maps a dtype that TensorFlow has no kernel for to one that gives the same result after casting back.
    `monotone` says that the extremes lie at the ends of the operands' ranges. `vectorised` is a faster helper for a
    large array under XLA.
    """

    is_inlined = takes_any_float = True

    def __init__(
        self,
        reference: Callable[..., Any],
        spelling: str | Callable[..., Any],
        *,
        name: str = "",
        through: dict[str, str] | None = None,
        monotone: bool = False,
        cost: float = 1,
        fusable: bool = True,
        numerics: Numerics = APPROXIMATE,
        vectorised: Callable[..., Any] | None = None,
    ) -> None:
        self.name, self.reference, self.spelling = name or reference.__name__, reference, spelling
        self.through = {np.dtype(narrow): np.dtype(wide) for narrow, wide in (through or {}).items()}
        self.monotone, self.cost, self.fusable = monotone, cost, fusable
        self.numerics, self.vectorised = numerics, vectorised
        self._dtypes: dict[DType, DType] = {}

    def __call__(self, *operands: Any) -> Value:
        return bind(self, *as_values(*operands))

    def result_dtype(self, *operands: Value, **attrs: Any) -> DType:
        dtype = operands[-1].dtype
        if dtype not in self._dtypes:
            with np.errstate(all="ignore"):
                self._dtypes[dtype] = np.asarray(self.reference(*(np.ones(1, v.dtype) for v in operands))).dtype
        return self._dtypes[dtype]

    def accepts(self, *operands: Value, **attrs: Any) -> bool:
        return len({operand.dtype for operand in operands}) == 1

    def infer(self, *operands: Value, **attrs: Any) -> list[Type]:
        return [(self.result_dtype(*operands, **attrs), broadcast_shapes(*(operand.shape for operand in operands)))]

    def fold(self, *operands: Constant, **attrs: Any) -> Constant | None:
        return np.asarray(self.reference(*operands, **attrs))

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        if (wider := self.through.get(operands[0].dtype)) is not None:
            result = self(*(ops.cast(operand, wider) for operand in operands))
            return ops.cast(result, self.result_dtype(*operands))
        return None

    def interval(self, node: Node) -> Interval | None:
        return self.interval_over(node, list(map(current().interval, node.operands))) if self.monotone else None

    def interval_over(self, node: Node, operands: Sequence[Interval]) -> Interval | None:
        if node.output.dtype.kind not in "iuf":
            return None
        return _extremes(self.reference, node.operands[0].dtype, *itertools.chain(*operands))

    def edges(self, node: Node) -> Sequence[Edge]:
        is_real = all(value.dtype.kind == "f" for value in (*node.operands, node.output))
        return edges_of(self.reference, len(node.operands)) if is_real and not node.attrs else ()

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        return broadcast_sources(node.operands, node.output, axis)

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        return [bind(self, *(batcher.aligned(operand, node.output.shape) for operand in node.operands), **node.attrs)]

    def spelling_for(self, emitter: Emitter, node: Node) -> str | Callable[..., Any]:
        is_large = emitter.fused and cost.elements(node.output) >= cost.LARGE_ARRAY
        return self.vectorised if self.vectorised and is_large else self.spelling

    def emit(self, emitter: Emitter, node: Node) -> str:
        spelling, operands = self.spelling_for(emitter, node), node.operands
        is_mistaken = node.output.dtype in _BYTES and self.reference in _MISTAKEN_ON_BYTES
        is_widened, function = emitter.under_xla and is_mistaken, _MISTAKEN_ON_BYTES.get(self.reference)
        if not isinstance(spelling, str):
            texts, function = list(map(emitter.tensor, operands)), emitter.helper(spelling)
            spelling = f"{function}({', '.join('{}' for _ in operands)})"
        elif is_widened:
            texts = list(map(emitter.tensor, operands))
        elif len(operands) == 2 and spelling.startswith("{} ") and operands[1].const is None and not operands[0].shape:
            texts = [emitter.operand(operands[0]), emitter.tensor(operands[1])]
        else:  # the dtype is taken from the first operand that carries data
            leading = len(operands) - 1 or 1
            texts = [*map(emitter.tensor, operands[:leading]), *map(emitter.operand, operands[leading:])]
        if _broadcast_rank(operands, node.output.ndim) > _BROADCAST_RANK:
            tiled = f"{emitter.helper(arrays._tile_together)}({', '.join(map(emitter.tensor, operands))})"
            texts = [f"{tiled}[{position}]" for position in range(len(operands))]
        if is_widened:
            wide = np.dtype(f"{node.output.dtype.kind}2")
            result = spelling.format(*(f"tf.cast({text}, {emitter.dtype(wide)})" for text in texts))
            return _as_bytes(emitter, result, wide, node.output.dtype)
        if is_mistaken and emitter.may_be_under_xla:
            return f"{emitter.helper(guards._wrapping)}({function}, {', '.join(texts)})"
        return spelling.format(*texts)


def _as_bytes(emitter: Emitter, text: str, source: DType, dtype: DType) -> str:
    """A cast under XLA. Were it straight from integers of the same sign, XLA would do the step before it in 8 bits."""
    if _needs_two_casts(source, dtype):
        text = f"tf.cast({text}, {'tf.uint16' if source.kind == dtype.kind == 'i' else 'tf.int32'})"
    return f"tf.cast({text}, {emitter.dtype(dtype)})"


def _needs_two_casts(source: DType, dtype: DType) -> bool:
    return dtype in _BYTES and (source.kind == dtype.kind or source in _BYTES or source.kind + dtype.kind == "fi")


@functools.lru_cache(4096, typed=True)  # each pass asks for the same ones again
def _extremes(function: Callable[..., Any], dtype: DType, *ends: float) -> Interval | None:
    """Of its values at the corners of a box, which has two `ends` for each operand."""
    corners = np.array(list(itertools.product(*zip(ends[::2], ends[1::2]))), object).T
    if dtype.kind == "f":
        corners = corners.astype(dtype)
        if not np.isfinite(corners).all():
            return None
    with np.errstate(all="ignore"):
        found = np.asarray(function(*corners)).tolist()  # Python integers, so overflow shows
    return (min(found), max(found)) if all(value == value for value in found) else None


def _broadcast_rank(operands: Sequence[Value], ndim: int) -> int:
    patterns = zip(*([True] * (ndim - v.ndim) + [size == 1 for size in v.shape] for v in operands))
    return sum(1 for _ in itertools.groupby(pattern for pattern in patterns if not all(pattern)))


def _follows(form: Linear, condition: Value, outcome: bool) -> bool:
    """Whether this outcome of a comparison says that the form is not negative."""
    known = ops.implied(condition, outcome)
    return bool(form.terms) and any(own.terms == form.terms and own.constant <= form.constant for own in known)


class Select(Elementwise):
    def __call__(self, *operands: Any) -> Value:
        return bind(self, as_value(operands[0]), *as_values(*operands[1:]))

    def result_dtype(self, *operands: Value, **attrs: Any) -> DType:
        return operands[1].dtype

    def accepts(self, *operands: Value, **attrs: Any) -> bool:
        return operands[0].dtype == BOOL and operands[1].dtype == operands[2].dtype

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        condition, yes, no = operands
        if (always := uniform_constant(condition)) is not None or yes is no:
            return spread(yes if always else no, *operands)
        if negation := condition.made_by(ops.invert):
            return self(negation.operands[0], no, yes)
        if (inner := yes.made_by(self)) and inner.operands[0] is condition:
            return spread(self(condition, inner.operands[1], no), *operands)
        if (inner := no.made_by(self)) and inner.operands[0] is condition:
            return spread(self(condition, yes, inner.operands[2]), *operands)
        if yes.dtype == BOOL and (fixed := uniform_constant(no)) is not None:
            return spread(~condition | yes if fixed else condition & yes, *operands)
        if yes.dtype == BOOL and (fixed := uniform_constant(yes)) is not None:
            return spread(condition | no if fixed else ~condition & no, *operands)
        if yes.dtype == INT and not any(x.shape for x in operands):  # `size - n if n < size else 0` is never negative
            for extreme, gap in ((ops.maximum, difference(yes, no)), (ops.minimum, difference(no, yes))):
                if _follows(gap, condition, True) and _follows(gap.times(-1), condition, False):
                    return extreme(yes, no)
        return None

    def interval(self, node: Node) -> Interval | None:
        return narrowed_if_scaled(node.output, hull(node.operands[1:]))

    def cases(self, node: Node) -> Sequence[Value]:
        known = current().resolve(node.operands[0]).const  # in a branch on the same condition
        return node.operands[1:] if known is None or known.shape else [node.operands[2 - bool(known)]]


def hull(values: Sequence[Value]) -> Interval:
    lows, highs = zip(*map(current().interval, values))
    return min(lows), max(highs)


class Cast(Elementwise):
    takes_any_float = False

    def result_dtype(self, *operands: Value, **attrs: Any) -> DType:
        dtype: DType = attrs["dtype"]
        return dtype

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        (x,), dtype = operands, attrs["dtype"]
        if dtype == BOOL:
            return ops.not_equal(x, 0)
        if x.dtype.kind == "c" and dtype.kind != "c":
            return cast(ops.real(x), dtype)
        if dtype.kind == "c" and x.dtype.kind != "c" and x.dtype != (real := np.finfo(dtype).dtype):
            return cast(cast(x, real), dtype)
        if dtype == INT and (total := _unwrapped_sum(x)) is not None:  # so that `top + 8` is seen to be 8 past `top`
            return bind(total.primitive, *(cast(term, INT) for term in total.operands))
        if dtype == INT and (size := restored_size(x)) is not None:
            return as_value(size)
        inner = x.made_by(self)
        if inner is None or dtype.kind == "c":
            return None
        source, (least, most) = inner.operands[0], dtype_interval(x.dtype)
        if x.dtype.kind in "iu" and dtype.kind in "iu" and least <= source.interval[0] <= source.interval[1] <= most:
            return cast(source, dtype) if source.dtype.kind != "f" or np.can_cast(x.dtype, dtype) else None
        if x.dtype.kind in "iu" and dtype.kind == "f" and source.dtype.kind in "iu":
            return cast(source, dtype) if least <= source.interval[0] <= source.interval[1] <= most else None
        if not _is_exact(source, x.dtype):
            return None
        return cast(source, dtype) if x.dtype.kind in "iu" or "f" in (source.dtype.kind, dtype.kind) else None

    def interval(self, node: Node) -> Interval | None:
        (low, high), dtype = current().interval(node.operands[0]), node.output.dtype
        if not np.isfinite(float(high - low)) or dtype.kind not in "iuf":
            return narrowed_if_scaled(node.output, None)
        if dtype.kind != "f":
            return narrowed_if_scaled(node.output, (int(low), int(high)))
        with np.errstate(all="ignore"):
            return float(dtype.type(low)), float(dtype.type(high))

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        if self is not CAST or node.output.dtype != INT:
            return []
        return [*half_bounds(node.output, upper), *(whole_ceilings(node.operands[0]) if upper else ())]

    def emit(self, emitter: Emitter, node: Node) -> str:
        (x,), dtype = node.operands, node.output.dtype
        fits = np.iinfo(dtype).min <= x.interval[0] <= x.interval[1] <= np.iinfo(dtype).max if dtype.kind in "iu" else 1
        function = emitter.helper(arrays._truncate) if x.dtype.kind == "f" and not fits else "tf.cast"
        if emitter.under_xla and dtype in _BYTES and function == "tf.cast":
            return _as_bytes(emitter, emitter.tensor(x), x.dtype, dtype)
        if emitter.may_be_under_xla and _needs_two_casts(x.dtype, dtype) and function == "tf.cast":
            function = emitter.helper(guards._as_byte)
        return f"{function}({emitter.tensor(x)}, {emitter.dtype(dtype)})"


def _unwrapped_sum(x: Value) -> Node | None:
    """The sum or difference of narrow integers that made a scalar, if it cannot have left their range."""
    node = x.made_by(ops.add) or x.made_by(ops.subtract)
    if node is None or x.shape or x.dtype.kind not in "iu" or x.dtype.itemsize == 8:
        return None
    assert isinstance(node.primitive, Elementwise)
    found, (least, most) = (
        node.primitive.interval_over(node, [term.interval for term in node.operands]),
        dtype_interval(x.dtype),
    )
    return node if found and least <= found[0] <= found[1] <= most else None


def _is_exact(x: Value, dtype: DType) -> bool:
    if x.dtype.kind in "biu" and dtype.kind == "f":
        return bool(max(map(abs, x.interval)) <= 2 ** np.finfo(dtype).nmant)
    return bool(np.can_cast(x.dtype, dtype)) and dtype.kind != "c"


class Bitcast(Cast):
    """The same bits as another dtype of the same width."""

    def simplify(self, *operands: Value, **attrs: Any) -> Value | None:
        return None

    def interval(self, node: Node) -> Interval | None:
        return None

    def emit(self, emitter: Emitter, node: Node) -> str:
        return f"tf.bitcast({emitter.tensor(node.operands[0])}, {emitter.dtype(node.output.dtype)})"


def _converted(x: Constant, dtype: DType) -> Constant:
    return (x.real if dtype.kind not in "cb" else x).astype(dtype)


select = Select(np.where, "tf.where({}, {}, {})", name="select", numerics=CHOICE)
CAST = Cast(_converted, "", name="cast", numerics=EXACT)
BITCAST = Bitcast(lambda x, dtype: x.view(dtype), "", name="bitcast")


def cast(x: Size, dtype: DType = INT) -> Value:
    x = as_value(x)
    return x if x.dtype == dtype else bind(CAST, x, dtype=np.dtype(dtype))


def bitcast(x: Value, dtype: DType) -> Value:
    return x if x.dtype == dtype else bind(BITCAST, x, dtype=np.dtype(dtype))
