"""Changes to a generated module, which must be a copy of its own."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from np2tf.checking.graphs import plain
from np2tf.emit.manifest import helpers_of, namespaces, rebind


def helper(module: types.ModuleType, name: str) -> Callable[..., Any] | None:
    return helpers_of(module).get(name.lstrip("_"))


def sampler_name(module: types.ModuleType, sampler: Callable[..., Any]) -> str:
    return next((role for role, function in helpers_of(module).items() if function is sampler), sampler.__name__)


def wrap_helper(module: types.ModuleType, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper is called in the helper's place, with the helper as its first argument."""
    if found := helper(module, name):
        rebind(module, found, functools.partial(wrapper, found))


class Xla:
    """Stands for `tf` in a module, counts the calls into XLA that are traced, and may run them without it."""

    def __init__(self, module: types.ModuleType, enabled: bool) -> None:
        self.calls, self._enabled = 0, enabled
        for namespace in namespaces(module):
            for name, value in namespace.items():
                if value is tf:
                    namespace[name] = self
                elif getattr(value, "_jit_compile", False):
                    namespace[name] = self._counted(value)

    def __getattr__(self, name: str) -> Any:
        return getattr(tf, name)

    def function(self, function: Any = None, **options: Any) -> Any:
        if function is None:
            return functools.partial(self.function, **options)
        traced = tf.function(function, **options)
        return self._counted(traced) if options.get("jit_compile") else traced

    def _counted(self, fused: Any) -> Callable[..., Any]:
        @plain
        def call(*args: Any, **kwargs: Any) -> Any:
            self.calls += 1
            return (fused if self._enabled else fused.python_function)(*args, **kwargs)

        return call
