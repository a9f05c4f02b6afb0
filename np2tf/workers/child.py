"""What a worker process runs."""

from __future__ import annotations

import functools
import mmap
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from np2tf.runtime.python_calls import _outcome
from np2tf.workers.memory import Packed, Slab, arrays_in, mapped, packing
from np2tf.workers.settings import set_switches

_arena = -1  # its file descriptor
_regions: dict[int, tuple[int, Callable[[Sequence[Any]], list[Any]]]] = {}  # with their versions


class Stored(NamedTuple):
    """A region, as the workers load it."""

    number: int
    version: int
    slab: Slab
    packed: Packed


class Failure(NamedTuple):
    message: str
    row: int | tuple[()] = ()


def start(arena: int, parent: int) -> None:
    global _arena
    _arena = arena
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and is for the parent to act on
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


@functools.cache
def _memory(slab: Slab) -> Any:
    return np.frombuffer(mapped(_arena, slab), np.uint8)


def _region(stored: Stored) -> Callable[[Sequence[Any]], list[Any]]:
    if _regions.get(stored.number, (None,))[0] != stored.version:
        # The arrays that it holds are shared by all the workers, until one of them writes.
        seeded, contract, switches = stored.packed.loaded(mapped(_arena, stored.slab, mmap.ACCESS_COPY))
        set_switches(switches)
        seeded.find_generators()
        _regions[stored.number] = stored.version, functools.partial(_outcome, seeded, **contract)
    return _regions[stored.number][1]


def _loaded(inputs: Packed, source: Slab) -> list[Any]:
    """Pickle keeps an array read-only if it was, though this one is a copy."""
    return [np.require(x, requirements="W") if isinstance(x, np.ndarray) else x for x in inputs.loaded(_memory(source))]


def run_sample(stored: Stored, inputs: Packed, source: Slab, target: Slab) -> tuple[Packed, int] | Failure:
    """Also gives the room that the results need. If `target` has less, they go with the answer."""
    region = _region(stored)
    try:
        results = region(_loaded(inputs, source))
    except ValueError as error:
        return Failure(str(error))
    size, write = packing([np.asarray(result, order="C") for result in results])
    return write(_memory(target)) if size <= target.size else Packed(pickle.dumps(results), []), size


def run_rows(
    stored: Stored, inputs: Packed, source: Slab, target: Slab, types: Sequence[tuple[str, Sequence[int]]], rows: range
) -> Failure | None:
    """Fills some rows of a batch, whose arrays of these types lie in `target`."""
    region, columns, outputs = _region(stored), _loaded(inputs, source), arrays_in(_memory(target), types)
    for row in rows:
        try:
            results = region([column[row] for column in columns])
        except ValueError as error:
            return Failure(str(error), row)
        for output, result in zip(outputs, results):
            output[row] = result
    return None
