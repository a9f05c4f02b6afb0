"""A region as a node of the IR, and its results as the evaluator holds them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from np2tf import trees
from np2tf.frontend.fallback.plan import CannotCross
from np2tf.frontend.fallback.recipes import Recipe
from np2tf.frontend.fallback.result_types import Result
from np2tf.frontend.fallback.trials import Trials, may_write
from np2tf.ir import cost, ops
from np2tf.ir.core import INT, Node, Value
from np2tf.runtime import fallback as helpers
from np2tf.runtime.python_calls import _leaving_containers
from np2tf.signature import STRING, Kind
from np2tf.staging import lists, live
from np2tf.staging.array import Array, wrap
from np2tf.staging.heap import Cell, read_only
from np2tf.staging.stage import stage
from np2tf.workers.regions import RemoteRegion
from np2tf.workers.seeding import Seeded

if TYPE_CHECKING:
    from np2tf.ir.batcher import Batcher

_HELPERS = (
    helpers._imported,
    helpers._script,
    helpers._lines_of,
    _leaving_containers,
    live._captured,
    helpers._in_python,
)
_COST = 1000  # of a call in one of TensorFlow's threads
_QUICK_SECONDS = 500e-6


@dataclass(frozen=True, repr=False)
class InWorkers(ops.Kernel):
    """Runs in worker processes, which share out a whole batch if its samples all have the same shapes."""

    is_even: bool = False
    region: RemoteRegion | None = None  # that the spelling refers to

    @property
    def takes_batches(self) -> bool:
        return self.is_even

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        if not self.is_even or batcher.active is not None:
            return batcher.row_loop(node)
        outputs = [(value.dtype, [batcher.count, *value.shape]) for value in node.outputs]
        kernel = ops.Kernel(
            self.spelling.replace(".sample(", ".batch("), self.helpers, can_fail=True, effect=True, runs_python=True
        )
        return kernel(list(map(batcher.lifted, node.operands[: node.attrs["inputs"]])), outputs)


@dataclass(frozen=True, repr=False)
class _Quick(ops.Kernel):
    """Takes less time than reaching Python does, so one op runs it on all the samples of a batch."""

    @property
    def takes_batches(self) -> bool:
        return True

    def batch(self, batcher: Batcher, node: Node) -> Sequence[Value]:
        if batcher.active is not None:
            return batcher.row_loop(node)
        unknown = [size for value in node.outputs for size in value.shape if isinstance(size, Value)]
        outputs: list[Any] = [
            (value.dtype, [batcher.count, *(size if isinstance(size, int) else None for size in value.shape)])
            for value in node.outputs
        ]
        spelling, used = f"{self.spelling[:-1]}, caller={{_for_each_row}})", (*self.helpers, helpers._for_each_row)
        kernel = ops.Kernel(spelling, used, can_fail=True, effect=True, cost=0, runs_python=True)
        inputs = list(map(batcher.lifted, node.operands[: node.attrs["inputs"]]))
        values = kernel(inputs, outputs + [(INT, [batcher.count])] * len(unknown))
        for size, lengths in zip(unknown, values[len(outputs) :]):
            batcher.values[size] = ops.bounded(lengths, size.interval)
        return values[: len(outputs)]


class _Sharing:
    """Which arrays a region may write to, or give back a view of.

    The trials may have missed a rare case. So all that could happen is allowed for, unless that has led to a refusal;
    and what is not allowed for is checked at run time.
    """

    def __init__(self, recipe: Recipe, results: Sequence[Result], trials: Trials | None, last: bool) -> None:
        runs, is_lenient = trials.runs if trials else [], not stage().careful
        self.written: list[int] = []
        self.unchanged: list[int] = []
        self.views: set[tuple[int, int]] = set()  # counting through the results and then the inputs
        self.apart: list[tuple[int, int]] = []
        cells = {k: array.cell for k, array in enumerate(recipe.arrays) if array.cell and array.ndim and not last}
        self.is_tangled = False  # it writes to one input, and another may be the same memory
        for k, cell in cells.items():
            is_seen = any(run.given[k].tobytes() != run.afterwards[k].tobytes() for run in runs)
            has_twin = any(other.roots & cell.roots for position, other in cells.items() if position != k)
            is_alone = len(cell.members) == len(cell.roots) == 1 and not has_twin
            is_free = is_lenient and is_alone and not cell.refusal and recipe.inputs[k].const is None
            (self.written if is_seen or is_free else self.unchanged).append(k)
            self.is_tangled |= is_seen and has_twin
        arrays = {k: each for k, each in enumerate(results) if each.kind is Kind.ARRAY and not last}
        for (a, result), k in itertools.product(arrays.items(), cells):
            is_seen = any(np.may_share_memory(leaf, run.afterwards[k]) for leaf, run in zip(result.seen, runs))
            if is_seen or result.dtype == recipe.arrays[k].dtype:
                (self.views.add if is_seen or is_lenient else self.apart.append)((a, len(results) + k))
        through_inputs = {a for a, _ in self.views}
        for (a, result), (b, other) in itertools.combinations(arrays.items(), 2):
            if any(itertools.starmap(np.may_share_memory, zip(result.seen, other.seen))):
                self.views.add((b, a))
            elif result.dtype == other.dtype and not {a, b} <= through_inputs:
                self.apart.append((b, a))


def emit_region(recipe: Recipe, result: Any, trials: Trials | None, where: str, last: bool, in_turn: bool) -> Any:
    """`result` is a tree of Results. Gives that tree with run-time values."""
    results = [leaf for leaf in trees.leaves(result) if leaf is not None]
    inputs, sharing = recipe.inputs, _Sharing(recipe, results, trials, last)
    if sharing.is_tangled:
        raise CannotCross("it writes to an array that it is also given a view of")
    checks = {"written": sharing.written, "unchanged": sharing.unchanged, "apart": sharing.apart, "widens": last}
    contract = {"where": where, "layout": _layout(result), "types": [(r.dtype.name, list(r.sizes)) for r in results]}
    contract |= {name: value for name, value in checks.items() if value}
    outputs: list[Any] = [
        (each.dtype, [inputs[size[0]].shape[size[1]] if isinstance(size, tuple) else size for size in each.sizes])
        for each in results
    ]
    outputs += [(inputs[position].dtype, list(inputs[position].shape)) for position in sharing.written]
    # The key and the loops' indices make it differ by row and by iteration, whatever its arguments are.
    state = stage()
    place = [value for value in (state.key, *(index for _, index in state.loops)) if isinstance(value, Value)]
    is_even = all(dtype != STRING and all(isinstance(size, int) for size in shape) for dtype, shape in outputs)
    is_even = is_even and all(value.is_static for value in inputs)
    is_quick = not in_turn and not sharing.written and _is_quick(results, inputs, trials)
    kernel = _kernel(recipe, contract, trials, len(place), in_turn, is_even, is_quick)
    values = replace(kernel, seen=tuple(map(_seen_shapes, results)))([*inputs, *place], outputs)
    for position, value in zip(sharing.written, values[len(results) :]):
        recipe.arrays[position].assign(value)
    held: list[Any] = []
    for number, (value, each) in enumerate(zip(values, results)):
        others: list[Any] = [*held, *[None] * (len(results) - number), *recipe.arrays]
        held.append(_held(value, each, [others[b].cell for a, b in sorted(sharing.views) if a == number], trials))
    leaves = iter(held)
    return trees.map_leaves(lambda leaf: leaf and next(leaves), result)


def _is_quick(results: Sequence[Result], inputs: Sequence[Value], trials: Trials | None) -> bool:
    """A short batch runs its last sample again, so nothing may be written. No file may depend on a clock."""
    state = stage()
    if trials is None or state.options.standalone or len(state.builder.scopes) > 1 or may_write(trials.state):
        return False
    if not inputs or not all(x.is_static for x in inputs) or not all(r.seen and r.dtype != STRING for r in results):
        return False
    return trials.seconds < _QUICK_SECONDS and sum(max(map(np.size, r.seen)) for r in results) < cost.LARGE_SAMPLE


def _seen_shapes(result: Result) -> tuple[tuple[int, ...], ...]:
    return tuple(map(np.shape, result.seen)) if result.kind is Kind.ARRAY and not result.is_list else ()


def _layout(tree: Any) -> Any:
    members = trees.children(tree)
    return {key: _layout(part) for key, part in members.items()} if members is not None else tree and True


def _kernel(
    recipe: Recipe,
    contract: dict[str, Any],
    trials: Trials | None,
    places: int,
    in_turn: bool,
    is_even: bool,
    is_quick: bool,
) -> ops.Kernel:
    options, count, call = stage().options, len(recipe.inputs), recipe.text
    is_seeded = bool(options.workers) or (options.seeded and (trials is None or trials.draws))
    slots = f"[{', '.join(f'{chr(0)}{position}{chr(1)}' for position in range(count + places * is_seeded))}]"
    seeded = Seeded(recipe.callable(), count, stage().next_ordinal()) if is_seeded else None
    if seeded and options.workers:
        region = RemoteRegion(seeded, contract)
        text = _spelling(f"\0_captured\1({live.hold(region)}).sample({slots})")
        traits: dict[str, Any] = {"cost": 0, "is_even": is_even and len(stage().builder.scopes) == 1, "region": region}
        return InWorkers(text, (live._captured,), can_fail=True, effect=True, runs_python=True, **traits)
    if seeded:
        seeded.find_generators()
        call = f"\0_captured\1({live.hold(seeded)}).in_turn"
    settings = ", ".join(
        f"{name}={value!r}" for name, value in (contract | ({"in_turn": True} if in_turn else {})).items()
    )
    text = f"\0_in_python\1({call}, {slots}, {settings})"
    used = tuple(helper for helper in _HELPERS if f"\0{helper.__name__}\1" in text)
    kind, work = (_Quick, 0) if is_quick else (ops.Kernel, _COST)
    return kind(_spelling(text), used, can_fail=True, effect=True, cost=work, runs_python=True)


def _spelling(text: str) -> str:
    return text.translate(str.maketrans({"{": "{{", "}": "}}", "\0": "{", "\1": "}"}))


def _held(value: Value, result: Result, aliases: list[Cell], trials: Trials | None) -> Any:
    if result.is_list:
        return _listed(Array(value), result.kind)
    if result.kind is not Kind.ARRAY:
        return wrap(value, result.kind)
    array = Array(value, cell=Cell(value, aliases, value.ndim < 2))
    kept = [own for _, own, _ in trials.state.arrays] if trials else []
    is_kept = any(
        np.may_share_memory(leaf, own) for leaf in result.seen[:2] if type(leaf) is np.ndarray for own in kept
    )
    return read_only(array) if is_kept else array


def _listed(array: Any, kind: Kind) -> Any:
    if not array.ndim:
        return Array(array.ir, kind)
    return lists.tabulated(lists.length(array), lambda position: _listed(lists.item(array, position), kind))
