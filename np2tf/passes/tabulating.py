"""Chooses between arithmetic on bytes and a table of their 256 values. A look-up costs about ten additions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from np2tf.ir import cost, ops
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import FLOAT, INT, Node, Value
from np2tf.ir.cost import elements, unit_cost
from np2tf.ir.operations.packing import BYTE, WORD
from np2tf.ir.program import Program
from np2tf.passes.simplify import rebuilt

_LEVELS = 256


def inline_tables(program: Program) -> Program:
    """A table that is cheap arithmetic on its positions becomes that arithmetic, which vectorises."""
    if not any(map(_is_cheap_table, program.body.walk())):
        return program
    return rebuilt(program, _TableInliner)


def tabulate(program: Program) -> Program:
    """A costly function of one array of bytes is computed for each value that a byte can have, and looked up."""
    if not any(_is_costly(node) and _bytes_behind(node.output, {}) is not None for node in program.body.walk()):
        return program
    return rebuilt(program, _Tabulator)


def _is_costly(node: Node) -> bool:
    is_elementwise = isinstance(node.primitive, ops.Elementwise)
    if not is_elementwise or elements(node.output) < 4 * _LEVELS:
        return False
    is_image = node.output.dtype == BYTE and elements(node.output) >= cost.LARGE_SAMPLE
    return unit_cost(node) >= cost.WORTH_A_TABLE or (is_image and _work_on_input(node) >= cost.DEARER_THAN_A_TABLE)


def _work_on_input(last: Node) -> float:
    """Of the steps that lead here straight from an argument. Other images may be packed, where a table is slow."""
    steps, pending = {last}, [last]
    while pending:
        found = {x.node for x in pending.pop().operands if x.shape and x.node} - steps
        if not all(isinstance(node.primitive, ops.Elementwise) for node in found):
            return 0
        steps |= found
        pending += found
    return _work(steps)


def _work(steps: Collection[Node]) -> float:
    """A vector holds half as many float64."""
    wide = [step for step in steps if any(x.dtype == FLOAT for x in (*step.operands, step.output))]
    return sum(map(unit_cost, [*steps, *wide]))


def _bytes_behind(value: Value, found: dict[Value, Value | None]) -> Value | None:
    """The one array of bytes that the value is computed from, element by element, with scalars besides."""
    if value not in found:
        node = value.node
        arrays = [x for x in node.operands if x.shape] if node and isinstance(node.primitive, ops.Elementwise) else []
        sources = {_bytes_behind(array, found) for array in arrays}
        source = sources.pop() if len(sources) == 1 else None
        found[value] = value if source is None and value.dtype == BYTE and value.const is None else source
    return found[value]


class _Tabulator(Cloner):
    """Every step from the first costly one on is looked up. Only the last lookups are used, and stay."""

    def __init__(self) -> None:
        super().__init__()
        self._sources: dict[Value, Value | None] = {}
        self._looked_up: set[Value] = set()

    def convert(self, node: Node) -> Sequence[Value]:
        follows = isinstance(node.primitive, ops.Elementwise) and not self._looked_up.isdisjoint(node.operands)
        source = _bytes_behind(node.output, self._sources) if follows or _is_costly(node) else None
        if source is None or source is node.output:
            return super().convert(node)
        self._looked_up.add(node.output)
        table = self._table(node.output, {source: ops.as_value(np.arange(_LEVELS), BYTE)})
        return [ops.take(table, ops.cast(self.get(source), INT))]

    def _table(self, value: Value, tables: dict[Value, Value]) -> Value:
        if value not in tables and value.node is not None:
            operands: Iterable[Value] = (
                self._table(x, tables) if x.shape else self.get(x) for x in value.node.operands
            )
            (tables[value],) = self.builder.bind(value.node.primitive, list(operands), value.node.attrs)
        return tables[value]


def _is_positions(value: Value) -> bool:
    """Whether it counts up by one from a whole number, as levels do that are centred on 128."""
    if value.const is None or value.shape != (_LEVELS,) or value.dtype.kind not in "iuf":
        return False
    first = float(value.const[0])
    return abs(first) <= _LEVELS and np.array_equal(value.const, int(first) + np.arange(_LEVELS))


def _steps(table: Value) -> set[Node] | None:
    """The nodes that compute a vector from its own positions and from scalars, element by element."""
    if not table.shape or _is_positions(table):
        return set()
    if table.node is None or not isinstance(table.node.primitive, ops.Elementwise):
        return None
    found = list(map(_steps, table.node.operands))
    return None if None in found else {table.node}.union(*filter(None, found))


def _is_cheap_table(node: Node) -> bool:
    if (
        node.primitive is not ops.TAKE
        or node.operands[0].shape != (_LEVELS,)
        or elements(node.output) < cost.LARGE_ARRAY
    ):
        return False
    steps = _steps(node.operands[0])
    if not steps or any(unit_cost(step) >= cost.WORTH_A_TABLE for step in steps):
        return False
    return _work(steps) <= cost.CHEAPER_THAN_A_TABLE


class _TableInliner(Cloner):
    def convert(self, node: Node) -> Sequence[Value]:
        if not _is_cheap_table(node):
            return super().convert(node)
        return [self._at(node.operands[0], self.get(node.operands[1]))]

    def _at(self, table: Value, index: Value) -> Value:
        if not table.shape:
            return self.get(table)
        if table.node is None:
            first = int(np.asarray(table.const)[0])
            return ops.cast(ops.cast(index, WORD) + first if first else index, table.dtype)
        operands = [self._at(operand, index) for operand in table.node.operands]
        return self.builder.bind(table.node.primitive, operands, table.node.attrs)[0]
