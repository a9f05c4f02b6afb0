"""A generated function's parameters, the checks on its arguments, and the shape of its result."""

from __future__ import annotations

import dataclasses
import inspect
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from np2tf import trees
from np2tf.emit.code import Variable, listed, tupled
from np2tf.emit.constants import literal
from np2tf.emit.module import OWN_NAME, Module
from np2tf.emit.printing import Printer, indented
from np2tf.emit.shapes import is_exact
from np2tf.emit.text import docstring_lines, free_name, identifier
from np2tf.emit.writer import Writer
from np2tf.ir.core import FLOAT, SINGLE, Constant, Value
from np2tf.ir.ops import Kernel
from np2tf.ir.program import Input, Output, Program
from np2tf.runtime import arguments, draws
from np2tf.signature import Untyped

_Parameter = inspect.Parameter
_VARIADIC = (_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD)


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

    text: str
    path: str  # as --input names it
    hint: str

    def member(self, tree: Any, key: Any) -> _Place:
        step = f"[{literal(key)}]" if isinstance(tree, (dict, tuple, list)) else f".{key}"
        name = tree._fields[key] if hasattr(tree, "_fields") else key
        return _Place(self.text + step, f"{self.path}.{key}", name if isinstance(name, str) else f"{self.hint}_{key}")


