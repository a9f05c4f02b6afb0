"""numpy.linalg: inverses, solutions and decompositions. Like NumPy, these work in double precision."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.linalg import LinAlgError

from np2tf.ruleapi import (
    FLOAT,
    Array,
    DType,
    Static,
    asarray,
    equal_size,
    note,
    np,
    ops,
    python_int,
    require,
    rule,
    to_ir,
    to_size,
    wrap,
)
from np2tf.ruleapi.toolkit import (
    PaddingKernel,
    broadcast_sizes,
    inexact_dtype,
    larger_size,
    pad_along,
    reshape_to,
    run_kernel,
    slice_along,
    smaller_size,
)
from np2tf_rules.numpy import linalg_kernels

_INV = ops.Kernel("tf.linalg.inv({0})", core=2, can_fail=True)
_SOLVE = ops.Kernel("tf.linalg.solve({0}, {1})", core=2, can_fail=True)
_DET = ops.Kernel("tf.linalg.det({0})", core=2)
_SLOGDET = ops.Kernel("tf.linalg.slogdet({0})", core=2)
_CHOLESKY = ops.Kernel("tf.linalg.cholesky({0})", core=2, can_fail=True)
_EIGH = ops.Kernel("tf.linalg.eigh({0})", core=2, can_fail=True)
_EIGVALSH = ops.Kernel("tf.linalg.eigvalsh({0})", core=2, can_fail=True)
_SINGULAR_VALUES = ops.Kernel("tf.linalg.svd({0}, compute_uv=False)", core=2)
_PSEUDO_INVERSE = PaddingKernel("{_pseudo_inverse}({0}, {1}, {shape})", (linalg_kernels._pseudo_inverse,))
_LAPACK_EIGH = {
    2: ops.Kernel("{_pair_eigh}({0})", (linalg_kernels._pair_eigh,), core=2),
    3: ops.Kernel("{_small_eigh}({0})", (linalg_kernels._small_eigh,), core=2),
}
SIGNS = "each vector's largest element is made positive, where NumPy's sign is whatever LAPACK arrives at"
_EIGH_LIMITS = f"real 2x2 and 3x3 matrices (UPLO='L') get NumPy's signs, unless exact zeros tie; else {SIGNS}"

_ONE = numpy.ones((1, 1))
_EighResult = type(numpy.linalg.eigh(_ONE))
_SVDResult, _QRResult = type(numpy.linalg.svd(_ONE)), type(numpy.linalg.qr(_ONE))
_SlogdetResult = type(numpy.linalg.slogdet(_ONE))


def result_dtype(*arrays: Array) -> DType:
    if any(a.dtype == numpy.float16 for a in arrays):
        raise TypeError("array type float16 is unsupported in linalg")
    return numpy.result_type(*(inexact_dtype(a.dtype) for a in arrays))


def _real(dtype: DType) -> DType:
    return numpy.dtype(numpy.finfo(dtype).dtype)


def matrices(a: Array, square: bool = True) -> Array:
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")
    value = to_ir(a, inexact_dtype(a.dtype, FLOAT))
    if square:
        size = equal_size(*a.dims[-2:], message="the last 2 dimensions of the array must be square")
        value = ops.with_shape(value, (*a.dims[:-2], size, size))
    return asarray(wrap(value))


def _several(kernel: ops.Kernel, a: Array, *outputs: tuple[DType, Sequence[Any]]) -> list[Any]:
    """Each output's shape is given without the leading axes."""
    types = [(dtype, [*a.dims[:-2], *map(to_size, shape)]) for dtype, shape in outputs]
    return [wrap(value) for value in kernel([a.ir], types)]


def _as(value: object, dtype: DType) -> Any:
    return wrap(to_ir(to_ir(value), dtype))


def adjoint(a: Any) -> Any:
    return np.swapaxes(np.conj(a) if a.dtype.kind == "c" else a, -1, -2)


@rule(numpy.linalg.inv, uses=["np.linalg.inv(m2)", "np.linalg.inv(m3)"])
def inv(a: Array) -> Any:
    x = matrices(a)
    return _as(run_kernel(_INV, [x], x.dtype, x.shape), result_dtype(a))


