"""Turns the nodes of a region into statements."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from np2tf.emit import constants, regions
from np2tf.emit.code import TOKEN, Function, Statement, Symbols, Variable, listed
from np2tf.emit.hints import name_hint, size_hint, table_hint
from np2tf.emit.module import Module
from np2tf.emit.shapes import constrained_operands, keeps_static_shape
from np2tf.emit.subscripts import Subscript, subscript_of
from np2tf.emit.tidy import tidy
from np2tf.ir import ops
from np2tf.ir.builder import as_size
from np2tf.ir.core import SINGLE, Constant, DType, Node, Region, Size, Value


class Writer:
    """The `Emitter` for one generated function, and for all that it calls."""

    def __init__(self, module: Module, unrounded: Mapping[Value, Constant] | None = None) -> None:
        """With `unrounded`, float32 stands for the dtype of the arguments, and these are its constants' values."""
        self._unrounded = unrounded or {}
        self.precision: Variable | None = None  # holds that dtype
        self.module, self.symbols = module, Symbols()
        self.fused = False
        self.suffix = ""  # of the names of outlined functions
        self.function = self.symbols.function("")
        self.variables: ChainMap[Value, Variable] = ChainMap()
        self.ranges: ChainMap[str, Variable] = ChainMap()  # by their text
        self.subscripts: dict[Variable, Subscript] = {}
        self.exact: set[Value] = set()  # values whose static shape TensorFlow knows as well as the IR does
        self.from_sizes: set[Value] = set()  # values that depend on nothing but sizes

    def tensor(self, value: Value) -> str:
        if value.const is None:
            return self.variables[value].token
        array = self._unrounded.get(value, value.const)
        if array.dtype != value.dtype and not array.shape and constants.is_plain(array):
            return f"tf.constant({self.operand(value)}, {self.dtype(value.dtype)})"
        text = constants.tensor(array, lambda table: self.module.table(table, value.name or table_hint(table)))
        if text.startswith("tf.range"):
            if text not in self.ranges:
                self.ranges[text] = self.let(value.name or "positions", text)
            text = self.ranges[text].token
        return text if array.dtype == value.dtype else f"tf.cast({text}, {self.dtype(value.dtype)})"

    def operand(self, value: Value) -> str:
        array = self._unrounded.get(value, value.const)
        if array is None or array.dtype.hasobject or not constants.is_plain(array):
            return self.tensor(value)
        if array.shape:
            return constants.unwrapped(self.tensor(value))
        text = constants.number(array[()])
        return f"({text})" if text.startswith("-") else text

    def size(self, size: Size) -> str:
        size = as_size(size)
        return self.tensor(size) if isinstance(size, Value) else f"({size})" if size < 0 else str(size)

    def sizes(self, sizes: Sequence[Size]) -> str:
        return listed([self.size(size) for size in sizes])

    def dtype(self, dtype: DType) -> str:
        return self.precision.token if self.precision and dtype == SINGLE else constants.dtype_name(dtype)

    def helper(self, function: Callable[..., Any]) -> str:
        return self.module.helper(function)

    def add(self, targets: Sequence[Variable], text: str, node: Node | None = None, effect: bool = False) -> Statement:
        statement = Statement(
            list(targets),
            text,
            [node.origin] if node and node.origin.comments else [],
            effect or bool(node and node.has_effect),
        )
        self.function.statements.append(statement)
        return statement

    def let(self, hint: str, text: str, kept: bool = False, effect: bool = False) -> Variable:
        variable = self.symbols.variable(hint, kept)
        self.add([variable], text, effect=effect)
        return variable

    def declare(self, value: Value, hint: str = "") -> Variable:
        variable = self.symbols.variable(value.name or hint or name_hint(value, self._hint_of), bool(value.name))
        self.variables[value] = variable
        return variable

    def _hint_of(self, value: Value) -> str:
        return self.variables[value].hint if value in self.variables else value.name

    def measure(self, value: Value) -> None:
        """Define the sizes that only this value can tell."""
        for axis, size in enumerate(value.shape):
            if isinstance(size, Value) and size.size_of == (value, axis):
                self.measure_axis(size, value, axis)

    def measure_axis(self, size: Value, owner: Value, axis: int, hint: str = "") -> Variable:
        variable = self.declare(size, hint or size_hint(self._hint_of(owner), axis, owner.ndim))
        self.from_sizes.add(size)
        self.add([variable], f"tf.shape({self.tensor(owner)}, tf.int64)[{axis}]")
        return variable

    def assign(self, node: Node, text: str) -> Statement:
        statement = self.add([self.declare(output) for output in node.outputs], text, node)
        for output in node.outputs:
            self.measure(output)
        return statement

    @contextmanager
    def inside(self, hint: str) -> Iterator[Function]:
        """Write a function. The caller gives it its parameters and result."""
        outer = self.function, self.variables, self.ranges
        self.function = self.symbols.function(hint)
        self.variables, self.ranges = self.variables.new_child(), self.ranges.new_child()
        yield self.function
        tidy(self.function, self.symbols)
        self.function, self.variables, self.ranges = outer

    def write(self, region: Region) -> None:
        for node in region.nodes:
            if node.regions:
                regions.write(self, node)
            else:
                self._write_plain(node)
                if all(operand.const is not None or operand in self.from_sizes for operand in node.operands):
                    self.from_sizes.update(node.outputs)
            if keeps_static_shape(node, self.exact):
                self.exact.update(node.outputs)

    def _write_plain(self, node: Node) -> None:
        subscript = subscript_of(self, node)
        text = str(subscript) if subscript else node.primitive.emit(self, node)
        for source in map(self.tensor, constrained_operands(node)):
            text = text.replace(source, f"{source}[:]")
        if TOKEN.fullmatch(text) and len(node.outputs) == 1:
            self._alias(node.output, text)
            return
        statement = self.assign(node, text)
        statement.is_check = node.primitive is ops.CHECK
        statement.can_fail = _can_fail(node)
        if subscript:
            self.subscripts[statement.targets[0]] = subscript

    def _alias(self, value: Value, token: str) -> None:
        (variable,) = self.symbols.read(token)
        self.variables[value] = variable
        if value.name and not variable.kept:
            variable.hint, variable.kept = value.name, True
        self.measure(value)


def _can_fail(node: Node) -> bool:
    """Whether TensorFlow's own error could get in before that of a check."""
    if node.primitive in (ops.RESHAPE, ops.BROADCAST, ops.WITH_SHAPE, ops.PAD, ops.IOTA, ops.CONCAT, ops.STACK):
        return not all(value.is_static for value in (*node.operands, *node.outputs))
    return node.primitive.can_fail and node.primitive not in (ops.SLICE, ops.CHECK)
