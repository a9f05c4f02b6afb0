"""What programs and scripts may rely on. Additions are fine; nothing here may change."""

import inspect
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

import np2tf
from np2tf.cli import main

SHARED = "--input -i --const --float32 --no-float32 --jit --no-jit --fallback --no-fallback --returns --debug"
FLAGS = {
    "convert": f"{SHARED} -o --output --force --check --rewrite --diff",
    "check": f"{SHARED} --against --examples -n --count --seed --tolerance --non-finite --format",
    "explain": SHARED,
    "bench": f"{SHARED} --examples --batch-size --seconds",
    "rules": "",
}
PARAMETERS = {
    "pipeline": "function source batch_size drop_remainder shuffle seed padded after_batch float32 jit fallback",
    "check": "function examples count seed tolerance non_finite float32 jit fallback returns",
    "explain": "function examples",
    "bench": "function examples batch_size seconds",
}


def test_names():
    assert set(np2tf.__all__) >= {
        "ConversionError",
        "auto",
        "bench",
        "check",
        "explain",
        "keep_memory",
        "pipeline",
        "rule",
    }
    assert all(callable(getattr(np2tf, name)) for name in np2tf.__all__)


@pytest.mark.parametrize("name", PARAMETERS)
def test_parameters(name):
    expected = PARAMETERS[name].split()
    assert list(inspect.signature(getattr(np2tf, name)).parameters)[: len(expected)] == expected


@pytest.mark.parametrize("name", FLAGS)
def test_flags(name):
    parameters = main.get_command(click.Context(main), name).params
    assert {flag for each in parameters for flag in (*each.opts, *each.secondary_opts)} >= set(FLAGS[name].split())


@pytest.mark.parametrize(
    ("body", "command", "status"),
    [
        ("x + 1", "convert", 0),
        ("x + len(input())", "convert", 1),
        ("x + 1", "check -n 5", 0),
        ("x + 2", "check -n 5 --against port.py", 1),
        ("x + len(input())", "check", 2),
        ("x + 1", "explain", 0),
    ],
)
def test_exit_codes(body, command, status, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "user.py").write_text(f"def f(x):\n    return {body}\n")
    (tmp_path / "port.py").write_text("def f(x):\n    return x + 1\n")
    result = CliRunner().invoke(main, [*command.split(), "user.py", "--input", "x=float32[3]"])
    assert result.exit_code == status, result.output


def test_import_and_help_do_not_load_tensorflow():
    code = "import sys, np2tf.cli\nnp2tf.cli.main(['--help'], standalone_mode=False)\n"
    code += "assert 'tensorflow' not in sys.modules"
    assert "convert" in subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
