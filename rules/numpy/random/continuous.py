"""The continuous distributions."""

from __future__ import annotations

import math
from typing import Any

import numpy

from np2tf.ruleapi import FLOAT, Static, np, require, rule
from np2tf_rules.numpy.random.generators import GLOBAL, LEGACY, LOWERINGS, MODERN, method
from np2tf_rules.numpy.random.sources import POISSON, VON_MISES, Source
from np2tf_rules.numpy.random.values import Shape, finished, floats, numbers, scaled, shape_for


def not_negative(value: object, name: str) -> Any:
    """As floats. Like NumPy, this lets NaN through."""
    value = numbers(value, FLOAT)
    require(~(value < 0), f"{name} < 0")
    return value


def positive(value: object, name: str) -> Any:
    value = numbers(value, FLOAT)
    require(~(value <= 0), f"{name} <= 0")
    return value


def _float_dtype(dtype: Any) -> Any:
    if numpy.dtype(dtype) not in (FLOAT, numpy.float32):
        raise TypeError(f"unsupported dtype {numpy.dtype(dtype)}")
    return numpy.dtype(dtype)


def _filled_shape(size: Any, out: Any, *parameters: Any) -> Shape:
    return shape_for(out.shape if size is None and out is not None else size, *parameters)


def _filled(value: Any, size: object, dtype: Any, out: Any) -> Any:
    value = numbers(value, _float_dtype(dtype))
    if out is None:
        return finished(value if size is not None or value.ndim else numbers(value, FLOAT), size)
    if out.dtype != value.dtype:
        raise TypeError(f"`out` is {out.dtype}, but the draw is {value.dtype}")
    out[...] = value
    return out


@method(LEGACY.random_sample, LEGACY.random)
def random_sample(source: Source, size: object = None) -> Any:
    return finished(source.uniform(shape_for(size)), size)


@rule(numpy.random.sample, numpy.random.ranf, draws=True)
def sample(size: object = None) -> Any:
    return LOWERINGS[LEGACY.random_sample](GLOBAL, size)


@method(MODERN.random)
def random(source: Source, size: object = None, dtype: Static = FLOAT, out: object = None) -> Any:
    return _filled(source.uniform_as(_float_dtype(dtype), _filled_shape(size, out)), size, dtype, out)


@method("rand")
def rand(source: Source, *sizes: object) -> Any:
    return random_sample(source, sizes or None)


@method("uniform", exact=True)
def uniform(source: Source, low: object = 0.0, high: object = 1.0, size: object = None) -> Any:
    low, high = floats(low, high)
    width = high - low
    require(abs(width) < math.inf, "the range exceeds valid bounds", OverflowError)
    if not source.legacy:
        not_negative(width, "high - low")
    return finished(scaled(source.uniform(shape_for(size, width)), width, low), size)


@method("standard_normal")
def standard_normal(source: Source, size: object = None, dtype: Static = FLOAT, out: object = None) -> Any:
    return _filled(source.normal(_filled_shape(size, out)), size, dtype, out)


@method("randn")
def randn(source: Source, *sizes: object) -> Any:
    return standard_normal(source, sizes or None)


@method("normal", exact=True)
def normal(source: Source, loc: object = 0.0, scale: object = 1.0, size: object = None) -> Any:
    loc, scale = numbers(loc, FLOAT), not_negative(scale, "scale")
    return finished(scaled(source.normal(shape_for(size, loc, scale)), scale, loc), size)


@method("lognormal", exact=True)
def lognormal(source: Source, mean: object = 0.0, sigma: object = 1.0, size: object = None) -> Any:
    return finished(np.exp(normal(source, mean, sigma, size)), size)


@method("standard_exponential")
def standard_exponential(
    source: Source, size: object = None, dtype: Static = FLOAT, method: str = "zig", out: object = None
) -> Any:
    """Both of NumPy's methods have the same distribution."""
    return _filled(source.exponential(_filled_shape(size, out)), size, dtype, out)


@method("exponential")
def exponential(source: Source, scale: object = 1.0, size: object = None) -> Any:
    scale = not_negative(scale, "scale")
    return finished(scaled(source.exponential(shape_for(size, scale)), scale), size)


@method("standard_gamma")
def standard_gamma(
    source: Source, shape: object, size: object = None, dtype: Static = FLOAT, out: object = None
) -> Any:
    shape = not_negative(shape, "shape")
    return _filled(source.gamma(shape, _filled_shape(size, out, shape)), size, dtype, out)


@method("gamma")
def gamma(source: Source, shape: object, scale: object = 1.0, size: object = None) -> Any:
    shape, scale = not_negative(shape, "shape"), not_negative(scale, "scale")
    return finished(scaled(source.gamma(shape, shape_for(size, shape, scale)), scale), size)


@method("beta")
def beta(source: Source, a: object, b: object, size: object = None) -> Any:
    a, b = positive(a, "a"), positive(b, "b")
    return finished(source.beta(a, b, shape_for(size, a, b)), size)


def _chi_square(source: Source, df: Any, shape: Shape, noncentrality: Any = None) -> Any:
    half = df / 2 if noncentrality is None else df / 2 + source.sample(POISSON, shape, noncentrality / 2)
    return 2 * source.gamma(half, shape)


@method("chisquare")
def chisquare(source: Source, df: object, size: object = None) -> Any:
    df = positive(df, "df")
    return finished(_chi_square(source, df, shape_for(size, df)), size)


