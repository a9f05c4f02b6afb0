"""OpenCV's arithmetic on pixels, which rounds and saturates."""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, DType, alike, asarray, is_scalar, np, require, rule, wrap
from np2tf.ruleapi.toolkit import reshape_to
from np2tf_rules.cv2.arguments import (
    BYTE,
    CLOSE,
    COLOUR,
    INT32,
    SINGLE,
    delivered,
    image,
    matrix,
    multiply_add,
    per_channel,
    plain,
    saturated,
    stand_in,
    working_dtype,
)

_LIMITS = "two arrays have one shape"


def pixels(value: object) -> Array:
    """An array of any rank. With three dimensions, the last is its channels."""
    x = matrix(value)
    if x.ndim < 2 and cv2.absdiff(numpy.ones(5), numpy.ones(5)).ndim == 2:  # OpenCV 4 makes it a column
        return asarray(x.reshape(-1, 1))
    return asarray(plain(x))


def _channels(x: Array) -> int:
    return int(x.shape[2]) if x.ndim == 3 else 1


def _is_scalar_beside(value: object, other: object) -> bool:
    """Whether OpenCV takes it as one number for each channel."""
    if is_scalar(value) or isinstance(value, tuple):
        return True
    if is_scalar(other) or isinstance(other, tuple):
        return False
    x, y = pixels(value), pixels(other)
    if x.ndim > 2 or not isinstance(x.size, int) or x.size > 4 or x.size not in x.shape or x.dims == y.dims:
        return False
    return x.ndim < y.ndim or not isinstance(y.size, int) or x.size < y.size


def _example(value: object, numbers: Any) -> Any:
    """A real scalar of the same form, since the form decides which channels it reaches, and the result's dtype."""
    if is_scalar(value):
        return numbers
    if isinstance(value, tuple):
        return tuple(numpy.resize(numbers, len(value)).tolist())
    return numpy.resize(numbers, [int(size) for size in matrix(value).shape]).astype(matrix(value).dtype)


def _spreads(function: Any, value: object) -> bool:
    """Whether this function gives a lone number to every channel, and not to the first only."""
    results = [function(numpy.full((5, 5, 2), 6, BYTE), _example(value, number)) for number in (3, 9)]
    return all(result[0, 0, 0] == result[0, 0, 1] for result in results)


def _require_by_channel(function: Any, value: object, x: Array, count: int) -> None:
    """OpenCV 5 broadcasts some sequences along a side of the image that is as long as they are, or is 1.

    Any version may take an array of up to four elements for a scalar, and a scalar for a column of four.
    """
    example = _example(value, 7 if is_scalar(value) else [2, 3, 8, 9])

    @functools.cache
    def outcome(*sides: int | None) -> Any:
        part = stand_in(x)[tuple(map(slice, sides))] * x.dtype.type(6)
        result = function(part, example)
        elements = result.reshape(-1, *result.shape[2:])
        return result.shape == part.shape, result.dtype, {pixel.tobytes() for pixel in elements}

    if x.ndim == 1 and not outcome(None)[0]:
        raise NotImplementedError("OpenCV broadcasts this scalar against a vector; pass a number or a full array")
    problem = "OpenCV broadcasts this scalar along a side of so small an image; pass a full array"
    lengths = (None, 1, 2, 3, 4) if x.ndim == 1 else dict.fromkeys((None, 1, count, 4))
    for sides in itertools.product(lengths, repeat=min(x.ndim, 2)):
        with contextlib.suppress(cv2.error):
            if outcome(*sides) != outcome(None):
                differences = (have != side for have, side in zip(x.shape, sides) if side is not None)
                require(functools.reduce(operator.or_, differences), problem, NotImplementedError)


def _numbers(function: Any, value: object, x: Array) -> Array:
    """`function` takes the image first."""
    given = asarray(value, FLOAT)
    _require_by_channel(function, value, x, int(given.size))
    if int(given.size) == 1 and _spreads(function, value):
        return asarray(given.reshape(()))
    numbers = per_channel(value, _channels(x))
    return numbers if x.ndim == 3 else asarray(numbers[0])


def _tried(function: Any, first: object, second: object, numbers: tuple[int, int] = (1, 1), **options: Any) -> Any:
    """The real result, for operands of the same forms that are filled with these numbers."""
    is_second = _is_scalar_beside(second, first)
    are_scalars = not is_second and _is_scalar_beside(first, second), is_second
    examples = [
        _example(value, number) if is_one else numpy.full_like(stand_in(pixels(value)), number)
        for value, number, is_one in zip((first, second), numbers, are_scalars)
    ]
    return function(*examples, **options)


def same_shape(*arrays: Array) -> list[Array]:
    if len({x.ndim for x in arrays}) > 1:
        raise NotImplementedError("arrays with different numbers of channels or dimensions")
    return [asarray(wrap(value)) for value in alike([x.ir for x in arrays])]


