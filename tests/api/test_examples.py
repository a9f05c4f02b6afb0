import importlib
import pathlib
import re
import subprocess
import sys

import pytest

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"
SMALL = ["--samples", "64", "--seconds", "0", "--checks", "2"]


def assert_checked_and_timed(output):
    assert re.search(r"^check +equal", output, re.MULTILINE), output
    assert re.search(r"^before .*samples/s.*\nafter .*samples/s", output, re.MULTILINE), output


@pytest.mark.parametrize(
    "name", ["sensor_windows", "context_frames", "packed_bits", "data_service", "albumentations_service"]
)
def test_example(name, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, *SMALL])
    example = importlib.import_module(name)
    if name == "sensor_windows":  # test_workloads.py has these windows at their real length
        monkeypatch.setattr(example, "STEPS", 60)
    example.main()
    assert_checked_and_timed(capsys.readouterr().out)


def test_jpeg_training(tmp_path):
    """In a process of its own, since devices are configured before TensorFlow starts."""
    command = [sys.executable, EXAMPLES / "jpeg_training.py", *SMALL]
    output = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert_checked_and_timed(output)
    assert "replicas, loss" in output and (tmp_path / "contact_sheet.png").read_bytes().startswith(b"\x89PNG")
