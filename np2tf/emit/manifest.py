"""How `check` finds, in a loaded module, the helpers that every draw goes through.

A generated file ends with a dict of them by role: `keys`, `draw`, and each sampler under its own name.
"""

from __future__ import annotations

import inspect
import re
import types
from collections.abc import Callable
from typing import Any

MANIFEST = "__np2tf_helpers__"
SHARED_MARK = "__np2tf_shared__"  # a global of a shared module of helpers
_FIRST_PARAMETERS = {"keys": "seed", "draw": "sampler"}  # by which they are known in a file without a manifest

Namespace = dict[str, Any]


def namespaces(module: types.ModuleType) -> list[Namespace]:
    """The module's globals, and then those of the shared module that it takes its helpers from, if any."""
    own = vars(module)
    homes = (value.__globals__ for value in own.values() if isinstance(value, types.FunctionType))
    return [own, *{id(home): home for home in homes if SHARED_MARK in home and home is not own}.values()]


def helpers_of(module: types.ModuleType) -> dict[str, Callable[..., Any]]:
    """By role. Files from before the manifest only have the helpers' names, with a number if the user took one."""
    if MANIFEST in vars(module):
        return dict(vars(module)[MANIFEST])
    found: dict[str, Callable[..., Any]] = {}
    for name, value in vars(module).items():
        if inspect.isfunction(value) and name.startswith("_"):
            role = re.sub(r"^_+|_*\d*$", "", name)
            if value.__code__.co_varnames[:1] == (_FIRST_PARAMETERS.get(role, "bits"),):
                found[role] = value
    return found


def rebind(module: types.ModuleType, old: object, new: object) -> None:
    """Make all the code that uses `old` use `new`. The module must be a copy, and so must its shared module."""
    for namespace in (*namespaces(module), vars(module).get(MANIFEST, {})):
        namespace.update({name: new for name, value in namespace.items() if value is old})
