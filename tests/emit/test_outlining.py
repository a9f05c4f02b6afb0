"""The shape of generated code: the user's functions and comments, one call for each library call, and no copies."""

import ast
import random
import re

import numpy as np
import pytest
import tensorflow as tf

from np2tf.checking.replay import replay
from np2tf.compiler import compile_function, render_module
from np2tf.emit import load
from np2tf.emit.source import HELPERS_HEADING
from np2tf.signature import Spec

X = np.random.default_rng(0).normal(size=12)


def converted(function, *sample):
    """The code of the user's functions and that of the rest, by name, once the results are known to agree."""
    replay(function, [sample], runs=3, with_xla=False)
    specs = tuple(Spec(array.dtype, array.shape) for array in sample)
    source = render_module([compile_function(function, specs, {})], general=False)
    parts = source.split(HELPERS_HEADING)
    nodes = [[node for node in ast.parse(part).body if isinstance(node, ast.FunctionDef)] for part in parts]
    own, others = ({node.name: ast.get_source_segment(part, node) for node in each} for part, each in zip(parts, nodes))
    return own, others, load(source)


def jitter(x, strength):
    """Scale, and then shift."""
    gain = 1 + strength * random.random()
    return x * gain + random.random()


def test_calls_of_a_helper_share_one_function_and_still_draw_apart():
    def thrice(x):
        # Gently at first.
        first = jitter(x, 0.1)
        second = jitter(x, 0.2)
        return first, second, jitter(x, 0.7)

    own, _, _ = converted(thrice, X)
    assert [name for name in own if "xla" not in name] == ["thrice", "_jitter", "thrice_batch", "_jitter_batch"]
    assert own["thrice"].count("_jitter(") == 3 and "# Gently at first.\n    first = _jitter(" in own["thrice"]
    assert "Scale, and then shift." in own["_jitter"] and "gain = " in own["_jitter"]


def test_a_library_call_is_one_call_under_its_comment_with_its_settings():
    def spread(x):
        # Robust to outliers.
        upper = np.percentile(x, 80)
        return upper * 2

    own, others, _ = converted(spread, X)
    assert "# Robust to outliers.\n    upper = _numpy_percentile(x)  # q=80\n" in own["spread"]
    assert "Robust" not in others["_numpy_percentile"] and "_numpy_percentile_batch" in others


def test_a_shared_check_names_the_line_of_each_call():
    def rounded(x):
        first = round(float(x[0]))
        second = round(float(x[1]))
        return first + 0.5, second + 0.5

    _, others, module = converted(rounded, X)
    assert [name for name in others if name.startswith("_round") and "batch" not in name] == ["_round"]
    for position in range(2):
        line = rounded.__code__.co_firstlineno + 1 + position
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"line {line}\\)"):
            module.rounded(np.where(np.arange(12) == position, np.nan, X))


def test_the_users_logic_stays_theirs_when_a_library_runs_it():
    def score(row):
        return np.tanh(row * 7.25).sum() - row[0]

    def scores(x):
        total = sum(np.sin(x * 3.75 + k) * 1.5 - x for k in range(3))
        return np.apply_along_axis(score, 1, x.reshape(3, 4)), total

    own, others, _ = converted(scores, X)
    for constant in ("7.25", "3.75"):
        assert constant in "".join(own.values()) and constant not in "".join(others.values())


def test_brackets_follow_pythons_precedence():
    def nested(x, n):
        powers = (-2.0) ** n, -(x**3), (x**3) ** n, 2.0 ** (-x)
        return *powers, x - (x - 1), x / (x * 3), (n & 6) == (n | 1) - 1, -(n // 2), (-n) // 2, (x + 1)[1:], n % (n + 4)

    converted(nested, X, np.array(3))


def test_names_are_not_numbered():
    def mixed(x):
        x = np.roll(x, random.randint(0, 3))
        for _ in range(2):
            if random.random() < 0.5:
                x = np.where(x > 0, x, x[::-1]) + np.where(x < 1, x * x, -x)
        return np.concatenate([x, x * 2, x + 1]), np.sort(x)

    own, _, _ = converted(mixed, X)
    assert not re.search(r"\b[a-z]\w*_\d+\b", "".join(own.values()))


def test_a_call_with_a_drawn_setting_is_still_one_call():
    def turn(x):
        return np.rot90(x, random.randint(0, 3)) + 1

    own, _, _ = converted(turn, X[:9].reshape(3, 3))
    assert "_numpy_rot90(x, " in own["turn"] and not any("switch_case" in code for code in own.values())


def test_a_library_keeps_its_own_work_and_tables_in_a_vectorised_loop():
    cv2, fft = pytest.importorskip("cv2"), pytest.importorskip("scipy.fft")

    def views(image):
        crops = [cv2.resize(image[k : k + 8], (40, 4), interpolation=cv2.INTER_LINEAR) for k in range(6)]
        return fft.dct(np.stack(crops) / 255.0)

    own, _, _ = converted(views, np.arange(256, dtype="uint8").reshape(16, 16))
    assert "_cv2_resize(" in own["views"] and "right_shift" not in own["views"] and "_TABLE" not in own["views"]
