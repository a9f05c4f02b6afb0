"""numpy.polynomial, whose coefficients have the lowest degree first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.polynomial import Polynomial, chebyshev, hermite, hermite_e, laguerre, legendre
from numpy.polynomial import polynomial as power_series

from np2tf.ruleapi import (
    Array,
    Model,
    Static,
    asarray,
    equal_size,
    is_scalar,
    np,
    require,
    result_type,
    rule,
    to_size,
)
from np2tf.ruleapi.toolkit import (
    apply_along,
    fit_along,
    inexact_dtype,
    larger_size,
    move_axis,
    reshape_to,
    smaller_size,
)
from np2tf_rules.numpy.polynomials import (
    CONSTANT_LENGTH,
    as_points,
    derivative,
    from_roots,
    least_squares,
    powers_of,
    same_length,
    trimmed,
)

# A family's polynomial of degree k is `(rise * x + shift)` times the one before, less `fall` times the one before that.
_RECURRENCES: dict[Any, Callable[[int], tuple[float, float, float]]] = {
    power_series: lambda k: (1, 0, 0),
    chebyshev: lambda k: (1 + (k > 1), 0, 1),
    legendre: lambda k: ((2 * k - 1) / k, 0, (k - 1) / k),
    hermite: lambda k: (2, 0, 2 * (k - 1)),
    hermite_e: lambda k: (1, 0, k - 1),
    laguerre: lambda k: (-1 / k, (2 * k - 1) / k, (k - 1) / k),
}
_PREFIXES = dict(zip(_RECURRENCES, ("poly", "cheb", "leg", "herm", "herme", "lag")))


def _series(c: Array) -> Array:
    return asarray(np.atleast_1d(c), inexact_dtype(c.dtype, numpy.float16))


def _basis(family: object, x: Any, count: int) -> list[Any]:
    """The first polynomials of a family, at x."""
    terms = [x * 0 + 1]
    for k in range(1, count):
        rise, shift, fall = _RECURRENCES[family](k)
        term = terms[-1] * (x * rise + shift if shift else x * rise)
        terms.append(term - terms[-2] * fall if fall and k > 1 else term)
    return terms[:count]


def _series_value(family: object, x: object, c: Array, tensor: bool = True) -> Any:
    c = _series(c)
    if not is_scalar(x):
        x = asarray(x)
        c = reshape_to(c, *c.shape, *[1] * x.ndim) if tensor else c
    x = asarray(x, result_type(x, c))
    return sum(coefficient * term for coefficient, term in zip(c, _basis(family, x, len(c))))


def _family_rules(family: Any, prefix: str) -> None:
    name = f"np.polynomial.{family.__name__.rpartition('.')[2]}.{prefix}"

    @rule(getattr(family, f"{prefix}val"), uses=f"{name}val(d2, [1, x0, 3, 0.5])", limits=CONSTANT_LENGTH)
    def value(x: object, c: Array, tensor: bool = True) -> object:
        return _series_value(family, x, c, tensor)

    @rule(getattr(family, f"{prefix}vander"), uses=f"{name}vander(d1, 3)")
    def vander(x: Array, deg: int) -> Any:
        if deg < 0:
            raise ValueError("deg must be non-negative")
        return np.stack(_basis(family, _series(x), deg + 1), -1)

    @rule(getattr(family, f"{prefix}fit"), uses=f"{name}fit(k1 / 2, d1, 2, 1e-9)", limits="one degree; no `full`")
    def fit(x: Array, y: Array, deg: int, rcond: object = None, *, w: Array | None = None) -> object:
        return least_squares(vander(as_points(x), deg), y, w, rcond, inexact_dtype(x.dtype))

    @rule(getattr(family, f"{prefix}vander2d"), uses=f"{name}vander2d(d1, d1b, [1, 2])")
    def vander2d(x: Array, y: Array, deg: Static) -> object:
        require(x.size > 0, "cannot reshape array of size 0")
        first, second = (vander(own, degree) for own, degree in zip(_pair_of_points(x, y), deg, strict=True))
        return reshape_to(first[..., None] * second[..., None, :], *first.shape[:-1], (deg[0] + 1) * (deg[1] + 1))

    @rule(getattr(family, f"{prefix}val2d"), uses=f"{name}val2d(d1, d1b, [[1, x0], [2, 3]])", limits=CONSTANT_LENGTH)
    def value2d(x: Array, y: Array, c: Array) -> object:
        equal_size(to_size(x.size), to_size(y.size), message="x, y are incompatible")
        return _series_value(family, y, _series_value(family, x, c), tensor=False)


def _pair_of_points(x: Array, y: Array) -> Array:
    return _series(asarray([np.atleast_1d(x), np.atleast_1d(y)]))


def _linear_rule(function: Any, name: str) -> None:
    """What is linear in the coefficients is a product with what it makes of each unit vector."""

    @rule(function, uses=f"{name}([1, x0, 3, t0], 2)", limits=f"no constants of integration; {CONSTANT_LENGTH}")
    def apply(c: Array, m: int = 1, *, scl: float = 1, axis: int = 0) -> object:
        c = _series(c)
        if (count := int(c.shape[axis])) < 2:
            raise NotImplementedError("a series with fewer than two coefficients")
        return apply_along(lambda lanes: lanes @ function(numpy.eye(count), m, scl=scl).T.astype(c.dtype), c, axis)


for _family, _prefix in _PREFIXES.items():
    _family_rules(_family, _prefix)
    for _name in [f"{_prefix}int", *[f"{_prefix}der"] * (_family is not power_series)]:
        _linear_rule(getattr(_family, _name), f"np{_family.__name__.removeprefix('numpy')}.{_name}")


@rule(power_series.polyder, uses="np.polynomial.polynomial.polyder(d2, 2, 0.5, axis=1)")
def series_derivative(c: Array, m: int = 1, scl: object = 1, axis: int = 0) -> Array:
    c = _series(c)
    result = asarray(derivative(move_axis(c, axis, -1), m, scl), c.dtype)
    fewest = smaller_size(c.shape[axis], 1)  # a constant's derivative keeps one coefficient
    return apply_along(
        lambda own: fit_along(own, larger_size(own.shape[-1], fewest)), move_axis(result, -1, axis), axis
    )


def _series_pair(c1: Array, c2: Array) -> list[Array]:
    require((c1.size > 0) & (c2.size > 0), "coefficient array is empty")
    return [asarray(_series(c), result_type(_series(c1), _series(c2))) for c in (c1, c2)]


@rule(power_series.polyadd, uses="np.polynomial.polynomial.polyadd(k1, k1_)")
def series_sum(c1: Array, c2: Array) -> Array:
    return trimmed(np.add(*same_length(*_series_pair(c1, c2))))


@rule(power_series.polysub, uses="np.polynomial.polynomial.polysub(d1, k1_)")
def series_difference(c1: Array, c2: Array) -> Array:
    return trimmed(np.subtract(*same_length(*_series_pair(c1, c2))))


@rule(power_series.polymul, uses="np.polynomial.polynomial.polymul(k1, k1_)")
def series_product(c1: Array, c2: Array) -> Array:
    return trimmed(np.convolve(*_series_pair(c1, c2)))


@rule(power_series.polyfromroots, uses="np.polynomial.polynomial.polyfromroots([x0, 2])", limits=CONSTANT_LENGTH)
def series_from_roots(roots: Array) -> object:
    return from_roots(_series(roots))[::-1]


@dataclass(frozen=True, eq=False)
class PowerSeries(Model):
    coef: Array
    domain: Array
    stands_for = Polynomial

    def __call__(self, arg: object) -> Any:
        return _series_value(power_series, _in_window(arg, self.domain), self.coef)


def _in_window(x: Any, domain: Array) -> Any:
    low, high = domain[0], domain[1]
    return (-high - low) / (high - low) + 2 / (high - low) * x


@rule(Polynomial, uses="np.polynomial.Polynomial([1, x0, 2], [0, 4])(d1)", limits="calls, coef and domain")
def polynomial(coef: Array, domain: Array | None = None) -> object:
    return PowerSeries(np.copy(_series(coef)), asarray([-1.0, 1.0]) if domain is None else np.copy(_series(domain)))


@rule(Polynomial.__call__, uses="np.polynomial.Polynomial([1, 3, 2])(d1)")
def call_polynomial(self: Static, arg: object) -> object:
    family = {Polynomial: power_series, numpy.polynomial.Chebyshev: chebyshev, numpy.polynomial.Legendre: legendre}
    if type(self) not in family:
        raise NotImplementedError(f"a {type(self).__name__} series")
    offset, scale = self.mapparms()
    return _series_value(family[type(self)], offset + scale * asarray(arg), asarray(self.coef))


@rule(Polynomial.fit, uses="np.polynomial.Polynomial.fit(np.arange(len(d1)), d1, 1)(t1_)", limits="no `full`")
def fit_polynomial(x: Array, y: Array, deg: int, *, rcond: object = None, w: Array | None = None) -> object:
    points = as_points(x)
    widening = np.min(points) == np.max(points)
    domain = asarray([np.min(points) - widening, np.max(points) + widening])
    return PowerSeries(
        least_squares(powers_of(_in_window(points, domain), deg), y, w, rcond, inexact_dtype(x.dtype)), domain
    )
