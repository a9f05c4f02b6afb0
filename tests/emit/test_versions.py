"""What generated code asks of the TensorFlow and NumPy that it runs on."""

import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from handmade import build

import np2tf
from np2tf.emit import load, render
from np2tf.runtime.private import _is_under_xla, _xla_op


@pytest.mark.parametrize(("library", "version"), [(tf, "2.17.1"), (tf, "2.9.0"), (np, "1.26.4")])
def test_an_old_library_fails_on_import(library, version, monkeypatch):
    source = render([build(lambda x: -x, ("float32", []))], formatted=False)
    monkeypatch.setattr(library, "__version__", version)
    with pytest.raises(ImportError, match=f"or later, but this is {version}"):
        load(source)
    monkeypatch.setattr(library, "__version__", "2.100.0rc1")
    assert load(source).f(2.0) == -2


@pytest.mark.parametrize("jit", [False, True])
def test_xla_is_told_from_a_plain_graph_inside_branches_too(jit):
    @tf.function(jit_compile=jit, autograph=False)
    def answers(flag):
        return _is_under_xla(), tf.cond(flag, _is_under_xla, _is_under_xla)

    assert [bool(answer) for answer in answers(tf.constant(True))] == [jit, jit]
    assert not _is_under_xla()


def test_xla_slices_from_a_start_that_it_is_given():
    x = np.arange(20).reshape(4, 5)

    @tf.function(jit_compile=True, autograph=False)
    def window(x, starts):
        return _xla_op("XlaDynamicSlice", x, starts, tf.constant([2, 3], tf.int64))

    for top, left in ((0, 2), (2, 1)):
        np.testing.assert_array_equal(window(x, np.array([top, left])), x[top : top + 2, left : left + 3])


def test_helpers_use_private_apis_in_one_place():
    files = Path(np2tf.__file__).with_name("runtime").glob("*.py")
    users = [
        file.name for file in files if re.search(r"__internal__|tensorflow\.python|create_op", file.read_text("utf-8"))
    ]
    assert users == ["private.py"]
