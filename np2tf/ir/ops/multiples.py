"""How much `n * (total // n + 1)` is at least, so that a signal that was repeated to fill a length is known to."""

from __future__ import annotations

from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.ir.core import FLOAT, INT, Value
from np2tf.ir.linear import Linear, linear

_LARGEST = 2**31  # of each factor, so that no product wraps, and no float64 quotient is rounded to a whole number


def least_products(size: Value, count: Value) -> list[Linear]:
    """Lower bounds on `size * count`, where the count was worked out by dividing by the size."""
    if node := count.made_by(ops.maximum):
        return [bound for operand in node.operands for bound in least_products(size, operand)]
    terms, spare = linear(count)
    if len(terms) != 1 or abs(spare) > _LARGEST:
        return []
    ((quotient, sign),) = terms
    found = _dividend(quotient, size, is_exact=sign != 1)
    if found is None or abs(sign) != 1 or not current().interval(size)[0] >= 1 or size.interval[1] > _LARGEST:
        return []
    total, rounds_up = found
    if max(map(abs, current().interval(total))) > 2 * _LARGEST:
        return []
    lost = Linear((), 0) if rounds_up or sign < 0 else linear(size).shifted(-1)
    return [total.times(sign).plus(lost, -1).plus(linear(size), spare)]


def _dividend(quotient: Value, divisor: Value, is_exact: bool) -> tuple[Linear, bool] | None:
    """What was divided, and whether the quotient was rounded up. With `is_exact`, only `//` counts."""
    if node := quotient.made_by(ops.floor_divide):
        return (linear(node.operands[0]), False) if node.operands[1] is divisor else None
    if is_exact or (cast := quotient.made_by(ops.CAST)) is None:
        return None
    rounding = cast.operands[0].made_by(ops.ceil) or cast.operands[0].made_by(ops.floor)
    node = (rounding or cast).operands[0].made_by(ops.divide)
    if node is None or node.output.dtype != FLOAT or _whole(node.operands[1]) != linear(divisor):
        return None
    total = _whole(node.operands[0])
    return None if total is None else (total, rounding is not None and rounding.primitive is ops.ceil)


def _whole(x: Value) -> Linear | None:
    """The integer that a float stands for."""
    if x.const is not None:
        return linear(int(x.const)) if float(x.const).is_integer() else None
    node = x.made_by(ops.CAST)
    return linear(node.operands[0]) if node and node.operands[0].dtype == INT else None
