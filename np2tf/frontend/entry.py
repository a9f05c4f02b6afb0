"""Evaluates a whole function on typed arguments, and gives its Program."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

from np2tf import trees
from np2tf.errors import Code, ConversionError, Span
from np2tf.frontend import attributes, calls, results
from np2tf.frontend.holders import Holder
from np2tf.frontend.source import definition_of
from np2tf.ir.core import KEY, Size
from np2tf.ir.liveness import prune
from np2tf.ir.program import Input, Program
from np2tf.samples.runs import Original
from np2tf.signature import Kind, Options, Spec, Untyped
from np2tf.staging import lists, stated
from np2tf.staging.array import Array, fresh
from np2tf.staging.limits import refuse_huge_constants, too_large
from np2tf.staging.native import adopt, same_tuple
from np2tf.staging.objects import Dict, Instance
from np2tf.staging.stage import Raised, internal

Captures = list[tuple[Callable[[], Any], Any]]
_RECURSION_LIMIT = 30_000
_STACK_BYTES = 256 << 20
_stack_lock = threading.Lock()


def evaluate(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], options: Options, name: str
) -> tuple[Program, Captures]:
    """Also gives what was read from outside the function, so that a later change can be seen."""
    try:
        return _Entry(function, options, careful=False).program(name, args, kwargs)
    except ConversionError as error:
        if error.code not in (Code.ALIAS, Code.LOOP):
            raise
        try:
            return _Entry(function, options, careful=True).program(name, args, kwargs)
        except ConversionError:
            raise error from None


def with_deep_stack(work: Callable[[], Any]) -> Any:
    """Nested branches nest the evaluator's own calls. A new thread is also outside any graph being traced."""
    outcome: list[Any] = []

    def run() -> None:
        try:
            outcome.extend([work(), None])
        except RecursionError:
            outcome.extend([None, ConversionError(Code.LIMIT, "the code is nested too deeply", "split it up")])
        except MemoryError:
            outcome.extend([None, too_large()])
        except (ConversionError, SystemExit) as error:
            outcome.extend([None, error])
        except BaseException as error:
            outcome.extend([None, failure := internal(error)])
            failure.__cause__ = error

    with _stack_lock:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        usual = threading.stack_size(_STACK_BYTES)
        thread = threading.Thread(target=run, name="np2tf", daemon=True)
        thread.start()
        threading.stack_size(usual)
    thread.join()
    if outcome[1] is not None:
        raise outcome[1].with_traceback(None)  # the compiler's frames are of no use to the user
    return outcome[0]


def plain_function(function: Any) -> types.FunctionType | None:
    """The function that calling this object runs first."""
    function = calls.unwrapped(function)
    if isinstance(function, (functools.partial, types.MethodType)):
        return plain_function(function.func if isinstance(function, functools.partial) else function.__func__)
    found = (
        function
        if isinstance(function, types.FunctionType)
        else inspect.getattr_static(type(function), "__call__", None)
    )
    return found if isinstance(found, types.FunctionType) else None


def _signature(function: Any, count: int) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # a C function
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(f"x{position or ''}", kind) for position in range(count)])


class _Entry:
    def __init__(self, function: Any, options: Options, careful: bool) -> None:
        self.function = calls.unwrapped(function)
        self.stage = calls.new_stage(options, careful)
        self.symbols: dict[str, Size] = {}
        self.inputs: dict[int, Array] = {}

    def program(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Program, Captures]:
        state, plain = self.stage, plain_function(self.function)
        where = Span(plain.__code__.co_filename, plain.__code__.co_firstlineno) if plain else None
        signature = _signature(self.function, len(args))
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ConversionError(
                Code.BAD_INPUT, f"`{name}` cannot take these arguments: {error}", span=where
            ) from None
        examples = state.options.examples
        real = {key: tree.model if isinstance(tree, Holder) else tree for key, tree in bound.arguments.items()}
        stated.observer.set(examples and Original(self.function, signature, real, examples).real_calls)
        with state.running():
            for key, tree in bound.arguments.items():
                bound.arguments[key] = self._declared(key, tree)
            state.key = state.builder.scope.param(KEY, [])
            try:
                held = {key: self._held(tree) for key, tree in bound.kwargs.items()}
                value = calls.invoke(self.function, tuple(map(self._held, bound.args)), held)
                result = results.finish(value)
            except Raised as raised:
                refusal = raised.refusal()
                refusal.span = refusal.span or where
                raise refusal from None
            except ConversionError as error:
                error.span = error.span or where
                error.__suppress_context__ = True
                error.__cause__ = error.__cause__ if error.code is Code.INTERNAL else None
                raise
        body = state.builder.scope.region
        prune(body)
        refuse_huge_constants(body)
        doc = (plain.__doc__ if plain else "") or ""
        unused = self._unused(plain, bound)
        program = Program(name, doc, signature, dict(bound.arguments), body, result, unused, notes=state.notes)
        return dataclasses.replace(program, remarks=state.builder.remarks), state.captures

    def _unused(self, plain: types.FunctionType | None, bound: inspect.BoundArguments) -> frozenset[str]:
        if plain is None or not attributes.is_users(plain):
            return frozenset()
        scope = definition_of(plain).scope
        unread = frozenset(scope.parameters) - scope.mentions
        return frozenset(
            k for k in unread if not any(isinstance(v, Input) for v in trees.leaves(bound.arguments.get(k)))
        )

    def _declared(self, name: str, tree: Any) -> Any:
        """The argument with an Input in place of each Spec."""
        if not isinstance(tree, Spec):
            members = trees.children(tree) if _is_run_time(tree) else None
            if members is None:
                return tree
            named = {key: self._declared(key if isinstance(key, str) else name, part) for key, part in members.items()}
            return trees.rebuilt(tree, named)
        scope = self.stage.builder.scope
        value = scope.param(tree.dtype, [self.symbols.get(s) if isinstance(s, str) else s for s in tree.shape])
        value.name = name
        for symbol, size in zip(tree.shape, value.shape):
            if isinstance(symbol, str):
                self.symbols.setdefault(symbol, size)
        kind = Kind.SCALAR if tree.kind is Kind.ARRAY and not tree.shape else tree.kind
        index = len(scope.region.params) - 1
        self.inputs[index] = fresh(value) if kind is Kind.ARRAY else Array(value, kind)
        return Input(index, tree)

    def _held(self, tree: Any) -> Any:
        if isinstance(tree, Input):
            return self.inputs[tree.index]
        members = trees.children(tree) if _is_run_time(tree) else None
        if members is None:
            return adopt(tree, captured=True)
        held = {key: self._held(member) for key, member in members.items()}
        if isinstance(tree, Holder):
            return tree.held(held)
        if isinstance(tree, (tuple, list)):
            return same_tuple(tree, held.values()) if isinstance(tree, tuple) else lists.List(held.values())
        return Dict(held) if isinstance(tree, dict) else Instance(type(tree), held)


def _is_run_time(tree: Any) -> bool:
    return any(isinstance(leaf, (Spec, Input, Untyped)) for leaf in trees.leaves(tree))
