"""The `np2tf` command. Each subcommand is the function `command` in the module of its name."""

from __future__ import annotations

import importlib
import os
from typing import Any

import click

from np2tf.quiet import quiet_tensorflow

COMMANDS = ("convert", "check", "preview", "explain", "bench", "rules")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["np2tf.debug"] = "--debug" in args  # an option of the subcommand, whose module may load TensorFlow
        return super().parse_args(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        return importlib.import_module(f"np2tf.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="np2tf")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Compile NumPy data augmentation, unedited, to TensorFlow graph code."""
    if ctx.invoked_subcommand != "bench":  # TensorFlow would take nearly all of each GPU's memory, perhaps mid-training
        os.environ["CUDA_VISIBLE_DEVICES"] = os.environ["HIP_VISIBLE_DEVICES"] = "-1"
    if not ctx.meta["np2tf.debug"]:
        quiet_tensorflow()
