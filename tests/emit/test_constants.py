"""Constants come back bit for bit, and large ones stay small."""

import numpy as np
import pytest
import tensorflow as tf
from handmade import build, compiled

from np2tf.compiler import compile_function, render_module
from np2tf.emit import load, render
from np2tf.ir import ops
from np2tf.signature import Spec

NOISE = np.random.default_rng(0).normal(size=(20, 30))
ODD = [0.0, -0.0, 0.1, np.inf, -np.inf, np.nan, 16777217.0, 1 / 3]
FORMULAS = [
    np.arange(224) + 0.5,
    np.arange(256, dtype="float32") / np.float32(255),
    np.linspace(-1, 2.5, 300),
    np.arange(98)[:, None] * 160 + np.arange(400),
    np.arange(255, -1, -1).astype("uint8"),
    np.tri(40, 50, dtype=bool),
    np.eye(200),
    (0.5 - 0.5 * np.cos(np.arange(400) * (2 * np.pi / 400))).astype("float32"),
]
CONSTANTS = [
    *FORMULAS,
    *(np.array(x, dtype) for dtype in ("float32", "float64", "complex64") for x in (*ODD, ODD, ODD[:2], [-0.0] * 9)),
    *(np.array(np.finfo(dtype).max) for dtype in ("float16", "float32", "float64")),
    *(np.array([np.iinfo(t).min, np.iinfo(t).max], t) for t in ("int8", "uint32", "int64", "uint64")),
    *(NOISE.astype(dtype) for dtype in ("float16", "float32", "complex128", "int8", "bool")),
    *(np.array(x, object) for x in (b"it's\0\n\xff", [b"a", b"bc"] * 5, [b""] * 3)),
    np.array(2**64 - 1, "uint64"),
    np.array(complex(1, -np.inf)),
    np.array(True),
    NOISE.T,
    NOISE[:3, :3],
    np.zeros((0, 3), "uint8"),
    np.ones((7, 2), bool),
    np.arange(50, -10, -3).reshape(4, 5),
    np.arange(9, dtype="float32"),
    np.tile(NOISE[0], (5, 1)),
    *(np.array([f"{k} it's.png".encode() + end for k in range(500)], object).reshape(-1, 2) for end in (b"", b"\0")),
    np.array([b"a b" * 50] * 2 + [b""] * 3, object),
    np.random.default_rng(0).normal(size=70_000),
    np.where(np.arange(60) == 0, -0.0, np.arange(60) / 7),
]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function])
def test_constants_are_exact(wrap):
    found = wrap(compiled(build(lambda: [ops.as_value(array) for array in CONSTANTS])))()
    for tensor, array in zip(found, CONSTANTS, strict=True):
        assert (tensor.dtype, tensor.shape) == (tf.as_dtype(array.dtype), array.shape)
        result = np.asarray(tensor.numpy(), array.dtype)
        assert result.tolist() == array.tolist() if array.dtype == object else result.tobytes() == array.tobytes()


def test_regular_constants_are_short():
    arrays = [np.zeros((500, 500)), np.arange(10**5), np.tile([1.5, 2, 3], (200, 200, 1)), *FORMULAS]
    source = render([build(lambda: [ops.as_value(array) for array in arrays])], formatted=False)
    assert len(source) < 3000 and "zlib" not in source


def test_tables_that_the_function_computes_are_computed_again():
    def shade(gain):
        axis = np.linspace(-1, 1, 40, dtype=np.float32)
        y, x = np.meshgrid(axis, axis[:30], sparse=True)
        seconds = np.arange(3000) / 16000
        stepped = np.floor(100 * np.sin(np.arange(2000.0)))  # a last bit could change it by 1, so it is stored
        tables = x**2 + y**2, -6.9 * seconds, np.indices((9, 8, 7)) / 3, np.exp(-seconds).reshape(50, 60).T, stepped
        return [gain * table for table in tables]

    source = render_module([compile_function(shade, (Spec(np.dtype(float), ()),), {})], general=False)
    assert source.count("zlib.decompress") == 1
    for found, expected in zip(load(source).shade(np.float64(3)), shade(np.float64(3)), strict=True):
        assert np.array_equal(found, expected)
