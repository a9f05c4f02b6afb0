"""Runs `name_pipeline` and `np2tf.pipeline` from the outside: their stages, parts, short last batch and shuffle.

A seed decides a pipeline's order and each sample's draws, whatever the function. So a pipeline over a *witness*, which
only reports what it is given, tells which sample and which draws each result should come from.
"""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.checking.code import Code
from np2tf.checking.graphs import GraphError, as_arrays, failures, from_python, plain, rows_of, tensor_specs
from np2tf.checking.judging import Side, Trial
from np2tf.checking.patching import Xla
from np2tf.checking.playback import Outcome, Playback, outcome
from np2tf.checking.subject import Sample, Subject
from np2tf.emit.manifest import rebind
from np2tf.runtime.pipelines import _pipeline

_BATCH_SIZES, _BATCH_ELEMENTS = (128, 64, 32, 16, 8), 6_000_000


def batch_size_for(usual: Trial) -> int:
    """The usual one, or less for large samples. The optimisations that a batch gets follow from its elements."""
    return next((size for size in _BATCH_SIZES if size * usual.elements <= _BATCH_ELEMENTS), _BATCH_SIZES[-1])


@plain
def _report(index: Any, **given: Any) -> Any:
    return tf.stack([index, *(given.values() or [tf.zeros_like(index)])])


def witness(file: Code | None, source: Any, seed: int, shuffle: bool = False) -> Any:
    """A Dataset of each position's row of `source` and seed, in a file's pipeline or else in `np2tf.pipeline`."""
    if file is None:
        return _pipeline(source, None, False, shuffle, seed, False, None, whole=(_report, "seed"))
    module = file.load()
    for stage in filter(None, map(vars(module).get, (file.name, f"{file.name}_fused"))):  # it runs one of them
        rebind(module, stage, _report)
    with failures():
        return pipeline_of(file, module)(source, None, shuffle=shuffle, seed=seed)


def schedule(witness: Any, count: int) -> list[tuple[int, int]]:
    """For the witness's next epoch."""
    with failures():
        found = [(int(index), int(seed)) for index, seed in witness.take(count).as_numpy_iterator()]
    if sorted(index for index, _ in found) != list(range(count)):
        raise GraphError(f"of {count} samples, it does not give each one once")
    return found


def dataset_of(subject: Subject, samples: Sequence[Sample], held: tuple[Any, ...] = ()) -> Any:
    """Each pass gives what `samples` then holds."""
    specs = tensor_specs(subject)

    @plain
    def element(index: Any) -> Any:
        return (*held, *(subject.element(from_python(lambda k: samples[k], [index], specs)) or ()))

    return _indices(samples).map(element)


def _indices(samples: Sequence[Sample]) -> Any:
    @plain
    def indices(_: Any) -> Any:
        (count,) = from_python(lambda: np.int64(len(samples)), [], [tf.TensorSpec([], tf.int64)])
        return tf.data.Dataset.range(count)

    return tf.data.Dataset.range(1).flat_map(indices)


def results_of(dataset: Any, trials: Sequence[Trial], batch_size: int | None, padded: bool) -> list[Any]:
    """One pass, as a result for each of the trials that it should give."""
    rows: list[Any] = []
    with failures():
        for batch in dataset:
            if len(rows) == len(trials):
                raise GraphError(f"it gives more than the {len(trials)} samples of its source")
            rows += rows_of(batch, min(batch_size, len(trials) - len(rows))) if batch_size else [as_arrays(batch)]
    if len(rows) < len(trials):
        raise GraphError(f"it gives {len(rows)} of the {len(trials)} samples of its source")
    return [_unpadded(row, trial.got) if padded else row for row, trial in zip(rows, trials)]


def _unpadded(row: Any, model: Any) -> Any:
    """A row that holds more than zeros past the model's shape stays as it is, and so differs."""
    members, models = trees.children(row), trees.children(model)
    if members is not None and models is not None and members.keys() == models.keys():
        return trees.rebuilt(row, {key: _unpadded(member, models[key]) for key, member in members.items()})
    if not isinstance(row, np.ndarray) or row.ndim != np.ndim(model):
        return row
    window: Any = (*map(slice, model.shape), ...)
    kept = row[window]
    return kept if np.count_nonzero(kept) == np.count_nonzero(row) else row


def pipeline_of(code: Code, module: types.ModuleType) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(module, f"{code.name}_pipeline")
    return function


class SteeredPipeline:
    """One pipeline over a Dataset, with an epoch for each group of cases."""

    def __init__(self, subject: Subject, code: Code, usual: Trial, padded: bool) -> None:
        assert code.pipeline is not None
        self._batch_size = None if subject.dataset is not None else batch_size_for(usual)
        self._padded, self._code = padded and self._batch_size is not None, code
        self._samples: list[Sample] = []
        module = code.pipeline(self._batch_size, self._padded)
        xla, self._playback = Xla(module, enabled=True), Playback(module)
        source = dataset_of(subject, self._samples, code.held)
        with failures():
            self._dataset = pipeline_of(code, module)(source, self._batch_size, seed=0, padded=self._padded)
        self.side = Side("in the pipeline's stages", fused=xla.calls > 0)

    @functools.cached_property
    def _witness(self) -> Any:
        return witness(self._code if self._code.is_file else None, _indices(self._samples), seed=0)

    def results(self, trials: Sequence[Trial]) -> Iterator[Outcome]:
        def run() -> list[Any]:
            self._samples[:] = [trial.case.sample for trial in trials]
            self._playback.load(trials, [seed for _, seed in schedule(self._witness, len(trials))])
            return results_of(self._dataset, trials, self._batch_size, self._padded)

        yield outcome(trials, run)
