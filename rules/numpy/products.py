"""Sums of products, from `@` to `einsum`."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import Any

import numpy

from np2tf.ruleapi import Array, Size, Static, Value, asarray, checked_dtype, equal_size, np, ops, rule, to_ir, wrap
from np2tf.ruleapi.toolkit import axis_index, move_axis, pad_along, reshape_to
from np2tf_rules.numpy.ufunc_calls import store

_LETTERS = "ijklmnopqrstuvwxyzabcdefgh" + string.ascii_uppercase
Term = tuple[Value, str]


def _aligned(terms: Sequence[Term], stretchable: str) -> list[Term]:
    """The terms with one size for each letter. Only `stretchable` letters broadcast."""
    sizes: dict[str, Size] = {}
    for letter in dict.fromkeys("".join(letters for _, letters in terms)):
        found = [x.shape[letters.index(letter)] for x, letters in terms if letter in letters]
        if letter in stretchable:
            (sizes[letter],) = ops.broadcast_shapes(*([size] for size in found))
        else:
            sizes[letter] = equal_size(*found, message="the sizes to sum over do not match")
    result = []
    for x, letters in terms:
        kept = [(k, n) for k, n in zip(letters, x.shape) if k not in stretchable or n != 1 or sizes[k] == 1]
        x = ops.reshape(x, [size for _, size in kept])
        x = ops.with_shape(x, [size if letter in stretchable else sizes[letter] for letter, size in kept])
        result.append((ops.broadcast(x, [sizes[letter] for letter, _ in kept]), "".join(k for k, _ in kept)))
    return result


def _summed(term: Term, needed: str) -> Term:
    x, letters = term
    axes = [axis for axis, letter in enumerate(letters) if letter not in needed]
    return ops.reduce("sum", x, axes) if axes else x, "".join(letter for letter in letters if letter in needed)


def contract(operands: Sequence[object], letters: Sequence[str], output: str, stretchable: str = "") -> Value:
    """An einsum in which no letter repeats within a term."""
    dtype = numpy.result_type(*(to_ir(x).dtype for x in operands))
    term, *waiting = _aligned([(to_ir(to_ir(x), dtype), own) for x, own in zip(operands, letters)], stretchable)
    while waiting:
        other = waiting.pop(0)
        later = output + "".join(own for _, own in waiting)
        (a, first), (b, second) = _summed(term, later + other[1]), _summed(other, later + term[1])
        kept = "".join(letter for letter in dict.fromkeys(later) if letter in first + second)
        term = ops.einsum(a, b, first, second, kept) if first or second else a * b, kept
    x, own = _summed(term, output)
    return ops.transpose(x, [own.index(letter) for letter in output])


def _cast(operands: Sequence[Array], dtype: Any, casting: Any = "same_kind") -> Sequence[Array]:
    if dtype is None:
        return operands
    if not all(numpy.can_cast(x.dtype, dtype, casting) for x in operands):
        raise TypeError(f"cannot cast the operands to {checked_dtype(dtype)} by the rule {casting!r}")
    return [asarray(x, dtype) for x in operands]


def _stacked_product(a: Array, b: Array, first: str, second: str, output: str, dtype: object = None) -> Value:
    """The letters name the trailing axes. The leading ones broadcast."""
    extra = [a.ndim - len(first), b.ndim - len(second)]
    if min(extra) < 0:
        raise ValueError("an operand does not have enough dimensions")
    stack = _LETTERS[3 : 3 + max(extra)]
    letters = [stack[len(stack) - count :] + own for count, own in zip(extra, (first, second))]
    return contract(_cast([a, b], dtype), letters, stack + output, stack)


def _conjugate(x: Array) -> Array:
    return np.conj(x) if x.dtype.kind == "c" else x


@rule(
    numpy.matmul,
    numpy.linalg.matmul,
    uses=["d2 @ d1", "d1 @ d2.T", "np.matmul(d3, d2b.T)", "i2 @ i2.T", "b1 @ b1b", "np.linalg.matmul(c2, d1)"],
    contiguous=True,
)
def matmul(x1: Array, x2: Array, /, out: object = None, *, dtype: Static = None) -> object:
    rows, columns = "i" * (x1.ndim > 1), "k" * (x2.ndim > 1)
    return store(_stacked_product(x1, x2, rows + "j", "j" + columns, rows + columns, dtype), out)


@rule(numpy.vecdot, numpy.linalg.vecdot, uses=["np.vecdot(c2, c1)", "np.linalg.vecdot(d2, d2b, axis=0)"])
def vecdot(x1: Array, x2: Array, /, out: object = None, *, axis: int = -1, dtype: Static = None) -> Any:
    return store(
        _stacked_product(_conjugate(move_axis(x1, axis, -1)), move_axis(x2, axis, -1), "j", "j", "", dtype), out
    )


def matvec(x1: Array, x2: Array, /, out: object = None, *, dtype: Static = None) -> Any:
    return store(_stacked_product(x1, x2, "ij", "j", "i", dtype), out)


def vecmat(x1: Array, x2: Array, /, out: object = None, *, dtype: Static = None) -> Any:
    return store(_stacked_product(_conjugate(x1), x2, "j", "jk", "k", dtype), out)


if hasattr(numpy, "matvec"):  # since NumPy 2.2
    rule(numpy.matvec, uses="np.matvec(d3, d1)")(matvec)
    rule(numpy.vecmat, uses="np.vecmat(c1, d2.T)")(vecmat)


@rule(
    numpy.tensordot,
    numpy.linalg.tensordot,
    uses=["np.tensordot(d3, d2)", "np.tensordot(d3, d2b, ([1], [0]))", "np.linalg.tensordot(d1, k1_, axes=0)"],
)
def tensordot(a: Array, b: Array, axes: Static = 2) -> Array:
    ours, theirs = (range(-axes, 0), range(axes)) if isinstance(axes, (int, numpy.integer)) else axes
    ours = numpy.lib.array_utils.normalize_axis_tuple(ours, a.ndim)
    theirs = numpy.lib.array_utils.normalize_axis_tuple(theirs, b.ndim)
    if len(ours) != len(theirs):
        raise ValueError("shape-mismatch for sum")
    first, spare = _LETTERS[: a.ndim], iter(_LETTERS[a.ndim :])
    second = "".join(first[ours[theirs.index(axis)]] if axis in theirs else next(spare) for axis in range(b.ndim))
    output = "".join(letter for letter in first + second if (letter in first) != (letter in second))
    return asarray(wrap(contract([a, b], [first, second], output)))


def _over(a: Array, b: Array, axis: int) -> Value:
    return to_ir(tensordot(a, b, (-1, axis)) if a.ndim and b.ndim else a * b)


@rule(
    numpy.dot, numpy.ndarray.dot, uses=["np.dot(d3, d1)", "d2.dot(d3.swapaxes(1, 2))", "np.dot(d1, 2.5)", "i1.dot(i1)"]
)
def dot(a: Array, b: Array, out: object = None) -> Any:
    return store(_over(a, b, max(b.ndim - 2, 0)), out)


@rule(numpy.inner, uses=["np.inner(d2, d1)", "np.inner(k2, d2)"])
def inner(a: Array, b: Array, /) -> object:
    return wrap(_over(a, b, -1))


@rule(numpy.vdot, uses=["np.vdot(c2, c2b)", "np.vdot(d1, k1)"])
def vdot(a: Array, b: Array, /) -> object:
    return vecdot(reshape_to(a, a.size), reshape_to(b, b.size))


@rule(numpy.outer, uses="np.outer(n2, n1_)", contiguous=True)
def outer(a: Array, b: Array, out: object = None) -> Any:
    return store(to_ir(reshape_to(a, a.size, 1) * reshape_to(b, b.size)), out)


@rule(numpy.linalg.outer, uses="np.linalg.outer(d1, d1_)")
def vector_outer(x1: Array, x2: Array, /) -> object:
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError("input arrays must be one-dimensional")
    return outer(x1, x2)


@rule(numpy.kron, uses=["np.kron(n2, np.ones((2, 3), np.uint8))", "np.kron(d1, d2_)"])
def kron(a: Array, b: Array) -> object:
    ndim = max(a.ndim, b.ndim)
    first, second = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    coarse = reshape_to(a, *(size for own in first for size in (own, 1)))
    fine = reshape_to(b, *(size for own in second for size in (1, own)))
    return reshape_to(coarse * fine, *(m * n for m, n in zip(first, second)))


_CROSSES_PAIRS = numpy.lib.NumpyVersion(numpy.__version__) < "2.5.0"


@rule(
    numpy.cross,
    uses=[
        "np.cross(np.stack([d1, d1b, k1]), [1, 2, 3], axisa=0, axisc=0)",
        "np.cross([x0, 1], [t0, 2])" if _CROSSES_PAIRS else "np.cross([x0, 1, 0], [t0, 2, 0])",
    ],
    limits="vectors whose length is only known at run time must have 3 elements, or 2 beside others that have 2",
)
def cross(a: Array, b: Array, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Array:
    if axis is not None:
        axisa = axisb = axisc = axis
    vectors = [move_axis(a, axisa, -1), move_axis(b, axisb, -1)]
    assumed = 2 if 2 in (x.dims[-1] for x in vectors) else 3
    sizes = [x.dims[-1] if isinstance(x.dims[-1], int) else assumed for x in vectors]
    if not set(sizes) <= ({2, 3} if _CROSSES_PAIRS else {3}):
        raise ValueError("incompatible dimensions for cross product (dimension must be 3, or before NumPy 2.5, 2)")
    for x, size in zip(vectors, sizes):
        equal_size(x.dims[-1], size, message="a cross product needs vectors of 2 or 3 elements")
    u, v = (pad_along(wrap(ops.with_shape(x.ir, (*x.dims[:-1], size))), 0, 3 - size) for x, size in zip(vectors, sizes))
    parts = [u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return asarray(parts[2]) if sizes == [2, 2] else move_axis(np.stack(parts, -1), -1, axisc)


@rule(numpy.linalg.cross, uses="np.linalg.cross(d2[:, :3], np.array([1.0, 0.5, 3]))")
def strict_cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    equal_size(3, *(x.dims[axis_index(axis, x.ndim)] for x in (x1, x2)), message="the vectors must have 3 elements")
    return cross(x1, x2, axis=axis)


@rule(numpy.linalg.multi_dot, uses="np.linalg.multi_dot([d1, d2.T, d2b])")
def multi_dot(arrays: Any, *, out: object = None) -> object:
    result, second, *rest = arrays
    for factor in (second, *rest):
        result = dot(asarray(result), asarray(factor))
    return store(to_ir(result), out)


def _subscripts(operands: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The text form of either way to call einsum."""
    if isinstance(operands[0], str):
        return operands[0].replace(" ", ""), operands[1:]
    names = string.ascii_uppercase + string.ascii_lowercase
    terms = ["".join("..." if label is ... else names[label] for label in own) for own in operands[1::2]]
    if len(operands) % 2 == 0:
        return ",".join(terms), operands[::2]
    output = "".join("..." if label is ... else names[label] for label in operands[-1])
    return f"{','.join(terms)}->{output}", operands[:-1:2]