@rule(numpy.linalg.solve, uses=["np.linalg.solve(m2, m2b[0])", "np.linalg.solve(m3, m2b)"])
def solve(a: Array, b: Array) -> Any:
    dtype = result_dtype(a, b)
    x, columns = matrices(a), matrices(b[:, None] if b.ndim == 1 else b, square=False)
    size = equal_size(x.dims[-1], columns.dims[-2])
    stack = ops.broadcast_shapes(x.dims[:-2], columns.dims[:-2])
    x, columns = (
        broadcast_sizes(
            ops.with_shape(to_ir(own, inexact_dtype(dtype, FLOAT)), (*own.dims[:-2], size, width)), *stack, size, width
        )
        for own, width in ((x, size), (columns, columns.dims[-1]))
    )
    result = _as(run_kernel(_SOLVE, [x, columns], x.dtype, columns.shape), dtype)
    return result[..., 0] if b.ndim == 1 else result


@rule(numpy.linalg.det, uses="np.linalg.det(m3)")
def det(a: Array) -> object:
    x = matrices(a)
    return _as(run_kernel(_DET, [x], x.dtype, x.shape[:-2]), result_dtype(a))


@rule(numpy.linalg.slogdet, uses="tuple(np.linalg.slogdet(m2))")
def slogdet(a: Array) -> object:
    x = matrices(a)
    sign, size = _several(_SLOGDET, x, (x.dtype, ()), (x.dtype, ()))
    return _SlogdetResult(_as(sign, result_dtype(a)), _as(size, _real(result_dtype(a))))


@rule(numpy.linalg.cholesky, uses=["np.linalg.cholesky(m2 @ m2.T)", "np.linalg.cholesky(m2 @ m2.T, upper=True)"])
def cholesky(a: Array, /, *, upper: bool = False) -> object:
    x = matrices(a)
    lower = run_kernel(_CHOLESKY, [adjoint(x) if upper else x], x.dtype, x.shape)
    require(~np.isnan(lower) | np.any(np.isnan(x)), "Matrix is not positive definite", LinAlgError)
    return _as(adjoint(lower) if upper else lower, result_dtype(a))


@rule(numpy.linalg.matrix_power, uses=["np.linalg.matrix_power(m2, 5)", "np.linalg.matrix_power(m2, -2)"])
def matrix_power(a: Array, n: int) -> object:
    shape = matrices(a).shape
    square = inv(a) if n < 0 else wrap(ops.with_shape(a.ir, list(map(to_size, shape))))
    result = None
    for bit in bin(abs(n))[:1:-1]:
        if bit == "1":
            result = square if result is None else result @ square
        square = square @ square
    return broadcast_sizes(np.eye(shape[-1], dtype=a.dtype), *shape) if result is None else result


def phases(vectors: Array) -> Any:
    """What to divide each column by, to make its largest element positive."""
    vectors = pad_along(vectors, 0, 1, -2)  # so that a matrix without rows has a largest element
    largest = np.take_along_axis(vectors, np.argmax(np.abs(vectors), -2, keepdims=True), -2)
    return largest / np.abs(largest)


def _lower_triangle(a: Array, triangle: str) -> Array:
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return matrices(a) if triangle.upper() == "L" else adjoint(matrices(a))


@rule(
    numpy.linalg.eigh,
    uses=["np.linalg.eigh(m2, 'U')[0]", "np.linalg.eigh(np.diag([1, 3, 7]) + t0 * np.array([1, -0.5, 0.25]))[1]"],
    limits=_EIGH_LIMITS,
)
def eigh(a: Array, UPLO: str = "L") -> Any:
    x = _lower_triangle(a, UPLO)
    size = x.dims[-1]
    kernel = _LAPACK_EIGH.get(size) if isinstance(size, int) and x.dtype == FLOAT and UPLO.upper() == "L" else None
    values, vectors = _several(kernel or _EIGH, x, (x.dtype, [size]), (x.dtype, [size, size]))
    if kernel is None:
        note(f"in np.linalg.eigh {SIGNS}", warning=True)
        vectors = vectors / phases(vectors)
    return _EighResult(_as(values, _real(result_dtype(a))), _as(vectors, result_dtype(a)))


