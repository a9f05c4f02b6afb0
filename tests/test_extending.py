"""Calls that np2tf does not know: a user's rule, and the fallback."""

import itertools
import os
import subprocess
import sys
import time
import warnings

import keras
import numpy as np
import pytest
import scipy.signal
import scipy.stats
import tensorflow as tf
from helpers import assert_same, generate

import np2tf
from np2tf.signature import Options

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it asks the network for its latest version
import albumentations  # noqa: E402

FALLBACK = Options(fallback=True)
SIGNAL = np.linspace(1, 2, 9)
IMAGES = np.random.default_rng(0).integers(0, 256, (16, 12, 12, 3), np.uint8)


def opaque(x, gain=2):
    return eval("x * gain")


def test_a_rule_in_numpy_or_tensorflow():
    with pytest.raises(np2tf.ConversionError, match=r"@np2tf.rule.*fallback=True"):
        generate(lambda x: opaque(x), SIGNAL)
    np2tf.rule(opaque)(lambda x, gain=2: np.multiply(x, gain))
    converted = np2tf.auto(lambda x: opaque(x, gain=3))
    assert_same(converted(tf.constant(SIGNAL)), SIGNAL * 3)
    np2tf.rule(opaque)(lambda x, gain=2: tf.negative(x).numpy())
    assert_same(converted(tf.constant(SIGNAL)), -SIGNAL)
    with pytest.raises(np2tf.ConversionError, match="not a str"):
        np2tf.rule("opaque")


SCRIPT = """
import albumentations as A, numpy as np, scipy.stats, tensorflow as tf
import np2tf, unknown

flip = A.Compose([A.HorizontalFlip(p=1)])
level = tf.Variable(2.0)

@np2tf.rule(scipy.stats.pmean)
def pmean(a, p):
    return np.mean(a**p) ** (1 / p)

def augment(image):
    trimmed = scipy.stats.trim_mean(image.ravel(), 0.1)
    return flip(image=image)["image"], trimmed, scipy.stats.pmean(image[0, 0] + 1.0, 2), unknown.halved(image)

def scaled(image):
    return image * level.numpy()
"""
PACKAGE = {
    "unknown.py": "def halved(x):\n    return eval('x // 2')\n",
    "unknown_rules.py": "import np2tf, unknown\n@np2tf.rule(unknown.halved)\ndef halved(x):\n    return x // 2\n",
    "unknown-1.dist-info/METADATA": "Name: unknown\nVersion: 1\n",
    "unknown-1.dist-info/entry_points.txt": "[np2tf.rules]\nunknown = unknown_rules\n",
}
DRIVER = """
import numpy as np
from np2tf.cli import main
try:
    main(["convert", "train.py", "--input", "image=uint8[H,W,3]", "--fallback"])
except SystemExit as stop:
    assert stop.code == 0
import train, train_tf
image = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
for ours, theirs in zip(train_tf.augment(image), train.augment(image), strict=True):
    np.testing.assert_allclose(ours, theirs)
train.level.assign(3.0)
np.testing.assert_allclose(train_tf.scaled(image), image * 3.0)
"""


def test_convert_with_rules_from_the_file_and_a_package(tmp_path):
    files = {f"site/{name}": text for name, text in PACKAGE.items()} | {"work/train.py": SCRIPT}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", DRIVER], cwd=tmp_path / "work", env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "cannot reach this tf.Variable" in done.stderr
    assert done.stderr.count("runs in Python") == 2
    source = (tmp_path / "work/train_tf.py").read_text()
    assert "def pmean" not in source and "import np2tf" not in source and "np2tf.staging" not in source


def test_albumentations_into_keras_fit():
    transform = albumentations.Compose([albumentations.RandomCrop(8, 8), albumentations.RandomBrightnessContrast(p=1)])

    def augment(image, label):
        return np2tf.python(transform)(image=eval("image"))["image"].astype(np.float32) / 255, np.eye(
            2, dtype=np.float32
        )[label]

    same_images = np.repeat(IMAGES[:1], 16, 0)
    with pytest.warns(Warning, match=r"GIL.*tf.data service") as caught:
        dataset = np2tf.pipeline(augment, (same_images, np.arange(16) % 2), 8, fallback=True)
    assert [each.filename for each in caught if "GIL" in str(each.message)] == [__file__]
    assert dataset.element_spec[0].shape[1:] == (8, 8, 3)
    assert len({image.tobytes() for images, _ in dataset.repeat(2).as_numpy_iterator() for image in images}) > 28
    model = keras.Sequential([keras.Input((8, 8, 3)), keras.layers.Flatten(), keras.layers.Dense(2)])
    model.compile("sgd", "mse")
    assert np.isfinite(model.fit(dataset, epochs=2, verbose=0).history["loss"]).all()


def test_state_is_neither_frozen_nor_shared():
    counter = itertools.count()

    def f(x):
        return x, np.array([counter.__next__() for _ in range(40)]), counter.__next__(), time.time()

    module, _ = generate(f, SIGNAL, options=FALLBACK)
    _, counts, last, now = tf.function(module.f_batch, autograph=False)(np.stack([SIGNAL] * 3))
    assert sorted([*counts.numpy().flat, *last.numpy()]) == list(range(123))
    assert len(set(now.numpy())) == 3


def test_a_call_runs_only_in_the_rows_that_reach_it():
    counter = itertools.count(1)
    module, _ = generate(lambda x: counter.__next__() if x > 0 else 0, np.float64(1), options=FALLBACK)
    assert module.f_batch(np.array([1.0, -1, 2, -3])).numpy().tolist() == [1, 0, 2, 0]


def test_sizes_follow_the_inputs_and_objects_are_made_in_python():
    def f(x):
        smooth = scipy.stats.gaussian_kde(x).evaluate(x)
        return smooth + x, scipy.stats.describe(x).minmax, scipy.signal.argrelmax(np.sin(9 * x))[0]

    module, _ = generate(f, SIGNAL, unknown_sizes=True, options=FALLBACK)
    assert_same(module.f(SIGNAL), f(SIGNAL))


def test_an_object_lives_in_one_region():
    def f(x):
        density = scipy.stats.gaussian_kde(x)
        return density(x), density(x + 1)

    assert_same(generate(f, SIGNAL, options=FALLBACK)[0].f(SIGNAL), f(SIGNAL))


def test_a_change_in_place_is_kept():
    def f(x):
        y = x[::-1].copy()
        scipy.linalg.blas.dscal(2.0, y)
        return x, y

    assert_same(generate(f, SIGNAL, options=FALLBACK)[0].f(SIGNAL), f(SIGNAL))


def test_stated_types_are_checked_at_run_time(tmp_path):
    numbers_in = np2tf.python(np.loadtxt)

    def f(path):
        return numbers_in(path.decode()) * 2

    with pytest.raises(np2tf.ConversionError, match="cannot be tried on made-up data"):
        np2tf.auto(f, fallback=True)(tf.constant("x"))
    np.savetxt(tmp_path / "good.txt", SIGNAL)
    np.savetxt(tmp_path / "bad.txt", np.eye(2))
    converted = np2tf.auto(f, fallback=True, returns={"numbers_in": "float64[N]"})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert_same(converted(tf.constant(str(tmp_path / "good.txt"))), SIGNAL * 2)
        with pytest.raises((ValueError, tf.errors.OpError), match=r"line \d+\) gave float64\[2, 2\]"):
            converted(tf.constant(str(tmp_path / "bad.txt")))
