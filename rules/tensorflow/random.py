"""tf.random and tf.image.random_*, as keyed draws. `check` runs these on real values too."""

from __future__ import annotations

from typing import Any

import numpy
import tensorflow as tf

from np2tf.ruleapi import FLOAT, Static, call, cond, is_compiling, note, np, ops, require, rule
from np2tf_rules.numpy.random.sources import Source
from np2tf_rules.numpy.random.values import numbers, scaled
from np2tf_rules.tensorflow.image import window
from np2tf_rules.tensorflow.tensors import array, as_tensor, numpy_dtype, sizes_of

_WITHIN_TWO_SIGMA = 0.9544997361036416
_SEED = "`seed` is ignored, with a note"


def _source(seed: object) -> Source:
    if seed is not None and is_compiling():
        note("this op's `seed` does not govern its draws; give a seed to the converted function instead")
    return Source()


def _array(value: Any, dtype: Any = None) -> Any:
    return array(value, dtype) if is_compiling() else tf.convert_to_tensor(value, dtype).numpy()


def _sizes(shape: Any) -> tuple[Any, ...]:
    return tuple(sizes_of(shape) if is_compiling() else map(int, shape))


def _tensor(value: Any) -> Any:
    return as_tensor(value) if is_compiling() else tf.convert_to_tensor(value)


def _parameter(value: object, dtype: object) -> Any:
    """A Python number stays as it is, so that a shift of 0 or a scale of 1 leaves no step."""
    return value if type(value) in (int, float) else _array(value, dtype)


def _between(source: Source, shape: tuple[object, ...], low: object, high: object, dtype: object) -> Any:
    low, high = _parameter(low, dtype), _parameter(high, dtype)
    return scaled(source.uniform_as(dtype, shape), high - low, low)


@rule(tf.random.uniform, draws=True, limits=_SEED)
def uniform(
    shape: object,
    minval: object = 0,
    maxval: object = None,
    dtype: Static = tf.float32,
    seed: object = None,
    name: object = None,
) -> Any:
    kind, source = numpy_dtype(dtype), _source(seed)
    if kind.kind == "f":
        return _tensor(_between(source, _sizes(shape), minval, 1 if maxval is None else maxval, kind))
    if maxval is None or kind.name not in ("int32", "int64"):
        raise ValueError("tf.random.uniform draws int32 or int64, and needs maxval for them")
    low, high = _parameter(minval, kind), _parameter(maxval, kind)
    require(low < high, "tf.random.uniform needs minval < maxval")
    return _tensor(numbers(source.integers(low, high, _sizes(shape)), kind))


def _shifted(standard: object, mean: object, stddev: object, dtype: object) -> Any:
    kind = numpy_dtype(dtype)
    return _tensor(scaled(numbers(standard, kind), _parameter(stddev, kind), _parameter(mean, kind)))


@rule(tf.random.normal, draws=True, limits=_SEED)
def normal(
    shape: object,
    mean: object = 0.0,
    stddev: object = 1.0,
    dtype: Static = tf.float32,
    seed: object = None,
    name: object = None,
) -> Any:
    return _shifted(_source(seed).normal(_sizes(shape)), mean, stddev, dtype)


@rule(tf.random.truncated_normal, draws=True, limits=_SEED)
def truncated_normal(
    shape: object,
    mean: object = 0.0,
    stddev: object = 1.0,
    dtype: Static = tf.float32,
    seed: object = None,
    name: object = None,
) -> object:
    share = 0.5 + (_source(seed).uniform(_sizes(shape)) - 0.5) * _WITHIN_TWO_SIGMA
    if not is_compiling():
        return _shifted(tf.math.ndtri(share).numpy(), mean, stddev, dtype)
    (standard,) = ops.Kernel("tf.math.ndtri({0})", core=0)([share.ir], [(FLOAT, share.dims)])
    return _shifted(standard, mean, stddev, dtype)


@rule(tf.random.shuffle, draws=True, limits=_SEED)
def shuffle(value: object, seed: object = None, name: object = None) -> object:
    rows = _array(value)
    return _tensor(rows[_source(seed).permutation(rows.shape[0])] if rows.ndim else rows)


