"""functools."""

from __future__ import annotations

import functools
from typing import Any

from np2tf.ruleapi import Bound, decided, python, rule
from np2tf_rules.builtins.iteration import folded


@rule(functools.partial, raw=True)
def partial(function: object, /, *args: object, **kwargs: object) -> Any:
    return Bound(function, args, tuple(kwargs.items()))


@rule(functools.reduce, raw=True)
def reduce(function: object, iterable: object, initial: object = python.UNBOUND) -> Any:
    result = folded(lambda total, item: python.invoke(function, (total, item), {}), iterable, initial)

    def checked() -> Any:
        if decided(result) is python.UNBOUND:
            raise TypeError("reduce() of empty iterable with no initial value")
        return decided(result)

    return python.settle(checked)


@rule(functools.wraps, raw=True)
def wraps(wrapped: object) -> object:
    return Bound(functools.update_wrapper, (), (("wrapped", wrapped),))


@rule(functools.update_wrapper, raw=True)
def update_wrapper(wrapper: object, wrapped: object) -> object:
    return wrapper
