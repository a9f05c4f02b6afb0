"""Past a limit comes a refusal. Below it, the work grows in step with the source."""

import textwrap

import numpy as np
import oracle
import pytest
import tensorflow as tf
from programs import defined

from np2tf.compiler import render_module
from np2tf.emit import load
from np2tf.errors import Code, ConversionError
from np2tf.frontend import iterables
from np2tf.staging import limits

ENDLESS = {
    "counter": "i = 0\nwhile i >= 0:\n    i += 1",
    "run-time loop": "while True:\n    x = x + 1",
    "appends": "items = []\nwhile True:\n    items.append(1)",
    "generator": "sum(i for i in itertools.count())",
    "recursion": "def g(k): return g(k + 1)\ng(0)",
    "run-time recursion": "def g(e): return e if e < 0 else g(e - 1)\ng(x[0])",
    "exponential recursion": "g = lambda k: k and g(k - 1) + g(k - 1)\ng(40)",
    "doubling list": "items = [1]\nfor _ in range(60):\n    items = items + items",
    "doubling text": "text = 'a'\nfor _ in range(60):\n    text += text",
    "squaring": "k = 3\nfor _ in range(60):\n    k *= k",
    "power": "10**10**10",
    "builtin power": "pow(10, 10**10)",
    "factorial": "math.factorial(10**9)",
    "long list": "[0] * 10**10",
    "long tuple": "tuple(range(10**10))",
    "combinations": "list(itertools.permutations(range(30)))",
}


def function_of(body):
    return defined(f"def f(x):\n{textwrap.indent(body, '    ')}\n    return x\n")


@pytest.mark.parametrize("body", ENDLESS.values(), ids=ENDLESS)
def test_endless_work_is_refused(body, monkeypatch):
    monkeypatch.setattr(limits, "MOST_STEPS", 8_000)  # the real ones take seconds each
    monkeypatch.setattr(iterables, "_STATIC_STEPS", 1_000)
    with pytest.raises(ConversionError) as caught:
        oracle.compiled_for_inputs(function_of(body))
    assert caught.value.code is Code.LIMIT and caught.value.span.line > 3, caught.value


@pytest.mark.parametrize(
    "table", ["np.arange(10**9)", "np.eye(50_000)", "np.arange(50_000)[:, None] * np.arange(50_000)", "np.ones(10**9)"]
)
def test_huge_tables_are_left_to_run_time(table):
    compiled = oracle.compiled_for_inputs(function_of(f"x = x + np.max({table})"))
    assert any(node.primitive.name == "reduce" for node in compiled.sample.body.nodes)


def test_embedded_constants_are_limited():
    function = function_of("x = x + TABLE[x.argmax()]")
    function.__globals__["TABLE"] = np.zeros(limits.MOST_EMBEDDED + 1, "uint8")
    with pytest.raises(ConversionError, match="256 MiB of constants") as caught:
        oracle.compiled_for_inputs(function)
    assert caught.value.span.line == 4


def test_a_long_loop_on_constants_is_finished_at_run_time(monkeypatch):
    monkeypatch.setattr(iterables, "_STATIC_STEPS", 100)
    function = function_of("x = x + np.array([i * i % 7 for i in range(3000)])[-6:]")
    oracle.compare(function, oracle.compiled_for_inputs(function))


@pytest.mark.parametrize("update", ["k + k", "k * 3", "k - -k", "k << 1"])
def test_a_python_integer_fails_rather_than_wrap(update):
    function = defined(f"def f(n):\n    k = 1\n    for _ in range(n):\n        k = {update}\n    return k\n")
    generated = load(render_module([oracle.compiled_for_inputs(function)], formatted=False, general=False)).f
    assert generated(np.int64(30)) == function(30)
    with pytest.raises(Exception, match="more than 64 bits"):
        generated(np.int64(70))


def test_code_grows_linearly_with_a_chain_of_early_returns():
    def source(count):
        link = "if np.random.rand() < 0.1:\n    return x + {0}\nx = x * 0.5 + {0}\n"
        compiled = oracle.compiled_for_inputs(function_of("".join(map(link.format, range(count)))))
        return render_module([compiled], formatted=False, general=False)

    short, long = source(10), source(30)
    assert len(long.splitlines()) < 3.2 * len(short.splitlines())
    module, rows, seeds = load(long), oracle.INPUTS["x"], np.arange(oracle.ROWS)
    single = tf.function(module.f, autograph=False)
    wanted = [single(tf.constant(row), seed=tf.constant(seed)) for row, seed in zip(rows, seeds)]
    np.testing.assert_allclose(tf.function(module.f_batch, autograph=False)(rows, seed=seeds), wanted, 1e-6)