class EntryPoint:
    def __init__(
        self, program: Program, module: Module, origin: str, unrounded: Mapping[Value, Constant] | None
    ) -> None:
        """With `unrounded` (see `precision`), the function takes float64 as well as float32."""
        self.program, self.module, self.writer = program, module, Writer(module, unrounded)
        self.writer.suffix = "_batch" if program.batched else ""
        self._either_precision = unrounded is not None
        name = program.name.removesuffix("_batch") if program.batched else program.name
        self._target = shlex.quote(f"{origin or 'FILE'}:{name}")
        bound = program.signature.bind_partial()
        bound.arguments.update(program.arguments)
        bound.apply_defaults()  # these were folded in too
        self._arguments = bound.arguments
        self._untyped: dict[Untyped, str] = {}
        self._inputs: dict[Value, tuple[_Place, bool]] = {}  # with whether the function reads it
        self._as_given: dict[Value, Variable] = {}  # before any widening
        self._shapes: dict[Value, Variable] = {}  # static shapes

    def source(self) -> str:
        program, writer, seed = self.program, self.writer, seed_parameter(self.program)
        params = {name: writer.symbols.variable(name, kept=True) for name in (*program.signature.parameters, seed)}
        with writer.inside(program.name) as function:
            function.params = list(params.values())
            for name, tree in self._arguments.items():
                self._receive(tree, _Place(params[name].token, name, name), name not in program.unused)
            self._share_sizes()
            self._make_key(params[seed].token)
            writer.write(program.body)
            function.result.text = self._result(program.result)
        body = Printer(self.module, writer.symbols, {variable: name for name, variable in params.items()}).body(
            function
        )
        header = f"@tf.autograph.experimental.do_not_convert\ndef {program.name}{self._signature()}:"
        return "\n".join([self.module.aliased(header), *indented([*docstring_lines(program.doc), *body])])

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

    def _check(self, helper: Any, *texts: str) -> None:
        self.writer.add([], f"{self.writer.helper(helper)}({', '.join(texts)})", effect=True)

    def _receive(self, tree: Any, place: _Place, is_read: bool) -> None:
        if isinstance(tree, Input):
            self._receive_input(tree, place, is_read)
        elif isinstance(tree, Untyped):
            self._untyped[tree] = place.text
        elif not _is_constant(tree):
            members = trees.children(tree) or {}
            if is_read and self._needs_exactly(tree, place):
                self._check(arguments._members, place.text, str(literal(list(members))), repr(place.path))
            for key, member in members.items():
                self._receive(member, place.member(tree, key), is_read)
        elif is_read and (text := literal(tree)) is not None:
            self._check(arguments._fixed, place.text, text, repr(place.path))
        elif is_read:
            self._check(arguments._fixed_object, place.text, repr(arguments._digest(tree)), repr(place.path))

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
        text = f"tf.convert_to_tensor({place.text})"
        sets_precision = is_read and self._either_precision and value.dtype == SINGLE and writer.precision is None
        if is_read:
            dtypes = [writer.dtype(dtype) for dtype in (value.dtype, *([FLOAT] if sets_precision else leaf.also))]
            dtype = dtypes[0] if len(dtypes) == 1 else listed(dtypes)
            if len(dtypes) > 2:
                dtype = self.module.define(self.module.tables, "INTEGERS", f"{OWN_NAME} = {self.module.aliased(dtype)}")
            shape = [size if isinstance(size, int) else None for size in value.shape]
            texts = [place.text, dtype, str(shape), repr(place.path), repr(self._target)]
            text = f"{writer.helper(arguments._input)}({', '.join(texts + ['batched=True'] * self.program.batched)})"
        variable = self._as_given[value] = writer.let(place.hint, text, kept=True, effect=is_read)
        self._shapes[value] = writer.let(f"{place.hint}_shape", f"{variable.token}.shape", kept=True)
        if sets_precision:
            writer.precision = writer.let("dtype", f"{variable.token}.dtype", kept=True)
        if leaf.also:
            variable = writer.let(place.hint, f"tf.cast({variable.token}, tf.int64)")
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
            hint = "rows" if self.program.batched and axis == 0 else ""
            self.writer.measure_axis(size, first, axis, hint).kept = True
            for other, other_axis in others:
                if self._inputs[other][1]:
                    paths = [self._inputs[value][0].path for value in (first, other)]
                    message = f"{paths[0]}.shape[{axis}] and {paths[1]}.shape[{other_axis}] must be equal"
                    pair = [self._as_given[first].token, str(axis), self._as_given[other].token, str(other_axis)]
                    self._check(arguments._same_size, *pair, repr(message))

    def _make_key(self, seed: str) -> None:
        writer, key = self.writer, self.program.body.params[-1]
        for rows in key.shape:
            if isinstance(rows, Value) and rows not in writer.variables:
                counted = listed([*self._untyped.values(), seed])
                writer.variables[rows] = writer.let("rows", f"{writer.helper(arguments._rows)}({counted})", kept=True)
        if key in self.program.body.results or any(key in node.inputs for node in self.program.body.nodes):
            text = f"{writer.helper(draws._keys)}({', '.join([seed, *map(writer.size, key.shape)])})"
            writer.variables[key] = writer.let("keys" if key.shape else "key", text, kept=True)

    def _result(self, tree: Any) -> str:
        if isinstance(tree, Output):
            return self._output(self.program.body.results[tree.index])
        if isinstance(tree, Untyped):
            return self._untyped[tree]
        members = trees.children(tree)
        if members is None:
            return str(literal(tree))
        texts = [self._result(member) for member in members.values()]
        if isinstance(tree, dict):
            return f"{{{', '.join(f'{literal(key)}: {text}' for key, text in zip(members, texts))}}}"
        if isinstance(tree, (tuple, list)) and not hasattr(tree, "_fields"):
            return listed(texts) if isinstance(tree, list) else tupled(texts)
        name, fields = identifier(type(tree).__name__), list(getattr(tree, "_fields", members))
        renamed = ", rename=True" if any(field.startswith("_") for field in fields) else ""
        definition = f"{OWN_NAME} = {self.module.imported('collections')}.namedtuple({name!r}, {fields}{renamed})"
        return f"{self.module.define(self.module.tables, name, definition)}({', '.join(texts)})"

    def _output(self, value: Value) -> str:
        """With all of its shape that is fixed, or that the arguments fix when the function is traced."""
        if value in self._as_given:
            return self._as_given[value].token
        text, holders = self.writer.tensor(value), self._holders()
        sizes = []
        for size in value.shape:
            if isinstance(size, Value) and size in holders:
                sizes.append(f"{self._shapes[holders[size][0][0]].token}[{holders[size][0][1]}]")
            else:
                sizes.append(str(size) if isinstance(size, int) else "None")
        keeps_rank = value.node is not None and not isinstance(value.node.primitive, Kernel)
        if is_exact(value, self.writer.exact) or (keeps_rank and set(sizes) == {"None"}):
            return text
        twin = next((other for other, (_, read) in self._inputs.items() if read and other.shape == value.shape), None)
        return (
            f"tf.ensure_shape({text}, {listed(sizes) if twin is None or value.is_static else self._shapes[twin].token})"
        )
