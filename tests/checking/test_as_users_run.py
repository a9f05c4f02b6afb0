"""`check` runs what users run: pipelines, XLA, real sizes and every source. Each fault here shows on only one."""

import functools

import cv2
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from helpers import at_any_size

import np2tf
from np2tf import emit
from np2tf.checking import code, pipelines, progress
from np2tf.checking.comparison import Leeway
from np2tf.checking.examples import given
from np2tf.checking.report import Verdict
from np2tf.checking.session import Effort, run_check
from np2tf.compiler import render_module


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(pipelines, "_BATCH_SIZES", (8,))


def gain(x):
    if np.random.rand() < 0.001:
        return -x
    return x * np.float32(np.random.rand())


@functools.cache
def generated(function, kind):
    return render_module([code.compiled_for(given(function, kind, 1)[0], "f")[0]])


def checked(function, kind, source):
    subject, leaves = given(function, kind, 1)
    return run_check(subject, leaves, code.of_file("f", source, lambda: emit.load(source)), Leeway(), Effort(11))


@pytest.mark.parametrize(
    "change",
    [
        "good(source, size, **more).map(lambda x: x if size is None else x + 1)",
        "good(source, size, drop_remainder=size is not None, **more)",
        "good(source, size, **{**more, 'shuffle': size is None})",
        "good(source, size, **more).take(1).repeat(11 if size is None else 2)",
    ],
)
def test_a_fault_in_the_pipeline_alone(change):
    wrapper = f"\ngood = f_pipeline\ndef f_pipeline(source, size, **more):\n    return {change}\n"
    report = checked(gain, "float32[4]", generated(gain, "float32[4]") + wrapper)
    assert report.verdict is Verdict.DIFFERENT and "through `f_pipeline`" in report.reason, report


def test_a_rare_branch_is_run_under_xla():
    with at_any_size():
        source = generated(gain, "float32[5]")
    report = checked(gain, "float32[5]", source)
    assert report and not report.unreached and "in the pipeline's stages with XLA" in report.ways
    start = source.index("jit_compile=True")
    end = source.index("0.001", start)
    report = checked(gain, "float32[5]", f"{source[:end]}0.0005{source[end + 5 :]}")
    assert report.verdict is Verdict.DIFFERENT and "with XLA" in report.reason, report


def doubled(x):
    return x * 2


def test_unknown_sizes_are_checked_at_a_large_fixed_one():
    wrapper = "\ngood = f\ndef f(x):\n    return good(x) + float((x.shape[0] or 0) > 50_000)\n"
    source = generated(doubled, "float32[N]").replace("def f_pipeline", "def unused")
    report = checked(doubled, "float32[N]", source + wrapper)
    assert report.verdict is Verdict.DIFFERENT and report.reason.startswith("at x=float32["), report


def test_a_size_grows_only_while_the_original_can_afford_it():
    report = np2tf.check(lambda x: np.abs(x[:, None] - x).min(1), "float64[N]", count=3, jit=False)
    assert 1000 < int(report.fixed_sizes[-1].partition("[")[2].partition("]")[0]) < 3000


def test_a_nan_is_never_rounding():
    def nothing(x):
        return np.sqrt(x.sum() - x.sum()) + x

    port = "import tensorflow as tf\ndef f(x):\n    return tf.sqrt(tf.reduce_sum(x) * 0 - 1e-9) + x\n"
    report = checked(nothing, "float32[64]:1..2", port)
    assert report.verdict is Verdict.DIFFERENT and "is nan" in report.reason


def standardise(x):
    return (x - x.mean((0, 1))) / (x.std((0, 1)) + 1e-3)


def moving_average(x):
    sums = np.cumsum(x)
    return (sums[400:] - sums[:-400]) / 400


@pytest.mark.parametrize(
    ("function", "kind"), [(standardise, "float32[224,224,3]:0..1"), (moving_average, "float32[16000]")]
)
def test_long_float32_sums_are_no_false_alarm(function, kind):
    assert np2tf.check(function, kind, count=11)


def wrapper(path):
    return tf.numpy_function(lambda raw: cv2.imread(raw.decode()), [path], tf.uint8)


def eager_body(path):
    return cv2.imread(path.numpy().decode())


@pytest.mark.parametrize("function", [wrapper, eager_body])
def test_the_original_is_called_as_tensorflow_would(function, tmp_path):
    cv2.imwrite(str(path := tmp_path / "a.png"), np.zeros((4, 4, 3), np.uint8))
    assert np2tf.check(function, [path])


class Rows:
    def __init__(self):
        self.rows = np.arange(300.0).reshape(100, 3)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return self.rows[index] * np.random.rand(), index


@pytest.mark.parametrize(
    "arguments",
    [
        (lambda row: row["u"] + row["v"], pd.DataFrame({"u": [1.0, 2.0], "v": [3.0, 4.0]})),
        (lambda x: x[: np.random.randint(1, 3)], [np.ones(2), np.arange(3.0)]),
        (lambda x, index: x + index, Rows()),
        (Rows(),),
    ],
)
def test_every_source_goes_through_pipeline(arguments):
    assert "through `np2tf.pipeline`" in np2tf.check(*arguments, count=4).ways


def test_a_long_check_prints_lines_off_a_terminal(monkeypatch, capsys):
    with progress.shown("[b]f", 9) as advance:
        advance(2, "examples")
        assert not capsys.readouterr().err
        monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
        advance(3, "draws")
    assert capsys.readouterr().err.strip() == "checking [b]f: 5 examples so far, now draws"