@rule(tf.random.gamma, draws=True, limits=_SEED)
def gamma(
    shape: object,
    alpha: object,
    beta: object = None,
    dtype: Static = tf.float32,
    seed: object = None,
    name: object = None,
) -> Any:
    kind = numpy_dtype(dtype)
    alpha, beta = np.broadcast_arrays(_array(alpha, kind), _array(1 if beta is None else beta, kind))
    drawn = _source(seed).gamma(numbers(alpha, FLOAT), (*_sizes(shape), *alpha.shape))
    return _tensor(np.maximum(numbers(drawn, kind) / beta, numpy.finfo(kind).tiny))


@rule(tf.random.categorical, draws=True, limits=_SEED)
def categorical(
    logits: object, num_samples: object, dtype: Static = None, seed: object = None, name: object = None
) -> object:
    scores = numbers(_array(logits), FLOAT)
    rows, classes = scores.shape
    waits = _source(seed).exponential((rows, *_sizes([num_samples]), classes))
    return _tensor(numbers(np.argmax(scores[:, None] - np.log(waits), -1), numpy_dtype(dtype or tf.int64)))


def _flipped(image: Any, axis: int, seed: Any) -> Any:
    images = _array(image)
    if images.ndim not in (3, 4):
        raise ValueError("tf.image takes an image of 3 dimensions, or a batch of 4")
    chosen = _source(seed).uniform(images.shape[:-3], marks=0.5) < 0.5
    if images.ndim == 3 and is_compiling():
        return cond(chosen, lambda: _tensor(np.flip(images, axis)), lambda: _tensor(images))
    return _tensor(np.where(np.reshape(chosen, (*images.shape[:-3], 1, 1, 1)), np.flip(images, axis), images))


@rule(tf.image.random_flip_left_right, draws=True, limits=_SEED)
def random_flip_left_right(image: object, seed: object = None) -> object:
    return _flipped(image, -2, seed)


@rule(tf.image.random_flip_up_down, draws=True, limits=_SEED)
def random_flip_up_down(image: object, seed: object = None) -> object:
    return _flipped(image, -3, seed)


@rule(tf.image.random_crop, draws=True, limits=_SEED)
def random_crop(value: object, size: object, seed: object = None, name: object = None) -> object:
    result, sizes, source = _array(value), _sizes(size), _source(seed)
    require(len(sizes) == result.ndim, "random_crop needs one size for each axis")
    for axis, (have, want) in enumerate(zip(result.shape, sizes)):
        require(have >= want, "the crop does not fit in the image")
        start = source.integers(0, have - want + 1)
        result = window(result, axis, start, want) if is_compiling() else result.take(range(start, start + want), axis)
    return _tensor(result)


def _adjusted(adjust: object, image: object, low: object, high: object, seed: object) -> Any:
    return call(adjust, image, _tensor(_between(_source(seed), (), low, high, numpy.dtype("float32"))))


@rule(tf.image.random_brightness, draws=True, limits=_SEED)
def random_brightness(image: Any, max_delta: Any, seed: Any = None) -> object:
    require(max_delta >= 0, "max_delta must not be negative")
    return _adjusted(tf.image.adjust_brightness, image, -max_delta, max_delta, seed)


@rule(tf.image.random_hue, draws=True, limits=_SEED)
def random_hue(image: Any, max_delta: Any, seed: Any = None) -> object:
    require((max_delta >= 0) & (max_delta <= 0.5), "max_delta must be between 0 and 0.5")
    return _adjusted(tf.image.adjust_hue, image, -max_delta, max_delta, seed)


def _factor_rule(function: object, adjust: object) -> None:
    @rule(function, draws=True, limits=_SEED)
    def random_factor(image: object, lower: Any, upper: Any, seed: object = None) -> object:
        require((lower >= 0) & (lower < upper), "this needs 0 <= lower < upper")
        return _adjusted(adjust, image, lower, upper, seed)


_factor_rule(tf.image.random_contrast, tf.image.adjust_contrast)
_factor_rule(tf.image.random_saturation, tf.image.adjust_saturation)
