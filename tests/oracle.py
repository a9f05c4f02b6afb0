"""Runs a function under NumPy and as generated code: per sample, and in batches of every row, one row and none."""

import copy
import warnings

import numpy as np
import pytest
import tensorflow as tf
from helpers import assert_same, is_data

from np2tf import emit, trees
from np2tf.compiler import compile_function, render_module
from np2tf.signature import Options, Spec

ROWS = 4  # as many as `m` has, which would hide a mix-up of axes
_rng = np.random.default_rng(0)
INPUTS = {  # a parameter's name picks its values
    "x": (_rng.permutation(24).reshape(ROWS, 6) - 10.5).astype("float32"),
    "y": _rng.integers(-20, 20, (ROWS, 6)) / 4,
    "u": _rng.integers(0, 256, (ROWS, 6), "uint8"),
    "m": _rng.integers(-9, 10, (ROWS, 4, 3), "int32"),
    "v": _rng.integers(-40, 40, (ROWS, 20)).astype("float32") / 8,
    "s": _rng.integers(-20, 20, (ROWS, 7)) / 2,  # its length is not known when compiling
    "n": np.array([3, 0, 5, 1]),
    "z": np.float32(
        [[1, np.nan, -2, 0, 3, 4], [np.inf, 1, 0, -1, 2, 2], [1, 2, 3, 4, 5, 6], [0, 1, -np.inf, np.inf, 2, 0]]
    ),
    "c": np.array([True, False, False, True]),
}


def parameters(function):
    return function.__code__.co_varnames[: function.__code__.co_argcount]


def compiled_for_inputs(function, options=None):
    specs = [Spec(INPUTS[p].dtype, (None,) if p == "s" else INPUTS[p].shape[1:]) for p in parameters(function)]
    return compile_function(function, tuple(specs), {}, options or Options(), "f")


def samples(function):
    return [tuple(INPUTS[name][row] for name in parameters(function)) for row in range(ROWS)]


def outcome(function, sample):
    """NumPy's result, or the exception that it raises."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return function(*copy.deepcopy(sample))
        except Exception as error:
            return error


def _traced(function, names, batch=()):
    shapes = [(*batch, *((None,) if name == "s" else INPUTS[name].shape[1:])) for name in names]
    specs = [tf.TensorSpec(shape, INPUTS[name].dtype) for name, shape in zip(names, shapes)]
    return tf.function(lambda *tensors: function(*tensors), autograph=False).get_concrete_function(*specs)


def compare_in_one_form(function, compiled, program):
    """Cheaper than `compare`: one graph, run on each sample, or on the largest batch that shares its shapes."""
    names, widens = parameters(function), _widens(compiled)
    batched = program.batched
    traced = _traced(getattr(emit.load(emit.render([program], formatted=False)), program.name), names, [None] * batched)
    expected, groups = [outcome(function, sample) for sample in samples(function)], {}
    for row, want in enumerate(expected):
        if not isinstance(want, Exception):
            groups.setdefault(tuple(map(np.shape, want)) if batched else row, []).append(row)
    for rows in [max(groups.values(), key=len)] if batched else groups.values():
        got = traced(*(tf.constant(INPUTS[name][rows if batched else rows[0]]) for name in names))
        for position, row in enumerate(rows):
            assert_same(own := _row(got, position) if batched else got, _widened(expected[row], own, widens))


def _widens(compiled):
    return any("and is returned as" in note.message for note in compiled.notes)


def _widened(want, got, widens):
    """The documented difference: a result whose dtype depends on a branch comes back in the widest of them."""
    if not widens or len(trees.leaves(want)) != len(dtypes := [np.asarray(leaf).dtype for leaf in trees.leaves(got)]):
        return want
    pairs = zip(trees.leaves(want), dtypes)
    return tuple(leaf.astype(np.result_type(leaf, dtype)) if is_data(leaf) else leaf for leaf, dtype in pairs)


def _row(tree, row):
    return trees.map_leaves(lambda leaf: None if leaf is None else np.asarray(leaf)[row], tree)


def compare(function, compiled, must_fail=True, tolerance=0.0):
    """With `must_fail`, the generated code has to fail on each sample for which the original raises."""
    names, widens = parameters(function), _widens(compiled)
    module = emit.load(render_module([compiled], formatted=False, general=False))
    expected = [outcome(function, sample) for sample in samples(function)]
    single, batch = _traced(module.f, names), _traced(module.f_batch, names, [None])
    shapes = {}
    for row, (sample, want) in enumerate(zip(samples(function), expected)):
        if not isinstance(want, Exception):
            got = single(*map(tf.constant, sample))
            assert_same(got, _widened(want, got, widens), tolerance)
            shapes.setdefault(tuple(tuple(np.shape(leaf)) for leaf in trees.leaves(got)), []).append(row)
        elif must_fail:
            with pytest.raises(tf.errors.InvalidArgumentError):
                single(*map(tf.constant, sample))
    for rows in (*shapes.values(), *(group[-1:] for group in list(shapes.values())[:1]), []):
        got = batch(*(tf.constant(INPUTS[name][rows]) for name in names))
        assert all(leaf is None or leaf.shape[0] == len(rows) for leaf in trees.leaves(got))
        for position, row in enumerate(rows):
            assert_same(own := _row(got, position), _widened(expected[row], own, widens), tolerance)
    return expected
