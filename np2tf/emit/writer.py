"""Turns values into expressions, and nodes without regions into statements."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from np2tf.emit import constants, templates
from np2tf.emit.abbreviations import abbreviated
from np2tf.emit.bundles import find_bundles
from np2tf.emit.code import Expression, Function, Literal, Statement, Variable
from np2tf.emit.hints import Hints, size_hints, table_hint
from np2tf.emit.merging import FIRST_DRAW
from np2tf.emit.module import Module
from np2tf.emit.shapes import can_fail, constrained_operands
from np2tf.emit.subscripts import Subscript
from np2tf.emit.tidy import tidy
from np2tf.ir import ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import SINGLE, Constant, DType, Node, Region, Size, Value
from np2tf.ir.ops.noise import NOISE
from np2tf.ir.program import Program
from np2tf.runtime import arguments

_LARGEST_EMBEDDED = 1 << 19  # bytes of a table; each optimisation of a graph copies those that are in it


class Writer:
    """Writes one generated function, and all that it calls."""

    def __init__(self, module: Module, program: Program) -> None:
        self.module, self.program, self.hints = module, program, Hints(program.body)
        self._unrounded = program.unrounded or {}  # with these, float32 stands for the dtype of the arguments
        self.precision: Variable | None = None  # holds that dtype
        self.fused = False
        self.bundles = find_bundles(program.body)  # none inside a library call
        has_xla = any(node.attrs.get("jit") for node in program.body.walk())
        self.suffix = "_batch" if program.batched else "_fused" * has_xla  # of the names of the functions that it calls
        self.function, self.depth = Function(""), 0
        self.variables: ChainMap[Value, Variable] = ChainMap()
        self.ranges: ChainMap[Expression, Variable] = ChainMap()
        self.subscripts: dict[Variable, Subscript] = {}
        self._written: dict[Node, Function] = {}
        self._uses = _uses(program.body)
        self.exact: set[Value] = set()  # values whose static shape TensorFlow knows as well as the IR does
        self.from_sizes: set[Value] = set()  # values that depend on nothing but sizes

    def code(self, template: str, *parts: Expression, hint: str = "") -> Expression:
        return templates.expression(template, parts, self.module.aliases, hint)

    def call(self, function: str | Callable[..., object], *parts: Expression, **keywords: Expression) -> Expression:
        """Of a runtime helper, or of the function with this spelling."""
        return self.call_by_name(function, keywords, *parts)

    def call_by_name(
        self, function: str | Callable[..., object], keywords: Mapping[str, Expression], *parts: Expression
    ) -> Expression:
        """For keywords that the user chose."""
        name = function if isinstance(function, str) else self.module.helper(function)
        labels = [*[""] * len(parts), *(f"{keyword}=" for keyword in keywords)]
        holes = (label + templates.hole(position) for position, label in enumerate(labels))
        return self.code(f"{name}({', '.join(holes)})", *parts, *keywords.values())

    def tensor(self, value: Value) -> Expression:
        if value.const is None:
            return self.variables[value]
        array = self._unrounded.get(value, value.const)
        if array.dtype != value.dtype and not array.shape and constants.is_plain(array):
            return self.call("tf.constant", self.operand(value), self.dtype(value.dtype))
        text = self._constant(value)
        code = self.code(text)
        if text.startswith("tf.range"):
            if code not in self.ranges:
                self.ranges[code] = self.let([value.name or "positions", f"range_of_{array.size}"], code)
            code = self.ranges[code]
        return code if array.dtype == value.dtype else self.call("tf.cast", code, self.dtype(value.dtype))

    def _constant(self, value: Value) -> str:
        array = self._unrounded.get(value, value.const)
        assert array is not None

        def stored(table: Constant) -> str:
            is_large = table.nbytes > _LARGEST_EMBEDDED
            function = self.module.helper(arguments._captured) if is_large else "tf.constant"
            return f"{function}({self.module.table(table, value.name, table_hint(table), value.formula)})"

        return constants.tensor(array, stored)

    def operand(self, value: Value) -> Expression:
        array = self._unrounded.get(value, value.const)
        if array is None or array.dtype.hasobject or not constants.is_plain(array):
            return self.tensor(value)
        if not array.shape:
            return self.code(constants.number(array[()]))
        bare = constants.unwrapped(self._constant(value)) if array.dtype == value.dtype else None
        return self.code(bare) if bare else self.tensor(value)

    def size(self, size: Size) -> Expression:
        size = as_size(size)
        return self.tensor(size) if isinstance(size, Value) else Literal(str(size), "size")

    def dtype(self, dtype: DType) -> Expression:
        return self.precision if self.precision and dtype == SINGLE else self.code(constants.dtype_name(dtype))

    def add(self, targets: Sequence[Variable], value: Expression, node: Node | None = None) -> Statement:
        statement = Statement(list(targets), value, [node.origin] if node else [], bool(node and node.has_effect))
        self.function.statements.append(statement)
        return statement

    def let(self, hints: Sequence[str], value: Expression, kept: bool = False, effect: bool = False) -> Variable:
        variable = Variable(hints, kept)
        self.add([variable], value).effect = effect
        return variable

    def declare(self, value: Value, hints: Sequence[str] = ()) -> Variable:
        variable = self.variables[value] = Variable(hints or self.hints.of(value), self.hints.is_named(value))
        return variable

    def measure(self, value: Value) -> None:
        """Define the sizes that only this value can tell."""
        for axis, size in enumerate(value.shape):
            if isinstance(size, Value) and size.size_of == (value, axis):
                self.measure_axis(size, value, axis)

    def measure_axis(self, size: Value, owner: Value, axis: int, hints: Sequence[str] = ()) -> Variable:
        own = [size.name] if self.hints.is_named(size) else []
        variable = self.declare(size, [*own, *hints, *size_hints(self.variables[owner].hints, axis, owner.ndim)])
        self.from_sizes.add(size)
        self.add([variable], self.code(f"tf.shape(_0, tf.int64)[{axis}]", self.tensor(owner), hint="axis"))
        return variable

    def assign(self, node: Node, value: Expression) -> Statement:
        statement = self.add([self.declare(output) for output in node.outputs], value, node)
        statement.can_fail = can_fail(node)
        for output in node.outputs:
            self.measure(output)
        return statement

    @contextmanager
    def inside(self, hint: str, is_nested: bool = True) -> Iterator[Function]:
        """Write a function. The caller gives it its parameters and result."""
        outer = self.function, self.depth, self.variables, self.ranges, self.subscripts
        self.function, self.variables = Function(hint), self.variables.new_child()
        if is_nested:
            self.depth, self.ranges = self.depth + 1, self.ranges.new_child()
        else:  # a constant, or what a subscript was taken from, must not become an argument
            self.depth, self.ranges, self.subscripts = 1, ChainMap(), {}
        yield self.function
        tidy(self.function, self.depth)
        self.function, self.depth, self.variables, self.ranges, self.subscripts = outer

    def write_plain(self, node: Node) -> None:
        self._written[node] = self.function
        if subscript := self._subscript(node):
            variable = self.assign(node, self.code(str(subscript), *subscript.parts)).targets[0]
            self.subscripts[variable] = subscript
        else:
            speller = _Speller(self, node, [])
            template = abbreviated(speller, node, self._maker) or node.primitive.emit(speller, node)
            hint = FIRST_DRAW if node.primitive is ops.DRAW else "message" if node.primitive is ops.CHECK else ""
            value = self.code(template, *speller.parts, hint=hint)
            if isinstance(value, Variable) and len(node.outputs) == 1:
                self._alias(node.output, value)
            else:
                self.assign(node, value).is_check = node.primitive is ops.CHECK
        if all(operand.const is not None or operand in self.from_sizes for operand in node.operands):
            self.from_sizes.update(node.outputs)

    def _maker(self, value: Value) -> Node | None:
        """The node of this function that made the value, if a single node uses it or if it is only padding."""
        node = value.node
        is_local = node is not None and self._written.get(node) is self.function
        return node if node and is_local and (self._uses[value] == 1 or node.primitive is ops.PAD) else None

    def _subscript(self, node: Node) -> Subscript | None:
        if node.primitive is not ops.SLICE and node.primitive is not ops.TAKE:
            return None
        x, axis = node.operands[0], node.attrs["axis"]
        variable = self.variables.get(x)
        earlier = self.subscripts.get(variable) if variable and not variable.kept else None
        earlier = earlier if earlier and earlier.is_whole(axis) else None
        speller = _Speller(self, node, earlier.parts if earlier else [])
        entry = node.primitive.subscript(speller, node)
        if entry is None:
            return None
        return (earlier or Subscript.whole(speller.tensor(x), x.ndim, speller.parts)).narrowed(axis, entry)

    def _alias(self, value: Value, variable: Variable) -> None:
        self.variables[value] = variable
        if self.hints.is_named(value) and not variable.kept:
            variable.hints, variable.kept = self.hints.of(value), True
        self.measure(value)


def _uses(body: Region) -> Counter[Value]:
    """An outlined call's results are no use: they are its outputs too."""
    uses = Counter(body.results)
    for node in body.walk():
        uses.update(node.operands)
        uses.update(result for region in node.regions for result in region.results if result not in node.outputs)
    return uses


