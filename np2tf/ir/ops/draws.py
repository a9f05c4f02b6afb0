"""Random draws: pure functions of a sample's key and of where in the program they are made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from np2tf.ir import ops
from np2tf.ir.builder import bind, current
from np2tf.ir.core import FLOAT, INT, DType, Interval, Node, Size, Value
from np2tf.ir.cost import FEW_DRAWS, elements
from np2tf.ir.linear import linear
from np2tf.ir.ops.elementwise import as_value, broadcast_shapes, uniform_constant
from np2tf.ir.primitive import Emitter, Primitive, Type
from np2tf.runtime import draws

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher


@dataclass(frozen=True, repr=False)
class Sampler:
    """`function(bits, *parameters)` turns uint64 bits into samples. It never fails or spins, whatever it is given."""

    function: Callable[..., Any]
    dtype: DType
    interval: Interval | None = None
    cost: float = 10
    fusable: bool = True
    fusable_if_few: bool = False  # under XLA it repeats the work of every element until the last is done

    def __repr__(self) -> str:
        return self.function.__name__.lstrip("_")


UNIFORM = Sampler(draws._uniform, FLOAT, (0.0, 1 - 2**-53))
INTEGERS = Sampler(draws._integers, INT)  # low <= result < high
NORMAL = Sampler(draws._normal, FLOAT, (-9.0, 9.0), cost=20)


@dataclass(frozen=True)
class DrawOperands:
    key: Value
    active: Value
    stream: list[Value]  # empty, or the state of a generator that was seeded at run time
    indices: list[Value]
    parameters: list[Value]
    sizes: list[Value]

    @property
    def place(self) -> list[Value]:
        """What says which sample and iteration draws. These broadcast to the output's leading axes."""
        return [self.key, self.active, *self.stream, *self.indices]


class Draw(Primitive):
    """`ordinals` numbers each enclosing loop and then the draw, in program order.

    It is an effect because `check` feeds the original its draws in order, whether or not they are used.
    """

    name, effect, dispatches, is_inlined = "draw", True, 15, True

    def unit_cost(self, node: Node) -> float:
        return float(node.attrs["sampler"].cost)

    def is_fusable(self, node: Node) -> bool:
        sampler: Sampler = node.attrs["sampler"]
        return sampler.fusable or (sampler.fusable_if_few and elements(node.output) <= FEW_DRAWS)

    def split(self, operands: Sequence[Value], counts: tuple[int, ...]) -> DrawOperands:
        rest = iter(operands[2:])
        stream, indices, parameters = ([next(rest) for _ in range(count)] for count in counts)
        return DrawOperands(operands[0], operands[1], stream, indices, parameters, list(rest))

    def parts(self, node: Node) -> DrawOperands:
        return self.split(node.operands, node.attrs["counts"])

    def infer(self, *operands: Value, sampler: Sampler, counts: tuple[int, ...], **_: Any) -> list[Type]:
        parts = self.split(operands, counts)
        return [(sampler.dtype, [*broadcast_shapes(*(value.shape for value in parts.place)), *parts.sizes])]

    def interval(self, node: Node) -> Interval | None:
        sampler: Sampler = node.attrs["sampler"]
        if sampler is not INTEGERS:
            return sampler.interval
        low, high = map(current().interval, self.parts(node).parameters)
        return low[0], max(low[1], high[1] - 1) if not self._has_room(node) else high[1] - 1

    def _has_room(self, node: Node) -> bool:
        if "has_room" not in vars(node):
            low, high = self.parts(node).parameters
            vars(node)["has_room"] = ops.at_most(linear(low).shifted(1), high)
        return bool(vars(node)["has_room"])

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        if node.attrs["sampler"] is not INTEGERS:
            return []
        low, high = self.parts(node).parameters
        return [low] if not upper else [linear(high).shifted(-1)] if self._has_room(node) else []

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        parts, shape = self.parts(node), node.output.shape
        lead = shape[: len(shape) - len(parts.sizes)]
        key, active, *others = (batcher.aligned(value, lead) for value in parts.place)
        parameters = [batcher.aligned(value, shape) for value in parts.parameters]
        sizes = map(as_value, batcher.extents_of(parts.sizes))
        return [bind(self, key, active & batcher.live(lead), *others, *parameters, *sizes, **node.attrs)]

    def is_seeded(self, node: Node) -> bool:
        """Whether it comes from a generator that the function seeds."""
        return bool(self.parts(node).stream)

    def emit(self, emitter: Emitter, node: Node) -> str:
        parts, ordinals = self.parts(node), node.attrs["ordinals"]

        def spelled(value: Value) -> str:
            return emitter.size(value) if value.dtype == INT and not value.shape else emitter.tensor(value)

        place = [text for pair in zip(map(str, ordinals), map(spelled, parts.indices)) for text in pair]
        arguments = [emitter.helper(node.attrs["sampler"].function), emitter.tensor(parts.key)]
        arguments.append(f"[{', '.join([*place, str(ordinals[-1])])}]")
        arguments += map(spelled, parts.parameters)
        if parts.sizes:
            arguments.append(f"shape={emitter.sizes(parts.sizes)}")
        if parts.active.shape or not uniform_constant(parts.active):
            arguments.append(f"active={emitter.tensor(parts.active)}")
        arguments += [f"stream={emitter.tensor(stream)}" for stream in parts.stream]
        return f"{emitter.helper(draws._draw)}({', '.join(arguments)})"


DRAW = Draw()


def draw(
    sampler: Sampler,
    key: Value,
    ordinals: Sequence[int],
    indices: Sequence[Value],
    parameters: Sequence[Value],
    shape: Sequence[Size],
    stream: Value | None = None,
) -> Value:
    """Parameters must broadcast to `shape`."""
    streams = [] if stream is None else [stream]
    operands = [key, as_value(True), *streams, *indices, *parameters, *map(as_value, shape)]
    counts = (len(streams), len(indices), len(parameters))
    return bind(DRAW, *operands, sampler=sampler, ordinals=tuple(ordinals), counts=counts)
