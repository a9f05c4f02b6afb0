"""What every primitive declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from np2tf.ir.core import Constant, DType, Interval, Node, Size, Value
from np2tf.ir.cost import elements, region_cost
from np2tf.ir.linear import Linear
from np2tf.ir.numerics import APPROXIMATE, Edge, Numerics

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher
    from np2tf.ir.cloner import Cloner

Type: TypeAlias = "tuple[DType, Sequence[Size | None]]"  # None: only the result itself knows this size

AxisSources: TypeAlias = dict[int, int]  # the position of an operand, and its axis


class Emitter(Protocol):
    """Spells values as Python expressions. Each is safe to use as an operand, without more brackets."""

    fused: bool  # the code is in a function that np2tf gives to XLA, so its sizes are static
    under_xla: bool  # it is fused, or the caller compiles all of it
    may_be_under_xla: bool  # only tracing will tell; never together with `under_xla`

    def tensor(self, value: Value) -> str:
        """An expression that gives a tf.Tensor."""

    def operand(self, value: Value) -> str:
        """Like `tensor`, but may be a bare literal or array: valid only beside a tensor of the same dtype."""

    def size(self, size: Size) -> str:
        """A number, or an int64 scalar."""

    def sizes(self, sizes: Sequence[Size]) -> str:
        """A list of sizes."""

    def dtype(self, dtype: DType) -> str: ...

    def helper(self, function: Callable[..., Any]) -> str:
        """The name under which `function`, and all that it uses, is copied into the generated file."""


class Primitive:
    """One operation. Operands reach `infer`, `fold` and `simplify` by position, and attributes by keyword."""

    name: str
    effect = False  # kept when its result is unused, and never moved out of its region
    can_fail = False  # needs its batching rule, even with no mapped operand, where it might not have run at all
    fusable = True  # behaves the same under XLA, given static shapes
    cost = 1.0  # per element, relative to an addition
    numerics = APPROXIMATE  # how it rounds floats, and how the optimisers may rewrite it
    dispatches = 1  # about how many TensorFlow ops it is
    is_inlined = False  # XLA computes an element wherever it is read, in place of keeping the output in memory
    is_reduction = False  # its work follows the size of its first operand
    takes_any_float = False  # it is the same operation in float32 as in float64

    @property
    def takes_batches(self) -> bool:
        """Otherwise a batch is a loop over its rows."""
        return True

    def infer(self, *operands: Any, **attrs: Any) -> list[Type]:
        raise NotImplementedError

    def accepts(self, *operands: Any, **attrs: Any) -> bool:
        """Whether the operands' types are legal, for the verifier."""
        return True

    def fold(self, *operands: Any, **attrs: Any) -> Constant | None:
        """The result for constant operands, or None to leave the work to run time."""
        return None

    def simplify(self, *operands: Any, **attrs: Any) -> Value | None:
        return None

    def interval(self, node: Node) -> Interval | None:
        """Bounds on every element of the output."""
        return None

    def bounds(self, node: Node, upper: bool) -> list[Any]:
        """Values or linear forms that an integer output never exceeds, or never falls below."""
        return []

    def bound_of_multiple(self, node: Node, factor: int) -> Linear | None:
        """What `factor` times an integer output never exceeds, if that says more than its `bounds`."""
        return None

    def cases(self, node: Node) -> Sequence[Value]:
        """Values one of which the output equals, element by element."""
        return ()

    def numerics_for(self, node: Node) -> Numerics:
        return self.numerics

    def edges(self, node: Node) -> Sequence[Edge]:
        """Where its domain ends."""
        return ()

    def unit_cost(self, node: Node) -> float:
        return self.cost

    def work(self, node: Node) -> float:
        """In additions."""
        if node.regions:
            return sum(map(region_cost, node.regions))
        read = node.operands[:1] if self.is_reduction else ()
        return self.unit_cost(node) * max(map(elements, (*node.outputs, *read)), default=1)

    def is_fusable(self, node: Node) -> bool:
        return self.fusable

    def axis_sources(self, node: Node, axis: int) -> AxisSources | None:
        """Which window of the operands a window of the output needs, along one axis.

        Position `i` of the output's axis is computed from position `i` of these axes of these operands, and from the
        whole of all else. None if that is not so.
        """
        return None

    def operands_for(self, operands: Sequence[Value], shape: Sequence[Value]) -> Sequence[Value]:
        """The operands that give a window of the output, of this shape, from the windows in `operands`."""
        return operands

    def crops(self, node: Node, axis: int) -> bool:
        """Whether `cropped` can give a slice along this axis for less work than the whole."""
        return False

    def cropped(self, node: Node, operands: Sequence[Value], cuts: Mapping[int, tuple[Value, Value]]) -> Value:
        """A slice of the node's one output. `cuts` has a start and a size for some of the axes that it `crops`."""
        raise NotImplementedError

    def rebuild(self, cloner: Cloner, node: Node) -> Sequence[Value]:
        return cloner.builder.bind(self, [cloner.get(operand) for operand in node.operands], node.attrs)

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        """The outputs with a leading axis. The batcher then fits their ragged axes to the agreed extents."""
        return batcher.row_loop(node)

    def emit(self, emitter: Emitter, node: Node) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.name
