"""`convert --helpers`, files from the first release, and what `convert` tells a new user."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

RELEASED = Path(__file__).with_name("released")
SOURCE = """
import numpy as np

WEIGHTS = np.sqrt(np.arange({size}.0))

def {name}(x):
    # A comment of the user's own.
    x = np.roll(x, np.random.randint(3)) * WEIGHTS
    return np.percentile(x, 30, method="{method}") + np.std(np.sort(x)[1:], ddof=1)
"""


@pytest.fixture
def convert(np2tf, write):
    def run(name, size, *options, method="linear", folder="", status=0):
        write(f"{folder}{name}.py", SOURCE.format(name=name, size=size, method=method))
        return np2tf("convert", f"{folder}{name}.py", "-i", f"x=float64[{size}]", *options, status=status)

    return run


def test_files_share_one_module_and_keep_their_own_logic(convert, np2tf):
    shared = ("--helpers", "shared.py")
    convert("first", 9, *shared)
    first = Path("first_tf.py").read_text()
    convert("second", 12, *shared, method="nearest")
    helpers = Path("shared.py").read_text()
    assert Path("first_tf.py").read_text() == first
    assert helpers.count("def _draw(") == 1 and "def _draw(" not in first
    assert "def _numpy_percentile(" in helpers and "_numpy_percentile(" in first
    assert "user's own" in first and "_WEIGHTS =" in first
    assert "user's own" not in helpers and "_WEIGHTS =" not in helpers
    convert("first", 9, *shared, "--check")
    for name, size in (("first", 9), ("second", 12)):
        np2tf("check", f"{name}.py", "-i", f"x=float64[{size}]", "--against", f"{name}_tf.py", "-n", "4")
    Path("second_tf.py").unlink()
    assert "out of date shared.py" in convert("first", 9, *shared, "--check", status=1).output
    convert("first", 9, *shared)
    assert len(Path("shared.py").read_text()) < len(helpers)


def test_an_edit_of_the_helpers_is_found(convert, np2tf, write):
    write("pyproject.toml", '[tool.np2tf]\nhelpers = "shared.py"\n')
    convert("first", 9)
    text = Path("shared.py").read_text()
    write("shared.py", text.replace("tf.sqrt(", "tf.abs("))
    np2tf("check", "first.py", "-i", "x=float64[9]", "--against", "first_tf.py", "-n", "8", status=1)
    convert("first", 9, "--check", status=1)
    assert "was edited" in convert("first", 9, status=1).output
    convert("first", 9, "--force")
    convert("first", 9, "--check")
    Path("shared.py").unlink()
    assert (
        "are missing" in np2tf("check", "first.py", "--against", "first_tf.py", "-i", "x=float64[9]", status=2).output
    )


@pytest.mark.parametrize(
    ("helpers", "cause"),
    [
        ("first.py", "is the file being converted"),
        ("first_tf.py", "cannot hold its own"),
        ("mine.py", "np2tf did not generate it"),
        ("other_tf.py", "holds converted functions"),
        ("my-helpers.py", "`import` cannot name"),
        ("nowhere/shared.py", "folder does not exist"),
    ],
)
def test_a_bad_place_for_helpers_changes_nothing(convert, write, helpers, cause):
    write("mine.py", "x = 1\n")
    write("other_tf.py", (RELEASED / "augment_tf.txt").read_text())
    assert cause in convert("first", 9, "--helpers", helpers, status=1).output
    assert sorted(path.name for path in Path().glob("*.py")) == ["first.py", "mine.py", "other_tf.py"]


def test_helpers_are_imported_within_a_package(convert, write, monkeypatch):
    for package in ("some_project", "some_project/audio"):
        write(f"{package}/__init__.py", "")
    convert("first", 9, "--helpers", "some_project/shared.py", folder="some_project/audio/")
    monkeypatch.syspath_prepend(".")
    try:
        from some_project.audio.first_tf import first
    finally:
        for name in [name for name in sys.modules if name.startswith("some_project")]:
            del sys.modules[name]
    x = np.sqrt(np.arange(9.0))
    np.testing.assert_allclose(first(np.ones(9)), np.percentile(x, 30) + np.std(x[1:], ddof=1))


def test_a_file_from_the_first_release_is_checked_and_replaced(np2tf, write):
    old = (RELEASED / "augment_tf.txt").read_text()
    write("augment.py", (RELEASED / "augment.py").read_text())
    write("augment_tf.py", old)
    named = ("augment.py", "-i", "image=uint8[40,40,3]")
    assert "equal" in np2tf("check", *named, "--against", "augment_tf.py", "-n", "4").output
    assert "out of date" in np2tf("convert", *named, "--check", status=1).output
    np2tf("convert", *named)
    assert Path("augment_tf.py").read_text() != old


def test_data_that_is_compiled_in_is_named(np2tf, write):
    write(
        "paths.py", "import numpy as np\nFILES = np.array([f'{k}.png' for k in range(50)])\ndef f(i): return FILES[i]\n"
    )
    assert "(50 strings) is compiled in" in np2tf("convert", "paths.py", "-i", "i=int").output


def test_the_first_command_is_quiet_and_says_what_to_pass(write, run_file):
    write("augment.py", (RELEASED / "augment.py").read_text())
    environment = {name: value for name, value in os.environ.items() if name != "TF_CPP_MIN_LOG_LEVEL"}
    command = [sys.executable, "-m", "np2tf.cli", "convert", "augment.py"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    (note,) = result.stderr.splitlines()
    assert "--input 'image=uint8[256,256,3]'" in note and "augment_tf.augment_batch" in result.stdout
    assert run_file("augment_tf.py")["augment_batch"](np.zeros((5, 40, 40, 3), np.uint8)).shape == [5, 32, 32, 3]
