"""Makes a failing case as small and plain as it can be while it still fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from np2tf.checking.judging import Trial
from np2tf.checking.subject import Case, Sample, Steering
from np2tf.signature import Spec

_MOST_ATTEMPTS, _FEWEST_ATTEMPTS = 120, 8
_MOST_ELEMENTS = 3_000_000  # over all the attempts


def shrunk(trial: Trial, specs: Sequence[Spec], run: Callable[[Sequence[Case]], list[Trial]]) -> Trial:
    """`run` tries some cases together, as the trial was tried."""
    others = [case for case in trial.company if case is not trial.case]
    for company in ([], others[:1], others):
        cases = [case for case in trial.company if case is trial.case or case in company]
        if (smaller := run(cases)[cases.index(trial.case)]).difference:
            trial = smaller
            break
    else:
        return trial
    attempts = min(_MOST_ATTEMPTS, max(_MOST_ELEMENTS // trial.elements, _FEWEST_ATTEMPTS))
    while attempts > 0:
        position = list(trial.company).index(trial.case)
        for case in _simpler(trial.case, specs if len(trial.company) == 1 else ()):
            attempts -= 1
            found = run([*trial.company[:position], case, *trial.company[position + 1 :]])[position]
            if found.difference and (found.run.error is None) == (trial.run.error is None):
                trial = found
                break
            if attempts <= 0:
                return trial
        else:
            break
    return trial


def _simpler(case: Case, specs: Sequence[Spec]) -> Iterator[Case]:
    if case.steering.steers:
        yield replace(case, steering=Steering())
    for sample in _smaller(case.sample, specs):
        yield replace(case, sample=sample)
    for position, array in enumerate(case.sample):
        for plainer in _plainer(array):
            if not np.array_equal(plainer, array, equal_nan=True):
                yield replace(case, sample=(*case.sample[:position], plainer, *case.sample[position + 1 :]))


def _smaller(sample: Sample, specs: Sequence[Spec]) -> Iterator[Sample]:
    """With one half of an unknown size, in every array that has that size."""
    names = [[size or (k, axis) for axis, size in enumerate(spec.shape)] for k, spec in enumerate(specs)]
    sizes = {name: size for row, array in zip(names, sample) for name, size in zip(row, array.shape)}
    for name, size in sizes.items():
        for part in (slice(size // 2), slice(size // 2, None)) if size > 1 and not isinstance(name, int) else ():
            cuts = [tuple(part if other == name else slice(None) for other in row) for row in names]
            yield tuple(np.array(array[cut], array.dtype) for array, cut in zip(sample, cuts))


def _plainer(array: Any) -> Iterator[Any]:
    """Values stay within those that the array had, and so within the user's bounds."""
    if array.dtype.kind not in "biuf" or not np.isfinite(array).any():
        return
    finite = array[np.isfinite(array)]
    plain = finite[np.abs(finite.astype(float)).argmin()]
    others = np.flatnonzero(array != plain)
    for part in (others, *np.array_split(others, 2)):
        flat = array.flatten()
        flat[part] = plain
        yield flat.reshape(array.shape)
    if array.dtype.kind == "f":
        yield np.asarray(np.clip(np.round(array, 1), finite.min(), finite.max()))
