"""The matrices of OpenCV's warps, and applying them to points."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy

from np2tf.ruleapi import FLOAT, Array, asarray, np, require, rule
from np2tf.ruleapi.toolkit import reshape_to
from np2tf_rules.cv2.arguments import CLOSE, COLOUR, SINGLE, delivered, image, saturated, stand_in, working_dtype
from np2tf_rules.cv2.interpolation import total

_SQUARE = "np.float32([[0, 0], [9, 0], [9, 9], [0, 9]])"
_MOVED = "np.float32([[t0, 0], [9, 1], [8, 9 + t0], [0, 7]])"


def entries(m: Array, rows: int) -> list[list[Any]]:
    """Of a matrix with 3 columns, in float64."""
    if m.ndim != 2 or m.dtype not in (SINGLE, FLOAT):
        raise cv2.error(f"the matrix must be {rows}x3, of float32 or float64")
    require((m.shape[0] == rows) & (m.shape[1] == 3), f"the matrix must be {rows}x3", cv2.error)
    m = asarray(reshape_to(m, rows, 3), FLOAT)
    return [[m[row, column] for column in range(3)] for row in range(rows)]


def _reciprocal(x: object) -> Any:
    return np.where(x == 0, 0, np.divide(1, x))[()]


def _cofactors(m: list[list[Any]]) -> list[list[Any]]:
    return [[m[i - 2][j - 2] * m[i - 1][j - 1] - m[i - 2][j - 1] * m[i - 1][j - 2] for j in range(3)] for i in range(3)]


def inverted(m: list[list[Any]]) -> list[list[Any]]:
    """An affine or a perspective matrix. A singular one gives zeros."""
    if len(m) == 2:
        (a, b, x), (c, d, y) = m
        scale = _reciprocal(a * d - b * c)
        return [[p, q, -p * x - q * y] for p, q in ((d * scale, -b * scale), (-c * scale, a * scale))]
    cofactors = _cofactors(m)
    scale = _reciprocal(total(entry * cofactor for entry, cofactor in zip(m[0], cofactors[0])))
    return [[cofactor * scale for cofactor in column] for column in zip(*cofactors)]


@rule(cv2.invertAffineTransform, uses="cv2.invertAffineTransform(np.array([[2, t0, x0], [0, 1, 3]]))", contiguous=True)
def invertAffineTransform(M: Array, iM: Array | None = None) -> object:
    return delivered(asarray(inverted(entries(M, 2)), M.dtype), iM)


@rule(cv2.getRotationMatrix2D, uses="cv2.getRotationMatrix2D((j0 / 3, 2), x0 * 30, t0)", contiguous=True)
def getRotationMatrix2D(center: Any, angle: object, scale: object) -> Array:
    x, y = (asarray(asarray(coordinate, SINGLE), FLOAT)[()] for coordinate in center)
    radians, scale = asarray(angle, FLOAT) * (math.pi / 180), asarray(scale, FLOAT)
    cos, sin = np.cos(radians) * scale, np.sin(radians) * scale
    return asarray([[cos, sin, (1 - cos) * x - sin * y], [-sin, cos, sin * x + (1 - cos) * y]])


def _points(points: Array, count: int) -> Array:
    if points.dtype != SINGLE:
        raise cv2.error(f"the points must be float32, not {points.dtype}")
    require((points.size == 2 * count) & (points.shape[-1] == 2), f"{count} points are needed", cv2.error)
    return asarray(reshape_to(points, count, 2), FLOAT)


@rule(cv2.getAffineTransform, uses=f"cv2.getAffineTransform({_SQUARE}[:3], {_MOVED}[:3])", contiguous=True)
def getAffineTransform(src: Array, dst: Array) -> object:
    source, target = _points(src, 3), _points(dst, 3)
    inverse = inverted([[source[k, axis] for k in range(3)] for axis in range(2)] + [[1.0] * 3])
    return target.T @ asarray(inverse)


def _from_basis(points: Array) -> list[list[Any]]:
    """The matrix that takes the three unit vectors and their sum to four points of the projective plane."""
    first = [[points[k, axis] for k in range(3)] for axis in range(2)] + [[1.0] * 3]
    shares = [row[0] * points[3, 0] + row[1] * points[3, 1] + row[2] for row in zip(*_cofactors(first))]
    general = sum(shares) * shares[0] * shares[1] * shares[2] != 0  # each is the area of one of the triangles
    require(general, "three of the points lie on one line, so OpenCV's matrix is arbitrary", NotImplementedError)
    return [[entry * share for entry, share in zip(row, shares)] for row in first]


@rule(
    cv2.getPerspectiveTransform,
    uses=f"cv2.getPerspectiveTransform({_SQUARE}, {_MOVED})",
    limits="three points on one line fail at run time",
    tolerance=1e-5,
    contiguous=True,
)
def getPerspectiveTransform(src: Array, dst: Array, solveMethod: int = cv2.DECOMP_LU) -> object:
    """Every `solveMethod` finds the same matrix."""
    m = asarray(_from_basis(_points(dst, 4))) @ asarray(_cofactors(_from_basis(_points(src, 4)))).T
    return m * _reciprocal(m[2, 2])


def _applied(x: Array, m: Array, working: object) -> Any:
    """To the channels. A column more than those is an offset."""
    channels, m = x.shape[2], asarray(m, working)
    linear = total(asarray(x[..., k, None], working) * m[:, k] for k in range(channels))
    return linear + m[:, channels] if int(m.shape[1]) > channels else linear


def _ones_like(m: Array) -> Any:
    return numpy.ones([int(size) for size in m.shape], m.dtype)


@rule(cv2.transform, uses=f"cv2.transform({COLOUR}, np.tri(3) * t0)", tolerance=CLOSE, contiguous=True)
def transform(src: Array, m: Array, dst: Array | None = None) -> object:
    x = image(src)
    cv2.transform(stand_in(x), _ones_like(m))
    return delivered(saturated(_applied(x, m, working_dtype(x.dtype)), x.dtype), dst)


@rule(cv2.perspectiveTransform, uses="cv2.perspectiveTransform(np.dstack([p2, p2]), np.tri(3) + t0)", contiguous=True)
def perspectiveTransform(src: Array, m: Array, dst: Array | None = None) -> object:
    x = image(src)
    cv2.perspectiveTransform(stand_in(x), _ones_like(m))
    moved = _applied(x, m, FLOAT)
    depth = moved[..., -1:]
    return delivered(asarray(np.where(abs(depth) > numpy.finfo(SINGLE).eps, moved[..., :-1] / depth, 0), x.dtype), dst)
