"""Evaluates expressions, and assigns to targets."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst

from np2tf.errors import Code, ConversionError
from np2tf.frontend import attributes, calls, iterables, protocols, subscripts
from np2tf.frontend.frames import Closure, Frame, load_captured
from np2tf.frontend.scopes import Function, bound_by, parameters
from np2tf.frontend.source import Definition
from np2tf.ir import ops
from np2tf.ir.builder import current
from np2tf.samples import sites
from np2tf.staging import lists
from np2tf.staging.array import Array
from np2tf.staging.branching import either, settle
from np2tf.staging.checks import require
from np2tf.staging.decisions import Choice, decided
from np2tf.staging.heap import checkpoint
from np2tf.staging.native import NotConstant, adopt, static, to_native
from np2tf.staging.objects import Dict
from np2tf.staging.stage import Raised, as_raised

_NAMES = "Add Subtract Multiply Divide FloorDivide Modulo Power MatrixMultiply LeftShift RightShift BitAnd BitOr BitXor"
_NAMES += " LessThan LessThanEqual GreaterThan GreaterThanEqual Equal NotEqual Minus Plus BitInvert"
_FUNCTIONS = "add sub mul truediv floordiv mod pow matmul lshift rshift and_ or_ xor lt le gt ge eq ne neg pos invert"
OPERATORS = {name: getattr(operator, function) for name, function in zip(_NAMES.split(), _FUNCTIONS.split())}
_KEYWORDS = {"True": True, "False": False, "None": None, "__debug__": True}
_CONVERSIONS: dict[str | None, Callable[[Any], Any]] = {"r": repr, "s": str, "a": ascii, None: lambda value: value}


@functools.lru_cache(maxsize=4096)
def _literal(text: str) -> Any:
    return ast.literal_eval(text)


def unsupported(what: str, help: str = "see docs/python.md for what is accepted") -> ConversionError:
    return ConversionError(Code.SYNTAX, f"{what} is not supported", help)


class Expressions:
    """Each kind of node is handled by the method of its name. Any other kind is refused."""

    def __init__(self, definition: Definition, frame: Frame) -> None:
        self.definition, self.frame, self.unit = definition, frame, definition.unit

    def evaluate(self, node: Any) -> Any:
        try:
            method = getattr(self, f"on_{type(node).__name__}", None)
            if method is None:
                raise unsupported(f"this syntax ({type(node).__name__})")
            return method(node)
        except (ConversionError, Raised) as error:
            error.span = error.span or self.unit.span(node)
            raise
        except (RecursionError, MemoryError):
            raise
        except Exception as error:
            found = as_raised(error)
            found.span = self.unit.span(node)
            raise found from error

    def test(self, node: cst.BaseExpression) -> Any:
        """The truth of an expression, without keeping the value of an `and` or `or`."""
        if isinstance(node, cst.BooleanOperation):
            if isinstance(node.operator, cst.And):
                return either(self.test(node.left), lambda: self.test(node.right), lambda: False)
            return either(self.test(node.left), lambda: True, lambda: self.test(node.right))
        return protocols.truth(self.evaluate(node))

    def on_Name(self, node: cst.Name) -> Any:
        if node.value in _KEYWORDS:
            return _KEYWORDS[node.value]
        if node.value in self.definition.scope.globals:
            return load_captured(self.frame.function, node.value)
        return self.frame.load(node.value)

    def on_Integer(self, node: cst.Integer | cst.Float | cst.Imaginary | cst.SimpleString) -> Any:
        return _literal(node.value)

    on_Float = on_Imaginary = on_SimpleString = on_Integer

    def on_Ellipsis(self, _: cst.Ellipsis) -> Any:
        return ...

    def on_ConcatenatedString(self, node: cst.ConcatenatedString) -> Any:
        return protocols.binary(operator.add, self.evaluate(node.left), self.evaluate(node.right))

    def on_FormattedString(self, node: cst.FormattedString) -> Any:
        return self._formatted(node.parts, node)

    def _formatted(self, parts: Sequence[cst.BaseFormattedStringContent], string: cst.FormattedString) -> Any:
        text: Any = ""
        for part in parts:
            if isinstance(part, cst.FormattedStringText):
                quoted = f"{string.prefix.replace('f', '')}{string.quote}{part.value} {string.quote}"
                piece = _literal(quoted)[:-1].replace("{{", "{").replace("}}", "}")
            else:
                assert isinstance(part, cst.FormattedStringExpression)
                piece = self._field(part, self._formatted(part.format_spec or (), string))
            text = piece if isinstance(text, str) and not text else protocols.binary(operator.add, text, piece)
        return text

    def _field(self, part: cst.FormattedStringExpression, spec: object) -> Any:
        value, code = self.evaluate(part.expression), self.unit.module.code_for_node(part.expression)

        def formatted() -> Any:
            if attributes.formats_itself(value):
                return protocols.Message(f"{{{code}}}")  # the user's method could draw
            try:
                return format(_CONVERSIONS[part.conversion](to_native(decided(value))), static(spec))
            except NotConstant:
                rewind = checkpoint()
            try:
                if not part.conversion:
                    return calls.invoke(format, (value, spec), {})
            except ConversionError:
                rewind()
            return protocols.mention(value, f"{{{code}}}")

        return protocols.Message(f"{{{code}=}}") if part.equal else settle(formatted)

    def _elements(self, elements: Sequence[Any]) -> list[Any]:
        """As a list's entries."""
        entries: list[Any] = []
        for element in elements:
            value = self.evaluate(element.value)
            is_starred = isinstance(element, cst.StarredElement) or getattr(element, "star", "") == "*"
            entries += settle(lambda v=value: _entries(v)).cell.read() if is_starred else [value]  # type: ignore[misc]
        return entries

    def on_Tuple(self, node: cst.Tuple) -> Any:
        entries = self._elements(node.elements)
        if any(isinstance(element, cst.StarredElement) for element in node.elements):
            return settle(lambda: tuple(lists.items(lists.List(entries))))
        return tuple(entries)

    def on_List(self, node: cst.List) -> Any:
        return lists.List(self._elements(node.elements))

    def on_Set(self, node: cst.Set) -> Any:
        return calls.invoke(set, (lists.List(self._elements(node.elements)),), {})

    def on_Dict(self, node: cst.Dict) -> Any:
        result = Dict({})
        for element in node.elements:
            if isinstance(element, cst.DictElement):
                subscripts.set_item(result, self.evaluate(element.key), self.evaluate(element.value))
            else:
                calls.invoke(dict.update, (result, self.evaluate(element.value)), {})
        return result

    def on_UnaryOperation(self, node: cst.UnaryOperation) -> Any:
        if isinstance(node.operator, cst.Not):
            return protocols.negated(self.test(node.expression))
        return protocols.unary(OPERATORS[type(node.operator).__name__], self.evaluate(node.expression))

    def on_BinaryOperation(self, node: cst.BinaryOperation) -> Any:
        function = OPERATORS[type(node.operator).__name__]
        return protocols.binary(function, self.evaluate(node.left), self.evaluate(node.right))

    def on_BooleanOperation(self, node: cst.BooleanOperation) -> Any:
        left = self.evaluate(node.left)
        arms = [lambda: self.evaluate(node.right), lambda: left]
        return either(protocols.truth(left), *(arms if isinstance(node.operator, cst.And) else arms[::-1]))

    def on_Comparison(self, node: cst.Comparison) -> Any:
        def chain(left: object, targets: Sequence[cst.ComparisonTarget]) -> Any:
            right = self.evaluate(targets[0].comparator)
            outcome = _compare(targets[0].operator, left, right)
            if len(targets) == 1:
                return outcome
            return either(protocols.truth(outcome), lambda: chain(right, targets[1:]), lambda: outcome)

        return chain(self.evaluate(node.left), node.comparisons)

    def on_IfExp(self, node: cst.IfExp) -> Any:
        return either(self.test(node.test), lambda: self.evaluate(node.body), lambda: self.evaluate(node.orelse))

    def on_NamedExpr(self, node: cst.NamedExpr) -> Any:
        self.assign(node.target, value := self.evaluate(node.value))
        return value

    def attribute_name(self, node: cst.Attribute) -> str:
        name, owner = node.attr.value, self.definition.class_name.lstrip("_")
        return f"_{owner}{name}" if owner and name.startswith("__") and not name.endswith("__") else name

    def on_Attribute(self, node: cst.Attribute) -> Any:
        value = self.evaluate(node.value)
        return settle(lambda: attributes.written_attribute(value, self.attribute_name(node)))

    def key(self, node: cst.Subscript) -> Any:
        parts: list[Any] = []
        for element in node.slice:
            part = element.slice
            if isinstance(part, cst.Slice):
                parts.append(slice(*(end and self.evaluate(end) for end in (part.lower, part.upper, part.step))))
            else:
                parts += self._elements([part])
        is_tuple = (
            len(node.slice) > 1
            or isinstance(node.slice[0].comma, cst.Comma)
            or getattr(node.slice[0].slice, "star", None) == "*"
        )
        return tuple(parts) if is_tuple else parts[0]

    def on_Subscript(self, node: cst.Subscript) -> Any:
        return subscripts.get_item(self.evaluate(node.value), self.key(node))

    def on_Call(self, node: cst.Call) -> Any:
        function = self.evaluate(node.func)
        if function is super and not node.args:
            return attributes.Super(self.frame.load("__class__"), self.frame.load(self.definition.scope.parameters[0]))
        values = [self.evaluate(arg.value) for arg in node.args]

        def spread_and_call() -> Any:
            if (
                function is zip
                and [arg.star for arg in node.args] == ["*"]
                and (fields := iterables.transposed(*values))
            ):
                return calls.invoke(iter, (fields,), {})
            args: list[Any] = []
            kwargs: dict[str, Any] = {}
            for arg, value in zip(node.args, values):
                if arg.keyword:
                    kwargs[arg.keyword.value] = value
                elif arg.star == "**":
                    kwargs.update(decided(calls.invoke(dict, (value,), {})).entries())
                else:
                    args += iterables.unpack(value) if arg.star else [value]
            return calls.invoke(function, tuple(args), kwargs)

        with sites.calling(self.frame.function, self.unit.span(node)):
            return settle(spread_and_call)

    def closure(self, node: Function) -> Closure:
        defaults = tuple((p.name.value, self.evaluate(p.default)) for p in parameters(node) if p.default)
        return Closure(self.unit.definition(node, self.definition.class_name), self.frame, defaults)

    def on_Lambda(self, node: cst.Lambda) -> Any:
        return self.closure(node)

    def _comprehension(self, clause: cst.CompFor, element: _Element) -> iterables.Stream:
        clauses = [clause]
        while clauses[-1].inner_for_in:
            clauses.append(clauses[-1].inner_for_in)
        outermost, written_at = self.evaluate(clause.iter), current().origin

        every_name = frozenset[str]().union(*(bound_by(each.target) for each in clauses))
        binds_late = self.definition.scope.defers(*element.nodes)  # closures share their variables, as in Python

        def run(outer: Frame, depth: int, iterable: object, consumer: iterables.Consumer) -> Any:
            names = bound_by(clauses[depth].target)
            shared = None if not binds_late else outer if depth else Frame(outer, every_name, {})

            def visit(item: object) -> Any:
                inner = Expressions(self.definition, shared or Frame(outer, names, {}))
                inner.assign(clauses[depth].target, item)

                def past(tests: Sequence[cst.CompIf]) -> Any:
                    if tests:
                        return either(inner.test(tests[0].test), lambda: past(tests[1:]), lambda: True)
                    if depth + 1 == len(clauses):
                        return consumer(element(inner))
                    return run(inner.frame, depth + 1, inner.evaluate(clauses[depth + 1].iter), consumer)

                return past(clauses[depth].ifs)

            return iterables.for_each(iterable, visit)

        def stream(consumer: iterables.Consumer) -> Any:
            with current().at(written_at):  # it is the user's code, even while `sum` or `tuple` runs it
                return run(self.frame, 0, outermost, consumer)

        return iterables.Stream(stream)

    def on_GeneratorExp(self, node: cst.GeneratorExp | cst.ListComp | cst.SetComp) -> Any:
        return iterables.Iterator(self._comprehension(node.for_in, _Element(node.elt)))

    def on_ListComp(self, node: cst.ListComp) -> Any:
        return iterables.to_list(self.on_GeneratorExp(node))

    def on_SetComp(self, node: cst.SetComp) -> Any:
        return calls.invoke(set, (self.on_GeneratorExp(node),), {})

    def on_DictComp(self, node: cst.DictComp) -> Any:
        pairs = iterables.Iterator(self._comprehension(node.for_in, _Element(node.key, node.value)))
        return calls.invoke(dict, (pairs,), {})

    def assign(self, target: Any, value: Any) -> None:
        if isinstance(target, cst.Name):
            for variant in value.variants if isinstance(value, Choice) else (value,):
                if isinstance(variant, Array):
                    variant.label(target.value)
            self.frame.store(target.value, value)
        elif isinstance(target, cst.Subscript):
            subscripts.set_item(self.evaluate(target.value), self.key(target), value)
        elif isinstance(target, cst.Attribute):
            holder = self.evaluate(target.value)
            settle(lambda: attributes.set_attribute(holder, self.attribute_name(target), value))
        else:
            for element, part in zip(target.elements, settle(lambda: _unpacked(target.elements, decided(value)))):
                self.assign(element.value, part)


