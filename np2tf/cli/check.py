"""`np2tf check`."""

from __future__ import annotations

import json
import math
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from np2tf.checking.report import Report, Verdict
from np2tf.cli import report as terminal
from np2tf.cli.selection import Selection, selects_functions
from np2tf.errors import ConversionError, Note
from np2tf.project.mistakes import internal_errors

if TYPE_CHECKING:
    from np2tf.project.targets import Target, Unit

_STYLES = {Verdict.EQUAL: "bold green", Verdict.DIFFERENT: "bold red", Verdict.UNCHECKED: "bold yellow"}


@click.command("check", short_help="Compare the TensorFlow code with the original, randomness included.")
@selects_functions(failure=Verdict.UNCHECKED.value)
@click.option("--against", type=click.Path(path_type=Path), help="A generated file, or a port written by hand.")
@click.option(
    "--examples", multiple=True, metavar="NAME=FILES", help="Real inputs: x=rows.npy, rows.npz or 'path=images/*.png'."
)
@click.option("-n", "--count", type=click.IntRange(1), default=100, show_default=True, help="How many examples.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True, help="Chooses inputs and draws.")
@click.option("--tolerance", type=click.FloatRange(0, 1), help="The error allowed, as a share of a result's scale.")
@click.option("--non-finite", is_flag=True, help="Also put NaN and infinity into float inputs.")
@click.option("--format", "style", type=click.Choice(["text", "json", "github"]), default="text", show_default=True)
def command(selection: Selection, style: str, **options: Any) -> None:
    """Run each entry point of FILE and its TensorFlow code on the same inputs and draws, and compare them.

    Exits with 0 if they are equal, 1 if they differ, and 2 if that could not be checked. With no FILE, everything
    listed under [tool.np2tf] in pyproject.toml is checked, against its generated file where there is one.
    """
    if math.isnan(options["tolerance"] or 0):
        raise click.BadParameter("it must be a number", param_hint="--tolerance")
    reports = []
    for found in _reports(selection, **options):
        reports.append(found)
        if style != "json":
            terminal.say(f"{found.verdict}:", found.details(), _STYLES[found.verdict])
        if style == "github" and not found:
            click.echo(_annotation(found))
    if style == "json":
        click.echo(json.dumps([found.as_json() for found in reports], indent=2))
    verdicts = {found.verdict for found in reports} or {Verdict.UNCHECKED}
    raise SystemExit(next(v.value for v in (Verdict.DIFFERENT, Verdict.UNCHECKED, Verdict.EQUAL) if v in verdicts))


def _reports(selection: Selection, **options: Any) -> Iterator[Report]:
    """Standard output is for reports, so whatever the user's code prints goes to standard error."""
    pending = _checked(selection, **options)
    while True:
        try:
            with redirect_stdout(sys.stderr):
                found = next(pending)
        except StopIteration:
            return
        except ConversionError as error:
            found = Report(" ".join(selection.files) or "pyproject.toml", reason=str(error))
        yield found


def _checked(
    selection: Selection,
    against: Path | None,
    examples: Sequence[str],
    count: int,
    seed: int,
    tolerance: float | None,
    non_finite: bool,
) -> Iterator[Report]:
    requests = selection.requests()  # first, so that a mistyped option is reported before TensorFlow loads
    import tensorflow as tf

    from np2tf.checking import progress
    from np2tf.checking.files import check_target, committed_file, refused, with_examples
    from np2tf.checking.session import Effort
    from np2tf.project.targets import resolve

    requests, real = with_examples(requests, examples, count)
    for unit in resolve(requests, selection.debug):
        terminal.notes(unit.notes)
        yield from (refused(unit, refusal) for refusal in unit.refusals)
        file = against or (None if selection.files else committed_file(unit))
        if not file and unit.targets and (unread := committed_file(unit)):
            terminal.notes([Note(f"this checks a fresh conversion; to check {unread}, add --against {unread}")])
        for target in unit.targets:
            terminal.assumed(target.assumed)
            tf.random.set_seed(seed)  # a hand-written port draws from TensorFlow's own generator
            try:
                with internal_errors(selection.debug), progress.shown(target.name, count) as advance:
                    found = check_target(unit, target, file, Effort(count, seed, non_finite, advance), tolerance, real)
            except ConversionError as error:
                found = Report(target.name, reason=str(error), file=str(unit.file))
            if found.verdict is Verdict.DIFFERENT:
                found.replay = _replay_command(selection, unit, target, file)
            yield found


def _replay_command(selection: Selection, unit: Unit, target: Target, against: Path | None) -> str:
    """A run is repeatable, so the same options on the one function give the same failure."""
    given, expression = click.get_current_context().params, target.entry.handover.expression
    words = [
        "np2tf",
        "check",
        f"{unit.file}:{expression if expression == target.name else f'{target.name}={expression}'}",
    ]
    names = {name.partition(".")[0] for name in (*target.inputs, *target.fixed)}
    for option, texts in (("input", selection.inputs), ("const", selection.constants), ("examples", given["examples"])):
        own = [text for text in texts if "=" not in text or text.partition("=")[0].partition(".")[0].strip() in names]
        words += [word for text in own for word in (f"--{option}", text)]
    words += [f"--{'' if value else 'no-'}{name}" for name, value in selection.options.items()]
    values = {"against": against, **{name: given[name] for name in ("tolerance", "count", "seed")}}
    words += [word for name, value in values.items() if value is not None for word in (f"--{name}", str(value))]
    return shlex.join([*words, *["--non-finite"] * given["non_finite"]])


def _annotation(found: Report) -> str:
    """A GitHub Actions workflow command."""

    def escaped(text: str, marks: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in f"%\r\n{marks}" else char for char in text)

    fields = {
        "file": found.file and os.path.relpath(found.file),
        "line": found.line,
        "title": f"np2tf: {found.verdict}",
    }
    listed = ",".join(f"{name}={escaped(str(value), ':,')}" for name, value in fields.items() if value)
    return f"::error {listed}::{escaped(found.details())}"
