"""Projective transforms of the plane, and their affine, similar and Euclidean kinds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy
from skimage.transform import AffineTransform, EuclideanTransform, ProjectiveTransform, SimilarityTransform

from np2tf.ruleapi import FLOAT, Array, Box, Model, asarray, capture, is_scalar, np, python, require, rule
from np2tf.ruleapi.toolkit import constant_of
from np2tf_rules.skimage import LIBRARY

_KINDS = (ProjectiveTransform, AffineTransform, SimilarityTransform, EuclideanTransform)
_LIMITS = "in two dimensions; an affine `estimate` takes 3 points, and a projective one 4"


def _is_affine(matrix: Any) -> bool:
    """Whether that is known before the graph runs."""
    return numpy.array_equal(constant_of(matrix[2]), [0, 0, 1])


def mapped(matrix: Any, x: Any, y: Any) -> tuple[Any, Any]:
    new_x, new_y, depth = (row[0] * x + row[1] * y + row[2] for row in matrix)
    if _is_affine(matrix):
        return new_x, new_y
    depth = np.where(depth == 0, numpy.finfo(FLOAT).eps, depth)
    return new_x / depth, new_y / depth


def _affine(rows: Any) -> Any:
    return asarray([*rows, [0, 0, 1]], FLOAT)


def _inverted(matrix: Any) -> Any:
    if not _is_affine(matrix):
        return np.linalg.inv(matrix)
    require(matrix[0, 0] * matrix[1, 1] != matrix[0, 1] * matrix[1, 0], "Singular matrix", numpy.linalg.LinAlgError)
    # By elimination, as in LAPACK: the last bit of a zoom such as 1 / 0.8 decides the ties of a nearest warp.
    rows = np.concatenate([matrix[:2, :2], numpy.eye(2), -matrix[:2, 2:]], axis=1)
    first, second = np.where(abs(matrix[1, 0]) > abs(matrix[0, 0]), rows[::-1], rows)
    second = second - first * (second[0] * (1 / first[0]))
    lower = second[2:] * (1 / second[1])
    return _affine([(first[2:] - first[1] * lower) * (1 / first[0]), lower])


def _similar(src: Any, dst: Any, may_scale: bool) -> Any:
    """The least-squares turn and shift, and perhaps scale."""
    (x, y), (u, v) = ((points - points.mean(axis=0)).T for points in (src, dst))
    cos, sin = (x * u + y * v).sum(), (x * v - y * u).sum()
    length = (x * x + y * y).sum() if may_scale else np.hypot(cos, sin)
    linear = asarray([[cos, -sin], [sin, cos]]) / length
    shift = dst.mean(axis=0) - linear @ src.mean(axis=0)
    return _affine([[*linear[k], shift[k]] for k in range(2)])


def _through(src: Any, dst: Any, count: int) -> Any:
    """The matrix that takes 3 points, or 4, exactly to their places."""
    require(src.shape[0] == count, f"this estimate from any other number of points than {count}", NotImplementedError)
    src, dst = src.reshape(count, 2), dst.reshape(count, 2)
    points = np.concatenate([src, np.ones((count, 1))], axis=1)
    if count == 3:
        return _affine(np.linalg.solve(points, dst).T)
    blank = np.zeros((4, 3))
    system = np.block([[points, blank, -dst[:, :1] * src], [blank, points, -dst[:, 1:] * src]])
    return np.append(np.linalg.solve(system, dst.T.reshape(-1)), 1).reshape(3, 3)


@dataclass(frozen=True, eq=False)
class Homography(Model):
    _params: Box | Array  # only one that was made in the function can be given other parameters
    stands_for: type

    @property
    def params(self) -> Any:
        return self._params.get() if isinstance(self._params, Box) else self._params

    @property
    def translation(self) -> Any:
        if self.stands_for is ProjectiveTransform:
            raise AttributeError("a ProjectiveTransform has no translation")
        return self.params[:2, 2]

    @property
    def inverse(self) -> Homography:
        matrix = _inverted(asarray(self.params, FLOAT))
        return _made(self.stands_for, asarray(matrix, self.params.dtype if self.params.dtype.kind == "f" else FLOAT))

    def __array__(self, *_: object) -> Any:
        return self.params

    def __add__(self, other: object) -> Homography:
        if not isinstance(other, Homography):
            raise TypeError("Cannot combine transformations of differing types.")
        kind = self.stands_for if self.stands_for is other.stands_for else ProjectiveTransform
        return _made(kind, _product(other.params, self.params))

    def __call__(self, coords: Array) -> Any:
        points = asarray(np.atleast_2d(coords), FLOAT)
        require(points.shape[1] == 2, "the points must have two coordinates")
        return np.stack(mapped(asarray(self.params, FLOAT), points[:, 0], points[:, 1]), axis=1)

    def estimate(self, src: Array, dst: Array) -> Any:
        if not isinstance(self._params, Box):
            raise python.captured_write()
        points, kind = (asarray(src, FLOAT), asarray(dst, FLOAT)), self.stands_for
        require((src.shape[1] == 2) & (dst.shape[1] == 2), "an estimate in three dimensions", NotImplementedError)
        if issubclass(kind, EuclideanTransform):
            self._params.set(_similar(*points, may_scale=kind is SimilarityTransform))
        else:
            self._params.set(_through(*points, count=3 if kind is AffineTransform else 4))
        return python.invoke(bool, (~np.isnan(self.params).any(),), {})


def _product(a: Any, b: Any) -> Array:
    """A constant last row stays a constant."""
    is_affine = _is_affine(a) and _is_affine(b)
    return asarray([*(a @ b)[:2], [0, 0, 1]], numpy.result_type(a.dtype, b.dtype)) if is_affine else a @ b


def _made(kind: type, matrix: object) -> Homography:
    matrix = asarray(numpy.eye(3) if matrix is None else matrix)
    if matrix.ndim != 2 or tuple(map(int, matrix.shape)) != (3, 3):
        raise NotImplementedError("a transform whose matrix is not 3x3")
    return Homography(Box(matrix), kind)


@LIBRARY.model(ProjectiveTransform)
def captured(real: Any) -> Any:
    is_plain = type(real) in _KINDS and numpy.shape(real.params) == (3, 3)
    return Homography(capture(lambda: real.params), type(real)) if is_plain else NotImplemented


def from_parts(scale: object = None, rotation: object = None, shear: object = None, translation: object = None) -> Any:
    def pair(value: Any, default: tuple[float, float], is_repeated: bool = True) -> tuple[Any, Any]:
        if value is not None and not is_scalar(value) and len(value) != 2:
            raise NotImplementedError("a transform in three dimensions")
        first, second = (
            default if value is None else (value, value if is_repeated else 0) if is_scalar(value) else value
        )
        return asarray(first, FLOAT)[()], asarray(second, FLOAT)[()]

    if rotation is not None and not is_scalar(rotation):
        raise NotImplementedError("a transform in three dimensions")
    angle = asarray(0 if rotation is None else rotation, FLOAT)[()]
    (wide, tall), (right, down), cos, sin = pair(scale, (1, 1)), pair(translation, (0, 0)), np.cos(angle), np.sin(angle)
    lean_x, lean_y = map(np.tan, pair(shear, (0, 0), is_repeated=False))
    first = [wide * (cos + lean_y * sin), -tall * (lean_x * cos + sin), right]
    return _affine([first, [wide * (sin - lean_y * cos), tall * (cos - lean_x * sin), down]])


def _constructor(kind: type, names: str, use: str) -> None:
    @rule(kind, uses=f"skimage.transform.{kind.__name__}({use}).inverse([[x0, 2]])", limits=_LIMITS, view=True)
    def construct(matrix: object = None, *, dimensionality: int | None = None, **parts: object) -> object:
        if unknown := parts.keys() - set(names.split()):
            raise TypeError(f"{kind.__name__} has no argument `{min(unknown)}`")
        if dimensionality not in (None, 2):
            raise NotImplementedError("a transform in three dimensions")
        if all(part is None for part in parts.values()):
            return _made(kind, matrix)
        if matrix is not None:
            raise ValueError("Do not specify any implicit parameters when matrix is specified.")
        return _made(kind, from_parts(**parts))


_constructor(ProjectiveTransform, "", "np.eye(3) + t0 / 9")
_constructor(AffineTransform, "scale rotation shear translation", "scale=(t0 + 1, 2), rotation=x0, shear=(0.1, t0 / 2)")
_constructor(SimilarityTransform, "scale rotation translation", "scale=t0 + 1, rotation=x0")
_constructor(EuclideanTransform, "rotation translation", "rotation=x0, translation=(j0, 2)")
