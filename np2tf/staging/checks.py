"""Errors that the original raises for some inputs only."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from np2tf.ir import ops
from np2tf.ir.core import BOOL, Value
from np2tf.staging.array import Array
from np2tf.staging.stage import is_compiling, stage


def located(message: str) -> str:
    span = stage().builder.origin.span
    return f"{message} ({os.path.basename(span.file)}, line {span.line})" if span else message


def require(condition: Any, message: str, error: type[Exception] = ValueError) -> None:
    """Fail, now or at run time, unless the condition holds in every element."""
    if is_compiling() and isinstance(condition, (Array, Value)):
        ok = stage().builder.resolve(ops.cast(condition.ir if isinstance(condition, Array) else condition, BOOL))
        if ok.const is None:
            ops.check(ok, located(f"{error.__name__}: {message}"))
            return
        condition = ok.const
    if not np.all(condition):
        raise error(message)
