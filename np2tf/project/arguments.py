"""Decide what each parameter of an entry point is: a constant, a stated type, or a type still to be found."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from np2tf.errors import Code, ConversionError
from np2tf.project.call_sites import Site
from np2tf.project.entry_points import Entry
from np2tf.project.guesses import Annotation, guesses, python_scalar, read_annotation
from np2tf.project.hints import Usage
from np2tf.project.inputs import Input, parse_type
from np2tf.project.mistakes import bad_input, suggestion
from np2tf.project.request import Request
from np2tf.project.usage import trace_usage
from np2tf.signature import Kind, Spec, Unavailable, Untyped

_RUN_TIME, _ABSENT = object(), object()
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@dataclass
class Arguments:
    signature: inspect.Signature
    trees: dict[str, Any] = field(default_factory=dict)  # by parameter; a leaf is a Spec, an Untyped or a constant
    stated: dict[str, Input] = field(default_factory=dict)  # by dotted name, as are the guesses
    guesses: dict[str, list[Any]] = field(default_factory=dict)  # for each Untyped, most likely first
    fixed: dict[str, str] = field(default_factory=dict)  # parameters that are no part of a sample, as written

    def call(self, chosen: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """`args` and `kwargs`, with these guesses in place."""

        def fill(tree: Any) -> Any:
            if type(tree) is dict:
                return {key: fill(member) for key, member in tree.items()}
            if type(tree) is tuple:
                return tuple(map(fill, tree))
            return chosen.get(tree.name, tree) if isinstance(tree, Untyped) else tree

        bound = self.signature.bind_partial()
        bound.arguments.update(fill(self.trees))
        return bound.args, bound.kwargs


def site_constants(entry: Entry) -> Iterator[str]:
    """The expressions that the entry's call sites pass and that may be constants."""
    for site in entry.sites:
        for key, value in _passed(site):
            if not _is_run_time(entry, site, key, value):
                yield ast.unparse(value)


