"""The TensorFlow side of a check."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from np2tf.api.indexed import compiled_items
from np2tf.api.pipeline import pipeline
from np2tf.checking.subject import Subject
from np2tf.compiler import Compiled, compile_function, render_module, render_pipeline
from np2tf.emit.source import load
from np2tf.signature import Kind


@dataclass(frozen=True)
class Code:
    """Each call of `load` or `pipeline` gives a new copy of a module."""

    name: str
    source: str
    load: Callable[[], types.ModuleType]
    pipeline: Callable[[int | None, bool], types.ModuleType] | None = None  # for a batch size, and padded or not
    is_file: bool = False  # users call its own `name_pipeline`
    live: Callable[..., Any] | None = None  # `np2tf.pipeline`, with the function given
    for_sizes: Callable[[Subject], Code] | None = None  # what is compiled for other types, if not this code
    held: tuple[Any, ...] = ()  # a dataset object's data, which the function takes before the index


def of_file(name: str, source: str, load: Callable[[], types.ModuleType]) -> Code:
    has_pipeline = hasattr(load(), f"{name}_pipeline")
    return Code(name, source, load, (lambda batch_size, padded: load()) if has_pipeline else None, has_pipeline)


def converted(subject: Subject, compiled: Compiled, origin: str) -> Code:
    """What `np2tf convert` would write, and what `np2tf.pipeline` compiles."""
    source = render_module([compiled], origin)
    code = of_file(compiled.name, source, lambda: load(source))
    return replace(code, live=_live(subject), for_sizes=lambda other: in_memory(other, compiled.name)[0])


def compiled_for(subject: Subject, name: str | None = None) -> tuple[Compiled, tuple[Any, ...]]:
    """With the tensors that a dataset object holds."""
    if subject.dataset is None:
        return compile_function(subject.function, subject.args, dict(subject.kwargs), subject.options, name), ()
    items, compiled = compiled_items(subject.dataset, subject.options, name=name)
    return compiled, next(iter(items.elements(False)[0]))[:-1] if len(items.args) > 1 else ()


def in_memory(subject: Subject, name: str | None = None) -> tuple[Code, Compiled]:
    """What `np2tf.auto` and `np2tf.pipeline` compile."""
    compiled, held = compiled_for(subject, name)
    source = render_module([compiled], formatted=False, general=False)
    code = Code(
        compiled.name,
        source,
        lambda: load(source),
        lambda batch_size, padded: load(render_pipeline(compiled, batch_size, padded)),
        live=_live(subject),
        for_sizes=lambda other: in_memory(other, name)[0],
        held=held,
    )
    return code, compiled


def _live(subject: Subject) -> Callable[..., Any] | None:
    """None unless `np2tf.pipeline` would give the function just these arguments."""
    options = {name: getattr(subject.options, name) for name in ("float32", "jit", "fallback")}
    options["returns"] = dict(subject.options.returns)
    if subject.dataset is not None:
        return functools.partial(pipeline, subject.dataset, **options)
    element = subject.element(subject.specs)
    is_whole = element is not None and len(element) == len(subject.args) and not subject.kwargs
    if not is_whole or any(spec.kind is not Kind.ARRAY for spec in subject.specs):
        return None
    return functools.partial(pipeline, subject.function, **options)
