"""The range of positions is read off their ends only where they are in order."""

import numpy as np
import pytest

from np2tf.ir import ops
from np2tf.ir.builder import Builder
from np2tf.ir.cloner import Cloner
from np2tf.ir.core import FLOAT, INT
from np2tf.ir.liveness import prune
from np2tf.ir.ordering import extremes

STEPS = np.arange(50)


def whole(x):
    return ops.cast(ops.floor(x), INT)


def line(scale):
    return (ops.as_value(STEPS - 20.0) + 0.5) * scale


IN_ORDER = {
    "a line": line,
    "a column": lambda scale: ops.reshape(3.0 - line(scale) / scale, (50, 1)),
    "taps": lambda scale: ops.clip(whole(line(scale)) + ops.as_value([[0], [1]]), -4, 9),
    "perhaps flipped": lambda scale: ops.take(line(scale), ops.select(scale > 1, STEPS, STEPS[::-1].copy())),
}
NOT_IN_ORDER = {
    "a square": lambda scale: line(scale) * line(scale),
    "a reciprocal": lambda scale: 1.0 / line(scale),
    "mirrored": lambda scale: ops.minimum(whole(line(scale)), -whole(line(scale))),
    "wrapped": lambda scale: ops.cast(whole(line(scale)), np.dtype(np.uint8)),
    "shuffled": lambda scale: ops.take(line(scale), ops.as_value((STEPS * 7 + 9) % 50)),
    "masked": lambda scale: ops.select(line(scale) > 3, 0.0, line(scale)),
    "rising and falling": lambda scale: line(scale) - ops.as_value(STEPS**2 / 40),
}


@pytest.mark.parametrize("name", [*IN_ORDER, *NOT_IN_ORDER])
def test_extremes(name):
    with Builder().building() as builder:
        scale, body = builder.scope.param(FLOAT, ()), builder.scope.region
        positions = (IN_ORDER | NOT_IN_ORDER)[name](scale)
        body.results = [positions, *extremes(positions)]
        prune(body)
    assert any(node.primitive is ops.REDUCE and 50 in node.operands[0].shape for node in body.nodes) == (
        name in NOT_IN_ORDER
    )
    for number in (-2.5, -0.1, 0.7, 1.3, 40.0):
        with Builder().building():
            cloner = Cloner()
            cloner.define(scale, ops.as_value(number))
            found, least, most = (x.const for x in cloner.inline(body))
        assert (least, most) == (found.min(), found.max())
