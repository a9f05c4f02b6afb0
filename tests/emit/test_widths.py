"""A generated function takes another dtype only where it then does what the original does."""

import numpy as np
import pytest
from handmade import assert_same

from np2tf.compiler import compile_function, render_module
from np2tf.emit import load
from np2tf.signature import Spec

LABEL = Spec(np.dtype("int64"), (), any_width=True)
TABLE = np.arange(10, dtype="float32")


def looks_up(label):
    return TABLE[label], label, label > 3


def wraps(label):
    return TABLE[(label + 127) % 10]


def promotes(label):
    return TABLE * label


def reads_the_dtype(label):
    return label / np.iinfo(label.dtype).max


def widens(label):
    return label.astype(np.int64)


def scales(x):
    return np.maximum(x * 0.1, 1 / 3)


def narrows(x):
    return x.astype(np.float32) * 3


def generated(function, spec):
    return getattr(load(render_module([compile_function(function, (spec,), {})], formatted=False)), function.__name__)


def accepted(function, spec, examples):
    """The dtypes that the generated function takes. For those, it must equal the original."""
    converted, names = generated(function, spec), []
    for example in examples:
        try:
            found = converted(example)
        except TypeError as error:
            assert "np2tf convert" in str(error)
        else:
            assert_same(found, function(example))
            names.append(example.dtype.name)
    return names


INTEGERS = ["int64", "int32", "int16", "int8", "uint32", "uint16", "uint8"]


@pytest.mark.parametrize(
    "function, dtypes",
    [
        (looks_up, INTEGERS),
        (wraps, ["int64"]),
        (promotes, ["int64", "int32", "uint32"]),
        (reads_the_dtype, ["int64"]),
        (widens, ["int64"]),
    ],
)
def test_integer_widths(function, dtypes):
    assert accepted(function, LABEL, [np.dtype(name).type(7) for name in INTEGERS]) == dtypes


@pytest.mark.parametrize("function, dtypes", [(scales, ["float32", "float64"]), (narrows, ["float32"])])
def test_float_widths(function, dtypes):
    examples = [TABLE.astype(name) for name in ("float16", "float32", "float64")]
    assert accepted(function, Spec(TABLE.dtype, (10,)), examples) == dtypes
