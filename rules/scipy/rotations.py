"""scipy.spatial.transform.Rotation."""

from __future__ import annotations

import functools
import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy
from scipy.spatial.transform import Rotation as RealRotation

from np2tf.ruleapi import FLOAT, Array, Model, asarray, np, ops, require, rule, to_ir, wrap
from np2tf.ruleapi.toolkit import run_kernel

_NEAREST_ROTATION = ops.Kernel("tf.matmul(*tf.linalg.svd({0})[1:], transpose_b=True)", core=2)
_R = "scipy.spatial.transform.Rotation"
_UNIT = numpy.eye(4)
_PRODUCT = numpy.array([[(RealRotation(p) * RealRotation(q)).as_quat() for q in _UNIT] for p in _UNIT])
# A rotation's matrix is a quadratic form in its quaternion, so it is fixed by the units and their pairwise sums.
_SUMS = numpy.array([[RealRotation(p + q).as_matrix() * ((p + q) @ (p + q)) for q in _UNIT] for p in _UNIT])
_OWN = numpy.einsum("iijk->ijk", _SUMS) / 4
_MATRIX = numpy.rint(_SUMS - _OWN[:, None] - _OWN[None]) / 2


def _vectors(x: object, *sizes: int) -> Array:
    value = to_ir(asarray(x), FLOAT)
    if value.ndim < len(sizes):
        raise ValueError(f"expected an array whose shape ends in {sizes}")
    for have, want in zip(value.shape[::-1], sizes):
        require(ops.equal(have, want), f"expected an array whose shape ends in {sizes}")
    return asarray(wrap(ops.with_shape(value, (*value.shape[: -len(sizes)], *sizes))))


def _length(x: object) -> Any:
    return np.linalg.norm(x, axis=-1, keepdims=True)


def _bilinear(p: Any, q: Any, table: object) -> Any:
    pairs = p[..., :, None] * q[..., None, :]
    return np.tensordot(pairs, table, 2)


def _canonical(quaternion: Any) -> Any:
    """With the first of w, x, y and z that is not zero made positive."""
    leading = quaternion[..., 2:3]
    for k in (1, 0, 3):
        leading = np.where(quaternion[..., k : k + 1] != 0, quaternion[..., k : k + 1], leading)
    return np.where(leading < 0, -quaternion, quaternion)


def _axes(seq: str) -> list[int]:
    if not 1 <= len(seq) <= 3 or not (set(seq) <= set("xyz") or set(seq) <= set("XYZ")):
        raise ValueError("expected up to 3 axes, all from 'xyz' or all from 'XYZ'")
    if any(first == second for first, second in zip(seq, seq[1:])):
        raise ValueError("expected consecutive axes to be different")
    return ["xyz".index(letter) for letter in seq.lower()]


@dataclass(frozen=True, eq=False)
class Rotation(Model):
    quaternion: Array  # [..., 4], of length 1, with the scalar last
    stands_for = RealRotation

    @property
    def single(self) -> bool:
        return self.quaternion.ndim == 1

    def __len__(self) -> Any:
        if self.single:
            raise TypeError("single rotation has no len()")
        return self.quaternion.shape[0]

    def __getitem__(self, indexer: Any) -> Rotation:
        if self.single:
            raise TypeError("single rotation is not subscriptable")
        return Rotation(self.quaternion[indexer])

    def __mul__(self, other: object) -> Rotation:
        return Rotation(_bilinear(self.quaternion, _modelled(other).quaternion, _PRODUCT))

    def __rmul__(self, other: object) -> Rotation:
        return _modelled(other) * self

    def inv(self) -> Rotation:
        return Rotation(self.quaternion * numpy.array([-1.0, -1, -1, 1]))

    def magnitude(self) -> Any:
        return 2 * np.arctan2(_length(self.quaternion[..., :3])[..., 0], np.abs(self.quaternion[..., 3]))

    def as_quat(self, canonical: bool = False, *, scalar_first: bool = False) -> Any:
        return np.roll(_canonical(self.quaternion) if canonical else self.quaternion, int(scalar_first), -1)

    def as_matrix(self) -> Any:
        return _bilinear(self.quaternion, self.quaternion, _MATRIX)

    def as_rotvec(self, degrees: bool = False) -> Any:
        quaternion = _canonical(self.quaternion)
        sine = _length(quaternion[..., :3])
        scale = np.where(sine == 0, 2, 2 * np.arctan2(sine, quaternion[..., 3:]) / sine)
        return quaternion[..., :3] * (np.rad2deg(scale) if degrees else scale)

    def as_euler(self, seq: str, degrees: bool = False) -> Any:
        """By the half sums and differences of Bernardes and Viollet. In gimbal lock the last angle is 0."""
        if len(seq) != 3:
            raise ValueError("expected 3 axes")
        i, j, k = _axes(seq)[:: 1 if seq.islower() else -1]
        is_proper, k = i == k, 3 - i - j
        sign, q = (i - j) * (j - k) * (k - i) // 2, self.quaternion
        a, b, c, d = q[..., 3], q[..., i], q[..., j], q[..., k] * sign
        a, b, c, d = (a, b, c, d) if is_proper else (a - c, b + d, c + a, d - b)
        middle = 2 * np.arctan2(np.hypot(c, d), np.hypot(a, b))
        total, gap, locked = np.arctan2(b, a), np.arctan2(d, c), 1 if seq.isupper() else -1
        gap = np.where(middle <= 1e-7, locked * total, gap)
        total = np.where(middle >= math.pi - 1e-7, locked * gap, total)
        angles = [total - gap, middle - (0 if is_proper else math.pi / 2), (total + gap) * (1 if is_proper else sign)]
        result = np.stack(angles[:: 1 if seq.islower() else -1], -1)
        result = result + 2 * math.pi * (1.0 * (result < -math.pi) - (result > math.pi))
        return np.rad2deg(result) if degrees else result

    def apply(self, vectors: Array, inverse: bool = False) -> Any:
        return np.einsum("...ji,...j->...i" if inverse else "...ij,...j->...i", self.as_matrix(), _vectors(vectors, 3))


