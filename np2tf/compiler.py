"""The compiler as a whole: a function and its argument types in, TensorFlow source out."""

from __future__ import annotations

import keyword
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from np2tf import emit, trees
from np2tf.emit.text import free_name
from np2tf.errors import ConversionError, Note
from np2tf.frontend.entry import Captures, evaluate, plain_function, with_deep_stack
from np2tf.ir.core import FLOAT, SINGLE, DType, Region
from np2tf.ir.program import Input, Output, Program
from np2tf.passes import order
from np2tf.passes.planning import is_large, is_uneven, plan, prefers_samples, rows_at_once
from np2tf.passes.usual_shapes import has_uneven_work
from np2tf.passes.widths import NARROWER, safe_widths
from np2tf.runtime.pipelines import _part_size
from np2tf.signature import Kind, Options, Spec

_OTHER_PRECISION: dict[DType, DType] = {SINGLE: FLOAT, FLOAT: SINGLE}


def _after(program: Program, passes: Sequence[order.Pass]) -> Program:
    return with_deep_stack(lambda: order.run_passes(program, passes))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Compiled:
    graph: Program  # with library operations whole
    options: Options
    captures: Captures
    function: Any

    @cached_property
    def sample(self) -> Program:
        """The function for one sample, which follows the source line for line."""
        return _after(self.graph, order.FOR_READING)

    @property
    def name(self) -> str:
        return self.graph.name

    @property
    def notes(self) -> list[Note]:
        return self.graph.notes

    @cached_property
    def batch(self) -> Program:
        return self.batch_program()

    def batch_program(self, batch_size: int | None = None, padded: bool = False) -> Program:
        return self._batched(self.sample, batch_size, padded)

    def _batched(self, sample: Program, batch_size: int | None, padded: bool) -> Program:
        program = _after(sample, order.for_batch(batch_size, padded, self.options.jit))
        return replace(program, name=f"{sample.name}_batch")

    @cached_property
    def _folded(self) -> Program:
        folded = _after(self.graph, order.FOLDING)
        special = _after(self.graph, order.SPECIALISING) if self.options.jit and has_uneven_work(folded) else self.graph
        return folded if special is self.graph else _after(special, order.FOLDING)

    def _sample_stage(self, program: Program) -> Program:
        return _after(program, order.for_sample_stage(self.options.jit))

    @cached_property
    def _whole_stage(self) -> Program:
        program = self._sample_stage(self._folded)
        is_better = _is_fused(program) or _count(program) != _count(self.sample)
        return replace(program, name=f"{self.name}_fused") if is_better else self.sample

    @property
    def unbatched(self) -> Program:
        """The function to run on one sample: `sample` itself, unless that is large and the passes can speed it up."""
        return self._whole_stage if is_large(self.graph) else self.sample

    @cached_property
    def _plan(self) -> tuple[Program | None, Program | None]:
        if not is_uneven(self.graph):
            is_by_sample = self.options.jit and prefers_samples(self.graph)
            return (self._whole_stage, None) if is_by_sample else (None, self.graph)
        halves = with_deep_stack(lambda: plan(self._folded))
        return (self._sample_stage(halves[0]), halves[1]) if halves else (self._whole_stage, None)

    def stages(self, batch_size: int | None = None, padded: bool = False) -> tuple[Program | None, Program | None]:
        """What a pipeline runs on each sample, and then on each batch.

        With both, the first returns a flat tuple, which the second takes stacked, as positional arguments.
        """
        first, rest = self._plan
        if not batch_size and not padded and rest is self.graph:
            return None, self.batch
        return first, rest and self._batched(rest, batch_size, padded)

    @property
    def result(self) -> Any:
        """One sample's result, with a Spec for each array."""

        def spec(leaf: Any) -> Any:
            if not isinstance(leaf, Output):
                return leaf
            value = self.sample.body.results[leaf.index]
            return Spec(value.dtype, tuple(size if isinstance(size, int) else None for size in value.shape))

        return trees.map_leaves(spec, self.sample.result)

    @property
    def varies(self) -> bool:
        """Whether the results' shapes may differ between samples whose inputs have the same shapes."""
        sizes = [size for value in self.sample.body.results for size in value.shape]
        return any(map(self._depends_on_data, sizes))

    def _depends_on_data(self, size: Any) -> bool:
        pending, seen = [size], set()
        while pending:
            value = pending.pop()
            if isinstance(value, int) or value.const is not None or value in seen:
                continue
            seen.add(value)
            if value.node is not None:
                pending += value.node.inputs
            elif value.size_of is None or value.size_of[0].node is not None:
                return True
        return False


def _is_fused(program: Program) -> bool:
    return any(node.attrs.get("jit") for node in program.body.walk())


def _count(program: Program) -> int:
    return sum(1 for _ in program.body.walk())


def default_name(function: Any) -> str:
    plain = plain_function(function)
    name = plain.__name__ if plain and plain.__name__ != "__call__" else type(function).__name__.lower()
    return name if name.isidentifier() and not keyword.iskeyword(name) else "function"


