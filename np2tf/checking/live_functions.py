"""Every Python function in the process, with those that `gc.freeze()` hides from `gc.get_objects()`."""

from __future__ import annotations

import gc
import types
import weakref
from collections import defaultdict
from collections.abc import Iterable

_ByFile = defaultdict[str, list[types.FunctionType]]


class _Frozen:
    """The collector lists frozen objects only if they are thawed, which is slow, so that is done once for a freeze."""

    def __init__(self) -> None:
        self._marker: object = None  # a function that any later freeze will hide. Counting the frozen ones is slow too
        self.by_file: dict[str, Iterable[types.FunctionType]] = {}

    def update(self, listed: _ByFile) -> None:
        if self._marker not in listed[_listed.__code__.co_filename]:
            if gc.get_freeze_count():
                gc.unfreeze()
                gc.collect()  # or garbage would be frozen for good
                self.by_file = {file: weakref.WeakSet(functions) for file, functions in _listed().items()}
                gc.freeze()
            self._marker = lambda: None


_FROZEN = _Frozen()


def _listed() -> _ByFile:
    found = _ByFile(list)
    for function in [each for each in gc.get_objects() if type(each) is types.FunctionType]:
        found[function.__code__.co_filename].append(function)
    return found


class LiveFunctions:
    """As they are when this is made."""

    def __init__(self) -> None:
        self._listed = _listed()
        _FROZEN.update(self._listed)

    def of(self, file: str) -> list[types.FunctionType]:
        return list(dict.fromkeys([*_FROZEN.by_file.get(file, ()), *self._listed[file]]))
