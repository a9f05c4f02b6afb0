"""For a rule's `watched`: shows `check` the calls that a real library makes of a module or of a generator."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy

Watch: TypeAlias = Callable[[Any], Any]


class Watched:
    """A module or a generator whose functions are called through `watch`."""

    def __init__(self, real: object, watch: Watch) -> None:
        self._real, self._watch = real, watch

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._real, name)
        if isinstance(member, types.ModuleType):
            return Watched(member, self._watch)
        if member is numpy.random.default_rng:
            return self._default_rng
        return self._watch(member) if callable(member) and not isinstance(member, type) else member

    def _default_rng(self, seed: object = None) -> Watched:
        return seed if isinstance(seed, Watched) else Watched(self._watch(numpy.random.default_rng)(seed), self._watch)


@contextlib.contextmanager
def watching(places: Iterable[tuple[object, str]], watch: Watch, kind: type[Watched] = Watched) -> Iterator[None]:
    """Meanwhile these attributes of these objects are watched. Those that an outer call watches are left to it."""
    found = [(owner, name, real) for owner, name in places if not isinstance(real := getattr(owner, name), Watched)]
    for owner, name, real in found:
        setattr(owner, name, kind(real, watch))
    try:
        yield
    finally:
        for owner, name, real in found:
            setattr(owner, name, real)
