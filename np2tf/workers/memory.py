"""Memory that the parent shares with its workers. It has no name, so it cannot outlive them."""

from __future__ import annotations

import collections
import functools
import mmap
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_ALIGNMENT = 64  # bytes, at which TensorFlow takes over an array without copying it
_SMALLEST_SHARED = 1 << 14  # bytes; a smaller array travels with its message


class Slab(NamedTuple):
    offset: int
    size: int


class Arena:
    """One file in memory, which grows as slabs are cut from it. Pages that are never written cost nothing."""

    def __init__(self) -> None:
        has_memfd = hasattr(os, "memfd_create")  # unlike /dev/shm, which a container limits to 64 MB
        self.file = open(os.memfd_create("np2tf"), "r+b") if has_memfd else tempfile.TemporaryFile()  # noqa: SIM115
        self.mapped = functools.cache(functools.partial(mapped, self.file.fileno()))
        self._free: dict[int, list[Slab]] = collections.defaultdict(list)
        self._lock, self._end = threading.Lock(), 0

    def take(self, size: int) -> Slab:
        size = max(1 << (size - 1).bit_length(), mmap.ALLOCATIONGRANULARITY)
        with self._lock:
            if self._free[size]:
                return self._free[size].pop()
            self._end += size
            self.file.truncate(self._end)
            return Slab(self._end - size, size)

    def give_back(self, slab: Slab) -> None:
        self._free[slab.size].append(slab)  # without the lock, since the garbage collector calls this too


def mapped(file: int, slab: Slab, access: int = mmap.ACCESS_WRITE) -> mmap.mmap:
    return mmap.mmap(file, slab.size, access=access, offset=slab.offset)


def places(sizes: Sequence[int]) -> tuple[list[slice], int]:
    """Where pieces of these sizes lie in a slab, and the room that they take."""
    found, end = [], 0
    for size in sizes:
        found.append(slice(end, end + size))
        end += -(-size // _ALIGNMENT) * _ALIGNMENT
    return found, end


def arrays_in(memory: NDArray[np.uint8], types: Sequence[tuple[str, Sequence[int]]]) -> list[NDArray[Any]]:
    spots, _ = places(sizes_of(types))
    return [memory[spot].view(dtype).reshape(shape) for spot, (dtype, shape) in zip(spots, types)]


def sizes_of(types: Sequence[tuple[str, Sequence[int]]]) -> list[int]:
    return [np.dtype(dtype).itemsize * int(np.prod(shape)) for dtype, shape in types]


@dataclass(frozen=True)
class Packed:
    """A pickle whose large arrays lie in a slab."""

    pickled: bytes
    spots: list[slice]

    def loaded(self, memory: Any) -> Any:
        return pickle.loads(self.pickled, buffers=[memoryview(memory)[spot] for spot in self.spots])


def packing(value: Any, dumps: Callable[..., bytes] = pickle.dumps) -> tuple[int, Callable[[Any], Packed]]:
    """The room that a value needs, and a function that writes it there."""
    buffers: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if is_large := buffer.raw().nbytes >= _SMALLEST_SHARED:
            buffers.append(buffer.raw())
        return not is_large

    pickled = dumps(value, protocol=5, buffer_callback=stays_inside)
    spots, size = places([buffer.nbytes for buffer in buffers])

    def write(memory: Any) -> Packed:
        for spot, buffer in zip(spots, buffers):
            np.frombuffer(memory, np.uint8)[spot] = np.frombuffer(buffer, np.uint8)  # NumPy copies without the GIL
        return Packed(pickled, spots)

    return size, write
