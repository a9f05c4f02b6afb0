import pathlib
import re
import subprocess
import sys

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"


def output_of(name, *options, **constants):
    """In a process of its own, since Keras forks its workers."""
    script = f"import {name} as example; vars(example).update({constants}); example.main()"
    command = [sys.executable, "-c", script, "--seconds", "0", *options]
    return subprocess.run(command, cwd=EXAMPLES, stdout=subprocess.PIPE, text=True, check=True, timeout=900).stdout


def test_a_served_model_is_equal_to_numpy():
    assert "served  equal" in output_of("serving", "--samples", "40")


def test_a_sequence_is_checked_and_timed():
    output = output_of("keras_sequence", "--samples", "5", "--checks", "2", BATCH=3)  # the last batch is short
    assert re.search(r"check +equal.*\nbefore .*samples/s.*\nafter .*samples/s", output, re.S)
