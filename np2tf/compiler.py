"""The compiler as a whole: a function and its argument types in, TensorFlow source out."""

from __future__ import annotations

import keyword
import os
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
from np2tf.ir.verify import verify
from np2tf.passes.batching import batched
from np2tf.passes.fusion import fused
from np2tf.passes.narrowing import narrowed
from np2tf.passes.planning import plan, rows_at_once
from np2tf.passes.simplify import simplified
from np2tf.passes.switches import sunk_into_arms, tidied_switches
from np2tf.passes.tabulating import tabulated
from np2tf.passes.widths import NARROWER, safe_widths
from np2tf.runtime.pipelines import _part_size
from np2tf.signature import Kind, Options, Spec

VERIFY = bool(os.environ.get("NP2TF_VERIFY"))  # the tests set it
_OTHER_PRECISION: dict[DType, DType] = {SINGLE: FLOAT, FLOAT: SINGLE}


def _then(program: Program, *passes: Callable[[Program], Program]) -> Program:
    for transform in passes:
        if VERIFY:
            verify(program.body)
        program = transform(program)
    if VERIFY:
        verify(program.body)
    return program


@dataclass(frozen=True)
class Compiled:
    sample: Program
    options: Options
    captures: Captures
    function: Any

    @property
    def name(self) -> str:
        return self.sample.name

    @property
    def notes(self) -> list[Note]:
        return self.sample.notes

    @cached_property
    def batch(self) -> Program:
        return self.batch_program()

    def batch_program(self, batch_size: int | None = None, padded: bool = False) -> Program:
        return self._batched(self.sample, batch_size, padded)

    def _batched(self, sample: Program, batch_size: int | None, padded: bool) -> Program:
        jit = self.options.jit
        passes = [
            tabulated,
            sunk_into_arms,
            lambda program: batched(program, batch_size, padded, jit),
            simplified,
            *([fused] if jit else []),
        ]
        program: Program = with_deep_stack(lambda: _then(sample, *passes))
        return replace(program, name=f"{sample.name}_batch")

    def stages(self, batch_size: int | None = None, padded: bool = False) -> tuple[Program | None, Program | None]:
        """What a pipeline runs on each sample, and then on each batch. With no batch stage, the first is `sample`.

        With both, the first returns a flat tuple, which the second takes stacked, as positional arguments.
        """
        first, rest = with_deep_stack(lambda: plan(self.sample))
        if rest is self.sample and not batch_size and not padded:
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
        return Compiled(
            _then(program, tidied_switches, narrowed if chosen.float32 else simplified), chosen, captures, function
        )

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
            if first and second:
                first = replace(first, arguments=sample.arguments)
                programs += [first, second]
            name = free_name(f"{each.name}_pipeline", names)
            per_batch = second if first else second and batch
            rows = rows_at_once(per_batch) if per_batch else None
            pipelines.append(emit.Pipeline(name, sample, first if second else None, per_batch, rows))
    return with_deep_stack(lambda: emit.render(programs, origin, formatted, pipelines))  # type: ignore[no-any-return]


def render_pipeline(compiled: Compiled, batch_size: int | None, padded: bool) -> str:
    """A module with `name_pipeline` for just these settings and input types, and only the stages that it needs."""
    is_even = all(value.is_static for value in compiled.sample.body.params)
    first, second = compiled.stages(batch_size, padded) if batch_size else (None, None)
    rows = rows_at_once(second) if second else None
    if batch_size and (part := _part_size(batch_size, rows)) < batch_size:
        first, second = compiled.stages(part, padded)
    name, is_staged = f"{compiled.name}_pipeline", second and (first or is_even)
    pipeline = emit.Pipeline(name, None, first, second, rows) if is_staged else emit.Pipeline(name, compiled.sample)
    programs = list(pipeline.stages.values())
    return with_deep_stack(lambda: emit.render(programs, "", False, [pipeline]))  # type: ignore[no-any-return]
