import pytest

from np2tf.errors import ConversionError
from np2tf.project.entry_points import Outline
from np2tf.project.source import read_source

LIBRARY = """import numpy as np
import tensorflow as tf
import np2tf
from functools import partial
def helper(x): return np.flip(x)
def flip(x, p=0.5): return helper(x)
def noise(x): return x + np.random.rand()
def _private(x): return x
class CutOut:
    def __call__(self, x): return np.copy(x)
"""


@pytest.fixture
def outline(write):
    return lambda text: Outline(read_source(write("m.py", text)), "m_tf", {})


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("", ["flip", "noise"]),
        ("if __name__ == '__main__':\n    flip(np.ones(3))", ["flip", "noise"]),
        ("def main():\n    noise(1)\nflip(2)", ["flip", "noise"]),
        ("TABLE = noise(3)", ["flip"]),
        ("cut = CutOut()", ["flip", "noise", "cut"]),
        ("ds.map(noise, tf.data.AUTOTUNE)", ["noise"]),
        ("ds.map(map_func=partial(flip, p=1))", ["flip"]),
        ("ds.map(lambda x, y: (noise(flip(x)), y))", ["flip", "noise"]),
        ("ds.map(lambda x: tf.numpy_function(func=noise, inp=[x], Tout=tf.float32))", ["noise"]),
        ("ds.map(lambda x: tf.py_function(lambda t: flip(t, 1), [x], tf.float32))", ["flip"]),
        ("def make(ds):\n    step = partial(flip, p=1)\n    return ds.map(step)", ["flip"]),
        ("def make(ds):\n    def step(x):\n        return noise(x)\n    return ds.map(step)", ["noise"]),
        ("ds.map(CutOut()).map(tf.image.flip_left_right)", ["cut_out"]),
        ("ds.map(noise)\npool.map(flip, range(3))\ndf['a'].map(helper)", ["noise"]),
        ("@np2tf.auto(jit=False)\ndef blur(x): return x", ["blur"]),
        ("fast = np2tf.auto(noise)", ["fast"]),
        ("ds = np2tf.pipeline(noise, data)", ["noise"]),
        ("import m_tf\nds.map(m_tf.noise_batch)", ["noise"]),
        (
            "def outer(x):\n    def inner(t):\n        t = t.numpy()\n        return flip(t)\n"
            "    return tf.py_function(inner, [x], tf.float32)\nds.map(outer)",
            ["outer"],
        ),
    ],
)
def test_discovery(outline, script, names):
    found = outline(LIBRARY + script)
    assert [entry.name for entry in found.discover()] == names
    assert not found.notes


def test_what_cannot_be_reached_gets_a_note(outline):
    script = (
        "ds.map(load).map(noise)\ndef make(ds):\n    def step(x):\n        return np.flip(x)\n    return ds.map(step)"
    )
    found = outline(LIBRARY + script)
    assert [entry.name for entry in found.discover()] == ["noise"]
    assert [note.message.split(";")[0] for note in found.notes] == [
        "`load` is used on a dataset, but this file does not define it",
        "`step` exists only inside a function",
    ]


def test_no_entry_point(outline):
    with pytest.raises(ConversionError, match="did you mean `noise`"):
        outline(LIBRARY).named("nosie")
    with pytest.raises(ConversionError, match="m.py is empty"):
        outline("# nothing yet\n").discover()
    with pytest.raises(ConversionError, match=r"m.py:'Crop\(...\)'"):
        outline("class Crop:\n    def __call__(self, x): return x").discover()
