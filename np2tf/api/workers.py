"""Gives a pipeline's Python regions their worker processes, for as long as its dataset lives."""

from __future__ import annotations

import os
import weakref
from typing import Any

import tensorflow as tf

from np2tf.api.reporting import show
from np2tf.compiler import Compiled
from np2tf.errors import Code, ConversionError, Note
from np2tf.frontend.fallback.kernels import InWorkers
from np2tf.runtime.pipelines import _cores

_UNUSED = Note("`workers` has no effect, since none of this function runs in Python")
_CALLS_PER_WORKER = 2  # under way at once, so that each has the next waiting


def worker_count(workers: Any) -> int:
    if workers is not None and (type(workers) is not int or workers < 0):
        raise ValueError(f"workers must be a number of processes, or None for threads, not {workers!r}")
    if workers and os.name != "posix":
        raise ValueError("workers needs Linux or macOS; leave it out to use threads")
    return workers or 0


class Workers:
    """For a function with no region in workers, this does nothing."""

    def __init__(self, compiled: Compiled) -> None:
        self._count, self._datasets = compiled.options.workers, 0
        self._nodes = [node for node in compiled.graph.body.walk() if isinstance(node.primitive, InWorkers)]
        if self._nodes:
            from np2tf.workers.pool import Pool  # which loads loky

            self._pool = Pool(self._count)
            self.refresh()
        elif self._count:
            show([_UNUSED], set())

    def refresh(self) -> None:
        """Copy to the workers all that the regions refer to, as it is now."""
        for node in self._nodes:
            try:
                node.primitive.region.attach(self._pool)  # type: ignore[attr-defined]
            except Exception as error:  # each class objects to being pickled in its own way
                self._pool.close()
                message = f"this uses an object that cannot be copied to a worker process: {error}"
                advice = "open or make it inside the function, or leave out `workers`"
                raise ConversionError(Code.ARGUMENT, message, advice, node.origin.span) from None

    def serving(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        if not self._nodes:
            return dataset
        # A call that waits for a worker holds one of the dataset's threads, and tf.data takes that for work.
        options, waiting = tf.data.Options(), _CALLS_PER_WORKER * self._count
        options.threading.private_threadpool_size = options.autotune.cpu_budget = _cores() + waiting
        dataset = dataset.with_options(options)
        self._datasets += 1
        weakref.finalize(dataset, self._release)
        return dataset

    def _release(self) -> None:
        self._datasets -= 1
        if not self._datasets:
            self._pool.close()
