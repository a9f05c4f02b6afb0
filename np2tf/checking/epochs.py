"""One epoch of a pipeline that nothing has been changed in, as its user runs it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.checking.code import Code
from np2tf.checking.graphs import GraphError, failures
from np2tf.checking.judging import Side, Trial
from np2tf.checking.pipelines import batch_size_for, dataset_of, pipeline_of, results_of, schedule, witness
from np2tf.checking.replay import Replayer
from np2tf.checking.subject import Case, Difference, Sample, Subject
from np2tf.errors import ConversionError
from np2tf.project.datasets import gives_batches

LAST_BATCH = 3  # samples
_SEEDS_TRIED, _FIRST_BATCHES = 3, 2


class NotRun(Exception):
    """Says why there is no epoch to compare."""


@dataclass(frozen=True)
class _Plan:
    samples: Sequence[Sample]
    source: Any  # which holds them; None for a dataset object
    rows: Any  # their numbers, as a source of the same kind
    batch_size: int | None
    shuffle: bool = True
    batches: int = -1  # that are taken; -1 for all


def _plan(subject: Subject, working: Sequence[Trial]) -> _Plan:
    """A whole batch and a short one, shuffled, of samples that have worked. Of a dataset object, its first items."""
    batch_size = batch_size_for(working[0])
    if subject.dataset is not None:
        size = None if gives_batches(subject.dataset) else batch_size
        batches = _FIRST_BATCHES if size else _FIRST_BATCHES * LAST_BATCH
        indices = np.arange(min(len(subject.dataset), batches * (size or 1)))
        return _Plan([(np.array(k),) for k in indices], None, tf.data.Dataset.range(len(indices)), size, False, batches)
    samples = [working[k % len(working)].case.sample for k in range(batch_size + LAST_BATCH)]
    if all(isinstance(size, int) for spec in subject.specs for size in spec.shape):
        return _Plan(samples, subject.element(list(map(np.stack, zip(*samples)))), np.arange(len(samples)), batch_size)
    return _Plan(samples, dataset_of(subject, samples), tf.data.Dataset.range(len(samples)), batch_size)


@dataclass(frozen=True)
class Epoch:
    side: Side
    build: Callable[..., Any]  # takes what `name_pipeline` does
    file: Code | None  # whose own pipeline it is

    def trials(self, replayer: Replayer, working: Sequence[Trial], seed: int) -> list[Trial]:
        if not working:
            raise NotRun("the original raises on every example")
        plan = _plan(replayer.subject, working)
        try:
            seed, recorded = self._recorded(replayer, plan, seed)
            if any(trial.difference for trial in recorded):
                return recorded
            padded = plan.batch_size is not None and len({trial.shapes for trial in recorded}) > 1
            with failures(), warnings.catch_warnings(record=True):  # its notes are for when the user calls it
                dataset = self.build(plan.source, plan.batch_size, shuffle=plan.shuffle, seed=seed, padded=padded)
            results = results_of(dataset.take(plan.batches), recorded, plan.batch_size, padded)
        except GraphError as error:
            raise Difference(f"{self.side}, the TensorFlow code fails: {error}") from None
        except ConversionError as error:
            raise NotRun(f"it is refused there: {error.message}") from None
        return [replayer.again(trial, self.side, got) for trial, got in zip(recorded, results)]

    def _recorded(self, replayer: Replayer, plan: _Plan, seed: int) -> tuple[int, list[Trial]]:
        """The seed of an epoch in which nothing raises, and what each of its positions should give."""
        for attempt in range(seed, seed + _SEEDS_TRIED):
            trials = []
            for index, own in schedule(witness(self.file, plan.rows, attempt, plan.shuffle), len(plan.samples)):
                trials.append(replayer.recorded(Case(plan.samples[index], own)))
                if not trials[-1].works:
                    break
            if not trials[-1].failure or trials[-1].difference:
                return attempt, trials
        raise NotRun("the original raises somewhere in each epoch that was tried")


def epochs_of(code: Code, subject: Subject) -> Iterator[Epoch]:
    if code.is_file and subject.element(subject.specs):
        yield Epoch(Side(f"through `{code.name}_pipeline`"), pipeline_of(code, code.load()), code)
    if code.live:
        yield Epoch(Side("through `np2tf.pipeline`"), code.live, None)
