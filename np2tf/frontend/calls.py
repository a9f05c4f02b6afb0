"""Calls of anything that no rule serves: the user's functions, classes and callable objects."""

from __future__ import annotations

import dataclasses
import enum
import functools
import inspect
import operator
import types
from collections.abc import Callable, MutableSequence, MutableSet
from typing import Any

import libcst as cst

from np2tf.errors import Code, ConversionError, NeedsType
from np2tf.frontend import attributes, iterables
from np2tf.frontend.fallback.regions import call_in_python
from np2tf.frontend.frames import Closure, Frame
from np2tf.frontend.scopes import parameters
from np2tf.frontend.source import Definition, definition_of
from np2tf.in_python import mark_of
from np2tf.ir.builder import Builder
from np2tf.ir.core import Call
from np2tf.signature import Options, Untyped
from np2tf.staging import conversion, indexing, limits
from np2tf.staging.array import Array, Bound
from np2tf.staging.blame import blaming
from np2tf.staging.branching import settle
from np2tf.staging.decisions import decided
from np2tf.staging.dispatch import apply_rule, call, dispatch, name_of
from np2tf.staging.heap import CAPTURED, Ref, checkpoint, read_only
from np2tf.staging.libraries import described, has_trait, is_listed, is_users, refuse_untested
from np2tf.staging.lists import List
from np2tf.staging.native import adopt, as_column, capture, is_captured, is_stand_in, static
from np2tf.staging.objects import UNBOUND, Dict, Instance
from np2tf.staging.operators import operate
from np2tf.staging.purity import is_pure, refuse_environment
from np2tf.staging.registry import catch_all, library_of, load
from np2tf.staging.stage import Raised, Semantics, Stage, stage

DEEPEST_CALL = 100
_MUTATORS = {*vars(MutableSet), *vars(MutableSequence), "update", "rotate", "appendleft", "popleft", "extendleft"}
# As in `map(table.__getitem__, keys)`.
_SPELLED_OUT = [getattr(kind, name) for kind in (dict, list, tuple) for name in ("__getitem__", "__contains__")]


def new_stage(options: Options, careful: bool) -> Stage:
    semantics = Semantics(call, interpret, operate, conversion.truth, indexing.get_item, indexing.set_item, as_column)
    return Stage(Builder(), options, semantics, careful)


