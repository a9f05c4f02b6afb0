"""`np2tf bench`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import click

from np2tf.cli import report
from np2tf.cli.selection import Selection, selects_functions


@click.command("bench", short_help="Measure samples per second, beside tf.numpy_function.")
@selects_functions()
@click.option("--examples", multiple=True, metavar="NAME=FILES", help="Real inputs, as for `np2tf check`.")
@click.option("--batch-size", type=click.IntRange(1), default=128, show_default=True)
@click.option("--seconds", type=click.FloatRange(0.01, 3600), default=1.5, show_default=True, help="For each form.")
def command(selection: Selection, examples: Sequence[str], batch_size: int, seconds: float) -> None:
    """Check each entry point of FILE, then time the original and each converted form."""
    requests = selection.requests()  # first, so that a mistyped option is reported before TensorFlow loads
    from np2tf.checking.files import check_target, with_examples
    from np2tf.checking.session import Effort
    from np2tf.checking.subject import Subject
    from np2tf.project.targets import resolve
    from np2tf.tuning import benchmarking, samples

    requests, real = with_examples(requests, examples, samples.COUNT)
    failed = False
    for unit in resolve(requests, selection.debug):
        report.problems(unit, selection.debug)
        failed |= bool(unit.refusals)
        for target in unit.targets:
            if target.assumed:
                report.say("note:", f"assumed {report.assumptions(target.assumed)}", "cyan", problem=True)
            with redirect_stdout(sys.stderr):
                checked = check_target(unit, target, None, Effort(benchmarking.CHECKED_EXAMPLES), None, real)
            if not checked:
                report.say(f"{checked.verdict}:", checked.details(), "bold red", problem=True)
                failed = True
                continue
            subject = Subject(target.function, target.args, target.kwargs, target.options)
            rows = samples.samples_of(subject, samples.stated(subject, target.inputs, real))
            report.say("", repr(benchmarking.measured(subject, target.compiled, rows, batch_size, seconds)))
    raise SystemExit(int(failed))
