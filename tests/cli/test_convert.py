import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = """
import numpy as np
import not_installed

GAIN = np.ones(3)
GAIN[1] = 2


def tint(image, label, offset=1):
    return image[:, ::-1] * GAIN + offset, label


open("ran", "w")
model.fit()
"""
IMAGE = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
TINTED = IMAGE[:, ::-1] * np.array([1.0, 2.0, 1.0])


def test_converts_a_script_without_running_it(write, np2tf, run_file):
    write("aug.py", SCRIPT)
    printed = np2tf("convert", "aug.py").stdout
    assert "assumed --input 'image=uint8[?,?," in printed and "label" not in printed
    assert "dataset.map(aug_tf.tint, num_parallel_calls=tf.data.AUTOTUNE)" in printed
    assert not Path("ran").exists()
    generated = run_file("aug_tf.py")
    np.testing.assert_array_equal(generated["tint"](IMAGE, "cat")[0], TINTED + 1, strict=True)
    np.testing.assert_array_equal(generated["tint_batch"](IMAGE[None], [7])[0], [TINTED + 1])


def test_stated_types_constants_and_output(write, np2tf, run_file):
    write("aug.py", SCRIPT)
    np.save("x.npy", IMAGE.astype(np.int16))
    printed = np2tf("convert", "aug.py:tint", "-i", "image=x.npy", "--const", "offset=GAIN[1]*2", "-o", "out.py").stdout
    assert "assumed" not in printed and "lambda image, label: out.tint(image, label, offset=GAIN[1]*2)" in printed
    np.testing.assert_array_equal(
        run_file("out.py")["tint"](IMAGE.astype(np.int16), 0, offset=np.float64(4))[0], TINTED + 4
    )


def test_an_instance_with_a_dict_sample(write, np2tf, run_file):
    text = "class TopRows:\n def __init__(s, n): s.n = n\n def __call__(s, sample): return sample['image'][:s.n]\n"
    write("aug.py", text)
    assert "TopRows(1) as top_rows" in np2tf("convert", "aug.py:TopRows(1)").stdout
    np.testing.assert_array_equal(run_file("aug_tf.py")["top_rows"]({"image": IMAGE}), IMAGE[:1])
    np2tf("convert", "aug.py:top_rows", "--input", "sample['image']=int8[4]")  # as a type error would advise
    assert run_file("aug_tf.py")["top_rows"]({"image": np.int8([5, 6, 7, 8])}).numpy().tolist() == [5]


def test_helpers_from_another_module(write, np2tf, run_file):
    write("helpers.py", "import numpy as np\nGAIN = 3\ndef flip(x): return np.flip(x) * GAIN\nopen('ran', 'w')")
    write("aug.py", "def f(x):\n    from helpers import flip\n    return flip(x)")
    np2tf("convert", "aug.py")
    assert run_file("aug_tf.py")["f"](np.float32([1, 2])).numpy().tolist() == [6, 3] and not Path("ran").exists()


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("latin-1", "\r")])
def test_a_file_as_people_save_it(write, np2tf, run_file, encoding, line_end):
    lines = [f"# coding: {encoding.removesuffix('-sig')}", "from numpy import *", "def größe(maß):"]
    lines += ["\tä = 'ä'; return flip(maß) * len(ä)  # größer"]
    write("my data/aug-v2.py", line_end.join(lines).encode(encoding))
    assert "choose another name" in np2tf("convert", "my data/aug-v2.py").stderr
    assert run_file("my data/aug-v2_tf.py")["größe"](np.float32([1, 2])).numpy().tolist() == [2, 1]


def test_a_trial_finds_the_rank(write, np2tf):
    write("aug.py", "AXIS = 1\ndef f(x):\n    return x.sum(axis=AXIS)\n")
    assert "x=float32[?,?]" in np2tf("convert", "aug.py").stdout


def test_every_refusal_is_shown_and_the_rest_is_written(write, np2tf, run_file):
    text = """
    import time
    import not_installed
    def clock(x): return x + time.time()
    def good(x): return x + 1
    def missing(x): return not_installed.blur(x)
    """
    write("aug.py", text)
    problems = np2tf("convert", "aug.py", status=1).stderr
    assert "aug.py:3" in problems and "aug.py:5" in problems and "No module named 'not_installed'" in problems
    assert {"good", "clock", "missing"} & run_file("aug_tf.py").keys() == {"good"}


def test_settings_and_check(write, np2tf):
    source = write("src/aug.py", SCRIPT)
    write("pyproject.toml", '[[tool.np2tf.targets]]\nsource = "src/aug.py:tint"\ninputs.image = "float32[H,W,3]"')
    assert "missing" in np2tf("convert", "--check", status=1).stderr
    assert "assumed" not in np2tf("convert").stdout
    output = Path("src/aug_tf.py")
    output.write_bytes(saved := output.read_bytes().replace(b"\n", b"\r\n"))
    assert "up to date" in np2tf("convert", "--check").stdout
    source.write_text(source.read_text().replace("= 2", "= 3"))
    assert "out of date" in np2tf("convert", "--check", status=1).stderr
    assert output.read_bytes() == saved
    assert "wrote" in np2tf("convert").stdout


def test_an_edited_output_needs_force(write, np2tf):
    write("aug.py", SCRIPT)
    np2tf("convert", "aug.py")
    output = Path("aug_tf.py")
    generated = output.read_text()
    output.write_text(generated + "# mine\n")
    assert "was edited" in np2tf("convert", "aug.py", status=1).stderr
    assert output.read_text().endswith("# mine\n")
    np2tf("convert", "aug.py", "--force")
    assert output.read_text() == generated


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no file is named"),
        (["aug.py:tnit"], "did you mean `tint`"),
        (["aug.py:GAIN"], "not a function"),
        (["aug.py:tint("], "not a name or a Python expression"),
        (["aug.py", "--input", "imgae=uint8[3]"], "did you mean `image`"),
        (["aug.py", "--const", "offset=false"], "did you mean `False`"),
        (["aug.py", "--const", "offset=1", "-i", "offset=int"], "both a type and a constant"),
        (["aug.py", "-o", "nowhere/out.py"], "nowhere/out.py cannot be written"),
        (["aug.py", "-o", "aug.py", "--force"], "is the file being converted"),
        (["aug.py", "--helpers", "np2tf.py"], "would hide the module `np2tf`"),
        (["aug.py", "other.py", "-o", "out.py"], "would both be written"),
        (["."], "is a folder"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(write, np2tf, arguments, message):
    source = write("aug.py", SCRIPT)
    problems = np2tf("convert", *arguments, status=1).stderr
    assert message in problems and problems.count("NT017") == 1
    assert list(Path().iterdir()) == [source] and source.read_text() == SCRIPT.lstrip()


def test_a_compiler_fault_is_a_message_unless_debugging(write, np2tf, monkeypatch):
    monkeypatch.setattr("np2tf.compiler.compile_function", lambda *arguments: [][0])
    write("aug.py", SCRIPT)
    assert "NT019 np2tf failed with IndexError" in np2tf("convert", "aug.py", status=1).stderr
    with pytest.raises(IndexError):
        np2tf("convert", "aug.py", "--debug")


def test_help_does_not_import_tensorflow():
    code = "import sys; from np2tf.cli import main; main(['-h'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "convert" in printed and "tensorflow" not in printed
