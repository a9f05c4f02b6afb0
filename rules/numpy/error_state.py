"""NumPy's floating-point warnings, which a graph never gives."""

from __future__ import annotations

import numpy

from np2tf.ruleapi import python, rule


@rule(numpy.errstate, numpy.seterr, limits="'ignore' and 'warn' only", always=True)
def errstate(**actions: str) -> object:
    if not set(actions.values()) <= {"ignore", "warn", "print", None}:
        raise NotImplementedError("a graph cannot raise on floating-point errors")
    return python.Transparent()
