"""Values, nodes and regions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from np2tf.errors import Span

if TYPE_CHECKING:
    from np2tf.ir.builder import Scope
    from np2tf.ir.linear import Linear
    from np2tf.ir.primitive import Primitive

DType: TypeAlias = np.dtype[Any]
Constant: TypeAlias = np.ndarray[Any, Any]
Size: TypeAlias = "int | Value"
Shape: TypeAlias = "tuple[int | Value, ...]"
Interval: TypeAlias = tuple[float, float]  # exact Python ints for integers; finite only if NaN is impossible

BOOL, INT, FLOAT, SINGLE, KEY = (np.dtype(name) for name in ("bool", "int64", "float64", "float32", "uint64"))
UNBOUNDED: Interval = (-math.inf, math.inf)
LARGEST_SIZE = 2**31 - 1
LARGEST_CONSTANT = 1 << 25  # elements; a larger array is left to be computed at run time

_ids = itertools.count()


def now() -> int:
    """A moment later than the making of every value so far."""
    return next(_ids)


@cache
def dtype_interval(dtype: DType) -> Interval:
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return (0, 1) if dtype == BOOL else UNBOUNDED


def _operator(name: str, reflected: bool = False) -> Callable[..., Value]:
    def apply(*operands: Any) -> Value:
        from np2tf.ir import ops

        result: Value = getattr(ops, name)(*(operands[::-1] if reflected else operands))
        return result

    return apply


class Formula(NamedTuple):
    """NumPy source that gives a constant. Unless it `is_exact`, the last bits may differ between machines."""

    text: str
    is_exact: bool


class Value:
    """A tensor: a constant, a parameter of a region, an output of a node, or the size of one of those.

    A size in `shape` is a number or an int64 scalar Value, so equal sizes are the same object. A size that
    nothing computes (an input's, a decoded file's) has `size_of` set, and is defined along with its owner.
    """

    __slots__ = ("const", "dtype", "formula", "id", "interval", "linear", "name", "node", "scope", "shape", "size_of")
    __array_ufunc__ = None

    def __init__(self, dtype: DType, shape: Shape, scope: Scope | None = None, const: Constant | None = None) -> None:
        self.id = next(_ids)
        self.dtype, self.shape, self.scope, self.const = dtype, shape, scope, const
        self.node: Node | None = None
        self.size_of: tuple[Value, int] | None = None
        self.name = ""  # the user's variable, if it had one
        self.interval = dtype_interval(dtype)
        self.linear: Linear | None = None
        self.formula: Formula | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        """Whether every size is a number."""
        return all(isinstance(size, int) for size in self.shape)

    def made_by(self, primitive: Primitive) -> Node | None:
        return self.node if self.node is not None and self.node.primitive is primitive else None

    def __repr__(self) -> str:
        return f"%{self.id}:{self.dtype}[{','.join(str(s) if isinstance(s, int) else f'%{s.id}' for s in self.shape)}]"

    def __bool__(self) -> bool:
        raise TypeError("an IR value has no truth value at compile time")

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", True)
    __xor__, __invert__, __neg__ = _operator("bitwise_xor"), _operator("invert"), _operator("negative")
    __lshift__, __rshift__ = _operator("left_shift"), _operator("right_shift")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")


@dataclass(frozen=True, eq=False)
class Call:
    """One call of a function. Calls are inlined as they are evaluated, and outlined again by this."""

    name: str
    doc: str = ""
    is_library: bool = False  # not the user's own code, so it may go in a shared module
    arguments: Mapping[str, object] = field(default_factory=dict)  # the plain ones are shown beside a library call
    caller: Origin | None = None  # the statement that made it, whose comments go above the outlined call
    takes_table: bool = True  # otherwise any table in a library call is of its own making


@dataclass(frozen=True, eq=False)
class Origin:
    """The statement of the user's source that made a node, and the calls that were under way."""

    span: Span | None = None
    comments: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()  # outermost first, without the entry point


@dataclass(eq=False)
class Region:
    params: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        for node in self.nodes:
            yield node
            for region in node.regions:
                yield from region.walk()

    def captured(self) -> list[Value]:
        """The run-time values from outside that the region uses, in order of first use."""
        defined = {*self.params, *(output for node in self.nodes for output in node.outputs)}
        used = dict.fromkeys(itertools.chain(*(node.inputs for node in self.nodes), self.results))
        return [v for v in used if v.const is None and (v.size_of[0] if v.size_of else v) not in defined]


@dataclass(eq=False)
class Node:
    primitive: Primitive
    operands: tuple[Value, ...]
    attrs: dict[str, Any]
    regions: tuple[Region, ...] = ()
    outputs: tuple[Value, ...] = ()
    origin: Origin = field(default_factory=Origin)

    @cached_property
    def inputs(self) -> tuple[Value, ...]:
        """The operands, and what the regions capture. Call `changed` after editing a node in place."""
        return (*self.operands, *(value for region in self.regions for value in region.captured()))

    @cached_property
    def has_effect(self) -> bool:
        return self.primitive.effect or any(node.has_effect for region in self.regions for node in region.nodes)

    def walk(self) -> Iterator[Node]:
        """Itself, and then all that its regions hold."""
        return Region(nodes=[self]).walk()

    def changed(self) -> None:
        vars(self).pop("inputs", None)

    @property
    def output(self) -> Value:
        return self.outputs[0]
