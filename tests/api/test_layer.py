import base64
import json
import subprocess
import sys
import zlib

import keras
import numpy as np
import pytest
import tensorflow as tf

import np2tf

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 8, 8, 3), np.uint8)
WEIGHTS = np.float32([1, 2, 3])


def prepared(image):
    return image[1:7, 1:7].astype(np.float32) / 255


def augmented(image):
    top, left = np.random.randint(0, 3, 2)
    return image[top : top + 6, left : left + 6].astype(np.float32) / 255 + np.float32(np.random.rand())


def noisy(x):
    return x + np.float32(np.random.rand())


def model_of(layer, shape=(8, 8, 3), dtype="uint8"):
    return keras.Sequential([keras.Input(shape, dtype=dtype), layer])


def test_draws_run_in_training_only_and_are_fresh():
    layer, x = np2tf.layer(noisy), np.zeros((4, 2), "f")
    assert len(np.unique([layer(x, training=True) for _ in range(3)])) == 12
    np.testing.assert_array_equal(layer(x), x)


def test_a_draw_whose_table_is_made_while_tracing():
    layer = np2tf.layer(lambda x: x + np.random.normal(size=x.shape), seed=0)
    assert 0.9 < np.std(layer(np.zeros((2, 1000)), training=True)) < 1.1


def test_a_seed_repeats_the_draws():
    first, second = (np2tf.layer(noisy, seed=3)(np.zeros((4, 2), "f"), training=True) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_inference_takes_the_place_of_the_draws_and_shapes_are_static():
    model = model_of(np2tf.layer(augmented, inference=prepared))
    assert model.output_shape == (None, 6, 6, 3)
    np.testing.assert_allclose(model.predict(IMAGES, verbose=0), list(map(prepared, IMAGES)), rtol=1e-6)


def test_types_that_differ_outside_training_are_pointed_out():
    with pytest.warns(UserWarning, match="pass an `inference` function"):
        model_of(np2tf.layer(augmented))


def test_tuples_and_dicts_keep_their_dtypes_under_mixed_precision():
    def scaled(sample, label):
        return {"x": sample["x"] * label, "half": label // 2}, label

    keras.mixed_precision.set_global_policy("mixed_float16")
    try:
        inputs = {"x": keras.Input((2,), dtype="float64")}, keras.Input((), dtype="uint8")
        model = keras.Model(inputs, np2tf.layer(scaled)(inputs))
    finally:
        keras.mixed_precision.set_global_policy("float32")
    sample, label = model(({"x": np.full((2, 2), 1 + 1e-12)}, np.uint8([3, 4])))
    assert sample["x"].numpy()[0, 0] == 3 * (1 + 1e-12) and sample["half"].dtype == label.dtype == tf.uint8


def test_training_under_xla_draws_afresh():
    layer = np2tf.layer(augmented, inference=prepared)
    step = tf.function(lambda x: layer(x, training=True), jit_compile=True)
    assert len(np.unique([step(np.zeros_like(IMAGES)) for _ in range(2)])) == 12
    model = keras.Sequential([model_of(layer), keras.layers.Flatten(), keras.layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=True)
    assert (
        np.isfinite(model.fit(IMAGES, np.ones(6), batch_size=3, verbose=0).history["loss"]).all() and model.jit_compile
    )


@pytest.mark.parametrize("way", ["layer", "auto"])
def test_arithmetic_is_guarded_under_the_callers_xla(way):
    def hazards(x):
        return x - x.max(0), (x / np.float64(49) * 49).astype(np.uint8), np.where(x == 7, np.nan, x).max(1)

    x = np.random.default_rng(0).integers(0, 256, (1, 70, 70), np.uint8)
    run = np2tf.layer(hazards, jit=False) if way == "layer" else np2tf.auto(hazards, jit=False).batched
    for jit in (False, True):
        found = tf.function(lambda x: run(x), jit_compile=jit, autograph=False)(x)
        for got, want in zip(found, hazards(x[0]), strict=True):
            np.testing.assert_array_equal(got[0], want)


def test_a_check_that_xla_drops_is_named():
    layer = np2tf.layer(lambda label: WEIGHTS[label])
    with pytest.raises(tf.errors.OpError, match="IndexError"):
        layer(np.array([0, 7]))
    with pytest.warns(UserWarning, match="drops this check.*IndexError"):
        tf.function(layer, jit_compile=True)(np.array([0, 1]))


def test_what_xla_cannot_compile_is_refused_at_its_line():
    def counted(x):
        x = x * 2
        ramp = np.arange(int(x[0]))
        return x / np.sqrt(ramp).sum()

    layer = np2tf.layer(counted)
    with pytest.raises(np2tf.ConversionError, match="XLA cannot compile") as refusal:
        tf.function(layer, jit_compile=True, autograph=False)(np.ones((2, 4), "f"))
    assert refusal.value.span.line == counted.__code__.co_firstlineno + 2
    with pytest.warns(UserWarning, match="XLA cannot compile"):
        assert not layer.supports_jit


ELSEWHERE = """
import json, sys, keras, numpy as np, tensorflow as tf, np2tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
images = np.load("images.npy")
served = tf.saved_model.load("exported").serve(images)
assert "np2tf.api" not in sys.modules
np2tf.layer
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with strategy.scope():
    model = keras.saving.load_model("model.keras")
step = tf.function(lambda: strategy.run(model, [tf.zeros_like(images)], {"training": True}), autograph=False)
drawn = [part for _ in range(2) for part in strategy.experimental_local_results(step())]
model.save("again.keras")
np.savez("results.npz", served=served, loaded=keras.saving.load_model("again.keras")(images), drawn=drawn)
"""


def test_a_model_is_loaded_served_and_mirrored_in_another_process(tmp_path):
    model = model_of(np2tf.layer(augmented, inference=prepared))
    model.save(tmp_path / "model.keras")
    model.export(tmp_path / "exported", verbose=False)
    np.save(tmp_path / "images.npy", IMAGES)
    run = subprocess.run([sys.executable, "-c", ELSEWHERE], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    results = np.load(tmp_path / "results.npz")
    np.testing.assert_allclose([results["served"], results["loaded"]], [list(map(prepared, IMAGES))] * 2, rtol=1e-6)
    assert len(np.unique(results["drawn"])) == 4 * len(IMAGES)


def test_a_loaded_layer_keeps_its_checks_and_says_what_it_takes():
    layer = np2tf.layer(lambda label: WEIGHTS[label])
    layer(np.array([0, 1]))
    loaded = keras.saving.deserialize_keras_object(json.loads(json.dumps(keras.saving.serialize_keras_object(layer))))
    assert loaded(np.array([2])).numpy().tolist() == [3]
    with pytest.raises(tf.errors.OpError, match="IndexError"):
        loaded(np.array([7]))
    with pytest.raises(np2tf.ConversionError, match="was saved for"):
        loaded(np.array([[1]]))


@pytest.mark.parametrize("op", ["WriteFile", "ReadFile", "PyFuncStateless", "SaveV2"])
def test_safe_mode_loads_no_graph_that_reaches_outside(op):
    layer = np2tf.layer(prepared)
    layer(IMAGES)
    saved = keras.saving.serialize_keras_object(layer)
    (form,) = saved["config"]["function"]
    graph = tf.compat.v1.GraphDef.FromString(zlib.decompress(base64.b64decode(form["graph"])))
    graph.library.function.add().node_def.add(op=op)
    form["graph"] = base64.b64encode(zlib.compress(graph.SerializeToString())).decode()
    with pytest.raises(ValueError, match=f"{op}.*safe_mode=False"):
        keras.saving.deserialize_keras_object(saved)
