"""NaN and infinity appear where NumPy gives them and nowhere else, whatever optimises the graph."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import at_any_size, generate

import np2tf
from np2tf.ir import cost

_rng = np.random.default_rng(0)
ROWS = 16
IMAGES = np.maximum(_rng.integers(0, 256, (ROWS, 1024), np.uint8), _rng.integers(1, 60, (ROWS, 1), np.uint8))
IMAGES[:, 0] = 255
NOISE = _rng.standard_normal((ROWS, 1024), np.float32)
ODD = NOISE.copy()
ODD[:, :8] = np.nan, np.inf, -np.inf, -2, 0, 200, -200, 1
GAINS = _rng.uniform(0.5, 1.5, ROWS).astype(np.float32)


def stretched(x):
    return (x - x.min()) / (x.max() - x.min())


def unit(x):
    return x / np.sqrt((x * x).sum(1, keepdims=True))


def at_edges(image, x, gain, odd):
    level, along_z = image.astype(np.float32) / 255, x[:1020].reshape(-1, 3) * np.float32([0, 0, 1])
    vectors = unit(x.reshape(-1, 4).astype(np.float64))
    return {
        "gamma after a stretch": ((level - level.min()) / (level.max() - level.min() + 1e-6)) ** 0.8,
        "gamma after a gain": (x * gain - (x * gain).min()) ** gain,
        "root from the top": np.sqrt((x * gain + 0.3).max() - (x * gain + 0.3)),
        "root of a choice": np.sqrt((lambda y: y.max() - y)(np.where(gain > 1, x * 0.3, x * gain))),
        "screen": 1 - (1 - image.astype(np.float32) / 255) ** gain,
        "one less a stretch": np.sqrt(1 - stretched(x * 0.7)),
        "stretch of a curve": stretched(np.tanh(x * gain) * 3 + 1) ** 0.5,
        "stretch of a sum": stretched(x * 0.3 + x[::-1] * 0.6 + np.roll(x, 1) * gain) ** 1.2,
        "root of a logarithm": np.sqrt(-np.log(level)),
        "logarithm of nothing": np.log(x * 0.3 - (x * 0.3).min()),
        "log1p at its pole": np.log1p(-level),
        "polar angle": np.arccos(unit(along_z)[:, 2]),
        "arcsin of a level": np.arcsin(level * 2 - 1),
        "arctanh at its pole": np.arctanh(image / 127.5 - 1),
        "arccosh of a ratio": np.arccosh(image / image.min()),
        "equal products": 1 / (x * gain - np.where(x > 0, x, 1) * gain),
        "floor in decibels": (np.log10(np.maximum(x * x, 0.37)) - np.log10(np.float32(0.37))) ** 0.5,
        "angle with itself": np.arccos(np.minimum((vectors * vectors).sum(1), 1)),
    }


def non_finite(image, x, gain, odd):
    return {
        "mask": (odd > 0) * odd * 2 + 1,
        "mask of a row": odd * (gain > 1),
        "mask by where": np.where(x > 0, np.float32(1), np.float32(0)) * odd,
        "times 0": odd * 0 + x,
        "times zeros": np.zeros_like(odd) * odd,
        "0 over": 0 / odd,
        "less itself": odd - odd,
        "over itself": odd / odd,
        "magnitude": np.where(np.abs(odd) >= 0, np.tanh(odd), -1),
        "square": np.where(0 <= odd * odd, x, np.inf),  # noqa: SIM300
        "not below": np.where(~(np.exp(odd) < 0) & (odd == odd), x, np.inf),
        "log of a power": np.log(odd ** np.float32(0.7)),
        "log2 of a power": np.log2(odd**gain),
        "log of exp": np.log(np.exp(odd)),
        "exp of log": np.exp(np.log(odd)),
        "power of a power": (odd ** np.float32(0.25)) ** 4,
        "square of a root": np.sqrt(odd) ** 2,
        "exp times exp": np.exp(odd) * np.exp(-odd),
        "largest root": np.sqrt(x).max(),
        "least logarithm": np.log(x).min(),
        "maximum": np.maximum(1, odd) + np.minimum(x, odd),
        "clip": np.clip(odd, 0, 1),
        "largest": odd.reshape(-1, 4).max(1),
        "sign": np.sign(odd) * odd,
    }


def results(function, mode):
    rows = (IMAGES, NOISE, GAINS, ODD)
    if mode == "fused per sample":
        with cost.at_any_size(per_sample=True):
            return next(np2tf.pipeline(function, rows, ROWS).as_numpy_iterator())
    with at_any_size():
        module, _ = generate(function, IMAGES[0], NOISE[0], GAINS[0], ODD[0])
    if mode == "graph":
        traced = tf.function(module.f, autograph=False)
        found = [traced(*map(tf.constant, row)) for row in zip(*rows)]
        return {name: np.stack([each[name] for each in found]) for name in found[0]}
    dataset = tf.data.Dataset.from_tensor_slices(rows)
    dataset = dataset.map(module.f).batch(ROWS) if mode == "map" else dataset.batch(ROWS).map(module.f_batch)
    return next(dataset.as_numpy_iterator())


@pytest.mark.parametrize("mode", ["graph", "map", "fused", "fused per sample"])
@pytest.mark.parametrize("function", [at_edges, non_finite])
def test_finite_just_where_numpy_is(function, mode):
    with np.errstate(all="ignore"):
        wanted = [function(*row) for row in zip(IMAGES, NOISE, GAINS, ODD)]

    def kinds(x):
        return np.where(np.isfinite(x), 0, x)

    wrong = [
        name
        for name, got in results(function, mode).items()
        if not np.array_equal(kinds(got), kinds(np.stack([each[name] for each in wanted])), equal_nan=True)
    ]
    assert not wrong


def test_a_stage_keeps_the_bits_that_the_next_needs():
    def screen(x):
        level = x[:1024] * np.float32(0.1) * np.float32(1 / 25.5)
        return np.sqrt(np.float32(255) * np.float32(0.1) * np.float32(1 / 25.5) - level)

    rows = tf.data.Dataset.from_tensor_slices(IMAGES.astype(np.float32))
    uneven = rows.map(lambda x: tf.raw_ops.PlaceholderWithDefault(input=x, shape=[None]))
    assert not np.isnan(next(iter(np2tf.pipeline(screen, uneven, ROWS)))).any()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (x * 0.3 * 7 - 1) / (np.sqrt((x * x).mean()) + 1e-3),
        lambda x: np.log(np.abs(x * 0.3 + 1) ** 2 * 3 + 1e-6),
        lambda x: np.maximum(x * 0.3 - 0.1, 0) ** 0.8,
        lambda x: np.arccos(np.clip(x * 0.3 + 0.1, -1, 1)),
        lambda x: (x * 0.3 + 0.1) / (x * 0.3 + 0.1).max(),
    ],
)
def test_what_is_clear_of_every_edge_is_not_fenced(function):
    with at_any_size():
        _, source = generate(function, NOISE[0])
    assert "fence" not in source and "_not_just" not in source
