"""Code that cannot be compiled again, under the caller's `jit_compile`: generated files and saved layers."""

import json
import warnings
from collections import Counter

import keras
import numpy as np
import pytest
import tensorflow as tf

import np2tf
from np2tf import emit
from np2tf.compiler import compile_function, render_module
from np2tf.signature import Options, Spec

BYTES = np.random.default_rng(0).integers(0, 256, (2, 70, 70), np.uint8)
WEIGHTS = np.float32([1, 2, 3])


def hazards(x):
    holes, signed = np.where(x == 7, np.nan, x), x.astype(np.int8)
    return (
        x - x.max(0),
        (x * x).max(0),
        (200 - x // 3).min(1),
        (-signed + abs(signed) * 3).max(0),
        (x / np.float64(49) * 49).astype(np.uint8),
        (x * 0.3 + x.T * 0.7).astype(np.int32),
        np.repeat(x[:, :1], 49, 1).mean(1).astype(np.uint8),
        holes.max(1),
        holes.min(),
        np.maximum(holes, 3.0),
        np.minimum(9.0, holes),
        np.clip(holes, 3, 9),
        holes * (x > 7),
    )


def counted(x):
    return x / np.sqrt(np.arange(int(x[0]))).sum()


def compiled(function, example):
    return compile_function(function, (Spec(example.dtype, example.shape),), {}, Options(jit=False, layer=True))


def under_xla(function):
    return tf.function(lambda x: function(x), jit_compile=True, autograph=False)


def assert_like_numpy(batch):
    for got, *rows in zip(batch, *map(hazards, BYTES), strict=True):
        np.testing.assert_array_equal(got, np.stack(rows), strict=True)


def saved(layer):
    return json.loads(json.dumps(keras.saving.serialize_keras_object(layer)))


@pytest.fixture(scope="module")
def generated():
    return emit.load(render_module([compiled(hazards, BYTES[0])], formatted=False))


def test_generated_functions(generated):
    assert_like_numpy(generated.hazards_batch(BYTES))
    assert_like_numpy(under_xla(generated.hazards_batch)(BYTES))
    assert_like_numpy(map(np.stack, zip(*map(under_xla(generated.hazards), BYTES))))


def test_the_guards_add_no_work_outside_xla(generated):
    def work(module):
        graph = tf.function(module.hazards_batch).get_concrete_function(tf.constant(BYTES)).graph
        return Counter(op.type for op in graph.get_operations() if op.type not in ("Const", "EnsureShape"))

    assert work(generated) == work(emit.load(emit.render([compiled(hazards, BYTES[0]).batch], formatted=False)))


def test_the_generated_layer(generated):
    model = keras.Model(inputs := keras.Input((70, 70), dtype="uint8"), generated.HazardsLayer()(inputs))
    model.compile(jit_compile=True)
    assert model.jit_compile
    assert_like_numpy(model.predict_on_batch(BYTES))


def test_a_generated_layer_tells_keras_what_xla_cannot_compile():
    x = np.float32([[3, 1], [5, 2]])
    layer = emit.load(render_module([compiled(counted, x[0])], formatted=False)).CountedLayer()
    model = keras.Sequential([keras.Input((2,)), layer])
    with pytest.warns(UserWarning) as shown:
        model.compile(jit_compile=True)
    assert not model.jit_compile and "XLA cannot compile counted_batch" in str(shown[0].message)
    np.testing.assert_allclose(model.predict_on_batch(x), list(map(counted, x)))


def test_a_loaded_layer_even_if_saved_again():
    layer = np2tf.layer(hazards, jit=False)
    layer(BYTES)
    for _ in range(2):
        layer = keras.saving.deserialize_keras_object(saved(layer))
    assert layer.supports_jit
    assert_like_numpy(under_xla(layer)(BYTES))


def test_a_layer_that_was_saved_without_guards_says_so():
    layer = np2tf.layer(lambda x: x + 1)
    layer(BYTES)
    config = saved(layer)
    del config["config"]["function"][0]["under_xla"]
    with pytest.warns(UserWarning, match="saved without the guards"):
        assert not keras.saving.deserialize_keras_object(config).supports_jit
    with pytest.warns(UserWarning, match="saved without the guards"):
        np.testing.assert_array_equal(under_xla(keras.saving.deserialize_keras_object(config))(BYTES), BYTES + 1)


def test_dropped_checks_are_named_under_xla_and_not_on_saving():
    layer = np2tf.layer(lambda label: WEIGHTS[label])
    layer(np.array([0, 1]))
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        loaded = keras.saving.deserialize_keras_object(saved(layer))
    with pytest.warns(UserWarning, match="drops this check.*IndexError"):
        assert under_xla(loaded)(np.array([2, 0])).numpy().tolist() == [3, 1]
