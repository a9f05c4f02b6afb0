"""The standard library's `random`."""

from __future__ import annotations

import math
import operator
from random import Random, SystemRandom
from typing import Any

from np2tf.ruleapi import FLOAT, INT, Array, decided, is_compiling, lists, np, python_int, require, to_size
from np2tf_rules.numpy.random import discrete
from np2tf_rules.numpy.random.continuous import triangle
from np2tf_rules.numpy.random.generators import Constants, method
from np2tf_rules.numpy.random.sources import VON_MISES, Source
from np2tf_rules.numpy.random.values import floats, item_at, items_at, length, numbers, python_scalar, reorder


def _index(value: object) -> Any:
    """A Python int. Python before 3.12 also takes a float that is whole."""
    value = decided(value)
    if not isinstance(value, Array):
        return operator.index(value) if hasattr(value, "__index__") else _whole(value)
    return python_int(to_size(value)) if value.dtype.kind != "f" else _whole(value)


def _whole(value: object) -> Any:
    whole = numbers(value, INT)
    require(whole == value, "non-integer argument for randrange()")
    return python_scalar(whole)


@method(Random.random, SystemRandom.random)
def random(source: Source) -> Any:
    return python_scalar(source.uniform())


@method(Random.uniform, exact=True)
def uniform(source: Source, a: Any, b: Any) -> Any:
    width = b - a
    return a + width * random(source)


def _between(source: Source, low: Any, high: Any) -> Any:
    require(low < high, "empty range for randrange()")
    if (isinstance(low, int) and low < -(2**63)) or (isinstance(high, int) and high > 2**63):
        raise NotImplementedError("Python integers beyond 64 bits")
    return python_scalar(source.integers(low, high))


