"""TensorFlow calls in the user's code. The common functions are also driven by their `uses`."""

import numpy as np
import pytest
import tensorflow as tf
from helpers import agrees, generate

import np2tf

IMAGE = np.random.default_rng(0).integers(0, 256, (6, 7, 3), np.uint8)
SIGNAL = np.linspace(-1, 2, 8)
WEIGHTS = tf.constant([1.0, 2.0, 3.0])


def same(function, *arguments):
    """Dtypes too, which `agrees` compares for arrays only."""
    expected = tf.nest.flatten(function(*arguments))
    actual = tf.nest.flatten(generate(function, *arguments)[0].f(*arguments))
    assert all(ours.dtype == theirs.dtype for ours, theirs in zip(actual, expected) if tf.is_tensor(theirs))
    return agrees(function, *arguments)


def test_other_calls_pass_through():
    def f(x):
        top = tf.math.top_k(x, k=2)
        return top.values, top.indices, tf.math.cumsum(x, reverse=True), tf.math.pow(x, int(x[-1] > 0) + 1.0)

    assert "tf.cumsum(" in same(f, SIGNAL)


def test_image_functions_take_a_batch_whole():
    def f(x):
        small = tf.image.resize(x, (4, 5), method="bicubic")
        return small, tf.image.per_image_standardization(x), tf.image.adjust_hue(x, 0.1), small * WEIGHTS

    assert "_loop" not in same(f, IMAGE)


def test_image_functions_in_a_loop_and_a_batch():
    same(lambda x: tf.stack([tf.image.resize(x + np.uint8(i), (2, 2)) for i in range(40)]), IMAGE)


def test_a_record_is_parsed():
    def parse(record):
        fields = tf.io.parse_single_example(record, {"x{0}": tf.io.FixedLenFeature([2], tf.int64)})
        return np.cumsum(fields["x{0}"].numpy())

    feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[3, 4]))
    record = tf.train.Example(features=tf.train.Features(feature={"x{0}": feature})).SerializeToString()
    assert np2tf.auto(parse)(tf.constant(record)).numpy().tolist() == [3, 7]


def test_shapes_and_dtypes_are_tensorflows():
    def f(x):
        t = tf.convert_to_tensor(x)
        height, _, _ = t.shape
        facts = [t.shape.rank, t.shape[:2].as_list()[1], t.shape == [6, 7, 3], t.shape != (6, 7), t.dtype == tf.uint8]
        return facts, height, t.dtype.max, np.zeros(t.shape), tf.zeros(t.shape[:2] + [1], t.dtype), len(t.shape)

    same(f, IMAGE)


@tf.function
def doubled(x):
    return x * 2, 1.5


@tf.numpy_function(Tout=tf.float64)
def wrapped(x):
    return x.copy() + 1


def test_wrappers_are_seen_through():
    def inner(x, k):
        return x / 2, x.numpy().astype(float) + k.numpy()

    def f(x):
        half, shifted = tf.py_function(inner, [x, 3], [tf.float32, tf.float32])
        wide = tf.numpy_function(lambda a: a / 2, [x], tf.float64)
        return half, shifted, wide, doubled(x), wrapped(wide), tf.cond(x[0, 0, 0] > 99, lambda: half, lambda: -half)

    assert "_function(" not in same(f, IMAGE)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: tf.numpy_function(np.sqrt, [x], tf.float32), "returns float64 where Tout says float32"),
        (lambda x: tf.py_function(lambda t: t, [x], tf.float32), "does not convert this float64"),
        (lambda x: tf.random.poisson([2], x), "random or keeps state"),
        (lambda x: tf.random.set_seed(0) or x, "no rule"),
        (lambda x: tf.io.gfile.exists("x") or x, "no rule"),
        (lambda x: tf.map_fn(lambda t: t, x), "cannot be given a function"),
        (lambda x: tf.io.parse_tensor(tf.io.serialize_tensor(x), tf.float64), "rank"),
        (lambda x: tf.identity(x).astype(int), "no attribute 'astype'"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(np2tf.ConversionError, match=message):
        generate(function, SIGNAL)


def test_assertions_and_stated_shapes_hold_at_run_time():
    def f(x):
        tf.debugging.assert_less(x, np.float64(3))
        x.set_shape([8])
        return x

    module, _ = generate(f, SIGNAL, unknown_sizes=True)
    traced = tf.function(module.f, input_signature=[tf.TensorSpec([None], tf.float64)], autograph=False)
    assert traced.get_concrete_function().structured_outputs.shape == [8]
    for bad in (SIGNAL * 2, SIGNAL[1:]):
        with pytest.raises(tf.errors.InvalidArgumentError):
            traced(bad)


def test_a_captured_variable_is_read_live():
    strength = tf.Variable(1.0, dtype=tf.float64)

    def f(x):
        return x * strength.numpy() + np.float64(strength)

    rows = np.ones((4, 2))
    datasets = [np2tf.pipeline(f, rows, 2), tf.data.Dataset.from_tensor_slices(rows).map(np2tf.auto(f))]
    for value in (1.0, 5.0):
        strength.assign(value)
        assert all((batch == 2 * value).all() for dataset in datasets for batch in dataset.as_numpy_iterator())
    with pytest.raises(np2tf.ConversionError, match="outlives the call"):
        generate(lambda x: x * strength.assign_add(1), SIGNAL)


def test_draws_replay_into_the_original():
    def f(x):
        x = tf.image.random_flip_left_right(tf.image.random_crop(x, [4, 4, 3]))
        y = tf.image.random_contrast(tf.image.random_brightness(tf.cast(x, tf.float32), 0.2), 0.5, 1.5)
        noise = tf.random.normal(tf.shape(y), 1, 2) + tf.random.truncated_normal([3]) + tf.random.gamma([], 2.0)
        k = tf.random.uniform([], 1, 4, tf.int32)
        return y + noise, tf.random.shuffle(x), k, tf.random.categorical(y[0], 2), tf.image.random_hue(y, 0.1)

    report = np2tf.check(f, tf.data.Dataset.from_tensors(IMAGE), count=5)
    assert report, report


def test_draws_have_tensorflows_distributions():
    def f(x):
        draws = [tf.random.uniform([], 2, 5), tf.random.normal([], 1, 3), tf.random.truncated_normal([], 1, 2)]
        draws += [tf.random.gamma([], 2.0, 4.0), tf.random.categorical([[0.0, 1.0, 2.0]], 1)[0, 0]]
        return tf.stack([tf.cast(each, tf.float32) for each in [*draws, tf.random.uniform([], 0, 4, tf.int64)]]), x

    drawn = generate(f, np.float32(0))[0].f_batch(np.zeros(20_000, np.float32), seed=1)[0].numpy()
    np.testing.assert_allclose(drawn.mean(0), [3.5, 1, 1, 0.5, 1.575, 1.5], atol=0.06)
    np.testing.assert_allclose(drawn.std(0), [0.866, 3, 1.759, 0.354, 0.651, 1.118], rtol=0.03)
