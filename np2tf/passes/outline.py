"""Turns the nodes that one call made back into a function: a helper of the user's, or a library's function."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from np2tf.ir import ops
from np2tf.ir.core import Call, Node, Origin, Region, Value
from np2tf.ir.liveness import needs
from np2tf.ir.program import Program
from np2tf.passes.clustering import clusters

# A shorter call reads better inline. These count operations: for the user's helper, a library call, and one in that.
_FEWEST_OWN, _FEWEST_LIBRARY, _FEWEST_NESTED = 3, 5, 16
_MOST_FORWARDED = 2  # operations and library calls
_LINE = 3  # operations that a check, a kernel or a branch is as long as
_LONGEST_LIST = 4  # elements; a larger constant is spelled as a call
_STORED_TABLE, _LARGE_TABLE = 128, 1024  # elements
_MOST_ARGUMENTS, _MOST_RESULTS = 8, 6  # of the user's helper; what passes between library calls is bundled

_Path = tuple[Call, ...]


def outline(program: Program) -> Program:
    """The last pass, since a call's outputs are its region's own results, which no cloner expects."""
    return replace(program, body=_Outliner(program).region(program.body, ()))


class _Outliner:
    def __init__(self, program: Program) -> None:
        self._name = program.name.removesuffix("_batch")
        chains = {node.origin.calls for node in program.body.walk()}
        # A library call that calls the user's code back is no unit: the user's logic must stay in sight.
        self._hosts = {call for chain in chains for k, own in enumerate(chain) if _is_own(own) for call in chain[:k]}
        self._paths: dict[Node, _Path] = {}
        self._find_paths(program.body)
        self._sizes = Counter(itertools.chain.from_iterable(self._paths.values()))  # of each call, in nodes
        self._is_derived = program.batched or any(node.attrs.get("jit") for node in self._paths)

    def _find_paths(self, region: Region) -> None:
        """For each node, the calls that it may be outlined into."""
        for node in region.nodes:
            path = tuple(
                call
                for call in node.origin.calls
                if (call not in self._hosts if call.is_library else call.name.isidentifier())  # a lambda stays inline
            )
            for inner in node.regions:
                self._find_paths(inner)
            inside = [inner for region in node.regions for inner in region.walk() if inner.origin.span]
            if node.attrs.get("jit") and inside:
                path = _common_prefix(self._paths[inner] for inner in inside)
            if not all(any(call.is_library for call in self._paths[inner]) for inner in inside):
                path = tuple(filter(_is_own, path))
            self._paths[node] = path
        for node in region.nodes:
            for flat in filter(None, map(self._flattening, node.operands)):  # calls that share it then stay alike
                self._paths[flat] = _common_prefix([self._paths[flat], self._paths[node]])

    def _flattening(self, value: Value) -> Node | None:
        """The node that made this flat view of a call's argument."""
        node = value.made_by(ops.RESHAPE) if value.ndim == 1 else None
        if node is None or node not in self._paths:
            return None
        source = node.operands[0].node
        return node if source is None or self._paths.get(source) != self._paths[node] else None

    def region(self, region: Region, entered: _Path) -> Region:
        uses = Counter(itertools.chain(region.results, *map(needs, region.nodes)))
        return Region(region.params, self._outlined(region.nodes, entered, uses), region.results)

    def _outlined(self, nodes: Sequence[Node], entered: _Path, uses: Counter[Value]) -> list[Node]:
        """`nodes` are inside the calls in `entered`, and `uses` counts over their whole region."""

        def next_call(node: Node) -> Call | None:
            path = self._paths[node]
            return path[len(entered)] if len(path) > len(entered) and path[: len(entered)] == entered else None

        result: list[Node] = []
        for block in clusters(nodes, next_call):
            if block.call is None:
                result += (self._with_regions(node, entered) for node in block.nodes)
                continue
            body = self._outlined(block.nodes, (*entered, block.call), uses)
            origin = block.nodes[0].origin if block.call.is_library else block.call.caller or Origin()
            call = _call(block.call, body, _exported(block.nodes, uses), replace(origin, calls=entered))
            if len(body) == 1 and body[0].attrs.get("jit"):
                body[0].attrs.update(call.attrs, jit=True)
                result += body
            elif not self._is_scrap(block.call, block.nodes, body) and _is_worthwhile(
                call, block.call, is_nested=any(outer.is_library for outer in entered)
            ):
                result.append(call)
            else:
                result += _under(call.origin, body)
        return result

    def _is_scrap(self, call: Call, nodes: list[Node], body: list[Node]) -> bool:
        """Whether this is too little of one of the user's helpers to go by its name.

        Only the function for one sample must show each helper. In the others, a line or two is not worth a `def`.
        """
        if call.is_library:
            return False
        size = sum(1 for _ in Region(nodes=nodes).walk())
        return 2 * size < self._sizes[call] or (self._is_derived and len(body) <= _MOST_FORWARDED)

    def _with_regions(self, node: Node, entered: _Path) -> Node:
        if not node.regions:
            return node
        attrs = dict(node.attrs)
        if attrs.get("jit"):
            name = _name(entered[-1]) if entered else self._name
            attrs |= {
                "name": f"{name.removesuffix('_fused')}_xla",
                "is_library": any(call.is_library for call in entered),
            }
        path = max(entered, self._paths[node], key=len)
        if all(map(_is_own, path)):  # library calls that moved into a helper's branch are still calls there
            for inner in (inner for region in node.regions for inner in region.walk()):
                if self._paths[inner][: len(path)] != path:
                    self._paths[inner] = (*path, *itertools.dropwhile(_is_own, self._paths[inner]))
        return replace(node, attrs=attrs, regions=tuple(self.region(inner, path) for inner in node.regions))


