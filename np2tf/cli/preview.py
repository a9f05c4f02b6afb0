"""`np2tf preview`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import click

from np2tf.cli import report
from np2tf.cli.selection import Selection, selects_functions
from np2tf.errors import Note
from np2tf.project.mistakes import bad_input


@click.command("preview", short_help="Write a page that shows the original's and the converted results.")
@selects_functions()
@click.option("--examples", multiple=True, metavar="NAME=FILES", help="Real inputs, as for `np2tf check`.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), default="preview.html", show_default=True
)
@click.option("-n", "--count", type=click.IntRange(1), default=8, show_default=True, help="How many examples.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True, help="Chooses the draws.")
@click.option("--force", is_flag=True, help="Replace a file that is not an earlier preview.")
def command(selection: Selection, examples: Sequence[str], output: Path, count: int, seed: int, force: bool) -> None:
    """Run each entry point of FILE and its TensorFlow code on the same draws, and write one HTML page of the results.

    The page stands alone. It shows arrays as images, masks, waveforms or spectrograms, with their difference.
    """
    requests = selection.requests()  # first, so that a mistyped option is reported before TensorFlow loads
    from np2tf.checking.files import preview_target, with_examples
    from np2tf.checking.preview import Preview, require_replaceable
    from np2tf.project.targets import resolve

    if output.exists() and any(request.file.exists() and output.samefile(request.file) for request in requests):
        raise bad_input(f"{output} is the file being previewed", "choose another with -o")
    if not force:
        require_replaceable(output)
    requests, real = with_examples(requests, examples, count)
    previews, refused, is_made_up = [], False, False
    with redirect_stdout(sys.stderr):
        for unit in resolve(requests, selection.debug):
            report.problems(unit, selection.debug)
            refused |= bool(unit.refusals)
            for target in unit.targets:
                report.assumed(target.assumed)
                is_made_up |= not real and target.dataset is None
                previews.append(preview_target(target, count, seed, real))
    if previews:
        Preview(", ".join(each.title for each in previews), "\n".join(each.body for each in previews)).save(
            output, force
        )
        report.say("wrote", str(output), "bold green")
        if is_made_up:
            report.notes([Note("the inputs are made up; to see real ones, give --examples, as in 'image=rows.npy'")])
    raise SystemExit(int(refused))