@method(Random.randrange)
def randrange(source: Source, start: object, stop: object = None, step: object = None) -> Any:
    start, stop = map(_index, (0, start) if stop is None else (start, stop))
    if step is None:
        return _between(source, start, stop)
    step = _index(step)
    require(step != 0, "zero step for randrange()")
    return start + step * _between(source, 0, -((start - stop) // step))


@method(Random.randint)
def randint(source: Source, a: Any, b: Any) -> Any:
    return randrange(source, a, b + 1)


@method(Random.getrandbits, SystemRandom.getrandbits, limits="at most 63 bits")
def getrandbits(source: Source, k: int) -> Any:
    require(k >= 0, "the number of bits must not be negative")
    return _between(source, 0, 2**k)


@method(Random.choice, picks=True, raw=True)
def choice(source: Source, seq: object) -> Any:
    count = length(seq)
    require(count > 0, "cannot choose from an empty sequence", IndexError)
    return item_at(seq, source.real("randrange", count) if isinstance(source, Constants) else source.integers(0, count))


def _real_positions(source: Constants, name: str, count: Any, *args: Any, **kwargs: Any) -> Any:
    return numbers(source.real(name, range(count), *args, **kwargs), INT)


@method(Random.choices, picks=True, raw=True)
def choices(
    source: Source, population: object, weights: object = None, *, cum_weights: object = None, k: object = 1
) -> Any:
    count, weights, totals = length(population), decided(weights), decided(cum_weights)
    if isinstance(source, Constants):
        return items_at(population, _real_positions(source, "choices", count, weights, cum_weights=totals, k=k))
    shape = (python_scalar(np.maximum(_index(k), 0)),)
    if weights is None and totals is None:
        require((count > 0) | (shape[0] == 0), "cannot choose from an empty sequence", IndexError)
        return items_at(population, source.integers(0, count, shape))
    if weights is not None and totals is not None:
        raise TypeError("cannot specify both weights and cumulative weights")
    totals = np.cumsum(numbers(weights, FLOAT)) if totals is None else numbers(totals, FLOAT)
    require(totals.shape[0] == count, "the number of weights does not match the population")
    require((totals[-1] > 0) & (totals[-1] < math.inf), "the total of the weights must be positive and finite")
    return items_at(population, source.weighted(totals, shape))


@method(Random.sample, picks=True, raw=True)
def sample(source: Source, population: object, k: object, *, counts: object = None) -> Any:
    population, counts, k = decided(population), decided(counts), _index(k)
    is_sequence = isinstance(population, (str, bytes)) or not is_compiling() or lists.is_sequence(population)
    if isinstance(population, Array) or not is_sequence:
        raise TypeError("the population must be a sequence; for an array, a dict or a set, use list() or sorted()")
    count = length(population)
    if isinstance(source, Constants):
        return items_at(population, _real_positions(source, "sample", count, k, counts=counts))
    if counts is not None:
        totals = np.cumsum(discrete.count(counts, "counts"))
        require(totals.shape[0] == count, "the number of counts does not match the population")
        count = python_scalar(totals[-1])
    require((k >= 0) & (k <= count), "sample larger than the population, or negative")
    positions = source.distinct(count, k)
    return items_at(population, positions if counts is None else np.searchsorted(totals, positions, side="right"))


@method(Random.shuffle, picks=True, raw=True)
def shuffle(source: Source, x: object) -> None:
    x, count = decided(x), length(x)
    if getattr(x, "ndim", 1) > 1:
        raise NotImplementedError("it swaps views, and so repeats some rows and loses others; use np.random.shuffle")
    order = source.permutation(count)
    if hasattr(x, "ndim"):
        x[...] = x[order]
    else:
        reorder(x, order)


@method(Random.gauss, exact=True)
def gauss(source: Source, mu: object = 0.0, sigma: object = 1.0) -> Any:
    return mu + python_scalar(source.normal()) * sigma


@method(Random.normalvariate)
def normalvariate(source: Source, mu: object = 0.0, sigma: object = 1.0) -> Any:
    return gauss(source, mu, sigma)


@method(Random.lognormvariate)
def lognormvariate(source: Source, mu: object, sigma: object) -> Any:
    return python_scalar(np.exp(*floats(gauss(source, mu, sigma))))


@method(Random.expovariate)
def expovariate(source: Source, lambd: object = 1.0) -> Any:
    return python_scalar(source.exponential()) / lambd


@method(Random.triangular)
def triangular(source: Source, low: Any = 0.0, high: Any = 1.0, mode: object = None) -> Any:
    left, right = floats(low, high)
    peak = 0.5 if mode is None else np.where(left == right, 0.5, (numbers(mode, FLOAT) - left) / (right - left))
    return low + (high - low) * python_scalar(triangle(source.uniform(), 0, 1, peak))


def _positive_pair(alpha: Any, beta: Any) -> list[Any]:
    require((alpha > 0) & (beta > 0), "alpha and beta must be > 0.0")
    return floats(alpha, beta)


@method(Random.gammavariate)
def gammavariate(source: Source, alpha: object, beta: object) -> Any:
    return python_scalar(source.gamma(_positive_pair(alpha, beta)[0])) * beta


@method(Random.betavariate)
def betavariate(source: Source, alpha: object, beta: object) -> Any:
    return python_scalar(source.beta(*_positive_pair(alpha, beta)))


@method(Random.paretovariate)
def paretovariate(source: Source, alpha: Any) -> Any:
    return (1.0 - random(source)) ** (-1.0 / alpha)


@method(Random.weibullvariate)
def weibullvariate(source: Source, alpha: Any, beta: Any) -> Any:
    return alpha * python_scalar(source.exponential()) ** (1.0 / beta)


@method(Random.vonmisesvariate)
def vonmisesvariate(source: Source, mu: object, kappa: object) -> Any:
    return (mu + python_scalar(source.sample(VON_MISES, (), *floats(kappa)))) % math.tau


if hasattr(Random, "binomialvariate"):  # Python 3.12

    @method(Random.binomialvariate)
    def binomialvariate(source: Source, n: object = 1, p: object = 0.5) -> Any:
        return discrete.binomial(source, n, p)
