"""Names for values, best first, so that one which is taken has a better stand-in than a number.

A name is made of the value's role, the user's variable that it comes from, and the one that it goes into.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from np2tf.emit.text import snake_case
from np2tf.ir import ops
from np2tf.ir.core import BOOL, INT, KEY, Constant, Node, Region, Value

_ROLES = {
    "absolute": "magnitude",
    "add": "shifted",
    "argmin": "position",
    "argsort": "order",
    "bitwise_and": "both",
    "bitwise_or": "either",
    "broadcast": "repeated",
    "cast": "converted",
    "concat": "joined",
    "cumulative": "running",
    "divide": "ratio",
    "einsum": "product",
    "floor_divide": "quotient",
    "invert": "unless",
    "iota": "positions",
    "maximum": "raised",
    "minimum": "capped",
    "multiply": "scaled",
    "nonzero": "chosen",
    "pad": "padded",
    "reshape": "reshaped",
    "reverse": "flipped",
    "rint": "rounded",
    "scatter": "updated",
    "searchsorted": "position",
    "select": "selected",
    "slice": "part",
    "sqrt": "root",
    "stack": "stacked",
    "subtract": "difference",
    "switch": "outcome",
    "take": "gathered",
    "transpose": "transposed",
    "loop": "state",
}
_REDUCTIONS = {"sum": "total", "prod": "product", "max": "largest", "min": "least", "mean": "mean"}
_SAME_DATA = ("cast", "bitcast", "reshape", "broadcast", "with_shape", "transpose", "fence", "store")


class Hints:
    def __init__(self, body: Region) -> None:
        self._names: dict[Value, str] = {}  # the user's, for values that have none of their own
        self._made_by: dict[Value, Node] = {}  # inside any outlined call
        self._sources: dict[Value, tuple[Value, ...]] = {}  # the nearest named values that it is computed from
        self._destinations: dict[Value, str] = {}
        self._checked: set[Value] = set()
        self._results: dict[Value, list[str]] = {}  # the library function that gave it, if that says more than its role
        self._look_forward(body)
        self._look_back(body)

    def name(self, value: Value) -> str:
        return value.name if value.name.strip("_") else self._names.get(value, "")

    def is_named(self, value: Value) -> bool:
        return bool(self.name(value))

    def of(self, value: Value) -> list[str]:
        name, roles = self.name(value), self._roles(value)
        if name:
            return [name, f"new_{name}", *(f"{name}_{role}" for role in roles)]
        sources = self._sources.get(value, ())
        states = [self.name(source) for source in sources if _is_later_state(value, source)][:1]
        owners = [self._destinations.get(value, ""), *map(self.name, sources)]
        owners = [owner.lower() for owner in dict.fromkeys(owners) if owner]
        qualified = [f"{owner}_{role}" for role in roles for owner in owners if owner != role]
        if roles[0] == _ROLES["switch"] and value in self._destinations:  # that role alone says nothing
            states += qualified[:1]
        return [*states, roles[0], *qualified, *roles[1:], *(f"other_{hint}" for hint in (*qualified, *roles))]

    def _roles(self, value: Value) -> list[str]:
        """What kind of value it is, and then how it was made."""
        node, roles = self._made_by.get(value), []
        while node is not None and node.primitive.name in _SAME_DATA and node.operands[0] in self._made_by:
            node = self._made_by[node.operands[0]]
        if value in self._checked:
            roles.append("is_valid")
        if value.dtype == KEY:
            roles.append("keys" if value.shape else "key")
        elif node is not None and node.primitive is ops.DRAW:
            roles.append("noise" if ops.DRAW.parts(node).sizes and value.dtype.kind == "f" else "drawn")
        elif value.dtype == BOOL:
            roles.append("mask" if value.shape else "condition")
        elif node is not None and node.primitive is ops.REDUCE:
            roles.append(_REDUCTIONS.get(node.attrs["operation"], "reduced"))
        elif node is not None and value.dtype == INT and isinstance(node.primitive, ops.Elementwise):
            roles.append("index" if value.shape else "count")
        made = node.primitive.name if node else "loop"
        roles.append(_ROLES.get(made) or _last_word(made))
        return [*self._results.get(value, ()), *roles]

    def _look_forward(self, region: Region) -> None:
        for node in region.nodes:
            if node.primitive is ops.LOOP:
                self._name_carries(node)
            for inner in node.regions:
                self._look_forward(inner)
            self._note_results(node)
            for position, output in enumerate(node.outputs):
                results = [inner.results[position] for inner in node.regions]
                if output not in results:  # else an outlined call, whose outputs are already known
                    self._made_by[output] = node
                    self._sources[output] = self._named_sources(results or node.operands)
                if node.primitive is ops.CALL and results[0] in self._made_by:
                    self._made_by[output] = self._made_by[results[0]]

    def _note_results(self, user: Node) -> None:
        for operand in user.operands:
            maker = self._made_by.get(operand)
            call = next((call for call in maker.origin.calls if call.is_library), None) if maker else None
            if call and call not in user.origin.calls and "." in call.name and operand.dtype.kind == "f":
                word = _last_word(call.name)
                self._results[operand] = [word] if word not in _ROLES and word != "astype" else []

    def _name_carries(self, loop: Node) -> None:
        body = loop.regions[0]
        for param, final, *others in zip(body.params[1:], loop.outputs[1:], body.results[1:], loop.operands[2:]):
            if name := next(filter(None, map(self.name, (param, final, *others))), ""):
                self._names[param] = self._names[final] = name

    def _named_sources(self, operands: Iterable[Value]) -> tuple[Value, ...]:
        largest_first = sorted((v for v in operands if v.const is None), key=lambda operand: -operand.ndim)
        found = ((v,) if self.is_named(v) else self._sources.get(v, ()) for v in largest_first)
        return tuple(dict.fromkeys(itertools.chain(*found)))[:2]

    def _look_back(self, region: Region) -> None:
        for node in reversed(region.nodes):
            for inner in node.regions:
                for source, output in _passed_on(node, inner):
                    self._flows(source, output)
                self._look_back(inner)
            if node.primitive is ops.CHECK:
                self._checked.add(node.operands[0])
            for operand in node.operands if len(node.outputs) == 1 else ():
                if operand.dtype != BOOL or node.output.dtype == BOOL:
                    self._flows(operand, node.output)

    def _flows(self, source: Value, target: Value) -> None:
        if target in self._checked and source.dtype == BOOL:
            self._checked.add(source)
        if name := self.name(target) or self._destinations.get(target):
            self._destinations[source] = name


def _passed_on(node: Node, region: Region) -> Iterator[tuple[Value, Value]]:
    yield from zip(region.results, node.outputs)
    yield from zip(region.params[1:], node.outputs[1:])


def _last_word(name: str) -> str:
    return snake_case(name.rpartition(".")[2].strip("_{}")) or "result"


def _is_later_state(value: Value, source: Value) -> bool:
    """Whether the user might have assigned it to the same variable."""
    kinds = {value.dtype.kind, source.dtype.kind}
    return value.ndim == source.ndim > 1 and value.shape[-1] == source.shape[-1] and "b" not in kinds


def size_hints(owners: Sequence[str], axis: int, ndim: int) -> list[str]:
    return [f"{owner}_size{axis if ndim > 1 else ''}" for owner in owners]


def table_hint(array: Constant) -> str:
    return "mask" if array.dtype == BOOL else "indices" if array.dtype == INT else "table"
