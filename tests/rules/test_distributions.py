"""Each distribution against the real one. The seeds are fixed, so these tests do not fail by chance."""

import random

import numpy as np
import pytest
import scipy.stats
from helpers import generate

from np2tf.checking.tape import Tape
from np2tf.staging.draws import replaying
from np2tf.staging.registry import find_rule
from np2tf_rules.scipy import stats_random

SIZE = 20_000
COVARIANCE = [[2.0, -0.6, 0.1], [-0.6, 1.0, 0.3], [0.1, 0.3, 0.5]]
# fmt: off
DISTRIBUTIONS = [
    ("beta", 0.4, 2), ("beta", 0.01, 0.01), ("binomial", 1, 0.3), ("binomial", 12, 0.8), ("binomial", 25, 0.45),
    ("binomial", 10**6, 0.9), ("binomial", [0, 5, 5], [0.5, 0, 1]), ("chisquare", 3), ("choice", 7),
    ("dirichlet", [0.05, 1, 6]), ("exponential", 2), ("f", 5, 9), ("gamma", 0.2, 3), ("gamma", 1), ("gamma", [0, 70]),
    ("geometric", [0.15, 1]), ("gumbel", 1, 2), ("hypergeometric", 9, 4, 6), ("hypergeometric", 900, 4000, 700),
    ("hypergeometric", 1, 50, 2), ("integers", -3, 5), ("integers", [0, 10], 12), ("integers", 3 * 2**61),
    ("laplace", 1, 2), ("logistic", 1, 2), ("lognormal", 0.5, 0.7), ("logseries", [0, 0.8]),
    ("multinomial", 9, [0.1, 0.4, 0, 0.2, 0.3]), ("multinomial", 1, [0.2, 0.5, 0.3]),
    ("multivariate_hypergeometric", [4, 0, 9, 2, 5], 7), ("multivariate_normal", [1, 0, -1], COVARIANCE),
    ("negative_binomial", 2.5, 0.3), ("noncentral_chisquare", 0.7, 4), ("noncentral_f", 4, 8, 3),
    ("normal", [0, 5], 2), ("pareto", 3), ("poisson", [0, 0.3, 9.9]), ("poisson", [10, 47.5, 1e7]), ("power", 2.5),
    ("random",), ("rayleigh", 2), ("standard_cauchy",), ("standard_exponential",), ("standard_gamma", 4),
    ("standard_normal",), ("standard_t", 3), ("triangular", -1, 0, 4), ("uniform", -2, 3),
    ("vonmises", 2.5, [0, 0.3, 12, 1e7]), ("wald", 2, 3), ("weibull", 1.7), ("zipf", [1.3, 4]),
]
# fmt: on


def assert_alike(ours, real):
    """Column by column, and in a sum that shows how the columns depend on one another."""
    ours, real = (np.asarray(values, float).reshape(len(values), -1) for values in (ours, real))
    weights = np.random.default_rng(0).integers(1, 9, ours.shape[1]) / np.maximum(np.ptp(real, axis=0), 1).round()
    for left, right in zip([*ours.T, (ours * weights).sum(1)], [*real.T, (real * weights).sum(1)]):
        assert scipy.stats.ks_2samp(left.astype("f4"), right.astype("f4"), method="asymp").pvalue > 1e-4


def test_every_distribution_is_tested():
    methods = {name for name in dir(np.random.Generator) if callable(getattr(np.random.Generator, name))}
    others = {"bytes", "permutation", "permuted", "shuffle", "spawn"}
    assert {name for name in methods if name[0] != "_"} == {name for name, *_ in DISTRIBUTIONS} | others


@pytest.mark.parametrize("call", DISTRIBUTIONS, ids=str)
def test_numpy(call):
    name, *args = call
    generator = np.random.default_rng(1)
    one = getattr(generator, name)(*args)
    size = SIZE if name in ("dirichlet",) or name.startswith("multi") else (SIZE, *np.shape(one))
    with replaying(Tape([], strict=False)), np.errstate(all="ignore"):
        ours = find_rule(getattr(np.random.Generator, name)).lowering(generator, *args, size=size)
    real = getattr(generator, name)(*args, size=size)
    assert (ours.dtype, ours.shape) == (real.dtype, real.shape)
    assert_alike(ours, real)


# fmt: off
SCIPY_PARAMETERS = {
    "bernoulli": [0.3], "beta": [2, 3], "binom": [9, 0.4], "chi2": [3], "f": [4, 7], "gamma": [2], "geom": [0.3],
    "invgamma": [3], "lognorm": [0.5], "loguniform": [0.1, 9], "nbinom": [3, 0.4], "pareto": [3], "poisson": [4],
    "powerlaw": [2], "randint": [-2, 5], "t": [4], "triang": [0.2], "truncexpon": [1.5], "truncnorm": [[-1, 7], [2, 9]],
    "weibull_min": [2], "zipf": [3],
}
# fmt: on


@pytest.mark.parametrize("name", stats_random._STANDARD)
def test_scipy(name):
    distribution, args = getattr(scipy.stats, name), SCIPY_PARAMETERS.get(name, [])
    keywords = {"loc": 2, "size": (SIZE // 4, 2), "random_state": np.random.default_rng(1)}
    keywords |= {} if isinstance(distribution, scipy.stats.rv_discrete) else {"scale": 3}
    with replaying(Tape([], strict=False)):
        ours = stats_random.rvs(distribution, *args, **keywords)
    real = distribution.rvs(*args, **keywords)
    assert (ours.dtype, ours.shape) == (real.dtype, real.shape)
    assert_alike(ours, real)


def selections(x):
    shuffled, items = x.copy(), [1, 2, 3, 4]
    np.random.shuffle(shuffled)
    random.shuffle(items)
    p = np.array([0.5, 0.3, 0, 0.15, 0.05])
    return [
        shuffled,
        np.array(items),
        np.random.permutation(4),
        np.random.choice(5, 2, p=p),
        np.random.choice(5, 3, replace=False),
        np.random.choice(x, 4, replace=False),
        np.random.choice(5, 3, replace=False, p=p),
        GENERATOR.permuted(np.stack([x, x]), axis=1),
        np.array(random.sample(range(6), 3)),
        np.array(random.sample([1, 5], 2, counts=[3, 1])),
        np.array(random.choices([3, 5, 9], [1, 0, 4], k=2)),
        random.choice([2, 3, 3, 8]),
    ]


def standard_library(x):
    return [
        random.random(),
        random.uniform(5, 2),
        random.randint(-1, 2),
        random.randrange(9, 0, -4),
        random.getrandbits(3),
        random.gauss(1, 2),
        random.normalvariate(1, 2),
        random.lognormvariate(0, 0.5),
        random.expovariate(-2),
        random.triangular(1, 4, 2),
        random.triangular(),
        random.gammavariate(0.5, 2),
        random.betavariate(2, 5),
        random.paretovariate(3),
        random.weibullvariate(2, 3),
        random.vonmisesvariate(1, 2),
    ]


GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize("function", [selections, standard_library])
def test_compiled(function):
    x, count = np.arange(5), 4000
    np.random.seed(0)
    random.seed(0)
    module, _ = generate(function, x)
    real = zip(*(function(x) for _ in range(count)))
    for ours, theirs in zip(module.f_batch(np.tile(x, (count, 1)), seed=0), real, strict=True):
        assert_alike(ours.numpy(), theirs)
