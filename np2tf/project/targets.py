"""From requests to compiled functions. Every command that takes `FILE[:name]` starts here."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from np2tf.errors import Code, ConversionError, Note
from np2tf.project.arguments import Arguments, bind, check_names, site_constants
from np2tf.project.datasets import is_dataset, over_indices
from np2tf.project.entry_points import Entry, Outline
from np2tf.project.inputs import Input
from np2tf.project.loader import evaluate
from np2tf.project.mistakes import bad_input, internal_errors
from np2tf.project.output import remembered_handovers
from np2tf.project.request import Request
from np2tf.project.source import read_source
from np2tf.project.trials import search
from np2tf.signature import Options, Spec, Unavailable

if TYPE_CHECKING:
    from np2tf.compiler import Compiled

_NOT_PYTHON = {"true": "True", "yes": "True", "on": "True", "false": "False", "no": "False", "off": "False"}
_NOT_PYTHON |= {"none": "None", "null": "None", "nan": "float('nan')", "inf": "float('inf')"}


@dataclass(frozen=True)
class Target:
    """One entry point, loaded, typed and compiled."""

    entry: Entry
    function: Callable[..., Any]  # the user's original
    args: tuple[Any, ...]  # trees of Spec, Untyped and constants, as `compile_function` took them
    kwargs: dict[str, Any]
    options: Options
    compiled: Compiled
    inputs: Mapping[str, Input]  # each Spec by its dotted name, with any bounds and example
    assumed: Mapping[str, Any]  # those that were inferred
    fixed: Mapping[str, str]  # the parameters that are no part of a sample, as the user wrote their values
    dataset: Any = None  # the object whose `__getitem__` the function is

    @property
    def name(self) -> str:
        return self.entry.name


@dataclass(frozen=True)
class Refusal:
    name: str  # of the entry point; empty where the whole file is at fault
    error: ConversionError
    assumed: Mapping[str, Any] = field(default_factory=dict)
    attempt: tuple[Any, ...] | None = None  # the function, args, kwargs and options, if it got as far as the compiler


@dataclass
class Unit:
    """What goes into one generated file."""

    file: Path
    output: Path
    requests: list[Request]
    outline: Outline | None = None  # None if the file could not be read
    targets: list[Target] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def helpers(self) -> Path | None:
        """The shared module that the file takes its helpers from."""
        named = {request.helpers.resolve(): request.helpers for request in self.requests if request.helpers}
        if len(named) > 1:
            message = f"{self.output} is to have its helpers in {' and in '.join(map(str, named.values()))}"
            raise bad_input(message, "give all the targets of one output the same `helpers`")
        return next(iter(named.values()), None)


def resolve(requests: Sequence[Request], debug: bool = False) -> Iterator[Unit]:
    """One unit for each generated file, compiled when it is asked for. With `debug`, a compiler fault is raised."""
    units: dict[Path, Unit] = {}
    for request in requests:
        unit = units.setdefault(request.destination.resolve(), Unit(request.file, request.destination, []))
        if unit.file.resolve() != request.file.resolve():
            message = f"{unit.file} and {request.file} would both be written to {unit.output}"
            raise bad_input(message, "give each an output of its own")
        unit.requests.append(request)
    for unit in units.values():
        try:
            with internal_errors(debug):
                _fill(unit, debug)
        except ConversionError as error:
            unit.refusals.append(Refusal("", error))
        yield unit


def _fill(unit: Unit, debug: bool) -> None:
    source = read_source(unit.file)
    unit.outline = outline = Outline(source, unit.output.stem, remembered_handovers(unit.output))
    unit.notes = outline.notes
    wanted = _entries(unit, outline)
    texts = [
        text
        for entry, request in wanted
        for text in (entry.handover.expression, *request.constants.values(), *site_constants(entry))
    ]
    values = dict(zip(texts, evaluate(source, texts)))
    _check_stated_names(wanted, values)
    for entry, request in wanted:
        try:
            with internal_errors(debug):
                outcome = _compile(entry, request, values)
        except ConversionError as error:
            outcome = Refusal(entry.name, error)
        if isinstance(outcome, Target):
            unit.targets.append(outcome)
        elif entry.is_tensorflow:
            unit.notes.append(Note(f"`{entry.name}` uses no NumPy, and is left as it is"))
        else:
            unit.refusals.append(outcome)


def _entries(unit: Unit, outline: Outline) -> list[tuple[Entry, Request]]:
    """Each entry point with its request. One that is named takes the place of the same one discovered."""
    wanted: dict[str, tuple[Entry, Request]] = {}
    for request in sorted(unit.requests, key=lambda request: bool(request.expression)):
        request = replace(request, constants={k: _quoted(text, outline) for k, text in request.constants.items()})
        try:
            for entry in (
                [outline.named(request.expression, request.name)] if request.expression else outline.discover()
            ):
                earlier = wanted.get(entry.name)
                if earlier and earlier[1].expression and earlier[1] != request:
                    help = f"name one of them, as in `{unit.file}:other_name={entry.handover.expression}`"
                    raise bad_input(f"two functions in {unit.output} would be called `{entry.name}`", help)
                wanted[entry.name] = entry, request
        except ConversionError as error:
            unit.refusals.append(Refusal(request.expression, error))
    return list(wanted.values())


def _quoted(text: str, outline: Outline) -> str:
    """The shell takes the quotes off `mode='edge'`, so a bare word that the file does not define is a string."""
    node = ast.parse(text, mode="eval").body
    if not isinstance(node, ast.Name) or node.id in outline.bindings or node.id in outline.imports.targets:
        return text
    if node.id.lower() in _NOT_PYTHON:
        raise bad_input(f"`{text}` is not a Python value", f"did you mean `{_NOT_PYTHON[node.id.lower()]}`?")
    return text if isinstance(getattr(builtins, node.id, None), type) else repr(node.id)


def _check_stated_names(wanted: list[tuple[Entry, Request]], values: Mapping[str, Any]) -> None:
    """A name given on the command line goes to every function of the file, and need only suit one."""
    try:
        functions = [_original(entry, values)[0] for entry, _ in wanted]
        parameters = {name: None for function in functions for name in inspect.signature(function).parameters}
    except (ConversionError, TypeError, ValueError):
        return  # the name may belong to this function, which gets a refusal of its own
    for _, request in wanted:
        check_names(request, parameters)


def _original(entry: Entry, values: Mapping[str, Any]) -> tuple[Callable[..., Any], Options]:
    expression = entry.handover.expression
    value = values[expression]
    if isinstance(value, Unavailable):
        help = "give it a value that the top level of the file can compute, or use `np2tf.auto` in the running script"
        raise ConversionError(Code.NEEDS_CONSTANT, f"`{expression}` cannot be loaded: {value.reason}", help)
    if isinstance(value, type):
        raise bad_input(f"`{expression}` is a class", f"name an instance, as in `FILE:'{expression}(...)'`")
    if not callable(value) and is_dataset(value):
        return value.__getitem__, Options()
    if not callable(value):
        raise bad_input(f"`{expression}` is a {type(value).__name__}, not a function")
    if isinstance(getattr(value, "options", None), Options):  # made by `np2tf.auto`
        return value.original, value.options
    return value, Options()


def _compile(entry: Entry, request: Request, values: Mapping[str, Any]) -> Target | Refusal:
    function, options = _original(entry, values)
    dataset = None if callable(value := values[entry.handover.expression]) else value
    request = request if dataset is None else over_indices(request, dataset, entry.handover.expression)
    options = replace(options, **request.options, standalone=True)
    arguments = bind(function, entry, request, values)
    assumed, outcome = search(functools.partial(_attempt, function, arguments, options, entry.name), arguments.guesses)
    if isinstance(outcome, ConversionError):
        from np2tf.frontend.entry import add_blockers

        add_blockers(outcome, function, *arguments.call(assumed), options)
        return Refusal(entry.name, outcome, assumed, (function, *arguments.call(assumed), options))
    inputs = arguments.stated | {name: Input(spec) for name, spec in assumed.items() if isinstance(spec, Spec)}
    return Target(
        entry, function, *arguments.call(assumed), options, outcome, inputs, assumed, arguments.fixed, dataset
    )


def _attempt(
    function: Callable[..., Any], arguments: Arguments, options: Options, name: str, chosen: Mapping[str, Any]
) -> Compiled:
    from np2tf.compiler import compile_function  # here, so that a mistyped file or name is reported at once

    return compile_function(function, *arguments.call(chosen), options, name)
