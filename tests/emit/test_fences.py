"""Float arithmetic that decides a step equals NumPy's exactly, whatever optimises the graph."""

import numpy as np
import pytest
from handmade import assert_same, build, compiled, in_graph, in_map

from np2tf.emit import render
from np2tf.ir import ops

LEVELS = np.arange(65536).reshape(256, 256)
FIRST, SECOND = (LEVELS // 256).astype("uint8"), (LEVELS % 256).astype("uint8")
FORMULAS = [
    lambda a, b: a / 255 * 255,
    lambda a, b: a * b / 49,
    lambda a, b: a / 41,
    lambda a, b: a * 0.1 * 30,
    lambda a, b: a * 0.7 + 0.1 + 0.7,
    lambda a, b: a * 0.3 + b * 0.7,
    lambda a, b: a * 0.3 + a * 0.7,
    lambda a, b: (a / 127.5 - 1 + 1) * 127.5,
    lambda a, b: (a + 1e17) - 1e17,
    lambda a, b: a / (b + 1) * (b + 1),
]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("run, jit", [(in_graph, False), (in_map, False), (in_map, True)])
def test_casts_see_numpys_rounding(run, jit, dtype):
    def steps(a, b):
        a, b = ops.cast(a, np.dtype(dtype)), ops.cast(b, np.dtype(dtype))
        means = ops.reduce("mean", ops.slice_axis(a, 1, 0, 49), [1])
        return [ops.cast(x) for x in (*(formula(a, b) for formula in FORMULAS), means)]

    def body(a, b):
        return ops.call(lambda: steps(a, b), "steps", jit=True) if jit else steps(a, b)

    found = run(compiled(build(body, *[("uint8", [256, 256])] * 2)), FIRST, SECOND)
    expected = [formula(FIRST.astype(dtype), SECOND.astype(dtype)) for formula in FORMULAS]
    assert_same(found, [x.astype("int64") for x in (*expected, np.arange(256))])


def test_nothing_else_is_fenced():
    def body(x, key):
        chance = ops.draw(ops.UNIFORM, key, [0], [], [], []) * 0.3 * 7 / 3
        return x / 255 * 0.1 * 3, chance < 0.5, ops.cast(x / 4)

    assert "fence" not in render([build(body, ("float32", [4]))], formatted=False)
