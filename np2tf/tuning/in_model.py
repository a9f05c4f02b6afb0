"""The work of `np2tf.layer` in a training step, for `bench` to time."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from np2tf.api.serving.forms import batch_graph, xla_problem
from np2tf.checking.subject import Sample, Subject
from np2tf.compiler import Compiled
from np2tf.runtime.layers import _batch_specs


class LayerSteps:
    """One batch that stays on the default device, under XLA where that compiles. It is timed as a dataset is."""

    def __init__(self, subject: Subject, compiled: Compiled, samples: Sequence[Sample], batch_size: int) -> None:
        rows = itertools.islice(itertools.cycle(samples), batch_size)
        self._batch = subject.element([tf.constant(np.stack(column)) for column in zip(*rows)]) or ()
        graph = batch_graph(compiled, _batch_specs(self._batch))
        self._step = tf.function(graph, jit_compile=compiled.options.jit and not xla_problem(graph), autograph=False)

    @staticmethod
    def suit(subject: Subject, compiled: Compiled) -> bool:
        """A layer is for arrays of one shape, which are all that the function takes."""
        element = subject.element(subject.specs)
        is_whole = element is not None and len(element) == len(subject.args) and not subject.kwargs
        return is_whole and not compiled.varies and not any(spec.dtype.hasobject for spec in subject.specs)

    def prefetch(self, _: int) -> Iterator[object]:
        for seed in itertools.count():
            result = self._step(*self._batch, seed=np.array(seed, np.int64))
            tf.test.experimental.sync_devices()
            yield result