def _operands(function: Any, first: Any, second: Any, **options: Any) -> tuple[Array, Array, DType]:
    """Ready to broadcast, and the result's dtype."""
    if is_scalar(first) and is_scalar(second):
        raise NotImplementedError("arithmetic on two numbers")
    if _is_scalar_beside(second, first):
        x, y = pixels(first), _numbers(function, second, pixels(first))
    elif _is_scalar_beside(first, second):
        x, y = _numbers(lambda a, b: function(b, a), first, pixels(second)), pixels(second)
    else:
        x, y = same_shape(pixels(first), pixels(second))
    return x, y, _tried(function, first, second, **options).dtype


def selected(mask: Array, x: Array) -> Any:
    """Where a mask is set, ready to broadcast over x."""
    mask = pixels(mask)
    if mask.dtype.itemsize != 1:
        raise cv2.error(f"a mask has 8 bits, and this one is {mask.dtype}")
    require(mask.ndim in (x.ndim, x.ndim - (x.ndim == 3)), "the mask does not have the image's size", cv2.error)
    for own, size in zip(mask.shape, x.shape):
        require(own == size, "the mask does not have the image's size", cv2.error)
    return reshape_to(mask != 0, *x.shape[: mask.ndim], *[1] * (x.ndim - mask.ndim))


def masked(result: Array, dst: Array | None, mask: Array | None) -> Any:
    """Outside the mask `dst` stays as it is, and a new array has zeros."""
    if mask is None:
        return delivered(result, dst)
    is_kept = dst is not None and dst.dtype == result.dtype
    rest = same_shape(pixels(dst), result)[0] if is_kept else result.dtype.type(0)
    return delivered(np.where(selected(mask, result), result, rest), dst)


def _widened(x: Array, y: Array, dtype: DType) -> list[Array]:
    """In a dtype that holds their sum. Beside an image, a scalar does not ask for float64."""
    if x.dtype.kind in "iu" and y.dtype.kind in "iu":
        working = INT32 if max(x.dtype.itemsize, y.dtype.itemsize) < 4 else INT
    else:
        working = working_dtype(dtype, *(own.dtype for own in (x, y) if own.ndim == max(x.ndim, y.ndim)))
    if numpy.uint64 in (x.dtype, y.dtype):
        raise NotImplementedError("arithmetic on uint64")
    return [asarray(x, working), asarray(y, working)]


def difference(x: Array, y: Array) -> Array:
    return saturated(operator.sub(*_widened(x, y, x.dtype)), x.dtype)


def _sum_rule(function: object, combine: Callable[[Any, Any], Any], uses: list[str]) -> None:
    @rule(function, uses=uses, limits=_LIMITS, contiguous=True)
    def apply(
        src1: object, src2: object, dst: Array | None = None, mask: Array | None = None, dtype: int = -1
    ) -> object:
        x, y, result = _operands(function, src1, src2, dtype=dtype)
        return masked(saturated(combine(*_widened(x, y, result)), result), dst, mask)


_sum_rule(cv2.add, operator.add, ["cv2.add(u2, u2b)", f"cv2.add({COLOUR}, (j0 * 40, -9, 2.5), mask=u2 & 1)"])
_sum_rule(cv2.subtract, operator.sub, ["cv2.subtract(u2, d2, dtype=cv2.CV_16S)"])


@rule(cv2.absdiff, uses="cv2.absdiff(u2, u2b)", limits=_LIMITS, contiguous=True)
def absdiff(src1: object, src2: object, dst: Array | None = None) -> object:
    x, y, result = _operands(cv2.absdiff, src1, src2)
    for own in (x, y):
        if result.kind in "iu" and own.dtype != result:  # OpenCV cuts or wraps some such numbers, and not others
            fits = (own >= numpy.iinfo(result).min) & (own <= numpy.iinfo(result).max)
            require(fits, f"absdiff with a number that is outside the range of {result}", NotImplementedError)
    return delivered(saturated(abs(operator.sub(*_widened(x, y, result))), result), dst)


def _over_zero(quotients: Any, x: Array, y: Array, tried: Callable[..., Any]) -> Any:
    """Where OpenCV divides integers, a divisor of 0 gives 0, whatever the result's dtype."""
    if tried((1, 0)).flat[0] != 0:
        return np.where((x == 0) & (y == 0), quotients.dtype.type(tried((0, 0)).flat[0]), quotients)
    for own in (x, y):
        if own.dtype.kind == "f":  # a scalar, whose fraction may make OpenCV divide floats
            problem = "a division by 0, where a number with a fraction meets an image of integers"
            require(np.all(own == np.rint(own)) | np.all(y != 0), problem, NotImplementedError)
    return np.where(y == 0, 0, quotients)


