"""TensorFlow's element-wise functions and reductions."""

from __future__ import annotations

import operator
from typing import Any

import tensorflow as tf

from np2tf.ruleapi import BOOL, np, static, to_ir
from np2tf_rules.tensorflow.arrays import axes, numbers
from np2tf_rules.tensorflow.opaque import passed_through, tensor_rule
from np2tf_rules.tensorflow.tensors import array, as_tensor, numpy_dtype, operands, tensor

_OPERATORS = {
    tf.add: operator.add,
    tf.subtract: operator.sub,
    tf.multiply: operator.mul,
    tf.truediv: operator.truediv,
    tf.equal: operator.eq,
    tf.not_equal: operator.ne,
    tf.less: operator.lt,
    tf.less_equal: operator.le,
    tf.greater: operator.gt,
    tf.greater_equal: operator.ge,
    tf.maximum: np.maximum,
    tf.minimum: np.minimum,
}
_LOGICAL = {tf.logical_and: operator.and_, tf.logical_or: operator.or_, tf.math.logical_xor: operator.xor}
_REDUCTIONS = {tf.reduce_sum: np.sum, tf.reduce_prod: np.prod, tf.reduce_mean: np.mean}
_REDUCTIONS |= {tf.math.reduce_std: np.std, tf.math.reduce_variance: np.var}
# fmt: off
_ONE_BY_ONE = (
    tf.abs, tf.negative, tf.sign, tf.square, tf.sqrt, tf.exp, tf.math.log, tf.math.log1p, tf.math.expm1, tf.sin, tf.cos,
    tf.tan, tf.tanh, tf.sigmoid, tf.floor, tf.math.ceil, tf.round, tf.math.rsqrt, tf.math.reciprocal, tf.math.is_nan,
    tf.math.is_finite, tf.nn.relu, tf.math.softplus,
)
# fmt: on


@tensor_rule(*_OPERATORS, uses="{}(d2, 2)")
def binary(function: object, x: object, y: object) -> Any:
    numbers(x)
    return _OPERATORS[function](*map(as_tensor, operands(x, y)))


@tensor_rule(tf.divide, uses="{}(tf.identity(d2), 2)")
def divide(x: Any, y: Any) -> object:
    return tensor(x / y)


@tensor_rule(*_LOGICAL, uses="{}(b1, b1b)")
def logical(function: object, x: object, y: object) -> object:
    return _LOGICAL[function](array(x, BOOL), array(y, BOOL))


@tensor_rule(tf.logical_not, uses="{}(b1)")
def logical_not(x: object) -> object:
    return ~array(x, BOOL)


@tensor_rule(*_ONE_BY_ONE, uses="{}(p2)")
def one_by_one(function: object, x: object) -> object:
    return passed_through(function, [tensor(x)], {}, core=0)


@tensor_rule(tf.clip_by_value, uses="{}(d2, -1, 2)")
def clip_by_value(t: object, clip_value_min: object, clip_value_max: object) -> object:
    values, low, high = operands(tensor(t), clip_value_min, clip_value_max)
    return np.maximum(np.minimum(values, high), low)


@tensor_rule(tf.where, uses="{}(b1, d1, 0)")
def where(condition: object, x: object, y: object) -> object:
    if x is None:
        raise NotImplementedError
    numbers(x)
    return np.where(array(condition, BOOL), *operands(x, y))


@tensor_rule(*_REDUCTIONS, uses="{}(d2, 1, keepdims=True)")
def reduction(function: object, input_tensor: object, axis: object = None, keepdims: object = False) -> object:
    values = numbers(input_tensor)
    if values.dtype.kind != "f" and (values.dtype.kind != "i" or function not in (tf.reduce_sum, tf.reduce_prod)):
        raise NotImplementedError
    return to_ir(_REDUCTIONS[function](values, axes(axis), keepdims=static(keepdims)), values.dtype)


@tensor_rule(tf.reduce_max, tf.reduce_min, uses="{}(d2, [0])")
def extreme(function: object, input_tensor: object, axis: object = None, keepdims: object = False) -> object:
    values, is_max = numbers(input_tensor), function is tf.reduce_max
    if values.dtype.kind not in "iuf":
        raise NotImplementedError
    ends = (-np.inf, np.inf) if values.dtype.kind == "f" else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
    return (np.max if is_max else np.min)(values, axes(axis), keepdims=static(keepdims), initial=ends[not is_max])


@tensor_rule(tf.reduce_any, tf.reduce_all, uses="{}(b2, -1)")
def quantifier(function: object, input_tensor: object, axis: object = None, keepdims: object = False) -> object:
    reduce = np.any if function is tf.reduce_any else np.all
    return reduce(array(input_tensor, BOOL), axes(axis), keepdims=static(keepdims))


@tensor_rule(tf.argmax, tf.argmin, uses="{}(d2, -1)")
def position(function: object, input: object, axis: object = None, output_type: object = tf.int64) -> object:
    values = numbers(input)
    axis = np.lib.array_utils.normalize_axis_index(axes(axis) or 0, values.ndim) - values.ndim
    return passed_through(function, [as_tensor(values), axis], {"output_type": numpy_dtype(output_type)}, core=-axis)
