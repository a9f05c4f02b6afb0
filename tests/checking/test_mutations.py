"""Generated code and originals, each broken in one way. `check` must catch every one."""

import functools
import itertools
import linecache

import pytest

from np2tf import emit
from np2tf.checking.code import Code
from np2tf.checking.comparison import Leeway
from np2tf.checking.inputs import Leaf
from np2tf.checking.report import Verdict
from np2tf.checking.session import Effort, run_check
from np2tf.checking.subject import Subject
from np2tf.compiler import compile_function, render_module
from np2tf.project.inputs import parse_type
from np2tf.signature import Options

PROGRAMS = {
    "flip": (
        ("uint8[6,4]", "uint8[6,4]"),
        """
def f(image, mask):
    top = np.random.randint(0, 3)
    image, mask = image[top : top + 4], mask[top : top + 4]
    if np.random.rand() < 0.5:
        image, mask = image[:, ::-1], mask[:, ::-1]
    return image, mask > 127
""",
    ),
    "noise": (
        ("float32[3,4]",),
        """
def f(x):
    if np.random.rand() < 0.002:
        x = -x
    return x + np.random.normal(0, 0.1, x.shape).astype(np.float32)
""",
    ),
    "rare": (
        ("int64:0..999",),
        """
def f(label):
    assert label != 5, "no such label"
    if random.randint(1, 500) == 137 or 30 < random.uniform(0, 100) < 30.2:
        return label + 1
    return label * np.random.choice(3, p=[0.2, 0.3, 0.5])
""",
    ),
    "plain": (
        ("float32[N]", "int64:0..49"),
        """
def f(x, label):
    y = (x - x.mean()) / (x.std() + 0.01)
    return {"x": np.where(x > 0.25, y, 0), "label": label if label != 37 else label - 37}
""",
    ),
}

# The original is edited after its code was generated.
EDITS = [
    ("flip", "randint(0, 3)", "randint(0, 4)"),
    ("flip", "randint(0, 3)", "randint(1, 3)"),
    ("flip", "np.random.randint(0, 3)", "random.randint(0, 3)"),
    ("flip", "np.random.randint(0, 3)", "1"),
    ("flip", "< 0.5", "< 0.45"),
    ("flip", "< 0.5", "< 0.4999"),
    ("flip", "< 0.5", "> 0.5"),
    ("flip", "mask > 127", "mask >= 127"),
    ("flip", "mask[:, ::-1]", "mask"),
    ("flip", "mask[:, ::-1]", "mask[:, ::-1] if np.random.rand() < 0.5 else mask"),
    ("flip", "image[:, ::-1]", "image[::-1]"),
    ("flip", "mask[top : top + 4]", "mask[top : top + 3]"),
    ("flip", "return image,", "return image.astype(np.int32),"),
    ("flip", "return image,", "return np.minimum(image, 254),"),
    ("flip", "return image, mask > 127", "return image"),
    ("noise", "< 0.002", "< 0.001"),
    ("noise", "x = -x", "x = -2 * x"),
    ("noise", "0, 0.1,", "0, 0.101,"),
    ("noise", "0, 0.1,", "0.001, 0.1,"),
    ("noise", "0.1, x.shape", "0.1, (1, 4)"),
    ("noise", "normal(0, 0.1", "uniform(0, 0.1"),
    ("noise", ".astype(np.float32)", ""),
    ("noise", "np.random.normal", "np.random.RandomState(0).normal"),
    ("rare", "== 137", "== 138"),
    ("rare", "< 30.2", "< 30.3"),
    ("rare", "label + 1", "label + 2"),
    ("rare", "[0.2, 0.3, 0.5]", "[0.2, 0.301, 0.499]"),
    ("rare", "label != 5", "label != 5 and label != 700"),
    ("rare", "label != 5", "True"),
    ("plain", "x.std()", "x.std(ddof=1)"),
    ("plain", "+ 0.01", "+ 0.011"),
    ("plain", "x > 0.25", "x >= 0.25"),
    ("plain", "label != 37", "label != 38"),
    ("plain", '"label":', '"target":'),
    ("plain", "x.mean()", "np.median(x)"),
]

# The generated code is edited: in the function for a sample, in the one for a batch, or in a helper.
FAULTS = [
    ("flip", "f", "0, 3)", "0, 2)"),
    ("flip", "f_batch", "0, 3)", "0, 2)"),
    ("flip", "f_batch", "< 0.5", "< 0.501"),
    ("flip", "f", "_keys(seed)", "_keys(7)"),
    ("flip", "f", "seed=None", "seed=0"),
    ("flip", "f", "key, [1]", "key, [0]"),
    ("flip", "f_batch", "keys, [1]", "keys[:1], [1]"),
    ("flip", "f_batch", "keys, [1]", "tf.reverse(keys, [0]), [1]"),
    ("flip", "_keys", "if seed is None:", "seed = 1 if seed is None else seed\n    if seed is None:"),
    ("flip", "_integers", "high - low,", "high - low - 1,"),
    ("noise", "f_batch", "< 0.002", "< 0.0"),
    ("noise", "f", "shape=[3, 4]", "shape=[1, 4]"),
    ("noise", "_draw", "_axis_stride(axis)", "np.uint64(axis)"),
    ("noise", "_normal", "    return ", "    return 1.01 * "),
    ("plain", "f_batch", "> 0.25", ">= 0.25"),
]
_files = (f"<original {number}>" for number in itertools.count())


def original(text):
    text, file, namespace = f"import random\nimport numpy as np\n{text}", next(_files), {"__name__": "original"}
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec"), namespace)
    return namespace["f"]


def leaves(program):
    return [Leaf(given.spec, given.bounds) for given in map(parse_type, PROGRAMS[program][0])]


@functools.cache
def generated(program):
    specs = tuple(leaf.spec for leaf in leaves(program))
    compiled = compile_function(original(PROGRAMS[program][1]), specs, {}, Options(jit=False))
    return render_module([compiled], formatted=False, general=False)


def checked(program, text=None, source=None):
    subject = Subject(original(text or PROGRAMS[program][1]), tuple(leaf.spec for leaf in leaves(program)))
    source = source or generated(program)
    return run_check(subject, leaves(program), Code("f", source, lambda: emit.load(source)), Leeway(), Effort())


def replaced(text, old, new, start=0):
    at = text.index(old, start)
    return text[:at] + new + text[at + len(old) :]


@pytest.mark.parametrize("program", PROGRAMS)
def test_what_is_not_broken_passes_however_it_is_spelled(program):
    text = "# a new comment\n\n" + PROGRAMS[program][1].replace("np.random.rand()", "np.random.uniform(0, 1)")
    report = checked(program, text)
    assert report.verdict is Verdict.EQUAL and not report.unreached, report


@pytest.mark.parametrize(("program", "old", "new"), EDITS)
def test_an_edited_original(program, old, new):
    report = checked(program, text=replaced(PROGRAMS[program][1], old, new))
    assert report.verdict is Verdict.DIFFERENT, report


@pytest.mark.parametrize(("program", "function", "old", "new"), FAULTS)
def test_broken_generated_code(program, function, old, new):
    source = generated(program)
    report = checked(program, source=replaced(source, old, new, source.index(f"def {function}(")))
    assert report.verdict is Verdict.DIFFERENT and "cannot be traced" not in report.reason, report