class _Speller:
    """The `Emitter` for one node. The text that it gives is a hole, which stands for one of `parts`."""

    def __init__(self, writer: Writer, node: Node, parts: list[Expression]) -> None:
        self.fused, self.under_xla, self.parts = writer.fused, writer.fused or writer.program.under_xla, parts
        self.may_be_under_xla = writer.program.may_be_under_xla and not self.under_xla
        self._writer, self._node, self._constrained = writer, node, constrained_operands(node)

    def _hole(self, part: Expression) -> str:
        self.parts.append(part)
        return templates.hole(len(self.parts) - 1)

    def tensor(self, value: Value) -> str:
        return self._hole(self._writer.tensor(value)) + "[:]" * (value in self._constrained)

    def operand(self, value: Value) -> str:
        return self.tensor(value) if value.const is None else self._hole(self._writer.operand(value))

    def size(self, size: Size) -> str:
        return self._hole(self._writer.size(size))

    def sizes(self, sizes: Sequence[Size]) -> str:
        return f"[{', '.join(map(self.size, sizes))}]"

    def dtype(self, dtype: DType) -> str:
        return self._hole(self._writer.dtype(dtype))

    def helper(self, function: Callable[..., object]) -> str:
        return self._writer.module.helper(function, listed=self._node.primitive in (ops.DRAW, NOISE))
