"""Runs a reader on files, converted and as it is."""

import pytest
import tensorflow as tf
from helpers import assert_same

import np2tf


def reads(function, folder, good, bad=(), **options):
    converted = np2tf.auto(lambda path: function(path.decode()), **options)
    traced = tf.function(converted, input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
    for name in good:
        try:
            assert_same(traced(str(folder / name)), function(str(folder / name)))
        except AssertionError as error:
            raise AssertionError(name) from error
    for name in bad:
        with pytest.raises(tf.errors.OpError, match=name):
            traced(str(folder / name))
    return converted
