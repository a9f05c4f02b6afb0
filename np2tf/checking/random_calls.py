"""One random call of the original: its rule runs under real NumPy, on the recorded draws."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf import trees
from np2tf.checking.subject import Difference
from np2tf.checking.tape import Tape
from np2tf.staging.registry import Rule


def replayed(tape: Tape, rule: Rule, member: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The real call is made too, on copies. It has the last word on errors, and on the type of the result."""
    spare_args, spare_kwargs = tuple(map(_spare, args)), {name: _spare(value) for name, value in kwargs.items()}
    before = len(tape.served)
    try:
        result = rule.lowering(*map(_plain, args), **{name: _plain(value) for name, value in kwargs.items()})
    except (Exception, Difference) as error:
        member(*spare_args, **spare_kwargs)
        if isinstance(error, Difference):
            raise
        raise Difference(f"{tape.call} works, but its rule raises {type(error).__name__}: {error}") from error
    if len(tape.served) == before or type(result).__module__.startswith("np2tf"):
        return result  # it only set up a generator, or its seed was a constant and the real call has been made
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        real = member(*spare_args, **spare_kwargs)
    if tf.is_tensor(real):
        return tf.convert_to_tensor(result, real.dtype)
    if not rule.raw and not _is_picked(real, args) and _form(real) != _form(result):
        raise Difference(f"{tape.call} gives {_form(real)}, but its rule gives {_form(result)}")
    return result


def _spare(value: Any) -> Any:
    return copy.copy(value) if isinstance(value, (list, np.ndarray)) else value


def _plain(value: Any) -> Any:
    if not any(map(tf.is_tensor, trees.leaves(value))):
        return value
    return trees.map_leaves(lambda leaf: leaf.numpy() if tf.is_tensor(leaf) else leaf, value)


def _is_picked(result: Any, args: tuple[Any, ...]) -> bool:
    """Whether it is one of the caller's own objects, whose type is a matter of chance."""
    return not isinstance(result, np.ndarray) and any(
        isinstance(given, (list, tuple, np.ndarray)) and any(item is result for item in given) for given in args
    )


def _form(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    return type(value).__name__
