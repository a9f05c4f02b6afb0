"""`rvs` of scipy.stats distributions, frozen or not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scipy import special, stats

from np2tf.ruleapi import FLOAT, INT, Model, call, decided, np, require, rule
from np2tf_rules.numpy.random import continuous, discrete
from np2tf_rules.numpy.random.generators import LEGACY, MODERN, Constants, class_of, source_of
from np2tf_rules.numpy.random.seeding import random_state as make_generator
from np2tf_rules.numpy.random.sources import Source
from np2tf_rules.numpy.random.values import Shape, as_array, numbers, python_scalar, scaled, shape_for

_FROZEN: Any = type(stats.norm()).__mro__[-2]


def _truncated_normal(source: Source, a: Any, b: Any, size: Shape) -> Any:
    """By inversion, on the side of the mean where the tail keeps its precision."""
    require(a < b, "domain error in arguments")
    side = np.where(a > 0, -1.0, 1.0)
    low, high = call(special.ndtr, side * a), call(special.ndtr, side * b)
    require(low != high, "the interval is too far out in the tail")
    return np.clip(side * call(special.ndtri, low + (high - low) * source.uniform(size)), a, b)


def _log_uniform(source: Source, a: Any, b: Any, size: Shape) -> Any:
    require((a > 0) & (b > a), "domain error in arguments")
    return np.exp(continuous.uniform(source, np.log(a), np.log(b), size))


def _truncated_exponential(source: Source, b: object, size: Shape) -> Any:
    return -np.log1p(source.uniform(size) * np.expm1(-continuous.positive(b, "b")))


# Each takes a source, the shape parameters and the size, and draws with `loc` 0 and `scale` 1.
_STANDARD: dict[str, Callable[..., Any]] = {
    "bernoulli": lambda source, p, size: discrete.binomial(source, 1, p, size),
    "beta": continuous.beta,
    "binom": lambda source, n, p, size: discrete.binomial(source, numbers(n, INT), p, size),
    "cauchy": continuous.standard_cauchy,
    "chi2": continuous.chisquare,
    "expon": continuous.standard_exponential,
    "f": continuous.f,
    "gamma": continuous.standard_gamma,
    "geom": discrete.geometric,
    "gumbel_r": lambda source, size: continuous.gumbel(source, size=size),
    "halfnorm": lambda source, size: abs(source.normal(size)),
    "invgamma": lambda source, a, size: 1 / continuous.standard_gamma(source, a, size),
    "laplace": lambda source, size: continuous.laplace(source, size=size),
    "logistic": lambda source, size: continuous.logistic(source, size=size),
    "lognorm": lambda source, s, size: continuous.lognormal(source, 0, s, size),
    "loguniform": _log_uniform,
    "nbinom": discrete.negative_binomial,
    "norm": Source.normal,
    "pareto": lambda source, b, size: continuous.pareto(source, b, size) + 1,
    "poisson": discrete.poisson,
    "powerlaw": continuous.power,
    "randint": discrete.randint,
    "rayleigh": lambda source, size: continuous.rayleigh(source, size=size),
    "t": continuous.standard_t,
    "triang": lambda source, c, size: continuous.triangular(source, 0, c, 1, size),
    "truncexpon": _truncated_exponential,
    "truncnorm": _truncated_normal,
    "uniform": Source.uniform,
    "weibull_min": continuous.weibull,
    "zipf": discrete.zipf,
}
_LIMITS = f"for {', '.join(_STANDARD)}"


@rule(stats.rv_continuous.rvs, stats.rv_discrete.rvs, draws=True, limits=_LIMITS)
def rvs(distribution: Any, *args: Any, random_state: Any = None, **kwargs: Any) -> Any:
    generator = distribution.random_state if random_state is None else decided(random_state)
    if not issubclass(class_of(generator), (LEGACY, MODERN)):
        generator = make_generator(generator)
    source = source_of(generator)

    def real(generator: Any, *args: Any, **kwargs: Any) -> Any:
        return distribution.rvs(*args, random_state=generator, **kwargs)

    if source is None:
        return real(generator, *args, **kwargs)
    if isinstance(source, Constants):
        return source.real(real, *args, **kwargs)
    if distribution.name not in _STANDARD or type(distribution) is not type(getattr(stats, distribution.name)):
        raise NotImplementedError(f"there is no rule to draw from {distribution.name}")
    is_count = isinstance(distribution, stats.rv_discrete)
    shapes = distribution.shapes.split(", ") if distribution.shapes else []
    names = [*shapes, "loc", *([] if is_count else ["scale"]), "size"]
    given = dict(zip(names, args)) | kwargs
    if len(given) != len(args) + len(kwargs) or not set(shapes) <= given.keys() <= set(names):
        raise TypeError(f"{distribution.name}.rvs takes {', '.join(names)}")
    parameters = [numbers(given[name], FLOAT) for name in shapes]
    loc, scale = numbers(given.get("loc", 0), FLOAT), continuous.not_negative(given.get("scale", 1), "scale")
    shape = shape_for(given.get("size"), *parameters, loc, scale)
    value = scaled(numbers(_STANDARD[distribution.name](source, *parameters, shape), FLOAT), scale, loc)
    value = numbers(value, INT) if is_count else value
    return as_array(value) if shape else python_scalar(value) if is_count else value


@rule(_FROZEN.rvs, draws=True, limits=_LIMITS)
def frozen_rvs(frozen: Any, size: Any = None, random_state: Any = None) -> Any:
    return rvs(frozen.dist, *frozen.args, **frozen.kwds, size=size, random_state=random_state)


@dataclass(frozen=True, eq=False)
class Frozen(Model):
    """A distribution whose parameters are only known at run time."""

    dist: Any
    args: tuple[Any, ...]
    _keywords: tuple[tuple[str, Any], ...]
    stands_for = _FROZEN

    @property
    def kwds(self) -> dict[str, Any]:
        return dict(self._keywords)

    def rvs(self, size: object = None, random_state: object = None) -> Any:
        return frozen_rvs(self, size, random_state)


@rule(stats.rv_continuous.__call__, limits="with run-time parameters, only `rvs`")
def freeze(distribution: object, *args: object, **kwargs: object) -> Frozen:
    return Frozen(distribution, args, tuple(kwargs.items()))