def _is_own(call: Call) -> bool:
    return not call.is_library


def _common_prefix(paths: Iterable[_Path]) -> _Path:
    return tuple(calls[0] for calls in itertools.takewhile(lambda calls: len(set(calls)) == 1, zip(*set(paths))))


def _name(call: Call) -> str:
    """`scipy.ndimage.rotate` is `scipy_rotate`."""
    library, *others = call.name.split(".")
    return "_".join([library, *others[-1:]])


def _call(call: Call, nodes: list[Node], results: list[Value], origin: Origin) -> Node:
    doc = call.doc if _is_own(call) else f"Stands for `{call.name}`." if "." in call.name else ""
    attrs: dict[str, object] = {"name": _name(call), "doc": doc, "jit": False, "is_library": call.is_library}
    attrs |= {"function": call.name.rpartition(".")[2], "arguments": call.arguments}
    return Node(ops.CALL, (), attrs, (Region([], nodes, results),), tuple(results), origin)


def _under(origin: Origin, nodes: list[Node]) -> list[Node]:
    """A call that stays inline keeps the comments of the statement that made it."""
    if not origin.comments or nodes[0].origin.comments == origin.comments:
        return nodes
    first = replace(nodes[0].origin, span=origin.span, comments=(*origin.comments, *nodes[0].origin.comments))
    return [replace(nodes[0], origin=first), *nodes[1:]]


def _exported(run: Sequence[Node], uses: Counter[Value]) -> list[Value]:
    inside = Counter(itertools.chain.from_iterable(map(needs, run)))

    def is_used_outside(output: Value) -> bool:
        sizes = [s for axis, s in enumerate(output.shape) if isinstance(s, Value) and s.size_of == (output, axis)]
        return any(uses[value] > inside[value] for value in (output, *sizes))

    return [output for node in run for output in node.outputs if is_used_outside(output)]


def _is_worthwhile(node: Node, call: Call, is_nested: bool) -> bool:
    body = node.regions[0]
    if len(body.nodes) == 1 and body.nodes[0].primitive is ops.CALL:
        return _is_own(call) and body.nodes[0].attrs.get("is_library", False) and bool(node.outputs)
    fewest = _FEWEST_OWN if _is_own(call) else _FEWEST_NESTED if is_nested else _FEWEST_LIBRARY
    is_long = any(total >= fewest for total in itertools.accumulate(map(_weight, body.walk())))
    only_checks = all(inner.primitive is ops.CHECK for inner in body.nodes)
    arguments = [value for value in body.captured() if value.size_of is None]
    fits = len(arguments) <= _MOST_ARGUMENTS and len(node.outputs) <= _MOST_RESULTS
    return is_long and (call.is_library or (fits and not only_checks))


def _weight(node: Node) -> float:
    """About how much of a line it takes, where an operator is 1."""
    if node.regions or node.primitive is ops.CHECK or isinstance(node.primitive, ops.Kernel):
        return _LINE
    own = 0.5 if node.primitive in (ops.SLICE, ops.RESHAPE, ops.WITH_SHAPE) else 1
    is_rules_own = next((not call.takes_table for call in node.origin.calls if call.is_library), False)
    return own + sum(_constant_weight(operand, is_rules_own) for operand in node.operands)


def _constant_weight(value: Value, is_rules_own: bool) -> float:
    """A large table that the user did not name is mostly a rule's own, and should go wherever its call goes."""
    if value.const is None or value.const.size <= _LONGEST_LIST:
        return 0
    if is_rules_own and value.const.size >= _STORED_TABLE and not (value.name or value.formula):
        return _FEWEST_LIBRARY
    return 2 if value.const.size >= _LARGE_TABLE and not value.name else 0.5