@method("noncentral_chisquare")
def noncentral_chisquare(source: Source, df: object, nonc: object, size: object = None) -> Any:
    df, nonc = positive(df, "df"), not_negative(nonc, "nonc")
    return finished(_chi_square(source, df, shape_for(size, df, nonc), nonc) + 0 * nonc, size)


@method("f")
def f(source: Source, dfnum: object, dfden: object, size: object = None) -> Any:
    above, below = positive(dfnum, "dfnum"), positive(dfden, "dfden")
    shape = shape_for(size, above, below)
    return finished(_chi_square(source, above, shape) * below / (_chi_square(source, below, shape) * above), size)


@method("noncentral_f")
def noncentral_f(source: Source, dfnum: object, dfden: object, nonc: object, size: object = None) -> Any:
    above, below, nonc = positive(dfnum, "dfnum"), positive(dfden, "dfden"), not_negative(nonc, "nonc")
    shape = shape_for(size, above, below, nonc)
    top = _chi_square(source, above, shape, nonc) + 0 * nonc
    return finished(top * below / (_chi_square(source, below, shape) * above), size)


@method("standard_t")
def standard_t(source: Source, df: object, size: object = None) -> Any:
    df = positive(df, "df")
    shape = shape_for(size, df)
    return finished(source.normal(shape) * np.sqrt(df / _chi_square(source, df, shape)), size)


@method("standard_cauchy")
def standard_cauchy(source: Source, size: object = None) -> Any:
    return finished(np.tan(math.pi * (source.uniform(shape_for(size)) - 0.5)), size)


@method("pareto")
def pareto(source: Source, a: object, size: object = None) -> Any:
    a = positive(a, "a")
    return finished(np.expm1(source.exponential(shape_for(size, a)) / a), size)


@method("weibull")
def weibull(source: Source, a: object, size: object = None) -> Any:
    a = not_negative(a, "a")
    return finished(np.where(a == 0, 0.0, source.exponential(shape_for(size, a)) ** (1 / a)), size)


@method("power")
def power(source: Source, a: object, size: object = None) -> Any:
    a = positive(a, "a")
    return finished(source.uniform(shape_for(size, a)) ** (1 / a), size)


def _inside(source: Source, loc: object, scale: object, size: object) -> list[Any]:
    """The parameters, and a uniform draw that is never 0."""
    loc, scale = numbers(loc, FLOAT), not_negative(scale, "scale")
    return [loc, scale, np.maximum(source.uniform(shape_for(size, loc, scale)), 2.0**-54)]


@method("laplace")
def laplace(source: Source, loc: object = 0.0, scale: object = 1.0, size: object = None) -> Any:
    loc, scale, u = _inside(source, loc, scale, size)
    tail = np.log(2 * np.minimum(u, 1 - u))
    return finished(scaled(np.where(u < 0.5, tail, -tail), scale, loc), size)


@method("gumbel")
def gumbel(source: Source, loc: object = 0.0, scale: object = 1.0, size: object = None) -> Any:
    loc, scale, u = _inside(source, loc, scale, size)
    return finished(scaled(-np.log(-np.log(u)), scale, loc), size)


@method("logistic")
def logistic(source: Source, loc: object = 0.0, scale: object = 1.0, size: object = None) -> Any:
    loc, scale, u = _inside(source, loc, scale, size)
    return finished(scaled(np.log(u / (1 - u)), scale, loc), size)


@method("rayleigh")
def rayleigh(source: Source, scale: object = 1.0, size: object = None) -> Any:
    scale = not_negative(scale, "scale")
    return finished(scaled(np.sqrt(2 * source.exponential(shape_for(size, scale))), scale), size)


@method("wald")
def wald(source: Source, mean: object, scale: object, size: object = None) -> Any:
    mean, scale = positive(mean, "mean"), positive(scale, "scale")
    shape = shape_for(size, mean, scale)
    spread = mean / (2 * scale) * source.normal(shape) ** 2
    factor = 1 + spread + np.sqrt(spread * (spread + 2))  # the two roots are mean / factor and mean * factor
    return finished(mean * np.where(source.uniform(shape) * (1 + factor) <= factor, 1 / factor, factor), size)


def triangle(u: Any, left: Any, right: Any, peak: Any) -> Any:
    """The quantile `u` of a triangular distribution whose mode is the share `peak` of the way from left to right."""
    return left + (right - left) * np.where(u <= peak, np.sqrt(u * peak), 1 - np.sqrt((1 - u) * (1 - peak)))


@method("triangular")
def triangular(source: Source, left: object, mode: object, right: object, size: object = None) -> Any:
    left, mode, right = floats(left, mode, right)
    require(~((left > mode) | (mode > right) | (left == right)), "left <= mode <= right and left < right must hold")
    u = source.uniform(shape_for(size, left, mode, right))
    return finished(triangle(u, left, right, (mode - left) / (right - left)), size)


@method("vonmises")
def vonmises(source: Source, mu: object, kappa: object, size: object = None) -> Any:
    mu, kappa = numbers(mu, FLOAT), not_negative(kappa, "kappa")
    angle = source.sample(VON_MISES, shape_for(size, mu, kappa), kappa) + mu
    return finished((angle + math.pi) % math.tau - math.pi, size)