def bind(function: Callable[..., Any], entry: Entry, request: Request, values: Mapping[str, Any]) -> Arguments:
    """`values` holds the request's constants and the site constants, by their text."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        raise ConversionError(Code.NO_SOURCE, f"`{entry.handover.expression}` is not written in Python") from None
    return _Binder(function, signature, entry, request, values).bind()


@dataclass
class _Binder:
    function: Callable[..., Any]
    signature: inspect.Signature
    entry: Entry
    request: Request
    values: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.arguments = Arguments(self.signature)
        self.parameters = self.signature.parameters
        self.positional = [name for name, each in self.parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]

    def bind(self) -> Arguments:
        known = {name: self.values[text] for name, text in self.request.constants.items()}
        usages = trace_usage(self.function, self.positional, known)
        for name, dtype in zip(self._names_of_tensors(), self.entry.handover.results):
            if name in usages:
                usages[name].declared = dtype
        for name, parameter in self.parameters.items():
            tree = self._parameter(parameter, usages.get(name, Usage([name])))
            if tree is not _ABSENT:
                self.arguments.trees[name] = tree
        return self.arguments

    def _name_at(self, key: int | str) -> str:
        return key if isinstance(key, str) else self.positional[key] if key < len(self.positional) else ""

    def _names_of_tensors(self) -> dict[str, str]:
        tensors = self.entry.handover.tensors
        return {self._name_at(int(key) if key.isdigit() else key): dtype for key, dtype in tensors.items()}

    def _parameter(self, parameter: inspect.Parameter, usage: Usage) -> Any:
        name, annotation = parameter.name, read_annotation(parameter.annotation)
        if name in self.request.constants:
            self.arguments.fixed[name] = text = self.request.constants[name]
            if isinstance(self.values[text], Unavailable):
                raise bad_input(f"the constant `{name}={text}` has no value: {self.values[text].reason}")
            return self.values[text]
        if any(path.partition(".")[0] == name for path in self.request.inputs):
            return self._tree(name, usage, annotation)
        if parameter.kind is parameter.VAR_POSITIONAL and not self.positional:
            help = f"state each, as in --input '{name}.0=uint8[H,W,3]'"
            raise ConversionError(Code.NEEDS_TYPE, f"it is not known what `{self.entry.name}` takes in `*{name}`", help)
        if parameter.kind in _VARIADIC:
            return _ABSENT
        if literal := self._names_of_tensors().get(name):
            return self._leaf(name, usage, Annotation(parse_type(literal)))
        has_default = parameter.default is not parameter.empty
        supplied = [self._supplied(site, name) for site in self.entry.sites]
        if all(value is _ABSENT for value in supplied):
            return _ABSENT if has_default else self._tree(name, usage, annotation)
        supplied = [parameter.default if value is _ABSENT else value for value in supplied]
        if supplied[0] is not _RUN_TIME and all(_same(value, supplied[0]) for value in supplied):
            return supplied[0]
        tree = self._tree(name, usage, annotation)
        example = next((value for value in (*supplied, parameter.default) if type(value) in (bool, int, float)), None)
        if example is not None and name in self.arguments.guesses:
            # Sites disagree, or the value is not known: take it at run time, or else keep the default.
            self.arguments.guesses[name] = [python_scalar(type(example).__name__), *[parameter.default][:has_default]]
        return tree

    def _supplied(self, site: Site, name: str) -> Any:
        for key, value in _passed(site):
            if self._name_at(key) == name:
                if _is_run_time(self.entry, site, key, value):
                    return _RUN_TIME
                self.arguments.fixed.setdefault(name, text := ast.unparse(value))
                is_pool = type(self.values[text]).__module__.startswith(("multiprocessing", "concurrent"))
                return _RUN_TIME if is_pool or isinstance(self.values[text], Unavailable) else self.values[text]
        return _ABSENT

    def _tree(self, path: str, usage: Usage, annotation: Annotation) -> Any:
        below = [name.removeprefix(f"{path}.") for name in self.request.inputs if name.startswith(f"{path}.")]
        keys = list(dict.fromkeys(name.partition(".")[0] for name in below))
        if path in self.request.inputs and keys:
            raise bad_input(f"both `{path}` and `{path}.{below[0]}` are given a type", "keep one of them")
        if path in self.request.inputs or not (keys or usage.members):
            return self._leaf(path, usage, annotation)
        if keys and all(key.isdigit() for key in keys) and not usage.members:
            if sorted(keys) != sorted(map(str, range(len(keys)))):
                raise bad_input(f"the members of `{path}` must be numbered from 0 with no gap")
            return tuple(self._tree(f"{path}.{key}", Usage([path]), Annotation()) for key in range(len(keys)))
        members = {key: usage.members.get(key, Usage([key])) for key in (*keys, *usage.members)}
        return {key: self._tree(f"{path}.{key}", member, Annotation()) for key, member in members.items()}

    def _leaf(self, path: str, usage: Usage, annotation: Annotation) -> Spec | Untyped:
        via = self.entry.handover.via
        arrives_as_tensor = via == "py_function" or annotation.is_tensor or (via == "map" and usage.meets_tensorflow)
        is_tensor = usage.needs_tensor or (arrives_as_tensor and not usage.needs_array)
        kind = Kind.TENSOR if is_tensor else Kind.ARRAY
        if given := self.request.inputs.get(path, annotation.stated):
            # `label: int` is a Python number only where nothing shows that tf.data passes it.
            keeps_kind = given.spec.kind is Kind.PYTHON and not is_tensor and via != "numpy_function"
            self.arguments.stated[path] = given if keeps_kind else replace(given, spec=replace(given.spec, kind=kind))
            return self.arguments.stated[path].spec
        is_first = path == next(iter(self.parameters))
        self.arguments.guesses[path] = [replace(spec, kind=kind) for spec in guesses(usage, annotation, is_first)]
        return Untyped(path)


def check_names(request: Request, parameters: Mapping[str, None]) -> None:
    """Every `--input` and `--const` must name a parameter of some function that it was given for."""
    for name in (*request.inputs, *request.constants):
        if (first := name.partition(".")[0]) not in parameters:
            where = f"`{request.expression}`" if request.expression else f"any function to convert in {request.file}"
            raise bad_input(f"`{first}` is not a parameter of {where}", suggestion(first, parameters))
        if first in request.constants and name in request.inputs:
            raise bad_input(f"`{first}` is given both a type and a constant", "keep one of them")


def _passed(site: Site) -> Iterator[tuple[int | str, ast.expr]]:
    for position, value in enumerate(site.positional):
        if isinstance(value, ast.Starred):
            break
        yield position, value
    yield from ((keyword.arg, keyword.value) for keyword in site.keywords if keyword.arg)


def _is_run_time(entry: Entry, site: Site, key: int | str, value: ast.expr) -> bool:
    return site.is_local(value) or value in site.tensors or str(key) in entry.handover.tensors


def _same(left: object, right: object) -> bool:
    is_plain = type(left) is type(right) and isinstance(left, int | float | str | tuple)
    return left is right or (is_plain and repr(left) == repr(right))
