"""`np2tf convert`."""

from __future__ import annotations

import difflib
import importlib.util
import inspect
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from np2tf.cli import report
from np2tf.cli.selection import Selection, selects_functions, takes_examples
from np2tf.errors import ConversionError, Note
from np2tf.project.mistakes import bad_input, internal_errors

if TYPE_CHECKING:
    from np2tf.project.targets import Target, Unit


@click.command("convert", short_help="Write TensorFlow code for a file's NumPy functions.")
@selects_functions()
@takes_examples
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Where to write.  [default: <stem>_tf.py]")
@click.option("--force", is_flag=True, help="Overwrite a file that np2tf did not generate, or that was edited.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if a generated file is out of date.")
@click.option("--rewrite", is_flag=True, help="Also make FILE's `map` calls use the generated functions.")
@click.option("--diff", is_flag=True, help="Write nothing, and show what --rewrite would change.")
def command(
    selection: Selection,
    examples: tuple[str, ...],
    output: Path | None,
    force: bool,
    check: bool,
    rewrite: bool,
    diff: bool,
) -> None:
    """Write a standalone module with `NAME` and `NAME_batch` for each entry point of FILE.

    NAME is a function, or an expression such as 'Cutout(8)'. With no FILE, everything listed under [tool.np2tf] in
    pyproject.toml is converted. FILE is not run: only what an entry point depends on is evaluated.
    """
    if check and (rewrite or diff or force):
        raise click.UsageError("--check writes nothing, so it does not go with --rewrite, --diff or --force")
    failed = False
    for unit in selection.units(output, examples):
        report.problems(unit, selection.debug)
        failed |= bool(unit.refusals)
        try:
            with internal_errors(selection.debug, (BrokenPipeError,)):
                if unit.targets and check:
                    failed |= not _is_current(unit)
                elif unit.targets and diff:
                    _show_diff(unit)
                elif unit.targets:
                    _write(unit, force, rewrite, selection.debug)
        except ConversionError as error:
            report.error(error, debug=selection.debug)
            failed = True
    raise SystemExit(int(failed))


def _text(unit: Unit) -> str:
    from np2tf.compiler import render_module
    from np2tf.project.output import stamped

    text = render_module([target.compiled for target in unit.targets], unit.file.name)
    return stamped(text, [target.entry for target in unit.targets])


def _is_current(unit: Unit) -> bool:
    from np2tf.project.output import read_generated

    existing = read_generated(unit.output)
    if existing == _text(unit):
        report.say("up to date", str(unit.output), "bold green")
        return True
    message = f"{unit.output}; run the same command without --check"
    report.say("missing" if existing is None else "out of date", message, "bold red", problem=True)
    return False


def _rewritten(unit: Unit) -> tuple[bytes, bytes]:
    from np2tf.project.rewrite import rewritten

    assert unit.outline
    after, notes = rewritten(unit, unit.outline)
    report.notes(notes)
    if after == unit.outline.source.data:
        report.notes([Note(f"there is nothing to rewrite in {unit.file}")])
    return unit.outline.source.data, after


def _show_diff(unit: Unit) -> None:
    before, after = (importlib.util.decode_source(data).split("\n") for data in _rewritten(unit))
    for line in difflib.unified_diff(before, after, str(unit.file), str(unit.file), lineterm=""):
        click.secho(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[0]))


def _write(unit: Unit, force: bool, rewrite: bool, debug: bool) -> None:
    from np2tf.project.output import check_replaceable, write_atomically
    from np2tf.project.targets import resolve

    if unit.output.exists() and unit.output.samefile(unit.file):
        raise bad_input(f"{unit.output} is the file being converted", "choose another with -o")
    if not force:
        check_replaceable(unit.output)
    before, after = _rewritten(unit) if rewrite else (b"", b"")
    verb = "wrote" if _store(unit) else "unchanged"
    for target in unit.targets:
        _describe(target, unit)
    report.say(verb, str(unit.output), "bold green")
    if after != before:
        write_atomically(unit.file, after)
        report.say("rewrote", str(unit.file), "bold green")
        # The new import moves every line, and the generated messages give line numbers.
        for moved in resolve(unit.requests, debug):
            if [target.name for target in moved.targets] == [target.name for target in unit.targets]:
                _store(moved)


def _store(unit: Unit) -> bool:
    from np2tf.project.output import read_generated, write_atomically

    existing, text = read_generated(unit.output) or "", _text(unit)
    if existing == text:
        return False
    write_atomically(unit.output, text.encode())
    old, new = (re.findall(r"^def ([^\W_]\w*)\(", each, re.M) for each in (existing, text))
    lost = [name for name in old if name not in new and not name.endswith("_batch")]
    report.notes(Note(f"{unit.output} no longer has `{name}`", warning=True) for name in lost)
    if not unit.output.stem.isidentifier():
        report.notes([Note(f"`import` cannot name {unit.output}; choose another name with -o", warning=True)])
    return True


def _describe(target: Target, unit: Unit) -> None:
    expression = target.entry.handover.expression
    report.say("converted", expression if expression == target.name else f"{expression} as {target.name}", "bold green")
    if target.assumed:
        report.say("  assumed", report.assumptions(target.assumed))
    report.notes(target.compiled.notes)
    function, parallel = f"{unit.output.stem}.{target.name}", "num_parallel_calls=tf.data.AUTOTUNE"
    report.say("  per sample:", f"dataset.map({_mapped(target, function)}, {parallel})")
    if target.compiled.varies:
        report.say("  per batch:", "the result's shape varies by sample; use `padded_batch` after the map")
    else:
        report.say("  per batch:", f"dataset.batch(128).map({_mapped(target, f'{function}_batch')}, {parallel})")


def _mapped(target: Target, function: str) -> str:
    """What to hand to `Dataset.map`: the function itself, unless it needs arguments that are no part of a sample."""
    given = list(inspect.signature(target.function).bind_partial(*target.args, **target.kwargs).arguments)
    sample = [name for name in given if name not in target.fixed]
    leading = next((position for position, name in enumerate(given) if name in target.fixed), len(given))
    leading = min(leading, len(target.args))
    if leading == len(given):
        return function
    passed = [*given[:leading], *(f"{name}={target.fixed.get(name, name)}" for name in given[leading:])]
    return f"lambda {', '.join(sample)}: {function}({', '.join(passed)})"
