"""The first guess for each parameter, and the search among guesses."""

import pytest

from np2tf.errors import Code, ConversionError, NeedsType, Span
from np2tf.project.arguments import bind, site_constants
from np2tf.project.entry_points import Outline
from np2tf.project.loader import evaluate
from np2tf.project.request import Request
from np2tf.project.source import read_source
from np2tf.project.trials import MAX_FAILED_TRIALS, search
from np2tf.signature import Kind, Spec, Untyped

HEAD = "import numpy as np\nfrom functools import partial\nimport not_installed as tf\n"


@pytest.fixture
def first_guesses(write):
    def run(text):
        source = read_source(write("m.py", HEAD + text))
        entry = Outline(source, "m_tf", {}).named("f")
        texts = ["f", *site_constants(entry)]
        values = dict(zip(texts, evaluate(source, texts)))
        arguments = bind(values["f"], entry, Request(source.path), values)
        args, kwargs = arguments.call({name: each[0] for name, each in arguments.guesses.items()})
        return [*args, *kwargs.values()]

    return run


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("def f(x):\n    h, w, c = x.shape\n    return x / 255", "uint8[?,?,?]"),
        ("def f(x, k): return np.eye(3)[k] * x.mean(axis=1)", "float32[?,?] int"),
        ("def g(i, a): return a[i:, 0]\ndef f(x): return list(map(partial(g, a=x), range(3)))", "float32[?,?]"),
        ("def f(x): return x.astype(float)[0].transpose(1, 0)", "float32[?,?,?]"),
        ("def f(a, b): return np.einsum('ij,j->i', a, b)", "float32[?,?] float32[?]"),
        ("def f(a, b): return tf.io.read_file(a), tf.one_hot(b, 5)", "string int"),
        ("def f(image_path, img, mask, label): pass", "string uint8[?,?,?] uint8[?,?] int"),
        ("def f(img):\n    img /= 2", "float32[?,?,?]"),
        ("def f(x): return x[:, 0]\ntf.numpy_function(f, [a], tf.float64)", "float64[?,?]"),
        ("def f(x, n): return x\ntf.numpy_function(f, [a, 3], tf.float32)", "float32[?] int32"),
        ("def f(x: 'uint8[H,W]', n: int, p: str): pass", "uint8[H,W] int string"),
        ("def f(a: NDArray[np.int16], b: Float32[np.ndarray, 'h 3']): pass", "int16[?] float32[h,3]"),
        ("def f(x: np.ndarray[tuple[int, int], np.dtype[np.uint8]]): pass", "uint8[?,?]"),
        ("SIZE = 4\ndef f(x, size=2): pass\nds.map(partial(f, size=SIZE * 2))", "float32[?] 8"),
        ("def f(x, train=True): pass\nds.map(f)\nds.map(lambda x: f(x, False))", "float32[?] bool"),
    ],
)
def test_first_guess(first_guesses, text, types):
    assert " ".join(map(str, first_guesses(text))) == types


def test_members_are_found_through_a_compose(first_guesses):
    text = """
class Compose:
    def __init__(self, steps): self.steps = steps
    def __call__(self, sample):
        for step in self.steps:
            sample = step(sample)
        return sample
def flip(sample):
    for key in ("image", "mask"):
        sample[key] = sample[key][::-1]
    sample["flipped"] = True
    return sample
f = Compose([flip, lambda s: (s["flipped"], s["label"])])
"""
    (sample,) = first_guesses(text)
    assert {key: str(spec) for key, spec in sample.items()} == {
        "image": "uint8[?,?,?]",
        "mask": "uint8[?,?]",
        "label": "int",
    }


@pytest.mark.parametrize(
    ("body", "site", "kind"),
    [
        ("x * 2", "ds.map(f)", Kind.ARRAY),
        ("x * 2", "tf.numpy_function(f, [x], tf.float32)", Kind.ARRAY),
        ("x * 2", "tf.py_function(f, [x], tf.float32)", Kind.TENSOR),
        ("x.astype(int)", "tf.py_function(f, [x], tf.float32)", Kind.ARRAY),
        ("x.numpy().astype(int)", "", Kind.TENSOR),
        ("tf.numpy_function(np.flip, [x], tf.float32)", "ds.map(f)", Kind.TENSOR),
    ],
)
def test_kind(first_guesses, body, site, kind):
    (spec,) = first_guesses(f"def f(x): return {body}\n{site}")
    assert isinstance(spec, Spec) and spec.kind is kind


def picky(wanted, trials):
    """Stands for a compiler that needs these values, on one line each."""

    def attempt(chosen):
        trials.append(chosen)
        for line, (name, value) in enumerate(wanted.items(), 1):
            if name not in chosen:
                raise NeedsType(name)
            if chosen[name] != value:
                raise ConversionError(Code.ALWAYS_RAISES, name, span=Span("m.py", line))
        return "compiled"

    return attempt


def test_search_types_only_what_is_needed_and_keeps_progress():
    guesses = {name: [0, 1, 2, 3] for name in "abcd"} | {"unused": [Untyped("unused")]}
    wanted = {"a": 2, "b": 0, "c": 3, "d": 1}
    assert search(picky(wanted, []), guesses) == (wanted, "compiled")


def test_search_gives_up_with_the_furthest_refusal():
    trials = []
    chosen, error = search(picky({"a": 1, "b": -1}, trials), {"a": range(100), "b": range(100)})
    assert (chosen, error.message) == ({"a": 1, "b": 0}, "b")
    assert len(trials) <= MAX_FAILED_TRIALS + 2
