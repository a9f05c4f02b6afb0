"""Tells an error that the original raises too from a rule's own limit, by asking the real function."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from np2tf.errors import ConversionError
from np2tf.ir.builder import current
from np2tf.ir.core import LARGEST_CONSTANT
from np2tf.signature import STRING, Kind
from np2tf.staging.array import Array
from np2tf.staging.decisions import Choice
from np2tf.staging.lists import Entries, List
from np2tf.staging.native import NotConstant, is_stand_in
from np2tf.staging.purity import IMMUTABLE, is_inert, is_pure
from np2tf.staging.stage import Raised, as_raised

_ANY_SIZE = 4  # stands for a size that is only known at run time


@contextmanager
def blaming(function: object, args: Sequence[object], kwargs: Mapping[str, object]) -> Iterator[None]:
    """Around a rule. What it raises becomes a refusal, unless the original may raise as well."""
    try:
        yield
    except (ConversionError, RecursionError, MemoryError):
        raise
    except Exception as error:
        raised = error if isinstance(error, Raised) else as_raised(error)
        if not isinstance(raised, Raised) or raised.is_deliberate or raised.span:  # the user's own code has a span
            raise
        trial = _Trial()
        try:
            fails = trial.fails(function, args, kwargs)
        except NotConstant:
            if not raised.is_certain and trial.met_object:
                raise raised.refusal() from None
        else:
            if not fails and (trial.is_faithful or not raised.is_certain):
                raised.is_certain = False
                raise raised.refusal() from None
            raised.is_certain |= fails
        raise raised from None


class _Trial:
    """One call of the real function, on made-up values of the same types."""

    def __init__(self) -> None:
        self.is_faithful = True  # no size or number had to be guessed
        self.met_object = False  # an argument is more than numbers, and a rule may not expect it

    def fails(self, function: object, args: Sequence[object], kwargs: Mapping[str, object]) -> bool:
        real_args = self._example(tuple(args))
        real_kwargs = {name: self._example(value) for name, value in kwargs.items()}
        if is_stand_in(function) or not (function is operator.setitem or is_pure(function)) or not callable(function):
            raise NotConstant
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                function(*real_args, **real_kwargs)
        except Exception:
            return True
        return False

    def _example(self, value: object) -> Any:
        value = value.narrowed() if isinstance(value, Choice) else value
        if isinstance(value, Array):
            return self._of_array(value)
        if isinstance(value, tuple):
            return tuple(map(self._example, value))
        if isinstance(value, slice):
            return slice(*self._example((value.start, value.stop, value.step)))
        if isinstance(value, List) and isinstance(entries := value.cell.peek(), Entries):
            return list(map(self._example, entries))
        if value is None or value is ... or (isinstance(value, (*IMMUTABLE, type)) and is_inert(value)):
            return value
        self.met_object |= not isinstance(value, Choice)
        raise NotConstant

    def _of_array(self, array: Array) -> object:
        value = array.ir
        shape = [size if isinstance(size, int) else _ANY_SIZE for size in array.dims]
        # Some libraries end the process on an empty array.
        if array.dtype == STRING or array.kind is Kind.TENSOR or not 0 < np.prod(shape, dtype=float) < LARGEST_CONSTANT:
            self.met_object |= array.dtype == STRING
            raise NotConstant
        if value.const is None:
            self.is_faithful &= value.is_static and bool(shape)
            real = np.full(shape, np.clip(1, *current().interval(value)), array.dtype)
        else:
            real = np.array(value.const)
        return real if array.kind is Kind.ARRAY else real.item() if array.kind is Kind.PYTHON else real[()]
