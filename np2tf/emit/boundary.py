"""A generated function's parameters, the checks on its arguments, and the shape of its result."""

from __future__ import annotations

import dataclasses
import inspect
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from np2tf import trees
from np2tf.emit import regions
from np2tf.emit.code import Expression, Function, Variable, listed, tupled
from np2tf.emit.constants import dtype_name, literal
from np2tf.emit.module import OWN_NAME, Module
from np2tf.emit.printing import Printer, indented
from np2tf.emit.shapes import is_exact
from np2tf.emit.templates import hole
from np2tf.emit.text import docstring_lines, free_name, identifier
from np2tf.emit.writer import Writer
from np2tf.ir.core import FLOAT, SINGLE, Value
from np2tf.ir.ops import Kernel
from np2tf.ir.program import Input, Output, Program
from np2tf.runtime import arguments, draws
from np2tf.signature import Untyped

_Parameter = inspect.Parameter
_VARIADIC = (_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD)
_SETTINGS_ON_A_LINE = 3


def seed_parameter(program: Program) -> str:
    """The keyword by which the generated function takes its seed."""
    return free_name("seed", program.signature.parameters)


class _Spelled(str):
    """A default that `inspect.Signature` prints as it stands."""

    def __repr__(self) -> str:
        return str(self)


def _is_constant(tree: Any) -> bool:
    return not any(isinstance(leaf, (Input, Untyped)) for leaf in trees.leaves(tree))


def _subtrees(tree: Any) -> Iterator[Any]:
    yield tree
    for member in (trees.children(tree) or {}).values():
        yield from _subtrees(member)


@dataclasses.dataclass(frozen=True)
class _Place:
    """Where in the arguments something is."""

    code: Expression
    path: str  # as --input names it
    hint: str

    def member(self, writer: Writer, tree: Any, key: Any) -> _Place:
        step = f"[{literal(key)}]" if isinstance(tree, (dict, tuple, list)) else f".{key}"
        name = tree._fields[key] if hasattr(tree, "_fields") else key
        hint = name if isinstance(name, str) else f"{self.hint}_item{key}"
        return _Place(writer.code(hole(0) + step, self.code), f"{self.path}.{key}", hint)