def compile_function(
    function: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    options: Options | None = None,
    name: str | None = None,
) -> Compiled:
    """Leaves of the arguments that are a Spec or Untyped are given at run time; the others are constants."""
    chosen = options or Options()

    def work() -> Compiled:
        program, captures = evaluate(function, args, kwargs, chosen, name or default_name(function))
        return Compiled(order.run_passes(program, order.after_evaluation(chosen.float32)), chosen, captures, function)

    return with_deep_stack(work)  # type: ignore[no-any-return]


def _with_inputs(program: Program, change: Callable[[Input], Any]) -> dict[str, Any]:
    """The program's arguments with each Input changed. Constants keep their identity."""

    def changed(tree: Any) -> Any:
        if not any(isinstance(leaf, Input) for leaf in trees.leaves(tree)):
            return tree
        return trees.map_leaves(lambda leaf: change(leaf) if isinstance(leaf, Input) else leaf, tree)

    return {name: changed(tree) for name, tree in program.arguments.items()}


def _retyped(compiled: Compiled, dtype_of: Callable[[Input], DType]) -> Compiled | None:
    """The same function compiled for other dtypes, or None if that is refused."""
    bound = compiled.sample.signature.bind_partial()
    bound.arguments.update(_with_inputs(compiled.sample, lambda leaf: replace(leaf.spec, dtype=dtype_of(leaf))))
    try:
        return compile_function(compiled.function, bound.args, bound.kwargs, compiled.options, compiled.name)
    except ConversionError:
        return None


def _widened(compiled: Compiled, leaf: Input) -> Input:
    def compiled_for(dtype: DType) -> Region | None:
        narrow = _retyped(compiled, lambda other: dtype if other.index == leaf.index else other.spec.dtype)
        return narrow.sample.body if narrow else None

    if not leaf.spec.any_width:
        return leaf
    is_python = leaf.spec.kind is Kind.PYTHON  # which has no width to matter
    return replace(leaf, also=NARROWER if is_python else safe_widths(compiled.sample.body, leaf.index, compiled_for))


def _general(compiled: Compiled) -> list[Program]:
    """The programs for a sample and a batch, told which other dtypes they may serve."""
    arguments = _with_inputs(compiled.sample, lambda leaf: _widened(compiled, leaf))
    programs = [replace(program, arguments=arguments) for program in (compiled.sample, compiled.batch)]
    specs = [leaf.spec for leaf in trees.leaves(arguments) if isinstance(leaf, Input)]
    floats = {spec.dtype for spec in specs if spec.dtype.kind == "f" and spec.kind is not Kind.PYTHON}
    if len(floats) != 1 or (own := floats.pop()) not in _OTHER_PRECISION:
        return programs
    twin = _retyped(compiled, lambda leaf: _OTHER_PRECISION[own] if leaf.spec.dtype == own else leaf.spec.dtype)
    if twin is None:
        return programs
    return [replace(program, twin=other) for program, other in zip(programs, (twin.sample, twin.batch))]


def render_module(compiled: Sequence[Compiled], origin: str = "", formatted: bool = True, general: bool = True) -> str:
    """`general` adds the pipelines, and compiles for other widths of the inputs too, where taking them is right."""
    programs: list[Program] = []
    pipelines = []
    names = {name for each in compiled for name in (each.name, each.batch.name)}
    for each in compiled:
        sample, batch = _general(each) if general else (each.sample, each.batch)
        programs += [sample, batch]
        if general:
            first, second = each.stages()
            per_batch = second if first else second and batch
            first = None if first is each.sample else first and replace(first, arguments=sample.arguments)
            programs += filter(None, [first, first and second])
            name = free_name(f"{each.name}_pipeline", names)
            rows = rows_at_once(per_batch) if per_batch else None
            whole, per_sample = (sample, first) if per_batch else (first or sample, None)
            pipelines.append(
                emit.Pipeline(name, whole, per_sample, per_batch, rows, batch if each.options.layer else None)
            )
    programs = [replace(program, may_be_under_xla=True) for program in programs]  # a file cannot be compiled again
    return with_deep_stack(lambda: emit.render(programs, origin, formatted, pipelines))  # type: ignore[no-any-return]


def render_pipeline(compiled: Compiled, batch_size: int | None, padded: bool) -> str:
    """A module with `name_pipeline` for just these settings and input types, and only the stages that it needs."""
    name = f"{compiled.name}_pipeline"
    first, second = compiled.stages(batch_size, padded) if batch_size else (compiled.unbatched, None)
    rows = rows_at_once(second) if second else None
    if batch_size and (part := _part_size(batch_size, rows)) < batch_size:
        first, second = compiled.stages(part, padded)
    pipeline = emit.Pipeline(name, None, first, second, rows) if second else emit.Pipeline(name, first)
    programs = list(pipeline.stages.values())
    return with_deep_stack(lambda: emit.render(programs, "", False, [pipeline]))  # type: ignore[no-any-return]
