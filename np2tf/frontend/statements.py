"""Executes statements. `return`, `break` and `continue` set a variable, which branches merge like any other."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import libcst as cst

from np2tf.errors import Code, ConversionError
from np2tf.frontend import attributes, calls, iterables, patterns, protocols, subscripts
from np2tf.frontend.expressions import OPERATORS, Expressions, unsupported
from np2tf.frontend.fallback.regions import statement_in_python
from np2tf.frontend.frames import RESULT, Flow, Frame
from np2tf.frontend.scopes import Statement, is_forever
from np2tf.frontend.source import Definition
from np2tf.ir import ops
from np2tf.ir.core import Call, Origin
from np2tf.staging import limits
from np2tf.staging.branching import either, settle
from np2tf.staging.decisions import decided
from np2tf.staging.heap import FLOW
from np2tf.staging.native import adopt, static
from np2tf.staging.objects import DEAD, UNBOUND, Model
from np2tf.staging.stage import Raised, stage

_WAYS_OUT = ([cst.Return], [cst.Break, cst.Continue])
_CANNOT_CATCH = "this can fail at run time inside a `try`, and a graph cannot catch errors"


def _managed(manager: object, step: str, *args: None) -> object:
    manager = decided(manager)
    if isinstance(manager, Model) and (method := attributes.special_method(manager, step)):
        return calls.invoke(method, args, {})
    if not isinstance(manager, Model) or not manager.is_transparent:
        raise unsupported("this context manager", "move it outside the function")
    return manager


class Activation(Expressions):
    """One call of a function. In a generator, `consumer` takes what is yielded."""

    def __init__(
        self, definition: Definition, frame: Frame, calls: tuple[Call, ...], consumer: iterables.Consumer | None
    ) -> None:
        super().__init__(definition, frame)
        self.scope, self.calls, self.consumer = definition.scope, calls, consumer
        self.handling: list[Raised] = []

    def result(self) -> Any:
        node = self.definition.node
        if isinstance(node, cst.Lambda):
            with stage().builder.at(Origin(self.unit.span(node), (), self.calls)):
                return self.evaluate(node.body)
        if node.asynchronous:
            raise unsupported("an async function")
        body = self.scope.body(node.body)
        with stage().builder.at(replace(stage().builder.origin, comments=(), calls=self.calls)):
            self.run(body)  # choosing among several returns is this call's work too
        result = self.frame.cell.read()[RESULT]
        if self.scope.always_leaves(body) and result is not DEAD:
            return result
        return either(self.flow == int(Flow.RETURN), lambda: None if result is DEAD else result, lambda: None)

    @property
    def flow(self) -> Any:
        return self.frame.cell.read()[FLOW]

    @flow.setter
    def flow(self, value: object) -> None:
        self.frame.set(FLOW, int(value) if isinstance(value, Flow) else value)

    def run(self, statements: Sequence[Statement]) -> None:
        for position, statement in enumerate(statements):
            rest = statements[position + 1 :]
            if self._execute(statement, rest):
                return
            if not isinstance(self.flow, int):
                either(self.flow == 0, functools.partial(self._resume, rest), lambda: None)
                return
            if self.flow or not rest:
                jumped = isinstance(statement.node, (cst.Return, cst.Break, cst.Continue))
                if jumped or not self.flow:
                    self.frame.keep_only(statement.live_after, self.scope.captured)
                return

    def _resume(self, rest: Sequence[Statement]) -> None:
        self.flow = Flow.NORMAL
        self.run(rest)

    def _execute(self, statement: Statement, rest: Sequence[Statement]) -> bool:
        """Gives whether the rest of the block has been run too."""
        state, node = stage(), statement.node
        span = self.unit.span(node)
        if state.tracing.static_until is not None and state.builder.made > state.tracing.static_until:
            raise iterables.NotStatic
        with state.builder.at(Origin(span, statement.comments, self.calls)):
            try:
                limits.spend()
                if statement_in_python(self.frame, self.scope.captured, [statement, *rest]):
                    return False
                if isinstance(node, cst.If):
                    return self._if(node, rest)
                self.evaluate(node)
            except (ConversionError, Raised) as error:
                error.span = error.span or span
                raise
        return False

    def _if(self, node: cst.If, rest: Sequence[Statement]) -> bool:
        condition, arms = self.test(node.test), [self.scope.body(node.body), self.scope.body(node.orelse)]
        leaves = [self.scope.always_leaves(arm) and not isinstance(arm[-1].node, cst.Raise) for arm in arms]
        takes_rest = not isinstance(condition, bool) and any(leaves)
        if takes_rest:  # only one arm goes on, so what follows belongs in it
            arms = [arm if gone else [*arm, *rest] for arm, gone in zip(arms, leaves)]
        either(condition, lambda: self.run(arms[0]), lambda: self.run(arms[1]))
        return takes_rest

    def on_Pass(self, _: cst.Pass | cst.Global | cst.Nonlocal) -> None:
        pass

    on_Global = on_Nonlocal = on_Pass

    def on_Expr(self, node: cst.Expr) -> None:
        if not isinstance(node.value, cst.Yield):
            self.evaluate(node.value)
            return
        value = node.value.value
        if isinstance(value, cst.From):
            going = iterables.for_each(self.evaluate(value.item), self._yield)
        else:
            going = self._yield(value and self.evaluate(value))
        self.flow = either(going, lambda: int(Flow.NORMAL), lambda: int(Flow.RETURN))

    def _yield(self, item: object) -> Any:
        assert self.consumer is not None
        try:
            return self.consumer(item)
        except Raised as raised:
            raised.outside.append(self)
            raise

    def on_Assign(self, node: cst.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target.target, value)

    def on_AnnAssign(self, node: cst.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def on_AugAssign(self, node: cst.AugAssign) -> None:
        function, target = OPERATORS[type(node.operator).__name__.removesuffix("Assign")], node.target

        def updated(old: object) -> Any:
            return protocols.in_place(function, old, self.evaluate(node.value))

        if isinstance(target, cst.Subscript):
            holder, key = self.evaluate(target.value), self.key(target)
            subscripts.set_item(holder, key, updated(subscripts.get_item(holder, key)))
        elif isinstance(target, cst.Attribute):
            holder, name = self.evaluate(target.value), self.attribute_name(target)
            value = updated(settle(lambda: attributes.get_attribute(holder, name)))
            settle(lambda: attributes.set_attribute(holder, name, value))
        else:
            self.assign(target, updated(self.evaluate(target)))

    def on_Del(self, node: cst.Del) -> None:
        targets = node.target.elements if isinstance(node.target, (cst.Tuple, cst.List)) else None
        for target in [element.value for element in targets] if targets else [node.target]:
            if isinstance(target, cst.Subscript):
                subscripts.delete_item(self.evaluate(target.value), self.key(target))
            elif isinstance(target, cst.Name):
                self.frame.store(target.value, UNBOUND)
            else:
                raise unsupported("deleting an attribute")

    def on_Return(self, node: cst.Return) -> None:
        self.frame.set(RESULT, node.value and self.evaluate(node.value))
        self.flow = Flow.RETURN

    def on_Break(self, _: cst.Break) -> None:
        self.flow = Flow.BREAK

    def on_Continue(self, _: cst.Continue) -> None:
        self.flow = Flow.CONTINUE

    def on_Raise(self, node: cst.Raise) -> None:
        if node.exc is None:
            raise self.handling[-1] if self.handling else unsupported("a bare `raise` outside a handler")
        value = self.evaluate(node.exc)

        def fail() -> None:
            error = decided(value)
            raise Raised(error() if isinstance(error, type) else error, is_deliberate=True)

        settle(fail)

    def on_Assert(self, node: cst.Assert) -> None:
        def fail() -> None:
            message = self.evaluate(node.msg) if node.msg else None
            is_text = isinstance(message, (str, protocols.Message)) or getattr(message, "python_type", None) is str
            text = str(message) if is_text else self.unit.module.code_for_node(node.msg or node.test)
            raise Raised(AssertionError(text), is_deliberate=True)

        either(self.test(node.test), lambda: None, fail)

    def on_FunctionDef(self, node: cst.FunctionDef) -> None:
        decorators = [self.evaluate(decorator.decorator) for decorator in node.decorators]
        function: Any = self.closure(node)
        for decorator in reversed(decorators):
            function = calls.invoke(decorator, (function,), {})
        self.frame.store(node.name.value, function)

    def on_Import(self, node: cst.Import | cst.ImportFrom) -> None:
        names: dict[str, Any] = {}
        try:
            exec(
                self.unit.module.code_for_node(node.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)),
                self.frame.function.__globals__,
                names,
            )
        except ImportError as error:
            raise Raised(error) from None
        for name, value in names.items():
            self.frame.store(name, adopt(value, captured=True))

    on_ImportFrom = on_Import

    def _iteration(self, node: cst.For | cst.While) -> Any:
        """Run the body once. Gives whether the loop goes on."""
        self.frame.cell.write({**self.frame.cell.read(), FLOW: int(Flow.NORMAL), RESULT: DEAD})
        self.run(self.scope.body(node.body))
        going = self.flow < int(Flow.BREAK)
        if going is True:
            self.flow = Flow.NORMAL
        return going

    def _after_loop(self, node: cst.For | cst.While) -> None:
        flow, returns = self.flow, self.scope.contains(node, cst.Return, cst.Yield)

        def left_early() -> None:
            if not returns or not self.scope.contains(node, cst.Break):
                self.flow = Flow.RETURN if returns else Flow.NORMAL
            else:
                self.flow = either(flow == int(Flow.RETURN), lambda: int(Flow.RETURN), lambda: int(Flow.NORMAL))

        finished = False if is_forever(node) else flow < int(Flow.BREAK)
        either(finished, lambda: self._resume(self.scope.body(node.orelse)), left_early)

    def on_For(self, node: cst.For) -> None:
        origin = stage().builder.origin

        def visit(item: object) -> Any:
            with stage().builder.at(Origin(origin.span, (), self.calls)):
                self.assign(node.target, item)
                return self._iteration(node)

        iterables.for_each(self.evaluate(node.iter), visit)
        self._after_loop(node)

    def on_While(self, node: cst.While) -> None:
        def step(_: object) -> Any:
            return either(self._iteration(node), lambda: self.test(node.test), lambda: False)

        iterables.loop(None, step, going=self.test(node.test))
        self._after_loop(node)

    def on_Match(self, node: cst.Match) -> None:
        subject = self.evaluate(node.subject)

        def attempt(cases: Sequence[cst.MatchCase]) -> None:
            if cases:
                case = cases[0]
                fits = patterns.matches(self, case.pattern, subject)
                fits = either(fits, lambda: self.test(case.guard) if case.guard else True, lambda: False)
                either(fits, lambda: self.run(self.scope.body(case.body)), lambda: attempt(cases[1:]))

        attempt(node.cases)

    def on_With(self, node: cst.With) -> None:
        """Only a model can be a context manager, and it never swallows an error."""
        managers = []
        for item in node.items:
            managers.append(manager := self.evaluate(item.item))
            entered = settle(functools.partial(_managed, manager, "__enter__"))
            if item.asname:
                self.assign(item.asname.name, entered)
        self.run(self.scope.body(node.body))
        for manager in reversed(managers):
            settle(functools.partial(_managed, manager, "__exit__", None, None, None))

    def on_Try(self, node: cst.Try) -> None:
        if not node.finalbody:
            self._try(node)
            return
        if any(self.scope.contains(node.finalbody, *kinds) for kinds in _WAYS_OUT):
            raise unsupported("leaving a `finally` block early", "move that statement after the `try`")
        try:
            self._try(node)
        except Raised:
            self._resume(self.scope.body(node.finalbody))
            raise
        pending = {key: self.frame.cell.read()[key] for key in (FLOW, RESULT)}
        self._resume(self.scope.body(node.finalbody))
        self.frame.cell.write({**self.frame.cell.read(), **pending})

    def _try(self, node: cst.Try) -> None:
        try:
            self._guarded(node, lambda: self.run(self.scope.body(node.body)))
        except Raised as raised:
            if not node.handlers or self in raised.outside:
                raise
            self._handle(node, raised)
        else:
            either(self.flow == 0, lambda: self._resume(self.scope.body(node.orelse)), lambda: None)

    def _handle(self, node: cst.Try, raised: Raised) -> None:
        if not raised.is_exact and self._only_raises_again(node):
            raise raised
        if not raised.is_exact:
            raise ConversionError(Code.SYNTAX, _CANNOT_CATCH, "test the condition with `if` instead", raised.span)
        for handler in node.handlers:
            if handler.type is None or isinstance(raised.error, static(self.evaluate(handler.type))):
                if handler.name:
                    self.assign(handler.name.name, raised.error)
                self.handling.append(raised)
                try:
                    self._resume(self.scope.body(handler.body))
                finally:
                    self.handling.pop()
                return
        raise raised

    def _only_raises_again(self, node: cst.Try) -> bool:
        """Whether an error in the body ends the call, whichever handler takes it."""
        return all(
            self.scope.always_leaves(self.scope.body(handler.body))
            and not any(self.scope.contains(handler, *kinds) for kinds in _WAYS_OUT)
            for handler in node.handlers
        )

    def _guarded(self, node: cst.Try, body: Callable[[], None]) -> None:
        """A graph cannot catch errors, so what has a handler must be unable to fail at run time."""
        nodes = stage().builder.scope.region.nodes
        start = len(nodes)
        try:
            body()
        finally:
            added = [inner for new in nodes[start:] for inner in (new, *(n for r in new.regions for n in r.walk()))]
            risky = [
                n
                for n in added
                if n.primitive is ops.CHECK or (isinstance(n.primitive, ops.Kernel) and n.primitive.can_fail)
            ]
            if risky and not self._only_raises_again(node):
                span = risky[0].origin.span
                raise ConversionError(Code.SYNTAX, _CANNOT_CATCH, "test the condition with `if` instead", span)