def _diagonals(x: Value, letters: str) -> Term:
    for letter in dict.fromkeys(letters):
        axes = [axis for axis, own in enumerate(letters) if own == letter]
        if len(axes) > 1:
            size = equal_size(*(x.shape[axis] for axis in axes), message="a repeated subscript's sizes differ")
            x = ops.transpose(x, [*axes, *(axis for axis in range(x.ndim) if axis not in axes)])
            x, letters = ops.take(x, *[ops.iota(size)] * len(axes)), letter + letters.replace(letter, "")
    return x, letters


@rule(
    numpy.einsum,
    uses=[
        "np.einsum('ij,kj->ik', d2, d2b)",
        "np.einsum('...j,j', d3, k1)",
        "np.einsum('ii', m2)",
        "np.einsum('ij,j,kj->ki', d2, d1, d2b, optimize=True)",
        "np.einsum(d2, [0, 1], [1])",
    ],
    view=True,
)
def einsum(
    *operands: object, out: object = None, dtype: Static = None, casting: str = "safe", optimize: object = False
) -> Array:
    del optimize  # it only chooses the order of the sums
    text, given = _subscripts(operands)
    arrays = _cast([asarray(x) for x in given], dtype, casting)
    inputs, arrow, output = text.partition("->")
    terms = inputs.split(",")
    if len(terms) != len(arrays):
        raise ValueError("einsum needs one term of subscripts for each operand")
    extra = [x.ndim - len(term.replace("...", "")) for x, term in zip(arrays, terms)]
    if any(count < 0 or (count and "..." not in term) for count, term in zip(extra, terms)):
        raise ValueError("an operand's dimensions do not match its subscripts")
    stack = "".join([letter for letter in _LETTERS if letter not in text][: max(extra)])
    if not arrow:
        output = "..." + "".join(sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1))
    if stack and "..." not in output:
        raise ValueError("the output has no '...' for the operands' extra dimensions")
    output = output.replace("...", stack)
    terms = [term.replace("...", stack[len(stack) - count :]) for term, count in zip(terms, extra)]
    if len(set(output)) < len(output) or not set(output) <= set("".join(terms)):
        raise ValueError("an output subscript is repeated, or is in no operand")
    values, letters = zip(*(_diagonals(x.ir, term) for x, term in zip(arrays, terms)))
    result = contract(values, letters, output, "".join(letters))
    is_view = len(arrays) == 1 and output and set(output) == set(letters[0]) and out is None
    return arrays[0].maybe_viewed(result) if is_view else store(result, out)
