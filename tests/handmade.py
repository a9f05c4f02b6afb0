"""Programs built by hand, for testing the IR and its emission without the front end."""

import inspect

import numpy as np
import tensorflow as tf

from np2tf.emit import load, render
from np2tf.ir.builder import Builder
from np2tf.ir.core import KEY, Value
from np2tf.ir.program import Input, Output, Program
from np2tf.ir.verify import verify
from np2tf.signature import Spec


def build(body, *specs, name="f"):
    """`body` takes a value for each (dtype, shape), and the key if it has a parameter `key`. Sizes may be symbols."""
    parameters = [p for p in inspect.signature(body).parameters.values() if p.name != "key" and p.default is p.empty]
    builder, symbols = Builder(), {}
    with builder.building():
        values = []
        for parameter, (dtype, shape) in zip(parameters, specs, strict=True):
            value = builder.scope.param(np.dtype(dtype), [symbols.get(s) if isinstance(s, str) else s for s in shape])
            symbols.update(zip(shape, value.shape))
            value.name = parameter.name
            values.append(value)
        key = builder.scope.param(KEY, [])
        result = body(*values, **({"key": key} if "key" in inspect.signature(body).parameters else {}))
    region = builder.scope.region
    region.results = [result] if isinstance(result, Value) else list(result)
    verify(region)
    arguments = {p.name: Input(k, Spec(values[k].dtype, tuple(specs[k][1]))) for k, p in enumerate(parameters)}
    outputs = Output(0) if isinstance(result, Value) else tuple(map(Output, range(len(result))))
    return Program(name, "", inspect.Signature(parameters), arguments, region, outputs)


def compiled(program):
    return getattr(load(render([program], formatted=False)), program.name)


def in_graph(function, *arguments, **keywords):
    """Call it under tf.function, with no size known to TensorFlow."""
    specs = [tf.TensorSpec([None] * np.ndim(x), tf.as_dtype(np.asarray(x).dtype)) for x in arguments]
    return tf.function(lambda *xs: function(*xs, **keywords), input_signature=specs, autograph=False)(*arguments)


def in_map(function, *arguments):
    return tf.data.Dataset.from_tensors(arguments).map(function).get_single_element()


def assert_same(found, expected, rtol=0):
    if isinstance(expected, (tuple, list)):
        for a, b in zip(found, expected, strict=True):
            assert_same(a, b, rtol)
    elif rtol and np.asarray(expected).dtype.kind in "fc":
        np.testing.assert_allclose(np.asarray(found), np.asarray(expected), rtol, rtol, strict=True)
    else:
        np.testing.assert_array_equal(np.asarray(found), np.asarray(expected), strict=True)