class EntryPoint:
    def __init__(self, program: Program, module: Module, origin: str, stage_of: str = "") -> None:
        """`stage_of` names the converted function, where this is a stage of its pipeline."""
        self.program, self.module, self.writer = program, module, Writer(module, program)
        self._either_precision = program.unrounded is not None
        name = stage_of or (program.name.removesuffix("_batch") if program.batched else program.name)
        self._target = shlex.quote(f"{origin or 'FILE'}:{name}")
        bound = program.signature.bind_partial()
        bound.arguments.update(program.arguments)
        bound.apply_defaults()  # these were folded in too
        self._arguments = bound.arguments
        self._untyped: dict[Untyped, Expression] = {}
        self._inputs: dict[Value, tuple[_Place, bool]] = {}  # with whether the function reads it
        self._as_given: dict[Value, Variable] = {}  # before any widening
        self._shapes: dict[Value, Variable] = {}  # static shapes
        self._settings: list[Expression] = []  # arguments that were folded in
        self._rows: Value | None = None  # the size of the batch, if `_batch_size` gives it
        self._is_stage = bool(stage_of) and program.name != stage_of and not program.batched
        self.function = self._written()

    def _written(self) -> Function:
        program, writer, seed = self.program, self.writer, seed_parameter(self.program)
        params = {name: Variable([name], kept=True) for name in (*program.signature.parameters, seed)}
        with writer.inside(program.name) as function:
            function.params = list(params.values())
            for name, tree in self._arguments.items():
                self._receive(tree, _Place(params[name], name, name), name not in program.unused)
            for start in range(0, len(self._settings), _SETTINGS_ON_A_LINE):
                self._check(arguments._fixed, *self._settings[start : start + _SETTINGS_ON_A_LINE])
            self._share_sizes()
            self._make_key(params[seed])
            regions.write(writer, program.body)
            function.result.value = self._result(program.result)
        return function

    def source(self, printer: Printer) -> str:
        printer.names.update({param: param.hints[0] for param in self.function.params})
        header = f"@tf.autograph.experimental.do_not_convert\ndef {self.program.name}{self._signature()}:"
        body = [*docstring_lines("" if self._is_stage else self.program.doc), *printer.body(self.function)]
        return "\n".join([self.module.aliased(header), *indented(body)])

    def _signature(self) -> inspect.Signature:
        """A folded parameter is optional, where no required one follows it. `...` stands for any object."""
        result: list[_Parameter] = []
        may_default = True
        for old in reversed([*self.program.signature.parameters.values()]):
            default, tree = old.default, self._arguments[old.name]
            is_free = may_default or old.kind is _Parameter.KEYWORD_ONLY
            if old.kind not in _VARIADIC and is_free and _is_constant(tree):
                default = tree
            if default is not _Parameter.empty:
                default = _Spelled(literal(default) or "...")
            elif old.kind not in (*_VARIADIC, _Parameter.KEYWORD_ONLY):
                may_default = False
            result.insert(0, _Parameter(old.name, old.kind, default=default))
        result.append(_Parameter(seed_parameter(self.program), _Parameter.KEYWORD_ONLY, default=None))
        return inspect.Signature(sorted(result, key=lambda parameter: parameter.kind))

    def _check(self, helper: Callable[..., None], *parts: Expression) -> None:
        self.writer.add([], self.writer.call(helper, *parts)).effect = True

    def _plain(self, value: object) -> Expression:
        return self.writer.code(str(literal(value)))

    def _receive(self, tree: Any, place: _Place, is_read: bool) -> None:
        if isinstance(tree, Input):
            self._receive_input(tree, place, is_read)
        elif isinstance(tree, Untyped):
            self._untyped[tree] = place.code
        elif not _is_constant(tree):
            members = trees.children(tree) or {}
            if is_read and self._needs_exactly(tree, place):
                self._check(arguments._members, place.code, self._plain(list(members)), self._plain(place.path))
            for key, member in members.items():
                self._receive(member, place.member(self.writer, tree, key), is_read)
        elif is_read and literal(tree) is not None:
            self._settings.append(tupled([self._plain(place.path), place.code, self._plain(tree)]))
        elif is_read:
            self._check(arguments._fixed_object, place.code, *map(self._plain, (arguments._digest(tree), place.path)))

    def _needs_exactly(self, tree: Any, place: _Place) -> bool:
        """Further keys do no harm to a dict, unless the original would have passed them on."""
        if not isinstance(tree, dict):
            return isinstance(tree, (tuple, list))
        parameter = self.program.signature.parameters.get(place.path)
        passed_on = any(
            isinstance(part, dict) and part.keys() >= tree.keys() for part in _subtrees(self.program.result)
        )
        return passed_on or (parameter is not None and parameter.kind in _VARIADIC)

    def _receive_input(self, leaf: Input, place: _Place, is_read: bool) -> None:
        writer, value = self.writer, self.program.body.params[leaf.index]
        code = writer.call("tf.convert_to_tensor", place.code)
        sets_precision = is_read and self._either_precision and value.dtype == SINGLE and writer.precision is None
        if is_read:
            dtype, others = writer.dtype(value.dtype), [FLOAT] if sets_precision else leaf.also
            if len(others) > 1:
                names = self.module.aliased(", ".join(map(dtype_name, (value.dtype, *others))))
                dtype = writer.code(self.module.define(self.module.tables, "INTEGERS", f"{OWN_NAME} = [{names}]"))
            elif others:
                dtype = listed([dtype, writer.dtype(others[0])])
            shape = [size if isinstance(size, int) else None for size in value.shape]
            keywords = {"batched": self._plain(True)} if self.program.batched else {}
            described = map(self._plain, (shape, place.path, self._target))
            code = writer.call(arguments._input, place.code, dtype, *described, **keywords)
        hints = [place.hint, place.path]
        variable = self._as_given[value] = writer.let(hints, code, kept=True, effect=is_read)
        self._shapes[value] = writer.let([f"{place.hint}_shape"], writer.code("_0.shape", variable), kept=True)
        if sets_precision:
            writer.precision = writer.let(["dtype", "precision"], writer.code("_0.dtype", variable), kept=True)
        if leaf.also:
            variable = writer.let([place.hint, f"wide_{place.hint}"], writer.code("tf.cast(_0, tf.int64)", variable))
        writer.variables[value] = variable
        writer.exact.add(value)
        self._inputs[value] = place, is_read

    def _holders(self) -> dict[Value, list[tuple[Value, int]]]:
        """For each unknown size, the inputs and axes that have it. Those that the function reads come first."""
        holders: dict[Value, list[tuple[Value, int]]] = {}
        for value in sorted(self._inputs, key=lambda value: not self._inputs[value][1]):
            for axis, size in enumerate(value.shape):
                if isinstance(size, Value):
                    holders.setdefault(size, []).append((value, axis))
        return holders

    def _share_sizes(self) -> None:
        for size, ((first, axis), *others) in self._holders().items():
            if self.program.batched and axis == 0 and self._measure_batch(size, [(first, axis), *others]):
                continue
            hints = ["rows", "batch_size"] if self.program.batched and axis == 0 else []
            self.writer.measure_axis(size, first, axis, hints).kept = not hints
            for other, other_axis in others:
                if self._inputs[other][1]:
                    paths = [self._inputs[value][0].path for value in (first, other)]
                    message = f"{paths[0]}.shape[{axis}] and {paths[1]}.shape[{other_axis}] must be equal"
                    pair = [self._as_given[first], self._plain(axis), self._as_given[other], self._plain(other_axis)]
                    self._check(arguments._same_size, *pair, self._plain(message))

    def _measure_batch(self, size: Value, holders: list[tuple[Value, int]]) -> bool:
        """In one call, if the arguments have plain names."""
        read = [holder for holder in holders if self._inputs[holder[0]][1]] or holders[:1]
        named = {self._inputs[value][0].path: self._as_given[value] for value, axis in read if axis == 0}
        if self._rows is not None or len(named) < len(read) or any(name != identifier(name) for name in named):
            return False
        writer, self._rows = self.writer, size
        if len(named) > 1:
            call = writer.call_by_name(arguments._same_batch_size, named)
        else:
            call = writer.call(arguments._batch_size, *named.values())
        writer.variables[size] = writer.let(["rows", "batch_size"], call, kept=True, effect=len(named) > 1)
        writer.from_sizes.add(size)
        return True

    def _make_key(self, seed: Variable) -> None:
        writer, key = self.writer, self.program.body.params[-1]
        for rows in key.shape:
            if isinstance(rows, Value) and rows not in writer.variables:
                counted = listed([*self._untyped.values(), seed])
                writer.variables[rows] = writer.let(["rows", "batch_size"], writer.call(arguments._rows, counted))
        if key in self.program.body.results or any(key in node.inputs for node in self.program.body.nodes):
            keys = writer.call(self.module.helper(draws._keys, listed=True), seed, *map(writer.size, key.shape))
            name = "keys" if key.shape else "key"
            writer.variables[key] = writer.let([name, f"random_{name}"], keys, kept=True)

    def _result(self, tree: Any) -> Expression:
        if isinstance(tree, Output):
            return self._output(self.program.body.results[tree.index])
        if isinstance(tree, Untyped):
            return self._untyped[tree]
        members = trees.children(tree)
        if members is None:
            return self._plain(tree)
        parts = [self._result(member) for member in members.values()]
        if isinstance(tree, dict):
            entries = (f"{literal(key)}: {hole(position)}" for position, key in enumerate(members))
            return self.writer.code(f"{{{', '.join(entries)}}}", *parts)
        if isinstance(tree, (tuple, list)) and not hasattr(tree, "_fields"):
            return listed(parts) if isinstance(tree, list) else tupled(parts)
        name, fields = identifier(type(tree).__name__), list(getattr(tree, "_fields", members))
        renamed = ", rename=True" if any(field.startswith("_") for field in fields) else ""
        definition = f"{OWN_NAME} = {self.module.imported('collections')}.namedtuple({name!r}, {fields}{renamed})"
        return self.writer.call(self.module.define(self.module.tables, name, definition), *parts)

    def _output(self, value: Value) -> Expression:
        """With all of its shape that is fixed, or that the arguments fix when the function is traced."""
        if value in self._as_given:
            return self._as_given[value]
        code, holders, unknown = self.writer.tensor(value), self._holders(), self._plain(None)
        sizes = []
        for size in value.shape:
            if isinstance(size, Value) and size in holders:
                holder, axis = holders[size][0]
                sizes.append(self.writer.code(f"_0[{axis}]", self._shapes[holder]))
            else:
                sizes.append(self._plain(size) if isinstance(size, int) else unknown)
        keeps_rank = value.node is not None and not isinstance(value.node.primitive, Kernel)
        if is_exact(value, self.writer.exact) or (keeps_rank and set(sizes) == {unknown}):
            return code
        if value.shape[:1] == (self._rows,) and not any(size in holders for size in value.shape[1:]):
            return self.writer.call(arguments._batch_of, code, self.writer.size(value.shape[0]), listed(sizes[1:]))
        twin = next((other for other, (_, read) in self._inputs.items() if read and other.shape == value.shape), None)
        shape = listed(sizes) if twin is None or value.is_static else self._shapes[twin]
        return self.writer.call("tf.ensure_shape", code, shape)
