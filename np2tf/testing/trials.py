"""Runs one use of a rule on one case, under the real library and compiled, and compares the two."""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import importlib
import itertools
import linecache
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import tensorflow as tf

from np2tf.compiler import Compiled, compile_function
from np2tf.emit import load, render
from np2tf.errors import Code, ConversionError
from np2tf.ir import cost
from np2tf.signature import Kind, Options, Spec
from np2tf.testing.cases import Case, is_variable
from np2tf.testing.comparison import Comparison, Leeway, types_of

_Call = tuple[Callable[..., Any], Sequence[object]]
_serial = itertools.count()


class Mode(enum.Enum):
    EAGER = enum.auto()
    GRAPH = enum.auto()
    XLA = enum.auto()  # a graph, with everything fused that may be


@dataclass(frozen=True)
class Trial:
    """With `view`, the arguments are overwritten afterwards, to show whether the result shares their memory."""

    use: str
    case: Case
    leeway: Leeway = Leeway()
    view: bool = False
    modules: Mapping[str, str] = field(default_factory=lambda: {"np": "numpy"})

    def real_error(self) -> Exception | None:
        outcome = _real(self._function(overwrite=False), self._rows()[0])
        return outcome if isinstance(outcome, Exception) else None

    def run(self, mode: Mode) -> None:
        """Assert that the compiled use does what the real one does, per sample and for a batch of two."""
        if mode is Mode.XLA and self.case != self.case.fixed():
            return replace(self, case=self.case.fixed()).run(mode)
        with cost.at_any_size() if mode is Mode.XLA else contextlib.nullcontext():
            if (compiled := self.compiled()) is None:
                return None
            module = load(render([compiled.sample, compiled.batch_program(padded=True)], formatted=False))
        expected = [_real(compiled.function, row) for row in self._rows()]
        rows = self._rows()
        calls = [(module.use, rows[0]), (module.use_batch, [np.stack(column) for column in zip(*rows)])]
        sample, batch = _outcomes(calls, mode, self.case.static)
        leeway = replace(self.leeway, is_widened=bool(compiled.notes))
        Comparison(rows[0][:-1], leeway, f"`{self.use}` per sample").outcome(sample, expected[0])
        failures = [outcome for outcome in expected if isinstance(outcome, Exception)]
        for number, row in enumerate(rows):
            found = batch if isinstance(batch, Exception) else _row(batch, number)
            comparison = Comparison(row[:-1], leeway, f"`{self.use}` batched, row {number}", is_padded=True)
            comparison.outcome(found, failures[0] if failures else expected[number])
        return None

    def compiled(self) -> Compiled | None:
        """None if it is refused, and the library raises too."""
        plain = self._function(overwrite=False)
        try:
            if self.view or _shares_memory(_real(plain, self._rows()[0])):
                try:
                    return self._compile(self._function(overwrite=True))
                except ConversionError as error:
                    if error.code is not Code.ALIAS:  # where NumPy may or may not copy, refusing the write is right
                        raise
            return self._compile(plain)
        except ConversionError as error:
            if error.code is not Code.INTERNAL and all(isinstance(_real(plain, r), Exception) for r in self._rows()):
                return None
            if error.code is Code.NEEDS_CONSTANT and self.case != self.case.fixed():
                message = f"`{self.use}` is refused for unknown sizes; if it must be, write Use(..., fixed_sizes=True)"
                raise AssertionError(message) from error
            raise

    def _compile(self, function: Callable[..., object]) -> Compiled:
        cut = Spec(np.dtype("int64"), (), Kind.PYTHON)
        return compile_function(function, (*self.case.specs(), cut), {}, Options(), "use")

    def _rows(self) -> list[list[Any]]:
        """The last argument is the length that the ragged size is cut to."""
        size = self.case.sizes.get(self.case.ragged, 0)
        return [[*self.case.row(number), cut] for number, cut in enumerate([size // 2 + 1, size])]

    def _function(self, overwrite: bool) -> Callable[..., object]:
        """It returns the result, its types and the arguments. With `overwrite` it first writes to each array."""
        case, lines = self.case, []
        names = [variable.name for variable in case.variables]
        for variable in case.variables:
            if case.ragged in variable.symbols:
                index = ", ".join(":cut" if symbol == case.ragged else ":" for symbol in variable.symbols)
                lines.append(f"{variable.name} = {variable.name}[{index}].copy()")
        lines.append(f"result = {self.use}")
        if overwrite:  # with values that still differ by position, so that a view of the wrong elements shows
            lines += [f"{v.name}[...] = {v.name}[{'::-1,' * len(v.symbols)}]" for v in case.variables if v.symbols]
        lines.append(f"return result, types_of(result), ({''.join(f'{name}, ' for name in names)})")
        source = f"def use({', '.join([*names, 'cut'])}):\n" + "".join(f"    {line}\n" for line in lines)
        namespace: dict[str, Any] = {"types_of": types_of, "__name__": "uses"}
        filename = f"<use {next(_serial)}>"
        linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
        exec(compile(source, filename, "exec"), namespace)
        for name in _module_names(self.use):
            namespace[name] = importlib.import_module(self.modules.get(name, name))
        function: Callable[..., object] = namespace["use"]
        return function


def _module_names(use: str) -> set[str]:
    nodes = list(ast.walk(ast.parse(use)))
    read = {node.id for node in nodes if isinstance(node, ast.Name) and not is_variable(node.id)}
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return read - bound - {node.arg for node in nodes if isinstance(node, ast.arg)} - set(dir(builtins))


def _real(function: Callable[..., object], arguments: Sequence[object]) -> Any:
    """The result, or the exception."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        warnings.filterwarnings("error", "Out of bound index found")  # older NumPy only warns if the result is empty
        try:
            return function(*arguments)
        except NameError:
            raise
        except Exception as error:
            return error


def _shares_memory(outcome: Any) -> bool:
    if isinstance(outcome, Exception):
        return False
    arrays = [leaf for leaf in tf.nest.flatten(outcome[0]) if isinstance(leaf, np.ndarray)]
    return any(np.shares_memory(array, argument) for array in arrays for argument in outcome[2])


def _outcomes(calls: Sequence[_Call], mode: Mode, static: bool) -> list[Any]:
    """Each call's result, or TensorFlow's error. They share one graph unless that fails, as making one is costly."""
    tensors = [[tf.constant(np.asarray(argument)) for argument in arguments] for _, arguments in calls]

    def run(*groups: Sequence[tf.Tensor]) -> list[object]:
        return [function(*group) for (function, _), group in zip(calls, groups)]

    specs = tf.nest.map_structure(
        lambda t: tf.TensorSpec(t.shape if static else [None] * t.shape.rank, t.dtype), tensors
    )
    try:
        return list((run if mode is Mode.EAGER else tf.function(run, specs, autograph=False))(*tensors))
    except (tf.errors.OpError, ValueError) as error:  # TensorFlow may see, when it traces, that the call has to fail
        if isinstance(error, ValueError) and mode is Mode.EAGER:
            raise
        return [error] if len(calls) == 1 else [_outcomes([call], mode, static)[0] for call in calls]


def _row(tree: object, number: int) -> object:
    return tf.nest.map_structure(lambda leaf: None if leaf is None else leaf.numpy()[number], tree)
