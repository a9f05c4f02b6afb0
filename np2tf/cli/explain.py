"""`np2tf explain`."""

from __future__ import annotations

import click

from np2tf.cli import report
from np2tf.cli.selection import Selection, selects_functions, takes_examples


@click.command("explain", short_help="Show what became of each line.")
@selects_functions()
@takes_examples
def command(selection: Selection, examples: tuple[str, ...]) -> None:
    """Print each entry point of FILE with what its lines become in `pipeline`.

    For a function that is refused, the original is run and timed, to say how much the lines in the way cost.
    """
    refused = False
    for unit in selection.units(examples=examples):
        from np2tf.checking.subject import Subject
        from np2tf.tuning import explaining, samples

        report.problems(unit, selection.debug)
        for target in unit.targets:
            report.assumed(target.assumed)
            report.say("", explaining.annotated(target.compiled))
        for refusal in unit.refusals:
            refused = True
            if refusal.attempt is not None:
                subject = Subject(*refusal.attempt)
                report.say("", explaining.outlook(subject, samples.stated(subject, {}, {}), refusal.error))
    raise SystemExit(int(refused))
