"""OpenCV's linear filters."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, INT, Array, DType, asarray, cond, np, operations, require, rule, to_ir, wrap
from np2tf.ruleapi.toolkit import (
    constant_of,
    fit_along,
    index_range,
    larger_size,
    pad_along,
    slice_along,
    take_along,
)
from np2tf_rules.cv2.arguments import (
    BYTE,
    CLOSE,
    COLOUR,
    INT32,
    SINGLE,
    border_mode,
    bordered,
    chosen,
    delivered,
    descaled,
    image,
    integer,
    pair,
    saturated,
    stand_in,
    two_dimensional,
    working_dtype,
)
from np2tf_rules.cv2.kernel_sums import FEWEST_TRANSFORMED_TAPS, is_small, kernel_sums
from np2tf_rules.scipy.ndimage_filters import sized_like
from np2tf_rules.scipy.windows import filtered

_LONGEST_UNROLLED_LINE = 49
_LONGEST_DRAWN_LINE = 25  # that is filled up with zeros to its bound
_WIDEST_DRAWN_KERNEL = 33  # likewise
_LONGEST_TABULATED = 9  # up to this size, a Gaussian without a sigma has weights of its own
_DEFAULT = cv2.BORDER_DEFAULT


@dataclass(frozen=True)
class Line:
    """The weights along one axis, and how many of them come before the pixel."""

    weights: Any
    before: Any
    counts: Any = True  # false where a weight of 0 only gives the line a fixed size
    is_mirrored: bool = False

    @property
    def margins(self) -> tuple[Any, Any]:
        return self.before, larger_size(self.weights.size - 1 - self.before, 0)


def anchored(anchor: Any, size: Any) -> Any:
    """How far before a pixel its window starts."""
    require((anchor >= -1) & (anchor < size), "the anchor is outside the kernel", cv2.error)
    return larger_size(integer(chosen(anchor == -1, size // 2, anchor)), 0)


def _bound(size: object) -> Any:
    """The most that a run-time size can be, if that is little: windows of one size fuse, and others do not."""
    most = to_ir(size).interval[1]
    return int(most) if most <= _LONGEST_DRAWN_LINE // 2 else size


def _is_short(line: Array) -> bool:
    return isinstance(line.size, int) and line.size <= _LONGEST_UNROLLED_LINE


def _along(x: Array, line: Line, axis: int, working: DType) -> Array:
    weights, counts = asarray(line.weights, working), to_ir(line.counts)
    if (fixed := constant_of(weights)) is not None:
        counts = to_ir(fixed != 0)
    return asarray(wrap(operations.correlate(x.ir, weights.ir, axis, counts, line.is_mirrored)))


def separable_sums(x: Array, across: Line, down: Line, border: int, working: DType, first: DType | None = None) -> Any:
    """`first` is a narrower dtype that holds the sums along the rows."""
    weights = [asarray(line.weights, working) for line in (across, down)]
    if all(map(_is_short, weights)):
        longer = bordered(x, down.margins, across.margins, border)
        return sized_like(_along(_along(longer, across, 1, first or working), down, 0, working), x)
    sums = filtered(asarray(x, working), weights[0], 1, across.before, border_mode(border))
    return filtered(sums, weights[1], 0, down.before, border_mode(border))


def _sums(x: Array, kernel: Array, anchor: object, border: int) -> Any:
    bounds = [to_ir(size).interval[1] for size in kernel.shape]
    if anchor is None and max(bounds) <= _WIDEST_DRAWN_KERNEL:
        for axis, (size, most) in enumerate(zip(kernel.shape, map(int, bounds))):  # centred in its largest size
            kernel = fit_along(pad_along(kernel, larger_size(most // 2 - size // 2, 0), 0, axis), most, axis)
    (left, top), (rows, columns) = map(anchored, pair(anchor, -1), kernel.shape[::-1]), kernel.shape

    def whole() -> Any:
        margins = (top, larger_size(rows - 1 - top, 0)), (left, larger_size(columns - 1 - left, 0))
        return kernel_sums(bordered(x, *margins, border), kernel, x)

    is_fixed = all(isinstance(size, int) and size <= _LONGEST_UNROLLED_LINE for size in kernel.shape)
    if not is_fixed or rows * columns < FEWEST_TRANSFORMED_TAPS or is_small(kernel):
        return whole()
    down, across, is_product = _factors(kernel)
    return cond(
        is_product,
        lambda: separable_sums(x, Line(across, left, across != 0), Line(down, top, down != 0), border, kernel.dtype),
        whole,
    )


def _factors(kernel: Array) -> tuple[Any, Any, Any]:
    """The column and the row through its peak, and whether it is their product but for rounding, as a Gaussian is."""
    peak = np.argmax(abs(kernel))
    row, column = peak // kernel.shape[1], peak % kernel.shape[1]
    down, across = take_along(kernel, column, 1), take_along(kernel, row, 0)
    across = across / take_along(down, row, 0)
    missed = np.sum(abs(kernel - down[:, None] * across))
    return down, across, missed < 4 * numpy.finfo(kernel.dtype).eps * np.sum(abs(kernel))


def _offset(sums: Any, delta: Any, dtype: DType) -> Array:
    return saturated(sums if numpy.array_equal(constant_of(delta), 0) else sums + asarray(delta, sums.dtype), dtype)


def gaussian_line(size: Any, sigma: Any) -> Line:
    """For an odd size. It may have zeros at both ends."""
    if isinstance(size, int) and constant_of(sigma) is not None:
        return Line(cv2.getGaussianKernel(size, float(constant_of(sigma)))[:, 0], size // 2)
    radius = larger_size(size // 2, 0)
    reach, sigma = _bound(radius), asarray(sigma, FLOAT)[()]
    distance = np.abs(index_range(2 * reach + 1) - reach)
    spread = chosen(sigma > 0, sigma, size * 0.15 + 0.35)
    bell = np.where(distance <= radius, np.exp(-0.5 * (distance / spread) ** 2), 0)
    weights = bell / np.sum(bell)
    if constant_of(sigma > 0):
        return Line(weights, reach, distance <= radius, is_mirrored=True)
    count = _LONGEST_TABULATED // 2 + 1
    table = [numpy.pad(cv2.getGaussianKernel(2 * r + 1, 0)[r:, 0], (0, count - r)) for r in range(count)]
    tabulated = take_along(
        take_along(numpy.stack(table), np.minimum(radius, count - 1), 0), np.minimum(distance, count)
    )
    weights = np.where((sigma > 0) | (radius >= count), weights, tabulated)
    return Line(weights, reach, distance <= radius, is_mirrored=True)


def _even_gaussian(size: Any, sigma: Any) -> Any:
    """OpenCV gives the two taps in the middle the weight of the centre itself."""
    sigma, distance = asarray(sigma, FLOAT)[()], np.abs(index_range(larger_size(size, 0)) - (size - 1) / 2)
    bell = np.where(distance < 1, 1, np.exp(-0.5 * (distance / chosen(sigma > 0, sigma, size * 0.15 + 0.35)) ** 2))
    return bell / np.sum(bell)


@rule(cv2.getGaussianKernel, uses=["cv2.getGaussianKernel(j0 + 1, k0)", "cv2.getGaussianKernel(6, t0, cv2.CV_32F)"])
def getGaussianKernel(ksize: object, sigma: object, ktype: int = cv2.CV_64F) -> object:
    size = integer(ksize)
    require(size > 0, "the size must be positive", cv2.error)

    def odd() -> Any:
        line = gaussian_line(size | 1, sigma)
        return asarray(slice_along(line.weights, line.before - size // 2, larger_size(size, 0)))

    weights = cond(size % 2 == 1, odd, lambda: _even_gaussian(size, sigma))
    return asarray(weights[:, None], cv2.getGaussianKernel(1, 1, ktype).dtype)


def _in_256ths(line: Line) -> Line:
    """Each weight's rounding error is carried to the next, so that they still add up."""
    running = np.rint(np.cumsum(line.weights) * 256)
    return replace(line, weights=running - fit_along(np.concatenate([[0.0], running]), running.size))


