"""np.linalg.eig and eigvals, whose results NumPy gives in no set order."""

from __future__ import annotations

from typing import Any

import numpy

from np2tf.ruleapi import Array, Value, asarray, note, np, ops, require, rule
from np2tf.ruleapi.toolkit import run_kernel
from np2tf_rules.numpy.linalg import SIGNS, adjoint, eigh, eigvalsh, matrices, phases, result_dtype

EIGENVALUES = ops.Kernel("tf.linalg.eigvals({0})", core=2, can_fail=True)
_ORDER = "eigenvalues come largest first here; NumPy's come in no set order, so sort them"
_NOISE = 1e-10  # of the largest eigenvalue: an imaginary part that is only rounding
_Result: Any = type(numpy.linalg.eig(numpy.ones((1, 1))))


def _symmetric(a: Array) -> Array:
    if a.dtype.kind == "c":
        raise NotImplementedError("eigenvectors of a complex matrix; use eigh")
    x = matrices(a)
    slack = 16 * numpy.finfo(result_dtype(a)).eps * np.max(np.abs(x), initial=0)
    require(np.abs(x - adjoint(x)) <= slack, "the matrix is not symmetric, which np2tf needs here", NotImplementedError)
    return asarray(x, result_dtype(a))


def _as_numpy_gives(values: Array, a: Array) -> Array:
    """Newer releases always give complex numbers."""
    return asarray(values, numpy.linalg.eigvals(numpy.ones((1, 1), result_dtype(a))).dtype)


@rule(
    numpy.linalg.eig,
    uses="np.sort(np.linalg.eig(m2 @ m2.T)[0])",
    limits=f"a matrix that is not real and symmetric fails; {_ORDER}; {SIGNS}",
)
def eig(a: Array) -> Any:
    values, vectors = eigh(_symmetric(a))
    note(_ORDER, warning=True)
    return _Result(*(_as_numpy_gives(part[..., ::-1], a) for part in (values, vectors / phases(vectors))))


def _source(x: Value) -> Value:
    """What a matrix was transposed, scaled or weighted from."""
    while x.node and (isinstance(x.node.primitive, ops.Elementwise) or x.node.primitive is ops.TRANSPOSE):
        x = max(x.node.operands, key=lambda operand: operand.ndim)
    return x


def _is_a_covariance(a: Array) -> bool:
    product = _source(a.ir).made_by(ops.EINSUM)
    return product is not None and _source(product.operands[0]) is _source(product.operands[1])


@rule(
    numpy.linalg.eigvals,
    uses=["np.sort(np.linalg.eigvals(m2 @ m2.T))", "np.sort(np.abs(np.linalg.eigvals(m2)))"],
    limits=f"{_ORDER}; unless the matrix is a covariance, a result that may be complex is returned as complex",
)
def eigvals(a: Array) -> Array:
    note(_ORDER, warning=True)
    if a.dtype.kind != "c" and _is_a_covariance(a):
        return _as_numpy_gives(eigvalsh(_symmetric(a))[..., ::-1], a)
    x = matrices(a)
    require(np.isfinite(x), "Array must not contain infs or NaNs", numpy.linalg.LinAlgError)
    values = np.sort(run_kernel(EIGENVALUES, [x], complex, x.shape[:-1]))[..., ::-1]
    if a.dtype.kind != "c" and np.all(np.abs(values.imag) <= _NOISE * np.max(np.abs(values), initial=0)):
        return _as_numpy_gives(values.real, a)
    return asarray(values, numpy.promote_types(result_dtype(a), numpy.complex64))
