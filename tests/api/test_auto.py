import collections
import concurrent.futures
import copy
import dataclasses
import functools
import importlib.util
import inspect
import pickle
import subprocess
import sys
import traceback
import warnings

import numpy as np
import pytest
import tensorflow as tf

import np2tf
from np2tf import emit
from np2tf.api import cache

X = np.arange(6.0).reshape(3, 2)
GAIN = 2.0
TABLE = np.array([1.0, 2.0])
STEPS = {"all": [1.0, 2.0]}
Pair = collections.namedtuple("Pair", "low high")


@np2tf.auto
def doubled(x, factor=2):
    """Twice as large."""
    return x * factor


@np2tf.auto
def noisy(x):
    return x + np.random.rand()


@dataclasses.dataclass
class Summary:
    mean: float
    ends: Pair


class Shift:
    def __init__(self, amount):
        self.amount = amount

    def __call__(self, x):
        return x + self.step()

    def step(self):
        return self.amount

    @np2tf.auto
    def method(self, x):
        return x + self.amount

    @staticmethod
    @np2tf.auto
    def static(x):
        return x + 1


def mapped(function, rows=X):
    return np.array(list(tf.data.Dataset.from_tensor_slices(rows).map(function).as_numpy_iterator()))


@pytest.fixture
def compilations(monkeypatch):
    calls, real = [], cache.compile_function
    monkeypatch.setattr(cache, "compile_function", lambda *args: calls.append(args) or real(*args))
    return calls


def test_arrays_run_the_original_and_tensors_the_graph():
    assert type(doubled(X)) is np.ndarray
    np.testing.assert_array_equal(mapped(doubled), X * 2)
    np.testing.assert_array_equal(doubled.batched(tf.constant(X), factor=3), X * 3)
    np.testing.assert_array_equal(mapped(doubled.batched, X[None])[0], X * 2)
    np.testing.assert_array_equal(tf.function(doubled)(tf.constant(X)), X * 2)


def test_it_looks_like_the_original():
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice as large.")
    assert inspect.signature(doubled) == inspect.signature(doubled.original)
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    assert pickle.loads(pickle.dumps(Shift(3).method))(1) == 4
    assert copy.deepcopy(np2tf.auto(Shift(3)))(1) == 4


@pytest.mark.parametrize(
    "function",
    [
        np2tf.auto(lambda x: x + 1),
        np2tf.auto(functools.partial(lambda x, amount: x + amount, amount=1)),
        np2tf.auto(Shift(1)),
        np2tf.auto(Shift(1).__call__),
        np2tf.auto(np2tf.auto(Shift(1))),
        np2tf.auto(jit=False)(Shift(1)),
        Shift(1).method,
        Shift(1).static,
    ],
)
def test_every_kind_of_callable(function):
    np.testing.assert_array_equal(mapped(function), X + 1)
    np.testing.assert_array_equal(function.batched(tf.constant(X)), X + 1)
    np.testing.assert_array_equal(function(X), X + 1)


def test_options_are_checked_and_kept():
    assert np2tf.auto(np2tf.auto(jit=False)(np.sum), float32=True).options == np2tf.signature.Options(True, False)
    with pytest.raises(TypeError, match="`jit` must be True or False"):
        np2tf.auto(np.sum, jit="no")
    with pytest.raises(TypeError, match="not int"):
        np2tf.auto(3)


def test_a_seed_repeats_the_draws_in_either_form():
    rows = noisy.batched(tf.zeros(3, tf.float64), seed=[4, 5, 6])
    assert rows.numpy().tolist() == [noisy(tf.zeros([], tf.float64), seed=seed).numpy() for seed in (4, 5, 6)]
    assert len(set(rows.numpy())) == 3
    with pytest.raises(TypeError, match="for calls on tensors"):
        noisy(X, seed=1)


def test_a_function_keeps_its_own_seed_parameter():
    function = np2tf.auto(lambda x, seed: x + seed + np.random.rand())
    first, second = (function(tf.constant(X), seed=seed, seed_2=1) for seed in (0, 10))
    np.testing.assert_allclose(second - first, 10)


def test_results_have_the_users_types():
    function = np2tf.auto(lambda x: Summary(x.mean(), Pair(x.min(), x.max())))
    result = function(tf.constant(X))
    assert (type(result), type(result.ends), result.ends.high) == (Summary, Pair, 5)
    for dataset in (tf.data.Dataset.from_tensors(X).map(function), np2tf.pipeline(function, X[None])):
        result = next(iter(dataset))
        assert isinstance(result, Summary) and (type(result.ends), result.mean) == (Pair, 2.5)


def test_one_compilation_for_each_signature_and_constant(compilations, monkeypatch):
    monkeypatch.setattr(cache, "CAPACITY", 3)
    function = np2tf.auto(lambda x, k: x * k + np.random.rand() * TABLE * 0)
    for k in (1, 1, 1.0, 2, 1):
        np.testing.assert_array_equal(function(tf.constant(X), k), X * k)
        np.random.rand()
    assert len(compilations) == 3
    for k in (3, 1, 1.0):
        function(tf.constant(X), k)
    assert len(compilations) == 5


