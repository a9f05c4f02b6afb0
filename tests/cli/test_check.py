import json
import shlex

import numpy as np
import pytest

SHIFT = """
    import numpy as np

    def shift(x):
        if x[0] > 1e30:
            return x
        return x + np.random.randint(0, 40)
"""
TYPE = ("--input", "x=float64[N]", "-n", "30")
SETTINGS = '[[tool.np2tf.targets]]\nsource = "shift.py"\ninputs = { x = "float64[N]" }\n'


def test_a_pass_shows_its_evidence(np2tf, write):
    write("shift.py", SHIFT.replace("x[0] > 1e30", "np.isinf(x[0])"))
    write("shift_tf.py", "")
    result = np2tf("check", "shift.py", *TYPE)
    assert "add --against shift_tf.py" in result.stderr
    output = result.stdout
    assert "examples, value for value on the same draws" in output
    assert "shift.py:4: `np.isinf(x[0])` was never true" in output
    assert "never" not in np2tf("check", "shift.py", *TYPE, "-n", "200", "--non-finite").stdout


def test_a_stale_file_fails_in_every_format_and_the_failure_replays(np2tf, write):
    write("shift.py", SHIFT)
    write("pyproject.toml", SETTINGS)
    np2tf("convert")
    write("shift.py", SHIFT.replace("40", "41"))
    (found,) = json.loads(np2tf("check", "--format", "json", status=1).stdout)
    assert found["verdict"] == "different" and "integers(0, 41)" in found["reason"]
    assert found["inputs"]["x"].startswith("float64[1] ")
    again = np2tf(*shlex.split(found["replay"])[1:], "--format", "github", status=1).stdout
    assert found["inputs"]["x"] in again and "::error file=shift.py,line=3,title=np2tf%3A different::" in again


def test_what_cannot_be_checked_is_never_a_pass(np2tf, write):
    write("table.py", "import numpy as np\n\ndef row(label):\n    return np.eye(3)[label]\n")
    assert "raises on too many" in np2tf("check", "table.py", "-i", "label=int:5..9", "-n", "9", status=2).stdout
    assert "does not exist" in np2tf("check", "table.py", "-i", "label=int", "--against", "no.py", status=2).stdout
    assert "no file matches" in np2tf("check", "table.py", "--examples", "label=*.png", status=2).stdout
    assert json.loads(np2tf("check", "missing.py", "--format", "json", status=2).stdout)[0]["verdict"] == "unchecked"
    np.save("labels.npy", np.array([0, 2, 1], np.int32))
    assert "3 examples" in np2tf("check", "table.py", "--examples", "label=labels.npy").stdout


@pytest.mark.parametrize(
    ("original", "port", "status", "method"),
    [
        ("x / 2", "x * 0.5", 0, "value for value"),
        ("x / 2", "x * 0.501", 1, "value for value"),
        ("x + np.random.randint(20)", "x + tf.floor(tf.random.uniform([], 0, 20, x.dtype))", 0, "by distribution"),
        ("x + np.random.randint(20)", "x + tf.floor(tf.random.uniform([], 0, 21, x.dtype))", 1, "by distribution"),
    ],
)
def test_a_port_written_by_hand(np2tf, write, original, port, status, method):
    write("f.py", f"import numpy as np\n\ndef f(x):\n    return {original}\n")
    write("port.py", f"import tensorflow as tf\n\ndef f(x):\n    return {port}\n")
    output = np2tf("check", "f.py", "-i", "x=float64[3]", "--against", "port.py", status=status).stdout
    assert f"a hand-written port, {method}" in output


def test_the_pytest_plugin(np2tf, write, capsys):
    write("shift.py", SHIFT)
    write("pyproject.toml", SETTINGS + "[tool.pytest.ini_options]\n")
    command = ["-q", "-p", "no:cacheprovider", "-p", "no:np2tf", "-p", "np2tf.pytest_plugin"]
    assert pytest.main(command) == pytest.ExitCode.NO_TESTS_COLLECTED
    np2tf("convert")
    assert pytest.main([*command, "--np2tf"]) == pytest.ExitCode.OK
    write("shift.py", SHIFT.replace("x +", "x -"))
    assert pytest.main([*command, "--np2tf"]) == pytest.ExitCode.TESTS_FAILED
    assert "shift.py:shift" in capsys.readouterr().out
