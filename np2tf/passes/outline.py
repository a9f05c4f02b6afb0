"""Turns the nodes that one call of a user's helper made back into a function."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from np2tf.ir import ops
from np2tf.ir.core import Call, Node, Origin, Region, Value
from np2tf.ir.liveness import needs
from np2tf.ir.program import Program

_FEWEST_NODES = 5  # a shorter helper reads better inline
_MOST_ARGUMENTS = 8
_MOST_RESULTS = 4


def outline(program: Program) -> None:
    """Edit the program in place, as the last step before emission: a call's outputs are its region's own results."""
    _outline_region(program.body, ())


def _outline_region(region: Region, entered: tuple[Call, ...]) -> None:
    last_use = {value: position for position, node in enumerate(region.nodes) for value in needs(node)}
    last_use.update(dict.fromkeys(region.results, len(region.nodes)))
    region.nodes = _outlined(region.nodes, 0, entered, last_use)


def _outlined(nodes: Sequence[Node], start: int, entered: tuple[Call, ...], last_use: dict[Value, int]) -> list[Node]:
    """`nodes` begin at position `start` of their region, and are inside the calls in `entered`."""

    def next_call(node: Node) -> tuple[Call, ...]:
        calls = node.origin.calls
        return calls[len(entered) : len(entered) + 1] if calls[: len(entered)] == entered else ()

    result: list[Node] = []
    for calls, group in itertools.groupby(nodes, next_call):
        run = list(group)
        if calls:
            exported = _exported(run, start + len(run), last_use)
            body = Region([], _outlined(run, start, entered + calls, last_use), exported)
            attrs = {"name": calls[0].name, "doc": calls[0].doc, "jit": False}
            call = Node(ops.CALL, (), attrs, (body,), tuple(exported), Origin(calls=entered))
            result += [call] if _is_worthwhile(call) else body.nodes
        else:
            for node in run:
                for inner in node.regions if not node.attrs.get("jit") else ():
                    _outline_region(inner, node.origin.calls)
            result += run
        start += len(run)
    return result


def _exported(run: Sequence[Node], end: int, last_use: dict[Value, int]) -> list[Value]:
    exported = []
    for output in (output for node in run for output in node.outputs):
        sizes = [s for axis, s in enumerate(output.shape) if isinstance(s, Value) and s.size_of == (output, axis)]
        if last_use.get(output, -1) >= end:
            exported.append(output)  # its own sizes come with it
        else:
            exported += [size for size in sizes if last_use.get(size, -1) >= end]
    return exported


def _is_worthwhile(call: Node) -> bool:
    body = call.regions[0]
    only_forwards = len(body.nodes) == 1 and body.nodes[0].primitive is ops.CALL
    is_long = len(list(itertools.islice(body.walk(), _FEWEST_NODES))) == _FEWEST_NODES
    arguments = [value for value in body.captured() if value.size_of is None]
    is_named = call.attrs["name"].isidentifier()  # a lambda was written inline to begin with
    fits = len(arguments) <= _MOST_ARGUMENTS and len(call.outputs) <= _MOST_RESULTS
    return is_named and is_long and fits and not only_forwards
