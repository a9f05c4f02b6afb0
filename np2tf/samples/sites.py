"""Where the evaluator is: the calls and statements of the user's that are under way."""

from __future__ import annotations

import types
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from np2tf.errors import Span


@dataclass(frozen=True)
class Site:
    function: types.FunctionType  # the real one, whose source holds the place
    span: Span


_calls: ContextVar[tuple[Site, ...]] = ContextVar("np2tf calls", default=())


@contextmanager
def calling(function: types.FunctionType, span: Span) -> Iterator[None]:
    token = _calls.set((*_calls.get(), Site(function, span)))
    try:
        yield
    finally:
        _calls.reset(token)


def calls_under_way() -> tuple[Site, ...]:
    """The outermost comes first."""
    return _calls.get()