def _product_rule(function: object, combine: Callable[[Any, Any], Any], use: str) -> None:
    @rule(function, uses=use, limits=_LIMITS, tolerance=CLOSE, contiguous=True)
    def apply(src1: object, src2: object, dst: Array | None = None, scale: object = 1, dtype: int = -1) -> object:
        x, y, result = _operands(function, src1, src2, dtype=dtype)
        working = SINGLE if result == SINGLE else working_dtype(x.dtype, y.dtype, result)
        values = combine(asarray(x, working) * asarray(scale, working), asarray(y, working))
        if function is cv2.divide:
            values = _over_zero(values, x, y, functools.partial(_tried, function, src1, src2, dtype=dtype))
        return delivered(saturated(values, result), dst)


_product_rule(cv2.multiply, operator.mul, f"cv2.multiply({COLOUR}, t0 + 0.5)")
_product_rule(cv2.divide, operator.truediv, "cv2.divide(u2, u2b // 32, scale=3)")


def _extreme_rule(function: Any, pick: Any) -> None:
    @rule(function, uses=f"cv2.{function.__name__}(u2, u2b)", limits=f"{_LIMITS}; NaN wins", contiguous=True)
    def apply(src1: object, src2: object, dst: Array | None = None) -> object:
        x, y, result = _operands(function, src1, src2)
        return delivered(pick(saturated(x, result), saturated(y, result)), dst)


_extreme_rule(cv2.min, np.minimum)
_extreme_rule(cv2.max, np.maximum)


def _bits(x: Array) -> Any:
    return x.copy().view(f"u{x.dtype.itemsize}") if x.dtype.kind == "f" else x


def _from_bits(bits: Any, dtype: DType) -> Array:
    return asarray(bits.view(dtype) if dtype.kind == "f" else bits)


def _bitwise_rule(function: object, combine: Callable[[Any, Any], Any], use: str) -> None:
    @rule(function, uses=use, limits=_LIMITS, contiguous=True)
    def apply(src1: object, src2: object, dst: Array | None = None, mask: Array | None = None) -> object:
        x, y, result = _operands(function, src1, src2)
        return masked(_from_bits(combine(_bits(saturated(x, result)), _bits(saturated(y, result))), result), dst, mask)


_bitwise_rule(cv2.bitwise_and, operator.and_, "cv2.bitwise_and(d2, d2, mask=u2 & 1)")
_bitwise_rule(cv2.bitwise_or, operator.or_, f"cv2.bitwise_or({COLOUR}, j0)")
_bitwise_rule(cv2.bitwise_xor, operator.xor, "cv2.bitwise_xor(u2, u2b)")


@rule(cv2.bitwise_not, uses="cv2.bitwise_not(u2)", contiguous=True)
def bitwise_not(src: Array, dst: Array | None = None, mask: Array | None = None) -> object:
    x = pixels(src)
    if x.dtype.kind == "b":
        raise NotImplementedError("bitwise_not of booleans")
    return masked(_from_bits(~_bits(x), x.dtype), dst, mask)


def scaled(x: Any, alpha: object, beta: object, dtype: DType) -> Any:
    """`x * alpha + beta`, on its way to this dtype. Ties are common, so it rounds as OpenCV does for integers."""
    working = working_dtype(x.dtype, dtype)
    if working == SINGLE and dtype.kind != "f":
        return multiply_add(x, alpha, beta)
    return asarray(x, working) * asarray(alpha, working) + asarray(beta, working)


@rule(cv2.addWeighted, uses="cv2.addWeighted(u2, t0, u2b, 0.3, j0)", limits=_LIMITS, tolerance=CLOSE, contiguous=True)
def addWeighted(
    src1: Array, alpha: object, src2: object, beta: object, gamma: object, dst: Array | None = None, dtype: int = -1
) -> object:
    def trial(first: object, second: object) -> Any:
        return cv2.addWeighted(first, 1, second, 1, 0, dtype=dtype)

    x, y, result = _operands(trial, src1, src2)
    return delivered(saturated(scaled(x, alpha, scaled(y, beta, gamma, result), result), result), dst)


@rule(cv2.convertScaleAbs, uses="cv2.convertScaleAbs(u2, alpha=t0 * 2, beta=-30)", tolerance=CLOSE, contiguous=True)
def convertScaleAbs(src: Array, dst: Array | None = None, alpha: object = 1, beta: object = 0) -> object:
    return delivered(saturated(abs(multiply_add(pixels(src), alpha, beta)), BYTE), dst)


@rule(cv2.inRange, uses=f"cv2.inRange({COLOUR}, (j0, 20, 30), (250, 200, 240))", contiguous=True)
def inRange(src: Array, lowerb: object, upperb: object, dst: Array | None = None) -> object:
    x = image(src)
    cv2.inRange(stand_in(x), stand_in(x), stand_in(x))

    def bound(value: object) -> Array:
        if not _is_scalar_beside(value, src):
            return same_shape(image(value), x)[0]
        return saturated(per_channel(value, x.shape[2]), x.dtype if x.dtype.kind == "f" else INT32)

    inside = np.all((x >= bound(lowerb)) & (x <= bound(upperb)), axis=2)
    return delivered(np.where(inside, BYTE.type(255), BYTE.type(0)), dst)