def invoke(function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """A call as the user's code makes it, on the evaluator's values."""
    return settle(lambda: _invoke(decided(function), args, kwargs))


def _invoke(function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    if isinstance(function, Bound):
        return _invoke(decided(function.function), (*function.args, *args), {**dict(function.keywords), **kwargs})
    if not is_stand_in(function) and mark_of(function):
        return call_in_python(function, args, kwargs, None)
    with blaming(function, args, kwargs):
        result = NotImplemented if isinstance(function, (Closure, Ref)) else dispatch(function, args, kwargs)
    return interpret(function, args, kwargs) if result is NotImplemented else adopt(result)


def unwrapped(function: object) -> Any:
    """Without `np2tf.auto`, or a Numba decorator, around it."""
    for wrapper, inner in (("options", "original"), ("overloads", "py_func")):
        if not isinstance(function, Array) and {wrapper, inner} <= set(dir(function)) and callable(function):
            return getattr(function, inner)
    return function


def interpret(function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    if isinstance(function, Untyped):
        raise NeedsType(function.name)
    if isinstance(function, Closure):
        return _run(function.definition, function.frame, dict(function.defaults).__getitem__, args, kwargs)
    if isinstance(function, Bound):
        return _invoke(function, args, kwargs)
    if isinstance(function, (types.MethodType, functools.partial)):
        bound = Bound(function.__func__, (function.__self__,)) if inspect.ismethod(function) else adopt(function, True)
        return _invoke(bound, args, kwargs)
    if (inner := unwrapped(function)) is not function:
        return _invoke(inner, args, kwargs)
    if isinstance(function, functools._lru_cache_wrapper):
        return invoke_cached(function.__wrapped__, args, kwargs)
    if isinstance(function, types.FunctionType) and is_users(function):
        return _run_real(function, args, kwargs)
    if isinstance(function, type) and (is_users(function) or function is types.SimpleNamespace):
        return _instantiate(function, args, kwargs)
    if method := attributes.special_method(function, "__call__"):
        return _invoke(method, args, kwargs)
    if is_stand_in(function) and attributes.has_any(function, "__call__"):
        raise NotImplementedError(f"calling this {attributes.type_of(function).__name__}")
    if isinstance(function, (Array, Ref)) or not (callable(function) or inspect.isdatadescriptor(function)):
        raise Raised(TypeError(f"{attributes.type_of(function).__name__!r} object is not callable"))
    return _unknown(function, args, kwargs)


def _unknown(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    library, owner = library_of(function), getattr(function, "__self__", None)
    refuse_environment(args[0] if args else None)
    if library == "collections" and (name := getattr(function, "__name__", "")) in ("_replace", "_asdict", "_make"):
        given = (args[0], iterables.unpack(args[1])) if name == "_make" else args
        return adopt(function(*given, **kwargs))  # a namedtuple's methods only move its fields about
    if any(function is each for each in _SPELLED_OUT) and args and isinstance(decided(args[0]), (Dict, List, tuple)):
        return invoke(getattr(operator, function.__name__), args, kwargs)
    if isinstance(owner, (MutableSet, MutableSequence)) and is_captured(owner) and function.__name__ in _MUTATORS:
        raise ConversionError(*CAPTURED)
    # A library's decorator gives its wrapper the module of the function inside.
    written_in = str(getattr(function, "__globals__", {}).get("__name__", library)).partition(".")[0]
    load([written_in])
    if general := catch_all(library) or catch_all(written_in):
        return adopt(apply_rule(general, function, (function, *args), kwargs))
    if is_pure(function):  # it can still run now, once for each value that its arguments can have
        try:
            constants = adopt(static((args, kwargs)))
        except ConversionError:
            pass
        else:
            if (result := dispatch(function, constants[0], constants[1].entries())) is not NotImplemented:
                return adopt(result)
    way_out = "give it a rule with @np2tf.rule, or run it in Python with fallback=True (--fallback)"
    if has_trait(function, "volatile") or has_trait(owner, "volatile") or function in (open, input):
        message = f"`{name_of(function)}` has no rule, and its library can give something else on each call"
        refusal = ConversionError(Code.IMPURE, message, f"pass the value in as an argument, or {way_out}")
    else:
        refusal = ConversionError(Code.NO_RULE, f"there is no rule for `{name_of(function)}`", way_out)
    return call_in_python(function, args, kwargs, refusal)


def invoke_cached(function: object, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    """A cache changes nothing, unless the function draws or its result is written to."""
    first = stage().numbering.ordinal
    result = invoke(function, args, kwargs)
    if any(ordinal >= first for ordinal in stage().numbering.drawn):
        message = "a cache would freeze this function's random draws"
        raise ConversionError(Code.IMPURE, message, "draw once outside the function, or remove the cache")
    for member in result if isinstance(result, tuple) else (result,):
        read_only(member)
    return result


def _run_real(function: types.FunctionType, args: tuple[object, ...], kwargs: dict[str, Any]) -> Any:
    code = function.__code__
    positional = code.co_varnames[: code.co_argcount]

    def default(name: str) -> Any:
        return capture(
            lambda: {
                **dict(zip(positional[::-1], (function.__defaults__ or ())[::-1])),
                **(function.__kwdefaults__ or {}),
            }[name]
        )

    capture(lambda: function.__code__)
    refuse_untested(function)
    rewind = checkpoint() if "-packages" in code.co_filename else None
    try:
        return _run(definition_of(function), function, default, args, kwargs)
    except ConversionError as error:
        if rewind is None or not stage().builder.origin.span or isinstance(error, NeedsType):
            raise
        if is_listed(function, "interpreted") and not stage().options.fallback:  # its reason holds, at the user's line
            is_inside = error.span is None or "-packages" in error.span.file
            raise ConversionError(error.code, error.message, error.help, None if is_inside else error.span) from None
    rewind()
    return _unknown(function, args, kwargs)  # an installed package's insides are no help to the user


def _bind(
    definition: Definition, default: Callable[[str], Any], args: tuple[object, ...], kwargs: dict[str, Any]
) -> Any:
    params, name = definition.node.params, definition.name
    positional = [param.name.value for param in (*params.posonly_params, *params.params)]
    by_keyword = [param.name.value for param in (*params.params, *params.kwonly_params)]
    values = dict(zip(positional, args))
    extra = {key: value for key, value in kwargs.items() if key not in by_keyword}
    if repeated := [key for key in kwargs if key in values and key in by_keyword]:
        raise Raised(TypeError(f"{name}() got multiple values for argument {repeated[0]!r}"))
    values.update({key: value for key, value in kwargs.items() if key in by_keyword})
    if isinstance(params.star_arg, cst.Param):
        values[params.star_arg.name.value] = args[len(positional) :]
    elif len(args) > len(positional):
        raise Raised(TypeError(f"{name}() takes {len(positional)} positional arguments but {len(args)} were given"))
    if params.star_kwarg:
        values[params.star_kwarg.name.value] = Dict(extra)
    elif extra:
        raise Raised(TypeError(f"{name}() got an unexpected keyword argument {next(iter(extra))!r}"))
    for param in parameters(definition.node):
        if (key := param.name.value) not in values:
            if param.default is None:
                raise Raised(TypeError(f"{name}() is missing the argument {key!r}"))
            values[key] = default(key)
    return values


def _run(
    definition: Definition, parent: Any, default: Callable[[str], Any], args: tuple[object, ...], kwargs: dict[str, Any]
) -> Any:
    origin = stage().builder.origin
    if len(origin.calls) >= DEEPEST_CALL:
        message = f"calls are nested more than {DEEPEST_CALL} deep"
        raise ConversionError(Code.LIMIT, message, "write recursion that depends on run-time values as a loop")
    limits.spend(limits.STEPS_PER_CALL)
    values = _bind(definition, default, args, kwargs)
    shown = definition.class_name if definition.name == "__call__" else definition.name
    is_library = bool(described(library_of(parent.function if isinstance(parent, Frame) else parent)))
    calls = (*origin.calls, Call(shown, definition.doc, is_library, caller=origin)) if origin.span else ()
    for parameter, value in values.items():
        if isinstance(value, Array):
            value.label(parameter)

    def body(consumer: Callable[[Any], Any] | None = None) -> Any:
        from np2tf.frontend.statements import Activation  # it makes calls in turn

        frame = Frame(parent, definition.scope.locals, values)
        try:
            return Activation(definition, frame, calls, consumer).result()
        except (ConversionError, Raised) as error:
            if origin.span and error.span:
                error.callers.append(origin.span)
            raise

    return iterables.Iterator(iterables.Stream(body)) if definition.scope.is_generator else body()


def _instantiate(kind: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if issubclass(kind, BaseException):
        return kind.__new__(kind, *map(str, args))
    if issubclass(kind, enum.Enum):
        return kind(static(args[0]))
    if issubclass(kind, tuple) and "_fields" in vars(next(base for base in kind.__mro__ if "__new__" in vars(base))):
        return kind(*args, **kwargs)
    if kind is types.SimpleNamespace:
        return Instance(kind, dict(kwargs))
    if kind.__new__ is not object.__new__:
        raise ConversionError(Code.SYNTAX, f"`{kind.__name__}` has its own __new__", "create it outside the function")
    instance, initialiser = Instance(kind, {}), attributes.class_member(kind, "__init__")
    if dataclasses.is_dataclass(kind) and inspect.unwrap(initialiser).__code__.co_filename.startswith("<string"):
        _initialise_dataclass(instance, inspect.signature(kind).bind(*args, **kwargs).arguments)
    elif isinstance(initialiser, types.FunctionType):
        invoke(initialiser, (instance, *args), kwargs)
    return instance


def _initialise_dataclass(instance: Instance, given: dict[str, Any]) -> None:
    for field in dataclasses.fields(instance.of_class):
        if field.name in given:
            instance.set(field.name, given.pop(field.name))
        elif field.default_factory is not dataclasses.MISSING:
            instance.set(field.name, invoke(field.default_factory, (), {}))
        elif field.default is not dataclasses.MISSING:
            instance.set(field.name, adopt(field.default, captured=True))
    if (finish := attributes.class_member(instance.of_class, "__post_init__")) is not UNBOUND:
        invoke(finish, (instance, *given.values()), {})
