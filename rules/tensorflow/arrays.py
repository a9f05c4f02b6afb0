"""TensorFlow's functions that make and rearrange tensors."""

from __future__ import annotations

from typing import Any

import numpy
import tensorflow as tf

from np2tf.ruleapi import STRING, Array, Kind, is_scalar, lists, np, ops, require, static, to_ir, wrap
from np2tf_rules.tensorflow.opaque import passed_through, tensor_rule
from np2tf_rules.tensorflow.tensors import array, numpy_dtype, operands, sizes_of, tensor


def numbers(value: object) -> Array:
    """Like `array`, but strings are left to TensorFlow."""
    found = array(value)
    if found.dtype == STRING:
        raise NotImplementedError
    return found


def axes(axis: object) -> Any:
    """None, an int or a tuple."""
    found = None if axis is None else numpy.asarray(static(axis), int).tolist()
    return tuple(found) if isinstance(found, list) else found


def _number_dtype(dtype: object) -> Any:
    if (found := numpy_dtype(dtype)) == STRING:
        raise NotImplementedError
    return found


def _all(values: object) -> list[Array]:
    items = lists.items(values)
    numbers(items[0])
    return operands(*items)


@tensor_rule(tf.identity, tf.stop_gradient, uses="{}(a1)")
def identity(_: object, input: object) -> Array:
    return tensor(input)


@tensor_rule(tf.constant, uses=["{}([1.5, x0])", "{}(j0, tf.int64, [2, 1])", "{}(a2)"])
def constant(value: object, dtype: object = None, shape: object = None) -> object:
    result = array(value, dtype)
    return result if shape is None else (np.reshape if result.ndim else np.broadcast_to)(result, sizes_of(shape))


@tensor_rule(tf.shape, uses=["{}(a2)", "np.zeros(tf.shape(a2)[0])"])
def shape(input: object, out_type: object = None) -> Any:
    return to_ir(list(tensor(input).shape), numpy_dtype(out_type or tf.int32))


@tensor_rule(tf.size, uses="{}(a2)")
def size(input: object, out_type: object = None) -> Any:
    return to_ir(tensor(input).size, numpy_dtype(out_type or tf.int32))


@tensor_rule(tf.rank, uses="{}(a2)")
def rank(input: object) -> object:
    return numpy.int32(tensor(input).ndim)


@tensor_rule(tf.zeros, tf.ones, uses="{}([j0, 2])")
def filled(function: object, shape: object, dtype: object = tf.float32) -> object:
    sizes = sizes_of([shape] if is_scalar(shape) else shape)
    return np.full(sizes, int(function is tf.ones), _number_dtype(dtype))


@tensor_rule(tf.zeros_like, tf.ones_like, uses="{}(a2)")
def filled_like(function: object, input: object, dtype: object = None) -> object:
    return np.full_like(numbers(input), int(function is tf.ones_like), dtype and _number_dtype(dtype))


@tensor_rule(tf.fill, uses="{}([2, j0], x0)")
def fill(dims: object, value: object) -> object:
    return np.broadcast_to(numbers(value), sizes_of(dims))


@tensor_rule(tf.range, uses=["{}(j0)", "{}(1, j0 + 1, dtype=tf.int64)"])
def count(start: object, limit: object = None, *, dtype: object = None) -> object:
    low, high = map(array, (0, start) if limit is None else (start, limit))
    result_dtype = numpy.result_type(low.dtype, high.dtype) if dtype is None else numpy_dtype(dtype)
    if {low.dtype.kind, high.dtype.kind, result_dtype.kind} != {"i"}:
        raise NotImplementedError
    require(low <= high, "tf.range needs start <= limit")
    return np.arange(*sizes_of([low, high]), dtype=result_dtype)


@tensor_rule(tf.reshape, uses=["{}(a2, [-1])", "{}(a2, tf.shape(a2)[::-1])"])
def reshape(tensor: object, shape: object) -> object:
    return np.reshape(array(tensor), sizes_of([shape] if is_scalar(shape) else shape))


@tensor_rule(tf.expand_dims, uses="{}(a2, -1)")
def expand_dims(input: object, axis: object) -> object:
    return np.expand_dims(array(input), axes(axis))


