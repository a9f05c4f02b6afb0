"""A Python region as the graph calls it, when worker processes run it."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from np2tf.runtime.fallback import _python_op
from np2tf.workers import child
from np2tf.workers.memory import Slab, arrays_in, packing, places, sizes_of
from np2tf.workers.seeding import Seeded
from np2tf.workers.settings import switches

if TYPE_CHECKING:
    from np2tf.workers.pool import Pool

_MOST_LENT = 32  # slabs that tensors live in; beyond that the user is keeping them, and gets copies
_numbers = itertools.count()


class RemoteRegion:
    """`contract` has the arguments of `_outcome`. It can be traced at once, and run after `attach`."""

    def __init__(self, seeded: Seeded, contract: dict[str, Any]) -> None:
        self._seeded, self._contract = seeded, contract
        self._types, self._written = contract["types"], contract.get("written", ())
        self._number, self._room = next(_numbers), 1
        self._lent: set[Slab] = set()
        self._stored: child.Stored | None = None
        self.where: str = contract["where"]

    def attach(self, pool: Pool) -> None:
        """Send the workers the region as it is now, with all that it refers to."""
        from np2tf.workers.pool import dumps  # which needs loky

        self._seeded.find_generators()
        size, write = packing((self._seeded, self._contract, switches()), dumps)
        self._pool, slab, earlier = pool, pool.arena.take(size), self._stored
        self._stored = child.Stored(self._number, next(_numbers), slab, write(pool.arena.mapped(slab)))
        if earlier:
            pool.arena.give_back(earlier.slab)

    def sample(self, inputs: Sequence[Any]) -> Any:
        return _python_op(self._run_sample, inputs, self._types, self._written)

    def batch(self, inputs: Sequence[Any]) -> Any:
        return _python_op(self._run_batch, inputs, self._types, self._written, inputs[0].shape[:1])

    def _run_sample(self, *given: Any) -> list[Any]:
        memory, target = self._target(self._room)
        ((packed, size),) = self._run(child.run_sample, given, target, [()])
        self._room = max(self._room, size)
        return self._handed_over(packed.loaded(memory))

    def _run_batch(self, *given: Any) -> list[Any]:
        count = len(given[0])
        types = [
            (dtype, [count, *(given[s[0]].shape[1 + s[1]] if isinstance(s, tuple) else s for s in sizes)])
            for dtype, sizes in self._types
        ]
        types += [(given[position].dtype.name, given[position].shape) for position in self._written]
        memory, target = self._target(places(sizes_of(types))[1])
        step = max(-(-count // self._pool.count), 1)
        self._run(child.run_rows, given, target, [(types, range(count)[k : k + step]) for k in range(0, count, step)])
        return self._handed_over(arrays_in(memory, types))

    def _run(self, task: Any, given: Sequence[Any], target: Slab, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        arena = self._pool.arena
        size, write = packing(given)
        source = arena.take(size)
        try:
            shared = self._stored, write(arena.mapped(source)), source, target
            answers = self._pool.run(task, [(*shared, *own) for own in calls])
        finally:
            arena.give_back(source)
        if failure := next((answer for answer in answers if isinstance(answer, child.Failure)), None):
            error = ValueError(failure.message)
            error.row = failure.row  # type: ignore[attr-defined]
            raise error
        return answers

    def _target(self, size: int) -> tuple[Any, Slab]:
        """Room for results, which is free again when no array or tensor lives in it."""
        arena = self._pool.arena
        memory = np.frombuffer(arena.mapped(slab := arena.take(size)), np.uint8)
        self._lent.add(slab)
        weakref.finalize(memory, self._release, slab).atexit = False
        return memory, slab

    def _release(self, slab: Slab) -> None:
        self._lent.discard(slab)
        self._pool.arena.give_back(slab)

    def _handed_over(self, results: list[Any]) -> list[Any]:
        return [np.array(result) for result in results] if len(self._lent) > _MOST_LENT else results