@rule(numpy.linalg.eigvalsh, uses=["np.linalg.eigvalsh(m3)", "np.linalg.eigvalsh(m2, 'U')"])
def eigvalsh(a: Array, UPLO: str = "L") -> Any:
    x = _lower_triangle(a, UPLO)
    return _as(run_kernel(_EIGVALSH, [x], x.dtype, x.shape[:-1]), _real(result_dtype(a)))


@rule(numpy.linalg.svdvals, uses="np.linalg.svdvals(d3)")
def svdvals(x: Array, /) -> Any:
    a = matrices(x, square=False)
    values = run_kernel(_SINGULAR_VALUES, [a], FLOAT, [*a.shape[:-2], smaller_size(*a.shape[-2:])])
    return _as(values, _real(result_dtype(x)))


@rule(
    numpy.linalg.svd,
    uses=["np.linalg.svd(d2, compute_uv=False)", "(lambda u, s, v: u * s @ v)(*np.linalg.svd(d2, False))"],
    limits=f"in the left vectors {SIGNS}; so is the basis that `full_matrices` adds",
)
def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    x = _hermitian(a) if hermitian else matrices(a, square=False)
    dtype, (rows, columns) = result_dtype(a), x.shape[-2:]
    if not compute_uv:
        return _as(svdvals(x), _real(dtype))
    note(f"in np.linalg.svd {SIGNS}", warning=True)
    count = smaller_size(rows, columns)
    kernel = ops.Kernel(f"tf.linalg.svd({{0}}, full_matrices={bool(full_matrices)})", core=2)
    sides = [(x.dtype, [size, size if full_matrices else count]) for size in (rows, columns)]
    values, left, right = _several(kernel, x, (FLOAT, [count]), *sides)
    signs = slice_along(phases(left), 0, count)
    left, right = (own / pad_along(signs, 0, own.shape[-1] - count, fill=1) for own in (left, right))
    return _SVDResult(_as(left, dtype), _as(values, _real(dtype)), _as(adjoint(right), dtype))


def _hermitian(a: Array) -> Any:
    x = matrices(a)
    return np.tril(x) + adjoint(np.tril(x, -1))


@rule(numpy.linalg.qr, uses=["tuple(np.linalg.qr(m2))", "np.linalg.qr(m3[:, :, :2], 'r')"], limits="no mode 'raw'")
def qr(a: Array, mode: str = "reduced") -> object:
    if mode not in ("reduced", "complete", "r"):
        raise NotImplementedError(f"mode {mode!r}")
    x = matrices(a, square=False)
    rows, columns = x.shape[-2:]
    count = rows if mode == "complete" else smaller_size(rows, columns)
    kernel = ops.Kernel(f"tf.linalg.qr({{0}}, full_matrices={mode == 'complete'})", core=2)
    q, r = (
        _as(own, result_dtype(a)) for own in _several(kernel, x, (x.dtype, [rows, count]), (x.dtype, [count, columns]))
    )
    return r if mode == "r" else _QRResult(q, r)


def pseudo_inverse(x: Array, cutoff: object) -> Any:
    """Of double-precision matrices. A constant is left to NumPy."""
    if x.ir.const is not None and to_ir(cutoff).const is not None:
        return np.linalg.pinv(x, cutoff)
    cutoffs = broadcast_sizes(asarray(cutoff, FLOAT), *x.shape[:-2])
    return run_kernel(_PSEUDO_INVERSE, [x, cutoffs], x.dtype, [*x.shape[:-2], x.shape[-1], x.shape[-2]])


