"""One call, of anything: run it now if it is pure and constant, else by its rule, else interpret it."""

from __future__ import annotations

import functools
import inspect
import itertools
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from np2tf.errors import Code, ConversionError
from np2tf.signature import Kind
from np2tf.staging.array import Array, Bound, fresh
from np2tf.staging.conversion import as_index
from np2tf.staging.decisions import Choice, Undecided, decided
from np2tf.staging.libraries import has_trait, refuse_untested
from np2tf.staging.native import NotConstant, adopt, capture, modelled, run_natively, same_tuple, thaw
from np2tf.staging.object_arrays import with_text
from np2tf.staging.objects import Model
from np2tf.staging.parameters import Converter, MemoryOrder, converters
from np2tf.staging.purity import is_pure
from np2tf.staging.registry import Rule, find_rule, library_of
from np2tf.staging.stage import is_compiling, stage

REPLACES_NATIVE_CODE = "replaces native code"  # a remark, which `explain` weighs


def call(function: Any, *args: Any, **kwargs: Any) -> Any:
    """For rules. Outside a compilation it simply makes the call, so a rule can also run under real NumPy."""
    if not is_compiling():
        return function(*args, **kwargs)
    result = dispatch(function, args, kwargs)
    return (
        thaw(stage().semantics.interpret(function, adopt(args), adopt_values(kwargs)))
        if result is NotImplemented
        else result
    )


def adopt_values(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {name: adopt(value) for name, value in kwargs.items()}


def name_of(function: object) -> str:
    if isinstance(function, types.MethodType) and isinstance(function.__self__, Model):
        return f"{name_of(function.__self__.stands_for)}.{function.__name__}"
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", None) or type(function).__name__
    library = library_of(function)
    if str(module := getattr(function, "__module__", "")).startswith(f"{library}."):
        parts = itertools.takewhile(lambda part: not part.startswith("_"), module.split("."))
        library = ".".join(parts).removeprefix("np2tf_rules.")  # a model's method is named after its library
    return str(name) if library in ("builtins", "main__") else f"{library}.{name}"


def unbound(function: Any, args: tuple[object, ...]) -> tuple[Any, tuple[Any, ...]]:
    """A bound method as its class has it, with `self` among the arguments."""
    owner = getattr(function, "__self__", None) if isinstance(function, _BOUND_TYPES) else None
    if owner is None or isinstance(owner, (types.ModuleType, type)):
        return function, args
    member = (
        function.__func__ if isinstance(function, types.MethodType) else getattr(type(owner), function.__name__, None)
    )
    return (function, args) if member is None else (member, (owner, *args))


_BOUND_TYPES = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)


