"""`np2tf.check`, on the forms of examples that it takes and on code that hides its draws."""

import gc
import multiprocessing
import random

import cv2
import numpy as np
import pytest
import scipy.stats
import tensorflow as tf
from helpers import at_any_size
from hypothesis.extra.numpy import arrays

import np2tf
from np2tf.checking import ports, recording, tape
from np2tf.checking.code import in_memory
from np2tf.checking.examples import given
from np2tf.checking.judging import leeway_for
from np2tf.checking.live_functions import LiveFunctions
from np2tf.checking.replay import Replayer
from np2tf.checking.subject import Case
from np2tf.runtime import arrays as runtime_arrays

ROWS = np.arange(12, dtype=np.int16).reshape(4, 3)


def shifted(x):
    return x + 1


@pytest.mark.parametrize(
    "examples",
    [lambda: ROWS, lambda: [ROWS[0], ROWS[1, :2]], lambda: tf.data.Dataset.range(3), lambda: arrays("int8", 3)],
)
def test_forms_of_examples(examples):
    assert np2tf.check(shifted, examples(), count=5).examples >= 2


def test_structured_examples():
    assert np2tf.check(lambda sample, k: sample["x"] * k, ({"x": ROWS}, ROWS[:, 0])).examples == 4


@pytest.mark.parametrize("examples", [[], 3, "uint9[3]", [ROWS, ROWS[0]], [{"a": 1}, {"b": 1}], [object()]])
def test_bad_examples(examples):
    with pytest.raises(np2tf.ConversionError):
        np2tf.check(shifted, examples)


class Base:
    rng = np.random.default_rng()

    @property
    def gain(self):
        return self.rng.uniform(1, 2)


class Hidden(Base):
    def __init__(self):
        self.draw, self.steps = random.random, [lambda x: x + np.random.rand(), lambda x: x * np.random.rand()]

    def __call__(self, x):
        for step in self.steps:
            x = step(x)
        return x * super().gain + self.draw() + sum(map(np.random.normal, (1, 2)))


def test_draws_are_found_by_every_route_and_nothing_is_left_changed():
    np.random.seed(1)
    code, state = Hidden.__call__.__code__, np.random.get_state()[1].copy()
    assert np2tf.check(Hidden(), "float64[3]", count=10).method == "value for value on the same draws"
    assert Hidden.__call__.__code__ is code and (np.random.get_state()[1] == state).all()


def test_rounding_at_a_cast_is_no_false_alarm():
    assert np2tf.check(lambda x: np.exp(np.log(x + np.float32(1))).astype(np.int32), "uint8[64]", count=10)