def test_a_change_to_anything_captured_is_seen(monkeypatch):
    shift, listed, given = Shift(1), [1.0], np.ones(2)
    monkeypatch.setitem(globals(), "TABLE", TABLE.copy())
    monkeypatch.setitem(globals(), "STEPS", copy.deepcopy(STEPS))

    def original(x, extra, argument):
        return shift(x * GAIN + TABLE + sum(STEPS["all"])) + extra[0] + argument + getattr(shift, "bias", 0)

    function = np2tf.auto(functools.partial(original, extra=listed))
    changes = [
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "GAIN", 5.0),
        lambda: TABLE.fill(7),
        lambda: STEPS["all"].append(4.0),
        lambda: setattr(shift, "amount", 9),
        lambda: setattr(shift, "bias", 3),
        lambda: monkeypatch.setattr(Shift, "step", lambda self: -self.amount),
        lambda: listed.insert(0, 8.0),
        lambda: given.fill(2),
    ]
    for change in changes:
        change()
        np.testing.assert_array_equal(function(tf.constant(X), argument=given), function(X, argument=given))


def test_each_instance_has_its_own_method():
    assert [int(Shift(amount).method(tf.constant(1))) for amount in (1, 2, 3)] == [2, 3, 4]


def test_a_reloaded_helper_is_seen(tmp_path):
    path = tmp_path / "edited.py"
    spec = importlib.util.spec_from_file_location("edited", path)
    module = importlib.util.module_from_spec(spec)
    function = np2tf.auto(lambda x: module.helper(x))
    for amount in (1, 200):
        path.write_text(f"def helper(x):\n    return x + {amount}\n")
        spec.loader.exec_module(module)
        assert function(tf.constant(1)) == 1 + amount


def test_many_threads_at_once():
    function = np2tf.auto(lambda x, k: np.cumsum(x) * k if x.sum() > 0 else x.ravel())
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda k: function(tf.constant(X), k % 4), range(16)))
    np.testing.assert_array_equal(results, [np.cumsum(X) * (k % 4) for k in range(16)])


@pytest.mark.parametrize("form", [lambda f: f, lambda f: f.batched, lambda f: lambda x: f(x)])
def test_a_refusal_passes_through_map_without_the_compilers_frames(form):
    @np2tf.auto
    def stateful(x):
        STEPS["all"].append(x)
        return x

    with pytest.raises(np2tf.ConversionError, match=r"STEPS\[") as caught:
        mapped(form(stateful))
    shown = "".join(traceback.format_exception(caught.value))
    assert "frontend" not in shown and "staging" not in shown


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (tf.TensorSpec(None), "rank of argument 1 is unknown"),
        (tf.RaggedTensorSpec([2, None]), "is a RaggedTensor"),
        (tf.SparseTensorSpec([2, 2]), "is a SparseTensor"),
        (tf.TensorSpec([2], tf.bfloat16), "bfloat16"),
    ],
)
def test_tensors_that_numpy_has_no_form_for(spec, message):
    with pytest.raises(np2tf.ConversionError, match=message):
        tf.function(doubled).get_concrete_function(spec)


def test_batched_needs_a_batch():
    with pytest.raises(np2tf.ConversionError, match="no batch axis"):
        doubled.batched(tf.constant(1.0))
    with pytest.raises(np2tf.ConversionError, match="no tensor"):
        doubled.batched(X)


def test_results_that_may_vary_get_one_note_and_a_check():
    function = np2tf.auto(lambda x: x[x > 0])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        np.testing.assert_array_equal(function.batched(tf.constant([[1, 0], [0, 2]])), [[1], [2]])
        with pytest.raises(tf.errors.InvalidArgumentError, match="padded=True"):
            function.batched(tf.constant([[1, 1], [0, 2]]))
    assert [(w.filename, "padded=True" in str(w.message)) for w in caught if "np2tf" in str(w.message)] == [
        (__file__, True)
    ]


def test_a_leftover_numpy_function_gets_a_warning():
    function = np2tf.auto(lambda x: x + 1)
    with pytest.warns(UserWarning, match="running in Python"):
        np.testing.assert_array_equal(mapped(lambda x: tf.numpy_function(function, [x], tf.float64)), X + 1)


@pytest.mark.parametrize("spec", ["float64[N,2]", tf.TensorSpec([3, 2], tf.float64), X])
def test_source_is_a_module_that_runs(spec):
    np.testing.assert_array_equal(emit.load(doubled.source(spec, factor=5)).doubled(X), X * 5)


def test_tensorflow_is_not_imported_for_arrays():
    script = "import sys, np2tf; assert np2tf.auto(abs)(-1) == 1; assert not {'tensorflow', 'libcst'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script], check=True)
