"""Keeps Python's collector of cycles from slowing a compilation."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = 1000  # collections of young objects to one of all, which visits everything that TensorFlow has imported


@contextmanager
def collecting_later() -> Iterator[None]:
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, max(old, _SELDOM))
    try:
        yield
    finally:
        if old < _SELDOM:  # another thread's call may have raised it, and puts it back
            gc.set_threshold(young, middle, old)
