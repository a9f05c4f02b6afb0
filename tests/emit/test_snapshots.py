"""Generated code as a reader sees it. Set NP2TF_UPDATE_SNAPSHOTS=1 to rewrite the files, and then read them."""

import ast
import os
from pathlib import Path

import numpy as np
import pytest
from handmade import assert_same

from np2tf.compiler import compile_function, render_module
from np2tf.emit import load
from np2tf.emit.source import HELPERS_HEADING
from np2tf.signature import Spec

SNAPSHOTS = Path(__file__).with_name("snapshots")


def rescale(x):
    """Bring a row of pixels into [0, 1]."""
    # Some cameras send values that are already scaled.
    if x.max() > 1.0:
        x = x / 255.0
    return x


def stretch(plane):
    """Spread the values over the whole range."""
    low = plane.min()
    span = plane.max() - low
    return ((plane - low) / span * 255).astype(np.uint8)


def corners(image, offset):
    top = offset % 4
    # The two windows may overlap.
    first = stretch(image[top : top + 4, 1:5, 0])
    second = stretch(image[2:6, top : top + 4, 1])
    return first, second


def settle(signal):
    rounds = 0
    while np.abs(signal).max() > 1:
        signal = signal * 0.5  # never clip
        rounds += 1
    return {"signal": signal, "rounds": np.int64(rounds)}


RANDOM = np.random.default_rng(0)
BATCHES = {
    rescale: [np.array([[0.5, 0.25, 1], [0, 51, 255]], "float32")],
    corners: [RANDOM.integers(0, 256, (2, 8, 8, 2), "uint8"), np.array([1, 6])],
    settle: [np.array([[0.5, -9, 1], [0, 0.25, 1]])],
}


def users_functions(source):
    own = source.partition(HELPERS_HEADING)[0]
    functions = (node for node in ast.parse(own).body if isinstance(node, ast.FunctionDef))
    return "\n\n\n".join(ast.get_source_segment(source, f) for f in functions if "pipeline" not in f.name) + "\n"


def flat(result):
    return list(result.values()) if isinstance(result, dict) else list(result) if type(result) is tuple else [result]


@pytest.mark.parametrize("function", BATCHES, ids=lambda function: function.__name__)
def test_snapshot(function):
    name, batch = function.__name__, BATCHES[function]
    specs = tuple(Spec(column.dtype, column.shape[1:]) for column in batch)
    source = render_module([compile_function(function, specs, {})], "example.py")
    module = load(source)
    expected = [flat(function(*row)) for row in zip(*batch)]
    assert_same([flat(getattr(module, name)(*row)) for row in zip(*batch)], expected, 1e-7)
    assert_same(flat(getattr(module, f"{name}_batch")(*batch)), [np.stack(x) for x in zip(*expected)], 1e-7)
    snapshot = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("NP2TF_UPDATE_SNAPSHOTS"):
        snapshot.write_text(users_functions(source))
    assert users_functions(source) == snapshot.read_text()
