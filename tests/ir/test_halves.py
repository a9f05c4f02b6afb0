"""Halves that cancel, or make a whole, leave a fixed size. Those that only seem to, do not."""

import math

import numpy as np
import pytest
import tensorflow as tf

from np2tf.compiler import compile_function
from np2tf.emit import load, render
from np2tf.signature import Spec

WHOLE = {
    "around a centre": lambda n: (n + 24) // 2 - (n - 24) // 2,
    "down and up": lambda n: n + (24 - n) // 2 + (24 - n + 1) // 2,
    "with the remainder": lambda n: n + (24 - n) // 2 * 2 + (24 - n) % 2,
    "floor and ceiling": lambda n: n + math.floor((24 - n) / 2) + math.ceil((24 - n) * 0.5),
    "nudged": lambda n: n + round((24 - n) / 2 - 0.1) + round((24 - n) / 2 + 0.1),
    "ties to even": lambda n: round(n / 2 + 12) - round(n / 2 - 12),
    "from both ends": lambda n: n // 2 + (49 - n) // 2,
}
NOT_WHOLE = {
    "an odd width": lambda n: (n + 25) // 2 - (n - 24) // 2,
    "down twice": lambda n: n + (24 - n) // 2 + (24 - n) // 2,
    "truncated below zero": lambda n: int((n + 24) / 2) - int((n - 24) / 2),
    "ties an odd way apart": lambda n: round(n / 2 + 12) - round(n / 2 - 13),
    "ties twice": lambda n: n + round((24 - n) / 2) + round((25 - n) / 2),
    "thirds": lambda n: (n + 36) // 3 - (n - 37) // 3,
}


@pytest.mark.parametrize("name", [*WHOLE, *NOT_WHOLE])
def test_a_sum_of_halves(name):
    def sized(n):
        return np.ones((WHOLE | NOT_WHOLE)[name](int(n) + 1))

    compiled = compile_function(sized, (Spec(np.dtype("int16"), ()),), {})
    assert compiled.result.shape == ((24,) if name in WHOLE else (None,))
    run = tf.function(load(render([compiled.sample], formatted=False)).sized)
    for n in range(-30, 40):
        assert len(run(tf.constant(n, tf.int16))) == len(sized(n))


def test_the_centre_of_what_is_long_enough_has_a_fixed_size():
    def centred(x):
        if len(x) < 24:
            return np.pad(x, (int((24 - len(x)) / 2), math.ceil((24 - len(x)) / 2)))
        return x[len(x) // 2 - 12 : len(x) // 2 + 12]

    compiled = compile_function(centred, (Spec(np.dtype("int64"), (None,)),), {})
    assert compiled.result.shape == (24,)
    run = load(render([compiled.sample], formatted=False)).centred
    for x in map(np.arange, range(20, 29)):
        np.testing.assert_array_equal(run(tf.constant(x)), centred(x))
