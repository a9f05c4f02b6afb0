"""What may run at compile time. Impurity cannot be seen after the fact, so this is an allowlist."""

from __future__ import annotations

import enum
import os
import re
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.staging.registry import library_of

_LIBRARIES = {"numpy", "scipy", "cv2", "math", "cmath", "operator", "colorsys", "fractions", "statistics", "bisect"}
_LIBRARIES |= {"string", "re", "struct", "decimal"}
_DATA_LIBRARIES = {"builtins", "collections", "array", "pathlib", "pandas", "PIL"}  # whose objects are plain data
# Anything in those that draws, reads, writes, waits, or sets a global.
_IMPURE_MODULE = re.compile(r"random|\.io\b|_io\b|npyio|datasets|qmc|sampling|testing|ctypeslib|memmap|_config|cluster")
_STATEFUL_CLASSES = re.compile(r"cv2|scipy\.integrate")  # their objects change as they are used
_IMPURE_NAME = re.compile(
    r"rand|rvs|sampl|seed|rng|shuffle|permutation_test|bootstrap|monte|anneal|evolution|basinhop|kmeans|grabcut"
    r"|load|save|file|read|write|dump|show|wait|window$|video|print|^set[^d]|^geterr|tick|datetime|^iter$|^next$"
    r"|fromtxt|fromregex|memmap|datasource|methodcaller|attrgetter|^i(or|and|xor|sub)$|^delitem$|nditer|ndenumerate",
    re.IGNORECASE,
)
_PURE_NAMES = {"get_window", "resample", "resample_poly", "downsample", "upsample", "createHanningWindow", "setxor1d"}
_BUILTINS = {abs, all, any, bin, bool, bytes, chr, complex, divmod, float, format, frozenset, hex, int, len, list, max}
_BUILTINS |= {min, oct, ord, pow, range, repr, round, set, slice, sorted, str, sum, tuple, dict}
_PATHS = {"join", "split", "splitext", "basename", "dirname", "normpath"}
IMMUTABLE = (str, bytes, int, float, complex, frozenset, range, slice, np.generic, np.dtype, enum.Enum)
_SET_QUERIES = {"union", "intersection", "difference", "symmetric_difference", "issubset", "issuperset", "isdisjoint"}


def is_pure(function: Any) -> bool:
    """Whether a call on constants always gives the same result, and changes nothing but its array arguments."""
    name = str(getattr(function, "__name__", type(function).__name__))
    owner = getattr(function, "__self__", None)
    home = getattr(function, "__objclass__", None) or (None if isinstance(owner, types.ModuleType) else owner)
    home = home if home is None or isinstance(home, type) else type(home)
    if home is not None and library_of(home) == "builtins":
        return issubclass(home, IMMUTABLE) or (home is set and name in _SET_QUERIES) or home is re.Pattern
    if home is not None and _STATEFUL_CLASSES.match(str(home.__module__)) and home.__name__ != "CLAHE":
        return False
    if isinstance(function, np.vectorize) or (isinstance(function, np.ufunc) and name.endswith("(vectorized)")):
        return False  # it calls Python code
    library = library_of(home or function)
    if library == "builtins":
        return function in _BUILTINS or (isinstance(function, type) and issubclass(function, BaseException))
    if library == "os":
        return name in _PATHS
    if library not in _LIBRARIES or _IMPURE_MODULE.search(str(getattr(home or function, "__module__", ""))):
        return False
    return name in _PURE_NAMES or not _IMPURE_NAME.search(name)


def is_inert(argument: Any) -> bool:
    """Whether a pure function can be given it: it hides no draw, no state and none of the user's code."""
    if argument is None or argument is ... or isinstance(argument, (*IMMUTABLE, types.ModuleType)):
        return True
    if isinstance(argument, type):
        return library_of(argument) == "builtins" or is_pure(argument)
    if callable(argument):
        return is_pure(argument)
    kind = type(argument)
    if isinstance(argument, Iterator) or _IMPURE_MODULE.search(kind.__module__):
        return False
    return library_of(kind) in _LIBRARIES or library_of(kind) in _DATA_LIBRARIES or hasattr(kind, "as_numpy_dtype")


def refuse_environment(value: Any) -> None:
    if value is os.environ:
        raise ConversionError(Code.IMPURE, "the environment can change between calls", "read it outside the function")
