"""Loops over files whose arrays' sizes, and so some ranks, are only known at run time."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from helpers import agrees_on, assert_same

import np2tf

LEVELS, NAMES = {0: 5, 1: 7, 2: 1}, ["a", "bb", "ccc"]


def test_masks_of_any_size_are_made_categorical(tmp_path):
    def load(path):
        return keras.utils.to_categorical(np.load(path.decode()), 3)

    paths = [str(tmp_path / f"{width}.npy") for width in (2, 3)]
    for width, path in zip((2, 3), paths):
        np.save(path, np.arange(4 * width).reshape(4, width) % 3)
    for found, path in zip(np2tf.pipeline(load, paths, batch_size=None), paths, strict=True):
        assert_same(found, load(path.encode()))


def test_samples_settle_the_rank_of_a_squeezed_result(tmp_path):
    def load(path):
        return {"x": (np.squeeze(np.load(path.decode())), 1)}

    paths = [str(tmp_path / name) for name in ("plane.npy", "row.npy")]
    for height, path in zip((3, 1), paths):
        np.save(path, np.ones((height, 1, 2)))
    converted = np2tf.auto(load, examples=paths[:1])
    assert_same(converted(tf.constant(paths[0])), load(paths[0].encode()))
    with pytest.raises(tf.errors.OpError, match="another rank"):
        converted(tf.constant(paths[1]))
    with pytest.raises(np2tf.ConversionError, match="rank depends on a branch"):
        np2tf.pipeline(load, paths)


def test_the_first_of_a_list_decides_the_rank_of_all():
    def stack(x):
        return np.stack([row[:, None] if row[0] > 0 else row for row in x]).ndim

    agrees_on(stack, [(np.ones((3, 2)),), (-np.ones((5, 2)),)], unknown_sizes=True, batch=False)
    mixed = tf.function(np2tf.auto(stack), input_signature=[tf.TensorSpec([None, 2], tf.float64)], autograph=False)
    with pytest.raises(tf.errors.OpError, match="same number of dimensions"):
        mixed(np.array([[1.0, 1], [-1, 1]]))


def test_special_methods_of_containers_can_be_mapped():
    def look_up(x):
        sizes = [len(name) for name in map(NAMES.__getitem__, x)]
        return np.vectorize(LEVELS.__getitem__)(x), np.array(sizes), sum(map(LEVELS.__contains__, x + 1))

    agrees_on(look_up, [(np.array([0, 2, 1, 1, 2]),)])
