"""Checks the functions that a command line or the settings name."""

from __future__ import annotations

import sys
import types
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from np2tf.api.serving.lite import interpreted
from np2tf.checking.code import converted, in_memory, of_file
from np2tf.checking.examples import read_examples
from np2tf.checking.inputs import Leaf
from np2tf.checking.judging import leeway_for
from np2tf.checking.preview import Preview, preview_of
from np2tf.checking.report import Report
from np2tf.checking.session import Effort, run_check
from np2tf.checking.subject import Subject, as_leaf
from np2tf.project.helpers import execute
from np2tf.project.inputs import Input
from np2tf.project.mistakes import bad_input, describe
from np2tf.project.output import read_generated
from np2tf.project.request import Request
from np2tf.project.targets import Refusal, Target, Unit
from np2tf.signature import Examples


def check_target(
    unit: Unit,
    target: Target,
    against: Path | None,
    effort: Effort,
    tolerance: float | None = None,
    examples: Mapping[str, Leaf] | None = None,
) -> Report:
    """Against a file if one is given, and else against a fresh conversion."""
    subject, leaves = _given(target, examples or {})
    options = target.options
    if against is None:
        code = converted(subject, target.compiled, unit.file.name)
    elif against.suffix == ".tflite" and against.is_file():
        module, options = interpreted(against, target.compiled), replace(options, float32=True)
        code = of_file(target.name, "", lambda: module)
    elif (text := read_generated(against)) is None:
        raise bad_input(f"{against} does not exist", f"write it with `np2tf convert {unit.file}`")
    else:
        code = of_file(target.name, text, lambda: _imported(against, text))
    report = run_check(subject, leaves, code, leeway_for(target.compiled, options, tolerance), effort)
    report.file = report.file or str(unit.file)
    return report


def preview_target(target: Target, count: int, seed: int, examples: Mapping[str, Leaf]) -> Preview:
    subject, leaves = _given(target, examples)
    code, compiled = in_memory(subject, target.name)
    return preview_of(subject, leaves, code, leeway_for(compiled, target.options), count, seed)


def _given(target: Target, examples: Mapping[str, Leaf]) -> tuple[Subject, list[Leaf]]:
    subject = Subject(target.function, target.args, target.kwargs, target.options)
    named = zip(subject.names, subject.specs)
    return subject, [_leaf(target.inputs.get(name, Input(spec)), examples.get(name), name) for name, spec in named]


def committed_file(unit: Unit) -> Path | None:
    return unit.output if unit.output.is_file() else None


def refused(unit: Unit, refusal: Refusal) -> Report:
    span = refusal.error.span
    file, line = (span.file, span.line) if span else (str(unit.file), 0)
    return Report(refusal.name or str(unit.file), reason=str(refusal.error), file=file, line=line)


def _leaf(given: Input, real: Leaf | None, name: str) -> Leaf:
    if real is None:
        return Leaf(given.spec, given.bounds, [] if given.example is None else [as_leaf(given.example)], is_varied=True)
    fits = len(real.spec.shape) == len(given.spec.shape) and all(
        not isinstance(stated, int) or stated == size for stated, size in zip(given.spec.shape, real.spec.shape)
    )
    if not fits or (
        real.spec.dtype != given.spec.dtype and not (given.spec.any_width and real.spec.dtype.kind in "iu")
    ):
        raise bad_input(f"the examples of `{name}` are {real.spec}, but its type is {given.spec}")
    return replace(real, spec=given.spec, examples=[example.astype(given.spec.dtype) for example in real.examples])


def _imported(path: Path, text: str) -> types.ModuleType:
    """A new copy, from the text itself: cached bytecode can outlive an edit made within the same second."""
    module = types.ModuleType(f"np2tf_against_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        execute(path, text, module)
    except (Exception, SystemExit) as error:
        raise bad_input(f"{path} cannot be imported: {describe(error)}") from None
    finally:
        sys.path.remove(folder)
        del sys.modules[module.__name__]
    return module


def with_examples(
    requests: Sequence[Request], texts: Sequence[str], count: int
) -> tuple[list[Request], dict[str, Leaf]]:
    """The real inputs that `--examples` names, and the requests with their types where none is stated."""
    real = {name: leaf for text in texts for name, leaf in read_examples(text, count).items()}
    stated = {name: Input(leaf.spec) for name, leaf in real.items()}
    examples = Examples.by_name({name: leaf.examples for name, leaf in real.items()})
    learned = {"examples": examples} if examples else {}
    return [
        replace(request, inputs={**stated, **request.inputs}, options={**request.options, **learned})
        for request in requests
    ], real
