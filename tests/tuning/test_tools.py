import platform
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from scipy import signal

import np2tf
from np2tf.cli import main


def smooth(x):
    rate = 0.5 * 0.5
    squares = np.array([value * value for value in x])
    level = x[0]
    for value in squares:
        level = np.tanh(level + rate * value)
    if np.random.rand() < 0.5:
        x = -x
    return x * np.linspace(0, 1, 400) + level


def scaled(x):
    return x / 255


def stamped(x):
    x = x * 2
    time.sleep(0.002)
    return x


def line_with(text, code):
    return next(line for line in text.splitlines() if code in line)


def test_explain_says_what_became_of_each_line():
    text = np2tf.explain(smooth, "float32[400]")
    assert "constant" in line_with(text, "rate = ")
    assert "vectorised" in line_with(text, "squares = ")
    assert "still a loop" in line_with(text, "for value in squares") and "`level`" in text
    assert "selected" in line_with(text, "if np.random")
    assert "fused by XLA" in text
    assert "pipeline: per batch" in text


def test_explain_gives_the_reason_for_each_loop_in_the_users_words():
    def loops(x):
        filtered = signal.sosfilt(signal.butter(2, 0.1, output="sos"), x)
        count = 0
        while filtered[count] < 1:
            count += 1
        for value in x:
            if value > count:
                break
        return value, np.unique(x).sum()

    text = np2tf.explain(loops, "float32[400]")
    assert "`filtered[count] < 1` depends on" in line_with(text, "while")
    assert "the `break` on line" in line_with(text, "for value")
    assert "still a loop" not in line_with(text, "sosfilt") and "selected" not in line_with(text, "np.unique")


def test_explain_points_at_float64():
    assert "float64 here" in np2tf.explain(scaled, "uint8[32,32]")
    assert "float64 here" not in np2tf.explain(scaled, "float32[32,32]")


def test_explain_names_the_blockers_of_a_refused_function():
    text = np2tf.explain(stamped, "float32[4]")
    assert "time.sleep(0.002)" in line_with(text, "of the time")
    assert "the best gain to hope for" in text


@pytest.mark.filterwarnings("ignore:.*fork")
def test_bench_has_a_row_for_each_form(tmp_path):
    (file := tmp_path / "user.py").write_text("import numpy as np\ndef f(x, y):\n    return x + np.random.rand(), y\n")
    result = CliRunner().invoke(main, ["bench", str(file), "-i", "x=float32[4]", "--seconds=0.03", "--batch-size=4"])
    assert result.exit_code == 0, result.output
    for form in ("numpy_function", "worker processes", "map(f) ", "map(f.batched)", "pipeline"):
        assert line_with(result.stdout, form).endswith("x")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_bench_takes_results_that_vary_in_shape():
    rates = np2tf.bench(lambda x: x[x > 0.5], "float32[6]", batch_size=4, seconds=0.03).rates
    assert list(rates) == ["numpy_function", "worker processes", "ideal workers", "map(f)", "pipeline"]


def test_keep_memory_says_whether_it_could():
    shown = subprocess.check_output([sys.executable, "-c", "import np2tf; print(np2tf.keep_memory())"], text=True)
    assert shown.strip() == str(platform.libc_ver()[0] == "glibc")


def smoothed(image):
    image = cv2.medianBlur(image, 5)
    return image[::-1]


def test_explain_says_where_a_library_may_be_faster():
    lines = np2tf.explain(smoothed, "uint8[64,64,3]").splitlines()
    assert ["medianBlur" in line for line in lines if "the library's own code may do faster" in line] == [True]
