"""The `np2tf` command. Each subcommand is the function `command` in the module of its name."""

from __future__ import annotations

import importlib
import os
from typing import Any

import click

COMMANDS = ("convert", "check", "preview", "explain", "bench", "rules")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        return importlib.import_module(f"np2tf.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="np2tf")
def main() -> None:
    """Compile NumPy data augmentation, unedited, to TensorFlow graph code."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
