"""`np2tf.python`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, overload

_P = ParamSpec("_P")
_R = TypeVar("_R")


@dataclass(frozen=True)
class Mark:
    function: Callable[..., Any]
    returns: str | None


@overload
def python(function: Callable[_P, _R], *, returns: Any = None) -> Callable[_P, _R]: ...
@overload
def python(*, returns: Any = None) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]: ...
def python(function: Any = ..., *, returns: Any = None) -> Any:
    """Keep a function in Python, while all around it is compiled. Outside np2tf, calling it is calling `function`.

    Its result's type is learned from real samples, unless `returns` states it: as `"float32[N,3]"` or `"string"`, or
    as a tuple or dict of those.
    """
    if function is ...:
        return functools.partial(python, returns=returns)
    if not callable(function):
        raise TypeError(f"np2tf.python takes a function or a callable object, not {type(function).__name__}")

    @functools.wraps(function, updated=())
    def in_python(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    in_python.np2tf_mark = Mark(function, None if returns is None else str(returns))  # type: ignore[attr-defined]
    return in_python


def mark_of(function: Any) -> Mark | None:
    """Of what `python` gave, or of an object whose `__call__` it decorates."""
    forms: list[Any] = [function, type(function).__call__]
    for each in forms:
        mark = getattr(each, "__dict__", {}).get("np2tf_mark")
        if isinstance(mark, Mark) and each.__wrapped__ is mark.function:  # another decorator copies the attribute
            return mark if each is function else Mark(function, mark.returns)
    return None
