"""`np2tf convert`."""

from __future__ import annotations

import difflib
import importlib.util
import inspect
import re
from collections.abc import Sized
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from np2tf.cli import report
from np2tf.cli.lite import write_models
from np2tf.cli.selection import Selection, selects_functions, takes_examples
from np2tf.errors import ConversionError, Note
from np2tf.project.mistakes import bad_input, internal_errors

if TYPE_CHECKING:
    from np2tf.project.targets import Target, Unit
    from np2tf.signature import Spec

_NEEDED = ("keras", "np2tf", "numpy", "tensorflow")  # a file of one of these names breaks every script beside it
_LIKELY_SIZE = 256
_LIKELY_SHAPES = {1: (16000,), 3: (_LIKELY_SIZE, _LIKELY_SIZE, 3)}  # by rank: a waveform, an image


@click.command("convert", short_help="Write TensorFlow code for a file's NumPy functions.")
@selects_functions()
@takes_examples
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Where to write.  [default: <stem>_tf.py]")
@click.option(
    "--helpers",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Put all that is not your own code in this module, which generated files share.",
)
@click.option("--layer", is_flag=True, help="Also write a Keras layer for each function.")
@click.option(
    "--target",
    type=click.Choice(["tensorflow", "tflite"]),
    default="tensorflow",
    help="With tflite, write NAME.tflite, a LiteRT model of built-in ops, in place of the module.",
)
@click.option("--force", is_flag=True, help="Overwrite a file that np2tf did not generate, or that was edited.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if a generated file is out of date.")
@click.option("--rewrite", is_flag=True, help="Also make FILE's `map` calls use the generated functions.")
@click.option("--diff", is_flag=True, help="Write nothing, and show what --rewrite would change.")
def command(
    selection: Selection,
    examples: tuple[str, ...],
    output: Path | None,
    helpers: Path | None,
    layer: bool,
    target: str,
    force: bool,
    check: bool,
    rewrite: bool,
    diff: bool,
) -> None:
    """Write a module with `NAME` and `NAME_batch` for each entry point of FILE.

    NAME is a function, a dataset, or an expression such as 'Cutout(8)'.

    With no FILE, everything listed under [tool.np2tf] in pyproject.toml is converted. FILE is not run: only what an
    entry point depends on is evaluated.
    """
    if check and (rewrite or diff or force):
        raise click.UsageError("--check writes nothing, so it does not go with --rewrite, --diff or --force")
    if target == "tflite" and (layer or helpers or rewrite or diff):
        raise click.UsageError("--target tflite writes no module, so it does not go with options for one")
    implied = {"float32": True, "jit": False} if target == "tflite" else {"layer": True} if layer else {}
    selection, failed = replace(selection, options={**selection.options, **implied}), False
    for unit in selection.units(output, examples, helpers):
        report.problems(unit, selection.debug)
        failed |= bool(unit.refusals)
        try:
            with internal_errors(selection.debug, (BrokenPipeError,)):
                if unit.targets and target == "tflite":
                    failed |= not write_models(unit, output, force, check)
                elif unit.targets and check:
                    failed |= not _is_current(unit)
                elif unit.targets and diff:
                    _show_diff(unit)
                elif unit.targets:
                    _write(unit, force, rewrite, selection.debug)
        except ConversionError as error:
            report.error(error, debug=selection.debug)
            failed = True
    raise SystemExit(int(failed))


def _texts(unit: Unit) -> dict[Path, str]:
    """What the unit's files should hold. Any shared module comes first, so that it is written before its importer."""
    from np2tf.compiler import render_module
    from np2tf.project.helpers import with_shared_helpers
    from np2tf.project.output import stamped

    text = render_module([target.compiled for target in unit.targets], unit.file.name)
    entries = [target.entry for target in unit.targets]
    if unit.helpers is None:
        return {unit.output: stamped(text, entries)}
    text, shared = with_shared_helpers(text, unit.output, unit.helpers)
    return {unit.helpers: stamped(shared), unit.output: stamped(text, entries)}


def _is_current(unit: Unit) -> bool:
    from np2tf.project.output import read_generated

    stale = False
    for path, text in _texts(unit).items():
        if (existing := read_generated(path)) == text:
            report.say("up to date", str(path), "bold green")
        else:
            message, stale = f"{path}; run the same command without --check", True
            report.say("missing" if existing is None else "out of date", message, "bold red", problem=True)
    return not stale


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
    from np2tf.project.output import write_atomically
    from np2tf.project.targets import resolve

    _check_destinations(unit, force)
    before, after = _rewritten(unit) if rewrite else (b"", b"")
    changed = _store(unit)
    for target in unit.targets:
        _describe(target, unit)
    for path, is_changed in changed.items():
        report.say("wrote" if is_changed else "unchanged", str(path), "bold green")
    if after != before:
        write_atomically(unit.file, after)
        report.say("rewrote", str(unit.file), "bold green")
        # The new import moves every line, and the generated messages give line numbers.
        for moved in resolve(unit.requests, debug):
            if [target.name for target in moved.targets] == [target.name for target in unit.targets]:
                _store(moved)