def test_rounding_is_no_false_alarm_where_the_result_goes_to_an_argument():
    def there_and_back(x):
        y = x + np.float32(1)
        np.log(y, out=y)
        np.exp(y, y)
        return y.astype(np.int32)

    def dimmed(image):
        cv2.cvtColor(cv2.cvtColor(image // 2, cv2.COLOR_BGR2HSV), cv2.COLOR_HSV2BGR, dst=image)
        return image

    assert np2tf.check(there_and_back, "uint8[64]", count=10)
    assert np2tf.check(dimmed, "uint8[150, 150, 3]", count=3)


def test_a_wide_transform_may_magnify_the_last_bit_of_narrow_data_and_no_more():
    def spectrum(x):
        return np.log(np.abs(np.fft.rfft((x - 0.97 * np.roll(x, 1, 1)).astype(float))))

    x = np.random.default_rng(0).standard_normal((200, 400), np.float32)
    subject, _ = given(spectrum, [x], 1, 0)
    code, compiled = in_memory(subject)
    replayer = Replayer(subject, code, leeway_for(compiled, subject.options))
    trial = replayer.recorded(Case((x,), 1))
    rounded_once = (x - np.float32(0.97).item() * np.roll(x, 1, 1).astype(float)).astype(np.float32)
    for error, is_rounding in ((0, True), (1e-5, False)):
        got = np.log(np.abs(np.fft.rfft(rounded_once.astype(float) + error * x)))
        assert replayer.again(trial, trial.side, got).works == is_rounding


def test_a_count_may_be_tipped_by_the_last_bits_of_its_rate_and_by_no_more():
    def photons(x):
        return np.random.poisson(x * 1e6), np.random.poisson(np.exp(x[:1] * 0) - 0.999)  # a nudge moves this one far

    x = np.random.default_rng(0).random(1000, np.float32)
    subject, _ = given(photons, [x], 1, 0)
    code, compiled = in_memory(subject)
    replayer = Replayer(subject, code, leeway_for(compiled, subject.options))
    trial = replayer.recorded(Case((x,), 1))
    for error, is_rounding in ((2e-7, True), (1e-4, False)):  # as if another form of the code had such rates
        counts = tuple(map(np.asarray, getattr(code.load(), code.name)(x * (1 + error), seed=1)))
        assert (counts[0] != trial.got[0]).any()
        assert replayer.again(trial, trial.side, counts).works == is_rounding


def test_a_retry_loop_that_cannot_end_is_left_out(monkeypatch):
    for module in (recording, tape):
        monkeypatch.setattr(module, "MOST_DRAWS", 100)

    def nonzero_item(x):
        while True:
            item = x[np.random.randint(len(x))]
            if item:
                return item

    report = np2tf.check(nonzero_item, np.array([[0, 1, 2], [0, 0, 0]]), count=4)
    assert report.raised and "not finished" in report.first_error


def test_a_fallback_that_draws_is_compared_by_distribution():
    noisy = np2tf.auto(lambda x: x + scipy.stats.uniform_direction.rvs(2), fallback=True)
    assert np2tf.check(noisy, np.zeros((1, 2))).method.startswith("a fallback, by distribution")


@np2tf.python
def _seldom_negated(x):
    return -x if np.random.rand() < 0.01 else x


def test_a_function_kept_in_python_that_draws_is_no_false_alarm(monkeypatch):
    monkeypatch.setattr(ports, "CALLS", 64)
    assert "by distribution" in np2tf.check(lambda x: _seldom_negated(x) * np.random.rand(), np.ones((1, 2))).method


def test_a_failure_is_raised():
    with pytest.raises(AssertionError, match="could not check") as caught:
        np2tf.check(lambda k: np.eye(2)[k], "int:5..9", count=5)
    assert caught.value.report.raised >= 5


def test_code_that_is_wrong_only_under_xla_is_caught(monkeypatch):
    def peak(x):
        return (x * np.random.rand()).max()

    rows = np.tile(np.float32([[1, np.nan, 3], [4, 5, 6]]), 10)  # a shorter reduction would be unrolled
    with at_any_size():
        assert np2tf.check(peak, rows, count=4)
        monkeypatch.setattr(runtime_arrays, "_keeping_nan", _skipping_nan)
        with pytest.raises(AssertionError, match="with XLA"):
            np2tf.check(peak, rows, count=4)


def _skipping_nan(reduce, x, axis=None):
    return reduce(x, axis)


def test_float32_is_allowed_its_rounding_and_no_more():
    narrowed = np2tf.auto(lambda image: np.sqrt(image / 255 + np.random.rand()), float32=True)
    assert 1e-9 < np2tf.check(narrowed, "uint8[9]", count=5).largest_error < 1e-5


def jittered(x):
    with multiprocessing.Pool(2) as pool:
        parts = pool.map(_jitter, [x[:2], x[2:]])
    return np.concatenate(parts) * tf.random.uniform([], 1, 2).numpy()


def _jitter(part):
    return part + np.random.randn(2)


def test_draws_of_tensorflow_and_in_a_pool_are_replayed():
    assert np2tf.check(jittered, "float64[4]", count=5).method == "value for value on the same draws"


def test_paths_as_examples(tmp_path):
    paths = [tmp_path / f"{k}.npy" for k in range(3)]
    for k, path in enumerate(paths):
        np.save(path, ROWS[: k + 1])
    loader = np2tf.auto(lambda path: np.load(path).sum(0), returns={"np.load": "int16[N,3]"})
    assert np2tf.check(loader, paths).examples == 3


def test_functions_are_found_after_each_freeze():
    LiveFunctions()
    hidden = [lambda: None]
    gc.freeze()
    assert {hidden[0], shifted} <= set(LiveFunctions().of(__file__))


def test_a_check_frees_its_iterators_and_their_threads():
    def iterators():
        gc.collect()
        return sum(type(each).__name__ == "OwnedIterator" for each in gc.get_objects())

    before = iterators()
    np2tf.check(shifted, ROWS, count=3)
    assert iterators() <= before
