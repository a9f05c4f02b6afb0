"""Tensors: how other values become them, and their attributes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy
import tensorflow as tf

from np2tf.ruleapi import (
    STRING,
    Array,
    Code,
    ConversionError,
    DType,
    Kind,
    Model,
    Static,
    asarray,
    checked_dtype,
    decided,
    dtype_of,
    fresh,
    is_python_scalar,
    lists,
    live,
    ops,
    python,
    require,
    rule,
    static,
    to_ir,
    to_size,
    wrap,
)
from np2tf_rules.tensorflow import LIBRARY

EagerTensor = tf.__internal__.EagerTensor
INT32, FLOAT32 = numpy.dtype("int32"), numpy.dtype("float32")


def numpy_dtype(dtype: Any) -> DType:
    found = tf.as_dtype(decided(dtype))
    return STRING if found == tf.string else checked_dtype(found)


def tf_dtype(dtype: DType) -> Any:
    return tf.string if dtype == STRING else tf.as_dtype(dtype)


def is_tensor(value: object) -> bool:
    return isinstance(value, Array) and value.kind is Kind.TENSOR


def _leaves(value: object) -> Iterator[Any]:
    value = decided(value)
    if isinstance(value, Array) or not lists.is_sequence(value):
        yield value
        return
    items = lists.fixed_items(value)
    for item in [lists.item(value, 0)] if items is None else items:
        yield from _leaves(item)


def _natural_dtype(value: object) -> DType:
    """TensorFlow reads Python's numbers as 32 bits wide, unless they are beside a tensor or an array."""
    leaves = list(_leaves(value))
    if any(isinstance(leaf, (str, bytes)) or (isinstance(leaf, Array) and leaf.dtype == STRING) for leaf in leaves):
        return STRING
    if typed := [leaf for leaf in leaves if is_tensor(leaf)] or [leaf for leaf in leaves if not is_python_scalar(leaf)]:
        first = dtype_of(typed[0])
        return (
            first if is_tensor(typed[0]) or first.kind == "f" else numpy.result_type(*map(dtype_of, leaves[:1] + typed))
        )
    widest = numpy.result_type(*map(dtype_of, leaves)) if leaves else FLOAT32
    if widest.kind == "i" and all(isinstance(leaf, Array) or -(2**31) <= leaf < 2**31 for leaf in leaves):
        return INT32
    return FLOAT32 if widest.kind == "f" else widest


def tensor(value: Any, dtype: Any = None) -> Array:
    """Like tf.convert_to_tensor."""
    value = decided(value)
    wanted = _natural_dtype(value) if dtype is None else dtype if isinstance(dtype, numpy.dtype) else numpy_dtype(dtype)
    for leaf in _leaves(value):
        have = STRING if isinstance(leaf, (str, bytes)) else dtype_of(leaf)
        loses_fraction = is_python_scalar(leaf) and have.kind == "f" and wanted.kind in "biu"
        if have != wanted and (is_tensor(leaf) or loses_fraction or STRING in (have, wanted)):
            raise TypeError(f"TensorFlow does not convert this {tf_dtype(have).name} value to {tf_dtype(wanted).name}")
    return value if is_tensor(value) else Array(to_ir(value, wanted), Kind.TENSOR)


def as_tensor(result: object) -> Array:
    """What NumPy code gave, with the dtype that it has."""
    return Array(to_ir(result), Kind.TENSOR)


def array(value: object, dtype: object = None) -> Array:
    """The tensor for a value, as an ndarray for NumPy's rules to work on."""
    return fresh(tensor(value, dtype).ir)


def operands(*values: object) -> list[Array]:
    """The inputs of one op, as ndarrays. They take the dtype of the first tensor, or else of the first value."""
    dtype = tensor(next(filter(is_tensor, values), values[0])).dtype
    return [array(value, dtype) for value in values]


@rule(tf.convert_to_tensor, uses=["tf.convert_to_tensor(a2)", "tf.convert_to_tensor([x0, 1])"], always=True)
def convert_to_tensor(value: object, dtype: Static = None, dtype_hint: Static = None, name: Static = None) -> Array:
    if dtype is None and dtype_hint is not None:
        try:
            return tensor(value, dtype_hint)
        except TypeError:
            pass
    return tensor(value, dtype)


@LIBRARY.model(tf.Tensor)
def traced_tensor(real: object) -> Array:
    message = "this is a tensor of a graph that is being traced, from outside the function"
    raise ConversionError(Code.BAD_INPUT, message, "pass it in as an argument")


@LIBRARY.model(EagerTensor)
def captured_tensor(real: Any) -> Array:
    """A tensor from outside the function is a constant."""
    return Array(ops.as_value(real.numpy(), numpy_dtype(real.dtype)), Kind.TENSOR)


