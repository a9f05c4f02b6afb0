import codecs
import sys
from pathlib import Path

import numpy as np
import pytest

HEAD = '''"""Größen."""
from functools import partial
import numpy as np
import tensorflow as tf
IMPORT
def scale(x, by=2):
\treturn np.flip(x)  *  by   # odd spacing stays

def pair(x, y):
\treturn np.flip(x) * np.float64(2), y

def wrapper(x):
\treturn tf.numpy_function(scale, [x], tf.float32)

rows = tf.data.Dataset.from_tensor_slices(np.arange(6, dtype="float32").reshape(2, 3))
größe = 1; ds = '''


def script(site, imported=False):
    text = HEAD if "wrapper" in site else HEAD[: HEAD.index("def wrapper")] + HEAD[HEAD.index("rows =") :]
    text = text.replace("IMPORT", "import train_tf\n" if imported else "") + f"rows.map({site})  # mapped\n"
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("lambda x: tf.numpy_function(scale, [x], tf.float32)", "lambda x: train_tf.scale(x)"),
        ("lambda x: tf.numpy_function(scale, [x], [tf.float32])[0]", "lambda x: train_tf.scale(x)"),
        ("lambda x: tf.numpy_function(partial(scale, by=3), [x], [tf.float32])", "lambda x: [train_tf.scale(x, by=3)]"),
        ("lambda x: tf.numpy_function(lambda t: scale(t, 4), [x], tf.float32)", "lambda x: train_tf.scale(x, 4)"),
        (
            "lambda x: tf.py_function(pair, inp=[x, 1], Tout=[tf.float32, tf.int32])",
            "lambda x: tuple(map(tf.cast, train_tf.pair(x, 1), [tf.float32, tf.int32]))",
        ),
        ("wrapper", "train_tf.wrapper"),
    ],
)
def test_only_the_site_changes_and_it_gives_the_same_data(write, np2tf, run_file, monkeypatch, before, after):
    source = write("train.py", script(before))
    expected = list(run_file(source)["ds"].as_numpy_iterator())
    np2tf("convert", "train.py", "--rewrite")
    assert source.read_bytes() == script(after, imported=True)

    generated = Path("train_tf.py").read_bytes()
    np2tf("convert", "train.py", "--rewrite")
    assert (source.read_bytes(), Path("train_tf.py").read_bytes()) == (script(after, imported=True), generated)

    monkeypatch.syspath_prepend(Path.cwd())
    found = list(run_file(source)["ds"].as_numpy_iterator())
    del sys.modules["train_tf"]
    np.testing.assert_equal(found, expected)


def test_diff_writes_nothing(write, np2tf):
    source = write("train.py", data := script("lambda x: tf.numpy_function(scale, [x], tf.float32)"))
    printed = np2tf("convert", "train.py", "--diff").stdout
    assert [line for line in printed.splitlines()[2:] if line.startswith("+")] == [
        "+import train_tf",
        "+größe = 1; ds = rows.map(lambda x: train_tf.scale(x))  # mapped",
    ]
    assert list(Path().iterdir()) == [source] and source.read_bytes() == data


def test_a_lambda_that_does_work_is_left_with_a_warning(write, np2tf):
    source = write("train.py", data := script("lambda x: tf.py_function(lambda t: scale(t.numpy()), [x], tf.float32)"))
    assert "not rewritten" in np2tf("convert", "train.py", "--rewrite").stderr
    assert source.read_bytes() == data


def test_an_output_that_cannot_be_imported_is_refused(write, np2tf):
    source = write("my-train.py", data := script("wrapper"))
    assert "could not import" in np2tf("convert", "my-train.py", "--rewrite", status=1).stderr
    assert list(Path().iterdir()) == [source] and source.read_bytes() == data
