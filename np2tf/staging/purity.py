"""What may run at compile time. Impurity cannot be seen after the fact, so each library lists what is pure."""

from __future__ import annotations

import enum
import os
import types
from collections.abc import Iterator

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.staging.libraries import is_listed, is_users
from np2tf.staging.registry import library_of

IMMUTABLE = (str, bytes, int, float, complex, frozenset, range, slice, np.generic, np.dtype, enum.Enum)


def is_pure(function: object) -> bool:
    """Whether a call on constants always gives the same result, and changes nothing but its array arguments."""
    ufunc = getattr(function, "__self__", function)
    if isinstance(ufunc, np.ufunc) and ufunc.__name__.endswith("(vectorized)"):
        return False  # it calls Python code
    if isinstance(function, type) and issubclass(function, BaseException):
        return not is_users(function)
    return is_listed(function, "pure")


def is_inert(argument: object) -> bool:
    """Whether a pure function can be given it: it hides no draw, no state and none of the user's code."""
    if argument is None or argument is ... or isinstance(argument, (*IMMUTABLE, types.ModuleType)):
        return True
    if isinstance(argument, type):
        return library_of(argument) == "builtins" or is_pure(argument)
    if callable(argument):
        return is_pure(argument)
    kind = type(argument)
    bases = [base for base in kind.__mro__[:-1] if library_of(base) == library_of(kind)] or [kind]
    return not isinstance(argument, Iterator) and any(is_listed(b, "data") or is_listed(b, "pure") for b in bases)


def refuse_environment(value: object) -> None:
    if value is os.environ:
        raise ConversionError(Code.IMPURE, "the environment can change between calls", "read it outside the function")