@LIBRARY.model(tf.Variable, subclasses=True)
@rule(tf.Variable, limits="one that is captured is read on each call; `convert` refuses it", raw=True)
def captured_variable(real: object, *args: object, **kwargs: object) -> Array:
    if not isinstance(real, tf.Variable) or args or kwargs:
        raise NotImplementedError("a tf.Variable cannot be made inside the function")
    if real.shape.rank is None:
        raise NotImplementedError("a tf.Variable of unknown rank")
    return Array(live.read(real, numpy_dtype(real.dtype), real.shape.as_list()), Kind.TENSOR)


class TensorShape(tuple[Any, ...], Model):
    """An eager tensor's shape. It is a tuple too, so that whatever takes sizes takes it."""

    stands_for = tf.TensorShape
    _fields = ()  # the evaluator keeps the class of a tuple that has these
    __hash__ = tuple.__hash__

    @property
    def rank(self) -> int:
        return len(self)

    ndims = rank

    def as_list(self) -> list[Any]:
        return list(self)

    def is_fully_defined(self) -> bool:
        return True

    def num_elements(self) -> Any:
        return wrap(ops.as_value(ops.product(list(map(to_size, self)))), Kind.PYTHON)

    def __getitem__(self, key: Any) -> Any:
        found = tuple(self)[static(key) if isinstance(key, Array) else key]
        return TensorShape(found) if isinstance(key, slice) else found

    def __add__(self, other: Any) -> TensorShape:
        return TensorShape((*self, *other))

    def __radd__(self, other: Any) -> TensorShape:
        return TensorShape((*other, *self))

    concatenate = __add__

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, (tuple, list)) and python.equal(tuple(self), tuple(other))

    def __ne__(self, other: Any) -> Any:
        return python.negated(self == other)


@LIBRARY.model(tf.TensorShape)
@rule(tf.TensorShape, always=True)
def tensor_shape(dims: Any) -> object:
    return TensorShape(dims)


@rule(EagerTensor.shape, EagerTensor.get_shape, uses="tf.identity(a2).shape.as_list()", always=True)
def shape(self: Any) -> Any:
    return TensorShape(self.shape)


@rule(EagerTensor.dtype, always=True)
def dtype(self: Any) -> Any:
    return tf_dtype(self.dtype)


@rule(EagerTensor.ndim, always=True)
def ndim(self: Any) -> object:
    return self.ndim


@rule(EagerTensor.numpy, uses=["tf.identity(a2).numpy()", "tf.identity(a0).numpy()"], always=True)
def to_numpy(self: Any) -> object:
    return fresh(self.ir) if self.ndim else wrap(self.ir)


@rule(EagerTensor.set_shape, always=True)
def set_shape(self: Any, shape: object) -> None:
    if shape is None:
        return
    sizes = lists.items(shape)
    if len(sizes) != self.ndim:
        raise ValueError(f"a tensor of rank {self.ndim} cannot have a shape of rank {len(sizes)}")
    for have, size in zip(self.dims, sizes):
        if size is not None:
            want = to_size(size)
            require(ops.equal(have, want), "the tensor does not have the shape that is stated")
            if isinstance(want, int) and not isinstance(have, int):
                ops.assume(have, want)


@rule(tf.ensure_shape, uses="tf.ensure_shape(a2, [None, a2.shape[1]])", always=True)
def ensure_shape(x: object, shape: object, name: Static = None) -> Array:
    result = tensor(x)
    set_shape(result, shape)
    return as_tensor(ops.refined(result.ir))


@rule(tf.is_tensor, raw=True)
def holds_tensor(x: object) -> bool:
    return is_tensor(decided(x))


@rule(tf.as_dtype)
def as_dtype(type_value: Static) -> object:
    return tf.as_dtype(type_value)


@rule(tf.cast, uses=["tf.cast(u2, tf.float32)", "tf.cast(d1, tf.int32)", "tf.cast(x0, tf.float64)"], always=True)
def cast(x: object, dtype: Static, name: Static = None) -> Array:
    value, wanted = tensor(x).ir, numpy_dtype(dtype)
    if value.dtype != wanted and STRING in (value.dtype, wanted):
        raise TypeError("TensorFlow does not cast between strings and numbers")
    return as_tensor(ops.cast(value, wanted))


def sizes_of(shape: object) -> list[Any]:
    """Python ints, from a shape argument."""
    items = list(asarray(shape)) if isinstance(shape, Array) else lists.items(shape)
    return [wrap(ops.as_value(to_size(item)), Kind.PYTHON) for item in items]
