"""Narrows what fused functions return. Bookkeeping that their other values can tell is done where it is used."""

from __future__ import annotations

from collections import Counter
from itertools import chain

from np2tf.ir import ops
from np2tf.ir.core import BOOL, Node, Region, Value
from np2tf.ir.liveness import needs, owners
from np2tf.ir.program import Program


def narrow_interfaces(program: Program) -> Program:
    """Edits the program, which must be a copy."""
    _narrow(program.body, program.batched)
    return program


def _narrow(region: Region, is_batch: bool) -> None:
    loose: set[Node] = set()
    nodes: list[Node] = []
    for node in region.nodes:
        if node.attrs.get("jit"):
            moved = _move_out(node, is_batch)
            loose.update(moved)
            nodes += [node, *moved] if node.regions[0].nodes else moved
            continue
        for inner in node.regions:
            _narrow(inner, is_batch)
        node.changed()
        nodes.append(node)
    region.nodes = _at_first_use(nodes, loose, region.results) if loose else nodes


def _is_bookkeeping(node: Node, is_batch: bool, own: set[Value]) -> bool:
    """It costs next to nothing, and gives the same with XLA as without. `own` is what the function computes."""
    if node.primitive is ops.SLICE:  # TensorFlow takes the first rows of an argument without a copy
        x, start, _ = node.operands
        return x not in own and (node.attrs["axis"], node.attrs["step"], start.interval) == (0, 1, (0, 0))
    if node.primitive is ops.RESHAPE:
        return node.output.ndim > node.operands[0].ndim
    if _is_flag(node):
        return True
    values = (*node.operands, *node.outputs)
    is_small = all(value.dtype.kind in "bi" and value.ndim <= is_batch for value in values)
    return isinstance(node.primitive, ops.Elementwise) and is_small and node.primitive.cost <= 1


def _is_flag(node: Node) -> bool:
    """One of the flags that a loop carries for its checks."""
    is_element = node.primitive is ops.TAKE and node.operands[0].ndim == 1 and node.operands[1].const is not None
    return is_element and node.output.dtype == BOOL and not node.output.shape


def _return_flags_together(call: Node) -> None:
    body = call.regions[0]
    flags = (node for node in body.nodes if _is_flag(node) and node.output in body.results)
    for vector, count in Counter(node.operands[0] for node in flags).items():
        if count > 1 and vector.node in body.nodes and vector not in body.results:
            output = Value(vector.dtype, vector.shape, call.output.scope)
            output.node, call.outputs = call, (*call.outputs, output)
            body.results.append(vector)


def _derivable(body: Region, is_batch: bool) -> set[Value]:
    """What bookkeeping makes of the function's arguments and results. In a batch, whole chains of scalars count."""
    own = {output for node in body.nodes for output in node.outputs}
    results, found = set(body.results), set[Value]()
    for node in body.nodes:
        if _is_bookkeeping(node, is_batch, own):
            inner = (value for value in node.operands if owners([value]) & own)
            is_chained = is_batch and not node.output.shape
            if all(value in results or (is_chained and value in found) for value in inner):
                found.add(node.output)
    return found


def _move_out(call: Node, is_batch: bool) -> list[Node]:
    """The nodes that leave the function, in order, as they are outside it."""
    body = call.regions[0]
    if len(set(body.results)) < len(body.results):
        return []
    _return_flags_together(call)
    outside, derivable = dict(zip(body.results, call.outputs)), _derivable(body, is_batch)
    uses = Counter(chain.from_iterable(map(needs, body.nodes)))  # by the nodes that stay
    wanted, leaving = set(outside), list[Node]()
    for node in reversed(body.nodes):
        value = node.output if node.outputs else None
        if value in derivable and value in wanted and not (uses[value] and value in outside):
            leaving.insert(0, node)
            wanted.update(node.operands)
            uses.subtract(() if uses[value] else node.operands)
    moved = []
    for node in leaving:
        output = outside.setdefault(node.output, Value(node.output.dtype, (), call.output.scope))
        output.interval, output.name = node.output.interval, node.output.name
        operands = tuple(outside.get(operand, operand) for operand in node.operands)
        output.node = Node(node.primitive, operands, node.attrs, (), (output,), node.origin)
        moved.append(output.node)
    gone = {node.output for node in leaving}
    body.nodes = [node for node in body.nodes if node not in leaving or uses[node.output]]
    body.results = [result for result in body.results if result not in gone]
    call.outputs = tuple(outside[result] for result in body.results)
    call.changed()
    return moved


def _at_first_use(nodes: list[Node], loose: set[Node], results: list[Value]) -> list[Node]:
    """Each loose node goes just before its first user, or into it if that is a fused function and the only one."""
    later: list[Node] = []
    users: dict[Value, set[Node]] = {}
    for node in reversed(nodes):
        found = users.get(node.output, set()) if node in loose else set()
        place = next((k for k, other in enumerate(later) if other in found), len(later) if node in loose else 0)
        holder = node
        if len(found) == 1 and later[place].attrs.get("jit") and node.output not in results:
            holder = later[place]
            inside = holder.regions[0].nodes
            inside.insert(next((k for k, user in enumerate(inside) if node.output in needs(user)), len(inside)), node)
            holder.changed()
        else:
            later.insert(place, node)
        for value in needs(node):
            users.setdefault(value, set()).add(holder)
    return later