@rule(numpy.linalg.pinv, uses=["np.linalg.pinv(m2[:, :2])", "np.linalg.pinv(k2, 1e-9)"])
def pinv(a: Array, rcond: object = None, hermitian: bool = False, *, rtol: object = ...) -> object:
    if rcond is not None and rtol is not ...:
        raise ValueError("`rtol` and `rcond` can't be both set")
    x = _hermitian(a) if hermitian else matrices(a, square=False)
    if rcond is None:
        rcond = (
            1e-15 if rtol is ... else larger_size(*x.shape[-2:]) * numpy.finfo(a.dtype).eps if rtol is None else rtol
        )
    return _as(pseudo_inverse(x, rcond), result_dtype(a))


@rule(numpy.linalg.lstsq, uses=["np.linalg.lstsq(m2[:, :2], m2b[0])", "np.linalg.lstsq(k2, k2b, rcond=1e-9)"])
def lstsq(a: Array, b: Array, rcond: Any = None) -> object:
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise LinAlgError("lstsq takes a matrix, and a vector or a matrix")
    dtype, x, (rows, columns) = result_dtype(a, b), matrices(a, square=False), a.shape
    epsilon = numpy.finfo(FLOAT).eps
    cutoff = epsilon * larger_size(rows, columns) if rcond is None else np.where(rcond < 0, epsilon / 2, rcond)
    solution, values = pseudo_inverse(x, cutoff) @ b, svdvals(x)
    rank = np.sum(values > cutoff * np.max(values, initial=0), dtype=numpy.int32)
    misfit = np.atleast_1d(np.sum(np.abs(b - x @ solution) ** 2, 0))
    residuals = slice_along(misfit, 0, misfit.size * asarray((rank == columns) & (rows > columns), numpy.int64))
    return _as(solution, dtype), _as(residuals, _real(dtype)), rank, _as(values, _real(dtype))


@rule(numpy.linalg.matrix_rank, uses=["np.linalg.matrix_rank(m2)", "np.linalg.matrix_rank(k2, 1e-6)"])
def matrix_rank(A: Array, tol: object = None, hermitian: bool = False, *, rtol: object = None) -> object:
    if rtol is not None and tol is not None:
        raise ValueError("`tol` and `rtol` can't be both set")
    if A.ndim < 2:
        return python_int(to_size(np.any(A != 0) * 1))
    values = svd(A, compute_uv=False, hermitian=hermitian)
    if tol is None:
        share = larger_size(*A.shape[-2:]) * numpy.finfo(values.dtype).eps if rtol is None else asarray(rtol)
        tol = np.max(values, -1, initial=0) * share
    return np.sum(values > asarray(tol)[..., None], -1)


@rule(numpy.linalg.cond, uses=["np.linalg.cond(m2)", "np.linalg.cond(m3, 1)"], limits="a singular matrix needs p=2")
def condition(x: Array, p: Static = None) -> object:
    require(x.size > 0, "cond is not defined on empty arrays", LinAlgError)
    if p not in (None, 2, -2):
        return np.linalg.norm(x, p, (-2, -1)) * np.linalg.norm(inv(x), p, (-2, -1))
    values = svdvals(x)
    ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    return wrap(to_ir(np.where(values[..., 0] == 0, numpy.inf, ratio)))


@rule(numpy.linalg.tensorinv, uses="np.linalg.tensorinv(m2[:, None])")
def tensorinv(a: Array, ind: int = 2) -> object:
    if ind <= 0:
        raise ValueError("invalid ind argument")
    first, second = a.shape[:ind], a.shape[ind:]
    return reshape_to(inv(reshape_to(a, math.prod(first), math.prod(second))), *second, *first)


@rule(numpy.linalg.tensorsolve, uses="np.linalg.tensorsolve(m2[..., None], m2b[0])")
def tensorsolve(a: Array, b: Array, axes: Static = None) -> object:
    if axes is not None:
        a = np.transpose(a, [*(axis for axis in range(a.ndim) if axis not in axes), *axes])
    unknowns = a.shape[b.ndim :]
    square = reshape_to(a, math.prod(a.shape[: b.ndim]), math.prod(unknowns))
    return reshape_to(solve(square, reshape_to(b, b.size)), *unknowns)