def smoothed(x: Array, across: Line, down: Line, border: int) -> Array:
    """By weights that add up to 1. On uint8, OpenCV rounds them to 8 bits."""
    if x.dtype != BYTE:
        return saturated(separable_sums(x, across, down, border, working_dtype(x.dtype)), x.dtype)
    working = INT32 if _is_short(across.weights) and _is_short(down.weights) else SINGLE  # both hold the sums exactly
    sums = separable_sums(x, _in_256ths(across), _in_256ths(down), border, working, numpy.dtype("uint16"))
    return asarray(descaled(asarray(sums, INT32), 16), BYTE)


@rule(
    cv2.GaussianBlur,
    uses=[f"cv2.GaussianBlur({COLOUR}, (2 * j0 + 1, 3), 0)", "cv2.GaussianBlur(d2, (0, 0), t0 + 0.3)"],
    limits="exact on uint8",
    exact_if=lambda call: call["src"].dtype == BYTE,
    tolerance=CLOSE,
    contiguous=True,
)
def GaussianBlur(
    src: Array, ksize: Any, sigmaX: Any, dst: Array | None = None, sigmaY: Any = 0, borderType: int = _DEFAULT
) -> object:
    x, lines = image(src), []
    cv2.GaussianBlur(stand_in(x), (3, 3), 1, borderType=borderType)
    for size, sigma in zip(pair(ksize), (sigmaX, chosen(sigmaY > 0, sigmaY, sigmaX))):
        sigma = asarray(sigma, FLOAT)[()]
        reach = asarray(np.rint(sigma * (6 if x.dtype == BYTE else 8) + 1), INT) // 2
        require((size % 2 == 1) & (size > 0) | (size <= 0) & (sigma > 0), "ksize must be positive and odd", cv2.error)
        lines.append(gaussian_line(integer(chosen(size > 0, size, 2 * reach + 1)), sigma))
    return delivered(smoothed(x, lines[0], lines[1], borderType), dst)


