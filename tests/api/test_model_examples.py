import importlib
import pathlib
import re
import subprocess
import sys

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"


def test_a_served_model_is_equal_to_numpy(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", ["serving", "--samples", "40", "--seconds", "0"])
    importlib.import_module("serving").main()
    assert "served  equal" in capsys.readouterr().out


def test_a_sequence_is_checked_and_timed():
    """In a process of its own, since Keras forks its workers. The last batch is short."""
    script = "import keras_sequence as example; example.BATCH = 3; example.main()"
    command = [sys.executable, "-c", script, "--samples", "5", "--seconds", "0", "--checks", "2"]
    output = subprocess.run(command, cwd=EXAMPLES, stdout=subprocess.PIPE, text=True, check=True, timeout=900).stdout
    assert re.search(r"check +equal.*\nbefore .*samples/s.*\nafter .*samples/s", output, re.S)