class _Element:
    """What a comprehension gives for each item."""

    def __init__(self, *nodes: cst.BaseExpression) -> None:
        self.nodes = nodes

    def __call__(self, scope: Expressions) -> Any:
        values = tuple(map(scope.evaluate, self.nodes))
        return values if len(values) > 1 else values[0]


def _entries(value: object) -> lists.List:
    return lists.List(lists.entries_of(iterables.to_list(decided(value))))


def _compare(comparison: cst.BaseCompOp, left: object, right: object) -> Any:
    if isinstance(comparison, (cst.Is, cst.IsNot)):
        found = protocols.identical(left, right)
    elif isinstance(comparison, (cst.In, cst.NotIn)):
        found = subscripts.contains(right, left)
    else:
        return protocols.binary(OPERATORS[type(comparison).__name__], left, right)
    return protocols.negated(found) if isinstance(comparison, (cst.IsNot, cst.NotIn)) else found


def _unpacked(elements: Sequence[cst.BaseElement], value: object) -> tuple[Any, ...]:
    sequence = value if lists.is_sequence(value) else decided(iterables.to_list(value))
    size, wanted = lists.length(sequence), len(elements)
    star = next((k for k, element in enumerate(elements) if isinstance(element, cst.StarredElement)), None)
    if star is None:
        require(ops.equal(size, wanted), f"expected {wanted} values to unpack")
        return tuple(adopt(lists.item(sequence, k)) for k in range(wanted))
    require(ops.greater_equal(size, wanted - 1), f"expected at least {wanted - 1} values to unpack")
    after = wanted - star - 1
    middle = iterables.to_list(subscripts.get_item(sequence, slice(star, -after or None)))
    ends = [adopt(lists.item(sequence, k if k < star else size - wanted + k)) for k in range(wanted) if k != star]
    return (*ends[:star], middle, *ends[star:])
