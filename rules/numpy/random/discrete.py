"""Integers, and the distributions of counts."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, INT, DType, Static, np, require
from np2tf_rules.numpy.random.continuous import positive
from np2tf_rules.numpy.random.generators import method
from np2tf_rules.numpy.random.sources import HYPERGEOMETRIC, POISSON, ZIPF, Source
from np2tf_rules.numpy.random.values import as_array, finished, numbers, python_scalar, shape_for

_LARGEST_RATE = 9.223372006484771e18


def _bound(value: object) -> Any:
    """NumPy truncates a float. A constant becomes a Python int, which may be past int64."""
    return int(value) if isinstance(value, (int, float, numpy.number)) else numbers(value, INT)


@method("integers")
def integers(
    source: Source,
    low: object,
    high: object = None,
    size: object = None,
    dtype: Static = numpy.int64,
    endpoint: bool = False,
) -> Any:
    kind: DType = numpy.dtype(dtype)
    if kind.kind not in "biu":
        raise TypeError(f"unsupported dtype {kind} for random integers")
    low, high = map(_bound, (0, low) if high is None else (low, high))
    high = high + 1 if endpoint else high
    shape = shape_for(size, *(end for end in (low, high) if not isinstance(end, int)))
    least, most = (0, 1) if kind.kind == "b" else (numpy.iinfo(kind).min, numpy.iinfo(kind).max)
    for holds, message in (
        (low < high, "low >= high"),
        (low >= least, f"low is out of bounds for {kind}"),
        (high - 1 <= most, f"high is out of bounds for {kind}"),
    ):
        for extent in shape:  # NumPy does not look at the bounds of an empty draw
            holds = holds | (extent == 0)
        require(holds, message)
    value = numbers(source.integers(low, high, shape), kind)
    if size is not None or value.ndim:
        return as_array(value)
    return python_scalar(value) if dtype is int or dtype is bool else value


@method("randint")
def randint(source: Source, low: object, high: object = None, size: object = None, dtype: Static = int) -> Any:
    return integers(source, low, high, size, dtype)


@method("random_integers")
def random_integers(source: Source, low: object, high: object = None, size: object = None) -> Any:
    low, high = (1, low) if high is None else (low, high)
    return integers(source, low, high, size, numpy.int64, endpoint=True)


@method("tomaxint")
def tomaxint(source: Source, size: object = None) -> Any:
    return integers(source, 2**63, None, size, int)


def count(value: object, name: str) -> Any:
    """As int64. NumPy truncates a float, but refuses an array of them."""
    if numbers(value).ndim and numbers(value).dtype.kind not in "biu":
        raise TypeError(f"{name} must be integers")
    value = numbers(value, INT)
    require(value >= 0, f"{name} < 0")
    return value


def probability(value: object, name: str = "p") -> Any:
    value = numbers(value, FLOAT)
    require((value >= 0) & (value <= 1), f"{name} < 0, {name} > 1 or {name} is NaN")
    return value


@method("binomial")
def binomial(source: Source, n: object, p: object, size: object = None) -> Any:
    n, p = count(n, "n"), probability(p)
    return finished(source.binomial(n, p, shape_for(size, n, p)), size)


@method("poisson")
def poisson(source: Source, lam: object = 1.0, size: object = None) -> Any:
    lam = numbers(lam, FLOAT)
    require((lam >= 0) & (lam <= _LARGEST_RATE), "lam < 0, lam is NaN or lam is too large")
    return finished(source.sample(POISSON, shape_for(size, lam), lam), size)


@method("negative_binomial")
def negative_binomial(source: Source, n: object, p: object, size: object = None) -> Any:
    n, p = positive(n, "n"), positive(probability(p), "p")
    shape = shape_for(size, n, p)
    return finished(source.sample(POISSON, shape, source.gamma(n, shape) * ((1 - p) / p)), size)


def _trials(source: Source, log_failure: Any, shape: Any) -> Any:
    """How many it takes to succeed."""
    return numbers(np.clip(np.ceil(source.exponential(shape) / abs(log_failure)), 1, _LARGEST_RATE), INT)


@method("geometric")
def geometric(source: Source, p: object, size: object = None) -> Any:
    p = positive(probability(p), "p")
    return finished(_trials(source, np.log1p(-p), shape_for(size, p)), size)


@method("logseries")
def logseries(source: Source, p: object, size: object = None) -> Any:
    p = probability(p)
    require(p < 1, "p >= 1")
    shape = shape_for(size, p)
    return finished(_trials(source, np.log(abs(np.expm1(source.uniform(shape) * np.log1p(-p)))), shape), size)


@method("zipf")
def zipf(source: Source, a: object, size: object = None) -> Any:
    a = numbers(a, FLOAT)
    require(a > 1, "a <= 1 or a is NaN")
    return finished(source.sample(ZIPF, shape_for(size, a), a), size)


def good_ones(source: Source, good: Any, bad: Any, taken: Any, shape: Any) -> Any:
    require(taken <= good + bad, "ngood + nbad < nsample")
    return source.sample(HYPERGEOMETRIC, shape, *(numbers(value, FLOAT) for value in (good, bad, taken)))


@method("hypergeometric")
def hypergeometric(source: Source, ngood: object, nbad: object, nsample: object, size: object = None) -> Any:
    good, bad, taken = count(ngood, "ngood"), count(nbad, "nbad"), count(nsample, "nsample")
    if source.legacy:
        require(taken >= 1, "nsample < 1")
    else:
        require((good < 10**9) & (bad < 10**9), "ngood and nbad must be less than 1000000000")
    return finished(good_ones(source, good, bad, taken, shape_for(size, good, bad, taken)), size)
