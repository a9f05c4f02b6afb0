"""Runs a function in the form that a pipeline gives a large sample, beside the original."""

import numpy as np
import tensorflow as tf
from helpers import spec_of

from np2tf.compiler import compile_function
from np2tf.emit import load, render
from np2tf.ir.cost import at_any_size, elements
from np2tf.signature import Spec

RNG = np.random.default_rng(0)


def photo(height, width, channels=3):
    return RNG.integers(0, 256, (height, width, channels), np.uint8).squeeze()


def fused(function, specs):
    """The function that `pipeline` would run on each sample, and its IR."""
    with at_any_size(per_sample=True):
        program = compile_function(function, specs, {}).unbatched
    assert any(node.attrs.get("jit") for node in program.body.walk())
    return tf.function(getattr(load(render([program], formatted=False)), program.name), autograph=False), program


def agrees(function, samples, levels=0, unknown=False):
    """The arguments after the image stand for draws."""
    specs = [spec_of(np.asarray(x)) for x in samples[0]]
    if unknown:
        specs[0] = Spec(specs[0].dtype, (None, None, *specs[0].shape[2:]))
    run, program = fused(function, tuple(specs))
    run = run.get_concrete_function(*(tf.TensorSpec(spec.shape, spec.dtype) for spec in specs))
    for sample in samples:
        found, wanted = run(*map(tf.constant, sample)), function(*sample)
        for got, want in zip(tf.nest.flatten(found), tf.nest.flatten(wanted), strict=True):
            assert (got.shape, got.dtype) == (want.shape, want.dtype)
            np.testing.assert_allclose(got.numpy().astype(float), want, atol=levels + 1e-4, rtol=1e-5)
    return program


def largest(program):
    return max(elements(value) for node in program.body.walk() for value in node.outputs if value.dtype != np.uint8)
