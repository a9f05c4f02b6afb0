"""Paths whose symbolic links were followed. A graph cannot read a link, but it can open the file through it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, NoReturn

from np2tf.ruleapi import Array, Model, python, rule
from np2tf_rules.os.paths import as_path

ONLY_OPENED = "a graph cannot read symbolic links, so a resolved path can only be opened; `abspath` gives text"


@dataclass(frozen=True, eq=False)
class Resolved(Model):
    """Its text is unknown. `_leads_there` names the same file."""

    _leads_there: Any
    _kind: type

    @property
    def stands_for(self) -> type:  # type: ignore[override]
        return self._kind

    def _as_text(self) -> Resolved:
        return Resolved(self._leads_there, str)

    as_posix = _as_text

    def __fspath__(self) -> NoReturn:
        raise NotImplementedError(ONLY_OPENED)

    def __eq__(self, other: Any) -> NoReturn:
        raise NotImplementedError(ONLY_OPENED)

    def __bool__(self) -> bool:
        return True


def resolved(text: Any, kind: type) -> Any:
    """A constant from the root, such as `__file__`, is resolved at once."""
    if isinstance(text, Array) or not os.path.isabs(text):
        return Resolved(text, kind)
    return python.adopt(kind(os.path.realpath(text)))


@rule(os.path.realpath, limits=ONLY_OPENED, always=True)
def realpath(filename: object) -> object:
    if python.type_of(text := as_path(filename)) is not str:
        raise NotImplementedError("resolving a path that is bytes; decode it first")
    return resolved(text, str)