def _box_line(size: Any, anchor: Any) -> Line:
    require(size > 0, "ksize must be positive", cv2.error)
    before = anchored(anchor, size)
    after = larger_size(size - 1 - before, 0)
    most_before, most_after = _bound(before), _bound(larger_size(size // 2, 0) if constant_of(anchor == -1) else after)
    if isinstance(size, int) and isinstance(before, int):
        most_after = after
    offsets = index_range(most_before + most_after + 1) - most_before
    is_inside = (offsets >= -before) & (offsets <= after)
    return Line(is_inside, most_before, is_inside)


def _byte_means(sums: Any, area: Any) -> Array:
    """Up to 256 pixels, OpenCV multiplies by a 23-bit reciprocal, which leans upwards."""
    rounds_down = 2 * (2**23 % area) < area
    lean, reciprocal = asarray(area // 2 + rounds_down, INT32), asarray(2**23 // area + 1 - rounds_down, INT32)
    means = asarray(((asarray(sums, INT32) + lean) * reciprocal) >> 23, BYTE)
    return asarray(chosen((area > 1) & (area <= 256), means, saturated(sums * (1 / area), BYTE)))


@rule(cv2.boxFilter, uses="cv2.boxFilter(u2, cv2.CV_32F, (2, 3), normalize=False)", tolerance=CLOSE, contiguous=True)
def boxFilter(
    src: Array,
    ddepth: int,
    ksize: object,
    dst: Array | None = None,
    anchor: object = None,
    normalize: bool = True,
    borderType: int = _DEFAULT,
) -> Any:
    x, size = image(src), pair(ksize)
    dtype = cv2.boxFilter(stand_in(x), ddepth, (3, 3), normalize=normalize, borderType=borderType).dtype
    across, down = map(_box_line, size, pair(anchor, -1))
    sums = separable_sums(x, across, down, borderType, working_dtype(x.dtype, dtype))
    area = larger_size(size[0] * size[1], 1) if normalize else 1
    if x.dtype == dtype == BYTE and normalize:
        return delivered(_byte_means(sums, area), dst)
    return delivered(saturated(sums * (1 / area), dtype), dst)


@rule(cv2.blur, uses=f"cv2.blur({COLOUR}, (j0 + 1, 3))", tolerance=CLOSE, contiguous=True)
def blur(src: Array, ksize: object, dst: Array | None = None, anchor: object = None, borderType: int = _DEFAULT) -> Any:
    return boxFilter(src, -1, ksize, dst, anchor, True, borderType)


@rule(
    cv2.filter2D,
    uses=["cv2.filter2D(u2, -1, t2_ / 4)", "cv2.filter2D(d2, -1, np.tri(3), anchor=(0, 1), delta=x0, borderType=0)"],
    tolerance=CLOSE,
    contiguous=True,
)
def filter2D(
    src: Array,
    ddepth: int,
    kernel: object,
    dst: Array | None = None,
    anchor: object = None,
    delta: object = 0,
    borderType: int = _DEFAULT,
) -> Any:
    x, kernel = image(src), two_dimensional(kernel)
    dtype = cv2.filter2D(stand_in(x), ddepth, numpy.ones((3, 3), kernel.dtype), borderType=borderType).dtype
    sums = _sums(x, asarray(kernel, working_dtype(x.dtype, dtype)), anchor, borderType)
    return delivered(_offset(sums, delta, dtype), dst)


@rule(cv2.sepFilter2D, uses="cv2.sepFilter2D(d2, -1, t1_, np.ones(3))", tolerance=CLOSE, contiguous=True)
def sepFilter2D(
    src: Array,
    ddepth: int,
    kernelX: Array,
    kernelY: Array,
    dst: Array | None = None,
    anchor: object = None,
    delta: object = 0,
    borderType: int = _DEFAULT,
) -> Any:
    x, kernels = image(src), (kernelX, kernelY)
    trials = [numpy.ones(3, kernel.dtype) for kernel in kernels]
    dtype = cv2.sepFilter2D(stand_in(x), ddepth, trials[0], trials[1], borderType=borderType).dtype
    across, down = (
        Line(k.reshape(-1), anchored(at, k.size), k.reshape(-1) != 0) for k, at in zip(kernels, pair(anchor, -1))
    )
    sums = separable_sums(x, across, down, borderType, working_dtype(x.dtype, dtype))
    return delivered(_offset(sums, delta, dtype), dst)


@rule(cv2.Sobel, uses="cv2.Sobel(u2, cv2.CV_32F, 1, 0, ksize=5)", tolerance=CLOSE, contiguous=True)
def Sobel(
    src: Array,
    ddepth: int,
    dx: int,
    dy: int,
    dst: Array | None = None,
    ksize: int = 3,
    scale: object = 1,
    delta: object = 0,
    borderType: int = _DEFAULT,
) -> Any:
    across, down = (asarray(kernel, FLOAT) for kernel in cv2.getDerivKernels(dx, dy, ksize))
    return sepFilter2D(src, ddepth, across, down * scale, dst, None, delta, borderType)


@rule(cv2.Scharr, uses="cv2.Scharr(d2, -1, 0, 1, scale=t0)", tolerance=CLOSE, contiguous=True)
def Scharr(
    src: Array,
    ddepth: int,
    dx: int,
    dy: int,
    dst: Array | None = None,
    scale: Any = 1,
    delta: Any = 0,
    borderType: int = _DEFAULT,
) -> object:
    return Sobel(src, ddepth, dx, dy, dst, cv2.FILTER_SCHARR, scale, delta, borderType)


@rule(cv2.Laplacian, uses="cv2.Laplacian(u2, cv2.CV_64F)", tolerance=CLOSE, contiguous=True)
def Laplacian(
    src: Array,
    ddepth: int,
    dst: Array | None = None,
    ksize: int = 1,
    scale: object = 1,
    delta: object = 0,
    borderType: int = _DEFAULT,
) -> object:
    impulse = numpy.pad([[1.0]], max(ksize // 2, 1))
    kernel = cv2.Laplacian(impulse, -1, ksize=ksize, borderType=cv2.BORDER_CONSTANT)
    return filter2D(src, ddepth, asarray(kernel) * scale, dst, None, delta, borderType)


@rule(cv2.pyrDown, uses="cv2.pyrDown(u2)", contiguous=True)
def pyrDown(src: Array, dst: Array | None = None, *, borderType: int = _DEFAULT) -> object:
    x, line = image(src), gaussian_line(5, 0)
    cv2.pyrDown(stand_in(x), borderType=borderType)
    if x.dtype.kind == "f":
        return delivered(smoothed(x, line, line, borderType)[::2, ::2], dst)
    line = replace(line, weights=line.weights * 16)
    return delivered(asarray(descaled(separable_sums(x, line, line, borderType, INT32)[::2, ::2], 8), x.dtype), dst)
