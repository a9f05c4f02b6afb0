"""Draws by every route. The original is run on the draws that the generated code made."""

import random

import numpy as np

_RNG = np.random.default_rng(0)
_UNIFORM, _COIN = _RNG.uniform, random.random
_SYSTEM = random.SystemRandom()


def bound_methods_and_callbacks(x):
    order = sorted(range(6), key=lambda _: _COIN())
    return x[order] + np.array(list(map(_UNIFORM, [0, 0, 0], [1, 2, 3]))).sum() + _SYSTEM.random()


def choice_among_functions_strings_and_tuples(x):
    function = random.choice([np.abs, np.negative, lambda a: a * _COIN()])
    before, after = random.choice([(0, 2), (1, 1)])
    return np.pad(function(x), (before, after), mode=random.choice(["edge", "wrap"]))


def retry_loop(x):
    for _ in range(10):
        width = np.random.randint(1, 12)
        if width < 6:
            start = np.random.randint(0, 6 - width)
            x[start : start + width] = 0
            return x
    return -x


def segment_permutation(v):
    cuts = np.sort(np.random.choice(np.arange(1, 20), np.random.randint(1, 4), replace=False))
    parts = np.split(v, cuts)
    random.shuffle(parts)
    return np.concatenate(parts)
