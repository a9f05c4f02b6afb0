"""Writes a region: its branches, loops and calls, and through the writer all else."""

from __future__ import annotations

from np2tf.emit.bundles import Bundle
from np2tf.emit.code import (
    Expression,
    Function,
    Invocation,
    Literal,
    Outlined,
    Variable,
    add_parameters,
    listed,
    packed,
    tupled,
    walk_function,
)
from np2tf.emit.notes import call_note
from np2tf.emit.shapes import can_fail, is_exact, keeps_static_shape
from np2tf.emit.text import snake_case
from np2tf.emit.writer import Writer
from np2tf.ir import ops
from np2tf.ir.core import BOOL, INT, KEY, Node, Region, Size, Value
from np2tf.ir.liveness import needs
from np2tf.runtime import control

_INDICES = ("i", "j", "k", "index")


def write(writer: Writer, region: Region) -> None:
    for node in region.nodes:
        if node.regions:
            {ops.SWITCH: _switch, ops.LOOP: _loop, ops.CALL: _call}[node.primitive](writer, node)
        else:
            writer.write_plain(node)
        if keeps_static_shape(node, writer.exact):
            writer.exact.update(node.outputs)


def _arm(writer: Writer, region: Region, hint: str) -> Function:
    with writer.inside(hint) as function:
        write(writer, region)
        function.result.value = packed([writer.tensor(result) for result in region.results])
    return function


def _switch(writer: Writer, node: Node) -> None:
    selector = node.operands[0]
    if selector.dtype == BOOL:
        yes, no = _arm(writer, node.regions[1], "if_true"), _arm(writer, node.regions[0], "if_false")
        # XLA would take these sizes for constants, and compile again for each sample's.
        may_be_known = selector in writer.from_sizes and (writer.program.batched or not writer.fused)
        function = writer.module.helper(control._cond_on_sizes) if may_be_known else "tf.cond"
        writer.assign(node, writer.call(function, writer.tensor(selector), yes, no))
    else:
        arms = listed([_arm(writer, region, f"case{case}") for case, region in enumerate(node.regions)])
        writer.assign(node, writer.code("tf.switch_case(tf.cast(_0, tf.int32), _1)", writer.tensor(selector), arms))


def _loop_body(writer: Writer, node: Node) -> Function:
    body = node.regions[0]
    index, *carries = body.params
    with writer.inside("step") as function:
        own = [index.name] if writer.hints.is_named(index) else []
        function.params = [writer.declare(index, [*own, *_INDICES]), *map(writer.declare, carries)]
        for param in body.params:
            writer.measure(param)
        write(writer, body)
        results = body.results if ops.can_stop_early(node) else body.results[1:]
        function.result.value = tupled([writer.tensor(result) for result in results])
    return function


def _loop(writer: Writer, node: Node) -> None:
    (count, going, *firsts), params = node.operands, node.regions[0].params
    trips, *finals = node.outputs[: len(params)]
    stacks = node.outputs[len(params) :]
    for param, first, final in zip(params[1:], firsts, finals):
        if is_exact(first, writer.exact) and param.shape == first.shape:  # `_loop` holds a carry to its first shape
            writer.exact.update([param, final])
    arguments = [_loop_body(writer, node), writer.code("None") if ops.is_endless(node) else writer.size(count)]
    keywords: dict[str, Expression] = {}
    if firsts:
        arguments.append(
            listed([writer.size(v) if v.dtype == INT and not v.shape else writer.tensor(v) for v in firsts])
        )
    if stacks:
        keywords["stacks"] = listed([writer.dtype(stack.dtype) for stack in stacks])
    if ops.can_stop_early(node):
        keywords["going"] = writer.operand(going)
    resized = {
        position: [size if isinstance(size, int) else None for size in param.shape]
        for position, param in enumerate(params[1:])
        if any(isinstance(size, Value) and size in params for size in param.shape)
    }
    if resized:
        keywords["resized"] = writer.code(str(resized))
    arrays = [Variable([f"{hint}_steps" for hint in writer.hints.of(stack)]) for stack in stacks]
    targets = [writer.declare(trips, ["trips", "trips_made"]), *map(writer.declare, finals), *arrays]
    call = writer.call(control._unrolled if node.attrs.get("unrolled") else control._loop, *arguments, **keywords)
    writer.add(targets, call if len(targets) > 1 else writer.code("_0[0]", call), node)
    for stack, array in zip(stacks, arrays):
        _stack(writer, stack, array, trips if ops.can_stop_early(node) else count)


def _stack(writer: Writer, stack: Value, array: Variable, trips: Size) -> None:
    ragged = [isinstance(size, Value) and size.size_of == (stack, axis) for axis, size in enumerate(stack.shape)]
    shape = [writer.code("None") if own else writer.size(size) for own, size in zip(ragged[1:], stack.shape[1:])]
    helper = control._padded_stack if any(ragged) else control._stack
    writer.add([writer.declare(stack)], writer.call(helper, array, writer.size(trips), listed(shape)))
    writer.measure(stack)


