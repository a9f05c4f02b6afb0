"""Compiles a function and compares it with NumPy."""

import copy

import numpy as np
import tensorflow as tf

from np2tf import emit, trees
from np2tf.compiler import compile_function, render_module
from np2tf.ir import cost
from np2tf.signature import Options, Spec

TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "complex64": 1e-4}


at_any_size = cost.at_any_size


def is_data(leaf):
    return isinstance(leaf, (np.ndarray, np.generic))


def spec_of(array, unknown_sizes=False):
    return Spec(array.dtype, (None,) * array.ndim if unknown_sizes else array.shape)


def generate(function, *examples, unknown_sizes=False, options=None):
    """The generated module, whose functions are `f` and `f_batch`, and its source."""
    specs = trees.map_leaves(lambda leaf: spec_of(leaf, unknown_sizes) if is_data(leaf) else leaf, examples)
    compiled = compile_function(function, specs, {}, options or Options(), "f")
    source = render_module([compiled], formatted=False, general=False)
    return emit.load(source), source


def assert_same(actual, expected, tolerance=0.0):
    got, want = trees.leaves(actual), trees.leaves(expected)
    if (
        isinstance(expected, list) and trees.children(actual) is None
    ):  # a list of run-time length comes back as one array
        want = [np.array(expected)]
    assert len(got) == len(want), f"{len(got)} results, NumPy gives {len(want)}"
    for ours, theirs in zip(got, want):
        if theirs is None:
            assert ours is None
            continue
        ours, exact = np.asarray(ours), np.asarray(theirs)
        assert ours.shape == exact.shape, f"shape {ours.shape}, NumPy gives {exact.shape}"
        assert not is_data(theirs) or ours.dtype == exact.dtype, f"{ours.dtype}, NumPy gives {exact.dtype}"
        if exact.dtype.kind in "fc":
            scale = np.abs(exact[np.isfinite(exact)]).max(initial=1e-30)
            bound = max(tolerance, TOLERANCES.get(exact.dtype.name, 1e-9)) * float(scale)
            np.testing.assert_allclose(ours, exact, rtol=0, atol=bound)
        else:
            np.testing.assert_array_equal(ours, exact)


def in_graph(function, arguments):
    """Call it as Dataset.map would: traced, with tensors for the arrays."""

    def call(*tensors):
        given = iter(tensors)
        return function(*trees.map_leaves(lambda leaf: next(given) if is_data(leaf) else leaf, arguments))

    return tf.function(call, autograph=False)(*filter(is_data, trees.leaves(arguments)))


def arrays(images):
    return tuple(np.array(image) for image in images)


def stacked(samples):
    columns = iter(zip(*(filter(is_data, trees.leaves(sample)) for sample in samples)))
    return trees.map_leaves(lambda leaf: np.stack(next(columns)) if is_data(leaf) else leaf, samples[0])


def agrees_on(function, samples, unknown_sizes=False, tolerance=0.0, batch=True):
    """Each sample is a tuple of arguments. Gives the generated source."""
    with np.errstate(all="ignore"):
        expected = [function(*copy.deepcopy(sample)) for sample in samples]
    module, source = generate(function, *samples[0], unknown_sizes=unknown_sizes)
    for sample, want in zip(samples, expected):
        assert_same(module.f(*sample), want, tolerance)
    assert_same(in_graph(module.f, samples[0]), expected[0], tolerance)
    if batch and len({tuple(map(np.shape, trees.leaves(want))) for want in expected}) == 1:
        rows = in_graph(module.f_batch, stacked(samples))
        for row, want in enumerate(expected):
            assert_same(trees.map_leaves(lambda leaf, k=row: None if leaf is None else leaf[k], rows), want, tolerance)
    return source


def agrees(function, *arguments, **options):
    """On these arguments, and on them with each array's elements in reverse order."""
    flipped = trees.map_leaves(lambda leaf: np.flip(leaf).copy() if isinstance(leaf, np.ndarray) else leaf, arguments)
    return agrees_on(function, [arguments, flipped], **options)