def _modelled(rotation: object) -> Rotation:
    if isinstance(rotation, RealRotation):
        return Rotation(asarray(rotation.as_quat()))
    if not isinstance(rotation, Rotation):
        raise TypeError("a rotation can only be composed with another")
    return rotation


@rule(
    RealRotation.from_quat, RealRotation, uses=f"{_R}.from_quat([x0, 1, t0, -2]).inv().as_quat(True, scalar_first=True)"
)
def from_quat(quat: Array, *, scalar_first: bool = False) -> Any:
    quaternion = np.roll(_vectors(quat, 4), -int(scalar_first), -1)
    require(_length(quaternion) > 0, "found zero norm quaternions in `quat`")
    return Rotation(quaternion / _length(quaternion))


@rule(
    RealRotation.from_rotvec,
    uses=[f"{_R}.from_rotvec(np.stack([t1, t1b, k1], 1)).{call}" for call in ("as_rotvec()", "as_euler('ZYX', True)")],
)
def from_rotvec(rotvec: Array, degrees: bool = False) -> object:
    vector = np.deg2rad(_vectors(rotvec, 3)) if degrees else _vectors(rotvec, 3)
    angle = _length(vector)
    return Rotation(
        np.concatenate([np.where(angle == 0, 0.5, np.sin(angle / 2) / angle) * vector, np.cos(angle / 2)], -1)
    )


@rule(
    RealRotation.from_euler,
    uses=[
        f"{_R}.from_euler('y', x0 * 50, degrees=True).apply(np.stack([t1, t1b, k1], 1))",
        f"({_R}.from_euler('xyz', [x0, t0, 1]) * {_R}.from_euler('ZX', [t0, 2])).as_euler('zxz')",
        f"({_R}.from_euler('z', 0.5) * {_R}.from_euler('x', t0)).as_matrix()",
    ],
)
def from_euler(seq: str, angles: Array, degrees: bool = False) -> object:
    halves = _vectors(np.atleast_1d(angles), len(_axes(seq))) * (math.pi / 360 if degrees else 0.5)
    turns = [
        Rotation(np.sin(halves[..., k : k + 1]) * _UNIT[axis] + np.cos(halves[..., k : k + 1]) * _UNIT[3])
        for k, axis in enumerate(_axes(seq))
    ]
    return functools.reduce(operator.mul, turns[::-1] if seq.islower() else turns)


@rule(
    RealRotation.from_matrix,
    uses=f"{_R}.from_matrix({_R}.from_rotvec([x0, t0, 1]).as_matrix() + t0 / 50).as_quat()",
)
def from_matrix(matrix: Array) -> object:
    matrix = _vectors(matrix, 3, 3)
    require(np.linalg.det(matrix) > 0, "non-positive determinant in rotation matrix")
    nearest = run_kernel(_NEAREST_ROTATION, [matrix], FLOAT, matrix.shape)
    outer = np.tensordot(nearest, _MATRIX, ((-2, -1), (2, 3))) + _UNIT  # four times the quaternion's outer product
    largest = np.argmax(np.diagonal(outer, axis1=-2, axis2=-1), -1)
    return from_quat(np.take_along_axis(outer, asarray(largest)[..., None, None], -2)[..., 0, :])


@rule(RealRotation.random, always=True, limits="no `rng`")
def random(num: object = None) -> object:
    return from_quat(np.random.standard_normal(4 if num is None else (num, 4)))


@rule(RealRotation.apply, uses=f"{_R}.from_euler('z', 0.5).apply([x0, t0, 1], inverse=True)")
def apply(self: object, vectors: Array, inverse: bool = False) -> object:
    return _modelled(self).apply(vectors, inverse)
