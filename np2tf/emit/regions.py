"""Branches, loops and calls."""

from __future__ import annotations

import re
from collections import ChainMap
from typing import TYPE_CHECKING

from np2tf.emit.code import Function, listed, packed, tupled
from np2tf.emit.module import OWN_NAME
from np2tf.emit.printing import Printer, indented
from np2tf.emit.shapes import is_exact
from np2tf.emit.text import docstring_lines
from np2tf.ir import ops
from np2tf.ir.core import BOOL, KEY, Node, Region, Size, Value
from np2tf.runtime import control

if TYPE_CHECKING:
    from np2tf.emit.writer import Writer


def write(writer: Writer, node: Node) -> None:
    {ops.SWITCH: _switch, ops.LOOP: _loop, ops.CALL: _call}[node.primitive](writer, node)


def _arm(writer: Writer, region: Region, hint: str) -> str:
    with writer.inside(hint) as function:
        writer.write(region)
        function.result.text = packed([writer.tensor(result) for result in region.results])
    return function.token


def _switch(writer: Writer, node: Node) -> None:
    selector = node.operands[0]
    if selector.dtype == BOOL:
        yes, no = _arm(writer, node.regions[1], "if_true"), _arm(writer, node.regions[0], "if_false")
        function = writer.helper(control._cond_on_sizes) if selector in writer.from_sizes else "tf.cond"
        writer.assign(node, f"{function}({writer.tensor(selector)}, {yes}, {no})")
    else:
        arms = [_arm(writer, region, f"case_{case}") for case, region in enumerate(node.regions)]
        writer.assign(node, f"tf.switch_case(tf.cast({writer.tensor(selector)}, tf.int32), {listed(arms)})")


def _loop_body(writer: Writer, node: Node) -> Function:
    body = node.regions[0]
    with writer.inside("step") as function:
        function.params = [writer.declare(body.params[0], "i"), *(writer.declare(p, "state") for p in body.params[1:])]
        for param in body.params:
            writer.measure(param)
        writer.write(body)
        results = body.results if ops.can_stop_early(node) else body.results[1:]
        function.result.text = tupled([writer.tensor(result) for result in results])
    return function


def _loop(writer: Writer, node: Node) -> None:
    (count, going, *firsts), params = node.operands, node.regions[0].params
    trips, *finals = node.outputs[: len(params)]
    stacks = node.outputs[len(params) :]
    is_endless = ops.can_stop_early(node) and ops.uniform_constant(count) == ops.ENDLESS
    for param, *aliases in zip(params[1:], finals, node.regions[0].results[1:], firsts):
        param.name = next((value.name for value in (param, *aliases) if value.name), "")
        aliases[0].name = aliases[0].name or param.name
    for param, first, final in zip(params[1:], firsts, finals):
        if is_exact(first, writer.exact) and param.shape == first.shape:  # `_loop` holds a carry to its first shape
            writer.exact.update([param, final])
    arguments = [_loop_body(writer, node).token, "None" if is_endless else writer.size(count)]
    if firsts:
        arguments.append(listed([writer.tensor(first) for first in firsts]))
    if stacks:
        arguments.append(f"stacks={listed([writer.dtype(stack.dtype) for stack in stacks])}")
    if ops.can_stop_early(node):
        arguments.append(f"going={writer.operand(going)}")
    resized = {
        position: [size if isinstance(size, int) else None for size in param.shape]
        for position, param in enumerate(params[1:])
        if any(isinstance(size, Value) and size in params for size in param.shape)
    }
    if resized:
        arguments.append(f"resized={resized}")
    arrays = [writer.symbols.variable(stack.name or "steps") for stack in stacks]
    targets = [writer.declare(trips, "trips"), *map(writer.declare, finals), *arrays]
    text = (
        f"{writer.helper(control._unrolled if node.attrs.get('unrolled') else control._loop)}({', '.join(arguments)})"
    )
    writer.add(targets, text if len(targets) > 1 else f"{text}[0]", node)
    for stack, array in zip(stacks, arrays):
        _stack(writer, stack, array.token, trips if ops.can_stop_early(node) else count)


def _stack(writer: Writer, stack: Value, array: str, trips: Size) -> None:
    ragged = [isinstance(size, Value) and size.size_of == (stack, axis) for axis, size in enumerate(stack.shape)]
    shape = ["None" if own else writer.size(size) for own, size in zip(ragged[1:], stack.shape[1:])]
    helper = writer.helper(control._padded_stack if any(ragged) else control._stack)
    writer.add([writer.declare(stack, "stacked")], f"{helper}({array}, {writer.size(trips)}, {listed(shape)})")
    writer.measure(stack)


def _call(writer: Writer, node: Node) -> None:
    """What the region captures becomes the parameters of a module-level function."""
    region, jit = node.regions[0], node.attrs["jit"]
    captured = region.captured()
    outer = writer.fused, writer.subscripts
    writer.fused, writer.subscripts = writer.fused or jit, {}
    with writer.inside(node.attrs["name"]) as function:
        writer.ranges = ChainMap()  # a constant must not become an argument
        _measure_again(writer, captured)
        writer.write(region)
        function.result.text = packed([writer.tensor(result) for result in region.results])
    writer.fused, writer.subscripts = outer
    # The data first and the key last, as a person would have them.
    rank = {writer.variables[value]: (value.dtype == KEY, -value.ndim) for value in captured}
    function.params, function.free = sorted(function.free, key=lambda v: (rank.get(v, (False, 1)), v.token)), []
    printer = Printer(writer.module, writer.symbols)
    body = [*docstring_lines(node.attrs["doc"]), *printer.body(function)]
    decorators = [writer.module.aliased("@tf.function(jit_compile=True, autograph=False)")] if jit else []
    lines = [*decorators, f"def {OWN_NAME}({printer.parameters(function)}):", *indented(body)]
    key = (node.attrs["name"], jit, writer.symbols.fingerprint(function))
    hint = re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", node.attrs["name"]).lower() + writer.suffix
    name = writer.module.define(writer.module.outlined, hint, "\n".join(lines), key)
    writer.assign(node, f"{name}({', '.join(param.token for param in function.params)})")


def _measure_again(writer: Writer, captured: list[Value]) -> None:
    """A size that an argument can tell needs no parameter, and is then a constant to XLA."""
    for owner in captured:
        for axis, size in enumerate(owner.shape):
            if isinstance(size, Value) and size in writer.variables and size not in writer.variables.maps[0]:
                writer.measure_axis(size, owner, axis, writer.variables[size].hint)
