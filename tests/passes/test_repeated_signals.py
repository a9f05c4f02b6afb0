"""A signal that is repeated until it is long enough, and then cropped, has a fixed size."""

import math

import numpy as np
import pytest
from helpers import agrees_on

from np2tf.compiler import compile_function
from np2tf.signature import Spec

LENGTH = 60
SAMPLES = [(np.arange(size, dtype=np.float32),) for size in (1, 7, 20, 59, 60, 61, 200)]


def doubled(x):
    while len(x) < LENGTH:
        x = np.concatenate([x, x])
    return x[:LENGTH]


def doubled_once_at_most(x):
    while len(x) < LENGTH:
        x = np.concatenate([x, x])
        if x[-1] > 5:
            break
    return x[:LENGTH]


def size_of_result(function):
    return compile_function(function, (Spec(np.dtype("float32"), (None,)),), {}).result.shape


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.tile(x, LENGTH // len(x) + 1)[:LENGTH],
        lambda x: np.tile(x, int(LENGTH / len(x)) + 1)[:LENGTH],
        lambda x: np.tile(x, math.ceil(LENGTH / len(x)))[:LENGTH],
        lambda x: np.tile(x, -(-LENGTH // len(x)))[:LENGTH],
        lambda x: np.concatenate([x] * ((LENGTH + len(x) - 1) // len(x)))[:LENGTH],
        doubled,
    ],
)
def test_enough_repeats_fill_the_crop(function):
    assert size_of_result(function) == (LENGTH,)
    agrees_on(function, SAMPLES, unknown_sizes=True, batch=False)
    agrees_on(lambda x, n: function(x[: n % 200 + 1]), [(SAMPLES[-1][0], np.int64(n)) for n in (0, 6, 59, 199)])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.tile(x, LENGTH // len(x))[:LENGTH],
        lambda x: np.tile(x, round(LENGTH / len(x)))[:LENGTH],
        lambda x: np.tile(x, math.ceil(LENGTH / len(x)))[: LENGTH + 1],
        lambda x: np.tile(x, LENGTH // (len(x) + 3) + 1)[:LENGTH],
        doubled_once_at_most,
    ],
)
def test_too_few_repeats_may_fall_short(function):
    assert size_of_result(function) == (None,)
    agrees_on(function, SAMPLES, unknown_sizes=True)
