"""Gives steered draws to code in which no Python can run, as under XLA.

A draw's bits follow from its seed. So a table, from the bits that would be drawn to those that the recording used,
steers every form of the code alike. It is a variable, which lets XLA compile once for all the cases.
"""

from __future__ import annotations

import functools
import itertools
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from np2tf.checking.code import Code
from np2tf.checking.graphs import GraphError, MappedFunction
from np2tf.checking.judging import IN_A_BATCH, Side, Trial, batches
from np2tf.checking.patching import Xla, wrap_helper
from np2tf.checking.subject import Subject

_BUCKET_BITS, _BUCKET_SIZE = 15, 6
_FUSED_ROWS = 8  # of every batch, since XLA compiles again for each size

Outcome = tuple[Sequence[Trial], Sequence[Any], str]  # the cases that ran together, their results, and any failure


class Form(Protocol):
    """A form of the TensorFlow code, which can be given the draws of recorded trials."""

    side: Side

    def results(self, trials: Sequence[Trial]) -> Iterator[Outcome]: ...


class Playback:
    def __init__(self, module: types.ModuleType) -> None:
        self._variables: tuple[Any, Any] | None = None  # made when the first draw is traced
        wrap_helper(module, "_draw", self._draw)
        wrap_helper(module, "_keys", self._keys)

    def load(self, trials: Sequence[Trial], seeds: Sequence[int] = ()) -> None:
        """`seeds` are those that the code will be given, where they are not the trials' own."""
        if self._variables is None:
            return
        changes = {given % 2**64: trial.case.seed % 2**64 for given, trial in zip(seeds, trials)}
        for draw in (draw for trial in trials if trial.case.steering.steers for draw in trial.draws):
            moved = draw.natural != draw.bits
            changes.update(zip(draw.natural[moved].tolist(), draw.bits[moved].tolist()))
        for variable, value in zip(self._variables, _hashed(changes)):
            variable.assign(value.view(np.int64))

    def _draw(self, real: Callable[..., Any], sampler: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return real(lambda bits, *parameters: sampler(self._changed(bits), *parameters), *args, **kwargs)

    def _keys(self, real: Callable[..., Any], seed: Any, *args: Any, **kwargs: Any) -> Any:
        if tf.is_tensor(seed) and seed.dtype == tf.int64:
            seed = tf.bitcast(self._changed(tf.bitcast(seed, tf.uint64)), tf.int64)
        return real(seed, *args, **kwargs)

    def _changed(self, bits: Any) -> Any:
        if self._variables is None:
            with tf.init_scope(), tf.device("CPU"):
                salt, table = (tf.Variable(value.view(np.int64), trainable=False) for value in _hashed({}))
            self._variables = salt, table
        salt, table = self._variables
        bucket = tf.bitwise.right_shift(bits * tf.bitcast(salt, tf.uint64), np.uint64(64 - _BUCKET_BITS))
        olds, flips = tf.unstack(tf.gather(table, tf.cast(bucket, tf.int32)), 2, axis=-2)
        own = tf.bitcast(bits, tf.int64)
        flip = tf.reduce_sum(tf.where(tf.equal(olds, own[..., None]), flips, tf.zeros_like(flips)), axis=-1)
        return tf.bitcast(own ^ flip, tf.uint64)


def _hashed(changes: Mapping[int, int]) -> tuple[Any, Any]:
    """A salt that overfills no bucket, and for each bucket its old bits and those to flip in them."""
    olds, news = (np.array(list(part), np.uint64) for part in (changes, changes.values()))
    for attempt in itertools.count():
        salt = np.random.SeedSequence(attempt).generate_state(1, np.uint64) | np.uint64(1)
        buckets = (olds * salt >> np.uint64(64 - _BUCKET_BITS)).astype(int)
        if np.bincount(buckets).max(initial=0) <= _BUCKET_SIZE:
            break
    order = np.argsort(buckets)
    places = np.arange(len(order)) - np.searchsorted(buckets[order], buckets[order])
    table = np.zeros((1 << _BUCKET_BITS, 2, _BUCKET_SIZE), np.uint64)
    table[buckets[order], :, places] = np.stack([olds, olds ^ news], 1)[order]
    return salt.reshape(()), table


def compatible(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Groups that one table can serve. Cases that seed a generator alike may steer the same bits apart."""
    groups: list[tuple[set[int], list[Trial]]] = []
    for trial in trials:
        streams = {draw.stream for draw in trial.draws if draw.stream is not None}
        if not (group := next((group for group in groups if streams.isdisjoint(group[0])), None)):
            groups.append(group := (set(), []))
        group[0].update(streams)
        group[1].append(trial)
    return [members for _, members in groups]


def outcome(trials: Sequence[Trial], run: Callable[[], Sequence[Any]]) -> Outcome:
    try:
        return trials, run()[: len(trials)], ""
    except GraphError as error:
        return trials, [None] * len(trials), str(error)


class SteeredFunction:
    """The function for one sample, or the one for a batch."""

    def __init__(self, subject: Subject, code: Code, side: Side, with_xla: bool) -> None:
        module, self._batched = code.load(), side == IN_A_BATCH
        xla, self._playback = Xla(module, with_xla), Playback(module)
        function = getattr(module, code.name + "_batch" * self._batched)
        self._graph = MappedFunction(subject, function, self._batched, held=code.held)
        self.side = replace(side, fused=with_xla and xla.calls > 0)

    def results(self, trials: Sequence[Trial]) -> Iterator[Outcome]:
        self._playback.load(trials)
        rows = _FUSED_ROWS if self._batched and self.side.fused else 0
        for group in batches(trials) if self._batched else ([trial] for trial in trials):
            for start in range(0, len(group), rows or len(group)):
                part = group[start : start + (rows or len(group))]
                cases = [trial.case for trial in part] + [part[-1].case] * (rows - len(part))
                yield outcome(part, functools.partial(self._graph, cases))