def _check_destinations(unit: Unit, force: bool) -> None:
    from np2tf.project.helpers import shared_users
    from np2tf.project.output import check_replaceable, read_generated

    if unit.helpers and unit.helpers.resolve() == unit.output.resolve():
        raise bad_input(f"{unit.output} cannot hold its own shared helpers", "choose another file with --helpers")
    destinations = {unit.output: "-o"} | ({unit.helpers: "--helpers"} if unit.helpers else {})
    for path, option in destinations.items():
        if path.exists() and path.samefile(unit.file):
            raise bad_input(f"{path} is the file being converted", f"choose another with {option}")
        if path.stem in _NEEDED and not path.with_name("__init__.py").exists():
            raise bad_input(f"{path} would hide the module `{path.stem}`", f"choose another name with {option}")
        if not path.resolve().parent.is_dir():
            raise bad_input(
                f"{path} cannot be written: its folder does not exist", f"choose another place with {option}"
            )
        if not force:
            check_replaceable(path, option)
            if (text := read_generated(path)) and (shared_users(text) is None) != (path == unit.output):
                held = "the helpers of other files" if path == unit.output else "converted functions"
                raise bad_input(f"{path} holds {held}", f"choose another with {option}, or overwrite it with --force")


def _store(unit: Unit) -> dict[Path, bool]:
    """Gives whether each file changed."""
    from np2tf.project.helpers import needs_search_path
    from np2tf.project.output import read_generated, write_atomically

    texts = _texts(unit)
    existing = {path: read_generated(path) or "" for path in texts}
    changed = {path: existing[path] != text for path, text in texts.items()}
    for path in filter(changed.get, texts):
        write_atomically(path, texts[path].encode(), "-o" if path == unit.output else "--helpers")
    if changed[unit.output]:
        old, new = (re.findall(r"^def ([^\W_]\w*)\(", each[unit.output], re.M) for each in (existing, texts))
        entries = [name for name in old if f"{name}_batch" in old or f"{name}_pipeline" in old]  # and not their stages
        lost = [name for name in entries if name not in new]
        report.notes(Note(f"{unit.output} no longer has `{name}`", warning=True) for name in lost)
        if not unit.output.stem.isidentifier():
            report.notes([Note(f"`import` cannot name {unit.output}; choose another name with -o", warning=True)])
        if unit.helpers and (folder := needs_search_path(unit.output, unit.helpers)):
            report.notes([Note(f"{unit.output} imports {unit.helpers}, so {folder} must be on Python's path")])
    return changed


def _describe(target: Target, unit: Unit) -> None:
    from np2tf.emit.layer import layer_name
    from np2tf.emit.tables import compiled_in

    expression = target.entry.handover.expression
    report.say("converted", expression if expression == target.name else f"{expression} as {target.name}", "bold green")
    if target.assumed:
        report.say("  assumed", report.assumptions(target.assumed))
    report.notes([*target.compiled.notes, *compiled_in(target.compiled.sample)])
    function, parallel = f"{unit.output.stem}.{target.name}", "num_parallel_calls=tf.data.AUTOTUNE"
    if target.options.layer:
        report.say("  in a model:", f"{unit.output.stem}.{layer_name(target.name)}()")
    if target.dataset is not None:
        _describe_dataset(target.dataset, function)
        return
    report.say("  per sample:", f"dataset.map({_mapped(target, function)}, {parallel})")
    per_batch = f"dataset.batch(128).map({_mapped(target, f'{function}_batch')}, {parallel})"
    if not target.compiled.varies:
        report.say("  per batch:", per_batch)
    elif sized := _types_that_fix_the_result(target):
        report.say("  per batch:", per_batch)
        advice = f"for a fixed shape, and faster code, give your own sizes, as in {report.assumptions(sized)}"
        report.notes([Note(f"the result's shape follows sizes that are not known; {advice}")])
    else:
        report.say("  per batch:", "the result's shape varies by sample; use `padded_batch` after the map")


def _describe_dataset(dataset: Sized, function: str) -> None:
    from np2tf.api.hooks.reshuffle import hooks_of
    from np2tf.project.datasets import gives_batches

    batch_size = None if gives_batches(dataset) else 128
    report.say("  dataset:", f"{function}_pipeline(range({len(dataset)}), {batch_size}, shuffle=True)")
    for hook in hooks_of(dataset):
        lost = f"`{hook}` is not in the file, whose items are always the present ones; np2tf.pipeline(dataset) has it"
        report.notes([Note(lost, warning=True)])


def _types_that_fix_the_result(target: Target) -> dict[str, Spec]:
    """The inputs of unknown size, at likely sizes, if with those the result has one shape."""
    from np2tf import trees
    from np2tf.compiler import compile_function
    from np2tf.signature import Spec

    def sized(leaf: object) -> object:
        if not isinstance(leaf, Spec):
            return leaf
        likely = _LIKELY_SHAPES.get(len(leaf.shape), (_LIKELY_SIZE,) * len(leaf.shape))
        return replace(leaf, shape=tuple(old if isinstance(old, int) else new for old, new in zip(leaf.shape, likely)))

    types = {
        name: new
        for name, given in target.inputs.items()
        if isinstance(new := sized(given.spec), Spec) and new != given.spec
    }
    try:
        args, kwargs = trees.map_leaves(sized, (target.args, target.kwargs))
        return types if types and not compile_function(target.function, args, kwargs, target.options).varies else {}
    except ConversionError:
        return {}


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
