import runpy

import pytest
from click.testing import CliRunner
from user_files import write  # noqa: F401

from np2tf.cli import main


@pytest.fixture
def np2tf(write):  # noqa: F811
    """Runs the command in a fresh working folder, and checks its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "Traceback" not in result.output or "--debug" in arguments
        return result

    return run


@pytest.fixture
def run_file():
    return lambda path: runpy.run_path(str(path))
