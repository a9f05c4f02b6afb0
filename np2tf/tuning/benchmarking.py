"""`np2tf.bench`: samples per second of the original and of each converted form, in one run."""

from __future__ import annotations

import contextlib
import functools
import io
import linecache
import multiprocessing
import os
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import emit, trees
from np2tf.checking.api import check
from np2tf.checking.subject import Sample, Subject, as_leaf
from np2tf.compiler import Compiled, compile_function, render_module, render_pipeline
from np2tf.errors import Span
from np2tf.ir.cost import node_cost
from np2tf.project.mistakes import bad_input
from np2tf.runtime.pipelines import _cores
from np2tf.signature import Kind, Spec, Untyped
from np2tf.tuning import samples as inputs
from np2tf.tuning.in_model import LayerSteps

BASELINE = "numpy_function"
_LAYER, _IDEAL = "layer", "ideal workers"
CHECKED_EXAMPLES = 20
_ROUNDS = 3
_FAULTING = 0.15  # the kernel's share of the processor time, above which page faults are worth avoiding
_WORKER_PATIENCE = 60  # seconds

_forked: list[Callable[[], Any]] = []  # what worker processes inherit, since a user's function may not pickle


@dataclass
class Rates:
    """Samples per second, by form."""

    name: str
    rates: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        rows = [f"{form:18}{rate:12,.0f}{rate / self.rates[BASELINE]:8.1f}x" for form, rate in self.rates.items()]
        return "\n".join([f"{self.name:18}{'samples/s':>12}", *rows, *(f"note: {note}" for note in self.notes)])


def bench(function: Any, examples: Any, *, batch_size: int = 128, seconds: float = 1.0) -> Rates:
    """Check a function, then time the original and each converted form. `examples` are as for `np2tf.check`.

    Each form runs for about `seconds` in all. The result's `rates` has samples per second, by form.
    """
    if batch_size < 1 or not seconds > 0:
        raise bad_input("`batch_size` and `seconds` must be positive")
    check(function, examples, count=CHECKED_EXAMPLES)
    subject, leaves = inputs.given(function, examples)
    compiled = compile_function(subject.function, subject.args, {}, subject.options)
    return measured(subject, compiled, inputs.samples_of(subject, leaves), batch_size, seconds)


def measured(subject: Subject, compiled: Compiled, samples: Sequence[Sample], batch_size: int, seconds: float) -> Rates:
    found, forms = Rates(compiled.name), _Forms(subject, compiled, samples, batch_size)
    with forms.workers() as workers:
        datasets = {BASELINE: forms.in_python(), **workers, **forms.converted()}
        if forms.is_even and LayerSteps.suit(subject, compiled):
            datasets[_LAYER] = LayerSteps(subject, compiled, samples, batch_size)
        timings: dict[str, list[tuple[float, float]]] = {form: [] for form in datasets}
        with contextlib.redirect_stdout(io.StringIO()):
            for _ in range(_ROUNDS):
                for form, own in timings.items():
                    own.append(_timed(datasets[form], seconds / _ROUNDS))
    found.rates = {form: batch_size * statistics.median(rate for rate, _ in own) for form, own in timings.items()}
    best = max(set(timings) - {BASELINE, *workers, _LAYER}, key=found.rates.__getitem__)
    if faster := [peer for peer in (BASELINE, _IDEAL) if found.rates.get(peer, 0) > found.rates[best]]:
        found.notes.append(_slower(compiled, faster[0], found.rates[faster[0]] / found.rates[best]))
    if (faulting := statistics.median(share for _, share in timings[best])) > _FAULTING:
        found.notes.append(f"{faulting:.0%} of the time is spent in the kernel; np2tf.keep_memory() may win it back")
    if any(not isinstance(size, int) for spec in subject.specs for size in spec.shape):
        found.notes.append("some input sizes are not stated; with fixed sizes the batch forms can be much faster")
    return found


def _slower(compiled: Compiled, peer: str, ratio: float) -> str:
    verdict = f"the conversion is slower here: the original is {ratio:.1f} times as fast with {peer}"
    work = Counter[Span]()
    for node in compiled.graph.body.walk():
        if node.origin.span is not None and not node.regions:
            work[node.origin.span] += round(node_cost(node))
    if not work:
        return verdict
    span, most = work.most_common(1)[0]
    line = linecache.getline(span.file, span.line).strip()
    return (
        f"{verdict}. By the cost model, {most / max(work.total(), 1):.0%} of the work is at {span.file}:{span.line}, "
        f"`{line}`. Wrap that call, or the whole function, in np2tf.python to keep it in Python"
    )


def _timed(dataset: Any, seconds: float) -> tuple[float, float]:
    """Batches per second, and the kernel's share of the time. What ran ahead is drained before the clock starts."""
    batches = iter(dataset.prefetch(1))
    next(batches)
    for duration in (seconds / 2, seconds):
        count, start, before = 0, time.perf_counter(), os.times()
        while time.perf_counter() - start < duration or count < 2:
            next(batches)
            count += 1
    user, system = os.times().user - before.user, os.times().system - before.system
    return count / (time.perf_counter() - start), system / max(user + system, 1e-9)


