"""Makes nodes: folds, simplifies and shares them as they are asked for."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from np2tf.errors import Span
from np2tf.ir.core import (
    INT,
    LARGEST_CONSTANT,
    LARGEST_SIZE,
    UNBOUNDED,
    Call,
    DType,
    Interval,
    Node,
    Origin,
    Region,
    Size,
    Value,
)
from np2tf.ir.formulas import note_fold
from np2tf.ir.linear import Linear
from np2tf.ir.primitive import Primitive, Type
from np2tf.ir.prover import Prover, premises

_current: ContextVar[Builder] = ContextVar("np2tf builder")
_SHARED_BYTES = 1 << 20  # larger constants are not compared with one another
_LARGEST_FOLD = 1 << 16  # elements; folding past this would grow the generated file
_LONG = 256  # scalars below this are too small, as sizes, to ask for a huge array


def current() -> Builder:
    return _current.get()


@dataclass(eq=False)
class Scope:
    """A region while it is being built, with what is known to hold inside it."""

    depth: int
    region: Region = field(default_factory=Region)
    is_open: bool = False
    keeps_scalars: bool = False  # fused code, where they cost nothing
    known: dict[Value, Value] = field(default_factory=dict)  # run-time values that are constants here
    facts: dict[tuple[Value, bool], tuple[Linear, ...]] = field(default_factory=dict)

    def param(self, dtype: DType, shape: Sequence[Size | None], interval: Interval | None = None) -> Value:
        value = self.new_value(dtype, shape)
        value.interval = interval or value.interval
        self.region.params.append(value)
        return value

    def new_value(self, dtype: DType, shape: Sequence[Size | None]) -> Value:
        value = Value(dtype, (), self)
        value.shape = tuple(self._size_of(value, axis) if s is None else as_size(s) for axis, s in enumerate(shape))
        return value

    def _size_of(self, owner: Value, axis: int) -> Value:
        size = Value(INT, (), self)
        size.size_of, size.interval = (owner, axis), (0, LARGEST_SIZE)
        return size


def as_size(size: Size) -> Size:
    if not isinstance(size, Value):
        return int(size)
    return size if size.const is None or size.shape else int(size.const)


def _known(shape: Sequence[Size | None]) -> list[int]:
    return [size for size in (as_size(size) for size in shape if size is not None) if isinstance(size, int)]


@dataclass(frozen=True)
class Mark:
    nodes: int
    known: dict[Value, Value]
    facts: dict[tuple[Value, bool], tuple[Linear, ...]]


class Builder:
    def __init__(self) -> None:
        self.scopes = [Scope(0, is_open=True)]
        self.origin = Origin()
        self.remarks: list[tuple[Span, str]] = []
        self.made = 0  # nodes so far, as a measure of work
        self.held = 0  # bytes of constants so far
        self._nodes: dict[Any, Node] = {}
        self._keys: dict[Node, Any] = {}
        self._constants: dict[Any, Value] = {}
        self._provers: dict[Hashable, Prover] = {}

    @contextmanager
    def building(self) -> Iterator[Builder]:
        """Make this the builder that the functions in `ops` add to."""
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    @property
    def scope(self) -> Scope:
        return self.scopes[-1]

    def new_scope(self) -> Scope:
        return Scope(len(self.scopes))

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[Scope]:
        self.scopes.append(scope)
        scope.is_open = True
        try:
            yield scope
        finally:
            scope.is_open = False
            self.scopes.pop()

    @contextmanager
    def at(self, origin: Origin) -> Iterator[None]:
        outer, self.origin = self.origin, origin
        try:
            yield
        except Exception as error:  # should it be a fault of ours, the user is told which line met it
            vars(error).setdefault("span", origin.span)
            raise
        finally:
            self.origin = outer

    def library_call(
        self, name: str, arguments: Mapping[str, object] | None = None, takes_table: bool = True
    ) -> AbstractContextManager[None]:
        """What is built inside prints as one call of a function with this name, unless it is only a line or two."""
        call = Call(name, is_library=True, arguments=arguments or {}, takes_table=takes_table)
        return self.at(Origin(self.origin.span, self.origin.comments, (*self.origin.calls, call)))

    def remark(self, text: str) -> None:
        if self.origin.span is not None:
            self.remarks.append((self.origin.span, text))

    def mark(self) -> Mark:
        return Mark(len(self.scope.region.nodes), dict(self.scope.known), dict(self.scope.facts))

    def rewind(self, mark: Mark) -> None:
        """Forget the nodes that the current scope gained since `mark`."""
        for node in self.scope.region.nodes[mark.nodes :]:
            self._nodes.pop(self._keys.pop(node, None), None)
        del self.scope.region.nodes[mark.nodes :]
        self.scope.known, self.scope.facts = dict(mark.known), dict(mark.facts)

    def constant(self, data: Any, dtype: DType | None = None) -> Value:
        array = np.asarray(data, dtype)
        key = None
        if array.nbytes <= _SHARED_BYTES:
            key = (array.dtype, array.shape, tuple(array.flat) if array.dtype.hasobject else array.tobytes())
            if key in self._constants:
                return self._constants[key]
            array = array.copy()
        array = array.view()
        self.held += array.nbytes if all(array.strides) else 0
        array.flags.writeable = False
        value = Value(array.dtype, array.shape, const=array)
        if array.size and array.dtype.kind in "biuf":
            low, high = array.min().item(), array.max().item()
            value.interval = (low + 0, high + 0) if math.isfinite(low) and math.isfinite(high) else UNBOUNDED
        if key is not None:
            self._constants[key] = value
        return value

    def resolve(self, value: Value) -> Value:
        """The constant that `value` is known to be in this branch, or else `value`."""
        if not value.shape:
            for scope in self.scopes:
                if value in scope.known:
                    return scope.known[value]
        return value

    def interval(self, value: int | Value | Linear) -> Interval:
        return self._prover().interval(value)

    def upper(self, form: Linear) -> float:
        return self._prover().upper(form)

    def _prover(self) -> Prover:
        if (key := premises(self.scopes)) not in self._provers:
            self._provers[key] = Prover(self.scopes)
        return self._provers[key]

    def bind(self, primitive: Primitive, operands: Sequence[Value], attrs: Mapping[str, Any]) -> tuple[Value, ...]:
        operands = tuple(map(self.resolve, operands))
        key = (primitive, operands, *attrs.items())
        if (node := self._nodes.get(key)) and (not node.outputs or is_visible(node.output)) and not primitive.effect:
            return tuple(map(self.resolve, node.outputs))
        if (folded := self._folded(primitive, operands, attrs)) is not None:
            return (folded,)
        if (simpler := primitive.simplify(*operands, **attrs)) is not None:
            return (simpler,)
        types = primitive.infer(*operands, **attrs)
        node = self.add(Node(primitive, operands, dict(attrs)), types, self._home(primitive, operands, types))
        self._nodes[key], self._keys[node] = node, key
        return node.outputs

    def add(self, node: Node, types: Sequence[Type], scope: Scope | None = None) -> Node:
        scope = scope or self.scope
        node.origin = self.origin
        node.outputs = tuple(scope.new_value(dtype, shape) for dtype, shape in types)
        for output in node.outputs:
            output.node = node
        scope.region.nodes.append(node)
        self.made += 1
        if len(node.outputs) == 1 and not node.regions:
            self._bound(node, scope)
        return node

    def _folded(self, primitive: Primitive, operands: Sequence[Value], attrs: Mapping[str, Any]) -> Value | None:
        arrays = [operand.const for operand in operands if operand.const is not None]
        if len(arrays) < len(operands):
            return None
        if any(array.size > 1 or array.dtype == INT and abs(int(array.sum())) > _LONG for array in arrays):
            shapes = [shape for _, shape in primitive.infer(*operands, **attrs)]
            if any(math.prod(_known(shape)) > LARGEST_CONSTANT for shape in shapes):
                return None
        with np.errstate(all="ignore"):
            result = primitive.fold(*arrays, **attrs)
        if result is None:
            return None
        result = np.asarray(result, object if isinstance(result, bytes) else None)
        stored = math.prod(size for size, stride in zip(result.shape, result.strides) if stride)
        grows = stored > max(_LARGEST_FOLD, 4 * sum(array.size for array in arrays))
        if grows and self.folds_sparingly:
            return None
        folded = self.constant(result)
        note_fold(folded, primitive.name, operands, attrs)
        if len(operands) == 1 and result.ndim > 1 and result.size == arrays[0].size:  # still the user's table
            folded.name = folded.name or (operands[0].name if operands[0].name.isupper() else "")
        return folded

    folds_sparingly = False  # the evaluator needs every constant; later passes can leave large ones to run time

    def _home(self, primitive: Primitive, operands: Sequence[Value], types: Sequence[Type]) -> Scope:
        """Scalar arithmetic goes as far out as its operands allow, so sizes are shared between regions."""
        if primitive.effect or primitive.can_fail or any(v.shape for v in operands) or any(shape for _, shape in types):
            return self.scope
        depths = [v.scope.depth for v in operands if v.scope is not None]
        return self.scopes[max(depths + [scope.depth for scope in self.scopes if scope.keeps_scalars], default=0)]

    def _bound(self, node: Node, scope: Scope) -> None:
        scopes, self.scopes = self.scopes, self.scopes[: scope.depth + 1]  # inner facts do not hold out there
        try:
            found = node.primitive.interval(node)
        finally:
            self.scopes = scopes
        low, high = node.output.interval
        if found and low <= found[0] <= found[1] <= high:
            finite = math.isfinite(found[0]) and math.isfinite(found[1])
            node.output.interval = found if finite else UNBOUNDED


def is_visible(value: Size) -> bool:
    """Whether the region being built may use the value."""
    return not isinstance(value, Value) or value.scope is None or value.scope.is_open


def bind(primitive: Primitive, *operands: Value, **attrs: Any) -> Value:
    return current().bind(primitive, operands, attrs)[0]