def dispatch(function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """NotImplemented if the function is for the evaluator to interpret, or to refuse."""
    if isinstance(function, Bound):
        return dispatch(decided(function.function), (*function.args, *args), {**dict(function.keywords), **kwargs})
    function = modelled(function, captured=True)
    if isinstance(function, Model) and callable(function):
        function = function.__call__
    if isinstance(function, types.MethodType) and isinstance(function.__self__, Model):
        return apply_rule(_method_rule(function.__func__), function, (function.__self__, *args), kwargs)
    if (
        args
        and library_of(function) == "numpy"
        and (own := _own_version(args[0], function, args, kwargs)) is not NotImplemented
    ):
        return own
    found, rule_args = find_rule(function), args
    if found is None:
        member, rule_args = unbound(function, args)
        found = find_rule(member) if member is not function else None
    if found is None and callable(function) and not isinstance(function, (type, types.FunctionType, *_BOUND_TYPES)):
        found, rule_args = find_rule(type(function).__call__), (function, *args)
    if (found is None or not found.always) and is_pure(function):
        try:
            return run_natively(function, args, kwargs, must_copy=found is not None)
        except NotConstant:
            pass
    if (compared := with_text(function, args) if not kwargs else NotImplemented) is not NotImplemented:
        return compared
    if found is None:
        return NotImplemented
    if found.interpreted:
        capture(functools.partial(find_rule, found.targets[0]))  # a notebook may define it again
        return stage().semantics.interpret(found.lowering, adopt(rule_args), adopt_values(kwargs))
    refuse_untested(found.targets[0])
    return apply_rule(found, function, rule_args, kwargs)


def _own_version(first: object, function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """NumPy hands some calls to its first argument. If that may be a model, it has to be decided which."""
    for operand in args if isinstance(function, np.ufunc) else ():  # any operand may take a ufunc over
        cases = operand.variants if isinstance(operand, Choice) else (operand,)
        if any(map(_takes_ufuncs, cases)) and _takes_ufuncs(taker := decided(operand)):
            return taker.__array_ufunc__(function, "__call__", *map(thaw, map(decided, args)), **kwargs)
    variants = first.variants if isinstance(first, Choice) else (first,)
    if any(isinstance(variant, Model) for variant in variants) and isinstance(model := decided(first), Model):
        return model.__array_function__(function, (model, *args[1:]), kwargs)
    return NotImplemented


def _takes_ufuncs(value: object) -> bool:
    return isinstance(value, Model) and hasattr(type(value), "__array_ufunc__")


@functools.cache
def _method_rule(method: Callable[..., Any]) -> Rule:
    return Rule((), method, view=True)


def apply_rule(rule: Rule, function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    try:
        bound = rule.signature.bind(*args, **kwargs)
    except TypeError as error:
        raise ConversionError(
            Code.ARGUMENT,
            f"{name_of(function)} cannot be converted with these arguments: {error}",
            f"`np2tf rules {getattr(function, '__name__', '')}` shows what it takes",
        ) from None
    try:
        return _apply_bound(rule, function, bound)
    except Undecided as found:
        found.call = (name_of(function), bound.arguments) if found.is_setting else None
        raise


def _apply_bound(rule: Rule, function: object, bound: inspect.BoundArguments) -> Any:
    for name, value in bound.arguments.items():
        parameter = rule.signature.parameters[name]
        prepare = converters(rule).get(name) or (_as_held if rule.raw else _PLAIN)
        if type(value) is tuple and parameter.kind is not parameter.VAR_POSITIONAL and has_trait(function, "native"):
            value = tuple(map(as_index, value))  # a size, a point or a box
        if parameter.kind is parameter.VAR_POSITIONAL:
            bound.arguments[name] = tuple(map(prepare, value))
        elif parameter.kind is parameter.VAR_KEYWORD:
            bound.arguments[name] = {key: prepare(member) for key, member in value.items()}
        else:
            bound.arguments[name] = prepare(decided(value) if name == "self" else value)
    mark = len(stage().heap.journal)
    given = [*bound.args, *bound.kwargs.values()]
    takes_table = any(array.was_constant for array in _arrays(given))
    with stage().builder.library_call(name_of(function), bound.arguments, takes_table):
        result = rule.lowering(*bound.args, **bound.kwargs)
    if has_trait(function, "native"):
        stage().builder.remark(REPLACES_NATIVE_CODE)
    if rule.view or rule.raw:
        return result
    written = {cell for cell, _ in stage().heap.journal[mark:]}
    outs = [array for array in _arrays(given) if array.cell in written]
    is_fortran = any(isinstance(value, MemoryOrder) and value.upper() == "F" for value in given)
    return _copied(result, rule.contiguous and not is_fortran and all(map(_is_contiguous, _arrays(given))), outs)


_PLAIN = Converter(thaw)


def _as_held(value: object) -> object:
    return value


def _arrays(values: Iterable[object]) -> Iterator[Array]:
    for value in values:
        if isinstance(value, (tuple, list)):
            yield from _arrays(value)
        elif isinstance(value, Array):
            yield value


def _is_contiguous(array: Array) -> bool:
    return array.is_contiguous or array.ndim < 2


def _copied(result: object, contiguous: bool, outs: Sequence[Array]) -> Any:
    """A rule may return its argument, or a view of it, where NumPy gives a new array."""
    if isinstance(result, Array):
        is_out = any(result is out for out in outs)
        return fresh(result.ir, contiguous) if result.kind is Kind.ARRAY and not is_out else result
    if isinstance(result, (tuple, list)):
        members = [_copied(member, contiguous, outs) for member in result]
        return same_tuple(result, members) if isinstance(result, tuple) else members
    return result
