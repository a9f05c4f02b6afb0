import pathlib
import re
import subprocess
import sys

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"


def output_of(name, *options):
    """In a process of its own, since Keras forks its workers."""
    command = [sys.executable, EXAMPLES / f"{name}.py", "--samples", "40", "--seconds", "0", *options]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=900).stdout


def test_a_served_model_is_equal_to_numpy():
    assert "served  equal" in output_of("serving")


def test_a_sequence_is_checked_and_timed():
    assert re.search(
        r"check +equal.*\nbefore .*samples/s.*\nafter .*samples/s", output_of("keras_sequence", "--checks", "2"), re.S
    )
