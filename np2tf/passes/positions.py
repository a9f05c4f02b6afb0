"""Positions are int64, but most fit 32 bits, of which a vector holds twice as many."""

from __future__ import annotations

from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import INT, Value
from np2tf.ir.operations.gathering import POSITION


def fits_32_bits(value: Value) -> bool:
    low, high = current().interval(value)
    return value.dtype == INT and -(2**31) < low <= high < 2**31


def narrow(value: Value) -> Value:
    """Most processors have no vector instruction from floats to int64."""
    source = value.made_by(ops.CAST)
    return ops.cast(source.operands[0] if source else value, POSITION)
