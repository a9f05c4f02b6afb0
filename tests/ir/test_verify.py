"""The verifier and the printer."""

import numpy as np
import pytest
from handmade import build

from np2tf.ir import ops
from np2tf.ir.printer import show
from np2tf.ir.verify import InvalidIR, verify


def sample():
    def body(x, flag):
        return ops.branch(flag, lambda case: [-x if case else x])[0] * 2

    return build(body, ("float32", ["N"]), ("bool", [])).body


def test_the_printer_shows_types_and_regions():
    assert show(sample()).splitlines() == [
        "(%x0: float32[%1], %flag2: bool[], %3: uint64[]) {",
        "  %x4: float32[%1] = switch(%flag2)",
        "  () {",
        "    yield %x0",
        "  }",
        "  () {",
        "    %5: float32[%1] = negative(%x0)",
        "    yield %5",
        "  }",
        "  %6: float32[%1] = multiply(%x4, 2.0)",
        "  yield %6",
        "}",
    ]


BREAKAGES = {
    "not defined": lambda body: body.nodes.reverse(),
    "a result uses": lambda body: body.results.extend(body.nodes[0].regions[1].results),
    "twice": lambda body: body.nodes.append(body.nodes[-1]),
    "multiply is mistyped": lambda body: setattr(body.results[0], "dtype", np.dtype("int8")),
    "switch is mistyped": lambda body: body.nodes[0].regions[0].results.clear(),
}


@pytest.mark.parametrize("message", BREAKAGES)
def test_broken_ir_is_rejected(message):
    body = sample()
    BREAKAGES[message](body)
    with pytest.raises(InvalidIR, match=message):
        verify(body)