def _call(writer: Writer, node: Node) -> None:
    """What the region captures becomes the parameters of a top-level function."""
    region, jit, is_library = node.regions[0], node.attrs["jit"], node.attrs.get("is_library", False)
    captured, bundles, was_fused = region.captured(), writer.bundles, writer.fused
    outputs = list(dict.fromkeys(bundles.get(output, output) for output in node.outputs))
    results = dict(zip(node.outputs, region.results))

    def returned(output: Value | Bundle) -> Expression:
        if isinstance(output, Value):
            return writer.tensor(results[output])
        if output.maker is not node:
            return output.variable
        return tupled([writer.tensor(results[aliases[0]]) for aliases in output.members])

    writer.fused, writer.bundles = was_fused or jit, {} if is_library else bundles
    with writer.inside(snake_case(node.attrs["name"]), is_nested=False) as function:
        for bundle in dict.fromkeys(bundles[value] for value in needs(node) if value in bundles) if is_library else ():
            if bundle.maker is not node:
                _unpack(writer, bundle)
        _measure_again(writer, [value for value in captured if value in writer.variables])
        write(writer, region)
        function.result.value = packed(list(map(returned, outputs)))
    writer.fused, writer.bundles = was_fused, bundles
    # The data first and the key last, as a person would have them.
    rank = {writer.variables.get(value): (value.dtype == KEY, -value.ndim) for value in captured}
    function.params, function.free = sorted(function.free, key=lambda v: rank.get(v, (False, 1))), []
    arguments: list[Expression] = list(function.params)
    tables = _take_tables(function, writer.module.users_tables) if is_library and not jit else []
    arguments[:0] = tables
    targets = [writer.declare(each) if isinstance(each, Value) else _declare_bundle(each) for each in outputs]
    may_be_graph = was_fused and not tables and all(x.is_static for inner in region.walk() for x in inner.outputs)
    callee = Outlined(function, node.attrs["doc"], is_library, jit, writer.suffix, targets, may_be_graph)
    note = call_note(node) if is_library and not writer.suffix else ""
    statement = writer.add(targets, Invocation(callee, arguments, note=note), node)
    statement.can_fail = can_fail(node)
    if is_library:  # the user's comments stay in the user's code
        statement.origins[:0] = dict.fromkeys(inner.origin for inner in region.walk() if inner.origin.comments)
    for output in node.outputs:
        writer.measure(output)


def _declare_bundle(bundle: Bundle) -> Variable:
    name = snake_case(bundle.maker.attrs.get("function") or "fused")
    bundle.variable = Variable([f"{name}_{word}" for word in ("parts", "rest", "state", "extras")])
    return bundle.variable


def _unpack(writer: Writer, bundle: Bundle) -> None:
    members = [writer.declare(aliases[0]) for aliases in bundle.members]
    writer.variables.update({alias: member for aliases, member in zip(bundle.members, members) for alias in aliases})
    writer.add(members, bundle.variable)


def _take_tables(function: Function, names: set[str]) -> list[Literal]:
    """Make the user's tables the first parameters of a library call, which may end up in a shared module."""
    tables = [part for part in walk_function(function) if isinstance(part, Literal) and part.text in names]
    params = {table.text: Variable([table.text.lower(), "table"], kept=True) for table in tables}
    others, function.params = function.params, []
    if params:
        add_parameters(function, list(params.values()), lambda literal: params.get(literal.text, literal))
    function.params += others
    return [Literal(name, "table") for name in params]


def _measure_again(writer: Writer, captured: list[Value]) -> None:
    """A size that an argument can tell needs no parameter, and is then a constant to XLA.

    Nor does the arithmetic that a batch does on such sizes.
    """
    measured: set[Value] = set()
    for owner in captured:
        for axis, size in enumerate(owner.shape):
            if isinstance(size, Value) and size in writer.variables and size not in writer.variables.maps[0]:
                writer.measure_axis(size, owner, axis, writer.variables[size].hints)
                measured.add(size)

    def follows(value: Value) -> bool:
        node = value.node
        is_arithmetic = node is not None and isinstance(node.primitive, ops.Elementwise) and not value.shape
        return (
            value.const is not None
            or value in measured
            or bool(node and is_arithmetic and all(map(follows, node.operands)))
        )

    def compute(value: Value) -> None:
        if value.node and value not in measured and value.const is None:
            for operand in value.node.operands:
                compute(operand)
            writer.write_plain(value.node)
            measured.add(value)

    for value in captured if writer.program.batched else ():
        if value.dtype == INT and not value.name and follows(value):
            compute(value)
