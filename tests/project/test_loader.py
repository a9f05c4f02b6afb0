"""The loader's values are those that a real import gives, or they are withheld."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from np2tf.project import loader
from np2tf.project.loader import evaluate
from np2tf.project.source import read_source
from np2tf.signature import Unavailable

HEAD = "import random\nimport numpy as np\n"
TRIPWIRE = "open('ran', 'w').close()\n"
MAIN = "if __name__ == '__main__':\n    "


def value(path, expression="X"):
    return evaluate(read_source(path), [expression])[0]


@pytest.mark.parametrize(
    "text",
    [
        "X = 1\nX += 2\nX = X * 5",
        "A = 1\nX = A\nA = 2",
        "X = np.zeros(3)\nX[0] = 1",
        "X = {'a': 1}\nX.update(b=2)\ndel X['a']",
        "X = []\nfor i in range(3):\n    X.append(i * i)",
        "X = np.zeros((2, 2))\nrow = X[1]\nrow += 3",
        "X = [[0], [1]]\nfor i, row in enumerate(X):\n    row.append(i)",
        "X = [0]\nY = [1]\nfor part in (X, Y):\n    part[0] = 7",
        "X = np.zeros((2, 2))\nnp.fill_diagonal(X, 4)",
        "X = np.ones(2)\nY = np.add(X, 1, out=X)",
        "X = [1, 2, 3]\nlast = X.pop()",
        "X = [0]\ndef fill(table):\n    table[0] = 5\nfill(X)",
        "X = 0\ndef setup():\n    global X\n    X = 4\nsetup()",
        "X = []\ndef register(f):\n    X.append(f.__name__)\n    return f\n@register\ndef flip(): pass",
        "X = []\ndef named(n):\n    def add(f):\n        X.append(n)\n    return add\n@named('a')\ndef flip(): pass",
        "class C:\n    def grow(self):\n        self.n = 3\nc = C()\nc.grow()\nX = c.n",
        "try:\n    import not_installed\n    X = 1\nexcept ImportError:\n    X = 2",
        "FAST = False\nif FAST:\n    X = 1\nelse:\n    X = 2",
        "np.random.seed(3)\nA = np.random.rand(4)\nX = np.random.rand(2)",
        "rng = np.random.default_rng(3)\nA = rng.random(4)\nX = rng.random(2)",
        "items = iter([1, 2])\nA = next(items)\nX = next(items)",
        "from math import *\nX = floor(pi)",
        "X = 1\nglobals()['X'] = 2",
        "S = 1\ndef f():\n    return S\nS = 2\nX = f()\nS = 3",
        "def maybe(f):\n    return lambda: f() if random.random() < 2 else 0\n@maybe\ndef g(): pass\nX = callable(g)",
        "from dataclasses import dataclass\n@dataclass\nclass C:\n    n: int = 3\nX = C().n",
        "CFG = {'p': 1}\ndef f():\n    p = CFG['p']\n    p *= 2\nX = CFG",
        "X = np.ones(2)\ndef f(t):\n    t = t.copy()\n    t[0] = 2\n" + MAIN + "f(X)",
        "S = 2\nX = S * 2\n" + MAIN + "S = 3",
        "X = [1]\n" + MAIN + "import numpy as np\n    print(X, np.sum(X))",
    ],
)
def test_matches_a_real_import_and_runs_nothing_else(write, text):
    path = write("m.py", f"{HEAD}{TRIPWIRE}{text}\n{TRIPWIRE}")
    found = value(path)
    assert not Path("ran").exists()
    np.testing.assert_equal(found, runpy.run_path(str(path))["X"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("X = 1\n" + MAIN + "X = 2", "__main__"),
        ("X = {}\n" + MAIN + "X.update(a=1)", "__main__"),
        ("C = {}\nX = [C]\n" + MAIN + "C['a'] = 1", "__main__"),
        ("T = np.zeros(4)\nX = T[:2]\n" + MAIN + "T[0] = 1", "__main__"),
        ("X = [0]\ndef fill(t):\n    t[0] = 1\ndef main():\n    fill(X)\n" + MAIN + "main()", "__main__"),
        ("X = 1\n" + MAIN + "globals().update(X=2)", "__main__"),
        ("X = 1\nclass Callback:\n    def on_epoch_end(self):\n        global X\n        X += 1", "on_epoch_end"),
        ("class A: pass\nX = A()\nX.p = 1\nclass C:\n    def on_epoch_end(self):\n        self.aug.p += 1", "`p`"),
        ("import argparse\nX = argparse.ArgumentParser().parse_args().size", "command line"),
        ("import sys\nX = len(sys.argv)", "command line"),
        (f"X = 0\nfor epoch in range(3):\n    X = epoch\n    {TRIPWIRE}    model.fit()", "trains"),
        ("import not_installed\nX = not_installed.SIZE", "not_installed"),
        ("from not_installed import *\nX = SIZE", "not_installed"),
        ("A = 1 / 0\ntry:\n    X = A\nexcept:\n    X = 0", "ZeroDivisionError"),
        ("X = [1]\nX[5] = 2", "IndexError"),
        ("import sys\nX = sys.exit(3)", "SystemExit"),
        ("X = np.random.rand(3)", "no fixed seed"),
        ("rng = np.random.default_rng()\nX = rng.random()", "no fixed seed"),
        ("from random import *\nX = uniform(0, 1)", "no fixed seed"),
    ],
)
def test_withholds_what_it_cannot_know(write, text, reason):
    found = value(write("m.py", HEAD + text))
    assert isinstance(found, Unavailable) and reason in found.reason and "m.py:" in found.reason
    assert not Path("ran").exists()


def test_an_endless_statement_is_stopped(write, monkeypatch):
    monkeypatch.setattr(loader, "MAX_STATEMENT_SECONDS", 0.05)
    assert "limit" in value(write("m.py", "X = 0\nwhile True:\n    X += 1")).reason


def test_a_function_keeps_its_place_and_loads_despite_what_it_may_not_reach(write):
    text = """
    import os, not_installed
    for i in range(3):
        open('ran', 'w')
    TABLE = [0, 0]
    for i in range(2):
        TABLE[i] = i + 1
    def f(x: not_installed.Array, show=False):
        return not_installed.show(x) if show else x * TABLE[1]
    """
    function = value(write("m.py", text), "f")
    assert (function(4), function.__code__.co_filename, function.__code__.co_firstlineno) == (8, "m.py", 7)
    assert isinstance(function.__globals__["not_installed"], Unavailable)
    assert not Path("ran").exists()


def test_loggers_and_generators_stay_usable(write):
    text = f"{HEAD}import logging\nlog = logging.getLogger()\nrng = np.random.default_rng()\n"
    text += f"def f(x):\n    log.info('x')\n    rng.shuffle(x)\n{MAIN}f(rng.random(3))"
    names = value(write("m.py", text), "f").__globals__
    assert isinstance(names["rng"], np.random.Generator) and names["log"].name == "root"


@pytest.mark.parametrize(
    "imports",
    [
        "from neighbour import scale",
        "from neighbour import *",
        "import neighbour as h\nscale = h.scale",
        "def scale(x):\n    from neighbour import scale as inner\n    return inner(x)",
    ],
)
def test_sibling_modules_are_not_run_either(write, imports):
    write("config.py", f"GAIN = 2\n{TRIPWIRE}{MAIN}GAIN = 9")
    write("neighbour.py", f"import config, not_installed\n{TRIPWIRE}def scale(x):\n    return x * config.GAIN")
    path = write("m.py", f"{imports}\nimport config\nconfig.GAIN += 1\ndef f(x):\n    return scale(x)")
    assert value(path, "f")(5) == 15
    assert not Path("ran").exists() and "neighbour" not in sys.modules


def test_relative_imports_and_registries(write):
    write("src/pkg/__init__.py", TRIPWIRE)
    write("src/pkg/registry.py", "OPS = []")
    write("src/pkg/ops.py", "from pkg.registry import OPS\nOPS.append('flip')")
    write("src/pkg/data/__init__.py", "")
    write("src/pkg/data/random.py", "raise SystemExit")
    text = "import random\nfrom .. import ops, registry\nX = [*registry.OPS, random.__name__]"
    assert value(write("src/pkg/data/m.py", text)) == ["flip", "random"]
    assert not Path("ran").exists()


def test_a_broken_sibling_matters_only_if_needed(write):
    write("old.py", "print 'hello'")
    path = write("m.py", "from old import A\nX = 1\nY = A")
    assert value(path) == 1
    assert "old.py is not valid Python" in value(path, "Y").reason


def test_the_search_path_is_extended_for_the_load_only(write):
    write("lib/far_away_sizes.py", "SIZE = 6")
    before = sys.path.copy()
    assert value(write("m.py", "import sys\nsys.path.append('lib')\nfrom far_away_sizes import SIZE as X")) == 6
    assert sys.path == before
