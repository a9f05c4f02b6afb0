"""`np2tf.rule`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from np2tf.errors import Code, ConversionError
from np2tf.staging.registry import Rule, register

_Replacement = TypeVar("_Replacement", bound=Callable[..., Any])


def rule(target: Callable[..., Any], *aliases: Callable[..., Any]) -> Callable[[_Replacement], _Replacement]:
    """Compile the decorated function wherever converted code calls `target`.

    It takes the target's arguments, and is written in NumPy or TensorFlow like any other code that np2tf converts.
    The target itself is not changed, so `np2tf.check` compares the two.
    """
    for each in (target, *aliases):
        if not callable(each):
            message = f"np2tf.rule takes the function that the rule is for, not a {type(each).__name__}"
            raise ConversionError(Code.BAD_INPUT, message, "write it as `@np2tf.rule(library.function)`")

    def declare(replacement: _Replacement) -> _Replacement:
        if not callable(replacement):
            message = f"a rule must be a function, not a {type(replacement).__name__}"
            raise ConversionError(Code.BAD_INPUT, message, "write `@np2tf.rule(library.function)` above a `def`")
        register(Rule((target, *aliases), replacement, interpreted=True))
        return replacement

    return declare