class _Forms:
    def __init__(self, subject: Subject, compiled: Compiled, samples: Sequence[Sample], batch_size: int) -> None:
        self.subject, self.compiled, self.samples, self.batch_size = subject, compiled, samples, batch_size
        self.is_even = len({tuple(array.shape for array in sample) for sample in samples}) == 1
        shapes = [array.shape if self.is_even else [None] * array.ndim for array in samples[0]]
        specs = tuple(tf.TensorSpec(shape, tf.as_dtype(array.dtype)) for shape, array in zip(shapes, samples[0]))
        held = tf.data.Dataset.from_generator(lambda: iter(samples), output_signature=specs).cache()
        list(held)
        self.source = held.repeat()

    def _original(self, *arrays: Any) -> list[Any]:
        args, kwargs = self.subject.arguments(tuple(map(as_leaf, arrays)))
        return [as_leaf(leaf) for leaf in trees.leaves(self.subject.function(*args, **kwargs)) if leaf is not None]

    @functools.cached_property
    def _example(self) -> list[Any]:
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                return self._original(*self.samples[0])
        except Exception as error:
            message = f"the original raises {type(error).__name__} on these inputs: {error}"
            raise bad_input(message, "state their sizes and bounds, or give real examples") from None

    def _typed(self, *arrays: Any) -> list[Any]:
        return [np.asarray(leaf, like.dtype) for leaf, like in zip(self._original(*arrays), self._example)]

    def _batches(self, dataset: Any) -> Any:
        is_static = all(spec.shape.is_fully_defined() for spec in tf.nest.flatten(dataset.element_spec))
        return (dataset.batch if is_static else dataset.padded_batch)(self.batch_size)

    def in_python(self) -> Any:
        dtypes, varies = [tf.as_dtype(leaf.dtype) for leaf in self._example], self.compiled.varies or not self.is_even
        shapes = [[None] * leaf.ndim if varies else leaf.shape for leaf in self._example]

        def wrapped(*tensors: Any) -> Any:
            return tuple(map(tf.ensure_shape, tf.nest.flatten(tf.numpy_function(self._typed, tensors, dtypes)), shapes))

        return self._batches(self.source.map(tf.autograph.experimental.do_not_convert(wrapped), tf.data.AUTOTUNE))

    @contextlib.contextmanager
    def workers(self) -> Iterator[dict[str, _Pooled]]:
        """The ideal ones send nothing back. There are none if the original uses TensorFlow, which cannot be forked."""
        uses_tensorflow = any(value is tf for _, value in self.compiled.captures)
        uses_tensorflow |= any(spec.kind is Kind.TENSOR for spec in self.subject.specs)
        if uses_tensorflow or "fork" not in multiprocessing.get_all_start_methods() or not self._example:
            yield {}
            return
        rows = [self.samples[row % len(self.samples)] for row in range(self.batch_size)]
        _forked[:] = [lambda: [self._typed(*row) for row in rows]]
        with contextlib.redirect_stdout(io.StringIO()), multiprocessing.get_context("fork").Pool(_cores()) as pool:
            yield {"worker processes": _Pooled(pool, True), _IDEAL: _Pooled(pool, False)}

    def converted(self) -> dict[str, Any]:
        module, name = emit.load(render_module([self.compiled], formatted=False, general=False)), self.compiled.name

        def mapped(function: Callable[..., Any]) -> Any:
            def call(*tensors: Any) -> Any:
                args, kwargs = self.subject.filled(tensors)
                return tuple(leaf for leaf in trees.leaves(function(*args, **kwargs)) if leaf is not None)

            return tf.autograph.experimental.do_not_convert(call)

        forms = {"map(f)": self._batches(self.source.map(mapped(getattr(module, name)), tf.data.AUTOTUNE))}
        if self.is_even and not self.compiled.varies:
            batches = self.source.batch(self.batch_size, drop_remainder=True)
            forms["map(f.batched)"] = batches.map(mapped(getattr(module, f"{name}_batch")), tf.data.AUTOTUNE)
        leading = self.subject.args[: len(self.subject.specs)]
        if len(leading) == len(self.subject.specs) and all(isinstance(leaf, (Spec, Untyped)) for leaf in leading):
            source = self.source
        else:
            run_time = [
                any(isinstance(leaf, (Spec, Untyped)) for leaf in trees.leaves(arg)) for arg in self.subject.args
            ]
            source = self.source.map(lambda *tensors: self.subject.filled(tensors)[0][: sum(run_time)])
        padded = self.compiled.varies
        arrange = getattr(emit.load(render_pipeline(self.compiled, self.batch_size, padded)), f"{name}_pipeline")
        return {**forms, "pipeline": arrange(source, self.batch_size, padded=padded)}


def _work(sends: bool) -> Any:
    batch = _forked[0]()
    return batch if sends else None


class _Pooled:
    """Batches made by worker processes, with a dataset's two methods that timing needs."""

    def __init__(self, pool: Any, sends: bool) -> None:
        self.pool, self.sends = pool, sends

    def prefetch(self, _: int) -> Iterator[Any]:
        pending = [self.pool.apply_async(_work, (self.sends,)) for _ in range(_cores())]
        try:
            while True:
                pending.append(self.pool.apply_async(_work, (self.sends,)))
                yield pending.pop(0).get(_WORKER_PATIENCE)
        finally:
            for result in pending:  # so that they do not slow the next form
                result.wait(_WORKER_PATIENCE)
