"""Objects that keep state where Python cannot see it: an open file, a video, a database cursor, a network's input."""

from __future__ import annotations

import functools
import gc
import io
import sys
import types
import zipfile
from typing import Any

from np2tf.state import State

_NATIVE_MEMBERS = (types.MethodDescriptorType, types.WrapperDescriptorType)
# Their native objects are plain data, or keep nothing from one call to the next. Any other library's may.
_STATELESS = {"numpy", "scipy", "sklearn", "pandas", "PIL", "h5py", "numba", "ml_dtypes", "tensorflow", "keras"}
_STATELESS |= {"pydantic_core", "regex", "tokenizers", "sentencepiece", "pyarrow", "google"}
_STATELESS |= sys.stdlib_module_names - {"sqlite3", "mmap", "_ctypes", "_dbm", "_gdbm", "_socket"}
_CACHED_FUNCTION = type(functools.cache(int))


def handles_of(call: object) -> list[Any]:
    """Those that it can reach now, so also any that it has opened on first use."""
    things = list(State({"": call}).objects.values())
    if caches := [gc.get_referents(thing) for thing in things if isinstance(thing, _CACHED_FUNCTION)]:
        things += State({"": caches}).objects.values()
    locked = {id(thing.fp) for thing in things if isinstance(thing, zipfile.ZipFile)}  # it has its own lock
    return [thing for thing in things if id(thing) not in locked and _is_handle(thing)]


def _is_handle(thing: object) -> bool:
    if isinstance(thing, io.IOBase):
        return not thing.closed and thing.readable()
    return _hides_state(type(thing))


def _hides_state(kind: type) -> bool:
    bases = (base for base in kind.__mro__ if str(base.__module__).partition(".")[0] not in _STATELESS)
    members = ((base, member) for base in bases for member in vars(base).values())
    return any(isinstance(member, _NATIVE_MEMBERS) and member.__objclass__ is base for base, member in members)