@tensor_rule(tf.squeeze, uses="{}(a2[:, None], axis=[1])")
def squeeze(input: object, axis: object = None) -> object:
    return np.squeeze(array(input), None if axes(axis) == () else axes(axis))


@tensor_rule(tf.transpose, uses=["{}(a2)", "{}(a3, [1, 2, 0])"])
def transpose(a: object, perm: object = None) -> object:
    return np.transpose(array(a), axes(perm))


@tensor_rule(tf.reverse, uses="{}(a2, [1])")
def reverse(tensor: object, axis: object) -> object:
    return np.flip(array(tensor), axes(axis))


@tensor_rule(tf.roll, uses="{}(d2, j0, 1)")
def roll(input: object, shift: object, axis: object) -> object:
    return np.roll(numbers(input), wrap(to_ir(shift)), axes(axis))


@tensor_rule(tf.tile, uses="{}(d2, [2, j0])")
def tile(input: object, multiples: object) -> object:
    source, repeats = numbers(input), sizes_of(multiples)
    require(len(repeats) == source.ndim, "tf.tile needs one multiple for each axis")
    return np.tile(source, repeats)


@tensor_rule(tf.broadcast_to, uses="{}(d1, [2, d1.shape[0]])")
def broadcast_to(input: object, shape: object) -> object:
    return np.broadcast_to(numbers(input), sizes_of(shape))


@tensor_rule(tf.stack, uses=["{}([a1, a1], 1)", "{}([j0, 2])"])
def stack(values: object, axis: object = 0) -> object:
    return np.moveaxis(numbers(values), 0, axes(axis))


@tensor_rule(tf.unstack, uses="{}(np.stack([a1, a1], 1), axis=1)")
def unstack(value: object, num: object = None, axis: object = 0) -> object:
    rows = np.moveaxis(numbers(value), axes(axis), 0)
    require(num is None or rows.shape[0] == num, "tf.unstack was given the wrong number")
    return [rows[position] for position in range(len(rows) if num is None else static(num))]


@tensor_rule(tf.concat, uses="{}([a2, a2], -1)")
def concat(values: object, axis: object) -> object:
    is_fixed = isinstance(values, (list, tuple))
    return np.concatenate(_all(values) if is_fixed else values, axes(axis))


@tensor_rule(tf.gather, uses="{}(a2, [0, 0], axis=1)")
def gather(params: object, indices: object, *, axis: object = None) -> object:
    positions = array(indices)
    require(positions >= 0, "tf.gather takes no negative index", IndexError)
    return np.take(numbers(params), positions, axes(axis) or 0)


@tensor_rule(tf.pad, uses=["{}(d2, [[1, j0], [0, 2]], constant_values=3)", "{}(d1, [[1, 1]], 'REFLECT')"])
def pad(tensor: object, paddings: object, mode: object = "CONSTANT", constant_values: object = 0) -> object:
    source, mode = numbers(tensor), static(mode).lower()
    widths = [sizes_of(pair) for pair in (paddings if isinstance(paddings, Array) else lists.items(paddings))]
    if mode not in ("constant", "reflect", "symmetric") or len(widths) != source.ndim:
        raise NotImplementedError
    if mode == "constant":
        return np.pad(source, widths, constant_values=array(constant_values, source.dtype))
    for (before, after), have in zip(widths, source.shape):
        most = have - (mode == "reflect")
        require((before <= most) & (after <= most), "tf.pad cannot mirror more than the size of the axis")
    return np.pad(source, widths, mode)


@tensor_rule(tf.one_hot, uses=["{}(k1, 3)", "{}(s0, 4, 0.9, 0.1)", "{}(u0, 3, dtype=tf.int32)"])
def one_hot(indices: object, depth: object, *options: object, **named: object) -> object:
    is_last = len(options) < 3 and named.get("axis") in (None, -1)
    positions = tensor(indices)
    if positions.dtype.kind in "iu" and positions.dtype.name != "int64":  # so that one graph serves every width
        positions = Array(ops.cast(positions.ir), Kind.TENSOR)
    return passed_through(tf.one_hot, (positions, depth, *options), named, core=0 if is_last else None)
